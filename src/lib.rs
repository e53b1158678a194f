//! Exact connected components, degrees and bipartiteness over a stream of edges.
//!
//! This is the engine of the `anabranch` server, for embedding. Make an [`Engine`] from [`Settings`],
//! apply [`Command`]s to it, and read what each changed in the [`Commit`] that it returns.
//!
//! Everything documented here keeps working in later releases. The exception is what only the server
//! needs: the `ToSchema` implementations, and `Deserialize` for [`Settings`] and [`Rule`], which skips
//! the checks of their `from_json`.

#[doc(hidden)]
pub mod cli;
mod cluster;
mod engine;
mod export;
mod feed;
mod generate;
mod graph;
mod input;
mod kafka;
mod memory;
mod model;
mod rules;
mod runtime;
mod server;
mod store;
mod summary;
mod window;

pub use engine::Engine;
pub use model::{
    Alert, AlertState, Attrs, Change, Command, Commit, Component, Detail, Event, Evidence, Invalid,
    Member, Merge, Rule, Settings, Split, Stats, Summary, Time, TopVertex, Verdict, Vertex,
    VertexId, Weights,
};
