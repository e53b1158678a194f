//! `anabranch watch`: prints a graph's changes as they are committed.

mod follow;
mod join;
mod lines;

use std::io::Write;

use anyhow::Context;

use super::client::{ClientOptions, graph_name};
use super::terminal;
use crate::feed::{Cursor, Topics};
use crate::model::{Invalid, Span};
use follow::Target;

const EXAMPLES: &str = "\
Examples:
  anabranch watch payments
  anabranch watch payments --topics alerts
  anabranch watch payments --topics members,degrees --vertices alice,bob
  anabranch watch payments --topics stats --interval 1s --json | jq .stats.edges";

/// Print a graph's changes as they happen
///
/// If the connection breaks, it reconnects and resumes where it stopped. It ends when the graph is
/// deleted.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The graph to watch
    #[arg(value_parser = graph_name)]
    graph: String,
    /// Any of stats, components, bipartite, members, degrees, edges, summaries and alerts
    #[arg(
        long,
        value_name = "LIST",
        default_value = "stats,components,bipartite,summaries,alerts",
        value_parser = topic_list
    )]
    topics: String,
    /// Narrow members, degrees and edges to these ids: a,b or a JSON array of strings
    #[arg(long, value_name = "LIST")]
    vertices: Option<String>,
    /// Fold the commits of each interval, such as 1s, into one difference
    #[arg(long, value_name = "DURATION")]
    interval: Option<Span>,
    /// Resume after this cursor
    #[arg(long, value_name = "CURSOR")]
    after: Option<Cursor>,
    /// Print changes only, without the present state first
    #[arg(long)]
    no_snapshot: bool,
    /// Print each message as one line of JSON, its parts joined
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientOptions,
}

fn topic_list(text: &str) -> Result<String, Invalid> {
    text.parse::<Topics>().map(|_| text.to_owned())
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let query = serde_urlencoded::to_string([
        ("topics", Some(args.topics)),
        ("vertices", args.vertices),
        ("interval", args.interval.map(|interval| interval.to_string())),
        ("snapshot", args.no_snapshot.then(|| "false".into())),
    ])?;
    let target = Target {
        authorization: args.client.authorization()?,
        server: args.client.server().to_owned(),
        graph: args.graph,
        query,
    };
    let mut out = terminal::stdout();
    let print = |message: &str| {
        if args.json {
            terminal::write_json(&mut out, message)?;
        } else {
            let message =
                serde_json::from_str(message).context("cannot read the server's message")?;
            lines::write(&mut out, &message)?;
        }
        Ok(out.flush()?)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(follow::follow(&target, args.after.map(|cursor| cursor.to_string()), print))
}
