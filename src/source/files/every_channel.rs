//! Gives all channels of a recording: for the live view, or for the model to choose among.

use crate::capture::Feed;
use crate::error::Result;
use crate::formats::{Dataset, Lookup, Metadata, ReadOptions};
use crate::notice::Notices;
use crate::settings::Channel;

const MOST_CHANNELS: usize = 16;

/// One file, opened twice. A channel that is only shown may lack planes, as when it was taken at
/// every third time. Such a frame must still be counted, so it comes with the used channels alone.
pub(super) struct EveryChannel {
    used: Box<dyn Dataset>,
    all: Box<dyn Dataset>,
}

impl EveryChannel {
    /// `used` is what `open` gave for `options`.
    pub fn open(
        used: Box<dyn Dataset>,
        options: &ReadOptions,
        open: impl Fn(&ReadOptions) -> Result<Box<dyn Dataset>>,
    ) -> Box<dyn Dataset> {
        let ids = &used.metadata().channels;
        if ids.len() < 2 {
            return used;
        }
        let others = ids.iter().take(MOST_CHANNELS).map(|id| Channel::Number(id.number));
        let channels = options.channels.iter().cloned().chain(others).collect();
        match open(&ReadOptions { channels, notices: Notices::default(), ..options.clone() }) {
            Ok(all) => Box::new(Self { used, all }),
            Err(_) => used,
        }
    }
}

impl Dataset for EveryChannel {
    fn metadata(&self) -> &Metadata {
        self.used.metadata()
    }

    fn frame(&mut self, index: u64, feed: &Feed) -> Result<Lookup> {
        let mut lookup = self.used.frame(index, feed)?;
        if let Lookup::Found(own) = &mut lookup
            && own.gap().is_none()
            && let Ok(Lookup::Found(whole)) = self.all.frame(index, feed)
            && whole.gap().is_none()
            && whole.origin.place == own.origin.place
        {
            own.content = whole.content;
        }
        Ok(lookup)
    }
}
