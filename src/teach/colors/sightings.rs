//! How often each colour is seen under a mask, and how often outside it.

use crate::count::plan::ColorTable;
use crate::frame::{Frame, Mask};

#[derive(Debug, Clone, Copy)]
pub(super) struct Seen {
    pub color: [u8; 3],
    pub marked: u64,
    pub background: u64,
}

impl Seen {
    /// Of all lists, that of these colours gets the fewest pixels wrong.
    pub fn belongs(&self) -> bool {
        self.marked >= self.background
    }
}

/// Each colour that occurs, once and in order.
pub(super) struct Sightings(Vec<Seen>);

impl Sightings {
    /// The image's values are shifted down by `shift`, as a run does it.
    pub fn count(image: &Frame, shift: u32, mask: &Mask) -> Self {
        let pixels = image.pixels();
        let mut keys = Vec::from_iter(mask.extent.points().map(|(x, y, z)| {
            let color = pixels.color(x, y, z).map(|level| (level >> shift).min(255) as u8);
            ColorTable::index(color) << 8 | u32::from(mask.get((x, y, z)))
        }));
        keys.sort_unstable();
        let seen = keys.chunk_by(|a, b| a >> 8 == b >> 8).map(|alike| {
            let [color @ .., _] = alike[0].to_be_bytes();
            let background = alike.partition_point(|key| key & 1 == 0);
            Seen { color, marked: (alike.len() - background) as u64, background: background as u64 }
        });
        Self(seen.collect())
    }

    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Vec::from_iter(parts.into_iter().flat_map(Self::iter));
        all.sort_by_key(|seen| seen.color);
        all.dedup_by(|next, kept| {
            let is_same = next.color == kept.color;
            if is_same {
                kept.marked += next.marked;
                kept.background += next.background;
            }
            is_same
        });
        Self(all)
    }

    pub fn iter(&self) -> impl Iterator<Item = Seen> + Clone {
        self.0.iter().copied()
    }
}

#[cfg(test)]
impl From<Vec<Seen>> for Sightings {
    fn from(seen: Vec<Seen>) -> Self {
        Self::sum([&Self(seen)])
    }
}
