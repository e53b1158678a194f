//! Decides when to write a checkpoint, and writes it away from the engine.
//!
//! The log begins a new segment after some commit; when the engine reaches that commit it is copied;
//! once the copy is durable, the older segments go. A checkpoint that fails loses nothing.

use std::io;
use std::sync::Arc;

use super::Graph;
use super::ledger::Ledger;
use super::queue::{Phase, Queue, Sizes};
use crate::engine::{Checkpoint, Engine};
use crate::store::{CheckpointWriter, Folder, Head};

/// A graph as of one commit.
struct Image {
    seq: u64,
    head: Head,
    engine: Checkpoint,
}

impl Graph {
    /// The log must have outgrown the last checkpoint, so that at most about half of what is written
    /// is checkpoints, and recovery takes a time that follows the live graph.
    pub(super) fn checkpoint_is_due(&self, queue: &Queue) -> bool {
        let Sizes { checkpoint, log, .. } = queue.sizes;
        let enough = self.shared.config.checkpoint_bytes.min(self.shared.spare_disk());
        queue.phase == Phase::Serving && !queue.checkpointing && log > enough.max(checkpoint)
    }

    /// Called between appends, after commit `seq`. Returns the segment that follows it.
    pub(super) fn begin_checkpoint_if_due(&self, seq: u64) -> Option<u64> {
        let mut queue = self.queue.lock();
        if !self.checkpoint_is_due(&queue) {
            return None;
        }
        queue.sizes.log = 0;
        drop(queue);
        let segment = self.with_log(|log| log.rotate(seq)).map_err(|error| self.warn(&error)).ok();
        self.queue.lock().checkpointing = segment.is_some();
        segment
    }

    pub(super) fn checkpoint_in_background(
        self: &Arc<Self>,
        engine: &Engine,
        segment: u64,
        ledger: &Ledger,
    ) {
        let copy = self.copy(engine, segment, ledger);
        self.spawn(&mut self.queue.lock(), move |graph| {
            if let Some(Err(error)) = graph.folder.as_ref().map(|folder| graph.write(folder, copy))
            {
                graph.warn(&error);
            }
            graph.queue.lock().checkpointing = false;
        });
    }

    /// At a clean stop, when no other worker is left.
    pub(super) fn checkpoint_at_stop(&self, folder: &Folder, engine: &Engine) {
        let queue = self.queue.lock();
        let (ledger, stored) = (queue.logged.clone(), queue.sizes.checkpoint_seq);
        drop(queue);
        if ledger.seq == stored {
            return;
        }
        let written = self
            .with_log(|log| log.rotate(ledger.seq))
            .and_then(|segment| self.write(folder, self.copy(engine, segment, &ledger)));
        if let Err(error) = written {
            self.warn(&error);
        }
    }

    fn copy(&self, engine: &Engine, segment: u64, ledger: &Ledger) -> Image {
        let started = self.shared.host.uptime();
        let keys = self.queue.lock().keys.up_to(ledger.seq);
        let head = Head { segment, keys, sources: (*ledger.sources).clone() };
        let copy = Image { seq: ledger.seq, head, engine: engine.checkpoint() };
        let pause = self.shared.host.uptime() - started;
        tracing::debug!(graph = self.name(), ?pause, "copied the graph for a checkpoint");
        copy
    }

    fn write(&self, folder: &Folder, copy: Image) -> io::Result<()> {
        let started = self.shared.host.uptime();
        let mut writer = CheckpointWriter::new(folder, &copy.head)?;
        let mut whole = false;
        for part in copy.engine.into_parts() {
            if self.queue.lock().phase == Phase::Deleting {
                return Ok(());
            }
            writer.push(&part)?;
            whole = part.is_last();
        }
        if !whole {
            return Err(io::Error::other("a worker was lost"));
        }
        let bytes = writer.finish()?;
        let sizes = &mut self.queue.lock().sizes;
        (sizes.checkpoint, sizes.checkpoint_seq) = (bytes, copy.seq);
        self.metrics().checkpoints.inc();
        let took = self.shared.host.uptime() - started;
        tracing::info!(graph = self.name(), seq = copy.seq, bytes, ?took, "wrote a checkpoint");
        Ok(())
    }

    fn warn(&self, error: &io::Error) {
        tracing::warn!(graph = self.name(), %error, "cannot write a checkpoint; the log stays");
    }
}
