//! `--split` in stacks: a watershed like that of [`Split`](crate::count::plan::Split), on distances that
//! go by the real spacing of the voxels. It runs on the host for all back ends.

use std::collections::HashMap;

use crate::count::plan::Program;
use crate::error::Result;
use crate::frame::{Extent, Objects, Run, Sets, Voxel, zeros};

/// The distance is smoothed by a Gaussian this wide, in a voxel's shortest side. Nuclei in stacks are
/// few voxels across, so their necks are no deeper than the steps of their surfaces.
const SIGMA: f32 = 1.2;
/// A peak stays apart from a higher one if it rises by this share above their pass, and lies this
/// many times the other's height away from it.
const LEAST_SHARE: f32 = 0.01;
const LEAST_APART: f32 = 1.3;
/// Stands for the distance where a line has no background, since cells go on beyond the edges.
const FAR: f32 = 1e9;

struct Volume<'a> {
    runs: &'a [Run],
    extent: Extent,
    /// A voxel's sides, of which the shortest is 1.
    sides: [f32; 3],
}

/// The objects need their runs, and the result has its own.
pub(super) fn split(objects: &Objects, program: &Program, rank: u32) -> Result<Objects> {
    let [width, height] = program.scale.pixel_size.unwrap_or([1.0; 2]);
    let spacing = program.scale.plane_spacing.filter(|_| program.scale.pixel_size.is_some());
    let sides = [width, height, spacing.unwrap_or(width)];
    let shortest = sides.into_iter().fold(f64::MAX, f64::min);
    let sides = sides.map(|side| (side / shortest).min(1e3) as f32);
    Volume { runs: &objects.runs, extent: program.extent(), sides }.split(rank)
}

impl Volume<'_> {
    fn points(&self) -> impl Iterator<Item = Voxel> {
        self.runs.iter().flat_map(|run| {
            let (y, z) =
                (run.row as usize % self.extent.height, run.row as usize / self.extent.height);
            run.xs().map(move |x| (x, y, z))
        })
    }

    fn split(&self, rank: u32) -> Result<Objects> {
        let (extent, mut heights) = (self.extent, self.distances()?);
        self.smooth(&mut heights);
        let steps = (0..27).map(|at| [at % 3 - 1, at / 3 % 3 - 1, at / 9 - 1]);
        let steps = steps.filter(|step| {
            (1..=rank as usize).contains(&step.iter().filter(|&&by| by != 0).count())
        });
        let length = |step: [i32; 3]| {
            (0..3).map(|axis| (step[axis] as f32 * self.sides[axis]).powi(2)).sum::<f32>().sqrt()
        };
        let steps = Vec::from_iter(steps.map(|step| (step, length(step).recip())));
        let height = |point| heights[extent.index(point)];
        // The first half of the steps lead to earlier voxels. Only those are taken on level ground,
        // so that no climb goes round in a circle.
        let (earlier, _) = steps.split_at(steps.len() / 2);
        let uphill = |from: Voxel| {
            let mut best = (0.0, None);
            for (index, &(step, per_length)) in steps.iter().enumerate() {
                let Some(to) = extent.step(from, step) else { continue };
                let rise = (height(to) - height(from)) * per_length;
                if rise > best.0 || (rise == 0.0 && best.1.is_none() && index < earlier.len()) {
                    best = (rise, Some(to));
                }
            }
            best.1
        };

        // Basins are numbered from 1.
        let (mut basins, mut peaks, mut path) =
            (zeros::<u32>(extent.pixels())?, vec![(0, 0, 0)], Vec::new());
        for mut point in self.points() {
            while basins[extent.index(point)] == 0 {
                path.push(extent.index(point));
                let Some(next) = uphill(point) else {
                    basins[extent.index(point)] = peaks.len() as u32;
                    peaks.push(point);
                    break;
                };
                point = next;
            }
            let basin = basins[extent.index(point)];
            path.drain(..).for_each(|index| basins[index] = basin);
        }

        let mut passes = HashMap::new();
        for point in self.points() {
            for next in earlier.iter().filter_map(|&(step, _)| extent.step(point, step)) {
                let [own, other] = [point, next].map(|it| basins[extent.index(it)]);
                if other != 0 && own != other {
                    let pass = passes.entry((own.min(other), own.max(other))).or_insert(0.0);
                    *pass = height(point).min(height(next)).max(*pass);
                }
            }
        }
        let mut passes = Vec::from_iter(passes);
        passes.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let mut merged = Sets::new(peaks.len());
        for ((own, other), pass) in passes {
            let mut both = [own, other].map(|basin| peaks[merged.find(basin) as usize]);
            both.sort_by(|a, b| height(*a).total_cmp(&height(*b)));
            let [lower, higher] = both;
            let way = [
                lower.0.abs_diff(higher.0),
                lower.1.abs_diff(higher.1),
                lower.2.abs_diff(higher.2),
            ];
            let is_near = length(way.map(|it| it as i32)) < LEAST_APART * height(higher);
            if is_near || height(lower) - pass < LEAST_SHARE * height(lower) {
                peaks[merged.join(own, other) as usize] = higher;
            }
        }

        let (mut numbers, mut runs) = (HashMap::new(), Vec::new());
        for run in self.runs {
            let own = &mut basins[run.row as usize * extent.width..][run.xs()];
            own.iter_mut().for_each(|basin| *basin = merged.find(*basin));
            let mut start = run.start;
            for alike in own.chunk_by(u32::eq) {
                let (next, end) = (numbers.len() as u32, start + alike.len() as u16);
                runs.push(Run {
                    row: run.row,
                    start,
                    end,
                    object: *numbers.entry(alike[0]).or_insert(next),
                });
                start = end;
            }
        }
        Ok(Objects::of(runs, extent))
    }

    /// From each set voxel to the nearest clear one; 0 for those.
    fn distances(&self) -> Result<Vec<f32>> {
        let mut squares = zeros::<f32>(self.extent.pixels())?;
        self.points().for_each(|point| squares[self.extent.index(point)] = FAR);
        let mut hull = Hull::default();
        for axis in 0..3 {
            self.map_lines(axis, &mut squares, |line, lowest| {
                hull.find_lowest(line, self.sides[axis], lowest)
            });
        }
        for index in self.points().map(|point| self.extent.index(point)) {
            squares[index] = squares[index].sqrt();
        }
        Ok(squares)
    }

    fn smooth(&self, heights: &mut [f32]) {
        for (axis, side) in self.sides.into_iter().enumerate() {
            let reach = (3.0 * SIGMA / side).round() as isize;
            let weight = |by: isize| (-0.5 * (by as f32 * side / SIGMA).powi(2)).exp();
            let total: f32 = (-reach..=reach).map(weight).sum();
            let weights = Vec::from_iter((-reach..=reach).map(|by| (by, weight(by) / total)));
            self.map_lines(axis, heights, |line, smoothed| {
                let near = |at: usize, by| line[at.saturating_add_signed(by).min(line.len() - 1)];
                smoothed.extend(
                    (0..line.len())
                        .map(|at| weights.iter().map(|&(by, it)| it * near(at, by)).sum::<f32>()),
                );
            });
        }
    }

    /// Replaces the values of each stretch of set voxels along an axis. `map` gets them with the 0 at
    /// each end that has one, and must keep them above 0.
    fn map_lines(
        &self,
        axis: usize,
        values: &mut [f32],
        mut map: impl FnMut(&[f32], &mut Vec<f32>),
    ) {
        let Extent { width, height, depth } = self.extent;
        let (stride, len) = [(1, width), (width, height), (width * height, depth)][axis];
        let (mut line, mut mapped) = (Vec::new(), Vec::new());
        for point in self.points() {
            let (first, at) = (self.extent.index(point), [point.0, point.1, point.2][axis]);
            if at > 0 && values[first - stride] > 0.0 {
                continue;
            }
            let along = values[first..].iter().step_by(stride).take(len - at).copied();
            line.clear();
            line.extend(
                (at > 0).then_some(0.0).into_iter().chain(along.take_while(|it| *it > 0.0)),
            );
            let set = usize::from(at > 0)..line.len();
            line.extend((at + set.len() < len).then_some(0.0));
            mapped.clear();
            map(&line, &mut mapped);
            values[first..]
                .iter_mut()
                .step_by(stride)
                .zip(&mapped[set])
                .for_each(|(old, new)| *old = *new);
        }
    }
}

/// One pass of Felzenszwalb and Huttenlocher's distance transform. It holds the parabolas that are
/// lowest somewhere, each with the place from which it is.
#[derive(Default)]
struct Hull(Vec<(usize, f64)>);

impl Hull {
    /// For each place, the least of any value plus the squared distance to it.
    fn find_lowest(&mut self, values: &[f32], side: f32, lowest: &mut Vec<f32>) {
        let (hull, square) = (&mut self.0, f64::from(side).powi(2));
        let raised = |at: usize| f64::from(values[at]) / square + (at * at) as f64;
        hull.clear();
        for at in 0..values.len() {
            let mut from = f64::NEG_INFINITY;
            while let Some(&(last, last_from)) = hull.last() {
                from = (raised(at) - raised(last)) / (2 * (at - last)) as f64;
                if from > last_from {
                    break;
                }
                hull.pop();
            }
            hull.push((at, from));
        }
        let mut current = 0;
        lowest.extend((0..values.len()).map(|at| {
            current += hull[current + 1..].iter().take_while(|it| it.1 <= at as f64).count();
            values[hull[current].0] + (side * at.abs_diff(hull[current].0) as f32).powi(2)
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_equal_those_found_by_trying_every_voxel() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..100 {
            let extent = Extent {
                width: rng.usize(1..10),
                height: rng.usize(1..10),
                depth: rng.usize(1..8),
            };
            let (sides, rarity) = ([1.0, 1.5, 3.0], rng.u32(2..80));
            let (clear, set): (Vec<_>, Vec<_>) =
                extent.points().partition(|_| rng.u32(..rarity) == 0);
            let run = |&(x, y, z): &Voxel| Run {
                row: (z * extent.height + y) as u32,
                start: x as u16,
                end: x as u16 + 1,
                object: 0,
            };
            let runs = Vec::from_iter(set.iter().map(run));
            let found = Volume { runs: &runs, extent, sides }.distances().unwrap();
            for (x, y, z) in set {
                let to = |&(a, b, c): &Voxel| {
                    let steps = [a.abs_diff(x), b.abs_diff(y), c.abs_diff(z)];
                    (0..3).map(|axis| (steps[axis] as f32 * sides[axis]).powi(2)).sum()
                };
                assert_eq!(
                    found[extent.index((x, y, z))],
                    clear.iter().map(to).fold(FAR, f32::min).sqrt()
                );
            }
        }
    }
}
