//! Reads the text files that users write, in whichever encoding their editor chose.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{Error, Result};

/// The text of a file of at most `most_bytes`, with `\n` ending its lines. Errors name the file.
pub(crate) fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let fault = |why: &dyn std::fmt::Display| Error::settings(why).about(path.display());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| fault(&error))?;
    if bytes.len() as u64 > most_bytes {
        return Err(fault(&format_args!("larger than {} MiB", most_bytes >> 20)));
    }
    decode(bytes).map_err(|why| fault(&why))
}

fn decode(mut bytes: Vec<u8>) -> Result<String, &'static str> {
    const NOT_TEXT: &str = "this is not a text file";
    const OFFICE_MARKS: [&[u8]; 3] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"];
    if OFFICE_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
        return Err("this is a workbook or a document; save it as CSV or plain text");
    }
    let (encoding, mark_len) = Encoding::for_bom(&bytes).unwrap_or(match bytes[..] {
        [1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    bytes.drain(..mark_len);
    let mut text = if encoding == UTF_8 {
        String::from_utf8(bytes).unwrap_or_else(|error| latin_text(error.as_bytes()))
    } else {
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
        text.ok_or(NOT_TEXT)?.into_owned()
    };
    if text.contains('\0') {
        return Err(NOT_TEXT);
    }
    // DOS tools end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\x1a').len());
    Ok(if text.contains('\r') { with_plain_line_ends(text) } else { text })
}

/// Text that is UTF-8 if it can be, and otherwise Windows-1252, which includes Latin-1.
pub(crate) fn latin_text(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(),
    }
}

/// Turns `\r\n`, a lone `\r` and the `\r\r\n` of a file converted twice into `\n`.
fn with_plain_line_ends(text: String) -> String {
    let mut bytes = text.into_bytes();
    let has_line_feeds = bytes.contains(&b'\n');
    let mut kept = 0;
    for at in 0..bytes.len() {
        let byte = bytes[at];
        if byte != b'\r' || !has_line_feeds || !matches!(bytes.get(at + 1), Some(b'\r' | b'\n')) {
            bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += 1;
        }
    }
    bytes.truncate(kept);
    String::from_utf8(bytes).expect("only ASCII was changed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "a = 'µm'\r\nb\rc\r\r\n";
        let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
            mark.encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
        };
        let files: [Vec<u8>; 7] = [
            text.into(),
            format!("\u{feff}{text}\x1a").into(),
            WINDOWS_1252.encode(text).0.into(),
            utf16("\u{feff}", u16::to_le_bytes),
            utf16("\u{feff}", u16::to_be_bytes),
            utf16("", u16::to_le_bytes),
            utf16("", u16::to_be_bytes),
        ];
        for file in files {
            assert_eq!(decode(file).unwrap(), "a = 'µm'\nb\nc\n");
        }
    }

    #[test]
    fn other_files_are_refused() {
        assert!(decode(b"PK\x03\x04...".into()).unwrap_err().contains("save it as CSV"));
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0".into()), Err("this is not a text file"));
    }
}
