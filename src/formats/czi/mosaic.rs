//! Joins the subblocks of one CZI plane. Where tiles overlap the later one counts, and where there
//! is none the pixels are 0.

use super::subblock::{Decoded, Subblock};
use crate::error::Result;
use crate::formats::planes::{copy_samples, decode_in_order};

pub(super) struct Tile {
    pub subblock: Subblock,
    /// Where its top left pixel lies. The whole tile lies inside the mosaic.
    pub corner: [usize; 2],
    /// Which of the subblock's planes is meant.
    pub plane: usize,
}

pub(super) struct Mosaic {
    /// Width and height.
    pub size: [usize; 2],
    pub tiles: Vec<Tile>,
    /// For each plane to fill: 0, 1 or 2 for red, green or blue, or `None` for grey.
    pub colors: Vec<Option<usize>>,
}

impl Mosaic {
    pub fn read(&self, planes: &mut [u8]) -> Result<()> {
        // Most planes are one grey subblock, which needs no copy.
        if let ([Tile { subblock, .. }], [None]) = (&self.tiles[..], &self.colors[..])
            && (subblock.size, subblock.planes) == (self.size, 1)
        {
            let sections = subblock.sections()?;
            if !subblock.is_picture(&sections) && subblock.mask(&sections)?.is_none() {
                return subblock.unpack(&sections, planes);
            }
        }
        // Clearing waits for a first sound tile, so that a false size touches no memory.
        let mut is_cleared = false;
        decode_in_order(
            &self.tiles,
            |tile| tile.subblock.decode(),
            |tile, decoded| {
                if !std::mem::replace(&mut is_cleared, true) {
                    planes.fill(0);
                }
                let planes = planes.chunks_mut(planes.len() / self.colors.len());
                for (plane, &color) in planes.zip(&self.colors) {
                    self.paste(tile, &decoded, color, plane);
                }
            },
        )
    }

    fn paste(&self, tile: &Tile, decoded: &Decoded, color: Option<usize>, plane: &mut [u8]) {
        let size = tile.subblock.pixel_type.bytes_per_sample() as usize;
        let sample = color.map_or(0, |color| if decoded.is_blue_first { 2 - color } else { color });
        let (stride, [left, top]) = (decoded.samples * size, tile.corner);
        let [width, height] = [0, 1].map(|axis| decoded.size[axis].min(tile.subblock.size[axis]));
        for y in 0..height {
            let row = (tile.plane * decoded.size[1] + y) * decoded.size[0];
            let source = &decoded.bytes[row * stride + sample * size..];
            let target = &mut plane[((top + y) * self.size[0] + left) * size..][..width * size];
            let Some(mask) = &decoded.mask else {
                copy_samples(source, stride, size, target);
                continue;
            };
            for x in (0..width).filter(|&x| mask.is_valid(x as u32, y as u32)) {
                target[x * size..][..size].copy_from_slice(&source[x * stride..][..size]);
            }
        }
    }
}
