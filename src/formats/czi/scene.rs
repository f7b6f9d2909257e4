//! Sorts a CZI file's subblocks into series, channels and planes.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use openreadout_czi::{CziFile, DirectoryEntry, ImageXml, PixelTypeId};

use super::subblock::{pixel_form, stored_size};
use crate::error::{Error, Result};
use crate::formats::dataset::SeriesSize;
use crate::formats::planes::{MOST_SERIES, PlaneAt, Series, SeriesForm, StoredChannel};
use crate::formats::units::micrometres;
use crate::frame::Calibration;
use crate::location::SeriesLabel;

/// The axes within a series. Any other, such as a light sheet's view, makes several series.
const OWN_AXES: &str = "XYZCTM";
/// A series has at most so many frames for each that is stored. More can only come from damage.
const MOST_SPARSE: u64 = 1024;

fn range(entry: &DirectoryEntry, axis: char) -> Range<i64> {
    let (start, size) = entry.dim(axis).map_or((0, 1), |it| (it.start, it.size.max(1)));
    start.into()..i64::from(start) + i64::from(size)
}

/// The range of places that the subblocks have along an axis.
pub(super) fn span<'a>(
    entries: impl Iterator<Item = &'a DirectoryEntry>,
    axis: char,
) -> Range<i64> {
    join(entries.map(|entry| range(entry, axis)))
}

fn join(ranges: impl Iterator<Item = Range<i64>>) -> Range<i64> {
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

/// The channels of the whole file, so that each has one number in all scenes.
pub(super) struct Channels {
    all: Vec<StoredChannel>,
    pub places: Vec<ChannelPlace>,
}

#[derive(Clone, Copy)]
pub(super) struct ChannelPlace {
    /// On the file's axis of channels.
    pub c: i64,
    pub pixel_type: PixelTypeId,
    /// For a picture in colour: 0, 1 or 2 for red, green or blue.
    pub color: Option<usize>,
}

impl Channels {
    pub fn of(entries: &[DirectoryEntry], xml: &ImageXml) -> Result<Self> {
        let mut types = BTreeMap::new();
        for entry in entries {
            for c in range(entry, 'C').take(4097) {
                types.entry(c).or_insert(entry.pixel_type);
            }
        }
        let mut channels = Self { all: Vec::new(), places: Vec::new() };
        for (c, pixel_type) in types {
            let described = usize::try_from(c).ok().and_then(|index| xml.channels.get(index));
            let name = described.and_then(|it| it.channel_name.clone().or(it.fluor.clone()));
            let (sample, samples) = pixel_form(pixel_type)?;
            let channel = StoredChannel { name, sample, bits: xml.component_bit_count };
            let place = |color| ChannelPlace { c, pixel_type, color };
            if samples == 1 {
                channels.all.push(channel);
                channels.places.push(place(None));
            } else {
                channels.all.extend(channel.colors());
                channels.places.extend((0..3).map(Some).map(place));
            }
        }
        Ok(channels)
    }
}

/// Where a part of a plane is stored.
#[derive(Clone, Copy)]
pub(super) struct TileEntry {
    /// The t, z and c of the plane.
    place: [i64; 3],
    /// The subblock's place in the file's directory.
    pub entry: usize,
    /// Which of the subblock's planes it is. Most have one.
    pub plane: usize,
    /// How many pixels it has.
    area: u64,
}

/// The subblocks of one series.
#[derive(Default)]
pub(super) struct Scene {
    /// Width and height.
    pub size: [usize; 2],
    pub first_t: i64,
    first_z: i64,
    /// The top left corner, in stored pixels.
    origin: [i64; 2],
    /// Stored pixels for each one of the file's coordinates, along x and y. Nearly always 1.
    scale: [f64; 2],
    /// Sorted by plane, and within a plane with the topmost last.
    tiles: Vec<TileEntry>,
    /// How many tiles the best covered plane has, and how many pixels they hold.
    full_plane: (usize, u64),
}

/// What tells one series from another: the scene, the places on further axes, and the stored size
/// if the subblock is not at the scale of the file's coordinates.
type SeriesKey = (i32, Vec<(char, i32)>, Option<[usize; 2]>);

pub(super) fn scenes(
    file: &CziFile,
    xml: &ImageXml,
    channels: &Channels,
) -> Result<Vec<(Series, Scene)>> {
    let is_exact = |entry: &DirectoryEntry| scale(entry) == [1.0; 2];
    let plane_set = |entry: &DirectoryEntry| (entry.index('S'), entry.index('C'));
    let exact: HashSet<_> = file.entries.iter().filter(|it| is_exact(it)).map(plane_set).collect();
    let mut groups = BTreeMap::<SeriesKey, Vec<usize>>::new();
    for (index, entry) in file.entries.iter().enumerate() {
        // Older files do not mark the coarser levels of a pyramid.
        if !is_exact(entry) && (entry.pyramid_type != 0 || exact.contains(&plane_set(entry))) {
            continue;
        }
        let others = entry.dimensions.iter().filter(|it| it.dimension != 'S' && it.start != 0);
        let others = others.filter(|it| !OWN_AXES.contains(it.dimension));
        let mut others = Vec::from_iter(others.map(|it| (it.dimension, it.start)));
        others.sort_unstable();
        let key = (entry.index('S'), others, (!is_exact(entry)).then(|| stored_size(entry)));
        groups.entry(key).or_default().push(index);
    }
    if groups.len() as u64 > MOST_SERIES {
        return Err(Error::input(format!("it claims {} scenes", groups.len())));
    }
    let series = groups.into_iter().map(|(key, indices)| {
        let label = label(&key, xml);
        match Scene::new(file, &indices) {
            Ok(scene) => (Series { label, form: scene.form(xml, channels) }, scene),
            Err(error) => (Series { label, form: Err(error) }, Scene::default()),
        }
    });
    Ok(series.collect())
}

fn scale(entry: &DirectoryEntry) -> [f64; 2] {
    ['X', 'Y'].map(|axis| {
        entry
            .dim(axis)
            .map_or(1.0, |it| f64::from(it.stored_size.max(1)) / f64::from(it.size.max(1)))
    })
}

fn label((scene, others, _): &SeriesKey, xml: &ImageXml) -> SeriesLabel {
    let described = u32::try_from(*scene).ok().and_then(|index| xml.scenes.get(&index));
    let places = others.iter().map(|(axis, place)| format!("{axis}={place}"));
    let name = described.and_then(|it| it.scene_name.clone()).into_iter().chain(places);
    // Regions that are not on a plate have a shape too, without a row.
    let well = described.filter(|it| it.row_index.is_some_and(|row| row > 0));
    SeriesLabel::new(
        Some(&Vec::from_iter(name).join(" ")),
        well.and_then(|it| it.well_name.as_deref()),
    )
}

impl Scene {
    fn new(file: &CziFile, indices: &[usize]) -> Result<Self> {
        let entries = || indices.iter().map(|&index| &file.entries[index]);
        let mut scene = Self {
            first_t: span(entries(), 'T').start,
            first_z: span(entries(), 'Z').start,
            scale: scale(&file.entries[indices[0]]),
            ..Self::default()
        };
        let extents = [0, 1].map(|axis| {
            join(entries().map(|entry| {
                let start = scene.position(entry)[axis];
                start..start.saturating_add(stored_size(entry)[axis] as i64)
            }))
        });
        scene.origin = extents.each_ref().map(|extent| extent.start);
        scene.size = extents.map(|extent| extent.end.abs_diff(extent.start) as usize);

        // No plane takes less than a few bytes, so this bounds the list by the size of the file.
        let mut room = (file.file_len / 64).max(indices.len() as u64);
        for &index in indices {
            let entry = &file.entries[index];
            let planes = super::subblock::planes(entry);
            room = room.checked_sub(planes as u64).ok_or_else(|| {
                Error::input(format!(
                    "a subblock claims {planes} planes, more than the file can hold"
                ))
            })?;
            let area = stored_size(entry).iter().map(|&side| side as u64).product();
            let tile =
                |plane| TileEntry { place: place_of(entry, plane), entry: index, plane, area };
            scene.tiles.extend((0..planes).map(tile));
        }
        scene.tiles.sort_by_key(|tile| (tile.place, file.entries[tile.entry].index('M')));
        let planes = scene.tiles.chunk_by(|a, b| a.place == b.place).map(coverage);
        scene.full_plane = planes.max_by_key(|&(_, area)| area).unwrap_or_default();
        Ok(scene)
    }

    fn form(&self, xml: &ImageXml, channels: &Channels) -> Result<SeriesForm> {
        let last = |axis: usize| self.tiles.iter().map(|tile| tile.place[axis]).max().unwrap_or(0);
        let (times, slices) =
            ((last(0) - self.first_t + 1) as u64, (last(1) - self.first_z + 1) as u64);
        if times.saturating_mul(slices) / MOST_SPARSE > self.tiles.len() as u64 {
            return Err(Error::input(format!(
                "its directory is damaged: {} subblocks lie over {slices} slices and {times} times",
                self.tiles.len()
            )));
        }
        let length = |length: Option<f64>, scale: f64| micrometres(length? / scale, "um");
        let (scaling, [x_scale, y_scale]) = (&xml.scaling, self.scale);
        let pixel_size =
            length(scaling.distance_x, x_scale).zip(length(scaling.distance_y, y_scale));
        Ok(SeriesForm {
            width: self.size[0],
            height: self.size[1],
            size: SeriesSize { slices, times },
            stored_frames: u64::MAX,
            channels: channels.all.clone(),
            is_color: matches!(channels.places[..], [ChannelPlace { color: Some(_), .. }, _, _]),
            calibration: Calibration {
                pixel_size: pixel_size.map(Into::into),
                plane_spacing: length(scaling.distance_z, 1.0),
            },
            interval_s: xml.t_increment_s.filter(|it| it.is_finite() && *it > 0.0),
        })
    }

    fn position(&self, entry: &DirectoryEntry) -> [i64; 2] {
        [('X', self.scale[0]), ('Y', self.scale[1])]
            .map(|(axis, scale)| (f64::from(entry.index(axis)) * scale).round() as i64)
    }

    /// Where a subblock's top left pixel lies in the frame.
    pub fn corner(&self, entry: &DirectoryEntry) -> [usize; 2] {
        [0, 1].map(|axis| (self.position(entry)[axis] - self.origin[axis]) as usize)
    }

    /// Whether a plane lacks tiles that others have, as where the acquisition was stopped. Their
    /// places are not compared, since a stage does not come back to the same pixel.
    pub fn lacks_tiles(&self, plane: &[TileEntry]) -> bool {
        let (tiles, area) = coverage(plane);
        tiles < self.full_plane.0 && area < self.full_plane.1
    }

    pub fn tiles(&self, at: PlaneAt, c: i64) -> &[TileEntry] {
        let place = [self.first_t + at.t as i64, self.first_z + at.z as i64, c];
        let from = &self.tiles[self.tiles.partition_point(|tile| tile.place < place)..];
        &from[..from.partition_point(|tile| tile.place == place)]
    }
}

fn coverage(plane: &[TileEntry]) -> (usize, u64) {
    (plane.len(), plane.iter().map(|tile| tile.area).fold(0, u64::saturating_add))
}

/// The t, z and c of one of a subblock's planes. The axis that is listed first is the fastest.
fn place_of(entry: &DirectoryEntry, mut plane: usize) -> [i64; 3] {
    let mut place = [0; 3];
    for axis in entry.dimensions.iter().filter(|it| !matches!(it.dimension, 'X' | 'Y')) {
        let size = axis.size.max(1) as usize;
        if let Some(index) = "TZC".find(axis.dimension) {
            place[index] = i64::from(axis.start) + (plane % size) as i64;
            plane /= size;
        }
    }
    place
}
