//! Bytes to events: one incremental reader for every way in.
#![allow(unused)]
use crate::model::*;

/// The input parameters (`src`, `dst`, `format`, `on_error`, ...), checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Params;
impl Params {
    /// An unknown name is refused.
    pub(crate) fn from_pairs<'a>(
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Params, Invalid> {
        todo!()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) record_bytes: usize,
    pub(crate) id_bytes: usize,
    pub(crate) attrs_bytes: usize,
    pub(crate) json_depth: usize,
}
impl Default for Limits {
    fn default() -> Self {
        Limits { record_bytes: 1 << 20, id_bytes: 1024, attrs_bytes: 16 << 10, json_depth: 32 }
    }
}

/// What the graph demands of its input.
#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub(crate) time_unit: TimeUnit,
    /// Later times are refused (`max_future`).
    pub(crate) latest: Time,
    /// On the wall clock `watermark` events are refused. If none, the reader follows `Clock::chosen_by`.
    pub(crate) clock: Option<Clock>,
    pub(crate) time_window: bool,
    pub(crate) limits: Limits,
    /// The most bytes after unpacking; none for a stream.
    pub(crate) max_bytes: Option<u64>,
}
impl Context {
    /// Default limits and no `max_bytes`.
    pub(crate) fn new(settings: &Settings, now: Time) -> Context {
        todo!()
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct InputError {
    pub(crate) code: &'static str,
    pub(crate) too_large: bool,
    pub(crate) line: Option<u64>,
    pub(crate) detail: String,
}
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub(crate) struct BadRecord {
    pub(crate) line: u64,
    pub(crate) detail: String,
}
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub(crate) struct ReadAs {
    pub(crate) format: String,
}
/// The reader's share of a receipt.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub(crate) struct Report {
    pub(crate) skipped: u64,
    pub(crate) errors: Vec<BadRecord>,
    pub(crate) warnings: Vec<String>,
    pub(crate) read_as: ReadAs,
}
impl Report {
    /// Adds the warning about unsorted input if most events were late.
    pub(crate) fn note_late(&mut self, accepted: u64, late: u64) {
        todo!()
    }
}

pub(crate) struct Reader;
impl Reader {
    pub(crate) fn new(params: Params, context: Context) -> Reader {
        todo!()
    }
    /// A long stream renews `Context::latest` as the clock moves.
    pub(crate) fn set_latest(&mut self, latest: Time) {
        todo!()
    }
    /// Reads the front of `bytes`, appends the events of complete records, and returns how many bytes it took.
    /// It stops early after a few MiB of unpacked text, so a gzip bomb cannot fill memory: call again with the rest.
    /// On an error, `events` has everything before the bad record.
    pub(crate) fn push(
        &mut self,
        bytes: &[u8],
        events: &mut Vec<Event>,
    ) -> Result<usize, InputError> {
        todo!()
    }
    /// The source has paused: guess the format from the complete lines held back so far, and give their events.
    pub(crate) fn flush(&mut self, events: &mut Vec<Event>) -> Result<(), InputError> {
        todo!()
    }
    /// The input has ended properly. A broken connection never calls this.
    pub(crate) fn finish(&mut self, events: &mut Vec<Event>) -> Result<(), InputError> {
        todo!()
    }
    /// The first line whose events have not been given out: where to resume.
    pub(crate) fn next_line(&self) -> u64 {
        todo!()
    }
    pub(crate) fn report(&self) -> Report {
        todo!()
    }
}

/// Reads a whole batch.
pub(crate) fn read_all(
    bytes: &[u8],
    params: Params,
    context: Context,
) -> Result<(Vec<Event>, Report), InputError> {
    todo!()
}
