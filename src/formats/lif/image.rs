//! One image of a LIF file: an array whose axes each have a stride in bytes.
//!
//! Wavelengths become channels. Tiles, and any other axes besides x, y, z and t, divide the image into
//! parts, each of which is a series.

use openreadout_lif::{Axis, ChannelDesc, DimensionDesc, ImageNode, MemoryBlock};

use crate::error::{Error, Result};
use crate::formats::dataset::SeriesSize;
use crate::formats::input::CUT_SHORT;
use crate::formats::planes::{
    Interleaved, PlaneAt, SeriesForm, StoredChannel, StoredSample, scan_refusal,
};
use crate::formats::units::{micrometres, seconds};
use crate::frame::{Calibration, Sample};

const EXCITATION: Axis = Axis::Other(9);
/// More than any file holds. Within this, no offset can overflow.
const MOST_BYTES: u64 = 1 << 50;
/// Time stamps count tenths of a microsecond from the year 1601. This is the year 2001, from which
/// a float keeps their precision.
const STAMP_OF_2001: u64 = 126_227_808_000_000_000;

pub(super) struct LifImage {
    pub parts: u64,
    form: SeriesForm,
    /// Where the pixels begin in the file, and how many bytes of them are there.
    start: u64,
    len: u64,
    /// How many bytes there should be.
    full_len: u64,
    channel_offsets: Vec<u64>,
    /// The strides of x, y, z and t.
    strides: [u64; 4],
    /// The count and stride of each axis that makes parts, the fastest first.
    part_axes: Vec<(u64, u64)>,
    /// In the order in which the planes are stored.
    stamps: Vec<u64>,
}

impl LifImage {
    pub fn new(mut node: ImageNode, block: Option<&MemoryBlock>, file_len: u64) -> Result<Self> {
        if node.flim.is_some() {
            return Err(Error::input("this is FLIM data, which holds photons and no picture"));
        }
        node.dimensions.retain(|it| it.count != 1);
        node.dimensions.sort_by_key(|it| it.bytes_inc);
        let has = |axis| node.dim(axis).is_some();
        match (has(Axis::X), has(Axis::Y), has(Axis::Z)) {
            (true, true, _) => {}
            (true, false, true) => return Err(scan_refusal("an xz scan")),
            (false, true, true) => return Err(scan_refusal("a yz scan")),
            (false, false, _) => return Err(scan_refusal("a point scan")),
            _ => return Err(scan_refusal("a line scan")),
        }
        let full_len = check_strides(&node)?;
        let block =
            block.ok_or_else(|| Error::input(format!("its pixels are missing: {CUT_SHORT}")))?;

        let (channels, channel_offsets, is_color) = channels(&node)?;
        let step = |axis| node.dim(axis).and_then(|it| Some((it.step()?, it.unit.as_str())));
        let length = |axis| step(axis).and_then(|(step, unit)| micrometres(step, unit));
        let form = SeriesForm {
            width: node.count(Axis::X) as usize,
            height: node.count(Axis::Y) as usize,
            size: SeriesSize {
                slices: node.count(Axis::Z).into(),
                times: node.count(Axis::T).into(),
            },
            stored_frames: 0,
            channels,
            is_color,
            calibration: Calibration {
                pixel_size: length(Axis::X).zip(length(Axis::Y)).map(Into::into),
                plane_spacing: length(Axis::Z),
            },
            interval_s: step(Axis::T)
                .and_then(|(step, unit)| seconds(step, unit))
                .filter(|&it| it > 0.0),
        }
        .checked()?;

        let own = [Axis::X, Axis::Y, Axis::Z, Axis::T, Axis::Lambda, EXCITATION];
        let others = node.dimensions.iter().filter(|it| !own.contains(&it.axis));
        let part_axes = Vec::from_iter(others.map(|it| (u64::from(it.count), it.bytes_inc)));
        let parts: u64 = part_axes.iter().map(|(count, _)| count).product();
        let len = block.data_len.min(file_len.saturating_sub(block.data_offset));
        let planes = (parts * form.frames()).saturating_mul(channel_offsets.len() as u64);
        let mut stamps = std::mem::take(&mut node.timestamps);
        // There is one for each plane, or for each of several planes. Any other number has no meaning.
        if !planes.is_multiple_of(stamps.len() as u64) || (stamps.len() as u64) < form.size.times {
            stamps.clear();
        }
        Ok(Self {
            // Parts that the file has no room for share one row.
            parts: parts.min(len / (form.width * form.height) as u64 + 1),
            form,
            start: block.data_offset,
            len,
            full_len: full_len.max(node.memory_size),
            channel_offsets,
            strides: [Axis::X, Axis::Y, Axis::Z, Axis::T].map(|axis| node.inc(axis)),
            part_axes,
            stamps,
        })
    }

    pub fn form(&self, part: u64) -> SeriesForm {
        let [.., z_stride, t_stride] = self.strides;
        let SeriesSize { slices, times } = self.form.size;
        // How many steps along an axis begin within the bytes that are there.
        let steps = |from: u64, stride: u64, count: u64| {
            self.len.saturating_sub(from).div_ceil(stride.max(1)).min(count)
        };
        let first = self.offset(part, 0, 0);
        let stored_frames = steps(first, t_stride, times).checked_sub(1).map_or(0, |last_time| {
            last_time * slices + steps(first + last_time * t_stride, z_stride, slices)
        });
        SeriesForm { stored_frames, ..self.form.clone() }
    }

    /// Where a frame begins among the image's bytes.
    fn offset(&self, mut part: u64, t: u64, z: u64) -> u64 {
        let mut offset = z * self.strides[2] + t * self.strides[3];
        for (count, stride) in &self.part_axes {
            offset += part % count * stride;
            part /= count;
        }
        offset
    }

    /// Where in the file the channels lie: in one picture if they share their pixels, or else one each.
    pub fn pictures(
        &self,
        part: u64,
        at: PlaneAt,
        channels: &[usize],
    ) -> Result<Vec<(u64, Interleaved)>> {
        let offsets = Vec::from_iter(channels.iter().map(|&it| self.channel_offsets[it]));
        let picture = |offsets: &[u64]| {
            let first = offsets.iter().copied().min().unwrap_or(0);
            let pixels = Interleaved {
                width: self.form.width,
                height: self.form.height,
                sample_bytes: self.form.channels[channels[0]].sample.bytes(),
                pixel_stride: self.strides[0] as usize,
                row_stride: self.strides[1] as usize,
                offsets: offsets.iter().map(|offset| (offset - first) as usize).collect(),
            };
            let start = self.offset(part, at.t, at.z) + first;
            match start + pixels.span(pixels.height) as u64 <= self.len {
                true => Ok((self.start + start, pixels)),
                false => Err(Error::input(format!("this frame is not whole: {CUT_SHORT}"))),
            }
        };
        offsets.chunks(if self.form.is_color { 3 } else { 1 }).map(picture).collect()
    }

    pub fn time_s(&self, part: u64, at: PlaneAt, channel: usize) -> Option<f64> {
        let offset = self.offset(part, at.t, at.z) + self.channel_offsets[channel];
        let index = u128::from(offset) * self.stamps.len() as u128 / u128::from(self.full_len);
        Some(self.stamps.get(index as usize)?.checked_sub(STAMP_OF_2001)? as f64 / 1e7)
    }
}

/// Makes sure that no two samples of a channel overlap, and that x is the fastest axis. Gives the
/// bytes that the axes span. The axes are sorted by their strides.
fn check_strides(node: &ImageNode) -> Result<u64> {
    let sizes = node.channels.iter().map(|it| sample(it).map(|it| it.bytes() as u64));
    let mut len = sizes.collect::<Result<Vec<_>>>()?.into_iter().max().unwrap_or(1);
    for (index, axis) in node.dimensions.iter().enumerate() {
        let is_repeat = node.dimensions[..index].iter().any(|it| it.axis == axis.axis);
        let span = axis.bytes_inc.saturating_mul(axis.count.into());
        if axis.bytes_inc < len || !(1..MOST_BYTES).contains(&span) || is_repeat {
            let DimensionDesc { count, bytes_inc, .. } = axis;
            return Err(Error::input(format!(
                "its {} axis, of {count} steps of {bytes_inc} bytes, does not fit the others",
                axis.axis.name()
            )));
        }
        len = span;
    }
    if node.inc(Axis::X) > node.inc(Axis::Y)
        || node.channels.iter().any(|it| it.bytes_inc > MOST_BYTES)
    {
        return Err(Error::input("its pixels are not stored in rows"));
    }
    Ok(len)
}

fn sample(channel: &ChannelDesc) -> Result<StoredSample> {
    Ok(match (channel.data_type, channel.resolution_bits) {
        (0, 1..=8) => StoredSample::Plain(Sample::U8),
        (0, 9..=16) => StoredSample::Plain(Sample::U16),
        (0, 17..=32) => StoredSample::Plain(Sample::U32),
        (1, 16) => StoredSample::Half,
        (1, 32) => StoredSample::Plain(Sample::F32),
        (_, bits) => return Err(StoredSample::refusal(format_args!("{bits}-bit"))),
    })
}

/// The channels, their offsets, and whether they are the red, green and blue of one picture.
fn channels(node: &ImageNode) -> Result<(Vec<StoredChannel>, Vec<u64>, bool)> {
    let mut own = Vec::from_iter(&node.channels);
    let spectra = [Axis::Lambda, EXCITATION].map(|axis| node.dim(axis));
    let tags = Vec::from_iter(own.iter().map(|it| it.channel_tag));
    let is_color = matches!(tags[..], [1, 2, 3] | [3, 2, 1])
        && own[2].bytes_inc < node.inc(Axis::X)
        && spectra.iter().all(Option::is_none);
    if is_color {
        own.sort_by_key(|it| it.channel_tag);
    }
    let mut all = Vec::new();
    for channel in own {
        // Without a dye, LAS X shows a channel by its colour.
        let color = Some(channel.lut_name.clone()).filter(|it| !it.is_empty());
        let (name, bits) = (channel.dye_name.clone().or(color), Some(channel.resolution_bits));
        all.push((StoredChannel { name, sample: sample(channel)?, bits }, channel.bytes_inc));
    }
    for spectrum in spectra.into_iter().flatten() {
        if all.len() * spectrum.count as usize > 4096 {
            return Err(Error::input("this spectral scan has over 4096 channels"));
        }
        let is_alone = all.len() == 1;
        let at_step = |(channel, offset): &(StoredChannel, u64), step: u32| {
            let wavelength = micrometres(spectrum.coordinate(step), &spectrum.unit);
            let name =
                wavelength.map(|wavelength| match channel.name.as_ref().filter(|_| !is_alone) {
                    Some(name) => format!("{name} {:.0}nm", wavelength * 1e3),
                    None => format!("{:.0}nm", wavelength * 1e3),
                });
            (StoredChannel { name, ..*channel }, offset + u64::from(step) * spectrum.bytes_inc)
        };
        let steps =
            all.iter().flat_map(|it| (0..spectrum.count).map(move |step| at_step(it, step)));
        all = steps.collect();
    }
    let (channels, offsets) = all.into_iter().unzip();
    Ok((channels, offsets, is_color))
}
