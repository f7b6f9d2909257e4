//! The exit statuses other than success.

pub(super) const SUCCEEDED: u8 = 0;
pub(super) const FAILED: u8 = 1;
pub(super) const WRONG_USAGE: u8 = 2;
pub(super) const SOME_FRAMES_BAD: u8 = 3;
