//! The graphs by name; for each: admission, log, apply, publish.
#![allow(unused)]

mod config;
mod error;

use std::sync::Arc;

use prometheus_client::metrics::{counter::Counter, histogram::Histogram};

pub(crate) use config::Config;
pub(crate) use error::Error;

use crate::engine::Engine;
use crate::model::{Event, Rule, Settings, Stats, Time};

/// The server's clock.
pub(crate) fn now() -> Time {
    todo!()
}

/// The bytes that the process has allocated and not freed.
pub(crate) fn live_bytes() -> u64 {
    todo!()
}

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Runtime;
impl Runtime {
    /// Locks the data folder, and recovers its graphs in the background. Call it inside tokio.
    pub(crate) fn open(config: Config) -> anyhow::Result<Runtime> {
        todo!()
    }
    /// Whether recovery is over, and shutdown has not begun.
    pub(crate) fn is_ready(&self) -> bool {
        todo!()
    }
    /// Waits until recovery is over.
    pub(crate) async fn ready(&self) {
        todo!()
    }
    /// A graph in service; else `NoGraph`, `Recovering` or `Quarantined`.
    pub(crate) fn get(&self, name: &str) -> Result<Arc<Graph>, Error> {
        todo!()
    }
    /// By name, those out of service too (their `overview` says why).
    pub(crate) fn list(&self) -> Vec<Arc<Graph>> {
        todo!()
    }
    pub(crate) async fn put(&self, name: &str, settings: Settings) -> Result<Put, Error> {
        todo!()
    }
    /// Closes the graph's feed. Works on a quarantined graph too.
    pub(crate) async fn delete(&self, name: &str) -> Result<(), Error> {
        todo!()
    }
    /// The settings to read a batch by: the graph's, with the clock that admitted batches chose,
    /// or the defaults if the batch would create it. Creates nothing.
    pub(crate) fn settings_for(&self, name: &str) -> Result<Arc<Settings>, Error> {
        todo!()
    }
    /// Encodes events for the log. It takes time, so call it on the thread that parsed them.
    pub(crate) fn batch(&self, events: Vec<Event>) -> Batch {
        todo!()
    }
    /// Admits a batch, creating the graph if need be. Batches commit in the order of admission;
    /// await the `Pending` for the receipt. Dropping it does not withdraw the batch.
    pub(crate) async fn submit(
        &self,
        name: &str,
        batch: Batch,
        wait: Wait,
    ) -> Result<Pending, Error> {
        todo!()
    }
    /// For a stream: once one of a writer's batches fails, no later one commits.
    pub(crate) fn writer(&self, name: &str) -> Writer {
        todo!()
    }
    /// Refuses further writes, finishes those admitted, closes the feeds, writes checkpoints and
    /// histories, and unlocks the folder.
    pub(crate) async fn shutdown(&self) {
        todo!()
    }
}

/// What a PUT of settings or of a rule did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Created,
    Same,
    Updated,
}

/// The answer to a PUT: what it did, and the graph just after.
#[derive(Clone, Debug)]
pub(crate) struct Put {
    pub(crate) outcome: Outcome,
    pub(crate) overview: Overview,
}

/// How long a batch waits for room in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// For `Config::queue_wait`, and then it is `Busy`.
    Bounded,
    /// For as long as it takes, which slows the sender down.
    Unbounded,
}

pub(crate) struct Batch;
impl Batch {
    /// Adds an `Idempotency-Key`, and hashes the body that came with it.
    pub(crate) fn keyed(self, key: &[u8], body: &[u8]) -> Batch {
        todo!()
    }
}

pub(crate) struct Writer;
impl Writer {
    /// Waits for room as long as it takes. The first batch creates the graph if need be.
    pub(crate) async fn submit(&mut self, batch: Batch) -> Result<Pending, Error> {
        todo!()
    }
    /// Whether a batch of this many events would be admitted without waiting.
    pub(crate) fn has_room(&self, events: usize) -> bool {
        todo!()
    }
}

/// An admitted batch. `Send + Unpin + 'static`.
pub(crate) struct Pending;
impl Future for Pending {
    type Output = Result<Receipt, Error>;
    fn poll(
        self: std::pin::Pin<&mut Self>,
        cx: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Self::Output> {
        todo!()
    }
}

/// A commit that is durable and applied.
#[derive(Clone, Debug)]
pub(crate) struct Receipt {
    /// For a duplicate, that of the first batch with its key.
    pub(crate) seq: u64,
    pub(crate) duplicate: bool,
    pub(crate) late: u64,
    pub(crate) missed_summaries: u64,
    pub(crate) watermark: Option<Time>,
    pub(crate) stats: Stats,
}

/// A graph after one commit.
#[derive(Clone, Debug)]
pub(crate) struct Overview {
    pub(crate) settings: Arc<Settings>,
    pub(crate) seq: u64,
    pub(crate) watermark: Option<Time>,
    pub(crate) stats: Stats,
}

pub(crate) struct Graph;
impl Graph {
    pub(crate) fn name(&self) -> &str {
        todo!()
    }
    /// Random; tells this graph from earlier ones of the same name.
    pub(crate) fn incarnation(&self) -> u64 {
        todo!()
    }
    /// As of the last commit. It never waits for the engine.
    pub(crate) fn overview(&self) -> Result<Overview, Error> {
        todo!()
    }
    /// Runs `query` off the async threads, between commits: it sees every acknowledged commit, only
    /// durable ones, and the feed stands at the engine's `seq`. Ingestion waits meanwhile.
    pub(crate) async fn read<R: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&Engine) -> R + Send + 'static,
    ) -> Result<R, Error> {
        todo!()
    }
    pub(crate) fn feed(&self) -> &Arc<crate::feed::Feed> {
        todo!()
    }
    pub(crate) async fn put_rule(self: &Arc<Self>, name: &str, rule: Rule) -> Result<Put, Error> {
        todo!()
    }
    pub(crate) async fn delete_rule(self: &Arc<Self>, name: &str) -> Result<(), Error> {
        todo!()
    }
    pub(crate) fn metrics(&self) -> &Metrics {
        todo!()
    }
    /// The bytes admitted and not yet applied.
    pub(crate) fn queued_bytes(&self) -> usize {
        todo!()
    }
}

/// One graph's figures since the server started. The server counts `refused` and `shed`.
pub(crate) struct Metrics {
    pub(crate) events: Counter,
    pub(crate) late: Counter,
    pub(crate) refused: Counter,
    pub(crate) shed: Counter,
    pub(crate) commits: Counter,
    pub(crate) checkpoints: Counter,
    /// From admission to receipt.
    pub(crate) commit_seconds: Histogram,
    /// One write and sync of the log.
    pub(crate) sync_seconds: Histogram,
}
