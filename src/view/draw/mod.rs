//! Draws the latest frame for the page. The frame is counted again for this, so that its picture,
//! its overlay and its numbers cannot belong to different frames or settings.

mod histogram;
mod overlay;
mod picture;
mod plane;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use self::overlay::Overlay;
use self::picture::Picture;
use crate::count::finish::Finisher;
use crate::count::plan::{Kind, Program, Step, Subjects, color_shift};
use crate::error::{Error, Result};
use crate::frame::Window;
use crate::notice::Notices;
use crate::pipeline::{Edition, Offered, Viewport};
use crate::result::Counts;
use crate::settings::MOST_CLASSES;

/// After Okabe and Ito's, which stay apart for colour-blind eyes. Their purple is made brighter and
/// put first, to stand out on green and on grey.
const CLASS_COLORS: [[u8; 3]; MOST_CLASSES] = [
    [255, 110, 230],
    [230, 159, 0],
    [86, 180, 233],
    [240, 228, 66],
    [0, 178, 130],
    [235, 104, 0],
    [60, 130, 220],
    [235, 235, 235],
];

pub(super) fn class_color(index: usize) -> [u8; 3] {
    CLASS_COLORS[index % MOST_CLASSES]
}

/// How the page wants a frame.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Wish {
    /// The stamp of what it shows now.
    after: String,
    /// The id of the picture that it has.
    have: String,
    /// The class whose channel and histogram are shown.
    class: usize,
    /// A bit for each class that is left out of the overlay.
    hidden: u8,
    mask: bool,
    outlines: bool,
}

impl Wish {
    fn shows(&self, class: usize) -> bool {
        self.hidden >> class & 1 == 0
    }
}

fn stamp(offered: &Offered, edition: &Edition) -> String {
    format!("{}.{}", offered.sequence, edition.id)
}

pub(super) fn has_news(viewport: &Viewport, wish: &Wish) -> bool {
    viewport.latest().is_some_and(|offered| stamp(&offered, &viewport.tuner.latest()) != wish.after)
}

/// The length of `FrameFacts` (see `page/types.d.ts`) in four bytes, those as JSON, the picture's
/// values, and the overlay as PNG.
pub(super) fn draw(viewport: &Viewport, wish: &Wish) -> Result<Vec<u8>> {
    let offered = viewport.latest().ok_or_else(|| Error::input("there is no frame yet"))?;
    let (edition, frame) = (viewport.tuner.latest(), &offered.frame);
    let subjects = edition.plan.subjects();
    if wish.class >= subjects.classes.len() {
        return Err(Error::settings(format!("there is no class {}", wish.class)));
    }
    let is_as_counted = offered.edition == edition.id;
    let counting = match is_as_counted {
        true => Arc::clone(&offered.program),
        false => edition.plan.program(frame.layout())?,
    };
    let program = Arc::new(for_showing(&counting, subjects, wish));
    let mut outputs = viewport.show(frame, &program)?.chains;
    let classes = Finisher::for_showing(subjects)
        .finish(Some(frame), &program, &mut outputs, offered.number)?
        .classes;

    let chosen = subjects.chain_of(wish.class);
    let picture = Picture::new(frame, &program.chains[chosen]);
    let picture_id = format!("{}.{}", offered.sequence, picture.kind());
    let values = if picture_id == wish.have { Vec::new() } else { picture.values() };
    let mut overlay = Overlay::new(&program, picture.step);
    overlay.draw(&outputs, &classes, subjects, wish);

    let bits = edition.settings.each_class().swap_remove(wish.class).1.counting.bits;
    let teaching = color_shift(frame.layout(), bits.map(|bits| bits.0 as u32), &Notices::default());
    let Window { left, top, width, height } = program.window;
    let facts = json!({
        "stamp": stamp(&offered, &edition),
        "frame": offered.number,
        "source": *offered.source,
        "time_s": offered.time_s,
        "revision": is_as_counted.then_some(offered.revision),
        "picture": picture.facts(&picture_id, values.len()),
        "window": [left, top, width, height],
        "class": wish.class,
        "classes": Vec::from_iter(classes.iter().map(describe)),
        "histogram": histogram::of(frame, &program, &program.chains[chosen], &outputs[chosen]),
        "regions": regions(&program, subjects),
        "line": subjects.line.map(|line| json!({ "axis": line.axis, "position": line.position })),
        "teaching": teaching.map_err(|why| why.to_string()),
    });
    let mut facts = facts.to_string().into_bytes();
    // The page reads the values in place, so they must be aligned.
    facts.resize(facts.len().next_multiple_of(4), b' ');
    Ok([&(facts.len() as u32).to_le_bytes()[..], &facts, &values, &overlay.to_png()?].concat())
}

/// The same counts, with what it takes to draw them, and without what is only saved or verified.
fn for_showing(counting: &Program, subjects: &Subjects, wish: &Wish) -> Program {
    let mut program = counting.clone();
    for (class, subject) in subjects.classes.iter().enumerate() {
        let Kind::Own { chain: index } = subject.kind else { continue };
        let chain = &mut program.chains[index];
        chain.steps.retain(|step| !matches!(step, Step::Tap(_)));
        if index == subjects.chain_of(wish.class) {
            plane::tap_last(chain);
        }
        chain.steps.extend(overlay::paint(class, subject, wish).map(Step::Paint));
        chain.label.iter_mut().for_each(|label| label.keep_runs = true);
    }
    program
}

fn describe(counts: &Counts) -> Value {
    let Counts { pixels, objects, threshold, region_objects, region_pixels, .. } = counts;
    let in_regions = if objects.is_some() { region_objects } else { region_pixels };
    json!({ "pixels": pixels, "objects": objects, "threshold": threshold, "in_regions": in_regions })
}

/// Each region's name, and where its label goes: above its middle, if any of it is counted.
fn regions(program: &Program, subjects: &Subjects) -> Vec<Value> {
    let mut bounds = vec![None; subjects.regions.len()];
    for (y, xs, _, regions) in program.regions.iter().flat_map(|map| map.stretches()) {
        for &region in regions {
            let [left, right, _] = bounds[region].get_or_insert([xs.start, xs.end, y]);
            (*left, *right) = (xs.start.min(*left), xs.end.max(*right));
        }
    }
    let window = &program.window;
    let anchor =
        |[left, right, top]: [usize; 3]| [window.left + (left + right) / 2, window.top + top];
    let named = subjects.regions.iter().zip(bounds);
    named.map(|(name, bounds)| json!({ "name": name, "anchor": bounds.map(anchor) })).collect()
}
