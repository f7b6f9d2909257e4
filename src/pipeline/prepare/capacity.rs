//! How many frames may be on their way at once, and the memory for them.

use super::checked::CheckedSettings;
use crate::count::Counter;
use crate::count::plan::Program;
use crate::error::Result;
use crate::frame::{Layout, Pool};
use crate::pipeline::stages::capture::Depths;
use crate::pipeline::stages::recorder;
use crate::pipeline::tuning::viewport;
use crate::settings::Overload;
use crate::sink::FrameBudget;

/// The most memory that frames on their way take, unless two of them take more.
const FRAME_BUDGET_BYTES: usize = 512 << 20;
/// The same for stacks, each of which keeps all cores busy by itself.
const STACK_BUDGET_BYTES: usize = 64 << 20;
/// A driver hands over the frames that it has queued all at once, which is no overload.
const BURST: usize = 4;

pub(super) struct Capacity {
    pub overload: Overload,
    pub depths: Depths,
    pub pool: Pool,
    is_recording: bool,
    /// How many frames the clips may hold, if there are clips.
    clip_frames: Option<usize>,
    /// How many frames are in use from the start.
    first_frames: usize,
}

impl Capacity {
    /// `first` is the program of the first frame, if that is known.
    pub fn new(
        CheckedSettings { settings, has_view, .. }: &CheckedSettings,
        is_live: bool,
        counter: &Counter,
        first: Option<&Program>,
        held_by_clips: usize,
    ) -> Self {
        let usual_overload = if is_live { Overload::Drop } else { Overload::Wait };
        let overload = settings.live.on_overload.unwrap_or(usual_overload);
        let (backend, workers) = (&counter.engine.backend, settings.engine.thread_count());
        let busy = backend.depth(first);
        let plan = &counter.plan;
        let ready =
            busy + if plan.is_slow_to_finish() { workers } else { plan.needs_frame().into() };
        let burst = if overload == Overload::Wait { 0 } else { BURST };
        let depths = Depths { ready, most: ready.max(workers + busy.min(4)) + burst };

        let is_recording = settings.output.record.is_some();
        let recorders = usize::from(is_recording);
        let budget =
            if settings.source.is_volume() { STACK_BUDGET_BYTES } else { FRAME_BUDGET_BYTES };
        let mut frames = depths.most + 2 + recorders * recorder::BUDGET_FRAMES;
        let mut bytes = budget + recorders * recorder::BUDGET_BYTES;
        let clip_frames = (held_by_clips > 0).then_some(held_by_clips + depths.most);
        // The clips let go of a frame only for the next. So the pool must not shrink when a frame
        // is larger, or each would wait for the other.
        if let Some(held) = clip_frames {
            let fitting = |first: &Program| (bytes / first.layout.byte_len).clamp(2, frames);
            (frames, bytes) = (first.map_or(frames, fitting) + held, usize::MAX);
        }
        let pool = Pool::new(backend.allocator(), frames, bytes);
        let shown = if *has_view { viewport::HELD_FRAMES } else { 0 };
        pool.widen(shown);
        let ring =
            clip_frames.map_or(0, |_| settings.events.clip_frames.unwrap_or_default().total());
        Self { overload, depths, pool, is_recording, clip_frames, first_frames: 4 + ring + shown }
    }

    /// Allocates the first frames' memory now. `remaining` is how many the source has, if known.
    pub fn stock(&self, layout: &Layout, remaining: Option<u64>) -> Result<()> {
        self.pool
            .stock(layout, remaining.unwrap_or(u64::MAX).min(self.first_frames as u64) as usize)
    }

    pub fn record_budget(&self) -> Option<FrameBudget> {
        self.is_recording.then(|| self.budget(recorder::BUDGET_FRAMES, recorder::BUDGET_BYTES))
    }

    pub fn clip_budget(&self) -> Option<FrameBudget> {
        self.clip_frames.map(|frames| self.budget(frames, usize::MAX))
    }

    fn budget(&self, frames: usize, bytes: usize) -> FrameBudget {
        match self.overload {
            Overload::Wait => FrameBudget::unlimited(),
            _ => FrameBudget::new(frames, bytes),
        }
    }
}
