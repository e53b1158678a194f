//! Tests of the real program, through real sockets.

mod cli;
mod support;
mod walkthroughs;
