//! The watershed that [`Split`] describes, pixel by pixel.

use std::collections::HashMap;

use crate::count::plan::Split;
use crate::frame::{Mask, Plane, Sets, Voxel};

/// The points of each object, in the order of the objects' first pixels.
pub(super) fn split(mask: &Mask, plane: &Plane, split: &Split, rank: u32) -> Vec<Vec<Voxel>> {
    let extent = mask.extent;
    let heights = match split {
        Split::Necks { .. } => squared_distances(mask),
        Split::Depth(_) => plane.keys.iter().map(|&key| key.into()).collect(),
    };
    let height = |point| heights[extent.index(point)];
    let set_points = || extent.points().filter(|&point| mask.get(point));
    // On level ground a pixel moves to an earlier neighbour, so that no climb goes round in a circle.
    let uphill = |from: Voxel| {
        let mut best = (0, None);
        for &([dx, dy], weight) in Split::neighbours(rank) {
            for (step, tie_break) in [([-dx, -dy, 0], 1), ([dx, dy, 0], 0)] {
                let Some(to) = extent.step(from, step) else { continue };
                let rise = (i64::from(height(to)) - i64::from(height(from))) * i64::from(weight);
                if rise + tie_break > best.0 {
                    best = (rise + tie_break, Some(to));
                }
            }
        }
        best.1
    };

    let (mut basins, mut peaks) = (vec![None; extent.pixels()], Vec::new());
    for start in set_points() {
        let mut path = vec![start];
        let basin = loop {
            let last = path[path.len() - 1];
            if let Some(known) = basins[extent.index(last)] {
                break known;
            }
            let Some(next) = uphill(last) else {
                peaks.push(height(last));
                break peaks.len() as u32 - 1;
            };
            path.push(next);
        };
        path.into_iter().for_each(|point| basins[extent.index(point)] = Some(basin));
    }
    let basin = |point| basins[extent.index(point)];

    let mut passes = Vec::new();
    for point in set_points() {
        for &([dx, dy], _) in Split::neighbours(rank) {
            if let Some(next) = extent.step(point, [dx, dy, 0])
                && let (Some(own), Some(other)) = (basin(point), basin(next))
                && own != other
            {
                passes.push((height(point).min(height(next)), own, other));
            }
        }
    }
    passes.sort();
    let mut merged = Sets::new(peaks.len());
    for (pass, own, other) in passes.into_iter().rev() {
        let [own_peak, other_peak] = [own, other].map(|basin| peaks[merged.find(basin) as usize]);
        if split.merges(own_peak.min(other_peak), pass) {
            peaks[merged.join(own, other) as usize] = own_peak.max(other_peak);
        }
    }

    let (mut places, mut objects) = (HashMap::new(), Vec::new());
    for point in set_points() {
        let place = *places.entry(basin(point).map(|it| merged.find(it))).or_insert(objects.len());
        objects.resize(objects.len().max(place + 1), Vec::new());
        objects[place].push(point);
    }
    objects
}

fn squared_distances(mask: &Mask) -> Vec<u32> {
    let (extent, far) = (mask.extent, 1_u64 << 16);
    // The distance from the nearest background in the pixel's own column: above it, then either way.
    let mut upright = vec![0; extent.pixels()];
    for (index, point) in extent.points().enumerate() {
        let above = index.checked_sub(extent.width).map_or(far, |above| upright[above]);
        upright[index] = if mask.get(point) { above + 1 } else { 0 };
    }
    for index in (0..extent.pixels() - extent.width).rev() {
        upright[index] = upright[index].min(upright[index + extent.width] + 1);
    }
    let nearest = |(x, y, _): Voxel| {
        let (row, mut best) = (&upright[y * extent.width..][..extent.width], u64::from(u32::MAX));
        for dx in 0..extent.width {
            if dx.pow(2) as u64 >= best {
                break;
            }
            for distance in [x.wrapping_sub(dx), x + dx].into_iter().filter_map(|x| row.get(x)) {
                best = best.min(distance.pow(2) + dx.pow(2) as u64);
            }
        }
        best as u32
    };
    extent.points().map(nearest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Extent;

    #[test]
    fn distances_equal_those_found_by_trying_every_pixel() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let extent = Extent { width: rng.usize(1..25), height: rng.usize(1..25), depth: 1 };
            let count = rng.usize(..30);
            let gaps: Vec<_> = (0..count)
                .map(|_| (rng.usize(..extent.width), rng.usize(..extent.height), 0))
                .collect();
            let nearest = |(x, y, _): Voxel| {
                let squares =
                    gaps.iter().map(|gap| x.abs_diff(gap.0).pow(2) + y.abs_diff(gap.1).pow(2));
                squares.min().map_or(u32::MAX, |square| square as u32)
            };
            let mask = Mask::from_fn(extent, |point| !gaps.contains(&point));
            assert_eq!(squared_distances(&mask), Vec::from_iter(extent.points().map(nearest)));
        }
    }
}
