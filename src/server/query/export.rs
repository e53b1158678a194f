//! `GET /export`: one consistent state, written as fast as the client reads it.
//!
//! Invariant: an export that fails part of the way breaks its connection, so it never looks whole.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use utoipa::IntoParams;

use super::no_vertex;
use crate::export::{self, Format};
use crate::model::VertexId;
use crate::server::app::App;
use crate::server::extract::{GraphName, NamedGraph, Query};
use crate::server::problem::Problem;

/// Each export holds a copy of its graph and a thread.
pub(in crate::server) const MAX_EXPORTS: usize = 8;
const CHUNK_BYTES: usize = 128 << 10;
const CHUNKS_AHEAD: usize = 4;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(in crate::server) struct Options {
    /// `ndjson`, the default, gives events that rebuild the graph.
    #[serde(default)]
    #[param(inline)]
    format: Format,
    /// Only the component that holds this vertex.
    #[param(value_type = Option<String>)]
    component: Option<VertexId>,
    /// In CSV, leave ids as they are even if a spreadsheet would run them as formulas.
    #[serde(default)]
    raw: bool,
}

/// Export the graph, or one component
#[utoipa::path(
    get, path = "/v1/graphs/{graph}/export", tag = "Exports", params(GraphName, Options),
    responses((
        status = 200, description = "One consistent state.", body = String,
        headers(
            ("Anabranch-Cursor" = String, description = "Where to resume the change feed."),
            ("Anabranch-Seq" = u64, description = "The commit that the export was taken at."),
        ),
    )),
)]
pub(in crate::server) async fn get_export(
    State(app): State<App>,
    NamedGraph(graph): NamedGraph,
    Query(Options { format, component, raw }): Query<Options>,
) -> Result<Response, Problem> {
    let turn = app.exports.clone().acquire_owned();
    let Ok(Ok(turn)) = timeout(app.config.runtime.queue_wait, turn).await else {
        let detail = format!("{MAX_EXPORTS} exports are running; try again when one has ended");
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "too_many_exports", detail));
    };
    let feed = graph.feed().clone();
    let copy = graph.read(move |engine| {
        let holder = component.map(|id| engine.component(&id).ok_or_else(|| no_vertex(&id)));
        let label = holder.transpose()?.map(|component| component.label);
        Ok::<_, Problem>((
            engine.snapshot(format.detail()),
            label,
            feed.export_cursor(engine.seq()),
        ))
    });
    let (mut snapshot, label, cursor) = copy.await??;

    let file_name = format!("{}.{}", graph.name(), format.extension());
    let headers = [
        (header::CONTENT_TYPE, format.content_type().into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file_name}\"")),
        (HeaderName::from_static("anabranch-cursor"), cursor.to_string()),
        (HeaderName::from_static("anabranch-seq"), snapshot.seq.to_string()),
    ];
    let (sender, mut chunks) = mpsc::channel(CHUNKS_AHEAD);
    let patience = app.config.stall_timeout;
    let writing = spawn_blocking(move || {
        let _turn = turn;
        if let Some(label) = label {
            snapshot.restrict(&label);
        }
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, Pipe { sender, patience });
        export::write(&snapshot, format, raw, &mut out)?;
        out.flush()
    });
    let ending = stream::once(async { writing.await?.map(|()| Bytes::new()) });
    let body = stream::poll_fn(move |cx| chunks.poll_recv(cx)).map(Ok).chain(ending);
    Ok((headers, Body::from_stream(body)).into_response())
}

/// Blocks while the client is behind, and fails once it has gone or stalled.
struct Pipe {
    sender: mpsc::Sender<Bytes>,
    patience: Duration,
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.sender.send_timeout(Bytes::copy_from_slice(bytes), self.patience);
        Handle::current()
            .block_on(sent)
            .map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
