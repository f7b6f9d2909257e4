//! All that the page shows of a run, apart from its frames.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use ringbuf::traits::Consumer;
use serde_json::{Value, json};

use super::draw::class_color;
use super::editor::Undo;
use super::history::FrameSpan;
use super::statistics::Statistics;
use crate::pipeline::{CompiledSettings, FrameTotals, Viewport};
use crate::settings::{OutputSettings, STANDARD_STREAM, table_of};

const MOST_NOTICES: usize = 20;

/// The latest notices. Any thread may use a clone.
#[derive(Clone, Default)]
pub(crate) struct NoticeBoard(Arc<Mutex<VecDeque<String>>>);

impl NoticeBoard {
    pub fn post(&self, notice: &str) {
        let mut notices = self.0.lock();
        if notices.len() == MOST_NOTICES {
            notices.pop_front();
        }
        notices.push_back(notice.to_owned());
    }
}

#[derive(Clone)]
pub(super) struct Ending {
    pub frames: FrameTotals,
    pub fps: f64,
    pub failure: Option<String>,
}

/// A run, and what the view remembers of it.
pub(super) struct Watched {
    pub id: String,
    pub viewport: Viewport,
    pub notices: NoticeBoard,
    pub statistics: Mutex<Statistics>,
    pub ending: Mutex<Option<Ending>>,
    pub undo: Mutex<Undo>,
}

impl Watched {
    pub fn is_running(&self) -> bool {
        self.ending.lock().is_none()
    }

    pub fn fps(&self) -> f64 {
        self.statistics.lock().fps()
    }

    pub fn gather_samples(&self) {
        let mut statistics = self.statistics.lock();
        self.viewport.samples.lock().pop_iter().for_each(|sample| statistics.add(&sample));
    }

    /// `State` in `page/types.d.ts`.
    pub fn state(&self, span: FrameSpan) -> Value {
        let ending = self.ending.lock().clone();
        self.gather_samples();
        let notices = self.notices.0.lock().clone();
        let (viewport, statistics) = (&self.viewport, self.statistics.lock());
        let compiled = viewport.compiler.latest();
        let (phase, frames, fps) = match &ending {
            None => ("running", statistics.frames, statistics.fps()),
            Some(Ending { frames, fps, failure: None }) => ("ended", *frames, *fps),
            Some(Ending { frames, fps, .. }) => ("failed", *frames, *fps),
        };
        json!({
            "run": self.id,
            "source": viewport.source.name,
            "device": viewport.counter.device(),
            "log": log_name(&compiled.settings.output),
            "phase": phase,
            "failure": ending.and_then(|ending| ending.failure),
            "playback": viewport.player.as_ref().map(|player| player.playback()),
            "frames": frames,
            "fps": fps,
            "crossed": statistics.crossed,
            "uncounted": statistics.uncounted,
            "latency": statistics.latency(),
            "stages": statistics.stages(),
            "history": statistics.history.points(span),
            "tuning": {
                "can_undo": !self.undo.lock().is_empty(),
                "roi": compiled.settings.scene.roi.map(|roi| roi.to_string()),
                "classes": self.classes(&compiled),
            },
            "controls": viewport.remote_controls().map(|remote_controls| remote_controls.states.lock().clone()).unwrap_or_default(),
            "notices": notices,
        })
    }

    fn classes(&self, compiled: &CompiledSettings) -> Vec<Value> {
        let catalog = &compiled.plan.catalog().classes;
        let classes = compiled.settings.each_class().into_iter().zip(catalog).enumerate();
        let described = classes.map(|(index, ((name, mut class), info))| {
            if !class.is_subset() {
                class.counting.fill_in_defaults();
            }
            let list = class.counting.colors.take().and_then(|path| {
                let colors = self.viewport.compiler.colors(compiled, &path).ok()?.len();
                Some(json!({ "colors": colors, "is_taught": compiled.taught.contains_key(&path) }))
            });
            let [red, green, blue] = class_color(index);
            json!({
                "name": name,
                "color": format!("#{red:02x}{green:02x}{blue:02x}"),
                "has_objects": info.has_objects,
                "options": table_of(class.options()),
                "list": list,
            })
        });
        described.collect()
    }
}

fn log_name(output: &OutputSettings) -> Option<String> {
    let path = output.csv.as_ref().or(output.jsonl.as_ref())?.display().to_string();
    Some(if path == STANDARD_STREAM { "standard output".into() } else { path })
}
