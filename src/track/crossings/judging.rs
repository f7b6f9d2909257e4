//! What it means for the total when an object, or a whole series, is seen no more.

use super::doubts::Doubts;
use super::point::Point;
use super::trajectory::Trajectory;
use super::{Crossings, MAX_GAP};

impl Crossings {
    /// All doubts, if no frame were to follow.
    pub(super) fn judge_end(&self) -> Doubts {
        let mut doubts = self.doubts.clone();
        // Gaps are judged last, when most is known about the speeds and the view.
        for (missing, &gaps) in (1..).zip(&self.gaps) {
            if self.is_wide(missing) {
                doubts.wide_gaps.add(gaps);
            }
        }
        self.judge_uncounted_ends(&mut doubts);
        for track in &self.tracks {
            if track.elapsed > 0.0 {
                self.judge_loss(track, &mut doubts);
            } else if track.is_trusted() || !track.is_counted {
                self.judge_path(track, &mut doubts);
            }
        }
        doubts
    }

    /// Whether an object could pass unnoticed while so many frames are missing. It must be seen on
    /// both sides of the line.
    fn is_wide(&self, missing: u64) -> bool {
        let narrower_side = self.bounds.depth(false).min(self.bounds.depth(true));
        match missing {
            0 => false,
            1..=MAX_GAP => {
                narrower_side > 0.0 && self.flow.top_speed * (missing + 1) as f64 > narrower_side
            }
            _ => true,
        }
    }

    /// No gap is bridged that has counted frames on only one side.
    fn judge_uncounted_ends(&self, doubts: &mut Doubts) {
        let Some(start) = self.start else { return };
        let Some([first, last]) = self.counted else { return doubts.uncounted_ends.note(start) };
        if self.is_wide(first.saturating_sub(start)) {
            doubts.uncounted_ends.note(start);
        }
        let missing = self.end.saturating_sub(last);
        let is_due = |track: &Trajectory| {
            track.is_under_way()
                && track.would_cross_at(track.expected() + track.velocity * missing as f64)
        };
        if self.is_wide(missing) || missing > 0 && self.tracks.iter().any(is_due) {
            doubts.uncounted_ends.note(last + 1);
        }
    }

    pub(super) fn judge_loss(&self, track: &Trajectory, doubts: &mut Doubts) {
        let last_seen = self.last_seen(track);
        if track.may_have_leapt && !self.is_at_outlet(track.position) {
            doubts.long_steps.note(last_seen);
        } else if track.is_under_way() && track.would_cross_at(track.expected()) {
            doubts.lost_at_line.note(last_seen);
        } else if track.is_given_up() && self.was_bound_for_line(track) {
            doubts.lost_on_the_way.note(last_seen);
        } else {
            self.judge_path(track, doubts);
        }
    }

    /// Judges what was seen of an object, whether or not it is still there.
    fn judge_path(&self, track: &Trajectory, doubts: &mut Doubts) {
        let last_seen = self.last_seen(track);
        if track.is_crossing_unproven() {
            let kind = if track.is_trusted() { &mut doubts.hops } else { &mut doubts.glimpses };
            return kind.note(last_seen);
        }
        let (Some(start), Some([first, _])) = (self.start, self.counted) else { return };
        let first_seen = last_seen.saturating_sub(track.age as u64);
        if track.began_past_line(first_seen.saturating_sub(start) as f64)
            && self.bounds.meets_line(track.origin, track.path(), track.slack())
        {
            if first_seen != first {
                doubts.found_past_line.note(first_seen);
            } else if !self.is_wide(first.saturating_sub(start)) {
                doubts.uncounted_ends.note(start);
            }
        }
    }

    fn last_seen(&self, track: &Trajectory) -> u64 {
        self.counted.map_or(0, |[_, last]| last.saturating_sub(track.elapsed as u64))
    }

    /// One that is lost near the edge of the view has time to be found again, unless another
    /// object has taken it along.
    fn was_bound_for_line(&self, track: &Trajectory) -> bool {
        let (position, path) = (track.position, track.path());
        let is_near = 2.0 * position.along.abs() <= self.bounds.depth(position.side());
        let is_approaching = !track.is_counted && path.along * position.along < 0.0;
        is_approaching
            && match track.clump {
                Some(_) => track.has_travelled,
                None => {
                    track.is_under_way()
                        && is_near
                        && self.bounds.meets_line(position, path, track.slack())
                }
            }
    }

    /// Whether the flow takes objects out of view here.
    fn is_at_outlet(&self, position: Point) -> bool {
        let to_edge = self.bounds.depth(position.side()) - position.along.abs();
        to_edge <= 2.0 * self.max_step
            && self.flow.at(position).is_some_and(|flow| flow.along * position.along > 0.0)
    }
}
