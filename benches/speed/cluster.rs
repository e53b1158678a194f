//! The server with 0, 2 and 4 workers, all on this machine, on a dense and on a sparse graph.

use std::io::{BufRead, BufReader, Lines as LogLines};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use crate::client::{Lines, Server, resident_bytes};
use crate::report;
use crate::server::{Loaded, rate};
use crate::synthetic::{Shape, Workload};

const WINDOW: u64 = 4_000_000;
const DENSE: u32 = 100_000;
const SPARSE: u32 = 1_000_000;

struct Worker {
    process: Child,
    log: LogLines<BufReader<ChildStderr>>,
}

impl Worker {
    fn start() -> Worker {
        let mut process = Command::new(env!("CARGO_BIN_EXE_anabranch"))
            .args(["worker", "--listen", "127.0.0.1:0"])
            .stderr(Stdio::piped())
            .spawn()
            .expect("a worker starts");
        let log = BufReader::new(process.stderr.take().expect("its log is piped")).lines();
        Worker { process, log }
    }

    /// Reads the log on to a phrase.
    fn word_after(&mut self, phrase: &str) -> String {
        let word = |line: String| Some(line.split_once(phrase)?.1.split(' ').next()?.to_owned());
        self.log.by_ref().map_while(Result::ok).find_map(word).expect("a worker that runs")
    }

    /// That of the child which holds the shard. Call it once.
    fn resident_bytes(&mut self) -> u64 {
        resident_bytes(self.word_after("joined a front pid=").parse().expect("a process id"))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).expect("the worker ends");
    }
}

struct Figures {
    edges: u64,
    rate: f64,
    latency: Duration,
    front: u64,
    largest_worker: Option<u64>,
    disk: u64,
    rebuild: Duration,
}

fn measure(vertices: u32, workers: usize) -> Figures {
    let mut workers: Vec<_> = (0..workers).map(|_| Worker::start()).collect();
    let flag = |worker: &mut Worker| format!("--workers={}", worker.word_after("a front at "));
    let server = Server::with_flags(WINDOW, workers.iter_mut().map(flag).collect());
    let mut lines = Lines::new(Workload::sized(Shape::Uniform, vertices));
    let edges = lines.stream(&server, WINDOW)["stats"]["edges"].as_u64().expect("a count");
    let mut loaded = Loaded { server, lines, live_edges: edges };
    let rate = rate(&[loaded.turn(0, "")]);

    let Loaded { mut server, mut lines, .. } = loaded;
    let mut connection = server.connect();
    let time_one_edge = |_| {
        let (body, started) = (lines.next(1), Instant::now());
        connection.post("events", &body);
        started.elapsed()
    };
    Figures {
        edges,
        rate,
        latency: report::quantile(&mut Vec::from_iter((0..500).map(time_one_edge)), 0.5),
        front: server.resident_bytes(),
        largest_worker: workers.iter_mut().map(Worker::resident_bytes).max(),
        disk: server.disk_bytes(),
        rebuild: server.crash_and_recover(),
    }
}

pub fn run() {
    report::table(
        "A cluster on one machine, under a window of 4M random edges",
        &[
            "Graph",
            "Workers",
            "Updates a second",
            "One edge",
            "Front MB",
            "Largest worker MB",
            "Rebuilt in",
        ],
    );
    let [[_, dense, _], [_, sparse, _]] =
        [("Dense", DENSE), ("Sparse", SPARSE)].map(|(name, vertices)| {
            [0, 2, 4].map(|workers| {
                let figures = measure(vertices, workers);
                let megabytes = |bytes: u64| (bytes / 1_000_000).to_string();
                report::row(&[
                    &name,
                    &workers,
                    &report::rate(figures.rate),
                    &report::millis(figures.latency),
                    &megabytes(figures.front),
                    &figures.largest_worker.map_or("none".into(), megabytes),
                    &report::millis(figures.rebuild),
                ]);
                figures
            })
        });
    report::table("For sizing, with two workers", &["Figure", "Measured"]);
    let worker = dense.largest_worker.expect("two workers") / (dense.edges / 2);
    report::row(&[&"w: a worker's bytes for each of its edges", &worker]);
    let front = sparse.front / (2 * u64::from(SPARSE));
    report::row(&[&"f: the front's bytes for each vertex and worker", &front]);
    report::row(&[&"d: bytes on disk for each edge", &(dense.disk / dense.edges)]);
    let rebuilt = report::rate(dense.edges as f64 / dense.rebuild.as_secs_f64());
    report::row(&[&"r: edges rebuilt a second", &rebuilt]);
}
