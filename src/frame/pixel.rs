//! Reads single pixels, plainly. This defines what the fast row loaders must give.

use super::{Layout, Model};

/// A frame's bytes together with their layout.
#[derive(Clone, Copy)]
pub(crate) struct Pixels<'a> {
    pub layout: &'a Layout,
    pub bytes: &'a [u8],
}

impl Pixels<'_> {
    /// The key (see [`Sample`](super::Sample)) of one stored sample.
    #[inline]
    pub fn key(&self, x: usize, y: usize, z: usize, channel: usize) -> u32 {
        let at = &self.bytes[self.layout.offset(x, y, z, channel)..];
        if let Some(packing) = self.layout.bit_packing {
            return packing.value(at, x).into();
        }
        let stored = match self.layout.sample.bytes() {
            1 => at[0].into(),
            2 => u16::from_le_bytes([at[0], at[1]]).into(),
            _ => u32::from_le_bytes([at[0], at[1], at[2], at[3]]),
        };
        self.layout.sample.key(stored)
    }

    /// The keys of a pixel's red, green and blue. A grey pixel has all three alike.
    #[inline]
    pub fn color(&self, x: usize, y: usize, z: usize) -> [u32; 3] {
        match &self.layout.model {
            Model::Gray | Model::Channels(_) => [self.key(x, y, z, 0); 3],
            Model::Rgb => [0, 1, 2].map(|channel| self.key(x, y, z, channel)),
            Model::Bayer { red_x, red_y } => {
                self.demosaic(x, y, z, x % 2 == *red_x, y % 2 == *red_y)
            }
            Model::Yuv(chroma) => {
                let offset = chroma.offset(x, y) + z as isize * self.layout.plane_stride;
                let [u, v] = [chroma.u_origin, chroma.v_origin]
                    .map(|origin| self.bytes[origin.wrapping_add_signed(offset)]);
                chroma.matrix.rgb(self.key(x, y, z, 0) as u8, u, v).map(u32::from)
            }
        }
    }

    /// Bilinear: a missing colour is the rounded mean of its nearest samples.
    fn demosaic(&self, x: usize, y: usize, z: usize, red_column: bool, red_row: bool) -> [u32; 3] {
        let [left, right] = mirrored_neighbours(x, self.layout.width);
        let [up, down] = mirrored_neighbours(y, self.layout.height);
        let mean = |places: &[(usize, usize)]| {
            let count = places.len() as u32;
            (places.iter().map(|&(x, y)| self.key(x, y, z, 0)).sum::<u32>() + count / 2) / count
        };
        let own = self.key(x, y, z, 0);
        let across = mean(&[(left, y), (right, y)]);
        let along = mean(&[(x, up), (x, down)]);
        let sides = mean(&[(left, y), (right, y), (x, up), (x, down)]);
        let corners = mean(&[(left, up), (right, up), (left, down), (right, down)]);
        match (red_row, red_column) {
            (true, true) => [own, sides, corners],
            (true, false) => [across, own, along],
            (false, true) => [along, own, across],
            (false, false) => [corners, sides, own],
        }
    }
}

/// The places before and after `at`. Mirroring at the edges keeps a mosaic's colours in step.
pub(crate) fn mirrored_neighbours(at: usize, len: usize) -> [usize; 2] {
    let before = if at > 0 { at - 1 } else { 1.min(len - 1) };
    [before, if at + 1 < len { at + 1 } else { before }]
}
