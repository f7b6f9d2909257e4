//! Row loaders: from any pixel format to rows of keys, one row for each channel.

use std::cell::RefCell;

use bytemuck::Pod;
use fearless_simd::{Level, dispatch};

use super::bands::Bands;
use super::prefetch::Ahead;
use crate::count::plan::{Narrow, Program, Select};
use crate::error::Result;
use crate::frame::{Chroma, Frame, Layout, Model, Pixels, Plane, mirrored_neighbours};

/// An 8-bit or a 16-bit sample.
pub(super) trait Word: Pod + Ord + Into<u32> + From<u8> {
    fn truncate(key: u32) -> Self;
}

impl Word for u8 {
    #[inline(always)]
    fn truncate(key: u32) -> Self {
        key as Self
    }
}

impl Word for u16 {
    #[inline(always)]
    fn truncate(key: u32) -> Self {
        key as Self
    }
}

/// A row each of red, green and blue, padded to whole mask words.
pub(super) type ColorRows<T> = [Vec<T>; 3];

/// Unsigned red, green and blue side by side, perhaps with a fourth sample after them.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    /// The samples from one pixel to the next: 3 or 4.
    pub step: usize,
    is_blue_first: bool,
}

impl Packing {
    #[inline(always)]
    pub fn of(layout: &Layout) -> Option<Self> {
        let size = layout.sample.bytes();
        let step = layout.pixel_stride as usize / size;
        let is_packed = matches!((&layout.model, step), (Model::Rgb, 3 | 4))
            && layout.sample.is_unsigned()
            && layout.channel_stride.unsigned_abs() == size;
        is_packed.then_some(Self { step, is_blue_first: layout.channel_stride < 0 })
    }

    /// From the stored order to red, green and blue, or back.
    #[inline(always)]
    pub fn reorder<T>(self, [first, green, last]: [T; 3]) -> [T; 3] {
        if self.is_blue_first { [last, green, first] } else { [first, green, last] }
    }
}

/// A thread's rows, kept from frame to frame.
#[derive(Default)]
pub(super) struct Scratch {
    pub narrow: ColorRows<u8>,
    pub wide: ColorRows<u16>,
    pub keys: Vec<u16>,
}

thread_local! {
    pub(super) static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Scratch {
    pub fn resize(&mut self, width: usize) {
        let padded = width.next_multiple_of(64);
        self.narrow.iter_mut().for_each(|row| row.resize(padded, 0));
        self.wide.iter_mut().chain([&mut self.keys]).for_each(|row| row.resize(padded, 0));
    }
}

/// The part of one row of a frame that lies in the program's window.
#[derive(Clone, Copy)]
pub(super) struct FrameRow<'a> {
    pub pixels: Pixels<'a>,
    pub left: usize,
    pub width: usize,
    pub y: usize,
    pub z: usize,
}

pub(super) fn extract(
    bands: &Bands<'_>,
    frame: &Frame,
    program: &Program,
    select: Select,
    plane: &mut Plane,
) -> Result<()> {
    plane.reshape(program.extent())?;
    let width = program.window.width;
    bands.fill(&mut plane.keys, width, |rows, band| {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.resize(width);
            for (row, keys) in rows.zip(band.chunks_exact_mut(width)) {
                dispatch!(bands.level, _ => FrameRow::new(frame, program, row).select(select, scratch, keys));
            }
        });
    });
    Ok(())
}

/// The plane that `select` would extract, if the frame holds its keys side by side.
pub(super) fn plane_in_place<'a>(
    frame: &'a Frame,
    program: &Program,
    select: Select,
) -> Option<&'a [u16]> {
    let (first, extent) = (FrameRow::new(frame, program, 0), program.extent());
    let (Select::Channel(channel), Some(_)) = (select, first.in_place::<u16>(select)) else {
        return None;
    };
    let is_dense = extent.depth == 1 && frame.layout().row_stride == 2 * extent.width as isize;
    is_dense.then(|| &first.samples_at(first.offset(channel))[..extent.pixels()])
}

pub(super) fn narrow(
    bands: &Bands<'_>,
    frame: &Frame,
    program: &Program,
    step: &Narrow,
    plane: &mut Plane,
) -> Result<()> {
    plane.reshape(program.extent())?;
    bands.fill(&mut plane.keys, program.window.width, |rows, band| {
        for (row, keys) in rows.zip(band.chunks_exact_mut(program.window.width)) {
            let FrameRow { pixels, left, y, z, .. } = FrameRow::new(frame, program, row);
            for (key, x) in keys.iter_mut().zip(left..) {
                *key = step.key(step.select.key(&pixels, (x, y, z)));
            }
        }
    });
    Ok(())
}

/// Gives `take` the selected keys of each of these rows of the window.
pub(super) fn for_each_row(
    level: Level,
    frame: &Frame,
    program: &Program,
    select: Select,
    rows: impl Iterator<Item = usize>,
    mut take: impl FnMut(&[u16]),
) {
    let mut keys = vec![0; program.window.width];
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.resize(keys.len());
        for row in rows.map(|row| FrameRow::new(frame, program, row)) {
            let in_place = row.in_place(select);
            if in_place.is_none() {
                dispatch!(level, _ => row.select(select, scratch, &mut keys));
            }
            take(in_place.unwrap_or(&keys));
        }
    });
}

impl<'a> FrameRow<'a> {
    #[inline(always)]
    pub fn new(frame: &'a Frame, program: &Program, row: usize) -> Self {
        let window = &program.window;
        let (y, z) = (window.top + row % window.height, row / window.height);
        Self { pixels: frame.pixels(), left: window.left, width: window.width, y, z }
    }

    /// The samples from byte `offset` to the end of the frame. Layouts keep samples aligned.
    #[inline(always)]
    fn samples_at<T: Word>(&self, offset: usize) -> &'a [T] {
        let bytes = &self.pixels.bytes[offset..];
        bytemuck::cast_slice(&bytes[..bytes.len() / size_of::<T>() * size_of::<T>()])
    }

    #[inline(always)]
    fn offset(&self, channel: usize) -> usize {
        self.pixels.layout.offset(self.left, self.y, self.z, channel)
    }

    /// The row that is read a few kilobytes after this one.
    #[inline(always)]
    pub fn ahead(&self) -> Ahead<'a> {
        const DISTANCE: usize = 6000;
        let stride = self.pixels.layout.row_stride;
        let rows = DISTANCE.div_ceil(stride.unsigned_abs().max(1)) as isize;
        Ahead::new(self.pixels.bytes, self.offset(0).wrapping_add_signed(rows * stride))
    }

    /// The samples of one channel in place, if they lie side by side and are their own keys.
    #[inline(always)]
    pub fn in_place<T: Word>(&self, select: Select) -> Option<&'a [T]> {
        let layout = self.pixels.layout;
        let Select::Channel(channel) = select else { return None };
        let is_plain = layout.sample.is_unsigned()
            && !layout.is_converted()
            && layout.sample.bytes() == size_of::<T>()
            && layout.pixel_stride == size_of::<T>() as isize;
        is_plain.then(|| &self.samples_at(self.offset(channel))[..self.width])
    }

    /// Fills `keys` with the selected value of each pixel of an 8-bit or 16-bit frame.
    #[inline(always)]
    pub fn select(&self, select: Select, scratch: &mut Scratch, keys: &mut [u16]) {
        if let Some(packing) = self.pixels.layout.bit_packing {
            // The three colours of a grey pixel are alike, and so is whatever is selected of them.
            packing.unpack(
                &self.pixels.bytes[self.offset(0)..],
                self.left,
                &mut keys[..self.width],
            );
        } else if self.pixels.layout.sample.bytes() == 1 {
            self.select_as(select, &mut scratch.narrow, keys);
        } else {
            self.select_as(select, &mut scratch.wide, keys);
        }
    }

    #[inline(always)]
    fn select_as<T: Word>(&self, select: Select, rows: &mut ColorRows<T>, keys: &mut [u16]) {
        let keys = &mut keys[..self.width];
        if let Select::Channel(channel) = select
            && !self.pixels.layout.is_color()
        {
            return self.channel::<T, u16>(channel, keys);
        }
        self.colors(rows);
        let [red, green, blue] = rows.each_ref().map(|row| &row[..keys.len()]);
        match select {
            Select::Channel(channel) => {
                for (key, value) in keys.iter_mut().zip(&rows[channel]) {
                    *key = (*value).into() as u16;
                }
            }
            Select::Max => {
                for x in 0..keys.len() {
                    keys[x] = red[x].max(green[x]).max(blue[x]).into() as u16;
                }
            }
            Select::Luma => {
                for x in 0..keys.len() {
                    keys[x] = Select::luma([red[x].into(), green[x].into(), blue[x].into()]) as u16;
                }
            }
        }
    }

    /// The keys of one stored channel.
    #[inline(always)]
    fn channel<T: Word, Out: Word>(&self, channel: usize, keys: &mut [Out]) {
        let layout = self.pixels.layout;
        let samples = self.samples_at::<T>(self.offset(channel));
        let sign_bit = layout.sample.sign_bit();
        match layout.pixel_stride as usize / size_of::<T>() {
            1 => {
                for (key, sample) in keys.iter_mut().zip(samples) {
                    *key = Out::truncate((*sample).into() ^ sign_bit);
                }
            }
            step => {
                for (key, sample) in keys.iter_mut().zip(samples.iter().step_by(step)) {
                    *key = Out::truncate((*sample).into() ^ sign_bit);
                }
            }
        }
    }

    /// Fills `rows` with each pixel's red, green and blue. `T` is the size of the frame's samples.
    #[inline(always)]
    pub fn colors<T: Word>(&self, rows: &mut ColorRows<T>) {
        let layout = self.pixels.layout;
        let [red, green, blue] = rows.each_mut().map(|row| &mut row[..self.width]);
        match &layout.model {
            Model::Gray | Model::Channels(_) => {
                if let Some(packing) = layout.bit_packing {
                    let row = &self.pixels.bytes[self.offset(0)..];
                    packing.unpack(row, self.left, bytemuck::cast_slice_mut(red));
                } else {
                    self.channel::<T, T>(0, red);
                }
                green.copy_from_slice(red);
                blue.copy_from_slice(red);
            }
            Model::Rgb => self.stored_colors([red, green, blue]),
            Model::Bayer { red_x, red_y } => self.demosaic(*red_x, *red_y, [red, green, blue]),
            Model::Yuv(chroma) => self.yuv(chroma, [red, green, blue]),
        }
    }

    /// The row's samples in place, if they are packed. `T` is the size of the frame's samples.
    #[inline(always)]
    pub fn packed<T: Word>(&self) -> Option<(Packing, &'a [T])> {
        let packing = Packing::of(self.pixels.layout)?;
        let samples = self.samples_at(self.offset(0).min(self.offset(2)));
        // The alpha of a frame's last pixel need not be in the buffer.
        Some((packing, samples.get(..packing.step * self.width)?))
    }

    #[inline(always)]
    fn stored_colors<T: Word>(&self, rows: [&mut [T]; 3]) {
        match self.packed() {
            Some((packing @ Packing { step: 3, .. }, samples)) => {
                deinterleave::<T, 3>(samples, packing.reorder(rows))
            }
            Some((packing, samples)) => deinterleave::<T, 4>(samples, packing.reorder(rows)),
            None => {
                for (channel, row) in rows.into_iter().enumerate() {
                    self.channel::<T, T>(channel, row);
                }
            }
        }
    }

    #[inline(always)]
    fn demosaic<T: Word>(&self, red_x: usize, red_y: usize, [red, green, blue]: [&mut [T]; 3]) {
        let layout = self.pixels.layout;
        // The frame's own edges mirror; they and unusual mosaics go pixel by pixel.
        let first = usize::from(self.left == 0);
        let end = self.width - usize::from(self.left + self.width == layout.width);
        let is_plain =
            layout.pixel_stride == size_of::<T>() as isize && layout.sample.is_unsigned();
        let inner = if is_plain && first < end { first..end } else { 0..0 };
        for x in (0..inner.start).chain(inner.end..self.width) {
            let color = self.pixels.color(self.left + x, self.y, self.z);
            [red[x], green[x], blue[x]] = color.map(T::truncate);
        }
        if inner.is_empty() {
            return;
        }
        let left = self.left + inner.start;
        let [up, down] = mirrored_neighbours(self.y, layout.height);
        let rows =
            [up, self.y, down].map(|y| self.samples_at(layout.offset(left - 1, y, self.z, 0)));
        let [red, green, blue] = [red, green, blue].map(|row| &mut row[inner.clone()]);
        if self.y % 2 == red_y {
            demosaic_row(rows, left % 2 == red_x, red, green, blue);
        } else {
            demosaic_row(rows, left % 2 != red_x, blue, green, red);
        }
    }

    #[inline(always)]
    fn yuv<T: Word>(&self, chroma: &Chroma, [red, green, blue]: [&mut [T]; 3]) {
        // Y, U and V are first spread over the three rows, and then converted where they lie.
        self.channel::<u8, T>(0, red);
        let plane = self.z as isize * self.pixels.layout.plane_stride;
        for (origin, row) in [(chroma.u_origin, &mut *green), (chroma.v_origin, &mut *blue)] {
            let start = origin.wrapping_add_signed(chroma.offset(0, self.y) + plane);
            let samples = &self.pixels.bytes[start..];
            for (x, value) in (self.left..).zip(row) {
                *value = samples[(x >> chroma.shift_x) * chroma.pixel_stride].into();
            }
        }
        let matrix = chroma.matrix;
        for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
            let rgb = matrix.rgb((*red).into() as u8, (*green).into() as u8, (*blue).into() as u8);
            (*red, *green, *blue) = (rgb[0].into(), rgb[1].into(), rgb[2].into());
        }
    }
}

#[inline(always)]
fn deinterleave<T: Word, const STEP: usize>(samples: &[T], [a, b, c]: [&mut [T]; 3]) {
    for (((pixel, a), b), c) in samples.as_chunks::<STEP>().0.iter().zip(a).zip(b).zip(c) {
        (*a, *b, *c) = (pixel[0], pixel[1], pixel[2]);
    }
}

/// One row of a mosaic, which holds green and `own`; `other` is the third colour. The three
/// `rows` start one pixel before the output does.
#[inline(always)]
fn demosaic_row<T: Word>(
    rows: [&[T]; 3],
    starts_on_own: bool,
    own: &mut [T],
    green: &mut [T],
    other: &mut [T],
) {
    let len = own.len();
    let (green, other) = (&mut green[..len], &mut other[..len]);
    let [up, middle, down] = rows.map(|row| [&row[..len], &row[1..][..len], &row[2..][..len]]);
    for x in 0..len {
        let centre = middle[1][x].into();
        let across = middle[0][x].into() + middle[2][x].into();
        let along = up[1][x].into() + down[1][x].into();
        let corners = up[0][x].into() + up[2][x].into() + down[0][x].into() + down[2][x].into();
        let is_own = (x as u32).is_multiple_of(2) == starts_on_own;
        own[x] = T::truncate(if is_own { centre } else { (across + 1) >> 1 });
        green[x] = T::truncate(if is_own { (across + along + 2) >> 2 } else { centre });
        other[x] = T::truncate(if is_own { (corners + 2) >> 2 } else { (along + 1) >> 1 });
    }
}
