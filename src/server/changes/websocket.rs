//! Sends a subscription over a WebSocket, and notices when the peer has gone.

use std::pin::pin;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use super::subscription::Subscription;
use crate::feed::Closed;
use crate::server::app::App;

/// A subscriber has nothing to say but control frames, and there can be thousands of subscribers.
const READ_BUFFER: usize = 512;
const MAX_INCOMING: usize = 4096;
/// Pending messages go out together, in writes of up to about this size.
const WRITE_BUFFER: usize = 32 << 10;
/// A peer is gone once it has left this many pings in a row unanswered.
const MISSED_PINGS: u32 = 4;
/// How long the closing handshake may take.
const FAREWELL: Duration = Duration::from_secs(1);

pub(super) fn reply(app: App, upgrade: WebSocketUpgrade, subscription: Subscription) -> Response {
    upgrade
        .read_buffer_size(READ_BUFFER)
        .write_buffer_size(WRITE_BUFFER)
        .max_message_size(MAX_INCOMING)
        .max_frame_size(MAX_INCOMING)
        .on_upgrade(move |socket| {
            app.sockets.track_future(serve(app.clone(), socket, subscription))
        })
}

async fn serve(app: App, socket: WebSocket, subscription: Subscription) {
    let (mut outgoing, mut incoming) = socket.split();
    let ping_every = (app.config.stall_timeout / 2).max(Duration::from_millis(1));
    let patience = ping_every.saturating_mul(MISSED_PINGS);
    let closed = tokio::select! {
        sent = send(&mut outgoing, subscription, ping_every) => sent.ok(),
        () = listen(&mut incoming, patience) => None,
        () = app.stopping.cancelled() => Some(Closed::Stopping),
    };
    if let Some(reason) = closed {
        let farewell = async {
            if outgoing.send(Message::Close(Some(close_frame(reason)))).await.is_ok() {
                listen(&mut incoming, FAREWELL).await;
            }
        };
        let _ = timeout(FAREWELL, farewell).await;
    }
}

async fn send(
    outgoing: &mut SplitSink<WebSocket, Message>,
    subscription: Subscription,
    ping_every: Duration,
) -> Result<Closed, axum::Error> {
    let mut messages = pin!(subscription.into_stream());
    let mut pings = interval_at(Instant::now() + ping_every, ping_every);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            _ = pings.tick() => outgoing.feed(Message::Ping(Bytes::new())).await?,
            Some(ready) = messages.next() => match ready {
                Ok(parts) => {
                    for part in parts {
                        let text = part.json.try_into().map_err(axum::Error::new)?;
                        outgoing.feed(Message::Text(text)).await?;
                    }
                }
                Err(reason) => return Ok(reason),
            },
        }
        outgoing.flush().await?;
    }
}

/// Reads until the peer has closed or been silent for too long. Reading also answers its pings.
async fn listen(incoming: &mut SplitStream<WebSocket>, patience: Duration) {
    while let Ok(Some(Ok(_))) = timeout(patience, incoming.next()).await {}
}

fn close_frame(reason: Closed) -> CloseFrame {
    let (code, reason) = match reason {
        Closed::Deleted => (close_code::NORMAL, "the graph was deleted"),
        Closed::Stopping => (close_code::AWAY, "the server is stopping"),
        Closed::Failed => (close_code::ERROR, "the graph is out of service"),
    };
    CloseFrame { code, reason: reason.into() }
}
