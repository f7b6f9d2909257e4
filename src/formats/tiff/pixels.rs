//! Reads the pixels of pages into frames.

use rayon::prelude::*;
use tiff::tags::CompressionMethod;

use super::directory::damaged;
use super::page::{Chunk, Page, PageContent, unsupported};
use super::unpack::unpack;
use crate::capture::StoredPixels;
use crate::error::Result;
use crate::formats::channels::ChannelChoice;
use crate::formats::dataset::ReadOptions;
use crate::formats::input::{swap_bytes, with_scratch};
use crate::formats::samples::{narrow_floats, narrow_integers, widen_floats};
use crate::formats::still::jpeg::{Jpeg, JpegColors};
use crate::frame::{Calibration, ChannelId, Completeness, Layout, Model, Sample};
use crate::workers;

/// A thread is worth waking to decode this many bytes of pixels.
const BAND_BYTES: usize = 128 << 10;

/// What a file's metadata adds to its frames' layout.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct PixelDetails {
    /// The camera's depth.
    pub bits: Option<u32>,
    pub calibration: Calibration,
}

impl PixelDetails {
    /// These, with what they leave open taken from `other`.
    pub fn or(self, other: Self) -> Self {
        let (own, theirs) = (self.calibration, other.calibration);
        let calibration = Calibration {
            pixel_size: own.pixel_size.or(theirs.pixel_size),
            plane_spacing: own.plane_spacing.or(theirs.plane_spacing),
        };
        Self { bits: self.bits.or(other.bits), calibration }
    }
}

/// The channels to read for a frame that is one page, out of `all` that the page has.
pub(super) fn choose_channels(
    page: &Page,
    all: &[ChannelId],
    options: &ReadOptions,
) -> Result<ChannelChoice> {
    if page.stored_bits == 1 {
        options.notices.once(
            "1-bit TIFF pages hold 0 and 1, which --threshold 0 tells apart and `auto` does not",
        );
    }
    match page.content {
        PageContent::Rgb | PageContent::YCbCr => {
            Ok(ChannelChoice { model: Model::Rgb, indices: vec![0] })
        }
        PageContent::Channels(_) => ChannelChoice::among(all, options),
    }
}

/// The pages that a frame is made of, ready to be read on a worker.
pub(super) struct FramePages {
    pub model: Model,
    /// For each of the model's channels, its page and which of that page's samples it is.
    /// Grey and colour need just their page.
    pub parts: Vec<(Page, usize)>,
    pub details: PixelDetails,
}

impl FramePages {
    /// Whether the frame is one page in the page's own arrangement, which needs no copy.
    fn is_as_stored(&self) -> bool {
        !matches!(self.model, Model::Channels(_)) && !self.parts[0].0.is_planar
    }

    /// Fills `bytes`, which has the length of the layout.
    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        let first = &self.parts[0].0;
        if self.is_as_stored() {
            return read_plane(first, 0, bytes);
        }
        let channel_len = first.width * first.height * first.sample.bytes();
        for (index, channel) in bytes.chunks_mut(channel_len).enumerate() {
            let (page, sample) = self.parts.get(index).map_or((first, index), |it| (&it.0, it.1));
            let form = |page: &Page| (page.width, page.height, page.sample);
            if form(page) != form(first) || sample >= page.samples {
                return Err(damaged("the channels of a frame differ in size or depth"));
            }
            read_sample(page, sample, channel)?;
        }
        Ok(())
    }
}

impl StoredPixels for FramePages {
    fn layout(&self) -> Result<Layout> {
        let (page, model) = (&self.parts[0].0, self.model.clone());
        let mut layout = match self.is_as_stored() {
            true => Layout::interleaved(page.width, page.height, model, page.sample, page.samples),
            false => Layout::planar(page.width, page.height, model, page.sample),
        }?;
        if page.sample == Sample::U16 {
            let told = self.details.bits.filter(|bits| (8..=16).contains(bits));
            layout.bits = told.unwrap_or(16).min(page.stored_bits as u32);
        }
        layout.calibration = self.details.calibration;
        Ok(layout)
    }

    fn fill(&self, bytes: &mut [u8]) -> Result<Completeness> {
        self.read(bytes)?;
        // A sound file may end with a blank page, so only zeros that go on beyond the page count.
        let breaks_off = |(page, _): &(Page, usize)| {
            let (end, row_len) = (|it: Chunk| it.offset + it.len, page.row_bytes(page.width));
            page.stretch()
                .is_some_and(|it| page.tiff.input.breaks_off_before(end(it), row_len as u64))
        };
        Ok(Completeness::incomplete_if(self.parts.iter().any(breaks_off)))
    }
}

/// One sample of each pixel.
fn read_sample(page: &Page, sample: usize, channel: &mut [u8]) -> Result<()> {
    if page.samples_in_plane() == 1 {
        return read_plane(page, sample, channel);
    }
    let size = page.sample.bytes();
    with_scratch(channel.len() * page.samples, |pixels| {
        read_plane(page, 0, pixels)?;
        for (to, pixel) in channel.chunks_mut(size).zip(pixels.chunks(size * page.samples)) {
            to.copy_from_slice(&pixel[sample * size..][..size]);
        }
        Ok(())
    })
}

fn read_plane(page: &Page, plane: usize, samples: &mut [u8]) -> Result<()> {
    if page.stored_bits == page.sample.bits() as usize {
        return read_rows(page, plane, samples);
    }
    let row_bytes = page.row_bytes(page.width);
    with_scratch(row_bytes * page.height, |rows| {
        read_rows(page, plane, rows)?;
        let wide_rows = samples.chunks_mut(samples.len() / page.height);
        for (stored, wide) in rows.chunks(row_bytes).zip(wide_rows) {
            match page.sample {
                Sample::U32 => narrow_integers(stored, wide)?,
                Sample::F32 if page.stored_bits == 64 => narrow_floats(stored, wide)?,
                Sample::F32 => widen_floats(stored, wide),
                Sample::U16 => widen_packed::<2>(stored, page.stored_bits, wide),
                _ => widen_packed::<1>(stored, page.stored_bits, wide),
            }
        }
        Ok(())
    })
}

/// Packed samples have their highest bit first, whatever the file's byte order.
fn widen_packed<const SIZE: usize>(packed: &[u8], bits: usize, wide: &mut [u8]) {
    let (mut bytes, mut held, mut held_bits) = (packed.iter(), 0u32, 0);
    for sample in wide.as_chunks_mut::<SIZE>().0 {
        while held_bits < bits {
            held = held << 8 | bytes.next().map_or(0, |&byte| u32::from(byte));
            held_bits += 8;
        }
        held_bits -= bits;
        let value = held >> held_bits & ((1 << bits) - 1);
        sample.copy_from_slice(&value.to_le_bytes()[..SIZE]);
    }
}

/// A plane's rows, with samples of the size that they have in the file.
fn read_rows(page: &Page, plane: usize, rows: &mut [u8]) -> Result<()> {
    // After a failure the plane is read again in order, so that it is always the same fault that
    // is reported.
    if page.compression != CompressionMethod::None && read_in_bands(page, plane, rows) {
        return Ok(());
    }
    read_in_order(page, plane, rows)
}

/// Shares the chunks out if the other workers are idle. Returns whether that filled `rows`.
fn read_in_bands(page: &Page, plane: usize, rows: &mut [u8]) -> bool {
    let row_bytes = page.row_bytes(page.width);
    let least_height = BAND_BYTES.div_ceil(row_bytes).next_multiple_of(page.chunk_height);
    let Some(pool) = (least_height < page.height).then(workers::band_pool_if_alone).flatten()
    else {
        return false;
    };
    // Several bands a thread, since some take longer than others.
    let even_height = page.height.div_ceil(4 * pool.current_num_threads());
    let height = even_height.next_multiple_of(page.chunk_height).max(least_height);
    pool.install(|| {
        rows.par_chunks_mut(height * row_bytes).enumerate().all(|(index, band)| {
            let part = page.rows_alone(plane, index * height, band.len() / row_bytes);
            read_in_order(&part, 0, band).is_ok()
        })
    })
}

fn read_in_order(page: &Page, plane: usize, rows: &mut [u8]) -> Result<()> {
    match page.compression {
        CompressionMethod::None if !page.is_tiled => read_strips(page, plane, rows),
        CompressionMethod::ModernJPEG => read_jpeg_chunks(page, plane, rows),
        _ => unpack(page, plane, rows),
    }
}

/// Straight into the buffer, with one read for each run of adjacent strips.
fn read_strips(page: &Page, plane: usize, rows: &mut [u8]) -> Result<()> {
    let mut filled = 0;
    for run in page.chunks_of(plane).chunk_by(|a, b| a.offset + a.len == b.offset) {
        let len = run.iter().map(|strip| strip.len as usize).sum::<usize>();
        page.tiff.input.fill(run[0].offset, &mut rows[filled..][..len])?;
        filled += len;
    }
    if page.tiff.is_big_endian && page.stored_bits.is_multiple_of(8) {
        swap_bytes(rows, page.stored_bits / 8);
    }
    Ok(())
}

/// The `tiff` crate accepts JPEG data that is cut short, and leaves YCbCr unconverted.
fn read_jpeg_chunks(page: &Page, plane: usize, rows: &mut [u8]) -> Result<()> {
    if page.stored_bits != 8 {
        return Err(unsupported("JPEG data that is not 8-bit grey or colour"));
    }
    // Bio-Formats marks planes of red, green and blue like this, so there is no telling which they are.
    if page.content == PageContent::YCbCr && page.is_planar {
        return Err(unsupported("JPEG data in separate planes of YCbCr"));
    }
    let colors = if page.content == PageContent::YCbCr {
        JpegColors::AsMarked
    } else {
        JpegColors::Unconverted
    };
    for (index, chunk) in page.chunks_of(plane).iter().enumerate() {
        let window = page.chunk_window(index);
        with_jpeg(page, chunk, |jpeg| {
            let fits = jpeg.layout.channels() == page.samples_in_plane()
                && (window.width..=page.chunk_width).contains(&jpeg.layout.width)
                && jpeg.layout.height >= window.height;
            if !fits {
                return Err(damaged("its JPEG data has another size than the page"));
            }
            with_scratch(jpeg.layout.byte_len, |pixels| {
                jpeg.decode(colors, pixels)?;
                page.place_chunk(index, pixels, jpeg.layout.row_stride as usize, rows);
                Ok(())
            })
        })?;
    }
    Ok(())
}

/// Joins the tables that all chunks share to one chunk's data.
fn with_jpeg(page: &Page, chunk: &Chunk, work: impl FnOnce(&Jpeg<'_>) -> Result<()>) -> Result<()> {
    // The tables' end marker and the chunk's start marker are left out.
    let tables = &page.jpeg_tables[..page.jpeg_tables.len().saturating_sub(2)];
    let skipped = if tables.is_empty() { 0 } else { chunk.len.min(2) };
    with_scratch(tables.len() + (chunk.len - skipped) as usize, |bytes| {
        bytes[..tables.len()].copy_from_slice(tables);
        page.tiff.input.fill(chunk.offset + skipped, &mut bytes[tables.len()..])?;
        work(&Jpeg::new(bytes)?)
    })
}
