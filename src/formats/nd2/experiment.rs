//! Turns an ND2 file's metadata into series, the same way for all its versions.

use openreadout_nd2::meta::{loops_from_lv, planes_from_lv, unwrap_root};
use openreadout_nd2::{Attributes, FrameLayout, Loop, LoopKind};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::formats::dataset::SeriesSize;
use crate::formats::planes::{
    MOST_SERIES, PlaneAt, Series, SeriesForm, StoredChannel, StoredSample, scan_refusal,
};
use crate::formats::units::{micrometres, seconds};
use crate::frame::{Calibration, Sample};
use crate::notice::Notices;
use crate::result::SeriesLabel;

/// A frame whose number lies further than this beyond the count of frames is damage.
const MOST_MISSING_FRAMES: usize = 100_000;

/// The decoded metadata. What a file lacks is `Null`.
pub(super) struct Documents {
    pub attributes: Attributes,
    pub experiment: Value,
    /// Of the first frame, with the channels.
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
    layout: FrameLayout,
    loops: Vec<Loop>,
    form: SeriesForm,
    /// One for each channel.
    pub components: Vec<Component>,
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
        let loops = loops_from_lv(experiment);
        let planned = loops.iter().try_fold(1, |frames: u32, it| frames.checked_mul(it.count));
        let planned = planned.ok_or_else(|| Error::input("its loops claim over 2^32 frames"))?;
        if !loops.is_empty() && planned != attributes.frame_count {
            notices.once(match planned > attributes.frame_count {
                true => "an ND2 file has fewer frames than were planned, as after a stop",
                false => "an ND2 file has more frames than its loops place; those are left out",
            });
        }
        let layout = FrameLayout::from_loops(&loops, attributes.frame_count);
        if u64::from(layout.p_count) > MOST_SERIES {
            return Err(Error::input(format!("it claims {} positions", layout.p_count)));
        }

        let pixel_size = [first, calibration].into_iter().find_map(|document| {
            let side = document["dCalibration"].as_f64();
            micrometres(side.filter(|_| document["bCalibrated"] != false)?, "um")
        });
        let plane_spacing = loops.iter().find_map(|it| micrometres(it.z_step_um?, "um"));
        let (channels, components) = channels(attributes, picture)?;
        let form = SeriesForm {
            width: attributes.width as usize,
            height: attributes.height as usize,
            size: SeriesSize { slices: layout.z_count.into(), times: layout.t_count.into() },
            stored_frames: 0,
            is_color: channels.len() == 3 && components[0].color.is_some(),
            channels,
            calibration: Calibration { pixel_size: pixel_size.map(|it| [it; 2]), plane_spacing },
            interval_s: loops.iter().find_map(interval_s),
        };
        Ok(Self { layout, loops, form: form.checked()?, components })
    }

    pub fn sample_bytes(&self) -> usize {
        self.form.channels[0].sample.bytes()
    }

    /// The frame's place in the file.
    pub fn frame_number(&self, at: PlaneAt) -> u32 {
        self.layout.frame_index(at.series as u32, at.t as u32, at.z as u32)
    }

    /// `stored` has the numbers of the frames that the file holds.
    pub fn series(&self, stored: impl ExactSizeIterator<Item = u32>) -> Vec<Series> {
        let end = self.layout.frames().min((stored.len() + MOST_MISSING_FRAMES) as u64);
        let mut stored_frames = vec![0; self.layout.p_count as usize];
        for number in stored.filter(|&number| u64::from(number) < end) {
            let (position, t, z) = self.layout.coords(number);
            let known = &mut stored_frames[position as usize];
            *known = (u64::from(t) * self.form.size.slices + u64::from(z) + 1).max(*known);
        }
        let positions = self.loops.iter().find(|it| it.kind == LoopKind::XyPositionLoop);
        let name = |index: usize| positions?.positions.get(index)?.pos_name.as_deref();
        let series = stored_frames.into_iter().enumerate().map(|(index, stored_frames)| Series {
            label: SeriesLabel::new(name(index), None),
            form: Ok(SeriesForm { stored_frames, ..self.form.clone() }),
        });
        series.collect()
    }
}

/// The period of a time loop, if all its phases have the same.
fn interval_s(time_loop: &Loop) -> Option<f64> {
    let period = time_loop.period_ms.filter(|&period| period > 0.0)?;
    let is_even = time_loop.periods.iter().all(|phase| phase.period_ms == Some(period));
    seconds(period, "ms").filter(|_| is_even)
}

fn channels(
    attributes: &Attributes,
    picture: &Value,
) -> Result<(Vec<StoredChannel>, Vec<Component>)> {
    let sample = StoredSample::Plain(match attributes.bits_in_memory {
        8 => Sample::U8,
        16 => Sample::U16,
        32 => Sample::F32,
        bits => return Err(StoredSample::refusal(format_args!("{bits}-bit"))),
    });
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
