//! The benchmarks. Every comparison is between figures from one run.
//!
//! `cargo bench` runs the sections that take minutes in all; `cargo bench -- NAME...` picks
//! sections, and workloads for `engine`. The output is Markdown.

mod client;
mod cluster;
mod engine;
mod features;
mod latency;
mod overload;
mod peer;
mod report;
mod scale;
mod server;
#[path = "../../src/generate/synthetic.rs"]
mod synthetic;
mod weak;

use std::process::ExitCode;

use synthetic::Shape;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SEED: u64 = 1;
const WORKLOADS: [(&str, Shape); 6] = [
    ("rmat", Shape::Rmat),
    ("uniform", Shape::Uniform),
    ("critical", Shape::Critical),
    ("hub", Shape::Hub),
    ("grid", Shape::Grid),
    ("growing", Shape::Growing),
];
/// Latency comes first, before the others leave memory and files to be freed.
const USUAL: [&str; 3] = ["latency", "server", "engine"];
const ON_REQUEST: [&str; 7] =
    ["features", "weak", "large", "recovery", "overload", "cluster", "soak"];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [role, workload, workers] = &arguments[..]
        && role == peer::CHILD
    {
        peer::child(workload, workers);
        return ExitCode::SUCCESS;
    }
    // Without this flag, cargo is only running the targets as tests.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let words = || {
        arguments.iter().filter(|word| *word != "--bench").map(|word| word.trim_start_matches('-'))
    };
    let mut workloads: Vec<_> =
        WORKLOADS.into_iter().filter(|(name, _)| words().any(|word| word == *name)).collect();
    let mut sections: Vec<_> =
        words().filter(|word| WORKLOADS.iter().all(|(name, _)| name != word)).collect();
    if let Some(unknown) =
        sections.iter().find(|word| !USUAL.contains(word) && !ON_REQUEST.contains(word))
    {
        let workloads = WORKLOADS.map(|(name, _)| name);
        eprintln!(
            "{unknown:?} is none of the sections {USUAL:?} and {ON_REQUEST:?}, or the workloads {workloads:?}"
        );
        return ExitCode::FAILURE;
    }
    if sections.is_empty() {
        sections.extend(if workloads.is_empty() { &USUAL[..] } else { &["engine"] });
    }
    if workloads.is_empty() {
        workloads.extend(WORKLOADS.into_iter().filter(|&(_, shape)| shape != Shape::Growing));
    }
    let mut peers = peer::Results::default();
    for section in sections {
        match section {
            "engine" => engine::run(&workloads, &mut peers),
            "server" => server::run(&mut peers),
            "latency" => latency::run(),
            "features" => features::run(),
            "weak" => weak::run(),
            "large" => scale::large(),
            "recovery" => scale::recovery(),
            "overload" => overload::run(),
            "cluster" => cluster::run(),
            _ => scale::soak(),
        }
    }
    ExitCode::SUCCESS
}
