//! The totals of a run, kept as its rows go by.

use std::collections::HashMap;
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::stages::entry::Entry;
use crate::events::EventTotals;
use crate::location::{SeenPlanes, WatchedNames, file_of};
use crate::metrics::Latencies;
use crate::result::{Doubt, Doubts, Row, Status};
use crate::settings::MOST_CLASSES;
use crate::track::positions::TrackTotals;

/// Outages beyond this many are counted but not listed, so that a flapping cable takes no memory.
const MOST_LISTED_OUTAGES: usize = 1000;
const MOST_NAMED_DOUBTS: usize = 5;

/// How many frames had each status. The last four add up to the first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FrameTotals {
    /// All frames, which is all rows.
    pub total: u64,
    /// Counted.
    pub ok: u64,
    /// Never delivered by the camera or its driver.
    pub lost: u64,
    /// Dropped under overload.
    pub dropped: u64,
    /// Unreadable.
    pub bad: u64,
}

impl FrameTotals {
    pub(crate) fn add(&mut self, status: Status, count: u64) {
        self.total += count;
        *match status {
            Status::Ok => &mut self.ok,
            Status::Lost => &mut self.lost,
            Status::Dropped => &mut self.dropped,
            Status::Bad => &mut self.bad,
        } += count;
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ListedOutage {
    /// The `lost` row that stands for it.
    pub frame: u64,
    pub began: String,
    pub duration_s: f64,
    pub cause: String,
    pub recovered: bool,
}

/// How a threshold has moved from frame to frame.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ThresholdRange {
    pub low: f64,
    pub high: f64,
    latest: f64,
    /// Whether two frames in a row had thresholds that are far apart.
    pub has_jumped: bool,
}

impl ThresholdRange {
    fn new(first: f64) -> Self {
        Self { low: first, high: first, latest: first, has_jumped: false }
    }

    fn add(&mut self, threshold: f64) {
        self.has_jumped |= are_far_apart(self.latest, threshold);
        (self.low, self.high, self.latest) =
            (self.low.min(threshold), self.high.max(threshold), threshold);
    }

    pub fn has_wandered(&self) -> bool {
        are_far_apart(self.low, self.high)
    }
}

/// By more than a quarter, and by more than a few levels.
fn are_far_apart(a: f64, b: f64) -> bool {
    (a - b).abs() > (0.25 * a.abs().max(b.abs())).max(5.0)
}

/// A frame's objects of each class, and its doubts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FrameCounts([Option<u64>; MOST_CLASSES], Doubts);

impl FrameCounts {
    pub fn new(mut objects: impl Iterator<Item = Option<u64>>, doubts: Doubts) -> Self {
        Self(std::array::from_fn(|_| objects.next().flatten()), doubts)
    }

    fn of(row: &Row) -> Self {
        Self::new(row.classes.iter().map(|it| it.objects), row.doubt_set().unwrap_or_default())
    }
}

/// Over the frames in which objects were counted.
#[derive(Debug, Clone, Default)]
pub(crate) struct ObjectTotals {
    pub frames: u64,
    /// Of each class.
    pub objects: [u64; MOST_CLASSES],
    /// How many frames have any doubt, and how many have each.
    pub doubted: u64,
    pub doubts: [u64; Doubt::ALL.len()],
}

impl ObjectTotals {
    fn add(&mut self, counts: FrameCounts) {
        self.apply(counts, u64::saturating_add);
    }

    fn remove(&mut self, counts: FrameCounts) {
        self.apply(counts, u64::saturating_sub);
    }

    fn apply(&mut self, FrameCounts(objects, doubts): FrameCounts, change: fn(u64, u64) -> u64) {
        self.frames = change(self.frames, objects.iter().any(Option::is_some).into());
        for (total, own) in self.objects.iter_mut().zip(objects) {
            *total = change(*total, own.unwrap_or(0));
        }
        self.doubted = change(self.doubted, (doubts.count() > 0).into());
        for doubt in doubts.iter() {
            self.doubts[doubt as usize] = change(self.doubts[doubt as usize], 1);
        }
    }

    pub fn mean(&self, class: usize) -> Option<f64> {
        (self.frames > 0).then(|| self.objects[class] as f64 / self.frames as f64)
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Tally {
    pub frames: FrameTotals,
    pub latencies: Latencies,
    pub outages: Vec<ListedOutage>,
    pub unlisted_outages: u64,
    pub recorded: u64,
    pub tracks: Option<TrackTotals>,
    pub objects: ObjectTotals,
    /// Frames that got another row, because their file changed.
    pub recounted: u64,
    /// Under `--watch`: each file's latest checksum, and what its rows have added to `objects`.
    files: HashMap<String, (u32, Vec<FrameCounts>)>,
    /// The sources of the first few rows that have a doubt.
    pub doubted_sources: Vec<String>,
    pub planes: SeenPlanes,
    /// Whether the files seem to be the channels of the same fields.
    pub has_channel_files: bool,
    pub names: WatchedNames,
    /// For each class, since the settings last changed.
    pub thresholds: Vec<Option<ThresholdRange>>,
    revision: usize,
    /// Whether each class had a pixel in any frame that this process counted.
    has_pixels: Vec<bool>,
    /// Those that were made by hand, with their numbers.
    pub new_revisions: Vec<(usize, toml::Table)>,
    /// How many objects crossed the line, and why that may be wrong.
    pub crossings: Option<(u64, Vec<String>)>,
    pub events: Option<EventTotals>,
    /// How often this process has counted a frame, and from when until when.
    pub counted: u64,
    span: Option<(Instant, Instant)>,
}

impl Tally {
    pub(super) fn add(&mut self, entry: &Entry) {
        if entry.starts_pass {
            *self = Self { has_channel_files: self.has_channel_files, ..Self::default() };
        }
        self.frames.add(entry.row.status, entry.count);
        self.recorded += u64::from(entry.row.is_recorded);
        if let Some(checksum) = entry.row.checksum {
            self.note_file(
                &entry.row.source,
                checksum,
                FrameCounts::of(&entry.row),
                entry.is_recount,
            );
        }
        let revision = entry.row.revision;
        self.new_revisions.extend(entry.new_revision.iter().map(|new| (revision, new.table())));
        if entry.row.status == Status::Ok {
            self.latencies.record(&entry.timings);
            self.planes.add(&entry.row.location);
            self.add_counts(&entry.row.source, FrameCounts::of(&entry.row));
            self.note_thresholds(revision, entry.row.classes.iter().map(|counts| counts.threshold));
            self.has_pixels.resize(entry.row.classes.len(), false);
            for (has_pixels, counts) in self.has_pixels.iter_mut().zip(&entry.row.classes) {
                *has_pixels |= counts.pixels > 0;
            }
            self.counted += 1;
            let first = self.span.map_or(entry.arrived, |(first, _)| first.min(entry.arrived));
            self.span = Some((first, entry.known));
        }
        match &entry.outage {
            Some(_) if self.outages.len() >= MOST_LISTED_OUTAGES => self.unlisted_outages += 1,
            Some(outage) => self.outages.push(ListedOutage {
                frame: entry.row.frame,
                began: rfc3339(outage.began),
                duration_s: outage.duration.as_secs_f64(),
                cause: outage.cause.clone(),
                recovered: outage.recovered,
            }),
            None => {}
        }
    }

    pub(super) fn add_counts(&mut self, source: &str, counts: FrameCounts) {
        self.objects.add(counts);
        let named = &mut self.doubted_sources;
        if counts.1.count() > 0
            && named.len() < MOST_NAMED_DOUBTS
            && !named.iter().any(|it| it == source)
        {
            named.push(source.to_owned());
        }
    }

    /// Takes a row of a watched file. If the file has changed, the objects of its earlier rows are taken
    /// out of the totals.
    pub(super) fn note_file(
        &mut self,
        source: &str,
        checksum: u32,
        counts: FrameCounts,
        is_recount: bool,
    ) {
        self.recounted += u64::from(is_recount);
        let (latest, rows) = self.files.entry(self.names.of(file_of(source))).or_default();
        if std::mem::replace(latest, checksum) != checksum {
            rows.drain(..).for_each(|counts| self.objects.remove(counts));
        }
        rows.push(counts);
    }

    /// Takes one frame's threshold for each class.
    pub(super) fn note_thresholds(
        &mut self,
        revision: usize,
        thresholds: impl ExactSizeIterator<Item = Option<f64>>,
    ) {
        if std::mem::replace(&mut self.revision, revision) != revision {
            self.thresholds.clear();
        }
        self.thresholds.resize(thresholds.len(), None);
        for (range, threshold) in self.thresholds.iter_mut().zip(thresholds) {
            if let Some(threshold) = threshold {
                range.get_or_insert(ThresholdRange::new(threshold)).add(threshold);
            }
        }
    }

    /// Takes the outages of an earlier part of the run from its summary, if it lived to write one.
    pub(super) fn recall_outages(&mut self, summary: &serde_json::Value) {
        self.outages = Deserialize::deserialize(&summary["outages"]).unwrap_or_default();
        self.unlisted_outages = summary["unlisted_outages"].as_u64().unwrap_or(0);
    }

    /// Whether frames were counted, and this class is known to have had no pixel in any of them.
    pub(super) fn is_empty(&self, class: usize) -> bool {
        self.counted >= self.frames.ok && self.has_pixels.get(class) == Some(&false)
    }

    /// A class's objects in all frames, unless those are planes or channels that show the same cells.
    pub fn total_objects(&self, class: usize) -> Option<u64> {
        Some(self.objects.objects[class])
            .filter(|_| !self.planes.are_several && !self.has_channel_files)
    }

    /// From the first counted frame's arrival to the last result.
    pub fn seconds(&self) -> f64 {
        self.span.map_or(0.0, |(first, last)| (last - first).as_secs_f64())
    }

    pub fn fps(&self) -> f64 {
        if self.seconds() > 0.0 { self.counted as f64 / self.seconds() } else { 0.0 }
    }
}

pub(crate) fn rfc3339(time: SystemTime) -> String {
    format!("{:.6}", jiff::Timestamp::try_from(time).unwrap_or_default())
}
