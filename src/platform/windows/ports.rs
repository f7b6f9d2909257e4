//! COM ports.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use serialport::COMPort;

use crate::platform::PortKind;

/// A write returns only once the port's driver has sent its bytes on. This is time enough for a
/// line at 2400 baud.
const LONGEST_WRITE: Duration = Duration::from_millis(50);

/// The inner error says why `path` is no port, in words that follow its name.
pub(crate) fn port_kind(path: &Path) -> io::Result<Result<PortKind, &'static str>> {
    Ok(port_name(path).map(|_| PortKind::Device).ok_or("is not a serial port, such as COM3"))
}

/// `COM3` of `com3` or `\\.\COM3`. A pipeline file puts its own folder before the name.
fn port_name(path: &Path) -> Option<String> {
    let name = path.to_str()?.rsplit(['\\', '/']).next()?.trim_end_matches(':').to_uppercase();
    name.strip_prefix("COM")?.parse::<u16>().is_ok().then_some(name)
}

pub(crate) struct Port(COMPort);

impl Port {
    pub fn open(path: &Path, _: PortKind, baud: u32) -> io::Result<Self> {
        let name = port_name(path).ok_or(ErrorKind::NotFound)?;
        // Unix raises DTR by itself. Many USB boards take a port without it for one that is closed.
        Ok(Self(
            serialport::new(name, baud).timeout(LONGEST_WRITE).dtr_on_open(true).open_native()?,
        ))
    }

    pub fn is_serial(&self) -> bool {
        true
    }

    /// Writes as much as there is room for. Fails with `WouldBlock` if there is none.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Ok(0) => Err(ErrorKind::WouldBlock.into()),
            Err(why) if why.kind() == ErrorKind::TimedOut => Err(ErrorKind::WouldBlock.into()),
            written => written,
        }
    }
}
