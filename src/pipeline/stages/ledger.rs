//! Accounts for every frame between capture and the sinks.
//!
//! Capture takes a receipt for each frame. Only there does the pipeline wait for space. Whoever
//! holds the receipt settles it, on any thread and in any order, and the ledger passes the entries
//! on in frame order. A receipt that is dropped fails the run, so no frame can go missing.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::{Condvar, Mutex};

use super::entry::Entry;
use crate::error::{Error, Result};
use crate::result::Status;
use crate::stop::Latch;

/// How far capture may run ahead of the sinks, in entries and in their bytes.
pub(crate) const MOST_UNWRITTEN: usize = 8192;
const MOST_UNWRITTEN_BYTES: usize = 64 << 20;

pub(crate) struct Ledger {
    state: Mutex<LedgerState>,
    space_freed: Condvar,
    stop: Latch,
}

struct LedgerState {
    /// A place for each receipt from number `passed_on`; `None` until it is settled.
    open: VecDeque<Option<Entry>>,
    passed_on: u64,
    in_flight: usize,
    unwritten: usize,
    unwritten_bytes: usize,
    is_closed: bool,
    has_counted: bool,
    /// The earliest failure, with its receipt's number. Nothing from there on is passed on.
    failure: Option<(u64, Error)>,
    /// Dropped after the last entry, which ends the sink stage.
    entries: Option<Sender<Entry>>,
}

impl Ledger {
    /// A failure raises `stop`.
    pub fn new(stop: Latch) -> (Arc<Self>, Receiver<Entry>) {
        let (sender, receiver) = bounded(MOST_UNWRITTEN);
        let state = Mutex::new(LedgerState {
            open: VecDeque::new(),
            passed_on: 0,
            in_flight: 0,
            unwritten: 0,
            unwritten_bytes: 0,
            is_closed: false,
            has_counted: false,
            failure: None,
            entries: Some(sender),
        });
        (Arc::new(Self { state, space_freed: Condvar::new(), stop }), receiver)
    }

    /// Waits until fewer than `most_in_flight` receipts are unsettled and the sinks have caught up.
    pub fn admit(self: &Arc<Self>, most_in_flight: usize) -> Result<Receipt> {
        let mut state = self.state.lock();
        self.space_freed
            .wait_while(&mut state, |state| !state.is_closed && !state.has_space(most_in_flight));
        if state.is_closed {
            return Err(Error::stopped());
        }
        let number = state.passed_on + state.open.len() as u64;
        state.open.push_back(None);
        state.in_flight += 1;
        state.unwritten += 1;
        Ok(Receipt { ledger: Some(Arc::clone(self)), number })
    }

    pub fn has_space(&self, most_in_flight: usize) -> bool {
        self.state.lock().has_space(most_in_flight)
    }

    /// The sinks are done with this many entries, which weighed `bytes`.
    pub fn written(&self, entries: usize, bytes: usize) {
        let mut state = self.state.lock();
        state.unwritten -= entries;
        state.unwritten_bytes -= bytes;
        self.space_freed.notify_one();
    }

    /// Admits nothing more. The entries end after the last receipt, and with `error` if given.
    pub fn close(&self, error: Option<Error>) {
        let mut state = self.state.lock();
        state.is_closed = true;
        let next = state.passed_on + state.open.len() as u64;
        if let Some(error) = error {
            state.fail(next, error);
        }
        self.pass_on(&mut state);
    }

    /// Ends the entries now. Says how many frames are given up.
    pub fn cut(&self) -> usize {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.entries.take().map_or(0, |_| state.open.len())
    }

    pub fn failure(&self) -> Option<Error> {
        self.state.lock().failure.as_ref().map(|(_, error)| error.clone())
    }

    /// How many entries have been passed on.
    pub fn passed_on(&self) -> u64 {
        self.state.lock().passed_on
    }

    fn settle(&self, number: u64, outcome: Result<Entry>) {
        let mut state = self.state.lock();
        state.in_flight -= 1;
        match outcome {
            Ok(mut entry) => {
                entry.weight = entry.bytes();
                state.unwritten_bytes += entry.weight;
                let place = (number - state.passed_on) as usize;
                state.open[place] = Some(entry);
            }
            Err(error) => state.fail(number, error),
        }
        self.pass_on(&mut state);
    }

    /// For a later part of a run, whose first frame is not the run's first.
    pub fn follow_counted_frames(&self) {
        self.state.lock().has_counted = true;
    }

    fn pass_on(&self, state: &mut LedgerState) {
        while !state.has_reached_failure()
            && let Some(mut entry) = state.open.front_mut().and_then(Option::take)
        {
            // If the settings do not suit the first frame, the run fails. A later frame is only bad.
            if let Some(error) = entry.misfit.take_if(|_| !state.has_counted) {
                state.fail(state.passed_on, error);
                break;
            }
            state.has_counted |= entry.row.status == Status::Ok;
            entry.stamp(Instant::now());
            state.open.pop_front();
            state.passed_on += 1;
            // Admission leaves space for every entry, so this fails only if the sinks are gone.
            if let Some(entries) = &state.entries {
                let _ = entries.send(entry);
            }
        }
        if state.has_reached_failure() || (state.is_closed && state.open.is_empty()) {
            state.entries = None;
        }
        if state.failure.is_some() {
            self.stop.raise();
        }
        self.space_freed.notify_one();
    }
}

impl LedgerState {
    fn has_space(&self, most_in_flight: usize) -> bool {
        self.in_flight < most_in_flight
            && self.unwritten < MOST_UNWRITTEN
            && self.unwritten_bytes < MOST_UNWRITTEN_BYTES
    }

    fn fail(&mut self, number: u64, error: Error) {
        self.is_closed = true;
        if self.failure.as_ref().is_none_or(|(earlier, _)| number < *earlier) {
            self.failure = Some((number, error));
        }
    }

    fn has_reached_failure(&self) -> bool {
        self.failure.as_ref().is_some_and(|(number, _)| *number == self.passed_on)
    }
}

/// Stands for one frame, or one gap. Its holder must report the outcome by settling it.
pub(crate) struct Receipt {
    /// `None` once settled.
    ledger: Option<Arc<Ledger>>,
    number: u64,
}

impl Receipt {
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether no other frame is on its way.
    pub fn is_alone(&self) -> bool {
        self.ledger.as_ref().is_some_and(|ledger| ledger.state.lock().in_flight == 1)
    }

    /// An error ends the run after the frames before this one.
    pub fn settle(mut self, outcome: Result<Entry>) {
        if let Some(ledger) = self.ledger.take() {
            ledger.settle(self.number, outcome);
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if let Some(ledger) = self.ledger.take() {
            ledger.settle(self.number, Err(Error::internal("a stage broke down and lost a frame")));
        }
    }
}
