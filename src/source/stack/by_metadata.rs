//! Gives a file's z-stacks as its frames, as its metadata places the planes.

use super::gathering::{Gathering, Reading};
use crate::capture::{Capture, Feed, Origin, Reduction, scratch_pool};
use crate::error::{Error, Result};
use crate::formats::{Dataset, FrameLabel, FrameSequence, Lookup, Metadata, Sequential};
use crate::notice::{Notice, Notices};

/// A plane that waits to be read keeps its file open, and the system allows only so many.
const MOST_WAITING_FILES: usize = 8;

pub(in crate::source) struct StacksOfFile {
    planes: Box<dyn Dataset>,
    metadata: Metadata,
    reduction: Reduction,
    /// The file's name, if it holds just one stack.
    sole_name: Option<FrameLabel>,
    next_plane: u64,
    /// The first plane of the next stack.
    held: Option<Capture>,
}

impl StacksOfFile {
    pub fn open(
        planes: Box<dyn Dataset>,
        name: FrameLabel,
        reduction: Reduction,
        notices: &Notices,
    ) -> Result<Box<dyn Dataset>> {
        let mut metadata = planes.metadata().clone();
        let option = reduction.option();
        if metadata.decodes_in_order {
            return Err(Error::settings(format!(
                "{name}: {option} needs z-stacks, and this is a video: \
                 --volume=PLANES says how many frames make one"
            )));
        }
        if metadata.has_loose_pages {
            notices.once(Notice::advice(format!(
                "{option}: a TIFF file without z metadata counts as one stack of all its pages"
            )));
        } else if metadata.series.iter().all(|series| series.slices == 1) {
            notices.once(Notice::advice(format!(
                "{option}: where a file has no z axis, each of its frames is a stack of its own; \
                 --volume=PLANES joins consecutive frames"
            )));
        }
        metadata.decodes_in_order = metadata.partners.len() >= MOST_WAITING_FILES;
        let is_sole =
            metadata.has_loose_pages || matches!(metadata.series[..], [it] if it.times == 1);
        let sole_name = is_sole.then_some(name);
        Ok(Sequential::dataset(Self {
            planes,
            metadata,
            reduction,
            sole_name,
            next_plane: 0,
            held: None,
        }))
    }

    fn take(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        match self.held.take() {
            _ if feed.is_stopped() => Err(Error::stopped()),
            None => match self.planes.frame(self.next_plane, feed)? {
                Lookup::Found(plane) => {
                    self.next_plane = self.next_plane.saturating_add(plane.count());
                    Ok(Some(plane))
                }
                Lookup::End(_) => Ok(None),
            },
            held => Ok(held),
        }
    }
}

impl FrameSequence for StacksOfFile {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn rewind(&mut self) -> Result<()> {
        (self.next_plane, self.held) = (0, None);
        Ok(())
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        let Some(first) = self.take(feed)? else { return Ok(None) };
        let depth = first
            .origin
            .place
            .map(|place| place.slices)
            .or((!self.metadata.has_loose_pages).then_some(1));
        if depth == Some(1) && (first.gap().is_some() || self.reduction == Reduction::Volume) {
            return Ok(Some(first));
        }
        let reading = match depth.filter(|_| self.metadata.decodes_in_order) {
            Some(depth) => Reading::AtOnce { depth: depth as usize, scratch: scratch_pool() },
            None => Reading::Later,
        };
        let mut stack = Gathering::new(self.reduction, reading);
        stack.add(first, feed)?;
        while depth.is_none_or(|depth| stack.planes < depth)
            && let Some(plane) = self.take(feed)?
        {
            let stack_of = |origin: &Origin| origin.place.map(|place| (place.series, place.t));
            if depth.is_some() && stack_of(&plane.origin) != stack_of(&stack.origin) {
                self.held = Some(plane);
                break;
            }
            stack.add(plane, feed)?;
        }
        if let Some(depth) = depth {
            stack.expect(depth);
        }
        if let Some(name) = &self.sole_name {
            name.give_to(&mut stack.origin);
        }
        stack.finish().map(Some)
    }
}
