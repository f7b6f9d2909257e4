//! What Micro-Manager writes besides OME-XML: a summary, an index, and JSON with every page.

use std::collections::BTreeMap;

use super::directory::{Directory, Tiff};
use super::json_notes::{JsonNotes, PAGE_JSON};
use super::pixels::PixelDetails;
use super::series::{Axes, Hyperstack, PageRun, Series, Storage};
use crate::error::Result;
use crate::formats::schedule::{PlaneAddress, Schedule};

/// The numbers that announce each block.
const INDEX_LINK_MARK: u64 = 54_773_648;
const INDEX_MARK: u64 = 3_453_623;
const SUMMARY_MARK: u64 = 2_355_492;
const MOST_BLOCK_BYTES: u64 = 64 << 20;

fn summary(tiff: &Tiff) -> Option<JsonNotes> {
    JsonNotes::parse(&block(tiff, 32, SUMMARY_MARK, 1)?)
}

/// The number after `mark` at `offset`.
fn marked(tiff: &Tiff, offset: u64, mark: u64) -> Option<u64> {
    let words = tiff.input.bytes(offset, 8).ok()?;
    (tiff.number(&words[..4]) == mark).then(|| tiff.number(&words[4..]))
}

/// The items that follow a mark and their count.
fn block(tiff: &Tiff, offset: u64, mark: u64, item_len: u64) -> Option<Vec<u8>> {
    let len =
        Some(marked(tiff, offset, mark)? * item_len).filter(|&len| len <= MOST_BLOCK_BYTES)?;
    tiff.input.bytes(offset + 8, len).ok()
}

pub(super) fn wrote(directory: &Directory) -> bool {
    directory.count(PAGE_JSON).is_some()
}

/// Whether this is a black page that fills up the last time point of a stopped run.
pub(super) fn is_blank(directory: &Directory) -> bool {
    directory.count(PAGE_JSON).is_some_and(|len| len <= 8)
        && directory.text(PAGE_JSON).starts_with("NULL")
}

/// The camera's depth and the calibration, from the first page or else the summary.
pub(super) fn details(directory: &Directory) -> PixelDetails {
    if !wrote(directory) {
        return PixelDetails::default();
    }
    let page = JsonNotes::of_page(directory).unwrap_or_default();
    page.details().or(summary(&directory.tiff).unwrap_or_default().details())
}

/// The recording as the file's own index gives it. The OME-XML is written last, so an acquisition
/// that crashed has only this.
pub(super) fn indexed(tiff: &Tiff) -> Result<Option<Hyperstack>> {
    const ENTRY_LEN: usize = 20;
    let index = marked(tiff, 8, INDEX_LINK_MARK)
        .and_then(|offset| block(tiff, offset, INDEX_MARK, ENTRY_LEN as u64))
        .unwrap_or_default();
    let mut positions = BTreeMap::<u64, Vec<IndexEntry>>::new();
    for (entry, page) in index.as_chunks::<ENTRY_LEN>().0.iter().zip(0..) {
        let [channel, z, time, position, offset] =
            std::array::from_fn(|field| tiff.number(&entry[4 * field..][..4]));
        if offset == 0 {
            break;
        }
        positions.entry(position).or_default().push(IndexEntry {
            place: [z, channel, time],
            page,
            offset,
        });
    }
    let addresses = positions.values().enumerate().flat_map(|(series, entries)| {
        entries.iter().map(move |&IndexEntry { place: [z, channel, t], page, .. }| {
            (page, PlaneAddress { series, channel, z, t })
        })
    });
    let taken = Vec::from_iter(BTreeMap::from_iter(addresses).into_values());
    let names = summary(tiff).unwrap_or_default().channel_names();
    let series = positions.into_iter().map(|(number, entries)| {
        Ok(Series { number, channel_names: names.clone(), ..series(&entries)? })
    });
    let series = series.collect::<Result<Vec<_>>>()?;
    let files = vec![tiff.input.path().to_owned()];
    let hyperstack = Hyperstack::new("Micro-Manager", files, series);
    Ok(Schedule::of(&taken).map(|it| Hyperstack { schedule: Some(it), ..hyperstack }))
}

struct IndexEntry {
    /// z, channel and time.
    place: [u64; 3],
    page: u64,
    offset: u64,
}

fn series(entries: &[IndexEntry]) -> Result<Series> {
    let along = |axis: usize| entries.iter().map(move |entry| entry.place[axis]);
    // A long acquisition goes on in a new file every 4 GB.
    let first_time = along(2).min().unwrap_or(0);
    let [slices, channels, times] = [0, 1, 2].map(|axis| along(axis).max().unwrap_or(0) + 1);
    let axes = Axes::new("CZT", [slices, channels, times - first_time])?;
    let run = |&IndexEntry { place: [z, channel, time], page, offset }: &IndexEntry| {
        let first_plane = axes.plane([z, channel, time - first_time])?;
        Some(PageRun {
            first_plane,
            first_page: page,
            ..PageRun::whole(1, Storage::Indexed(offset))
        })
    };
    let mut runs: Vec<_> = entries.iter().filter_map(run).collect();
    runs.sort_by_key(|run| run.first_plane);
    Ok(Series { first_time, ..Series::new(axes, runs) })
}
