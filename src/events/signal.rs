//! `--signal`: a line to a serial port or a FIFO, written at once or not at all.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::platform::{Port, PortKind, port_kind};

const DEFAULT_BAUD: u32 = 115_200;

pub(super) struct Signal {
    path: PathBuf,
    baud: u32,
    kind: PortKind,
    /// `None` while nobody listens. Each signal then tries to open it anew.
    port: Option<LineWriter>,
}

struct LineWriter {
    port: Port,
    /// The end of a line of which a full port took only the start.
    rest: Vec<u8>,
}

impl Signal {
    /// A FIFO need not have a reader yet.
    pub fn open(path: &Path, baud: Option<u32>, notices: &Notices) -> Result<Self> {
        let refuse = |why: &str| Err(Error::settings(format!("--signal {} {why}", path.display())));
        let failure =
            |why| Error::output(format!("cannot open {} for --signal: {why}", path.display()));
        let kind = match port_kind(path).map_err(failure)? {
            Ok(kind) => kind,
            Err(why) => return refuse(why),
        };
        let mut signal =
            Self { path: path.to_owned(), baud: baud.unwrap_or(DEFAULT_BAUD), kind, port: None };
        signal.port = match signal.connect() {
            Err(why) if why.kind() == ErrorKind::BrokenPipe => None,
            port => Some(port.map_err(failure)?),
        };
        if baud.is_some() && !signal.port.as_ref().is_some_and(|it| it.port.is_serial()) {
            return refuse("is not a serial port, so it has no --baud");
        }
        if signal.port.is_none() {
            notices.say(format!(
                "nothing reads {} yet: signals are lost until something does",
                path.display()
            ));
        }
        Ok(signal)
    }

    fn connect(&self) -> io::Result<LineWriter> {
        Ok(LineWriter { port: Port::open(&self.path, self.kind, self.baud)?, rest: Vec::new() })
    }

    /// The error is a notice, which is the same for the same cause.
    pub fn send(&mut self, frame: u64) -> Result<(), String> {
        let line = format!("{frame}\n");
        let was_linked = self.port.is_some();
        let mut sent = self.write(line.as_bytes());
        // The port may have been plugged in again, or the FIFO made anew.
        if was_linked && self.port.is_none() {
            sent = self.write(line.as_bytes());
        }
        sent.map_err(|why| {
            let why = match why.kind() {
                ErrorKind::BrokenPipe => "nothing reads it".into(),
                ErrorKind::WouldBlock => "it is full, because it is not read fast enough".into(),
                _ => why.to_string(),
            };
            format!("a signal was not sent to {}: {why}. Counting goes on", self.path.display())
        })
    }

    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let mut port = self.port.take().map_or_else(|| self.connect(), Ok)?;
        let written = port.write(line);
        // Closing a FIFO empties it, so that its next reader gets no stale signals.
        if written.as_ref().err().is_none_or(|why| why.kind() == ErrorKind::WouldBlock) {
            self.port = Some(port);
        }
        written
    }

    /// Ends a line that was begun, if there is room by now.
    pub fn catch_up(&mut self) {
        let _ = self.port.as_mut().map(LineWriter::end_line);
    }

    pub fn close(mut self) {
        self.catch_up();
        // A reader that came late waits for a writer, and ends once one has come and gone.
        if self.kind == PortKind::Fifo && self.port.is_none() {
            let _ = self.connect();
        }
    }
}

impl LineWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        self.end_line()?;
        let taken = self.port.write(line)?;
        self.rest.extend(&line[taken..]);
        Ok(())
    }

    fn end_line(&mut self) -> io::Result<()> {
        if !self.rest.is_empty() {
            let taken = self.port.write(&self.rest)?;
            self.rest.drain(..taken);
        }
        if self.rest.is_empty() { Ok(()) } else { Err(ErrorKind::WouldBlock.into()) }
    }
}
