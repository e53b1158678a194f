//! Tests of the real program, through real sockets.

mod changes;
mod cli;
mod followers;
mod support;
mod walkthroughs;
