//! Release 0.2 and those before it gave some columns another meaning. Such a log is resumed only if
//! its rows are what a run would write today.

use crate::frame::Window;
use crate::location::PositionFinder;
use crate::log::read::LoggedRow;
use crate::track::cells::Detection;

pub(crate) struct OlderLog {
    pub has_interval: bool,
    /// Whether the run has `--track` or `--count-line`.
    pub follows_objects: bool,
    /// The part of the frame that is counted, if the object log shows every object at its edges.
    pub window: Option<Window>,
    pub has_densities: bool,
    pub finder: PositionFinder,
    /// How many positions there have been so far.
    pub positions: usize,
}

const DENSITIES: &str = "its densities count the objects at all four edges";

impl OlderLog {
    /// Says what has changed about the next row of the count log, if anything has.
    pub fn check_frame(&mut self, row: &LoggedRow) -> Result<(), &'static str> {
        let LoggedRow { source, location, time_s, new_tracks, .. } = row;
        let is_new = self.finder.find(source, location) == self.positions;
        let is_later_start = is_new && self.positions > 0;
        self.positions += usize::from(is_new);
        let has_other_clock = match self.has_interval {
            true => is_later_start && time_s.is_some_and(|time| time > 0.0),
            false => location.name_time().is_some_and(|time| time.is_seconds),
        };
        let changes = [
            (has_other_clock, "its `time_s` is not on each position's own clock"),
            (
                self.follows_objects && self.finder.has_kept_apart,
                "its objects are followed from one movie into the next",
            ),
            (*new_tracks > 0, "it counts a division in its first frame, and not in its second"),
            (self.has_densities && self.window.is_none(), DENSITIES),
        ];
        changes.iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, what)| Err(what))
    }

    /// The same for a row of the object log.
    pub fn check_object(&self, object: &Detection) -> Result<(), &'static str> {
        let [left, top, right, bottom] = object.bounds.map(|at| at as usize);
        let is_inside = |it: Window| {
            left > it.left
                && top > it.top
                && right < it.left + it.width
                && bottom < it.top + it.height
        };
        if self.has_densities && !self.window.is_some_and(is_inside) {
            Err(DENSITIES)
        } else {
            Ok(())
        }
    }
}
