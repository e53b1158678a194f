//! From a one-edge POST to the subscriber's message, beside the least that it could take.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use crate::client::{Lines, Server, completed_seq, scratch_folder};
use crate::report;
use crate::synthetic::{Shape, Workload};

const TURNS: usize = 5;
const SAMPLES_A_TURN: u32 = 1000;
const PACE: Duration = Duration::from_millis(1);

/// Starts `act` 1,000 times a second, and returns when each began.
fn paced(mut act: impl FnMut()) -> Vec<Instant> {
    let started = Instant::now();
    let begin = |index: u32| {
        std::thread::sleep((started + PACE * index).saturating_duration_since(Instant::now()));
        let began = Instant::now();
        act();
        began
    };
    (0..SAMPLES_A_TURN).map(begin).collect()
}

/// A small append with `fdatasync`, and a round trip over loopback.
fn floor() -> Vec<Duration> {
    let folder = scratch_folder();
    let mut log = File::create(folder.path().join("log")).expect("a scratch file");
    let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
    let mut socket =
        TcpStream::connect(listener.local_addr().expect("its address")).expect("a connection");
    let (echo, _) = listener.accept().expect("a connection");
    [&socket, &echo].iter().for_each(|end| end.set_nodelay(true).expect("a TCP socket"));
    std::thread::spawn(move || std::io::copy(&mut &echo, &mut &echo));
    let (mut line, mut ends) = ([b'x'; 64], Vec::new());
    let starts = paced(|| {
        log.write_all(&line).and_then(|()| log.sync_data()).expect("a synced write");
        socket.write_all(&line).and_then(|()| socket.read_exact(&mut line)).expect("an echo");
        ends.push(Instant::now());
    });
    starts.iter().zip(ends).map(|(&start, end)| end - start).collect()
}

fn through_server(server: &Server, lines: &mut Lines) -> Vec<Duration> {
    let (mut socket, mut connection) =
        (server.subscribe("stats,components,members"), server.connect());
    let subscriber = std::thread::spawn(move || {
        let messages = std::iter::repeat_with(|| socket.read().expect("a message"));
        let changes =
            messages.filter(|message| message.to_text().ok().and_then(completed_seq).is_some());
        changes.map(|_| Instant::now()).take(SAMPLES_A_TURN as usize).collect::<Vec<_>>()
    });
    let starts = paced(|| drop(connection.post("events", &lines.next(1))));
    starts
        .iter()
        .zip(subscriber.join().expect("a subscriber"))
        .map(|(&start, end)| end - start)
        .collect()
}

pub fn run() {
    let workload = Workload::sized(Shape::Rmat, 100_000);
    let (server, mut lines) = (Server::start(workload.window()), Lines::new(workload));
    lines.stream(&server, workload.window());
    let (mut least, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        least.extend(floor());
        ours.extend(through_server(&server, &mut lines));
    }
    report::table("Latency at 1,000 one-edge requests a second", &["", "Median", "p99", "p99.9"]);
    for (case, samples) in
        [("POST to subscriber", &mut ours), ("`fdatasync` and a loopback round trip", &mut least)]
    {
        let [median, p99, p999] =
            [0.5, 0.99, 0.999].map(|q| report::millis(report::quantile(samples, q)));
        report::row(&[&case, &median, &p99, &p999]);
    }
    let [ours, least] =
        [ours, least].map(|mut samples| report::quantile(&mut samples, 0.5).as_secs_f64());
    println!("\nThe median is {} the floor.", report::ratio(ours, least));
}
