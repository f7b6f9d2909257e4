//! How many frames may be on their way at once, and the memory for them.

use super::stages::capture::Depths;
use super::stages::recorder;
use crate::count::engine::Engine;
use crate::frame::{Layout, Pool};
use crate::settings::{Overload, Settings};

/// The most memory that frames on their way take, unless two of them take more.
const FRAME_BUDGET_BYTES: usize = 512 << 20;
/// The same for stacks, each of which keeps all cores busy by itself.
const STACK_BUDGET_BYTES: usize = 64 << 20;
/// A driver hands over the frames that it has queued all at once, which is no overload.
const BURST: usize = 4;

/// `busy` is how many frames keep the back end busy.
pub(super) fn depths(
    busy: usize,
    workers: usize,
    is_finished_by_workers: bool,
    overload: Overload,
) -> Depths {
    let ready = busy + if is_finished_by_workers { workers } else { 0 };
    let burst = if overload == Overload::Wait { 0 } else { BURST };
    Depths { ready, most: ready.max(workers + busy.min(4)) + burst }
}

/// `clip_room` is how many frames the clips may hold, and `layout` that of the first frame.
pub(super) fn frame_pool(
    settings: &Settings,
    engine: &Engine,
    depths: Depths,
    clip_room: Option<usize>,
    layout: Option<&Layout>,
) -> Pool {
    let recorders = usize::from(settings.output.record.is_some());
    let budget = if settings.source.is_volume() { STACK_BUDGET_BYTES } else { FRAME_BUDGET_BYTES };
    let mut frames = depths.most + 2 + recorders * recorder::BUDGET_FRAMES;
    let mut bytes = budget + recorders * recorder::BUDGET_BYTES;
    // The ring lets go of a frame only for the next. So the pool must not shrink when a frame is
    // larger, or each would wait for the other.
    if let Some(room) = clip_room {
        let fitting = layout.map_or(frames, |layout| (bytes / layout.byte_len).clamp(2, frames));
        (frames, bytes) = (fitting + room, usize::MAX);
    }
    Pool::new(engine.backend.allocator(), frames, bytes)
}
