//! Lists and sets a driver's controls.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use v4l::v4l_sys::*;

use super::ioctl;
use super::words::text;
use crate::camera::contract::{CameraControl, ControlEffect, ControlKind};
use crate::camera::controls::control_name;

/// More than any driver has. It bounds the search in a menu that claims a huge range.
const MOST_MENU_ITEMS: usize = 256;

/// The controls that hold one number. Those of other types, known or not, are passed over.
pub(super) fn list(file: &OwnedFd) -> Vec<CameraControl> {
    let after = |id: u32| {
        let next = ioctl::query_control(file, |it| it.id = id | V4L2_CTRL_FLAG_NEXT_CTRL);
        next.ok().filter(|next| next.id > id)
    };
    std::iter::successors(after(0), |query| after(query.id))
        .filter_map(|query| describe(file, &query))
        .collect()
}

pub(super) fn set(file: &OwnedFd, id: u32, value: i64) -> io::Result<()> {
    let query = ioctl::query_control(file, |it| it.id = id)?;
    ioctl::control(file, id, is_wide(&query), Some(value)).map(drop)
}

fn is_wide(query: &v4l2_query_ext_ctrl) -> bool {
    query.type_ == v4l2_ctrl_type_V4L2_CTRL_TYPE_INTEGER64
}

fn effect(id: u32, value: i64) -> Option<ControlEffect> {
    let (adjusts, is_on, off) = match id {
        // The one exposure control whose unit is fixed.
        V4L2_CID_EXPOSURE_ABSOLUTE => {
            return Some(ControlEffect::Exposure(
                Duration::from_micros(100) * u32::try_from(value).ok()?,
            ));
        }
        // Of its four modes only "manual" holds both the time and the iris, but cameras without an
        // iris offer "shutter priority" for the same.
        V4L2_CID_EXPOSURE_AUTO => ("exposure", !matches!(value, 1 | 2), 1),
        // The other items of this menu are fixed presets.
        V4L2_CID_AUTO_N_PRESET_WHITE_BALANCE => ("white balance", value == 1, 0),
        V4L2_CID_AUTOGAIN => ("gain", value != 0, 0),
        V4L2_CID_ISO_SENSITIVITY_AUTO => ("sensitivity", value != 0, 0),
        V4L2_CID_AUTO_WHITE_BALANCE => ("white balance", value != 0, 0),
        V4L2_CID_AUTOBRIGHTNESS => ("brightness", value != 0, 0),
        V4L2_CID_HUE_AUTO => ("hue", value != 0, 0),
        _ => return None,
    };
    is_on.then_some(ControlEffect::Automatic { adjusts, off })
}

fn describe(file: &OwnedFd, query: &v4l2_query_ext_ctrl) -> Option<CameraControl> {
    let has = |flags: u32| query.flags & flags != 0;
    if has(V4L2_CTRL_FLAG_DISABLED | V4L2_CTRL_FLAG_HAS_PAYLOAD) {
        return None;
    }
    let is = |kind: u32| query.type_ == kind;
    let kind = if is(v4l2_ctrl_type_V4L2_CTRL_TYPE_INTEGER) || is_wide(query) {
        ControlKind::Integer
    } else if is(v4l2_ctrl_type_V4L2_CTRL_TYPE_BOOLEAN) {
        ControlKind::Switch
    } else if is(v4l2_ctrl_type_V4L2_CTRL_TYPE_BUTTON) {
        ControlKind::Button
    } else if is(v4l2_ctrl_type_V4L2_CTRL_TYPE_MENU) {
        menu(file, query, |(label, _)| text(&label))
    } else if is(v4l2_ctrl_type_V4L2_CTRL_TYPE_INTEGER_MENU) {
        menu(file, query, |(_, number)| number.to_string())
    } else {
        return None;
    };
    let read = || ioctl::control(file, query.id, is_wide(query), None).ok();
    let value = if has(V4L2_CTRL_FLAG_WRITE_ONLY) { None } else { read() };
    Some(CameraControl {
        id: query.id,
        name: control_name(&text(bytemuck::cast_slice(&query.name))),
        range: query.minimum..=query.maximum,
        default: Some(query.default_value),
        value,
        effect: value.and_then(|value| effect(query.id, value)),
        is_read_only: has(V4L2_CTRL_FLAG_READ_ONLY),
        is_inactive: has(V4L2_CTRL_FLAG_INACTIVE),
        is_transient: has(V4L2_CTRL_FLAG_VOLATILE | V4L2_CTRL_FLAG_EXECUTE_ON_WRITE),
        kind,
    })
}

fn menu(
    file: &OwnedFd,
    query: &v4l2_query_ext_ctrl,
    label: fn(([u8; 32], i64)) -> String,
) -> ControlKind {
    let items = (query.minimum..=query.maximum).take(MOST_MENU_ITEMS).filter_map(|index| {
        let item = ioctl::query_menu(file, |it| (it.id, it.index) = (query.id, index as u32));
        Some((index, label(ioctl::menu_item(&item.ok()?))))
    });
    ControlKind::Menu(items.collect())
}
