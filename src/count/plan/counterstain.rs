//! Which colour a model looks at, where `channel` does not say.
//!
//! The brightest colour of each pixel shows nuclei of any colour, but also every other stain. So a
//! frame that has both something blue and something that is not is taken to have blue nuclei.

use crate::frame::{Frame, Window};

/// The frame is judged by a grid of this many pixels each way.
const GRID_SIDE: usize = 96;

pub(super) fn has_blue_counterstain(frame: &Frame, window: &Window) -> bool {
    let place = |index: usize, len: usize| (2 * index + 1) * len / (2 * GRID_SIDE);
    let colors = (0..GRID_SIDE * GRID_SIDE).map(|index| {
        let (x, y) =
            (place(index % GRID_SIDE, window.width), place(index / GRID_SIDE, window.height));
        frame.pixels().color(window.left + x, window.top + y, 0)
    });
    let (blues, others): (Vec<_>, Vec<_>) =
        colors.map(|[red, green, blue]| (blue, red.max(green).saturating_sub(blue))).unzip();
    let (blue, other) = (contrast(blues), contrast(others));
    // A green or red stain shows a little in blue too, in a colour camera and in a JPEG file.
    4 * blue > other && 8 * other > blue
}

/// How far the brightest values lie above the background.
fn contrast(mut keys: Vec<u32>) -> u32 {
    let len = keys.len();
    let low = *keys.select_nth_unstable(len / 10).1;
    *keys.select_nth_unstable(len - len / 500).1 - low
}
