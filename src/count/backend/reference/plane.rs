//! The steps on planes.

use crate::count::plan::{Axis, Correct, Smooth, TopHat};
use crate::frame::Plane;

pub(super) fn correct(plane: &Plane, step: &Correct) -> Plane {
    Plane::from_fn(plane.extent, |(x, y, z)| {
        step.apply(plane.get((x, y, z)), step.pixels[y * plane.extent.width + x])
    })
}

/// The keys up to `radius` either way along an axis. Beyond the edge, the edge's key repeats.
fn around(
    plane: &Plane,
    (x, y, z): (usize, usize, usize),
    axis: Axis,
    radius: usize,
) -> impl Iterator<Item = u16> {
    let moved =
        move |at: usize, index: usize, len: usize| (at + index).saturating_sub(radius).min(len - 1);
    (0..=2 * radius).map(move |index| match axis {
        Axis::X => plane.get((moved(x, index, plane.extent.width), y, z)),
        Axis::Y => plane.get((x, moved(y, index, plane.extent.height), z)),
    })
}

pub(super) fn smooth(plane: &Plane, step: &Smooth) -> Plane {
    Plane::from_fn(plane.extent, |point| {
        let keys = around(plane, point, step.axis, step.weights.len() / 2);
        let sum: u32 = keys.zip(&*step.weights).map(|(key, weight)| u32::from(key) * weight).sum();
        ((sum + (1 << step.shift >> 1)) >> step.shift) as u16
    })
}

pub(super) fn top_hat(plane: &Plane, step: TopHat) -> Plane {
    let along = |plane: &Plane, axis, pick: fn(u16, u16) -> u16| {
        Plane::from_fn(plane.extent, |at| {
            around(plane, at, axis, step.radius).fold(plane.get(at), pick)
        })
    };
    let in_square = |plane: &Plane, pick| along(&along(plane, Axis::X, pick), Axis::Y, pick);
    if let Some(white) = step.dark_detail {
        let closed = in_square(&in_square(plane, u16::max), u16::min);
        return Plane::from_fn(plane.extent, |at| white - (closed.get(at) - plane.get(at)));
    }
    let opened = in_square(&in_square(plane, u16::min), u16::max);
    Plane::from_fn(plane.extent, |at| plane.get(at) - opened.get(at))
}

pub(super) fn histogram(plane: &Plane, bins: usize) -> Vec<u32> {
    let mut counts = vec![0; bins];
    plane.keys.iter().for_each(|&key| counts[usize::from(key)] += 1);
    counts
}
