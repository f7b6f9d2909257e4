//! `--frame-interval` on hyperstacks: each series has a clock of its own, which follows its time axis.

use std::collections::HashMap;

use super::contract::{Source, SourceInfo};
use crate::capture::{Capture, Feed, Origin, Place};
use crate::error::{Error, Result};

/// Gives each frame of a hyperstack its [step](Origin::step).
pub(super) struct SeriesClocks {
    source: Box<dyn Source>,
    first_frame: u64,
    /// For each series, its latest frame's step and place. Frames without axes are series 0.
    latest: HashMap<u64, (u64, Option<Place>)>,
    position: u64,
    /// Frames before this only move the clocks.
    wanted: u64,
}

impl SeriesClocks {
    pub fn new(source: Box<dyn Source>) -> Self {
        let first_frame = source.info().first_frame;
        Self { source, first_frame, latest: HashMap::new(), position: first_frame, wanted: 0 }
    }

    /// The step of the first of `count` frames.
    fn tick(&mut self, place: Option<Place>, count: u64) -> u64 {
        let series = place.map_or(0, |it| it.series);
        let latest = self.latest.get(&series).copied();
        let next = latest.map_or(0, |(step, _)| step.saturating_add(1));
        // Without a time axis each plane is a step, as each page of a plain file is.
        let Some(place) = place.filter(|it| it.times > 1) else {
            self.latest.insert(series, (next.saturating_add(count - 1), place));
            return next;
        };
        let step = match latest {
            Some((step, Some(before))) if (before.t, before.z) < (place.t, place.z) => {
                step.saturating_add(place.t - before.t)
            }
            _ => next.saturating_add(place.t),
        };
        let further = place.z.saturating_add(count - 1) / place.slices.max(1);
        let t = place.t.saturating_add(further).min(place.times - 1).max(place.t);
        self.latest.insert(series, (step.saturating_add(t - place.t), Some(Place { t, ..place })));
        step
    }
}

impl Source for SeriesClocks {
    fn info(&self) -> SourceInfo {
        self.source.info()
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        while let Some(mut capture) = self.source.next(feed)? {
            let (is_wanted, count) = (self.position >= self.wanted, capture.count());
            self.position = self.position.saturating_add(count);
            let origin = &mut capture.origin;
            let step = (!origin.is_recount).then(|| self.tick(origin.place, count.max(1)));
            if self.position > self.wanted {
                origin.step = step.filter(|_| is_wanted);
                capture.limit_gap(self.position - self.wanted);
                return Ok(Some(capture));
            }
            if feed.is_stopped() {
                return Err(Error::stopped());
            }
        }
        Ok(None)
    }

    /// The frames before `position` are stepped through, unread, since they set the clocks.
    fn seek(&mut self, position: u64) -> Result<bool> {
        if !self.source.seek(self.first_frame)? {
            return Ok(false);
        }
        self.latest.clear();
        (self.position, self.wanted) = (self.first_frame, position);
        Ok(true)
    }
}

/// Lets each series' clock go on through the laps of `--loop`.
#[derive(Default)]
pub(super) struct SeriesLaps(HashMap<u64, Laps>);

#[derive(Default)]
struct Laps {
    steps_before: u64,
    /// The first and the latest step of this lap.
    span: Option<[u64; 2]>,
}

impl SeriesLaps {
    /// `None` for a frame that is of no hyperstack, or has no step.
    pub fn step_of(&mut self, origin: &Origin) -> Option<u64> {
        let (step, laps) = (origin.step?, self.0.entry(origin.place?.series).or_default());
        laps.span.get_or_insert([step; 2])[1] = step;
        Some(laps.steps_before.saturating_add(step))
    }

    pub fn end_lap(&mut self) {
        for laps in self.0.values_mut() {
            laps.steps_before +=
                laps.span.take().map_or(0, |[first, last]| last.saturating_sub(first) + 1);
        }
    }
}
