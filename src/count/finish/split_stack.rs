//! Splits the objects of a stack, by a watershed like that of [`Split`](crate::count::plan::Split)
//! that goes by the real spacing of the voxels. It runs on the host for all back ends.

use std::collections::HashMap;

use crate::count::plan::Program;
use crate::count::plan::model::{FULL_DEPTH, are_planes_close, elongation, has_side_views};
use crate::error::Result;
use crate::frame::{Extent, Objects, Plane, Run, Sets, Voxel, zeros};

/// The distance is smoothed by a Gaussian this wide, in a voxel's shortest side. Nuclei in stacks are
/// few voxels across, so their necks are no deeper than the steps of their surfaces.
const SIGMA: f32 = 1.2;
/// A peak stays apart from a higher one if it rises by this share above their pass, and lies this
/// many times the other's height away from it.
const LEAST_SHARE: f32 = 0.01;
const LEAST_APART: f32 = 1.3;
/// Stands for the distance where a line has no background, since cells go on beyond the edges.
const FAR: f32 = 1e9;
/// A model's depth is smoothed by a Gaussian of this share of the diameter.
const DEPTH_SIGMA: f32 = 1.0 / 12.0;
/// How far a peak of the smoothed depth must rise above its pass, in keys.
const LEAST_RISE: f32 = 3700.0;
/// The least smoothed depth within a nucleus, in keys. The three views together cover too much.
const LEAST_DEPTH_OF_THREE_VIEWS: u16 = 2200;
/// The smoothed peaks that stand for a confidence of 0 and of 1, as shares of the full depth. Haze
/// can look like a nucleus in one view of three, which must not be enough.
const PEAKS_OF_THREE_VIEWS: [f32; 2] = [0.25, 0.75];
const PEAKS_OF_ONE_VIEW: [f32; 2] = [0.0, 0.85];

/// What the watershed climbs: distances, or a model's depth. It is 0 exactly in the background.
trait Height: Copy + Into<f32> {
    /// `value` is above 0.
    fn of(value: f32) -> Self;
}

impl Height for f32 {
    fn of(value: f32) -> Self {
        value
    }
}

impl Height for u16 {
    fn of(value: f32) -> Self {
        ((value + 0.5) as Self).max(1)
    }
}

/// Two basins that meet: the heights of their peaks, how far apart those lie, and their pass.
struct Meeting {
    lower: f32,
    higher: f32,
    apart: f32,
    pass: f32,
}

struct Volume<'a> {
    runs: &'a [Run],
    extent: Extent,
    /// A voxel's sides, of which the shortest is 1.
    sides: [f32; 3],
}

/// `--split`. The objects need their runs, and the result has its own.
pub(super) fn at_necks(objects: &Objects, program: &Program, rank: u32) -> Result<Objects> {
    let volume = Volume::new(objects, program);
    let mut heights = volume.distances()?;
    volume.smooth(&mut heights, SIGMA, 3);
    volume.split(&heights, rank, 3, |Meeting { lower, higher, apart, pass }| {
        apart < LEAST_APART * higher || lower - pass < LEAST_SHARE * lower
    })
}

/// The same by a model's depth. The result has its peaks too.
pub(super) fn by_depth(
    objects: &Objects,
    program: &Program,
    rank: u32,
    (mut depth, diameter): (Plane, u32),
) -> Result<Objects> {
    let mut volume = Volume::new(objects, program);
    if program.scale.plane_spacing.is_some() {
        volume.sides[2] /= elongation(diameter) as f32;
    }
    // Planes that lie further apart than nuclei are wide show different nuclei.
    let axes = if are_planes_close(program.spacing(), diameter) { 3 } else { 2 };
    volume.smooth(&mut depth.keys, DEPTH_SIGMA * diameter as f32 * volume.sides[0], axes);
    let has_sides = has_side_views(volume.extent.depth, program.spacing(), diameter);
    let runs =
        above(&objects.runs, &mut depth, if has_sides { LEAST_DEPTH_OF_THREE_VIEWS } else { 1 });
    volume.runs = &runs;
    let mut nuclei = volume.split(&depth.keys, rank, axes, |it| it.lower - it.pass < LEAST_RISE)?;
    nuclei.find_peaks(&depth);
    let [none, full] = if has_sides { PEAKS_OF_THREE_VIEWS } else { PEAKS_OF_ONE_VIEW };
    for peak in &mut nuclei.peaks {
        *peak = ((f32::from(*peak) - none * FULL_DEPTH as f32) / (full - none)) as u16;
    }
    Ok(nuclei)
}

/// The parts of `runs` that are at least this deep. The rest becomes background.
fn above(runs: &[Run], depth: &mut Plane, least: u16) -> Vec<Run> {
    let mut kept = Vec::new();
    for run in runs {
        let (keys, mut start) =
            (&mut depth.keys[run.row as usize * depth.extent.width..][run.xs()], run.start);
        for alike in keys.chunk_by_mut(|a, b| (*a < least) == (*b < least)) {
            let end = start + alike.len() as u16;
            if alike[0] < least {
                alike.fill(0)
            } else {
                kept.push(Run { start, end, ..*run })
            }
            start = end;
        }
    }
    kept
}

/// A voxel's sides, of which the shortest is 1.
pub(super) fn voxel_sides(program: &Program) -> [f32; 3] {
    let [width, height] = program.scale.pixel_size.unwrap_or([1.0; 2]);
    let spacing = program.scale.plane_spacing.filter(|_| program.scale.pixel_size.is_some());
    let sides = [width, height, spacing.filter(|_| program.layout.depth > 1).unwrap_or(width)];
    let shortest = sides.into_iter().fold(f64::MAX, f64::min);
    sides.map(|side| (side / shortest).min(1e3) as f32)
}

impl<'a> Volume<'a> {
    fn new(objects: &'a Objects, program: &Program) -> Self {
        Self { runs: &objects.runs, extent: program.extent(), sides: voxel_sides(program) }
    }

    fn points(&self) -> impl Iterator<Item = Voxel> {
        self.runs.iter().flat_map(|run| {
            let (y, z) =
                (run.row as usize % self.extent.height, run.row as usize / self.extent.height);
            run.xs().map(move |x| (x, y, z))
        })
    }

    /// With two `axes`, no object reaches from one plane into the next.
    fn split<H: Height>(
        &self,
        heights: &[H],
        rank: u32,
        axes: usize,
        merges: impl Fn(Meeting) -> bool,
    ) -> Result<Objects> {
        let extent = self.extent;
        let steps = (0..27).map(|at| [at % 3 - 1, at / 3 % 3 - 1, at / 9 - 1]);
        let steps = steps.filter(|step| {
            (1..=rank as usize).contains(&step.iter().filter(|&&by| by != 0).count())
                && (axes == 3 || step[2] == 0)
        });
        let length = |step: [i32; 3]| {
            (0..3).map(|axis| (step[axis] as f32 * self.sides[axis]).powi(2)).sum::<f32>().sqrt()
        };
        let steps = Vec::from_iter(steps.map(|step| (step, length(step).recip())));
        let height = |point| -> f32 { heights[extent.index(point)].into() };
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
            let apart = length(way.map(|it| it as i32));
            if merges(Meeting { lower: height(lower), higher: height(higher), apart, pass }) {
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
                lowest.extend(hull.lowest(line, self.sides[axis]).map(|(_, square)| square))
            });
        }
        for index in self.points().map(|point| self.extent.index(point)) {
            squares[index] = squares[index].sqrt();
        }
        Ok(squares)
    }

    /// By a Gaussian along the first `axes`. `sigma` is in a voxel's shortest side.
    fn smooth<H: Height>(&self, heights: &mut [H], sigma: f32, axes: usize) {
        for (axis, side) in self.sides.into_iter().enumerate().take(axes) {
            let reach = (3.0 * sigma / side).round() as isize;
            let weight = |by: isize| (-0.5 * (by as f32 * side / sigma).powi(2)).exp();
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
    fn map_lines<H: Height>(
        &self,
        axis: usize,
        values: &mut [H],
        mut map: impl FnMut(&[f32], &mut Vec<f32>),
    ) {
        let Extent { width, height, depth } = self.extent;
        let (stride, len) = [(1, width), (width, height), (width * height, depth)][axis];
        let (mut line, mut mapped) = (Vec::new(), Vec::new());
        for point in self.points() {
            let (first, at) = (self.extent.index(point), [point.0, point.1, point.2][axis]);
            if at > 0 && values[first - stride].into() > 0.0 {
                continue;
            }
            let along = values[first..].iter().step_by(stride).take(len - at).map(|&it| it.into());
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
                .for_each(|(old, new)| *old = H::of(*new));
        }
    }
}

/// One pass of Felzenszwalb and Huttenlocher's distance transform. It holds the parabolas that are
/// lowest somewhere, each with the place from which it is.
#[derive(Default)]
pub(super) struct Hull(Vec<(usize, f64)>);

impl Hull {
    /// For each place, the value that is least once the squared distance to it is added: where it is,
    /// and that sum. It gives nothing if no value is finite.
    pub fn lowest(&mut self, values: &[f32], side: f32) -> impl Iterator<Item = (usize, f32)> {
        let (hull, square) = (&mut self.0, f64::from(side).powi(2));
        let raised = |at: usize| f64::from(values[at]) / square + (at * at) as f64;
        hull.clear();
        for at in (0..values.len()).filter(|&at| values[at].is_finite()) {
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
        let (mut current, len) = (0, if hull.is_empty() { 0 } else { values.len() });
        (0..len).map(move |at| {
            current += hull[current + 1..].iter().take_while(|it| it.1 <= at as f64).count();
            let source = hull[current].0;
            (source, values[source] + (side * at.abs_diff(source) as f32).powi(2))
        })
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
