//! The second step of preparing a run: its plan, its back end and its workers.

use std::cell::RefCell;
use std::sync::Arc;

use super::checked::CheckedSettings;
use crate::capture::Feed;
use crate::count::Counter;
use crate::count::backend::Backend;
use crate::count::engine::Engine;
use crate::count::plan::{Plan, Program};
use crate::error::{Error, Result};
use crate::formats;
use crate::notice::Notices;
use crate::pipeline::Caller;
use crate::pipeline::resume::start;
use crate::pipeline::tuning::compiler::SettingsCompiler;
use crate::pipeline::tuning::schedule::RevisionSchedule;
use crate::source::NumberedSource;
use crate::source::files::LabelFiles;
use crate::workers::Workers;

/// All of counting that can be refused without starting a back end.
pub(super) struct Counting {
    pub revisions: RevisionSchedule,
    pub plan: Arc<Plan>,
    /// The steps for the first frame, if its layout is known.
    pub first: Option<Arc<Program>>,
    pub label_files: Arc<LabelFiles>,
}

impl Counting {
    /// Compiles the settings, and checks each of their revisions.
    pub fn new(
        CheckedSettings { settings, earlier, .. }: &CheckedSettings,
        source: &mut NumberedSource,
        caller: &Caller,
        feed: &Feed,
    ) -> Result<Self> {
        let (info, first_number) = (source.info.clone(), source.start());
        let (source, layout) = (RefCell::new(source), info.layout.clone());
        let (is_mid_stream, may_never_come) = (
            info.is_live && earlier.is_some(),
            info.watched_names.is_some() || settings.source.is_piped(),
        );
        let first_frame = || match &caller.whole_run {
            Some(whole_run) => (whole_run.first_frame)(),
            None if is_mid_stream => Err(Error::settings(
                "a camera's first frame is gone when its run is resumed: name a file",
            )),
            None => {
                let longest_wait = settings.source.duration.filter(|_| may_never_come);
                start::first_frame(&mut source.borrow_mut(), longest_wait, feed)
            }
        };
        let compiler =
            SettingsCompiler::new(settings, caller.wants_objects, &first_frame, &feed.notices)?;
        let revisions =
            RevisionSchedule::new(compiler, settings, &first_frame, info, first_number)?;
        let plan = Arc::clone(&revisions.current.plan);
        let first = layout.map(|layout| plan.program(&layout)).transpose()?;
        Ok(Self {
            revisions,
            plan,
            first,
            label_files: LabelFiles::find(settings, &caller.start_folder, &feed.notices)?.into(),
        })
    }

    /// Starts the workers, and `backend` or else the one that suits the run.
    pub fn start(
        &self,
        CheckedSettings { settings, has_view, .. }: &CheckedSettings,
        backend: Option<Arc<dyn Backend>>,
        source: &NumberedSource,
        notices: &Notices,
    ) -> Result<(Counter, Workers)> {
        let workers = Workers::start(settings.engine.thread_count())?;
        let is_batch = !source.info.is_live && !has_view && !settings.source.is_looped();
        let (first, frames) = (self.first.as_deref(), source.remaining().filter(|_| is_batch));
        let engine = match backend {
            Some(backend) => Engine::of(backend),
            None => Engine::choose(&settings.engine, &workers, first, frames, notices)?,
        };
        self.first.iter().try_for_each(|program| engine.backend.warm_up(program))?;
        let plan = Arc::clone(&self.plan);
        Ok((Counter::from_parts(plan, engine, formats::read_stack), workers))
    }
}
