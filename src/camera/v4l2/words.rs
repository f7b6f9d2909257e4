//! Puts the names and refusals of a driver into words.

use std::io;

use rustix::io::Errno;

use crate::error::Error;

const LESS_BANDWIDTH: &str = "lower --size or --fps, or use another port";

/// Puts a driver's refusal into words.
pub(super) fn failed(action: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| {
        Error::input(match error.kind() {
            io::ErrorKind::ResourceBusy => {
                "the camera is busy: close the other program that is using it".to_owned()
            }
            io::ErrorKind::StorageFull => {
                format!("there is not enough USB bandwidth: {LESS_BANDWIDTH}")
            }
            _ => format!("cannot {action}: {error}"),
        })
    }
}

/// The USB driver gives EIO where the camera asks for more bandwidth than its port has.
pub(super) fn failed_to_start(error: io::Error) -> Error {
    if Errno::from_io_error(&error) != Some(Errno::IO) {
        return failed("start the stream")(error);
    }
    Error::input(format!(
        "cannot start the stream: {error}. On USB this usually means too little bandwidth: \
         {LESS_BANDWIDTH}"
    ))
}

/// A name from the driver: padded with zeros, and perhaps cut in the middle of a character.
pub(super) fn text(bytes: &[u8]) -> String {
    let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(name).trim().replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_errors_of_a_slow_port_name_the_bandwidth() {
        let names_it =
            |errno: Errno| failed_to_start(errno.into()).to_string().contains("bandwidth");
        assert_eq!([Errno::IO, Errno::NOSPC, Errno::INVAL].map(names_it), [true, true, false]);
    }
}
