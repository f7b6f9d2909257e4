//! The middle of the pipeline: read, count and finish one frame, on whichever threads do that.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::bounded;
use parking_lot::Mutex;

use super::entry::Entry;
use super::ledger::Receipt;
use crate::capture::{Gap, Ticket};
use crate::count::backend::{Job, Output};
use crate::count::channel::ChannelVote;
use crate::count::plan::Program;
use crate::count::{Counted, Counter};
use crate::error::{Result, contain_panic};
use crate::frame::{Frame, Loan, Sums};
use crate::log::{ObjectLog, Schema};
use crate::metrics::Stage;
use crate::pipeline::tuning::compiler::CompiledSettings;
use crate::pipeline::tuning::latest_frame::{LatestFrame, ShownFrame};
use crate::save::{FrameName, Saver, Tracked};
use crate::sink::FrameBudget;
use crate::source::files::LabelFiles;
use crate::track::crossings::Sighting;
use crate::track::positions::FrameObjects;
use crate::workers::Workers;

/// No call waits: each hands the frame on, and its receipt is settled later.
pub(crate) struct CountStage {
    pub counter: Counter,
    pub workers: Workers,
    /// With `--objects-csv`.
    pub object_schema: Option<Arc<Schema>>,
    /// Whether sinks get the objects themselves.
    pub keeps_objects: bool,
    /// Holds the channel that the model finds in a stream. Files that could not be given one
    /// beforehand differ among themselves, so there each frame is judged alone.
    pub channel_vote: Option<Mutex<ChannelVote>>,
    pub label_files: Arc<LabelFiles>,
    pub saver: Option<Arc<Saver>>,
    /// Whether saved images or the view show tracks.
    pub draws_tails: bool,
    pub record_budget: Option<FrameBudget>,
    pub clip_budget: Option<FrameBudget>,
    pub latest_frame: Option<Arc<LatestFrame>>,
}

impl CountStage {
    pub fn read_and_count(
        self: &Arc<Self>,
        ticket: Ticket,
        loan: Loan,
        compiled: Arc<CompiledSettings>,
        mut entry: Entry,
        receipt: Receipt,
    ) {
        let count_stage = Arc::clone(self);
        self.workers.run(move || {
            let began = Instant::now();
            match ticket.decode(loan) {
                Ok(Ok(frame)) => {
                    entry.arrive(began);
                    count_stage.count(frame, &compiled, entry, receipt);
                }
                Ok(Err(gap)) => receipt.settle(Ok(entry.uncounted(gap))),
                Err(error) => receipt.settle(Err(error)),
            }
        });
    }

    pub fn count(
        self: &Arc<Self>,
        frame: Frame,
        compiled: &CompiledSettings,
        mut entry: Entry,
        receipt: Receipt,
    ) {
        let counter = self.counter.with_plan(&compiled.plan);
        let program = match self.program(&counter, &frame, &mut entry) {
            Ok(program) => program,
            Err(misfit) => {
                let misfit = misfit.about(&entry.row.source);
                let gap = Gap::bad(&misfit);
                entry.misfit = Some(misfit);
                return receipt.settle(Ok(entry.uncounted(gap)));
            }
        };
        let program =
            match program.with_labels(|path| self.label_files.read(path, &entry.labelled())) {
                Ok(program) => program,
                Err(error) => {
                    let gap = Gap::of_error(error.about(&entry.row.source));
                    return receipt.settle(gap.map(|gap| entry.uncounted(gap)));
                }
            };
        entry.to_record = self.record_budget.as_ref().and_then(|budget| budget.hold(&frame));
        entry.to_clip = self.clip_budget.as_ref().and_then(|budget| budget.hold(&frame));
        if let Some(latest_frame) = &self.latest_frame {
            let (frame, program) = (frame.clone(), Arc::clone(&program));
            let shown = ShownFrame::new(receipt.number(), frame, &entry.row, compiled.id, program);
            match self.draws_tails {
                true => entry.to_show = Some(Box::new((Arc::clone(latest_frame), shown))),
                false => latest_frame.update(shown),
            }
        }
        let kept = compiled.plan.needs_frame().then(|| frame.clone());
        let (count_stage, kept_program) = (Arc::clone(self), Arc::clone(&program));
        let is_quick = !compiled.plan.is_slow_to_finish();
        let complete = Box::new(move |output: Result<Output>| {
            // Waking a worker only delays a frame that is quick to finish and holds up no other.
            let is_done_here = kept.is_none() || is_quick && receipt.is_alone();
            let workers = (!is_done_here).then(|| count_stage.workers.clone());
            let finish = move || count_stage.complete(kept, kept_program, output, entry, receipt);
            match workers {
                Some(workers) => workers.run(finish),
                None => finish(),
            }
        });
        counter.submit(Job { frame, program, complete });
    }

    fn program(&self, counter: &Counter, frame: &Frame, entry: &mut Entry) -> Result<Arc<Program>> {
        let Some(vote) = &self.channel_vote else { return counter.program(frame) };
        entry.found_channel = vote.lock().channel_for(counter, frame)?;
        counter.program_in(frame, entry.found_channel.as_ref())
    }

    /// The counts go on their way first, so that no event waits for the frame's images.
    fn complete(
        self: Arc<Self>,
        frame: Option<Frame>,
        program: Arc<Program>,
        output: Result<Output>,
        mut entry: Entry,
        receipt: Receipt,
    ) {
        let counted =
            output.and_then(|output| self.finish(frame.as_ref(), program, output, &mut entry));
        // What is sent last may end the run, which must then hold the last reference to the back
        // end. So `self` is dropped first.
        match (counted, frame.zip(self.saver.clone())) {
            (Ok((counted, members)), Some((frame, saver))) => {
                let (report, saved) = bounded(1);
                let (number, stem, axes) =
                    (entry.row.frame, entry.stem.take(), entry.row.location.axes);
                entry.saved = Some(saved);
                let workers = self.draws_tails.then(|| self.workers.clone());
                let save = move |tracked: Tracked| {
                    let name = FrameName { number, stem: stem.as_deref(), axes };
                    let save = || saver.save(&frame, &counted, &members, &tracked, name);
                    let outcome = contain_panic("saving images", save);
                    drop((self, frame));
                    let _ = report.send(outcome);
                };
                if let Some(workers) = workers {
                    entry.save_with_tracks =
                        Some(Box::new(move |tracked| workers.run(|| save(tracked))));
                    receipt.settle(Ok(entry));
                } else {
                    receipt.settle(Ok(entry));
                    save(Tracked::default());
                }
            }
            (counted, _) => {
                drop(self);
                receipt.settle(counted.map(|_| entry));
            }
        }
    }

    /// Moves the counts into the entry. If images are saved, it also gives each class's members.
    fn finish(
        &self,
        frame: Option<&Frame>,
        program: Arc<Program>,
        output: Output,
        entry: &mut Entry,
    ) -> Result<(Counted, Vec<Option<Vec<bool>>>)> {
        let began = Instant::now();
        entry.timings.merge(&output.timings);
        entry.timings.set(Stage::Queue, output.started - entry.arrived);
        let mut counted = self.counter.finish(frame, program, output, entry.row.frame)?;
        let saved = (0..counted.classes.len()).filter(|_| self.saver.is_some());
        let members = saved.map(|class| counted.members(class)).collect();
        entry.row.classes = std::mem::take(&mut counted.classes);
        if let Some(schema) = &self.object_schema {
            entry.row.object_lines = ObjectLog::lines(schema, &entry.row);
        }
        if let Some(class) = counted.catalog.tracked {
            entry.to_track =
                FrameObjects::of(&entry.row.classes[class].measured, counted.program.scale);
        }
        if !self.keeps_objects {
            entry.row.classes.iter_mut().for_each(|counts| counts.measured = Vec::new());
        }
        if counted.catalog.line.is_some() {
            let window = &counted.program.window;
            let sighting = |sums: &Sums| {
                let [x, y, _] = sums.centroid();
                Sighting {
                    centre: [x + window.left as f64, y + window.top as f64],
                    area: sums.area,
                }
            };
            entry.sightings = counted.outputs[0].objects.sums.iter().map(sighting).collect();
        }
        entry.timings.set(Stage::Finish, began.elapsed());
        Ok((counted, members))
    }
}
