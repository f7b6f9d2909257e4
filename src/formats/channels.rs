//! Picks the channels that a run uses from those that a recording has.

use super::dataset::ReadOptions;
use crate::error::Result;
use crate::frame::{ChannelId, Model};
use crate::notice::notice;
use crate::settings::{Channel, channel_list, find_channel};

/// What the frames will be, and which channels go into them.
#[derive(Clone)]
pub(super) struct ChannelChoice {
    pub model: Model,
    /// For each of the model's channels, its place in the recording's list. `[0]` for grey and colour.
    pub indices: Vec<usize>,
}

impl ChannelChoice {
    pub fn among(all: &[ChannelId], options: &ReadOptions) -> Result<Self> {
        let wanted = &options.channels;
        let is_named = |channel: &Channel| matches!(channel, Channel::Name(_));
        if matches!(all, [] | [ChannelId { number: 1, .. }]) && !wanted.iter().any(is_named) {
            return Ok(Self { model: Model::Gray, indices: vec![0] });
        }
        let mut indices = Vec::new();
        for channel in wanted {
            let index = find_channel(all, channel)?;
            if !indices.contains(&index) {
                indices.push(index);
            }
        }
        if indices.is_empty() {
            indices.push(0);
            if all.len() > 1 {
                options.notices.once(notice!(
                    "the recording has the channels {}; the first is read, and --channel picks another",
                    channel_list(all)
                ));
            }
        }
        let model = Model::Channels(indices.iter().map(|&index| all[index].clone()).collect());
        Ok(Self { model, indices })
    }
}

/// `count` channels, with such names as there are.
pub(super) fn numbered(count: usize, names: &[Option<String>]) -> Vec<ChannelId> {
    let name = |index: usize| names.get(index).cloned().flatten();
    (0..count).map(|index| ChannelId { number: index + 1, name: name(index) }).collect()
}
