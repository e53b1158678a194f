//! The live view's files, embedded in the binary.
//!
//! They hold no data, so they need no token. Their policy lets the page reach only this server and
//! forbids it to turn text into markup or script.

use axum::Router;
use axum::routing::get;

/// `/`, and `/static/…` for each file that it loads.
#[cfg(feature = "page")]
pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    embedded::files().fold(Router::new(), |router, (path, file)| {
        router.route(&path, get(async move |request| embedded::respond(&file, &request)))
    })
}

/// `/`, which says that this build has no live view.
#[cfg(not(feature = "page"))]
pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let notice = "This anabranch was built without the live view (the cargo feature `page`).\n\
                  The API is described at /docs.\n";
    Router::new().route("/", get(notice))
}

#[cfg(feature = "page")]
mod embedded {
    use axum::http::{HeaderMap, StatusCode, header};
    use axum::response::{IntoResponse, Response};
    use rust_embed::{Embed, EmbeddedFile};

    const POLICY: &str = "default-src 'none'; script-src 'self'; worker-src 'self'; \
        style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; base-uri 'none'; \
        form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
        trusted-types layout-worker";

    #[derive(Embed)]
    #[folder = "static"]
    struct Ours;

    /// What `build.rs` fetched.
    #[derive(Embed)]
    #[folder = "$OUT_DIR/vendor"]
    #[prefix = "vendor/"]
    struct Libraries;

    /// Every file, with the path that serves it.
    pub(super) fn files() -> impl Iterator<Item = (String, EmbeddedFile)> {
        Ours::iter().chain(Libraries::iter()).filter_map(|name| {
            let file = Ours::get(&name).or_else(|| Libraries::get(&name))?;
            let path = if name == "index.html" { "/".into() } else { format!("/static/{name}") };
            Some((path, file))
        })
    }

    pub(super) fn respond(file: &EmbeddedFile, request: &HeaderMap) -> Response {
        let digest = file.metadata.sha256_hash().map(|byte| format!("{byte:02x}"));
        let tag = format!("\"{}\"", digest[..12].concat());
        let kind = file.metadata.mimetype();
        let charset = if kind.starts_with("text/") { "; charset=utf-8" } else { "" };
        let headers = [
            (header::CONTENT_TYPE, &*format!("{kind}{charset}")),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "same-origin"),
            // Revalidated on each load, so that an upgrade never mixes old modules with new.
            (header::CACHE_CONTROL, "no-cache"),
            (header::ETAG, &tag),
        ];
        let held = request.get(header::IF_NONE_MATCH).and_then(|value| value.to_str().ok());
        if held.is_some_and(|held| held.contains(&tag)) {
            return (StatusCode::NOT_MODIFIED, headers).into_response();
        }
        (headers, file.data.clone()).into_response()
    }
}

#[cfg(all(test, feature = "page"))]
mod tests {
    use std::collections::HashMap;

    use axum::http::{HeaderMap, StatusCode, header};

    use super::embedded::{files, respond};

    #[test]
    fn every_file_that_the_page_names_is_embedded() {
        let files: HashMap<_, _> = files().collect();
        let page = std::str::from_utf8(&files["/"].data).unwrap();
        let named: Vec<_> = page.split('"').filter(|text| text.starts_with("static/")).collect();
        assert!(named.contains(&"static/vendor/uplot.css"));
        for name in named {
            assert!(files.contains_key(&format!("/{name}")), "{name} is missing");
        }
    }

    #[test]
    fn a_file_is_sent_again_only_if_it_differs() {
        let files: HashMap<_, _> = files().collect();
        let first = respond(&files["/"], &HeaderMap::new());
        assert_eq!(first.status(), StatusCode::OK);
        assert_eq!(first.headers()[header::CONTENT_TYPE], "text/html; charset=utf-8");

        let tag = first.headers()[header::ETAG].clone();
        let request = HeaderMap::from_iter([(header::IF_NONE_MATCH, tag)]);
        assert_eq!(respond(&files["/"], &request).status(), StatusCode::NOT_MODIFIED);
        assert_eq!(respond(&files["/static/icon.svg"], &request).status(), StatusCode::OK);
    }
}
