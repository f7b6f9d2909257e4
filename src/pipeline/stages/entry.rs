//! A frame's record on its way to the sinks.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use crossbeam_channel::Receiver;

use crate::capture::{Gap, Origin};
use crate::error::{Error, Result};
use crate::metrics::{Stage, Timings};
use crate::notice::Notice;
use crate::pipeline::tuning::latest_frame::{LatestFrame, ShownFrame};
use crate::result::{ClassCounts, Outage, Row, Status};
use crate::save::Tracked;
use crate::settings::Channel;
use crate::settings::Revision;
use crate::settings::StartFolder;
use crate::sink::HeldFrame;
use crate::source::files::LabelledFrame;
use crate::track::crossings::Sighting;
use crate::track::positions::FrameObjects;

pub(crate) struct Entry {
    pub row: Row,
    /// How many frames, from the row's on, share its status. More than one only for a gap.
    pub count: u64,
    pub timings: Timings,
    /// Whether the frame has an earlier row, from before its file changed.
    pub is_recount: bool,
    pub stem: Option<Arc<str>>,
    index_in_file: Option<u64>,
    pub outage: Option<Box<Outage>>,
    /// Why the settings do not suit this frame.
    pub misfit: Option<Error>,
    /// The objects that are followed across a line.
    pub sightings: Vec<Sighting>,
    pub to_track: FrameObjects,
    /// Saves the frame's images, if they show its tracks and so had to wait for them.
    pub save_with_tracks: Option<Box<dyn FnOnce(Tracked) + Send>>,
    /// The frame for the live view, if that has to wait for its tracks too.
    pub to_show: Option<Box<(Arc<LatestFrame>, ShownFrame)>>,
    /// The [bytes](Self::bytes) that the ledger has counted for it.
    pub weight: usize,
    /// Settings that were changed by hand, where this is their first frame.
    pub new_revision: Option<Box<Revision>>,
    /// The channel that the model has found in a stream.
    pub found_channel: Option<Channel>,
    /// In playback, the number of the pass through the recording that counts it.
    pub pass: u64,
    /// Whether that pass begins with it, so that all earlier entries are to be forgotten.
    pub starts_pass: bool,
    /// Tells, in time, whether the frame's images have been written.
    pub saved: Option<Receiver<Result<()>>>,
    pub to_record: Option<HeldFrame>,
    pub to_clip: Option<HeldFrame>,
    /// From a stage that must not wait for standard error.
    pub notices: Vec<Notice>,
    /// When the frame was whole in host memory.
    pub arrived: Instant,
    /// When its counts were known, and those of all frames before it.
    pub known: Instant,
    driver_stamp: Option<Instant>,
    due: Option<Instant>,
    start_folder: StartFolder,
}

impl Entry {
    /// A frame that arrives now. `name` is the source's, and `due` its time in a paced replay.
    pub fn new(frame: u64, origin: Origin, name: &Arc<str>, due: Option<Instant>) -> Self {
        let now = Instant::now();
        let source = origin.label.unwrap_or_else(|| Arc::clone(name));
        let row = Row {
            time_s: origin.time_s,
            location: origin.location,
            checksum: origin.checksum,
            ..Row::new(frame, source)
        };
        Self {
            row,
            count: 1,
            timings: Timings::default(),
            is_recount: origin.is_recount,
            stem: origin.stem,
            index_in_file: origin.index_in_file,
            outage: origin.outage,
            misfit: None,
            sightings: Vec::new(),
            to_track: FrameObjects::default(),
            save_with_tracks: None,
            to_show: None,
            weight: 0,
            new_revision: None,
            found_channel: None,
            pass: 0,
            starts_pass: false,
            saved: None,
            to_record: None,
            to_clip: None,
            notices: Vec::new(),
            arrived: now,
            known: now,
            driver_stamp: origin.stamp,
            due,
            start_folder: StartFolder::default(),
        }
    }

    /// Has the row name files as the user did, without this folder before them.
    pub fn leave_out(&mut self, folder: &StartFolder) {
        self.row.source = folder.left_out_of(Arc::clone(&self.row.source));
        self.start_folder = folder.clone();
    }

    pub fn labelled(&self) -> LabelledFrame<'_> {
        let (source, stem) = (&*self.row.source, self.stem.as_deref());
        LabelledFrame { number: self.row.frame, source, stem, index_in_file: self.index_in_file }
    }

    /// Notes that the frame, whose reading began at `began`, is whole now.
    pub fn arrive(&mut self, began: Instant) {
        (self.arrived, self.row.utc) = (Instant::now(), SystemTime::now());
        self.timings.set(Stage::Capture, self.arrived - began);
    }

    /// The same entry, for `count` frames that are not counted.
    pub fn uncounted(mut self, Gap { status, count, problem }: Gap) -> Self {
        let problem = problem.map(|text| self.start_folder.left_out_of(text));
        // As a row's last cell, a line break would hide that a crash cut the row short.
        let problem = problem.map(|text| text.replace(char::is_control, " ").into());
        (self.row.status, self.count, self.row.problem) = (status, count, problem);
        self.timings = Timings::default();
        self
    }

    pub fn stamp(&mut self, known: Instant) {
        self.known = known;
        if self.row.status != Status::Ok {
            return;
        }
        self.row.latency = Some(known - self.arrived);
        let starts = [
            (Stage::EndToEnd, Some(self.arrived)),
            (Stage::FromStamp, self.driver_stamp),
            (Stage::FromDue, self.due),
        ];
        for (stage, start) in starts {
            start.inspect(|&start| self.timings.set(stage, known - start));
        }
    }

    /// About how much memory it holds beyond its own size.
    pub fn bytes(&self) -> usize {
        let of_class = |counts: &ClassCounts| {
            size_of_val(&counts.measured[..]) + 2 * size_of_val(&counts.region_pixels[..])
        };
        size_of_val(&self.sightings[..])
            + size_of_val(&self.to_track.detections[..])
            + self.row.object_lines.text.len()
            + self.row.classes.iter().map(of_class).sum::<usize>()
    }
}
