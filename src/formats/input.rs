//! An open file that several threads read at once, and the memory that they decode through.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result, contain_panic};
use crate::frame::Completeness;

pub(super) const CUT_SHORT: &str = "the file is cut short";

/// A regular file. Clones share it.
#[derive(Clone)]
pub(crate) struct InputFile(Arc<OpenFile>);

struct OpenFile {
    file: File,
    path: PathBuf,
    len: u64,
    zero_tail: OnceLock<u64>,
}

impl InputFile {
    /// Refuses pipes and devices, because even opening one can block for good.
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = std::fs::metadata(path).map_err(io_fault)?;
        if metadata.is_dir() {
            return Err(Error::input("this is a folder, not a file"));
        }
        if !metadata.is_file() {
            return Err(Error::input(
                "this is a pipe or a device, not a file; give a stream as `-` on standard input",
            ));
        }
        let file = File::open(path).map_err(io_fault)?;
        let (path, len) = (path.to_owned(), metadata.len());
        Ok(Self(Arc::new(OpenFile { file, path, len, zero_tail: OnceLock::new() })))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn len(&self) -> u64 {
        self.0.len
    }

    /// Fails unless the file has `len` bytes at `offset`. Ask this before allocating for them.
    pub fn require(&self, offset: u64, len: u64) -> Result<()> {
        let end = offset.saturating_add(len);
        if end <= self.len() {
            return Ok(());
        }
        Err(Error::input(format!("{CUT_SHORT}: it has {} bytes and needs {end}", self.len())))
    }

    pub fn fill(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.require(offset, bytes.len() as u64)?;
        self.cursor(offset).read_exact(bytes).map_err(io_fault)
    }

    pub fn bytes(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        self.require(offset, len)?;
        let mut bytes = zeroed(len as usize)?;
        self.fill(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// The first `most` bytes, or all if there are fewer.
    pub fn head(&self, most: u64) -> Result<Vec<u8>> {
        self.bytes(0, most.min(self.len()))
    }

    /// As much of the start as it takes to tell the format.
    pub fn signature(&self) -> Result<Vec<u8>> {
        self.head(32)
    }

    /// Where the zeros at the end of the file begin.
    fn zero_tail(&self) -> u64 {
        *self.0.zero_tail.get_or_init(|| {
            let (mut end, mut step) = (self.len(), 256);
            while end > 0 {
                let start = end.saturating_sub(step);
                let Ok(block) = self.bytes(start, end - start) else { break };
                if let Some(last) = block.iter().rposition(|&byte| byte != 0) {
                    return start + last as u64 + 1;
                }
                (end, step) = (start, (4 * step).min(1 << 20));
            }
            end
        })
    }

    fn is_blank(&self, offset: u64, len: u64) -> bool {
        self.bytes(offset, len).is_ok_and(|bytes| bytes.iter().all(|&byte| byte == 0))
    }

    /// Whether the file holds only zeros from the last row of a plane on.
    fn is_in_zero_tail(&self, plane_end: u64, row_len: u64) -> bool {
        // A look at the row's start spares most files the search for their tail.
        let is_so = |row| self.is_blank(row, row_len.min(64)) && self.zero_tail() <= row;
        plane_end.checked_sub(row_len).is_some_and(is_so)
    }

    /// Whether a plane reaches into a tail of zeros, although more should follow that plane. An
    /// interrupted copy looks so, since copiers set the file's length first.
    pub fn breaks_off_before(&self, plane_end: u64, row_len: u64) -> bool {
        // Formats pad their last block with fewer bytes than this.
        const MOST_PADDING: u64 = 64;
        self.len().saturating_sub(plane_end) >= MOST_PADDING
            && self.is_in_zero_tail(plane_end, row_len)
    }

    /// Whether a plane of so many rows, at these bytes, was copied to its end. The last plane of a
    /// file may really end in blank rows, which is believed if it has other blank rows too.
    pub fn completeness_of(&self, plane: Range<u64>, rows: usize) -> Completeness {
        let row_len = ((plane.end - plane.start) / rows as u64).max(16);
        let has_other_blank_rows = || {
            let written_rows = self.zero_tail().saturating_sub(plane.start) / row_len;
            (0..written_rows).any(|row| self.is_blank(plane.start + row * row_len, row_len))
        };
        Completeness::incomplete_if(
            self.is_in_zero_tail(plane.end, row_len)
                && (self.breaks_off_before(plane.end, row_len) || !has_other_blank_rows()),
        )
    }

    pub fn cursor(&self, position: u64) -> FileCursor {
        FileCursor { input: self.clone(), position }
    }

    pub fn buffered(&self) -> BufReader<FileCursor> {
        BufReader::with_capacity(64 << 10, self.cursor(0))
    }
}

/// Reads an [`InputFile`] from a position of its own.
pub(crate) struct FileCursor {
    input: InputFile,
    position: u64,
}

impl Read for FileCursor {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = crate::platform::read_at(&self.input.0.file, bytes, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for FileCursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = sought(to, self.position, self.input.len())?;
        Ok(self.position)
    }
}

/// Where a seek from `position` leads, in a stream of `len` bytes.
pub(super) fn sought(to: SeekFrom, position: u64, len: u64) -> io::Result<u64> {
    match to {
        SeekFrom::Start(offset) => Some(offset),
        SeekFrom::Current(step) => position.checked_add_signed(step),
        SeekFrom::End(step) => len.checked_add_signed(step),
    }
    .ok_or_else(|| io::ErrorKind::InvalidInput.into())
}

pub(crate) fn io_fault(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::input(CUT_SHORT),
        io::ErrorKind::NotFound => Error::input("no such file or folder"),
        _ => Error::input(error),
    }
}

/// Allocates a size that a file dictates. Running out of memory is an error here, and no abort.
pub(super) fn zeroed(len: usize) -> Result<Vec<u8>> {
    bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::input(format!("no memory for the {} MiB that it needs", len >> 20)))
}

/// Lends `len` bytes of stale memory to `work`. The thread keeps them for its next frame.
pub(super) fn with_scratch<T>(len: usize, work: impl FnOnce(&mut [u8]) -> Result<T>) -> Result<T> {
    const MOST_KEPT: usize = 64 << 20;
    thread_local!(static KEPT: Cell<Vec<Vec<u8>>> = const { Cell::new(Vec::new()) });
    let mut kept = KEPT.take();
    let block = kept.pop().filter(|block| block.len() >= len);
    KEPT.set(kept);
    let mut block = block.map_or_else(|| zeroed(len), Ok)?;
    let result = work(&mut block[..len]);
    if block.len() <= MOST_KEPT {
        let mut kept = KEPT.take();
        kept.push(block);
        KEPT.set(kept);
    }
    result
}

/// Turns big-endian samples of `size` bytes into little-endian ones.
pub(super) fn swap_bytes(bytes: &mut [u8], size: usize) {
    match size {
        2 => bytes.as_chunks_mut().0.iter_mut().for_each(|sample| {
            *sample = u16::from_be_bytes(*sample).to_le_bytes();
        }),
        4 => bytes.as_chunks_mut().0.iter_mut().for_each(|sample| {
            *sample = u32::from_be_bytes(*sample).to_le_bytes();
        }),
        8 => bytes.as_chunks_mut::<8>().0.iter_mut().for_each(|sample| sample.reverse()),
        _ => {}
    }
}

/// Refuses a header that claims more pixels than `stored` bytes can unpack to, before any memory
/// is taken for them. `best_ratio` is the most that the compression can achieve.
pub(super) fn check_ratio(claimed: u64, stored: u64, best_ratio: u64) -> Result<()> {
    if claimed / best_ratio <= stored {
        return Ok(());
    }
    Err(Error::input(format!(
        "the header claims {claimed} bytes of pixels, more than {stored} bytes of data can hold"
    )))
}

/// Runs a decoder. If it panics, that is the fault of one file and not the end of the run.
pub(super) fn decoding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    contain_panic("the decoder", || Ok(work())).map_err(Error::input)?
}

/// Whether the name ends in one of `extensions`, which are separated by spaces, in any case.
pub(crate) fn has_extension(path: &Path, extensions: &str) -> bool {
    let is_listed =
        |own: &std::ffi::OsStr| extensions.split(' ').any(|it| own.eq_ignore_ascii_case(it));
    path.extension().is_some_and(is_listed)
}
