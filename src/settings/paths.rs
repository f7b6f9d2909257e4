//! Paths as values of options, and as the text that a run's files keep of them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Value;
use crate::platform::name_from_bytes;

/// The path that stands for standard input or output.
pub(crate) const STANDARD_STREAM: &str = "-";

/// TOML and JSON hold only UTF-8. Any other byte of a path is this and two hexadecimal digits.
const ESCAPE: &str = "\u{fffd}";

impl Value for PathBuf {
    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        Self::parse_os(text.as_ref(), base)
    }

    fn parse_os(text: &OsStr, base: &Path) -> Result<Self, String> {
        match text.to_str() {
            Some("") => Err("expected a file name".into()),
            Some(STANDARD_STREAM) => Ok(text.into()),
            Some(text) => Ok(named_path(text, base)),
            None => Ok(base.join(text)),
        }
    }

    fn store(&self) -> toml::Value {
        stored_path(self).into()
    }
}

/// The folder that was put before a source's relative paths, with its last separator.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct StartFolder(pub Option<Arc<str>>);

impl StartFolder {
    /// A path, or a message that names paths, as the user gave them.
    pub fn left_out_of(&self, text: Arc<str>) -> Arc<str> {
        let Some(folder) = &self.0 else { return text };
        let words = text.strip_prefix(&**folder).unwrap_or(&text);
        words.replace(&format!(" {folder}"), " ").into()
    }
}

/// A path as text that means the same from any folder.
pub(crate) fn stored_path(path: &Path) -> String {
    // The name itself stays, since it may be a link that is meant to be followed anew.
    let resolved = || {
        let absolute =
            std::path::absolute(path).ok().filter(|_| path != Path::new(STANDARD_STREAM))?;
        let in_real_folder =
            || Some(dunce::canonicalize(absolute.parent()?).ok()?.join(absolute.file_name()?));
        Some(in_real_folder().unwrap_or(absolute))
    };
    escaped(resolved().as_deref().unwrap_or(path))
}

/// The path that a user or [`stored_path`] wrote, seen from `base`.
pub(crate) fn named_path(text: &str, base: &Path) -> PathBuf {
    let literal = base.join(text);
    match text.contains(ESCAPE) && !literal.exists() {
        true => base.join(unescaped(text)),
        false => literal,
    }
}

fn escaped(path: &Path) -> String {
    let escape =
        |bytes: &[u8]| String::from_iter(bytes.iter().map(|it| format!("{ESCAPE}{it:02X}")));
    let (chunks, escape_itself) =
        (path.as_os_str().as_encoded_bytes().utf8_chunks(), escape(ESCAPE.as_bytes()));
    chunks.map(|it| it.valid().replace(ESCAPE, &escape_itself) + &escape(it.invalid())).collect()
}

fn unescaped(text: &str) -> OsString {
    let mut pieces = text.split(ESCAPE);
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte @ 0x80..) => bytes.extend([byte].into_iter().chain(piece.bytes().skip(2))),
            _ => bytes.extend(ESCAPE.bytes().chain(piece.bytes())),
        }
    }
    name_from_bytes(bytes)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_in_a_path_come_back_from_its_text() {
        let names: [&[u8]; 4] =
            [b"/5\xb5m", b"/\xff\xfeAB/\xe2\x82", "/\u{fffd}B5".as_bytes(), "/5µm".as_bytes()];
        let paths = names.map(|name| PathBuf::from(name_from_bytes(name.into())));
        for path in &paths {
            assert_eq!(&named_path(&stored_path(path), Path::new("lab")), path);
        }
        assert_eq!(escaped(&paths[0]), "/5\u{fffd}B5m");
        assert_eq!(unescaped("a\u{fffd}µ\u{fffd}12\u{fffd}"), "a\u{fffd}µ\u{fffd}12\u{fffd}");
    }
}
