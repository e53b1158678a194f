//! Reads a graph's log back. A torn last frame is cut off; any other flaw is an error.

use std::io::{Seek, SeekFrom};

use super::disk::if_found;
use super::error::At;
use super::frame::{FrameReader, HEADER_LEN, Tail};
use super::log::MAGIC;
use super::{Folder, Log, Record, StoreError};
use crate::model::Invalid;

pub(crate) struct Replay {
    folder: Folder,
    first: u64,
    last: u64,
    segment: u64,
    reader: FrameReader,
    /// The bytes of good frames in the segments before this one.
    behind: u64,
    total: u64,
}

impl Replay {
    /// Starts at segment `first`, which the checkpoint names if there is one.
    pub(crate) fn open(folder: &Folder, first: u64) -> Result<Replay, StoreError> {
        let last = folder.segments().at(&folder.path())?.last().map_or(first, |&n| n.max(first));
        let mut total = 0;
        for number in first..=last {
            let path = folder.segment(number);
            let Some(mut file) = if_found(folder.disk.open(&path)).at(&path)? else {
                let what = "the file is missing, or the checkpoint that replaced it is".into();
                return Err(StoreError::Damaged { path, what });
            };
            total += file.seek(SeekFrom::End(0)).at(&path)?;
        }
        let reader = open_segment(folder, first)?;
        Ok(Replay { folder: folder.clone(), first, last, segment: first, reader, behind: 0, total })
    }

    /// Hands the records of the next frame to `visit`, whose error counts as damage.
    /// Returns false at the end of the log.
    pub(crate) fn step(
        &mut self,
        mut visit: impl FnMut(Record<'_>) -> Result<(), Invalid>,
    ) -> Result<bool, StoreError> {
        let offset = self.reader.offset;
        let Some(payload) = self.reader.next()? else { return self.end_segment() };
        let damaged = |what: String| self.reader.damaged(format!("at byte {offset}, {what}"));
        let mut rest = &payload[..];
        while !rest.is_empty() {
            let record;
            (record, rest) = postcard::take_from_bytes(rest)
                .map_err(|_| damaged("a record cannot be decoded".into()))?;
            visit(record).map_err(|error| damaged(error.to_string()))?;
        }
        Ok(true)
    }

    fn end_segment(&mut self) -> Result<bool, StoreError> {
        // A segment gets its name only after its first frame is synced.
        let begun = self.reader.offset > HEADER_LEN as u64;
        match (self.reader.tail()?, self.segment == self.last) {
            (Tail::Blank, false) if begun => {
                self.behind += self.reader.offset;
                self.segment += 1;
                self.reader = open_segment(&self.folder, self.segment)?;
                Ok(true)
            }
            (Tail::Blank, true) if begun => Ok(false),
            (Tail::Torn, true) if begun => {
                tracing::warn!(
                    file = %self.folder.segment(self.segment).display(),
                    offset = self.reader.offset,
                    "cutting off the log's last record, which is incomplete"
                );
                Ok(false)
            }
            _ => Err(self.reader.bad_frame()),
        }
    }

    /// The bytes read so far, and the size of the log.
    pub(crate) fn progress(&self) -> (u64, u64) {
        (self.behind + self.reader.offset, self.total)
    }

    /// Call once `step` has returned false. Makes all that was read durable, and removes the rest.
    pub(crate) fn finish(self) -> Result<Log, StoreError> {
        let Replay { folder, first, segment, reader, .. } = self;
        let path = folder.path();
        folder.disk.sync_dir(&path).at(&path)?;
        folder.drop_segments_before(first).at(&path)?;
        for draft in [folder.draft_checkpoint(), folder.draft_segment()] {
            if_found(folder.disk.remove_file(&draft)).at(&draft)?;
        }
        let path = folder.segment(segment);
        Log::resume(folder, segment, reader.salt, reader.last..reader.offset).at(&path)
    }
}

fn open_segment(folder: &Folder, number: u64) -> Result<FrameReader, StoreError> {
    let path = folder.segment(number);
    FrameReader::new(folder.disk.open(&path).at(&path)?, &path, MAGIC)
}
