//! Takes up the tracks of a camera or a watched folder, whose frames cannot be counted again, by
//! following the objects of the object log once more.

use crate::error::Result;
use crate::frame::Calibration;
use crate::result::{Field, Status};
use crate::settings::SourceSettings;
use crate::sink::{EarlierLog, unguarded};
use crate::track::cells::{Detection, Moment};
use crate::track::positions::{FrameObjects, Positions};

pub(crate) struct TrackReplay<'a> {
    pub positions: &'a mut Positions,
    pub class: &'a str,
    /// Those that the source adds to the log.
    pub columns: &'a [String],
    pub source: &'a SourceSettings,
    /// The track log, for as long as it has the rows that the replay gives, and its first column.
    pub log: Option<(EarlierLog<'a>, &'a str)>,
    /// How much of it that is.
    pub kept_bytes: u64,
    pub objects: FrameObjects,
}

impl TrackReplay<'_> {
    /// Without an object log, the track log stays as it is, and new tracks are numbered after its.
    pub fn restart(&mut self) -> Result<()> {
        let mut last_track = 0;
        if let Some((log, column)) = &mut self.log {
            self.kept_bytes = log.end();
            while log.advance()? {
                last_track = last_track.max(log.number(column).unwrap_or(0));
                self.kept_bytes = log.end();
            }
        }
        self.positions.restart_after(last_track);
        Ok(())
    }

    pub fn note_object(&mut self, row: &EarlierLog<'_>) -> Result<()> {
        if row.text("class") != self.class {
            return Ok(());
        }
        let damaged = || row.fault("an object lacks its place or its size");
        let whole = |column| row.number::<u16>(column).map(u32::from).ok_or_else(damaged);
        let place =
            |column| row.number::<f64>(column).filter(|it| it.is_finite()).ok_or_else(damaged);
        let centre =
            [place("x")?, place("y")?, if self.source.is_volume() { place("z")? } else { 0.0 }];
        let (left, top, area) =
            (whole("left")?, whole("top")?, row.number::<u32>("area").ok_or_else(damaged)?);
        let bounds = [left, top, left + whole("width")?, top + whole("height")?];
        let brightness = row.number("sum").unwrap_or(0.0) / f64::from(area);
        self.objects.detections.push(Detection { centre, bounds, area, brightness });

        let unit = |axis: usize, column| {
            row.number::<f64>(column)
                .map(|it| it / centre[axis])
                .filter(|it| *it > 0.0 && it.is_finite())
        };
        let Calibration { pixel_size, plane_spacing } = &mut self.objects.scale;
        *pixel_size = pixel_size.or(unit(0, "x_um").zip(unit(1, "y_um")).map(Into::into));
        *plane_spacing = plane_spacing.or(unit(2, "z_um"));
        Ok(())
    }

    /// `row` is of the count log, and comes after its objects.
    pub fn note_frame(
        &mut self,
        row: &EarlierLog<'_>,
        frame: u64,
        status: Status,
        is_recount: bool,
    ) -> Result<()> {
        let objects = std::mem::take(&mut self.objects);
        let fields = Vec::from_iter(self.columns.iter().map(|name| match row.text(name) {
            "" => Field::Empty,
            _ if !self.source.has_field(name) => {
                row.number(name).map_or(Field::Empty, Field::Number)
            }
            text => Field::Text(unguarded(text).into()),
        }));
        match status {
            _ if is_recount => {}
            Status::Ok => drop(self.positions.advance(
                Moment { frame, time_s: row.number("time_s") },
                &fields,
                objects,
            )),
            _ => self.positions.skip(&fields, 1),
        }
        self.keep_logged_tracks()
    }

    /// The tracks that the log lacks stay among the ended ones, to be written.
    fn keep_logged_tracks(&mut self) -> Result<()> {
        let ended = &mut self.positions.ended;
        let Some((log, column)) = &mut self.log else { return Ok(()) };
        let mut logged = 0;
        for track in ended.iter() {
            let is_same = |log: &EarlierLog<'_>| {
                log.number(column) == Some(track.record.number)
                    && log.text("ending") == track.record.ending.as_str()
            };
            if !(log.advance()? && is_same(log)) {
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
