//! The routes that load balancers and supervisors probe. They need no token.

use axum::extract::State;

use super::app::App;
use super::problem::Problem;
use crate::runtime;

/// Tell whether the process answers
#[utoipa::path(
    get, path = "/healthz", tag = "Operations",
    responses((status = 200, description = "It does.", body = String)),
)]
pub(super) async fn healthz() -> &'static str {
    "ok\n"
}

/// Tell whether the server is ready for work
#[utoipa::path(
    get, path = "/readyz", tag = "Operations",
    responses((status = 200, description = "Recovery is done.", body = String)),
)]
pub(super) async fn readyz(State(app): State<App>) -> Result<&'static str, Problem> {
    if app.stopping.is_cancelled() {
        Err(Problem::shutting_down())
    } else if app.runtime.is_ready() {
        Ok("ready\n")
    } else if app.runtime.lacks_workers() {
        Err(runtime::Error::NoWorkers.into())
    } else {
        Err(runtime::Error::Recovering.into())
    }
}
