//! Which colour a model looks at, where `channel` does not say.
//!
//! The brightest colour of each pixel shows nuclei of any colour, but also every other stain. So a
//! frame that has something blue is taken to have blue nuclei.

use crate::frame::{Frame, Window};

/// The frame is judged by a grid of this many pixels each way.
const GRID_SIDE: usize = 96;
/// The brightest few of them may be hot pixels.
const TOP_RANK: usize = GRID_SIDE * GRID_SIDE - 5;

pub(super) fn has_blue_counterstain(frame: &Frame, window: &Window) -> bool {
    let place = |index: usize, len: usize| (2 * index + 1) * len / (2 * GRID_SIDE);
    let color = |x: usize, y: usize| {
        frame
            .pixels()
            .color(window.left + x.min(window.width - 1), window.top + y, 0)
            .map(i64::from)
    };
    // White is not blue, and a colour camera sees a part of a green or red stain in blue.
    let blueness = |[red, green, blue]: [i64; 3]| blue - (red + green + red.min(green)) / 3;
    let (mut blues, mut others, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..GRID_SIDE * GRID_SIDE {
        let (x, y) =
            (place(index % GRID_SIDE, window.width), place(index / GRID_SIDE, window.height));
        let own = color(x, y);
        blues.push(blueness(own));
        others.push(own[0].max(own[1]));
        // Neighbours in a colour camera share their noise, so this looks one further.
        steps.push((blueness(own) - blueness(color(x + 2, y))).abs());
    }
    let len = blues.len();
    let at = |values: &mut [i64], rank: usize| *values.select_nth_unstable(rank).1;
    // A bright stain of another colour can make the background the bluest part of the frame.
    let blue = at(&mut blues, TOP_RANK) - at(&mut blues, len / 4).max(0);
    let other = at(&mut others, TOP_RANK) - at(&mut others, len / 4);
    // A JPEG file has faint blue fringes around other colours.
    blue > 4 * at(&mut steps, 3 * len / 4) + 3 && 10 * blue > other
}
