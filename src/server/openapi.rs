//! Completes the description that the handlers give of themselves, and serves it with a viewer.

use axum::Router;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::access::needs_token;
use super::app::App;
use super::problem::Problem;

/// What the description holds besides its routes.
#[derive(OpenApi)]
#[openapi(
    info(title = "anabranch"),
    components(schemas(Problem)),
    tags(
        (name = "Graphs", description = "Named graphs and their settings."),
        (name = "Events", description = "The ways in: a batch, a stream, a WebSocket."),
        (name = "Sources", description = "Kafka topics that the server reads."),
        (name = "Changes", description = "What each commit changed, pushed as it happens."),
        (name = "Components", description = "Connected components and bipartiteness."),
        (name = "Vertices", description = "Vertices, degrees and paths."),
        (name = "Summaries", description = "What each closed window saw."),
        (name = "Rules", description = "Standing questions and their alerts."),
        (name = "Exports", description = "The graph, or a piece of it, as a whole."),
        (name = "Operations", description = "Health and metrics."),
    ),
)]
pub(super) struct Preface;

/// `/openapi.json` and `/docs`. The viewer is in the program, and calls no other host.
pub(super) fn routes(mut description: openapi::OpenApi) -> Router<App> {
    description.info.contact = None;
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem = ResponseBuilder::new()
        .description("An error. Its `code` is stable; its `detail` names the cause and the cure.")
        .content("application/problem+json", problem)
        .build();
    for (path, item) in &mut description.paths.paths {
        for operation in [&mut item.get, &mut item.put, &mut item.post, &mut item.delete] {
            let Some(operation) = operation else { continue };
            operation.responses.responses.insert("default".into(), problem.clone().into());
            // The empty requirement stands for a server that has no token.
            let token = SecurityRequirement::new("token", [""; 0]);
            operation.security = needs_token(path).then(|| vec![token, Default::default()]);
        }
    }
    let viewer = Config::default().validator_url("none").use_base_layout();
    SwaggerUi::new("/docs").url("/openapi.json", description).config(viewer).into()
}
