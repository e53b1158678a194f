//! Exact connected components, degrees and bipartiteness over a stream of edges.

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
