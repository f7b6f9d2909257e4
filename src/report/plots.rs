//! What the report's charts show.

use std::ops::Range;

use plotters::style::{Color, RGBColor};

use super::chart::{Chart, ChartAxis, Mark, PlotPoint, Svg};
use super::distribution::Distribution;
use super::number::time_unit;
use super::timeline::{Bin, GapKind, GapKinds, Spread, Timeline};
use crate::error::Result;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, with brown for their yellow.
const CLASS_COLORS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(40, 40, 40),
    RGBColor(140, 98, 57),
];
/// The names of the first of those. A class that is called green is not drawn in blue.
const COLOR_NAMES: [&str; 3] = ["blue", "red", "green"];
/// A chart of growth has at most this many lines, so that each has a colour of its own in the key.
/// It is the length of a row of 96 wells.
pub(super) const MOST_CURVES: usize = 12;
/// For the lines that come after those in the classes' colours.
const MORE_COLORS: [RGBColor; 4] = [
    RGBColor(120, 40, 170),
    RGBColor(160, 190, 20),
    RGBColor(220, 20, 90),
    RGBColor(150, 155, 162),
];
/// Few enough frames get a dot each.
const MOST_DOTS: usize = 120;
const BARS: u64 = 60;
const MOST_CURVE_POINTS: usize = 20_000;

/// The colour of one of the `classes`.
pub(super) fn class_color(class: &str, classes: &[&str]) -> RGBColor {
    let named = |class: &str| COLOR_NAMES.iter().position(|name| name.eq_ignore_ascii_case(class));
    let earlier = classes.iter().take_while(|other| **other != class);
    let mut free =
        (0..CLASS_COLORS.len()).filter(|&at| classes.iter().all(|it| named(it) != Some(at)));
    let place = named(class).or_else(|| free.nth(earlier.filter(|it| named(it).is_none()).count()));
    CLASS_COLORS[place.unwrap_or(0)]
}

pub(super) fn gap_color(gap: GapKind) -> RGBColor {
    match gap {
        GapKind::Lost => RGBColor(170, 51, 119),
        GapKind::Dropped => RGBColor(238, 170, 51),
        GapKind::Bad => RGBColor(34, 34, 34),
        GapKind::Missing => RGBColor(160, 166, 173),
    }
}

/// The x axis that the charts of one timeline share.
pub(super) struct TimeAxis<'a> {
    timeline: &'a Timeline,
    title: String,
    /// How many of the timeline's units make one of the axis's.
    unit: f64,
    axis: ChartAxis,
}

impl<'a> TimeAxis<'a> {
    pub fn by_frame(timeline: &'a Timeline) -> Self {
        Self::new(timeline, "frame".into(), 1.0)
    }

    pub fn by_time(timeline: &'a Timeline) -> Self {
        let (unit, name) = time_unit(timeline.span.most - timeline.span.least);
        Self::new(timeline, format!("time ({name})"), unit)
    }

    fn new(timeline: &'a Timeline, title: String, unit: f64) -> Self {
        let (first, last) = (timeline.span.least / unit, timeline.span.most / unit);
        // The margins give room to the gaps at either end, which may have no time.
        let margin = if last > first { (last - first) / 100.0 } else { 0.9 };
        let axis = ChartAxis::linear(first - margin..last + margin, 12, title == "frame");
        Self { timeline, title, unit, axis }
    }

    /// `columns` are places among the timeline's.
    pub fn plot(&self, columns: &[(usize, RGBColor)], is_whole: bool, height: u32) -> Result<Svg> {
        let mut all = Spread::NONE;
        for bin in &self.timeline.bins {
            columns.iter().for_each(|&(column, _)| all.merge(&bin.columns[column]));
        }
        let bottom = all.least.min(0.0);
        let top = if all.most > bottom { all.most } else { bottom + 1.0 };
        let y = ChartAxis::linear(bottom..top + (top - bottom) * 0.14, 6, is_whole);
        let mut marks = self.gaps(&y.range);
        columns.iter().for_each(|&(column, color)| self.trace(column, color, &mut marks));
        let mut labelled = f64::NEG_INFINITY;
        for &(place, revision) in self.timeline.revisions.iter().skip(1) {
            let at = place / self.unit;
            let has_room = at - labelled > 30.0 * self.axis.pixel();
            labelled = if has_room { at } else { labelled };
            let label = if has_room { revision.to_string() } else { String::new() };
            marks.push(Mark::Rule { at, label, line: 0 });
        }
        Chart { x: self.axis.clone(), y, x_title: self.title.clone(), y_title: "", height, marks }
            .draw()
    }

    /// Every gap has a mark at the top. Those between two bins are shaded too.
    fn gaps(&self, y: &Range<f64>) -> Vec<Mark> {
        let mut marks = Vec::new();
        let mut mark = |from: f64, to: f64, gaps: GapKinds, is_empty: bool| {
            let spare = (1.5 * self.axis.pixel() - (to - from) / 2.0).max(0.0);
            let kinds = Vec::from_iter(GapKind::ALL.into_iter().filter(|&gap| gaps.has(gap)));
            let lane = (y.end - y.start) * 0.06 / kinds.len() as f64;
            for (place, color) in kinds.into_iter().map(gap_color).enumerate() {
                if is_empty && place == 0 && spare == 0.0 {
                    marks.push(Mark::Box([(from, y.end), (to, y.start)], color.mix(0.15)));
                }
                let top = y.end - lane * place as f64;
                let corners = [(from - spare, top), (to + spare, top - lane)];
                marks.push(Mark::Box(corners, color.to_rgba()));
            }
        };
        let mut end = self.axis.range.start;
        for bin in &self.timeline.bins {
            let (first, last) = (bin.first / self.unit, bin.last / self.unit);
            mark(end, first, bin.gaps_before, true);
            mark(first, last, bin.gaps_inside, false);
            end = last;
        }
        mark(end, self.axis.range.end, self.timeline.gaps_after, true);
        marks
    }

    /// The mean as a line that no gap is bridged by, in a band from the least to the greatest.
    fn trace(&self, column: usize, color: RGBColor, marks: &mut Vec<Mark>) {
        let bins = &self.timeline.bins;
        let has_values = |bin: &Bin| bin.columns[column].count > 0;
        let unbroken = bins.chunk_by(|a, b| has_values(a) && has_values(b) && !b.gaps_before.any());
        for piece in unbroken.filter(|piece| has_values(&piece[0])) {
            let points = |height: fn(&Spread) -> f64| {
                piece.iter().map(move |bin| {
                    let middle = (bin.first + bin.last) / 2.0;
                    (middle / self.unit, height(&bin.columns[column]))
                })
            };
            let (tops, bottoms) = (points(|it| it.most), points(|it| it.least));
            if tops.clone().ne(bottoms.clone()) {
                marks.push(Mark::Area(tops.chain(bottoms.rev()).collect(), color.mix(0.3)));
            }
            let means = points(|it| it.mean().unwrap_or_default());
            if bins.len() <= MOST_DOTS || piece.len() == 1 {
                marks.extend(means.clone().map(|point| Mark::Dot(point, color)));
            }
            marks.push(Mark::Line(means.collect(), color));
        }
    }
}

/// The colours of the lines in each chart of [`curves`].
pub(super) fn curve_colors() -> impl Iterator<Item = RGBColor> {
    CLASS_COLORS.into_iter().chain(MORE_COLORS)
}

/// A line through each list of points, in as many charts as that takes. All have the same axes.
pub(super) fn curves(lines: &[Vec<PlotPoint>], is_timed: bool) -> Result<Vec<Svg>> {
    let (mut xs, mut ys) = (Spread::NONE, Spread::NONE);
    for &(x, y) in lines.iter().flatten() {
        xs.add(Some(x));
        ys.add(Some(y));
    }
    let (unit, x_title) = match time_unit(xs.most - xs.least) {
        (unit, name) if is_timed => (unit, format!("time ({name})")),
        _ => (1.0, "step in time".into()),
    };
    // Many lines have fewer points each, which keeps the page small.
    let stride = (lines.iter().map(Vec::len).sum::<usize>() / MOST_CURVE_POINTS) + 1;
    let line = |(points, color): (&Vec<PlotPoint>, _)| {
        let kept = points.iter().step_by(stride).chain(points.last().filter(|_| stride > 1));
        Mark::Line(kept.map(|&(x, y)| (x / unit, y)).collect(), color)
    };
    let x = ChartAxis::linear(xs.least / unit..xs.most / unit, 12, !is_timed);
    let y = ChartAxis::linear(0.0..ys.most * 1.1, 6, true);
    let chart = |lines: &[Vec<PlotPoint>]| {
        let marks = lines.iter().zip(curve_colors()).map(line).collect();
        let (x, y, x_title) = (x.clone(), y.clone(), x_title.clone());
        Chart { x, y, x_title, y_title: "objects a frame", height: 300, marks }.draw()
    };
    lines.chunks(MOST_CURVES).map(chart).collect()
}

/// Gives the chart, and how many values are too large for it. A few clumps would squeeze all else
/// into one bar. So many `parts` of the values make one on the axis.
pub(super) fn histogram(
    values: &Distribution,
    parts: f64,
    titles: [&'static str; 2],
    color: RGBColor,
) -> Result<(Svg, u64)> {
    let largest = values.quantile(1000).min(2 * values.quantile(990));
    let step = (largest + 1).div_ceil(BARS);
    let edges = Vec::from_iter((0..=largest / step + 1).map(|bar| bar * step));
    let end = edges[edges.len() - 1];
    let x = ChartAxis::linear(0.0..end as f64 / parts, 12, parts == 1.0);
    let chart = bars(values, &edges, parts, x, titles, color);
    Ok((chart.draw()?, values.count_in(end..u64::MAX)))
}

pub(super) fn latency(micros: &Distribution) -> Result<Svg> {
    let (start, end) = (micros.quantile(0).max(1) as f64, (micros.quantile(1000) + 2) as f64);
    let edge = |bar: u64| (start * (end / start).powf(bar as f64 / BARS as f64)).round() as u64;
    let mut edges = Vec::from_iter((0..=BARS).map(edge));
    edges.dedup();
    let x = ChartAxis::logarithmic(start..end + (end - start) * 0.2);
    let mut chart = bars(micros, &edges, 1.0, x, ["latency (µs)", "frames"], CLASS_COLORS[0]);
    for (line, (label, share)) in (0..).zip([("p50", 500), ("p99", 990)]) {
        let at = (micros.quantile(share) as f64).max(start);
        chart.marks.push(Mark::Rule { at, label: label.into(), line });
    }
    chart.draw()
}

fn bars(
    values: &Distribution,
    edges: &[u64],
    parts: f64,
    x: ChartAxis,
    [x_title, y_title]: [&'static str; 2],
    color: RGBColor,
) -> Chart {
    let heights =
        Vec::from_iter(edges.windows(2).map(|bar| values.count_in(bar[0]..bar[1]) as f64));
    let top = heights.iter().copied().fold(1.0, f64::max) * 1.2;
    let filled = edges.windows(2).zip(heights).filter(|(_, height)| *height > 0.0);
    // One slow frame among a million must still show.
    let marks = filled.map(|(bar, height)| {
        Mark::Box(
            [(bar[0] as f64 / parts, height.max(top / 80.0)), (bar[1] as f64 / parts, 0.0)],
            color.mix(0.75),
        )
    });
    Chart {
        x,
        y: ChartAxis::linear(0.0..top, 6, true),
        x_title: x_title.into(),
        y_title,
        height: 240,
        marks: marks.collect(),
    }
}
