//! From settings to a run that is ready to start. Everything that can be refused is refused here.

use std::sync::Arc;
use std::time::SystemTime;

use super::Pipeline;
use super::capture::{CaptureStage, Depths};
use super::counter::Counter;
use super::deliver::{Progress, SinkStage};
use super::engine::Engine;
use super::ledger::Ledger;
use super::outputs::Outputs;
use super::provenance::{Provenance, check_inputs};
use super::recorder::{self, RecordBudget};
use super::run::Run;
use super::summary::Summary;
use super::tally::Tally;
use crate::error::{Error, Result};
use crate::finish::Finisher;
use crate::frame::Pool;
use crate::plan::Plan;
use crate::settings::{Overload, SourceSettings};
use crate::source::{self, Feed, Preloaded, Reel, Source};
use crate::workers::{Workers, cores};

/// The most memory that frames on their way take.
const FRAME_BUDGET_BYTES: usize = 512 << 20;
/// A driver hands over the frames that it has queued all at once, which is no overload.
const BURST: usize = 4;

impl Pipeline {
    pub(crate) fn prepare(self) -> Result<Run> {
        let Self { mut settings, source, mut sinks, backend, notices, stop } = self;
        check_inputs(&settings)?;
        let source = match source {
            Some(_) if settings.source.names.is_some() => {
                return Err(Error::settings("the settings name a source, and another was given"));
            }
            Some(source) => source,
            None => source::open(&mut settings, &notices)?,
        };
        let info = source.info();
        let plan = Plan::new(&settings, &source::read_image, &notices)?;
        let first = info.layout.as_ref().map(|layout| plan.program(layout)).transpose()?;
        let finisher = Finisher::new(&settings)?;
        let workers = Workers::start(settings.engine.threads.map_or(cores(), |n| n.0 as usize))?;
        let engine = match backend {
            Some(backend) => Engine::of(backend),
            None => Engine::choose(&settings.engine, &workers, first.as_deref(), &notices)?,
        };
        let allocator = engine.backend.allocator();

        let busy = engine.backend.depth();
        let ready = busy + if plan.needs_shapes() { workers.count() } else { 0 };
        let overload = settings.live.on_overload.unwrap_or(if info.is_live {
            Overload::Drop
        } else {
            Overload::Wait
        });
        let burst = if overload == Overload::Wait { 0 } else { BURST };
        let depths = Depths { ready, most: ready.max(workers.count() + busy.min(4)) + burst };
        let is_recording = settings.output.record.is_some();
        let pool = Pool::new(
            Arc::clone(&allocator),
            depths.most + 2 + usize::from(is_recording) * recorder::BUDGET_FRAMES,
            FRAME_BUDGET_BYTES + usize::from(is_recording) * recorder::BUDGET_BYTES,
        );
        let feed = |pool| Feed { pool, stop: stop.stop.clone(), notices: notices.clone() };
        let is_preloaded = settings.source.preload == Some(true);
        let reel = match is_preloaded {
            true => preload(source, &settings.source, &feed(Pool::unbounded(allocator)), &workers)?,
            false => Reel::new(source, &settings.source)?,
        };
        if let Some(program) = &first {
            engine.backend.warm_up(program)?;
            if !is_preloaded {
                pool.stock(&program.layout, reel.remaining().unwrap_or(u64::MAX).min(4) as usize)?;
            }
        }

        let pixel_size = plan.pixel_size(info.layout.as_ref());
        let provenance = Provenance::of(&settings)?;
        let outputs = Outputs::open(&settings, &info, &plan, &provenance, finisher.folder())?;
        sinks.splice(..0, outputs.sinks);
        let backend = engine.backend.info();
        let frames = reel.remaining();
        let extent = match (frames, &info.layout) {
            (Some(1), Some(layout)) => format!(" (1 frame, {layout})"),
            (Some(frames), Some(layout)) => format!(" ({frames} frames, {layout})"),
            (None, Some(layout)) => format!(" ({layout})"),
            (_, None) => String::new(),
        };
        let description = format!("{}{extent}: {plan}, on {}", info.name, backend.device);
        if let Some([width, height]) = pixel_size {
            let origin =
                if settings.scene.pixel_size.is_some() { "--pixel-size" } else { "the file" };
            notices.say(format!(
                "a pixel is {} x {} µm, as {origin} says",
                width as f32, height as f32
            ));
        }
        let record_budget = is_recording.then(|| RecordBudget::new(overload != Overload::Wait));
        let counter = Arc::new(Counter { plan, engine, finisher, workers, record_budget });
        let (ledger, entries) = Ledger::new(stop.stop.clone());
        let capture = CaptureStage {
            reel,
            feed: feed(pool),
            ledger: Arc::clone(&ledger),
            counter,
            depths,
            overload,
            pace: settings.source.fps.map(|fps| fps.0).filter(|_| !info.is_live),
            duration: settings.source.duration,
        };
        let sink = SinkStage {
            sinks,
            hlog: outputs.hlog,
            recorder: outputs.recorder,
            observer: None,
            ledger,
            stop: stop.stop.clone(),
            notices,
            rows_written: Arc::default(),
            tally: Tally::default(),
            progress: Progress::default(),
            failure: None,
        };
        let summary = Summary {
            source: info.name,
            is_live: info.is_live,
            is_recording,
            pixel_size,
            backend,
            started: SystemTime::now(),
            tally: Tally::default(),
            cores_used: None,
            failure: None,
            provenance: provenance.to_json(),
        };
        Ok(Run {
            description,
            frames,
            capture,
            sink,
            entries,
            stop,
            summary,
            summaries: outputs.summaries,
        })
    }
}

fn preload(
    source: Box<dyn Source>,
    settings: &SourceSettings,
    feed: &Feed,
    workers: &Workers,
) -> Result<Reel> {
    let once =
        SourceSettings { frames: settings.frames, limit: settings.limit, ..Default::default() };
    let frames = Preloaded::read(Reel::new(source, &once)?, feed, workers)?;
    Reel::new(Box::new(frames), &SourceSettings { frames: None, ..settings.clone() })
}
