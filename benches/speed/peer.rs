//! The peer: min-label propagation in differential dataflow, in its best form.
//!
//! That is `propagate_core` with narrower rounds and differences, seeded only with each edge's smaller
//! end, and with small labels entering first. It runs in a child process, so that it can be given up on.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Barrier, mpsc};
use std::time::{Duration, Instant};

use differential_dataflow::VecCollection;
use differential_dataflow::input::InputSession;
use differential_dataflow::operators::iterate::Variable;
use differential_dataflow::trace::implementations::{ValBuilder, ValSpine};
use timely::dataflow::ProbeHandle;
use timely::order::Product;

use crate::synthetic::Workload;
use crate::{SEED, WORKLOADS, report};

pub const CHILD: &str = "--peer";
pub const BATCHES: [u64; 2] = [1000, 100_000];
/// Each batch size runs for at least this long.
const PHASE: Duration = Duration::from_secs(2);
/// A child that has not finished filling its window, or a phase, in this time is given up on.
pub const PATIENCE: Duration = Duration::from_secs(40);

/// One batch size on one number of workers.
#[derive(Clone, Copy)]
pub struct Phase {
    pub workers: usize,
    pub batch: u64,
    pub rate: f64,
    /// How many events had been fed at its end, and the `fingerprint` of the labels then.
    pub position: u64,
    pub fingerprint: u64,
}

/// Summed over all vertices, this stands for their labels.
pub fn fingerprint(vertex: u64, label: u64) -> u64 {
    let mixed = (vertex ^ label.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 31).wrapping_mul(label | 1)
}

/// Runs each workload at most once.
#[derive(Default)]
pub struct Results(HashMap<&'static str, Vec<Phase>>);

impl Results {
    pub fn of(&mut self, workload: &'static str) -> &[Phase] {
        self.0.entry(workload).or_insert_with(|| {
            let mut phases = measure(workload, 2);
            // What two workers cannot even load, one cannot either.
            if !phases.is_empty() {
                phases.extend(measure(workload, 1));
            }
            phases
        })
    }
}

/// The better of the numbers of workers.
pub fn best(phases: &[Phase], batch: u64) -> Option<Phase> {
    phases
        .iter()
        .copied()
        .filter(|phase| phase.batch == batch)
        .max_by(|a, b| a.rate.total_cmp(&b.rate))
}

fn measure(workload: &str, workers: usize) -> Vec<Phase> {
    let mut child = Command::new(std::env::current_exe().expect("the benchmark has a path"))
        .args([CHILD, workload, &workers.to_string()])
        .stdout(Stdio::piped())
        .spawn()
        .expect("the peer starts");
    let output = BufReader::new(child.stdout.take().expect("its output is piped"));
    let (send, lines) = mpsc::channel();
    std::thread::spawn(move || {
        output.lines().map_while(Result::ok).try_for_each(|line| send.send(line))
    });
    let mut phases = Vec::new();
    while let Ok(line) = lines.recv_timeout(PATIENCE) {
        if let Ok((batch, rate, position, fingerprint)) = serde_json::from_str(&line) {
            phases.push(Phase { workers, batch, rate, position, fingerprint });
        }
    }
    child.kill().and_then(|()| child.wait()).expect("the peer ends");
    phases
}

fn labels(
    edges: VecCollection<'_, u32, (u64, u64), i32>,
) -> VecCollection<'_, u32, (u64, u64), i32> {
    let seeds = edges.clone().map(|(src, dst)| (src.min(dst), src.min(dst)));
    let links = edges.flat_map(|(src, dst)| [(src, dst), (dst, src)]).arrange_by_key();
    let outer = seeds.scope();
    outer.iterative::<u32, _, _>(|inner| {
        let seeds = seeds.enter_at(inner, |(_, label)| 256 * (u64::BITS - label.leading_zeros()));
        let (feedback, offers) = Variable::new(inner, Product::new(0, 1));
        let smallest =
            offers.concat(seeds).reduce_abelian::<_, ValBuilder<_, _, _, _>, ValSpine<_, _, _, _>>(
                "Smallest",
                |_, offered, chosen| chosen.push((*offered[0].0, 1_i32)),
            );
        feedback.set(
            smallest
                .clone()
                .join_core(links.enter(inner), |_, label: &u64, next| Some((*next, *label))),
        );
        smallest.as_collection(|vertex, label| (*vertex, *label)).leave(outer)
    })
}

/// Prints a line when the window is full, and one for each phase.
pub fn child(workload: &str, workers: &str) {
    let (_, shape) =
        WORKLOADS.into_iter().find(|(name, _)| *name == workload).expect("a known workload");
    let workers: usize = workers.parse().expect("a number of workers");
    let workload = Workload::new(shape);
    let window = workload.window();
    let stream: Vec<_> = workload.edges(SEED).take(window as usize + 8_000_000).collect();
    let (sum, nanos, barrier) =
        (Arc::new(AtomicU64::new(0)), AtomicU64::new(0), Barrier::new(workers));
    let config =
        if workers == 1 { timely::Config::thread() } else { timely::Config::process(workers) };
    let work = move |worker: &mut timely::worker::Worker| {
        let (mut input, probe, total) = (InputSession::new(), ProbeHandle::new(), Arc::clone(&sum));
        worker.dataflow(|scope| {
            let add = move |&((vertex, label), _, count): &((u64, u64), u32, i32)| {
                total.fetch_add(
                    fingerprint(vertex, label).wrapping_mul(i64::from(count).cast_unsigned()),
                    Ordering::Relaxed,
                );
            };
            labels(input.to_collection(scope)).inspect(add).probe_with(&probe);
        });
        let index = worker.index();
        let mut feed = |from: u64, to: u64| {
            for position in (from as usize..to as usize).skip(index).step_by(workers) {
                input.update(stream[position], 1);
                if let Some(expired) = position.checked_sub(window as usize) {
                    input.update(stream[expired], -1);
                }
            }
            input.advance_to(input.time() + 1);
            input.flush();
            worker.step_while(|| probe.less_than(input.time()));
        };
        feed(0, window);
        println!("full");
        let mut position = window;
        for batch in BATCHES {
            let (first, started, mut took) = (position, Instant::now(), Duration::ZERO);
            while took < PHASE && position + batch <= stream.len() as u64 {
                feed(position, position + batch);
                position += batch;
                // One worker's clock decides for all, so that they stop at the same batch.
                if barrier.wait().is_leader() {
                    nanos.store(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
                }
                barrier.wait();
                took = Duration::from_nanos(nanos.load(Ordering::Relaxed));
            }
            if index == 0 {
                let rate = report::updates(position - first, took);
                println!("[{batch},{rate},{position},{}]", sum.load(Ordering::Relaxed));
            }
            barrier.wait();
        }
        // Closing the input would make the dataflow do work that nobody measures.
        std::process::exit(0)
    };
    timely::execute(config, work).expect("timely starts").join();
}
