//! `--labels`: an image in which each value but 0 is one object.

use std::collections::HashMap;

use crate::frame::{Extent, Frame, Objects, Run, Window};

/// The values of each row of the window, planes one after the other.
fn rows<'a>(image: &'a Frame, window: &'a Window) -> impl Iterator<Item = Vec<f64>> + 'a {
    let (pixels, layout) = (image.pixels(), image.layout());
    (0..layout.depth * window.height).map(move |row| {
        let (y, z) = (window.top + row % window.height, row / window.height);
        let key = |x| pixels.key(window.left + x, y, z, 0);
        (0..window.width).map(|x| layout.sample.value(key(x))).collect()
    })
}

/// The error goes on from "its labels".
pub(super) fn check_labels(image: &Frame) -> Result<(), String> {
    let layout = image.layout();
    if layout.is_color() {
        return Err("are in colour: save them with one whole number for each object".into());
    }
    let (mut least, mut greatest) = (f64::MAX, 0.0);
    for value in rows(image, &layout.whole()).flatten().filter(|value| *value != 0.0) {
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

/// Whether the one label lies in pieces of which none holds nearly all of it.
fn has_several_pieces(image: &Frame) -> bool {
    let all = objects(image, &image.layout().whole());
    let (runs, mut pieces) = (&all.runs, all.pieces(2, &[1, image.layout().height as u32]));
    let mut areas = vec![0; runs.len()];
    (0..).zip(runs).for_each(|(index, run)| areas[pieces.find(index) as usize] += run.xs().len());
    10 * areas.iter().max().unwrap_or(&0) < 9 * areas.iter().sum::<usize>()
}

/// The objects in the window, with their runs.
pub(crate) fn objects(image: &Frame, window: &Window) -> Objects {
    let (mut runs, mut numbers) = (Vec::new(), HashMap::new());
    for (row, labels) in (0..).zip(rows(image, window)) {
        let mut start = 0;
        for alike in labels.chunk_by(f64::eq) {
            let (value, end) = (alike[0] as u32, start + alike.len() as u16);
            if value > 0 {
                let next = numbers.len() as u32;
                let object = *numbers.entry(value).or_insert(next);
                runs.push(Run { row, start, end, object });
            }
            start = end;
        }
    }
    let extent = Extent { width: window.width, height: window.height, depth: image.layout().depth };
    Objects::of(runs, extent)
}
