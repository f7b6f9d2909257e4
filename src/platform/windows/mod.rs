//! Windows 10 and later.

pub(super) mod files;
pub(super) mod outputs;
pub(super) mod ports;
pub(super) mod signals;
pub(super) mod standard_streams;
pub(super) mod system;
