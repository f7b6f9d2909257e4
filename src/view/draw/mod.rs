//! Draws the latest frame for the page. The frame is counted again for this, so that its picture,
//! its overlay and its numbers cannot belong to different frames or settings.

mod channels;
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
use crate::count::plan::{Catalog, ClassKind, Operand, Program, Purpose, Step, Tap};
use crate::count::{Counted, Counter};
use crate::error::{Error, Result};
use crate::frame::Window;
use crate::notice::{Notice, Spelling};
use crate::pipeline::{CompiledSettings, ShownFrame, Viewport};
use crate::result::{ClassCounts, Tail};
pub(super) use crate::save::class_color;
use crate::settings::SaveStep;

/// Differs whenever the frame or the settings do.
pub(super) fn count_key(shown: &ShownFrame, compiled: &CompiledSettings) -> String {
    format!("{}.{}", shown.sequence, compiled.id)
}

/// The same, and it also differs once the frame's tracks are known.
fn stamp(shown: &ShownFrame, compiled: &CompiledSettings) -> String {
    let pass = shown.tails.as_ref().map_or(0, |(pass, _)| pass + 1);
    format!("{}.{pass}", count_key(shown, compiled))
}

pub(super) fn has_news(viewport: &Viewport, request: &DrawRequest) -> bool {
    viewport
        .latest()
        .is_some_and(|shown| stamp(&shown, &viewport.compiler.latest()) != request.after)
}

/// Keeps its latest count, so that another plane or channel of the frame is drawn without a new one.
#[derive(Default)]
pub(super) struct Artist {
    counted: Option<(String, Counted)>,
}

impl Artist {
    /// The length of `FrameFacts` (see `page/types.d.ts`) in four bytes, those as JSON, the picture's
    /// values, and the overlay as PNG.
    pub fn draw(
        &mut self,
        viewport: &Viewport,
        axes: &Axes,
        request: &DrawRequest,
    ) -> Result<Vec<u8>> {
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
        let depth = frame.layout().depth;
        let plane = request.plane.filter(|_| depth > 1).map(|plane| plane.min(depth - 1));
        let DrawRequest { class, hidden, mask, outlines, colors, .. } = request;
        let painting = (depth == 1).then_some((hidden, mask, outlines, colors));
        let key = format!("{} {class} {painting:?}", count_key(&shown, &compiled));
        let counted = match self.counted.take().filter(|(own, _)| *own == key) {
            Some((_, counted)) => counted,
            None => counter.run(frame, for_showing(&counting, catalog, request).into())?,
        };
        let (_, counted) = &*self.counted.insert((key, counted));
        let Counted { classes, outputs, program, .. } = counted;

        let chosen = catalog.chain_of(request.class);
        let picture = Preview::new(frame, &program.chains[chosen], &request.channel, plane);
        let picture_id = format!("{}.{}", shown.number, picture.kind());
        let values = if picture_id == request.have { Vec::new() } else { picture.values()? };
        let mut overlay = Overlay::new(program, picture.step);
        overlay.draw(counted, request, plane);

        let own = compiled.settings.each_class().swap_remove(request.class).1.counting;
        let misfit = misfit.map(|why| {
            format!(
                "These are the counts of earlier settings, since {}.",
                why.spelt(Spelling::Page)
            )
        });
        let least_confidence = program.chains[chosen].steps.iter().find_map(|step| match step {
            Step::FindDepth(step) => Some(step.least_confidence),
            _ => None,
        });
        let (place, channels) = (axes.values(&shown.location), channels::of(frame.layout()));
        let counted_channel =
            channels.iter().find(|it| it.select == program.chains[chosen].intensity.select);
        let tails =
            shown.tails.as_ref().map(|(_, tails)| Vec::from_iter(tails.iter().map(describe_tail)));
        let spacing = if catalog.is_volume { program.scale.plane_spacing } else { Some(1.0) };
        let Window { left, top, width, height } = program.window;
        let facts = json!({
            "stamp": stamp(&shown, &compiled),
            "frame": shown.number,
            "source": *shown.source,
            "file": shown.source.rsplit(std::path::is_separator).next(),
            "pixel_um": program.scale.pixel_size.map(|[width, _]| width),
            "scaled_size": program.scale.pixel_size.zip(spacing).map(|([x, y], z)| x * y * z),
            "place": place,
            "position": axes.position_and_step(&place),
            "channels": Vec::from_iter(channels.iter().map(|it| [&it.key, &it.label])),
            "counted_channel": counted_channel.map(|it| &it.key),
            "misfit": misfit,
            "least_confidence": least_confidence,
            "is_volume": catalog.is_volume,
            "tracks": catalog.tracked.map(|class| json!({ "class": class, "tails": tails })),
            "time_s": shown.time_s,
            "revision": is_as_counted.then_some(shown.revision),
            "picture": picture.facts(&picture_id, values.len()),
            "window": [left, top, width, height],
            "class": request.class,
            "classes": Vec::from_iter(classes.iter().map(|counts| describe(counts, catalog))),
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
        // The host paints a stack's mask, so that no other look at the stack needs a new count.
        let tap = Step::Tap(Tap { operand: Operand::Mask, purpose: Purpose::Save(SaveStep::Mask) });
        let paint = overlay::paint(class, info, request).map(Step::Paint);
        chain.steps.extend(if counting.layout.depth > 1 { Some(tap) } else { paint });
        chain.label.iter_mut().for_each(|label| label.keep_runs = true);
    }
    program
}

fn describe(counts: &ClassCounts, catalog: &Catalog) -> Value {
    let ClassCounts { pixels, objects, threshold, diameter, region_objects, region_pixels, .. } =
        counts;
    let in_regions = if objects.is_some() { region_objects } else { region_pixels };
    // Where the advice names options, the page gives its own, from the controls that it shows.
    let doubts = counts.quality.iter().flat_map(|quality| quality.doubts()).map(|doubt| {
        let is_plain = |advice: &&str| Notice::advice(*advice).options().next().is_none();
        (doubt.as_str(), Some(catalog.advice_on(doubt)).filter(is_plain))
    });
    json!({
        "doubts": Vec::from_iter(doubts),
        "pixels": pixels,
        "objects": objects,
        "threshold": threshold,
        "diameter": diameter,
        "in_regions": in_regions,
        "focus": counts.quality.and_then(|quality| quality.focus),
    })
}

fn describe_tail(Tail { track, parent, places, inherited }: &Tail) -> Value {
    let places =
        places.iter().map(|[x, y, _]| [x, y].map(|&it| (f64::from(it) * 10.0).round() / 10.0));
    json!({ "track": track, "parent": parent, "places": Vec::from_iter(places), "inherited": inherited })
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
