//! The whole server: NDJSON into `POST /stream`, with the log synced, on `rmat`.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use tokio::sync::watch;

use crate::client::{Lines, Server, completed_seq};
use crate::synthetic::{Shape, Workload};
use crate::{peer, report};

pub const EVERY_TOPIC: &str = "stats,components,bipartite,members,degrees,edges,summaries,alerts";
const TURNS: usize = 3;
const EVENTS: u64 = 4_000_000;

/// A server whose window is full.
pub struct Loaded {
    pub server: Server,
    pub lines: Lines,
    pub live_edges: u64,
}

impl Loaded {
    pub fn new(workload: Workload, text_ids: bool) -> Loaded {
        let (server, mut lines) = (Server::start(workload.window()), Lines::new(workload));
        lines.text_ids = text_ids;
        let live_edges =
            lines.stream(&server, workload.window())["stats"]["edges"].as_u64().expect("a count");
        Loaded { server, lines, live_edges }
    }

    /// Streams more events. The clock stops when every subscriber has seen the last of them.
    pub fn turn(&mut self, subscribers: usize, topics: &str) -> Duration {
        let body = self.lines.next(EVENTS);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .expect("tokio");
        let last_seq = watch::Sender::new(u64::MAX);
        let subscribe = |_| {
            runtime.spawn(
                runtime.block_on(subscriber(self.server.changes_url(topics), last_seq.subscribe())),
            )
        };
        let following: Vec<_> = (0..subscribers).map(subscribe).collect();
        let started = Instant::now();
        last_seq.send_replace(
            self.server.connect().post("stream", &body)["seq"].as_u64().expect("a seq"),
        );
        following
            .into_iter()
            .for_each(|task| runtime.block_on(task).expect("a subscriber that keeps up"));
        started.elapsed()
    }

    pub fn bytes_an_edge(&self) -> u64 {
        self.server.resident_bytes() / self.live_edges
    }
}

/// Connects, and returns the work of reading up to `last_seq`.
async fn subscriber(url: String, mut last_seq: watch::Receiver<u64>) -> impl Future<Output = ()> {
    let config = tokio_tungstenite::tungstenite::protocol::WebSocketConfig::default()
        .read_buffer_size(16 << 10);
    let (mut socket, _) = tokio_tungstenite::connect_async_with_config(url, Some(config), true)
        .await
        .expect("a subscription");
    socket.next().await;
    async move {
        let mut seen = 0;
        while seen < *last_seq.borrow_and_update() {
            tokio::select! {
                message = socket.next() => {
                    let message = message.expect("an open socket").expect("a message");
                    seen = message.to_text().ok().and_then(completed_seq).unwrap_or(seen);
                }
                _ = last_seq.changed() => {}
            }
        }
    }
}

pub fn rate(turns: &[Duration]) -> f64 {
    report::updates(EVENTS * turns.len() as u64, turns.iter().sum())
}

pub fn run(peers: &mut peer::Results) {
    let peer = peer::best(peers.of("rmat"), 100_000).expect("the peer finishes rmat").rate;
    rlimit::increase_nofile_limit(4096).expect("room for 1,000 sockets");
    let workload = Workload::new(Shape::Rmat);
    let (mut plain, mut text, mut followed) =
        (Loaded::new(workload, false), Loaded::new(workload, true), Loaded::new(workload, false));
    let mut turns: [Vec<Duration>; 4] = Default::default();
    let mut memory = 0;
    // The cases take turns, so that all meet the same noise.
    for _ in 0..TURNS {
        turns[0].push(plain.turn(0, ""));
        memory = memory.max(plain.bytes_an_edge());
        turns[1].push(text.turn(0, ""));
        turns[2].push(followed.turn(1, EVERY_TOPIC));
        turns[3].push(plain.turn(1000, "stats"));
    }
    let [alone, rest @ ..] = turns.map(|turns| rate(&turns));
    report::table(
        "The server, on `rmat` with the log synced",
        &["Case", "Updates a second", "Compared"],
    );
    let against_peer = format!("{} the peer's {}", report::ratio(alone, peer), report::rate(peer));
    report::row(&[&"64-bit ids", &report::rate(alone), &against_peer]);
    for (case, rate) in
        ["Text ids", "One subscriber to every topic", "1,000 subscribers to `stats`"]
            .iter()
            .zip(rest)
    {
        report::row(&[
            case,
            &report::rate(rate),
            &format!("{} of that", report::percent(rate, alone)),
        ]);
    }
    println!("\nResident memory: {memory} bytes for each of {} live edges.", plain.live_edges);
}
