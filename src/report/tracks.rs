//! What a report keeps of the track log: speeds, and the times from one division to the next.

use std::path::Path;

use super::distribution::{Distribution, Numbers};
use super::table::LogTable;
use super::timeline::Spread;
use crate::error::Result;

/// The columns of speed with their units, the most telling first, and a factor to that unit.
const SPEEDS: [(&str, &str, f64); 3] = [
    ("mean_speed_um_per_s", "µm/min", 60.0),
    ("mean_speed_um", "µm a frame", 1.0),
    ("mean_speed", "pixels a frame", 1.0),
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
    /// The lengths in seconds, or else in frames, of the tracks that began and ended by division.
    pub cycles: Measure,
}

impl Tracks {
    pub fn read(path: &Path, remarks: &mut Vec<String>) -> Result<Self> {
        let mut table = LogTable::open_by(path, "first_frame")?;
        let needed = |name| table.needed_column(name, "a track log");
        let (parent_at, ending_at) = (needed("parent_track")?, needed("ending")?);
        let (duration_at, speed_at) = (needed("duration_s")?, needed("mean_speed")?);
        let path_at = needed("path_length")?;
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
                && table.bytes(ending_at).eq_ignore_ascii_case(b"divided")
            {
                // Frame numbers count those of other positions too, and the speed does not.
                let steps =
                    table.decimal(path_at)?.zip(table.decimal(speed_at)?.filter(|it| *it > 0.0));
                let lengths = [
                    table.decimal(duration_at)?,
                    steps.map(|(path, speed)| (path / speed).round()),
                ];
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
