//! The options that choose the frames.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::values::{NO_LIMIT, Positive, Whole};
use super::{Arity, Value, option_group};

option_group! {
    /// Which frames are counted, and at what pace.
    struct SourceSettings {
        "Source" {
            /// `demo`; files, folders and globs; /dev/videoN or camera:NAME; or - for standard input
            "source" "SOURCE" => names: SourceNames,
            /// Count only these frames: positions from 0, B excluded, either end optional
            "frames" "A..B" => frames: FrameRange,
            /// Stop after N frames
            "limit" "N" => limit: Whole<1, NO_LIMIT>,
            /// Stop after this long, such as 10s, 5m or 2h
            "duration" "TIME" => duration: Duration,
            /// Replay at N frames a second, or ask a camera for that rate
            "fps" "N" => fps: Positive,
            /// The time between frames, which gives the log its time_s
            "frame-interval" "TIME" => frame_interval: Duration,
            /// Start again at the end, until stopped
            "loop" => looped: bool,
            /// Read all frames into memory first, to measure counting without reading
            "preload" => preload: bool,
        }
    }
}

/// One SOURCE argument.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum SourceName {
    Demo,
    StandardInput,
    /// `camera:` and part of a camera's name.
    Camera(String),
    /// A file, a folder, a glob or a video device.
    Path(PathBuf),
}

impl fmt::Display for SourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Demo => f.write_str("demo"),
            Self::StandardInput => f.write_str("-"),
            Self::Camera(name) => write!(f, "camera:{name}"),
            Self::Path(path) => path.display().fmt(f),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SourceNames(pub Vec<SourceName>);

impl Value for SourceNames {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        Self::parse_os(text.as_ref(), base)
    }

    fn parse_os(text: &OsStr, base: &Path) -> Result<Self, String> {
        let name = match text.to_str() {
            Some("demo") => SourceName::Demo,
            Some("-") => SourceName::StandardInput,
            Some(text) if text.starts_with("camera:") => {
                SourceName::Camera(text["camera:".len()..].to_owned())
            }
            _ => SourceName::Path(PathBuf::parse_os(text, base)?),
        };
        Ok(Self(vec![name]))
    }

    fn store(&self) -> toml::Value {
        let stored = self.0.iter().map(|name| match name {
            SourceName::Path(path) => path.store(),
            other => other.to_string().into(),
        });
        stored.collect::<Vec<_>>().into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

/// Frame numbers from `start` up to, and without, `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct FrameRange {
    pub start: u64,
    pub end: Option<u64>,
}

impl Value for FrameRange {
    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        let expected = || "expected A..B with A below B, such as 10..20, 10.. or ..20".to_owned();
        let position = |text: &str| match text.trim() {
            "" => Ok(None),
            text => Whole::<0, NO_LIMIT>::parse(text, base).map(|number| Some(number.0)),
        };
        let (start, end) = text.split_once("..").ok_or_else(expected)?;
        match (position(start).map(Option::unwrap_or_default), position(end)) {
            (Ok(start), Ok(end)) if end.is_none_or(|end| start < end) => Ok(Self { start, end }),
            _ => Err(expected()),
        }
    }

    fn store(&self) -> toml::Value {
        format!("{}..{}", self.start, self.end.map(|end| end.to_string()).unwrap_or_default())
            .into()
    }
}
