//! Rebuilds a graph from its checkpoint and the log after it. It skips no record: a graph that
//! cannot be rebuilt whole is quarantined.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::cluster::Placement;
use super::keys::Keys;
use super::ledger::Ledger;
use super::queue::{Phase, Sizes};
use super::ticks::{self, Quiet};
use super::{Error, Graph, Overview};
use crate::engine::Engine;
use crate::feed::Feed;
use crate::model::{Alert, Command, Detail, Invalid};
use crate::store::{
    CheckpointReader, FIRST_SEGMENT, Folder, Record, Replay, Source, StoreError, from_json,
};

const REPORT_EVERY: Duration = Duration::from_secs(1);

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Error {
        Error::Quarantined(error.to_string())
    }
}

/// A graph as far as it has been read.
#[derive(Default)]
struct Rebuilt {
    engine: Option<Engine>,
    keys: Keys,
    sources: BTreeMap<String, Source>,
    /// Alerts that replay has made anew, and whose evidence the log has not given yet.
    unproven: BTreeMap<u64, Arc<Alert>>,
    sizes: Sizes,
}

impl Rebuilt {
    fn replay(&mut self, record: Record<'_>, placement: &Placement) -> Result<(), Invalid> {
        let gap = |last: u64, next: u64| {
            Invalid::new(format!("commit {next} follows commit {last}, so records are missing"))
        };
        match (record, &mut self.engine) {
            (Record::Create { settings }, None) => {
                let settings = from_json(&settings)?;
                placement.check_stored(&settings)?;
                self.engine = Some(placement.engine(settings));
            }
            (Record::Create { .. }, Some(_)) | (_, None) => {
                return Err(Invalid::new("the record that creates the graph is out of place"));
            }
            (Record::Continue { seq }, Some(engine)) if seq == engine.seq() => {}
            (Record::Continue { seq }, Some(engine)) => return Err(gap(engine.seq(), seq + 1)),
            (Record::Commit { seq, now, key, progress, command }, Some(engine)) => {
                if seq != engine.seq() + 1 {
                    return Err(gap(engine.seq(), seq));
                }
                engine.set_detail(Detail::default());
                let command = command.decode()?;
                if let Command::Reconfigure(wanted) = &command {
                    placement.check_stored(wanted)?;
                }
                let alerts = engine.apply(&command, now).alerts;
                self.unproven.extend(alerts.into_iter().map(|alert| (alert.id, alert)));
                if let Some(key) = key {
                    self.keys.push(key, seq);
                    self.keys.trim(seq);
                }
                if let Some((name, progress)) = progress
                    && let Some(source) = self.sources.get_mut(name)
                {
                    source.progress = progress.into();
                }
            }
            (Record::Evidence { alert, evidence }, Some(engine)) => {
                if self.unproven.remove(&alert).is_some() {
                    engine.restore_evidence(alert, from_json(&evidence)?);
                }
            }
            (Record::Source { name, source: Some(source) }, Some(_)) => {
                self.sources.insert(name.into(), source);
            }
            (Record::Source { name, source: None }, Some(_)) => {
                self.sources.remove(name);
            }
        }
        Ok(())
    }
}

/// Tells the operator how far a long recovery is, and gives it up if the server is stopping.
struct Progress<'a> {
    graph: &'a Graph,
    reported: Duration,
}

impl Progress<'_> {
    fn report(&mut self, reading: &str, (done, total): (u64, u64)) -> Result<(), Error> {
        let uptime = self.graph.shared.host.uptime();
        if uptime - self.reported >= REPORT_EVERY {
            self.reported = uptime;
            let percent = done * 100 / total.max(1);
            tracing::info!(
                graph = self.graph.name(),
                reading,
                percent,
                bytes = total,
                "recovering"
            );
        }
        let stopping = self.graph.queue.lock().phase == Phase::Stopping;
        if stopping { Err(Error::ShuttingDown) } else { self.graph.placement.check() }
    }
}

impl Graph {
    pub(super) fn recover(&self, folder: &Folder) {
        let started = self.shared.host.uptime();
        match self.rebuild(folder, &mut Progress { graph: self, reported: started }) {
            Ok(Overview { seq, stats, .. }) => {
                let took = self.shared.host.uptime() - started;
                tracing::info!(graph = self.name(), seq, edges = stats.edges, ?took, "recovered");
            }
            Err(Error::ShuttingDown) => self.queue.lock().fault = Some(Error::ShuttingDown),
            Err(fault) => self.quarantine(self.placement.explain(fault)),
        }
    }

    fn rebuild(&self, folder: &Folder, progress: &mut Progress<'_>) -> Result<Overview, Error> {
        self.placement.check()?;
        let (mut rebuilt, segment) = read_checkpoint(folder, progress)?;
        let mut replay = Replay::open(folder, segment)?;
        while replay.step(|record| rebuilt.replay(record, &self.placement))? {
            progress.report("log", replay.progress())?;
        }
        self.placement.check()?;
        rebuilt.sizes.log = replay.progress().0;
        *self.log.lock() = Some(replay.finish()?);
        // Nobody has seen these alerts, and from here on they must read the same.
        self.store_evidence(rebuilt.unproven.values())?;

        let mut engine = rebuilt.engine.ok_or_else(Error::panicked)?;
        self.recovered_feed.get_or_init(|| self.load_feed(folder, engine.seq()));
        let ledger = Ledger::of(&engine, rebuilt.sources);
        let overview = ledger.overview(&engine);
        let due = ticks::next_due(&mut engine);
        *self.engine.write() = Some(Box::new(engine));

        let mut queue = self.queue.lock();
        (queue.admitted, queue.logged) = (ledger.clone(), ledger);
        (queue.keys, queue.sizes, queue.due) = (rebuilt.keys, rebuilt.sizes, due);
        queue.quiet = Quiet { since: self.shared.host.uptime(), watermark: overview.watermark };
        queue.applied = Some(overview.clone());
        Ok(overview)
    }

    fn load_feed(&self, folder: &Folder, seq: u64) -> Arc<Feed> {
        let feed = Feed::new(self.incarnation(), seq, self.shared.config.history_bytes);
        let loaded = folder.take_history().map_err(|error| error.to_string()).and_then(|saved| {
            saved.map_or(Ok(()), |bytes| feed.load(&bytes).map_err(|error| error.to_string()))
        });
        if let Err(error) = loaded {
            tracing::warn!(graph = self.name(), error, "subscribers that resume get a snapshot");
        }
        feed
    }
}

/// Returns the segment of the log to go on with, too.
fn read_checkpoint(folder: &Folder, progress: &mut Progress<'_>) -> Result<(Rebuilt, u64), Error> {
    let Some((head, mut reader)) = CheckpointReader::open(folder)? else {
        return Ok((Rebuilt::default(), FIRST_SEGMENT));
    };
    let mut restore = progress.graph.placement.restore();
    while let Some(part) = reader.part()? {
        progress.graph.placement.check_part(&part).map_err(|error| reader.damaged(error))?;
        restore.push(part).map_err(|error| reader.damaged(error))?;
        progress.report("checkpoint", reader.progress())?;
    }
    let engine = restore.finish().map_err(|error| reader.damaged(error))?;
    let mut keys = Keys::default();
    head.keys.into_iter().for_each(|(key, seq)| keys.push(key, seq));
    let sizes = Sizes { checkpoint: reader.progress().1, checkpoint_seq: engine.seq(), log: 0 };
    let (engine, sources) = (Some(engine), head.sources);
    Ok((Rebuilt { engine, keys, sources, sizes, unproven: BTreeMap::new() }, head.segment))
}
