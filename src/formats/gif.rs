//! GIF files, whose frames are painted over one another.

use std::io::BufReader;

use gif::{ColorOutput, DecodeOptions, Decoder, DecodingError, DisposalMethod};

use super::dataset::{FileFormat, Metadata};
use super::frame_label::FrameLabel;
use super::input::{
    CUT_SHORT, FileCursor, InputFile, check_ratio, decoding, io_fault, with_scratch, zeroed,
};
use super::sequential::{FrameSequence, Sequential};
use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};
use crate::frame::{Layout, PixelFormat, Window};

/// More than LZW can achieve, since a first frame need not cover the canvas.
const BEST_RATIO: u64 = 1 << 16;

pub(super) const FORMAT: FileFormat = FileFormat::new(
    "gif",
    |head| head.starts_with(b"GIF87a") || head.starts_with(b"GIF89a"),
    |input, _| Gif::new(input).map(Sequential::dataset),
);

struct Gif {
    metadata: Metadata,
    input: InputFile,
    decoder: Decoder<BufReader<FileCursor>>,
    layout: Layout,
    /// RGB. What no frame has painted is black.
    canvas: Vec<u8>,
    /// The canvas before the last frame, if that asks for it to be restored.
    saved: Vec<u8>,
    /// The frame whose header has been read; `None` at the end.
    coming: Option<Result<Patch>>,
    number: u64,
    hundredths: u64,
}

/// A frame's header.
struct Patch {
    window: Window,
    palette: Vec<u8>,
    transparent: Option<u8>,
    disposal: DisposalMethod,
    hundredths: u16,
}

fn fault(error: DecodingError) -> Error {
    match error {
        DecodingError::Io(error) => io_fault(error),
        DecodingError::UnexpectedEof => Error::input(CUT_SHORT),
        other => damaged(other),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    super::still::damaged("GIF", cause)
}

impl Gif {
    fn new(input: InputFile) -> Result<Self> {
        let mut options = DecodeOptions::new();
        options.set_color_output(ColorOutput::Indexed);
        options.check_frame_consistency(true);
        let decoder = options.read_info(input.buffered()).map_err(fault)?;
        let layout =
            Layout::new(decoder.width().into(), decoder.height().into(), PixelFormat::Rgb8)?;
        check_ratio((layout.width * layout.height) as u64, input.len(), BEST_RATIO)?;
        let mut gif = Self {
            metadata: Metadata { decodes_in_order: true, ..Metadata::of("GIF") },
            input,
            decoder,
            canvas: zeroed(layout.byte_len)?,
            layout,
            saved: Vec::new(),
            coming: None,
            number: 0,
            hundredths: 0,
        };
        gif.coming = Some(Ok(gif.read_header()?.ok_or_else(|| damaged("it holds no frames"))?));
        Ok(gif)
    }

    fn read_header(&mut self) -> Result<Option<Patch>> {
        let shared = self.decoder.global_palette().unwrap_or_default().to_vec();
        Ok(self.decoder.next_frame_info().map_err(fault)?.map(|frame| {
            let [left, top, width, height] =
                [frame.left, frame.top, frame.width, frame.height].map(usize::from);
            Patch {
                window: Window { left, top, width, height },
                palette: frame.palette.clone().unwrap_or(shared),
                transparent: frame.transparent,
                disposal: frame.dispose,
                hundredths: frame.delay,
            }
        }))
    }

    fn rows<'a>(
        canvas: &'a mut [u8],
        layout: &Layout,
        window: Window,
    ) -> impl Iterator<Item = &'a mut [u8]> {
        let rows = canvas.chunks_mut(3 * layout.width).skip(window.top).take(window.height);
        rows.map(move |row| &mut row[3 * window.left..][..3 * window.width])
    }

    fn paint(&mut self, patch: &Patch) -> Result<()> {
        if patch.disposal == DisposalMethod::Previous {
            if self.saved.is_empty() {
                self.saved = zeroed(self.canvas.len())?;
            }
            self.saved.copy_from_slice(&self.canvas);
        }
        // In a first frame transparency is alpha, which is ignored. Later it means "as before".
        let transparent = patch.transparent.filter(|_| self.number > 0);
        let (window, colors) = (patch.window, patch.palette.as_chunks::<3>().0);
        with_scratch(window.width * window.height, |indices| {
            self.decoder.read_into_buffer(indices).map_err(fault)?;
            let rows = Self::rows(&mut self.canvas, &self.layout, window);
            for (pixel, &index) in rows.flat_map(|row| row.as_chunks_mut().0).zip(&*indices) {
                match colors.get(usize::from(index)) {
                    Some(color) if Some(index) != transparent => *pixel = *color,
                    _ if Some(index) == patch.transparent => {}
                    _ => return Err(damaged("a pixel's colour is not in the palette")),
                }
            }
            Ok(())
        })
    }

    fn dispose(&mut self, patch: &Patch) {
        match patch.disposal {
            DisposalMethod::Previous => std::mem::swap(&mut self.canvas, &mut self.saved),
            DisposalMethod::Background => {
                Self::rows(&mut self.canvas, &self.layout, patch.window)
                    .for_each(|row| row.fill(0));
            }
            DisposalMethod::Any | DisposalMethod::Keep => {}
        }
    }
}

impl FrameSequence for Gif {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn rewind(&mut self) -> Result<()> {
        Self::new(self.input.clone()).map(|fresh| *self = fresh)
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        let Some(patch) = self.coming.take() else { return Ok(None) };
        let name = FrameLabel::page(self.input.path(), self.number);
        let patch = match patch.and_then(|patch| decoding(|| self.paint(&patch)).map(|()| patch)) {
            Ok(patch) => patch,
            Err(error) => {
                return Ok(Some(name.bad(format_args!("{error}; no later frame is read"))));
            }
        };
        let mut buffer = feed.buffer(self.layout.clone())?;
        buffer.bytes_mut().copy_from_slice(&self.canvas);
        self.dispose(&patch);
        self.coming = decoding(|| self.read_header()).transpose();

        let capture = Capture::frame(buffer);
        let capture = match (self.number, &self.coming, patch.hundredths) {
            (0, None, _) => FrameLabel::file(self.input.path()).on(capture),
            (_, _, 0) if self.hundredths == 0 => name.on(capture),
            _ => name.on(capture.at(self.hundredths as f64 / 100.0)),
        };
        self.number += 1;
        self.hundredths += u64::from(patch.hundredths);
        Ok(Some(capture))
    }
}
