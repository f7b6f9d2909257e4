//! Starts kernels by name, with their arguments in the forms that `kernels/` declares.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::c_void;

use opencl3::kernel::Kernel;
use parking_lot::Mutex;

use super::device::Device;
use super::handle::{Handle, Memory, failed};
use super::queue::Queue;
use super::workspace::frame_stride;
use crate::count::plan::{Program, Select};
use crate::error::Result;
use crate::frame::{Extent, Model, Sample};

/// The most that every GPU allows. A kernel may allow less.
const GROUP_SIZE: usize = 256;

/// A value whose bytes are a kernel's argument.
pub(super) trait Argument {}

impl Argument for Memory {}
impl Argument for i32 {}
impl Argument for u32 {}
impl Argument for u64 {}
impl Argument for KernelExtent {}
impl Argument for FrameView {}
/// A struct of `uint`s.
impl<const LEN: usize> Argument for [u32; LEN] {}

/// How many work-items a launch has for each frame.
#[derive(Clone, Copy)]
pub(super) enum Work {
    /// At least this many.
    Items(usize),
    /// This many work-groups, of whatever size the kernel requires or allows.
    Groups(usize),
}

impl From<usize> for Work {
    fn from(items: usize) -> Self {
        Self::Items(items)
    }
}

/// Kernels keep their arguments between calls, so each slot has a set of its own.
#[derive(Default)]
pub(super) struct Kernels(HashMap<&'static str, (Handle<Kernel>, usize)>);

impl Kernels {
    /// Enqueues `work` for each of `frames`.
    ///
    /// # Safety
    /// The arguments must be those of the kernel, with buffers as large as it takes them to be.
    pub unsafe fn launch(
        &mut self,
        device: &Device,
        queue: &Queue,
        name: &'static str,
        (work, frames): (Work, usize),
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let failed = |code: i32| failed("start a kernel")(code.into()).about(name);
        let (kernel, group) = match self.0.entry(name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let kernel =
                    Handle::from(Kernel::create(&device.program, name).map_err(|e| failed(e.0))?);
                let id = device.info.device.id();
                let required = kernel.get_compile_work_group_size(id).map_err(|it| failed(it.0))?;
                let most = kernel.get_work_group_size(id).map_err(|error| failed(error.0))?;
                let required = required.first().copied().filter(|&size| size > 0);
                place.insert((kernel, required.unwrap_or(most.clamp(1, GROUP_SIZE))))
            }
        };
        for (index, &argument) in (0..).zip(arguments) {
            let bytes = std::ptr::from_ref(argument).cast::<c_void>();
            // SAFETY: `bytes` points at a value of this size, which is copied at once.
            unsafe {
                cl3::kernel::set_kernel_arg(kernel.get(), index, size_of_val(argument), bytes)
            }
            .map_err(failed)?;
        }
        let items = match work {
            Work::Items(items) => items.max(1).next_multiple_of(*group),
            Work::Groups(groups) => groups * *group,
        };
        // PoCL 3.1 can end the process if a kernel starts with more work-items than ever while other
        // queues, of any context, are running it. One kernel fills its cores, so turns cost little.
        static ON_POCL: Mutex<()> = Mutex::new(());
        let turn = device.info.is_pocl().then(|| ON_POCL.lock());
        // SAFETY: passed on to the caller.
        let launched = unsafe { queue.launch(kernel, [items, frames], *group) };
        if turn.is_some() {
            queue.drain();
        }
        launched.map_err(|error| failed(error.0))
    }
}

/// `Extent` of `common.cl`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct KernelExtent([u32; 4]);

impl From<Extent> for KernelExtent {
    fn from(extent: Extent) -> Self {
        Self([extent.width, extent.height, extent.depth, extent.stride()].map(|side| side as u32))
    }
}

/// `FrameView` of `pixel.cl`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct FrameView {
    origin_and_strides: [i64; 5],
    chroma_origins_and_row_stride: [i64; 3],
    pixel_stride: i32,
    chroma_pixel_stride_and_shifts: [i32; 3],
    size_and_corner: [i32; 4],
    model: i32,
    sample_bytes: i32,
    sign_bit: u32,
    is_float: i32,
    red_place: [i32; 2],
    yuv_matrix: [i32; 6],
    bit_packing: i32,
    _padding: i32,
}

impl From<&Program> for FrameView {
    fn from(Program { layout, window, .. }: &Program) -> Self {
        let strides = [layout.row_stride, layout.plane_stride, layout.channel_stride];
        let [row, plane, channel] = strides.map(|stride| stride as i64);
        let mut view = Self {
            origin_and_strides: [
                layout.origin as i64,
                row,
                plane,
                channel,
                frame_stride(layout) as i64,
            ],
            pixel_stride: layout.pixel_stride as i32,
            size_and_corner: [layout.width, layout.height, window.left, window.top]
                .map(|n| n as i32),
            sample_bytes: layout.sample.bytes() as i32,
            sign_bit: layout.sample.sign_bit(),
            is_float: (layout.sample == Sample::F32).into(),
            bit_packing: layout.bit_packing.map_or(0, |packing| packing as i32),
            ..Self::default()
        };
        view.model = match layout.model {
            Model::Gray | Model::Channels(_) => 0,
            Model::Rgb => 1,
            Model::Bayer { red_x, red_y } => {
                view.red_place = [red_x as i32, red_y as i32];
                2
            }
            Model::Yuv(chroma) => {
                let m = chroma.matrix;
                view.yuv_matrix = [m.black, m.luma_gain, m.red_v, m.green_u, m.green_v, m.blue_u];
                view.chroma_origins_and_row_stride =
                    [chroma.u_origin as i64, chroma.v_origin as i64, chroma.row_stride as i64];
                view.chroma_pixel_stride_and_shifts =
                    [chroma.pixel_stride as i32, chroma.shift_x as i32, chroma.shift_y as i32];
                3
            }
        };
        view
    }
}

/// The `choice` of `selected_at` in `pixel.cl`.
pub(super) fn choice(select: Select) -> i32 {
    match select {
        Select::Channel(channel) => channel as i32,
        Select::Max => -1,
        Select::Luma => -2,
    }
}
