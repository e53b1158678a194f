//! One graph as a pure state machine.
#![allow(unused)]
use crate::model::*;
use std::sync::Arc;

/// One graph. Send + Sync.
pub struct Engine;
impl Engine {
    pub fn new(settings: Settings) -> Engine {
        todo!()
    }
    /// Never refuses: admission does. `now` is the server's clock, read once for the batch and logged.
    pub fn apply(&mut self, command: &Command, now: Time) -> Commit {
        todo!()
    }
    pub fn set_detail(&mut self, detail: Detail) {
        todo!()
    }
    pub fn seq(&self) -> u64 {
        todo!()
    }
    pub fn watermark(&self) -> Option<Time> {
        todo!()
    }
    /// `clock` is filled in once an event has chosen it.
    pub fn settings(&self) -> &Settings {
        todo!()
    }
    pub fn stats(&self) -> Stats {
        todo!()
    }
    /// The earliest watermark at which an edge expires, a window closes or an alert falls due. Exact.
    pub fn next_due(&mut self) -> Option<Time> {
        todo!()
    }

    pub fn vertex(&self, id: &VertexId) -> Option<Vertex> {
        todo!()
    }
    pub fn component(&self, member: &VertexId) -> Option<Component> {
        todo!()
    }
    /// The whole graph's verdict, with a cycle of any length.
    pub fn verdict(&self) -> Verdict {
        todo!()
    }
    pub fn verdict_of(&self, member: &VertexId) -> Option<Verdict> {
        todo!()
    }
    /// None if the two are not connected, or one is missing.
    pub fn path(&self, from: &VertexId, to: &VertexId) -> Option<Vec<VertexId>> {
        todo!()
    }
    pub(crate) fn histogram(&self) -> Vec<DegreeCount> {
        todo!()
    }
    // Listings are quick copies: take one under the lock, page it outside, cache it by seq.
    pub(crate) fn components(&self, min_size: u64, bipartite: Option<bool>) -> Listing<Component> {
        todo!()
    }
    pub(crate) fn degrees(&self) -> Listing<Degree> {
        todo!()
    }
    pub(crate) fn members(&self, member: &VertexId) -> Option<Listing<VertexId>> {
        todo!()
    }
    pub(crate) fn neighbors(&self, id: &VertexId) -> Option<Listing<VertexId>> {
        todo!()
    }
    /// A bounded piece for drawing: the surroundings of a vertex, or else the largest components.
    /// Includes hubs and their edges. The cost is bounded by the limits. None if `around` is missing.
    pub(crate) fn excerpt(
        &self,
        around: Option<&VertexId>,
        max_vertices: usize,
        max_edges: usize,
    ) -> Option<Excerpt> {
        todo!()
    }
    /// The live edges that touch one vertex.
    pub(crate) fn edges_of(&self, id: &VertexId) -> Vec<(VertexId, VertexId)> {
        todo!()
    }
    /// A copy to encode elsewhere. Vertices are copied if `members` or `degrees` is set, edges if `edges` is.
    pub(crate) fn snapshot(&self, detail: Detail) -> Snapshot {
        todo!()
    }

    pub(crate) fn summaries(&self) -> &crate::summary::Summaries {
        todo!()
    }
    pub(crate) fn rules(&self) -> &crate::rules::Rules {
        todo!()
    }
    /// Puts logged evidence back into an alert that replay has made anew.
    pub(crate) fn restore_evidence(&mut self, alert: u64, evidence: Evidence) {
        todo!()
    }
    /// A copy to encode elsewhere.
    pub(crate) fn checkpoint(&self) -> Checkpoint {
        todo!()
    }
}

pub(crate) struct Excerpt {
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) edges: Vec<(VertexId, VertexId)>,
}
pub(crate) struct Page<T> {
    pub(crate) items: Vec<T>,
    pub(crate) next: Option<String>,
}
pub(crate) struct Listing<T>(Vec<T>);
impl<T> Listing<T> {
    /// Cursors are URL-safe and keyed by value, so they stay usable as the graph changes.
    pub(crate) fn page(&self, cursor: Option<&str>, limit: usize) -> Result<Page<T>, Invalid> {
        todo!()
    }
}

pub(crate) struct Snapshot {
    pub(crate) seq: u64,
    pub(crate) watermark: Option<Time>,
    pub(crate) stats: Stats,
    pub(crate) directed: bool,
}
impl Snapshot {
    /// Narrows the iterators below to the component with this label.
    pub(crate) fn restrict(&mut self, label: &VertexId) {
        todo!()
    }
    pub(crate) fn components(&self) -> impl Iterator<Item = Component> {
        std::iter::empty()
    }
    pub(crate) fn vertices(&self) -> impl Iterator<Item = Vertex> {
        std::iter::empty()
    }
    pub(crate) fn edges(&self) -> impl Iterator<Item = (VertexId, VertexId)> {
        std::iter::empty()
    }
    /// Events that rebuild the graph under the same settings: declared vertices, then edges, oldest first.
    pub(crate) fn events(&self) -> impl Iterator<Item = Event> {
        std::iter::empty()
    }
}

/// A piece of a checkpoint, usually under a few MiB. Postcard-encodable; `Arc`s inside make it Send.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Part;
pub(crate) struct Checkpoint;
impl Checkpoint {
    pub(crate) fn into_parts(self) -> impl Iterator<Item = Part> {
        std::iter::empty()
    }
}
/// Takes the parts in the order they were written.
#[derive(Default)]
pub(crate) struct Restore;
impl Restore {
    pub(crate) fn push(&mut self, part: Part) -> Result<(), Invalid> {
        todo!()
    }
    pub(crate) fn finish(self) -> Result<Engine, Invalid> {
        todo!()
    }
}
