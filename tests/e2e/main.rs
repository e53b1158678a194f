//! Tests of the real program, through real sockets.

mod support;
