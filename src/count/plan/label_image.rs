//! `--labels`: an image in which each value but 0 is one object, unless cells far apart share it.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::frame::{Extent, Frame, Objects, Run, Sets, Sums, Window};

/// The values of each row, planes one after the other. Each colour is a value of its own.
fn rows(image: &Frame) -> impl Iterator<Item = Vec<f64>> {
    let (pixels, layout) = (image.pixels(), image.layout());
    (0..layout.depth * layout.height).map(move |row| {
        let (y, z) = (row % layout.height, row / layout.height);
        let value = |x| match layout.is_color() {
            true => pixels
                .color(x, y, z)
                .iter()
                .fold(0.0, |sum, &key| 256.0 * sum + layout.sample.value(key)),
            false => layout.sample.value(pixels.key(x, y, z, 0)),
        };
        (0..layout.width).map(value).collect()
    })
}

/// The error goes on from "its labels".
pub(super) fn check_labels(image: &Frame) -> Result<(), String> {
    let layout = image.layout();
    if layout.is_color() {
        return Err("are in colour: save them with one whole number for each object".into());
    }
    let (mut least, mut greatest) = (f64::MAX, 0.0);
    for value in rows(image).flatten().filter(|value| *value != 0.0) {
        if value < 0.0 || value.fract() != 0.0 || value > u32::MAX.into() {
            return Err(format!("hold {value}, which is no object's number"));
        }
        (least, greatest) = (value.min(least), value.max(greatest));
    }
    if least == greatest && has_several_pieces(image) {
        return Err(format!(
            "are all {least}, as in a mask: number its objects, or count the mask itself"
        ));
    }
    Ok(())
}

/// Each connected piece of one value as an object, so that a binary mask will do too.
pub(crate) fn connected_objects(image: &Frame) -> Objects {
    pieces(&labelled_runs(image), image.layout().extent()).0
}

/// Whether the one label lies in pieces of which none holds nearly all of it.
fn has_several_pieces(image: &Frame) -> bool {
    let (pieces, _) = pieces(&labelled_runs(image), image.layout().extent());
    let areas = || pieces.sums.iter().map(|sums| u64::from(sums.area));
    10 * areas().max().unwrap_or(0) < 9 * areas().sum::<u64>()
}

/// The runs of each value but 0, with that value in the place of their object's number.
fn labelled_runs(image: &Frame) -> Objects {
    let mut runs = Vec::new();
    for (row, labels) in (0..).zip(rows(image)) {
        let mut start = 0;
        for alike in labels.chunk_by(f64::eq) {
            let (object, end) = (alike[0] as u32, start + alike.len() as u16);
            runs.extend((object > 0).then_some(Run { row, start, end, object }));
            start = end;
        }
    }
    Objects { runs, ..Objects::default() }
}

/// Gives the runs' objects the numbers 0, 1, 2 and so on, in the order in which they first occur.
fn renumbered<K: Hash + Eq>(runs: impl Iterator<Item = (Run, K)>, extent: Extent) -> Objects {
    let mut numbers = HashMap::new();
    let runs = runs.map(|(run, key)| {
        let next = numbers.len() as u32;
        Run { object: *numbers.entry(key).or_insert(next), ..run }
    });
    Objects::of(runs.collect(), extent)
}

/// The connected pieces of one value each, and the value of each piece.
fn pieces(labelled: &Objects, extent: Extent) -> (Objects, Vec<u32>) {
    let (runs, height) = (&labelled.runs, extent.height as u32);
    let mut sets = Sets::new(runs.len());
    for (index, run) in (0..).zip(runs) {
        let above = (run.row % height > 0).then(|| run.row - 1);
        for row in [above, run.row.checked_sub(height)].into_iter().flatten() {
            let first = runs.partition_point(|it| (it.row, it.end) < (row, run.start));
            let touching =
                runs[first..].iter().take_while(|it| it.row == row && it.start <= run.end);
            for (other, _) in (first as u32..).zip(touching).filter(|it| it.1.object == run.object)
            {
                sets.join(index, other);
            }
        }
    }
    let pieces = renumbered((0..).zip(runs).map(|(index, &run)| (run, sets.find(index))), extent);
    let mut values = vec![0; pieces.sums.len()];
    pieces
        .runs
        .iter()
        .zip(runs)
        .for_each(|(piece, run)| values[piece.object as usize] = run.object);
    (pieces, values)
}

/// Whether a piece is too large to be a crumb of its value's `largest` piece, and too far from it
/// to be a part of the same cell.
fn is_another_cell(piece: &Sums, largest: &Sums) -> bool {
    let gap = |axis: usize| {
        piece.low[axis]
            .max(largest.low[axis])
            .saturating_sub(piece.high[axis].min(largest.high[axis]))
    };
    piece.area >= largest.area.div_ceil(10)
        && (0..3).map(gap).max() > largest.size().into_iter().max().map(|side| 2 * side)
}

/// The values that stand for several cells. Where half of the values are seen to, all do: the
/// labels are then a colouring, which only keeps neighbours apart.
fn reused_values(pieces: &[Sums], values: &[u32]) -> HashSet<u32> {
    let mut largest = HashMap::<u32, &Sums>::new();
    for (piece, &value) in pieces.iter().zip(values) {
        let known = largest.entry(value).or_insert(piece);
        *known = if piece.area > known.area { piece } else { known };
    }
    let others =
        pieces.iter().zip(values).filter(|(piece, value)| is_another_cell(piece, largest[value]));
    let reused = HashSet::from_iter(others.map(|(_, &value)| value));
    if 2 * reused.len() >= largest.len() { largest.into_keys().collect() } else { reused }
}

/// The objects in the window, with their runs. Each piece of a reused value is an object.
pub(crate) fn objects(image: &Frame, window: &Window) -> Objects {
    let whole = image.layout().extent();
    let (pieces, values) = pieces(&labelled_runs(image), whole);
    let reused = reused_values(&pieces.sums, &values);
    let in_window = pieces.runs.iter().filter_map(|run| {
        let (y, z) = (run.row as usize % whole.height, run.row as usize / whole.height);
        let row = z * window.height + y.checked_sub(window.top).filter(|&y| y < window.height)?;
        let [start, end] = [run.start, run.end]
            .map(|x| usize::from(x).saturating_sub(window.left).min(window.width) as u16);
        let value = values[run.object as usize];
        let key = (value, reused.contains(&value).then_some(run.object));
        (start < end).then_some((Run { row: row as u32, start, end, object: 0 }, key))
    });
    renumbered(in_window, Extent { width: window.width, height: window.height, ..whole })
}
