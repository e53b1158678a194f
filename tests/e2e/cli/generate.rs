//! `anabranch generate`.

use super::run;

#[test]
fn both_encodings_hold_the_same_graph() {
    for kind in
        ["payments --duration 1d", "network", "grid --vertices 100", "hub --vertices 50 --text-ids"]
    {
        let [ndjson, csv] = ["ndjson", "csv"].map(|format| {
            let stream = run(&format!("generate {kind} --format {format}"), "");
            run("analyze - --every 1h --json", stream.ok()).json_lines()
        });
        assert!(ndjson[0]["edges"].as_u64().unwrap() > 10, "{kind}");
        assert_eq!(ndjson, csv, "{kind}");
    }
}

#[test]
fn the_window_of_a_workload_holds_its_latest_events() {
    let settings = run("generate critical --vertices 100000 --print settings", "");
    assert_eq!(settings.ok(), "{\"window\":{\"size\":\"1m\"}}\n");
    let stream = run("generate critical --events 3000", "");
    let result = run("analyze - --window 1s --json", stream.ok()).json_lines();
    assert_eq!(result[0]["stats"]["edges"], 1000);
}

#[test]
fn a_seed_decides_the_stream() {
    let stream = |seed| run(&format!("generate uniform --events 5 --seed {seed}"), "").out;
    assert_eq!(stream(4), stream(4));
    assert_ne!(stream(4), stream(5));
}
