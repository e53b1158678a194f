//! Exact connected components, degrees and bipartiteness over a stream of edges.

pub mod cli;
mod engine;
mod export;
mod feed;
mod generate;
mod graph;
mod input;
mod model;
mod rules;
mod runtime;
mod server;
mod store;
mod summary;
mod window;

pub use engine::Engine;
pub use model::{
    Alert, Command, Commit, Component, Detail, Event, Invalid, Rule, Settings, Span, Stats,
    Summary, Time, Vertex, VertexId,
};
