//! Counts over time, in bounded memory however long the run is.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::pipeline::RowSample;
use crate::result::Status;

const MOST_POINTS: usize = 600;
const RECENT_FRAMES: usize = 300;

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum FrameSpan {
    #[default]
    All,
    Recent,
}

/// Frames `first` to `last`, with each class's least and greatest counts, so that no peak is lost.
#[derive(Debug, Clone, Serialize)]
pub(super) struct ChartPoint {
    first: u64,
    last: u64,
    revision: usize,
    has_gap: bool,
    objects: Vec<[u64; 2]>,
    pixels: Vec<[u64; 2]>,
}

impl ChartPoint {
    fn of(sample: &RowSample) -> Self {
        let counts = &sample.counts[..sample.classes];
        Self {
            first: sample.frame,
            last: sample.frame.saturating_add(sample.count.saturating_sub(1)),
            revision: sample.revision,
            has_gap: sample.status != Status::Ok,
            objects: counts.iter().map(|&[objects, _]| [objects; 2]).collect(),
            pixels: counts.iter().map(|&[_, pixels]| [pixels; 2]).collect(),
        }
    }

    fn merge(&mut self, other: Self) {
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
        self.revision = other.revision;
        self.has_gap |= other.has_gap;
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
pub(super) struct CountHistory {
    /// By their first frame, shifted right by `coarseness`.
    all: BTreeMap<u64, ChartPoint>,
    coarseness: u32,
    recent: VecDeque<RowSample>,
}

impl CountHistory {
    pub fn add(&mut self, sample: &RowSample) {
        let place = sample.frame >> self.coarseness;
        // A frame that is played again replaces what was counted with other settings.
        let is_stale =
            |old: &ChartPoint| old.last >= sample.frame && old.revision != sample.revision;
        if self.all.get(&place).is_some_and(is_stale) {
            self.all.remove(&place);
        }
        self.insert(ChartPoint::of(sample));
        while self.all.len() > MOST_POINTS {
            self.coarseness += 1;
            std::mem::take(&mut self.all).into_values().for_each(|point| self.insert(point));
        }
        self.recent.truncate(self.recent.partition_point(|earlier| earlier.frame < sample.frame));
        if self.recent.len() == RECENT_FRAMES {
            self.recent.pop_front();
        }
        self.recent.push_back(*sample);
    }

    fn insert(&mut self, point: ChartPoint) {
        let place = point.first >> self.coarseness;
        match self.all.get_mut(&place) {
            Some(earlier) => earlier.merge(point),
            None => drop(self.all.insert(place, point)),
        }
    }

    pub fn points(&self, span: FrameSpan) -> Vec<ChartPoint> {
        match span {
            FrameSpan::All => self.all.values().cloned().collect(),
            FrameSpan::Recent => self.recent.iter().map(ChartPoint::of).collect(),
        }
    }
}
