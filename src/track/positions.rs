//! `--track`: keeps a tracker for each position, in whatever order their frames come.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::DEFAULT_MAX_STEP;
use super::cells::{Detection, Moment, TrackRecord, TrackRules, Tracker};
use crate::frame::Calibration;
use crate::location::{Location, PositionFinder, WatchedNames, file_of};
use crate::result::{Object, Tail, TrackCounts};
use crate::settings::{SaveStep, Settings};

/// Any position may have more frames to come. Beyond this many objects in all, the position that
/// has waited longest is ended. An empty one counts as a few.
const MOST_FOLLOWED: usize = 500_000;
const LEAST_WEIGHT: usize = 4;
/// If more than this share of the objects have no predecessor, the tracks are in doubt.
const MOST_APPEARING: f64 = 0.25;

/// A position as the track log names it: by its first file, and where that lies.
pub(crate) struct PositionName {
    pub file: String,
    pub location: Location,
}

/// The objects of one frame, in pixels and planes.
#[derive(Debug, Default)]
pub(crate) struct FrameObjects {
    pub detections: Vec<Detection>,
    pub scale: Calibration,
}

impl FrameObjects {
    pub fn of(objects: &[Object], scale: Calibration) -> Self {
        let detection =
            |&Object { centroid, corner: [left, top, _], size, area, sum, .. }| Detection {
                centre: centroid,
                bounds: [left, top, left + size[0], top + size[1]],
                area,
                brightness: sum / f64::from(area),
            };
        Self { detections: objects.iter().map(detection).collect(), scale }
    }
}

pub(crate) struct EndedTrack {
    pub record: TrackRecord,
    pub position: Arc<PositionName>,
    /// The unit of its lengths, which is a pixel's width.
    pub pixel_um: Option<f64>,
}

impl EndedTrack {
    pub fn duration_s(&self) -> Option<f64> {
        self.seconds_until(self.record.last)
    }

    /// From its birth to that of its daughters.
    pub fn cycle_s(&self) -> Option<f64> {
        self.seconds_until(self.record.cycle?.1)
    }

    fn seconds_until(&self, later: Moment) -> Option<f64> {
        Some(later.time_s? - self.record.first.time_s?).filter(|seconds| *seconds >= 0.0)
    }

    /// In pixels for each frame of its position. `None` if it was seen once.
    pub fn mean_speed(&self) -> Option<f64> {
        (self.record.steps > 0).then(|| self.record.paths[0] / self.record.steps as f64)
    }
}

#[derive(Default)]
pub(crate) struct TrackedFrame {
    /// For each object.
    pub tracks: Vec<u64>,
    pub counts: TrackCounts,
    /// Empty unless overlays are saved, or there is a view.
    pub tails: Vec<Tail>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct TrackTotals {
    pub tracks: u64,
    pub counts: TrackCounts,
    /// The latest number given out. Some numbers are of parts that joined again, and are no tracks.
    last_number: u64,
    /// The objects in each position's frames after its first.
    later_objects: u64,
    crowded_frames: u64,
    ended_early: u64,
    positions: u64,
    has_followed: bool,
    /// Whether a resumed run could not take up its tracks.
    is_restarted: bool,
}

struct Position {
    name: Arc<PositionName>,
    tracker: Tracker,
    last_frame: u64,
    pixel_um: Option<f64>,
}

pub(crate) struct Positions {
    rules: TrackRules,
    pub finder: PositionFinder,
    /// By the numbers that `finder` gives them.
    positions: HashMap<usize, Position>,
    by_last_frame: BTreeMap<u64, usize>,
    followed: usize,
    totals: TrackTotals,
    /// The tracks that have ended, and are yet to be logged.
    pub ended: Vec<EndedTrack>,
    /// Whether there is a log for them.
    keeps_ended: bool,
}

impl Positions {
    /// `None` without `--track`.
    pub fn new(settings: &Settings) -> Option<Self> {
        let rules = TrackRules {
            max_step: settings.scene.max_step.map_or(DEFAULT_MAX_STEP, |step| step.0),
            is_volume: settings.source.is_volume(),
            keeps_tails: settings.output.view_address().is_some()
                || (settings.output.saved_steps().iter())
                    .any(|step| matches!(step, SaveStep::Overlay | SaveStep::Tracks)),
        };
        let (positions, by_last_frame, followed, totals, ended) = Default::default();
        settings.scene.tracks().then_some(Self {
            rules,
            finder: PositionFinder::new(WatchedNames::new(settings)),
            positions,
            by_last_frame,
            followed,
            totals,
            ended,
            keeps_ended: settings.output.tracks_csv.is_some(),
        })
    }

    pub fn draws_tails(&self) -> bool {
        self.rules.keeps_tails
    }

    /// Numbers new tracks after those of an earlier run, whose objects are not known.
    pub fn restart_after(&mut self, last_track: u64) {
        let totals = &mut self.totals;
        (totals.tracks, totals.last_number, totals.is_restarted) = (last_track, last_track, true);
    }

    /// Forgets all frames so far, so that tracks are numbered from 1 again.
    pub fn start_again(&mut self) {
        (self.finder, self.positions, self.by_last_frame) = Default::default();
        (self.followed, self.totals) = Default::default();
    }

    /// Notes frames that were not counted.
    pub fn skip(&mut self, source: &str, location: &Location, frames: u64) {
        if let Some(position) = self.positions.get_mut(&self.finder.find(source, location)) {
            position.tracker.skip(frames);
        }
    }

    pub fn advance(
        &mut self,
        moment: Moment,
        source: &str,
        location: &Location,
        FrameObjects { mut detections, scale }: FrameObjects,
    ) -> TrackedFrame {
        let key = self.finder.find(source, location);
        let [width, height] = scale.pixel_size.unwrap_or([1.0; 2]);
        let spacing = scale.plane_spacing.filter(|_| scale.pixel_size.is_some());
        let units = [1.0, height / width, spacing.map_or(1.0, |it| it / width)];
        detections
            .iter_mut()
            .for_each(|it| it.centre = [0, 1, 2].map(|at| it.centre[at] * units[at]));

        let earlier = self.take(key);
        let (totals, earlier_um) = (&mut self.totals, earlier.as_ref().and_then(|it| it.pixel_um));
        totals.positions += u64::from(earlier.is_none());
        totals.has_followed |= earlier.is_some();
        totals.later_objects += earlier.as_ref().map_or(0, |_| detections.len() as u64);
        let (name, mut tracker) = earlier.map(|it| (it.name, it.tracker)).unwrap_or_else(|| {
            let name = PositionName { file: file_of(source).into(), location: location.clone() };
            (name.into(), Tracker::new(self.rules))
        });
        let numbers_before = totals.last_number;
        let outcome = tracker.advance(moment, &detections, &mut totals.last_number);
        totals.tracks = totals.tracks + (totals.last_number - numbers_before) - outcome.withdrawn;
        let counts = TrackCounts {
            divisions: outcome.divisions,
            appeared: outcome.appeared,
            vanished: outcome.vanished,
        };
        totals.counts.divisions += counts.divisions;
        totals.counts.appeared += counts.appeared;
        totals.counts.vanished += counts.vanished;
        totals.crowded_frames += u64::from(outcome.was_crowded);

        let in_pixels = |place: &[f64; 3]| [0, 1, 2].map(|at| (place[at] / units[at]) as f32);
        let cells = self.rules.keeps_tails.then(|| tracker.seen_cells()).into_iter().flatten();
        let tails = Vec::from_iter(cells.map(|cell| Tail {
            track: cell.number,
            parent: cell.parent,
            places: cell.tail.iter().map(in_pixels).collect(),
            inherited: cell.inherited,
        }));
        let pixel_um =
            scale.pixel_size.map(|_| width).filter(|_| !self.rules.is_volume || spacing.is_some());
        // In a log that is read back, an empty frame has no scale.
        let pixel_um = pixel_um.or(earlier_um.filter(|_| detections.is_empty()));
        self.end(outcome.ended, &name, pixel_um);
        let weight = tracker.followed() + LEAST_WEIGHT;
        while self.followed + weight > MOST_FOLLOWED && self.end_oldest() {
            self.totals.ended_early += 1;
        }
        self.followed += weight;
        self.by_last_frame.insert(moment.frame, key);
        self.positions.insert(key, Position { name, tracker, last_frame: moment.frame, pixel_um });
        TrackedFrame { tracks: outcome.tracks, counts, tails }
    }

    fn take(&mut self, key: usize) -> Option<Position> {
        let position = self.positions.remove(&key)?;
        self.by_last_frame.remove(&position.last_frame);
        self.followed -= position.tracker.followed() + LEAST_WEIGHT;
        Some(position)
    }

    fn end(&mut self, records: Vec<TrackRecord>, name: &Arc<PositionName>, pixel_um: Option<f64>) {
        let ended = |record| EndedTrack { record, position: Arc::clone(name), pixel_um };
        self.ended.extend(records.into_iter().filter(|_| self.keeps_ended).map(ended));
    }

    /// Ends the tracks of the position that has waited longest, and says whether there was one.
    pub fn end_oldest(&mut self) -> bool {
        let Some(key) = self.by_last_frame.values().next().copied() else { return false };
        if let Some(position) = self.take(key) {
            self.end(position.tracker.finish(), &position.name, position.pixel_um);
        }
        true
    }

    pub fn totals(self) -> TrackTotals {
        self.totals
    }
}

impl TrackTotals {
    /// Why the tracks may be wrong.
    pub fn warnings(&self) -> Vec<String> {
        let appearing = self.counts.appeared as f64 / self.later_objects.max(1) as f64;
        let warnings = [
            (
                appearing > MOST_APPEARING && self.counts.appeared > 20,
                format!(
                    "{:.0}% of the objects began a new track: raise --max-step, or if the frames \
                     show several positions, name them with --name-pattern",
                    100.0 * appearing
                ),
            ),
            (
                self.positions > 1 && !self.has_followed,
                "each frame is of another position, so nothing was tracked: call the field of \
                 --name-pattern that holds the time {time}"
                    .to_owned(),
            ),
            (
                self.crowded_frames > 0,
                format!(
                    "in {} frames too many objects lay within --max-step, and only the nearest \
                     were linked: lower it",
                    self.crowded_frames
                ),
            ),
            (
                self.ended_early > 0,
                format!(
                    "{} positions were ended to keep to {MOST_FOLLOWED} objects in memory: if they \
                     had later frames, those began new tracks",
                    self.ended_early
                ),
            ),
            (
                self.is_restarted,
                "all tracks began anew when the run was resumed, since there was no --objects-csv \
                 to take them up from"
                    .to_owned(),
            ),
        ];
        warnings.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }
}
