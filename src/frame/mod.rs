//! Frames: how their pixels are laid out, and the memory that holds them.

mod bit_packing;
mod color;
mod image;
mod layout;
mod mask;
mod memory;
mod objects;
mod outline;
mod pixel;
mod pixel_format;
mod plane;
mod pool;
mod sample;

use std::sync::Arc;

pub(crate) use bit_packing::BitPacking;
pub(crate) use color::{ChannelId, Chroma, Model, YuvMatrix};
pub use image::{Dimension, Image, PixelValue};
pub use layout::Layout;
pub(crate) use layout::{Calibration, MAX_SIDE, Window};
pub(crate) use mask::{Extent, Mask, Voxel};
pub(crate) use memory::{Allocator, Heap, HostMemory, collected, reserve, zeros};
pub(crate) use objects::{Brightness, Objects, Run, Sets, Sums};
pub(crate) use outline::Outline;
pub(crate) use pixel::{Pixels, mirrored_neighbours};
pub use pixel_format::PixelFormat;
pub(crate) use plane::Plane;
pub use pool::{Buffer, Loan};
pub(crate) use pool::{Completeness, Pool};
pub(crate) use sample::Sample;

/// A filled [`Buffer`]. Clones share the pixels, which return to their pool with the last clone.
#[derive(Clone)]
pub struct Frame(Arc<Buffer>);

impl Frame {
    /// How the pixels lie in [`bytes`](Self::bytes).
    pub fn layout(&self) -> &Layout {
        self.0.layout()
    }

    /// The pixels, as the source wrote them.
    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// The pixels and the spare bytes after them, up to a whole cache line.
    pub(crate) fn padded_bytes(&self) -> &[u8] {
        self.0.padded_bytes()
    }

    pub(crate) fn completeness(&self) -> Completeness {
        self.0.completeness
    }

    pub(crate) fn pixels(&self) -> Pixels<'_> {
        Pixels { layout: self.layout(), bytes: self.bytes() }
    }

    /// The pixels that are neither zero nor NaN in some colour.
    pub(crate) fn non_zero(&self) -> Mask {
        let (pixels, layout) = (self.pixels(), self.layout());
        Mask::from_fn(layout.extent(), |(x, y, z)| {
            pixels.color(x, y, z).iter().any(|&key| layout.sample.value(key).abs() > 0.0)
        })
    }
}

impl From<Buffer> for Frame {
    fn from(buffer: Buffer) -> Self {
        Self(Arc::new(buffer))
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Frame({})", self.layout())
    }
}

#[cfg(test)]
impl Frame {
    /// A frame in ordinary memory, holding a copy of `bytes`.
    pub(crate) fn copy_of(layout: Layout, bytes: &[u8]) -> Self {
        let mut buffer = Loan::unpooled().buffer(layout).unwrap();
        buffer.bytes_mut().copy_from_slice(bytes);
        buffer.into()
    }
}
