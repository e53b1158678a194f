//! The engine's view of a session: the shards of one graph, and frozen copies of their edges.
//!
//! Invariant: the front holds at most one piece of each shard's edges for each copy and scan.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::Duration;

use super::Session;
use super::protocol::{Call, Handle, PIECE, Piece};
use crate::engine::{Delta, FrozenEdges, Order, Question, Shards};
use crate::model::{Edge, Settings, Time};
use crate::window::Stamp;

/// The pause before asking again for a scan that is still being sorted.
const SORTING_PAUSE: Duration = Duration::from_millis(20);

type Edges = Box<dyn Iterator<Item = (Edge, Stamp)> + Send>;

/// Something that the workers hold until this is dropped.
struct Held {
    session: Arc<Session>,
    handle: Handle,
}

impl Held {
    fn new(session: &Arc<Session>) -> Held {
        Held { session: session.clone(), handle: session.new_handle() }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.session.release(self.handle);
    }
}

impl Session {
    /// Makes the empty shards of a graph.
    pub(crate) fn create(self: &Arc<Self>, settings: &Settings) -> Box<dyn Shards> {
        let graph = Held::new(self);
        let settings = serde_json::to_string(settings).expect("settings have only text keys");
        self.call::<()>(self.to_all(Call::Create { graph: graph.handle, settings }));
        Box::new(RemoteShards(graph))
    }
}

struct RemoteShards(Held);

impl Shards for RemoteShards {
    fn step(&self, orders: Vec<Order>, horizon: Time, list_edges: bool) -> Delta {
        let Held { session, handle: graph } = &self.0;
        let mut whole = Delta::default();
        if session.lost() {
            return whole;
        }
        let mut shares = vec![Vec::new(); session.shard_count()];
        for order in orders {
            match order.shard(shares.len()) {
                Some(shard) => shares[shard].push(order),
                None => shares.iter_mut().for_each(|share| share.push(order)),
            }
        }
        let step = |orders| Call::Step { graph: *graph, orders, horizon, list_edges };
        for delta in session.call(shares.into_iter().map(step).enumerate()) {
            whole.absorb(delta);
        }
        whole
    }

    fn ask(&self, question: Question) -> Vec<Edge> {
        let Held { session, handle: graph } = &self.0;
        session.call::<Vec<Edge>>(session.to_all(Call::Ask { graph: *graph, question })).concat()
    }

    fn freeze(&self) -> Box<dyn FrozenEdges> {
        let Held { session, handle: graph } = &self.0;
        let copy = Held::new(session);
        let freeze = Call::Freeze { graph: *graph, copy: copy.handle };
        let pieces = session.call::<Option<Piece>>(session.to_all(freeze));
        match pieces.into_iter().collect::<Option<Vec<_>>>() {
            Some(pieces) => Box::new(SmallCopy { edges: pieces.concat(), lost: session.lost() }),
            None => Box::new(RemoteCopy(copy)),
        }
    }

    fn lost(&self) -> bool {
        self.0.session.lost()
    }
}

/// Came whole with the answer. Small snapshots are read on the async threads, which must not wait.
struct SmallCopy {
    edges: Piece,
    lost: bool,
}

impl FrozenEdges for SmallCopy {
    fn scan(&self) -> Edges {
        Box::new(self.edges.clone().into_iter())
    }

    fn lost(&self) -> bool {
        self.lost
    }
}

struct RemoteCopy(Held);

impl RemoteCopy {
    /// One iterator for each shard.
    fn start(&self, oldest_first: bool) -> Vec<Edges> {
        let Held { session, handle: copy } = &self.0;
        let scan = Arc::new(Held::new(session));
        let start = Call::Scan { copy: *copy, scan: scan.handle, oldest_first };
        session.call::<()>(session.to_all(start));
        (0..session.shard_count()).map(|shard| edges_of(scan.clone(), shard)).collect()
    }
}

impl FrozenEdges for RemoteCopy {
    fn scan(&self) -> Edges {
        Box::new(self.start(false).into_iter().flatten())
    }

    /// The shards sort, and the front only merges.
    fn scan_sorted(&self) -> Option<Edges> {
        let mut shards = self.start(true);
        let head = |shard, edges: &mut Edges| {
            edges.next().map(|(edge, stamp)| Reverse((stamp, edge, shard)))
        };
        let heads = shards.iter_mut().enumerate().filter_map(|(shard, edges)| head(shard, edges));
        let mut heads: BinaryHeap<_> = heads.collect();
        Some(Box::new(std::iter::from_fn(move || {
            let Reverse((stamp, edge, shard)) = heads.pop()?;
            heads.extend(head(shard, &mut shards[shard]));
            Some((edge, stamp))
        })))
    }

    fn lost(&self) -> bool {
        self.0.session.lost()
    }
}

fn edges_of(scan: Arc<Held>, shard: usize) -> Edges {
    let mut more = true;
    let pieces = std::iter::from_fn(move || {
        while more {
            let fetch = (shard, Call::Fetch { scan: scan.handle });
            if let Some(piece) = scan.session.call::<Option<Piece>>([fetch]).pop()? {
                more = piece.len() == PIECE;
                return Some(piece);
            }
            std::thread::sleep(SORTING_PAUSE);
        }
        None
    });
    Box::new(pieces.flatten())
}
