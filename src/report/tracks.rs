//! What a report keeps of the track log: speeds, and the times from one division to the next.

use std::path::Path;

use super::distribution::{Distribution, Numbers};
use super::timeline::Spread;
use crate::error::Result;
use crate::log::Column;
use crate::log::read::LogTable;
use crate::log::tracks::*;
use crate::track::cells::Ending;

/// The columns of speed with their units, the most telling first, and a factor to that unit.
const SPEEDS: [(&Column, &str, f64); 3] = [
    (&MEAN_SPEED_UM_PER_S, "µm/min", 60.0),
    (&MEAN_SPEED_UM, "µm a frame", 1.0),
    (&MEAN_SPEED, "pixels a frame", 1.0),
];
/// The histogram of speeds counts in parts of their unit, so many to one.
pub(super) const SPEED_PARTS: f64 = 1e4;

pub(super) struct Measure {
    pub unit: &'static str,
    pub spread: Spread,
    pub numbers: Numbers,
}

impl Measure {
    fn new(unit: &'static str) -> Self {
        Self { unit, spread: Spread::NONE, numbers: Numbers::default() }
    }

    fn add(&mut self, value: f64) {
        self.spread.add(Some(value));
        self.numbers.add(value);
    }
}

pub(super) struct Tracks {
    pub count: u64,
    pub speeds: Measure,
    pub speed_histogram: Distribution,
    /// From birth to division in seconds, or else in frames.
    pub cycles: Measure,
}

impl Tracks {
    pub fn read(path: &Path, remarks: &mut Vec<String>) -> Result<Self> {
        let mut table = LogTable::open_by(path, &FIRST_FRAME)?;
        let needed = |column: &Column| table.needed_column(column.name, "a track log");
        let (parent_at, ending_at) = (needed(&PARENT_TRACK)?, needed(&ENDING)?);
        let (duration_at, speed_at) = (needed(&DURATION_S)?, needed(&MEAN_SPEED)?);
        let path_at = needed(&PATH_LENGTH)?;
        let cycle_at = table.column(&CYCLE_S)?.zip(table.column(&CYCLE_FRAMES)?);
        let mut speeds = Vec::new();
        for (name, unit, factor) in SPEEDS {
            let at = table.column(name)?;
            speeds.extend(at.map(|at| (at, factor, Measure::new(unit), Distribution::default())));
        }
        let (mut count, mut cycles) = (0, [Measure::new("s"), Measure::new("frames")]);
        while table.advance(remarks)? {
            count += 1;
            for (at, factor, measure, histogram) in &mut speeds {
                if let Some(speed) = table.decimal(*at)?.map(|speed| speed * *factor) {
                    measure.add(speed);
                    histogram.add((speed * SPEED_PARTS).clamp(0.0, 1e15).round() as u64);
                }
            }
            if table.whole(parent_at)?.is_some()
                && table.bytes(ending_at).eq_ignore_ascii_case(Ending::Divided.as_str().as_bytes())
            {
                let lengths = match cycle_at {
                    Some((seconds, frames)) => [table.decimal(seconds)?, table.decimal(frames)?],
                    // A log of release 0.2 has only the steps up to the last frame before the
                    // division, which are the path over the speed.
                    None => {
                        let path = table.decimal(path_at)?.zip(table.decimal(speed_at)?);
                        let steps = path.filter(|it| it.1 > 0.0).map(|it| (it.0 / it.1).round());
                        let duration =
                            table.decimal(duration_at)?.zip(steps.filter(|it| *it > 0.0));
                        [
                            duration.map(|(seconds, steps)| seconds + seconds / steps),
                            steps.map(|it| it + 1.0),
                        ]
                    }
                };
                cycles
                    .iter_mut()
                    .zip(lengths)
                    .for_each(|(own, it)| it.into_iter().for_each(|it| own.add(it)));
            }
        }
        let fullest = speeds.iter().map(|it| it.2.spread.count).max();
        let best = speeds.into_iter().find(|it| Some(it.2.spread.count) == fullest);
        let (.., speeds, speed_histogram) = best.expect("`mean_speed` is there");
        let [in_seconds, in_frames] = cycles;
        let cycles = if in_seconds.spread.count > 0 { in_seconds } else { in_frames };
        Ok(Self { count, speeds, speed_histogram, cycles })
    }
}
