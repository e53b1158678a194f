//! A piece of work on its way through a graph's queue, and the answer to it.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::ledger::Ledger;
use super::{Error, Overview};
use crate::model::{Command, Settings, Stats, Time};
use crate::store::{Key, Record, Source, StoredCommand, to_json};

/// The first failure among batches that must commit without a gap.
pub(super) type Chain = Arc<OnceLock<Error>>;

pub(super) enum Work {
    Create(Settings),
    Commit {
        command: Command,
        encoded: Vec<u8>,
        key: Option<Key>,
        progress: Option<(String, String)>,
    },
    /// Defines, moves on or deletes a source, without a commit.
    Source {
        name: String,
        source: Option<Source>,
    },
    /// Changes nothing. An answer that rests on jobs in flight waits behind them as one of these.
    Barrier,
}

impl Work {
    pub(super) fn command(command: Command) -> Work {
        Work::Commit { command, encoded: Vec::new(), key: None, progress: None }
    }
}

pub(super) struct Job {
    pub(super) work: Work,
    pub(super) now: Time,
    /// The host's uptime at admission.
    pub(super) admitted: Duration,
    /// The ledger just after this job.
    pub(super) after: Ledger,
    /// Set if a checkpoint is to follow this job: the segment that begins after it.
    pub(super) checkpoint: Option<u64>,
    pub(super) ticket: Ticket,
    pub(super) reply: oneshot::Sender<Result<Done, Error>>,
}

/// What a batch holds while it is queued.
#[derive(Default)]
pub(super) struct Ticket {
    pub(super) room: Option<OwnedSemaphorePermit>,
    pub(super) chain: Option<Chain>,
}

impl Job {
    pub(super) fn record(&self) -> Option<Record<'_>> {
        match &self.work {
            Work::Create(settings) => Some(Record::Create { settings: to_json(settings) }),
            Work::Commit { command, encoded, key, progress } => Some(Record::Commit {
                seq: self.after.seq,
                now: self.now,
                key: *key,
                progress: progress.as_ref().map(|(name, state)| (&**name, &**state)),
                command: StoredCommand::new(command, encoded),
            }),
            Work::Source { name, source } => Some(Record::Source { name, source: source.clone() }),
            Work::Barrier => None,
        }
    }

    pub(super) fn answer(self, answer: Result<Done, Error>) {
        let answer = answer.map_err(|error| match error {
            Error::NoWorkers => Error::Interrupted,
            other => other,
        });
        if let (Err(error), Some(chain)) = (&answer, &self.ticket.chain) {
            chain.get_or_init(|| error.clone());
        }
        drop(self.ticket.room);
        // The sender need not be waiting any more.
        let _ = self.reply.send(answer);
    }
}

/// A job that is durable and applied.
pub(super) struct Done {
    pub(super) overview: Overview,
    pub(super) late: u64,
    pub(super) missed_summaries: u64,
}

/// An admitted batch, which resolves to its receipt. Dropping it does not withdraw the batch.
pub(crate) struct Pending {
    pub(super) answer: oneshot::Receiver<Result<Done, Error>>,
    pub(super) duplicate_of: Option<u64>,
}

impl Pending {
    pub(super) async fn overview(self) -> Result<Overview, Error> {
        Ok(self.answer.await.map_err(|_| Error::panicked())??.overview)
    }
}

impl Future for Pending {
    type Output = Result<Receipt, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let done = ready!(Pin::new(&mut self.answer).poll(cx)).map_err(|_| Error::panicked())??;
        Poll::Ready(Ok(Receipt {
            seq: self.duplicate_of.unwrap_or(done.overview.seq),
            duplicate: self.duplicate_of.is_some(),
            late: done.late,
            missed_summaries: done.missed_summaries,
            watermark: done.overview.watermark,
            stats: done.overview.stats,
        }))
    }
}

/// A commit that is durable and applied.
#[derive(Clone, Debug)]
pub(crate) struct Receipt {
    /// For a duplicate, that of the first batch with its key.
    pub(crate) seq: u64,
    pub(crate) duplicate: bool,
    pub(crate) late: u64,
    pub(crate) missed_summaries: u64,
    pub(crate) watermark: Option<Time>,
    pub(crate) stats: Stats,
}
