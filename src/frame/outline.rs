//! An object's perimeter, as ImageJ measures it. `kernels/measure.cl` does the same.

/// The outer outline of an object along its pixels' edges.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Outline {
    /// Its length along x and along y.
    pub edges: [u32; 2],
    /// How many corners a straight line would cut off.
    pub corners: u32,
}

impl Outline {
    /// `first` is the object's first pixel, and `is_inside` is asked about pixels up to one beyond
    /// the object. With `rank` 1, pixels that touch only at a corner are apart.
    #[inline]
    pub fn trace(first: [i32; 2], rank: u32, is_inside: impl Fn(i32, i32) -> bool) -> Self {
        Self::trace_turns(first, rank, is_inside, drop)
    }

    /// The same, and tells `on_turn` each corner of the pixels' edges at which the outline turns.
    #[inline]
    pub fn trace_turns(
        first: [i32; 2],
        rank: u32,
        is_inside: impl Fn(i32, i32) -> bool,
        mut on_turn: impl FnMut([i32; 2]),
    ) -> Self {
        // A vertex goes by the pixel that lies below it and to its right. For left, down, right and
        // up: the step to the next vertex, and to the pixel then ahead on the object's side.
        const STEPS: [[i32; 2]; 4] = [[-1, 0], [0, 1], [1, 0], [0, -1]];
        const AHEAD: [[i32; 2]; 4] = [[-1, 0], [0, 0], [0, -1], [-1, -1]];
        let is_ahead = |[x, y]: [i32; 2], heading: usize| {
            is_inside(x + AHEAD[heading % 4][0], y + AHEAD[heading % 4][1])
        };
        let mut start = first;
        while is_inside(start[0], start[1]) {
            start[0] += 1;
        }

        let mut outline = Self { edges: [0; 2], corners: 1 };
        let (mut vertex, mut heading, mut side, mut was_corner) = (start, 0, 0, true);
        loop {
            vertex = [vertex[0] + STEPS[heading][0], vertex[1] + STEPS[heading][1]];
            outline.edges[heading % 2] += 1;
            side += 1;
            if vertex == start {
                on_turn(vertex);
                return outline;
            }
            let (ahead, beyond) = (is_ahead(vertex, heading), is_ahead(vertex, heading + 3));
            let turn = match (ahead, beyond) {
                (true, false) => continue,
                (_, true) if ahead || rank > 1 => 3,
                _ => 1,
            };
            on_turn(vertex);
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
