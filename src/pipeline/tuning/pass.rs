//! What playback keeps of its pass through a recording, in which every frame is counted in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::result::Tail;

/// Later doubts are counted, but cannot be jumped to.
pub(super) const MOST_DOUBTED: usize = 1 << 20;
/// Room for the tails of some 1.3 million objects.
const MOST_TAIL_BYTES: usize = if cfg!(test) { 1000 } else { 256 << 20 };

#[derive(Default)]
pub(super) struct Pass {
    pub number: u64,
    /// The frames that have a doubt, in order.
    pub doubted: Vec<u64>,
    pub tails: BTreeMap<u64, Arc<[Tail]>>,
    tail_bytes: usize,
    /// The first and the last frame whose tails had to be given up.
    dropped: Option<[u64; 2]>,
}

impl Pass {
    pub fn next(&self) -> Self {
        Self { number: self.number + 1, ..Self::default() }
    }

    /// When memory is short, the tails that lie furthest from the `shown` frame are given up.
    pub fn keep_tails(&mut self, frame: u64, tails: Arc<[Tail]>, shown: u64) {
        self.tail_bytes += bytes_of(&tails);
        self.tails.insert(frame, tails);
        while self.tail_bytes > MOST_TAIL_BYTES && self.tails.len() > 1 {
            let ends = [self.tails.first_key_value(), self.tails.last_key_value()];
            let ends = ends.into_iter().flatten().map(|(frame, _)| *frame);
            let furthest = ends.max_by_key(|frame| frame.abs_diff(shown)).unwrap_or(frame);
            self.tail_bytes -= self.tails.remove(&furthest).map_or(0, |tails| bytes_of(&tails));
            let [first, last] = self.dropped.unwrap_or([furthest; 2]);
            self.dropped = Some([first.min(furthest), last.max(furthest)]);
        }
    }

    /// Whether it takes another pass to find this frame's tails.
    pub fn has_dropped(&self, frame: u64) -> bool {
        let is_among = |[first, last]: [u64; 2]| (first..=last).contains(&frame);
        self.dropped.is_some_and(is_among) && !self.tails.contains_key(&frame)
    }
}

fn bytes_of(tails: &[Tail]) -> usize {
    const BYTES_OF_FRAME: usize = 64;
    let places: usize = tails.iter().map(|tail| size_of_val(&tail.places[..])).sum();
    BYTES_OF_FRAME + size_of_val(tails) + places
}

#[test]
fn only_the_tails_around_the_shown_frame_are_kept() {
    let mut pass = Pass::default();
    for frame in 0..1000 {
        let tail = Tail { track: 1, parent: None, places: vec![[0.0; 3]], inherited: 0 };
        pass.keep_tails(frame, [tail].into(), 500);
    }
    assert_eq!(Vec::from_iter(pass.tails.keys().copied()), [497, 498, 499, 500, 501, 502, 503]);
    assert_eq!([0, 500, 999, 1000].map(|it| pass.has_dropped(it)), [true, false, true, false]);
}
