//! Replays a recording of an earlier run, with its frame numbers, gaps and times.

use std::collections::VecDeque;

use serde::Deserialize;
use tiff::tags::Tag;

use super::directory::{Directory, Tiff, damaged};
use super::page::Page;
use super::page_chain::PageChain;
use super::pixels::{FramePages, PixelDetails};
use super::recording_notes::{
    ENDING_LINK_AT, EndNote, FrameNote, MARK, PageModel, RecordedGaps, VERSION,
};
use super::writer::HEADER_LEN;
use crate::capture::{Capture, Content, Feed, Gap, StoredPixels};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::channels::{ChannelChoice, numbered};
use crate::formats::dataset::{Metadata, ReadOptions};
use crate::formats::frame_label::FrameLabel;
use crate::formats::input::InputFile;
use crate::formats::sequential::FrameSequence;
use crate::frame::{Calibration, ChannelId, Chroma, Frame, Layout, Loan, Model, Sample, YuvMatrix};
use crate::result::Status;

/// Pages that were cut out of a recording show as lost frames. A longer jump is taken for damage.
const LONGEST_UNEXPLAINED_GAP: u64 = 100_000;
/// No camera's counter shows a longer gap.
const LONGEST_GAP: u64 = 1 << 32;

#[derive(Deserialize)]
struct VersionKey {
    fluocount_recording: u32,
}

fn version(description: &str) -> Option<u32> {
    serde_json::from_str(description).ok().map(|it: VersionKey| it.fluocount_recording)
}

pub(in crate::formats) fn has_mark(input: &InputFile) -> bool {
    input.bytes(HEADER_LEN, MARK.len() as u64).is_ok_and(|mark| mark == MARK)
}

pub(super) fn is_recording(tiff: &Tiff, descriptions: &[String]) -> bool {
    has_mark(&tiff.input) || descriptions.iter().any(|text| version(text).is_some())
}

pub(super) struct RecordedFrames {
    metadata: Metadata,
    chain: PageChain,
    options: ReadOptions,
    /// `None` after the end.
    next_page: Option<u64>,
    /// The number of the frame after those in `ready`.
    next_frame: u64,
    ready: VecDeque<Capture>,
}

impl RecordedFrames {
    pub fn new(mut chain: PageChain, options: &ReadOptions) -> Result<Self> {
        let mut metadata = Metadata::of("fluocount recording");
        if let Some(first) = chain.directory(0)? {
            // Without its first number, every frame of the replay would get a wrong one.
            let note = note_of(&first)?;
            metadata.first_frame = note.frame.saturating_sub(note.gaps_before.total());
            metadata.channels = channels_of(&note.pixels);
        }
        let (next_frame, options) = (metadata.first_frame, options.clone());
        Ok(Self {
            metadata,
            chain,
            options,
            next_page: Some(0),
            next_frame,
            ready: VecDeque::new(),
        })
    }

    fn name(&self, page: u64) -> FrameLabel {
        FrameLabel::page(self.chain.tiff.input.path(), page)
    }

    fn push(&mut self, capture: Capture) {
        self.next_frame = self.next_frame.saturating_add(capture.count());
        self.ready.push_back(capture);
    }

    fn push_gaps(&mut self, gaps: &RecordedGaps) {
        let path = self.chain.tiff.input.path().to_owned();
        for (status, count) in gaps.runs().filter(|gap| gap.1 > 0) {
            let problem = || format!("{}: this frame was bad when it was recorded", path.display());
            let problem = (status == Status::Bad).then(|| problem().into());
            self.push(
                Capture::from(Content::Gap(Gap { status, count, problem }))
                    .named(path.to_string_lossy()),
            );
        }
    }

    /// Queues the frame that starts at this page, after the gaps before it.
    fn push_frame(&mut self, page: u64, directory: &Directory) -> Result<()> {
        let mut note = note_of(directory)?;
        let explained = self.next_frame.saturating_add(note.gaps_before.total());
        let unexplained =
            note.frame.checked_sub(explained).filter(|&it| it <= LONGEST_UNEXPLAINED_GAP);
        let unexplained = unexplained.ok_or_else(|| {
            damaged(format_args!("frame {} comes where {explained} should", note.frame))
        })?;
        note.gaps_before.prepend_lost(unexplained);
        self.push_gaps(&note.gaps_before);

        self.next_page = Some(page + note.planes as u64);
        let mut planes = vec![self.pages(&note, directory)?];
        for later in page + 1..page + note.planes as u64 {
            let directory = self.chain.directory(later)?;
            planes
                .push(self.pages(&note, &directory.ok_or_else(|| damaged("a plane is missing"))?)?);
        }
        let time_s = note.time_s;
        let mut capture = self.name(page).ticket(move |loan| read(&note, &planes, loan));
        capture.origin.time_s = time_s;
        self.push(capture);
        Ok(())
    }

    fn pages(&self, note: &FrameNote, directory: &Directory) -> Result<FramePages> {
        let page = Page::new(directory)?;
        page.check_whole()?;
        let only = |model| ChannelChoice { model, indices: vec![0] };
        let (choice, samples) = match &note.pixels {
            PageModel::Gray => (only(Model::Gray), 1),
            PageModel::Rgb => (only(Model::Rgb), 3),
            &PageModel::Bayer { red_x: red_x @ 0..2, red_y: red_y @ 0..2 }
                if matches!(page.sample, Sample::U8 | Sample::U16) =>
            {
                (only(Model::Bayer { red_x, red_y }), 1)
            }
            PageModel::Channels(all) if !all.is_empty() => {
                (ChannelChoice::among(&channels_of(&note.pixels), &self.options)?, all.len())
            }
            PageModel::Yuv(matrix) if page.sample == Sample::U8 && is_sane(matrix) => {
                let model = Model::Channels(numbered(3, &[]).into());
                (ChannelChoice { model, indices: vec![0, 1, 2] }, 3)
            }
            _ => (only(Model::Gray), 0),
        };
        if page.samples != samples {
            return Err(damaged("the page's description does not suit its pixels"));
        }
        let calibration =
            Calibration { pixel_size: note.pixel_size_um, plane_spacing: note.plane_spacing_um };
        let parts = choice.indices.iter().map(|&sample| (page.clone(), sample)).collect();
        Ok(FramePages {
            model: choice.model,
            parts,
            details: PixelDetails { bits: None, calibration },
        })
    }

    /// The gaps after the last frame.
    fn ending(&self) -> Result<RecordedGaps> {
        let tiff = &self.chain.tiff;
        if !has_mark(&tiff.input) {
            return Ok(RecordedGaps::default());
        }
        let link = tiff.input.bytes(ENDING_LINK_AT, 16)?;
        let (offset, len) = (tiff.number(&link[..8]), tiff.number(&link[8..]));
        if offset == 0 {
            self.options.notices.once(format!(
                "{} was not closed by the run that recorded it, and ends with its last whole frame",
                tiff.input.path().display()
            ));
            return Ok(RecordedGaps::default());
        }
        let ending = serde_json::from_slice(&tiff.input.bytes(offset, len.min(64 << 20))?).ok();
        let gaps = ending.map(|ending: EndNote| ending.gaps_after);
        gaps.filter(|gaps| gaps.total() <= LONGEST_GAP)
            .ok_or_else(|| damaged("the note at its end cannot be read"))
    }

    fn read_on(&mut self, page: u64) -> Result<()> {
        match self.chain.directory(page)? {
            Some(directory) => {
                self.next_page = Some(page + 1);
                self.push_frame(page, &directory)
            }
            None => self.ending().map(|gaps| self.push_gaps(&gaps)),
        }
    }
}

impl FrameSequence for RecordedFrames {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn rewind(&mut self) -> Result<()> {
        (self.next_page, self.next_frame) = (Some(0), self.metadata.first_frame);
        self.ready.clear();
        Ok(())
    }

    /// Each page has its frame's number, so the pages that are jumped over need not be read.
    fn skip(&mut self, most: u64) -> u64 {
        const JUMP: u64 = 64;
        let Some(page) = self.next_page.filter(|_| self.ready.is_empty() && most >= JUMP) else {
            return 0;
        };
        let note =
            self.chain.directory(page + JUMP).ok().flatten().and_then(|it| note_of(&it).ok());
        let Some(note) = note.filter(|note| note.planes == 1) else { return 0 };
        let skipped = (note.frame - note.gaps_before.total()).saturating_sub(self.next_frame);
        if !(JUMP..=most.min(LONGEST_UNEXPLAINED_GAP)).contains(&skipped) {
            return 0;
        }
        (self.next_page, self.next_frame) = (Some(page + JUMP), self.next_frame + skipped);
        skipped
    }

    fn next(&mut self, _: &Feed) -> Result<Option<Capture>> {
        while self.ready.is_empty()
            && let Some(page) = self.next_page.take()
        {
            match self.read_on(page) {
                Err(error) if error.kind() == ErrorKind::Input => {
                    self.push(self.name(page).bad(error))
                }
                other => other.map_err(|it| it.about(self.chain.tiff.input.path().display()))?,
            }
        }
        Ok(self.ready.pop_front())
    }
}

fn note_of(directory: &Directory) -> Result<FrameNote> {
    let text = directory.texts(Tag::ImageDescription)?.pop().unwrap_or_default();
    if let Some(version) = version(&text).filter(|&version| version > VERSION) {
        return Err(Error::input(format!(
            "this recording is of version {version}, which needs a newer fluocount"
        )));
    }
    let is_sane = |note: &FrameNote| {
        Layout::check_size(1, 1, note.planes).is_ok()
            && note.gaps_before.total() <= LONGEST_GAP.min(note.frame)
            && note.frame <= i64::MAX as u64
    };
    let note = serde_json::from_str(&text).ok().filter(is_sane);
    note.ok_or_else(|| damaged("the page's description cannot be read"))
}

fn channels_of(pixels: &PageModel) -> Vec<ChannelId> {
    let PageModel::Channels(all) = pixels else { return Vec::new() };
    all.iter().map(|(number, name)| ChannelId { number: *number, name: name.clone() }).collect()
}

/// Whether converting with this matrix stays within 32 bits.
fn is_sane(matrix: &YuvMatrix) -> bool {
    let gains = [matrix.luma_gain, matrix.red_v, matrix.green_u, matrix.green_v, matrix.blue_u];
    let most = 3 << YuvMatrix::FRACTION_BITS;
    (0..=255).contains(&matrix.black) && gains.iter().all(|gain| (-most..=most).contains(gain))
}

fn read(note: &FrameNote, planes: &[FramePages], loan: Loan) -> Result<Frame> {
    let plane = planes[0].layout()?;
    if planes.iter().any(|other| other.layout().ok().as_ref() != Some(&plane)) {
        return Err(damaged("the planes of a frame differ in size or depth"));
    }
    let mut layout = plane.clone();
    layout.bits = note.bits.clamp(1, layout.sample.bits());
    layout.depth = planes.len();
    layout.plane_stride = plane.byte_len as isize;
    layout.byte_len *= planes.len();
    if let PageModel::Yuv(matrix) = note.pixels {
        let (u_origin, v_origin) = (plane.offset(0, 0, 0, 1), plane.offset(0, 0, 0, 2));
        let (pixel_stride, row_stride, shift_x, shift_y) = (1, plane.row_stride, 0, 0);
        let chroma =
            Chroma { u_origin, v_origin, pixel_stride, row_stride, shift_x, shift_y, matrix };
        layout.model = Model::Yuv(chroma);
    }
    let mut buffer = loan.buffer(layout)?;
    for (pages, bytes) in planes.iter().zip(buffer.bytes_mut().chunks_mut(plane.byte_len)) {
        pages.read(bytes)?;
    }
    Ok(buffer.into())
}
