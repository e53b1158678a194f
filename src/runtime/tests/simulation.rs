//! Clients write to the real runtime while its disk fails and its machine crashes. After each
//! restart, every acknowledged batch must be there, every other whole or absent, and every alert
//! that was seen unchanged.
//!
//! `ANABRANCH_SIM_SEEDS` sets how many seeds run, and `ANABRANCH_SIM_SEED` the first.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::Arc;

use fastrand::Rng;
use futures_util::FutureExt;
use parking_lot::Mutex;

use super::machine::{BOOT, Machine};
use super::{edges_of, rule, settings};
use crate::engine::Engine;
use crate::model::{Alert, Command, Event, Settings, Time};
use crate::runtime::{Config, Error, Pending, Receipt, Runtime, Wait};
use crate::store::faulty::Plan;

/// Has a window and a rule, and stays.
const RULED: &str = "ruled";
/// Is created by its first batch, and deleted now and then.
const CASUAL: &str = "casual";
const WINDOW: &str = r#"{"window":{"size":"20ms"},"summaries":{}}"#;
const RULE: &str = r#"{"when":"odd_cycle"}"#;
const LIVES: usize = 3;

enum Fate {
    InFlight(Pending),
    Acknowledged(u64),
    Refused,
    Unknown,
}

/// Its key is its place in `Clients::sent`.
struct Sent {
    graph: &'static str,
    events: Vec<Event>,
    fate: Fate,
}

struct Clients {
    rng: Rng,
    sent: BTreeMap<usize, Sent>,
    next_key: usize,
    alerts_seen: Vec<Arc<Alert>>,
    /// Whether a DELETE of the casual graph is under way, or has an unknown outcome.
    deleting: bool,
}

fn submit(runtime: &Runtime, key: usize, sent: &Sent) -> Result<Pending, Error> {
    let batch = runtime.batch(sent.events.clone()).keyed(&key.to_le_bytes(), b"");
    runtime.submit(sent.graph, batch, Wait::Unbounded).now_or_never().unwrap()
}

impl Clients {
    fn send(&mut self, runtime: &Runtime) {
        let (key, rng) = (self.next_key, &mut self.rng);
        let graph = if self.deleting || rng.u8(..3) > 0 { RULED } else { CASUAL };
        let events = (0..rng.usize(1..5)).map(|_| {
            let (src, dst) = (rng.u64(..7), rng.u64(..7));
            let event = if rng.u8(..4) > 0 { Event::add_edge } else { Event::remove_edge };
            event(src, dst).at(Time(key as i64 * 3))
        });
        let mut sent = Sent { graph, events: events.collect(), fate: Fate::Refused };
        sent.fate = submit(runtime, key, &sent).map_or(Fate::Refused, Fate::InFlight);
        self.sent.insert(key, sent);
        self.next_key += 1;
    }

    /// Takes the answers that have come. The rest never will, since the server is about to end.
    fn hang_up(&mut self) {
        for sent in self.sent.values_mut() {
            let Fate::InFlight(pending) = &mut sent.fate else { continue };
            sent.fate = match pending.now_or_never() {
                Some(Ok(receipt)) => Fate::Acknowledged(receipt.seq),
                Some(Err(Error::DiskFull)) => Fate::Refused,
                Some(Err(_)) | None => Fate::Unknown,
            };
        }
    }
}

struct Simulation {
    machine: Machine,
    clients: Arc<Mutex<Clients>>,
    rng: Rng,
    /// The disk's behaviour when no fault is planned.
    calm: Plan,
}

impl Simulation {
    fn run(seed: u64, calm: Plan) {
        let mut rng = Rng::with_seed(seed);
        let config = Config { checkpoint_bytes: rng.u64(1..600), ..Config::default() };
        let clients = Clients {
            rng: rng.fork(),
            sent: BTreeMap::new(),
            next_key: 0,
            alerts_seen: Vec::new(),
            deleting: false,
        };
        let (machine, clients) = (Machine::new(seed, config), Arc::new(Mutex::new(clients)));
        *machine.host.jitter.lock() = 800;
        machine.disk.set(calm.clone());
        let mut runtime = machine.launch().unwrap();
        machine.finish(runtime.put(RULED, settings(WINDOW))).unwrap();
        machine.finish(runtime.get(RULED).unwrap().put_rule("odd", rule(RULE))).unwrap();

        let mut simulation = Simulation { machine, clients, rng, calm };
        for _ in 0..LIVES {
            simulation.live(&runtime);
            runtime = simulation.restart();
            simulation.check(&runtime);
        }
        simulation.machine.disk.set(Plan::default());
    }

    fn faults(&mut self, calls: u64) -> Plan {
        let first = self.rng.u64(..calls);
        Plan {
            failing: first..first + self.rng.u64(..4),
            crash_at: self.rng.bool().then(|| self.rng.u64(..calls * 2)),
            full: self.rng.u8(..6) == 0,
            ..self.calm.clone()
        }
    }

    /// Random work under random faults, until the server crashes, is killed or is stopped.
    fn live(&mut self, runtime: &Runtime) {
        let (clients, target) = (self.clients.clone(), runtime.clone());
        let meanwhile: Arc<dyn Fn() + Send + Sync> = Arc::new(move || {
            let mut clients = clients.lock();
            if clients.rng.u8(..16) == 0 {
                clients.send(&target);
            }
        });
        for step in 0..self.rng.usize(1..30) {
            if self.machine.disk.has_crashed() {
                break;
            }
            if step % 8 == 0 {
                let plan = Plan { meanwhile: Some(meanwhile.clone()), ..self.faults(30) };
                self.machine.disk.set(plan);
            }
            match self.rng.u8(..30) {
                0 => self.delete(runtime),
                1..4 => self.look(runtime),
                4..6 => drop(runtime.pulse()),
                6..14 => self.clients.lock().send(runtime),
                _ => drop(self.machine.step()),
            }
        }
        if self.rng.u8(..4) == 0 {
            self.machine.finish(runtime.shutdown());
        }
        self.clients.lock().hang_up();
    }

    fn delete(&self, runtime: &Runtime) {
        self.clients.lock().deleting = true;
        if let Ok(()) | Err(Error::NoGraph(_)) = self.machine.finish(runtime.delete(CASUAL)) {
            let mut clients = self.clients.lock();
            clients.sent.retain(|_, sent| sent.graph != CASUAL);
            clients.deleting = false;
        }
    }

    fn look(&self, runtime: &Runtime) {
        let Ok(graph) = runtime.get(RULED) else { return };
        if let Ok(alerts) = self.machine.finish(graph.read(alerts_of)) {
            let seen = &mut self.clients.lock().alerts_seen;
            assert!(alerts.starts_with(seen), "an alert has changed or gone");
            *seen = alerts;
        }
    }

    /// Recovery itself may be interrupted, any number of times.
    fn restart(&mut self) -> Runtime {
        loop {
            if self.rng.u8(..3) > 0 {
                self.machine.disk.cut_power();
            }
            let last = self.rng.u8(..3) > 0;
            let plan = if last { self.calm.clone() } else { self.faults(40) };
            self.machine.disk.set(plan);
            let launched = self.machine.launch();
            self.machine.settle();
            if last {
                return launched.unwrap();
            }
        }
    }

    fn check(&self, runtime: &Runtime) {
        if self.clients.lock().deleting {
            self.delete(runtime);
        }
        self.look(runtime);
        let mut clients = self.clients.lock();
        for name in [RULED, CASUAL] {
            let mut history = BTreeMap::new();
            let mut ours: Vec<_> =
                clients.sent.iter_mut().filter(|(_, sent)| sent.graph == name).collect();
            if ours.iter().all(|(_, sent)| matches!(sent.fate, Fate::Refused)) && name == CASUAL {
                assert_eq!(runtime.get(name).err(), Some(Error::NoGraph(name.into())));
            }
            // Sending each batch again under its key tells whether the graph has it, and where.
            let answers: Vec<_> =
                ours.iter().map(|(key, sent)| submit(runtime, **key, sent)).collect();
            for ((key, sent), answer) in ours.iter_mut().zip(answers) {
                let Receipt { seq, duplicate, .. } = self.machine.finish(answer.unwrap()).unwrap();
                match sent.fate {
                    Fate::Acknowledged(at) => {
                        assert!(duplicate && seq == at, "batch {key} is lost")
                    }
                    Fate::Refused => assert!(!duplicate, "batch {key} was refused, yet applied"),
                    Fate::InFlight(_) | Fate::Unknown => {}
                }
                sent.fate = Fate::Acknowledged(seq);
                assert!(history.insert(seq, sent.events.clone()).is_none(), "two commits {seq}");
            }
            if name == RULED || !history.is_empty() {
                self.compare(runtime, name, history);
            }
        }
    }

    /// The graph must be what an engine that never crashed makes of the same batches.
    fn compare(&self, runtime: &Runtime, name: &str, history: BTreeMap<u64, Vec<Event>>) {
        let mut model =
            Engine::new(if name == RULED { settings(WINDOW) } else { Settings::default() });
        if name == RULED {
            model.apply(&Command::PutRule("odd".into(), rule(RULE)), BOOT);
        }
        for (seq, events) in history {
            assert_eq!(model.apply(&Command::Events(events), BOOT).seq, seq);
        }
        let describe = |engine: &Engine| {
            let alerts = alerts_of(engine).into_iter().map(|a| (a.seq, a.case, a.state));
            (engine.seq(), engine.stats(), edges_of(engine), alerts.collect::<Vec<_>>())
        };
        let found = self.machine.finish(runtime.get(name).unwrap().read(describe));
        assert_eq!(found.unwrap(), describe(&model));
    }
}

fn alerts_of(engine: &Engine) -> Vec<Arc<Alert>> {
    engine.rules().alerts(0, 10_000)
}

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn no_fault_loses_or_splits_a_batch() {
    let first = variable("ANABRANCH_SIM_SEED", 0);
    for seed in first..first + variable("ANABRANCH_SIM_SEEDS", 200) {
        let outcome = catch_unwind(|| Simulation::run(seed, Plan::default()));
        assert!(outcome.is_ok(), "replay with ANABRANCH_SIM_SEED={seed} ANABRANCH_SIM_SEEDS=1");
    }
}

#[test]
fn a_disk_that_does_not_sync_is_found_out() {
    let run = |seed| Simulation::run(seed, Plan { ignore_syncs: true, ..Plan::default() });
    assert!((0..20).any(|seed| catch_unwind(|| run(seed)).is_err()));
}
