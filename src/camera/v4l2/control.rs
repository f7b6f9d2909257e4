//! Reads a driver's list of controls.

use std::os::fd::OwnedFd;

use v4l::v4l_sys::*;

use super::{ioctl, text};
use crate::source::live::camera::controls::control_name;
use crate::source::live::camera::device::{Control, ControlKind};

/// More than any driver has. It bounds the search in a menu that claims a huge range.
const MOST_MENU_ITEMS: usize = 256;

/// The controls that hold one number. Those of other types, known or not, are passed over.
pub(super) fn list(file: &OwnedFd) -> Vec<Control> {
    let after = |id: u32| {
        let next = ioctl::query_control(file, |it| it.id = id | V4L2_CTRL_FLAG_NEXT_CTRL);
        next.ok().filter(|next| next.id > id)
    };
    std::iter::successors(after(0), |query| after(query.id))
        .filter_map(|query| describe(file, &query))
        .collect()
}

fn describe(file: &OwnedFd, query: &v4l2_query_ext_ctrl) -> Option<Control> {
    let has = |flags: u32| query.flags & flags != 0;
    if has(V4L2_CTRL_FLAG_DISABLED | V4L2_CTRL_FLAG_HAS_PAYLOAD) {
        return None;
    }
    let is = |kind: u32| query.type_ == kind;
    let kind = if is(v4l2_ctrl_type_V4L2_CTRL_TYPE_INTEGER) {
        ControlKind::Integer
    } else if is(v4l2_ctrl_type_V4L2_CTRL_TYPE_INTEGER64) {
        ControlKind::WideInteger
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
    let read = || ioctl::control(file, query.id, kind == ControlKind::WideInteger, None).ok();
    Some(Control {
        id: query.id,
        name: control_name(&text(bytemuck::cast_slice(&query.name))),
        range: query.minimum..=query.maximum,
        default: query.default_value,
        value: if has(V4L2_CTRL_FLAG_WRITE_ONLY) { None } else { read() },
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
