//! The rate, totals and latencies of the rows that the view has seen.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::axes::Axes;
use super::history::CountHistory;
use crate::metrics::{Latencies, Percentiles, Stage};
use crate::notice::Notice;
use crate::pipeline::{FrameTotals, RowSample};
use crate::result::Status;

/// The rate is that of the last two seconds, or of the last two frames.
const RATE_WINDOW: Duration = Duration::from_secs(2);
const RATE_STEP: Duration = Duration::from_millis(100);
const LATENCY_BINS: usize = 60;

#[derive(Default)]
pub(super) struct Statistics {
    /// In playback, the pass through the recording that they are of.
    pub pass: u64,
    pub frames: FrameTotals,
    /// How many frames have been doubted in all, and how many before the settings last changed.
    doubted: u64,
    doubted_earlier: u64,
    pub crossed: Option<u64>,
    /// About the first frame that the settings do not suit.
    pub misfit: Option<Notice>,
    pub history: CountHistory,
    latencies: Latencies,
    /// How many frames had been counted by when.
    progress: VecDeque<(Instant, u64)>,
}

impl Statistics {
    pub fn add(&mut self, sample: &RowSample, axes: &Axes) {
        if sample.is_revised {
            self.doubted_earlier = sample.doubted.saturating_sub(sample.is_doubted.into());
        }
        (self.frames, self.doubted) = (sample.totals, sample.doubted);
        if let (None, Some(why)) = (&self.misfit, &sample.misfit) {
            self.misfit = Some(format!("frame {} is bad: {why}", sample.frame).into());
        }
        let values = axes.values(&sample.location);
        self.history.add(sample, axes.position_and_step(&values));
        if sample.status != Status::Ok {
            return;
        }
        self.crossed = sample.crossed;
        self.latencies.record(&sample.timings);
        let progress = &mut self.progress;
        if progress.back().is_none_or(|(time, _)| sample.known >= *time + RATE_STEP) {
            progress.push_back((sample.known, sample.counted));
            while progress.len() > 2 && sample.known > progress[0].0 + RATE_WINDOW {
                progress.pop_front();
            }
        }
    }

    /// How many frames have been doubted with the present settings.
    pub fn doubted(&self) -> u64 {
        self.doubted.saturating_sub(self.doubted_earlier)
    }

    /// 0 once frames have stopped coming.
    pub fn fps(&self) -> f64 {
        let Some((first, last)) = self.progress.front().zip(self.progress.back()) else {
            return 0.0;
        };
        let (span, frames) = ((last.0 - first.0).as_secs_f64(), (last.1 - first.1) as f64);
        let is_current = frames > 0.0 && last.0.elapsed().as_secs_f64() < 0.5 + 2.0 * span / frames;
        if is_current { frames / span } else { 0.0 }
    }

    /// `Latency` in `page/types.d.ts`. The axis spans whole powers of ten.
    pub fn latency(&self) -> Option<Value> {
        let times = Some(self.latencies.get(Stage::EndToEnd)).filter(|times| !times.is_empty())?;
        let power = |nanos: u64| (nanos.max(1) as f64 / 1e3).log10();
        let (low, high) = (power(times.min()).floor(), power(times.max()).floor() + 1.0);
        let mut bins = vec![0; LATENCY_BINS];
        for value in times.iter_recorded() {
            let share = (power(value.value_iterated_to()) - low) / (high - low);
            bins[((share * LATENCY_BINS as f64) as usize).min(LATENCY_BINS - 1)] +=
                value.count_at_value();
        }
        let Percentiles { p50, p99, .. } = times.into();
        let [low, high] = [low, high].map(|power| 10f64.powf(power));
        Some(json!({ "p50": p50, "p99": p99, "low": low, "high": high, "bins": bins }))
    }

    /// Those that a frame goes through one after the other.
    pub fn stages(&self) -> Vec<Value> {
        let stages = self.latencies.stages().take_while(|(stage, _)| *stage != Stage::EndToEnd);
        let described = stages.map(|(stage, times)| {
            let Percentiles { p50, p99, .. } = times.into();
            json!({ "name": stage.name(), "p50": p50, "p99": p99 })
        });
        described.collect()
    }
}
