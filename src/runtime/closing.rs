//! The two ends of a graph's service: deletion and a clean stop.
//!
//! Both shut admission first, and act once the jobs in hand are finished.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::queue::Phase;
use super::{Error, Graph};
use crate::feed::Closed;

impl Graph {
    /// Deletes the files, then calls `unlist` to free the name.
    pub(super) async fn delete(
        self: &Arc<Self>,
        unlist: impl FnOnce() + Send + 'static,
    ) -> Result<(), Error> {
        let deleted = {
            let mut queue = self.queue.lock();
            match queue.phase {
                Phase::Recovering => return Err(Error::Recovering),
                Phase::Stopping => return Err(Error::ShuttingDown),
                Phase::Serving => queue.phase = Phase::Deleting,
                Phase::Deleting | Phase::Deleted => {}
            }
            self.when_idle(&mut queue, |graph| graph.delete_now(unlist))
        };
        deleted.await.map_err(|_| Error::panicked())?
    }

    fn delete_now(&self, unlist: impl FnOnce()) -> Result<(), Error> {
        let existed = {
            let queue = self.queue.lock();
            if queue.phase == Phase::Deleted {
                return Err(self.missing());
            }
            queue.applied.is_some() || queue.fault.is_some()
        };
        if let Some(Err(error)) = self.folder.as_ref().map(|folder| folder.delete()) {
            let fault = Error::Quarantined(format!(
                "deleting its files failed ({error}); repair the disk, then DELETE it again"
            ));
            self.quarantine(fault.clone());
            self.queue.lock().phase = Phase::Serving;
            return Err(fault);
        }
        self.queue.lock().phase = Phase::Deleted;
        self.feed().close(Closed::Deleted);
        self.engine.write().take();
        unlist();
        if existed { Ok(()) } else { Err(self.missing()) }
    }

    /// If the graph is being deleted, something that resolves when that is over.
    pub(super) fn deletion(self: &Arc<Self>) -> Option<oneshot::Receiver<()>> {
        let mut queue = self.queue.lock();
        matches!(queue.phase, Phase::Deleting | Phase::Deleted)
            .then(|| self.when_idle(&mut queue, |_| ()))
    }

    /// Resolves when the graph has written all that it ever will.
    pub(super) fn stop(self: &Arc<Self>) -> oneshot::Receiver<()> {
        let mut queue = self.queue.lock();
        if !matches!(queue.phase, Phase::Serving | Phase::Recovering) {
            return self.when_idle(&mut queue, |_| ());
        }
        queue.phase = Phase::Stopping;
        self.when_idle(&mut queue, |graph| graph.stop_now())
    }

    pub(super) fn stop_now(&self) {
        self.feed().close(Closed::Stopping);
        let engine = self.engine.read();
        let (Some(folder), Some(engine)) = (&self.folder, &*engine) else { return };
        self.checkpoint_at_stop(folder, engine);
        if let Err(error) = folder.save_history(|out| self.feed().save(out)) {
            tracing::warn!(graph = self.name(), %error, "cannot store the history of changes");
        }
    }
}
