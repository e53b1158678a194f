//! Everything about a graph that changes, apart from its engine and its log, under one brief lock.
//!
//! Invariant: `to_apply`, the group being logged and `to_log` hold jobs in the order of admission.

use std::collections::VecDeque;
use std::sync::Arc;

use super::cluster::Placement;
use super::graph::GraphTask;
use super::job::Job;
use super::keys::Keys;
use super::ledger::Ledger;
use super::ticks::Quiet;
use super::{Error, Overview};
use crate::model::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Phase {
    Recovering,
    #[default]
    Serving,
    /// Still answers reads.
    Stopping,
    Deleting,
    Deleted,
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) phase: Phase,
    /// Set when the graph is quarantined.
    pub(super) fault: Option<Error>,
    pub(super) placement: Arc<Placement>,
    /// Whether the graph was found in the data folder, rather than created.
    pub(super) from_disk: bool,
    /// Set once the loss of its workers has been acted on.
    pub(super) wound_down: bool,

    /// After the last job admitted.
    pub(super) admitted: Ledger,
    /// After the last job logged.
    pub(super) logged: Ledger,
    /// After the last job applied; none until the graph's creation is.
    pub(super) applied: Option<Overview>,
    pub(super) keys: Keys,

    pub(super) to_log: Vec<Job>,
    pub(super) to_apply: VecDeque<Job>,
    pub(super) logging: bool,
    pub(super) applying: bool,
    pub(super) checkpointing: bool,
    /// The threads at work for this graph.
    pub(super) workers: usize,
    /// Tasks that run alone, one after the other, once there is no worker.
    pub(super) when_idle: VecDeque<GraphTask>,

    /// Whether the last append failed, so that a run of failures is reported once.
    pub(super) log_failing: bool,
    pub(super) sizes: Sizes,
    /// The earliest watermark at which something happens, if a tick can get there.
    pub(super) due: Option<Time>,
    pub(super) quiet: Quiet,
    /// The sources that cannot tell at the moment whether events are waiting.
    pub(super) cut_off_sources: usize,
}

/// What a graph has on disk.
#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub(super) checkpoint: u64,
    /// The log written since a checkpoint was last begun.
    pub(super) log: u64,
    /// The last commit that the checkpoint holds.
    pub(super) checkpoint_seq: u64,
}

impl Queue {
    pub(super) fn check_readable(&self, name: &str) -> Result<(), Error> {
        match (self.phase, &self.fault) {
            (Phase::Deleting | Phase::Deleted, _) => Err(Error::NoGraph(name.into())),
            _ if self.placement.lost() => Err(Error::NoWorkers),
            (_, Some(fault)) => Err(fault.clone()),
            (Phase::Recovering, _) => Err(Error::Recovering),
            (Phase::Serving | Phase::Stopping, None) => Ok(()),
        }
    }

    pub(super) fn check_writable(&self, name: &str) -> Result<(), Error> {
        if self.phase == Phase::Stopping {
            return Err(Error::ShuttingDown);
        }
        self.check_readable(name)
    }

    /// Whether nothing is admitted and not yet applied.
    pub(super) fn is_drained(&self) -> bool {
        !self.logging && !self.applying
    }
}
