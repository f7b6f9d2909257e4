//! Describes what a camera can do, for `fluocount cameras`.

use std::ops::RangeInclusive;

use super::controls::allowed;
use super::device::{Control, Device};
use super::fourcc::Fourcc;
use super::setup::{rate_text, size_text};

const LINE_WIDTH: usize = 100;

/// Lines on the formats, with their sizes and rates, and on the controls.
pub(super) fn describe(device: &dyn Device) -> Vec<String> {
    let mut lines = Vec::new();
    if let Ok(mode) = device.mode() {
        let format = mode.fourcc.format().map_or(mode.fourcc.to_string(), |it| it.to_string());
        let rate = device.rate().map(|rate| format!(" at {} frames/s", rate_text(rate)));
        lines.push(format!(
            "  set to: {} {format}{}",
            size_text(mode.size),
            rate.unwrap_or_default()
        ));
    }
    // Formats with the same sizes and rates share one entry.
    let mut groups: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let mut unusable = Vec::new();
    for fourcc in device.formats() {
        let Some(name) = fourcc.format().map(|format| format.to_string()) else {
            unusable.push(fourcc.to_string());
            continue;
        };
        let sizes = size_lines(device, fourcc);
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
    let controls = device.controls();
    lines.push(if controls.is_empty() { "  controls: none" } else { "  controls:" }.to_owned());
    lines.extend(controls.iter().flat_map(control_lines));
    lines
}

fn size_lines(device: &dyn Device, fourcc: Fourcc) -> Vec<String> {
    let lines = device.sizes(fourcc).into_iter().flat_map(|sizes| {
        let rates = device.rates(fourcc, *sizes.end());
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

fn control_lines(control: &Control) -> Vec<String> {
    let value = control.value.map(|value| format!("={value}")).unwrap_or_default();
    let mut about = vec![allowed(control)];
    about.extend(control.value.map(|_| format!("default {}", control.default)));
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
