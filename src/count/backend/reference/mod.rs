//! Every step, pixel by pixel, written to be obviously right. The other back ends are held to it.

mod model;
mod objects;
mod plane;
mod split;

use super::{ChainOutput, Snapshot};
use crate::count::plan::{
    Chain, ColorTable, Gather, KeyRange, Morph, Paint, Program, Select, Split, Step, Test,
};
use crate::frame::{Extent, Frame, Mask, Plane};

pub(crate) fn run(frame: &Frame, program: &Program) -> Vec<ChainOutput> {
    program.chains.iter().map(|chain| run_chain(frame, program, chain)).collect()
}

fn run_chain(frame: &Frame, program: &Program, chain: &Chain) -> ChainOutput {
    let (mut plane, mut mask) = (Plane::default(), Mask::default());
    let mut output = ChainOutput::default();
    for step in &chain.steps {
        match step {
            Step::Extract(select) => plane = extract(frame, program, *select, |key| key as u16),
            Step::Narrow(step) => plane = extract(frame, program, step.select, |it| step.key(it)),
            Step::Correct(step) => plane = plane::correct(&plane, step),
            Step::Smooth(step) => plane = plane::smooth(&plane, step),
            Step::TopHat(step) => plane = plane::top_hat(&plane, *step),
            Step::Normalize(step) => plane = model::normalize(&plane, *step, program.spacing()),
            Step::FindDepth(step) => {
                let diameter = step.diameter.unwrap_or_else(|| model::find_diameter(&plane, step));
                output.diameter = Some(diameter);
                plane = match plane.extent.depth {
                    1 => model::find_depth(&plane, step, diameter),
                    _ => model::find_depth_in_stack(&plane, step, diameter, program.spacing()),
                };
            }
            Step::Threshold(keys) => mask = threshold(&plane, *keys),
            Step::AutoThreshold(step) => {
                let found = step.choose_without_blank(plane::histogram(&plane, step.bins));
                (mask, output.threshold) = (threshold(&plane, step.keys(found)), Some(found));
            }
            Step::Lookup(table) => mask = lookup(&plane, table),
            Step::FillHoles => mask = objects::fill_holes(&mask),
            Step::Classify(test) => mask = classify(frame, program, test),
            Step::Morph(step) => mask = morph(&mask, step),
            Step::Paint(step) => output.overlay = paint(&mask, *step),
            Step::Tap(tap) => {
                output.taps.push((tap.purpose, Snapshot::of(tap.operand, &plane, &mask)))
            }
        }
    }
    output.pixels = count(&mask);
    if let Some(label) = &chain.label {
        let members = match &label.split {
            Some(split) => split::split(&mask, &plane, split, label.rank),
            None => objects::flood(&mask, label.rank),
        };
        output.objects = objects::measure(&members, frame, program, chain, label);
        if let Some(Split::Depth(_)) = label.split {
            let peak = |points: &Vec<_>| points.iter().fold(0, |most, &it| plane.get(it).max(most));
            output.objects.peaks = members.iter().map(peak).collect();
        }
    }
    output
}

fn extract(frame: &Frame, program: &Program, select: Select, narrow: impl Fn(u32) -> u16) -> Plane {
    let window = program.window;
    Plane::from_fn(program.extent(), |(x, y, z)| {
        narrow(select.key(&frame.pixels(), (window.left + x, window.top + y, z)))
    })
}

fn classify(frame: &Frame, program: &Program, test: &Test) -> Mask {
    Mask::from_fn(program.extent(), |(x, y, z)| {
        let (x, y) = (program.window.left + x, program.window.top + y);
        match test {
            Test::Range { select, keys } => keys.contains(select.key(&frame.pixels(), (x, y, z))),
            Test::Colors { table, shift } => {
                let color = frame.pixels().color(x, y, z).map(|key| (key >> shift).min(255) as u8);
                table.bit(ColorTable::index(color)) == 1
            }
        }
    })
}

fn threshold(plane: &Plane, keys: KeyRange) -> Mask {
    Mask::from_fn(plane.extent, |point| keys.contains(plane.get(point).into()))
}

fn lookup(plane: &Plane, table: &[u64]) -> Mask {
    let is_set = |key: u16| table[usize::from(key / 64)] >> (key % 64) & 1 == 1;
    Mask::from_fn(plane.extent, |point| is_set(plane.get(point)))
}

fn morph(mask: &Mask, step: &Morph) -> Mask {
    let offsets: Vec<_> = (step.spans.iter())
        .flat_map(|span| (span.dx..span.dx + span.len).map(|dx| [dx, span.dy, span.dz]))
        .collect();
    Mask::from_fn(mask.extent, |point| {
        let is_set =
            |&offset| mask.extent.step(point, offset).map_or(step.outside, |at| mask.get(at));
        match step.gather {
            Gather::All => offsets.iter().all(is_set),
            Gather::Any => offsets.iter().any(is_set),
        }
    })
}

fn count(mask: &Mask) -> u64 {
    mask.extent.points().filter(|&point| mask.get(point)).count() as u64
}

fn paint(mask: &Mask, step: Paint) -> Vec<[u8; 4]> {
    let flat = Extent { depth: 1, ..mask.extent };
    let is_set = |(x, y, _)| (0..mask.extent.depth).any(|z| mask.get((x, y, z)));
    let sides = [[-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0]];
    let color = |point| match is_set(point) {
        false => [0; 4],
        true if sides.iter().all(|&side| flat.step(point, side).is_some_and(is_set)) => step.fill,
        true => step.edge,
    };
    flat.points().map(color).collect()
}
