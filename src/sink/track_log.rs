//! `--tracks-csv`: a row for each track, written when it has ended.

use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::cell::{Cell, write_csv_row};
use super::line_file::LineFile;
use super::object_columns::beside_fields;
use crate::error::{Error, Result};
use crate::track::positions::EndedTrack;
use crate::workers::spawn;

/// How many frames' rows may wait for the disk.
const QUEUED_FRAMES: usize = 4096;

pub(crate) struct TrackSchema {
    names: Vec<String>,
    is_calibrated: bool,
    interval: Option<Duration>,
}

impl TrackSchema {
    /// `position` names the parts of a track's position.
    pub fn new(position: &[String], is_calibrated: bool, interval: Option<Duration>) -> Self {
        let own = |names: &'static str| names.split(' ').map(|name| beside_fields(name, position));
        let mut names = Vec::from_iter(own("track parent_track").chain(position.iter().cloned()));
        names.extend(own(
            "first_frame last_frame ending duration_s path_length displacement mean_speed",
        ));
        names.extend(own("path_length_less_drift displacement_less_drift"));
        if is_calibrated {
            names.extend(own("path_length_um displacement_um mean_speed_um mean_speed_um_per_s"));
        }
        Self { names, is_calibrated, interval }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    fn cells<'a>(&self, track: &'a EndedTrack) -> impl Iterator<Item = Cell<'a>> {
        let EndedTrack { record, position, pixel_um } = track;
        let ([path, own_path], [displacement, own_displacement]) =
            (record.paths, record.displacements);
        let steps = record.steps as f64;
        // The interval is between a position's frames, also where the log's clock counts those of all.
        let duration = match self.interval {
            Some(interval) => Some(steps * interval.as_secs_f64()),
            None => record
                .last
                .time_s
                .zip(record.first.time_s)
                .map(|(last, first)| last - first)
                .filter(|it| *it >= 0.0),
        };
        let per = |span: Option<f64>| span.filter(|it| *it > 0.0).map(|it| path / it);
        let in_pixels = [
            duration,
            Some(path),
            Some(displacement),
            per(Some(steps)),
            Some(own_path),
            Some(own_displacement),
        ];
        let in_micrometres = [Some(path), Some(displacement), per(Some(steps)), per(duration)]
            .map(|pixels| Some(pixels? * (*pixel_um)?));
        let measures = in_pixels
            .into_iter()
            .chain(self.is_calibrated.then_some(in_micrometres).into_iter().flatten());
        [Cell::Whole(record.number), record.parent.map_or(Cell::Empty, Cell::Whole)]
            .into_iter()
            .chain(position.iter().map(Cell::from))
            .chain([record.first.frame, record.last.frame].map(Cell::Whole))
            .chain([Cell::Text(record.ending.as_str())])
            .chain(measures.map(Cell::measured))
    }
}

/// Writes on a thread of its own, so that no event waits for the disk.
pub(crate) struct TrackLog {
    tracks: Sender<Vec<EndedTrack>>,
    writer: JoinHandle<Result<()>>,
}

impl TrackLog {
    pub fn start(file: LineFile, schema: TrackSchema) -> Result<Self> {
        let (tracks, waiting) = bounded(QUEUED_FRAMES);
        Ok(Self { tracks, writer: spawn("track log", move || write_all(file, &schema, &waiting))? })
    }

    /// Says `false` if the file has failed, and [`close`](Self::close) then says why.
    pub fn write(&self, tracks: Vec<EndedTrack>) -> bool {
        tracks.is_empty() || self.tracks.send(tracks).is_ok()
    }

    pub fn close(self) -> Result<()> {
        drop(self.tracks);
        self.writer.join().unwrap_or_else(|_| Err(Error::internal("the track log broke down")))
    }
}

fn write_all(
    mut file: LineFile,
    schema: &TrackSchema,
    waiting: &Receiver<Vec<EndedTrack>>,
) -> Result<()> {
    if file.is_empty() {
        file.add(None, |line| write_csv_row(schema.names().map(Cell::Text), line));
    }
    file.flush()?;
    for tracks in waiting {
        tracks
            .iter()
            .for_each(|track| file.add(None, |line| write_csv_row(schema.cells(track), line)));
        file.flush()?;
    }
    file.close()
}
