//! Counts over time, in bounded memory however long the run is.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::pipeline::RowSample;
use crate::result::Status;

const MOST_POINTS: usize = 600;
const RECENT_FRAMES: usize = 300;
/// Further positions get no line.
const MOST_POSITIONS: usize = 96;
const MOST_POINTS_OF_POSITION: usize = 100;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum FrameSpan {
    #[default]
    All,
    Recent,
    Positions,
}

/// Frames or steps in time from `first` to `last`, with each class's least and greatest counts, so
/// that no peak is lost.
#[derive(Debug, Clone, Serialize)]
pub(super) struct ChartPoint {
    first: u64,
    last: u64,
    /// The first frame that it stands for, which a click on it leads to.
    frame: u64,
    divisions: u64,
    revision: usize,
    has_gap: bool,
    has_doubt: bool,
    objects: Vec<[u64; 2]>,
    pixels: Vec<[u64; 2]>,
}

impl ChartPoint {
    fn of(sample: &RowSample) -> Self {
        let counts = &sample.counts[..sample.classes];
        Self {
            first: sample.frame,
            last: sample.frame.saturating_add(sample.count.saturating_sub(1)),
            frame: sample.frame,
            divisions: sample.divisions,
            revision: sample.revision,
            has_gap: sample.status != Status::Ok,
            has_doubt: sample.is_doubted,
            objects: counts.iter().map(|&[objects, _]| [objects; 2]).collect(),
            pixels: counts.iter().map(|&[_, pixels]| [pixels; 2]).collect(),
        }
    }

    /// Counts of different settings are never mixed: those of the later revision stay.
    fn merge(&mut self, mut other: Self) {
        if other.revision > self.revision {
            std::mem::swap(self, &mut other);
        }
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
        (self.frame, self.divisions) =
            (self.frame.min(other.frame), self.divisions + other.divisions);
        self.has_gap |= other.has_gap;
        self.has_doubt |= other.has_doubt;
        if other.revision != self.revision {
            return;
        }
        for (own, other) in [(&mut self.objects, other.objects), (&mut self.pixels, other.pixels)] {
            for (own, other) in own.iter_mut().zip(&other) {
                *own = [own[0].min(other[0]), own[1].max(other[1])];
            }
            if own.is_empty() {
                *own = other;
            }
        }
    }
}

#[derive(Default)]
struct ChartLine {
    /// By their `first`, shifted right by `coarseness`.
    points: BTreeMap<u64, ChartPoint>,
    coarseness: u32,
}

impl ChartLine {
    fn add(&mut self, point: ChartPoint, most_points: usize) {
        self.insert(point);
        while self.points.len() > most_points {
            self.coarseness += 1;
            std::mem::take(&mut self.points).into_values().for_each(|point| self.insert(point));
        }
    }

    fn insert(&mut self, point: ChartPoint) {
        let place = point.first >> self.coarseness;
        match self.points.get_mut(&place) {
            Some(earlier) => earlier.merge(point),
            None => drop(self.points.insert(place, point)),
        }
    }
}

#[derive(Default)]
pub(super) struct CountHistory {
    all: ChartLine,
    recent: VecDeque<ChartPoint>,
    /// With their names, in the order in which they were first seen.
    positions: Vec<(String, ChartLine)>,
}

impl CountHistory {
    /// `place` is the frame's position and its step in time.
    pub fn add(&mut self, sample: &RowSample, place: Option<(String, u64)>) {
        let point = ChartPoint::of(sample);
        if let Some((name, step)) = place {
            let known = self.positions.iter().position(|(own, _)| *own == name);
            if known.is_none() && self.positions.len() < MOST_POSITIONS {
                self.positions.push((name.clone(), ChartLine::default()));
            }
            if let Some((_, line)) = self.positions.iter_mut().find(|(own, _)| *own == name) {
                line.add(
                    ChartPoint { first: step, last: step, ..point.clone() },
                    MOST_POINTS_OF_POSITION,
                );
            }
        }
        self.all.add(point.clone(), MOST_POINTS);
        if self.recent.len() == RECENT_FRAMES {
            self.recent.pop_front();
        }
        self.recent.push_back(point);
    }

    pub fn points(&self, span: FrameSpan) -> Vec<ChartPoint> {
        match span {
            FrameSpan::All => self.all.points.values().cloned().collect(),
            FrameSpan::Recent => self.recent.clone().into(),
            FrameSpan::Positions => Vec::new(),
        }
    }

    /// Whether there are several positions, and one of them has been seen at several times.
    pub fn has_positions(&self) -> bool {
        self.positions.len() > 1 && self.positions.iter().any(|(_, line)| line.points.len() > 1)
    }

    /// `Position` in `page/types.d.ts`.
    pub fn positions(&self, span: FrameSpan) -> Vec<Value> {
        let lines = self.positions.iter().filter(|_| span == FrameSpan::Positions);
        lines.map(|(name, line)| json!({ "name": name, "points": Vec::from_iter(line.points.values()) })).collect()
    }
}
