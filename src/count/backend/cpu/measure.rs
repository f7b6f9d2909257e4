//! The outline and the brightness of each object.

use std::ops::Range;

use fearless_simd::dispatch;

use super::bands::Bands;
use super::canvas::{Canvas, ObjectBox, for_each_object};
use super::load::{FrameRow, Word};
use crate::count::plan::{Chain, Intensity, Label, Program};
use crate::error::Result;
use crate::frame::{Brightness, Frame, Objects, Outline, Run};

/// Fills the lists of `objects` that `label` asks for.
pub(super) fn measure(
    bands: &Bands<'_>,
    frame: &Frame,
    program: &Program,
    (chain, label): (&Chain, &Label),
    objects: &mut Objects,
) -> Result<()> {
    if label.outlines {
        objects.outlines = for_each_object(bands, objects, |object, [canvas, _]| {
            outline(object, canvas, label.rank)
        })?;
        objects.squares = objects.squares_of_runs();
    }
    for intensity in chain.intensities().filter(|_| label.brightness) {
        // In raster order, which reads the frame from front to back.
        let of_runs = bands.finer().map(objects.runs.len(), |range| {
            let mut all = Vec::with_capacity(range.len());
            dispatch!(bands.level, _ => for run in &objects.runs[range] {
                all.push(brightness(frame, program, intensity, run));
            });
            all
        });
        let mut totals = vec![Brightness::default(); objects.sums.len()];
        for (run, own) in objects.runs.iter().zip(of_runs.into_iter().flatten()) {
            let total = &mut totals[run.object as usize];
            *total = Brightness { sum: total.sum + own.sum, max: total.max.max(own.max) };
        }
        objects.brightness.push(totals);
    }
    Ok(())
}

fn outline(object: &ObjectBox<'_>, canvas: &mut Canvas, rank: u32) -> Result<Outline> {
    let cells = canvas.cells(object)?;
    object.runs.iter().for_each(|run| cells[object.cells(run)].fill(1));
    let first = [object.runs[0].start.into(), object.runs[0].row as i32];
    let outline = Outline::trace(first, rank, |x, y| cells[object.cell(x, y)] != 0);
    canvas.clear(object);
    Ok(outline)
}

#[inline(always)]
fn brightness(frame: &Frame, program: &Program, intensity: &Intensity, run: &Run) -> Brightness {
    let row = FrameRow::new(frame, program, run.row as usize);
    if intensity.correct.is_none() {
        if let Some(keys) = row.in_place::<u16>(intensity.select) {
            return of_keys(keys[run.xs()].iter().copied());
        }
        if let Some(keys) = row.in_place::<u8>(intensity.select) {
            return of_keys(keys[run.xs()].iter().copied());
        }
    }
    let (window, y) = (&program.window, row.y - program.window.top);
    of_keys(run.xs().map(|x| intensity.key(&row.pixels, window, (x, y, row.z)) as u16))
}

/// Gives `values` the intensity in the columns `xs` of a row of the window.
pub(crate) fn read_values(
    (frame, program): (&Frame, &Program),
    intensity: &Intensity,
    (xs, y, z): (Range<usize>, usize, usize),
    values: &mut Vec<f64>,
) {
    let row = FrameRow::new(frame, program, z * program.window.height + y);
    values.clear();
    match row.in_place::<u16>(intensity.select).filter(|_| intensity.correct.is_none()) {
        Some(keys) => values.extend(keys[xs].iter().map(|&key| f64::from(key))),
        None => values.extend(xs.map(|x| intensity.at(&row.pixels, &program.window, (x, y, z)))),
    }
}

/// A run is too short for its sum to pass 32 bits.
#[inline(always)]
fn of_keys<T: Word>(keys: impl Iterator<Item = T>) -> Brightness {
    let (mut sum, mut max) = (0_u32, 0);
    for key in keys {
        (sum, max) = (sum.wrapping_add(key.into()), max.max(key.into()));
    }
    Brightness { sum: sum.into(), max }
}
