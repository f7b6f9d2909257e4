//! Serial ports and FIFOs.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::platform::{PortKind, is_same_file};

/// The inner error says why `path` is no port, in words that follow its name.
pub(crate) fn port_kind(path: &Path) -> io::Result<Result<PortKind, &'static str>> {
    let kind = match path.metadata() {
        Err(why) if why.kind() == ErrorKind::NotFound => {
            return Ok(Err("does not exist: name a serial port, or make a FIFO with `mkfifo`"));
        }
        metadata => metadata?.file_type(),
    };
    Ok(if kind.is_fifo() {
        Ok(PortKind::Fifo)
    } else if !kind.is_char_device() {
        Err("is neither a serial port nor a FIFO")
    } else if is_own_terminal(path) {
        Err("is this terminal, where a serial port's settings would turn off Ctrl-C")
    } else {
        Ok(PortKind::Device)
    })
}

fn is_own_terminal(path: &Path) -> bool {
    let own = [
        ("/dev/tty", true),
        ("/dev/stdin", io::stdin().is_terminal()),
        ("/dev/stdout", io::stdout().is_terminal()),
        ("/dev/stderr", io::stderr().is_terminal()),
    ];
    own.iter().any(|(name, is_terminal)| *is_terminal && is_same_file(path, Path::new(name)))
}

pub(crate) struct Port(File);

impl Port {
    /// Sets a serial port to `baud`. A FIFO that nobody reads fails with `BrokenPipe`.
    pub fn open(path: &Path, kind: PortKind, baud: u32) -> io::Result<Self> {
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
            // The crate's own writes may block, so it only sets the port up. The settings last as
            // long as our file is open.
            serialport::new(path.to_string_lossy(), baud).exclusive(false).open_native()?;
        }
        Ok(Self(file))
    }

    pub fn is_serial(&self) -> bool {
        self.0.is_terminal()
    }

    /// Writes as much as there is room for. Fails with `WouldBlock` if there is none.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }
}
