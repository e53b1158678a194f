//! The routes that load balancers and monitors call.

/// Whether the process answers
#[utoipa::path(get, path = "/healthz", tag = "Operations", responses((status = 200, body = str)))]
pub(super) async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether recovery is done
#[utoipa::path(get, path = "/readyz", tag = "Operations", responses((status = 200, body = str)))]
pub(super) async fn readyz() -> &'static str {
    "ready\n"
}
