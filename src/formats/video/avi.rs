//! Counts the chunks of an AVI file. ffmpeg does not tell of the empty ones, which hold a frame for
//! longer, and which the header counts as frames.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

/// What ffmpeg leaves in the header when it writes to a pipe.
const UNKNOWN_LENGTH: u64 = 1 << 30;

/// What the header says of the video stream.
#[derive(Clone, Copy)]
pub(super) struct AviStream {
    pub index: u64,
    /// The time of one chunk.
    pub tick_s: f64,
    pub ticks: u64,
}

impl AviStream {
    pub fn duration_s(&self) -> Option<f64> {
        (self.ticks != UNKNOWN_LENGTH).then_some(self.ticks as f64 * self.tick_s)
    }
}

/// The whole chunks of the video stream.
#[derive(Default)]
pub(super) struct Chunks {
    pub ticks: u64,
    /// Those that are not empty.
    pub frames: u64,
    /// The ticks between the last two frames.
    pub last_step: u64,
    pub end: ChunksEnd,
}

#[derive(Default, PartialEq)]
pub(super) enum ChunksEnd {
    AfterChunk,
    WithinChunk,
    /// At bytes that are no chunk, past which ffmpeg may find more.
    #[default]
    Lost,
}

impl Chunks {
    pub fn count(path: &Path, stream: AviStream) -> Self {
        let mut chunks = Self::default();
        chunks.end = chunks.walk(path, stream).unwrap_or(ChunksEnd::Lost);
        chunks
    }

    fn walk(&mut self, path: &Path, stream: AviStream) -> io::Result<ChunksEnd> {
        let file = File::open(path)?;
        let mut left = file.metadata()?.len();
        let mut file = BufReader::new(file);
        let number = format!("{:02}", stream.index);
        let mut last_frame = 0;
        while left >= 8 {
            let (mut id, mut len) = ([0; 4], [0; 4]);
            file.read_exact(&mut id)?;
            file.read_exact(&mut len)?;
            if !id.iter().all(|byte| (b' '..=b'~').contains(byte)) {
                return Ok(ChunksEnd::Lost);
            }
            // A list is entered, past its type.
            let is_list = matches!(&id, b"RIFF" | b"LIST");
            let len = if is_list { 4 } else { u64::from(u32::from_le_bytes(len)) };
            let Some(after) = left.checked_sub(8 + len) else { return Ok(ChunksEnd::WithinChunk) };
            // Palettes and indexes take no time.
            if id.starts_with(number.as_bytes()) && !matches!(&id[2..], b"pc" | b"ix") {
                if len > 0 {
                    (self.last_step, last_frame) = (self.ticks - last_frame, self.ticks);
                    self.frames += 1;
                }
                self.ticks += 1;
            }
            left = after.saturating_sub(len % 2);
            file.seek_relative((len + len % 2) as i64)?;
        }
        Ok(if left == 0 { ChunksEnd::AfterChunk } else { ChunksEnd::WithinChunk })
    }
}
