//! The HTTP and WebSocket server. A handler decodes, calls the runtime, and encodes.

mod app;
mod changes;
mod config;
mod connection;
mod extract;
mod operations;
mod problem;
mod routes;

use std::net::TcpListener;

use app::App;
pub(crate) use config::{Config, TlsFiles};

/// Serves until `shutdown` ends, then finishes the requests in hand.
pub(crate) async fn serve(
    listener: TcpListener,
    config: Config,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let address = listener.local_addr()?;
    let acceptor = connection::Acceptor { stall_timeout: config.stall_timeout };
    let runtime = crate::runtime::Runtime::open(config.runtime.clone())?;
    let app = App::new(config, runtime);
    let handle = axum_server::Handle::new();
    let server = axum_server::from_tcp(listener)?.acceptor(acceptor).handle(handle.clone());
    let serving = tokio::spawn(server.serve(routes::router(app.clone()).into_make_service()));
    tracing::info!("ready at http://{address}");
    shutdown.await;
    app.stopping.cancel();
    handle.graceful_shutdown(Some(app.config.shutdown_timeout));
    Ok(serving.await??)
}
