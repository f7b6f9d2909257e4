//! Draws each track's tail and number on an overlay.

use crate::frame::Extent;
use crate::result::Tail;

const TAIL: [u8; 3] = [0, 255, 255];
const NUMBER: [u8; 3] = [255, 255, 0];
/// Each digit in three columns and five rows: an octal digit for each row, from the top.
const DIGITS: [u16; 10] =
    [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717];

/// In a stack, a track is drawn on the plane where its cell is now.
pub(super) fn draw(tails: &[Tail], extent: Extent, pixels: &mut [[u8; 3]]) {
    // Larger frames are looked at from further away.
    let dot = (extent.width.min(extent.height) / 500 + 1) as i64;
    for tail in tails {
        let places = Vec::from_iter(tail.places.iter().map(|it| it.map(|at| at.round() as i64)));
        let Some(&[x, y, z]) = places.last() else { continue };
        let mut set = |x: i64, y: i64, color| {
            if let Some(point) = extent.step((0, 0, 0), [x, y, z].map(|at| at as i32)) {
                pixels[extent.index(point)] = color;
            }
        };
        for pair in places.windows(2) {
            let (from, way) = (pair[0], [0, 1].map(|axis| pair[1][axis] - pair[0][axis]));
            let len = way[0].abs().max(way[1].abs()).max(1);
            (0..=len)
                .for_each(|at| set(from[0] + way[0] * at / len, from[1] + way[1] * at / len, TAIL));
        }
        let digits = tail.track.to_string().into_bytes();
        let (width, height) = (dot * (4 * digits.len() as i64 + 1), dot * 7);
        // It stands up and to the right of the centre, on black, unless the picture ends there.
        let left = (x + 3).min(extent.width as i64 - width).max(0);
        let top = (y - 2 - height).max(0);
        for (across, down) in (0..height).flat_map(|down| (0..width).map(move |it| (it, down))) {
            let (column, row) = (across / dot, down / dot);
            let is_set = column % 4 > 0 && (1..=5).contains(&row) && {
                let digit = DIGITS[usize::from(digits[column as usize / 4] - b'0')];
                digit >> (3 * (5 - row) + 3 - column % 4) & 1 == 1
            };
            set(left + across, top + down, if is_set { NUMBER } else { [0; 3] });
        }
    }
}
