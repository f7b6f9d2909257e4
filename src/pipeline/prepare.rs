//! From settings to a run that is ready to start. Everything that can be refused is refused here,
//! before any output is changed.

use std::cell::RefCell;
use std::sync::Arc;

use crossbeam_channel::Receiver;

use super::capacity::Capacity;
use super::inputs::Inputs;
use super::outputs::Claimed;
use super::resume::earlier::Earlier;
use super::resume::provenance::{Provenance, check_inputs};
use super::resume::start::{self, Start, carry_on};
use super::run::PreparedRun;
use super::stages::capture::CaptureStage;
use super::stages::count::CountStage;
use super::stages::crossings::CrossingCounter;
use super::stages::entry::Entry;
use super::stages::events::EventStage;
use super::stages::following::FollowingStage;
use super::stages::ledger::Ledger;
use super::stages::sink::{Progress, SinkStage};
use super::stages::tracks::TrackFollower;
use super::summary::Summary;
use super::tuning::compiler::SettingsCompiler;
use super::tuning::player::Player;
use super::tuning::schedule::{RevisionSchedule, settle_revisions};
use super::tuning::viewport::Viewport;
use super::{Pipeline, WholeRun};
use crate::capture::Feed;
use crate::count::Counter;
use crate::count::engine::Engine;
use crate::count::finish::Finisher;
use crate::count::plan::Plan;
use crate::error::{Error, Result};
use crate::events::ClaimedEvents;
use crate::frame::Calibration;
use crate::frame::{Heap, Pool};
use crate::log::counts::DOUBT;
use crate::log::{RunShape, Schemas};
use crate::notice::Notices;
use crate::settings::{Settings, SourceSettings, is_on};
use crate::sink::Sink;
use crate::source::files::LabelFiles;
use crate::source::{self, NumberedSource, Preloaded, Source, SourceInfo};
use crate::stop::StopHandle;
use crate::track::positions::Positions;
use crate::workers::Workers;

/// How the notice of the calibration starts.
pub(crate) const A_PIXEL_IS: &str = "a pixel is";

/// A run that has passed every check, and has not changed a file yet.
struct CheckedRun {
    settings: Settings,
    info: SourceInfo,
    capture: CaptureStage,
    start: Start,
    earlier: Earlier,
    provenance: Provenance,
    claimed: Claimed,
    positions: Option<Positions>,
    events: Option<ClaimedEvents>,
    entries: Receiver<Entry>,
}

impl Pipeline {
    pub(crate) fn prepare(mut self) -> Result<PreparedRun> {
        let (sinks, stop) = (std::mem::take(&mut self.sinks), self.stop.clone());
        self.check()?.open_outputs(sinks, stop)
    }

    fn check(self) -> Result<CheckedRun> {
        let Self { mut settings, source: given, backend, whole_run, notices, stop, .. } = self;
        settings.events.check()?;
        check_inputs(&settings)?;
        settle_revisions(&mut settings)?;
        let feed = |pool| Feed { pool, stop: stop.stop.clone(), notices: notices.clone() };
        let mut source = open_source(given, &mut settings, &notices)?;
        let early_feed = feed(Pool::unbounded(Arc::new(Heap)));
        let mut revisions = compile(&settings, &mut source, whole_run.as_ref(), &early_feed)?;
        let plan = Arc::clone(&revisions.current.plan);
        let schemas = choose_columns(&mut settings, &mut source.info, &plan, &notices)?;
        let info = source.info.clone();
        let first = info.layout.as_ref().map(|layout| plan.program(layout)).transpose()?;
        let label_files = LabelFiles::find(&settings, &notices)?;
        let finisher = Finisher::with_saving(&plan, &settings)?;

        let (provenance, inputs) = (Provenance::of(&settings)?, Inputs::of(&settings));
        let (mut positions, claimed) =
            (Positions::new(&settings), Claimed::new(&settings, &inputs, schemas)?);
        let mut earlier = claimed.earlier(
            &settings,
            &provenance,
            (&info, &plan),
            positions.as_mut(),
            &notices,
        )?;
        let events = claimed.events(&settings, &inputs, &info, &plan, &notices)?;

        let workers = Workers::start(settings.engine.thread_count())?;
        let engine = match backend {
            Some(backend) => Engine::of(backend),
            None => {
                let is_batch = !info.is_live && settings.output.view_address().is_none();
                let frames =
                    source.remaining().filter(|_| is_batch && !is_on(settings.source.looped));
                Engine::choose(&settings.engine, &workers, first.as_deref(), frames, &notices)?
            }
        };
        let (counter, held_by_clips) = (
            Counter::from_parts(plan, engine, finisher),
            events.as_ref().map_or(0, |it| it.held_frames),
        );
        let capacity =
            Capacity::new(&settings, info.is_live, &counter, first.as_deref(), held_by_clips);
        first.iter().try_for_each(|program| counter.engine.backend.warm_up(program))?;
        if is_on(settings.source.preload) {
            let memory = feed(Pool::unbounded(counter.engine.backend.allocator()));
            let frames = Box::new(Preloaded::read(source, &memory, &workers)?);
            let rest = SourceSettings { frames: None, ..settings.source.clone() };
            source = NumberedSource::new(frames, &rest)?;
        } else if let Some(program) = &first {
            capacity.stock(&program.layout, source.remaining())?;
        }

        let player = Player::new(&settings, &mut source)?.map(Arc::new);
        let pace =
            settings.source.fps.map(|fps| fps.0).filter(|_| !info.is_live && player.is_none());
        let start = carry_on(&mut source, &mut earlier, &settings, pace, &early_feed)?;
        revisions.start_at(start.first_new_frame)?;
        let (ledger, entries) = Ledger::new(stop.stop.clone());
        if whole_run.is_some() {
            ledger.follow_counted_frames();
        }
        let count_stage = Arc::new(CountStage {
            counter,
            workers,
            object_schema: claimed.object_schema(),
            label_files,
            keeps_objects: settings.wants_objects,
            draws_tails: positions.as_ref().is_some_and(Positions::draws_tails),
            record_budget: capacity.record_budget(),
            clip_budget: capacity.clip_budget(),
            latest_frame: settings.output.view_address().map(|_| Arc::default()),
        });
        let Capacity { depths, overload, pool, .. } = capacity;
        let (feed, duration) = (feed(pool), start.duration);
        let capture = CaptureStage {
            source,
            feed,
            ledger,
            count_stage,
            revisions,
            player,
            depths,
            overload,
            pace,
            duration,
            start_folder: settings.start_folder.clone(),
        };
        Ok(CheckedRun {
            settings,
            info,
            capture,
            start,
            earlier,
            provenance,
            claimed,
            positions,
            events,
            entries,
        })
    }
}

impl CheckedRun {
    /// `own_sinks` come after those of the logs.
    fn open_outputs(self, own_sinks: Vec<Box<dyn Sink>>, stop: StopHandle) -> Result<PreparedRun> {
        let Self {
            settings,
            info,
            capture,
            start,
            mut earlier,
            provenance,
            claimed,
            positions,
            events,
            entries,
        } = self;
        let (history, rows_written) = (std::mem::take(&mut earlier.events), Arc::default());
        let events = events.map(|events| {
            events.start(
                history,
                start.first_new_frame,
                Arc::clone(&rows_written),
                stop.stop.clone(),
            )
        });
        let (events, schemas) = (events.transpose()?.map(EventStage), claimed.schemas.clone());
        let outputs = claimed.start(&earlier, &provenance, &capture.feed.notices)?;

        let (counter, notices) = (&capture.count_stage.counter, capture.feed.notices.clone());
        let logged = earlier.tally.frames.total - start.repeated;
        let frames = capture.source.remaining().map(|frames| frames + logged);
        let description =
            format!("{}: {}, on {}", describe(&info, frames), counter.plan, counter.device());
        let mut summary = Summary::new(&settings, &info, counter, provenance);
        // The earlier rows of a resumed log may not have been judged.
        Arc::make_mut(&mut summary.catalog).has_quality &= schemas.counts.has(&DOUBT);
        if let Some([width, height]) = summary.pixel_size.map(|size| size.map(|side| side as f32)) {
            let origin =
                if settings.scene.pixel_size.is_some() { "--pixel-size" } else { "the file" };
            notices.say(format!("{A_PIXEL_IS} {width} x {height} µm, as {origin} says"));
        }
        let (samples, viewport) = (capture.count_stage.latest_frame.clone())
            .map(|latest_frame| {
                let (compiler, player) = (&capture.revisions.compiler, capture.player.clone());
                Viewport::new(
                    (info, Arc::clone(&schemas.counts)),
                    Arc::clone(compiler),
                    player,
                    latest_frame,
                    counter.clone(),
                )
            })
            .unzip();
        earlier.tally.visits = capture.player.as_ref().map(|_| Default::default());
        let sink = SinkStage {
            sinks: outputs.sinks.into_iter().chain(own_sinks).collect(),
            saved_frames: outputs.saved_frames,
            schema: Arc::clone(&schemas.counts),
            hlog: outputs.hlog,
            recorder: outputs.recorder,
            run_file: outputs.run_file,
            first_new_frame: start.first_new_frame,
            observer: None,
            samples,
            ledger: Arc::clone(&capture.ledger),
            stop: stop.stop.clone(),
            notices,
            rows_written,
            tally: earlier.tally,
            progress: Progress::default(),
            failure: None,
            lacks_images: false,
        };
        let tracks = positions.zip(summary.catalog.tracked).map(|(positions, class)| {
            TrackFollower { positions, class, log: outputs.track_log, stop: stop.stop.clone() }
        });
        let crossings = CrossingCounter::new(&settings.scene, start.carried_crossings);
        let following = (tracks.is_some() || crossings.is_some()).then(|| FollowingStage {
            tracks,
            crossings,
            stop: stop.stop.clone(),
        });
        let summaries = outputs.summaries;
        Ok(PreparedRun {
            description,
            frames,
            schemas,
            viewport,
            capture,
            following,
            events,
            sink,
            entries,
            stop,
            summary,
            summaries,
        })
    }
}

/// The columns of a new run's logs. Refuses a field of `--name-pattern` that has a column's name, or
/// renames it if it comes from a run file of a release that allowed that.
fn choose_columns(
    settings: &mut Settings,
    source: &mut SourceInfo,
    plan: &Plan,
    notices: &Notices,
) -> Result<Schemas> {
    let (first, later) = (plan.scale(source.layout.as_ref()), source.later_calibration);
    let scale = Calibration {
        pixel_size: first.pixel_size.or(later.pixel_size),
        plane_spacing: first.plane_spacing.or(later.plane_spacing),
    };
    loop {
        let shape = RunShape { settings, source, catalog: plan.catalog(), scale };
        let schemas = Schemas::new(&shape);
        let has_objects = settings.wants_objects || settings.output.objects_csv.is_some();
        let Some(name) = schemas.clash(&shape, has_objects).map(str::to_owned) else {
            return Ok(schemas);
        };
        let field = source.fields.iter().position(|field| *field == name);
        let Some(at) = field.filter(|_| settings.are_of_older_run()) else {
            return Schemas::refuse(&name, source);
        };
        let renamed = format!("field_{name}");
        notices.say(format!(
            "the field `{name}` is logged as `{renamed}`, since a log has such a column"
        ));
        let pattern = &mut settings.source.name_pattern;
        *pattern = pattern.as_ref().and_then(|it| it.with_field_renamed(&name, &renamed));
        source.fields[at] = renamed;
    }
}

/// Compiles the settings, and checks each of their revisions.
fn compile(
    settings: &Settings,
    source: &mut NumberedSource,
    whole_run: Option<&WholeRun>,
    feed: &Feed,
) -> Result<RevisionSchedule> {
    let (info, first_number) = (source.info.clone(), source.start());
    let is_mid_stream = info.is_live && settings.output.earlier_run_file()?.is_some();
    let source = RefCell::new(source);
    let first_frame = || match whole_run {
        Some(whole_run) => (whole_run.first_frame)(),
        None if is_mid_stream => Err(Error::settings(
            "a camera's first frame is gone when its run is resumed: name a file",
        )),
        None => start::first_frame(&mut source.borrow_mut(), settings, feed),
    };
    let compiler = SettingsCompiler::new(settings, &first_frame, &feed.notices)?;
    RevisionSchedule::new(compiler, settings, &first_frame, info, first_number)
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
    let SourceSettings { frames, limit, frame_interval, .. } = *asked;
    let once = SourceSettings { frames, limit, frame_interval, ..Default::default() };
    NumberedSource::new(source, if is_on(asked.preload) { &once } else { asked })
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
