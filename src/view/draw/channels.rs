//! A frame's channels, as the page names and chooses them.

use crate::count::plan::Select;
use crate::frame::{Layout, Model};

/// One way to look at a frame.
pub(super) struct NamedChannel {
    pub select: Select,
    /// As `--channel` takes it.
    pub key: String,
    pub label: String,
}

/// A recording's channels by their numbers, or red, green, blue and their mixtures. None for grey.
pub(super) fn of(layout: &Layout) -> Vec<NamedChannel> {
    let named = |select, key: &str, label: &str| NamedChannel {
        select,
        key: key.into(),
        label: label.into(),
    };
    match &layout.model {
        Model::Gray => Vec::new(),
        Model::Channels(ids) => {
            let mut ids = Vec::from_iter(ids.iter().enumerate());
            ids.sort_by_key(|(_, id)| id.number);
            let channels = ids.into_iter().map(|(index, id)| {
                let label = id.name.clone().unwrap_or_else(|| format!("Channel {}", id.number));
                named(Select::Channel(index), &id.number.to_string(), &label)
            });
            channels.collect()
        }
        _ => vec![
            named(Select::Channel(0), "r", "Red"),
            named(Select::Channel(1), "g", "Green"),
            named(Select::Channel(2), "b", "Blue"),
            named(Select::Max, "max", "Brightest"),
            named(Select::Luma, "luma", "Luma"),
        ],
    }
}
