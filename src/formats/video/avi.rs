//! Counts the chunks of an AVI file. ffmpeg does not tell of the empty ones, which hold a frame for
//! longer, and which the header counts as frames. Nor does it tell of destroyed ones.

use std::collections::BTreeSet;

use super::probe::{AviStream, indexed_frames};
use crate::error::Result;
use crate::formats::input::InputFile;

/// The whole chunks of the video stream, as far as they have been counted.
pub(super) struct Chunks {
    input: InputFile,
    pub stream: AviStream,
    offset: u64,
    pub ticks: u64,
    /// Those that are not empty.
    pub frames: u64,
    last_frame_tick: u64,
    /// The ticks between the last two frames.
    pub last_step: u64,
    pub end: Option<ChunksEnd>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ChunksEnd {
    AfterChunk,
    WithinChunk,
    /// At bytes that are no chunk, past which ffmpeg may find more.
    Lost,
}

/// What an AVI file has lost where its chunks break off. An AVI frame's time is the number of chunks
/// before it, so a chunk that ffmpeg skips would make all later frames too early.
pub(super) enum ChunkLoss {
    /// The index tells which frames' chunks are destroyed, and has the later frames' times.
    Frames(BTreeSet<u64>),
    /// An unknown number of frames is missing before this one.
    Before(u64),
}

impl Chunks {
    pub fn new(input: InputFile, stream: AviStream) -> Self {
        let (offset, ticks, frames, last_frame_tick, last_step) = Default::default();
        Self { input, stream, offset, ticks, frames, last_frame_tick, last_step, end: None }
    }

    /// Counts on until it has this many frames, or the chunks end.
    pub fn count_to(&mut self, frames: u64) {
        while self.end.is_none() && self.frames < frames {
            self.end = self.step();
        }
    }

    /// The name and length of the chunk at `offset`.
    fn header_at(&self, offset: u64) -> Option<([u8; 4], u64)> {
        let mut header = [[0; 4]; 2];
        self.input.fill(offset, header.as_flattened_mut()).ok()?;
        Some((header[0], u32::from_le_bytes(header[1]).into()))
    }

    /// Palettes and indexes have the stream's number too, and take no time.
    fn is_of_stream(&self, id: [u8; 4]) -> bool {
        id.starts_with(format!("{:02}", self.stream.index).as_bytes())
            && !matches!(&id[2..], b"pc" | b"ix")
    }

    fn step(&mut self) -> Option<ChunksEnd> {
        if self.offset >= self.input.len() {
            return Some(ChunksEnd::AfterChunk);
        }
        let Some((id, len)) = self.header_at(self.offset) else {
            return Some(ChunksEnd::WithinChunk);
        };
        if !id.iter().all(|byte| (b' '..=b'~').contains(byte)) {
            return Some(ChunksEnd::Lost);
        }
        // A list is entered, past its type.
        let len = if matches!(&id, b"RIFF" | b"LIST") { 4 } else { len };
        if self.offset + 8 + len > self.input.len() {
            return Some(ChunksEnd::WithinChunk);
        }
        if self.is_of_stream(id) {
            if len > 0 {
                self.last_step = self.ticks - self.last_frame_tick;
                (self.last_frame_tick, self.frames) = (self.ticks, self.frames + 1);
            }
            self.ticks += 1;
        }
        self.offset += 8 + len + len % 2;
        None
    }

    /// `None` unless the chunks have broken off before the video's end.
    pub fn loss(&self) -> Result<Option<ChunkLoss>> {
        if self.end != Some(ChunksEnd::Lost) || self.ticks >= self.stream.ticks {
            return Ok(None);
        }
        let frames = indexed_frames(self.input.path())?;
        let destroyed = frames.iter().zip(0..).filter(|(frame, _)| {
            let starts = [frame.offset, frame.offset.saturating_sub(8)];
            let mut headers = starts.into_iter().filter_map(|offset| self.header_at(offset));
            !headers.any(|(id, len)| self.is_of_stream(id) && len == frame.len)
        });
        let destroyed: BTreeSet<u64> = destroyed.map(|(_, number)| number).collect();
        let end_tick = frames.last().map_or(0, |it| it.tick.saturating_add(self.last_step.max(1)));
        Ok(Some(match destroyed.is_empty() && end_tick < self.stream.ticks {
            true => ChunkLoss::Before(self.frames),
            false => ChunkLoss::Frames(destroyed),
        }))
    }
}
