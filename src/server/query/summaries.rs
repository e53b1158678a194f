//! The closed windows of a series.

use std::sync::Arc;

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::model::Summary;
use crate::server::extract::{GraphName, NamedGraph, Path, Query};
use crate::server::paging::{Limit, List, numeric_cursor, take_page};
use crate::server::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(in crate::server) struct SeriesName {
    /// The series, as the graph's settings name it.
    series: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(in crate::server) struct Range {
    /// Begin this many windows before the end.
    last: Option<u64>,
    #[serde(default)]
    #[param(inline)]
    limit: Limit,
    /// The `next` of the page before. It overrules `last`.
    cursor: Option<String>,
}

/// List the closed windows of a series
#[utoipa::path(
    get, path = "/v1/graphs/{graph}/summaries/{series}", tag = "Summaries",
    params(GraphName, SeriesName, Range),
    responses((status = 200, description = "In the order they closed.", body = List<Summary>)),
)]
pub(in crate::server) async fn list_summaries(
    NamedGraph(graph): NamedGraph,
    Path(SeriesName { series }): Path<SeriesName>,
    Query(Range { last, limit, cursor }): Query<Range>,
) -> Result<Json<List<Arc<Summary>>>, Problem> {
    let cursor = numeric_cursor(cursor.as_deref())?;
    let read = graph.read(move |engine| {
        let summaries = engine.summaries();
        let tail = || Some(summaries.closed(&series)?.saturating_sub(last?));
        let Some(windows) = summaries.list(&series, cursor.or_else(tail).unwrap_or(0), limit.0 + 1)
        else {
            let known: Vec<String> = engine.settings().series().into_keys().collect();
            let detail = format!(
                "the graph has no series {series:?}; its setting `summaries` names {known:?}"
            );
            return Err(Problem::not_found("series_not_found", detail));
        };
        let (windows, next) = take_page(windows, limit, |(number, _)| number.to_string());
        let items = windows.into_iter().map(|(_, window)| window).collect();
        Ok(Json(List { seq: engine.seq(), items, next }))
    });
    read.await?
}
