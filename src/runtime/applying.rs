//! The stage that applies durable jobs to the engine, publishes their commits and answers them.
//!
//! Invariant: whenever the engine's lock is free, the feed and the overview stand at the engine's
//! `seq`, and the evidence of every alert is durable.

use std::sync::Arc;
use std::time::Duration;

use super::job::{Done, Job, Work};
use super::ticks::{self, Quiet};
use super::{Error, Graph, Overview};
use crate::engine::Engine;
use crate::model::{Alert, Command, Commit};
use crate::store::{Frame, Record, to_json};

/// Under load the writer keeps the engine for as long as queries made it wait, within these bounds.
const SHORTEST_TURN: Duration = Duration::from_millis(2);
const LONGEST_TURN: Duration = Duration::from_millis(200);

/// A job that the engine has seen, and nobody else yet.
struct Applied {
    job: Job,
    overview: Overview,
    commit: Option<Commit>,
}

impl Applied {
    fn alerts(&self) -> &[Arc<Alert>] {
        self.commit.as_ref().map_or(&[], |commit| &commit.alerts)
    }
}

impl Graph {
    /// Runs while `Queue::applying` is set, and clears it.
    pub(super) fn apply_all(self: &Arc<Self>) {
        loop {
            if let Err(fault) = self.take_turn() {
                return self.quarantine(fault);
            }
            let mut queue = self.queue.lock();
            if queue.to_apply.is_empty() {
                queue.applying = false;
                return;
            }
        }
    }

    /// Applies some of the waiting jobs under one hold of the engine's lock.
    fn take_turn(self: &Arc<Self>) -> Result<(), Error> {
        let host = &self.shared.host;
        let asked = host.uptime();
        let mut slot = self.engine.write();
        let began = host.uptime();
        let deadline = began + (began - asked).clamp(SHORTEST_TURN, LONGEST_TURN);
        // Out of its slot, an engine that fails halfway is dropped before anyone can read it.
        let mut engine = slot.take();
        // Commits with alerts are held back, so that one sync covers the evidence of all.
        let mut held = Vec::new();
        let mut checkpoint = None;
        while let Some(job) = self.next_to_apply() {
            if let Work::Create(settings) = &job.work {
                engine = Some(Box::new(self.placement.engine(settings.clone())));
            }
            checkpoint = job.checkpoint.map(|segment| (segment, job.after.clone()));
            let applied = self.apply(engine.as_mut().ok_or_else(Error::panicked)?, job);
            if engine.as_ref().is_some_and(|engine| engine.lost()) {
                held.into_iter()
                    .chain([applied])
                    .for_each(|it: Applied| it.job.answer(Err(Error::NoWorkers)));
                return Err(Error::NoWorkers);
            }
            if held.is_empty() && applied.alerts().is_empty() {
                self.announce(applied);
            } else {
                held.push(applied);
            }
            if checkpoint.is_some() || host.uptime() >= deadline {
                break;
            }
        }
        if let Err(fault) = self.store_evidence(held.iter().flat_map(Applied::alerts)) {
            held.into_iter().for_each(|applied| applied.job.answer(Err(fault.clone())));
            return Err(fault);
        }
        held.into_iter().for_each(|applied| self.announce(applied));
        if let Some(engine) = &mut engine {
            if let Some((segment, ledger)) = checkpoint {
                self.checkpoint_in_background(engine, segment, &ledger);
            }
            let due = ticks::next_due(engine);
            self.queue.lock().due = due;
        }
        *slot = engine;
        parking_lot::RwLockWriteGuard::unlock_fair(slot);
        Ok(())
    }

    fn next_to_apply(&self) -> Option<Job> {
        self.queue.lock().to_apply.pop_front()
    }

    fn apply(&self, engine: &mut Engine, job: Job) -> Applied {
        let commit = match &job.work {
            Work::Commit { command, .. } => {
                engine.set_detail(self.feed().detail());
                Some(engine.apply(command, job.now))
            }
            _ => None,
        };
        assert_eq!(engine.seq(), job.after.seq, "the engine and the log number commits alike");
        Applied { overview: job.after.overview(engine), job, commit }
    }

    /// Evidence depends on the shape of the forest, which replay need not reproduce.
    pub(super) fn store_evidence<'a>(
        &self,
        alerts: impl Iterator<Item = &'a Arc<Alert>>,
    ) -> Result<(), Error> {
        let mut alerts = alerts.peekable();
        if self.folder.is_none() || alerts.peek().is_none() {
            return Ok(());
        }
        let mut frame = Frame::new();
        for alert in alerts {
            frame.push(&Record::Evidence { alert: alert.id, evidence: to_json(&alert.evidence) });
        }
        self.append(frame).map_err(|failure| {
            Error::Quarantined(format!(
                "the evidence of an alert could not be stored ({}); no batch is lost, so free or \
                 repair the disk, and restart the server",
                failure.cause
            ))
        })
    }

    fn announce(&self, Applied { job, overview, commit }: Applied) {
        let uptime = self.shared.host.uptime();
        let mut done = Done { overview, late: 0, missed_summaries: 0 };
        let metrics = self.metrics();
        let mut queue = self.queue.lock();
        match &job.work {
            Work::Commit { command: Command::Events(events), .. } if !events.is_empty() => {
                metrics.events.inc_by(events.len() as u64);
                queue.quiet = Quiet { since: uptime, watermark: done.overview.watermark };
            }
            _ => {}
        }
        let idle_timeout = queue.applied.as_ref().and_then(|before| before.settings.idle_timeout);
        if idle_timeout != done.overview.settings.idle_timeout {
            queue.quiet = Quiet { since: uptime, watermark: done.overview.watermark };
        }
        queue.applied = Some(done.overview.clone());
        queue.keys.trim(done.overview.seq);
        drop(queue);
        if let Some(commit) = commit {
            (done.late, done.missed_summaries) = (commit.late, commit.missed_summaries);
            metrics.commits.inc();
            metrics.late.inc_by(commit.late);
            metrics.commit_seconds.observe((uptime - job.admitted).as_secs_f64());
            self.feed().publish(commit);
        }
        job.answer(Ok(done));
    }
}
