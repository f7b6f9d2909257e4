//! The options for reading files, as plain values.

use std::path::PathBuf;

use crate::capture::Reduction;
use crate::formats::ReadOptions;
use crate::notice::Notices;
use crate::settings::{ChannelFiles, FileStart, Settings};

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
    /// What becomes of the z-stacks that the metadata describes. With none, each plane is a frame.
    pub stacks: Option<Reduction>,
    /// The option that takes each frame for a step in time, which is wrong for z planes.
    pub expects_times: Option<&'static str>,
    pub known_start: Option<FileStart>,
    /// Whether channels that are not counted are read too.
    pub shows_every_channel: bool,
}

impl FileOptions {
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
            stacks,
            expects_times: settings.scene.follower().filter(|_| reduction.is_none()),
            known_start: settings.known_start.clone(),
            shows_every_channel: settings.is_only_watched(),
        }
    }
}
