//! `--save-steps rois`: outlines as a zip file that ImageJ's ROI Manager opens.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::count::plan::Program;
use crate::error::{Error, Result};
use crate::frame::{Objects, Outline, Run};

const HEADER_BYTES: usize = 64;
const VERSION: u16 = 228;
/// The kind of ROI that ImageJ's wand makes. ImageJ gives it the perimeter that the object log has.
const TRACED: u8 = 8;
/// ImageJ reads a greater 16-bit coordinate as a negative one.
const MOST_SHORT_COORDINATE: i32 = 60_535;
/// The option that has ImageJ take the corners from floats, which follow the 16-bit ones.
const SUB_PIXEL_RESOLUTION: u16 = 128;

/// An ROI for each piece of each object, in each plane. It is named after the object's number.
pub(super) fn encode(
    objects: &Objects,
    program: &Program,
    rank: u32,
    is_stack: bool,
) -> Result<Vec<u8>> {
    let (mut zip, window) = (ZipWriter::new(Cursor::new(Vec::new())), &program.window);
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (number, plane, own) in slices(objects, program) {
        for (piece, first) in first_pixels(&own, rank).enumerate() {
            let (mut corners, offset) = (Vec::new(), [window.left, window.top].map(|at| at as i32));
            let is_inside = |x, y| own.object_at(x, y).is_some();
            Outline::trace_turns(first, rank, is_inside, |[x, y]| {
                corners.push([x + offset[0], y + offset[1]])
            });
            let slice = if is_stack { format!("-z{:04}", plane + 1) } else { String::new() };
            let further = if piece > 0 { format!("-{}", piece + 1) } else { String::new() };
            let name = format!("{number:04}{slice}{further}.roi");
            zip.start_file(name, stored).map_err(Error::output)?;
            zip.write_all(&roi(&corners, if is_stack { plane as u32 + 1 } else { 0 }))
                .map_err(Error::output)?;
        }
    }
    Ok(zip.finish().map_err(Error::output)?.into_inner())
}

/// What each object has in each plane: its number, the plane, and its runs there as of a flat image.
pub(super) fn slices(objects: &Objects, program: &Program) -> Vec<(u32, usize, Objects)> {
    let (height, by_object) = (program.window.height as u32, objects.runs_by_object());
    let slice = |runs: &[Run]| {
        let flat = runs.iter().map(|run| Run { row: run.row % height, ..*run }).collect();
        let own = Objects { runs: flat, ..Objects::default() };
        (objects.number(runs[0].object), (runs[0].row / height) as usize, own)
    };
    let is_alike = |a: &Run, b: &Run| a.object == b.object && a.row / height == b.row / height;
    by_object.chunk_by(is_alike).map(slice).collect()
}

/// Of each connected piece.
fn first_pixels(object: &Objects, rank: u32) -> impl Iterator<Item = [i32; 2]> {
    let mut pieces = object.pieces(rank, &[1]);
    let firsts = (0..).zip(&object.runs).filter(move |&(index, _)| pieces.find(index) == index);
    firsts.map(|(_, run)| [run.start.into(), run.row as i32])
}

/// As ImageJ's `RoiDecoder` reads it, big-endian. `position` counts a stack's planes from 1.
fn roi(corners: &[[i32; 2]], position: u32) -> Vec<u8> {
    let along = |axis: usize| corners.iter().map(move |corner| corner[axis]);
    let [left, top] = [0, 1].map(|axis| along(axis).min().unwrap_or(0));
    let [right, bottom] = [0, 1].map(|axis| along(axis).max().unwrap_or(0));
    let mut file = vec![0; HEADER_BYTES];
    let mut put = |at: usize, bytes: &[u8]| file[at..][..bytes.len()].copy_from_slice(bytes);
    put(0, b"Iout");
    put(4, &VERSION.to_be_bytes());
    put(6, &[TRACED]);
    put(8, [top, left, bottom, right].map(|at| (at as u16).to_be_bytes()).as_flattened());
    match u16::try_from(corners.len()) {
        Ok(count) => put(16, &count.to_be_bytes()),
        Err(_) => put(18, &(corners.len() as u32).to_be_bytes()),
    }
    put(56, &position.to_be_bytes());
    let needs_floats = right.max(bottom) > MOST_SHORT_COORDINATE;
    if needs_floats {
        put(50, &SUB_PIXEL_RESOLUTION.to_be_bytes());
    }
    let offsets = along(0).map(|x| x - left).chain(along(1).map(|y| y - top));
    file.extend(offsets.flat_map(|at| (at as u16).to_be_bytes()));
    if needs_floats {
        file.extend(along(0).chain(along(1)).flat_map(|at| (at as f32).to_be_bytes()));
    }
    file
}
