//! An object's perimeter, as ImageJ measures it.

use super::canvas::Canvas;

/// The outer outline of an object along its pixels' edges.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Outline {
    /// Its length along x and along y.
    edges: [u32; 2],
    /// How many corners a straight line would cut off.
    corners: u32,
}

impl Outline {
    /// `first` is the cell of the object's first pixel. With `rank` 1, pixels that touch only at
    /// a corner are apart.
    pub fn trace(labels: &Canvas<'_>, first: usize, rank: u32) -> Self {
        let (label, stride) = (labels.cells[first], labels.stride as isize);
        // A vertex goes by the cell that lies below it and to its right. For left, down, right and
        // up: the step to the next vertex, and the pixel then ahead on the object's side.
        let headings = [(-1, -1), (stride, 0), (1, -stride), (-stride, -stride - 1)];
        let is_inside = |vertex: usize, heading: usize| {
            labels.cells[vertex.wrapping_add_signed(headings[heading % 4].1)] == label
        };
        let start = first + labels.cells[first..].iter().take_while(|&&cell| cell == label).count();

        let mut outline = Self { edges: [0; 2], corners: 1 };
        let (mut vertex, mut heading, mut side, mut was_corner) = (start, 0, 0, true);
        loop {
            vertex = vertex.wrapping_add_signed(headings[heading].0);
            outline.edges[heading % 2] += 1;
            side += 1;
            if vertex == start {
                return outline;
            }
            let (ahead, beyond) = (is_inside(vertex, heading), is_inside(vertex, heading + 3));
            let turn = match (ahead, beyond) {
                (true, false) => continue,
                (_, true) if ahead || rank > 1 => 3,
                _ => 1,
            };
            was_corner = side > 1 || !was_corner;
            outline.corners += u32::from(was_corner);
            (heading, side) = ((heading + turn) % 4, 0);
        }
    }

    /// In the unit of a pixel's width and height.
    pub fn length(&self, [width, height]: [f64; 2]) -> f64 {
        let along_edges = f64::from(self.edges[0]) * width + f64::from(self.edges[1]) * height;
        along_edges - f64::from(self.corners) * (width + height - width.hypot(height))
    }
}
