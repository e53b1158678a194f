//! Appends frames to a graph's log, each with one write and one sync.
//!
//! Invariant: a frame is written only when all before it is synced, and nothing but zeros follows
//! it. So only the last frame can be torn. After a failure the system may have dropped the unsynced
//! pages and would report a second sync as a success, so the frame is cut off, never synced again.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use super::folder::segment_name;
use super::frame::{HEADER_LEN, Magic, header};
use super::{FORMAT, Folder, Frame, Record};

pub(super) const MAGIC: &Magic = b"ANABRLOG";
pub(crate) const FIRST_SEGMENT: u64 = 1;
/// Small frames overwrite zeros that were written ahead of them. The file then keeps its size and
/// its blocks, so the sync need not wait for the file system's journal.
const MAX_PADDING: u64 = 64 << 10;

/// Holds no open file, so that many idle graphs need no descriptors.
pub(crate) struct Log {
    folder: Folder,
    state: State,
    segment: u64,
    salt: u32,
    /// Where the synced frames end.
    end: u64,
    /// Where the zeros after them end.
    padded: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    /// The graph has no folder yet.
    Absent,
    /// An attempt to make the folder failed, and may have left it there.
    HalfMade,
    /// Bytes that do not count may follow `end`.
    Torn,
    /// The segment that continues after this commit has to be made.
    Rotating(u64),
}

#[derive(Debug)]
pub(crate) struct AppendError {
    pub(crate) cause: io::Error,
    /// Whether the frame is certain not to turn up after a restart.
    pub(crate) undone: bool,
}

impl Log {
    /// The log of a new graph. The first append makes the folder, and begins with `Record::Create`.
    pub(crate) fn new(folder: Folder) -> Log {
        Log { folder, state: State::Absent, segment: FIRST_SEGMENT, salt: 0, end: 0, padded: 0 }
    }

    /// Continues a segment after its last good frame, which lies at `last`. That frame may have
    /// been read from the cache of a system that failed to store it, so it is written again.
    pub(super) fn resume(
        folder: Folder,
        segment: u64,
        salt: u32,
        last: Range<u64>,
    ) -> io::Result<Log> {
        let mut file = folder.disk.open(&folder.segment(segment))?;
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(last.start))?;
        (&mut file).take(last.end - last.start).read_to_end(&mut bytes)?;
        file.seek(SeekFrom::Start(last.start))?;
        file.write_all(&bytes)?;
        file.set_len(last.end)?;
        file.sync()?;
        Ok(Log { folder, state: State::Ready, segment, salt, end: last.end, padded: last.end })
    }

    /// Makes the frame durable, and returns its size. After an error the log stays usable.
    pub(crate) fn append(&mut self, frame: Frame) -> Result<u64, AppendError> {
        self.mend().map_err(|cause| AppendError { cause, undone: true })?;
        let before = self.end;
        let written =
            if self.state == State::Absent { self.create(frame) } else { self.extend(frame) };
        match written {
            Ok(()) => {
                self.state = State::Ready;
                Ok(self.end - before)
            }
            Err(cause) => Err(AppendError { cause, undone: self.mend().is_ok() }),
        }
    }

    /// Begins a new segment after commit `seq`, the last one appended, and returns its number.
    pub(crate) fn rotate(&mut self, seq: u64) -> io::Result<u64> {
        self.mend()?;
        self.segment += 1;
        self.state = State::Rotating(seq);
        self.mend()?;
        Ok(self.segment)
    }

    /// Finishes or undoes whatever was left half done.
    fn mend(&mut self) -> io::Result<()> {
        let disk = self.folder.disk.clone();
        match self.state {
            State::Ready | State::Absent => return Ok(()),
            State::HalfMade => {
                self.folder.delete()?;
                self.state = State::Absent;
                return Ok(());
            }
            State::Torn => {
                let mut file = disk.open(&self.folder.segment(self.segment))?;
                file.set_len(self.end)?;
                file.sync()?;
                self.padded = self.end;
            }
            State::Rotating(seq) => {
                let draft = self.folder.draft_segment();
                self.write_segment(&draft, Frame::of(&Record::Continue { seq }))?;
                disk.rename(&draft, &self.folder.segment(self.segment))?;
                disk.sync_dir(&self.folder.path())?;
            }
        }
        self.state = State::Ready;
        Ok(())
    }

    fn create(&mut self, frame: Frame) -> io::Result<()> {
        self.state = State::HalfMade;
        let (disk, draft) = (self.folder.disk.clone(), self.folder.draft_path());
        disk.create_dir(&draft)?;
        self.write_segment(&draft.join(segment_name(self.segment)), frame)?;
        disk.sync_dir(&draft)?;
        disk.rename(&draft, &self.folder.path())?;
        disk.sync_dir(&self.folder.parent)
    }

    fn write_segment(&mut self, path: &Path, first: Frame) -> io::Result<()> {
        self.salt = fastrand::u32(..);
        let bytes = first.seal(self.salt, HEADER_LEN as u64);
        self.end = (HEADER_LEN + bytes.len()) as u64;
        self.padded = self.end;
        let mut file = self.folder.disk.create(path)?;
        file.write_all(&header(MAGIC, FORMAT, self.salt))?;
        file.write_all(&bytes)?;
        file.sync()
    }

    fn extend(&mut self, frame: Frame) -> io::Result<()> {
        self.state = State::Torn;
        let mut bytes = frame.seal(self.salt, self.end);
        let end = self.end + bytes.len() as u64;
        if end > self.padded && end - self.end < MAX_PADDING / 8 {
            let padding = end.min(MAX_PADDING);
            bytes.resize(bytes.len() + padding as usize, 0);
            self.padded = end + padding;
        }
        let mut file = self.folder.disk.open(&self.folder.segment(self.segment))?;
        file.seek(SeekFrom::Start(self.end))?;
        file.write_all(&bytes)?;
        file.sync()?;
        self.end = end;
        Ok(())
    }
}
