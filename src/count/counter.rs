//! Counts one image at a time. The pipeline, the live view and `teach` are built on this.

use std::path::Path;
use std::sync::Arc;

use super::backend::{Job, Output};
use super::channel::ChannelVote;
use super::counted::Counted;
use super::engine::Engine;
use super::finish::Finisher;
use super::plan::{Operand, Plan, Program, Purpose, Step, Tap};
use crate::error::{Result, contain_panic};
use crate::frame::{Frame, Image, Layout, Pool};
use crate::notice::{KeptNotices, Notice};
use crate::settings::{Channel, SaveStep};

type LabelReader = dyn Fn(&Path) -> Result<Frame> + Send + Sync;

/// Counts images that are in memory, and waits for each result.
///
/// Making one starts the back end, which takes far longer than an image does, so keep it. Any
/// thread may use it, and the images may differ in size and format.
#[derive(Clone)]
pub struct Counter {
    pub(crate) plan: Arc<Plan>,
    pub(crate) engine: Arc<Engine>,
    pub(crate) finisher: Arc<Finisher>,
    /// Images are copied into the memory that the back end reads fastest.
    copies: Pool,
    read_labels: Arc<LabelReader>,
    pub(crate) notices: KeptNotices,
}

impl Counter {
    /// `read_labels` reads the label image that the settings name.
    pub(crate) fn from_parts(
        plan: Arc<Plan>,
        engine: Engine,
        read_labels: impl Fn(&Path) -> Result<Frame> + Send + Sync + 'static,
    ) -> Self {
        let finisher = Finisher::new(&plan).into();
        let (copies, notices) =
            (Pool::unbounded(engine.backend.allocator()), KeptNotices::default());
        Self {
            plan,
            engine: engine.into(),
            finisher,
            copies,
            read_labels: Arc::new(read_labels),
            notices,
        }
    }

    /// The warnings and other notices raised since the last call, unless a
    /// [listener](Self::with_notices) has had them.
    pub fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.lock())
    }

    /// The same back end, for other settings with the same classes.
    pub(crate) fn with_plan(&self, plan: &Arc<Plan>) -> Self {
        Self { plan: Arc::clone(plan), ..self.clone() }
    }

    /// The same back end, for frames that are only looked at.
    pub(crate) fn for_showing(&self, plan: &Arc<Plan>) -> Self {
        Self { finisher: Finisher::for_showing(plan).into(), ..self.with_plan(plan) }
    }

    /// The name of the device that counts.
    pub fn device(&self) -> String {
        self.engine.backend.info().device
    }

    /// The image's counts and objects.
    ///
    /// # Errors
    /// If the settings do not suit the image, or the device fails.
    pub fn count(&self, image: &Image<'_>) -> Result<Counted> {
        self.count_frame(&self.copy(image)?)
    }

    /// As [`count`](Self::count), for a frame of an [`ImageFile`](crate::ImageFile).
    ///
    /// # Errors
    /// As for [`count`](Self::count).
    pub fn count_frame(&self, frame: &Frame) -> Result<Counted> {
        self.run(frame, self.program_alone(frame)?)
    }

    /// As [`count`](Self::count), and keeps each class's [mask](Counted::mask) and
    /// [labels](Counted::labels).
    ///
    /// # Errors
    /// As for [`count`](Self::count).
    pub fn count_with_masks(&self, image: &Image<'_>) -> Result<Counted> {
        self.count_frame_with_masks(&self.copy(image)?)
    }

    /// As [`count_with_masks`](Self::count_with_masks), for a frame of an [`ImageFile`](crate::ImageFile).
    ///
    /// # Errors
    /// As for [`count`](Self::count).
    pub fn count_frame_with_masks(&self, frame: &Frame) -> Result<Counted> {
        self.run_with_masks(frame, Program::clone(&*self.program_alone(frame)?))
    }

    pub(crate) fn run_with_masks(&self, frame: &Frame, mut program: Program) -> Result<Counted> {
        let tap = Tap { operand: Operand::Mask, purpose: Purpose::Save(SaveStep::Mask) };
        for chain in &mut program.chains {
            chain.steps.push(Step::Tap(tap));
            chain.label.iter_mut().for_each(|label| label.keep_runs = true);
        }
        self.run(frame, program.into())
    }

    pub(crate) fn copy(&self, image: &Image<'_>) -> Result<Frame> {
        image.copy_into(self.copies.lend()?)
    }

    /// The steps for frames of this layout, or why the settings or the device do not suit them.
    /// `channel` is the one that the model has found, if that was left to it.
    pub(crate) fn program_for(
        &self,
        layout: &Layout,
        channel: Option<&Channel>,
    ) -> Result<Arc<Program>> {
        let program = self.plan.program_in(layout, channel)?;
        self.engine.backend_for(&program)?;
        Ok(program)
    }

    /// The same for one frame, whose pixels may have a say.
    pub(crate) fn program_in(
        &self,
        frame: &Frame,
        channel: Option<&Channel>,
    ) -> Result<Arc<Program>> {
        Ok(self.program_for(frame.layout(), channel)?.for_frame(frame))
    }

    /// The same, with the channel found in this frame alone.
    pub(crate) fn program(&self, frame: &Frame) -> Result<Arc<Program>> {
        self.program_in(frame, ChannelVote::default().channel_for(self, frame)?.as_ref())
    }

    /// The same for a frame that has no name, so that `labels` must be its one file.
    fn program_alone(&self, frame: &Frame) -> Result<Arc<Program>> {
        self.program(frame)?.with_labels(&*self.read_labels)
    }

    pub(crate) fn run(&self, frame: &Frame, program: Arc<Program>) -> Result<Counted> {
        let output = self.engine.backend_for(&program)?.run(frame, &program)?;
        self.finish(Some(frame), program, output, 0)
    }

    /// The first half of [`run`](Self::run), without the wait.
    pub(crate) fn submit(&self, job: Job) {
        match self.engine.backend_for(&job.program) {
            Ok(backend) => backend.submit(job),
            Err(why) => (job.complete)(Err(why)),
        }
    }

    /// The second half. `frame` may be left out unless the plan [needs it](Plan::needs_frame),
    /// and `number` names it in errors.
    pub(crate) fn finish(
        &self,
        frame: Option<&Frame>,
        program: Arc<Program>,
        output: Output,
        number: u64,
    ) -> Result<Counted> {
        let mut outputs = output.chains;
        let finish = || self.finisher.finish(frame, &program, &mut outputs, number);
        let classes = contain_panic("finishing a frame", finish)?;
        Ok(Counted { classes, outputs, program, catalog: Arc::clone(self.plan.catalog()) })
    }
}

impl std::fmt::Debug for Counter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Counter({}, on {})", self.plan, self.device())
    }
}
