//! The report's sections, in the order in which they are read.

mod counts;
mod frames;
mod growth;
mod plates;
mod tracks;

use std::path::Path;

use plotters::style::RGBColor;
use serde_json::Value;

use super::beside::SideFiles;
use super::columns::Column;
use super::counts::CountDigest;
use super::html::Html;
use super::number::{grouped, precise, rounded};
use super::plots;
use super::sizes::Sizes;
use super::timeline::GapKind;
use super::tracks::Tracks;
use crate::error::Result;
use crate::log::counts::{CROSSED_TOTAL, DIVISIONS, OBJECTS, PIXELS};

/// Longer tables start folded.
const MOST_OPEN_ROWS: usize = 20;

pub(super) fn render(
    log: &Path,
    beside: &SideFiles,
    remarks: &[String],
    counts: &CountDigest,
    sizes: Option<&Sizes>,
    tracks: Option<&Tracks>,
) -> Result<String> {
    let mut page = ReportPage { html: Html::default(), beside, counts };
    page.head(log, remarks);
    page.counts()?;
    page.flagged_frames();
    page.plates();
    page.growth()?;
    page.tracks(tracks)?;
    page.sizes(sizes)?;
    page.latency()?;
    page.frames();
    page.settings();
    page.html.element("footer", concat!("Made by fluocount ", env!("CARGO_PKG_VERSION")));
    page.html.markup("</main></body></html>\n");
    Ok(page.html.into_text())
}

struct ReportPage<'a> {
    html: Html,
    beside: &'a SideFiles,
    counts: &'a CountDigest,
}

impl ReportPage<'_> {
    fn head(&mut self, log: &Path, remarks: &[String]) {
        let Self { html, beside, counts } = self;
        let summary = &beside.summary;
        let name = log.file_name().unwrap_or_default().to_string_lossy();
        html.markup(concat!(
            "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\n",
            "<meta http-equiv=Content-Security-Policy ",
            "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n",
            "<meta name=viewport content='width=device-width, initial-scale=1'>\n<style>\n",
            include_str!("style.css"),
            "</style>\n",
        ));
        html.element("title", &format!("{name} · fluocount"));
        html.markup("</head><body><main>\n");
        html.element("h1", &name);
        let text = |key: &str| summary[key].as_str().map(str::to_owned);
        let fps = summary["fps"].as_f64().filter(|&fps| fps > 0.0);
        let frames = counts.frames;
        let objects = counts.column(&OBJECTS);
        let definitions = [
            ("Source", text("source")),
            (
                "Frames counted",
                Some(format!("{} of {}", grouped(frames.ok), grouped(frames.total))),
            ),
            ("Doubted", counts.flagged.all_doubted.map(grouped)),
            ("Objects in all", objects.and_then(|it| counts.total(it)).map(precise)),
            ("Objects a frame", objects.and_then(|it| it.spread.mean()).map(rounded)),
            ("Divisions", counts.column(&DIVISIONS).map(|column| precise(column.spread.sum))),
            ("Crossed the line", counts.column(&CROSSED_TOTAL).map(|it| precise(it.spread.most))),
            ("First frame", counts.utc.as_ref().map(|[first, _]| clock(first))),
            ("Last frame", counts.utc.as_ref().map(|[_, last]| clock(last))),
            ("Rate", fps.map(|fps| format!("{} frames/s", rounded(fps)))),
            ("Counted on", text("device")),
        ];
        html.definitions(definitions.into_iter().filter_map(|(name, value)| Some((name, value?))));
        let failure = text("error").map(|why| format!("The run failed: {why}"));
        let warnings = items(&summary["warnings"]).filter_map(Value::as_str);
        for warning in failure.into_iter().chain(warnings.map(|it| format!("Warning: {it}"))) {
            html.element("p class=warning", &warning);
        }
        remarks.iter().for_each(|it| html.element("p class=remark", &format!("Note: {it}")));
    }

    fn color(&self, class: &str) -> RGBColor {
        plots::class_color(class, &Vec::from_iter(self.counts.plotted(&PIXELS).map(Column::class)))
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
            let (picture, beyond) =
                plots::histogram(&class.pixels, 1.0, [axis, "objects"], self.color(&class.name))?;
            let title = match beyond {
                0 => name.to_owned(),
                _ => format!("{name}, without the largest {}", grouped(beyond)),
            };
            self.html.figure(&title, &[], picture);
            let total = (!self.counts.planes.are_several).then(|| grouped(class.pixels.count()));
            let mut row = vec![name.to_owned(), total.unwrap_or_default()];
            let [least, most] = [0, 1000].map(|share| grouped(class.pixels.quantile(share)));
            row.extend([least, precise(class.pixels.median()), most]);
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
        let stages = self.beside.summary["latency_us"].as_object().into_iter().flatten();
        let stages = stages.filter(|(stage, _)| *stage != "end_to_end").map(|(stage, times)| {
            let times = ["p50", "p90", "p99", "p999", "max"].map(|key| number(&times[key]));
            [stage.replace('_', " ")].into_iter().chain(times).collect()
        });
        let headings = ["Stage (µs)", "p50", "p90", "p99", "p99.9", "Greatest"];
        self.html.table(&headings, 0, [whole].into_iter().chain(stages));
        Ok(())
    }

    fn gap_totals(&self) -> impl Iterator<Item = (GapKind, u64)> + use<> {
        let frames = self.counts.frames;
        GapKind::ALL.into_iter().zip([frames.lost, frames.dropped, frames.bad, self.counts.missing])
    }

    fn settings(&mut self) {
        if let Some(text) = &self.beside.settings {
            self.html.element("h2", "Settings");
            let rows = self.beside.changes.iter().zip(1..).map(|(change, number)| {
                vec![grouped(number), grouped(change.first_frame), change.differences.clone()]
            });
            self.long_table("revisions", &["Revision", "From frame", "Changes"], 1, rows.collect());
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
