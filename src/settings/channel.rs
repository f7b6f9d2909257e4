//! Finds the channel that `--channel` names among those of a recording.

use super::Channel;
use crate::error::{Error, Result};
use crate::frame::ChannelId;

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
                "channel {wanted} is for colour frames, so give another --channel; this recording has the channels {}",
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
