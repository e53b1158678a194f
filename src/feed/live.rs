//! The meeting point of a graph's writer and its subscribers.

use std::io;
use std::sync::Arc;

use super::Cursor;
use crate::model::{Commit, Detail, Invalid};

/// Why a feed has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Closed {
    /// The graph was deleted.
    Deleted,
    /// The server is stopping.
    Stopping,
    /// The graph cannot be served any more, until the server restarts.
    Failed,
}

/// One graph's change feed.
pub(crate) struct Feed;

impl Feed {
    /// A feed with no history, for a graph that stands at `seq`. `budget` is in bytes.
    pub(crate) fn new(incarnation: u64, seq: u64, budget: usize) -> Arc<Feed> {
        Arc::new(Feed)
    }

    /// What the next commit must hold. Ask while readers are excluded, just before applying.
    pub(crate) fn detail(&self) -> Detail {
        Detail::default()
    }

    /// Adds the next commit. Call in order, before readers can see it. Waits for no subscriber.
    pub(crate) fn publish(&self, commit: Commit) {}

    /// Ends every subscription, present and future. The first reason stands.
    pub(crate) fn close(&self, reason: Closed) {}

    /// The cursor for an export taken at `seq`; call while the writer is excluded.
    /// Commits hold every list for the next hour, so that any topic can resume from it.
    pub(crate) fn export_cursor(&self, seq: u64) -> Cursor {
        Cursor { run: 0, seq }
    }

    /// The number of open subscriptions.
    pub(crate) fn subscribers(&self) -> usize {
        0
    }

    /// The bytes that the history holds.
    pub(crate) fn history_bytes(&self) -> usize {
        0
    }

    /// Writes the history, with a version and a checksum of its own. Call after the last commit.
    pub(crate) fn save(&self, out: impl io::Write) -> io::Result<()> {
        Ok(())
    }

    /// Takes back what `save` wrote. Call right after `new`.
    ///
    /// # Errors
    /// If the bytes are damaged, newer, of another incarnation, or end at another `seq`. The feed
    /// then stays empty and usable, and old cursors get a snapshot.
    pub(crate) fn load(&self, saved: &[u8]) -> Result<(), Invalid> {
        Ok(())
    }
}
