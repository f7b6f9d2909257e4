//! Collects the planes of one stack, and gives the stack one row whatever becomes of them.

use std::sync::Arc;

use super::Reduction;
use super::assembly::{Assembly, assemble};
use crate::error::{Error, ErrorKind, Result};
use crate::frame::{MAX_SIDE, Pool};
use crate::result::{Outage, Status};
use crate::source::piece::{Body, Gap, Piece};
use crate::source::{Feed, Origin};

/// When the planes are read.
#[derive(Clone)]
pub(in crate::source) enum Reading {
    /// As they come, through this scratch memory, since they hold pixels or open files.
    AtOnce { depth: usize, scratch: Pool },
    /// On a worker, beside other stacks.
    Later,
}

pub(in crate::source) struct Gathering {
    reduction: Reduction,
    reading: Reading,
    /// The first plane's, with the last one's stamp and the outages of all.
    pub origin: Origin,
    /// Planes so far, missing ones included.
    pub planes: u64,
    state: State,
}

enum State {
    Unread(Vec<Body>),
    Assembling(Box<Assembly>),
    Failed(Gap),
}

impl Gathering {
    pub fn new(reduction: Reduction, reading: Reading) -> Self {
        let state = State::Unread(Vec::new());
        Self { reduction, reading, origin: Origin::default(), planes: 0, state }
    }

    /// Takes the next plane, or the next few missing ones. The stack's buffer comes from `feed`.
    pub fn add(&mut self, Piece { body, origin, .. }: Piece, feed: &Feed) -> Result<()> {
        if self.planes == 0 {
            self.origin = origin;
        } else {
            // A stack of several files is no file of its own.
            if origin.stem != self.origin.stem {
                self.origin.stem = None;
            }
            self.origin.stamp = origin.stamp;
            self.add_outage(origin.outage);
        }
        self.planes = self.planes.saturating_add(body.as_ref().map_or_else(|gap| gap.count, |_| 1));
        match body.map(|plane| self.add_plane(plane, feed)) {
            Ok(Err(error)) if error.kind() == ErrorKind::Input => self.fail(Gap::bad(error)),
            Ok(outcome) => outcome?,
            Err(gap) => self.fail(gap),
        }
        Ok(())
    }

    fn add_plane(&mut self, plane: Body, feed: &Feed) -> Result<()> {
        match (&mut self.state, self.reading.clone()) {
            (State::Unread(planes), Reading::Later) if planes.len() == MAX_SIDE => {
                let why = format!("a stack of over {MAX_SIDE} planes is outside the limits");
                return Err(Error::input(why).about(self.name()));
            }
            (State::Unread(planes), Reading::Later) => planes.push(plane),
            (State::Unread(_), Reading::AtOnce { depth, scratch }) => {
                let (name, loan) = (self.name(), feed.pool.lend()?);
                let assembly = Assembly::start(self.reduction, &name, depth, plane, loan, scratch)?;
                self.state = State::Assembling(Box::new(assembly));
            }
            (State::Assembling(assembly), _) => assembly.add(plane)?,
            (State::Failed(_), _) => {}
        }
        Ok(())
    }

    fn add_outage(&mut self, later: Option<Box<Outage>>) {
        let Some(mut later) = later else { return };
        if let Some(earlier) = &self.origin.outage {
            (later.began, later.duration) = (earlier.began, earlier.duration + later.duration);
        }
        self.origin.outage = Some(later);
    }

    /// The first cause stands, except that `bad` has a message and an exit status to deliver.
    pub fn fail(&mut self, gap: Gap) {
        match &self.state {
            State::Failed(first) if first.status == Status::Bad || gap.status != Status::Bad => {}
            _ => self.state = State::Failed(Gap { count: 1, ..gap }),
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, State::Failed(_))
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

    pub fn finish(self) -> Result<Piece> {
        let (reduction, name) = (self.reduction, self.name());
        let body = match self.state {
            State::Failed(gap) => Err(gap),
            State::Unread(planes) => {
                Ok(Body::Ticket(Box::new(move |loan| assemble(reduction, &name, planes, loan))))
            }
            State::Assembling(assembly) => match assembly.finish() {
                Err(error) if error.kind() == ErrorKind::Input => Err(Gap::bad(error)),
                outcome => Ok(Body::Frame(outcome?)),
            },
        };
        Ok(Piece { body, origin: self.origin, stack_depth: None })
    }
}
