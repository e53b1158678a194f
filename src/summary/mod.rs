//! Window summaries.
#![allow(unused)]
use crate::model::*;
use std::collections::BTreeMap;
use std::sync::Arc;

/// An `add_edge` as summaries see it. In an undirected graph `src <= dst`.
pub(crate) struct Seen<'a> {
    pub(crate) src: &'a VertexId,
    pub(crate) dst: &'a VertexId,
    pub(crate) time: Time,
    pub(crate) weight: Option<f64>,
}
#[derive(Clone, Copy, Default)]
pub(crate) struct Recorded {
    /// One of the event's windows had closed.
    pub(crate) missed: bool,
    /// A count window is full: call `close_full` once the event has applied.
    pub(crate) full: bool,
}
/// The stored form; part of the checkpoint format (postcard).
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct SavedSummaries;

pub(crate) struct Summaries;
impl Summaries {
    pub(crate) fn new(series: &BTreeMap<String, Series>) -> Self {
        Self
    }
    /// Series whose name and shape stay keep their state.
    pub(crate) fn reconfigure(&mut self, series: &BTreeMap<String, Series>) {}
    pub(crate) fn is_empty(&self) -> bool {
        true
    }
    /// Every window that ends at or before `watermark` has been closed. `Time(i64::MIN)`: no watermark yet.
    pub(crate) fn record(&mut self, event: &Seen<'_>, watermark: Time) -> Recorded {
        Recorded::default()
    }
    /// The earliest end among open timed and session windows that hold events. Called for each event: keep it O(1).
    pub(crate) fn next_close(&self) -> Option<Time> {
        None
    }
    /// Closes the windows that end at `next_close()`.
    pub(crate) fn close_next(&mut self, graph: &Stats, closed: &mut Vec<Arc<Summary>>) {}
    pub(crate) fn close_full(&mut self, graph: &Stats, closed: &mut Vec<Arc<Summary>>) {}
    /// Up to `limit` kept windows, each with its number in the series (from 1), beginning after number `after`.
    pub(crate) fn list(
        &self,
        series: &str,
        after: u64,
        limit: usize,
    ) -> Option<Vec<(u64, Arc<Summary>)>> {
        None
    }
    /// How many windows of the series have closed so far.
    pub(crate) fn closed(&self, series: &str) -> Option<u64> {
        None
    }
    /// Runs between commits, so it must be quick.
    pub(crate) fn save(&self) -> SavedSummaries {
        SavedSummaries
    }
    pub(crate) fn restore(saved: SavedSummaries) -> Result<Self, Invalid> {
        Ok(Self)
    }
}
