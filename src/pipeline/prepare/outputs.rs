//! The last step of preparing a run: the files that it writes, opened anew or where an earlier run left them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::checked::{CheckedSettings, EarlierRun};
use super::inputs::Inputs;
use crate::count::plan::Plan;
use crate::error::{Error, Result};
use crate::events::{ClaimedEvents, FolderRules};
use crate::location::PositionFinder;
use crate::log::counts::FRAME;
use crate::log::read::EarlierLog;
use crate::log::tracks::FIRST_FRAME;
use crate::log::{CountLog, Format, Meaning, ObjectLog, Schema, Schemas, TrackLog};
use crate::notice::Notices;
use crate::pipeline::resume::earlier::{Earlier, Logs, check_settings};
use crate::pipeline::resume::older::OlderLog;
use crate::pipeline::resume::provenance::Provenance;
use crate::pipeline::resume::run_file::RunFile;
use crate::pipeline::resume::tracks::TrackReplay;
use crate::pipeline::stages::recorder::Recorder;
use crate::pipeline::summary::Summary;
use crate::settings::{RUN_FORMAT, Replaceable, is_on};
use crate::sink::{Claims, IntervalLog, LineFile, OutputFile, SavedFrame, Sink, rescue};
use crate::source::SourceInfo;
use crate::track::positions::Positions;

/// Outputs that are locked for this run, and as yet unchanged.
pub(super) struct Claimed {
    logs: Vec<(OutputFile, Format)>,
    objects: Option<OutputFile>,
    tracks: Option<OutputFile>,
    run_toml: Option<OutputFile>,
    summaries: Vec<OutputFile>,
    hlog: Option<OutputFile>,
    record: Option<OutputFile>,
    images: Option<PathBuf>,
    pub schemas: Schemas,
    pub events: Option<ClaimedEvents>,
    is_resumed: bool,
    /// Dropped last, since Windows removes no file that is open.
    claims: Claims,
}

pub(super) struct Outputs {
    pub sinks: Vec<Box<dyn Sink>>,
    pub saved_frames: Vec<SavedFrame>,
    pub track_log: Option<TrackLog>,
    pub hlog: Option<IntervalLog>,
    pub recorder: Option<Recorder>,
    pub run_file: Option<RunFile>,
    pub summaries: SummaryFiles,
}

pub(in crate::pipeline) struct SummaryFiles(Vec<OutputFile>);

impl SummaryFiles {
    pub fn write(&self, summary: &Summary) -> Result<()> {
        let text = summary.to_json();
        // Collected first, so that one file's failure does not cost the others.
        self.0.iter().map(|file| file.replace(&text)).collect::<Vec<_>>().into_iter().collect()
    }
}

impl Claimed {
    pub fn new(
        CheckedSettings { settings, earlier, replaceable, .. }: &CheckedSettings,
        mut schemas: Schemas,
        (source, plan): (&SourceInfo, &Plan),
        notices: &Notices,
    ) -> Result<Self> {
        let (wanted, inputs, is_resumed) =
            (&settings.output, Inputs::of(settings), earlier.is_some());
        if let Some(folder) = &wanted.save {
            inputs.check_images(folder)?;
        }
        let run_toml = wanted.beside_log("run.toml");
        let mut claims = Claims::new(replaceable.clone());
        let mut claim = |path: &Option<PathBuf>| {
            // A run may well be resumed from its own run file.
            let is_input = |file: &Path| !(is_resumed && *path == run_toml) && inputs.include(file);
            path.as_deref().map(|path| claims.claim(path, is_input)).transpose()
        };
        let logs = [(claim(&wanted.csv)?, Format::Csv), (claim(&wanted.jsonl)?, Format::JsonLines)];
        let run_json =
            wanted.beside_log("run.json").filter(|path| Some(path) != wanted.summary.as_ref());
        let (objects, run_toml) = (claim(&wanted.objects_csv)?, claim(&run_toml)?);
        let tracks = claim(&wanted.tracks_csv)?;
        let summaries = [claim(&run_json)?, claim(&wanted.summary)?];
        let (hlog, record) = (claim(&wanted.hlog)?, claim(&wanted.record)?);
        if let Some(record) = &record {
            if !record.is_regular {
                return Err(Error::settings("--record needs an ordinary file"));
            }
            if is_resumed && record.len()? > 0 {
                let path = record.path.display();
                return Err(Error::settings(format!(
                    "--resume cannot add to {path}: give --record a new name"
                )));
            }
        }
        let logs =
            Vec::from_iter(logs.into_iter().filter_map(|(file, format)| Some((file?, format))));
        let header = |file: &OutputFile, format, frame_column| {
            let log = (is_resumed && file.is_regular)
                .then(|| EarlierLog::open(file, format, frame_column));
            Some(log?.ok()?.table?.names().to_vec())
        };
        let headers = [
            (&mut schemas.counts, logs.iter().find_map(|(it, format)| header(it, *format, &FRAME))),
            (&mut schemas.objects, objects.as_ref().and_then(|it| header(it, Format::Csv, &FRAME))),
            (
                &mut schemas.tracks,
                tracks.as_ref().and_then(|it| header(it, Format::Csv, &FIRST_FRAME)),
            ),
        ];
        for (schema, header) in headers {
            header.inspect(|header| Arc::make_mut(schema).keep(header));
        }
        let is_input = |path: &Path| inputs.include(path);
        let rules = FolderRules {
            replaceable,
            is_input: &is_input,
            keeps_all: is_resumed && source.is_live,
        };
        let events = ClaimedEvents::new(
            &settings.events,
            source,
            plan.catalog(),
            &schemas.counts,
            &rules,
            notices,
        )?;
        if settings.events.signal.is_some() && wanted.save.is_some() {
            notices.say("--save shares the workers with counting, so a disk that falls behind delays signals");
        }
        Ok(Self {
            claims,
            events,
            tracks,
            logs,
            schemas,
            objects,
            run_toml,
            summaries: summaries.into_iter().flatten().collect(),
            hlog,
            record,
            images: wanted.save.clone(),
            is_resumed,
        })
    }

    /// The logs that can be read back, in the order of [`Earlier::kept_bytes`].
    fn files_of_rows(&self) -> impl Iterator<Item = (&OutputFile, Format)> {
        let counts = self.logs.iter().map(|(file, format)| (file, *format));
        let objects = self.objects.iter().map(|file| (file, Format::Csv));
        counts.chain(objects).filter(|(file, _)| file.is_regular)
    }

    /// What the logs hold, if the run is resumed. `positions` are brought to the same point, unless
    /// the frames can be counted again.
    pub fn earlier(
        &self,
        CheckedSettings { settings, earlier, replaceable, .. }: &CheckedSettings,
        provenance: &Provenance,
        (source, plan): (&SourceInfo, &Plan),
        positions: Option<&mut Positions>,
        notices: &Notices,
    ) -> Result<Earlier> {
        let is_live = source.is_live;
        let nothing = Earlier::new(settings.events.holdoff, source);
        let Some(EarlierRun { path, settings: before }) = earlier else { return Ok(nothing) };
        check_settings(
            path,
            &before.resolved(),
            provenance.table(),
            is_live || (settings.source.is_demo() && settings.source.frame_interval.is_none()),
        )?;
        self.check_logs_are_all_there(replaceable, notices)?;
        let open = |file: &OutputFile, format, frame_column, schema: &Schema| {
            let mut log = EarlierLog::open(file, format, frame_column)?.with_columns_of(schema)?;
            log.table = log.table.take().map(|table| table.of_run(Some(before.clone())));
            Ok(log)
        };
        let (Schemas { counts, objects, tracks }, catalog) = (&self.schemas, plan.catalog());
        let tracking =
            positions.zip(catalog.tracked).filter(|_| is_live || settings.live.is_watched());
        let track_log = self.tracks.as_ref().filter(|file| file.is_regular && tracking.is_some());
        let log = track_log.map(|it| open(it, Format::Csv, &FIRST_FRAME, tracks)).transpose()?;
        let count_logs = self.logs.iter().filter(|(file, _)| file.is_regular);
        let object_log = self.objects.as_ref().filter(|file| file.is_regular);
        let older = before.record.format.is_none_or(|it| it.0 < RUN_FORMAT).then(|| {
            let classes = settings.each_class();
            let shows_edges = classes.iter().all(|(_, it)| !is_on(it.counting.exclude_edges));
            let window = source.layout.as_ref().filter(|_| shows_edges && object_log.is_some());
            let mut definitions = counts.logged().filter_map(|column| column.definition());
            OlderLog {
                has_interval: settings.source.frame_interval.is_some(),
                follows_objects: settings.scene.follower().is_some(),
                window: window.and_then(|layout| Some(plan.program(layout).ok()?.window)),
                has_densities: definitions.any(|column| column.meaning == Meaning::Density),
                finder: PositionFinder::new(source.watched_names.clone()),
                positions: 0,
            }
        });
        let logs = Logs {
            tracks: tracking.map(|(positions, class)| TrackReplay {
                positions,
                class: &catalog.classes[class].name,
                log,
                kept_bytes: 0,
                objects: Default::default(),
            }),
            counts: count_logs
                .map(|(it, format)| open(it, *format, &FRAME, counts))
                .collect::<Result<_>>()?,
            objects: object_log.map(|it| open(it, Format::Csv, &FRAME, objects)).transpose()?,
            schema: counts,
            classes: catalog.classes.len(),
            older,
            by_name: settings.live.is_watched(),
            is_live,
        };
        let summary = settings.output.beside_log("run.json").and_then(|it| std::fs::read(it).ok());
        let summary = serde_json::from_slice(&summary.unwrap_or_default()).unwrap_or(Value::Null);
        let has_ended_well = summary.get("error").is_some_and(Value::is_null);
        let final_frames = summary["frames"]["total"].as_u64().filter(|_| has_ended_well);
        let mut earlier = logs.read(nothing, settings.source.frame_interval, final_frames)?;
        earlier.tally.recall_outages(&summary);
        Ok(earlier)
    }

    /// A log that is new would hold no frame, and the others would be cut back to that.
    fn check_logs_are_all_there(&self, replaceable: &Replaceable, notices: &Notices) -> Result<()> {
        let is_added = |file: &OutputFile| replaceable.objection(&file.path).is_some();
        let is_new = |file: &OutputFile| self.claims.has_created(&file.path) || is_added(file);
        let Some((new, _)) = self.files_of_rows().find(|(file, _)| is_new(file)) else {
            return Ok(());
        };
        let path = new.path.display();
        if self.files_of_rows().all(|(file, _)| is_new(file)) {
            notices.say(format!(
                "there is no {path} to resume, so counting starts from the beginning"
            ));
            return Ok(());
        }
        Err(Error::settings(match is_added(new) {
            true => {
                format!("cannot resume: {path} was not written by the earlier run, so leave it out")
            }
            false => format!(
                "cannot resume: {path} is missing. Put it back, or move all the run's files to one \
                 folder and name them there"
            ),
        }))
    }

    /// Rows are cut without a copy only where a crash explains it, and they are made again.
    fn copy_logs_that_lose_rows(&self, earlier: &Earlier, notices: &Notices) -> Result<()> {
        let logs = self.files_of_rows().zip(&earlier.kept_bytes);
        // Every resumed run cuts the tracks that were open at the end, to go on with them.
        let tracks = self.tracks.iter().filter(|file| file.is_regular && earlier.is_shortened);
        let tracks = tracks.map(|file| ((file, Format::Csv), &earlier.kept_track_bytes));
        for ((log, format), &kept) in
            logs.filter(|_| earlier.cannot_be_replayed || earlier.is_shortened).chain(tracks)
        {
            let is_of_tracks = self.tracks.as_ref().is_some_and(|it| std::ptr::eq(it, log));
            let rows =
                EarlierLog::open(log, format, if is_of_tracks { &FIRST_FRAME } else { &FRAME });
            if rows.ok().is_none_or(|rows| rows.has_rows_after(kept.max(rows.end()))) {
                notices.say(format!(
                    "{} goes further than the other logs and is cut back: a copy of all its rows is in {}",
                    log.path.display(),
                    rescue(log, &log.file)?.path.display()
                ));
            }
        }
        Ok(())
    }

    /// Empties the outputs, or cuts them back to what `earlier` keeps.
    pub fn start(
        self,
        earlier: &Earlier,
        provenance: &Provenance,
        notices: &Notices,
    ) -> Result<Outputs> {
        if let Some(folder) = &self.images {
            std::fs::create_dir_all(folder)
                .map_err(|why| Error::output(format!("cannot make {}: {why}", folder.display())))?;
        }
        self.copy_logs_that_lose_rows(earlier, notices)?;
        for (index, (file, _)) in self.files_of_rows().enumerate() {
            file.cut(earlier.kept_bytes.get(index).copied().unwrap_or(0))?;
        }
        self.tracks.iter().try_for_each(|file| file.cut(earlier.kept_track_bytes))?;
        self.summaries.iter().chain(&self.record).try_for_each(|file| file.cut(0))?;
        if let Some(hlog) = &self.hlog {
            hlog.cut(if self.is_resumed { hlog.len()? } else { 0 })?;
        }
        let run_file = self.run_toml.map(|file| RunFile::start(file, provenance)).transpose()?;
        self.claims.keep();

        let mut saved_frames = Vec::new();
        let mut log = |file| {
            LineFile::new(file, notices).inspect(|it| saved_frames.push(it.saved_frame.clone()))
        };
        // Objects go first, so that a frame in the count log has all of its objects written.
        let mut sinks: Vec<Box<dyn Sink>> = Vec::new();
        if let Some(file) = self.objects {
            sinks.push(Box::new(ObjectLog::new(log(file)?, &self.schemas.objects)));
        }
        let schema = self.schemas.counts;
        for (file, format) in self.logs {
            sinks.push(Box::new(CountLog::new(log(file)?, Arc::clone(&schema), format)));
        }
        let hlog = self.hlog.map(|file| IntervalLog::new(LineFile::new(file, notices)?));
        let track_log = self
            .tracks
            .map(|file| TrackLog::start(LineFile::new(file, notices)?, self.schemas.tracks));
        Ok(Outputs {
            track_log: track_log.transpose()?,
            sinks,
            saved_frames,
            hlog: hlog.transpose()?,
            recorder: self.record.map(Recorder::start).transpose()?,
            run_file,
            summaries: SummaryFiles(self.summaries),
        })
    }
}
