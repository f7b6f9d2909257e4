//! Reads standard input without ever holding up the end of the run.

use std::io::{self, Read};
use std::time::Duration;

use crate::platform::{enlarge_standard_input, read_standard_input};
use crate::stop::Latch;

/// Standard input, whose reads fail once the run is ending.
pub(super) struct StandardInput {
    stop: Latch,
}

impl StandardInput {
    pub fn new(stop: Latch) -> Self {
        enlarge_standard_input();
        Self { stop }
    }
}

impl Read for StandardInput {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while !self.stop.is_raised() {
            match read_standard_input(bytes, Duration::from_millis(50)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
        }
        Err(io::Error::other(crate::Error::stopped()))
    }
}
