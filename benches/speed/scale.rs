//! The long runs: ten times the size, checkpoints and recovery, and a stream that never ends.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::client::{GRAPH, Lines, Server};
use crate::report;
use crate::server::{Loaded, rate};
use crate::synthetic::{Shape, Workload};

/// Posts one batch after another while `disturb` runs, and returns the longest wait for a receipt.
fn longest_wait(
    server: &Server,
    lines: &mut Lines,
    batch: u64,
    disturb: impl FnOnce() + Send,
) -> Duration {
    let (mut connection, done) = (server.connect(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            disturb();
            done.store(true, Ordering::Relaxed);
        });
        let mut longest = Duration::ZERO;
        while !done.load(Ordering::Relaxed) {
            let (body, started) = (lines.next(batch), Instant::now());
            connection.post("events", &body);
            longest = longest.max(started.elapsed());
        }
        longest
    })
}

pub fn large() {
    report::table(
        "Ten times the size, on `rmat`",
        &["Live edges", "Updates a second", "Resident bytes an edge"],
    );
    let mut sizes = [1_000_000, 10_000_000].map(|vertices| {
        (Loaded::new(Workload::sized(Shape::Rmat, vertices), false), Vec::new(), 0)
    });
    for _ in 0..10 {
        for (loaded, turns, memory) in &mut sizes {
            turns.push(loaded.turn(0, ""));
            *memory = loaded.bytes_an_edge().max(*memory);
        }
    }
    for (loaded, turns, memory) in &sizes {
        report::row(&[&report::rate(loaded.live_edges as f64), &report::rate(rate(turns)), memory]);
    }
    let [_, (Loaded { server, mut lines, .. }, ..)] = sizes;
    let get = |path: &str| server.connect().request("GET", &format!("{GRAPH}{path}"), b"");
    let top: Value = serde_json::from_slice(&get("/degrees?limit=1")).expect("a list");
    let hub = top["items"][0]["id"].as_str().expect("an id");
    report::table(
        "Queries on the larger graph",
        &["Query", "Answered in", "Longest wait of a one-edge batch"],
    );
    // Lets a checkpoint that is still being written finish, since it would be mistaken for a query.
    std::thread::sleep(Duration::from_secs(10));
    let rest = || std::thread::sleep(Duration::from_millis(150));
    report::row(&[&"None", &"", &report::millis(longest_wait(&server, &mut lines, 1, rest))]);
    for query in [
        "",
        "/components",
        "/components/HUB",
        "/components/HUB/members",
        "/vertices/HUB",
        "/vertices/HUB/neighbors",
        "/degrees",
        "/degrees/histogram",
        "/bipartite",
        "/excerpt",
    ] {
        let mut took = Duration::ZERO;
        let wait = longest_wait(&server, &mut lines, 1, || {
            for _ in 0..3 {
                std::thread::sleep(Duration::from_millis(50));
                let started = Instant::now();
                get(&query.replace("HUB", hub));
                took = took.max(started.elapsed());
            }
        });
        report::row(&[
            &format!("`GET {{graph}}{query}`"),
            &report::millis(took),
            &report::millis(wait),
        ]);
    }
}

pub fn recovery() {
    let Loaded { mut server, mut lines, live_edges } =
        Loaded::new(Workload::sized(Shape::Rmat, 2_600_000), false);
    let title = format!(
        "Checkpoints and recovery, with {} live edges of `rmat`",
        report::rate(live_edges as f64)
    );
    report::table(&title, &["What", "Time"]);
    let mut wait = Duration::ZERO;
    // The first may have begun already; the second is seen from start to end.
    for _ in 0..2 {
        let before = server.checkpoints();
        wait = longest_wait(&server, &mut lines, 10_000, || {
            while server.checkpoints() == before {
                std::thread::sleep(Duration::from_millis(100));
            }
        });
    }
    report::row(&[
        &"The longest wait of a batch of 10,000, through one checkpoint",
        &report::millis(wait),
    ]);
    let recover = |server: &mut Server, case: &str| {
        let case =
            format!("Recovery from a kill {case} ({} MB on disk)", server.disk_bytes() / 1_000_000);
        report::row(&[&case, &report::millis(server.crash_and_recover())]);
    };
    recover(&mut server, "just after a checkpoint");
    // A checkpoint is due when the log is as large as the last one.
    let due = 2 * server.disk_bytes();
    while server.disk_bytes() < due * 9 / 10 && server.checkpoints() == 0 {
        lines.stream(&server, 250_000);
    }
    recover(&mut server, "just before the next");
}

pub fn soak() {
    let workload = Workload::sized(Shape::Growing, 250_000);
    let (server, mut lines) = (Server::start(workload.window()), Lines::new(workload));
    let columns = ["Minute", "Events so far", "Most resident MB", "Most MB on disk"];
    report::table("Ever-new ids under a window of 1M edges", &columns);
    let (started, mut events) = (Instant::now(), 0);
    for minute in 1..=10 {
        let (mut memory, mut disk) = (0, 0);
        while started.elapsed() < Duration::from_secs(60 * minute) {
            let next = Instant::now() + Duration::from_millis(250);
            events += lines.stream(&server, 50_000)["accepted"].as_u64().expect("a count");
            (memory, disk) = (server.resident_bytes().max(memory), server.disk_bytes().max(disk));
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
        }
        report::row(&[
            &minute,
            &report::rate(events as f64),
            &(memory / 1_000_000),
            &(disk / 1_000_000),
        ]);
    }
}
