//! A file that only ever holds whole lines, and loses none to another program.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::claim::OutputFile;
use super::rescue::{DISTURBED, rescue, spare_copy};
use super::syncer::Syncer;
use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::platform::read_exact_at;

const PAGE: u64 = 4096;

/// The last frame whose lines are all in a file. It can still be read when the file has failed.
pub(crate) type SavedFrame = Arc<Mutex<Option<u64>>>;

/// Collects lines, and writes them when flushed.
///
/// If an editor or a sync tool removes, replaces or cuts the file, all lines go to a new file from
/// then on, and closing fails with its name.
pub(crate) struct LineFile {
    output: OutputFile,
    /// The name that the file was given, which `output` loses in a rescue.
    asked_path: PathBuf,
    /// Holds the same lines. `None` for pipes and devices, and once the disk had no room for it.
    spare: Option<File>,
    /// `None` for pipes and devices.
    syncer: Option<Syncer>,
    notices: Notices,
    pending: Vec<u8>,
    /// Where each pending line ends, and the frame that it completes.
    ends: Vec<(usize, Option<u64>)>,
    saved_bytes: u64,
    /// Where the latest flush began, and the one before it.
    flush_starts: [Option<u64>; 2],
    pub saved_frame: SavedFrame,
}

impl LineFile {
    /// Lines are added after what the file holds.
    pub fn new(output: OutputFile, notices: &Notices) -> Result<Self> {
        let syncer = output.is_regular.then(|| Syncer::start(&output)).transpose()?;
        let saved_bytes = if output.is_regular { output.len()? } else { 0 };
        let spare = output.is_regular.then(|| spare_copy(&output).ok()).flatten();
        // A copy that failed may have left the file's position anywhere.
        output.cut(saved_bytes)?;
        Ok(Self {
            asked_path: output.path.clone(),
            output,
            spare,
            syncer,
            notices: notices.clone(),
            pending: Vec::new(),
            ends: Vec::new(),
            saved_bytes,
            flush_starts: [None; 2],
            saved_frame: SavedFrame::default(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.saved_bytes == 0 && self.pending.is_empty()
    }

    /// `write` appends one line, with its ending.
    pub fn add(&mut self, completes_frame: Option<u64>, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.pending);
        self.ends.push((self.pending.len(), completes_frame));
    }

    /// Notes that the lines added so far are all that there are for this frame.
    pub fn complete(&mut self, frame: u64) {
        match self.ends.last_mut() {
            Some((_, completes)) => *completes = Some(frame),
            None => *self.saved_frame.lock() = Some(frame),
        }
    }

    /// The system looks for a fatal signal before each page of a write, and for nothing within a
    /// page. So each write is the lines that end in one page, of which only the first few bytes
    /// lie in the page before.
    pub fn flush(&mut self) -> Result<()> {
        if self.ends.is_empty() {
            return Ok(());
        }
        self.rescue_if_disturbed()?;
        let base = self.saved_bytes;
        self.flush_starts = [Some(base), self.flush_starts[0]];
        let page_of = |&(end, _): &(usize, Option<u64>)| (base + end as u64 - 1) / PAGE;
        for lines in self.ends.chunk_by(|a, b| page_of(a) == page_of(b)) {
            let bytes = &self.pending[(self.saved_bytes - base) as usize..lines[lines.len() - 1].0];
            while let Err(why) = (&self.output.file).write_all(bytes) {
                // On a full disk, giving up the spare copy makes room for another try.
                if self.output.cut(self.saved_bytes).is_err() || self.spare.take().is_none() {
                    return Err(self.failure(why));
                }
            }
            self.saved_bytes += bytes.len() as u64;
            if let Some(frame) = lines.iter().rev().find_map(|(_, frame)| *frame) {
                *self.saved_frame.lock() = Some(frame);
            }
        }
        self.spare.take_if(|spare| spare.write_all(&self.pending).is_err());
        self.pending.clear();
        self.ends.clear();
        self.syncer.as_ref().map_or(Ok(()), Syncer::request).map_err(|why| self.failure(why))
    }

    /// Writes many lines while they are still in the cache, and before they hold up the run for long.
    pub fn flush_if_long(&mut self) -> Result<()> {
        if self.pending.len() > 1 << 19 { self.flush() } else { Ok(()) }
    }

    /// Returns once all lines are on the disk.
    pub fn close(&mut self) -> Result<()> {
        self.flush()?;
        self.rescue_if_disturbed()?;
        self.syncer.take().map_or(Ok(()), Syncer::finish).map_err(|why| self.failure(why))?;
        if self.output.path == self.asked_path {
            Ok(())
        } else {
            Err(Error::output(self.rescue_words()))
        }
    }

    /// Whether the open file has lost or gained bytes. One that is cut just before a flush gets its
    /// length back by that flush, but has zeros where the line before it ended.
    fn is_altered(&self) -> Result<bool> {
        let mut line_end = [b'\n'];
        if let [Some(start), Some(_)] = self.flush_starts {
            let _ = read_exact_at(&self.output.file, &mut line_end, start.saturating_sub(1));
        }
        Ok(self.output.len()? != self.saved_bytes || line_end != [b'\n'])
    }

    fn rescue_if_disturbed(&mut self) -> Result<()> {
        let is_altered = self.output.is_regular && self.is_altered()?;
        if !is_altered && !self.output.is_displaced() {
            return Ok(());
        }
        let Some(lines) = self.spare.as_ref().or((!is_altered).then_some(&self.output.file)) else {
            return Err(self
                .output
                .error(format_args!("it {DISTURBED}, and there was no room for a copy")));
        };
        self.output = rescue(&self.output, lines)?;
        self.syncer = Some(Syncer::start(&self.output)?);
        self.notices.say(self.rescue_words());
        Ok(())
    }

    fn rescue_words(&self) -> String {
        let (asked, kept) = (self.asked_path.display(), self.output.path.display());
        format!("{asked} {DISTURBED}: all of its rows are kept in {kept}")
    }

    fn failure(&self, why: io::Error) -> Error {
        if why.kind() == ErrorKind::BrokenPipe {
            Error::stopped()
        } else {
            self.output.failure(why)
        }
    }
}
