//! Describes the cameras and what they can do, for `fluocount cameras`.

use std::ops::RangeInclusive;

use super::contract::{Camera, CameraControl, CameraFormat};
use super::controls::allowed;
use super::discovery::{Attached, Family};
use super::setup::{rate_text, size_text};
use crate::error::Result;

const LINE_WIDTH: usize = 100;

/// The text of `fluocount cameras`.
pub(crate) fn list(family: Family) -> Result<String> {
    let attached = Attached::now(family)?;
    let (prefix, if_none) = match family {
        Family::V4l2 => (
            "camera",
            "No V4L2 camera is plugged in. `fluocount cameras --genicam` looks for USB3 Vision and \
             GigE Vision cameras.\nOthers can pipe their frames to `fluocount run -`, or save them \
             to a folder for `fluocount run FOLDER --watch`.\n",
        ),
        Family::GenICam | Family::FakeGenICam => (
            "genicam",
            "No GenICam camera was found. One on USB needs Aravis's udev rule, and one on Ethernet \
             an address\nin this computer's subnet. `genicam:Fake_1` is a simulated one to try.\n",
        ),
    };
    let all = attached.identities();
    let mut entries = Vec::new();
    for found in attached.cameras {
        let identity = &found.identity;
        let mut lines = vec![format!("{}: {identity}", found.address)];
        let short_name =
            identity.short_name(&all).map(|name| shell_word(format!("{prefix}:{name}")));
        let links = identity.links.iter().map(|link| link.display().to_string());
        lines.extend(
            short_name.into_iter().chain(links).map(|name| format!("  stable name: {name}")),
        );
        match (found.open)() {
            Ok(camera) => lines.extend(describe(&*camera)),
            Err(why) => lines.push(format!("  {why}")),
        }
        entries.push(lines.join("\n") + "\n");
    }
    entries.extend(attached.closed.iter().map(|why| format!("{why}\n")));
    if entries.is_empty() {
        return Ok(if_none.to_owned());
    }
    Ok(entries.join("\n"))
}

/// `word` as it must be typed.
fn shell_word(word: String) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || ":._-".contains(letter));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// Lines on the formats, with their sizes and rates, and on the controls.
fn describe(camera: &dyn Camera) -> Vec<String> {
    let mut lines = Vec::new();
    if let Ok(mode) = camera.mode() {
        let format = mode.format.counted_as.map_or(mode.format.name, |it| it.to_string());
        let rate = camera.rate().map(|rate| format!(" at {} frames/s", rate_text(rate)));
        lines.push(format!(
            "  set to: {} {format}{}",
            size_text(mode.size),
            rate.unwrap_or_default()
        ));
    }
    // Formats with the same sizes and rates share one entry.
    let mut groups: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let mut unusable = Vec::new();
    for format in camera.formats() {
        let Some(name) = format.counted_as.map(|format| format.to_string()) else {
            unusable.push(format.name);
            continue;
        };
        let sizes = size_lines(camera, &format);
        match groups.iter_mut().find(|(_, theirs)| *theirs == sizes) {
            Some((names, _)) if names.contains(&name) => {}
            Some((names, _)) => names.push(name),
            None => groups.push((vec![name], sizes)),
        }
    }
    for (names, sizes) in groups {
        lines.extend(wrapped("  formats:", &names.join(", ")));
        lines.extend(sizes);
    }
    if !unusable.is_empty() {
        lines.extend(wrapped("  formats that cannot be counted:", &unusable.join(", ")));
    }
    let controls = camera.controls();
    lines.push(if controls.is_empty() { "  controls: none" } else { "  controls:" }.to_owned());
    lines.extend(controls.iter().flat_map(control_lines));
    lines
}

fn size_lines(camera: &dyn Camera, format: &CameraFormat) -> Vec<String> {
    let lines = camera.sizes(format).into_iter().flat_map(|sizes| {
        let rates = camera.rates(format, *sizes.end());
        let rates: Vec<_> = rates.iter().map(|rates| span(rates, rate_text)).collect();
        let rates = if rates.is_empty() {
            String::new()
        } else {
            format!("at {} frames/s", rates.join(", "))
        };
        wrapped(&format!("    {}", span(&sizes, size_text)), &rates)
    });
    lines.collect()
}

fn span<T: Copy + PartialEq>(range: &RangeInclusive<T>, text: fn(T) -> String) -> String {
    let (first, last) = (*range.start(), *range.end());
    if first == last { text(first) } else { format!("{} to {}", text(first), text(last)) }
}

fn control_lines(control: &CameraControl) -> Vec<String> {
    let value = control.value.map(|value| format!("={}", control.text(value))).unwrap_or_default();
    let mut about = vec![allowed(control)];
    about.extend(control.value.and(control.default).map(|default| format!("default {default}")));
    about.extend(control.is_read_only.then(|| "read-only".to_owned()));
    about.extend(control.is_inactive.then(|| "overridden by another control".to_owned()));
    wrapped(&format!("    {:34}", format!("{}{value}", control.name)), &about.join("; "))
}

/// `head`, and then `text` in lines that start under its first word.
fn wrapped(head: &str, text: &str) -> Vec<String> {
    let mut lines = vec![head.to_owned()];
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < LINE_WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{:indent$} {word}", "", indent = head.len())),
        }
    }
    lines
}
