//! AVI, MP4, MOV and MKV files, through the user's ffmpeg.

mod avi;
mod decoder;
mod log;
mod pixels;
mod probe;

use std::io::{self, Read};
use std::path::PathBuf;

use avi::{ChunkLoss, Chunks, ChunksEnd};
use decoder::Decoder;
use log::{AnnouncedFrame, LogEvent};
use pixels::PipeFormat;
use probe::VideoHeader;

use super::dataset::{FileFormat, Metadata, ReadOptions};
use super::frame_label::FrameLabel;
use super::input::InputFile;
use super::sequential::{FrameSequence, Sequential};
use crate::capture::{Capture, Feed};
use crate::error::{Error, ErrorKind, Result};

/// From version 7, ffmpeg decodes up to about this many frames ahead of those that it announces.
const QUEUED_FRAMES: u64 = 16;

pub(super) const FORMAT: FileFormat = FileFormat {
    check_supported: probe::check_installed,
    lossy_compression: lossy_codec,
    ..FileFormat::new(
        "avi m4v mkv mov mp4 webm",
        |head| demuxer_for(head).is_some(),
        |input, options| Video::new(&input, options).map(Sequential::dataset),
    )
};

/// The name of ffmpeg's reader for a file that starts with these bytes.
fn demuxer_for(head: &[u8]) -> Option<&'static str> {
    match head.get(4..8) {
        _ if head.starts_with(b"RIFF") && head.get(8..12) == Some(b"AVI ") => Some("avi"),
        _ if head.starts_with(&[0x1a, 0x45, 0xdf, 0xa3]) => Some("matroska"),
        Some(b"ftyp") => Some("mov"),
        // Older QuickTime files have no signature, and text can spell these names too.
        Some(b"moov" | b"mdat" | b"wide" | b"free" | b"skip") => {
            head.iter().any(|&byte| byte < b'\t').then_some("mov")
        }
        _ => None,
    }
}

fn demuxer_of(input: &InputFile) -> Result<&'static str> {
    demuxer_for(&input.signature()?).ok_or_else(|| Error::input("this is no longer a video"))
}

/// A video's codec, unless it is one that always keeps the pixels as they were.
fn lossy_codec(input: InputFile) -> Result<Option<String>> {
    const LOSSLESS: &str =
        "rawvideo ffv1 png huffyuv ffvhuff utvideo magicyuv lagarith qtrle msrle";
    let codec = VideoHeader::read(input.path(), demuxer_of(&input)?)?.codec;
    Ok(LOSSLESS.split(' ').all(|name| name != codec).then_some(codec))
}

struct Video {
    metadata: Metadata,
    path: PathBuf,
    demuxer: &'static str,
    header: VideoHeader,
    /// The chunks of an AVI file. Counting them takes a seek for each frame, so it keeps step with
    /// the decoding.
    chunks: Option<Chunks>,
    chunk_loss: Option<ChunkLoss>,
    /// The pixel format to ask of the next ffmpeg that is started.
    form: PipeFormat,
    decoder: Option<Decoder>,
    /// The rows given so far.
    rows: u64,
    /// How many frames the running ffmpeg has announced or given up on.
    decoded: u64,
    /// Frames that ffmpeg has given up on, whose rows wait for their place.
    undecodable: u64,
    /// The frame that is next on the pipe, while such rows go before it.
    held: Option<AnnouncedFrame>,
    first_time_s: Option<f64>,
    /// The times of the last two frames, counted from the first frame.
    latest_times_s: [f64; 2],
    /// The rows up to and with the last of them.
    rows_at_latest_time: u64,
    damage: Option<Damage>,
    is_over: bool,
}

/// A decoder paints over damage and carries it into later frames, until one stands on its own.
struct Damage {
    complaint: String,
    /// The last row that the complaint can be about.
    last_suspect: u64,
    /// Whether a row has been given since the last complaint.
    has_row: bool,
    /// Whether the last row is a frame that could not be decoded, such as the one a file is cut in.
    ends_undecodable: bool,
}

impl Video {
    fn new(input: &InputFile, options: &ReadOptions) -> Result<Self> {
        let (path, demuxer) = (input.path(), demuxer_of(input)?);
        let header = VideoHeader::read(path, demuxer)?;
        if header.streams > 1 {
            options.notices.once(format!(
                "{} holds {} videos, and only the first is read; `ffmpeg -i FILE -map 0:v:1 -c copy \
                 second.mkv` takes out the second",
                path.display(),
                header.streams
            ));
        }
        let format = format!("{} video ({}), through ffmpeg", header.codec, header.pixel_format);
        Ok(Self {
            metadata: Metadata {
                decodes_in_order: true,
                interval_s: header.interval_s,
                ..Metadata::of(format)
            },
            path: path.to_owned(),
            demuxer,
            form: PipeFormat::keeping(&header.pixel_format)?,
            chunks: header.avi.map(|stream| Chunks::new(input.clone(), stream)),
            chunk_loss: None,
            header,
            decoder: None,
            rows: 0,
            decoded: 0,
            undecodable: 0,
            held: None,
            first_time_s: None,
            latest_times_s: [0.0; 2],
            rows_at_latest_time: 0,
            damage: None,
            is_over: false,
        })
    }

    fn name(&self) -> FrameLabel {
        FrameLabel::page(&self.path, self.rows)
    }

    fn note_damage(&mut self, complaint: String) {
        let queued = if self.header.ffmpeg_is_at_least((7, 0)) { QUEUED_FRAMES } else { 0 };
        let last_suspect = self.rows + self.header.delay + queued;
        let first = Damage { complaint, last_suspect, has_row: false, ends_undecodable: false };
        let damage = self.damage.get_or_insert(first);
        (damage.last_suspect, damage.has_row) = (last_suspect, damage.ends_undecodable);
    }

    /// A `bad` row, while there is damage.
    fn damaged_row(&mut self, is_undecodable: bool) -> Option<Capture> {
        let name = self.name();
        let damage = self.damage.as_mut()?;
        (damage.has_row, damage.ends_undecodable) = (true, is_undecodable);
        Some(name.bad(format_args!("the video is damaged at or before here: {}", damage.complaint)))
    }

    fn take_frame(
        &mut self,
        decoder: &mut Decoder,
        frame: &AnnouncedFrame,
        feed: &Feed,
    ) -> Result<Capture> {
        self.damage.take_if(|damage| frame.is_key && self.rows > damage.last_suspect);
        if self.follows_destroyed_chunk() {
            self.note_damage("a frame's chunk is destroyed".into());
        }
        let mut buffer = feed.buffer(decoder.form.layout(frame.width, frame.height)?)?;
        decoder.form.read(&mut decoder.pipe, buffer.bytes_mut()).map_err(broken_pipe)?;
        let mut capture =
            self.damaged_row(false).unwrap_or_else(|| self.name().on(Capture::frame(buffer)));
        if let Some(stamped_s) = self.stamped_time_s(frame) {
            self.first_time_s = self.origin_s(frame);
            let time_s = self.unstamped_time_s().unwrap_or(stamped_s);
            self.latest_times_s = [self.latest_times_s[1], time_s];
            self.rows_at_latest_time = self.rows + 1;
            if !matches!(self.chunk_loss, Some(ChunkLoss::Before(row)) if self.rows >= row) {
                capture = capture.at(time_s);
            }
        }
        Ok(capture)
    }

    /// The stamp that times count from. It is the first frame's, also if that cannot be decoded.
    fn origin_s(&self, frame: &AnnouncedFrame) -> Option<f64> {
        let has_lost_start = self.rows + self.undecodable > 0 && self.header.delay == 0;
        self.first_time_s.or(self.header.start_s.filter(|_| has_lost_start)).or(frame.time_s)
    }

    fn stamped_time_s(&self, frame: &AnnouncedFrame) -> Option<f64> {
        Some(frame.time_s? - self.origin_s(frame)?)
    }

    /// Whether the next row is, or may be decoded from, a frame whose chunk is destroyed.
    fn follows_destroyed_chunk(&self) -> bool {
        let near = self.rows..=self.rows + self.header.delay;
        match &self.chunk_loss {
            Some(ChunkLoss::Frames(frames)) => frames.range(near).next().is_some(),
            Some(ChunkLoss::Before(frame)) => near.contains(frame),
            None => false,
        }
    }

    /// Whether a frame that could not be decoded goes before this one. From version 7, ffmpeg reports
    /// it some frames too early, and only a gap in the stamps shows its place.
    fn follows_undecodable(&self, frame: &AnnouncedFrame) -> bool {
        let is_overdue = self.damage.as_ref().is_none_or(|it| self.rows >= it.last_suspect);
        let Some((time_s, interval)) = self.stamped_time_s(frame).zip(self.header.interval_s)
        else {
            return true;
        };
        let latest_s = if self.first_time_s.is_some() { self.latest_times_s[1] } else { -interval };
        let rows_between = (self.rows - self.rows_at_latest_time) as f64;
        is_overdue || time_s - latest_s > (rows_between + 1.5) * interval
    }

    /// Looks for destroyed chunks as far as the decoder has read. If the index can stand in for
    /// them, ffmpeg is started again to follow it.
    fn check_chunks(&mut self) -> Result<()> {
        let Some(chunks) = self.chunks.as_mut().filter(|chunks| chunks.end.is_none()) else {
            return Ok(());
        };
        chunks.count_to(self.rows + self.undecodable + self.header.delay + QUEUED_FRAMES + 2);
        self.chunk_loss = chunks.loss()?;
        if matches!(self.chunk_loss, Some(ChunkLoss::Frames(_))) {
            (self.decoder, self.held) = (None, None);
        }
        Ok(())
    }

    /// AVI stamps a frame by the chunk that pushes it out of the decoder. None does so for the last
    /// frames that were held back, and ffmpeg's guess for them ignores the empty chunks.
    fn unstamped_time_s(&self) -> Option<f64> {
        let chunks = self.chunks.as_ref().filter(|_| self.header.delay > 0 && self.rows > 0)?;
        let has_ended = chunks.end.is_some_and(|end| end != ChunksEnd::Lost);
        (has_ended && self.rows + self.header.delay >= chunks.frames)
            .then(|| self.latest_times_s[1] + chunks.last_step as f64 * chunks.stream.tick_s)
    }

    /// How an AVI file falls short, now that all its frames are read.
    fn avi_shortfall(&mut self) -> Option<String> {
        let chunks = self.chunks.as_mut()?;
        chunks.count_to(u64::MAX);
        let stream = chunks.stream;
        let Some(duration) = stream.duration_s() else {
            let is_cut = chunks.end == Some(ChunksEnd::WithinChunk);
            return is_cut.then(|| "the video breaks off within a frame".into());
        };
        let [before, last] = self.latest_times_s;
        if self.header.delay == 0 && duration < last + 1.5 * stream.tick_s {
            return None;
        }
        let interval = self.header.interval_s.unwrap_or(0.0).max(last - before);
        let is_all_read = chunks.ticks >= stream.ticks && self.rows >= chunks.frames;
        let end = if chunks.ticks < stream.ticks && chunks.end != Some(ChunksEnd::Lost) {
            chunks.ticks as f64 * stream.tick_s
        } else if !is_all_read && duration > last + 1.5 * interval {
            last + interval
        } else {
            return None;
        };
        Some(format!("the video ends after {end:.3} s, and its header says {duration:.3} s"))
    }

    /// Fails if ffmpeg has ended before the video did.
    fn check_end(&mut self, succeeded: bool) -> Result<()> {
        let has_bad_row = self.damage.as_ref().is_some_and(|damage| damage.has_row);
        let cause = match (self.damage.take(), self.avi_shortfall()) {
            (Some(damage), _) if !has_bad_row => {
                format!("the video breaks off: {}", damage.complaint)
            }
            (_, Some(shortfall)) if !has_bad_row => shortfall,
            _ if !succeeded && !has_bad_row => "ffmpeg ended before the video did".into(),
            _ if self.rows == 0 => "the video holds no frames".into(),
            _ => return Ok(()),
        };
        Err(Error::input(cause))
    }

    fn start_decoder(&mut self) -> Result<Decoder> {
        self.decoded = 0;
        let follows_index = matches!(self.chunk_loss, Some(ChunkLoss::Frames(_)));
        Decoder::start(&self.path, self.demuxer, &self.header, self.form, follows_index)
    }

    fn undecodable_row(&mut self) -> Option<Capture> {
        self.undecodable -= 1;
        self.damaged_row(true)
    }

    fn read_on(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        self.check_chunks()?;
        let mut decoder = self.decoder.take().map_or_else(|| self.start_decoder(), Ok)?;
        let capture = loop {
            let is_repeat = self.decoded < self.rows + self.undecodable;
            let event = match self.held.take() {
                Some(frame) => Some(LogEvent::Frame(frame)),
                None => decoder.event(feed)?,
            };
            match event {
                None if self.undecodable > 0 => break self.undecodable_row(),
                None => return self.check_end(decoder.succeeded()).map(|()| None),
                Some(LogEvent::Frame(frame)) if is_repeat => {
                    let len = decoder.form.layout(frame.width, frame.height)?.byte_len as u64;
                    io::copy(&mut (&mut decoder.pipe).take(len), &mut io::sink())
                        .map_err(broken_pipe)?;
                    self.decoded += 1;
                }
                Some(event) if is_repeat => {
                    self.decoded += u64::from(event == LogEvent::Undecodable)
                }
                Some(LogEvent::Complaint(complaint)) => self.note_damage(complaint),
                Some(LogEvent::Undecodable) => {
                    self.note_damage("a frame cannot be decoded".into());
                    (self.decoded, self.undecodable) = (self.decoded + 1, self.undecodable + 1);
                    if self.header.delay > 0 || !self.header.ffmpeg_is_at_least((7, 0)) {
                        break self.undecodable_row();
                    }
                }
                Some(LogEvent::Frame(frame))
                    if self.undecodable > 0 && self.follows_undecodable(&frame) =>
                {
                    self.held = Some(frame);
                    break self.undecodable_row();
                }
                Some(LogEvent::Frame(frame)) => {
                    self.form = PipeFormat::keeping(&frame.pixel_format)?;
                    if self.form == decoder.form {
                        self.decoded += 1;
                        break Some(self.take_frame(&mut decoder, &frame, feed)?);
                    }
                    // ffmpeg would rescale the values to the depth that it began with.
                    decoder = self.start_decoder()?;
                }
            }
        };
        (self.decoder, self.rows) = (Some(decoder), self.rows + 1);
        Ok(capture)
    }
}

fn broken_pipe(_: io::Error) -> Error {
    Error::input("ffmpeg ended in the middle of a frame")
}

impl FrameSequence for Video {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn rewind(&mut self) -> Result<()> {
        (self.decoder, self.held) = (None, None);
        (self.rows, self.undecodable, self.rows_at_latest_time) = (0, 0, 0);
        (self.latest_times_s, self.damage, self.is_over) = ([0.0; 2], None, false);
        Ok(())
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        if self.is_over {
            return Ok(None);
        }
        let result = self.read_on(feed);
        self.is_over = !matches!(result, Ok(Some(_)));
        match result {
            Err(error) if error.kind() == ErrorKind::Input => Ok(Some(self.name().bad(error))),
            other => other,
        }
    }
}
