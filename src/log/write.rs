//! Writes the logs.

use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::cell::{Cell, write_csv_row};
use super::objects::{OBJECT, REGION, TRACK};
use super::schema::{RunColumn, Schema, Subject};
use crate::error::{Error, Result};
use crate::result::{ObjectLine, ObjectLines, Row};
use crate::sink::{LineFile, Sink};
use crate::track::positions::EndedTrack;
use crate::workers::spawn;

/// How many frames' tracks may wait for the disk.
const QUEUED_FRAMES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Csv,
    JsonLines,
}

fn with_header(mut file: LineFile, schema: &Schema) -> LineFile {
    if file.is_empty() {
        file.add(None, |line| write_csv_row(schema.header().map(Cell::Text), line));
    }
    file
}

/// `--csv` or `--jsonl`: a row for each frame.
pub(crate) struct CountLog {
    file: LineFile,
    schema: Arc<Schema>,
    format: Format,
}

impl CountLog {
    pub fn new(file: LineFile, schema: Arc<Schema>, format: Format) -> Self {
        let file = if format == Format::Csv { with_header(file, &schema) } else { file };
        Self { file, schema, format }
    }
}

impl Sink for CountLog {
    fn write(&mut self, row: &Row) -> Result<()> {
        let cells = self.schema.cells(Subject::frame(row));
        self.file.add(Some(row.frame), |line| match self.format {
            Format::Csv => write_csv_row(cells, line),
            Format::JsonLines => {
                for (index, (name, cell)) in self.schema.header().zip(cells).enumerate() {
                    line.push(if index == 0 { b'{' } else { b',' });
                    Cell::Text(name).write_json(line);
                    line.push(b':');
                    cell.write_json(line);
                }
                line.extend(b"}\n");
            }
        });
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.file.flush()
    }

    fn close(&mut self) -> Result<()> {
        self.file.close()
    }
}

/// `--objects-csv`: a row for each object.
pub(crate) struct ObjectLog(LineFile);

impl ObjectLog {
    pub fn new(file: LineFile, schema: &Schema) -> Self {
        Self(with_header(file, schema))
    }

    /// The log's lines for a row's objects, with no tracks yet. That is most of the log's work, so
    /// workers do it.
    pub fn lines(schema: &Schema, row: &Row) -> ObjectLines {
        let track_column = schema.logged().position(|it| it.definition() == Some(&TRACK));
        // The first columns are the same for all objects of a class.
        let is_shared = |it: &&RunColumn| {
            it.definition().is_some_and(|it| ![&REGION, &OBJECT, &TRACK].contains(&it))
        };
        let shared = schema.logged().take_while(is_shared).count();
        let ObjectLines { mut text, mut lines } = ObjectLines::default();
        for class in &row.classes {
            let (Some(first), mut start) = (class.measured.first(), Vec::new()) else { continue };
            for cell in schema.cells(Subject::object(row, class, first)).take(shared) {
                cell.write_csv(&mut start);
                start.push(b',');
            }
            for object in &class.measured {
                let subject = Subject::object(row, class, object);
                text.extend_from_slice(&start);
                let mut track_at = text.len();
                for (column, own) in schema.logged().enumerate().skip(shared) {
                    if Some(column) == track_column {
                        track_at = text.len();
                    }
                    own.cell(subject).write_csv(&mut text);
                    text.push(b',');
                }
                text.pop();
                text.push(b'\n');
                lines.push(ObjectLine { track_at, track: None, end: text.len() });
            }
        }
        ObjectLines { text, lines }
    }
}

impl Sink for ObjectLog {
    fn write(&mut self, row: &Row) -> Result<()> {
        let (ObjectLines { text, lines }, mut start) = (&row.object_lines, 0);
        for &ObjectLine { track_at, track, end } in lines {
            self.0.add(None, |line| {
                line.extend_from_slice(&text[start..track_at]);
                track.into_iter().for_each(|track| Cell::Whole(track).write_csv(line));
                line.extend_from_slice(&text[track_at..end]);
            });
            start = end;
        }
        self.0.complete(row.frame);
        self.0.flush_if_long()
    }

    fn flush(&mut self) -> Result<()> {
        self.0.flush()
    }

    fn close(&mut self) -> Result<()> {
        self.0.close()
    }
}

/// `--tracks-csv`: a row for each track that has ended. It writes on a thread of its own, so that no
/// event waits for the disk.
pub(crate) struct TrackLog {
    tracks: Sender<Vec<EndedTrack>>,
    writer: JoinHandle<Result<()>>,
}

impl TrackLog {
    pub fn start(file: LineFile, schema: Arc<Schema>) -> Result<Self> {
        let (tracks, waiting) = bounded(QUEUED_FRAMES);
        let write = move || Self::write_all(with_header(file, &schema), &schema, &waiting);
        Ok(Self { tracks, writer: spawn("track log", write)? })
    }

    /// Says `false` if the file has failed, and [`close`](Self::close) then says why.
    pub fn write(&self, tracks: Vec<EndedTrack>) -> bool {
        tracks.is_empty() || self.tracks.send(tracks).is_ok()
    }

    pub fn close(self) -> Result<()> {
        drop(self.tracks);
        self.writer.join().unwrap_or_else(|_| Err(Error::internal("the track log broke down")))
    }

    fn write_all(
        mut file: LineFile,
        schema: &Schema,
        waiting: &Receiver<Vec<EndedTrack>>,
    ) -> Result<()> {
        file.flush()?;
        for tracks in waiting {
            for track in &tracks {
                file.add(None, |line| write_csv_row(schema.cells(Subject::track(track)), line));
            }
            file.flush()?;
        }
        file.close()
    }
}
