//! Turns a camera's frame ids into numbers that rise by one a frame.

/// The ids of GigE Vision 1 end here, and go on at 1. Others have 64 bits.
const LAST_SHORT_ID: u64 = 65_535;

#[derive(Default)]
pub(super) struct FrameIds {
    latest: Option<u64>,
    sequence: u32,
}

impl FrameIds {
    /// A frame whose id is unknown repeats the latest number.
    pub fn sequence(&mut self, id: Option<u64>) -> u32 {
        let advance = match (self.latest, id) {
            (_, None) => 0,
            (None, Some(_)) => 1,
            (Some(before), Some(id)) if (1..before).contains(&id) && before <= LAST_SHORT_ID => {
                LAST_SHORT_ID - before + id
            }
            (Some(before), Some(id)) => id.wrapping_sub(before),
        };
        self.latest = id.or(self.latest);
        self.sequence = self.sequence.wrapping_add(advance as u32);
        self.sequence
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_ids_skip_zero_and_long_ones_go_on() {
        let numbers = |ids: [Option<u64>; 3]| {
            let mut numbering = FrameIds::default();
            ids.map(|id| numbering.sequence(id))
        };
        assert_eq!(numbers([65_534, 65_535, 1].map(Some)), [1, 2, 3]);
        assert_eq!(numbers([65_533, 2, 3].map(Some)), [1, 5, 6]);
        assert_eq!(numbers([65_535, 65_536, 65_539].map(Some)), [1, 2, 5]);
        assert_eq!(numbers([Some(0), None, Some(2)]), [1, 1, 3]);
    }
}
