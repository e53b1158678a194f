//! `anabranch serve`: flags to a running server.

use std::net::TcpListener;

use anyhow::Context;

use crate::server;

const EXAMPLES: &str = "Examples:
  anabranch serve";

/// Run the server
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The address to listen on
    #[arg(long, env = "ANABRANCH_LISTEN", default_value = "127.0.0.1:7070")]
    listen: String,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false).init();
    let listener = TcpListener::bind(&args.listen).context("cannot listen")?;
    tokio::runtime::Runtime::new()?.block_on(async {
        Ok(server::serve(listener, server::Config::default(), stop_signal()?).await?)
    })
}

/// Ends at the first Ctrl-C or SIGTERM. Call it inside a tokio runtime.
pub(super) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
