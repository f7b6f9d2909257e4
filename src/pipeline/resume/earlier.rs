//! `--resume`: finds the last frame that all logs hold whole, and what the run had come to by then.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::older::OlderLog;
use super::tracks::TrackReplay;
use crate::count::plan::model::is_former;
use crate::error::{Error, Result};
use crate::events::History;
use crate::log::Schema;
use crate::log::counts::FRAME;
use crate::log::read::{EarlierLog, LoggedRow, LoggedRowReader, ObjectReader};
use crate::metrics::{Stage, Timings};
use crate::pipeline::tally::{FrameCounts, Tally};
use crate::result::Status;
use crate::settings::{Fact, Spec};
use crate::source::{Bookmark, Clocks, SourceInfo};

/// What the logs already hold.
#[derive(Default)]
pub(crate) struct Earlier {
    /// `None` if they hold no frame.
    pub bookmark: Option<Bookmark>,
    pub tally: Tally,
    pub crossed_total: u64,
    pub events: History,
    /// From the first row's arrival to the last's.
    pub elapsed: Duration,
    /// How many bytes of each count log, and then of the object log, are kept.
    pub kept_bytes: Vec<u64>,
    pub kept_track_bytes: u64,
    /// Whether frames that are cut from the logs may be gone for good.
    pub cannot_be_replayed: bool,
    /// Whether the logs hold no frame, or fewer than a run that ended well left in them.
    pub is_shortened: bool,
}

/// The logs of a run, and what is needed to make sense of them.
pub(crate) struct Logs<'a> {
    pub counts: Vec<EarlierLog>,
    pub objects: Option<EarlierLog>,
    /// The columns of the count logs, and how many classes they have.
    pub schema: &'a Schema,
    pub classes: usize,
    pub older: Option<OlderLog>,
    /// Whether files are told by their names, rather than by their places.
    pub by_name: bool,
    pub is_live: bool,
    pub tracks: Option<TrackReplay<'a>>,
}

impl Earlier {
    /// Nothing, as for a new run.
    pub fn new(holdoff: Option<Duration>, source: &SourceInfo) -> Self {
        let mut earlier = Self { events: History::new(holdoff), ..Self::default() };
        earlier.tally.names = source.watched_names.clone().unwrap_or_default();
        earlier
    }

    /// Takes in one more row, and says whether it counts a watched file again.
    fn recall(&mut self, row: &LoggedRow, by_name: bool, interval: Option<Duration>) -> bool {
        let Self { bookmark, tally, events, crossed_total, .. } = self;
        *crossed_total = row.crossed_total.unwrap_or(*crossed_total);
        row.event.inspect(|&event| events.recall(event, row.time_s, row.utc, row.is_signaled));
        let bookmark = bookmark.get_or_insert_with(|| Bookmark::new(tally.names.clone()));
        bookmark.next_frame = row.frame.saturating_add(1);
        bookmark.clock = row.time_s.map(|time_s| (time_s, row.utc)).or(bookmark.clock);
        bookmark.note_source(&row.source);
        let is_counted = row.status == Status::Ok;
        let is_recount = by_name && bookmark.note_file(&row.source, row.checksum, is_counted);
        if let Some((interval, time_s)) =
            interval.zip(row.time_s).filter(|_| by_name && !is_recount)
        {
            let clocks =
                bookmark.clocks.get_or_insert_with(|| Clocks::new(Some(tally.names.clone())));
            clocks.recall(
                &row.source,
                &row.location,
                (time_s / interval.as_secs_f64()).round() as u64,
            );
        }

        let counts = FrameCounts::new(row.objects.iter().copied(), row.doubts);
        tally.add_counts(&row.source, counts);
        if let Some(checksum) = row.checksum {
            tally.note_file(&row.source, checksum, counts, is_recount);
        }
        if is_counted {
            tally.planes.add(&row.location);
        }
        tally.frames.add(row.status, 1);
        tally.recorded += u64::from(row.is_recorded);
        tally.note_thresholds(row.revision, row.thresholds.iter().copied());
        if let Some(micros) = row.latency_us {
            let mut timings = Timings::default();
            timings.set(Stage::EndToEnd, Duration::from_micros(micros));
            tally.latencies.record(&timings);
        }
        is_recount
    }
}

impl Logs<'_> {
    /// `final_frames` is the earlier run's total, if it wrote a summary without an error.
    pub fn read(
        mut self,
        nothing: Earlier,
        interval: Option<Duration>,
        final_frames: Option<u64>,
    ) -> Result<Earlier> {
        let mut earlier = Earlier { kept_bytes: self.ends(), ..nothing };
        let table = self.counts.first().and_then(|log| log.table.as_ref());
        let rows =
            table.map(|it| LoggedRowReader::new(it, self.schema, self.classes)).transpose()?;
        let objects = self.objects.as_ref().and_then(|log| log.table.as_ref());
        let objects = objects.map(ObjectReader::new).transpose()?;
        let mut first_utc: Option<SystemTime> = None;
        while let Some(rows) = &rows
            && let Some(row) = self.next_frame(rows, earlier.bookmark.as_ref())?
            && self.read_objects(&row, objects.as_ref())?
        {
            earlier.kept_bytes = self.ends();
            earlier.elapsed =
                row.utc.duration_since(*first_utc.get_or_insert(row.utc)).unwrap_or_default();
            if let Some(older) = &mut self.older {
                older.check_frame(&row).map_err(|what| has_other_meaning(&self.counts[0], what))?;
            }
            let is_recount = earlier.recall(&row, self.by_name, interval);
            if let Some(tracks) = self.tracks.as_mut().filter(|_| self.objects.is_some()) {
                tracks.note_frame(&row, is_recount)?;
            }
        }
        if let Some(tracks) = &mut self.tracks {
            if self.objects.is_none() && earlier.bookmark.is_some() {
                tracks.restart()?;
            }
            earlier.kept_track_bytes = tracks.kept_bytes;
        }
        self.refuse_emptied_log(&earlier.kept_bytes, final_frames.is_some())?;
        earlier.cannot_be_replayed = self.cannot_be_replayed();
        earlier.is_shortened = earlier.tally.frames.total < final_frames.unwrap_or(1);
        Ok(earlier)
    }

    fn cannot_be_replayed(&self) -> bool {
        self.is_live || self.by_name
    }

    /// A log without rows would take the rows of all others with it. That is right only if a crash
    /// left it so.
    fn refuse_emptied_log(&self, kept_bytes: &[u64], has_ended_well: bool) -> Result<()> {
        let mut logs = self.counts.iter().chain(&self.objects).zip(kept_bytes);
        let Some((full, _)) = logs.find(|&(log, &kept)| log.has_rows_after(kept)) else {
            return Ok(());
        };
        let is_emptied =
            |log: &&EarlierLog| log.is_empty() && (!log.is_torn() || self.cannot_be_replayed());
        // Objects are written first, so no kill leaves their log empty behind a count log's rows.
        let objects = self.objects.iter().filter(is_emptied).find(|log| log.is_behind());
        let counts = self.counts.iter().find(is_emptied).filter(|_| has_ended_well);
        let advice = if objects.is_some() { "leave out --objects-csv" } else { "name new logs" };
        let Some(empty) = objects.or(counts) else { return Ok(()) };
        Err(Error::settings(format!(
            "cannot resume {}: it is empty, and the rows of {} would be cut back to that. \
             All files are left as they are: restore it, or {advice}",
            empty.path.display(),
            full.path.display()
        )))
    }

    fn ends(&self) -> Vec<u64> {
        self.counts.iter().chain(&self.objects).map(EarlierLog::end).collect()
    }

    /// Moves every count log on by a row, and gives that row if all of them hold it whole.
    fn next_frame(
        &mut self,
        rows: &LoggedRowReader<'_>,
        bookmark: Option<&Bookmark>,
    ) -> Result<Option<LoggedRow>> {
        let (mut expected, mut row) = (bookmark.map(|it| it.next_frame), None);
        for log in &mut self.counts {
            let Some(table) = log.advance()? else { return Ok(None) };
            let own = rows
                .read(table)
                .ok_or_else(|| log.fault("a row has no valid frame, status or utc"))?;
            if own.frame != *expected.get_or_insert(own.frame) {
                return Err(log.fault(OUT_OF_STEP));
            }
            row = Some(own);
        }
        Ok(row)
    }

    /// Moves the object log past the objects of this row, and says whether it holds them all.
    fn read_objects(&mut self, row: &LoggedRow, reader: Option<&ObjectReader>) -> Result<bool> {
        let Some(log) = &mut self.objects else { return Ok(true) };
        for _ in 0..row.all_objects {
            let Some((table, reader)) = log.advance()?.zip(reader) else { return Ok(false) };
            if table.whole_in(table.column(&FRAME)?).ok().flatten() != Some(row.frame) {
                return Err(log.fault(OUT_OF_STEP));
            }
            let tracks = self.tracks.as_mut().filter(|it| reader.class(table) == it.class);
            if tracks.is_none() && self.older.is_none() {
                continue;
            }
            let Some(object) = reader.detection(table) else {
                return Err(log.fault("an object lacks its place or its size"));
            };
            if let Some(tracks) = tracks {
                reader.learn_scale(table, object.centre, &mut tracks.objects.scale);
                tracks.objects.detections.push(object);
            }
            if let Some(older) = &self.older {
                older
                    .check_object(&object)
                    .map_err(|what| has_other_meaning(&self.counts[0], what))?;
            }
        }
        Ok(true)
    }
}

const OUT_OF_STEP: &str = "its frames do not follow each other, or not the other logs'";

fn has_other_meaning(log: &EarlierLog, what: &str) -> Error {
    Error::settings(format!(
        "cannot resume {}: an earlier release wrote it, and {what}, so new rows would mean something \
         else. Run again from the start, into a new log. This one is left as it is, and still opens",
        log.path.display()
    ))
}

/// Refuses settings that would make the new rows mean something else than the old ones.
pub(crate) fn check_settings(
    run_file: &Path,
    before: &toml::Table,
    now: &toml::Table,
    is_fps_the_clock: bool,
) -> Result<()> {
    if is_former(before.get("model-sha256").and_then(toml::Value::as_str)) {
        return Err(Error::settings(format!(
            "cannot resume the run of {}: its rows were counted by an earlier built-in model, and \
             this release has a new one. Count all frames again with --overwrite, or finish the \
             run with the release that began it",
            run_file.display()
        )));
    }
    let value = |table: &toml::Table, key: &str| match (key, table.get(key)) {
        // Only the end of the range may move.
        ("frames", range) => range
            .and_then(|range| range.as_str()?.split_once(".."))
            .map_or("0", |(start, _)| start)
            .to_owned(),
        (_, None | Some(toml::Value::Boolean(false))) => "not set".to_owned(),
        (_, Some(value)) => value.to_string(),
    };
    let is_free = |key: &str| {
        Spec::named(key).is_some_and(|it| it.is(Fact::FreeOnResume))
            || (key == "fps" && !is_fps_the_clock)
    };
    let mut keys = before.keys().chain(now.keys()).filter(|key| !is_free(key));
    let Some(key) = keys.find(|key| value(before, key) != value(now, key)) else { return Ok(()) };
    let change = match key.as_str() {
        "sha256" => "a file that the settings name has changed".to_owned(),
        "revision" => "the revisions differ, so resume with -p and that file".to_owned(),
        "source" => format!(
            "`source` was {}, and is now {}. If the same files have moved, change it in that file",
            value(before, key),
            value(now, key)
        ),
        _ => format!("`{key}` was {}, and is now {}", value(before, key), value(now, key)),
    };
    Err(Error::settings(format!(
        "cannot resume with other settings than those in {}: {change}",
        run_file.display()
    )))
}
