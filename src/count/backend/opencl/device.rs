//! An opened device: its context, its compiled kernels, and the data that all frames share.

use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::cl_mem_flags;
use parking_lot::Mutex;

use super::cache::CacheEntry;
use super::discover::DeviceInfo;
use super::handle::{Handle, Memory, failed};

use crate::error::{Error, Result};

const SOURCE: &str = concat!(
    include_str!("../../../../kernels/common.cl"),
    include_str!("../../../../kernels/pixel.cl"),
    include_str!("../../../../kernels/classify.cl"),
    include_str!("../../../../kernels/morph.cl"),
    include_str!("../../../../kernels/plane.cl"),
    include_str!("../../../../kernels/threshold.cl"),
    include_str!("../../../../kernels/objects.cl"),
    include_str!("../../../../kernels/distance.cl"),
    include_str!("../../../../kernels/split.cl"),
    include_str!("../../../../kernels/measure.cl"),
    include_str!("../../../../kernels/levels.cl"),
    include_str!("../../../../kernels/model.cl"),
    include_str!("../../../../kernels/convolve.cl"),
);

pub(super) type DeviceBuffer = Handle<Buffer<u8>>;

/// Any thread may use it.
pub(super) struct Device {
    constants: Mutex<Vec<Constant>>,
    pub program: Handle<Program>,
    context: Handle<Context>,
    pub info: DeviceInfo,
    pub was_cached: bool,
}

/// The device's copy of a part of a plan.
struct Constant {
    /// Held so that no other data can come to have its address.
    owner: Box<dyn Owner>,
    buffer: DeviceBuffer,
}

trait Owner: Send {
    fn address(&self) -> usize;
    fn is_abandoned(&self) -> bool;
}

impl<T: ?Sized + Send + Sync + 'static> Owner for Arc<T> {
    fn address(&self) -> usize {
        Arc::as_ptr(self).addr()
    }

    fn is_abandoned(&self) -> bool {
        Arc::strong_count(self) == 1
    }
}

impl Device {
    pub fn open(info: &DeviceInfo) -> Result<Self> {
        let context = Handle::from(Context::from_device(&info.device).map_err(failed("start"))?);
        let options = options(info);
        let cached =
            cache_entry(info, "binary").and_then(|entry| entry.load()).and_then(|binary| {
                Program::create_and_build_from_binary(&context, &[&binary], &options).ok()
            });
        let was_cached = cached.is_some();
        let program = match cached {
            Some(program) => program,
            None => build(&context, &options)?,
        };
        let (program, info) = (program.into(), info.clone());
        Ok(Self { constants: Mutex::default(), program, context, info, was_cached })
    }

    /// What this driver got wrong in an earlier test.
    pub fn known_fault(info: &DeviceInfo) -> Option<String> {
        String::from_utf8(cache_entry(info, "fault")?.load()?).ok()
    }

    /// Caches the fault that a test has found, or else the kernels.
    pub fn remember(&self, fault: Option<&str>) {
        let binary = || self.program.get_binaries().ok()?.pop().filter(|binary| !binary.is_empty());
        let (kind, bytes) =
            fault.map_or_else(|| ("binary", binary()), |it| ("fault", Some(it.into())));
        if let Some((entry, bytes)) = cache_entry(&self.info, kind).zip(bytes) {
            let _ = entry.store(&bytes);
        }
    }

    pub fn queue(&self, properties: u64) -> Result<Handle<CommandQueue>> {
        let queue = CommandQueue::create_default(&self.context, properties);
        queue.map(Handle::from).map_err(failed("make a queue"))
    }

    /// Memory for kernels to read and write.
    pub fn buffer(&self, len: usize) -> Result<DeviceBuffer> {
        // SAFETY: there is no host memory.
        unsafe { self.buffer_with(CL_MEM_READ_WRITE, len, std::ptr::null()) }
    }

    /// # Safety
    /// `host` must be null, or hold `len` bytes for as long as `flags` have the driver use them.
    pub unsafe fn buffer_with(
        &self,
        flags: cl_mem_flags,
        len: usize,
        host: *const u8,
    ) -> Result<DeviceBuffer> {
        // SAFETY: passed on to the caller.
        let buffer = unsafe { Buffer::create(&self.context, flags, len, host.cast_mut().cast()) };
        buffer.map(Handle::from).map_err(failed("allocate memory"))
    }

    /// The device's copy of `data`, which is made once and lasts as long as `data` does.
    pub fn constant<T: ?Sized + Send + Sync + 'static>(
        &self,
        data: &Arc<T>,
        to_bytes: impl FnOnce(&T) -> Vec<u8>,
    ) -> Result<Memory> {
        let mut constants = self.constants.lock();
        if let Some(known) = constants.iter().find(|known| known.owner.address() == data.address())
        {
            return Ok(Memory(known.buffer.get()));
        }
        constants.retain(|known| !known.owner.is_abandoned());
        let bytes = to_bytes(data);
        let flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
        // SAFETY: the bytes are copied before the call returns.
        let buffer = unsafe { self.buffer_with(flags, bytes.len(), bytes.as_ptr()) }?;
        let memory = Memory(buffer.get());
        constants.push(Constant { owner: Box::new(Arc::clone(data)), buffer });
        Ok(memory)
    }
}

/// Says which instructions for 8-bit products the device has. Some compilers print their warnings
/// on our standard error, hence `-w`.
fn options(info: &DeviceInfo) -> String {
    let capability = || {
        Some((
            info.device.compute_capability_major_nv().ok()?,
            info.device.compute_capability_minor_nv().ok()?,
        ))
    };
    let instructions = match info.platform.contains("NVIDIA").then(capability).flatten() {
        Some(capability) if capability >= (8, 0) => "CL1.2 -DHAS_DP4A -DHAS_MMA",
        Some(capability) if capability >= (6, 1) => "CL1.2 -DHAS_DP4A",
        _ if info.has_dot_product => "CL3.0 -DHAS_DOT_PRODUCT",
        _ => "CL1.2",
    };
    format!("-w -cl-std={instructions}")
}

fn cache_entry(info: &DeviceInfo, kind: &str) -> Option<CacheEntry> {
    CacheEntry::new(&[kind, &info.platform, &info.name, &info.driver, &options(info), SOURCE])
}

fn build(context: &Context, options: &str) -> Result<Program> {
    Program::create_and_build_from_source(context, SOURCE, options)
        .map_err(|log| Error::device(format!("the OpenCL driver cannot build the kernels: {log}")))
}
