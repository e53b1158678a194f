//! Threads, clocks and the allocator, behind a trait so that a simulation can stand in for them.

use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::model::Time;

pub(super) type Task = Box<dyn FnOnce() + Send>;

pub(super) trait Host: Send + Sync {
    /// Runs a task that may block, later and never inside this call.
    fn spawn(&self, task: Task);
    fn now(&self) -> Time;
    /// A clock that never jumps.
    fn uptime(&self) -> Duration;
    fn live_bytes(&self) -> u64;
}

pub(super) struct RealHost {
    tokio: tokio::runtime::Handle,
    started: Instant,
}

impl RealHost {
    pub(super) fn current() -> RealHost {
        // By default each thread keeps up to 4 MiB of allocations out of `live_bytes`.
        mimalloc::option_set(mimalloc::sys::mi_option_stats_merge_threshold, 256 << 10);
        // By default the copy that a checkpoint frees stays resident for seconds.
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 100);
        RealHost { tokio: tokio::runtime::Handle::current(), started: Instant::now() }
    }
}

impl Host for RealHost {
    fn spawn(&self, task: Task) {
        self.tokio.spawn_blocking(task);
    }

    fn now(&self) -> Time {
        now()
    }

    fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    fn live_bytes(&self) -> u64 {
        live_bytes()
    }
}

/// The server's clock.
pub(crate) fn now() -> Time {
    Time(jiff::Timestamp::now().as_millisecond())
}

/// The bytes that the process has allocated and not freed, to within a few MiB. It counts only if
/// mimalloc is the global allocator.
pub(crate) fn live_bytes() -> u64 {
    #[derive(Deserialize)]
    struct Stats {
        malloc_normal: Count,
        malloc_huge: Count,
    }
    #[derive(Deserialize)]
    struct Count {
        current: i64,
    }
    mimalloc::stats_json()
        .and_then(|json| serde_json::from_str::<Stats>(json.as_str()).ok())
        .and_then(|stats| (stats.malloc_normal.current + stats.malloc_huge.current).try_into().ok())
        .unwrap_or(0)
}
