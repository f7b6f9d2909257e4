//! The section on the counts.

use super::ReportPage;
use crate::error::Result;
use crate::log::counts::{CROSSED_TOTAL, DIVISIONS, EVENT, OBJECTS, PIXELS, THRESHOLD};
use crate::report::html::Swatch;
use crate::report::number::{grouped, precise, rounded};
use crate::report::plots::{TimeAxis, gap_color};

impl ReportPage<'_> {
    pub(super) fn counts(&mut self) -> Result<()> {
        let counts = self.counts;
        self.html.element("h2", "Counts");
        if counts.frames.ok == 0 {
            self.html.element("p", "No frame was counted.");
            return Ok(());
        }
        let timeline = counts.by_time.as_ref().unwrap_or(&counts.by_frame);
        let axis = match counts.by_time {
            Some(_) => TimeAxis::by_time(timeline),
            None => TimeAxis::by_frame(timeline),
        };
        let gaps = self.gap_totals().filter(|(_, frames)| *frames > 0);
        let gap_key =
            Vec::from_iter(gaps.map(|(gap, _)| (Swatch::Area(gap_color(gap)), gap.name())));
        for (quantity, title, height) in [
            (&OBJECTS, "Objects", 260),
            (&PIXELS, "Pixels", 260),
            (&THRESHOLD, "Threshold", 190),
            (&CROSSED_TOTAL, "Crossed the line", 190),
            (&EVENT, "Event", 150),
            (&DIVISIONS, "Divisions", 150),
        ] {
            let columns = Vec::from_iter(counts.plotted(quantity));
            let is_steady = columns.iter().all(|it| it.spread.least == it.spread.most);
            if columns.is_empty() || *quantity == THRESHOLD && is_steady {
                continue;
            }
            let lines = columns.iter().filter_map(|it| Some((it.plotted?, self.color(it.class()))));
            let picture = axis.plot(&Vec::from_iter(lines), *quantity != THRESHOLD, height)?;
            let classes = columns.iter().map(|it| it.class()).filter(|class| !class.is_empty());
            let key = classes.map(|class| (Swatch::Line(self.color(class)), class));
            self.html.figure(title, &Vec::from_iter(key.chain(gap_key.clone())), picture);
        }
        let explanations = [
            (
                timeline.is_reduced(),
                "Lines are means of neighbouring frames, and bands reach from their least to their greatest.",
            ),
            (!gap_key.is_empty(), "Marks along the top show frames without counts."),
            (
                timeline.revisions.len() > 1,
                "Upright lines show where a revision of the settings began.",
            ),
        ];
        let shown = explanations.iter().filter(|(applies, _)| *applies).map(|(_, text)| *text);
        self.html.element("p class=aside", &Vec::from_iter(shown).join(" "));

        self.column_table();
        self.frame_table();
        Ok(())
    }

    fn column_table(&mut self) {
        let counts = self.counts;
        let rows = counts.columns.iter().map(|column| {
            let spread = column.spread;
            let [least, most] = [spread.least, spread.most].map(precise);
            let mean = rounded(spread.mean().unwrap_or_default());
            let sum = counts.total(column).map(rounded).unwrap_or_default();
            let median = column.numbers.median().map(precise).unwrap_or_default();
            vec![column.name.clone(), least, mean, most, sum, median]
        });
        self.long_table(
            "columns",
            &["Column", "Least", "Mean", "Greatest", "Sum", "Median"],
            0,
            rows.collect(),
        );
    }

    /// Where frames are files or wells, their names matter more than their order.
    fn frame_table(&mut self) {
        let listed = &self.counts.listed;
        if listed.iter().all(|frame| frame.source == listed[0].source) {
            return;
        }
        let plotted = self.counts.columns.iter().filter_map(|it| Some((&it.name, it.plotted?)));
        let (names, places): (Vec<_>, Vec<_>) =
            plotted.map(|(name, at)| (name.as_str(), at)).unzip();
        let rows = listed.iter().map(|frame| {
            let values = places.iter().map(|&at| frame.values[at].map(precise));
            let mut row = vec![grouped(frame.frame)];
            row.extend(values.map(Option::unwrap_or_default).chain([frame.source.clone()]));
            row
        });
        let headings = [&["Frame"], &names[..], &["Source"]].concat();
        self.long_table("frames, one by one", &headings, 1, rows.collect());
    }
}
