//! Which regions a pixel is in.

use std::ops::Range;

use crate::frame::Run;

/// The regions within a window, cut into zones that do not overlap. Looking up a run then costs
/// much the same however many regions there are. Regions reach through all planes of a stack.
///
/// A stretch is pixels side by side in one zone. Their lists are small and in raster order, since
/// each frame pushes them out of the cache.
#[derive(Debug, Clone)]
pub(crate) struct RegionMap {
    /// Where each row's stretches begin, and the last row's end.
    pub(super) row_starts: Vec<usize>,
    /// The column after each stretch.
    pub(super) stretch_ends: Vec<u16>,
    pub(super) stretch_zones: Vec<u32>,
    /// The regions that each zone is in.
    pub(super) zones: Vec<Vec<usize>>,
    pub(super) regions: usize,
}

impl RegionMap {
    fn rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The number of the stretch that holds a pixel.
    fn stretch_at(&self, x: u16, y: usize) -> usize {
        let (first, after) = (self.row_starts[y], self.row_starts[y + 1]);
        first + self.stretch_ends[first..after].partition_point(|&end| end <= x)
    }

    /// The regions that hold the pixel nearest to a point of the window.
    pub fn holding(&self, [x, y, _]: [f64; 3]) -> &[usize] {
        let stretch = self.stretch_at(x.round() as u16, y.round() as usize);
        &self.zones[self.stretch_zones[stretch] as usize]
    }

    /// Each row's stretches that are in any region: the row, the columns, their zone's number,
    /// and its regions.
    pub fn stretches(&self) -> impl Iterator<Item = (usize, Range<usize>, usize, &[usize])> {
        let all = (0..self.rows()).flat_map(move |y| {
            (self.row_starts[y]..self.row_starts[y + 1]).scan(0, move |start, stretch| {
                let (end, zone) =
                    (self.stretch_ends[stretch].into(), self.stretch_zones[stretch] as usize);
                Some((y, std::mem::replace(start, end)..end, zone, &self.zones[zone][..]))
            })
        });
        all.filter(|(.., regions)| !regions.is_empty())
    }

    /// How many of the runs' pixels each region holds.
    pub fn pixels<'a>(&self, runs: impl Iterator<Item = &'a Run>) -> Vec<u64> {
        let mut in_zone = vec![0; self.zones.len()];
        for run in runs {
            let mut x = run.start;
            let mut stretch = self.stretch_at(x, (run.row % self.rows() as u32) as usize);
            while x < run.end {
                let end = self.stretch_ends[stretch].min(run.end);
                in_zone[self.stretch_zones[stretch] as usize] += u64::from(end - x);
                (x, stretch) = (end, stretch + 1);
            }
        }
        let mut in_region = vec![0; self.regions];
        for (regions, pixels) in self.zones.iter().zip(in_zone) {
            regions.iter().for_each(|&region| in_region[region] += pixels);
        }
        in_region
    }
}
