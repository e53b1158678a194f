//! Graphs by name, and the routes that read them.

use serde_json::{Value, json};

use crate::ingest::chain;
use crate::support::Server;

/// A triangle with a tail, an edge between awkward ids, and a lone vertex.
fn sample() -> Server {
    let server = Server::start();
    server.post("/v1/graphs/g/events", "src,dst\n1,2\n2,3\n3,1\n3,10\n..,a/b c\n").ok();
    server.post("/v1/graphs/g/events", r#"{"op":"add_vertex","id":"z","attrs":{"k":1}}"#).ok();
    server
}

fn read(server: &Server, route: &str) -> Value {
    server.get(&format!("/v1/graphs/g/{route}")).ok()
}

/// One field of every item of a list (the item itself for ""), taken two to a page.
fn column(server: &Server, path: &str, pointer: &str) -> Value {
    let first = format!("{path}{}limit=2", if path.contains('?') { '&' } else { '?' });
    let mut page = server.get(&first).ok();
    let mut found = Vec::new();
    loop {
        let items = page["items"].as_array().unwrap();
        assert!((1..=2).contains(&items.len()), "{page}");
        found.extend(items.iter().map(|item| item.pointer(pointer).unwrap().clone()));
        let Some(next) = page["next"].as_str() else { return found.into() };
        page = server.get(&format!("{first}&cursor={next}")).ok();
    }
}

#[test]
fn a_graph_is_made_changed_listed_and_deleted() {
    let server = Server::start();
    let made = server.put("/v1/graphs/b", r#"{"window":{"size":"1h"}}"#);
    assert_eq!(made.status, 201);
    assert_eq!(made.ok()["settings"]["summaries"], json!({"default": {"every": "1h"}}));
    let echoed = server.put("/v1/graphs/b", made.ok()["settings"].to_string());
    assert_eq!((echoed.status, &echoed.ok()["settings"]), (200, &made.ok()["settings"]));
    server.put("/v1/graphs/b", "{}").problem(409, "settings_conflict");
    server.put("/v1/graphs/b", r#"{"windw":1}"#).problem(400, "bad_settings");
    server.put("/v1/graphs/-b", "{}").problem(400, "bad_name");

    server.post("/v1/graphs/c/events", chain(2)).ok();
    server.post("/v1/graphs/a/events", chain(5)).ok();
    assert_eq!(column(&server, "/v1/graphs", "/name"), json!(["a", "b", "c"]));
    assert_eq!(column(&server, "/v1/graphs", "/events"), json!([5, 0, 2]));
    assert_eq!(server.delete("/v1/graphs/b").status, 204);
    assert_eq!(column(&server, "/v1/graphs", "/state"), json!(["ready", "ready"]));
}

#[test]
fn lists_come_in_order_and_in_pages() {
    let server = sample();
    for (route, pointer, expected) in [
        ("components", "/label", json!(["1", "..", "z"])),
        ("components?min_size=2&bipartite=true", "/label", json!([".."])),
        ("components/10/members", "", json!(["1", "2", "3", "10"])),
        ("component/members?id=..", "", json!(["..", "a/b c"])),
        ("vertices/3/neighbors", "", json!(["1", "2", "10"])),
        ("vertex/neighbors?id=..", "", json!(["a/b c"])),
        ("degrees", "/id", json!(["3", "1", "2", "10", "..", "a/b c", "z"])),
        ("degrees/histogram", "/vertices", json!([1, 3, 2, 1])),
    ] {
        assert_eq!(column(&server, &format!("/v1/graphs/g/{route}"), pointer), expected, "{route}");
    }
}

#[test]
fn a_kept_list_never_hides_a_commit_or_a_new_graph() {
    let server = sample();
    let top = |server: &Server| read(server, "degrees?limit=1")["items"][0]["id"].clone();
    assert_eq!(top(&server), "3");
    server.delete("/v1/graphs/g");
    server.post("/v1/graphs/g/events", "p,q").ok();
    server.post("/v1/graphs/g/events", "q,r").ok();
    assert_eq!(top(&server), "q");
    server.post("/v1/graphs/g/events", "r,r").ok();
    assert_eq!(top(&server), "r");
}

#[test]
fn single_answers_carry_their_commit() {
    let server = sample();
    let component = json!({"seq": 2, "label": "..", "size": 2, "edges": 1, "bipartite": true});
    assert_eq!(read(&server, "components/a%2Fb%20c"), component);
    assert_eq!(read(&server, "component?id=.."), component);
    assert_eq!(read(&server, "vertices/z")["attrs"], json!({"k": 1}));
    assert_eq!(read(&server, "vertex?id=a/b+c")["side"], 1);
    assert_eq!(read(&server, "bipartite")["odd_cycle"].as_array().unwrap().len(), 3);
    assert_eq!(read(&server, "bipartite?vertex=z")["bipartite"], true);
    assert_eq!(read(&server, "path?from=10&to=1")["path"], json!(["10", "3", "1"]));
    let apart = json!({"seq": 2, "connected": false, "path": null});
    assert_eq!(read(&server, "path?from=1&to=z"), apart);
}

#[test]
fn every_mistake_is_a_problem_that_names_it() {
    let server = sample();
    for (route, status, code, named) in [
        ("vertices/nobody", 404, "vertex_not_found", "nobody"),
        ("path?from=1&to=nobody", 404, "vertex_not_found", "nobody"),
        ("export?component=nobody", 404, "vertex_not_found", "nobody"),
        ("excerpt?around=nobody", 404, "vertex_not_found", "nobody"),
        ("summaries/daily", 404, "series_not_found", "daily"),
        ("rules/ring", 404, "rule_not_found", "ring"),
        ("nothing", 404, "route_not_found", "/nothing"),
        ("stream", 405, "method_not_allowed", "GET"),
        ("vertices/%FF", 400, "bad_path", "UTF-8"),
        ("components?min_sise=2", 400, "bad_parameter", "min_size"),
        ("vertices/1?limit=2", 400, "bad_parameter", "limit"),
        ("degrees?limit=10001", 400, "bad_parameter", "10000"),
        ("degrees?limit=1&limit=2", 400, "bad_parameter", "limit"),
        ("path?from=1", 400, "bad_parameter", "`to`"),
        ("export?format=xlsx", 400, "bad_parameter", "edges-csv"),
        ("excerpt?max_vertices=5001", 400, "bad_parameter", "5000"),
        ("degrees?cursor=%21", 400, "bad_cursor", "cursor"),
        ("alerts?cursor=x", 400, "bad_cursor", "cursor"),
    ] {
        let problem = server.get(&format!("/v1/graphs/g/{route}")).problem(status, code);
        assert!(problem["detail"].as_str().unwrap().contains(named), "{route}: {problem}");
    }
    assert_eq!(server.get("/v1/graphs/g/stream").header("allow"), "POST");
    server.get("/docs/nothing.js").problem(404, "route_not_found");
}

#[test]
fn an_excerpt_says_whether_it_is_the_whole_graph() {
    let server = sample();
    let size = |route| {
        let piece = read(&server, route);
        let length = |key: &str| piece[key].as_array().unwrap().len();
        (length("vertices"), length("edges"), piece["complete"].as_bool().unwrap())
    };
    assert_eq!(size("excerpt"), (7, 5, true));
    assert_eq!(size("excerpt?max_edges=4"), (7, 4, false));
    assert_eq!(size("excerpt?around=10&max_vertices=2"), (2, 1, false));
}

#[test]
fn an_export_rebuilds_the_graph_and_its_cursor_follows_it() {
    let server = sample();
    let export = server.get("/v1/graphs/g/export");
    assert_eq!(export.header("anabranch-seq"), "2");
    let copy = server.post("/v1/graphs/copy/events", &export.text).ok();
    assert_eq!(copy["stats"], server.get("/v1/graphs/g").ok()["stats"]);

    server.post("/v1/graphs/g/events", "=sum,z").ok();
    let cursor = export.header("anabranch-cursor");
    let next =
        server.websocket(&format!("/v1/graphs/g/changes?topics=edges&after={cursor}")).receive();
    assert_eq!((&next["type"], &next["edges_added"]), (&json!("changes"), &json!([["=sum", "z"]])));

    let csv =
        |raw| server.get(&format!("/v1/graphs/g/export?format=edges-csv&component=z&raw={raw}"));
    let (guarded, raw) = (csv(false).text, csv(true).text);
    assert!(raw.lines().count() == 2 && raw.contains("\n=sum,z"), "{raw}");
    assert!(guarded.contains("'=sum"), "{guarded}");
}

#[test]
fn rules_alerts_and_summaries_are_listed_from_either_end() {
    let server = Server::start();
    server.put("/v1/graphs/g", r#"{"summaries":{"each":{"count":1}}}"#).ok();
    let rule = r#"{"when":"degree","at_least":2}"#;
    assert_eq!(server.put("/v1/graphs/g/rules/busy", rule).status, 201);
    assert_eq!(server.put("/v1/graphs/g/rules/busy", rule).status, 200);
    for name in ["odd", "also-odd"] {
        server.put(&format!("/v1/graphs/g/rules/{name}"), r#"{"when":"odd_cycle"}"#).ok();
    }
    server.put("/v1/graphs/g/rules/x", r#"{"when":"never"}"#).problem(400, "bad_rule");
    server.post("/v1/graphs/g/events", chain(6)).ok();

    assert_eq!(read(&server, "rules/busy")["at_least"], 2);
    for (route, pointer, expected) in [
        ("rules", "/name", json!(["also-odd", "busy", "odd"])),
        ("alerts", "/id", json!([1, 2, 3, 4, 5])),
        ("alerts?after=1", "/id", json!([2, 3, 4, 5])),
        ("alerts?last=3", "/id", json!([3, 4, 5])),
        ("summaries/each", "/graph/edges", json!([1, 2, 3, 4, 5, 6])),
        ("summaries/each?last=3", "/graph/edges", json!([4, 5, 6])),
    ] {
        assert_eq!(column(&server, &format!("/v1/graphs/g/{route}"), pointer), expected, "{route}");
    }
    assert_eq!(server.delete("/v1/graphs/g/rules/busy").status, 204);
    server.delete("/v1/graphs/g/rules/busy").problem(404, "rule_not_found");
}
