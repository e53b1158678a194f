//! The table of routes. The OpenAPI description is made from the same table.

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::operations;
use super::problem::Problem;

/// The routes that the OpenAPI description lists.
fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(super::changes::subscribe))
        .routes(routes!(operations::healthz))
        .routes(routes!(operations::readyz))
}

pub(super) fn router(app: App) -> Router {
    let (api, _description) = api().split_for_parts();
    Router::new()
        .merge(api)
        .fallback(no_such_route)
        .method_not_allowed_fallback(no_such_method)
        .with_state(app)
}

async fn no_such_route(uri: Uri) -> Problem {
    let detail = format!("there is no route {}; /docs lists the routes", uri.path());
    Problem::not_found("route_not_found", detail)
}

async fn no_such_method(method: Method, uri: Uri) -> Problem {
    let detail =
        format!("{} does not take {method}; the Allow header lists what it takes", uri.path());
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
}
