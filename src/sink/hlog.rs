//! `--hlog`: the standard HdrHistogram interval log.

use std::time::{Duration, Instant, SystemTime};

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};

use super::line_file::LineFile;
use crate::error::{Error, Result};
use crate::metrics::{Latencies, Stage, Timings};

const INTERVAL: Duration = Duration::from_secs(1);
/// Values are nanoseconds, and the tools expect each line's maximum in milliseconds.
const NANOS_PER_MILLI: f64 = 1e6;

/// A line a second for each stage, tagged with its name. End to end has no tag, so that it is
/// what the tools show by default.
pub(crate) struct IntervalLog {
    file: LineFile,
    latencies: Latencies,
    began: Instant,
    interval_began: Instant,
}

impl IntervalLog {
    pub fn new(mut file: LineFile) -> Result<Self> {
        let now = SystemTime::now();
        let mut header = b"#[Histogram log format version 1.3]\n".to_vec();
        IntervalLogWriterBuilder::new()
            .with_start_time(now)
            .with_base_time(now)
            .begin_log_with(&mut header, &mut V2DeflateSerializer::new())
            .map_err(Error::internal)?;
        header.extend(b"\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\",\"Interval_Compressed_Histogram\"\n");
        file.add(None, |line| line.extend(header));
        let began = Instant::now();
        Ok(Self { file, latencies: Latencies::default(), began, interval_began: began })
    }

    pub fn record(&mut self, timings: &Timings) {
        self.latencies.record(timings);
    }

    /// Writes the present interval if it is over.
    pub fn tick(&mut self) -> Result<()> {
        if self.interval_began.elapsed() < INTERVAL { Ok(()) } else { self.end_interval() }
    }

    pub fn close(&mut self) -> Result<()> {
        self.end_interval()?;
        self.file.close()
    }

    fn end_interval(&mut self) -> Result<()> {
        let (start, now) = (self.interval_began - self.began, Instant::now());
        let (mut text, mut serializer) = (Vec::new(), V2DeflateSerializer::new());
        let mut writer = IntervalLogWriterBuilder::new()
            .with_max_value_divisor(NANOS_PER_MILLI)
            .begin_log_with(&mut text, &mut serializer)
            .map_err(Error::internal)?;
        for (stage, histogram) in self.latencies.stages().filter(|(_, times)| !times.is_empty()) {
            let tag = Tag::new(stage.name()).filter(|_| stage != Stage::EndToEnd);
            writer
                .write_histogram(histogram, start, now - self.interval_began, tag)
                .map_err(Error::internal)?;
        }
        for line in text.split_inclusive(|&byte| byte == b'\n').filter(|line| line[0] != b'#') {
            self.file.add(None, |pending| pending.extend(line));
        }
        self.latencies.reset();
        self.interval_began = now;
        self.file.flush()
    }
}
