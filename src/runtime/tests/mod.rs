//! The real runtime, driven step by step on a simulated machine, and on real threads and files.

mod admission;
mod clocks;
mod cluster;
mod failures;
mod golden;
mod machine;
mod simulation;
mod sources;
mod threads;

use crate::engine::Engine;
use crate::model::{Detail, Event, Rule, Settings, Time, VertexId};

fn settings(json: &str) -> Settings {
    Settings::from_json(json).unwrap()
}

fn rule(json: &str) -> Rule {
    Rule::from_json(json).unwrap()
}

fn edge(src: u64, dst: u64) -> Vec<Event> {
    vec![Event::add_edge(src, dst)]
}

fn timed_edge(src: u64, dst: u64, millis: i64) -> Vec<Event> {
    vec![Event::add_edge(src, dst).at(Time(millis))]
}

fn edges_of(engine: &Engine) -> Vec<(VertexId, VertexId)> {
    let mut edges: Vec<_> = engine.snapshot(Detail::ALL).edges().collect();
    edges.sort();
    edges
}
