//! `--labels`: finds and reads the label image of each frame.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::channel_files::MarkedName;
use super::listing::{list_files, list_labels, some_of};
use super::options::FileOptions;
use super::pairing::{by_name, images_named_in, places_of, words};
use crate::capture::{Feed, Reduction};
use crate::error::{Error, Result};
use crate::formats::{self, Dataset, FrameLabel, Lookup, ReadOptions};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::platform::FileIdentity;
use crate::settings::{ChannelFiles, Settings, StartFolder};
use crate::source::reads_files;
use crate::source::stack::StacksOfFile;

/// Programs save other pictures beside their labels, such as flows and outlines.
const LABEL_WORDS: [&str; 4] = ["mask", "masks", "label", "labels"];

pub(crate) struct LabelledFrame<'a> {
    pub number: u64,
    /// The `source` column.
    pub source: &'a str,
    /// Where the frame is a file of its own.
    pub stem: Option<&'a str>,
    pub index_in_file: Option<u64>,
}

enum Pairs {
    /// One file serves the whole source.
    Sole(PathBuf),
    /// For each image file, as `source` names it, those that may be its labels.
    ByImage(HashMap<String, Vec<PathBuf>>),
}

/// Any thread may use it.
pub(crate) struct LabelFiles {
    /// By the path that the settings give, with the file that was read last.
    sets: HashMap<PathBuf, (Pairs, Mutex<Option<OpenLabels>>)>,
    is_volume: bool,
    notices: Notices,
}

struct OpenLabels {
    path: PathBuf,
    dataset: Box<dyn Dataset>,
    has_several: bool,
}

impl Pairs {
    fn find(
        path: &Path,
        settings: &Settings,
        start_folder: &StartFolder,
        notices: &Notices,
    ) -> Result<Self> {
        let options = FileOptions::of(settings, &Notices::default());
        let mut labels = list_labels(path, &options)?;
        let is_one_file = labels == [path];
        if !reads_files(settings) || settings.live.is_watched() {
            let refusal = || {
                Error::settings(
                    "--labels needs one file here, since only a set of files can be paired by name",
                )
            };
            return is_one_file.then(|| Self::Sole(path.to_owned())).ok_or_else(refusal);
        }
        let images = list_files(&settings.source.paths()?, &options)?;
        let own = HashSet::<_>::from_iter(images.iter().filter_map(|it| FileIdentity::of(it)));
        let is_image = |file: &PathBuf| FileIdentity::of(file).is_some_and(|it| own.contains(&it));
        if !labels.iter().all(is_image) {
            labels.retain(|it| !is_image(it));
        }

        // The files of a frame's channels go by the name that they share.
        let unmarked = |file: &PathBuf| common_name(file, options.channel_files.as_ref());
        let (mut names, mut places) = (Vec::new(), HashMap::new());
        let place_of_image = Vec::from_iter(images.iter().map(|image| {
            *places.entry(unmarked(image)).or_insert_with_key(|name| {
                names.push(name.clone());
                names.len() - 1
            })
        }));
        let label_names = Vec::from_iter(labels.iter().map(unmarked));
        let mut candidates = vec![Vec::new(); names.len()];
        match places_of(&label_names, &names) {
            Ok(places) => {
                labels.iter().zip(places).for_each(|(label, at)| candidates[at].push(label.clone()))
            }
            Err(_) => {
                let by_name = by_name(&names);
                for (label, name) in labels.iter().zip(&label_names) {
                    let named = images_named_in(name, &by_name);
                    if let [[only]] = named[..] {
                        candidates[*only].push(label.clone());
                    }
                }
            }
        }
        match candidates.iter().all(Vec::is_empty) {
            true if is_one_file => {
                notices
                    .say(format!("{} has no image's name, so it serves them all", path.display()));
                return Ok(Self::Sole(path.to_owned()));
            }
            true => {
                return Err(Error::settings(format!(
                    "--labels: cannot tell which image each of {} belongs to: give each its image's \
                     name, such as cells.png or cells_masks.png for cells.tif",
                    some_of(&labels)
                )));
            }
            false => {}
        }
        for own in candidates.iter_mut().filter(|it| it.len() > 1) {
            let is_named_so =
                |it: &PathBuf| words(it).iter().any(|word| LABEL_WORDS.contains(&&**word));
            if own.iter().any(is_named_so) {
                own.retain(is_named_so);
            }
        }
        let pair = |(image, at): (&PathBuf, usize)| {
            let source = start_folder.left_out_of(image.to_string_lossy().into()).to_string();
            (source, candidates[at].clone())
        };
        Ok(Self::ByImage(images.iter().zip(place_of_image).map(pair).collect()))
    }

    /// The file, and the frame's place in it.
    fn of(&self, frame: &LabelledFrame<'_>) -> Result<(&Path, u64)> {
        let by_image = match self {
            Self::Sole(file) => return Ok((file, frame.number)),
            Self::ByImage(by_image) => by_image,
        };
        let image =
            by_image.get(frame.source).or_else(|| by_image.get(frame.source.rsplit_once('#')?.0));
        match image.map_or(&[][..], Vec::as_slice) {
            [file] => Ok((file, frame.index_in_file.unwrap_or(0))),
            [] => Err(Error::input("no label image has its name")),
            several => Err(Error::input(format!(
                "several label images have its name: {}",
                some_of(several)
            ))),
        }
    }
}

fn common_name(file: &Path, channels: Option<&ChannelFiles>) -> PathBuf {
    let marked = channels.and_then(|channels| MarkedName::of(file, channels));
    marked.map_or_else(|| file.to_owned(), |it| file.with_file_name(it.common() + ".set"))
}

impl LabelFiles {
    pub fn find(
        settings: &Settings,
        start_folder: &StartFolder,
        notices: &Notices,
    ) -> Result<Self> {
        let mut sets = HashMap::new();
        for path in settings.label_paths() {
            if settings.source.planes().is_some() {
                return Err(Error::settings(
                    "--labels does not work with --volume=PLANES: give files that are stacks",
                ));
            }
            let pairs = Pairs::find(&path, settings, start_folder, notices)?;
            sets.insert(path, (pairs, Mutex::default()));
        }
        Ok(Self { sets, is_volume: settings.source.is_volume(), notices: notices.clone() })
    }

    /// `path` is what the settings name.
    pub fn read(&self, path: &Path, frame: &LabelledFrame<'_>) -> Result<Frame> {
        let (pairs, latest) = self
            .sets
            .get(path)
            .ok_or_else(|| Error::settings("--labels cannot change during a run"))?;
        let ((file, index), feed) = (pairs.of(frame)?, Feed::detached(Notices::default()));
        let mut latest = latest.lock();
        let labels = match latest.take().filter(|it| it.path == file) {
            Some(open) => latest.insert(open),
            None => latest.insert(self.open(file, &feed)?),
        };
        let fault = |why: &str| Error::input(format!("its labels, {}, {why}", file.display()));
        if labels.has_several && frame.stem.is_some() && matches!(pairs, Pairs::ByImage(_)) {
            return Err(fault("have several frames, and it has one"));
        }
        if !labels.has_several && index > 0 {
            self.notices.once("a label image of one frame serves all the frames of its file");
        }
        let found = labels.dataset.frame(if labels.has_several { index } else { 0 }, &feed)?;
        drop(latest);
        match found {
            Lookup::Found(capture) => capture.content.into_frame(&feed.pool),
            Lookup::End(frames) => Err(fault(&format!("have only {frames} frames"))),
        }
    }

    fn open(&self, file: &Path, feed: &Feed) -> Result<OpenLabels> {
        if let Some(compression) = formats::lossy_compression(file)? {
            return Err(Error::input(format!(
                "{compression} has smeared its labels, {}",
                file.display()
            )));
        }
        let options = ReadOptions { joins_planes: self.is_volume, ..ReadOptions::default() };
        let mut dataset = formats::open(file, &options)?;
        if self.is_volume {
            dataset = StacksOfFile::open(
                dataset,
                FrameLabel::file(file),
                Reduction::Volume,
                &options.notices,
            )?;
        }
        let has_several = matches!(dataset.frame(1, feed)?, Lookup::Found(_));
        Ok(OpenLabels { path: file.to_owned(), dataset, has_several })
    }
}
