//! The engine alone (window, forest and change set), beside the peer.

use std::time::{Duration, Instant};

use anabranch::{Command, Commit, Detail, Engine, Event, Settings, Time, VertexId};

use crate::synthetic::{Shape, Workload};
use crate::{SEED, peer, report};

pub const NO_SUMMARIES: &str = r#""summaries":{}"#;

pub fn time(millis: u64) -> Time {
    Time::from_millis(millis as i64).expect("a time near the epoch")
}

/// An engine that lists changed labels, as the peer does.
pub fn engine(settings: &str) -> Engine {
    let mut engine = Engine::new(Settings::from_json(settings).expect("valid settings"));
    let mut detail = Detail::default();
    detail.members = true;
    engine.set_detail(detail);
    engine
}

/// Times one commit, freeing it included.
pub fn timed(engine: &mut Engine, events: Vec<Event>) -> Duration {
    let command = Command::Events(events);
    let started = Instant::now();
    drop::<Commit>(engine.apply(&command, time(0)));
    started.elapsed()
}

/// An engine with a full window, and the stream that goes on: one event a millisecond.
pub struct Feeder {
    pub engine: Engine,
    stream: Box<dyn Iterator<Item = (u64, u64)>>,
    position: u64,
    /// The longest that one batch took since the window filled.
    pub slowest: Duration,
}

impl Feeder {
    /// `settings` are further keys of the settings object.
    pub fn new(workload: Workload, settings: &str) -> Feeder {
        let settings = format!(r#"{{"window":{{"size":"{}ms"}},{settings}}}"#, workload.window());
        let stream = Box::new(workload.edges(SEED));
        let mut feeder =
            Feeder { engine: engine(&settings), stream, position: 0, slowest: Duration::ZERO };
        feeder.feed(workload.window(), 100_000);
        feeder.slowest = Duration::ZERO;
        feeder
    }

    /// Returns the time that the engine took.
    pub fn feed(&mut self, events: u64, batch: u64) -> Duration {
        let (end, mut total) = (self.position + events, Duration::ZERO);
        while self.position < end {
            let positions = self.position..end.min(self.position + batch);
            self.position = positions.end;
            let events = positions
                .zip(&mut self.stream)
                .map(|(at, (src, dst))| Event::add_edge(src, dst).at(time(at)));
            let took = timed(&mut self.engine, events.collect());
            total += took;
            self.slowest = self.slowest.max(took);
        }
        total
    }

    /// Updates a second over the next `events`, or as many as fit in about three seconds.
    pub fn rate(&mut self, events: u64, batch: u64) -> f64 {
        let (mut fed, mut took) = (0, Duration::ZERO);
        while fed < events && took < Duration::from_secs(3) {
            took += self.feed(batch.max(10_000), batch);
            fed += batch.max(10_000);
        }
        report::updates(fed, took)
    }
}

/// Stops the benchmark unless the engine has the peer's labels wherever the peer reported them.
fn check_labels(feeder: &mut Feeder, workload: Workload, phases: &[peer::Phase]) {
    let mut phases = phases.to_vec();
    phases.sort_by_key(|phase| phase.position);
    for phase in phases {
        feeder.feed(phase.position - feeder.position, 1000);
        let live = workload
            .edges(SEED)
            .take(phase.position as usize)
            .skip((phase.position - workload.window()) as usize);
        let mut vertices: Vec<u64> = live.flat_map(<[u64; 2]>::from).collect();
        vertices.sort_unstable();
        vertices.dedup();
        let label = |vertex: u64| -> u64 {
            let component =
                feeder.engine.component(&VertexId::from(vertex)).expect("a live vertex");
            component.label.to_string().parse().expect("an integer label")
        };
        let ours = vertices
            .iter()
            .fold(0_u64, |sum, &vertex| sum.wrapping_add(peer::fingerprint(vertex, label(vertex))));
        assert_eq!(
            ours, phase.fingerprint,
            "the labels differ from the peer's after {} events",
            phase.position
        );
    }
}

pub fn run(workloads: &[(&'static str, Shape)], peers: &mut peer::Results) {
    let columns = ["Workload", "Batch", "Engine", "Peer (workers)", "Ratio", "Slowest batch"];
    report::table("The engine, in updates a second", &columns);
    for &(name, shape) in workloads {
        let (workload, phases) = (Workload::new(shape), peers.of(name));
        let mut feeder = Feeder::new(workload, NO_SUMMARIES);
        check_labels(&mut feeder, workload, phases);
        for batch in peer::BATCHES {
            feeder.slowest = Duration::ZERO;
            let ours = feeder.rate(4_000_000, batch);
            let (theirs, ratio) = match peer::best(phases, batch) {
                Some(peer) => (
                    format!("{} ({})", report::rate(peer.rate), peer.workers),
                    report::ratio(ours, peer.rate),
                ),
                None => (format!("no answer in {:?}", peer::PATIENCE), String::new()),
            };
            let slowest = report::millis(feeder.slowest);
            report::row(&[
                &format!("`{name}`"),
                &batch,
                &report::rate(ours),
                &theirs,
                &ratio,
                &slowest,
            ]);
        }
    }
    println!("\nWherever the peer answered, its labels and the engine's were the same.");
}
