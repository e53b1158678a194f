//! The checkpoint file: a head, the engine's parts, one to a frame, and a frame that ends it.
//!
//! Invariant: the file named `checkpoint` is whole, and the segment that its head names exists.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::disk::{DiskFile, if_found};
use super::error::At;
use super::frame::{FrameReader, HEADER_LEN, Magic, header};
use super::{FORMAT, Folder, Frame, Key, Source, StoreError};

const MAGIC: &Magic = b"ANABRCKP";
/// A long run of unsynced bytes would hold up the log's next sync.
const SYNC_EVERY: u64 = 8 << 20;

/// What a checkpoint holds besides the engine. Part of the stored format.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// The segment of the log that follows the checkpoint.
    pub(crate) segment: u64,
    /// Idempotency keys with their commits, oldest first.
    pub(crate) keys: Vec<(Key, u64)>,
    pub(crate) sources: BTreeMap<String, Source>,
}

/// Dropping it before `finish` leaves the old checkpoint in place.
pub(crate) struct CheckpointWriter<'a> {
    folder: &'a Folder,
    file: Box<dyn DiskFile>,
    segment: u64,
    salt: u32,
    written: u64,
    synced: u64,
}

impl<'a> CheckpointWriter<'a> {
    pub(crate) fn new(folder: &'a Folder, head: &Head) -> io::Result<Self> {
        let mut writer = CheckpointWriter {
            folder,
            file: folder.disk.create(&folder.draft_checkpoint())?,
            segment: head.segment,
            salt: fastrand::u32(..),
            written: HEADER_LEN as u64,
            synced: 0,
        };
        writer.file.write_all(&header(MAGIC, FORMAT, writer.salt))?;
        writer.write(Frame::of(head))?;
        Ok(writer)
    }

    pub(crate) fn push(&mut self, part: &impl Serialize) -> io::Result<()> {
        self.write(Frame::of(&Some(part)))
    }

    fn write(&mut self, frame: Frame) -> io::Result<()> {
        let bytes = frame.seal(self.salt, self.written);
        self.file.write_all(&bytes)?;
        self.written += bytes.len() as u64;
        if self.written - self.synced >= SYNC_EVERY {
            self.file.sync()?;
            self.synced = self.written;
        }
        Ok(())
    }

    /// Puts the checkpoint in place, drops the log that it covers, and returns its size.
    pub(crate) fn finish(mut self) -> io::Result<u64> {
        self.write(Frame::of(&None::<()>))?;
        self.file.sync()?;
        let folder = self.folder;
        folder.disk.rename(&folder.draft_checkpoint(), &folder.checkpoint())?;
        folder.disk.sync_dir(&folder.path())?;
        folder.drop_segments_before(self.segment)?;
        Ok(self.written)
    }
}

impl Drop for CheckpointWriter<'_> {
    fn drop(&mut self) {
        // Gone already after `finish`; a draft that stays is removed at the next start.
        let _ = self.folder.disk.remove_file(&self.folder.draft_checkpoint());
    }
}

pub(crate) struct CheckpointReader(FrameReader);

impl CheckpointReader {
    /// None if the graph has no checkpoint.
    pub(crate) fn open(folder: &Folder) -> Result<Option<(Head, Self)>, StoreError> {
        let path = folder.checkpoint();
        let Some(file) = if_found(folder.disk.open(&path)).at(&path)? else { return Ok(None) };
        let mut reader = CheckpointReader(FrameReader::new(file, &path, MAGIC)?);
        Ok(Some((reader.value()?, reader)))
    }

    /// None after the last part.
    pub(crate) fn part<P: DeserializeOwned>(&mut self) -> Result<Option<P>, StoreError> {
        self.value()
    }

    fn value<T: DeserializeOwned>(&mut self) -> Result<T, StoreError> {
        let offset = self.0.offset;
        let payload = self.0.next()?.ok_or_else(|| self.0.bad_frame())?;
        postcard::from_bytes(&payload)
            .map_err(|_| self.damaged(format!("the record at byte {offset} cannot be decoded")))
    }

    /// The bytes read so far, and the size of the file.
    pub(crate) fn progress(&self) -> (u64, u64) {
        (self.0.offset, self.0.len)
    }

    /// The error for contents that make no sense.
    pub(crate) fn damaged(&self, what: impl ToString) -> StoreError {
        self.0.damaged(what)
    }
}
