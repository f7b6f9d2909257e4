//! The section on speeds and divisions.

use super::ReportPage;
use crate::error::Result;
use crate::log::counts::{APPEARED, DIVISIONS, VANISHED};
use crate::report::number::{duration, grouped, precise, rounded};
use crate::report::plots;
use crate::report::tracks::{Measure, SPEED_PARTS, Tracks};

impl ReportPage<'_> {
    pub(super) fn tracks(&mut self, tracks: Option<&Tracks>) -> Result<()> {
        let sum = |column| self.counts.column(column).map(|column| precise(column.spread.sum));
        let totals = [
            ("Tracks", tracks.map(|tracks| grouped(tracks.count))),
            ("Divisions", sum(&DIVISIONS)),
            ("Appeared", sum(&APPEARED)),
            ("Vanished", sum(&VANISHED)),
        ];
        if totals.iter().all(|(_, total)| total.is_none()) {
            return Ok(());
        }
        self.html.element("h2", "Tracks");
        self.html.definitions(totals.into_iter().filter_map(|(name, total)| Some((name, total?))));
        let Some(Tracks { speeds, speed_histogram, cycles, .. }) = tracks else {
            let unlogged = "Speeds come from the track log, which `run --tracks-csv FILE` writes.";
            self.html.element("p class=aside", unlogged);
            return Ok(());
        };
        if speeds.spread.count > 0 {
            let titles = [speeds.unit, "tracks"];
            let (picture, beyond) =
                plots::histogram(speed_histogram, SPEED_PARTS, titles, self.color(""))?;
            let title = match beyond {
                0 => "Mean speed of each track".into(),
                _ => format!("Mean speed of each track, without the fastest {}", grouped(beyond)),
            };
            self.html.figure(&title, &[], picture);
        }
        let row = |name: &str, Measure { unit, spread, numbers }: &Measure| {
            let (name, show): (_, fn(f64) -> String) = match *unit {
                "s" => (name.to_owned(), duration),
                _ => (format!("{name} ({unit})"), rounded),
            };
            let values = [spread.least, numbers.median()?, spread.most, spread.mean()?].map(show);
            Some(Vec::from_iter([name, grouped(spread.count)].into_iter().chain(values)))
        };
        let rows = [row("Mean speed", speeds), row("From birth to division", cycles)];
        let headings = ["", "Tracks", "Least", "Median", "Greatest", "Mean"];
        self.long_table("measures", &headings, 0, rows.into_iter().flatten().collect());
        Ok(())
    }
}
