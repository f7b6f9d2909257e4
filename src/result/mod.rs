//! What is known about a frame once it has been through the pipeline.

mod object;
mod quality;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use object::Object;
pub(crate) use object::{AddedValues, PropertyPlace};
pub(crate) use quality::Doubts;
pub use quality::{Doubt, Quality};

use crate::location::Location;

/// What became of a frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It was counted.
    Ok,
    /// The camera or its driver never delivered it.
    Lost,
    /// It came while the pipeline had no room for it.
    Dropped,
    /// It could not be read.
    Bad,
}

impl Status {
    pub(crate) const ALL: [Self; 4] = [Self::Ok, Self::Lost, Self::Dropped, Self::Bad];

    /// The word in the log's `status` column.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Lost => "lost",
            Self::Dropped => "dropped",
            Self::Bad => "bad",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A time in which a camera gave no frames.
#[derive(Debug, Clone)]
pub(crate) struct Outage {
    pub began: SystemTime,
    pub duration: Duration,
    pub cause: String,
    /// Whether the camera came back.
    pub recovered: bool,
}

/// What was counted of one class in one frame. Settings without classes have one, with no name.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct ClassCounts {
    pub(crate) name: String,
    pub(crate) pixels: u64,
    pub(crate) objects: Option<u64>,
    pub(crate) threshold: Option<f64>,
    pub(crate) diameter: Option<u32>,
    /// The objects on a square millimetre and in a millilitre, where the frame is calibrated.
    pub(crate) per_mm2: Option<f64>,
    pub(crate) per_ml: Option<f64>,
    pub(crate) quality: Option<Quality>,
    /// For each region.
    pub(crate) region_pixels: Vec<u64>,
    pub(crate) region_objects: Vec<u64>,
    /// Empty unless something needs the objects' measurements.
    pub(crate) measured: Vec<Object>,
}

impl ClassCounts {
    /// The name that the pipeline file gives the class.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Set pixels in the final mask.
    pub fn pixels(&self) -> u64 {
        self.pixels
    }

    /// Objects left after the filters, unless the class counts pixels only.
    pub fn objects(&self) -> Option<u64> {
        self.objects
    }

    /// The threshold used, if the pixel rule has one.
    pub fn threshold(&self) -> Option<f64> {
        self.threshold
    }

    /// How many pixels wide a model took the nuclei to be.
    pub fn diameter(&self) -> Option<u32> {
        self.diameter
    }

    /// `None` with `no-quality` or `no-objects`, and for a class that is a part of another.
    pub fn quality(&self) -> Option<&Quality> {
        self.quality.as_ref()
    }

    /// The objects, with their measurements. A [`Row`] has them only if a sink
    /// [asks](crate::Sink::wants_objects) for them.
    pub fn measured(&self) -> &[Object] {
        &self.measured
    }
}

/// A frame's rows of the object log.
#[derive(Debug, Clone, Default)]
pub(crate) struct ObjectLines {
    pub text: Vec<u8>,
    pub lines: Vec<ObjectLine>,
}

/// One object's line. Its track is known only later than its text.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ObjectLine {
    /// The place in the text where the track's number belongs.
    pub track_at: usize,
    pub track: Option<u64>,
    pub end: usize,
}

/// How many objects have crossed the line: in this frame, and with all before it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Crossed {
    pub now: u64,
    pub total: u64,
}

/// What has become of the tracked cells in a frame, or in many.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct TrackCounts {
    pub divisions: u64,
    pub appeared: u64,
    pub vanished: u64,
}

/// A track as overlays show it.
#[derive(Debug, Clone)]
pub(crate) struct Tail {
    pub track: u64,
    /// The track of its mother, if it was born by division.
    pub parent: Option<u64>,
    /// Its latest centroids, the present one last.
    pub places: Vec<[f32; 3]>,
    /// How many of the first `places` are its mother's.
    pub inherited: usize,
}

/// One cell of a log, as the log shows it.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// Nothing is known, as of the counts of a frame that was lost.
    Empty,
    /// A count, or another whole number.
    Whole(u64),
    /// A measurement.
    Real(f64),
    /// A name, or words such as a frame's doubts.
    Text(String),
    /// A time on the host's clock.
    Time(SystemTime),
}

/// Finds a row's values by the names of their columns.
pub(crate) trait Columns: fmt::Debug + Send + Sync {
    fn number(&self, row: &Row, column: &str) -> Option<f64>;

    fn values(&self, row: &Row) -> Vec<(&str, Value)>;
}

/// One row of the count log. There is one for every frame, counted or not.
#[derive(Debug, Clone)]
pub struct Row {
    pub(crate) frame: u64,
    pub(crate) time_s: Option<f64>,
    pub(crate) utc: SystemTime,
    pub(crate) source: Arc<str>,
    pub(crate) location: Location,
    /// Of the file's bytes, under `--watch`.
    pub(crate) checksum: Option<u32>,
    pub(crate) status: Status,
    pub(crate) problem: Option<Arc<str>>,
    /// One for each class; none unless the frame was counted.
    pub(crate) classes: Vec<ClassCounts>,
    pub(crate) object_lines: ObjectLines,
    pub(crate) crossed: Option<Crossed>,
    pub(crate) tracked: Option<TrackCounts>,
    pub(crate) latency: Option<Duration>,
    /// Whether `--when` holds; `None` without it, and unless the frame was counted.
    pub(crate) event: Option<bool>,
    pub(crate) is_signaled: bool,
    pub(crate) is_recorded: bool,
    /// Of the settings that the frame was counted with.
    pub(crate) revision: usize,
    /// Set when the row reaches the sinks.
    pub(crate) columns: Option<Arc<dyn Columns>>,
}

impl Row {
    /// Of a frame that arrives now, and has no counts yet.
    pub(crate) fn new(frame: u64, source: Arc<str>) -> Self {
        Self {
            frame,
            time_s: None,
            utc: SystemTime::now(),
            source,
            location: Location::default(),
            checksum: None,
            status: Status::Ok,
            problem: None,
            classes: Vec::new(),
            object_lines: ObjectLines::default(),
            crossed: None,
            tracked: None,
            columns: None,
            latency: None,
            event: None,
            is_signaled: false,
            is_recorded: false,
            revision: 0,
        }
    }

    /// The frame's number in its source, from 0.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Seconds since the source's first frame, on the source's own clock if it has one.
    pub fn time_s(&self) -> Option<f64> {
        self.time_s
    }

    /// The host's clock when the frame arrived.
    pub fn utc(&self) -> SystemTime {
        self.utc
    }

    /// The file and page, or the camera.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the frame was counted. Only [`Status::Ok`] rows have counts.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Why the frame was not counted, where that is known.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// Set pixels in the final mask, of the first class if there are several.
    pub fn pixels(&self) -> Option<u64> {
        self.classes.first().map(|counts| counts.pixels)
    }

    /// Objects left after the filters, unless the run counts pixels only.
    pub fn objects(&self) -> Option<u64> {
        self.classes.first()?.objects
    }

    /// The threshold used, if the pixel rule has one.
    pub fn threshold(&self) -> Option<f64> {
        self.classes.first()?.threshold
    }

    /// The first class's objects, if a sink has [asked](crate::Sink::wants_objects) for them.
    pub fn measured(&self) -> &[Object] {
        self.classes.first().map_or(&[], ClassCounts::measured)
    }

    /// The counts of each class, in the pipeline file's order. Empty unless the frame was counted.
    pub fn classes(&self) -> &[ClassCounts] {
        &self.classes
    }

    /// Of the first class that has objects.
    pub(crate) fn quality(&self) -> Option<&Quality> {
        self.classes.iter().find_map(ClassCounts::quality)
    }

    /// The reasons to look at this frame before trusting its counts, of all classes together.
    pub fn doubts(&self) -> impl Iterator<Item = Doubt> + use<> {
        self.doubt_set().unwrap_or_default().iter()
    }

    /// `None` where the quality was not measured.
    pub(crate) fn doubt_set(&self) -> Option<Doubts> {
        let all = self.classes.iter().filter_map(ClassCounts::quality).flat_map(Quality::doubts);
        self.quality().map(|_| all.collect())
    }

    /// The number in a column of the count log, such as `objects_dead_A1` or `crossed_total`.
    /// `None` if there is no such column, or no number in this row.
    pub fn number(&self, column: &str) -> Option<f64> {
        self.columns.as_ref()?.number(self, column)
    }

    /// The name and the value of each column of the count log, in the log's order.
    pub fn cells(&self) -> impl Iterator<Item = (&str, Value)> {
        self.columns.iter().flat_map(|columns| columns.values(self))
    }

    /// The value in one column of the count log, such as `well` or a field of `name-pattern`.
    /// `None` if there is no such column.
    pub fn cell(&self, column: &str) -> Option<Value> {
        self.cells().find(|(name, _)| *name == column).map(|(_, value)| value)
    }

    /// From the frame being whole in host memory to its counts being known on the host.
    pub fn latency(&self) -> Option<Duration> {
        self.latency
    }
}
