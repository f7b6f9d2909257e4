//! PBM, PGM and PPM files, binary and plain. Libraries rescale their values, so none is used.

use std::io::{BufRead, BufReader, Seek};

use super::{damaged, layout, open};
use crate::error::{Error, Result};
use crate::formats::dataset::FileFormat;
use crate::formats::input::{CUT_SHORT, FileCursor, InputFile, io_fault, swap_bytes, with_scratch};
use crate::frame::{Frame, Loan, Sample};

/// A bitmap's 0 is white, and its 1 black.
const BITMAP_LEVELS: [u8; 2] = [255, 0];

pub(in crate::formats) const FORMAT: FileFormat = FileFormat::new(
    "pbm pgm pnm ppm",
    |head| matches!(head, [b'P', b'1'..=b'6', b' ' | b'\t' | b'\r' | b'\n' | b'#', ..]),
    |input, _| open("PNM", input, read),
);

fn read(input: &InputFile, loan: Loan) -> Result<Frame> {
    let mut text = PnmText(BufReader::with_capacity(4096, input.cursor(1)));
    let kind = text.number(1)?;
    let (is_plain, is_bitmap) = (kind <= 3, kind % 3 == 1);
    let (width, height) = (text.number(usize::MAX)?, text.number(usize::MAX)?);
    let most = if is_bitmap { 255 } else { text.number(usize::MAX)? };
    if !(1..=65_535).contains(&most) {
        return Err(damaged("PNM", format_args!("its largest value, {most}, is not 1 to 65535")));
    }
    let sample = if most > 255 { Sample::U16 } else { Sample::U8 };
    let samples = if kind % 3 == 0 { 3 } else { 1 };
    let mut layout = layout(width, height, samples, sample)?;
    layout.bits = (most.ilog2() + 1).max(8);

    let start = text.end_header()?;
    let least_len = match (is_plain, is_bitmap) {
        (true, _) => width * height * samples,
        (false, true) => width.div_ceil(8) * height,
        (false, false) => layout.byte_len(),
    };
    input.require(start, least_len as u64)?;
    let mut buffer = loan.buffer(layout)?;
    let pixels = buffer.bytes_mut();
    if is_plain {
        text.read_samples(pixels, sample, is_bitmap, most)?;
    } else {
        if is_bitmap {
            read_bitmap(input, start, width, pixels)?;
        } else {
            input.fill(start, pixels)?;
            swap_bytes(pixels, sample.bytes());
        }
        text = PnmText(BufReader::with_capacity(64, input.cursor(start + least_len as u64)));
    }
    text.expect_end()?;
    Ok(buffer.into())
}

fn read_bitmap(input: &InputFile, start: u64, width: usize, pixels: &mut [u8]) -> Result<()> {
    let row_bytes = width.div_ceil(8);
    with_scratch(row_bytes * (pixels.len() / width), |packed| {
        input.fill(start, packed)?;
        for (row, bits) in pixels.chunks_mut(width).zip(packed.chunks(row_bytes)) {
            for (x, pixel) in row.iter_mut().enumerate() {
                *pixel = BITMAP_LEVELS[usize::from(bits[x / 8] >> (7 - x % 8) & 1)];
            }
        }
        Ok(())
    })
}

/// Numbers with white space and comments between them.
struct PnmText(BufReader<FileCursor>);

impl PnmText {
    fn peek(&mut self) -> Result<Option<u8>> {
        Ok(self.0.fill_buf().map_err(io_fault)?.first().copied())
    }

    fn skip_comment(&mut self) -> Result<()> {
        while self.peek()?.is_some_and(|byte| !b"\r\n".contains(&byte)) {
            self.0.consume(1);
        }
        Ok(())
    }

    /// The next byte that means something.
    fn skip_blanks(&mut self) -> Result<Option<u8>> {
        loop {
            match self.peek()? {
                Some(b'#') => self.skip_comment()?,
                Some(byte) if byte.is_ascii_whitespace() => self.0.consume(1),
                other => return Ok(other),
            }
        }
    }

    fn number(&mut self, most_digits: usize) -> Result<usize> {
        match self.skip_blanks()? {
            None => return Err(Error::input(CUT_SHORT)),
            Some(b'0'..=b'9') => {}
            Some(_) => return Err(damaged("PNM", "it has something else where a number belongs")),
        }
        let mut number = 0usize;
        for _ in 0..most_digits {
            let Some(digit @ b'0'..=b'9') = self.peek()? else { break };
            number = number.saturating_mul(10).saturating_add(usize::from(digit - b'0'));
            self.0.consume(1);
        }
        Ok(number)
    }

    /// Passes the one blank that ends the header, and gives the place of the pixels.
    fn end_header(&mut self) -> Result<u64> {
        if self.peek()? == Some(b'#') {
            self.skip_comment()?;
        }
        match self.peek()? {
            Some(byte) if byte.is_ascii_whitespace() => self.0.consume(1),
            Some(_) => return Err(damaged("PNM", "its header does not end in a blank")),
            None => return Err(Error::input(CUT_SHORT)),
        }
        self.0.stream_position().map_err(io_fault)
    }

    fn read_samples(
        &mut self,
        pixels: &mut [u8],
        sample: Sample,
        is_bitmap: bool,
        most: usize,
    ) -> Result<()> {
        for stored in pixels.chunks_mut(sample.bytes()) {
            let value = match is_bitmap {
                true => BITMAP_LEVELS.get(self.number(1)?).map(|&level| level.into()),
                false => Some(self.number(usize::MAX)?).filter(|&value| value <= most),
            };
            let value = value.ok_or_else(|| damaged("PNM", "a value is above its largest"))?;
            stored.copy_from_slice(&value.to_le_bytes()[..stored.len()]);
        }
        Ok(())
    }

    /// More data is either more frames, or a sign that the header's size is wrong.
    fn expect_end(&mut self) -> Result<()> {
        match self.skip_blanks()? {
            None => Ok(()),
            Some(b'P') => Err(Error::input(
                "this PNM file holds several images; split it with \
                 `ffmpeg -f image2pipe -i FILE frame%06d.png`",
            )),
            Some(_) => Err(damaged("PNM", "it holds more pixels than its header says")),
        }
    }
}
