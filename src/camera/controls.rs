//! Sets a camera's controls by name, and tells which of them make counts drift.

use std::time::Duration;

use super::contract::{Camera, CameraControl, ControlEffect, ControlKind, to_thousandths};
use super::remote_controls::ControlState;
use crate::error::{Error, Result};
use crate::notice::{Notice, Notices};
use crate::settings::{ControlValues, nearest};

/// The automatic controls that are on, each with the option that turns it off.
fn running_automatics(controls: &[CameraControl]) -> impl Iterator<Item = (&'static str, String)> {
    controls.iter().filter_map(|control| match control.effect? {
        ControlEffect::Automatic { adjusts, off } => {
            Some((adjusts, format!("--control {}={off}", control.name)))
        }
        _ => None,
    })
}

pub(super) fn warn_of_automatics(controls: &[CameraControl], notices: &Notices) {
    for (adjusts, option) in running_automatics(controls) {
        notices.once(Notice::advice(format!(
            "the camera's automatic {adjusts} is on, and counts will drift with it: \
             turn it off with {option}"
        )));
    }
}

/// The exposure time, where the camera tells it.
pub(super) fn exposure(controls: &[CameraControl]) -> Option<Duration> {
    controls.iter().find_map(|control| match control.effect? {
        ControlEffect::Exposure(time) => Some(time),
        _ => None,
    })
}

pub(super) fn is_triggered(controls: &[CameraControl]) -> bool {
    controls.iter().any(|control| matches!(control.effect, Some(ControlEffect::Triggered)))
}

/// The controls that hold a value which can be set.
pub(super) fn states(controls: &[CameraControl]) -> Vec<ControlState> {
    let state = |control: &CameraControl| {
        let menu = match &control.kind {
            ControlKind::Button => return None,
            ControlKind::Menu(items) => items.clone(),
            _ => Vec::new(),
        };
        // The view's sliders take whole numbers.
        let unit = if control.kind == ControlKind::Decimal { to_thousandths(1.0) } else { 1 };
        Some(ControlState {
            name: control.name.clone(),
            value: control.value? / unit,
            least: control.range.start() / unit,
            most: control.range.end() / unit,
            is_switch: control.kind == ControlKind::Switch,
            is_inactive: control.is_inactive,
            menu,
        })
    };
    controls.iter().filter(|control| !control.is_read_only).filter_map(state).collect()
}

/// Sets the controls, and returns them as the camera then holds them. Nothing is set unless all
/// names and values are understood.
pub(super) fn apply(
    camera: &mut dyn Camera,
    wanted: &ControlValues,
    notices: &Notices,
) -> Result<ControlValues> {
    wanted.0.iter().for_each(|(name, _)| camera.include_control(name));
    let before = camera.controls();
    let mut changes: Vec<(&CameraControl, i64)> = Vec::new();
    for (name, text) in &wanted.0 {
        let control = find(&before, name)?;
        let value = parse_value(control, text)?;
        let is_selector = letters(name).ends_with("selector");
        if is_selector
            && changes.iter().any(|&(it, earlier)| it.id == control.id && earlier != value)
        {
            return Err(Error::settings(format!(
                "the control `{name}` is given twice, and a run sets each control once: \
                 set the rest beforehand, in the camera's own program or with arv-tool"
            )));
        }
        changes.push((control, value));
    }
    changes.sort_by_key(|(control, _)| setting_order(control));
    let outcomes: Vec<_> =
        changes.iter().map(|(control, value)| camera.set_control(control, *value)).collect();

    let after = camera.controls();
    let mut granted = ControlValues::default();
    for ((control, value), outcome) in changes.into_iter().zip(outcomes) {
        let control = after.iter().find(|now| now.id == control.id).unwrap_or(control);
        let name = &control.name;
        if control.is_inactive {
            return Err(overridden(control, &after));
        }
        outcome.map_err(|why| refused(control, value, &why, &after))?;
        let [held, value] = [control.value.unwrap_or(value), value].map(|it| control.text(it));
        if held != value {
            notices.once(format!(
                "the camera set {name} to {held}, not {value} (it takes {})",
                allowed(control)
            ));
        }
        granted.0.push((name.clone(), held));
    }
    Ok(granted)
}

/// Sets all controls back to their `earlier` values, after a camera was unplugged. That includes
/// values which another program had set.
pub(super) fn restore(camera: &mut dyn Camera, earlier: &[CameraControl], notices: &Notices) {
    let is_setting =
        |was: &&CameraControl| !(was.is_read_only || was.is_inactive || was.is_transient);
    let mut settings: Vec<_> = earlier.iter().filter(is_setting).collect();
    settings.sort_by_key(|control| setting_order(control));
    let changed = |camera: &dyn Camera| -> Vec<(&CameraControl, i64)> {
        let now = camera.controls();
        let is_held =
            |was: &CameraControl| now.iter().any(|is| (is.id, is.value) == (was.id, was.value));
        settings
            .iter()
            .filter(|was| !is_held(was))
            .filter_map(|&was| Some((was, was.value?)))
            .collect()
    };
    // Turning an automatic mode off can change the value that it governed, hence two rounds.
    for _ in 0..2 {
        for (control, value) in changed(camera) {
            // A failure shows when the controls are read back.
            let _ = camera.set_control(control, value);
        }
    }
    for (control, value) in changed(camera) {
        notices.once(format!(
            "the camera did not take {}={} again",
            control.name,
            control.text(value)
        ));
    }
}

/// Switches and menus go first, since they decide whether the numbers can be set.
fn setting_order(control: &CameraControl) -> u8 {
    match control.kind {
        ControlKind::Switch | ControlKind::Menu(_) => 0,
        ControlKind::Integer | ControlKind::Decimal => 1,
        ControlKind::Button => 2,
    }
}

fn find<'a>(controls: &'a [CameraControl], name: &str) -> Result<&'a CameraControl> {
    let spelled = control_name(name);
    if let Some(control) = controls.iter().find(|control| letters(&control.name) == letters(name)) {
        if control.is_read_only {
            return Err(Error::settings(format!(
                "the control `{}` can only be read",
                control.name
            )));
        }
        return Ok(control);
    }
    let names = || controls.iter().map(|control| control.name.as_str());
    let mut alike: Vec<_> =
        names().filter(|known| letters(known).contains(&letters(name))).collect();
    if alike.is_empty() {
        alike.extend(nearest(&spelled, names()).or_else(|| nearest(name, names())));
    }
    let hint = match alike[..] {
        [] => "`fluocount cameras` lists the controls, for GenICam with --genicam".to_owned(),
        _ => format!("did you mean `{}`?", alike.join("` or `")),
    };
    Err(Error::settings(format!("the camera has no control `{name}`: {hint}")))
}

fn parse_value(control: &CameraControl, text: &str) -> Result<i64> {
    let number = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.strip_suffix(".0").unwrap_or(text).parse().ok(),
    };
    let word = control_name(text);
    let value = match &control.kind {
        ControlKind::Integer => number,
        ControlKind::Decimal => {
            text.parse().ok().filter(|it: &f64| it.is_finite()).map(to_thousandths)
        }
        ControlKind::Switch | ControlKind::Button => match word.as_str() {
            "true" | "on" => Some(1),
            "false" | "off" => Some(0),
            _ => number.filter(|number| matches!(number, 0 | 1)),
        },
        ControlKind::Menu(items) => items
            .iter()
            .find(|(index, label)| number.map_or(control_name(label) == word, |n| n == *index))
            .map(|(index, _)| *index),
    };
    value.ok_or_else(|| {
        let (name, allowed) = (&control.name, allowed(control));
        Error::settings(format!("bad value `{text}` for the control `{name}`: it takes {allowed}"))
    })
}

/// Older USB drivers do not mark a control that an automatic mode holds. They only refuse it.
fn refused(control: &CameraControl, value: i64, why: &Error, controls: &[CameraControl]) -> Error {
    let (name, value) = (&control.name, control.text(value));
    let is_number = matches!(control.kind, ControlKind::Integer | ControlKind::Decimal);
    let hint = running_automatics(controls)
        .find(|(adjusts, _)| is_number && letters(name).contains(&letters(adjusts)))
        .map(|(adjusts, option)| format!("; its automatic {adjusts} is on, so add {option}"));
    Error::input(format!("the camera refused {name}={value}: {why}{}", hint.unwrap_or_default()))
}

fn overridden(control: &CameraControl, controls: &[CameraControl]) -> Error {
    let options: Vec<_> = running_automatics(controls).map(|(_, option)| option).collect();
    let hint =
        if options.is_empty() { String::new() } else { format!(": add {}", options.join(" ")) };
    Error::settings(format!(
        "the control `{}` has no effect while another one overrides it{hint}",
        control.name
    ))
}

/// The values that a control takes, in words.
pub(super) fn allowed(control: &CameraControl) -> String {
    match &control.kind {
        ControlKind::Integer | ControlKind::Decimal => {
            format!(
                "{} to {}",
                control.text(*control.range.start()),
                control.text(*control.range.end())
            )
        }
        ControlKind::Switch => "0 or 1".to_owned(),
        ControlKind::Button => "1, to press it".to_owned(),
        ControlKind::Menu(items) => {
            let items: Vec<_> = items.iter().map(|(at, label)| format!("{at} ({label})")).collect();
            items.join(", ")
        }
    }
}

/// `White Balance, Automatic` becomes `white_balance_automatic`, as in `v4l2-ctl`.
pub(super) fn control_name(label: &str) -> String {
    let words = label.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// What `ExposureTime` and `exposure_time` have in common.
fn letters(name: &str) -> String {
    control_name(name).replace('_', "")
}
