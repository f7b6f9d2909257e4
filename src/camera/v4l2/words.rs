//! Puts the names and refusals of a driver into words.

use std::io;

use crate::error::Error;

/// Puts a driver's refusal into words.
pub(super) fn failed(action: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| {
        Error::input(match error.kind() {
            io::ErrorKind::ResourceBusy => {
                "the camera is busy: close the other program that is using it".to_owned()
            }
            io::ErrorKind::StorageFull => {
                "there is not enough USB bandwidth: lower --size or --fps, or use another port"
                    .to_owned()
            }
            _ => format!("cannot {action}: {error}"),
        })
    }
}

/// A name from the driver: padded with zeros, and perhaps cut in the middle of a character.
pub(super) fn text(bytes: &[u8]) -> String {
    let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(name).trim().replace(char::is_control, " ")
}
