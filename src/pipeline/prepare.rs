//! From settings to a run that is ready to start. Everything that can be refused is refused here,
//! before any output is changed.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Pipeline;
use super::act::EventStage;
use super::capture::{CaptureStage, Depths};
use super::counter::Counter;
use super::deliver::{Progress, SinkStage};
use super::engine::Engine;
use super::ledger::Ledger;
use super::line::LineCounter;
use super::loader::RunLoader;
use super::outputs::Claimed;
use super::provenance::{Provenance, check_inputs};
use super::recorder;
use super::resume::Earlier;
use super::run::Run;
use super::summary::Summary;
use super::tally::Tally;
use crate::bookmark::Continuation;
use crate::error::{Error, Result};
use crate::finish::Finisher;
use crate::frame::{Heap, Layout, Pool};
use crate::notice::Notices;
use crate::plan::Plan;
use crate::settings::{Overload, Settings, SourceName, SourceSettings};
use crate::sink::FrameBudget;
use crate::source::{self, Feed, Preloaded, Reel, Source, SourceInfo};
use crate::workers::{Workers, cores};

/// The most memory that frames on their way take, unless two of them take more.
const FRAME_BUDGET_BYTES: usize = 512 << 20;
/// The same for stacks, each of which keeps all cores busy by itself.
const STACK_BUDGET_BYTES: usize = 64 << 20;
/// A driver hands over the frames that it has queued all at once, which is no overload.
const BURST: usize = 4;

impl Pipeline {
    pub(crate) fn prepare(self) -> Result<Run> {
        let Self { mut settings, source, mut sinks, backend, notices, stop } = self;
        settings.events.check()?;
        check_inputs(&settings)?;
        let feed = |pool| Feed { pool, stop: stop.stop.clone(), notices: notices.clone() };
        let mut reel = open_reel(source, &mut settings, &notices)?;
        let info = reel.info.clone();
        let is_mid_stream = info.is_live && settings.output.earlier_run_file()?.is_some();
        let early_feed = feed(Pool::unbounded(Arc::new(Heap)));
        let loader = RunLoader { reel: (&mut reel).into(), feed: &early_feed, is_mid_stream };
        let plan = Plan::new(&settings, &loader, &notices)?;
        let first = info.layout.as_ref().map(|layout| plan.program(layout)).transpose()?;
        let finisher = Finisher::new(&settings, plan.subjects())?;
        let provenance = Provenance::of(&settings)?;
        let claimed = Claimed::new(&settings, &info, &plan)?;
        let mut earlier = claimed.earlier(&settings, &provenance, info.is_live)?;
        let events = claimed.events(&settings, &info, &plan, &notices)?;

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
        if let Some(program) = &first {
            engine.backend.warm_up(program)?;
        }
        if settings.source.preload == Some(true) {
            let frames = Preloaded::read(
                reel,
                &feed(Pool::unbounded(engine.backend.allocator())),
                &workers,
            )?;
            reel = Reel::new(
                Box::new(frames),
                &SourceSettings { frames: None, ..settings.source.clone() },
            )?;
        } else if let Some(program) = &first {
            let ring =
                clip_room.map_or(0, |_| settings.events.clip_frames.unwrap_or_default().total());
            let needed = reel.remaining().unwrap_or(u64::MAX).min(4 + ring as u64);
            pool.stock(&program.layout, needed as usize)?;
        }
        let pace = settings.source.fps.map(|fps| fps.0).filter(|_| !info.is_live);
        let start = carry_on(&mut reel, &mut earlier, &settings, pace, &early_feed)?;

        let (history, rows_written) = (std::mem::take(&mut earlier.events), Arc::default());
        let events = events.map(|events| {
            events.start(
                history,
                start.first_new_frame,
                Arc::clone(&rows_written),
                stop.stop.clone(),
            )
        });
        let mut line = LineCounter::new(&settings.scene, start.carried_crossings);
        let events = events.transpose()?.map(|events| EventStage { events, line: line.take() });
        let outputs = claimed.start(&earlier, &provenance)?;
        sinks.splice(..0, outputs.sinks);
        let backend = engine.backend.info();
        let frames =
            reel.remaining().map(|frames| frames + earlier.tally.frames.total - start.repeated);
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
            source: info.name,
            is_live: info.is_live,
            is_recording,
            object_log: settings.output.object_log_from_count_log(),
            pixel_size,
            subjects: Arc::clone(plan.subjects()),
            backend,
            started: SystemTime::now(),
            tally: Tally::default(),
            cores_used: None,
            failure: None,
            provenance: provenance.to_json(),
        };
        let budget = |frames, bytes| match overload {
            Overload::Wait => FrameBudget::unlimited(),
            _ => FrameBudget::new(frames, bytes),
        };
        let record_budget =
            is_recording.then(|| budget(recorder::BUDGET_FRAMES, recorder::BUDGET_BYTES));
        let clip_budget = clip_room.map(|frames| budget(frames, usize::MAX));
        let counter =
            Arc::new(Counter { plan, engine, finisher, workers, record_budget, clip_budget });
        let (ledger, entries) = Ledger::new(stop.stop.clone());
        let (feed, duration) = (feed(pool), start.duration);
        let capture = CaptureStage {
            reel,
            feed,
            ledger: Arc::clone(&ledger),
            counter,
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
            line,
            first_new_frame: start.first_new_frame,
            observer: None,
            ledger,
            stop: stop.stop.clone(),
            notices,
            rows_written,
            tally: earlier.tally,
            progress: Progress::default(),
            failure: None,
        };
        Ok(Run {
            description,
            frames,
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

/// With `--preload`, this is the reel of the one pass that fills the memory.
fn open_reel(
    given: Option<Box<dyn Source>>,
    settings: &mut Settings,
    notices: &Notices,
) -> Result<Reel> {
    let source = match given {
        Some(_) if settings.source.names.is_some() => {
            return Err(Error::settings("the settings name a source, and another was given"));
        }
        Some(source) => source::adopt(source, settings)?,
        None => source::open(settings, notices)?,
    };
    let asked = &settings.source;
    let once = SourceSettings { frames: asked.frames, limit: asked.limit, ..Default::default() };
    Reel::new(source, if asked.preload == Some(true) { &once } else { asked })
}

/// `busy` is how many frames keep the back end busy.
fn depths(busy: usize, workers: usize, is_finished_by_workers: bool, overload: Overload) -> Depths {
    let ready = busy + if is_finished_by_workers { workers } else { 0 };
    let burst = if overload == Overload::Wait { 0 } else { BURST };
    Depths { ready, most: ready.max(workers + busy.min(4)) + burst }
}

/// `clip_room` is how many frames the clips may hold, and `layout` that of the first frame.
fn frame_pool(
    settings: &Settings,
    engine: &Engine,
    depths: Depths,
    clip_room: Option<usize>,
    layout: Option<&Layout>,
) -> Pool {
    let recorders = usize::from(settings.output.record.is_some());
    let budget = if settings.source.is_volume() { STACK_BUDGET_BYTES } else { FRAME_BUDGET_BYTES };
    let mut frames = depths.most + 2 + recorders * recorder::BUDGET_FRAMES;
    let mut bytes = budget + recorders * recorder::BUDGET_BYTES;
    // The ring lets go of a frame only for the next. So the pool must not shrink when a frame is
    // larger, or each would wait for the other.
    if let Some(room) = clip_room {
        let fitting = layout.map_or(frames, |layout| (bytes / layout.byte_len).clamp(2, frames));
        (frames, bytes) = (fitting + room, usize::MAX);
    }
    Pool::new(engine.backend.allocator(), frames, bytes)
}

/// How a run starts, given what its logs hold.
#[derive(Default)]
struct Start {
    first_new_frame: u64,
    /// Logged frames that are counted again, without rows, to pick up the objects' tracks.
    repeated: u64,
    carried_crossings: Option<u64>,
    /// What is left of `--duration`.
    duration: Option<Duration>,
}

fn carry_on(
    reel: &mut Reel,
    earlier: &mut Earlier,
    settings: &Settings,
    pace: Option<f64>,
    feed: &Feed,
) -> Result<Start> {
    let mut start = Start { duration: settings.source.duration, ..Start::default() };
    let is_piped =
        settings.source.names.iter().any(|names| names.0.contains(&SourceName::StandardInput));
    if is_piped && settings.output.resume == Some(true) {
        return Err(Error::settings(
            "--resume cannot tell where standard input goes on: start a new log",
        ));
    }
    let Some(bookmark) = earlier.bookmark.take() else { return Ok(start) };
    let logged = earlier.tally.frames.total;
    feed.notices.say(format!("resuming after frame {}", bookmark.next_frame - 1));
    start.first_new_frame = bookmark.next_frame;
    let continuation = match (reel.info.is_live, settings.live.watch == Some(true)) {
        (true, _) => Continuation::Live,
        (_, true) => Continuation::ByName,
        _ => Continuation::ByPlace,
    };
    if continuation == Continuation::ByPlace && settings.scene.count_line.is_some() {
        start.repeated = logged;
        return Ok(start);
    }
    let spent = pace.map_or(earlier.elapsed, |fps| Duration::from_secs_f64(logged as f64 / fps));
    start.duration = start.duration.map(|duration| duration.saturating_sub(spent));
    start.carried_crossings = Some(earlier.crossed_total);
    reel.resume(bookmark, continuation, feed)?;
    Ok(start)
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
