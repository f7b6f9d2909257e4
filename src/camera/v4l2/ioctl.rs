//! The V4L2 calls and buffer mappings, made safe to use.
//!
//! The `v4l` crate supplies the kernel's definitions. Its higher layers are passed over: they
//! panic on unknown control types, on names that are not UTF-8 and in `Drop`, and their stream
//! cannot go on after a time-out.
#![allow(unsafe_code, reason = "the kernel is reached through ioctl and mmap")]

use std::ffi::c_void;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use v4l::v4l_sys::*;
use v4l::v4l2::{self, vidioc};

const CAPTURE: u32 = v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE;
const MAPPED: u32 = v4l2_memory_V4L2_MEMORY_MMAP;

/// Makes one call. The argument starts as zeros and is filled in by `prepare`.
///
/// # Safety
/// `T` must be the plain C type that `request` takes, and any pointer that `prepare` puts in it
/// must be valid for the call.
unsafe fn call<T>(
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

pub(super) fn format(file: &OwnedFd) -> io::Result<v4l2_pix_format> {
    // SAFETY: this is the request's type. For capture its union holds `pix`, without pointers.
    unsafe {
        call(file, vidioc::VIDIOC_G_FMT, |it: &mut v4l2_format| it.type_ = CAPTURE)
            .map(|it| it.fmt.pix)
    }
}

pub(super) fn set_format(
    file: &OwnedFd,
    prepare: impl FnOnce(&mut v4l2_pix_format),
) -> io::Result<()> {
    // SAFETY: as in `format`.
    unsafe {
        call(file, vidioc::VIDIOC_S_FMT, |it: &mut v4l2_format| {
            it.type_ = CAPTURE;
            prepare(&mut it.fmt.pix);
        })
    }
    .map(drop)
}

pub(super) fn ycbcr_encoding(format: &v4l2_pix_format) -> u32 {
    // SAFETY: both members of the union are one `u32`.
    unsafe { format.__bindgen_anon_1.ycbcr_enc }
}

pub(super) fn stream_parameters(file: &OwnedFd) -> io::Result<v4l2_captureparm> {
    let prepare = |it: &mut v4l2_streamparm| it.type_ = CAPTURE;
    // SAFETY: this is the request's type. For capture its union holds `capture`.
    unsafe { call(file, vidioc::VIDIOC_G_PARM, prepare).map(|it| it.parm.capture) }
}

pub(super) fn set_stream_parameters(file: &OwnedFd, capture: v4l2_captureparm) -> io::Result<()> {
    let prepare = |it: &mut v4l2_streamparm| (it.type_, it.parm.capture) = (CAPTURE, capture);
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

/// The driver's frame buffers, mapped into memory.
pub(super) struct Ring {
    buffers: Vec<Mapping>,
    /// The one buffer that the driver is not writing to, and how many bytes of it are filled.
    held: Option<(u32, usize)>,
}

impl Ring {
    /// Asks for `count` buffers, of which the driver may grant more or fewer, and queues them.
    pub fn new(file: &OwnedFd, count: u32) -> io::Result<Self> {
        let prepare = |it: &mut v4l2_requestbuffers| {
            (it.count, it.type_, it.memory) = (count, CAPTURE, MAPPED)
        };
        // SAFETY: this is the request's type, and it has no pointer.
        let granted = unsafe { call(file, vidioc::VIDIOC_REQBUFS, prepare) }?.count;
        if granted < 2 {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let buffers = (0..granted).map(|index| {
            let mapping = Mapping::new(file, &buffer_call(file, vidioc::VIDIOC_QUERYBUF, index)?)?;
            buffer_call(file, vidioc::VIDIOC_QBUF, index).map(|_| mapping)
        });
        Ok(Self { buffers: buffers.collect::<io::Result<_>>()?, held: None })
    }

    /// There is no call to stop: closing the file does, and cannot fail.
    pub fn start(&self, file: &OwnedFd) -> io::Result<()> {
        // SAFETY: the request takes the buffer type as an integer.
        unsafe { call(file, vidioc::VIDIOC_STREAMON, |it: &mut u32| *it = CAPTURE) }.map(drop)
    }

    pub fn give_back(&mut self, file: &OwnedFd) -> io::Result<()> {
        self.held
            .take()
            .map_or(Ok(()), |(index, _)| buffer_call(file, vidioc::VIDIOC_QBUF, index).map(drop))
    }

    /// Takes the oldest filled buffer, or fails with `WouldBlock`.
    pub fn take(&mut self, file: &OwnedFd) -> io::Result<v4l2_buffer> {
        self.give_back(file)?;
        let buffer = buffer_call(file, vidioc::VIDIOC_DQBUF, 0)?;
        self.held = Some((buffer.index, buffer.bytesused as usize));
        Ok(buffer)
    }

    /// The filled part of the buffer that was taken last.
    pub fn bytes(&self) -> &[u8] {
        let Some((index, filled)) = self.held else { return &[] };
        self.buffers.get(index as usize).map_or(&[], |mapping| {
            // SAFETY: the mapping lives as long as `self`. The driver leaves a taken buffer alone
            // until it is given back, which needs `&mut self`.
            unsafe { std::slice::from_raw_parts(mapping.start.cast(), filled.min(mapping.len)) }
        })
    }
}

/// For the three requests that are about one buffer.
fn buffer_call(file: &OwnedFd, request: vidioc::_IOC_TYPE, index: u32) -> io::Result<v4l2_buffer> {
    let prepare = |it: &mut v4l2_buffer| (it.index, it.type_, it.memory) = (index, CAPTURE, MAPPED);
    // SAFETY: this is their type, and for mapped single-plane buffers it has no pointer.
    unsafe { call(file, request, prepare) }
}

struct Mapping {
    start: *mut c_void,
    len: usize,
}

// SAFETY: a mapping belongs to the process, not to the thread that made it.
unsafe impl Send for Mapping {}

impl Mapping {
    fn new(file: &OwnedFd, buffer: &v4l2_buffer) -> io::Result<Self> {
        // Some drivers refuse to map for reading only.
        const PROT_READ_WRITE: i32 = 3;
        const MAP_SHARED: i32 = 1;
        let (anywhere, len) = (std::ptr::null_mut(), buffer.length as usize);
        // SAFETY: for mapped buffers the union holds `offset`, and a mapping at an address of the
        // kernel's choice replaces nothing.
        let start = unsafe {
            let offset = buffer.m.offset as _;
            v4l2::mmap(anywhere, len, PROT_READ_WRITE, MAP_SHARED, file.as_raw_fd(), offset)
        }?;
        Ok(Self { start, len })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no borrow of it outlives its ring.
        let _ = unsafe { v4l2::munmap(self.start, self.len) };
    }
}
