//! The section on growth in each position or well.

use super::ReportPage;
use crate::error::Result;
use crate::report::growth::doubling_time;
use crate::report::html::Swatch;
use crate::report::number::{duration, rounded};
use crate::report::plots;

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
        let (picture, colors) = plots::curves(&lines, is_timed)?;
        let named = curves.iter().zip(colors).filter(|((name, _), _)| !name.is_empty());
        let key =
            Vec::from_iter(named.map(|((name, _), color)| (Swatch::Line(color), name.as_str())));
        self.html.figure("Objects a frame, in each position or well", &key, picture);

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
