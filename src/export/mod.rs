//! Snapshots to files.
#![allow(unused)]
use crate::engine::Snapshot;
use std::io;
mod ndjson;
pub(crate) use ndjson::write_event;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Format {
    #[default]
    Ndjson,
    EdgesCsv,
    VerticesCsv,
    Graphml,
    Dot,
}
impl Format {
    pub(crate) fn content_type(self) -> &'static str {
        todo!()
    }
    pub(crate) fn extension(self) -> &'static str {
        todo!()
    }
    /// What the snapshot must hold.
    pub(crate) fn detail(self) -> crate::model::Detail {
        todo!()
    }
}
/// `raw` switches off the guard against spreadsheet formulas in CSV.
pub(crate) fn write(
    snapshot: &Snapshot,
    format: Format,
    raw: bool,
    out: impl io::Write,
) -> io::Result<()> {
    todo!()
}
