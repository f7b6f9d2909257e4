//! Reads the text files that users write: UTF-8, UTF-16 with a byte order mark, and Windows-1252;
//! with LF, CRLF or CR.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::WINDOWS_1252;
use encoding_rs_io::DecodeReaderBytesBuilder;
use eolify::{IoExt, LF};

use crate::error::{Error, Result};

pub(crate) const NOT_TEXT: &str = "this is not a text file, or it is UTF-16 without a byte order \
    mark; save it as CSV or plain text in UTF-8";

/// The text of a file of at most `most_bytes`, with `\n` ending its lines. Errors name the file.
pub(crate) fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let fault = |why: &dyn std::fmt::Display| Error::settings(why).about(path.display());
    let mut file = File::open(path).map_err(|why| fault(&why).caused_by(why))?.take(most_bytes + 1);
    let mut bytes = Vec::new();
    let read = text_stream(&mut file).read_to_end(&mut bytes);
    match read {
        Err(why) => Err(fault(&why).caused_by(why)),
        _ if file.limit() == 0 => Err(fault(&format_args!("larger than {} MiB", most_bytes >> 20))),
        _ if bytes.contains(&0) => Err(fault(&NOT_TEXT)),
        _ => Ok(latin_text(&bytes)),
    }
}

/// Text of any length, with `\n` ending its lines. UTF-16 becomes UTF-8. Other bytes pass as they
/// are, for [`latin_text`].
pub(crate) fn text_stream<R: Read>(input: R) -> impl Read + use<R> {
    LF::wrap_reader(
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input),
    )
}

/// Text that is UTF-8 if it can be, and otherwise Windows-1252, which includes Latin-1.
pub(crate) fn latin_text(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read_text(file.path(), 100)
    }

    #[test]
    fn a_line_end_may_lie_across_two_reads() {
        let input = b"one\r".chain(&b"\n"[..]).chain(&b"\ntwo"[..]);
        assert_eq!(std::io::read_to_string(text_stream(input)).unwrap(), "one\n\ntwo");
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "a = 'µm'\r\nb\rc\n";
        let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
            mark.encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
        };
        let files: [Vec<u8>; 5] = [
            text.into(),
            format!("\u{feff}{text}").into(),
            WINDOWS_1252.encode(text).0.into(),
            utf16("\u{feff}", u16::to_le_bytes),
            utf16("\u{feff}", u16::to_be_bytes),
        ];
        for file in files {
            assert_eq!(read(&file).unwrap(), "a = 'µm'\nb\nc\n");
        }
        for file in [utf16("", u16::to_le_bytes), utf16("", u16::to_be_bytes)] {
            assert!(read(&file).unwrap_err().to_string().contains("without a byte order mark"));
        }
    }

    #[test]
    fn other_files_are_refused() {
        assert!(read(b"PK\x03\x04\x14\0").unwrap_err().to_string().contains("save it as CSV"));
        assert!(read(&[b'a'; 101]).unwrap_err().to_string().contains("larger than"));
    }
}
