//! Reads standard input without ever holding up the end of the run.

use std::io::{self, Read};

use crate::stop::Latch;

/// Standard input, whose reads fail once the run is ending.
pub(super) struct StandardInput {
    stop: Latch,
}

impl StandardInput {
    pub fn new(stop: Latch) -> Self {
        // A pipe holds 64 KiB at first, which makes both ends sleep many times for each frame.
        // This is the most that any user may ask for, and it fails harmlessly on files.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
        Self { stop }
    }
}

impl Read for StandardInput {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while !self.stop.is_raised() {
            match read_briefly(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
        }
        Err(io::Error::other(crate::Error::stopped()))
    }
}

/// Fails with `WouldBlock` if nothing comes for a moment.
fn read_briefly(bytes: &mut [u8]) -> io::Result<usize> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    let (stdin, moment) = (io::stdin(), Timespec { tv_sec: 0, tv_nsec: 50_000_000 });
    match poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&moment)) {
        Ok(0) | Err(rustix::io::Errno::INTR) => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(rustix::io::read(&stdin, bytes)?),
    }
}
