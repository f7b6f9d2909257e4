//! Cameras as Linux's V4L2 drivers present them.

mod control;
mod discovery;
mod driver;
mod ioctl;

pub(super) use discovery::{Node, Socket, Survey};

/// A name from the driver: padded with zeros, and perhaps cut in the middle of a character.
fn text(bytes: &[u8]) -> String {
    let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(name).trim().replace(char::is_control, " ")
}
