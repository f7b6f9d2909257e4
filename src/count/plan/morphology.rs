//! Turns shapes and operations into erosions and dilations by offsets.

use std::path::Path;

use super::{Gather, Loader, Morph, Span};
use crate::error::{Error, Result};
use crate::frame::{Extent, Mask};
use crate::settings::{Convention, MAX_SHAPE_SIDE, Operation, Shape};

/// The steps that do `operation` as `convention` defines it.
pub(super) fn compile(
    operation: Operation,
    shape: &Shape,
    convention: Convention,
    loader: &dyn Loader,
) -> Result<Vec<Morph>> {
    let offsets = offsets(&element(shape, loader)?);
    let reflected: Vec<_> = offsets.iter().map(|offset| offset.map(|by| -by)).collect();
    let (eroding, dilating) = match convention {
        Convention::Scipy => (&offsets, &reflected),
        Convention::OpenCv => (&offsets, &offsets),
        Convention::Forward => (&reflected, &reflected),
    };
    let outside = convention == Convention::OpenCv;
    let erode = Morph { gather: Gather::All, outside, spans: spans(eroding).into() };
    let dilate = Morph { gather: Gather::Any, outside: false, spans: spans(dilating).into() };
    Ok(match operation {
        Operation::Erode => vec![erode],
        Operation::Dilate => vec![dilate],
        Operation::Open => vec![erode, dilate],
        Operation::Close => vec![dilate, erode],
    })
}

fn element(shape: &Shape, loader: &dyn Loader) -> Result<Mask> {
    let around = |radius: usize, is_set: fn(usize, usize, usize) -> bool| {
        let extent = Extent { width: 2 * radius + 1, height: 2 * radius + 1, depth: 1 };
        Mask::from_fn(extent, |(x, y, _)| is_set(x.abs_diff(radius), y.abs_diff(radius), radius))
    };
    Ok(match *shape {
        Shape::Block { width, height, depth } => {
            Mask::from_fn(Extent { width, height, depth }, |_| true)
        }
        Shape::Ball(radius) => {
            let (side, square) = (2 * radius + 1, |at: usize| at.abs_diff(radius).pow(2));
            let extent = Extent { width: side, height: side, depth: side };
            Mask::from_fn(extent, |(x, y, z)| square(x) + square(y) + square(z) <= radius * radius)
        }
        Shape::Disk(radius) => around(radius, |x, y, radius| x * x + y * y <= radius * radius),
        Shape::Cross(radius) => around(radius, |x, y, _| x == 0 || y == 0),
        Shape::File(ref path) => element_in_file(path, loader)
            .map_err(|error| Error::settings(error).about("the structuring element"))?,
    })
}

fn element_in_file(path: &Path, loader: &dyn Loader) -> Result<Mask> {
    let image = loader.stack(path)?;
    let layout = image.layout();
    if layout.width.max(layout.height).max(layout.depth) > MAX_SHAPE_SIDE {
        let why = format!("it is {layout}, and the longest side allowed is {MAX_SHAPE_SIDE}");
        return Err(Error::settings(why).about(path.display()));
    }
    let element = image.non_zero();
    if element.words.iter().all(|&word| word == 0) {
        return Err(Error::settings("all its pixels are zero").about(path.display()));
    }
    Ok(element)
}

/// The set pixels, seen from the centre. On an even side that is the later of the middle two,
/// in SciPy and OpenCV alike.
fn offsets(element: &Mask) -> Vec<[i32; 3]> {
    let Extent { width, height, depth } = element.extent;
    let from_centre = |at: usize, side: usize| at as i32 - side as i32 / 2;
    (element.extent.points().filter(|&point| element.get(point)))
        .map(|(x, y, z)| [from_centre(x, width), from_centre(y, height), from_centre(z, depth)])
        .collect()
}

/// Joins offsets that lie side by side.
pub(crate) fn spans(offsets: &[[i32; 3]]) -> Vec<Span> {
    let mut offsets = offsets.to_vec();
    offsets.sort_by_key(|&[dx, dy, dz]| (dz, dy, dx));
    offsets.dedup();
    let mut spans: Vec<_> = offsets
        .chunk_by(|a, b| [a[0] + 1, a[1], a[2]] == *b)
        .map(|run| Span { dx: run[0][0], dy: run[0][1], dz: run[0][2], len: run.len() as i32 })
        .collect();
    spans.sort_by_key(|span| (span.dz, span.len));
    spans
}
