//! The cases that suit the engine least, and where recomputing beats it.

use std::time::{Duration, Instant};

use anabranch::{Engine, Event};
use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use crate::engine::{Feeder, NO_SUMMARIES, engine, time, timed};
use crate::synthetic::{Shape, Workload};
use crate::{SEED, WORKLOADS, report};

const VERTICES: u64 = 1_000_000;

pub fn run() {
    against_recomputing();
    report::table("Single commits", &["Case", "Median", "Slowest"]);
    let mut random = fastrand::Rng::with_seed(SEED);

    let mut renewed = engine(r#"{"window":{"size":"1h"},"summaries":{}}"#);
    let renew = |at: u64| {
        timed(
            &mut renewed,
            (at * 1000..(at + 1) * 1000).map(|at| Event::add_edge(1, 2).at(time(at))).collect(),
        )
    };
    single_commits(
        "One edge renewed a million times, 1,000 to a commit",
        (0..1000).map(renew).collect(),
    );

    let mut path = holding((1..VERTICES).map(|vertex| (vertex - 1, vertex)));
    let cuts = (0..10)
        .map(|_| random.u64(1..VERTICES))
        .flat_map(|vertex| flap(&mut path, vertex - 1, vertex));
    single_commits("A path of 1M vertices, cut anywhere and rejoined", cuts.collect());

    let half = VERTICES / 2;
    let halves = (0..4 * VERTICES)
        .map(|n| (n % 2 * half + random.u64(..half), n % 2 * half + random.u64(..half)));
    let mut bridged = holding(halves.chain([(0, half)]));
    let flaps = (0..5).flat_map(|_| flap(&mut bridged, 0, half));
    single_commits(
        "A bridge flapping between halves of 500,000 vertices and 2M edges",
        flaps.collect(),
    );
}

fn holding(edges: impl Iterator<Item = (u64, u64)>) -> Engine {
    let mut engine = engine("{}");
    timed(&mut engine, edges.map(|(src, dst)| Event::add_edge(src, dst)).collect());
    engine
}

fn flap(engine: &mut Engine, src: u64, dst: u64) -> [Duration; 2] {
    [Event::remove_edge(src, dst), Event::add_edge(src, dst)]
        .map(|event| timed(engine, vec![event]))
}

fn single_commits(case: &str, mut times: Vec<Duration>) {
    let [median, slowest] = [0.5, 1.0].map(|q| report::millis(report::quantile(&mut times, q)));
    report::row(&[&case, &median, &slowest]);
}

fn against_recomputing() {
    let columns = [
        "Workload",
        "Batches of 1",
        "Batches of 100,000",
        "One union-find",
        "Which wins from a batch of",
    ];
    report::table("Batches of one, and recomputing after each batch", &columns);
    for (name, shape) in WORKLOADS.into_iter().filter(|&(_, shape)| shape != Shape::Growing) {
        let workload = Workload::new(shape);
        let mut feeder = Feeder::new(workload, NO_SUMMARIES);
        let (single, bulk) = (feeder.rate(500_000, 1), feeder.rate(1_000_000, 100_000));
        let recompute = union_find(workload);
        let even = report::rate(recompute.as_secs_f64() * bulk / 2.0);
        report::row(&[
            &format!("`{name}`"),
            &report::rate(single),
            &report::rate(bulk),
            &report::millis(recompute),
            &even,
        ]);
    }
}

/// The time to label one window from scratch. Numbering the ids is left out, in its favour.
fn union_find(workload: Workload) -> Duration {
    let (mut numbers, mut ids) = (HashMap::default(), Vec::new());
    let mut number = |id: u64| {
        *numbers.entry(id).or_insert_with(|| {
            ids.push(id);
            ids.len() as u32 - 1
        })
    };
    let window = workload.edges(SEED).take(workload.window() as usize);
    let edges: Vec<_> = window.map(|(src, dst)| (number(src), number(dst))).collect();
    let started = Instant::now();
    let mut sets = UnionFind::new(ids.len());
    for &(src, dst) in &edges {
        sets.union(src, dst);
    }
    let mut labels = vec![u64::MAX; ids.len()];
    for (root, id) in sets.into_labeling().into_iter().zip(ids) {
        labels[root as usize] = labels[root as usize].min(id);
    }
    std::hint::black_box(labels);
    started.elapsed()
}
