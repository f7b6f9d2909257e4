//! Turns an ND2 file's metadata into series, the same way for all its versions.

use openreadout_nd2::meta::{planes_from_lv, unwrap_root};
use openreadout_nd2::{Attributes, FrameLayout, Loop, LoopKind};
use serde_json::Value;

use super::phases::loops_of_parts;
use crate::error::{Error, Result};
use crate::formats::dataset::SeriesSize;
use crate::formats::planes::{
    MOST_SERIES, PlaneAt, Series, SeriesForm, StoredChannel, StoredSample, scan_refusal,
};
use crate::formats::units::{micrometres, seconds};
use crate::frame::{Calibration, Sample};
use crate::location::SeriesLabel;
use crate::notice::Notices;

/// A frame whose number lies further than this beyond the count of frames is damage.
const MOST_MISSING_FRAMES: usize = 100_000;

/// The decoded metadata. What a file lacks is `Null`.
pub(super) struct Documents {
    pub attributes: Attributes,
    pub experiment: Value,
    /// The first frame's metadata, which describes the channels.
    pub picture: Value,
    pub calibration: Value,
}

/// Where a channel's samples are.
#[derive(Clone, Copy)]
pub(super) struct Component {
    /// Which of the frame's pictures, each of which is grey or in colour.
    pub picture: usize,
    /// For a picture in colour: 0, 1 or 2 for red, green or blue.
    pub color: Option<usize>,
    /// Its place among all the samples of a pixel.
    pub in_pixel: usize,
}

pub(super) struct Experiment {
    parts: Vec<Part>,
    /// What all series have in common. Each part has its own size, spacing and interval.
    form: SeriesForm,
    /// One for each channel.
    pub components: Vec<Component>,
}

/// Consecutive frames that one nest of loops places. Each of its positions is a series.
struct Part {
    loops: Vec<Loop>,
    layout: FrameLayout,
    first_frame: u32,
    first_series: usize,
}

impl Part {
    fn size(&self) -> SeriesSize {
        SeriesSize { slices: self.layout.z_count.into(), times: self.layout.t_count.into() }
    }
}

fn parts(experiment: &Value, frame_count: u32, notices: &Notices) -> Result<Vec<Part>> {
    let (mut parts, mut first_frame, mut first_series) = (Vec::new(), 0u32, 0);
    for loops in loops_of_parts(experiment)? {
        let planned = loops.iter().try_fold(1, |frames: u32, it| frames.checked_mul(it.count));
        let end = planned.and_then(|planned| first_frame.checked_add(planned));
        let end = end.ok_or_else(|| Error::input("its loops claim over 2^32 frames"))?;
        // A stopped run may not have begun its later parts.
        if first_frame < frame_count.max(1) {
            let layout = FrameLayout::from_loops(&loops, frame_count - first_frame);
            let next_series = first_series + layout.p_count as usize;
            parts.push(Part { loops, layout, first_frame, first_series });
            first_series = next_series;
        }
        first_frame = end;
    }
    if first_series as u64 > MOST_SERIES {
        return Err(Error::input(format!("it claims {first_series} positions")));
    }
    if !parts[0].loops.is_empty() && first_frame != frame_count {
        notices.once(match first_frame > frame_count {
            true => "an ND2 file has fewer frames than were planned, as after a stop",
            false => "an ND2 file has more frames than its loops place; those are left out",
        });
    }
    Ok(parts)
}

impl Experiment {
    pub fn new(documents: &Documents, notices: &Notices) -> Result<Self> {
        let Documents { attributes, experiment, picture, calibration } = documents;
        let (first, calibration) = (unwrap_root(picture), unwrap_root(calibration));
        match ["ePictureXAxis", "ePictureYAxis"].map(|key| first[key].as_u64()) {
            [Some(2), _] | [_, Some(2)] => return Err(scan_refusal("a line scan")),
            [_, Some(3)] => return Err(scan_refusal("an xz scan")),
            _ => {}
        }
        let parts = parts(experiment, attributes.frame_count, notices)?;
        let pixel_size = [first, calibration].into_iter().find_map(|document| {
            let width = document["dCalibration"].as_f64();
            let width = micrometres(width.filter(|_| document["bCalibrated"] != false)?, "um")?;
            let height = document["dAspect"].as_f64().and_then(|it| micrometres(width * it, "um"));
            Some([width, height.unwrap_or(width)])
        });
        let (channels, components) = channels(attributes, picture)?;
        let form = SeriesForm {
            width: attributes.width as usize,
            height: attributes.height as usize,
            size: parts[0].size(),
            stored_frames: 0,
            is_color: channels.len() == 3 && components[0].color.is_some(),
            channels,
            calibration: Calibration { pixel_size, plane_spacing: None },
            interval_s: None,
        };
        Ok(Self { parts, form: form.checked()?, components })
    }

    pub fn sample_bytes(&self) -> usize {
        self.form.channels[0].sample.bytes()
    }

    /// The frame's place in the file.
    pub fn frame_number(&self, at: PlaneAt) -> u32 {
        let part = &self.parts[self.parts.partition_point(|it| it.first_series <= at.series) - 1];
        let position = (at.series - part.first_series) as u32;
        part.first_frame + part.layout.frame_index(position, at.t as u32, at.z as u32)
    }

    /// `stored` has the numbers of the frames that the file holds.
    pub fn series(&self, stored: impl ExactSizeIterator<Item = u32>) -> Vec<Series> {
        let most_frames = stored.len() + MOST_MISSING_FRAMES;
        let count = self.parts.iter().map(|part| part.layout.p_count as usize).sum();
        let mut stored_frames = vec![0; count];
        for number in stored.filter(|&number| (number as usize) < most_frames) {
            let part = &self.parts[self.parts.partition_point(|it| it.first_frame <= number) - 1];
            if u64::from(number - part.first_frame) < part.layout.frames() {
                let (position, t, z) = part.layout.coords(number - part.first_frame);
                let known = &mut stored_frames[part.first_series + position as usize];
                *known = (u64::from(t) * part.size().slices + u64::from(z) + 1).max(*known);
            }
        }
        let mut series = Vec::new();
        for part in &self.parts {
            let loops = || part.loops.iter();
            let mut form = SeriesForm { size: part.size(), ..self.form.clone() };
            form.calibration.plane_spacing =
                loops().find_map(|it| micrometres(it.z_step_um?, "um"));
            form.interval_s = loops().find_map(interval_s);
            let positions = loops().find(|it| it.kind == LoopKind::XyPositionLoop);
            for index in 0..part.layout.p_count as usize {
                let name = positions.and_then(|it| it.positions.get(index)?.pos_name.as_deref());
                let form =
                    SeriesForm { stored_frames: stored_frames[series.len()], ..form.clone() };
                series.push(Series { label: SeriesLabel::new(name, None), form: Ok(form) });
            }
        }
        series
    }
}

/// The period of a time loop, if all its phases have the same.
fn interval_s(time_loop: &Loop) -> Option<f64> {
    let period = time_loop.period_ms.filter(|&period| period > 0.0)?;
    let is_even = time_loop.periods.iter().all(|phase| phase.period_ms == Some(period));
    seconds(period, "ms").filter(|_| is_even)
}

/// `ePixelType` has the values of Nikon's own library, `limnd2`. Old files lack it.
fn sample(attributes: &Attributes) -> Result<StoredSample> {
    const SIGNED: i64 = 0;
    const UNSIGNED: i64 = 1;
    const FLOAT: i64 = 2;
    Ok(StoredSample::Plain(match (attributes.pixel_kind, attributes.bits_in_memory) {
        (Some(SIGNED), 8) => Sample::I8,
        (Some(SIGNED), 16) => Sample::I16,
        (Some(SIGNED), 32) => Sample::I32,
        (Some(UNSIGNED), 32) => Sample::U32,
        (Some(FLOAT), 16) => return Ok(StoredSample::Half),
        (_, 8) => Sample::U8,
        (_, 16) => Sample::U16,
        (_, 32) => Sample::F32,
        (_, bits) => return Err(StoredSample::refusal(format_args!("{bits}-bit"))),
    }))
}

fn channels(
    attributes: &Attributes,
    picture: &Value,
) -> Result<(Vec<StoredChannel>, Vec<Component>)> {
    let sample = sample(attributes)?;
    let count = attributes.components as usize;
    if count > 4096 {
        return Err(Error::input(format!("it claims {count} samples in each pixel")));
    }
    let pictures = planes_from_lv(picture).into_iter();
    let mut pictures = Vec::from_iter(pictures.map(|it| (it.description, it.component_count)));
    let described: u64 = pictures.iter().map(|(_, samples)| u64::from(*samples)).sum();
    if described != count as u64 {
        pictures = vec![(None, attributes.components)];
    }
    let (mut channels, mut components) = (Vec::new(), Vec::new());
    for (picture, (name, samples)) in pictures.into_iter().enumerate() {
        let channel = StoredChannel { name, sample, bits: Some(attributes.bits_significant) };
        let start = components.len();
        if samples == 3 && described == count as u64 {
            channels.extend(channel.colors());
            // Blue comes first in a pixel.
            let component = |it| Component { picture, color: Some(it), in_pixel: start + 2 - it };
            components.extend((0..3).map(component));
        } else {
            channels.extend(vec![channel; samples as usize]);
            let component = |it| Component { picture, color: None, in_pixel: start + it };
            components.extend((0..samples as usize).map(component));
        }
    }
    Ok((channels, components))
}
