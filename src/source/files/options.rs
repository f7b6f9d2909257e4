//! The options for reading files, as plain values.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::name_fields::NameFields;
use crate::capture::Reduction;
use crate::formats::ReadOptions;
use crate::location::Location;
use crate::notice::Notices;
use crate::settings::{ChannelFiles, Settings, Volume};

/// Where one of a source's files starts.
#[derive(Debug, Clone, PartialEq)]
pub struct FileStart {
    /// Its place among the files.
    pub index: usize,
    /// Shows whether the files are still the same.
    pub path: PathBuf,
    /// The number of its first frame.
    pub frame: u64,
}

/// Which files there are, how each is read, and how their frames are joined.
#[derive(Default, Clone)]
pub(crate) struct FileOptions {
    pub read: ReadOptions,
    pub is_recursive: bool,
    /// Where the run saves images, which are no frames even if they lie inside a source.
    pub save_folder: Option<PathBuf>,
    /// What `--labels` names. Those files may lie among the images.
    pub labels: Vec<PathBuf>,
    pub channel_files: Option<ChannelFiles>,
    pub names: Option<Arc<NameFields>>,
    /// The folder below which plates are named, where the files are of several plates.
    pub plate_root: Option<PathBuf>,
    /// What becomes of the z-stacks that the metadata describes. With none, each plane is a frame.
    pub stacks: Option<Reduction>,
    /// Whether files that give no spacing of their planes are left as planes.
    pub joins_only_spaced: bool,
    /// The option that takes each frame for a step in time, which is wrong for z planes.
    pub expects_times: Option<&'static str>,
    /// Spares `--frames` the opening of all earlier files.
    pub known_start: Option<FileStart>,
    /// Whether channels that are not counted are read too.
    pub reads_every_channel: bool,
}

impl FileOptions {
    /// The names of the fields of `--name-pattern`.
    pub fn fields(&self) -> Vec<String> {
        self.names.iter().flat_map(|names| names.pattern.columns().cloned()).collect()
    }

    /// What the name of a file, and the folder that it lies in, say about its frames.
    pub fn location(&self, path: &Path, notices: &Notices) -> Location {
        let mut location = Location::default();
        // Where the metadata gives the wells, the file itself is the plate.
        let mut plate = None;
        if let Some(names) = &self.names {
            location = names.location(path, notices);
            plate = names.has("well").then(|| names.plate_folder(path, &location));
        }
        location.plate = self.plate_root.as_ref().and_then(|root| {
            let plate = plate.or_else(|| std::path::absolute(path).ok())?;
            let name = plate.strip_prefix(root).ok()?.to_string_lossy();
            Some(if name.is_empty() { ".".into() } else { name.into() })
        });
        location
    }

    pub fn of(settings: &Settings, notices: &Notices) -> Self {
        let (source, reduction) = (&settings.source, Reduction::of(&settings.source));
        let stacks = reduction.filter(|_| source.planes().is_none());
        Self {
            read: ReadOptions {
                channels: settings.channels_used(),
                series: source.series.clone(),
                joins_planes: stacks.is_some(),
                ignores_partners: false,
                notices: notices.clone(),
            },
            is_recursive: source.is_recursive(),
            save_folder: settings.output.save.clone(),
            labels: settings.label_paths(),
            channel_files: source.channel_files.clone(),
            names: source.name_pattern.clone().map(|pattern| {
                Arc::new(NameFields {
                    pattern,
                    channel_files: source.channel_files.clone(),
                    needs_times: source.frame_interval.is_some()
                        || settings.scene.follower().is_some(),
                    misses: 0.into(),
                })
            }),
            plate_root: None,
            stacks,
            joins_only_spaced: source.volume == Some(Volume::WhereSpaced)
                && source.project.is_none(),
            expects_times: settings.scene.follower().filter(|_| reduction.is_none()),
            known_start: None,
            reads_every_channel: settings.is_only_watched() || settings.finds_channel(),
        }
    }
}
