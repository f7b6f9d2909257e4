//! What every file format provides.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::input::InputFile;
use crate::capture::{Capture, Feed, Origin};
use crate::error::Result;
use crate::frame::ChannelId;
use crate::location::SeriesLabel;
use crate::notice::Notices;
use crate::settings::{Channel, SeriesChoice};

/// The frames of one open file, by their index: z fastest, then time, then series.
///
/// One thread asks for frames. It should get tickets, so that workers decode them side by side.
pub(crate) trait Dataset: Send {
    fn metadata(&self) -> &Metadata;

    /// Any frame, in any order. Its layout has its calibration, and its origin has its time and
    /// its series, t and z. An index inside a gap gives the rest of that gap.
    ///
    /// Damage gives a `bad` capture. An error ends the run.
    fn frame(&mut self, index: u64, feed: &Feed) -> Result<Lookup>;
}

#[allow(clippy::large_enum_variant, reason = "it is taken apart at once, and never stored")]
pub(crate) enum Lookup {
    Found(Capture),
    /// The index is past the end. The file has this many frames.
    End(u64),
}

impl dyn Dataset {
    /// All frames, from the first.
    pub fn frames(&mut self, feed: &Feed) -> impl Iterator<Item = Result<Capture>> {
        let mut index = 0u64;
        std::iter::from_fn(move || match self.frame(index, feed) {
            Ok(Lookup::Found(capture)) => {
                index = index.saturating_add(capture.count());
                Some(Ok(capture))
            }
            Ok(Lookup::End(_)) => None,
            Err(error) => Some(Err(error)),
        })
    }
}

/// What a file's header tells.
#[derive(Debug, Clone, Default)]
pub(crate) struct Metadata {
    pub format: String,
    /// Whether stepping to the next frame decodes it, which makes counting the frames slow.
    pub decodes_in_order: bool,
    /// Whether there are several pages, and nothing says how they belong together.
    pub has_loose_pages: bool,
    /// The axes of each series. Empty where the file gives its frames no place in z and time.
    pub series: Vec<SeriesSize>,
    /// By the number in the `series` column. Either for all series, or empty if they have no names
    /// and are numbered from 0.
    pub labels: BTreeMap<u64, SeriesLabel>,
    /// Whether `--series` has left out some of the file's series.
    pub has_more_series: bool,
    /// All of the first series' channels. Empty if there is only one, and it has no name.
    pub channels: Vec<ChannelId>,
    pub interval_s: Option<f64>,
    /// The number of the first frame, in a recording of an earlier run.
    pub first_frame: u64,
    /// The other files whose frames this dataset gives too.
    pub partners: Vec<PathBuf>,
}

/// How many planes a series has in depth and in time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SeriesSize {
    pub slices: u64,
    pub times: u64,
}

impl Metadata {
    pub fn of(format: impl Into<String>) -> Self {
        Self { format: format.into(), ..Self::default() }
    }

    /// The label of the series that a frame belongs to.
    pub fn label_of(&self, origin: &Origin) -> Option<&SeriesLabel> {
        match origin.place {
            Some(place) => self.labels.get(&place.series),
            None => self.labels.values().next().filter(|_| !self.is_hyperstack()),
        }
    }

    /// Each series' number and label. A file without axes is one series.
    pub fn labelled_series(&self) -> Vec<(u64, SeriesLabel)> {
        match self.labels.is_empty() {
            true => (0..self.series.len().max(1) as u64)
                .map(|it| (it, SeriesLabel::default()))
                .collect(),
            false => self.labels.clone().into_iter().collect(),
        }
    }

    /// Whether the frames come with their `series`, `t` and `z`.
    pub fn is_hyperstack(&self) -> bool {
        self.has_more_series
            || self.series.len() > 1
            || self.series.iter().any(|it| it.slices > 1 || it.times > 1)
    }
}

/// How a file is to be read.
#[derive(Clone, Default)]
pub(crate) struct ReadOptions {
    /// The channels that the run uses. With none, a multi-channel recording gives its first.
    pub channels: Vec<Channel>,
    /// The series that the run uses. A dataset gives the others too, but need not suit `channels` there.
    pub series: Option<SeriesChoice>,
    /// Whether the run makes stacks of the z planes.
    pub joins_planes: bool,
    /// Of a recording that is split over files, whether to give only the frames in this one.
    pub ignores_partners: bool,
    pub notices: Notices,
}

type Open = fn(InputFile, &ReadOptions) -> Result<Box<dyn Dataset>>;

/// How the files of one format are recognised and opened.
pub(crate) struct FileFormat {
    /// With spaces between them. In a folder, a file with such a name gets a row whatever it holds.
    pub extensions: &'static str,
    /// Is given [`InputFile::signature`].
    pub recognises: fn(&[u8]) -> bool,
    /// Whether the extension is enough, for a file that no format recognises.
    pub is_known_by_extension: bool,
    pub open: Open,
    /// Whether a file can have series, t and z, or be split over several files.
    pub has_axes: bool,
    /// Fails if no file of this format can be read on this machine, and says what to do.
    pub check_supported: fn() -> Result<()>,
    /// The name of a file's compression, if that may have changed its pixels.
    pub lossy_compression: fn(InputFile) -> Result<Option<String>>,
}

impl FileFormat {
    /// A lossless format without axes, which can always be read.
    pub const fn new(extensions: &'static str, recognises: fn(&[u8]) -> bool, open: Open) -> Self {
        Self {
            extensions,
            recognises,
            is_known_by_extension: false,
            open,
            has_axes: false,
            check_supported: || Ok(()),
            lossy_compression: |_| Ok(None),
        }
    }
}

/// A format whose recording is a whole folder. Listings take such a folder as they take a file.
pub(crate) struct FolderFormat {
    /// Is asked about every folder in a listing, so it should only look for a few names.
    pub recognises: fn(&Path) -> bool,
    pub open: fn(&Path, &ReadOptions) -> Result<Box<dyn Dataset>>,
}

/// A file of one frame, which `capture` makes each time that it is asked for.
pub(crate) struct SingleFrame<F> {
    pub metadata: Metadata,
    pub capture: F,
}

impl<F: Fn() -> Capture + Send> Dataset for SingleFrame<F> {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn frame(&mut self, index: u64, _: &Feed) -> Result<Lookup> {
        Ok(if index == 0 { Lookup::Found((self.capture)()) } else { Lookup::End(1) })
    }
}
