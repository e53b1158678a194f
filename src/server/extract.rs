//! Strict extractors: an unknown or repeated parameter is refused, and every refusal is a problem.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::problem::Problem;

/// The query string as a `T`, which should be marked `#[serde(deny_unknown_fields)]`.
pub(super) struct Query<T>(pub(super) T);

/// The query of a route that takes no parameters.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoParams {}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = parts.uri.query().unwrap_or_default();
        let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(pairs).map(Query).map_err(|error| {
            let cause = error
                .inner()
                .to_string()
                .replace("there are no fields", "this route takes none")
                .replace(" field `", " parameter `");
            Problem::bad_parameter(if cause.contains(" parameter `") {
                cause
            } else {
                format!("the parameter `{}` has a bad value: {cause}", error.path())
            })
        })
    }
}

/// The percent-decoded parameters of the path.
pub(super) struct Path<T>(pub(super) T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(value)) => Ok(Path(value)),
            Err(rejection) => Err(Problem::bad_request(
                "bad_path",
                format!("{}; percent-encode names and ids as UTF-8", rejection.body_text()),
            )),
        }
    }
}
