//! Reads whole request bodies, within a limit for each and a budget for all of them together.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use super::app::App;
use super::problem::Problem;
use crate::runtime::Wait;

/// The budget is counted in blocks. A body's first block is free, so that a small batch never
/// waits behind a large one.
pub(super) const BLOCK: usize = 64 << 10;
/// Bytes a second. A slower body would hold its share of the budget for too long.
const MIN_RATE: usize = 16 << 10;
/// The most bytes of settings or of a rule.
const MAX_DOCUMENT: usize = 1 << 20;

/// The bytes that all bodies in hand may take.
pub(super) struct Budget {
    blocks: Arc<Semaphore>,
    total: usize,
    /// How long a request waits for its share.
    patience: Duration,
}

/// One request's part of the [`Budget`], given back when it is dropped.
#[derive(Default)]
pub(super) struct Share(Option<OwnedSemaphorePermit>);

impl Budget {
    pub(super) fn new(bytes: usize, patience: Duration) -> Budget {
        let total = (bytes / BLOCK).clamp(1, u32::MAX as usize >> 3);
        Budget { blocks: Arc::new(Semaphore::new(total)), total, patience }
    }

    pub(super) fn bytes_in_use(&self) -> usize {
        (self.total - self.blocks.available_permits()) * BLOCK
    }

    /// Grows `share` to cover `bytes`, or to the whole budget if that is less.
    pub(super) async fn cover(
        &self,
        share: &mut Share,
        bytes: usize,
        wait: Wait,
    ) -> Result<(), Problem> {
        let held = share.0.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let missing = (bytes / BLOCK).min(self.total).saturating_sub(held);
        if missing == 0 {
            return Ok(());
        }
        let more = self.blocks.clone().acquire_many_owned(missing as u32);
        // Waiting without end while holding a part could block the others that do the same.
        let more = match wait {
            Wait::Unbounded if held == 0 => Ok(more.await),
            _ => timeout(self.patience, more).await,
        };
        let Ok(Ok(more)) = more else {
            let detail = "other large batches fill the server's buffers; \
                          send this one again shortly, or raise --max-buffered";
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "buffers_full", detail));
        };
        match &mut share.0 {
            Some(permit) => permit.merge(more),
            None => share.0 = Some(more),
        }
        Ok(())
    }
}

/// Reads a body of at most `limit` bytes. A longer one gets `too_large`, and is left unread if
/// it announces its length.
pub(super) async fn read(
    app: &App,
    body: Body,
    limit: usize,
    too_large: impl Fn() -> Problem,
) -> Result<(Bytes, Share), Problem> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if announced > limit {
        return Err(too_large());
    }
    let mut share = Share::default();
    app.budget.cover(&mut share, announced, Wait::Bounded).await?;

    let stall = app.config.stall_timeout;
    let started = Instant::now();
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    loop {
        let earned = started + Duration::from_secs((bytes.len() / MIN_RATE) as u64);
        let deadline = earned.min(Instant::now()) + stall;
        let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(|_| stalled())? else {
            return Ok((bytes.into(), share));
        };
        let chunk = chunk.map_err(broken)?;
        let length = bytes.len() + chunk.len();
        if length > limit {
            return Err(too_large());
        }
        if bytes.is_empty() {
            if length == announced {
                return Ok((chunk, share));
            }
            bytes.reserve_exact(announced);
        }
        app.budget.cover(&mut share, length, Wait::Bounded).await?;
        bytes.extend_from_slice(&chunk);
    }
}

/// Reads the JSON text of settings or a rule.
pub(super) async fn read_document(app: &App, body: Body) -> Result<Bytes, Problem> {
    let too_large = || {
        let detail = "settings and rules take at most 1 MiB; events go to POST /events";
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", detail)
    };
    Ok(read(app, body, MAX_DOCUMENT, too_large).await?.0)
}

fn stalled() -> Problem {
    let detail = "the body came too slowly; send it at once, or use POST /stream, which may pause";
    Problem::new(StatusCode::REQUEST_TIMEOUT, "body_stalled", detail)
}

pub(super) fn broken(error: axum::Error) -> Problem {
    Problem::bad_request("body_broken", format!("the body broke off ({error}); send it again"))
}
