//! The stage that makes jobs durable: all that are waiting go into one frame, with one sync.

use std::io::ErrorKind;
use std::mem;
use std::sync::Arc;

use super::job::{Job, Work};
use super::{Error, Graph};
use crate::store::{AppendError, Frame, Log};

impl Graph {
    /// Runs while `Queue::logging` is set, and clears it.
    pub(super) fn log_all(self: &Arc<Self>) {
        loop {
            let mut group = mem::take(&mut self.queue.lock().to_log);
            match self.append(frame_of(&mut group)) {
                Ok(()) => self.pass_on(group),
                Err(error) => self.roll_back(group, &error),
            }
            let mut queue = self.queue.lock();
            let start_applying = !queue.applying && !queue.to_apply.is_empty();
            queue.applying |= start_applying;
            if queue.to_log.is_empty() {
                queue.logging = false;
                drop(queue);
                // Going on in this thread saves a lone batch the wait for another one to wake.
                if start_applying {
                    self.apply_all();
                }
                return;
            }
            if start_applying {
                self.spawn(&mut queue, Graph::apply_all);
            }
        }
    }

    pub(super) fn with_log<R>(&self, action: impl FnOnce(&mut Log) -> R) -> R {
        action(self.log.lock().as_mut().expect("a graph with a folder has a log"))
    }

    pub(super) fn append(&self, frame: Frame) -> Result<(), AppendError> {
        if frame.is_empty() {
            return Ok(());
        }
        let started = self.shared.host.uptime();
        let bytes = self.with_log(|log| log.append(frame))?;
        self.metrics().sync_seconds.observe((self.shared.host.uptime() - started).as_secs_f64());
        let mut queue = self.queue.lock();
        queue.sizes.log += bytes;
        if mem::take(&mut queue.log_failing) {
            tracing::info!(graph = self.name(), "the log can be written again");
        }
        Ok(())
    }

    fn pass_on(&self, mut group: Vec<Job>) {
        let Some(last) = group.last_mut() else { return };
        last.checkpoint = self.begin_checkpoint_if_due(last.after.seq);
        let mut queue = self.queue.lock();
        queue.logged = last.after.clone();
        match &queue.fault {
            Some(fault) => group.into_iter().for_each(|job| job.answer(Err(fault.clone()))),
            None => queue.to_apply.extend(group),
        }
    }

    /// Fails the group and all that was admitted after it, since admission counted on the group.
    fn roll_back(&self, group: Vec<Job>, failure: &AppendError) {
        let error = match failure.cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
                if failure.undone =>
            {
                Error::DiskFull
            }
            _ => Error::Uncertain(failure.cause.to_string()),
        };
        let mut queue = self.queue.lock();
        if !mem::replace(&mut queue.log_failing, true) {
            tracing::error!(graph = self.name(), error = %failure.cause, "cannot write the log");
        }
        queue.admitted = queue.logged.clone();
        let seq = queue.logged.seq;
        queue.keys.roll_back(seq);
        // Under the lock, so that no batch of a broken chain slips in between.
        for job in group.into_iter().chain(queue.to_log.drain(..)) {
            job.answer(Err(error.clone()));
        }
    }
}

fn frame_of(group: &mut [Job]) -> Frame {
    let mut frame = Frame::new();
    for job in group {
        if let Some(record) = job.record() {
            frame.push(&record);
        }
        if let Work::Commit { encoded, .. } = &mut job.work {
            *encoded = Vec::new();
        }
    }
    frame
}
