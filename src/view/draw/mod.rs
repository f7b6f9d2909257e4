//! Draws the latest frame for the page. The frame is counted again for this, so that its picture,
//! its overlay and its numbers cannot belong to different frames or settings.

mod channels;
mod hints;
mod histogram;
mod overlay;
mod picture;
mod plane;
mod request;

use std::sync::Arc;

use serde_json::{Value, json};

use self::overlay::Overlay;
use self::picture::Preview;
pub(super) use self::request::DrawRequest;
use super::axes::Axes;
use super::values::teaching_shift;
use crate::count::plan::{Catalog, ClassKind, Program, Purpose, Step};
use crate::count::{Counted, Counter};
use crate::error::{Error, Result};
use crate::frame::Window;
use crate::notice::Spelling;
use crate::pipeline::{CompiledSettings, ShownFrame, Viewport};
use crate::result::{ClassCounts, Tail};
pub(super) use crate::save::class_color;

/// Differs whenever the frame or the settings do.
pub(super) fn stamp(shown: &ShownFrame, compiled: &CompiledSettings) -> String {
    format!("{}.{}", shown.sequence, compiled.id)
}

pub(super) fn has_news(viewport: &Viewport, request: &DrawRequest) -> bool {
    viewport
        .latest()
        .is_some_and(|shown| stamp(&shown, &viewport.compiler.latest()) != request.after)
}

/// The length of `FrameFacts` (see `page/types.d.ts`) in four bytes, those as JSON, the picture's
/// values, and the overlay as PNG.
pub(super) fn draw(viewport: &Viewport, axes: &Axes, request: &DrawRequest) -> Result<Vec<u8>> {
    let shown = viewport.latest().ok_or_else(|| Error::input("there is no frame yet"))?;
    let (compiled, frame) = (viewport.compiler.latest(), &shown.frame);
    let catalog = compiled.plan.catalog();
    if request.class >= catalog.classes.len() {
        return Err(Error::settings(format!("there is no class {}", request.class)));
    }
    let is_as_counted = shown.compiled == compiled.id;
    let counter = viewport.counter.for_showing(&compiled.plan);
    // After an undo, the settings may be those of other frames.
    let (counting, misfit) = match (!is_as_counted).then(|| program_for(&counter, &shown)) {
        Some(Ok(program)) => (program, None),
        other => (Arc::clone(&shown.program), other.and_then(Result::err)),
    };
    let counted = counter.run(frame, for_showing(&counting, catalog, request).into())?;
    let Counted { classes, outputs, program, .. } = &counted;

    let chosen = catalog.chain_of(request.class);
    let picture = Preview::new(frame, &program.chains[chosen], &request.channel);
    let picture_id = format!("{}.{}", shown.number, picture.kind());
    let values = if picture_id == request.have { Vec::new() } else { picture.values()? };
    let mut overlay = Overlay::new(program, picture.step);
    overlay.draw(&counted, request);

    let own = compiled.settings.each_class().swap_remove(request.class).1.counting;
    let misfit = misfit.map(|why| {
        format!("These are the counts of earlier settings, since {}.", why.spelt(Spelling::Page))
    });
    let hints = misfit.into_iter().chain(hints::of(&counted, request.class, &own));
    let (place, channels) = (axes.values(&shown.location), channels::of(frame.layout()));
    let counted_channel =
        channels.iter().find(|it| it.select == program.chains[chosen].intensity.select);
    let tails = shown.tails.iter().filter(|_| is_as_counted).map(describe_tail);
    let Window { left, top, width, height } = program.window;
    let facts = json!({
        "stamp": stamp(&shown, &compiled),
        "frame": shown.number,
        "source": *shown.source,
        "file": shown.source.rsplit(std::path::is_separator).next(),
        "pixel_um": program.scale.pixel_size.map(|[width, _]| width),
        "place": place,
        "position": axes.position_and_step(&place),
        "channels": Vec::from_iter(channels.iter().map(|it| [&it.key, &it.label])),
        "counted_channel": counted_channel.map(|it| &it.key),
        "hints": Vec::from_iter(hints),
        "tracks": catalog.tracked.map(|class| json!({ "class": class, "tails": Vec::from_iter(tails) })),
        "time_s": shown.time_s,
        "revision": is_as_counted.then_some(shown.revision),
        "picture": picture.facts(&picture_id, values.len()),
        "window": [left, top, width, height],
        "class": request.class,
        "classes": Vec::from_iter(classes.iter().map(describe)),
        "histogram": histogram::of(frame, program, &program.chains[chosen], &outputs[chosen]),
        "regions": regions(program, catalog),
        "line": catalog.line.map(|line| json!({ "axis": line.axis, "position": line.position })),
        "teaching": teaching_shift(frame.layout(), &own).map_err(|why| why.spelt(Spelling::Page)),
    });
    let mut facts = facts.to_string().into_bytes();
    // The page reads the values in place, so they must be aligned.
    facts.resize(facts.len().next_multiple_of(4), b' ');
    Ok([&(facts.len() as u32).to_le_bytes()[..], &facts, &values, &overlay.to_png()?].concat())
}

/// The steps for a frame that was counted with other settings. It keeps its label images.
pub(super) fn program_for(counter: &Counter, shown: &ShownFrame) -> Result<Arc<Program>> {
    counter.program(&shown.frame)?.with_labels(|path| {
        let same = shown.program.label_images().find(|(own, _)| own == path);
        same.and_then(|(_, image)| image.clone())
            .ok_or_else(|| Error::input("this frame's labels are gone"))
    })
}

/// The same counts, with what it takes to draw them, and without what is only saved or verified.
fn for_showing(counting: &Program, catalog: &Catalog, request: &DrawRequest) -> Program {
    let mut program = counting.clone();
    for (class, info) in catalog.classes.iter().enumerate() {
        let ClassKind::Own { chain: index } = info.kind else { continue };
        let chain = &mut program.chains[index];
        chain.steps.retain(|step| !matches!(step, Step::Tap(tap) if tap.purpose != Purpose::Split));
        if index == catalog.chain_of(request.class) {
            plane::tap_last(chain);
        }
        chain.steps.extend(overlay::paint(class, info, request).map(Step::Paint));
        chain.label.iter_mut().for_each(|label| label.keep_runs = true);
    }
    program
}

fn describe(counts: &ClassCounts) -> Value {
    let ClassCounts { pixels, objects, threshold, diameter, region_objects, region_pixels, .. } =
        counts;
    let in_regions = if objects.is_some() { region_objects } else { region_pixels };
    json!({
        "pixels": pixels,
        "objects": objects, "threshold": threshold,
        "diameter": diameter,
        "in_regions": in_regions,
        "focus": counts.quality.and_then(|quality| quality.focus),
    })
}

fn describe_tail(Tail { track, places }: &Tail) -> Value {
    let places = places.iter().map(|[x, y, _]| [x, y].map(|it| (it * 10.0).round() / 10.0));
    json!({ "track": track, "places": Vec::from_iter(places) })
}

/// Each region's name, and where its label goes: above its middle, if any of it is counted.
fn regions(program: &Program, catalog: &Catalog) -> Vec<Value> {
    let mut bounds = vec![None; catalog.regions.len()];
    for (y, xs, _, regions) in program.regions.iter().flat_map(|map| map.stretches()) {
        for &region in regions {
            let [left, right, _] = bounds[region].get_or_insert([xs.start, xs.end, y]);
            (*left, *right) = (xs.start.min(*left), xs.end.max(*right));
        }
    }
    let window = &program.window;
    let anchor =
        |[left, right, top]: [usize; 3]| [window.left + (left + right) / 2, window.top + top];
    let named = catalog.regions.iter().zip(bounds);
    named.map(|(name, bounds)| json!({ "name": name, "anchor": bounds.map(anchor) })).collect()
}
