//! From settings to a run that is ready to start. Everything that can be refused is refused here,
//! before any output is changed.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::SystemTime;

use ringbuf::HeapRb;
use ringbuf::traits::Split;

use super::Pipeline;
use super::capacity::{depths, frame_pool};
use super::inputs::Inputs;
use super::outputs::Claimed;
use super::resume::provenance::{Provenance, check_inputs};
use super::resume::start::{self, carry_on};
use super::run::Run;
use super::stages::capture::CaptureStage;
use super::stages::count::Counter;
use super::stages::crossings::LineCounter;
use super::stages::events::EventStage;
use super::stages::ledger::Ledger;
use super::stages::recorder;
use super::stages::sink::{Progress, SinkStage};
use super::summary::Summary;
use super::tally::Tally;
use super::tuning::player::Player;
use super::tuning::schedule::{Reviser, settle_revisions};
use super::tuning::tuner::Tuner;
use super::tuning::viewport::{self, Viewport};
use crate::count::engine::Engine;
use crate::count::finish::Finisher;
use crate::error::{Error, Result};
use crate::frame::{Heap, Pool};
use crate::notice::Notices;
use crate::settings::{Overload, Settings, SourceSettings, is_ordinary_output};
use crate::sink::FrameBudget;
use crate::source::{self, Feed, NumberedSource, Preloaded, Source, SourceInfo};
use crate::workers::{Workers, cores};

impl Pipeline {
    pub(crate) fn prepare(self) -> Result<Run> {
        let Self { mut settings, source: given, mut sinks, backend, notices, stop } = self;
        settings.events.check()?;
        check_inputs(&settings)?;
        settle_revisions(&mut settings)?;
        let feed = |pool| Feed { pool, stop: stop.stop.clone(), notices: notices.clone() };
        let mut source = open_source(given, &mut settings, &notices)?;
        let info = source.info.clone();
        let early_feed = feed(Pool::unbounded(Arc::new(Heap)));
        let mut reviser = compile(&settings, &mut source, &early_feed)?;
        let edition = Arc::clone(&reviser.current);
        let plan = &edition.plan;
        let first = info.layout.as_ref().map(|layout| plan.program(layout)).transpose()?;
        let finisher = Finisher::new(&settings, plan.subjects())?;
        let provenance = Provenance::of(&settings)?;
        let inputs = Inputs::of(&settings);
        let claimed = Claimed::new(&settings, &inputs, &info, plan)?;
        let mut earlier = claimed.earlier(&settings, &provenance, info.is_live)?;
        let events = claimed.events(&settings, &inputs, &info, plan, &notices)?;

        let workers = Workers::start(settings.engine.threads.map_or(cores(), |n| n.0 as usize))?;
        let engine = match backend {
            Some(backend) => Engine::of(backend),
            None => Engine::choose(&settings.engine, &workers, first.as_deref(), &notices)?,
        };
        let usual_overload = if info.is_live { Overload::Drop } else { Overload::Wait };
        let overload = settings.live.on_overload.unwrap_or(usual_overload);
        let busy = engine.backend.depth(first.as_deref());
        let depths = depths(busy, workers.count(), plan.needs_shapes(), overload);
        let held_by_clips = events.as_ref().map_or(0, |events| events.held_frames);
        let clip_room = (held_by_clips > 0).then_some(held_by_clips + depths.most);
        let pool = frame_pool(&settings, &engine, depths, clip_room, info.layout.as_ref());
        let showcase = settings.output.view_address().map(|_| Arc::default());
        let shown = if showcase.is_some() { viewport::HELD_FRAMES } else { 0 };
        pool.widen(shown);
        if let Some(program) = &first {
            engine.backend.warm_up(program)?;
        }
        if settings.source.preload == Some(true) {
            let frames = Preloaded::read(
                source,
                &feed(Pool::unbounded(engine.backend.allocator())),
                &workers,
            )?;
            source = NumberedSource::new(
                Box::new(frames),
                &SourceSettings { frames: None, ..settings.source.clone() },
            )?;
        } else if let Some(program) = &first {
            let ring =
                clip_room.map_or(0, |_| settings.events.clip_frames.unwrap_or_default().total());
            let needed = source.remaining().unwrap_or(u64::MAX).min((4 + ring + shown) as u64);
            pool.stock(&program.layout, needed as usize)?;
        }
        let player = Player::new(&settings, &mut source)?.map(Arc::new);
        let pace =
            settings.source.fps.map(|fps| fps.0).filter(|_| !info.is_live && player.is_none());
        let start = carry_on(&mut source, &mut earlier, &settings, pace, &early_feed)?;
        reviser.start_at(start.first_new_frame)?;

        let (history, rows_written) = (std::mem::take(&mut earlier.events), Arc::default());
        let events = events.map(|events| {
            events.start(
                history,
                start.first_new_frame,
                Arc::clone(&rows_written),
                stop.stop.clone(),
            )
        });
        let mut line = LineCounter::new(&settings.scene, &info.columns, start.carried_crossings);
        let events = events.transpose()?.map(|events| EventStage { events, line: line.take() });
        let outputs = claimed.start(&earlier, &provenance)?;
        sinks.splice(..0, outputs.sinks);
        let backend = engine.backend.info();
        let frames =
            source.remaining().map(|frames| frames + earlier.tally.frames.total - start.repeated);
        let description = format!("{}: {plan}, on {}", describe(&info, frames), backend.device);
        let pixel_size = plan.scale(info.layout.as_ref()).pixel_size;
        if let Some([width, height]) = pixel_size {
            let origin =
                if settings.scene.pixel_size.is_some() { "--pixel-size" } else { "the file" };
            notices.say(format!(
                "a pixel is {} x {} µm, as {origin} says",
                width as f32, height as f32
            ));
        }
        let is_recording = outputs.recorder.is_some();
        let summary = Summary {
            source: info.name.clone(),
            is_live: info.is_live,
            is_recording,
            object_log: (settings.output.objects_csv.as_ref())
                .filter(|path| is_ordinary_output(path))
                .map(|path| settings.output.seen_from_log(path)),
            pixel_size,
            subjects: Arc::clone(plan.subjects()),
            backend,
            started: SystemTime::now(),
            tally: Tally::default(),
            cores_used: None,
            failure: None,
            provenance,
        };
        let budget = |frames, bytes| match overload {
            Overload::Wait => FrameBudget::unlimited(),
            _ => FrameBudget::new(frames, bytes),
        };
        let record_budget =
            is_recording.then(|| budget(recorder::BUDGET_FRAMES, recorder::BUDGET_BYTES));
        let clip_budget = clip_room.map(|frames| budget(frames, usize::MAX));
        let engine = Arc::new(engine);
        let viewed = showcase.clone().map(|showcase| {
            let (producer, consumer) = HeapRb::new(viewport::QUEUED_SAMPLES).split();
            let (tuner, engine) = (Arc::clone(&reviser.tuner), Arc::clone(&engine));
            let (source, player, samples) = (info.clone(), player.clone(), consumer.into());
            (producer, Viewport { source, tuner, player, samples, showcase, engine })
        });
        let (samples, viewport) = viewed.unzip();
        let counter =
            Arc::new(Counter { engine, finisher, workers, record_budget, clip_budget, showcase });
        let (ledger, entries) = Ledger::new(stop.stop.clone());
        let (feed, duration) = (feed(pool), start.duration);
        let capture = CaptureStage {
            source,
            feed,
            ledger: Arc::clone(&ledger),
            counter,
            reviser,
            player,
            depths,
            overload,
            pace,
            duration,
        };
        let sink = SinkStage {
            sinks,
            schema: outputs.schema,
            hlog: outputs.hlog,
            recorder: outputs.recorder,
            run_file: outputs.run_file,
            line,
            first_new_frame: start.first_new_frame,
            observer: None,
            samples,
            ledger,
            stop: stop.stop.clone(),
            notices,
            rows_written,
            tally: earlier.tally,
            progress: Progress::default(),
            failure: None,
            lacks_images: false,
        };
        Ok(Run {
            description,
            frames,
            viewport,
            capture,
            events,
            sink,
            entries,
            stop,
            summary,
            summaries: outputs.summaries,
        })
    }
}

/// Compiles the settings, and checks each of their revisions.
fn compile(settings: &Settings, source: &mut NumberedSource, feed: &Feed) -> Result<Reviser> {
    let (info, first_number) = (source.info.clone(), source.start());
    let is_mid_stream = info.is_live && settings.output.earlier_run_file()?.is_some();
    let source = RefCell::new(source);
    let first_frame = || match is_mid_stream {
        true => Err(Error::settings(
            "a camera's first frame is gone when its run is resumed: name a file",
        )),
        false => start::first_frame(&mut source.borrow_mut(), settings, feed),
    };
    let tuner = Tuner::new(settings, &first_frame, &feed.notices)?;
    Reviser::new(tuner, settings, &first_frame, info, first_number)
}

/// With `--preload`, this is the source of the one pass that fills the memory.
fn open_source(
    given: Option<Box<dyn Source>>,
    settings: &mut Settings,
    notices: &Notices,
) -> Result<NumberedSource> {
    let source = match given {
        Some(_) if settings.source.names.is_some() => {
            return Err(Error::settings("the settings name a source, and another was given"));
        }
        Some(source) => source::adopt(source, settings)?,
        None => source::open(settings, notices)?,
    };
    let asked = &settings.source;
    let once = SourceSettings { frames: asked.frames, limit: asked.limit, ..Default::default() };
    NumberedSource::new(source, if asked.preload == Some(true) { &once } else { asked })
}

fn describe(source: &SourceInfo, frames: Option<u64>) -> String {
    let name = &source.name;
    match (frames, &source.layout) {
        (Some(1), Some(layout)) => format!("{name} (1 frame, {layout})"),
        (Some(frames), Some(layout)) => format!("{name} ({frames} frames, {layout})"),
        (None, Some(layout)) => format!("{name} ({layout})"),
        (_, None) => name.clone(),
    }
}
