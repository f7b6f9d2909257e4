//! Opens an image file for a program that counts its frames one by one.

use std::path::Path;

use super::contract::Source;
use super::files::{FileOptions, FileSource};
use crate::capture::Feed;
use crate::error::Result;
use crate::frame::Frame;
use crate::loader::take_channels_from_models;
use crate::notice::{KeptNotices, Notice, Notices};
use crate::settings::Settings;

/// The frames of a file in any format that the command reads, or of a folder of such files.
///
/// A frame that is damaged or missing is an error, and the frames after it still follow.
///
/// ```no_run
/// use fluocount::{Counter, ImageFile, Settings};
///
/// let settings = Settings::new();
/// let counter = Counter::new(&settings)?;
/// for frame in ImageFile::open("plate.nd2", &settings)? {
///     println!("{:?}", counter.count_frame(&frame?)?.objects());
/// }
/// # Ok::<(), fluocount::Error>(())
/// ```
pub struct ImageFile {
    /// `None` after an error that ends the file.
    source: Option<FileSource>,
    feed: Feed,
    notices: KeptNotices,
}

impl ImageFile {
    /// The settings choose the channels and series, and whether planes are joined into stacks.
    ///
    /// # Errors
    /// If there is no such file, or the settings do not suit it.
    pub fn open(path: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        let ((listener, notices), mut settings) = (Notices::kept(), settings.clone());
        settings.choose_default_rules();
        take_channels_from_models(&mut settings);
        let source =
            FileSource::open(&[path.as_ref().into()], FileOptions::of(&settings, &listener))?;
        Ok(Self {
            source: Some(source.with_series_checked()?),
            feed: Feed::detached(listener),
            notices,
        })
    }

    /// The notices raised since the last call, such as which of several channels is read.
    pub fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.lock())
    }
}

impl Iterator for ImageFile {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        let capture = self.source.as_mut()?.next(&self.feed).inspect_err(|_| self.source = None);
        Some(capture.transpose()?.and_then(|it| it.content.into_frame(&self.feed.pool)))
    }
}
