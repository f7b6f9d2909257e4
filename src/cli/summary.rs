//! A run's summary as text. The answer comes last: the totals, the frames in doubt and what to try.

use std::fmt::Write;

use hdrhistogram::Histogram;

use super::table::printable;
use crate::metrics::{Percentiles, Stage};
use crate::pipeline::{FrameTotals, Summary, Tally};

const MOST_BARS: u32 = 8;
const LONGEST_BAR: u64 = 36;
/// The rest are in the JSON summary.
const MOST_OUTAGES: usize = 10;
/// The latencies of a few files say nothing.
const LEAST_TIMED_FRAMES: u64 = 100;

pub(super) fn render(summary: &Summary) -> String {
    let (tally, frames) = (&summary.tally, summary.frames());
    let has_signaled = !tally.latencies.get(Stage::ToSignal).is_empty();
    let is_timed =
        summary.is_live || has_signaled || summary.is_paced || frames.total >= LEAST_TIMED_FRAMES;
    let mut text = if is_timed && frames.ok > 0 { latencies(tally) + "\n" } else { String::new() };
    let plural = if frames.total == 1 { "" } else { "s" };
    let _ = write!(text, "\n{} frame{plural}: {} ok{}", frames.total, frames.ok, gaps(&frames));
    if summary.is_recording {
        let _ = write!(text, "; {} recorded", tally.recorded);
    }
    if summary.fps() > 0.0 {
        let _ = write!(text, "; {:.1} frames/s over {:.3} s", summary.fps(), tally.seconds());
    }
    for outage in tally.outages.iter().take(MOST_OUTAGES) {
        let ending = if outage.recovered { "" } else { ", to the end" };
        let (frame, seconds, cause) = (outage.frame, outage.duration_s, &outage.cause);
        let _ = write!(text, "\noutage at frame {frame}: {seconds:.1} s{ending} ({cause})");
    }
    let unshown = tally.outages.len().saturating_sub(MOST_OUTAGES) as u64 + tally.unlisted_outages;
    if unshown > 0 {
        let _ = write!(text, "\nand {unshown} more outages");
    }
    let mut warnings = summary.warnings();
    let advice = warnings.split_off(warnings.len() - summary.advice_on_doubts().count());
    text.extend(warnings.iter().map(|warning| format!("\nwarning: {warning}")));
    text.extend(totals(summary).iter().map(|line| format!("\n{line}")));
    if !advice.is_empty() {
        let (doubted, named) = (tally.objects.doubted, &tally.doubted_sources);
        let more = if doubted > named.len() as u64 { ", …" } else { "" };
        let _ = write!(text, "\nframes to look at, by the column `doubt`: {doubted}");
        let _ = write!(text, "\n  {}{more}", printable(&named.join(", ")));
    }
    text.extend(advice.iter().map(|advice| format!("\nwarning: {advice}")));
    text
}

/// A line for each class, and for what else the run has counted.
fn totals(Summary { tally, catalog, .. }: &Summary) -> Vec<String> {
    let classes = catalog.classes.iter().enumerate().filter(|(_, class)| class.has_objects);
    let of_classes = classes.filter_map(|(index, class)| {
        let name = if class.name.is_empty() { String::new() } else { format!("{}: ", class.name) };
        let mean = tally.objects.mean(index)?;
        Some(match tally.total_objects(index) {
            Some(1) => format!("{name}1 object, {mean:.1} a frame"),
            Some(total) => format!("{name}{total} objects, {mean:.1} a frame"),
            None if tally.has_channel_files => {
                format!("{name}no total, since the files are channels")
            }
            None => format!("{name}{mean:.1} objects a plane"),
        })
    });
    let crossed = tally.crossings.iter().map(|(total, _)| format!("{total} crossed the line"));
    let tracks = (tally.tracks.iter())
        .map(|it| format!("tracks: {}; divisions: {}", it.tracks, it.counts.divisions));
    of_classes
        .chain(crossed)
        .chain(tracks)
        .chain(tally.events.iter().map(ToString::to_string))
        .collect()
}

fn latencies(tally: &Tally) -> String {
    let mut text = format!("\n{:<12}", "latency");
    for heading in ["p50", "p90", "p99", "p99.9", "max"] {
        let _ = write!(text, "{heading:>10}");
    }
    for (stage, times) in tally.latencies.stages() {
        let Percentiles { p50, p90, p99, p999, max, .. } = times.into();
        let _ = write!(text, "\n{:<12}", stage.name().replace('_', " "));
        for time in [p50, p90, p99, p999, max] {
            let _ = write!(text, "{:>10}", micros(time));
        }
    }
    for (title, stage) in [("end to end", Stage::EndToEnd), ("frame to signal", Stage::ToSignal)] {
        let times = tally.latencies.get(stage);
        if !times.is_empty() {
            let _ = write!(text, "\n\n{title}{}", histogram(times));
        }
    }
    text
}

/// The frames that were not counted, each kind after a comma.
pub(super) fn gaps(frames: &FrameTotals) -> String {
    let kinds = [(frames.lost, "lost"), (frames.dropped, "dropped"), (frames.bad, "bad")];
    kinds
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, kind)| format!(", {count} {kind}"))
        .collect()
}

/// A time in microseconds, with a unit that suits it.
pub(super) fn micros(time: f64) -> String {
    match time {
        ..10.0 => format!("{time:.1} µs"),
        ..1e3 => format!("{time:.0} µs"),
        ..1e5 => format!("{:.2} ms", time / 1e3),
        _ => format!("{:.2} s", time / 1e6),
    }
}

/// Bars on a logarithmic scale, from the shortest time to the longest.
fn histogram(times: &Histogram<u64>) -> String {
    let (shortest, longest) = (times.min().max(1) as f64, times.max() as f64);
    let bars = MOST_BARS.min(times.len() as u32).max(1);
    let top = |bar: u32| shortest * (longest / shortest).powf(f64::from(bar + 1) / f64::from(bars));
    let mut counts = vec![0; bars as usize];
    for value in times.iter_recorded() {
        let bar =
            (0..bars).find(|&bar| value.value_iterated_to() as f64 <= top(bar)).unwrap_or(bars - 1);
        counts[bar as usize] += value.count_at_value();
    }
    let most = counts.iter().copied().max().unwrap_or(0).max(1);
    let line = |(bar, count): (u32, u64)| {
        let blocks = "█".repeat((count * LONGEST_BAR).div_ceil(most) as usize);
        format!("\n  up to {:>9} │{blocks} {count}", micros(top(bar) / 1e3))
    };
    (0..).zip(counts).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bars_hold_every_frame_and_a_lone_slow_one_shows() {
        let mut times = Histogram::new(3).unwrap();
        times.record_n(100_000, 9999).unwrap();
        times.record(50_000_000).unwrap();
        let text = histogram(&times);
        let lines: Vec<_> = text.lines().skip(1).collect();
        assert_eq!(lines.len(), 8, "{text}");
        assert!(lines[0].ends_with("█ 9999") && lines[7].ends_with("ms │█ 1"), "{text}");
    }
}
