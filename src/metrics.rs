//! How long frames take, stage by stage.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

/// A stretch of a frame's way that is timed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The source's read or decode, or its wait for the camera.
    Capture,
    /// Waiting for a worker or a device slot.
    Queue,
    Upload,
    Compute,
    Readback,
    Finish,
    /// From the counts being known to the sinks having the row.
    Sink,
    /// From the frame being whole in host memory to its counts being known.
    EndToEnd,
    /// As `EndToEnd`, but from the driver's stamp.
    FromStamp,
    /// As `EndToEnd`, but from when a paced frame was due, so that a stall cannot hide.
    FromDue,
    /// From the frame being whole in host memory to the system having its signal.
    ToSignal,
}

const STAGES: [(Stage, &str); 11] = [
    (Stage::Capture, "capture"),
    (Stage::Queue, "queue"),
    (Stage::Upload, "upload"),
    (Stage::Compute, "compute"),
    (Stage::Readback, "readback"),
    (Stage::Finish, "finish"),
    (Stage::Sink, "sink"),
    (Stage::EndToEnd, "end_to_end"),
    (Stage::FromStamp, "from_stamp"),
    (Stage::FromDue, "from_due"),
    (Stage::ToSignal, "to_signal"),
];

impl Stage {
    pub fn name(self) -> &'static str {
        STAGES[self as usize].1
    }
}

/// One frame's time in each stage that it went through, in nanoseconds; 0 for the others.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Timings([u64; STAGES.len()]);

impl Timings {
    pub fn set(&mut self, stage: Stage, time: Duration) {
        self.0[stage as usize] = u64::try_from(time.as_nanos()).unwrap_or(u64::MAX).max(1);
    }

    /// Takes over the stages that `other` has timed.
    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = other.max(*own));
    }
}

/// A histogram of nanoseconds for each stage, to three significant digits.
#[derive(Debug, Clone)]
pub(crate) struct Latencies([Histogram<u64>; STAGES.len()]);

impl Default for Latencies {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Histogram::new(3).expect("3 digits are allowed")))
    }
}

impl Latencies {
    pub fn record(&mut self, timings: &Timings) {
        for (histogram, &nanos) in self.0.iter_mut().zip(&timings.0).filter(|(_, n)| **n > 0) {
            // The histograms grow as needed, so only a time of centuries could fail.
            let _ = histogram.record(nanos);
        }
    }

    pub fn reset(&mut self) {
        self.0.iter_mut().for_each(Histogram::reset);
    }

    pub fn get(&self, stage: Stage) -> &Histogram<u64> {
        &self.0[stage as usize]
    }

    /// The stages that any frame went through, and always `EndToEnd`.
    pub fn stages(&self) -> impl Iterator<Item = (Stage, &Histogram<u64>)> {
        let all = STAGES.iter().map(|(stage, _)| *stage).zip(&self.0);
        all.filter(|(stage, histogram)| *stage == Stage::EndToEnd || !histogram.is_empty())
    }
}

/// Microseconds.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Percentiles {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
    /// How many frames were timed.
    pub count: u64,
}

impl From<&Histogram<u64>> for Percentiles {
    fn from(histogram: &Histogram<u64>) -> Self {
        let [p50, p90, p99, p999, max] = [0.5, 0.9, 0.99, 0.999, 1.0]
            .map(|share| histogram.value_at_quantile(share) as f64 / 1e3);
        Self { p50, p90, p99, p999, max, count: histogram.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_those_of_the_recorded_times() {
        assert!(STAGES.iter().enumerate().all(|(index, (stage, _))| *stage as usize == index));
        let mut latencies = Latencies::default();
        for micros in 1..=1000 {
            let mut timings = Timings::default();
            timings.set(Stage::Compute, Duration::from_micros(micros));
            latencies.record(&timings);
        }
        let names: Vec<_> = latencies.stages().map(|(stage, _)| stage.name()).collect();
        assert_eq!(names, ["compute", "end_to_end"]);
        let found = Percentiles::from(latencies.get(Stage::Compute));
        for (found, expected) in [(found.p50, 500.0), (found.p99, 990.0), (found.max, 1000.0)] {
            assert!((found / expected - 1.0).abs() < 0.002, "{found} for {expected}");
        }
    }
}
