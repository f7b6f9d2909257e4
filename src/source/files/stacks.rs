//! Gives a file's z-stacks as its frames, as its metadata places the planes.

use super::reader::{Context, Facts, Name, Reader};
use crate::error::{Error, Result};
use crate::source::piece::{Piece, scratch_pool};
use crate::source::stack::{Gathering, Reading, Reduction};
use crate::source::{Capture, Feed};

/// A plane that waits to be read keeps its file open, and the system allows only so many.
const MOST_WAITING_FILES: usize = 8;

pub(super) struct Stacks {
    planes: Box<dyn Reader>,
    facts: Facts,
    reduction: Reduction,
    /// The file's name, if it holds just one stack.
    sole_name: Option<Name>,
    /// The first plane of the next stack.
    held: Option<Piece>,
}

impl Stacks {
    pub fn new(
        planes: Box<dyn Reader>,
        name: Name,
        reduction: Reduction,
        context: &Context,
    ) -> Result<Self> {
        let mut facts = planes.facts().clone();
        let option = reduction.option();
        if facts.decodes_in_order {
            return Err(Error::settings(format!(
                "{name}: {option} needs z-stacks, and this is a video: \
                 --volume=PLANES says how many frames make one"
            )));
        }
        if facts.has_loose_pages {
            context.notices.once(format!(
                "{option}: a TIFF file without z metadata counts as one stack of all its pages"
            ));
        } else if facts.series.iter().all(|series| series.slices == 1) {
            context.notices.once(format!(
                "{option}: where a file has no z axis, each of its frames is a stack of its own; \
                 --volume=PLANES joins consecutive frames"
            ));
        }
        facts.decodes_in_order = facts.partners.len() >= MOST_WAITING_FILES;
        let is_sole = facts.has_loose_pages || matches!(facts.series[..], [it] if it.times == 1);
        Ok(Self { planes, facts, reduction, sole_name: is_sole.then_some(name), held: None })
    }

    fn take(&mut self, feed: &Feed) -> Result<Option<Piece>> {
        match self.held.take() {
            _ if feed.is_stopped() => Err(Error::stopped()),
            None => self.planes.next_piece(feed),
            held => Ok(held),
        }
    }
}

impl Reader for Stacks {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        let Some(first) = self.take(feed)? else { return Ok(None) };
        let depth = first.stack_depth.or((!self.facts.has_loose_pages).then_some(1));
        if depth == Some(1) && (first.body.is_err() || self.reduction == Reduction::Volume) {
            return Ok(Some(first.into()));
        }
        let reading = match depth.filter(|_| self.facts.decodes_in_order) {
            Some(depth) => Reading::AtOnce { depth: depth as usize, scratch: scratch_pool() },
            None => Reading::Later,
        };
        let mut stack = Gathering::new(self.reduction, reading);
        stack.add(first, feed)?;
        while depth.is_none_or(|depth| stack.planes < depth)
            && let Some(plane) = self.take(feed)?
        {
            // The first two fields are the series and the time.
            if depth.is_some() && plane.origin.fields.get(..2) != stack.origin.fields.get(..2) {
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
        Ok(Some(stack.finish()?.into()))
    }
}
