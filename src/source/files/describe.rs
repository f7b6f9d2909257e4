//! The text of `fluocount info`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::reader::{Context, Extent, Facts, load};
use super::set::{Walk, source_name};
use super::{Grouping, Options};
use crate::error::{Error, ErrorKind, Result};
use crate::frame::{ChannelId, Frame, Layout, Model};
use crate::notice::Notices;
use crate::result::Status;
use crate::source::{Capture, Content, Feed};

/// Frames are decoded for this long. The rest are only counted.
const READING_TIME: Duration = Duration::from_secs(3);
/// How many different layouts are listed.
const MOST_LAYOUTS: usize = 4;

/// What the files hold, and how `run` will read them.
pub(crate) fn describe(
    paths: &[PathBuf],
    options: &Options,
    grouping: Grouping,
    notices: &Notices,
) -> Result<String> {
    let grouping = Grouping { stacks: None, expects_times: false, ..grouping };
    let mut walk = Walk::new(paths, Context { grouping, ..Context::new(options, notices) })?;
    let feed = Feed::detached(notices.clone());
    let deadline = Instant::now() + READING_TIME;
    let mut seen = Seen::default();
    while let Some(mut reader) = walk.open_next()? {
        let (facts, frames_before) = (reader.facts().clone(), seen.frames);
        *seen.formats.entry(facts.format.clone()).or_default() += 1 + facts.partners.len();
        while let Some(capture) = reader.next(&feed)? {
            seen.add(capture, &feed, seen.read == 0 || Instant::now() < deadline)?;
        }
        if seen.read > 0 && seen.first.is_none() {
            (seen.first, seen.frames_in_first) = (Some(facts), seen.frames - frames_before);
        }
    }
    let name = source_name(paths);
    let (Some(facts), Some(layout)) = (&seen.first, seen.layouts.first()) else {
        let nothing = || Error::input("there are no frames in it").about(&name);
        return Err(seen.first_problem.unwrap_or_else(nothing));
    };
    let mut text = String::new();
    for (topic, value) in [("source", name)].into_iter().chain(seen.lines(facts, layout)) {
        let _ = writeln!(text, "{:<16}{value}", format!("{topic}:"));
    }
    Ok(text)
}

#[derive(Default)]
struct Seen {
    /// How many files there are of each format.
    formats: BTreeMap<String, usize>,
    /// Of the first file that has a readable frame.
    first: Option<Facts>,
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

impl Seen {
    fn add(&mut self, capture: Capture, feed: &Feed, has_time: bool) -> Result<()> {
        let count = capture.count();
        self.frames = self.frames.saturating_add(count);
        if self.first_times.len() < 2 {
            self.first_times.extend(capture.origin.time_s);
        }
        match capture.content {
            Content::Gap { status: Status::Lost | Status::Dropped, .. } => self.missing += count,
            Content::Frame(_) | Content::Ticket(_) if !has_time => self.unread += 1,
            _ => match load(capture, feed) {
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

    fn lines(&self, facts: &Facts, layout: &Layout) -> Vec<(&'static str, String)> {
        let mut lines = vec![
            ("format", self.formats()),
            ("size", format!("{}x{}", layout.width, layout.height)),
            ("depth", depth(layout)),
            ("channels", channels(facts, layout)),
            ("frames", self.frames(facts)),
            ("pixel size", pixel_size(layout)),
            ("frame interval", self.interval(facts)),
            ("value range", self.range()),
            ("run reads", reading(facts, layout)),
        ];
        lines.extend(self.stacks(facts, layout).map(|text| ("--volume reads", text)));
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
    fn stacks(&self, facts: &Facts, layout: &Layout) -> Option<String> {
        let deep = facts.series.iter().find(|series| series.slices > 1);
        let (count, depth, remark) = match deep {
            Some(first) if facts.series.iter().all(|it| it.slices == first.slices) => {
                (facts.series.iter().map(|it| it.times).sum(), first.slices, "")
            }
            Some(first) => (first.times, first.slices, ", and series of other depths"),
            None if facts.has_loose_pages => (1, self.frames_in_first, ", from all its pages"),
            None => return None,
        };
        let (width, height, plural) =
            (layout.width, layout.height, if count == 1 { "" } else { "s" });
        let place = if self.has_more_files(facts) { " in the first file" } else { "" };
        Some(format!("{count} stack{plural} of {width}x{height}x{depth}{place}{remark}"))
    }

    fn has_more_files(&self, first: &Facts) -> bool {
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

    fn frames(&self, facts: &Facts) -> String {
        let mut text = self.frames.to_string();
        if let [first @ Extent { slices, times }, others @ ..] = &facts.series[..]
            && facts.is_hyperstack()
        {
            let series = facts.series.len();
            let _ = match others.iter().all(|other| other == first) {
                true => write!(text, " ({series} series x {times} t x {slices} z"),
                false => write!(text, " ({series} series, the first of {times} t x {slices} z"),
            };
            text += if self.has_more_files(facts) { " in the first file)" } else { ")" };
        }
        if facts.first_frame > 0 {
            let _ = write!(text, ", numbered from {}", facts.first_frame);
        }
        if self.missing > 0 {
            let _ = write!(text, ", of which {} were lost or dropped", self.missing);
        }
        text
    }

    fn interval(&self, facts: &Facts) -> String {
        let rounded = |seconds: f64| (seconds * 1e6).round() / 1e6;
        match (facts.interval_s, &self.first_times[..]) {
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

fn channels(facts: &Facts, layout: &Layout) -> String {
    match (&facts.channels[..], &layout.model) {
        ([], Model::Gray | Model::Channels(_)) => "1 (grey)".into(),
        ([], Model::Rgb) => "3 (r, g, b)".into(),
        ([], Model::Bayer { .. }) => "3 (r, g, b, from a Bayer mosaic)".into(),
        ([], Model::Yuv(_)) => "3 (r, g, b, from YUV)".into(),
        (all, _) if all.iter().all(|channel| channel.name.is_none()) => all.len().to_string(),
        (all, _) => format!("{}: {}", all.len(), channel_list(all)),
    }
}

/// Channels as `--channel` takes them: `1 (DAPI), 2 (GFP)`.
pub(super) fn channel_list(channels: &[ChannelId]) -> String {
    const SHOWN: usize = 32;
    let one = |channel: &ChannelId| match &channel.name {
        Some(name) => format!("{} ({name})", channel.number),
        None => channel.number.to_string(),
    };
    let list = channels.iter().take(SHOWN).map(one).collect::<Vec<_>>().join(", ");
    if channels.len() > SHOWN { format!("{list} ... {}", channels.len()) } else { list }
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

fn reading(facts: &Facts, layout: &Layout) -> String {
    let mut text = format!("frames of {layout}");
    if let Model::Channels(chosen) = &layout.model {
        let _ = write!(text, ", from channel {}", channel_list(chosen));
    }
    if facts.is_hyperstack() {
        text += ", z fastest, then time, then series";
    }
    text + match facts.decodes_in_order {
        true => ", decoded in order",
        false => ", with values as stored",
    }
}
