//! The middle of the pipeline: read, count and finish one frame, on whichever threads do that.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::bounded;

use super::entry::Entry;
use super::ledger::Receipt;
use crate::count::backend::{ChainOutput, Job, Output};
use crate::count::engine::Engine;
use crate::count::finish::{Finished, Finisher, FrameName};
use crate::count::plan::Program;
use crate::error::{ErrorKind, Result, contain_panic};
use crate::frame::{Frame, Loan};
use crate::metrics::Stage;
use crate::pipeline::tuning::tuner::Edition;
use crate::pipeline::tuning::viewport::{Offered, Showcase};
use crate::result::Status;
use crate::sink::FrameBudget;
use crate::source::Ticket;
use crate::workers::Workers;

/// No call waits: each hands the frame on, and its receipt is settled later.
pub(crate) struct Counter {
    pub engine: Arc<Engine>,
    pub finisher: Finisher,
    pub workers: Workers,
    pub record_budget: Option<FrameBudget>,
    pub clip_budget: Option<FrameBudget>,
    pub showcase: Option<Arc<Showcase>>,
}

impl Counter {
    pub fn read_and_count(
        self: &Arc<Self>,
        ticket: Ticket,
        loan: Loan,
        edition: Arc<Edition>,
        mut entry: Entry,
        receipt: Receipt,
    ) {
        let counter = Arc::clone(self);
        self.workers.run(move || {
            let began = Instant::now();
            match contain_panic("reading a frame", || ticket(loan)) {
                Ok(frame) => {
                    entry.arrive(began);
                    counter.count(frame, &edition, entry, receipt);
                }
                Err(why) if why.kind() == ErrorKind::Input => {
                    receipt.settle(Ok(entry.uncounted(
                        Status::Bad,
                        1,
                        Some(why.to_string().into()),
                    )));
                }
                Err(error) => receipt.settle(Err(error)),
            }
        });
    }

    pub fn count(
        self: &Arc<Self>,
        frame: Frame,
        edition: &Edition,
        mut entry: Entry,
        receipt: Receipt,
    ) {
        let fitted = (edition.plan.program(frame.layout()))
            .and_then(|program| Ok((self.engine.backend_for(&program)?, program)));
        let (backend, program) = match fitted {
            Ok(fitted) => fitted,
            Err(misfit) => {
                let misfit = misfit.about(&entry.row.source);
                let problem = Some(misfit.to_string().into());
                entry.misfit = Some(misfit);
                return receipt.settle(Ok(entry.uncounted(Status::Bad, 1, problem)));
            }
        };
        entry.to_record = self.record_budget.as_ref().and_then(|budget| budget.hold(&frame));
        entry.to_clip = self.clip_budget.as_ref().and_then(|budget| budget.hold(&frame));
        if let Some(showcase) = &self.showcase {
            showcase.offer(Offered {
                sequence: receipt.number(),
                frame: frame.clone(),
                number: entry.row.frame,
                source: Arc::clone(&entry.row.source),
                time_s: entry.row.time_s,
                revision: entry.row.revision,
                edition: edition.id,
                program: Arc::clone(&program),
            });
        }
        let kept = edition.plan.needs_shapes().then(|| frame.clone());
        let (counter, kept_program) = (Arc::clone(self), Arc::clone(&program));
        let complete = Box::new(move |output: Result<Output>| {
            let workers = kept.is_some().then(|| counter.workers.clone());
            let finish = move || counter.complete(kept, &kept_program, output, entry, receipt);
            match workers {
                Some(workers) => workers.run(finish),
                None => finish(),
            }
        });
        backend.submit(Job { frame, program, complete });
    }

    /// The counts go on their way first, so that no event waits for the frame's images.
    fn complete(
        self: Arc<Self>,
        frame: Option<Frame>,
        program: &Program,
        output: Result<Output>,
        mut entry: Entry,
        receipt: Receipt,
    ) {
        let chains =
            output.and_then(|output| self.finish(frame.as_ref(), program, output, &mut entry));
        // The run may end with what is sent last, and must then hold the last of the back end.
        match (chains, frame.filter(|_| self.finisher.saves())) {
            (Ok(chains), Some(frame)) => {
                let (report, saved) = bounded(1);
                let (number, stem) = (entry.row.frame, entry.stem.take());
                entry.saved = Some(saved);
                receipt.settle(Ok(entry));
                let name = FrameName { number, stem: stem.as_deref() };
                let save = || self.finisher.save(&frame, program, &chains, name);
                let outcome = contain_panic("saving images", save);
                drop((self, frame));
                let _ = report.send(outcome);
            }
            (chains, _) => {
                drop(self);
                receipt.settle(chains.map(|_| entry));
            }
        }
    }

    fn finish(
        &self,
        frame: Option<&Frame>,
        program: &Program,
        mut output: Output,
        entry: &mut Entry,
    ) -> Result<Vec<ChainOutput>> {
        let began = Instant::now();
        let finish = || self.finisher.finish(frame, program, &mut output.chains, entry.row.frame);
        Finished { classes: entry.row.classes, sightings: entry.sightings } =
            contain_panic("finishing a frame", finish)?;
        entry.timings.merge(&output.timings);
        entry.timings.set(Stage::Queue, output.started - entry.arrived);
        entry.timings.set(Stage::Finish, began.elapsed());
        Ok(output.chains)
    }
}
