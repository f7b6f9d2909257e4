//! What a report keeps of the frames to look at: the bad ones, and the doubted.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::error::Result;
use crate::log::counts::{DOUBT, OBJECTS, PIXELS, PROBLEM};
use crate::log::read::LogTable;
use crate::result::{Doubt, Doubts, Status};

/// Of each kind. Further ones are only counted.
const MOST_LISTED: usize = 2000;
const MOST_PICTURES: usize = 6;

#[derive(Clone)]
pub(super) struct FlaggedFrame {
    pub frame: u64,
    pub source: String,
    pub reason: String,
}

/// One of the most doubted frames, with the counts that the log has for it.
pub(super) struct WorstFrame {
    pub listed: FlaggedFrame,
    pub pixels: Option<u64>,
    pub objects: Option<u64>,
    /// More doubts come first. Among equals, the different kinds of doubt take turns.
    rank: (Reverse<u32>, u64),
}

#[derive(Default)]
pub(super) struct FlaggedFrames {
    pub bad: Vec<FlaggedFrame>,
    pub doubted: Vec<FlaggedFrame>,
    /// `None` if the log has no column for doubts.
    pub all_doubted: Option<u64>,
    /// How many frames have each.
    pub doubts: [u64; Doubt::ALL.len()],
    /// The most doubted first.
    pub worst: Vec<WorstFrame>,
    /// How many frames have had each set of doubts.
    seen: HashMap<String, u64>,
    problem_at: Option<usize>,
    doubt_at: Option<usize>,
}

impl FlaggedFrames {
    pub fn new(table: &LogTable) -> Result<Self> {
        let (problem_at, doubt_at) = (table.own_column(&PROBLEM)?, table.own_column(&DOUBT)?);
        Ok(Self { problem_at, doubt_at, all_doubted: doubt_at.map(|_| 0), ..Self::default() })
    }

    /// Says whether the frame has a doubt.
    pub fn add(
        &mut self,
        table: &LogTable,
        frame: u64,
        status: Status,
        source: impl Fn() -> String,
    ) -> Result<bool> {
        let text = |at: Option<usize>| at.map(|at| table.text(at)).unwrap_or_default();
        if status == Status::Bad && self.bad.len() < MOST_LISTED {
            let (source, problem) = (source(), text(self.problem_at));
            let reason =
                problem.strip_prefix(&format!("{source}: ")).unwrap_or(&problem).to_owned();
            self.bad.push(FlaggedFrame { frame, source, reason });
        }
        if status != Status::Ok || self.doubt_at.is_none_or(|at| table.bytes(at).is_empty()) {
            return Ok(false);
        }
        let doubts = Doubts::parse(&text(self.doubt_at).to_lowercase());
        if doubts.count() == 0 {
            return Ok(false);
        }
        self.all_doubted = self.all_doubted.map(|frames| frames + 1);
        doubts.iter().for_each(|doubt| self.doubts[doubt as usize] += 1);
        let listed = FlaggedFrame { frame, source: source(), reason: doubts.to_string() };
        let seen = self.seen.entry(listed.reason.clone()).and_modify(|it| *it += 1).or_default();
        let rank = (Reverse(doubts.count()), *seen);
        let place = self.worst.partition_point(|other| other.rank <= rank);
        if place < MOST_PICTURES {
            let count = |column| table.whole_in(table.column(column)?);
            let (pixels, objects) = (count(&PIXELS)?, count(&OBJECTS)?);
            self.worst.insert(place, WorstFrame { listed: listed.clone(), pixels, objects, rank });
            self.worst.truncate(MOST_PICTURES);
        }
        if self.doubted.len() < MOST_LISTED {
            self.doubted.push(listed);
        }
        Ok(true)
    }
}
