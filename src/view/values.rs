//! Reads what is typed into the page's fields, and holds it to what the frames allow.

use std::path::Path;

use crate::count::plan::color_shift;
use crate::error::{Error, Result};
use crate::frame::{Layout, Sample};
use crate::notice::Notices;
use crate::settings::{CountingSettings, Diameter, Opening, Shape, Spec, Threshold, Value, Whole};

pub(super) fn parse<T: Value>(key: &str, text: Option<&str>) -> Result<Option<T>> {
    let parse = |text| T::parse(text, Path::new("")).map_err(|why| refusal(key, text, &why));
    text.map(parse).transpose()
}

fn refusal(key: &str, text: &str, why: &str) -> Error {
    Error::settings(format!("{} cannot be `{text}`: {why}", control_name(key)))
}

/// A threshold beyond the values would count everything, or nothing.
pub(super) fn threshold(text: &str, sample: Sample) -> Result<Threshold> {
    let [least, most] = [*sample.keys().start(), *sample.keys().end()].map(|key| sample.value(key));
    let is_allowed = |level: f64| sample == Sample::F32 || (least..=most).contains(&level);
    match Threshold::parse(text, Path::new("")) {
        Ok(Threshold::Fixed(level)) if is_allowed(level) => Ok(Threshold::Fixed(level)),
        Ok(found @ Threshold::Found(_)) => Ok(found),
        _ if sample == Sample::F32 => Err(refusal("threshold", text, "expected a number")),
        _ => Err(refusal(
            "threshold",
            text,
            &format!("expected a number from {least} to {most}, as these frames are {sample}"),
        )),
    }
}

/// `words` are those that the field takes in place of a number.
pub(super) fn diameter(text: Option<&str>, words: &[&str]) -> Result<Option<Diameter>> {
    let read = |text: &str| match Diameter::parse(text, Path::new("")) {
        Ok(pixels @ Diameter::Pixels(_)) => Ok(pixels),
        Ok(found) if words.iter().any(|word| word.eq_ignore_ascii_case(text.trim())) => Ok(found),
        _ => {
            let (least, most) = Diameter::PIXELS.into_inner();
            let words = String::from_iter(words.iter().map(|word| format!(", or {word}")));
            Err(refusal(
                "diameter",
                text,
                &format!("expected pixels from {least} to {most}{words}"),
            ))
        }
    };
    text.map(read).transpose()
}

/// No object is larger than its frame.
pub(super) fn size<const LEAST: u64, const MOST: u64>(
    key: &str,
    text: Option<&str>,
    layout: &Layout,
) -> Result<Option<Whole<LEAST, MOST>>> {
    let pixels = layout.extent().pixels() as u64;
    let range = format!("expected a whole number from {LEAST} to {pixels}, the pixels of a frame");
    let read = |text| {
        let size = Whole::parse(text, Path::new("")).ok().filter(|size| size.0 <= pixels);
        size.ok_or_else(|| refusal(key, text, &range))
    };
    text.map(read).transpose()
}

/// The answer is the same whether a file of that name exists or not.
pub(super) fn opening(text: Option<&str>) -> Result<Option<Opening>> {
    match parse("open", text) {
        Ok(Some(Opening(Some(Shape::File(_))))) | Err(_) => Err(Error::settings(
            "the page can open with WxH, diskR, crossR, WxHxD or ballR, up to 63 a side, or none",
        )),
        named => named,
    }
}

/// How far a brushed value is shifted down to a colour's 8 bits, or why nothing can be taught.
pub(super) fn teaching_shift(layout: &Layout, own: &CountingSettings) -> Result<u32> {
    let shift = color_shift(layout, own.bits.map(|bits| bits.0 as u32), &Notices::default())?;
    if shift > 0 && !layout.is_color() {
        return Err(Error::settings(format!(
            "“Teach” lists colours of 8 bits, in which the cells of a {}-bit grey image may not \
             differ from its background. Use a threshold, or “Nuclei model”",
            shift + 8
        )));
    }
    Ok(shift)
}

/// An option by the label of its control, or else as the command line has it.
pub(super) fn control_name(key: &str) -> String {
    Spec::named(key).and_then(Spec::control).unwrap_or_else(|| format!("--{key}"))
}

#[test]
fn the_page_has_each_controls_label() {
    let page = [include_str!("page/index.html"), include_str!("page/tuning.js")].concat();
    let labels = Vec::from_iter(Spec::all().iter().filter_map(Spec::control));
    assert!(labels.contains(&control_name("min-size")));
    labels.iter().for_each(|it| assert!(page.contains(it.trim_matches(['“', '”'])), "{it}"));
}
