//! A file that only ever holds whole lines.

use std::io::{ErrorKind, Write};

use super::OutputFile;
use super::syncer::Syncer;
use crate::error::{Error, Result};

const PAGE: u64 = 4096;

/// Collects lines, and writes them when flushed.
pub(super) struct LineFile {
    output: OutputFile,
    /// `None` for pipes and devices.
    syncer: Option<Syncer>,
    pending: Vec<u8>,
    /// Where each pending line ends, and the frame that it completes.
    ends: Vec<(usize, Option<u64>)>,
    saved_bytes: u64,
    saved_frame: Option<u64>,
}

impl LineFile {
    /// Lines are added after what the file holds.
    pub fn new(output: OutputFile) -> Result<Self> {
        let syncer = output.is_regular.then(|| Syncer::start(&output)).transpose()?;
        let saved_bytes = if output.is_regular { output.len()? } else { 0 };
        Ok(Self {
            output,
            syncer,
            pending: Vec::new(),
            ends: Vec::new(),
            saved_bytes,
            saved_frame: None,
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
        *self.ends.last_mut().map_or(&mut self.saved_frame, |(_, completes)| completes) =
            Some(frame);
    }

    /// The system looks for a fatal signal before each page of a write, and for nothing within a
    /// page. So each write is the lines that end in one page, of which only the first few bytes
    /// lie in the page before.
    pub fn flush(&mut self) -> Result<()> {
        let base = self.saved_bytes;
        let page_of = |&(end, _): &(usize, Option<u64>)| (base + end as u64 - 1) / PAGE;
        for lines in self.ends.chunk_by(|a, b| page_of(a) == page_of(b)) {
            let bytes = &self.pending[(self.saved_bytes - base) as usize..lines[lines.len() - 1].0];
            if let Err(why) = (&self.output.file).write_all(bytes) {
                if self.output.is_regular {
                    let _ = self.output.file.set_len(self.saved_bytes);
                }
                return Err(self.failure(why));
            }
            self.saved_bytes += bytes.len() as u64;
            self.saved_frame =
                lines.iter().rev().find_map(|(_, frame)| *frame).or(self.saved_frame);
        }
        let has_written = !self.ends.is_empty();
        self.pending.clear();
        self.ends.clear();
        match &self.syncer {
            Some(syncer) if has_written => syncer.request().map_err(|why| self.failure(why)),
            _ => Ok(()),
        }
    }

    /// Returns once all lines are on the disk.
    pub fn close(&mut self) -> Result<()> {
        self.flush()?;
        self.syncer.take().map_or(Ok(()), Syncer::finish).map_err(|why| self.failure(why))
    }

    fn failure(&self, why: std::io::Error) -> Error {
        if why.kind() == ErrorKind::BrokenPipe {
            return Error::stopped();
        }
        let saved = match self.saved_frame {
            Some(frame) => format!("the last frame saved is {frame}"),
            None => "no frame of this run was saved in it".into(),
        };
        self.output.error(format_args!("{why}; {saved}")).caused_by(why)
    }
}
