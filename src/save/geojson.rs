//! `--save-steps geojson`: outlines as a FeatureCollection that QuPath imports.

use serde_json::json;

use super::rois::slices;
use crate::count::plan::Program;
use crate::frame::{Objects, Outline, Run};
use crate::location::Axes;

type Ring = Vec<[i32; 2]>;

/// A detection for each object in each plane. `axes` place the frame in its hyperstack.
pub(super) fn encode(
    objects: &Objects,
    program: &Program,
    class: &str,
    axes: Option<Axes>,
) -> Vec<u8> {
    let (t, z) = axes.map_or((0, 0), |it| (it.t, if program.layout.depth > 1 { 0 } else { it.z }));
    let offset = [program.window.left as i32, program.window.top as i32];
    let features = slices(objects, program).into_iter().map(|(number, plane, slice)| {
        let polygons = Vec::from_iter(pieces(slice.runs).iter().map(|it| polygon(it, offset)));
        let mut geometry = match &polygons[..] {
            [only] => json!({ "type": "Polygon", "coordinates": only }),
            several => json!({ "type": "MultiPolygon", "coordinates": several }),
        };
        geometry["plane"] = json!({ "c": -1, "z": z + plane as u64, "t": t });
        let mut properties =
            json!({ "objectType": "detection", "measurements": { "object": number } });
        if !class.is_empty() {
            properties["classification"] = json!({ "name": class });
        }
        json!({ "type": "Feature", "geometry": geometry, "properties": properties }).to_string()
    });
    let features = Vec::from_iter(features).join(",\n");
    format!("{{\"type\":\"FeatureCollection\",\"features\":[\n{features}\n]}}\n").into_bytes()
}

/// Pixels that touch only at a corner are apart, since no ring of a valid polygon touches itself.
fn pieces(runs: Vec<Run>) -> Vec<Objects> {
    let mut all = Objects { runs, ..Objects::default() };
    let mut sets = all.pieces(1, &[1]);
    (0..).zip(&mut all.runs).for_each(|(index, run)| run.object = sets.find(index));
    let runs = all.runs_by_object();
    let pieces = runs.chunk_by(|a, b| a.object == b.object);
    pieces.map(|runs| Objects { runs: runs.to_vec(), ..Objects::default() }).collect()
}

/// The outer ring of a piece, and then those of its holes, which run the other way round.
fn polygon(piece: &Objects, offset: [i32; 2]) -> Vec<Ring> {
    let ring = |of: &Objects, rank| {
        let (first, mut ring) = ([of.runs[0].start.into(), of.runs[0].row as i32], Ring::new());
        let on_turn = |[x, y]: [i32; 2]| ring.push([x + offset[0], y + offset[1]]);
        Outline::trace_turns(first, rank, |x, y| of.object_at(x, y).is_some(), on_turn);
        ring.push(ring[0]);
        ring
    };
    let rows = Vec::from_iter(piece.runs.chunk_by(|a, b| a.row == b.row));
    let gaps = rows.iter().flat_map(|row| row.windows(2));
    let gaps = gaps.map(|pair| Run { start: pair[0].end, end: pair[1].start, ..pair[0] });
    // A gap leads outside unless the piece's rows above and below it reach past both of its ends.
    let is_covered = |gap: &Run| {
        let own = (gap.row - piece.runs[0].row) as usize;
        let covers = |row: &&[Run]| row[0].start <= gap.start && gap.end <= row[row.len() - 1].end;
        [own.wrapping_sub(1), own + 1].iter().all(|&at| rows.get(at).is_some_and(covers))
    };
    let holes = pieces(gaps.collect()).into_iter().filter(|it| it.runs.iter().all(is_covered));
    let outer = ring(piece, 2).into_iter().rev().collect();
    std::iter::once(outer).chain(holes.map(|hole| ring(&hole, 1))).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn rings_never_touch_themselves_and_enclose_exactly_the_pixels() {
        let mut rng = fastrand::Rng::with_seed(3);
        for case in 0..300 {
            let mut runs = Vec::new();
            for row in 0..9 {
                let (set, mut start) = ([(); 9].map(|()| rng.u32(..10) < 4 + case % 5), 0);
                for alike in set.chunk_by(bool::eq) {
                    let end = start + alike.len() as u16;
                    runs.extend(alike[0].then_some(Run { row, start, end, object: 0 }));
                    start = end;
                }
            }
            for piece in pieces(runs) {
                let rings = polygon(&piece, [0, 0]);
                let area = |ring: &Ring| {
                    assert_eq!(HashSet::<_>::from_iter(ring).len(), ring.len() - 1, "case {case}");
                    ring.windows(2).map(|it| it[0][0] * it[1][1] - it[1][0] * it[0][1]).sum::<i32>()
                };
                let pixels: usize = piece.runs.iter().map(|run| run.xs().len()).sum();
                assert_eq!(rings.iter().map(area).sum::<i32>(), 2 * pixels as i32, "case {case}");
            }
        }
    }
}
