//! `--frame-interval` on files: each position has a clock that starts at 0, and advances with its own
//! time points.

use std::collections::HashMap;

use crate::capture::{Origin, Place, Step};
use crate::location::{FileKind, Location, PositionFinder, WatchedNames};

#[derive(Debug, Clone, Default)]
pub(crate) struct Clocks {
    pub positions: PositionFinder,
    latest: HashMap<usize, LatestFrame>,
    /// Under `--watch`: the step of each `source`, which it keeps if it is counted again.
    steps: Option<(WatchedNames, HashMap<String, Step>)>,
}

#[derive(Debug, Clone)]
struct LatestFrame {
    step: u64,
    /// Its `t` and `z`.
    plane: Option<(u64, u64)>,
    name_time: Option<String>,
}

impl Clocks {
    pub fn new(names: Option<WatchedNames>) -> Self {
        let steps = names.clone().map(|names| (names, HashMap::new()));
        Self { positions: PositionFinder::new(names), latest: HashMap::new(), steps }
    }

    /// The step of the first of `count` frames. Frames that no file is named for have none.
    pub fn tick(&mut self, origin: &Origin, count: u64) -> Option<Step> {
        let (source, location) = (origin.label.as_deref()?, &origin.location);
        let steps = self.steps.as_ref().filter(|_| origin.is_recount);
        if let Some(step) = steps.and_then(|(names, steps)| steps.get(&names.of(source))) {
            return Some(*step);
        }
        let position = self.positions.find(source, location);
        let (latest, further) = (self.latest.get(&position), count.saturating_sub(1));
        let next = latest.map_or(0, |it| it.step.saturating_add(1));
        let (number, last_step, plane) = match origin.place.filter(|it| it.times > 1) {
            Some(Place { t, z, slices, times, .. }) => {
                let number = match latest.and_then(|it| Some((it.step, it.plane?))) {
                    Some((step, before)) if before < (t, z) => step.saturating_add(t - before.0),
                    _ => next.saturating_add(t),
                };
                let times_covered = z.saturating_add(further) / slices.max(1);
                let last_t = t.saturating_add(times_covered).min(times - 1).max(t);
                (number, number.saturating_add(last_t - t), Some((last_t, z)))
            }
            // Without a time axis each plane is a step, as each page of a plain file is.
            None => {
                let name_time = location.time_text().filter(|_| location.file == FileKind::Still);
                let same_time =
                    latest.filter(|it| name_time.is_some() && it.name_time.as_deref() == name_time);
                let number = same_time.map_or(next, |it| it.step);
                (number, number.saturating_add(further), location.axes.map(|it| (it.t, it.z)))
            }
        };
        Some(self.set(source, location, Step { position, number }, last_step, plane))
    }

    /// Sets a clock by a row of the log that is resumed.
    pub fn recall(&mut self, source: &str, location: &Location, number: u64) {
        let step = Step { position: self.positions.find(source, location), number };
        self.set(source, location, step, number, location.axes.map(|it| (it.t, it.z)));
    }

    fn set(
        &mut self,
        source: &str,
        location: &Location,
        step: Step,
        last_step: u64,
        plane: Option<(u64, u64)>,
    ) -> Step {
        if let Some((names, steps)) = &mut self.steps {
            steps.insert(names.of(source), step);
        }
        let name_time = location.time_text().map(str::to_owned);
        self.latest.insert(step.position, LatestFrame { step: last_step, plane, name_time });
        step
    }
}

/// Lets each position's clock go on through the laps of `--loop`.
#[derive(Default)]
pub(super) struct Laps(HashMap<usize, PositionLaps>);

#[derive(Default)]
struct PositionLaps {
    steps_before: u64,
    /// The first and the latest step of this lap.
    span: Option<[u64; 2]>,
}

impl Laps {
    /// The step's number, counted through all laps.
    pub fn number_of(&mut self, Step { position, number }: Step) -> u64 {
        let laps = self.0.entry(position).or_default();
        laps.span.get_or_insert([number; 2])[1] = number;
        laps.steps_before.saturating_add(number)
    }

    pub fn end_lap(&mut self) {
        for laps in self.0.values_mut() {
            laps.steps_before +=
                laps.span.take().map_or(0, |[first, last]| last.saturating_sub(first) + 1);
        }
    }
}
