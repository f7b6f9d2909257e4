//! The values of `--model` and `--diameter`.

use std::ffi::OsStr;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::Value;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum ModelChoice {
    /// The two that are built in.
    Nuclei,
    Spots,
    File(PathBuf),
}

impl ModelChoice {
    pub fn file(&self) -> Option<&PathBuf> {
        match self {
            Self::Nuclei | Self::Spots => None,
            Self::File(path) => Some(path),
        }
    }
}

impl Value for ModelChoice {
    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        Self::parse_os(text.as_ref(), base)
    }

    fn parse_os(text: &OsStr, base: &Path) -> Result<Self, String> {
        match text.to_string_lossy().trim().to_ascii_lowercase().as_str() {
            "nuclei" => Ok(Self::Nuclei),
            "spots" => Ok(Self::Spots),
            _ => PathBuf::parse_os(text, base).map(Self::File),
        }
    }

    fn store(&self) -> toml::Value {
        self.file().map_or(self.to_string().into(), Value::store)
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nuclei => f.write_str("nuclei"),
            Self::Spots => f.write_str("spots"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// How wide a model takes the nuclei to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Diameter {
    /// As each frame shows.
    Auto,
    /// As the source's first frame shows.
    First,
    Pixels(u32),
}

impl Diameter {
    pub const PIXELS: RangeInclusive<u32> = 4..=200;
}

impl Value for Diameter {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        // A measured diameter often has decimals, which the model has no use for.
        match (text.as_str(), text.parse().map(|pixels: f64| pixels.round() as u32)) {
            ("auto", _) => Ok(Self::Auto),
            ("first", _) => Ok(Self::First),
            (_, Ok(pixels)) if Self::PIXELS.contains(&pixels) => Ok(Self::Pixels(pixels)),
            _ => {
                let (least, most) = Self::PIXELS.into_inner();
                Err(format!("expected auto, first, or pixels from {least} to {most}"))
            }
        }
    }

    fn store(&self) -> toml::Value {
        match *self {
            Self::Auto => "auto".into(),
            Self::First => "first".into(),
            Self::Pixels(pixels) => pixels.into(),
        }
    }
}
