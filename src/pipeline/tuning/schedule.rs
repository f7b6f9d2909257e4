//! Decides, on the capture thread, which revision of the settings each frame is counted with.

use std::sync::Arc;

use super::compiler::{CompiledSettings, SettingsCompiler};
use crate::camera::RemoteControls;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::loader::TaughtLists;
use crate::pipeline::resume::provenance::check_inputs;
use crate::pipeline::stages::entry::Entry;
use crate::settings::{Revision, Settings};
use crate::source::{SourceInfo, reads_files};

#[derive(Clone)]
pub(crate) struct RevisionSchedule {
    pub compiler: Arc<SettingsCompiler>,
    pub current: Arc<CompiledSettings>,
    /// Of `current`. The settings that the run starts with are 0.
    number: usize,
    first: Arc<CompiledSettings>,
    /// The run file's revisions. After a change in the view, the later ones no longer apply.
    schedule: Option<Vec<Revision>>,
    /// The rows of earlier frames are in the logs, and no change may reach back to them.
    first_new_frame: u64,
    remote_controls: Option<Arc<RemoteControls>>,
    /// Whether its frames are those that the live view shows. In playback the counting runs ahead.
    pub is_shown: bool,
}

impl RevisionSchedule {
    /// Checks the settings and each of their revisions, against the source's first frame where they
    /// are sure to meet its like. `start` is that frame's number.
    pub fn new(
        compiler: SettingsCompiler,
        settings: &Settings,
        first_frame: &dyn Fn() -> Result<Frame>,
        source: SourceInfo,
        start: u64,
    ) -> Result<Self> {
        let (first, SourceInfo { layout, remote_controls, .. }) = (compiler.latest(), source);
        let may_change_layout = reads_files(settings);
        for (revision, number) in settings.revisions.iter().flatten().zip(1..) {
            let check = || {
                let revised = first.settings.revised(&revision.settings);
                if !revised.has_columns_of(settings) {
                    return Err(Error::settings(
                        "it cannot change the classes, or their `where`, `measure` or `no-objects`",
                    ));
                }
                if revised.live.controls.is_some() && remote_controls.is_none() {
                    return Err(Error::settings("`control` is for cameras"));
                }
                check_inputs(&revised)?;
                let plan = compiler.compile_with(revised, TaughtLists::new(), first_frame)?.plan;
                let is_met = !may_change_layout || revision.first_frame <= start;
                layout
                    .iter()
                    .filter(|_| is_met)
                    .try_for_each(|layout| plan.program(layout).map(drop))
            };
            check().map_err(|why| why.about(format_args!("revision {number}")))?;
        }
        Ok(Self {
            compiler: compiler.into(),
            current: Arc::clone(&first),
            number: 0,
            first,
            schedule: settings.revisions.clone(),
            first_new_frame: 0,
            remote_controls,
            is_shown: true,
        })
    }

    /// Gets ready for a run whose first new row is that of this frame.
    pub fn start_at(&mut self, first_new_frame: u64) -> Result<()> {
        self.first_new_frame = first_new_frame;
        self.follow_schedule(first_new_frame)
    }

    /// Makes `current` the settings of this entry, and says so in it.
    pub fn revise(&mut self, entry: &mut Entry) -> Result<()> {
        let first_frame = entry.row.frame;
        self.follow_schedule(first_frame)?;
        if first_frame >= self.first_new_frame
            && let Some(compiled) = self.compiler.take_proposed()
        {
            let settings = compiled.settings.revisable_part();
            entry.new_revision = Some(Box::new(Revision { first_frame, settings }));
            (self.current, self.schedule) = (compiled, None);
            self.number += 1;
        }
        entry.row.revision = self.number;
        Ok(())
    }

    /// Plans are compiled as they fall due, since those of a long run would not all fit in memory.
    pub fn follow_schedule(&mut self, frame: u64) -> Result<()> {
        let Some(schedule) = &self.schedule else { return Ok(()) };
        let due = schedule.partition_point(|revision| revision.first_frame <= frame);
        if due == self.number {
            return Ok(());
        }
        let compiled = match schedule[..due].last() {
            Some(revision) => {
                let settings = self.first.settings.revised(&revision.settings);
                self.compiler.compile(settings, TaughtLists::new())?.into()
            }
            None => Arc::clone(&self.first),
        };
        if let (Some(remote_controls), Some(controls)) =
            (&self.remote_controls, &compiled.settings.live.controls)
            && self.current.settings.live.controls.as_ref() != Some(controls)
        {
            remote_controls.request(controls.clone());
        }
        if self.is_shown {
            self.compiler.follow(&compiled);
        }
        (self.current, self.number) = (compiled, due);
        Ok(())
    }
}
