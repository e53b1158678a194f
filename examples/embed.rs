//! The engine inside a program of your own, with no server: `cargo run --example embed`.

use anabranch::{Command, Engine, Event, Invalid, Rule, Settings, Time};

const HOUR: i64 = 3_600_000;

/// Feeds logins through a one-day window, and returns a line for each thing that happened.
fn watch(logins: &[(i64, &str, &str)]) -> Result<Vec<String>, Invalid> {
    let mut engine = Engine::new(Settings::from_json(r#"{"window":{"size":"1d"}}"#)?);
    let rule = Rule::from_json(r#"{"when":"component_size","at_least":3,"prefix":"account:"}"#)?;
    // The engine reads no clock. These events carry their own times, so any reading will do.
    let now = Time::from_millis(0).expect("the epoch is a time");
    engine.apply(&Command::PutRule("ring".into(), rule), now);

    let mut story = Vec::new();
    for &(hour, account, device) in logins {
        let time = Time::from_millis(hour * HOUR).expect("a time before the year 10000");
        let login = Event::add_edge(account, device).at(time);
        let commit = engine.apply(&Command::Events(vec![login]), now);
        for merge in &commit.merges {
            story.push(format!("hour {hour}: {:?} merge", merge.from));
        }
        for alert in &commit.alerts {
            story.push(format!(
                "hour {hour}: {} {:?} for {}",
                alert.rule, alert.state, alert.subject
            ));
        }
    }
    Ok(story)
}

const LOGINS: [(i64, &str, &str); 5] = [
    (0, "account:1", "phone:a"),
    (1, "account:2", "phone:b"),
    (2, "account:3", "phone:b"),
    (3, "account:1", "phone:b"),
    (25, "account:4", "phone:c"),
];

fn main() -> Result<(), Invalid> {
    watch(&LOGINS)?.iter().for_each(|line| println!("{line}"));
    Ok(())
}

#[test]
fn the_ring_forms_and_expires() {
    let story = [
        r#"hour 3: ["account:1", "account:2"] merge"#,
        "hour 3: ring Raised for account:1",
        "hour 25: ring Cleared for account:1",
    ];
    assert_eq!(watch(&LOGINS).unwrap(), story);
}
