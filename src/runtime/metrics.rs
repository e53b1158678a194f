//! What each graph counts for `/metrics`.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

/// One graph's figures since the server started. The server counts `refused` and `shed`.
/// A clone counts into the same figures.
#[derive(Clone)]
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

impl Default for Metrics {
    fn default() -> Self {
        // From 0.1 ms to 6.5 s.
        let latency = || Histogram::new(exponential_buckets(0.0001, 2.0, 17));
        Metrics {
            events: Counter::default(),
            late: Counter::default(),
            refused: Counter::default(),
            shed: Counter::default(),
            commits: Counter::default(),
            checkpoints: Counter::default(),
            commit_seconds: latency(),
            sync_seconds: latency(),
        }
    }
}
