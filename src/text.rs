//! Reads the text files that users write, in whichever encoding their editor chose.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result};

pub(crate) const NOT_TEXT: &str = "this is not a text file";
/// DOS tools end a file with Ctrl-Z.
const END_MARK: u8 = 0x1a;
const CHUNK_BYTES: u64 = 64 << 10;

/// The text of a file of at most `most_bytes`, with `\n` ending its lines. Errors name the file.
pub(crate) fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let fault = |why: &dyn std::fmt::Display| Error::settings(why).about(path.display());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| fault(&error).caused_by(error))?;
    if bytes.len() as u64 > most_bytes {
        return Err(fault(&format_args!("larger than {} MiB", most_bytes >> 20)));
    }
    decode(bytes).map_err(|why| fault(&why))
}

/// The encoding of a file that starts with these bytes, and the length of its byte order mark.
fn encoding_of(start: &[u8]) -> Result<(&'static Encoding, usize), &'static str> {
    const OFFICE_MARKS: [&[u8]; 3] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"];
    if OFFICE_MARKS.iter().any(|mark| start.starts_with(mark)) {
        return Err("this is a workbook or a document; save it as CSV or plain text");
    }
    Ok(Encoding::for_bom(start).unwrap_or(match start {
        [1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    }))
}

fn decode(mut bytes: Vec<u8>) -> Result<String, &'static str> {
    let (encoding, mark_len) = encoding_of(&bytes)?;
    bytes.drain(..mark_len);
    let text = if encoding == UTF_8 {
        String::from_utf8(bytes).unwrap_or_else(|error| latin_text(error.as_bytes()))
    } else {
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
        text.ok_or(NOT_TEXT)?.into_owned()
    };
    if text.contains('\0') {
        return Err(NOT_TEXT);
    }
    let mut bytes = text.into_bytes();
    drop_end_marks(&mut bytes);
    make_line_ends_plain(&mut bytes);
    Ok(String::from_utf8(bytes).expect("only ASCII was changed"))
}

/// Text of any length, read once, with `\n` ending its lines. UTF-16 becomes UTF-8. Other bytes
/// pass as they are, for [`latin_text`].
pub(crate) struct TextStream {
    input: Box<dyn Read>,
    ready: Cursor<Vec<u8>>,
    /// The end of the last chunk, whose meaning depends on what follows.
    held: Vec<u8>,
    is_drained: bool,
}

impl TextStream {
    pub fn new(mut input: impl Read + 'static) -> io::Result<Self> {
        let mut start = Vec::new();
        input.by_ref().take(8).read_to_end(&mut start)?;
        let (encoding, mark_len) = encoding_of(&start).map_err(io::Error::other)?;
        let input = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|&encoding| encoding != UTF_8))
            .bom_sniffing(false)
            .build(Cursor::new(start.split_off(mark_len)).chain(input));
        let (input, ready) = (Box::new(input), Cursor::default());
        Ok(Self { input, ready, held: Vec::new(), is_drained: false })
    }

    fn refill(&mut self) -> io::Result<()> {
        let mut chunk = std::mem::take(&mut self.held);
        let start = chunk.len();
        chunk.reserve(CHUNK_BYTES as usize);
        let len = self.input.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        self.is_drained = (len as u64) < CHUNK_BYTES;
        if self.is_drained {
            drop_end_marks(&mut chunk);
        } else {
            match chunk[start..].iter().rposition(|&byte| byte != b'\r' && byte != END_MARK) {
                Some(last) => self.held = chunk.split_off(start + last + 1),
                None => self.held = std::mem::take(&mut chunk),
            }
        }
        make_line_ends_plain(&mut chunk);
        self.ready = Cursor::new(chunk);
        Ok(())
    }
}

impl Read for TextStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.position() == self.ready.get_ref().len() as u64 && !self.is_drained {
            self.refill()?;
        }
        self.ready.read(buffer)
    }
}

/// Text that is UTF-8 if it can be, and otherwise Windows-1252, which includes Latin-1.
pub(crate) fn latin_text(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(),
    }
}

fn drop_end_marks(bytes: &mut Vec<u8>) {
    while bytes.pop_if(|byte| *byte == END_MARK).is_some() {}
}

/// Turns `\r\n`, a lone `\r` and the `\r\r\n` of a file converted twice into `\n`.
fn make_line_ends_plain(bytes: &mut Vec<u8>) {
    if !bytes.contains(&b'\r') {
        return;
    }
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
}

#[cfg(test)]
mod tests {
    use super::*;

    fn streamed(file: impl Into<Vec<u8>>) -> String {
        let mut bytes = Vec::new();
        TextStream::new(Cursor::new(file.into())).unwrap().read_to_end(&mut bytes).unwrap();
        latin_text(&bytes)
    }

    #[test]
    fn a_line_end_may_lie_across_two_chunks() {
        for len in CHUNK_BYTES as usize - 8..=CHUNK_BYTES as usize {
            let line = "a".repeat(len);
            assert!(streamed(format!("{line}\r\r\nb\r\x1a")) == format!("{line}\nb\n"), "{len}");
        }
    }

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
            assert_eq!(streamed(file.clone()), "a = 'µm'\nb\nc\n");
            assert_eq!(decode(file).unwrap(), "a = 'µm'\nb\nc\n");
        }
    }

    #[test]
    fn other_files_are_refused() {
        assert!(decode(b"PK\x03\x04...".into()).unwrap_err().contains("save it as CSV"));
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0".into()), Err("this is not a text file"));
    }
}
