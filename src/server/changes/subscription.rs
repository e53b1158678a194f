//! Decides what one subscriber is sent next, whatever the transport.
//!
//! Invariant: a client that has applied every message so far stands at the commit `told`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, stream};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::opening::Start;
use super::request::Request;
use crate::engine::Engine;
use crate::feed::{
    Closed, Cursor, Difference, Entry, Fold, Hold, Interruption, Part, Reader, Topic, Watched,
};
use crate::runtime::{Error, Graph};

const HEARTBEAT: Duration = Duration::from_secs(15);
/// Work on more items than this leaves the async threads.
const INLINE_ITEMS: usize = 4096;
/// An interval ends early once its fold holds this many items, which bounds a subscriber's memory.
const MAX_FOLD: usize = 4 << 20;
/// A wake-up and a write cost far more than a message. So each of `n` subscribers to the same topics
/// rests for `n` times this after a read, and together they make at most 4,000 writes a second.
const REST_EACH: Duration = Duration::from_micros(250);
/// Shorter rests are below the timer's resolution, and are skipped.
const MIN_REST: Duration = Duration::from_millis(4);
const MAX_REST: Duration = Duration::from_secs(1);

pub(super) struct Subscription {
    graph: Arc<Graph>,
    request: Request,
    reader: Reader,
    told: u64,
    /// A heartbeat or gap that stands in for a snapshot.
    notice: Option<Part>,
    /// The rest of the snapshot being sent.
    snapshot: Option<mpsc::Receiver<Part>>,
    hold: Option<Hold>,
    watched: Option<Watched>,
    /// The commits read since `told`, and when their interval ends.
    fold: Option<(Box<Fold>, Instant)>,
    rest_until: Option<Instant>,
    _place: OwnedSemaphorePermit,
}

impl Subscription {
    pub(super) async fn open(
        graph: Arc<Graph>,
        request: Request,
        place: OwnedSemaphorePermit,
    ) -> Result<Subscription, Error> {
        let reader = Reader::new(graph.feed(), request.topics);
        let resumed = request.after.and_then(|cursor| reader.locate(cursor));
        let mut subscription = Subscription {
            graph,
            request,
            reader,
            told: 0,
            notice: None,
            snapshot: None,
            hold: None,
            watched: None,
            fold: None,
            rest_until: None,
            _place: place,
        };
        let Request { vertices, topics, after, .. } = &subscription.request;
        match resumed {
            // The labels of watched vertices are known only for the present.
            Some(seq) if vertices.is_none() || !topics.has(Topic::Members) => {
                subscription.watched = vertices
                    .as_ref()
                    .map(|ids| Watched::new(ids.iter().map(|id| (id.clone(), None))));
                subscription.reader.seek(seq);
                subscription.told = seq;
            }
            _ => {
                let notice = if after.is_some() { Part::gap } else { Part::heartbeat };
                subscription.start(resumed, notice).await?;
            }
        }
        Ok(subscription)
    }

    /// Each item is all that is ready, to be sent with one flush. The stream's user ends it at the
    /// first error.
    pub(super) fn into_stream(self) -> impl Stream<Item = Result<Vec<Part>, Closed>> + Send {
        stream::unfold(self, |mut subscription| async {
            Some((subscription.next().await, subscription))
        })
    }

    /// Moves to the present. Unless the client is `known` to stand there already, it is told by a
    /// snapshot, or by `notice` if it wants none.
    async fn start(&mut self, known: Option<u64>, notice: fn(Cursor) -> Part) -> Result<(), Error> {
        let mut start = Start::take(&self.graph, &self.request, &self.reader).await?;
        self.told = start.seq();
        self.reader.seek(self.told);
        (self.watched, self.hold, self.fold) = (start.watched.take(), start.hold.take(), None);
        if known == Some(self.told) {
            return Ok(());
        }
        let cursor = self.cursor(self.told);
        if self.request.snapshot {
            self.snapshot =
                Some(start.into_parts(self.request.topics, cursor, self.hold.is_some()));
        } else {
            self.notice = Some(notice(cursor));
        }
        Ok(())
    }

    async fn next(&mut self) -> Result<Vec<Part>, Closed> {
        let heartbeat_at = Instant::now() + HEARTBEAT;
        loop {
            if let Some(part) = self.next_of_start().await? {
                return Ok(vec![part]);
            }
            if let Some(end) = self.rest_until.take() {
                sleep_until(end).await;
            }
            match self.advance().await {
                Ok(parts) if !parts.is_empty() => return Ok(parts),
                Ok(_) if Instant::now() >= heartbeat_at => {
                    return Ok(vec![Part::heartbeat(self.cursor(self.told))]);
                }
                Ok(_) if self.reader.caught_up() => {
                    let end =
                        self.fold.as_ref().map_or(heartbeat_at, |(_, end)| heartbeat_at.min(*end));
                    let _ = timeout_at(end, self.reader.changed()).await;
                }
                Ok(_) => tokio::task::yield_now().await,
                Err(Interruption::Lost) => self.start(None, Part::gap).await.map_err(closed)?,
                Err(Interruption::Closed(reason)) => return Err(reason),
            }
        }
    }

    async fn next_of_start(&mut self) -> Result<Option<Part>, Closed> {
        let Some(snapshot) = &mut self.snapshot else { return Ok(self.notice.take()) };
        let part = snapshot.recv().await.ok_or(Closed::Failed)?;
        if part.cursor.is_some() {
            self.snapshot = None;
        }
        Ok(Some(part))
    }

    /// Reads on, and gives the messages that are due.
    async fn advance(&mut self) -> Result<Vec<Part>, Interruption> {
        let entries = self.reader.read(u64::MAX)?;
        if self.reader.caught_up() {
            self.hold = None;
            let rest =
                REST_EACH.saturating_mul(self.reader.audience().try_into().unwrap_or(u32::MAX));
            if rest >= MIN_REST && !entries.is_empty() {
                self.rest_until = Some(Instant::now() + rest.min(MAX_REST));
            }
        }
        let Some(interval) = self.request.interval else {
            let mut parts = Vec::with_capacity(entries.len());
            for entry in entries {
                self.told = entry.commit.seq;
                parts.append(&mut self.encode(entry).await);
            }
            return Ok(parts);
        };
        self.fold_in(entries, interval).await;
        match &self.fold {
            Some((fold, end)) if Instant::now() >= *end || fold.size() > MAX_FOLD => {
                self.end_interval(interval).await
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn encode(&mut self, entry: Arc<Entry>) -> Vec<Part> {
        let (topics, cursor) = (self.request.topics, self.cursor(entry.commit.seq));
        let cost = Difference::of(&entry.commit).cost(topics);
        let Some(mut watched) = self.watched.take() else {
            let encode = || {
                let entry = Arc::clone(&entry);
                work(cost, move || Difference::of(&entry.commit).encode(topics, cursor))
            };
            return self.reader.share(&entry, encode).await;
        };
        let encode = move || {
            let lists = watched.narrow(&entry.commit, topics);
            (Difference { commit: &entry.commit, lists: &lists }.encode(topics, cursor), watched)
        };
        let (parts, watched) = work(cost, encode).await;
        self.watched = Some(watched);
        parts
    }

    async fn fold_in(&mut self, entries: Vec<Arc<Entry>>, interval: Duration) {
        if entries.is_empty() {
            return;
        }
        let topics = self.request.topics;
        let begin = || (Box::new(Fold::new(topics)), Instant::now() + interval);
        let (mut fold, end) = self.fold.take().unwrap_or_else(begin);
        let mut watched = self.watched.take();
        let cost = entries.iter().map(|entry| Difference::of(&entry.commit).cost(topics)).sum();
        let add = move || {
            for Entry { commit, .. } in entries.iter().map(Arc::as_ref) {
                let narrowed = watched.as_mut().map(|watched| watched.narrow(commit, topics));
                fold.add(Difference { commit, lists: narrowed.as_ref().unwrap_or(commit) });
            }
            (Some((fold, end)), watched)
        };
        (self.fold, self.watched) = work(cost, add).await;
    }

    async fn end_interval(&mut self, interval: Duration) -> Result<Vec<Part>, Interruption> {
        if self.fold.as_ref().is_some_and(|(fold, _)| fold.has_stale_cycle()) {
            // Only the engine has a cycle that is sure to exist, so the interval runs on to its seq.
            let present = self.graph.read(|engine: &Engine| (engine.seq(), engine.verdict())).await;
            let (seq, verdict) = present.map_err(|error| Interruption::Closed(closed(error)))?;
            while self.reader.seq() < seq {
                let entries = self.reader.read(seq)?;
                self.fold_in(entries, interval).await;
            }
            if let Some((fold, _)) = &mut self.fold {
                fold.renew_cycle(seq, verdict);
            }
        }
        let Some((fold, _)) = self.fold.take() else { return Ok(Vec::new()) };
        self.told = self.reader.seq();
        let (topics, cursor) = (self.request.topics, self.cursor(self.told));
        Ok(work(fold.size(), move || Difference::of(&fold.finish()).encode(topics, cursor)).await)
    }

    fn cursor(&self, seq: u64) -> Cursor {
        self.graph.feed().cursor(seq)
    }
}

/// Runs `job` here if it is short, and off the async threads otherwise.
async fn work<R: Send + 'static>(items: usize, job: impl FnOnce() -> R + Send + 'static) -> R {
    if items <= INLINE_ITEMS {
        return job();
    }
    match tokio::task::spawn_blocking(job).await.map_err(|error| error.try_into_panic()) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}

fn closed(error: Error) -> Closed {
    match error {
        Error::NoGraph(_) => Closed::Deleted,
        Error::ShuttingDown => Closed::Stopping,
        _ => Closed::Failed,
    }
}
