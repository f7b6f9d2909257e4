//! What a report keeps of the count log.

use std::path::Path;

use super::columns::Column;
use super::distribution::Distribution;
use super::flagged::FlaggedFrames;
use super::growth::Growth;
use super::plate::Plates;
use super::timeline::{GapKind, Timeline};
use super::well::Well;
use crate::error::Result;
use crate::location::{NO_TOTAL_OF_PLANES, SeenPlanes};
use crate::log::counts::{FRAME, LATENCY_US, OBJECTS, PIXELS, SETTINGS, STATUS, TIME_S, UTC};
use crate::log::read::{LocationReader, LogTable, Recounts};
use crate::log::{self, Meaning};
use crate::pipeline::FrameTotals;
use crate::result::Status;

/// Further gaps are counted and plotted, but not listed.
const MOST_LISTED_GAPS: usize = 200;
/// Enough for a 384-well plate with a few sites in each.
const MOST_LISTED_FRAMES: u64 = 2000;
const MOST_REVISIONS: usize = 500;

pub(super) struct CountDigest {
    pub frames: FrameTotals,
    /// Frame numbers that lie between two rows.
    pub missing: u64,
    pub gaps: Vec<ListedGap>,
    pub unlisted_gaps: u64,
    pub columns: Vec<Column>,
    /// The counted frames, unless they are too many to read through.
    pub listed: Vec<ListedFrame>,
    pub latency_us: Distribution,
    /// The times of the first row and the last.
    pub utc: Option<[String; 2]>,
    pub plates: Plates,
    pub flagged: FlaggedFrames,
    pub growth: Growth,
    pub by_frame: Timeline,
    /// `None` unless every counted frame has a time, and time never falls back.
    pub by_time: Option<Timeline>,
    pub recounts: Recounts,
    pub planes: SeenPlanes,
    last_gap: Option<(GapKind, u64)>,
}

pub(super) struct ListedFrame {
    pub frame: u64,
    pub source: String,
    /// One for each column that is plotted.
    pub values: Vec<Option<f64>>,
}

/// Frames in a row that have no counts, for one reason.
pub(super) struct ListedGap {
    pub kind: GapKind,
    pub first: u64,
    pub last: u64,
    /// The source of the first frame.
    pub source: String,
}

impl CountDigest {
    pub fn read(path: &Path, remarks: &mut Vec<String>) -> Result<Self> {
        let mut table = LogTable::open(path)?;
        let needed = |column: &log::Column| table.needed_column(column.name, "a count log");
        let (frame_at, status_at, _) = (needed(&FRAME)?, needed(&STATUS)?, needed(&PIXELS)?);
        let (time_at, utc_at) = (table.column(&TIME_S)?, table.column(&UTC)?);
        let (latency_at, revision_at) = (table.column(&LATENCY_US)?, table.own_column(&SETTINGS)?);
        let (objects_at, locations) = (table.column(&OBJECTS)?, LocationReader::new(&table)?);
        let mut log = Self::new(Column::all(&table, remarks)?);
        (log.flagged, log.growth) = (FlaggedFrames::new(&table)?, Growth::new(&table));
        log.recounts = Recounts::of(&table)?;
        let (mut previous, mut plotted) = (None::<u64>, Vec::new());
        while table.advance(remarks)? {
            let (frame, status) = (table.needed_whole(frame_at)?, table.status(status_at)?);
            match previous.replace(frame) {
                Some(before) if frame <= before => {
                    return Err(table.fault(format!(
                        "frame {frame} comes after frame {before}: \
                         a report needs the rows of one run, sorted by `frame`"
                    )));
                }
                Some(before) if frame > before + 1 => {
                    log.missing += frame - before - 1;
                    log.add_gap(GapKind::Missing, [before + 1, frame - 1], None, String::new);
                }
                _ => {}
            }
            log.frames.add(status, 1);
            if let Some(utc) = utc_at.map(|at| table.text(at)) {
                log.utc.get_or_insert_with(|| [utc.clone(), String::new()])[1] = utc.clone();
            }
            if log.recounts.has_replaced(frame) {
                continue;
            }
            let (time, revision) = (table.decimal_in(time_at)?, table.whole_in(revision_at)?);
            let (name, location) = locations.read(&table);
            let source = || name.clone();
            let objects = if status == Status::Ok { table.whole_in(objects_at)? } else { None };
            log.growth.add(&name, &location, time, objects.map(|it| (it, revision)));
            let is_doubted = log.flagged.add(&table, frame, status, source)?;
            let well = location.label.well.as_deref().and_then(Well::parse);
            let well = well.map(|well| (location.plate.as_deref().unwrap_or_default(), well));
            if let Some(gap) = GapKind::of(status) {
                well.into_iter().for_each(|well| log.plates.add(well, None, false));
                log.add_gap(gap, [frame; 2], time, source);
                continue;
            }
            plotted.clear();
            for column in &mut log.columns {
                let value = column.read(&table)?;
                plotted.extend(column.plotted.map(|_| value));
            }
            log.planes.add(&location);
            well.into_iter().for_each(|well| log.plates.add(well, Some(&plotted), is_doubted));
            if log.frames.ok <= MOST_LISTED_FRAMES {
                log.listed.push(ListedFrame { frame, source: source(), values: plotted.clone() });
            } else {
                log.listed.clear();
            }
            table.whole_in(latency_at)?.into_iter().for_each(|micros| log.latency_us.add(micros));
            log.plot(frame, time, &plotted, revision);
        }
        if log.missing > 0 {
            remarks.push(format!("the log has no rows for {} of its frames", log.missing));
        }
        log.columns.retain(|column| column.spread.count > 0);
        let has_planes = log.planes.are_several && log.column(&OBJECTS).is_some();
        remarks.extend(has_planes.then(|| NO_TOTAL_OF_PLANES.into()));
        remarks.extend(log.growth.remark.take());
        log.by_time.take_if(|timeline| timeline.span.least >= timeline.span.most);
        Ok(log)
    }

    fn new(columns: Vec<Column>) -> Self {
        Self {
            frames: FrameTotals::default(),
            missing: 0,
            gaps: Vec::new(),
            unlisted_gaps: 0,
            columns,
            listed: Vec::new(),
            latency_us: Distribution::default(),
            utc: None,
            plates: Plates::default(),
            flagged: FlaggedFrames::default(),
            growth: Growth::default(),
            by_frame: Timeline::new(1.0),
            by_time: Some(Timeline::new(1e-6)),
            recounts: Recounts::default(),
            planes: SeenPlanes::default(),
            last_gap: None,
        }
    }

    fn add_gap(
        &mut self,
        kind: GapKind,
        [first, last]: [u64; 2],
        time: Option<f64>,
        source: impl FnOnce() -> String,
    ) {
        self.by_frame.add_gap(kind, Some(last as f64));
        self.by_time.iter_mut().for_each(|timeline| timeline.add_gap(kind, time));
        let goes_on = self.last_gap.replace((kind, last + 1)) == Some((kind, first));
        match (goes_on, self.gaps.len() < MOST_LISTED_GAPS) {
            (true, _) if self.unlisted_gaps > 0 => {}
            (true, _) => self.gaps.last_mut().into_iter().for_each(|gap| gap.last = last),
            (false, true) => self.gaps.push(ListedGap { kind, first, last, source: source() }),
            (false, false) => self.unlisted_gaps += 1,
        }
    }

    fn plot(
        &mut self,
        frame: u64,
        time: Option<f64>,
        values: &[Option<f64>],
        revision: Option<u64>,
    ) {
        self.by_time.take_if(|timeline| {
            time.is_none_or(|time| timeline.bins.last().is_some_and(|it| time < it.last))
        });
        let timelines = [(&mut self.by_frame, frame as f64)];
        for (timeline, place) in timelines.into_iter().chain(self.by_time.as_mut().zip(time)) {
            timeline.add(place, values.iter().copied());
            let is_new = timeline.revisions.last().map(|(_, latest)| *latest) != revision;
            if is_new && timeline.revisions.len() < MOST_REVISIONS {
                timeline.revisions.extend(revision.map(|revision| (place, revision)));
            }
        }
    }

    /// The column without a class or a region, if it has any number.
    pub fn column(&self, definition: &log::Column) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == definition.name)
    }

    /// The columns of this kind that are plotted: one for each class.
    pub fn plotted<'a>(&'a self, definition: &'a log::Column) -> impl Iterator<Item = &'a Column> {
        self.columns.iter().filter(move |it| it.is(definition) && it.plotted.is_some())
    }

    /// The sum of a column over all frames, where that has a meaning.
    pub fn total(&self, column: &Column) -> Option<f64> {
        match column.counted.definition.meaning {
            Meaning::Level => None,
            Meaning::Objects if self.planes.are_several => None,
            _ => Some(column.spread.sum),
        }
    }

    /// The objects of all classes in all frames, which is how many rows the object log has.
    pub fn objects(&self) -> u64 {
        self.plotted(&OBJECTS).map(|column| column.spread.sum as u64).sum()
    }
}
