//! Standing questions, cases and alerts.
#![allow(unused)]
use crate::graph::{Changes, Graph};
use crate::model::*;
use std::sync::Arc;

/// The stored form, by ids and never by slots; part of the checkpoint format (postcard).
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct SavedRules;

#[derive(Default)]
pub(crate) struct Rules;
impl Rules {
    /// The next `judge` looks at the whole graph for this rule.
    pub(crate) fn put(&mut self, name: &str, rule: Rule) {}
    pub(crate) fn delete(&mut self, name: &str) {}
    /// By name.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &Rule)> {
        std::iter::empty()
    }
    /// Whether `judge` reads `Changes::degrees`.
    pub(crate) fn needs_degrees(&self) -> bool {
        false
    }
    /// Called at the end of every commit.
    pub(crate) fn judge(
        &mut self,
        graph: &Graph,
        changes: &Changes,
        seq: u64,
        watermark: Option<Time>,
    ) -> Vec<Arc<Alert>> {
        Vec::new()
    }
    /// The earliest watermark at which a waiting case falls due.
    pub(crate) fn next_due(&self) -> Option<Time> {
        None
    }
    pub(crate) fn alerts(&self, after: u64, limit: usize) -> Vec<Arc<Alert>> {
        Vec::new()
    }
    /// The id of the newest alert, or 0.
    pub(crate) fn last_alert(&self) -> u64 {
        0
    }
    pub(crate) fn restore_evidence(&mut self, alert: u64, evidence: Evidence) {}
    /// Runs between commits, so it must be quick.
    pub(crate) fn save(&self, graph: &Graph) -> SavedRules {
        SavedRules
    }
    pub(crate) fn restore(saved: SavedRules, graph: &Graph) -> Result<Self, Invalid> {
        Ok(Self)
    }
}
