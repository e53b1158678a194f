//! A TCP connection that gives up on a peer that stops reading, and closes without losing a reply.

use std::future::{Ready, ready};
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum_server::accept::{Accept, TcpConfigAcceptor, TcpKeepaliveConfig, TcpSocketConfig};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

/// Closing a socket with unread input resets it, which can destroy a refusal on its way to the
/// client. So input is discarded first, until it pauses for this long or `LINGER` has passed.
const LINGER_PAUSE: Duration = Duration::from_millis(200);
const LINGER: Duration = Duration::from_secs(5);
const PROBE_AFTER: Duration = Duration::from_secs(60);

/// Wraps each accepted socket in a [`Connection`].
#[derive(Clone, Copy)]
pub(super) struct Acceptor {
    pub(super) stall_timeout: Duration,
}

impl<S> Accept<TcpStream, S> for Acceptor {
    type Stream = Connection;
    type Service = S;
    type Future = Ready<io::Result<(Connection, S)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        let stall_timeout = self.stall_timeout;
        // Streams and sockets may be quiet for hours; only probes tell that from a vanished peer.
        let probes =
            TcpKeepaliveConfig::new().time(PROBE_AFTER).interval(PROBE_AFTER / 6).retries(6);
        let options =
            TcpConfigAcceptor::new(TcpSocketConfig::new().nodelay(true).keepalive(probes));
        ready(options.accept(stream, service).into_inner().map(|(stream, service)| {
            (Connection { stream, stall_timeout, blocked: None, closing: None }, service)
        }))
    }
}

pub(super) struct Connection {
    stream: TcpStream,
    stall_timeout: Duration,
    /// Runs while a write makes no progress.
    blocked: Option<Pin<Box<Sleep>>>,
    /// The next pause that ends the lingering, and its latest end.
    closing: Option<(Pin<Box<Sleep>>, Instant)>,
}

impl Connection {
    fn watch(
        &mut self,
        cx: &mut Context<'_>,
        written: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.blocked = None;
            return written;
        }
        let timeout = self.stall_timeout;
        ready!(self.blocked.get_or_insert_with(|| Box::pin(sleep(timeout))).as_mut().poll(cx));
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, "the peer has stopped reading")))
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(cx, bytes);
        self.watch(cx, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        self.watch(cx, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Connection { stream, closing, .. } = self.get_mut();
        if closing.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
        }
        let (pause, end) =
            closing.get_or_insert_with(|| (Box::pin(sleep(LINGER_PAUSE)), Instant::now() + LINGER));
        let mut scratch = [0; 16 << 10];
        while Instant::now() < *end {
            let mut unread = ReadBuf::new(&mut scratch);
            match Pin::new(&mut *stream).poll_read(cx, &mut unread) {
                Poll::Pending => return pause.as_mut().poll(cx).map(Ok),
                Poll::Ready(Ok(())) if !unread.filled().is_empty() => {
                    pause.as_mut().reset(Instant::now() + LINGER_PAUSE);
                }
                Poll::Ready(_) => break,
            }
        }
        Poll::Ready(Ok(()))
    }
}
