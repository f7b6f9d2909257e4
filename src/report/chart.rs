//! Axes and shapes as SVG. Nothing that is drawn here comes from a file as text.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::number::with_decimals;
use crate::error::{Error, Result};

pub(super) const INK: RGBColor = RGBColor(60, 66, 74);
const GRID: RGBColor = RGBColor(228, 231, 235);
const WIDTH: u32 = 1040;

pub(super) struct Svg(String);

impl Svg {
    pub fn into_markup(self) -> String {
        self.0
    }
}

#[derive(Clone)]
pub(super) struct ChartAxis {
    pub range: Range<f64>,
    ticks: Vec<f64>,
    is_logarithmic: bool,
}

impl ChartAxis {
    /// With about `ticks` ticks, on whole numbers only if `is_whole`.
    pub fn linear(range: Range<f64>, ticks: usize, is_whole: bool) -> Self {
        // Narrower than this, ticks could not be told apart.
        let least = (range.start.abs() * 1e-9).max(if is_whole { 1.0 } else { 1e-9 });
        let range = range.start..range.end.max(range.start + least);
        let mut ticks = RangedCoordf64::from(range.clone()).key_points(ticks);
        ticks.retain(|tick| !is_whole || (tick - tick.round()).abs() < 1e-6);
        Self { range, ticks, is_logarithmic: false }
    }

    /// `range` starts at 1 or above.
    pub fn logarithmic(range: Range<f64>) -> Self {
        let steps: &[f64] = match range.end / range.start {
            ..3.0 => return Self::linear(range, 8, true),
            ..50.0 => &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
            ..1e4 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let all = (0..18).flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
        let ticks = all.filter(|tick| (range.start..=range.end).contains(tick)).collect();
        Self { range, ticks, is_logarithmic: true }
    }

    /// With as many decimals as it takes to tell the ticks apart.
    fn label(&self, value: f64) -> String {
        let step = self.ticks.windows(2).next().map_or(1.0, |pair| pair[1] - pair[0]);
        with_decimals(value, (1.0 - step.log10().floor()).clamp(0.0, 12.0) as usize)
    }

    /// What about one pixel of a chart's width stands for.
    pub fn pixel(&self) -> f64 {
        (self.range.end - self.range.start) / f64::from(WIDTH)
    }
}

impl Ranged for ChartAxis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let [start, end, value] = [self.range.start, self.range.end, *value]
            .map(|value| if self.is_logarithmic { value.ln() } else { value });
        from + (f64::from(to - from) * (value - start) / (end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

pub(super) type PlotPoint = (f64, f64);

pub(super) enum Mark {
    Line(Vec<PlotPoint>, RGBColor),
    Area(Vec<PlotPoint>, RGBAColor),
    Box([PlotPoint; 2], RGBAColor),
    Dot(PlotPoint, RGBColor),
    /// From top to bottom, with a label on the line of this number from the top.
    Rule {
        at: f64,
        label: String,
        line: i32,
    },
}

pub(super) struct Chart {
    pub x: ChartAxis,
    pub y: ChartAxis,
    pub x_title: String,
    pub y_title: &'static str,
    pub height: u32,
    /// Later ones are drawn over earlier ones.
    pub marks: Vec<Mark>,
}

impl Chart {
    pub fn draw(self) -> Result<Svg> {
        let mut svg = String::new();
        self.draw_on(&mut svg).map_err(|why| Error::internal(why).about("drawing a chart"))?;
        Ok(Svg(svg))
    }

    fn draw_on(self, svg: &mut String) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let Self { x, y, x_title, y_title, height, marks } = self;
        let root = SVGBackend::with_string(svg, (WIDTH, height)).into_drawing_area();
        let font = ("sans-serif", 16).into_font().color(&INK);
        let mut chart = ChartBuilder::on(&root)
            .margin_top(8)
            .margin_right(32)
            .x_label_area_size(44)
            .y_label_area_size(88)
            .build_cartesian_2d(x.clone(), y.clone())?;
        (chart.configure_mesh())
            .disable_x_mesh()
            .bold_line_style(GRID)
            .axis_style(INK.mix(0.5))
            .label_style(font.clone())
            .x_label_formatter(&|value| x.label(*value))
            .y_label_formatter(&|value| y.label(*value))
            .x_desc(x_title)
            .y_desc(y_title)
            .draw()?;
        let area = chart.plotting_area();
        for mark in marks {
            match mark {
                Mark::Line(points, color) => area.draw(&PathElement::new(points, color))?,
                Mark::Area(points, color) => {
                    area.draw(&Polygon::new(points.clone(), color.filled()))?;
                    // A peak of one frame is too thin to show as an area.
                    area.draw(&PathElement::new(points, color))?;
                }
                Mark::Box(corners, color) => area.draw(&Rectangle::new(corners, color.filled()))?,
                Mark::Dot(point, color) => area.draw(&Circle::new(point, 2, color.filled()))?,
                Mark::Rule { at, label, line } => {
                    let ends = [(at, y.range.start), (at, y.range.end)];
                    area.draw(&PathElement::new(ends, INK.mix(0.7)))?;
                    let label = Text::new(label, (5, 2 + 16 * line), font.clone());
                    area.draw(&(EmptyElement::at(ends[1]) + label))?;
                }
            }
        }
        root.present()
    }
}
