//! Frames that become part of a larger one: the planes of a stack, and the channels of a file set.

use super::content::{Content, StoredPixels, Ticket};
use crate::error::Result;
use crate::frame::{Completeness, Frame, Layout, Pool};

/// A plane or a channel whose layout is known, so that it can be given its place.
pub(crate) enum FramePart {
    Frame(Frame),
    Stored(Layout, Box<dyn StoredPixels>),
}

impl FramePart {
    /// Content that cannot tell its layout otherwise is decoded, into `scratch`.
    pub fn new(content: Content, scratch: &Pool) -> Result<Self> {
        match content {
            Content::Ticket(Ticket::Stored(pixels)) => Ok(Self::Stored(pixels.layout()?, pixels)),
            other => other.into_frame(scratch).map(Self::Frame),
        }
    }

    pub fn layout(&self) -> &Layout {
        match self {
            Self::Frame(frame) => frame.layout(),
            Self::Stored(layout, _) => layout,
        }
    }

    pub fn into_frame(self, scratch: &Pool) -> Result<Frame> {
        match self {
            Self::Frame(frame) => Ok(frame),
            Self::Stored(_, pixels) => Ticket::Stored(pixels).read(scratch.lend()?),
        }
    }

    /// Writes the pixels to `bytes` in the layout `target`, which may have other strides than theirs.
    pub fn write(self, target: &Layout, bytes: &mut [u8], scratch: &Pool) -> Result<Completeness> {
        let is_alike = is_arranged_alike(self.layout(), target);
        let frame = match self {
            Self::Stored(_, pixels) if is_alike => return pixels.fill(bytes),
            other => other.into_frame(scratch)?,
        };
        match is_alike {
            true => bytes.copy_from_slice(frame.bytes()),
            false => copy_plane(&frame, 0, target, bytes),
        }
        Ok(frame.completeness())
    }
}

/// Whether each sample of two planes of one size lies at the same byte.
pub(super) fn is_arranged_alike(a: &Layout, b: &Layout) -> bool {
    let arrangement = |it: &Layout| {
        let channel_stride = if it.channels() > 1 { it.channel_stride } else { 0 };
        (it.origin, it.pixel_stride, it.row_stride, channel_stride, it.byte_len, it.bit_packing)
    };
    arrangement(a) == arrangement(b)
}

/// Copies plane `z` of a frame sample by sample.
pub(super) fn copy_plane(frame: &Frame, z: usize, target: &Layout, bytes: &mut [u8]) {
    let (layout, size) = (frame.layout(), target.sample.bytes());
    if let Some(packing) = layout.bit_packing {
        for (x, y) in (0..layout.height).flat_map(|y| (0..layout.width).map(move |x| (x, y))) {
            let value = packing.value(&frame.bytes()[layout.offset(0, y, z, 0)..], x);
            bytes[target.offset(x, y, 0, 0)..][..2].copy_from_slice(&value.to_le_bytes());
        }
        return;
    }
    let is_packed = [layout, target].iter().all(|it| it.pixel_stride == size as isize);
    let (runs, len) = if is_packed { (1, layout.width * size) } else { (layout.width, size) };
    for channel in 0..layout.channels() {
        for (x, y) in (0..layout.height).flat_map(|y| (0..runs).map(move |x| (x, y))) {
            let from = &frame.bytes()[layout.offset(x, y, z, channel)..][..len];
            bytes[target.offset(x, y, 0, channel)..][..len].copy_from_slice(from);
        }
    }
}
