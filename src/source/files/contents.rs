//! Looks at the metadata of a run's first files, for the defaults that depend on them.

use std::path::PathBuf;

use super::options::FileOptions;
use super::survey::FILES_THAT_DECIDE;
use super::walk::Walk;
use crate::capture::{Content, Feed, Ticket};
use crate::error::Result;
use crate::formats::{Dataset, Lookup, may_have_axes};
use crate::frame::ChannelId;
use crate::notice::Notices;

#[derive(Default)]
pub(crate) struct Contents {
    /// Each list of channels that some file has.
    pub channel_lists: Vec<Vec<ChannelId>>,
    /// Whether some z-stacks come with the spacing of their planes, and whether some do not.
    pub has_spaced_stacks: bool,
    pub has_unspaced_stacks: bool,
    /// Whether some of those that do have no time axis.
    pub has_timeless_stacks: bool,
    /// Whether some files are no spaced stacks, or were not looked at.
    pub has_other_files: bool,
}

impl Contents {
    pub fn of(paths: &[PathBuf], options: FileOptions) -> Result<Self> {
        let options = FileOptions {
            stacks: None,
            expects_times: None,
            reads_every_channel: false,
            ..options
        };
        let mut walk = Walk::new(paths, options)?;
        let mut contents =
            Self { has_other_files: walk.files.len() > FILES_THAT_DECIDE, ..Self::default() };
        for _ in 0..FILES_THAT_DECIDE {
            let is_joined = walk.options.channel_files.is_some();
            let Some(path) = walk.peek() else { break };
            // Opening a video would start a program.
            if !may_have_axes(path) && !is_joined {
                walk.pass();
                contents.add_channels(&[]);
                contents.has_other_files = true;
            } else if let Some(mut dataset) = walk.open_next()? {
                contents.add(&mut *dataset);
            }
        }
        Ok(contents)
    }

    fn add(&mut self, dataset: &mut dyn Dataset) {
        let (is_spaced, metadata) = (has_spaced_stacks(dataset), dataset.metadata());
        self.has_spaced_stacks |= is_spaced;
        self.has_other_files |= !is_spaced;
        self.has_unspaced_stacks |= !is_spaced && metadata.series.iter().any(|it| it.slices > 1);
        self.has_timeless_stacks |= is_spaced && metadata.series.iter().all(|it| it.times == 1);
        if metadata.format != super::walk::UNREADABLE {
            self.add_channels(&metadata.channels);
        }
    }

    fn add_channels(&mut self, channels: &[ChannelId]) {
        if !self.channel_lists.iter().any(|known| known == channels) {
            self.channel_lists.push(channels.to_vec());
        }
    }
}

/// Whether the dataset has a z axis, and says how far apart its planes lie.
pub(super) fn has_spaced_stacks(dataset: &mut dyn Dataset) -> bool {
    const MOST_TRIES: u64 = 4;
    let feed = Feed::detached(Notices::default());
    let has_z = dataset.metadata().series.iter().any(|series| series.slices > 1);
    let layout = |index| match dataset.frame(index, &feed).ok()? {
        Lookup::Found(capture) => match capture.content {
            Content::Ticket(Ticket::Stored(pixels)) => pixels.layout().ok(),
            content => Some(content.into_frame(&feed.pool).ok()?.layout().clone()),
        },
        Lookup::End(_) => None,
    };
    has_z
        && (0..MOST_TRIES).find_map(layout).is_some_and(|it| it.calibration.plane_spacing.is_some())
}
