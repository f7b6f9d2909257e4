//! All that the page shows of a run, apart from its frames.

use std::sync::Arc;

use parking_lot::Mutex;
use ringbuf::traits::Consumer;
use serde_json::{Value, json};

use super::axes::Axes;
use super::draw::{Artist, class_color};
use super::editor::Edits;
use super::history::FrameSpan;
use super::inspector::Inspector;
use super::marking::Marking;
use super::notices::{NoticeBoard, page_text};
use super::statistics::Statistics;
use super::survey::Survey;
use crate::notice::{Notice, Spelling};
use crate::pipeline::{CompiledSettings, FrameTotals, Viewport};
use crate::settings::{OutputSettings, STANDARD_STREAM, table_of};

#[derive(Clone)]
pub(super) struct Ending {
    pub frames: FrameTotals,
    pub fps: f64,
    pub failure: Option<String>,
    pub warnings: Vec<Notice>,
    /// The settings that the run ended with.
    pub compiled: Arc<CompiledSettings>,
}

impl Ending {
    /// Whether the run's doubts and warnings still hold with these settings.
    fn holds_for(&self, other: &CompiledSettings) -> bool {
        let [own, other] = [&*self.compiled, other].map(|it| &it.settings);
        (own.each_class(), own.scene.roi) == (other.each_class(), other.scene.roi)
    }
}

/// A run, and what the view remembers of it.
pub(super) struct Watched {
    pub id: String,
    pub viewport: Viewport,
    pub notices: NoticeBoard,
    pub statistics: Mutex<Statistics>,
    pub ending: Mutex<Option<Ending>>,
    pub edits: Mutex<Edits>,
    pub marking: Mutex<Marking>,
    /// Commands, downloads and the end of a lesson take turns.
    pub turn: Mutex<()>,
    pub axes: Axes,
    pub survey: Survey,
    pub inspector: Mutex<Inspector>,
    pub artist: Mutex<Artist>,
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
        let samples = Vec::from_iter(self.viewport.samples.lock().pop_iter());
        // In playback, all figures are those of the present settings alone.
        let pass = self.viewport.player.as_ref().map_or(0, |player| player.pass());
        if statistics.pass != pass {
            *statistics = Statistics::default();
            statistics.pass = pass;
        }
        for sample in samples.iter().filter(|sample| sample.pass == pass) {
            statistics.add(sample, &self.axes);
        }
    }

    /// `State` in `page/types.d.ts`. The page has the first `known_notices` already.
    pub fn state(&self, span: FrameSpan, known_notices: usize) -> Value {
        let ending = self.ending.lock().clone();
        // The samples are gathered later, so that the totals have all that playback calls counted.
        let player = self.viewport.player.as_ref();
        let (playback, unshown) =
            (player.map(|it| it.playback()), player.and_then(|it| it.unshown()));
        self.gather_samples();
        let (notices, all_notices) = self.notices.since(known_notices);
        let (viewport, compiled) = (&self.viewport, self.viewport.compiler.latest());
        let (misfit, is_checking) = self.survey.misfit(&compiled);
        let tuning = json!({
            "can_undo": self.edits.lock().can_undo(),
            "roi": compiled.settings.scene.roi.map(|roi| roi.to_string()),
            "classes": self.classes(&compiled),
            "misfit": misfit,
            "is_checking": is_checking,
        });
        let marking = self.marking.lock().describe(viewport);
        let statistics = self.statistics.lock();
        let (phase, frames, fps) = match &ending {
            None => ("running", statistics.frames, statistics.fps()),
            Some(Ending { frames, fps, failure: None, .. }) => ("ended", *frames, *fps),
            Some(Ending { frames, fps, .. }) => ("failed", *frames, *fps),
        };
        let is_preview = ending.as_ref().is_some_and(|it| !it.holds_for(&compiled));
        let mut warnings = compiled.notices.lock().clone();
        warnings.extend(ending.iter().filter(|_| !is_preview).flat_map(|it| it.warnings.clone()));
        warnings.extend(statistics.misfit.clone().filter(|_| player.is_some()));
        let has_doubts = compiled.plan.catalog().has_quality && !is_preview;
        json!({
            "run": self.id,
            "source": viewport.source.name,
            "device": viewport.counter.device(),
            "log": log_name(&compiled.settings.output),
            "phase": phase,
            "failure": ending.and_then(|ending| ending.failure),
            "playback": playback,
            "frames": frames,
            "fps": fps,
            "crossed": statistics.crossed,
            "uncounted": unshown.as_ref().map(|(frame, status, _)| (frame, status.as_str())),
            "problem": unshown.as_ref().map(|(.., why)| why.spelt(Spelling::Page)),
            "doubted": has_doubts.then(|| statistics.doubted()),
            "latency": statistics.latency(),
            "stages": statistics.stages(),
            "history": statistics.history.points(span),
            "has_positions": statistics.history.has_positions(),
            "positions": statistics.history.positions(span),
            "axes": self.survey.index.lock().describe(),
            "tuning": tuning,
            "marking": marking,
            "controls": viewport.remote_controls().map(|remote_controls| remote_controls.states.lock().clone()).unwrap_or_default(),
            "notices": notices,
            "all_notices": all_notices,
            "warnings": Vec::from_iter(warnings.iter().filter_map(page_text)),
        })
    }

    fn classes(&self, compiled: &CompiledSettings) -> Vec<Value> {
        let catalog = &compiled.plan.catalog().classes;
        let classes = compiled.settings.each_class().into_iter().zip(catalog).enumerate();
        let described = classes.map(|(index, ((name, mut class), info))| {
            if class.has_a_rule_of_its_own() {
                class.counting.fill_in_defaults();
            }
            let list = class.counting.colors.take().and_then(|list| {
                let colors = self.viewport.compiler.colors(&list, &compiled.taught).ok()?.len();
                Some(json!({ "colors": colors }))
            });
            let model = class.counting.model.as_ref();
            let is_taught =
                model.is_some_and(|it| self.viewport.compiler.taught_model(it).is_some());
            let set_aside = self.edits.lock().set_aside.get(&index).cloned().unwrap_or_default();
            let [red, green, blue] = class_color(index);
            json!({
                "name": name,
                "color": format!("#{red:02x}{green:02x}{blue:02x}"),
                "has_objects": info.has_objects,
                "options": table_of(class.options()),
                "list": list,
                "is_taught": is_taught,
                "set_aside": set_aside.describe(),
            })
        });
        described.collect()
    }
}

fn log_name(output: &OutputSettings) -> Option<String> {
    let path = output.csv.as_ref().or(output.jsonl.as_ref())?.display().to_string();
    Some(if path == STANDARD_STREAM { "standard output".into() } else { path })
}
