//! The text of `fluocount info`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::chosen_series::series_list;
use super::options::FileOptions;
use super::walk::{Walk, source_name};
use crate::capture::{Capture, Content, Feed};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::{Metadata, SeriesSize};
use crate::frame::{Frame, Layout, Model};
use crate::location::SeriesLabel;
use crate::result::Status;
use crate::settings::channel_list;

/// Frames are decoded for this long. The rest are only counted.
const READING_TIME: Duration = Duration::from_secs(3);
/// How many different layouts are listed.
const MOST_LAYOUTS: usize = 4;

/// What the files hold, and how `run` will read them.
pub(crate) fn describe(paths: &[PathBuf], mut options: FileOptions) -> Result<String> {
    let joins_stacks = options.stacks.is_some();
    (options.stacks, options.read.joins_planes, options.expects_times) = (None, false, None);
    let feed = Feed::detached(options.read.notices.clone());
    let mut walk = Walk::new(paths, options)?;
    walk.check_series()?;
    let deadline = Instant::now() + READING_TIME;
    let mut findings = Findings::default();
    while let Some(mut dataset) = walk.open_next()? {
        let (metadata, frames_before) = (dataset.metadata().clone(), findings.frames);
        *findings.formats.entry(metadata.format.clone()).or_default() +=
            1 + metadata.partners.len();
        for capture in dataset.frames(&feed) {
            findings.add(capture?, &feed, findings.read == 0 || Instant::now() < deadline)?;
        }
        if findings.read > 0 && findings.first.is_none() {
            (findings.first, findings.frames_in_first) =
                (Some(metadata), findings.frames - frames_before);
        }
    }
    let name = source_name(paths);
    let (Some(metadata), Some(layout)) = (&findings.first, findings.layouts.first()) else {
        let nothing = || Error::input("there are no frames in it").about(&name);
        return Err(findings.first_problem.unwrap_or_else(nothing));
    };
    let mut text = String::new();
    for (topic, value) in
        [("source", name)].into_iter().chain(findings.lines(metadata, layout, joins_stacks))
    {
        let _ = writeln!(text, "{:<16}{value}", format!("{topic}:"));
    }
    Ok(text)
}

#[derive(Default)]
struct Findings {
    /// How many files there are of each format.
    formats: BTreeMap<String, usize>,
    /// The metadata of the first file that has a readable frame.
    first: Option<Metadata>,
    frames_in_first: u64,
    layouts: Vec<Layout>,
    frames: u64,
    read: u64,
    unread: u64,
    missing: u64,
    bad: u64,
    first_problem: Option<Error>,
    first_times: Vec<f64>,
    range: Option<[f64; 2]>,
}

impl Findings {
    fn add(&mut self, capture: Capture, feed: &Feed, may_read: bool) -> Result<()> {
        let count = capture.count();
        self.frames = self.frames.saturating_add(count);
        if self.first_times.len() < 2 {
            self.first_times.extend(capture.origin.time_s);
        }
        match capture.content {
            Content::Gap(gap) if gap.status != Status::Bad => self.missing += count,
            Content::Frame(_) | Content::Ticket(_) if !may_read => self.unread += 1,
            content => match content.into_frame(&feed.pool) {
                Ok(frame) => self.measure(&frame),
                Err(error) if error.kind() == ErrorKind::Input => {
                    self.bad += count;
                    self.first_problem.get_or_insert(error);
                }
                Err(error) => return Err(error),
            },
        }
        Ok(())
    }

    fn measure(&mut self, frame: &Frame) {
        self.read += 1;
        let layout = frame.layout();
        let is_new = !self.layouts.iter().any(|known| known.to_string() == layout.to_string());
        if is_new && self.layouts.len() < MOST_LAYOUTS {
            self.layouts.push(layout.clone());
        }
        let (pixels, numbers) = (frame.pixels(), layout.sample.keys());
        let (mut low, mut high) = (u32::MAX, 0);
        for channel in 0..layout.channels() {
            for (z, y) in (0..layout.depth).flat_map(|z| (0..layout.height).map(move |y| (z, y))) {
                let keys = (0..layout.width).map(|x| pixels.key(x, y, z, channel));
                for key in keys.filter(|key| numbers.contains(key)) {
                    (low, high) = (low.min(key), high.max(key));
                }
            }
        }
        if low <= high {
            let [low, high] = [low, high].map(|key| layout.sample.value(key));
            let [least, most] = self.range.unwrap_or([low, high]);
            self.range = Some([least.min(low), most.max(high)]);
        }
    }

    fn lines(
        &self,
        metadata: &Metadata,
        layout: &Layout,
        joins_stacks: bool,
    ) -> Vec<(&'static str, String)> {
        let stacks = self.stacks(metadata, layout);
        let (of_planes, of_stacks) = match joins_stacks && stacks.is_some() {
            true => ("planes", "run reads"),
            false => ("run reads", "--volume reads"),
        };
        let mut lines = vec![
            ("format", self.formats()),
            ("size", format!("{}x{}", layout.width, layout.height)),
            ("depth", depth(layout)),
            ("channels", channels(metadata, layout)),
            ("frames", self.frames(metadata)),
            ("pixel size", pixel_size(layout)),
            ("frame interval", self.interval(metadata)),
            ("value range", self.range()),
            (of_planes, reading(metadata, layout)),
        ];
        if metadata.labels.values().any(|label| *label != SeriesLabel::default()) {
            lines.push(("series", series_list(metadata)));
        }
        lines.extend(stacks.map(|text| (of_stacks, text)));
        if self.layouts.len() > 1 {
            let others: Vec<_> = self.layouts[1..].iter().map(Layout::to_string).collect();
            lines.push(("later frames", others.join("; ")));
        }
        if let Some(problem) = &self.first_problem {
            lines.push(("bad frames", format!("{}; the first is {problem}", self.bad)));
        }
        lines
    }

    /// What the first file's z-stacks are, if it has any.
    fn stacks(&self, metadata: &Metadata, layout: &Layout) -> Option<String> {
        let deep = metadata.series.iter().find(|series| series.slices > 1);
        let (count, depth, remark) = match deep {
            Some(first) if metadata.series.iter().all(|it| it.slices == first.slices) => {
                (metadata.series.iter().map(|it| it.times).sum(), first.slices, "")
            }
            Some(first) => (first.times, first.slices, ", and series of other depths"),
            None if metadata.has_loose_pages => (1, self.frames_in_first, ", from all its pages"),
            None => return None,
        };
        let (width, height, plural) =
            (layout.width, layout.height, if count == 1 { "" } else { "s" });
        let place = if self.has_more_files(metadata) { " in the first file" } else { "" };
        Some(format!("{count} stack{plural} of {width}x{height}x{depth}{place}{remark}"))
    }

    fn has_more_files(&self, first: &Metadata) -> bool {
        self.formats.values().sum::<usize>() > 1 + first.partners.len()
    }

    fn formats(&self) -> String {
        let counted = self.formats.iter().map(|(format, &files)| match files {
            1 if self.formats.len() == 1 => format.clone(),
            1 => format!("{format} (1 file)"),
            _ => format!("{format} ({files} files)"),
        });
        counted.collect::<Vec<_>>().join(", ")
    }

    fn frames(&self, metadata: &Metadata) -> String {
        let mut text = self.frames.to_string();
        if let [first @ SeriesSize { slices, times }, others @ ..] = &metadata.series[..]
            && metadata.is_hyperstack()
        {
            let series = metadata.series.len();
            let _ = match others.iter().all(|other| other == first) {
                true => write!(text, " ({series} series x {times} t x {slices} z"),
                false => write!(text, " ({series} series, the first of {times} t x {slices} z"),
            };
            text += if self.has_more_files(metadata) { " in the first file)" } else { ")" };
        }
        if metadata.first_frame > 0 {
            let _ = write!(text, ", numbered from {}", metadata.first_frame);
        }
        if self.missing > 0 {
            let _ = write!(text, ", of which {} were lost or dropped", self.missing);
        }
        text
    }

    fn interval(&self, metadata: &Metadata) -> String {
        let rounded = |seconds: f64| (seconds * 1e6).round() / 1e6;
        match (metadata.interval_s, &self.first_times[..]) {
            (Some(seconds), _) => format!("{} s", rounded(seconds)),
            (None, [first, second]) => {
                format!("{} s between the first two frames", rounded(second - first))
            }
            (None, _) => "unknown (--frame-interval gives one)".into(),
        }
    }

    fn range(&self) -> String {
        let Some([low, high]) = self.range else { return "no values but NaN".into() };
        match self.unread {
            0 => format!("{low} to {high}"),
            _ => format!("{low} to {high} in the first {} frames", self.read),
        }
    }
}

fn depth(layout: &Layout) -> String {
    match layout.bits == layout.sample.bits() {
        true => layout.sample.to_string(),
        false => format!("{}-bit, stored as {}", layout.bits, layout.sample),
    }
}

fn channels(metadata: &Metadata, layout: &Layout) -> String {
    match (&metadata.channels[..], &layout.model) {
        ([], Model::Gray | Model::Channels(_)) => "1 (grey)".into(),
        ([], Model::Rgb) => "3 (r, g, b)".into(),
        ([], Model::Bayer { .. }) => "3 (r, g, b, from a Bayer mosaic)".into(),
        ([], Model::Yuv(_)) => "3 (r, g, b, from YUV)".into(),
        (all, _) if all.iter().all(|channel| channel.name.is_none()) => all.len().to_string(),
        (all, _) => format!("{}: {}", all.len(), channel_list(all)),
    }
}

fn pixel_size(layout: &Layout) -> String {
    // Seven digits hide the rounding of TIFF's fractions.
    let short = |micrometres: f64| micrometres as f32;
    let mut text = match layout.calibration.pixel_size {
        Some([width, height]) => format!("{} x {} µm", short(width), short(height)),
        None => "unknown".into(),
    };
    if let Some(spacing) = layout.calibration.plane_spacing {
        let _ = write!(text, ", planes {} µm apart", short(spacing));
    }
    text
}

fn reading(metadata: &Metadata, layout: &Layout) -> String {
    let mut text = format!("frames of {layout}");
    if let Model::Channels(chosen) = &layout.model {
        let _ = write!(text, ", from channel {}", channel_list(chosen));
    }
    if metadata.is_hyperstack() {
        text += ", z fastest, then time, then series";
    }
    text + match metadata.decodes_in_order {
        true => ", decoded in order",
        false => ", with values as stored",
    }
}
