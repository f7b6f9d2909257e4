//! From settings to a run that is ready to start: first its `source`, then its `counting`, and last
//! its `outputs`. Everything that can be refused is refused before any output is changed.

mod capacity;
pub(super) mod checked;
mod columns;
mod counting;
mod inputs;
pub(super) mod outputs;
mod source;

use std::sync::Arc;

use self::capacity::Capacity;
use self::checked::CheckedSettings;
use self::counting::Counting;
use self::outputs::Claimed;
use super::resume::provenance::Provenance;
use super::resume::start;
use super::run::PreparedRun;
use super::stages::capture::CaptureStage;
use super::stages::count::CountStage;
use super::stages::crossings::CrossingCounter;
use super::stages::events::EventStage;
use super::stages::following::FollowingStage;
use super::stages::ledger::Ledger;
use super::stages::sink::{Progress, SinkStage};
use super::stages::tracks::TrackFollower;
use super::summary::Summary;
use super::tuning::player::Player;
use super::tuning::reader::{FrameReader, reopen};
use super::tuning::viewport::Viewport;
use super::{Caller, Pipeline, defaults};
use crate::capture::Feed;
use crate::error::Result;
use crate::frame::{Heap, Pool};
use crate::log::counts::DOUBT;
use crate::notice::{Notice, NoticeKind, Notices};
use crate::save::Saver;
use crate::settings::{Overload, Settings};
use crate::track::positions::Positions;

impl Pipeline {
    pub(crate) fn prepare(self) -> Result<PreparedRun> {
        let Self { settings, source: given, sinks, backend, caller, notices, stop } = self;
        let feed = |pool| Feed { pool, stop: stop.stop.clone(), notices: notices.clone() };
        let early_feed = feed(Pool::unbounded(Arc::new(Heap)));
        let mut checked = CheckedSettings::new(settings, &early_feed)?;
        let mut source = source::open(given, &mut checked.settings, &caller, &notices)?;
        let is_stream = !defaults::are_fixed_files(&checked.settings);
        let counting = Counting::new(&checked, &mut source, &caller, &early_feed)?;
        let schemas = columns::choose(
            &mut checked.settings,
            &mut source.info,
            &counting.plan,
            &caller,
            &notices,
        )?;
        let (settings, info) = (&checked.settings, source.info.clone());
        let is_volume = counting.plan.catalog().is_volume;
        let saver = Saver::new(&settings.output, &checked.replaceable, is_volume)?.map(Arc::new);

        let (provenance, mut positions) = (Provenance::of(settings)?, Positions::new(settings));
        let mut claimed = Claimed::new(&checked, schemas, (&info, &counting.plan), &notices)?;
        let mut earlier = claimed.earlier(
            &checked,
            &provenance,
            (&info, &counting.plan),
            positions.as_mut(),
            &notices,
        )?;

        let (counter, workers) = counting.start(&checked, backend, &source, &notices)?;
        let Counting { mut revisions, first, label_files, .. } = counting;
        let held_by_clips = claimed.events.as_ref().map_or(0, |it| it.held_frames);
        let capacity =
            Capacity::new(&checked, info.is_live, &counter, first.as_deref(), held_by_clips);
        if settings.source.is_preloaded() {
            let memory = feed(Pool::unbounded(counter.engine.backend.allocator()));
            source = source::preload(source, &settings.source, &memory, &workers)?;
        } else if let Some(program) = &first {
            capacity.stock(&program.layout, source.remaining())?;
        }
        let player = settings.is_only_watched().then(|| Player::new(&settings.source, &mut source));
        let player = player.transpose()?.flatten().map(Arc::new);
        let pace =
            settings.source.fps.map(|fps| fps.0).filter(|_| !info.is_live && player.is_none());
        let start = start::resume(&mut source, &mut earlier, &checked, pace, &early_feed)?;
        revisions.start_at(start.first_new_frame)?;
        let latest_frame = checked.has_view.then(Arc::default);
        let playback = player.clone().zip(latest_frame.clone()).map(|(player, latest_frame)| {
            let reader = FrameReader {
                source: reopen(settings)?,
                feed: Feed { stop: stop.stop.clone(), ..Feed::detached(Notices::default()) },
                counter: counter.clone(),
                revisions: revisions.clone(),
                label_files: Arc::clone(&label_files),
                latest_frame,
            };
            Ok((player, reader))
        });
        let playback = Option::<Result<_>>::transpose(playback)?;
        revisions.is_shown = playback.is_none();

        // Nothing is refused from here on, and the outputs are changed.
        let (history, rows_written) = (std::mem::take(&mut earlier.events), Arc::default());
        let events = claimed.events.take().map(|events| {
            events.start(
                history,
                start.first_new_frame,
                Arc::clone(&rows_written),
                stop.stop.clone(),
            )
        });
        let (events, schemas) = (events.transpose()?.map(EventStage), claimed.schemas.clone());
        let outputs = claimed.start(&earlier, &provenance, &notices)?;

        let logged = earlier.tally.frames.total - start.repeated;
        let frames = source.remaining().map(|frames| frames + logged);
        let description = format!(
            "{}: {}, on {}",
            source::describe(&info, frames),
            counter.plan,
            counter.device()
        );
        let mut summary = Summary::new(&settings.output, &info, &counter, provenance);
        (summary.is_paced, earlier.tally.has_channel_files) =
            (pace.is_some(), info.has_channel_files);
        // The earlier rows of a resumed log may not have been judged.
        Arc::make_mut(&mut summary.catalog).has_quality &= schemas.counts.has(&DOUBT);
        if let Some([width, height]) = summary.pixel_size.map(|size| size.map(|side| side as f32)) {
            let origin =
                if settings.scene.pixel_size.is_some() { "--pixel-size" } else { "the file" };
            let text = format!("a pixel is {width} x {height} µm, as {origin} says");
            notices.say(Notice::advice(text).of_kind(NoticeKind::Calibration));
        }
        let (samples, viewport) = (latest_frame.clone())
            .map(|latest_frame| {
                let (compiler, columns) =
                    (Arc::clone(&revisions.compiler), Arc::clone(&schemas.counts));
                Viewport::new(
                    (info, columns),
                    compiler,
                    player.clone(),
                    latest_frame,
                    counter.clone(),
                )
            })
            .unzip();

        let (ledger, entries) = Ledger::new(stop.stop.clone());
        if caller.whole_run.is_some() {
            ledger.follow_counted_frames();
        }
        let sink = SinkStage {
            sinks: outputs.sinks.into_iter().chain(sinks).collect(),
            saved_frames: outputs.saved_frames,
            schema: Arc::clone(&schemas.counts),
            hlog: outputs.hlog,
            recorder: outputs.recorder,
            run_file: outputs.run_file,
            first_new_frame: start.first_new_frame,
            observer: None,
            samples,
            player: player.clone(),
            ledger: Arc::clone(&ledger),
            stop: stop.stop.clone(),
            notices: notices.clone(),
            rows_written,
            tally: earlier.tally,
            progress: Progress::default(),
            failure: None,
            lacks_images: false,
        };
        let count_stage = Arc::new(CountStage {
            counter,
            workers,
            object_schema: settings
                .output
                .objects_csv
                .as_ref()
                .map(|_| Arc::clone(&schemas.objects)),
            label_files,
            channel_vote: is_stream.then(Default::default),
            saver,
            keeps_objects: caller.wants_objects,
            draws_tails: positions.as_ref().is_some_and(Positions::draws_tails),
            record_budget: capacity.record_budget(),
            clip_budget: capacity.clip_budget(),
            latest_frame: latest_frame.filter(|_| playback.is_none()),
        });
        let capture = CaptureStage {
            source,
            feed: feed(capacity.pool),
            ledger,
            count_stage,
            revisions,
            overload: if playback.is_some() { Overload::Wait } else { capacity.overload },
            playback,
            depths: capacity.depths,
            pace,
            duration: start.duration,
            start_folder: caller.start_folder,
        };
        let tracks =
            positions.zip(summary.catalog.tracked).map(|(positions, class)| TrackFollower {
                positions,
                class,
                log: outputs.track_log,
                player,
                stop: stop.stop.clone(),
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

impl FrameReader {
    /// For the files that the settings of an earlier run name. It writes nothing, and says nothing.
    pub fn of_run(settings: Settings) -> Result<Self> {
        let feed = Feed::detached(Notices::default());
        let checked = CheckedSettings::new(settings, &feed)?;
        let mut source = reopen(&checked.settings)?;
        let counting = Counting::new(&checked, &mut source, &Caller::default(), &feed)?;
        let (counter, _) = counting.start(&checked, None, &source, &feed.notices)?;
        let Counting { revisions, label_files, .. } = counting;
        Ok(Self { source, feed, counter, revisions, label_files, latest_frame: Arc::default() })
    }
}
