//! `--track`: gives each row, in order, its objects' tracks.

use std::sync::Arc;

use super::entry::Entry;
use crate::error::Result;
use crate::log::TrackLog;
use crate::pipeline::tuning::player::Player;
use crate::result::Status;
use crate::save::Tracked;
use crate::stop::Latch;
use crate::track::cells::Moment;
use crate::track::positions::{Positions, TrackTotals, TrackedFrame};

pub(crate) struct TrackFollower {
    pub positions: Positions,
    pub class: usize,
    pub log: Option<TrackLog>,
    /// In playback, it keeps each frame's tails until the frame is shown.
    pub player: Option<Arc<Player>>,
    pub stop: Latch,
}

impl TrackFollower {
    pub fn follow(&mut self, entry: &mut Entry) {
        if entry.starts_pass {
            self.positions.start_again();
        }
        let row = &mut entry.row;
        let TrackedFrame { tracks, counts, tails } = match row.status {
            // A file that is counted again has had its turn.
            _ if entry.is_recount => TrackedFrame::default(),
            Status::Ok => {
                let moment = Moment { frame: row.frame, time_s: row.time_s };
                let objects = std::mem::take(&mut entry.to_track);
                self.positions.advance(moment, &row.source, &row.location, objects)
            }
            _ => return self.positions.skip(&row.source, &row.location, entry.count),
        };
        let before: u64 = row.classes.iter().take(self.class).filter_map(|it| it.objects).sum();
        if let Some(class) = row.classes.get_mut(self.class) {
            class.measured.iter_mut().zip(&tracks).for_each(|(it, track)| it.track = Some(*track));
            let lines = row.object_lines.lines.iter_mut().skip(before as usize);
            lines.zip(&tracks).for_each(|(line, track)| line.track = Some(*track));
            row.tracked = Some(counts);
        }
        if let Some((latest_frame, mut shown)) = entry.to_show.take().map(|it| *it) {
            shown.tails = Some((0, tails.as_slice().into()));
            latest_frame.update(shown);
        }
        if let Some(player) = &self.player {
            return player.keep_tails(entry.pass, row.frame, tails.into());
        }
        if let Some(save) = entry.save_with_tracks.take() {
            save(Tracked { tracks, tails });
        }
    }

    pub fn end_all(&mut self) {
        self.log_ended();
        while self.positions.end_oldest() {
            self.log_ended();
        }
    }

    pub fn log_ended(&mut self) {
        let ended = std::mem::take(&mut self.positions.ended);
        if self.log.as_ref().is_some_and(|log| !log.write(ended)) {
            self.stop.raise();
        }
    }

    pub fn close(self) -> (TrackTotals, Result<()>) {
        (self.positions.totals(), self.log.map_or(Ok(()), TrackLog::close))
    }
}
