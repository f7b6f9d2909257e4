//! Writes a frame's samples in TIFF's order, however they lie in memory.

use std::io::{self, Write};

use crate::frame::{Frame, Model};

/// Rearranged rows are written in batches of about this size, which stay in the cache.
const BATCH_BYTES: usize = 256 << 10;

/// Where the samples of one strip lie in the frame.
struct Strip {
    origin: usize,
    pixel_stride: isize,
    row_stride: isize,
    /// From the origin to each sample of a pixel.
    samples: Vec<isize>,
    /// A sample serves `1 << shift` pixels across and down.
    shifts: (u32, u32),
}

/// Writes plane `z`, and gives the length of each strip: one for RGB, else one for each channel.
pub(super) fn write(
    frame: &Frame,
    z: usize,
    scratch: &mut Vec<u8>,
    file: &mut impl Write,
) -> io::Result<Vec<u64>> {
    strips(frame, z).iter().map(|strip| strip.write(frame, scratch, file)).collect()
}

fn strips(frame: &Frame, z: usize) -> Vec<Strip> {
    let layout = frame.layout();
    let channel = |channel| Strip {
        origin: layout.offset(0, 0, z, channel),
        pixel_stride: layout.pixel_stride,
        row_stride: layout.row_stride,
        samples: vec![0],
        shifts: (0, 0),
    };
    match &layout.model {
        Model::Rgb => {
            let samples = (0..3).map(|color| color * layout.channel_stride).collect();
            vec![Strip { samples, ..channel(0) }]
        }
        Model::Yuv(chroma) => {
            let plane = |origin: usize| Strip {
                origin: origin.wrapping_add_signed(z as isize * layout.plane_stride),
                pixel_stride: chroma.pixel_stride as isize,
                row_stride: chroma.row_stride,
                samples: vec![0],
                shifts: (chroma.shift_x, chroma.shift_y),
            };
            vec![channel(0), plane(chroma.u_origin), plane(chroma.v_origin)]
        }
        _ => (0..layout.channels()).map(channel).collect(),
    }
}

impl Strip {
    fn write(
        &self,
        frame: &Frame,
        scratch: &mut Vec<u8>,
        file: &mut impl Write,
    ) -> io::Result<u64> {
        let (layout, bytes) = (frame.layout(), frame.bytes());
        let size = layout.sample.bytes();
        let pixel_len = self.samples.len() * size;
        let row_len = layout.width * pixel_len;
        let has_plain_rows = self.shifts.0 == 0
            && self.pixel_stride == pixel_len as isize
            && self.samples.iter().copied().eq((0..pixel_len as isize).step_by(size));
        if has_plain_rows && self.shifts.1 == 0 && self.row_stride == row_len as isize {
            file.write_all(&bytes[self.origin..][..row_len * layout.height])?;
            return Ok((row_len * layout.height) as u64);
        }
        let batch_rows = BATCH_BYTES.div_ceil(row_len);
        for top in (0..layout.height).step_by(batch_rows) {
            scratch.resize(row_len * batch_rows.min(layout.height - top), 0);
            for (row, y) in scratch.chunks_mut(row_len).zip(top..) {
                let start = self
                    .origin
                    .wrapping_add_signed((y >> self.shifts.1) as isize * self.row_stride);
                if let Some(packing) = layout.bit_packing {
                    for (x, sample) in row.as_chunks_mut().0.iter_mut().enumerate() {
                        *sample = packing.value(&bytes[start..], x).to_le_bytes();
                    }
                    continue;
                }
                match size {
                    _ if has_plain_rows => row.copy_from_slice(&bytes[start..][..row_len]),
                    1 => self.gather::<1>(bytes, start, row),
                    2 => self.gather::<2>(bytes, start, row),
                    _ => self.gather::<4>(bytes, start, row),
                }
            }
            file.write_all(scratch)?;
        }
        Ok((row_len * layout.height) as u64)
    }

    fn gather<const SIZE: usize>(&self, bytes: &[u8], start: usize, row: &mut [u8]) {
        let row = row.as_chunks_mut::<SIZE>().0;
        for (index, &offset) in self.samples.iter().enumerate() {
            for (x, sample) in row[index..].iter_mut().step_by(self.samples.len()).enumerate() {
                let step = (x >> self.shifts.0) as isize * self.pixel_stride + offset;
                sample.copy_from_slice(&bytes[start.wrapping_add_signed(step)..][..SIZE]);
            }
        }
    }
}
