//! What a subscriber asks for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::feed::{Cursor, Topic, Topics};
use crate::model::{Span, VertexId};
use crate::server::problem::Problem;

/// Each is looked up while ingestion waits.
const MAX_VERTICES: usize = 10_000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(in crate::server) struct Params {
    /// Any of `stats` (the default), `components`, `bipartite`, `members`, `degrees`, `edges`,
    /// `summaries` and `alerts`, separated by commas.
    topics: Option<String>,
    /// Resume after this cursor. If the history no longer reaches it, a snapshot comes instead.
    after: Option<String>,
    /// With `false`, begin with a `heartbeat`, and send a `gap` where history is lost.
    snapshot: Option<bool>,
    /// Narrow `members`, `degrees` and `edges` to these ids: `a,b`, or a JSON array of strings.
    vertices: Option<String>,
    /// Fold the commits of each interval into one net difference.
    #[param(value_type = Option<String>, example = "250ms")]
    interval: Option<Span>,
    /// The token, for browsers, which cannot send it in a header.
    #[serde(rename = "access_token")]
    _access_token: Option<String>,
}

#[derive(Clone)]
pub(super) struct Request {
    pub(super) topics: Topics,
    pub(super) after: Option<Cursor>,
    pub(super) snapshot: bool,
    pub(super) vertices: Option<Arc<BTreeSet<VertexId>>>,
    pub(super) interval: Option<Duration>,
}

impl Request {
    pub(super) fn read(params: Params, headers: &HeaderMap) -> Result<Request, Problem> {
        let topics = params.topics.map_or(Ok(Topics::of(Topic::Stats)), |text| text.parse());
        let topics = topics.map_err(Problem::bad_parameter)?;
        let last_event = headers.get("last-event-id").filter(|id| !id.is_empty());
        let last_event = last_event.map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
        let after = last_event.or(params.after).filter(|text| !text.is_empty());
        let interval =
            params.interval.map(|span| Duration::from_millis(span.millis().unsigned_abs()));
        Ok(Request {
            topics,
            after: after.map(|text| text.parse()).transpose().map_err(Problem::bad_parameter)?,
            snapshot: params.snapshot.unwrap_or(true),
            vertices: params.vertices.as_deref().map(read_vertices).transpose()?.map(Arc::new),
            interval: interval.filter(|interval| !interval.is_zero()),
        })
    }
}

fn read_vertices(text: &str) -> Result<BTreeSet<VertexId>, Problem> {
    let ids: Option<BTreeSet<VertexId>> = if text.starts_with("[\"") {
        serde_json::from_str(text).ok()
    } else {
        text.split(',').map(|id| (!id.is_empty()).then(|| id.into())).collect()
    };
    match ids {
        Some(ids) if ids.len() <= MAX_VERTICES => Ok(ids),
        Some(_) => Err(Problem::bad_parameter(format!(
            "`vertices` names over {MAX_VERTICES} ids; name fewer, or leave it out to follow all"
        ))),
        None => Err(Problem::bad_parameter(
            "`vertices` has an empty id or is broken JSON; write it as a,b or as [\"a\",\"b\"]",
        )),
    }
}
