//! Lines a second through the reader alone, on one core: the best of 60 short passes.
//!
//! `cargo run --release --manifest-path fuzz/Cargo.toml --example speed`

use std::time::{Duration, Instant};

const LINES: u64 = 50_000;

/// `A` and `B` stand for 64-bit ids, `X` and `Y` for ids below a million, `T` for milliseconds.
const SHAPES: [(&str, &str); 12] = [
    (r#"{"src":A,"dst":B,"time":T}"#, ""),
    (r#"{"src":X,"dst":Y}"#, ""),
    (r#"{"src":"user-X","dst":"device-Y","time":T}"#, ""),
    (r#"{"op":"add_edge","src":"A","dst":"B","time":T}"#, ""),
    (r#"{"src":A,"dst":B,"time":"2026-03-01D09:30:00.123Z"}"#, ""),
    (r#"{"src": A, "dst": B, "time": T, "weight": X.25}"#, ""),
    (r#"{"source":A,"target":B,"time":T,"note":"x"}"#, ""),
    ("A,B,T", ""),
    ("X Y", ""),
    ("user-X,device-Y,2.5,T", ""),
    (r#""user-X","device-Y",T"#, ""),
    ("X,Y,T", "prefix=auto"),
];

fn line(shape: &str, number: u64) -> String {
    let scramble = |n: u64| (n ^ n >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (a, b) = (scramble(scramble(2 * number)), scramble(scramble(2 * number + 1)));
    let mut line = String::new();
    for c in shape.chars().chain(['\n']) {
        match c {
            'A' => line += &a.to_string(),
            'B' => line += &b.to_string(),
            'X' => line += &(a % 1_000_000).to_string(),
            'Y' => line += &(b % 1_000_000).to_string(),
            'T' => line += &(1_772_357_400_000 + number).to_string(),
            'D' => line.push('T'),
            _ => line.push(c),
        }
    }
    line
}

fn main() {
    for (shape, query) in SHAPES {
        let body: String = (0..LINES).map(|number| line(shape, number)).collect();
        let pass = |_| {
            let start = Instant::now();
            assert_eq!(anabranch_fuzz::count(body.as_bytes(), query) as u64, LINES);
            start.elapsed()
        };
        let best = (0..60).map(pass).min().unwrap_or(Duration::MAX);
        println!("{:5.1}M  {shape} {query}", LINES as f64 / best.as_secs_f64() / 1e6);
    }
}
