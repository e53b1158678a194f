//! What each optional feature costs the engine, on `rmat`.

use std::time::Duration;

use anabranch::{Command, Detail, Rule};

use crate::engine::{Feeder, NO_SUMMARIES, time};
use crate::synthetic::{Shape, Workload};
use crate::{SEED, report};

pub fn run() {
    report::table(
        "Features, on `rmat` at batches of 1,000",
        &["Feature", "Updates a second", "Without it", "Cost"],
    );
    let workload = Workload::new(Shape::Rmat);
    let mut plain = Feeder::new(workload, NO_SUMMARIES);
    let mut compare = |name: &str, mut featured: Feeder| {
        // Short turns, so that both meet the same noise.
        let (mut with, mut without, mut events) = (Duration::ZERO, Duration::ZERO, 0);
        while with < Duration::from_millis(1500) {
            with += featured.feed(100_000, 1000);
            without += plain.feed(100_000, 1000);
            events += 100_000;
        }
        let (with, without) = (report::updates(events, with), report::updates(events, without));
        report::row(&[
            &name,
            &report::rate(with),
            &report::rate(without),
            &report::percent(without - with, without),
        ]);
    };
    for (name, settings) in [
        ("The default series", r#""summaries":null"#),
        ("A sliding series of 60 panes", r#""summaries":{"s":{"every":"1m","size":"1h"}}"#),
        ("Directed", r#""summaries":{},"directed":true"#),
        ("Hubs above degree 1,000", r#""summaries":{},"hubs":{"degree":1000}"#),
        ("Triangles", r#""summaries":{},"triangles":true"#),
    ] {
        compare(name, Feeder::new(workload, settings));
    }
    let mut listing = Feeder::new(workload, NO_SUMMARIES);
    listing.engine.set_detail(Detail::ALL);
    compare("Listing degrees and edges too", listing);
    let mut ruled = Feeder::new(workload, NO_SUMMARIES);
    for (index, rule) in ten_rules(workload).iter().enumerate() {
        let rule = Rule::from_json(rule).expect("a valid rule");
        ruled.engine.apply(&Command::PutRule(format!("rule-{index}"), rule), time(0));
    }
    compare("Ten rules, two of each kind", ruled);
}

fn ten_rules(workload: Workload) -> [String; 10] {
    let some: Vec<u64> = workload.edges(SEED).take(4).map(|(src, _)| src).collect();
    [
        r#"{"when":"component_size","at_least":5}"#.into(),
        r#"{"when":"component_size","at_least":3,"prefix":"1"}"#.into(),
        r#"{"when":"odd_cycle"}"#.into(),
        r#"{"when":"odd_cycle","for":"1m","clear_after":"1m"}"#.into(),
        format!(r#"{{"when":"cut_off","from":{}}}"#, some[0]),
        format!(r#"{{"when":"cut_off","from":{},"for":"10m"}}"#, some[1]),
        r#"{"when":"degree","at_least":1000}"#.into(),
        r#"{"when":"degree","at_least":5000,"for":"1m"}"#.into(),
        format!(r#"{{"when":"connected","a":{},"b":{}}}"#, some[0], some[1]),
        format!(r#"{{"when":"connected","a":{},"b":{}}}"#, some[2], some[3]),
    ]
}
