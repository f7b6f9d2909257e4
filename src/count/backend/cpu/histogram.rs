//! Histograms of keys.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::bands::Bands;
use super::load::for_each_row;
use crate::count::plan::{Program, Select};
use crate::frame::{Frame, Plane};

const MOST_BINS: usize = 1 << 16;

thread_local! {
    /// All zero between uses.
    static SPARE: RefCell<Vec<[u32; 2]>> = RefCell::default();
}

/// Neighbours are often equal, and adding to the same count twice in a row stalls. So keys take
/// turns between two counts.
pub(super) struct Counts<'a> {
    pairs: &'a mut [[u32; 2]; MOST_BINS],
    keys: usize,
}

impl Counts<'_> {
    #[inline]
    pub fn add(&mut self, keys: &[u16]) {
        self.keys += keys.len();
        let (groups, rest) = keys.as_chunks::<8>();
        for group in groups {
            for (turn, &key) in group.iter().enumerate() {
                self.pairs[usize::from(key)][turn % 2] += 1;
            }
        }
        rest.iter().for_each(|&key| self.pairs[usize::from(key)][0] += 1);
    }
}

/// Has `add` count each band of `rows`. The histogram may end soon after its greatest key.
fn in_bands(
    bands: &Bands<'_>,
    rows: usize,
    add: impl Fn(Range<usize>, &mut Counts<'_>) + Sync,
) -> Vec<u32> {
    let parts = bands.map(rows, |rows| {
        let mut pairs = SPARE.take();
        pairs.resize(MOST_BINS, [0; 2]);
        let mut added =
            Counts { pairs: pairs.first_chunk_mut().expect("it has just been sized"), keys: 0 };
        add(rows, &mut added);
        // Most cameras use few of the bins, and the rest need not be added up or cleared.
        let (mut counts, mut left) = (Vec::new(), added.keys);
        while left > 0 {
            let start = counts.len();
            counts.extend(
                pairs[start..][..256]
                    .iter_mut()
                    .map(|pair| std::mem::take(pair).iter().sum::<u32>()),
            );
            left -= counts[start..].iter().sum::<u32>() as usize;
        }
        SPARE.set(pairs);
        counts
    });
    let mut total = vec![0; parts.iter().map(Vec::len).max().unwrap_or(0)];
    for counts in &parts {
        total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    total
}

pub(super) fn of_plane(bands: &Bands<'_>, plane: &Plane) -> Vec<u32> {
    let add = |rows: Range<usize>, counts: &mut Counts<'_>| {
        rows.for_each(|row| counts.add(plane.row(row)));
    };
    in_bands(bands, plane.extent.rows(), add)
}

/// That of the plane which `select` would extract.
pub(super) fn of_frame(
    bands: &Bands<'_>,
    frame: &Frame,
    program: &Program,
    select: Select,
) -> Vec<u32> {
    let add = |rows: Range<usize>, counts: &mut Counts<'_>| {
        for_each_row(bands.level, frame, program, select, rows, |keys| counts.add(keys));
    };
    in_bands(bands, program.extent().rows(), add)
}

/// The greatest key in these rows of the window, and how many pixels there have it.
pub(crate) fn brightest(
    frame: &Frame,
    program: &Program,
    select: Select,
    rows: impl Iterator<Item = usize>,
) -> (u32, usize) {
    let (level, mut most, mut count) = (Level::new(), 0, 0);
    for_each_row(level, frame, program, select, rows, |keys| {
        dispatch!(level, _ => {
            let own = keys.iter().fold(0, |most, &key| key.max(most));
            if own > most {
                (most, count) = (own, 0);
            }
            if own == most {
                count += usize::from(keys.iter().fold(0_u16, |count, &key| count.wrapping_add((key == own).into())));
            }
        });
    });
    (most.into(), count)
}
