//! Tells which kind of source a run has, and refuses the options that do nothing for it.

use std::path::PathBuf;

use crate::camera::{CameraName, is_video_device};
use crate::capture::Reduction;
use crate::error::{Error, Result};
use crate::settings::{Fact, Settings, SourceName, Sources};

#[derive(Debug, PartialEq)]
pub(super) enum SourceKind {
    Demo,
    Files,
    Camera(CameraName),
    StandardInput,
    WatchedFolder(PathBuf),
}

impl SourceKind {
    pub fn of(settings: &Settings) -> Result<Self> {
        let names = settings.source.given_names();
        if settings.live.is_watched() {
            return match names {
                [SourceName::Path(folder)] if !is_video_device(folder) => {
                    Ok(Self::WatchedFolder(folder.clone()))
                }
                _ => Err(Error::settings("--watch needs one folder as the source")),
            };
        }
        if let [only] = names {
            return Ok(Self::named(only));
        }
        match names.iter().find(|name| !matches!(Self::named(name), Self::Demo | Self::Files)) {
            Some(live) => Err(Error::settings(format!(
                "`{live}` is a live source, so it must be the run's only source"
            ))),
            None => Ok(Self::Files),
        }
    }

    fn named(name: &SourceName) -> Self {
        match name {
            SourceName::Demo => Self::Demo,
            SourceName::StandardInput => Self::StandardInput,
            SourceName::Camera(part) => Self::Camera(CameraName::PartOfName(part.clone())),
            SourceName::GenICam(part) => Self::Camera(CameraName::GenICam(part.clone())),
            SourceName::Path(path) if is_video_device(path) => {
                Self::Camera(CameraName::Device(path.clone()))
            }
            SourceName::Path(_) => Self::Files,
        }
    }

    pub fn reads_files(&self) -> bool {
        matches!(self, Self::Files | Self::WatchedFolder(_))
    }

    pub fn refuse_idle_options(&self, settings: &Settings) -> Result<()> {
        let (is_camera, is_piped) = (matches!(self, Self::Camera(_)), *self == Self::StandardInput);
        let is_recorded = matches!(self, Self::Demo | Self::Files);
        refuse_options(settings, self.noun(), |sources| match sources {
            Sources::Files => self.reads_files(),
            Sources::Cameras => is_camera,
            Sources::Streams => is_camera || is_piped,
            Sources::OfChosenSize => is_camera || is_piped || *self == Self::Demo,
            // Preloaded frames are a recording.
            Sources::Recorded => is_recorded || settings.source.is_preloaded(),
            Sources::Finite => is_recorded || is_piped,
            Sources::WithoutClock => !is_camera,
        })
    }

    fn noun(&self) -> &'static str {
        match self {
            Self::Demo => "demo",
            Self::Files => "recorded files",
            Self::Camera(_) => "a camera",
            Self::StandardInput => "standard input",
            Self::WatchedFolder(_) => "a watched folder",
        }
    }
}

/// Whether the source is files. Settings that name no source count as files.
pub(crate) fn reads_files(settings: &Settings) -> bool {
    SourceKind::of(settings).is_ok_and(|kind| kind.reads_files())
}

/// Refuses the options that are not for the source which `noun` names. `is_among` says whether that
/// source is of a kind.
pub(super) fn refuse_options(
    settings: &Settings,
    noun: &str,
    is_among: impl Fn(Sources) -> bool,
) -> Result<()> {
    for spec in settings.given_options() {
        for fact in spec.facts() {
            let sources = match fact {
                Fact::OnlyFor(sources) if is_among(sources) => continue,
                Fact::OnlyFor(Sources::Files) => "files",
                Fact::OnlyFor(Sources::Cameras) => "cameras",
                Fact::OnlyFor(Sources::Streams) => "cameras and standard input",
                Fact::OnlyFor(Sources::OfChosenSize) => "cameras, standard input and demo",
                Fact::OnlyFor(Sources::Recorded) => "recorded files and demo",
                Fact::OnlyFor(Sources::Finite) => "sources that have an end",
                Fact::OnlyFor(Sources::WithoutClock) => "sources without a clock",
                _ => continue,
            };
            return Err(Error::settings(format!(
                "--{} is for {sources}, not for {noun}",
                spec.key
            )));
        }
    }
    let source = &settings.source;
    match Reduction::of(source).filter(|_| source.planes().is_none() && !is_among(Sources::Files)) {
        Some(reduction) => Err(Error::settings(format!(
            "{} needs z-stacks, and {noun} gives single frames: \
             --volume=PLANES says how many make one",
            reduction.option()
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(options: &str) -> Result<SourceKind> {
        let mut settings = Settings::new();
        for option in options.split(' ') {
            let (key, text) = option.split_once('=').unwrap_or(("source", option));
            settings.assign(key, text.as_ref())?;
        }
        let kind = SourceKind::of(&settings)?;
        kind.refuse_idle_options(&settings).map(|()| kind)
    }

    #[test]
    fn cameras_are_known_by_their_names_even_when_missing() {
        for name in ["/dev/video77", "/dev/v4l/by-id/usb-none", "camera:none"] {
            assert!(matches!(check(name), Ok(SourceKind::Camera(_))), "{name}");
        }
        assert_eq!(check("/dev/videos/a.tif b.tif").unwrap(), SourceKind::Files);
        assert_eq!(check("demo size=9x9 watch=false").unwrap(), SourceKind::Demo);
    }

    #[test]
    fn options_that_would_do_nothing_are_refused_by_name() {
        for (options, words) in [
            ("a.tif size=9x9", "--size is for cameras, standard input and demo, not for recorded"),
            ("demo pixel-format=gray8", "--pixel-format"),
            ("a.tif yuv-range=full", "--yuv-range is for cameras and standard input"),
            ("- every=1s", "--every is for cameras, not for standard input"),
            ("- control=gain=1", "--control"),
            ("- loop=true", "--loop"),
            ("in watch=true settle=1s", "--settle"),
            ("in watch=true preload=true", "--preload"),
            ("demo reconnect=1s", "--reconnect"),
            ("camera:x loop=true", "--loop"),
            ("camera:x loop=true preload=true", "--preload"),
            ("camera:x frame-interval=1s", "--frame-interval"),
            ("demo recursive=true", "--recursive is for files, not for demo"),
            ("- channel-files=a=_w1", "--channel-files is for files"),
            ("- name-pattern={a}", "--name-pattern is for files"),
            ("camera:x volume=true", "--volume=PLANES"),
            ("- project=max", "--project needs z-stacks"),
            ("a.tif -", "`-` is a live source"),
            ("a b watch=true", "--watch needs one folder"),
            ("/dev/video0 watch=true", "--watch needs one folder"),
        ] {
            let error = check(options).unwrap_err();
            assert_eq!(error.kind(), crate::ErrorKind::Settings);
            assert!(error.to_string().contains(words), "{options}: {error}");
        }
    }
}
