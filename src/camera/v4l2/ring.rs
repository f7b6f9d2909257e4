//! The driver's frame buffers, mapped into memory.
#![allow(unsafe_code, reason = "the kernel is reached through ioctl and mmap")]

use std::ffi::c_void;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};

use v4l::v4l_sys::*;
use v4l::v4l2::{self, vidioc};

use super::ioctl::{Api, call};

const MAPPED: u32 = v4l2_memory_V4L2_MEMORY_MMAP;

pub(super) struct Ring {
    api: Api,
    buffers: Vec<Mapping>,
    /// The one buffer that the driver is not writing to, and which bytes of it hold the frame.
    held: Option<(u32, Range<usize>)>,
}

impl Ring {
    /// Asks for `count` buffers, of which the driver may grant more or fewer, and queues them.
    pub fn new(file: &OwnedFd, api: Api, count: u32) -> io::Result<Self> {
        let prepare = |it: &mut v4l2_requestbuffers| {
            (it.count, it.type_, it.memory) = (count, api.buffer_type(), MAPPED)
        };
        // SAFETY: this is the request's type, and it has no pointer.
        let granted = unsafe { call(file, vidioc::VIDIOC_REQBUFS, prepare) }?.count;
        if granted < 2 {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let buffers = (0..granted).map(|index| {
            let (_, memory) = buffer_call(file, api, vidioc::VIDIOC_QUERYBUF, index)?;
            let mapping = Mapping::new(file, &memory)?;
            buffer_call(file, api, vidioc::VIDIOC_QBUF, index).map(|_| mapping)
        });
        Ok(Self { api, buffers: buffers.collect::<io::Result<_>>()?, held: None })
    }

    /// There is no call to stop: closing the file does, and cannot fail.
    pub fn start(&self, file: &OwnedFd) -> io::Result<()> {
        // SAFETY: the request takes the buffer type as an integer.
        unsafe { call(file, vidioc::VIDIOC_STREAMON, |it: &mut u32| *it = self.api.buffer_type()) }
            .map(drop)
    }

    pub fn give_back(&mut self, file: &OwnedFd) -> io::Result<()> {
        self.held.take().map_or(Ok(()), |(index, _)| {
            buffer_call(file, self.api, vidioc::VIDIOC_QBUF, index).map(drop)
        })
    }

    /// Takes the oldest filled buffer, or fails with `WouldBlock`.
    pub fn take(&mut self, file: &OwnedFd) -> io::Result<v4l2_buffer> {
        self.give_back(file)?;
        let (buffer, memory) = buffer_call(file, self.api, vidioc::VIDIOC_DQBUF, 0)?;
        self.held = Some((buffer.index, memory.filled));
        Ok(buffer)
    }

    /// The filled part of the buffer that was taken last.
    pub fn bytes(&self) -> &[u8] {
        let Some((index, filled)) = self.held.clone() else { return &[] };
        self.buffers.get(index as usize).map_or(&[], |mapping| {
            // SAFETY: the mapping lives as long as `self`. The driver leaves a taken buffer alone
            // until it is given back, which needs `&mut self`.
            let all = unsafe { std::slice::from_raw_parts(mapping.start.cast(), mapping.len) };
            all.get(filled.start..filled.end.min(all.len())).unwrap_or_default()
        })
    }
}

/// Where a buffer lies in the device's file, and which of its bytes hold a frame.
struct BufferMemory {
    offset: u32,
    len: u32,
    filled: Range<usize>,
}

/// For the three requests that are about one buffer.
fn buffer_call(
    file: &OwnedFd,
    api: Api,
    request: vidioc::_IOC_TYPE,
    index: u32,
) -> io::Result<(v4l2_buffer, BufferMemory)> {
    // SAFETY: all zeros are a valid value of a plain C type.
    let mut plane: v4l2_plane = unsafe { std::mem::zeroed() };
    let prepare = |it: &mut v4l2_buffer| {
        (it.index, it.type_, it.memory) = (index, api.buffer_type(), MAPPED);
        if api == Api::MultiPlanar {
            (it.length, it.m.planes) = (1, &raw mut plane);
        }
    };
    // SAFETY: this is their type. Its one pointer is to `length` planes, which outlive the call.
    let buffer = unsafe { call(file, request, prepare) }?;
    // SAFETY: for mapped buffers both unions hold an offset.
    let (offset, len, start, end) = unsafe {
        match api {
            Api::SinglePlanar => (buffer.m.offset, buffer.length, 0, buffer.bytesused),
            Api::MultiPlanar => {
                (plane.m.mem_offset, plane.length, plane.data_offset, plane.bytesused)
            }
        }
    };
    Ok((buffer, BufferMemory { offset, len, filled: start as usize..end as usize }))
}

struct Mapping {
    start: *mut c_void,
    len: usize,
}

// SAFETY: a mapping belongs to the process, not to the thread that made it.
unsafe impl Send for Mapping {}

impl Mapping {
    fn new(file: &OwnedFd, memory: &BufferMemory) -> io::Result<Self> {
        // Some drivers refuse to map for reading only.
        const PROT_READ_WRITE: i32 = 3;
        const MAP_SHARED: i32 = 1;
        let (anywhere, len) = (std::ptr::null_mut(), memory.len as usize);
        // SAFETY: a mapping at an address of the kernel's choice replaces nothing.
        let start = unsafe {
            let offset = memory.offset as _;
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
