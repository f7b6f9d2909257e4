//! `--resume`: finds the last frame that all logs hold whole, and what the run had come to by then.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::tracks::TrackReplay;
use crate::error::{Error, Result};
use crate::events::History;
use crate::metrics::{Stage, Timings};
use crate::pipeline::tally::Tally;
use crate::result::{Doubts, Status};
use crate::settings::Settings;
use crate::sink::EarlierLog;
use crate::source::{Bookmark, WatchedNames};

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
    pub is_fleeting: bool,
    /// Whether the logs hold no frame, or fewer than a run that ended well left in them.
    pub is_shortened: bool,
}

/// The logs of a run, and what is needed to make sense of them.
pub(crate) struct Logs<'a> {
    pub counts: Vec<EarlierLog<'a>>,
    pub objects: Option<EarlierLog<'a>>,
    /// The columns that add up to a frame's rows in the object log.
    pub object_columns: Vec<String>,
    pub threshold_columns: Vec<String>,
    /// Whether files are told by their names, rather than by their places.
    pub by_name: bool,
    pub is_live: bool,
    pub tracks: Option<TrackReplay<'a>>,
}

impl Earlier {
    /// Nothing, as for a new run.
    pub fn new(settings: &Settings) -> Self {
        let mut earlier = Self { events: History::new(settings.events.holdoff), ..Self::default() };
        earlier.tally.names = WatchedNames::new(&settings.source);
        earlier
    }
}

impl Logs<'_> {
    /// `final_frames` is the earlier run's total, if it wrote a summary without an error.
    pub fn read(mut self, settings: &Settings, final_frames: Option<u64>) -> Result<Earlier> {
        let mut earlier = Earlier { kept_bytes: self.ends(), ..Earlier::new(settings) };
        let mut first_utc: Option<SystemTime> = None;
        while self.advance(earlier.bookmark.as_ref().map(|bookmark| bookmark.next_frame))? {
            earlier.kept_bytes = self.ends();
            let row = &self.counts[0];
            let status =
                Status::ALL.into_iter().find(|status| status.as_str() == row.text("status"));
            let utc =
                row.number::<jiff::Timestamp>("utc").and_then(|utc| SystemTime::try_from(utc).ok());
            let (Some(frame), Some(status), Some(utc)) = (row.number::<u64>("frame"), status, utc)
            else {
                return Err(row.fault("a row has no valid frame, status or utc"));
            };
            earlier.elapsed = utc.duration_since(*first_utc.get_or_insert(utc)).unwrap_or_default();
            earlier.crossed_total = row.number("crossed_total").unwrap_or(earlier.crossed_total);
            if let Some(event) = row.number::<u8>("event") {
                earlier.events.recall(
                    event == 1,
                    row.number("time_s"),
                    utc,
                    row.text("signaled") == "1",
                );
            }

            let bookmark =
                earlier.bookmark.get_or_insert_with(|| Bookmark::new(earlier.tally.names.clone()));
            bookmark.next_frame = frame.saturating_add(1);
            bookmark.clock = row.number("time_s").map(|time_s| (time_s, utc)).or(bookmark.clock);
            let (source, tally) = (row.text("source"), &mut earlier.tally);
            bookmark.note_source(source);
            let doubts = if settings.source.has_field("doubt") { "" } else { row.text("doubt") };
            let counts = (row.number("objects"), Doubts::parse(doubts));
            tally.objects.add(counts.0, counts.1);
            let is_recount = self.by_name
                && bookmark.note_file(source, row.number("checksum"), status == Status::Ok);
            if self.by_name {
                tally.note_file(source, counts, is_recount);
            }
            if let Some(tracks) = self.tracks.as_mut().filter(|_| self.objects.is_some()) {
                tracks.note_frame(row, frame, status, is_recount)?;
            }
            tally.frames.add(status, 1);
            tally.recorded += u64::from(row.text("recorded") == "1");
            let thresholds = self.threshold_columns.iter().map(|column| row.number(column));
            tally.note_thresholds(row.number("settings").unwrap_or(0), thresholds);
            if let Some(micros) = row.number("latency_us") {
                let mut timings = Timings::default();
                timings.set(Stage::EndToEnd, Duration::from_micros(micros));
                tally.latencies.record(&timings);
            }
        }
        if let Some(tracks) = &mut self.tracks {
            if self.objects.is_none() && earlier.bookmark.is_some() {
                tracks.restart()?;
            }
            earlier.kept_track_bytes = tracks.kept_bytes;
        }
        self.refuse_emptied_log(&earlier.kept_bytes, final_frames.is_some())?;
        earlier.is_fleeting = self.is_fleeting();
        earlier.is_shortened = earlier.tally.frames.total < final_frames.unwrap_or(1);
        Ok(earlier)
    }

    fn is_fleeting(&self) -> bool {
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
            |log: &&EarlierLog<'_>| log.is_empty() && (!log.is_torn() || self.is_fleeting());
        // Objects are written first, so no kill leaves their log empty behind a count log's rows.
        let objects = self.objects.iter().filter(is_emptied).find(|log| log.is_behind());
        let counts = self.counts.iter().find(is_emptied).filter(|_| has_ended_well);
        let advice = if objects.is_some() { "leave out --objects-csv" } else { "name new logs" };
        let Some(empty) = objects.or(counts) else { return Ok(()) };
        Err(Error::settings(format!(
            "cannot resume {}: it is empty, and the rows of {} would be cut back to that. \
             All files are left as they are: restore it, or {advice}",
            empty.path().display(),
            full.path().display()
        )))
    }

    fn ends(&self) -> Vec<u64> {
        self.counts.iter().chain(&self.objects).map(EarlierLog::end).collect()
    }

    /// Moves every log past one frame, and says whether all of them hold it whole.
    fn advance(&mut self, mut expected: Option<u64>) -> Result<bool> {
        let mut advance = |log: &mut EarlierLog<'_>| {
            if !log.advance()? {
                return Ok(false);
            }
            match log.number("frame") {
                Some(frame) if frame == *expected.get_or_insert(frame) => Ok(true),
                _ => Err(log.fault("its frames do not follow each other, or not the other logs'")),
            }
        };
        for log in &mut self.counts {
            if !advance(log)? {
                return Ok(false);
            }
        }
        if let Some(log) = &mut self.objects {
            let counts =
                self.object_columns.iter().filter_map(|column| self.counts[0].number(column));
            for _ in 0..counts.fold(0, u64::saturating_add) {
                if !advance(log)? {
                    return Ok(false);
                }
                self.tracks.iter_mut().try_for_each(|tracks| tracks.note_object(log))?;
            }
        }
        Ok(true)
    }
}

/// Refuses settings that would make the new rows mean something else than the old ones.
pub(crate) fn check_settings(
    run_file: &Path,
    before: &toml::Table,
    now: &toml::Table,
    is_fps_the_clock: bool,
) -> Result<()> {
    const FREE_TO_CHANGE: [&str; 6] =
        ["limit", "duration", "preload", "on-overload", "reconnect", "settle"];
    let value = |table: &toml::Table, key: &str| match (key, table.get(key)) {
        // Only the end of the range may move.
        ("frames", range) => range
            .and_then(|range| range.as_str()?.split_once(".."))
            .map_or("0", |(start, _)| start)
            .to_owned(),
        (_, None | Some(toml::Value::Boolean(false))) => "not set".to_owned(),
        (_, Some(value)) => value.to_string(),
    };
    let is_free = |key: &str| FREE_TO_CHANGE.contains(&key) || (key == "fps" && !is_fps_the_clock);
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
