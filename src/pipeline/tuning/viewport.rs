//! How the live view reads a run and changes it. The counting never waits for any of this.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use ringbuf::traits::Split;
use ringbuf::{HeapCons, HeapProd, HeapRb};

use super::compiler::SettingsCompiler;
use super::latest_frame::{LatestFrame, ShownFrame};
use super::player::Player;
use crate::camera::RemoteControls;
use crate::count::Counter;
use crate::frame::Layout;
use crate::location::Location;
use crate::log::Schema;
use crate::metrics::Timings;
use crate::pipeline::stages::entry::Entry;
use crate::pipeline::tally::{FrameTotals, Tally};
use crate::result::Status;
use crate::settings::MOST_CLASSES;
use crate::source::SourceInfo;

/// The latest frame, and the one that is being drawn. The pool lends as many more.
pub(crate) const HELD_FRAMES: usize = 2;
/// Enough for several hundred thousand frames a second, if the reader comes every 20 ms.
const QUEUED_SAMPLES: usize = 16_384;

/// It outlives its run. Any thread may use it.
pub(crate) struct Viewport {
    pub source: SourceInfo,
    /// Those of the count log.
    pub columns: Arc<Schema>,
    pub compiler: Arc<SettingsCompiler>,
    pub player: Option<Arc<Player>>,
    /// One for each entry, unless it is full.
    pub samples: Mutex<HeapCons<RowSample>>,
    pub latest_frame: Arc<LatestFrame>,
    pub counter: Counter,
}

impl Viewport {
    /// Also gives the end of the queue into which the sink stage puts its samples.
    pub fn new(
        (source, columns): (SourceInfo, Arc<Schema>),
        compiler: Arc<SettingsCompiler>,
        player: Option<Arc<Player>>,
        latest_frame: Arc<LatestFrame>,
        counter: Counter,
    ) -> (HeapProd<RowSample>, Self) {
        let (producer, samples) = HeapRb::new(QUEUED_SAMPLES).split();
        (
            producer,
            Self {
                source,
                columns,
                compiler,
                player,
                samples: samples.into(),
                latest_frame,
                counter,
            },
        )
    }

    /// The frame to show. It has tails only if they are those of the latest settings.
    pub fn latest(&self) -> Option<ShownFrame> {
        let mut shown = self.latest_frame.get()?;
        shown.tails = match &self.player {
            Some(player) => player.tails(shown.number),
            None => shown.tails.filter(|_| shown.compiled == self.compiler.latest().id),
        };
        Some(shown)
    }

    /// Of the latest frame, or else of the first.
    pub fn layout(&self) -> Option<Layout> {
        let latest = self.latest().map(|shown| shown.frame.layout().clone());
        latest.or_else(|| self.source.layout.clone())
    }

    pub fn remote_controls(&self) -> Option<&RemoteControls> {
        self.source.remote_controls.as_deref()
    }
}

/// The numbers of one row, or of one gap.
#[derive(Debug, Clone)]
pub(crate) struct RowSample {
    pub frame: u64,
    pub count: u64,
    pub status: Status,
    pub pass: u64,
    /// Why the frame is bad, if that is because the settings do not suit it.
    pub misfit: Option<Arc<str>>,
    pub is_doubted: bool,
    pub location: Location,
    pub revision: usize,
    /// Whether the settings were changed by hand just before it.
    pub is_revised: bool,
    /// Objects and pixels, for the first `classes` classes.
    pub counts: [[u64; 2]; MOST_CLASSES],
    pub classes: usize,
    pub crossed: Option<u64>,
    pub divisions: u64,
    pub timings: Timings,
    pub known: Instant,
    /// These three are the run's totals, with this row in them.
    pub totals: FrameTotals,
    pub doubted: u64,
    pub counted: u64,
}

impl RowSample {
    pub(crate) fn of(entry: &Entry, tally: &Tally) -> Self {
        let (row, mut counts) = (&entry.row, [[0; 2]; MOST_CLASSES]);
        for (place, class) in counts.iter_mut().zip(&row.classes) {
            *place = [class.objects.unwrap_or(0), class.pixels];
        }
        Self {
            frame: row.frame,
            count: entry.count,
            status: row.status,
            pass: entry.pass,
            misfit: row.problem.clone().filter(|_| entry.misfit.is_some()),
            is_doubted: row.doubt_set().is_some_and(|doubts| doubts.count() > 0),
            location: row.location.clone(),
            revision: row.revision,
            is_revised: entry.new_revision.is_some(),
            counts,
            classes: row.classes.len(),
            crossed: row.crossed.map(|crossed| crossed.total),
            divisions: row.tracked.map_or(0, |tracked| tracked.divisions),
            timings: entry.timings,
            known: entry.known,
            totals: tally.frames,
            doubted: tally.objects.doubted,
            counted: tally.counted,
        }
    }
}
