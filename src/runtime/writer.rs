//! The way in for a stream, whose batches must commit in order and without a gap.

use std::sync::Arc;

use super::batch::weight_of;
use super::job::Chain;
use super::{Batch, Error, Graph, Pending, Runtime, Wait};

/// A guess at the bytes of log that an event takes.
const TYPICAL_ENCODING: usize = 24;

/// Once one of a writer's batches fails, no later one commits. It stays with the graph that took
/// its first batch, so deleting that graph ends the stream.
pub(crate) struct Writer {
    runtime: Runtime,
    name: String,
    graph: Option<Arc<Graph>>,
    chain: Chain,
}

impl Writer {
    pub(super) fn new(runtime: Runtime, name: &str, graph: Option<Arc<Graph>>) -> Writer {
        Writer { runtime, name: name.into(), graph, chain: Chain::default() }
    }

    /// Waits for room as long as it takes. The first batch creates the graph if need be.
    pub(crate) async fn submit(&mut self, batch: Batch) -> Result<Pending, Error> {
        if let Some(error) = self.chain.get() {
            return Err(error.clone());
        }
        let admitted = self.admit(batch).await;
        admitted.map_err(|error| self.chain.get_or_init(|| error).clone())
    }

    async fn admit(&mut self, batch: Batch) -> Result<Pending, Error> {
        let graph = match &self.graph {
            Some(graph) => graph,
            None => self.graph.insert(self.runtime.graph_for(&self.name, &batch).await?),
        };
        graph.submit(batch, Wait::Unbounded, Some(self.chain.clone())).await
    }

    /// Whether a batch of this many events would be admitted without waiting.
    pub(crate) fn has_room(&self, events: usize) -> bool {
        self.graph.as_ref().is_none_or(|graph| {
            let share =
                graph.shared.config.queue_share(weight_of(events, events * TYPICAL_ENCODING));
            graph.room.available_permits() >= share as usize
        })
    }
}
