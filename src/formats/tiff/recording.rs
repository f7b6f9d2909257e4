//! Replays a recording of an earlier run, with its frame numbers, gaps and times.

use std::collections::VecDeque;

use serde::Deserialize;
use tiff::tags::Tag;

use super::chain::Chain;
use super::channels::{Choice, numbered};
use super::directory::{Directory, Tiff, damaged};
use super::page::Page;
use super::pixels::{Details, Recipe};
use super::stamp::{self, Ending, Gap, Pixels, Stamp};
use super::writer::HEADER_LEN;
use crate::error::{Error, ErrorKind, Result};
use crate::frame::{Calibration, ChannelId, Chroma, Frame, Layout, Loan, Model, Sample, YuvMatrix};
use crate::result::Status;
use crate::source::files::input::Input;
use crate::source::files::reader::{Context, Facts, Name, Reader};
use crate::source::piece::Direct;
use crate::source::{Capture, Content, Feed};

/// Pages that were cut out of a recording show as lost frames. A longer jump is taken for damage.
const LONGEST_UNEXPLAINED_GAP: u64 = 100_000;
/// No camera's counter shows a longer gap.
const LONGEST_GAP: u64 = 1 << 32;

#[derive(Deserialize)]
struct Version {
    fluocount_recording: u32,
}

fn version(description: &str) -> Option<u32> {
    serde_json::from_str(description).ok().map(|it: Version| it.fluocount_recording)
}

pub(in crate::source::files) fn has_mark(input: &Input) -> bool {
    input.bytes(HEADER_LEN, stamp::MARK.len() as u64).is_ok_and(|mark| mark == stamp::MARK)
}

pub(super) fn is_recording(tiff: &Tiff, descriptions: &[String]) -> bool {
    has_mark(&tiff.input) || descriptions.iter().any(|text| version(text).is_some())
}

pub(super) struct Replay {
    facts: Facts,
    chain: Chain,
    context: Context,
    /// `None` after the end.
    next_page: Option<u64>,
    /// The number of the frame after those in `ready`.
    next_frame: u64,
    ready: VecDeque<Capture>,
}

impl Replay {
    pub fn new(mut chain: Chain, context: &Context) -> Result<Self> {
        let mut facts = Facts::of("fluocount recording");
        if let Some(first) = chain.directory(0)? {
            // Without its first number, every frame of the replay would get a wrong one.
            let stamp = stamp_of(&first)?;
            facts.first_frame = stamp.frame.saturating_sub(Gap::total(&stamp.gaps_before));
            facts.channels = channels_of(&stamp.pixels);
        }
        let (next_frame, context) = (facts.first_frame, context.clone());
        Ok(Self { facts, chain, context, next_page: Some(0), next_frame, ready: VecDeque::new() })
    }

    fn name(&self, page: u64) -> Name {
        Name::page(self.chain.tiff.input.path(), page)
    }

    fn push(&mut self, capture: Capture) {
        self.next_frame = self.next_frame.saturating_add(capture.count());
        self.ready.push_back(capture);
    }

    fn push_gaps(&mut self, gaps: &[Gap]) {
        let path = self.chain.tiff.input.path().to_owned();
        for (status, count) in gaps.iter().map(|gap| gap.parts()).filter(|gap| gap.1 > 0) {
            let problem = || format!("{}: this frame was bad when it was recorded", path.display());
            let problem = (status == Status::Bad).then(|| problem().into());
            self.push(
                Capture::from(Content::Gap { status, count, problem })
                    .named(path.to_string_lossy()),
            );
        }
    }

    /// Queues the frame that starts at this page, after the gaps before it.
    fn push_frame(&mut self, page: u64, directory: &Directory) -> Result<()> {
        let stamp = stamp_of(directory)?;
        let explained = self.next_frame.saturating_add(Gap::total(&stamp.gaps_before));
        let unexplained =
            stamp.frame.checked_sub(explained).filter(|&it| it <= LONGEST_UNEXPLAINED_GAP);
        let unexplained = unexplained.ok_or_else(|| {
            damaged(format_args!("frame {} comes where {explained} should", stamp.frame))
        })?;
        self.push_gaps(&[Gap::Lost(unexplained)]);
        self.push_gaps(&stamp.gaps_before);

        self.next_page = Some(page + stamp.planes as u64);
        let mut planes = vec![self.recipe(&stamp, directory)?];
        for later in page + 1..page + stamp.planes as u64 {
            let directory = self.chain.directory(later)?;
            planes.push(
                self.recipe(&stamp, &directory.ok_or_else(|| damaged("a plane is missing"))?)?,
            );
        }
        let time_s = stamp.time_s;
        let mut capture = self.name(page).ticket(move |loan| read(&stamp, &planes, loan));
        capture.origin.time_s = time_s;
        self.push(capture);
        Ok(())
    }

    fn recipe(&self, stamp: &Stamp, directory: &Directory) -> Result<Recipe> {
        let page = Page::new(directory)?;
        page.check_whole()?;
        let only = |model| Choice { model, indices: vec![0] };
        let (choice, samples) = match &stamp.pixels {
            Pixels::Gray => (only(Model::Gray), 1),
            Pixels::Rgb => (only(Model::Rgb), 3),
            &Pixels::Bayer { red_x: red_x @ 0..2, red_y: red_y @ 0..2 }
                if matches!(page.sample, Sample::U8 | Sample::U16) =>
            {
                (only(Model::Bayer { red_x, red_y }), 1)
            }
            Pixels::Channels(all) if !all.is_empty() => {
                (Choice::among(&channels_of(&stamp.pixels), &self.context)?, all.len())
            }
            Pixels::Yuv(matrix) if page.sample == Sample::U8 && is_sane(matrix) => {
                let model = Model::Channels(numbered(3, &[]).into());
                (Choice { model, indices: vec![0, 1, 2] }, 3)
            }
            _ => (only(Model::Gray), 0),
        };
        if page.samples != samples {
            return Err(damaged("the page's description does not suit its pixels"));
        }
        let calibration =
            Calibration { pixel_size: stamp.pixel_size_um, plane_spacing: stamp.plane_spacing_um };
        let parts = choice.indices.iter().map(|&sample| (page.clone(), sample)).collect();
        Ok(Recipe { model: choice.model, parts, details: Details { bits: None, calibration } })
    }

    /// The gaps after the last frame.
    fn ending(&self) -> Result<Vec<Gap>> {
        let tiff = &self.chain.tiff;
        if !has_mark(&tiff.input) {
            return Ok(Vec::new());
        }
        let link = tiff.input.bytes(stamp::ENDING_LINK_AT, 16)?;
        let (offset, len) = (tiff.number(&link[..8]), tiff.number(&link[8..]));
        if offset == 0 {
            self.context.notices.once(format!(
                "{} was not closed by the run that recorded it, and ends with its last whole frame",
                tiff.input.path().display()
            ));
            return Ok(Vec::new());
        }
        let ending = serde_json::from_slice(&tiff.input.bytes(offset, len.min(64 << 20))?).ok();
        let gaps = ending.map(|ending: Ending| ending.gaps_after);
        gaps.filter(|gaps| Gap::total(gaps) <= LONGEST_GAP)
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

impl Reader for Replay {
    fn facts(&self) -> &Facts {
        &self.facts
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

fn stamp_of(directory: &Directory) -> Result<Stamp> {
    let text = directory.texts(Tag::ImageDescription)?.pop().unwrap_or_default();
    if let Some(version) = version(&text).filter(|&version| version > stamp::VERSION) {
        return Err(Error::input(format!(
            "this recording is of version {version}, which needs a newer fluocount"
        )));
    }
    let is_sane = |stamp: &Stamp| {
        Layout::check_size(1, 1, stamp.planes).is_ok()
            && Gap::total(&stamp.gaps_before) <= LONGEST_GAP.min(stamp.frame)
            && stamp.frame <= i64::MAX as u64
    };
    let stamp = serde_json::from_str(&text).ok().filter(is_sane);
    stamp.ok_or_else(|| damaged("the page's description cannot be read"))
}

fn channels_of(pixels: &Pixels) -> Vec<ChannelId> {
    let Pixels::Channels(all) = pixels else { return Vec::new() };
    all.iter().map(|(number, name)| ChannelId { number: *number, name: name.clone() }).collect()
}

/// Whether converting with this matrix stays within 32 bits.
fn is_sane(matrix: &YuvMatrix) -> bool {
    let gains = [matrix.luma_gain, matrix.red_v, matrix.green_u, matrix.green_v, matrix.blue_u];
    let most = 3 << YuvMatrix::FRACTION_BITS;
    (0..=255).contains(&matrix.black) && gains.iter().all(|gain| (-most..=most).contains(gain))
}

fn read(stamp: &Stamp, planes: &[Recipe], loan: Loan) -> Result<Frame> {
    let plane = planes[0].layout()?;
    if planes.iter().any(|other| other.layout().ok().as_ref() != Some(&plane)) {
        return Err(damaged("the planes of a frame differ in size or depth"));
    }
    let mut layout = plane.clone();
    layout.bits = stamp.bits.clamp(1, layout.sample.bits());
    layout.depth = planes.len();
    layout.plane_stride = plane.byte_len as isize;
    layout.byte_len *= planes.len();
    if let Pixels::Yuv(matrix) = stamp.pixels {
        let (u_origin, v_origin) = (plane.offset(0, 0, 0, 1), plane.offset(0, 0, 0, 2));
        let (pixel_stride, row_stride, shift_x, shift_y) = (1, plane.row_stride, 0, 0);
        let chroma =
            Chroma { u_origin, v_origin, pixel_stride, row_stride, shift_x, shift_y, matrix };
        layout.model = Model::Yuv(chroma);
    }
    let mut buffer = loan.buffer(layout)?;
    for (recipe, bytes) in planes.iter().zip(buffer.bytes_mut().chunks_mut(plane.byte_len)) {
        recipe.fill(bytes)?;
    }
    Ok(buffer.into())
}
