//! Serial ports and FIFOs.

use std::fs::{File, FileType};
use std::io::{self, ErrorKind, IsTerminal};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PortKind {
    Fifo,
    /// A serial port, or any other character device.
    Device,
}

impl PortKind {
    pub fn of(file: FileType) -> Option<Self> {
        file.is_fifo().then_some(Self::Fifo).or(file.is_char_device().then_some(Self::Device))
    }
}

/// Opens a port for writes that never block, and sets a serial port to `baud`. A FIFO that nobody
/// reads fails with `BrokenPipe`.
pub(crate) fn open_port(path: &Path, kind: PortKind, baud: u32) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(Errno::NXIO) if kind == PortKind::Fifo => return Err(ErrorKind::BrokenPipe.into()),
        opened => File::from(opened?),
    };
    // Something else may have taken the path since its kind was found.
    if file.metadata()?.is_file() {
        return Err(io::Error::other("it has become an ordinary file"));
    }
    if file.is_terminal() {
        // The crate's own writes may block, so it only sets the port up. The settings last as long
        // as our file is open.
        serialport::new(path.to_string_lossy(), baud).exclusive(false).open_native()?;
    }
    Ok(file)
}
