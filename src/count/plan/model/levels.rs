//! Turns a frame's keys into the levels that a model sees. `models/brightness.py` is the definition.
//!
//! The background is found locally, and the gain comes from a vote among the frame's edges. So a
//! speck, a border or a slab of glowing tissue changes the levels only where it lies. Both work on
//! cells of 8x8 pixels, and are interpolated between the cells' corners.

use super::{PIXEL, TOP_LEVEL};

/// The side of a cell, in pixels.
pub(crate) const CELL: usize = 8;
/// A span is the brightness of a bright nucleus. The greatest level is this many spans.
const HEADROOM: u32 = 3;
/// A span is at least this many keys, so that single steps of grey stay faint.
const LEAST_SPAN: u32 = 16;
/// The span of a plane without any edge, which keeps the steps of its shading fainter still.
const EDGELESS_SPAN: u32 = 64;
/// The radii of the two openings, in cells. No nucleus holds the wide one's square.
const WIDE: usize = 10;
const NARROW: usize = 3;

/// From keys to levels, so that neither the camera's gain nor its offset matters.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Normalize {
    /// Whether the nuclei are dark.
    pub invert: bool,
}

impl Normalize {
    /// What each key is combined with by an exclusive or.
    pub fn flip(self) -> u16 {
        if self.invert { u16::MAX } else { 0 }
    }

    /// The least share of a plane's span that the next plane has, in 1024ths. Deep planes may be far
    /// dimmer, but the haze beside a bright plane must stay faint. `spacing` is in 64ths of a pixel.
    pub fn share_of_next_plane(spacing: u32) -> u32 {
        /// Over this many pixels of depth, the span may fall by a factor of e.
        const REACH: u32 = 42;
        1024 * REACH * PIXEL / (REACH * PIXEL + spacing)
    }
}

/// What the 2x2 blocks of a cell show. One hot or dead pixel can set none of it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cell {
    /// The least of the blocks' second lowest keys.
    pub low: u16,
    /// The greatest of their lowest keys.
    pub high: u16,
    /// The sum of the gaps between their middle two keys.
    pub noise: u16,
}

impl Cell {
    pub const EMPTY: Self = Self { low: u16::MAX, high: 0, noise: 0 };

    #[inline(always)]
    pub fn of_block([a, b]: [u16; 2], [c, d]: [u16; 2]) -> Self {
        let (above, below) = (a.min(b), c.min(d));
        let (one, other) = (above.max(below), a.max(b).min(c.max(d)));
        Self { low: one.min(other), high: above.min(below), noise: one.abs_diff(other) }
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        let noise = self.noise.saturating_add(other.noise);
        Self { low: self.low.min(other.low), high: self.high.max(other.high), noise }
    }
}

/// The background and the gain at a corner of the cells, or a weighted sum of several.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Corner {
    pub ground: u32,
    /// In 65,536ths of a level for each key.
    pub gain: u32,
}

impl Corner {
    /// 16 times what lies at pixel `within` of a cell that reaches from this corner to the next.
    #[inline(always)]
    pub fn towards(self, next: Self, within: usize) -> Self {
        let part = 2 * within as u32 + 1;
        let mix = |own: u32, next: u32| {
            own.wrapping_mul(16_u32.wrapping_sub(part)).wrapping_add(next.wrapping_mul(part))
        };
        Self { ground: mix(self.ground, next.ground), gain: mix(self.gain, next.gain) }
    }

    /// The level of a key, once the corners have been interpolated along both axes.
    #[inline(always)]
    pub fn level(self, key: u16) -> u16 {
        let above = (u32::from(key) << 8).saturating_sub(self.ground);
        ((u64::from(above).wrapping_mul(u64::from(self.gain >> 8)) >> 24) as u32).min(TOP_LEVEL)
            as u16
    }
}

/// The corners of each plane, by row and column. `cells` has `columns` x `rows` for each plane.
/// It is inlined with its long loops, so that a caller may have them in wide vectors.
#[inline(always)]
pub(crate) fn corners(cells: &[Cell], [columns, rows]: [usize; 2], spacing: u32) -> Vec<Corner> {
    let (mut planes, mut corners) = (Vec::new(), Vec::new());
    for cells in cells.chunks(columns * rows) {
        planes.push(CellPlane::new(cells, columns));
    }
    let mut spans = Vec::from_iter(planes.iter().map(|plane| plane.span));
    let share = Normalize::share_of_next_plane(spacing);
    for _ in 0..2 {
        (1..spans.len()).for_each(|z| spans[z] = spans[z].max(spans[z - 1] * share / 1024));
        spans.reverse();
    }
    for (plane, span) in planes.iter().zip(spans) {
        plane.add_corners(span, &mut corners);
    }
    corners
}

struct CellPlane {
    high: Grid,
    /// The two openings of the cells' low keys.
    wide: Grid,
    narrow: Grid,
    span: u32,
}

impl CellPlane {
    #[inline(always)]
    fn new(cells: &[Cell], columns: usize) -> Self {
        let low = Grid { columns, keys: cells.iter().map(|cell| cell.low).collect() };
        let high = Grid { columns, keys: cells.iter().map(|cell| cell.high).collect() };
        let wide = low.opening(WIDE);
        let quiet_noise = |cell: &Cell| {
            let is_quiet = 4 * u32::from(cell.high.saturating_sub(cell.low)) <= cell.noise.into();
            if is_quiet { cell.noise } else { 0 }
        };
        let noise = rounded_median(cells.iter().map(quiet_noise));
        let least_span = noise.max(LEAST_SPAN);

        // Cells with an edge vote. The edge of a border or a tile is background, and has no vote.
        let ground = wide.around(1, u16::max);
        let edges = high.with(&low.with(&ground, u16::max), u16::saturating_sub);
        let bottom = low.around(1, u16::min).with(&ground, u16::max);
        let heights = high.around(1, u16::max).with(&bottom, u16::saturating_sub);
        let votes = heights.keys.iter().zip(&edges.keys);
        let votes = votes.map(|(&it, &edge)| if 2 * u32::from(edge) > least_span { it } else { 0 });
        let voted = rounded_median(votes) * 3 / 2;
        let span = least_span.max(if voted == 0 { EDGELESS_SPAN } else { voted });
        Self { high, wide, narrow: low.opening(NARROW), span }
    }

    #[inline(always)]
    fn add_corners(&self, span: u32, corners: &mut Vec<Corner>) {
        // What is wider than most nuclei and far brighter is lowered, so that nuclei on it show.
        let pedestal = u16::try_from(span * 3 / 2).unwrap_or(u16::MAX);
        let ground =
            self.wide.with(&self.narrow, |wide, narrow| wide.max(narrow.saturating_sub(pedestal)));
        // A cell that a black border reaches into has the ground of the field beside it.
        let ground =
            ground.with(&ground.around(1, u16::max), |own, near| if own > 0 { own } else { near });
        // The gain is turned down around whatever would still go beyond the greatest level.
        let heights = self.high.with(&ground.around(1, u16::max), u16::saturating_sub);
        let grounds = ground.at_corners(u16::max).into_iter().zip(ground.at_corners(u16::min));
        let gain_for = |height: u32| (TOP_LEVEL << 16) / height;
        let (usual_height, usual_gain) = (HEADROOM * span, gain_for(HEADROOM * span));
        let corner = |((highest, lowest), height): ((u16, u16), u16)| Corner {
            // On a steep slope the highest ground would cut off what lies there.
            ground: (highest - pedestal.min((highest - lowest) / 2) * lowest.min(1)).into(),
            gain: if u32::from(height) > usual_height {
                gain_for(height.into())
            } else {
                usual_gain
            },
        };
        corners.extend(grounds.zip(heights.at_corners(u16::max)).map(corner));
    }
}

/// The median of the values above 0, cut to its first five binary digits, or 0 of none.
#[inline(always)]
fn rounded_median(values: impl Iterator<Item = u16>) -> u32 {
    /// A float without this many of its last bits has five binary digits.
    const DROPPED: u32 = f32::MANTISSA_DIGITS - 5;
    const ONE: u32 = 1_f32.to_bits() >> DROPPED;
    let bin_of = |value| (f32::from(value).to_bits() >> DROPPED).saturating_sub(ONE - 1) as u16;
    // Most cells are alike, and adding to the same count twice in a row stalls.
    let mut counts = [[0; 8]; 16 * 16 + 1];
    for bins in Vec::from_iter(values.map(bin_of)).chunks(8) {
        bins.iter().enumerate().for_each(|(turn, &bin)| counts[usize::from(bin)][turn] += 1);
    }
    let mut counts = counts[1..].iter().map(|turns| turns.iter().sum::<u32>());
    let (middle, mut passed) = (counts.clone().sum::<u32>() / 2, 0);
    let bin = counts.position(|count| {
        passed += count;
        passed > middle
    });
    bin.map_or(0, |bin| f32::from_bits((bin as u32 + ONE) << DROPPED) as u32)
}

/// A key for each cell of a plane.
struct Grid {
    columns: usize,
    keys: Vec<u16>,
}

impl Grid {
    #[inline(always)]
    fn with(&self, other: &Self, combine: impl Fn(u16, u16) -> u16) -> Self {
        let keys = self.keys.iter().zip(&other.keys).map(|(&own, &other)| combine(own, other));
        Self { columns: self.columns, keys: keys.collect() }
    }

    /// What `pick` keeps of a window that reaches so far before and after each of `extra` more
    /// places than the grid has cells, along both axes. Beyond the edge, the edge's key repeats.
    #[inline(always)]
    fn windows(&self, [before, after, extra]: [usize; 3], pick: impl Fn(u16, u16) -> u16) -> Self {
        let (rows, side) = (self.keys.len() / self.columns, before + after + 1);
        let (columns, pitch) = (self.columns + extra, self.columns + extra + side - 1);
        let mut padded = Vec::with_capacity(pitch * (rows + extra + side - 1));
        for y in 0..rows + extra + side - 1 {
            let row =
                &self.keys[y.saturating_sub(before).min(rows - 1) * self.columns..][..self.columns];
            padded.resize(y * pitch + before, row[0]);
            padded.extend_from_slice(row);
            padded.resize((y + 1) * pitch, row[self.columns - 1]);
        }
        // Each pass joins two windows, first along the rows and then along the columns.
        let mut joined = padded.clone();
        for unit in [1, pitch] {
            let mut reach = 1;
            while reach < side {
                let shift = reach.min(side - reach);
                for (both, (&own, &next)) in
                    joined.iter_mut().zip(padded.iter().zip(&padded[shift * unit..]))
                {
                    *both = pick(own, next);
                }
                std::mem::swap(&mut padded, &mut joined);
                reach += shift;
            }
        }
        joined.clear();
        padded
            .chunks(pitch)
            .take(rows + extra)
            .for_each(|row| joined.extend_from_slice(&row[..columns]));
        Self { columns, keys: joined }
    }

    #[inline(always)]
    fn around(&self, radius: usize, pick: impl Fn(u16, u16) -> u16) -> Self {
        self.windows([radius, radius, 0], pick)
    }

    /// What `pick` keeps of the four cells that meet at each corner.
    #[inline(always)]
    fn at_corners(&self, pick: impl Fn(u16, u16) -> u16) -> Vec<u16> {
        self.windows([1, 0, 1], pick).keys
    }

    /// Only squares that lie wholly in the frame count, or it would remove nuclei in corners.
    #[inline(always)]
    fn opening(&self, radius: usize) -> Self {
        let (eroded, columns) = (self.around(radius, u16::min).keys, self.columns);
        let centre =
            |at: usize, len: usize| at.min(len.saturating_sub(radius + 1)).max(radius).min(len - 1);
        let (rows, mut keys) = (eroded.len() / columns, Vec::with_capacity(eroded.len()));
        let [left, right] = [0, columns].map(|x| centre(x, columns));
        for y in 0..rows {
            let row = &eroded[centre(y, rows) * columns..];
            keys.resize(y * columns + left, row[left]);
            keys.extend_from_slice(&row[left..right]);
            keys.resize((y + 1) * columns, row[right]);
        }
        Self { columns, keys }.around(radius, u16::max)
    }
}
