//! What a run reports at its end.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::resume::provenance::Provenance;
use super::tally::{FrameTotals, Tally, rfc3339};
use crate::count::Counter;
use crate::count::backend::BackendInfo;
use crate::count::plan::Catalog;
use crate::error::Error;
use crate::events::EventTotals;
use crate::location::NO_TOTAL_OF_PLANES;
use crate::metrics::{Percentiles, Stage};
use crate::notice::{Notice, NoticeKind};
use crate::result::{Doubt, TrackCounts};
use crate::settings::Method;
use crate::settings::{OutputSettings, is_ordinary_output};
use crate::source::SourceInfo;
use crate::track::positions::TrackTotals;

/// The version of the JSON's layout. Keys may be added without a new one.
const SCHEMA: u32 = 1;

/// The totals and latencies of a run.
#[derive(Debug, Clone)]
pub struct Summary {
    pub(crate) source: String,
    pub(crate) is_live: bool,
    /// Whether `--fps` sets the pace.
    pub(crate) is_paced: bool,
    pub(crate) is_recording: bool,
    pub(crate) object_log: Option<String>,
    pub(crate) track_log: Option<String>,
    pub(crate) pixel_size: Option<[f64; 2]>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) backend: BackendInfo,
    pub(crate) started: SystemTime,
    pub(crate) tally: Tally,
    /// Processor time as a share of the time that the run took; 1 is one core.
    pub(crate) cores_used: Option<f64>,
    pub(crate) failure: Option<Error>,
    /// The resolved settings, and the checksums of the files that they name.
    pub(super) provenance: Provenance,
}

impl Summary {
    /// Of a run that has yet to count a frame.
    pub(super) fn new(
        output: &OutputSettings,
        source: &SourceInfo,
        counter: &Counter,
        provenance: Provenance,
    ) -> Self {
        let seen_from_log = |path: &Option<PathBuf>| {
            path.as_ref().filter(|it| is_ordinary_output(it)).map(|it| output.seen_from_log(it))
        };
        Self {
            source: source.name.clone(),
            is_live: source.is_live,
            is_paced: false,
            is_recording: output.record.is_some(),
            object_log: seen_from_log(&output.objects_csv),
            track_log: seen_from_log(&output.tracks_csv),
            pixel_size: counter.plan.scale(source.layout.as_ref()).pixel_size,
            catalog: Arc::clone(counter.plan.catalog()),
            backend: counter.engine.backend.info(),
            started: SystemTime::now(),
            tally: Tally::default(),
            cores_used: None,
            failure: None,
            provenance,
        }
    }

    /// How many frames had each status.
    pub fn frames(&self) -> FrameTotals {
        self.tally.frames
    }

    /// Counted frames a second, from the first one's arrival to the last result.
    pub fn fps(&self) -> f64 {
        self.tally.fps()
    }

    /// The name of the device that counted.
    pub fn device(&self) -> &str {
        &self.backend.device
    }

    /// The end-to-end latency that this share of the frames stayed within, such as 0.99.
    pub fn latency(&self, share: f64) -> Duration {
        Duration::from_nanos(self.tally.latencies.get(Stage::EndToEnd).value_at_quantile(share))
    }

    /// Reasons to doubt the counts, and what events failed to do, in words.
    pub fn warnings(&self) -> Vec<String> {
        self.notices().iter().map(Notice::to_string).collect()
    }

    /// The [warnings](Self::warnings), with the options that they name.
    pub fn notices(&self) -> Vec<Notice> {
        let thresholds = (0..self.tally.thresholds.len()).filter_map(|it| self.class_warning(it));
        let doubts = self.tally.crossings.iter().flat_map(|(_, doubts)| doubts.clone());
        let recounts = (self.tally.recounted > 0).then(|| {
            format!(
                "files changed after they were counted, and {} of the rows count one again: \
                 use the last row of each `source`, as the total of objects does",
                self.tally.recounted
            )
        });
        let planes = self.tally.planes.are_several && self.tally.objects.frames > 0;
        thresholds
            .chain(recounts)
            .chain(planes.then(|| NO_TOTAL_OF_PLANES.into()))
            .chain(doubts)
            .chain(self.tally.tracks.iter().flat_map(TrackTotals::warnings))
            .chain(self.tally.events.iter().flat_map(EventTotals::warnings))
            .chain(self.advice_on_doubts())
            .map(|text| Notice::advice(text).of_kind(NoticeKind::Warning))
            .collect()
    }

    fn class_warning(&self, index: usize) -> Option<String> {
        let class = self.catalog.classes.get(index)?;
        let whose =
            if class.name.is_empty() { String::new() } else { format!(" of {}", class.name) };
        if class.has_color_list && self.tally.is_empty(index) {
            return Some(format!(
                "the colour list{whose} left no pixel in any frame: if there are objects, allow for \
                 noise with --tolerance, or make a list from these images with `fluocount teach`"
            ));
        }
        let (method, range) = class.method.zip(self.tally.thresholds[index])?;
        if method == Method::Auto && self.tally.is_empty(index) {
            return Some(format!(
                "the auto threshold{whose} found nothing that stands clear of the background: \
                 for faint objects or a mask of 0 and 1, give --threshold N"
            ));
        }
        // A threshold that is held suits frames that drift, and ruins the counts of unlike images.
        let advice = match range.has_jumped {
            true => {
                "in jumps: the frames differ in brightness, so each was judged by itself, \
                     and their pixel counts cannot be compared"
            }
            false => {
                "little by little, as with bleaching: if these are like frames, taken with one \
                      exposure, hold it with --threshold-from to compare them"
            }
        };
        let (low, high) = (range.low, range.high);
        range.has_wandered().then(|| {
            format!("the {method} threshold{whose} wandered from {low} to {high} {advice}")
        })
    }

    /// For each doubt that some frames have: how many they are, and what to try.
    pub(crate) fn advice_on_doubts(&self) -> impl Iterator<Item = String> {
        let counts = Doubt::ALL
            .into_iter()
            .zip(self.tally.objects.doubts)
            .filter(|(_, frames)| self.catalog.has_quality && *frames > 0);
        counts.map(move |(doubt, frames)| {
            let (ok, word) = (self.tally.frames.ok, doubt.as_str());
            format!(
                "{frames} of {ok} frames {} {word}: {}",
                if frames == 1 { "looks" } else { "look" },
                self.catalog.advice_on(doubt)
            )
        })
    }

    /// All of it, as `--summary` writes it.
    pub fn to_json(&self) -> String {
        let latencies: serde_json::Map<_, _> = (self.tally.latencies.stages())
            .map(|(stage, times)| (stage.name().to_owned(), json!(Percentiles::from(times))))
            .collect();
        let mut summary = json!({
            "schema": SCHEMA,
            "version": env!("CARGO_PKG_VERSION"),
            "source": self.source,
            "backend": self.backend.backend,
            "device": self.backend.device,
            "kernel_cache": self.backend.kernel_cache,
            "pixel_size_um": self.pixel_size,
            "started": rfc3339(self.started),
            "error": self.failure.as_ref().map(Error::to_string),
            "warnings": self.warnings(),
            "frames": self.tally.frames,
            "seconds": self.tally.seconds(),
            "fps": self.fps(),
            "cpu_percent": self.cores_used.map(|cores| (cores * 1000.0).round() / 10.0),
            "latency_us": latencies,
            "outages": self.tally.outages,
            "unlisted_outages": self.tally.unlisted_outages,
        });
        let totals = &self.tally.objects;
        if let Some(mean) = totals.mean(0).filter(|_| self.catalog.classes[0].has_objects) {
            summary["objects"] = json!({ "total": self.tally.total_objects(0), "mean": mean });
        }
        if self.catalog.has_quality {
            let each = Doubt::ALL.into_iter().map(Doubt::as_str).zip(totals.doubts);
            summary["doubts"] = [("frames", totals.doubted)].into_iter().chain(each).collect();
        }
        if let Some((total, _)) = self.tally.crossings {
            summary["crossed_total"] = total.into();
        }
        if let Some(TrackTotals { tracks, counts, .. }) = self.tally.tracks {
            let TrackCounts { divisions, appeared, vanished } = counts;
            summary["tracks"] = json!({ "total": tracks, "divisions": divisions, "appeared": appeared, "vanished": vanished });
        }
        if let Some(path) = &self.track_log {
            summary["tracks_csv"] = json!(path);
        }
        if let Some(events) = &self.tally.events {
            summary["events"] = json!(events);
        }
        if self.is_recording {
            summary["recorded"] = self.tally.recorded.into();
        }
        if let Some(path) = &self.object_log {
            summary["objects_csv"] = json!(path);
        }
        summary["settings"] = self.provenance.to_json(&self.tally.new_revisions);
        format!("{summary:#}\n")
    }
}
