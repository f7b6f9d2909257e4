//! Collects the planes of one stack, and gives the stack one row whatever becomes of them.

use std::sync::Arc;

use crate::capture::{
    Assembly, Capture, Content, Feed, Gap, Origin, Reduction, assemble, join_outages,
};
use crate::error::{Error, Result};
use crate::frame::{MAX_SIDE, Pool};
use crate::result::Status;

/// When the planes are read.
#[derive(Clone)]
pub(super) enum Reading {
    /// As they come, through this scratch memory, since they hold pixels or open files.
    AtOnce { depth: usize, scratch: Pool },
    /// On a worker, beside other stacks.
    Later,
}

pub(super) struct Gathering {
    reduction: Reduction,
    reading: Reading,
    /// The origin of the first plane, with the last plane's stamp and the outages of all planes.
    pub origin: Origin,
    /// Planes so far, missing ones included.
    pub planes: u64,
    state: StackState,
}

enum StackState {
    Unread(Vec<Content>),
    Assembling(Box<Assembly>),
    Failed(Gap),
}

impl Gathering {
    pub fn new(reduction: Reduction, reading: Reading) -> Self {
        let state = StackState::Unread(Vec::new());
        Self { reduction, reading, origin: Origin::default(), planes: 0, state }
    }

    /// Takes the next plane, or the next few missing ones. The stack's buffer comes from `feed`.
    pub fn add(&mut self, capture: Capture, feed: &Feed) -> Result<()> {
        let (count, Capture { content, origin }) = (capture.count(), capture);
        if self.planes == 0 {
            self.origin = origin;
        } else {
            // A stack of several files is no file of its own.
            if origin.stem != self.origin.stem {
                self.origin.stem = None;
            }
            self.origin.stamp = origin.stamp;
            if let Some(later) = origin.outage {
                self.origin.outage = Some(join_outages(self.origin.outage.take(), later));
            }
        }
        self.planes = self.planes.saturating_add(count);
        if let Content::Gap(gap) = content {
            self.fail(gap);
        } else if let Err(error) = self.add_plane(content, feed) {
            self.fail(Gap::of_error(error)?);
        }
        Ok(())
    }

    fn add_plane(&mut self, plane: Content, feed: &Feed) -> Result<()> {
        match (&mut self.state, self.reading.clone()) {
            (StackState::Unread(planes), Reading::Later) if planes.len() == MAX_SIDE => {
                let why = format!("a stack of over {MAX_SIDE} planes is outside the limits");
                return Err(Error::input(why).about(self.name()));
            }
            (StackState::Unread(planes), Reading::Later) => planes.push(plane),
            (StackState::Unread(_), Reading::AtOnce { depth, scratch }) => {
                let (name, loan) = (self.name(), feed.pool.lend()?);
                let assembly = Assembly::start(self.reduction, &name, depth, plane, loan, scratch)?;
                self.state = StackState::Assembling(Box::new(assembly));
            }
            (StackState::Assembling(assembly), _) => assembly.add(plane)?,
            (StackState::Failed(_), _) => {}
        }
        Ok(())
    }

    /// The first failure decides the row, except that `bad` replaces `lost` and `dropped`: it has a
    /// message, and sets the exit status.
    pub fn fail(&mut self, gap: Gap) {
        match &self.state {
            StackState::Failed(first)
                if first.status == Status::Bad || gap.status != Status::Bad => {}
            _ => self.state = StackState::Failed(Gap { count: 1, ..gap }),
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, StackState::Failed(_))
    }

    /// Fails the stack unless it has all `depth` planes, or has failed already.
    pub fn expect(&mut self, depth: u64) {
        if self.planes != depth && !self.has_failed() {
            let (name, planes) = (self.name(), self.planes);
            self.fail(Gap::bad(format_args!("{name}: it has only {planes} of its {depth} planes")));
        }
    }

    fn name(&self) -> Arc<str> {
        self.origin.label.clone().unwrap_or_else(|| "a stack".into())
    }

    pub fn finish(self) -> Result<Capture> {
        let (reduction, name) = (self.reduction, self.name());
        let content = match self.state {
            StackState::Failed(gap) => Content::Gap(gap),
            StackState::Unread(planes) => {
                Capture::ticket(move |loan| assemble(reduction, &name, planes, loan)).content
            }
            StackState::Assembling(assembly) => match assembly.finish() {
                Ok(frame) => Content::Frame(frame),
                Err(error) => Content::Gap(Gap::of_error(error)?),
            },
        };
        Ok(Capture { content, origin: self.origin })
    }
}
