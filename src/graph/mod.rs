//! Adjacency, degrees and components.
#![allow(unused)]
use crate::model::*;

/// An index into per-vertex arrays. Reused once its vertex is gone and that commit has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot(pub(crate) u32);
/// Names a component while it lives; small and dense. Reused like a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ComponentId(pub(crate) u32);

/// What one commit touched.
#[derive(Default)]
pub(crate) struct Changes {
    /// Each component id that was touched, once. Before and after may be equal.
    pub(crate) components: Vec<Change<ComponentId, Component>>,
    /// For every touched component that existed before: where its vertices are now. Sorted by `from`.
    pub(crate) overlaps: Vec<Overlap>,
    /// Vertices whose component id differs, new and gone ones included.
    pub(crate) moves: Vec<Change<Slot, ComponentId>>,
    /// Vertices whose degree differs. Filled only when asked for.
    pub(crate) degrees: Vec<Change<Slot, u32>>,
}
/// `vertices` (at least one) were in `from` before the commit and are in `to` now; the two may be equal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Overlap {
    pub(crate) from: ComponentId,
    pub(crate) to: ComponentId,
    pub(crate) vertices: u32,
}

/// A bounded piece of the graph.
pub(crate) struct Region {
    pub(crate) vertices: Vec<Slot>,
    pub(crate) edges: Vec<(Slot, Slot)>,
}

pub(crate) struct Graph;
impl Graph {
    /// The slot of a vertex that exists.
    pub(crate) fn slot(&self, id: &VertexId) -> Option<Slot> {
        todo!()
    }
    /// Also answers for a vertex that went in the commit being judged.
    pub(crate) fn id(&self, slot: Slot) -> &VertexId {
        todo!()
    }
    pub(crate) fn degree(&self, slot: Slot) -> u32 {
        todo!()
    }
    pub(crate) fn component_of(&self, slot: Slot) -> ComponentId {
        todo!()
    }
    pub(crate) fn component(&self, id: ComponentId) -> Component {
        todo!()
    }
    pub(crate) fn label(&self, id: ComponentId) -> Slot {
        todo!()
    }
    pub(crate) fn component_ids(&self) -> impl Iterator<Item = ComponentId> {
        std::iter::empty()
    }
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        std::iter::empty()
    }
    /// Breadth first from `start` within its component; the cost is bounded by the two limits.
    pub(crate) fn region(&self, start: Slot, max_vertices: usize, max_edges: usize) -> Region {
        todo!()
    }
    pub(crate) fn odd_cycle(&self, id: ComponentId) -> Option<Vec<Slot>> {
        todo!()
    }
    pub(crate) fn path(&self, from: Slot, to: Slot) -> Option<Vec<Slot>> {
        todo!()
    }
}
