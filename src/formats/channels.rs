//! Picks the channels that a run uses from those that a recording has.

use super::dataset::ReadOptions;
use crate::error::{Error, Result};
use crate::frame::{ChannelId, Model};
use crate::notice::notice;
use crate::settings::Channel;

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

/// The place in `all` of the channel that `--channel` names.
pub(crate) fn find_channel(all: &[ChannelId], wanted: &Channel) -> Result<usize> {
    let matching = |is_match: &dyn Fn(&ChannelId) -> bool| {
        (0..all.len()).filter(|&index| is_match(&all[index])).collect::<Vec<_>>()
    };
    let found = match wanted {
        Channel::Number(number) => matching(&|channel| channel.number == *number),
        Channel::Name(name) => matching(&|channel| {
            channel.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
        }),
        _ => {
            return Err(Error::settings(format!(
                "--channel {wanted} is for colour frames; this recording has the channels {}",
                channel_list(all)
            )));
        }
    };
    let fault = match found[..] {
        [index] => return Ok(index),
        [] => format!("there is no channel {wanted}"),
        _ => format!("several channels are called {wanted}, so give its number"),
    };
    Err(Error::settings(format!("{fault}; this recording has the channels {}", channel_list(all))))
}

/// Channels as `--channel` takes them: `1 (DAPI), 2 (GFP)`.
pub(crate) fn channel_list(channels: &[ChannelId]) -> String {
    const SHOWN: usize = 32;
    let one = |channel: &ChannelId| match &channel.name {
        Some(name) => format!("{} ({name})", channel.number),
        None => channel.number.to_string(),
    };
    let list = channels.iter().take(SHOWN).map(one).collect::<Vec<_>>().join(", ");
    if channels.len() > SHOWN { format!("{list} ... {}", channels.len()) } else { list }
}
