//! The V4L2 calls, made safe to use.
//!
//! The `v4l` crate supplies the kernel's definitions. Its higher layers are passed over: they
//! panic on unknown control types, on names that are not UTF-8 and in `Drop`, and their stream
//! cannot go on after a time-out.
#![allow(unsafe_code, reason = "the kernel is reached through ioctl")]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use v4l::v4l_sys::*;
use v4l::v4l2::{self, vidioc};

/// Which of the kernel's two interfaces for frames a driver has. Of the multi-planar one's formats,
/// those are read that keep a whole frame in one plane of memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Api {
    SinglePlanar,
    MultiPlanar,
}

impl Api {
    pub fn buffer_type(self) -> u32 {
        match self {
            Self::SinglePlanar => v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE,
            Self::MultiPlanar => v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE,
        }
    }
}

/// What both interfaces say of a format.
#[derive(Default)]
pub(super) struct Format {
    pub width: u32,
    pub height: u32,
    pub code: u32,
    pub field: u32,
    pub row_stride: u32,
    pub colorspace: u32,
    pub encoding: u32,
    pub quantization: u32,
}

/// Makes one call. The argument starts as zeros and is filled in by `prepare`.
///
/// # Safety
/// `T` must be the plain C type that `request` takes, and any pointer that `prepare` puts in it
/// must be valid for the call.
pub(super) unsafe fn call<T>(
    file: &OwnedFd,
    request: vidioc::_IOC_TYPE,
    prepare: impl FnOnce(&mut T),
) -> io::Result<T> {
    // SAFETY: all zeros are a valid value of a plain C type.
    let mut argument: T = unsafe { std::mem::zeroed() };
    prepare(&mut argument);
    loop {
        // SAFETY: the file is open, and the caller vouches for the argument's type.
        match unsafe { v4l2::ioctl(file.as_raw_fd(), request, (&raw mut argument).cast()) } {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome.map(|()| argument),
        }
    }
}

/// Declares calls whose arguments hold no pointers, each with the type that the kernel gives it.
macro_rules! plain_calls {
    ($($name:ident: $request:ident($argument:ty);)+) => {$(
        pub(super) fn $name(
            file: &OwnedFd,
            prepare: impl FnOnce(&mut $argument),
        ) -> io::Result<$argument> {
            // SAFETY: the list below pairs each request with its type, and none has a pointer.
            unsafe { call(file, vidioc::$request, prepare) }
        }
    )+};
}

plain_calls! {
    query_capabilities: VIDIOC_QUERYCAP(v4l2_capability);
    list_format: VIDIOC_ENUM_FMT(v4l2_fmtdesc);
    list_size: VIDIOC_ENUM_FRAMESIZES(v4l2_frmsizeenum);
    list_interval: VIDIOC_ENUM_FRAMEINTERVALS(v4l2_frmivalenum);
    query_control: VIDIOC_QUERY_EXT_CTRL(v4l2_query_ext_ctrl);
    query_menu: VIDIOC_QUERYMENU(v4l2_querymenu);
}

pub(super) fn format(file: &OwnedFd, api: Api) -> io::Result<Format> {
    let prepare = |it: &mut v4l2_format| it.type_ = api.buffer_type();
    // SAFETY: this is the request's type, and for capture it has no pointer.
    let either = unsafe { call(file, vidioc::VIDIOC_G_FMT, prepare) }?.fmt;
    macro_rules! read {
        ($it:expr, $row_stride:expr) => {
            Format {
                width: $it.width,
                height: $it.height,
                code: $it.pixelformat,
                field: $it.field,
                row_stride: $row_stride,
                colorspace: $it.colorspace,
                encoding: $it.__bindgen_anon_1.ycbcr_enc as _,
                quantization: $it.quantization as _,
            }
        };
    }
    // SAFETY: the buffer type decides the union's member. The inner union's members are integers
    // of one size.
    Ok(unsafe {
        match api {
            Api::SinglePlanar => read!(either.pix, either.pix.bytesperline),
            Api::MultiPlanar => read!(either.pix_mp, either.pix_mp.plane_fmt[0].bytesperline),
        }
    })
}

/// Asks for the size, code, field and stride of `format`. The driver chooses the rest.
pub(super) fn set_format(file: &OwnedFd, api: Api, format: &Format) -> io::Result<()> {
    let Format { width, height, code: pixelformat, field, row_stride: bytesperline, .. } = *format;
    let prepare = |it: &mut v4l2_format| {
        it.type_ = api.buffer_type();
        // SAFETY: the union is all zeros, which is a valid value of both members.
        let (single, multi) = unsafe { (it.fmt.pix, it.fmt.pix_mp) };
        if api == Api::SinglePlanar {
            it.fmt.pix =
                v4l2_pix_format { width, height, pixelformat, field, bytesperline, ..single };
        } else {
            let mut plane_fmt = multi.plane_fmt;
            plane_fmt[0].bytesperline = bytesperline;
            let num_planes = 1;
            it.fmt.pix_mp = v4l2_pix_format_mplane {
                width,
                height,
                pixelformat,
                field,
                plane_fmt,
                num_planes,
                ..multi
            };
        }
    };
    // SAFETY: as in `format`.
    unsafe { call(file, vidioc::VIDIOC_S_FMT, prepare) }.map(drop)
}

pub(super) fn stream_parameters(file: &OwnedFd, api: Api) -> io::Result<v4l2_captureparm> {
    let prepare = |it: &mut v4l2_streamparm| it.type_ = api.buffer_type();
    // SAFETY: this is the request's type. For capture its union holds `capture`.
    unsafe { call(file, vidioc::VIDIOC_G_PARM, prepare).map(|it| it.parm.capture) }
}

pub(super) fn set_stream_parameters(
    file: &OwnedFd,
    api: Api,
    capture: v4l2_captureparm,
) -> io::Result<()> {
    let prepare =
        |it: &mut v4l2_streamparm| (it.type_, it.parm.capture) = (api.buffer_type(), capture);
    // SAFETY: this is the request's type, and it has no pointer.
    unsafe { call(file, vidioc::VIDIOC_S_PARM, prepare) }.map(drop)
}

/// The two meanings of a menu item: its label, and the number in a menu of numbers.
pub(super) fn menu_item(item: &v4l2_querymenu) -> ([u8; 32], i64) {
    let content = item.__bindgen_anon_1;
    // SAFETY: all of the union's bytes are set, and any bytes are valid for both members.
    unsafe { (content.name, content.value) }
}

/// Reads a control that holds one number, or sets it to `new_value`.
pub(super) fn control(
    file: &OwnedFd,
    id: u32,
    is_wide: bool,
    new_value: Option<i64>,
) -> io::Result<i64> {
    // SAFETY: all zeros are a valid value of a plain C type.
    let mut control = v4l2_ext_control { id, ..unsafe { std::mem::zeroed() } };
    let mut request = vidioc::VIDIOC_G_EXT_CTRLS;
    if let Some(value) = new_value {
        request = vidioc::VIDIOC_S_EXT_CTRLS;
        if is_wide {
            control.__bindgen_anon_1.value64 = value;
        } else {
            control.__bindgen_anon_1.value = value.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        }
    }
    let prepare = |it: &mut v4l2_ext_controls| (it.count, it.controls) = (1, &raw mut control);
    // SAFETY: this is the type of both requests, and `control` outlives the call. Its `size` is 0,
    // so the kernel follows no pointer in it.
    unsafe { call(file, request, prepare) }?;
    let held = control.__bindgen_anon_1;
    // SAFETY: all of the union's bytes are set, and any bytes are a valid integer.
    Ok(unsafe { if is_wide { held.value64 } else { held.value.into() } })
}
