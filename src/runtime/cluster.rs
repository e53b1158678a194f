//! Puts the graphs' edges on a cluster, and rebuilds the graphs after a worker was lost.
//!
//! Invariant: a `Graph` belongs to the session that was the latest when it was made, and refuses
//! everything from the moment that session is lost. Its successor is a new `Graph`, recovered from
//! disk as after a restart. Without workers there is no session, and all of this does nothing.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::queue::{Phase, Queue};
use super::{Error, Graph, Runtime};
use crate::cluster::{Cluster, Config, Session};
use crate::engine::{Engine, Part, Restore, check_shardable};
use crate::model::{Invalid, Settings};

/// A front's workers.
pub(super) struct Workers {
    cluster: Arc<Cluster>,
    count: usize,
    /// The last session onto which every graph was set to be rebuilt.
    settled: Mutex<Arc<Session>>,
}

/// What `/metrics` tells of the workers.
#[derive(Clone, Copy)]
pub(crate) struct ClusterState {
    pub(crate) workers: usize,
    /// Whether all of them answer.
    pub(crate) up: bool,
    pub(crate) sessions: u64,
}

impl Workers {
    pub(super) fn start(config: &Config) -> Workers {
        let cluster = Cluster::start(config.clone());
        Workers { cluster, count: config.workers.len(), settled: Mutex::default() }
    }
}

/// Where one graph's edges are.
#[derive(Default)]
pub(super) struct Placement {
    session: Option<Arc<Session>>,
    /// Why the stored graph cannot be sharded. Recovery alone would report that as damage.
    refusal: OnceLock<Invalid>,
}

impl Placement {
    pub(super) fn new(workers: Option<&Workers>) -> Placement {
        let session = workers.map(|workers| workers.cluster.session());
        Placement { session, refusal: OnceLock::new() }
    }

    pub(super) fn lost(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.lost())
    }

    /// Call it after the engine was used, and before anything is done with the result.
    pub(super) fn check(&self) -> Result<(), Error> {
        if self.lost() { Err(Error::NoWorkers) } else { Ok(()) }
    }

    /// The settings must have passed [`Placement::check_stored`] or [`Runtime::check_settings`].
    pub(super) fn engine(&self, settings: Settings) -> Engine {
        match self.session.as_ref().map(|session| session.create(&settings)) {
            Some(shards) => Engine::sharded(settings, shards),
            None => Engine::new(settings),
        }
    }

    pub(super) fn restore(&self) -> Restore {
        self.session.clone().map_or_else(Restore::default, |session| {
            Restore::sharded(Box::new(move |settings| session.create(settings)))
        })
    }

    pub(super) fn check_stored(&self, settings: &Settings) -> Result<(), Invalid> {
        let checked = self.session.as_ref().map_or(Ok(()), |_| check_shardable(settings));
        checked.map_err(|refusal| self.refusal.get_or_init(|| refusal).clone())
    }

    pub(super) fn check_part(&self, part: &Part) -> Result<(), Invalid> {
        match part {
            Part::Head { settings, .. } => self.check_stored(&Settings::from_json(settings)?),
            _ => Ok(()),
        }
    }

    /// The true cause of a failed recovery.
    pub(super) fn explain(&self, fault: Error) -> Error {
        match self.refusal.get() {
            _ if self.lost() => Error::NoWorkers,
            Some(refusal) => Error::Quarantined(format!(
                "its files are whole, and need a server without --workers ({refusal})"
            )),
            None => fault,
        }
    }
}

/// How far a graph is on the way to its successor.
enum Progress {
    InService,
    Draining,
    /// No thread works for it any more, so its files can be read.
    Drained,
}

impl Graph {
    fn wind_down_if_lost(self: &Arc<Self>, queue: &mut Queue) -> Progress {
        if !self.placement.lost() || !matches!(queue.phase, Phase::Serving | Phase::Recovering) {
            return Progress::InService;
        }
        if queue.phase == Phase::Recovering || queue.workers > 0 && queue.wound_down {
            Progress::Draining
        } else if std::mem::replace(&mut queue.wound_down, true) {
            Progress::Drained
        } else {
            self.spawn(queue, |graph| graph.quarantine(Error::NoWorkers));
            Progress::Draining
        }
    }
}

impl Runtime {
    fn workers(&self) -> Option<&Workers> {
        self.0.shared.workers.as_ref()
    }

    /// None on a server without workers.
    pub(crate) fn cluster_state(&self) -> Option<ClusterState> {
        let Workers { cluster, count, .. } = self.workers()?;
        let up = !cluster.session().lost();
        Some(ClusterState { workers: *count, up, sessions: cluster.sessions() })
    }

    /// Whether the server has workers and is waiting for one.
    pub(crate) fn lacks_workers(&self) -> bool {
        self.cluster_state().is_some_and(|cluster| !cluster.up)
    }

    /// Whether no graph is left on a lost session.
    pub(super) fn is_settled(&self) -> bool {
        self.workers().is_none_or(|workers| !workers.settled.lock().lost())
    }

    /// Refuses what a cluster cannot keep, if this server has one.
    pub(crate) fn check_settings(&self, settings: &Settings) -> Result<(), Invalid> {
        self.workers().map_or(Ok(()), |_| check_shardable(settings))
    }

    /// Takes the graphs of lost sessions out of service, and replaces them once the workers are back.
    pub(super) fn tend_cluster(&self) {
        let Some(workers) = self.workers() else { return };
        // Held throughout, so that a stop sees either a graph or its successor.
        let stopping = self.0.stopping.lock();
        if *stopping {
            return;
        }
        let session = workers.cluster.session();
        let (mut folders, mut settled) = (Vec::new(), true);
        for graph in self.entries() {
            let mut queue = graph.queue.lock();
            match graph.wind_down_if_lost(&mut queue) {
                Progress::InService => {}
                Progress::Drained if !session.lost() => {
                    // From here on it refuses DELETE, which is for its successor to carry out.
                    queue.phase = Phase::Recovering;
                    let stored = queue.from_disk || queue.logged.settings.is_some();
                    drop(queue);
                    if stored {
                        folders.extend(graph.folder.clone());
                    } else {
                        self.renew_uncreated(&graph);
                    }
                }
                Progress::Draining | Progress::Drained => settled = false,
            }
        }
        if !folders.is_empty() {
            self.recover(folders);
        }
        let mut last = workers.settled.lock();
        if settled && !Arc::ptr_eq(&last, &session) {
            *last = session;
            drop(last);
            // Wakes those who wait to be ready.
            self.0.recovering.send_modify(|_| {});
        }
    }

    /// The log goes along, since it knows what a failed creation has left on disk.
    fn renew_uncreated(&self, old: &Graph) {
        let new = Graph::new(&self.0.shared, old.name(), old.incarnation(), old.metrics().clone());
        *new.log.lock() = old.log.lock().take();
        self.0.graphs.insert(old.name().into(), new);
    }
}
