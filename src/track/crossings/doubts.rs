//! What makes a total uncertain.

/// How often something happened, and in which frame it first did.
#[derive(Clone, Copy, Default)]
pub(super) struct Incidents {
    count: u64,
    first_frame: u64,
}

impl Incidents {
    pub fn note(&mut self, frame: u64) {
        self.add(Self { count: 1, first_frame: frame });
    }

    pub fn add(&mut self, other: Self) {
        if other.count > 0 && (self.count == 0 || other.first_frame < self.first_frame) {
            self.first_frame = other.first_frame;
        }
        self.count += other.count;
    }

    fn sentence(&self, what: &str, advice: &str) -> Option<String> {
        let when = match self.count {
            0 => return None,
            1 => format!("once, near frame {}", self.first_frame),
            count => format!("{count} times, first near frame {}", self.first_frame),
        };
        Some(format!("{what} ({when}). {advice}."))
    }
}

#[derive(Clone, Default)]
pub(super) struct Doubts {
    pub wide_gaps: Incidents,
    pub uncounted_ends: Incidents,
    pub long_steps: Incidents,
    pub lost_at_line: Incidents,
    pub lost_on_the_way: Incidents,
    pub found_past_line: Incidents,
    pub glimpses: Incidents,
    pub hops: Incidents,
    pub crowds: Incidents,
}

impl Doubts {
    pub fn sentences(&self, max_step: f64) -> Vec<String> {
        let sentences = [
            self.wide_gaps.sentence(
                "A gap in the frames was too wide to follow objects across",
                "Those that crossed the line meanwhile may be missing from the total",
            ),
            self.uncounted_ends.sentence(
                "Frames at the start or end of the run, or of a series, were not counted",
                "Objects that crossed the line meanwhile may be missing from the total",
            ),
            self.long_steps.sentence(
                "An object vanished on one side of the line as a similar one appeared on the other",
                &format!(
                    "If objects move more than {max_step} pixels a frame, the total is too low: \
                     raise --max-step or the frame rate. If these are specks, raise --min-size"
                ),
            ),
            self.lost_at_line.sentence(
                "An object was seen on only one side of the line, and close to it",
                "The total may be too low: put the line where objects are clear and apart, and \
                 check --max-step",
            ),
            self.lost_on_the_way.sentence(
                "An object was lost on its way to the line",
                "If it crossed unseen or stuck to another, the total is too low: check that \
                 objects are found all along the channel",
            ),
            self.found_past_line.sentence(
                "An object was first seen past the line, moving away from it",
                "If it crossed unseen or stuck to another, the total is too low: check that \
                 objects are found all along the channel",
            ),
            self.glimpses.sentence(
                "An object was seen in only two frames, one on each side of the line",
                "It may have been two specks, so the total may be wrong: raise --min-size or the \
                 frame rate",
            ),
            self.hops.sentence(
                "An object jumped across the line and did not move on",
                "It may have been two specks that show in turn, so the total may be wrong: raise \
                 --min-size, or move the line away from dirt",
            ),
            self.crowds.sentence(
                "Too many objects were within one step of each other to tell them apart",
                "The total may be wrong: lower --max-step, raise --min-size or dilute the sample",
            ),
        ];
        sentences.into_iter().flatten().collect()
    }
}
