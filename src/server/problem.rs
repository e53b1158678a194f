//! Errors as RFC 9457 problems.
//!
//! Invariant: every error reply is a [`Problem`], and clients may rely on its `code`.

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::input::InputError;

/// An error, as RFC 9457 describes it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(super) struct Problem {
    /// The name of the HTTP status.
    title: &'static str,
    /// The HTTP status.
    status: u16,
    /// A stable name for the kind of error.
    code: &'static str,
    /// The cause and the cure.
    detail: String,
    /// The line of input at fault, from 1. On `/stream`, the line to resume from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) line: Option<u64>,
    /// On `/stream`: the last commit before the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) seq: Option<u64>,
    /// On `/stream`: how many events were committed before the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) accepted: Option<u64>,
}

impl Problem {
    pub(super) fn new(status: StatusCode, code: &'static str, detail: impl ToString) -> Problem {
        Problem {
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code,
            detail: detail.to_string(),
            line: None,
            seq: None,
            accepted: None,
        }
    }

    pub(super) fn bad_request(code: &'static str, detail: impl ToString) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, code, detail)
    }

    /// A query parameter that is unknown, missing or wrong.
    pub(super) fn bad_parameter(detail: impl ToString) -> Problem {
        Problem::bad_request("bad_parameter", detail)
    }

    pub(super) fn not_found(code: &'static str, detail: impl ToString) -> Problem {
        Problem::new(StatusCode::NOT_FOUND, code, detail)
    }

    pub(super) fn shutting_down() -> Problem {
        let detail = "the server is stopping; try again once it is back";
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "shutting_down", detail)
    }

    /// A fault of the server's own, whose cause goes to the log and not to the client.
    pub(super) fn internal() -> Problem {
        let detail = "the server failed while answering; its log has the cause";
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", detail)
    }

    pub(super) fn code(&self) -> &'static str {
        self.code
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a problem holds only text and numbers")
    }
}

/// Marks a reply with the code of its problem, for logs and metrics.
#[derive(Clone, Copy)]
pub(super) struct ProblemCode(pub(super) &'static str);

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let mut response = (status, content_type, self.to_json() + "\n").into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        if let Some((name, value)) = advice {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response.extensions_mut().insert(ProblemCode(self.code));
        response
    }
}

impl From<InputError> for Problem {
    fn from(error: InputError) -> Problem {
        let status =
            if error.too_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
        Problem { line: error.line, ..Problem::new(status, error.code, error.detail) }
    }
}

impl From<WebSocketUpgradeRejection> for Problem {
    fn from(rejection: WebSocketUpgradeRejection) -> Problem {
        let detail = format!("this route takes a WebSocket handshake: {}", rejection.body_text());
        Problem::new(rejection.status(), "websocket_required", detail)
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Problem {
        tracing::error!(%error, "a request's task failed");
        Problem::internal()
    }
}
