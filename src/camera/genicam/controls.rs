//! A camera's features as controls.

use std::time::Duration;

use super::aravis::{Device, FeatureType};
use crate::camera::contract::{
    CameraControl, ControlEffect, ControlKind, from_thousandths, to_thousandths,
};
use crate::error::{Error, Result};

/// The standard features that decide what a frame looks like, and when it is taken. A camera has
/// hundreds more, which take seconds to read, and of which some must never be written unasked.
pub(super) const LISTED: [&str; 20] = [
    "ExposureAuto",
    "ExposureMode",
    "ExposureTime",
    "GainAuto",
    "Gain",
    "GainRaw",
    "BlackLevel",
    "Gamma",
    "BalanceWhiteAuto",
    "BinningHorizontal",
    "BinningVertical",
    "OffsetX",
    "OffsetY",
    "ReverseX",
    "ReverseY",
    "TriggerSelector",
    "TriggerSource",
    "TriggerActivation",
    "TriggerMode",
    "TriggerSoftware",
];

/// The camera's own name for a feature. Older cameras add `Abs` to those that have a unit.
fn feature_name(device: &Device, name: &str) -> String {
    let older = format!("{name}Abs");
    let is_older = device.feature(name).is_none() && device.feature(&older).is_some();
    if is_older { older } else { name.to_owned() }
}

pub(super) fn describe(device: &Device, id: u32, shown_name: &str) -> Option<CameraControl> {
    let name = &feature_name(device, shown_name);
    let feature = device.feature(name)?;
    let (kind, range, value) = match feature.kind {
        FeatureType::Command => (ControlKind::Button, 0..=1, None),
        FeatureType::Boolean => {
            (ControlKind::Switch, 0..=1, device.boolean(name).ok().map(i64::from))
        }
        FeatureType::Integer => {
            (ControlKind::Integer, device.integer_range(name).ok()?, device.integer(name).ok())
        }
        FeatureType::Float => {
            let (least, most) = device.float_range(name).ok()?.into_inner();
            let value = device.float(name).ok().map(to_thousandths);
            (ControlKind::Decimal, to_thousandths(least)..=to_thousandths(most), value)
        }
        FeatureType::Enumeration => {
            let entries = device.entries(name).ok()?;
            let range = entries.first()?.0..=entries.last()?.0;
            (ControlKind::Menu(entries), range, device.integer(name).ok())
        }
    };
    Some(CameraControl {
        id,
        name: shown_name.to_owned(),
        effect: value.and_then(|value| effect(shown_name, &kind, value)),
        is_transient: kind == ControlKind::Button,
        kind,
        range,
        default: None,
        value,
        is_read_only: feature.is_read_only && !feature.is_locked,
        is_inactive: feature.is_locked,
    })
}

fn effect(name: &str, kind: &ControlKind, value: i64) -> Option<ControlEffect> {
    let ControlKind::Menu(entries) = kind else {
        let seconds = from_thousandths(value) / 1e6;
        let time = Duration::try_from_secs_f64(seconds).ok().filter(|_| name == "ExposureTime");
        return time.map(ControlEffect::Exposure);
    };
    let off = entries.iter().find(|(_, entry)| entry == "Off")?.0;
    let effect = match name {
        "ExposureAuto" => ControlEffect::Automatic { adjusts: "exposure", off },
        "GainAuto" => ControlEffect::Automatic { adjusts: "gain", off },
        "BalanceWhiteAuto" => ControlEffect::Automatic { adjusts: "white balance", off },
        "TriggerMode" => ControlEffect::Triggered,
        _ => return None,
    };
    (value != off).then_some(effect)
}

pub(super) fn set(device: &Device, control: &CameraControl, value: i64) -> Result<()> {
    let name = &feature_name(device, &control.name);
    match &control.kind {
        ControlKind::Button => device.execute(name),
        ControlKind::Switch => device.set_boolean(name, value != 0),
        ControlKind::Integer => device.set_integer(name, value),
        ControlKind::Decimal => device.set_float(name, from_thousandths(value)),
        ControlKind::Menu(entries) => {
            let entry = entries.iter().find(|(number, _)| *number == value);
            device.set_entry(name, &entry.ok_or_else(|| Error::input("it has no such entry"))?.1)
        }
    }
}
