//! Stands in for the brokers in a build without the feature `kafka`.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{Board, NO_BROKERS};
use crate::input::Limits;
use crate::runtime::Runtime;

/// Has no value, so a server of this build never has brokers.
pub(crate) enum Brokers {}

impl Brokers {
    pub(crate) fn from_file(_: &Path) -> anyhow::Result<Brokers> {
        anyhow::bail!(NO_BROKERS)
    }

    pub(crate) async fn read_sources(
        &self,
        _: &Runtime,
        _: &Board,
        _: (Limits, usize),
        _: &CancellationToken,
    ) {
        match *self {}
    }
}
