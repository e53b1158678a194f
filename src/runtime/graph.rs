//! The handle of one graph: reading it, and lending it threads.
//!
//! Locks are taken in the order engine, log, queue. The engine's lock is fair, and the writer
//! keeps it for about as long as it had to wait, so neither queries nor ingestion starve.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, oneshot};

use super::cluster::Placement;
use super::queue::Queue;
use super::shared::Shared;
use super::{Error, Metrics};
use crate::engine::Engine;
use crate::feed::{Closed, Feed};
use crate::model::{Settings, Stats, Time};
use crate::store::{Folder, Log, Source};

/// More queries than this wait without a thread, which leaves threads for the writers.
const MAX_READERS: usize = 8;

pub(super) type GraphTask = Box<dyn FnOnce(&Arc<Graph>) + Send>;

/// A graph after one commit.
#[derive(Clone, Debug)]
pub(crate) struct Overview {
    pub(crate) settings: Arc<Settings>,
    pub(crate) seq: u64,
    pub(crate) watermark: Option<Time>,
    pub(crate) stats: Stats,
    pub(crate) sources: Arc<BTreeMap<String, Source>>,
}

pub(crate) struct Graph {
    name: String,
    incarnation: u64,
    pub(super) shared: Arc<Shared>,
    /// None on a server that keeps nothing on disk.
    pub(super) folder: Option<Folder>,
    /// None before creation or recovery, and after deletion or a failure.
    pub(super) engine: RwLock<Option<Box<Engine>>>,
    pub(super) placement: Arc<Placement>,
    pub(super) log: Mutex<Option<Log>>,
    pub(super) queue: Mutex<Queue>,
    /// A permit for each byte that may be queued.
    pub(super) room: Arc<Semaphore>,
    readers: Arc<Semaphore>,
    new_feed: Arc<Feed>,
    /// Takes the place of `new_feed` in a graph that was read from disk.
    pub(super) recovered_feed: OnceLock<Arc<Feed>>,
    metrics: Metrics,
}

impl Graph {
    /// A graph that is yet to be created or recovered.
    pub(super) fn new(
        shared: &Arc<Shared>,
        name: &str,
        incarnation: u64,
        metrics: Metrics,
    ) -> Arc<Graph> {
        let folder = shared.data.as_ref().map(|data| data.folder(name, incarnation));
        let placement = Arc::new(Placement::new(shared.workers.as_ref()));
        Arc::new(Graph {
            name: name.into(),
            incarnation,
            shared: shared.clone(),
            log: Mutex::new(folder.clone().map(Log::new)),
            folder,
            engine: RwLock::new(None),
            queue: Mutex::new(Queue { placement: placement.clone(), ..Queue::default() }),
            placement,
            room: Arc::new(Semaphore::new(shared.config.queue_capacity() as usize)),
            readers: Arc::new(Semaphore::new(MAX_READERS)),
            new_feed: Feed::new(incarnation, 0, shared.config.history_bytes),
            recovered_feed: OnceLock::new(),
            metrics,
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Random; tells this graph from earlier ones of the same name.
    pub(crate) fn incarnation(&self) -> u64 {
        self.incarnation
    }

    pub(crate) fn feed(&self) -> &Arc<Feed> {
        self.recovered_feed.get().unwrap_or(&self.new_feed)
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The bytes admitted and not yet applied.
    pub(crate) fn queued_bytes(&self) -> usize {
        self.shared.config.queue_capacity() as usize - self.room.available_permits()
    }

    /// As of the last commit. It never waits for the engine.
    pub(crate) fn overview(&self) -> Result<Overview, Error> {
        let queue = self.queue.lock();
        queue.check_readable(&self.name)?;
        queue.applied.clone().ok_or_else(|| self.missing())
    }

    pub(super) fn missing(&self) -> Error {
        Error::NoGraph(self.name.clone())
    }

    /// Runs `query` off the async threads, between commits: it sees every acknowledged commit, only
    /// durable ones, and the feed stands at the engine's `seq`. Ingestion waits meanwhile.
    pub(crate) async fn read<R: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&Engine) -> R + Send + 'static,
    ) -> Result<R, Error> {
        let turn = self.readers.clone().acquire_owned().await.map_err(|_| Error::Internal)?;
        let (reply, answer) = oneshot::channel();
        let graph = self.clone();
        self.shared.host.spawn(Box::new(move || {
            let _turn = turn;
            let engine = graph.engine.read();
            if reply.is_closed() {
                return;
            }
            let result = graph.overview().and_then(|_| {
                let engine = engine.as_deref().ok_or_else(Error::panicked)?;
                catch_unwind(AssertUnwindSafe(|| query(engine))).map_err(|_| Error::Internal)
            });
            drop(engine);
            let _ = reply.send(graph.placement.check().and(result));
        }));
        answer.await.map_err(|_| Error::ShuttingDown)?
    }

    /// Runs a task as one of this graph's workers.
    pub(super) fn spawn(
        self: &Arc<Self>,
        queue: &mut Queue,
        task: impl FnOnce(&Arc<Graph>) + Send + 'static,
    ) {
        queue.workers += 1;
        let graph = self.clone();
        self.shared.host.spawn(Box::new(move || graph.work(task)));
    }

    /// The life of a worker that `Queue::workers` already counts.
    pub(super) fn work(self: &Arc<Self>, task: impl FnOnce(&Arc<Graph>)) {
        if catch_unwind(AssertUnwindSafe(|| task(self))).is_err() {
            self.quarantine(Error::panicked());
        }
        let mut queue = self.queue.lock();
        queue.workers -= 1;
        self.run_idle_task(&mut queue);
    }

    /// Runs a task once no other worker is left. It runs even if the answer is not awaited.
    pub(super) fn when_idle<R: Send + 'static>(
        self: &Arc<Self>,
        queue: &mut Queue,
        task: impl FnOnce(&Arc<Graph>) -> R + Send + 'static,
    ) -> oneshot::Receiver<R> {
        let (reply, answer) = oneshot::channel();
        queue.when_idle.push_back(Box::new(move |graph| drop(reply.send(task(graph)))));
        self.run_idle_task(queue);
        answer
    }

    fn run_idle_task(self: &Arc<Self>, queue: &mut Queue) {
        if queue.workers == 0
            && let Some(task) = queue.when_idle.pop_front()
        {
            self.spawn(queue, task);
        }
    }

    /// Takes the graph out of service until a restart. Its files stay as they are.
    /// The caller must not hold the engine.
    pub(super) fn quarantine(&self, fault: Error) {
        if fault != Error::NoWorkers {
            tracing::error!(graph = self.name, "{fault}");
        }
        let mut queue = self.queue.lock();
        let Queue { to_apply, to_log, .. } = &mut *queue;
        for job in to_apply.drain(..).chain(to_log.drain(..)) {
            job.answer(Err(fault.clone()));
        }
        queue.fault.get_or_insert(fault);
        drop(queue);
        self.feed().close(Closed::Failed);
        self.engine.write().take();
    }
}
