//! Takes up the tracks of a camera or a watched folder, whose frames cannot be counted again, by
//! following the objects of the object log once more.

use crate::error::Result;
use crate::log::read::{EarlierLog, LogTable, LoggedRow};
use crate::log::tracks::{ENDING, TRACK};
use crate::result::Status;
use crate::track::cells::Moment;
use crate::track::positions::{FrameObjects, Positions};

pub(crate) struct TrackReplay<'a> {
    pub positions: &'a mut Positions,
    pub class: &'a str,
    /// The track log, for as long as it has the rows that the replay gives.
    pub log: Option<EarlierLog>,
    /// How much of it that is.
    pub kept_bytes: u64,
    /// The objects of the frame that is being read.
    pub objects: FrameObjects,
}

/// The number and the ending in a row of the track log.
fn track_in(row: &LogTable) -> Option<(u64, String)> {
    let [number, ending] = [&TRACK, &ENDING].map(|column| row.column(column).ok().flatten());
    Some((row.whole(number?).ok()??, row.text(ending?)))
}

impl TrackReplay<'_> {
    /// Without an object log, the track log stays as it is, and new tracks are numbered after its.
    pub fn restart(&mut self) -> Result<()> {
        let mut last_track = 0;
        if let Some(log) = &mut self.log {
            self.kept_bytes = log.end();
            while let Some(row) = log.advance()? {
                last_track = last_track.max(track_in(row).map_or(0, |(number, _)| number));
                self.kept_bytes = log.end();
            }
        }
        self.positions.restart_after(last_track);
        Ok(())
    }

    /// Follows the objects that were read for this row of the count log.
    pub fn note_frame(&mut self, row: &LoggedRow, is_recount: bool) -> Result<()> {
        let (objects, moment) =
            (std::mem::take(&mut self.objects), Moment { frame: row.frame, time_s: row.time_s });
        match row.status {
            _ if is_recount => {}
            Status::Ok => drop(self.positions.advance(moment, &row.source, &row.location, objects)),
            _ => self.positions.skip(&row.source, &row.location, 1),
        }
        self.keep_logged_tracks()
    }

    /// The tracks that the log lacks stay among the ended ones, to be written.
    fn keep_logged_tracks(&mut self) -> Result<()> {
        let ended = &mut self.positions.ended;
        let Some(log) = &mut self.log else { return Ok(()) };
        let mut logged = 0;
        for track in ended.iter() {
            let expected = (track.record.number, track.record.ending.as_str().to_owned());
            if log.advance()?.and_then(track_in) != Some(expected) {
                break;
            }
            (self.kept_bytes, logged) = (log.end(), logged + 1);
        }
        ended.drain(..logged);
        if !ended.is_empty() {
            self.log = None;
        }
        Ok(())
    }
}
