//! An object that has just come apart. The next frame tells whether a cell has divided, or was only
//! cut wrongly for one frame.

use super::blob::{Blob, Grid, change};
use super::linking::Fate;
use super::track::{Cell, Track, Visit};
use super::{Ending, MOST_MISSES, Outcome, TrackRecord};

/// An object that has this share of the mother's area again is the mother.
const WHOLE_AGAIN: f64 = 0.8;

pub(super) struct Split {
    /// The cell as it was while it was whole.
    pub mother: Cell,
    /// It was not, if it had halved already and a daughter was missed.
    pub was_whole: bool,
    /// If it is no division, the largest part has kept the mother's number.
    pub is_division: bool,
    /// The numbers of all parts.
    pub parts: Vec<u64>,
    /// The first frame in which they were seen apart.
    pub birth: Visit,
}

impl Split {
    /// Decides by the links of a new frame. Says `false` if none of the parts is in that frame, so
    /// that the decision has to wait. `holders` are the tracks that hold a part.
    pub fn decide(
        &self,
        holders: &[usize],
        tracks: &mut [Track],
        fates: &mut [Fate],
        grid: &Grid,
        outcome: &mut Outcome,
    ) -> bool {
        let is_seen = |track: &&usize| !matches!(fates[**track], Fate::Missed);
        let seen = Vec::from_iter(holders.iter().filter(is_seen).copied());
        if seen.is_empty() && holders.iter().any(|&it| tracks[it].misses < MOST_MISSES) {
            return false;
        }
        let is_part = |cell: &&Cell| self.parts.contains(&cell.number);
        let parts_in = |holders: &[usize]| {
            let cells = holders.iter().flat_map(|&it| tracks[it].cells());
            cells.filter(is_part).map(|cell| cell.blob).reduce(Blob::join).unwrap_or_default()
        };
        let (all, held) = (parts_in(holders), parts_in(&seen));
        if let [track] = seen[..]
            && let Fate::Linked(pair) = fates[track]
            && holders.iter().all(|&it| it == track || !tracks[it].is_clump())
        {
            let others = tracks[track].part(u32::MAX).area - held.area;
            let area = grid.items[pair.column].area - others;
            // The area must be clearly that of all parts, rather than of those that are linked.
            let is_sum = 2.0 * change(all.area, area).abs() <= change(held.area, area).abs();
            if is_sum
                || holders.len() == 1
                || self.was_whole && area > WHOLE_AGAIN * self.mother.blob.area
            {
                holders
                    .iter()
                    .filter(|&&it| it != track)
                    .for_each(|&it| fates[it] = Fate::Regrouped);
                self.put_mother_back(&mut tracks[track], all);
                outcome.withdrawn += self.new_numbers();
                return true;
            }
        }
        let daughters = if self.is_division { 2 } else { 0 };
        outcome.divisions += u64::from(self.is_division);
        outcome.appeared += self.new_numbers() - daughters;
        outcome.ended.extend(self.mother_record());
        true
    }

    fn new_numbers(&self) -> u64 {
        self.parts.len() as u64 - u64::from(!self.is_division)
    }

    /// The mother takes the place of her parts in `track`. `parts` is all of them as one object.
    fn put_mother_back(&self, track: &mut Track, parts: Blob) {
        let mut mother = self.mother.clone();
        mother.blob.centre = parts.centre;
        let others = track.cells().filter(|cell| !self.parts.contains(&cell.number));
        let mut cells = Vec::from_iter(others.cloned().chain([mother]));
        cells.sort_by(|a, b| b.blob.area.total_cmp(&a.blob.area));
        let lead = cells.remove(0);
        *track = Track { hidden: cells, elapsed: 1.0, ..Track::of(lead) };
    }

    /// The mother's row in the track log, if she has divided.
    pub fn mother_record(&self) -> Option<TrackRecord> {
        let Self { mother, birth, .. } = self;
        let cycle = mother.parent.map(|_| (birth.step - mother.first.step, birth.moment));
        self.is_division.then(|| TrackRecord { cycle, ..mother.record(Ending::Divided) })
    }
}
