//! Moves a graph's watermark while no events arrive, by logging a tick when something falls due.

use std::sync::Arc;
use std::time::Duration;

use super::Graph;
use super::job::{Ticket, Work};
use super::queue::Queue;
use crate::engine::Engine;
use crate::model::{Clock, Command, Span, Time};

/// When the last event applied, or else when the graph was recovered: downtime is not idleness.
#[derive(Clone, Copy, Default)]
pub(super) struct Quiet {
    /// The host's uptime then.
    pub(super) since: Duration,
    pub(super) watermark: Option<Time>,
}

/// The watermark that the next tick must reach. None if the graph never ticks.
pub(super) fn next_due(engine: &mut Engine) -> Option<Time> {
    let settings = engine.settings();
    let ticks = settings.clock == Some(Clock::Wall) || settings.idle_timeout.is_some();
    if ticks { engine.next_due() } else { None }
}

/// While this lives, silence is not idleness: else an outage would make its whole backlog late.
#[cfg(any(feature = "kafka", test))]
pub(crate) struct Outage(Arc<Graph>);

#[cfg(any(feature = "kafka", test))]
impl Outage {
    pub(crate) fn begin(graph: &Arc<Graph>) -> Outage {
        graph.queue.lock().cut_off_sources += 1;
        Outage(graph.clone())
    }
}

#[cfg(any(feature = "kafka", test))]
impl Drop for Outage {
    fn drop(&mut self) {
        let mut queue = self.0.queue.lock();
        queue.cut_off_sources -= 1;
        let watermark = queue.applied.as_ref().and_then(|overview| overview.watermark);
        queue.quiet = Quiet { since: self.0.shared.host.uptime(), watermark };
    }
}

impl Graph {
    /// Starts what a graph at rest has to do of its own accord.
    pub(super) fn poke(self: &Arc<Self>) {
        let mut queue = self.queue.lock();
        if !queue.is_drained() || queue.check_writable(self.name()).is_err() {
            return;
        }
        let reached = |due| self.watermark_by_clock(&queue).filter(|&watermark| watermark >= due);
        if let Some(watermark) = queue.due.and_then(reached) {
            self.enqueue(&mut queue, Work::command(Command::Tick(watermark)), Ticket::default());
        } else if self.checkpoint_is_due(&queue) {
            self.enqueue(&mut queue, Work::Barrier, Ticket::default());
        }
    }

    fn watermark_by_clock(&self, queue: &Queue) -> Option<Time> {
        let settings = queue.admitted.settings.as_ref()?;
        match settings.clock? {
            Clock::Wall => Some(self.shared.host.now() - settings.max_delay),
            Clock::Event if queue.cut_off_sources > 0 => None,
            Clock::Event => {
                let quiet = self.shared.host.uptime() - queue.quiet.since;
                let idle = i64::try_from(quiet.as_millis()).ok()? - settings.idle_timeout?.millis();
                (idle >= 0).then_some(queue.quiet.watermark? + Span(idle))
            }
        }
    }
}
