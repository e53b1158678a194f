//! Ticks: the commits that time alone makes.

use super::machine::Server;
use super::{edge, timed_edge};
use crate::model::Time;
use crate::runtime::Outage;

fn seq_and_edges(server: &Server) -> (u64, u64) {
    let overview = server.overview();
    (overview.seq, overview.stats.edges)
}

#[test]
fn the_wall_clock_commits_only_when_something_is_due_and_never_twice() {
    let mut server = Server::with(r#"{"window":{"size":"1s"},"max_delay":"500ms","summaries":{}}"#);
    server.post(edge(1, 2)).unwrap();
    server.wait(1499);
    assert_eq!(seq_and_edges(&server), (1, 1));
    server.crash();
    server.wait(1);
    assert_eq!(seq_and_edges(&server), (2, 0));
    server.crash();
    server.wait(60_000);
    assert_eq!(seq_and_edges(&server), (2, 0));
}

#[test]
fn an_idle_event_clock_moves_on_at_wall_speed_but_not_while_the_server_is_down() {
    let mut server = Server::with(r#"{"window":{"size":"1s"},"idle_timeout":"5s","summaries":{}}"#);
    server.post(timed_edge(1, 2, 0)).unwrap();
    server.wait(5900);
    server.post(timed_edge(3, 4, 400)).unwrap();
    server.wait(5599);
    assert_eq!(seq_and_edges(&server), (2, 2));
    server.wait(1);
    assert_eq!((seq_and_edges(&server), server.overview().watermark), ((3, 1), Some(Time(1000))));

    server.machine.pass(3_600_000);
    server.crash();
    server.wait(5399);
    assert_eq!(seq_and_edges(&server), (3, 1));
    server.wait(1);
    assert_eq!(seq_and_edges(&server), (4, 0));
}

#[test]
fn an_event_clock_without_a_timeout_stands_still() {
    let server = Server::with(r#"{"window":{"size":"1s"}}"#);
    server.post(timed_edge(1, 2, 0)).unwrap();
    server.wait(3_600_000);
    assert_eq!(seq_and_edges(&server), (1, 1));
}

#[test]
fn the_outage_of_a_source_is_not_idleness() {
    let server = Server::with(r#"{"window":{"size":"1s"},"idle_timeout":"5s","summaries":{}}"#);
    server.post(timed_edge(1, 2, 0)).unwrap();
    let outage = Outage::begin(&server.runtime.get("g").unwrap());
    server.wait(3_600_000);
    drop(outage);
    server.wait(5999);
    assert_eq!(seq_and_edges(&server), (1, 1));
    server.wait(1);
    assert_eq!(seq_and_edges(&server), (2, 0));
}
