//! Finds the frames that went missing, from the numbers that the driver gives to the others.

use std::time::Instant;

/// No supported camera is faster, so a longer jump than this rate allows is no count of frames.
const MOST_FRAMES_A_SECOND: f64 = 20_000.0;
/// Allows for stamps that are coarse, or that tell when a frame was fetched.
const STAMP_SLACK_S: f64 = 1.0;
/// Drivers that do count may repeat a number now and then, also at the start.
const REPEATS_OF_NO_COUNT: u32 = 4;

/// The numbering of one stream. Each new stream counts afresh.
#[derive(Default)]
pub(super) struct Sequence {
    latest: Option<(u32, Instant)>,
    /// How many frames have repeated the latest number.
    repeats: u32,
    has_advanced: bool,
}

/// What lies between a frame and the one before.
#[derive(Debug, PartialEq)]
pub(super) enum SequenceStep {
    Missing(u64),
    /// The number has stood still from the start: this driver does not count.
    Uncounted,
    /// The number went back or leapt, so nobody knows how many frames are missing.
    Broken,
}

impl Sequence {
    pub fn step(&mut self, number: u32, time: Instant) -> SequenceStep {
        let Some((before, then)) = self.latest.replace((number, time)) else {
            return SequenceStep::Missing(0);
        };
        let seconds = time.saturating_duration_since(then).as_secs_f64() + STAMP_SLACK_S;
        let longest = (seconds * MOST_FRAMES_A_SECOND).min(i32::MAX.into());
        let advance = number.wrapping_sub(before);
        if advance == 0 {
            self.repeats = self.repeats.saturating_add(1);
            let is_uncounted = !self.has_advanced && self.repeats >= REPEATS_OF_NO_COUNT;
            return if is_uncounted { SequenceStep::Uncounted } else { SequenceStep::Missing(0) };
        }
        self.has_advanced = true;
        // Frames that repeated a number did arrive, so they stand for numbers that are passed over.
        let missing = (advance - 1).saturating_sub(std::mem::take(&mut self.repeats));
        if f64::from(advance) <= longest {
            SequenceStep::Missing(missing.into())
        } else {
            SequenceStep::Broken
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(from: u32, to: u32) -> SequenceStep {
        let (mut sequence, now) = (Sequence::default(), Instant::now());
        assert_eq!(sequence.step(from, now), SequenceStep::Missing(0));
        sequence.step(to, now)
    }

    #[test]
    fn gaps_are_counted_across_the_wrap() {
        assert_eq!(step(7, 8), SequenceStep::Missing(0));
        assert_eq!(step(7, 11), SequenceStep::Missing(3));
        assert_eq!(step(u32::MAX, 0), SequenceStep::Missing(0));
        assert_eq!(step(u32::MAX - 1, 2), SequenceStep::Missing(3));
    }

    #[test]
    fn a_restart_is_not_taken_for_millions_of_lost_frames() {
        assert_eq!(step(500, 0), SequenceStep::Broken);
        assert_eq!(step(4_000_000_000, 0), SequenceStep::Broken);
    }

    #[test]
    fn only_a_number_that_never_moved_is_no_count() {
        use SequenceStep::{Missing, Uncounted};
        let steps = |numbers: &[u32]| {
            let (mut sequence, now) = (Sequence::default(), Instant::now());
            let steps = numbers.iter().map(|&number| sequence.step(number, now));
            steps.filter(|step| *step != Missing(0)).collect::<Vec<_>>()
        };
        assert_eq!(steps(&[0, 0, 0, 0, 0]), [Uncounted]);
        assert_eq!(steps(&[0, 0, 1, 45]), [Missing(43)]);
        assert_eq!(steps(&[0, 1, 1, 1, 1, 1, 1, 2]), []);
        assert_eq!(steps(&[0, 1, 1, 3, 3, 7]), [Missing(2)]);
    }
}
