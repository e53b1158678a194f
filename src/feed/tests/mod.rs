//! Tests of the feed, most of them through a mirror that applies messages as a client would.

mod history;
mod messages;
mod mirror;
mod properties;

use super::{Cursor, Topics};

fn topics(names: &str) -> Topics {
    names.parse().unwrap()
}

fn cursor(seq: u64) -> Cursor {
    Cursor { run: 7, seq }
}
