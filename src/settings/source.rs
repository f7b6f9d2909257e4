//! The options that choose the frames.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::series::SeriesChoice;
use super::values::{NO_LIMIT, Positive, Whole};
use super::{Arity, Channel, Value, is_on, option_group, word_value};
use crate::error::Error;
use crate::frame::MAX_SIDE;

option_group! {
    /// Which frames are counted, and at what pace.
    struct SourceSettings {
        "Source" {
            /// `demo`; files, folders and globs; /dev/videoN, camera:NAME or genicam:NAME; or - for
            /// standard input
            "source" "SOURCE" => names: SourceNames [NoKeyword],
            /// Count only these frames: numbered from 0, B excluded, either end optional
            "frames" "A..B" => frames: FrameRange,
            /// Count only these positions of each file: numbers from 0, names or wells
            "series" "N|NAME,..." => series: SeriesChoice [OnlyFor(Files)],
            /// Stop after N frames
            "limit" "N" => limit: Whole<1, NO_LIMIT> [FreeOnResume],
            /// Stop after this long, such as 10s, 5m or 2h
            "duration" "TIME" => duration: Duration [FreeOnResume],
            /// Replay at N frames a second, or ask a camera for that rate
            "fps" "N" => fps: Positive,
            /// The time between frames, which gives the log its time_s
            "frame-interval" "TIME" => frame_interval: Duration [OnlyFor(WithoutClock)],
            /// Start again at the end, until stopped
            "loop" => looped: bool [OnlyFor(Recorded)],
            /// Read all frames into memory first, to measure counting without reading
            "preload" => preload: bool [OnlyFor(Finite), FreeOnResume],
        }
        "File sets" {
            /// Read the folders inside a folder too
            "recursive" => recursive: bool [OnlyFor(Files), Common("Also read the folders within a folder")],
            /// Join files whose names differ only by these marks, such as live=_w1,dead=_w2
            "channel-files" "NAME=MARK,..." => channel_files: ChannelFiles [OnlyFor(Files), Common("Join channels' files: dapi=_w1,gfp=_w2")],
            /// Turn parts of each file's name into columns, such as '{well}_s{site}'
            "name-pattern" "PATTERN" => name_pattern: NamePattern [OnlyFor(Files), Common("Read fields from names: '{well}_s{site}'")],
        }
        "Stacks" {
            /// Count each z-stack as one frame: by the file's metadata, or every PLANES frames
            /// [default: with a model, the stacks whose files give a spacing, which is `auto`]
            "volume" "PLANES" => volume: Volume [ForOneImage],
            /// Count on the projection of each z-stack
            "project" "max" => project: Projection [ForOneImage, Common("Count the projection of each z-stack")],
        }
    }
}

impl SourceSettings {
    /// The SOURCE arguments.
    pub fn given_names(&self) -> &[SourceName] {
        self.names.as_ref().map_or(&[], |names| &names.0)
    }

    /// The SOURCE arguments, which must all be files, folders or globs.
    pub fn paths(&self) -> crate::Result<Vec<PathBuf>> {
        let path = |name: &SourceName| match name {
            SourceName::Path(path) => Ok(path.clone()),
            other => Err(Error::settings(format!(
                "`{other}` cannot be used here, only files and folders"
            ))),
        };
        self.given_names().iter().map(path).collect()
    }

    pub fn is_looped(&self) -> bool {
        is_on(self.looped)
    }

    pub fn is_preloaded(&self) -> bool {
        is_on(self.preload)
    }

    pub fn is_recursive(&self) -> bool {
        is_on(self.recursive)
    }

    pub fn is_demo(&self) -> bool {
        self.given_names() == [SourceName::Demo]
    }

    pub fn is_piped(&self) -> bool {
        self.given_names().contains(&SourceName::StandardInput)
    }

    /// Whether the frames that are counted are stacks.
    pub fn is_volume(&self) -> bool {
        self.volume.is_some_and(|volume| volume != Volume::Off) && self.project.is_none()
    }

    /// The PLANES of `--volume=PLANES`.
    pub fn planes(&self) -> Option<usize> {
        if let Some(Volume::Planes(planes)) = self.volume { Some(planes) } else { None }
    }
}

/// One SOURCE argument.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum SourceName {
    Demo,
    StandardInput,
    /// `camera:` and part of a camera's name.
    Camera(String),
    /// `genicam:` and the same.
    GenICam(String),
    /// A file, a folder, a glob or a video device.
    Path(PathBuf),
}

impl fmt::Display for SourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Demo => f.write_str("demo"),
            Self::StandardInput => f.write_str("-"),
            Self::Camera(name) => write!(f, "camera:{name}"),
            Self::GenICam(name) => write!(f, "genicam:{name}"),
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
            Some(text) if text.starts_with("genicam:") => {
                SourceName::GenICam(text["genicam:".len()..].to_owned())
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

/// Which planes make a stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Volume {
    Off,
    ByMetadata,
    /// By the metadata of those files that give the spacing of their planes. Others stay planes.
    WhereSpaced,
    /// This many consecutive frames.
    Planes(usize),
}

impl Value for Volume {
    const ARITY: Arity = Arity::Optional;

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        match text.trim() {
            "true" => Ok(Self::ByMetadata),
            "false" => Ok(Self::Off),
            "auto" => Ok(Self::WhereSpaced),
            text => Whole::<1, { MAX_SIDE as u64 }>::parse(text, base)
                .map(|planes| Self::Planes(planes.0 as usize))
                .map_err(|why| format!("{why} for the planes of a stack, or auto, true or false")),
        }
    }

    fn store(&self) -> toml::Value {
        match *self {
            Self::Planes(planes) => (planes as i64).into(),
            Self::WhereSpaced => "auto".into(),
            switch => (switch == Self::ByMetadata).into(),
        }
    }
}

/// How the planes of a stack become one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Projection {
    Max,
}

word_value!(Projection { "max" => Max });

/// The channels that have a file each, in the order that numbers them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ChannelFiles(pub Vec<ChannelFile>);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ChannelFile {
    pub name: String,
    /// The part of a file's name that says that it holds this channel.
    pub mark: String,
}

impl Value for ChannelFiles {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        let channel = |item: &str| {
            let (name, mark) = item.split_once('=').unwrap_or_default();
            let name = name.trim();
            if mark.is_empty() || !is_name(name) {
                return Err("expected NAME=MARK, such as live=_w1,dead=_w2, where a name is a \
                            letter and then letters and digits"
                    .to_owned());
            }
            if !matches!(Channel::parse(name, base), Ok(Channel::Name(_))) {
                return Err(format!("`{name}` is a channel of colour frames; choose another name"));
            }
            if mark.contains(['/', '\\']) {
                return Err("a mark is part of a file's name, and not of its folder's".to_owned());
            }
            Ok(ChannelFile { name: name.to_owned(), mark: mark.to_owned() })
        };
        text.split(',').map(channel).collect::<Result<_, _>>().map(Self)
    }

    /// A list, since a table would not promise to keep the order.
    fn store(&self) -> toml::Value {
        self.0.iter().map(|it| format!("{}={}", it.name, it.mark)).collect::<Vec<_>>().into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

/// How the names of files, and of their folders, are taken apart.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct NamePattern {
    pub text: String,
    /// One for each folder, and the last for the file.
    pub levels: Vec<Vec<NamePart>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum NamePart {
    Text(String),
    /// `{column}`, or `*` for a field that gets no column.
    Field(Option<String>),
}

impl NamePattern {
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.levels.iter().flatten().filter_map(|part| match part {
            NamePart::Field(column) => column.as_ref(),
            NamePart::Text(_) => None,
        })
    }

    /// The same pattern with another name for one field.
    pub fn with_field_renamed(&self, field: &str, name: &str) -> Option<Self> {
        Self::parse(
            &self.text.replace(&format!("{{{field}}}"), &format!("{{{name}}}")),
            Path::new(""),
        )
        .ok()
    }

    fn level(mut rest: &str) -> Result<Vec<NamePart>, String> {
        let mut parts = Vec::new();
        while !rest.is_empty() {
            let (part, len) = match rest.find(['{', '}', '*']) {
                Some(0) if rest.starts_with('*') => (NamePart::Field(None), 1),
                Some(0) => match rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
                    Some((column, _)) if is_name(column) => {
                        (NamePart::Field(Some(column.to_owned())), column.len() + 2)
                    }
                    _ => return Err("a field is a name in braces, such as {well}".into()),
                },
                end => {
                    let text = &rest[..end.unwrap_or(rest.len())];
                    (NamePart::Text(text.to_owned()), text.len())
                }
            };
            if matches!((parts.last(), &part), (Some(NamePart::Field(_)), NamePart::Field(_))) {
                return Err("two fields need text between them, to tell where one ends".into());
            }
            parts.push(part);
            rest = &rest[len..];
        }
        if parts.is_empty() { Err("expected a name on each side of a /".into()) } else { Ok(parts) }
    }
}

impl Value for NamePattern {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        const LONGEST: usize = 1000;
        if !text.contains('{') || text.len() > LONGEST {
            return Err(format!(
                "expected up to {LONGEST} characters with fields, such as {{well}}_s{{site}}"
            ));
        }
        let levels =
            text.split(std::path::is_separator).map(Self::level).collect::<Result<_, _>>()?;
        Ok(Self { text: text.to_owned(), levels })
    }

    fn store(&self) -> toml::Value {
        self.text.as_str().into()
    }
}

#[cfg(test)]
mod tests {
    use crate::Settings;

    #[test]
    fn file_set_and_stack_options_read_back_as_they_were_stored() {
        let folder = tempfile::tempdir().unwrap();
        let read = |text: &str| {
            std::fs::write(folder.path().join("p.toml"), text).unwrap();
            Settings::from_file(folder.path().join("p.toml")).unwrap()
        };
        for volume in ["true", "false", "12"] {
            let settings = read(&format!(
                "channel-files = {{ pi = '_w2', dna = '_w1' }}\nname-pattern = '{{a}}/*_s{{b}}'\n\
                 volume = {volume}\nproject = 'max'"
            ));
            assert_eq!(settings.source.channel_files.as_ref().unwrap().0[1].name, "dna");
            assert_eq!(read(&settings.resolved().to_string()).source, settings.source);
        }
    }
}
