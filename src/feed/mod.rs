//! A graph's recent commits, and the messages that subscribers get from them.
//!
//! Subscribers pull: each keeps its own place in the history, so publishing never waits for one.
//! A subscriber whose place has left the history starts afresh from a snapshot.
#![allow(unused)]

mod cursor;
mod history;
mod live;
mod stored;
mod topics;
mod weight;

pub(crate) use cursor::Cursor;
pub(crate) use live::{Closed, Feed};
pub(crate) use topics::{Topic, Topics};
