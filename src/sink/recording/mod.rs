//! Writes the frames of a run to a BigTIFF file, from which the run can be replayed.
//!
//! A frame's pixels and directory are written first, and only then linked to the page before, by
//! one write of eight aligned bytes. So the file is whole whenever the process is killed. The `tiff`
//! crate's encoder gives no such promise, and cannot write planes.

mod samples;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use tiff::tags::Tag;

use crate::error::{Error, Result};
use crate::formats::recording_notes::{
    ENDING_LINK_AT, EndNote, FrameNote, MARK, PageModel, RecordedGaps, VERSION,
};
use crate::formats::tiff_writer::{DirectoryWriter, FIRST_LINK_AT};
use crate::frame::{Frame, Layout, Model};
use crate::platform::read_exact_at;

/// A recording that is being written. After an error it still holds the frames before it.
pub(crate) struct Recording {
    file: File,
    /// Where the next frame starts.
    end: u64,
    /// Where the offset of the next frame's directory belongs.
    link_at: u64,
    next_number: Option<u64>,
    /// For rows that have to be rearranged.
    scratch: Vec<u8>,
}

impl Recording {
    /// Starts a recording in an empty file, which must not be open for appending.
    pub fn create(file: File) -> Result<Self> {
        let mut start = DirectoryWriter::big_tiff(false).header(0);
        start.extend(MARK);
        start.extend([0; 16]);
        write_at(&file, 0, &start).map_err(fault)?;
        let end = start.len() as u64;
        Ok(Self { file, end, link_at: FIRST_LINK_AT, next_number: None, scratch: Vec::new() })
    }

    /// Adds a frame. `gaps_before` are the runs of frames since the last one that are left out,
    /// with the status that a replay gives them. Numbers that they do not explain are `lost`.
    pub fn append(
        &mut self,
        frame: &Frame,
        number: u64,
        time_s: Option<f64>,
        mut gaps_before: RecordedGaps,
    ) -> Result<()> {
        let least = self.next_number.unwrap_or(0).saturating_add(gaps_before.total());
        if number < least {
            return Err(Error::internal(format!("frame {number} is recorded in place of {least}")));
        }
        if self.next_number.is_some() {
            gaps_before.prepend_lost(number - least);
        }
        self.check_unchanged()?;
        let description = json(&note(frame.layout(), number, time_s, gaps_before))?;
        self.write_pages(frame, &description).map_err(fault)?;
        self.next_number = Some(number + 1);
        Ok(())
    }

    fn write_pages(&mut self, frame: &Frame, description: &str) -> io::Result<()> {
        let mut end = self.end;
        let mut links = Vec::new();
        let mut link_at = self.link_at;
        for z in 0..frame.layout().depth {
            self.file.seek(SeekFrom::Start(end))?;
            let strip_lens = samples::write(frame, z, &mut self.scratch, &mut self.file)?;
            let directory = directory(frame.layout(), end, &strip_lens, description);
            let offset = (end + strip_lens.iter().sum::<u64>()).next_multiple_of(8);
            let directory = directory.encode(offset);
            write_at(&self.file, offset, &directory.bytes)?;
            links.push((link_at, offset + directory.start));
            (link_at, end) = (offset + directory.link_at, offset + directory.bytes.len() as u64);
        }
        // The link that brings the frame into the file comes last.
        for (at, directory) in links.into_iter().rev() {
            write_at(&self.file, at, &directory.to_le_bytes())?;
        }
        (self.link_at, self.end) = (link_at, end);
        Ok(())
    }

    /// A file that is emptied just before a write gets its length back, but not its first bytes.
    fn check_unchanged(&self) -> Result<()> {
        let mut start = [b'I'];
        let _ = read_exact_at(&self.file, &mut start, 0);
        if start != [0] && self.file.metadata().map_err(fault)?.len() == self.end {
            return Ok(());
        }
        Err(Error::output(
            "another program has changed it during the run, so frames may be missing",
        ))
    }

    /// Waits until the frames so far are on the disk.
    pub fn sync(&mut self) -> Result<()> {
        self.file.sync_data().map_err(fault)
    }

    /// Notes the frames that are left out after the last one, and that the recording is complete.
    pub fn finish(mut self, gaps_after: RecordedGaps) -> Result<()> {
        let ending = json(&EndNote { gaps_after })?;
        let link = [self.end, ending.len() as u64].map(u64::to_le_bytes);
        self.check_unchanged()?;
        write_at(&self.file, self.end, ending.as_bytes()).map_err(fault)?;
        write_at(&self.file, ENDING_LINK_AT, link.as_flattened()).map_err(fault)?;
        self.sync()
    }
}

fn fault(error: io::Error) -> Error {
    Error::output(format!("cannot write the recording: {error}"))
}

fn write_at(mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

/// JSON in plain ASCII, as TIFF wants its text.
fn json(value: &impl serde::Serialize) -> Result<String> {
    let mut ascii = String::new();
    for unit in serde_json::to_string(value).map_err(Error::internal)?.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    Ok(ascii)
}

fn note(layout: &Layout, frame: u64, time_s: Option<f64>, gaps_before: RecordedGaps) -> FrameNote {
    let pixels = match &layout.model {
        Model::Gray => PageModel::Gray,
        Model::Rgb => PageModel::Rgb,
        Model::Channels(all) => {
            PageModel::Channels(all.iter().map(|it| (it.number, it.name.clone())).collect())
        }
        &Model::Bayer { red_x, red_y } => PageModel::Bayer { red_x, red_y },
        Model::Yuv(chroma) => PageModel::Yuv(chroma.matrix),
    };
    FrameNote {
        fluocount_recording: VERSION,
        frame,
        time_s,
        gaps_before,
        pixels,
        bits: layout.bits,
        planes: layout.depth,
        pixel_size_um: layout.calibration.pixel_size,
        plane_spacing_um: layout.calibration.plane_spacing,
    }
}

/// The directory of a page whose strips, one for each plane of samples, start at `offset`.
fn directory(
    layout: &Layout,
    offset: u64,
    strip_lens: &[u64],
    description: &str,
) -> DirectoryWriter {
    let mut directory = DirectoryWriter::big_tiff(false);
    let (size, is_rgb) = ([layout.width, layout.height], layout.model == Model::Rgb);
    directory.pixels(size, layout.sample, is_rgb, offset, strip_lens);
    directory.text(Tag::ImageDescription, description);
    directory.text(Tag::Software, concat!("fluocount ", env!("CARGO_PKG_VERSION")));
    directory
}
