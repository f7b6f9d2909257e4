//! A log of any length as at most a thousand bins, which lose no peak and no gap.

use crate::result::Status;

/// About one for each pixel of a chart.
const MOST_BINS: usize = 1000;

/// The least, the greatest and the mean of some numbers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Spread {
    pub least: f64,
    pub most: f64,
    pub sum: f64,
    pub count: u64,
}

impl Spread {
    pub const NONE: Self =
        Self { least: f64::INFINITY, most: f64::NEG_INFINITY, sum: 0.0, count: 0 };

    pub fn of(value: Option<f64>) -> Self {
        value.map_or(Self::NONE, |value| Self { least: value, most: value, sum: value, count: 1 })
    }

    pub fn add(&mut self, value: Option<f64>) {
        self.merge(&Self::of(value));
    }

    pub fn merge(&mut self, other: &Self) {
        (self.least, self.most) = (self.least.min(other.least), self.most.max(other.most));
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

/// Why frames have no counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum GapKind {
    Lost,
    Dropped,
    Bad,
    /// The log has no row for them: it was filtered, or joined from too few parts.
    Missing,
}

impl GapKind {
    pub const ALL: [Self; 4] = [Self::Lost, Self::Dropped, Self::Bad, Self::Missing];

    pub fn of(status: Status) -> Option<Self> {
        match status {
            Status::Ok => None,
            Status::Lost => Some(Self::Lost),
            Status::Dropped => Some(Self::Dropped),
            Status::Bad => Some(Self::Bad),
        }
    }

    pub fn name(self) -> &'static str {
        ["lost", "dropped", "bad", "not in the log"][self as usize]
    }
}

/// Which kinds of gap there are somewhere.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct GapKinds(u8);

impl GapKinds {
    pub fn add(&mut self, gap: GapKind) {
        self.0 |= 1 << gap as u8;
    }

    pub fn has(self, gap: GapKind) -> bool {
        self.0 >> gap as u8 & 1 == 1
    }

    pub fn any(self) -> bool {
        self.0 != 0
    }
}

/// Counted frames that follow each other. Places are frame numbers or seconds.
pub(super) struct Bin {
    pub first: f64,
    pub last: f64,
    /// Between the bin before and this one.
    pub gaps_before: GapKinds,
    pub gaps_inside: GapKinds,
    /// One for each column that is plotted.
    pub columns: Vec<Spread>,
}

pub(super) struct Timeline {
    pub bins: Vec<Bin>,
    /// After the last bin.
    pub gaps_after: GapKinds,
    /// The places of all rows, counted or not.
    pub span: Spread,
    /// Where each revision of the settings began.
    pub revisions: Vec<(f64, u64)>,
    /// Bins lie in cells of this width, which doubles whenever there are too many.
    width: f64,
}

impl Timeline {
    /// `resolution` is the least step from one place to the next.
    pub fn new(resolution: f64) -> Self {
        Self {
            bins: Vec::new(),
            gaps_after: GapKinds::default(),
            span: Spread::NONE,
            revisions: Vec::new(),
            width: resolution,
        }
    }

    pub fn add_gap(&mut self, gap: GapKind, place: Option<f64>) {
        self.gaps_after.add(gap);
        self.span.add(place);
    }

    /// `place` is not below any earlier one.
    pub fn add(&mut self, place: f64, values: impl ExactSizeIterator<Item = Option<f64>>) {
        self.span.add(Some(place));
        let gaps = std::mem::take(&mut self.gaps_after);
        let width = self.width;
        match self.bins.last_mut() {
            Some(last) if is_same_cell(last.first, place, width) => {
                last.last = place;
                last.gaps_inside.0 |= gaps.0;
                last.columns.iter_mut().zip(values).for_each(|(spread, value)| spread.add(value));
            }
            _ => {
                let mut columns = vec![Spread::NONE; values.len()];
                columns.iter_mut().zip(values).for_each(|(spread, value)| spread.add(value));
                let (first, last, gaps_inside) = (place, place, GapKinds::default());
                self.bins.push(Bin { first, last, gaps_before: gaps, gaps_inside, columns });
            }
        }
        while self.bins.len() > MOST_BINS {
            self.coarsen();
        }
    }

    fn coarsen(&mut self) {
        self.width *= 2.0;
        self.bins.dedup_by(|next, kept| {
            let joins = is_same_cell(kept.first, next.first, self.width);
            if joins {
                kept.last = next.last;
                kept.gaps_inside.0 |= next.gaps_before.0 | next.gaps_inside.0;
                kept.columns.iter_mut().zip(&next.columns).for_each(|(own, more)| own.merge(more));
            }
            joins
        });
    }

    /// Whether any bin stands for several frames.
    pub fn is_reduced(&self) -> bool {
        self.bins.iter().flat_map(|bin| &bin.columns).any(|spread| spread.count > 1)
    }
}

fn is_same_cell(a: f64, b: f64, width: f64) -> bool {
    (a / width).floor() == (b / width).floor()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_peak_and_one_gap_among_many_frames_keep_their_places() {
        let mut timeline = Timeline::new(1.0);
        for frame in 0..100_000 {
            match frame {
                70_001 => timeline.add_gap(GapKind::Bad, None),
                _ => timeline.add(frame.into(), [Some(f64::from(frame == 31_337))].into_iter()),
            }
        }
        let bins = &timeline.bins;
        assert!((MOST_BINS / 2..=MOST_BINS).contains(&bins.len()));
        assert_eq!(bins.iter().map(|it| it.columns[0].count).sum::<u64>(), 99_999);
        for bin in bins {
            let holds = |frame: f64| (bin.first..=bin.last).contains(&frame);
            assert_eq!(bin.columns[0].most == 1.0, holds(31_337.0));
            assert_eq!(bin.gaps_inside.has(GapKind::Bad), holds(70_001.0));
        }
    }
}
