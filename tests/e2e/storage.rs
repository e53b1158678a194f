//! Data folders as an operator handles them: old ones, newer ones, backups and copies.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Server, anabranch};

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

fn restore(server: &mut Server, backup: &Path) {
    server.kill();
    fs::remove_dir_all(server.data_dir()).unwrap();
    copy(backup, &server.data_dir());
    server.restart();
}

fn first_message(server: &Server, graph: &str, query: &str) -> Value {
    server.websocket(&format!("/v1/graphs/{graph}/changes?{query}")).receive()
}

#[test]
fn the_golden_folder_is_served_and_keeps_its_sources_without_brokers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden-data/format-1");
    let expected = fs::read(root.join("expected.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let mut server = Server::start();
    restore(&mut server, &root.join("data"));
    let after = format!("after={}", expected["cursor"].as_str().unwrap());
    assert_eq!(first_message(&server, "stopped", &after)["type"], "changes");

    // The stop writes a checkpoint, which has to carry the sources on.
    assert!(server.stop().success());
    server.restart();
    let edges = &expected["graphs"]["timed"]["stored"]["stats"]["edges"];
    assert_eq!(server.get("/v1/graphs/timed").ok()["stats"]["edges"], *edges);
    let metrics = server.get("/metrics").text;
    for source in ["early", "late"] {
        for (name, value) in [("up", 0), ("records_total", 9), ("lost_offsets_total", 2)] {
            let line = format!(r#"source_{name}{{graph="timed",source="{source}"}} {value}"#);
            assert!(metrics.contains(&line), "no {line} in\n{metrics}");
        }
    }
}

#[test]
fn a_folder_of_a_newer_format_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let format = folder.path().join("format");
    fs::write(&format, "anabranch data format 99\n").unwrap();
    let flags = ["serve", "--listen", "127.0.0.1:0", "--data-dir"];
    let output = anabranch().args(flags).arg(folder.path()).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success());
    assert!(message.contains("version 99") && message.contains("newer release"), "{message}");
    assert_eq!(fs::read_to_string(format).unwrap(), "anabranch data format 99\n");
}

#[test]
fn a_restored_graph_does_not_honour_cursors_from_after_its_backup() {
    let (mut server, backup) = (Server::start(), tempfile::tempdir().unwrap());
    server.post("/v1/graphs/g/events", "1,2").ok();
    assert!(server.stop().success());
    copy(&server.data_dir(), backup.path());
    server.restart();
    server.post("/v1/graphs/g/events", "2,3").ok();
    let after = format!("after={}", first_message(&server, "g", "")["cursor"].as_str().unwrap());

    restore(&mut server, backup.path());
    server.get("/v1/graphs/g/vertices/3").problem(404, "vertex_not_found");
    for (edge, seq) in [("4,5", 2), ("5,6", 3)] {
        assert_eq!(server.post("/v1/graphs/g/events", edge).ok()["seq"], seq);
    }
    assert_eq!(first_message(&server, "g", &after)["type"], "snapshot");
}

#[test]
fn a_folder_copied_under_another_name_is_a_graph_of_its_own() {
    let mut server = Server::start();
    server.post("/v1/graphs/g/events", "1,2").ok();
    assert!(server.stop().success());
    let graphs = server.data_dir().join("graphs");
    let name = fs::read_dir(&graphs).unwrap().next().unwrap().unwrap().file_name();
    copy(&graphs.join(&name), &graphs.join(format!("copy-of-{}", name.display())));
    server.restart();
    for (graph, edges, largest) in [("g", "3,4\n4,5", "3"), ("copy-of-g", "6,7\n7,8", "6")] {
        server.post(&format!("/v1/graphs/{graph}/events"), edges).ok();
        let page = server.get(&format!("/v1/graphs/{graph}/components?limit=1")).ok();
        assert_eq!(page["items"][0]["label"], largest);
    }
}
