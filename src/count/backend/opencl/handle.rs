//! OpenCL objects whose release cannot panic, and OpenCL's errors in our words.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, ClMem};
use opencl3::program::Program;

use crate::error::Error;

pub(super) fn failed(action: &'static str) -> impl Fn(ClError) -> Error {
    move |error| Error::device(format!("the OpenCL device failed to {action}: {error}"))
}

/// `opencl3` panics when a release fails, as every release does once a device is lost. That would
/// hide the real error, or abort the process, so this releases the object itself.
pub(super) struct Handle<T: Release>(ManuallyDrop<T>);

pub(super) trait Release {
    /// # Safety
    /// The object must not be used or dropped afterwards.
    unsafe fn release(&self);
}

macro_rules! released_by {
    ($($type:ty => $release:path,)+) => {$(
        impl Release for $type {
            unsafe fn release(&self) {
                // SAFETY: the object holds one reference, which the caller gives up.
                let _ = unsafe { $release(self.get()) };
            }
        }
    )+};
}

released_by! {
    Buffer<u8> => cl3::memory::release_mem_object,
    CommandQueue => cl3::command_queue::release_command_queue,
    Context => cl3::context::release_context,
    Event => cl3::event::release_event,
    Kernel => cl3::kernel::release_kernel,
    Program => cl3::program::release_program,
}

impl<T: Release> From<T> for Handle<T> {
    fn from(object: T) -> Self {
        Self(ManuallyDrop::new(object))
    }
}

impl<T: Release> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Release> DerefMut for Handle<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Release> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: this is the object's last use, and `ManuallyDrop` keeps its own drop from running.
        unsafe { self.0.release() }
    }
}

/// A buffer, as an argument. It does not keep the buffer alive.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Memory(pub opencl3::types::cl_mem);
