//! `--channel-files`: sorts files into sets that have one for each channel.

mod guess;
mod joined;
mod marks;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use guess::guess;
use joined::JoinedChannels;
pub(in crate::source) use marks::{MarkedName, SetKey, without_extension};

use super::listing::some_of;
use crate::capture::scratch_pool;
use crate::error::{Error, Result};
use crate::formats::{self, Dataset, FrameLabel, ReadOptions};
use crate::frame::{ChannelId, Pool};
use crate::notice::notice;
use crate::settings::{ChannelFiles, channel_list};

/// The sets of a run. Each is known by its leader: the file of the first channel that it has.
pub(super) struct ChannelSets {
    channels: ChannelFiles,
    ids: Arc<[ChannelId]>,
    by_leader: HashMap<PathBuf, ChannelSet>,
    scratch: Pool,
}

struct ChannelSet {
    /// The name of any one of its files.
    name: MarkedName,
    /// For each channel, the files that claim to hold it.
    files: Vec<Vec<PathBuf>>,
}

impl ChannelSets {
    /// The sets, and their leaders in the order in which the sets first appear in `files`.
    pub fn sort(
        files: Vec<PathBuf>,
        channels: &ChannelFiles,
        options: &ReadOptions,
    ) -> Result<(Self, Vec<PathBuf>)> {
        refuse_repeats(channels)?;
        let (mut sets, mut places, mut unmarked) = (Vec::new(), HashMap::new(), Vec::new());
        for path in files {
            let Some(name) = MarkedName::of(&path, channels) else {
                unmarked.push(path);
                continue;
            };
            let (channel, key) = (name.channel, name.set_key(&path));
            let place = *places.entry(key).or_insert_with(|| {
                sets.push(ChannelSet { name, files: vec![Vec::new(); channels.0.len()] });
                sets.len() - 1
            });
            if !sets[place].files[channel].contains(&path) {
                sets[place].files[channel].push(path);
            }
        }
        if sets.is_empty() {
            return Err(Error::settings(format!(
                "--channel-files: no file has one of these marks in its name; there are {}",
                some_of(&unmarked)
            )));
        }
        if !unmarked.is_empty() {
            let names = some_of(&unmarked);
            options.notices.once(notice!("left out, as of no channel in --channel-files: {names}"));
        }
        let ids: Arc<[_]> = (channels.0.iter().zip(1..))
            .map(|(channel, number)| ChannelId { number, name: Some(channel.name.clone()) })
            .collect();
        if options.channels.is_empty() && ids.len() > 1 {
            options.notices.once(notice!(
                "the files have the channels {}; the first is counted, and --channel picks another",
                channel_list(&ids)
            ));
        }
        let leaders: Vec<_> =
            sets.iter().filter_map(|set| set.files.iter().flatten().next().cloned()).collect();
        let by_leader = leaders.iter().cloned().zip(sets).collect();
        Ok((Self { channels: channels.clone(), ids, by_leader, scratch: scratch_pool() }, leaders))
    }

    /// What the log and saved images call a set.
    pub fn name(&self, leader: &Path) -> FrameLabel {
        FrameLabel::file(leader).with_stem(&self.by_leader[leader].name.common())
    }

    /// A dataset for the set. Errors name the file that is at fault.
    pub fn open(&self, leader: &Path, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
        let set = &self.by_leader[leader];
        let mut options = options.clone();
        // The run's channels are those of the set, and not of its files.
        options.channels.clear();
        let mut datasets = Vec::new();
        for (files, channel) in set.files.iter().zip(&self.channels.0) {
            let fault = |why: String| Err(Error::input(why).about(leader.display()));
            let path = match &files[..] {
                [path] => path,
                [] => {
                    let partner = set.name.partner(leader, &channel.mark);
                    return fault(format!("its partner {partner} ({}) is missing", channel.name));
                }
                all => {
                    let names = some_of(all);
                    return fault(format!("several files hold channel {}: {names}", channel.name));
                }
            };
            let dataset = formats::open(path, &options)?;
            if dataset.metadata().channels.len() > 1 {
                let why = "this file holds several channels, where --channel-files needs one";
                return Err(Error::input(why).about(path.display()));
            }
            datasets.push((path.clone(), dataset));
        }
        let (ids, stem) = (Arc::clone(&self.ids), set.name.common());
        Ok(Box::new(JoinedChannels::new(datasets, ids, stem.into(), self.scratch.clone())))
    }
}

pub(in crate::source) fn refuse_repeats(ChannelFiles(channels): &ChannelFiles) -> Result<()> {
    for (index, channel) in channels.iter().enumerate() {
        for earlier in &channels[..index] {
            let repeated = match earlier.name.eq_ignore_ascii_case(&channel.name) {
                true => &channel.name,
                false if earlier.mark == channel.mark => &channel.mark,
                false => continue,
            };
            return Err(Error::settings(format!("--channel-files has `{repeated}` twice")));
        }
    }
    Ok(())
}
