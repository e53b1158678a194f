//! A seeded stream under a time window, and its graph worked out afresh.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use petgraph::algo::{is_bipartite_undirected, kosaraju_scc};
use petgraph::graphmap::UnGraphMap;
use serde_json::json;

use super::GRAPH;
use crate::support::Server;

pub const SETTINGS: &str = r#"{"window":{"size":"40s"},"time_unit":"ms","summaries":{}}"#;
/// In events, which are a millisecond apart. Each of two shards has more than one piece to fetch.
const WINDOW: u64 = 40_000;
const VERTICES: u32 = 30_000;
const BATCH: usize = 2000;

pub struct Oracle {
    random: fastrand::Rng,
    now: u64,
    /// Each edge with the time when it was last added.
    edges: BTreeMap<(u32, u32), u64>,
    pub batches: u64,
}

impl Oracle {
    pub fn new() -> Oracle {
        Oracle { random: fastrand::Rng::with_seed(8), now: 0, edges: BTreeMap::new(), batches: 0 }
    }

    /// Random edges, and now and then the removal of a live one.
    pub fn next_batch(&mut self) -> String {
        let mut table = String::from("op,src,dst,time\n");
        for _ in 0..BATCH {
            self.now += 1;
            let src = self.random.u32(..VERTICES - 1);
            let drawn = (src, self.random.u32(src + 1..VERTICES));
            let live = self.edges.range(drawn..).next().map(|(&edge, _)| edge);
            let removed = live.filter(|_| self.random.u8(..50) == 0);
            let (op, (src, dst)) = removed.map_or(('+', drawn), |edge| ('-', edge));
            match removed {
                Some(edge) => self.edges.remove(&edge),
                None => self.edges.insert(drawn, self.now),
            };
            writeln!(table, "{op},{src},{dst},{}", self.now).unwrap();
        }
        self.edges.retain(|_, added| *added + WINDOW > self.now);
        self.batches += 1;
        table
    }

    /// The server must have every batch, once, and no other.
    #[track_caller]
    pub fn check(&self, server: &Server) {
        let graph = UnGraphMap::<u32, ()>::from_edges(self.edges.keys().copied());
        let components = kosaraju_scc(&graph);
        let is_odd = |members: &&Vec<u32>| !is_bipartite_undirected(&graph, members[0]);
        let found = server.get(GRAPH).ok();
        let figures = ["edges", "components", "odd_components"].map(|name| &found["stats"][name]);
        assert_eq!(
            json!([found["seq"], figures]),
            json!([
                self.batches,
                [self.edges.len(), components.len(), components.iter().filter(is_odd).count()]
            ])
        );

        let edges = self.edges.keys().map(|&(src, dst)| vec![src, dst]).collect();
        assert!(export(server, "edges-csv", &["src", "dst"]) == edges, "the edges differ");
        let mut vertices = BTreeSet::new();
        for members in &components {
            let label = *members.iter().min().unwrap();
            let row = |&id| vec![id, label, graph.neighbors(id).count() as u32];
            vertices.extend(members.iter().map(row));
        }
        let found = export(server, "vertices-csv", &["id", "component", "degree"]);
        assert!(found == vertices, "the labels or the degrees differ");
    }
}

/// Some columns of an exported table.
fn export(server: &Server, format: &str, columns: &[&str]) -> BTreeSet<Vec<u32>> {
    let text = server.get(&format!("{GRAPH}/export?format={format}")).text;
    let mut rows = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().unwrap();
    let place = |name| header.iter().position(|column| column == name).unwrap();
    let places: Vec<_> = columns.iter().map(place).collect();
    rows.map(|row| places.iter().map(|&place| row[place].parse().unwrap()).collect()).collect()
}
