//! The value of `--colors`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Value;

const COLORS_PER_LINE: usize = 12;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ColorList {
    File(PathBuf),
    /// As in `#20c040 #22c848`, so that a pipeline file needs no other.
    Listed(Arc<Vec<[u8; 3]>>),
}

impl ColorList {
    pub fn file(&self) -> Option<&PathBuf> {
        match self {
            Self::File(path) => Some(path),
            Self::Listed(_) => None,
        }
    }
}

fn color(word: &str) -> Option<[u8; 3]> {
    let digits = word.strip_prefix('#').filter(|it| it.len() == 6 && !it.starts_with('+'))?;
    let [_, color @ ..] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some(color)
}

impl Value for ColorList {
    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        Self::parse_os(text.as_ref(), base)
    }

    fn parse_os(text: &OsStr, base: &Path) -> Result<Self, String> {
        let words =
            text.to_str().unwrap_or_default().split(|it: char| it == ',' || it.is_whitespace());
        let mut words = words.filter(|word| !word.is_empty()).peekable();
        if words.peek().is_none_or(|first| color(first).is_none()) || base.join(text).exists() {
            return PathBuf::parse_os(text, base).map(Self::File);
        }
        let read =
            |word| color(word).ok_or_else(|| format!("`{word}` is no colour such as #20c040"));
        Ok(Self::Listed(Arc::new(words.map(read).collect::<Result<_, _>>()?)))
    }

    fn store(&self) -> toml::Value {
        let word = |[red, green, blue]: &[u8; 3]| format!("#{red:02x}{green:02x}{blue:02x}");
        let line = |colors: &[[u8; 3]]| Vec::from_iter(colors.iter().map(word)).join(" ");
        match self {
            Self::File(path) => path.store(),
            Self::Listed(all) => {
                Vec::from_iter(all.chunks(COLORS_PER_LINE).map(line)).join("\n").into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_are_told_from_a_file_and_come_back_from_their_text() {
        let parse = |text: &str| ColorList::parse(text, Path::new("lab"));
        let many = ColorList::Listed(Arc::new((0..30).map(|it| [it, 200, 255 - it]).collect()));
        assert_eq!(parse(many.store().as_str().unwrap()), Ok(many));
        assert_eq!(
            parse("#20C040, #000001"),
            Ok(ColorList::Listed(vec![[32, 192, 64], [0, 0, 1]].into()))
        );
        assert_eq!(parse("#123456.csv"), Ok(ColorList::File("lab/#123456.csv".into())));
        assert!(parse("#20c040 #20c04").unwrap_err().contains("`#20c04`"));
    }
}
