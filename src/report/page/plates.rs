//! The section that shows each plate as a heat map.

use super::ReportPage;
use crate::log::counts::{OBJECTS, PIXELS};
use crate::report::html::HeatCell;
use crate::report::number::rounded;
use crate::report::plate::{WellFrames, shape};
use crate::report::well::{Well, letters_of};

impl ReportPage<'_> {
    pub(super) fn plates(&mut self) {
        let counts = self.counts;
        if counts.plates.by_name.is_empty() {
            return;
        }
        self.html.element("h2", "Plate");
        let quantity = if counts.plotted(&OBJECTS).next().is_some() { &OBJECTS } else { &PIXELS };
        for (name, plate) in &counts.plates.by_name {
            let (rows, columns) = shape(plate);
            for column in counts.plotted(quantity) {
                let mean = |well: &Well| plate.get(well)?.spreads.get(column.plotted?)?.mean();
                let greatest = plate.keys().filter_map(mean).fold(0.0, f64::max);
                let cell = |well: Well| {
                    let WellFrames { all, doubted, uncounted, .. } = *plate.get(&well)?;
                    Some(HeatCell {
                        title: format!(
                            "{well}: of {all} frames, {doubted} doubted and {uncounted} not counted"
                        ),
                        text: mean(&well).map_or("bad".into(), rounded),
                        share: mean(&well).unwrap_or(0.0) / greatest.max(f64::MIN_POSITIVE),
                        is_doubted: doubted > 0,
                        has_gap: uncounted > 0,
                    })
                };
                let rows = (1..=rows).map(|row| {
                    (
                        letters_of(row),
                        (1..=columns).map(|column| cell(Well { row, column })).collect(),
                    )
                });
                let whose = if name.is_empty() { String::new() } else { format!("{name}: ") };
                let title = format!("{whose}{}, the mean of each well's frames", column.name);
                let color = self.color(column.class());
                self.html.heat_map(&title, color, &Vec::from_iter(rows));
            }
        }
        if counts.plates.has_more {
            self.html.element("p class=aside", "The log has more plates.");
        }
    }
}
