//! Picks the channels that a run uses from those that a recording has.

use super::page::{Content, Page};
use crate::error::{Error, Result};
use crate::frame::{ChannelId, Model};
use crate::settings::Channel;
use crate::source::files::describe::channel_list;
use crate::source::files::reader::Context;

/// What the frames will be, and which channels go into them.
#[derive(Clone)]
pub(super) struct Choice {
    pub model: Model,
    /// Places in the recording's list, in the model's order; just 0 for grey and colour.
    pub indices: Vec<usize>,
}

impl Choice {
    /// For a frame that is one page, and whose channels, if any, are `all`.
    pub fn of_page(page: &Page, all: &[ChannelId], context: &Context) -> Result<Self> {
        if page.stored_bits == 1 {
            context.notices.once(
                "1-bit TIFF pages hold 0 and 1, which --threshold 0 tells apart and `auto` does not",
            );
        }
        match page.content {
            Content::Rgb | Content::YCbCr => Ok(Self { model: Model::Rgb, indices: vec![0] }),
            Content::Channels(_) => Self::among(all, context),
        }
    }

    pub fn among(all: &[ChannelId], context: &Context) -> Result<Self> {
        let wanted = &context.options.channels;
        let is_named = |channel: &Channel| matches!(channel, Channel::Name(_));
        if matches!(all, [] | [ChannelId { number: 1, .. }]) && !wanted.iter().any(is_named) {
            return Ok(Self { model: Model::Gray, indices: vec![0] });
        }
        let mut indices = Vec::new();
        for channel in wanted {
            let index = find(all, channel)?;
            if !indices.contains(&index) {
                indices.push(index);
            }
        }
        if indices.is_empty() {
            indices.push(0);
            if all.len() > 1 {
                context.notices.once(format!(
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

fn find(all: &[ChannelId], wanted: &Channel) -> Result<usize> {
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
