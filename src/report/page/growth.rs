//! The section on growth in each position or well.

use super::ReportPage;
use crate::error::Result;
use crate::report::growth::doubling_time;
use crate::report::html::Swatch;
use crate::report::number::{duration, rounded};
use crate::report::plots;

/// Further charts start folded.
const MOST_OPEN_CHARTS: usize = 2;

impl ReportPage<'_> {
    pub(super) fn growth(&mut self) -> Result<()> {
        let growth = &self.counts.growth;
        let curves = growth.curves();
        if curves.is_empty() {
            return Ok(());
        }
        self.html.element("h2", "Growth");
        let is_timed = curves.iter().all(|(_, curve)| curve.is_timed());
        let lines = Vec::from_iter(curves.iter().map(|(_, curve)| curve.points(is_timed)));
        let charts = plots::curves(&lines, is_timed)?.into_iter();
        let is_folded = charts.len() > MOST_OPEN_CHARTS;
        for (index, (chart, curves)) in charts.zip(curves.chunks(plots::MOST_CURVES)).enumerate() {
            if index == MOST_OPEN_CHARTS {
                self.html.markup("<details>");
                let more = lines.len() - index * plots::MOST_CURVES;
                self.html.element("summary", &format!("The charts of {more} more"));
            }
            let names =
                curves.iter().map(|(name, _)| if name.is_empty() { "All frames" } else { name });
            let key = Vec::from_iter(plots::curve_colors().map(Swatch::Line).zip(names));
            self.html.figure("Objects a frame, in each position or well", &key, chart);
        }
        self.html.markup(if is_folded { "</details>\n" } else { "" });

        let span = |time: f64| match rounded(time) {
            _ if is_timed => duration(time),
            one if one == "1" => "1 step".into(),
            steps => format!("{steps} steps"),
        };
        let rows = curves.iter().zip(&lines).map(|((name, curve), points)| {
            let [(start, first), (end, last)] = [points[0], points[points.len() - 1]];
            let doubling = match doubling_time(points) {
                _ if curve.was_revised() => "the settings changed".into(),
                Some(time @ 0.0..) => span(time),
                Some(time) => format!("halves in {}", span(-time)),
                None => String::new(),
            };
            let factor = if first > 0.0 && !curve.was_revised() {
                rounded(last / first)
            } else {
                String::new()
            };
            let name = if name.is_empty() { "All frames" } else { name };
            vec![name.into(), span(end - start), rounded(first), rounded(last), factor, doubling]
        });
        let headings = ["Position", "Over", "First", "Last", "Factor", "Doubling time"];
        self.long_table("positions", &headings, 0, rows.collect());
        if growth.has_more {
            self.html.element("p class=aside", "The log has more positions.");
        }
        Ok(())
    }
}
