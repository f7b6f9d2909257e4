//! Tells a plane that was never meant to be taken from one that a stopped run did not get to.
//!
//! Micro-Manager lets a channel skip time points or stay at one slice, and does not always record
//! that. So the plan is worked out from the planes that are there.

use std::collections::{HashMap, HashSet};

pub(super) const STOPPED: &str = "the acquisition was stopped before this plane was taken";
pub(super) const NEVER_TAKEN: &str =
    "a channel was not taken at every slice and time, and the rows of those planes are `lost`";

/// Where a plane lies in a recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PlaneAddress {
    pub series: usize,
    pub channel: u64,
    pub z: u64,
    pub t: u64,
}

pub(super) struct Schedule {
    /// For each series, channel and slice that was ever taken. The `t` of the key is 0.
    rhythms: HashMap<PlaneAddress, Rhythm>,
    /// The last plane that was taken.
    last: PlaneAddress,
    /// The first time point of each series.
    first_times: HashMap<usize, u64>,
    /// For each channel of the last series, whether it is seen to have no z-stack.
    is_flat: HashMap<u64, bool>,
}

#[derive(Clone, Copy)]
struct Rhythm {
    latest: u64,
    /// The time points between the last two that were taken.
    step: Option<u64>,
}

impl Schedule {
    /// `taken` is in the order of the acquisition. `None` if it is empty.
    pub fn of(taken: &[PlaneAddress]) -> Option<Self> {
        let last = *taken.last()?;
        let (mut rhythms, mut first_times) = (HashMap::<_, Rhythm>::new(), HashMap::new());
        for address in taken {
            let rhythm = Rhythm { latest: address.t, step: None };
            let rhythm = rhythms.entry(PlaneAddress { t: 0, ..*address }).or_insert(rhythm);
            if address.t > rhythm.latest {
                *rhythm = Rhythm { latest: address.t, step: Some(address.t - rhythm.latest) };
            }
            let first_time = first_times.entry(address.series).or_insert(address.t);
            *first_time = address.t.min(*first_time);
        }
        // Backwards, so that it is known what was taken after each plane.
        let (mut is_flat, mut later_planes, mut has_gone_on) =
            (HashMap::new(), HashMap::new(), false);
        for address in taken.iter().rev().filter(|it| (it.series, it.t) == (last.series, last.t)) {
            let planes = later_planes.entry(address.channel).or_insert(0u64);
            is_flat.insert(address.channel, address.z > 0 || *planes == 0 && has_gone_on);
            *planes += 1;
            has_gone_on |= *planes > 1;
        }
        // A stack may be taken from the top down, so two slices in any series outweigh that.
        let mut has_slice = HashSet::new();
        for address in rhythms.keys().filter(|it| !has_slice.insert((it.series, it.channel))) {
            is_flat.insert(address.channel, false);
        }
        Some(Self { rhythms, last, first_times, is_flat })
    }

    /// Whether a plane that is not there would have been taken, had the run gone on.
    pub fn was_due(&self, address: PlaneAddress) -> bool {
        let Some(&first_time) = self.first_times.get(&address.series) else {
            return address.t >= self.last.t;
        };
        match self.rhythms.get(&PlaneAddress { t: 0, ..address }) {
            _ if address.t < self.last.t => false,
            Some(rhythm) => self.next_times(*rhythm).is_some_and(|(next, step)| {
                address.t >= next && (address.t - next).is_multiple_of(step)
            }),
            // A time point that was finished shows all that the series takes.
            None if first_time < self.last.t || address.series != self.last.series => false,
            None => self.is_flat.get(&address.channel) != Some(&true),
        }
    }

    /// The time point up to which the run is known to have got, if its series has `times` of them.
    pub fn times_reached(&self, times: u64) -> u64 {
        let next_times = self.rhythms.values().filter_map(|rhythm| self.next_times(*rhythm));
        let is_unfinished = next_times.into_iter().any(|(next, _)| next < times);
        let latest = self.rhythms.values().map(|rhythm| rhythm.latest).max().unwrap_or(0);
        if is_unfinished { times.min(latest + 1) } else { times }
    }

    /// When a plane is due next, and at what step. `None` if the run has gone on without it.
    fn next_times(&self, Rhythm { latest, step }: Rhythm) -> Option<(u64, u64)> {
        let step = step.unwrap_or(1);
        Some((latest + step, step)).filter(|&(next, _)| next >= self.last.t)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Planes are written as four digits: series, channel, z and t.
    fn addresses(text: &str) -> Vec<PlaneAddress> {
        let address = |digits: &str| {
            let [series, channel, z, t] =
                [0, 1, 2, 3].map(|at| (digits.as_bytes()[at] - b'0').into());
            PlaneAddress { series: series as usize, channel, z, t }
        };
        text.split_whitespace().map(address).collect()
    }

    #[test]
    fn the_planes_that_are_there_tell_which_others_were_due() {
        for (taken, never_meant, due) in [
            // The second channel skips every other time point.
            ("0000 0100 0001 0002 0102 0003", "0101 0103", ""),
            ("0000 0100 0001 0002 0102 0003 0004", "0101 0103 0105", "0104 0005"),
            ("0000 0100 0001 0002 0003", "0101 0102 0103", ""),
            // It has no z-stack.
            ("0000 0010 0110 0020 0001 0011 0111 0021", "0100 0120 0101 0121", ""),
            ("0000 0010 0110 0020 0001", "0101 0121", "0011 0111 0021"),
            ("0000 0010 0020 0110", "0100 0120", ""),
            ("0000 0100 0010 0020", "0110 0120", ""),
            // The run stops within its first time point.
            ("0000 0010 0020 0100", "", "0110 0120"),
            ("0000 0100 0010", "", "0110 0020 0120"),
            ("0000 0010 1000", "", "1010 2000"),
            ("0010 0000 1010", "", "1000"),
            // It stops between two positions, or in the second one's own time-lapse.
            ("0000 1000 0001 1001 0002", "", "1002"),
            ("0000 0001 0002 0003 1000 1001", "", "1002 1003"),
        ] {
            let schedule = Schedule::of(&addresses(taken)).unwrap();
            let verdicts =
                |text| Vec::from_iter(addresses(text).iter().map(|it| schedule.was_due(*it)));
            assert!(!verdicts(never_meant).contains(&true), "{taken}");
            assert!(!verdicts(due).contains(&false), "{taken}");
        }
    }
}
