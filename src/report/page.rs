//! The report's sections, in the order in which they are read.

use plotters::style::RGBColor;
use serde_json::Value;

use super::Run;
use super::counts::{Column, CountLog};
use super::html::{Html, Swatch};
use super::number::{grouped, rounded, with_decimals};
use super::plots::{self, Course, gap_color};
use super::sizes::Sizes;
use super::timeline::Gap;
use crate::error::Result;

/// Longer tables start folded.
const MOST_OPEN_ROWS: usize = 20;

pub(super) fn render(run: &Run, counts: &CountLog, sizes: Option<&Sizes>) -> Result<String> {
    let mut page = Page { html: Html::default(), run, counts };
    page.head();
    page.counts()?;
    page.sizes(sizes)?;
    page.latency()?;
    page.frames();
    page.settings();
    page.html.element("footer", concat!("Made by fluocount ", env!("CARGO_PKG_VERSION")));
    page.html.markup("</main></body></html>\n");
    Ok(page.html.into_text())
}

struct Page<'a> {
    html: Html,
    run: &'a Run,
    counts: &'a CountLog,
}

impl Page<'_> {
    fn head(&mut self) {
        let Self { html, run, counts } = self;
        let summary = &run.beside.summary;
        let name = run.log.file_name().unwrap_or_default().to_string_lossy();
        html.markup(concat!(
            "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\n",
            "<meta http-equiv=Content-Security-Policy ",
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
            "<meta name=viewport content='width=device-width, initial-scale=1'>\n<style>\n",
            include_str!("page.css"),
            "</style>\n",
        ));
        html.element("title", &format!("{name} · fluocount"));
        html.markup("</head><body><main>\n");
        html.element("h1", &name);
        let text = |key: &str| summary[key].as_str().map(str::to_owned);
        let fps = summary["fps"].as_f64().filter(|&fps| fps > 0.0);
        let frames = counts.frames;
        let facts = [
            ("Source", text("source")),
            (
                "Frames counted",
                Some(format!("{} of {}", grouped(frames.ok), grouped(frames.total))),
            ),
            ("First frame", counts.utc.as_ref().map(|[first, _]| clock(first))),
            ("Last frame", counts.utc.as_ref().map(|[_, last]| clock(last))),
            ("Rate", fps.map(|fps| format!("{} frames/s", rounded(fps)))),
            ("Counted on", text("device")),
        ];
        html.facts(facts.into_iter().filter_map(|(name, value)| Some((name, value?))));
        let failure = text("error").map(|why| format!("The run failed: {why}"));
        let warnings = items(&summary["warnings"]).filter_map(Value::as_str);
        for warning in failure.into_iter().chain(warnings.map(|it| format!("Warning: {it}"))) {
            html.element("p class=warning", &warning);
        }
        run.remarks.iter().for_each(|it| html.element("p class=remark", &format!("Note: {it}")));
    }

    fn counts(&mut self) -> Result<()> {
        let counts = self.counts;
        self.html.element("h2", "Counts");
        if counts.frames.ok == 0 {
            self.html.element("p", "No frame was counted.");
            return Ok(());
        }
        let timeline = counts.by_time.as_ref().unwrap_or(&counts.by_frame);
        let course = match counts.by_time {
            Some(_) => Course::by_time(timeline),
            None => Course::by_frame(timeline),
        };
        let gaps = self.gap_totals().filter(|(_, frames)| *frames > 0);
        let gap_key =
            Vec::from_iter(gaps.map(|(gap, _)| (Swatch::Area(gap_color(gap)), gap.name())));
        for (quantity, title, height) in [
            ("objects", "Objects", 260),
            ("pixels", "Pixels", 260),
            ("threshold", "Threshold", 190),
            ("crossed_total", "Crossed the line", 190),
            ("event", "Event", 150),
        ] {
            let columns = Vec::from_iter(counts.plotted(quantity));
            let is_steady = columns.iter().all(|it| it.spread.least == it.spread.most);
            if columns.is_empty() || quantity == "threshold" && is_steady {
                continue;
            }
            let lines = columns.iter().filter_map(|it| Some((it.plotted?, self.color(it.class()))));
            let picture = course.plot(&Vec::from_iter(lines), quantity != "threshold", height)?;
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

        let rows = counts.columns.iter().map(|column| {
            let (spread, is_count) =
                (column.spread, !["threshold", "crossed_total"].contains(&column.quantity));
            let [least, most] = [spread.least, spread.most].map(|it| with_decimals(it, 6));
            let mean = rounded(spread.mean().unwrap_or_default());
            let sum = if is_count { rounded(spread.sum) } else { String::new() };
            vec![column.name.clone(), least, mean, most, sum]
        });
        self.long_table(
            "columns",
            &["Column", "Least", "Mean", "Greatest", "Sum"],
            0,
            rows.collect(),
        );
        Ok(())
    }

    fn color(&self, class: &str) -> RGBColor {
        plots::class_color(class, &Vec::from_iter(self.counts.plotted("pixels").map(Column::class)))
    }

    fn sizes(&mut self, sizes: Option<&Sizes>) -> Result<()> {
        self.html.element("h2", "Object sizes");
        let Some(sizes) = sizes.filter(|sizes| sizes.objects() > 0) else {
            let unlogged = "Sizes come from the object log, which `run --objects-csv FILE` writes.";
            self.html.element("p class=aside", sizes.map_or(unlogged, |_| "There are no objects."));
            return Ok(());
        };
        let (axis, scaled) = match sizes.is_volume {
            true => ("volume (voxels)", "Mean (µm³)"),
            false => ("area (pixels)", "Mean (µm²)"),
        };
        let mut rows = Vec::new();
        for class in &sizes.classes {
            let name = if class.name.is_empty() { "All objects" } else { &class.name };
            let (picture, beyond) = plots::sizes(&class.pixels, axis, self.color(&class.name))?;
            let title = match beyond {
                0 => name.to_owned(),
                _ => format!("{name}, without the largest {}", grouped(beyond)),
            };
            self.html.figure(&title, &[], picture);
            let mut row = vec![name.to_owned(), grouped(class.pixels.count())];
            row.extend([0, 500, 1000].map(|share| grouped(class.pixels.quantile(share))));
            row.extend([class.pixels.mean()].into_iter().chain(class.scaled.mean()).map(rounded));
            rows.push(row);
        }
        let headings = ["Class", "Objects", "Least", "Median", "Greatest", "Mean", scaled];
        self.html.table(&headings[..rows.iter().map(Vec::len).max().unwrap_or(0)], 0, rows);
        Ok(())
    }

    fn latency(&mut self) -> Result<()> {
        let micros = &self.counts.latency_us;
        if micros.count() == 0 {
            return Ok(());
        }
        self.html.element("h2", "Latency");
        self.html.figure(
            "From the frame being in memory to its counts",
            &[],
            plots::latency(micros)?,
        );
        let mut whole = vec!["end to end".to_owned()];
        whole.extend([500, 900, 990, 999, 1000].map(|share| grouped(micros.quantile(share))));
        let stages = self.run.beside.summary["latency_us"].as_object().into_iter().flatten();
        let stages = stages.filter(|(stage, _)| *stage != "end_to_end").map(|(stage, times)| {
            let times = ["p50", "p90", "p99", "p999", "max"].map(|key| number(&times[key]));
            [stage.replace('_', " ")].into_iter().chain(times).collect()
        });
        let headings = ["Stage (µs)", "p50", "p90", "p99", "p99.9", "Greatest"];
        self.html.table(&headings, 0, [whole].into_iter().chain(stages));
        Ok(())
    }

    fn gap_totals(&self) -> impl Iterator<Item = (Gap, u64)> + use<> {
        let frames = self.counts.frames;
        Gap::ALL.into_iter().zip([frames.lost, frames.dropped, frames.bad, self.counts.missing])
    }

    fn frames(&mut self) {
        let (counts, summary) = (self.counts, &self.run.beside.summary);
        self.html.element("h2", "Frames");
        let all = counts.frames.total + counts.missing;
        let gaps = self.gap_totals().filter(|&(gap, frames)| gap != Gap::Missing || frames > 0);
        let kinds =
            [("ok", counts.frames.ok)].into_iter().chain(gaps.map(|(gap, n)| (gap.name(), n)));
        let rows = kinds.chain([("total", all)]).map(|(name, frames)| {
            // Rounding must not hide one frame in a million.
            let share = match 100.0 * frames as f64 / all.max(1) as f64 {
                99.99.. if frames < all => "> 99.99".into(),
                share => rounded(share),
            };
            vec![name.to_owned(), grouped(frames), format!("{share}%")]
        });
        self.html.table(&["Status", "Frames", "Share"], 0, rows);

        let gaps = counts.gaps.iter().map(|gap| {
            let [first, last, frames] =
                [gap.first, gap.last, gap.last - gap.first + 1].map(grouped);
            vec![gap.kind.name().to_owned(), first, last, frames, gap.source.clone()]
        });
        self.long_table(
            "gaps",
            &["Gap", "From frame", "To frame", "Frames", "Source"],
            1,
            gaps.collect(),
        );
        if counts.unlisted_gaps > 0 {
            let more = format!("The log has {} more gaps.", grouped(counts.unlisted_gaps));
            self.html.element("p class=aside", &more);
        }
        let outages = items(&summary["outages"]).map(|outage| {
            let text = |key: &str| outage[key].as_str().unwrap_or_default().to_owned();
            vec![
                clock(&text("began")),
                number(&outage["frame"]),
                number(&outage["duration_s"]),
                text("cause"),
            ]
        });
        self.long_table(
            "outages",
            &["Camera away from", "Frame", "Seconds", "Cause"],
            1,
            outages.collect(),
        );

        let events = &summary["events"];
        let totals = [
            ("Frames recorded", &summary["recorded"]),
            ("Events fired", &events["fired"]),
            ("Events held off", &events["held_off"]),
            ("Signals sent", &events["signals"]["sent"]),
            ("Signals not sent", &events["signals"]["unsent"]),
            ("Clips written", &events["clips"]["written"]),
        ];
        self.html
            .facts(totals.iter().filter_map(|(name, it)| Some((*name, grouped(it.as_u64()?)))));
    }

    fn settings(&mut self) {
        if let Some(text) = &self.run.beside.settings {
            self.html.element("h2", "Settings");
            self.html.element("pre", text);
        }
    }

    /// A table that may be empty, or long enough to fold. Its rows are `what`.
    fn long_table(&mut self, what: &str, headings: &[&str], notes: usize, rows: Vec<Vec<String>>) {
        if rows.len() > MOST_OPEN_ROWS {
            self.html.markup("<details>");
            self.html.element("summary", &format!("{} {what}", grouped(rows.len() as u64)));
            self.html.table(headings, notes, rows);
            self.html.markup("</details>\n");
        } else if !rows.is_empty() {
            self.html.table(headings, notes, rows);
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn number(value: &Value) -> String {
    value.as_f64().map(rounded).unwrap_or_default()
}

/// A time to the second, or as it stands if a spreadsheet has rewritten it.
fn clock(text: &str) -> String {
    let time = text.parse::<jiff::Timestamp>();
    time.map_or_else(|_| text.to_owned(), |time| time.strftime("%F %T UTC").to_string())
}
