//! Describes the series of a recording: their names, channels and calibration.

use super::axes::{Coordinate, Grid, SeriesKey};
use super::files::StackFiles;
use super::index::Plane;
use crate::error::{Error, Result};
use crate::formats::channels::numbered;
use crate::formats::dataset::{ReadOptions, SeriesSize};
use crate::formats::planes::{Series, SeriesForm, StoredChannel, StoredSample};
use crate::formats::schedule::PlaneAddress;
use crate::formats::tiff::json_notes::JsonNotes;
use crate::formats::units::micrometres;
use crate::frame::Sample;
use crate::location::SeriesLabel;
use crate::settings::find_channel;

/// Every series has them all, so their number multiplies.
const MOST_CHANNELS: usize = 256;

/// What `--channel` counts as one channel: a grey one, or one colour of a colour one.
pub(super) struct ChannelPart {
    /// The place among the grid's channels.
    pub channel: u64,
    /// The place in a pixel.
    pub sample: usize,
}

pub(super) fn describe(
    grid: &Grid,
    files: &mut StackFiles,
    options: &ReadOptions,
) -> Result<(Vec<Series>, Vec<ChannelPart>)> {
    if grid.channels.len() > MOST_CHANNELS {
        return Err(Error::input(format!("it has over {MOST_CHANNELS} channels")));
    }
    let summary = files.summary();
    if summary.has_overlapping_tiles() && grid.series.len() > 1 {
        options.notices.once("each tile is a series, so what lies where they overlap counts twice");
    }
    let (mut channels, mut parts) = (Vec::new(), Vec::new());
    for ((coordinate, first), channel) in grid.channels.iter().zip(0..) {
        let stored = stored_channel(coordinate, first, &first.notes(files), &summary);
        let own = if first.pixel_bytes == 3 { stored.colors().to_vec() } else { vec![stored] };
        parts.extend((0..own.len()).map(|sample| ChannelPart { channel, sample }));
        channels.extend(own);
    }
    // Two cameras can differ in size, so the channel that the run uses decides.
    let names = Vec::from_iter(channels.iter().map(|channel| channel.name.clone()));
    let used = options.channels.first().map(|it| find_channel(&numbered(names.len(), &names), it));
    let used = parts[used.and_then(Result::ok).unwrap_or(0)].channel;

    let series = grid.series.iter().enumerate().map(|(series, own)| {
        let (channel, first) = *own.firsts.iter().find(|it| it.0 == used).unwrap_or(&own.firsts[0]);
        let notes = first.notes(files);
        let mut calibration = notes.details().or(summary.details()).calibration;
        let mut focus =
            |z| grid.planes.get(&PlaneAddress { series, channel, z, t: 0 })?.notes(files).focus();
        if let Some((top, bottom)) = focus(own.slices - 1).zip(focus(0)) {
            let step = micrometres((top - bottom).abs() / (own.slices - 1) as f64, "um");
            calibration.plane_spacing = calibration.plane_spacing.or(step);
        }
        let form = SeriesForm {
            width: first.width as usize,
            height: first.height as usize,
            size: SeriesSize { slices: own.slices, times: grid.times },
            stored_frames: u64::MAX,
            is_color: grid.channels.len() == 1 && parts.len() == 3,
            channels: channels.clone(),
            calibration,
            interval_s: summary.interval_s(),
        };
        Series { label: label(&own.key, &notes, grid.series.len() > 1), form: Ok(form) }
    });
    Ok((series.collect(), parts))
}

/// Before version 3.2 an axis could not hold a name.
fn stored_channel(
    coordinate: &Coordinate,
    first: &Plane,
    notes: &JsonNotes,
    summary: &JsonNotes,
) -> StoredChannel {
    let name = match coordinate {
        Coordinate::Text(name) => Some(name.clone()),
        Coordinate::Number(number) => {
            let listed = || summary.channel_names().get(usize::try_from(*number).ok()?)?.clone();
            listed().or_else(|| notes.channel_name().map(Into::into))
        }
    };
    StoredChannel {
        name: name.filter(|name| !name.is_empty()),
        sample: StoredSample::Plain(if first.pixel_bytes == 2 { Sample::U16 } else { Sample::U8 }),
        bits: first.bits.map(u32::from).or(notes.details().or(summary.details()).bits),
    }
}

/// Such as `Pos2`, or `row=0 column=-1`.
fn label(key: &SeriesKey, notes: &JsonNotes, has_others: bool) -> SeriesLabel {
    let (mut words, mut well) = (Vec::new(), None);
    for (axis, coordinate) in key {
        match (axis.as_str(), coordinate) {
            ("well", Coordinate::Text(name)) => well = Some(name.clone()),
            ("position", Coordinate::Text(name)) => words.push(name.clone()),
            ("position", _) => words.extend(notes.position_name().map(String::from)),
            _ if !has_others => {}
            (_, Coordinate::Text(text)) => words.push(format!("{axis}={text}")),
            (_, Coordinate::Number(number)) => words.push(format!("{axis}={number}")),
        }
    }
    let name = words.join(" ");
    // Micro-Manager's plate tool names its positions so.
    let well = well.as_deref().or_else(|| Some(name.split_once("-Site_")?.0));
    SeriesLabel::new(Some(&name), well)
}
