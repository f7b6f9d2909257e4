//! Gives the frames of a hyperstack: z fastest, then time, then series.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::chain::Chain;
use super::channels::{Choice, numbered};
use super::directory::{Directory, Tiff};
use super::micromanager;
use super::page::{Content, Page};
use super::pixels::Recipe;
use super::series::{Hyperstack, Run, Series, Storage};
use crate::error::{Error, Result};
use crate::frame::ChannelId;
use crate::result::Field;
use crate::source::files::input::Input;
use crate::source::files::reader::{Context, Facts, Name, Reader};
use crate::source::piece::Piece;
use crate::source::{Capture, Feed};

/// A recording may be split over thousands of files, which cannot all stay open.
const MOST_OPEN_FILES: usize = 8;
/// A longer run of missing frames gets one row in all. It can only come from a damaged header.
const MOST_MISSING_ROWS: u64 = 100_000;

const OTHER_CHANNELS: &str = "this page has other channels than the rest of its series";

pub(super) struct Stack {
    facts: Facts,
    context: Context,
    files: Files,
    series: Vec<Series>,
    /// The next frame, as an index into `series` and a number within that series.
    at: (usize, u64),
    /// For the current series, from its first page that can be read.
    selection: Option<Selection>,
    /// The frames of the current series from the last missing one up to here are missing too.
    missing_until: u64,
    first_time_s: Option<f64>,
    has_checked_for_more: bool,
}

#[derive(Clone)]
struct Selection {
    choice: Choice,
    all: Vec<ChannelId>,
    channels_in_page: usize,
}

/// Why a plane cannot be read.
enum Fault {
    /// Its file, its page or its pixels are not there.
    Missing(Error),
    Damaged(Error),
}

impl Stack {
    pub fn new(hyperstack: Hyperstack, chain: Chain, context: &Context) -> Result<Self> {
        let Hyperstack { format, files: paths, series } = hyperstack;
        let facts = Facts {
            series: series.iter().map(|series| series.axes.extent).collect(),
            interval_s: series.first().and_then(|series| series.interval_s),
            partners: if context.reads_partners { paths[1..].to_vec() } else { Vec::new() },
            ..Facts::of(format)
        };
        if !facts.partners.is_empty() {
            context.notices.once(format!(
                "{} is one of {} files of a recording, which is read whole, once",
                paths[0].display(),
                paths.len()
            ));
        }
        let mut stack = Self {
            facts,
            context: context.clone(),
            files: Files { paths, open: VecDeque::from([(0, Ok(chain))]) },
            series,
            at: (0, 0),
            selection: None,
            missing_until: 0,
            first_time_s: None,
            has_checked_for_more: false,
        };
        let all = stack.select()?.all;
        if all.len() > 1 || all.iter().any(|channel| channel.name.is_some()) {
            stack.facts.channels = all;
        }
        Ok(stack)
    }

    /// Chooses the current series' channels. Each sample of each plane is one.
    fn select(&mut self) -> Result<Selection> {
        if let Some(selection) = &self.selection {
            return Ok(selection.clone());
        }
        let series = &self.series[self.at.0];
        let own_first = series.runs.iter().filter(|run| run.file == 0).take(1);
        let mut candidates = own_first.chain(series.runs.iter().take(16));
        let page = candidates.find_map(|run| self.files.page(series, run.first_plane).ok());
        let page = page.map(|(page, _)| page);
        let channels_in_page = page.as_ref().map_or(1, Page::channels);
        let planes = series.axes.channels as usize;
        let names = if channels_in_page == 1 { &series.channel_names[..] } else { &[] };
        let mut all = numbered(planes * channels_in_page, names);
        let choice = match &page {
            Some(page) if planes == 1 => {
                all.retain(|_| matches!(page.content, Content::Channels(_)));
                Choice::of_page(page, &all, &self.context)?
            }
            _ => Choice::among(&all, &self.context)?,
        };
        Ok(self.selection.insert(Selection { choice, all, channels_in_page }).clone())
    }

    /// The plane that holds one of the chosen channels of a frame.
    fn plane(&self, selection: &Selection, frame: u64, channel: usize) -> u64 {
        let axes = &self.series[self.at.0].axes;
        let (z, time) = axes.place(frame);
        axes.plane([z, (channel / selection.channels_in_page) as u64, time]).unwrap_or(u64::MAX)
    }

    /// A frame's pages, and the first one's directory if it has one.
    fn locate(
        &mut self,
        selection: &Selection,
        frame: u64,
    ) -> Result<(Recipe, Option<Directory>), Fault> {
        let (mut parts, mut first_directory) = (Vec::new(), None);
        for &channel in &selection.choice.indices {
            let plane = self.plane(selection, frame, channel);
            let (page, directory) = self.files.page(&self.series[self.at.0], plane)?;
            if page.channels() != selection.channels_in_page {
                return Err(Fault::Damaged(Error::input(OTHER_CHANNELS)));
            }
            parts.push((page, channel % selection.channels_in_page));
            first_directory = first_directory.or(directory);
        }
        let (model, details) = (selection.choice.model.clone(), self.series[self.at.0].details);
        Ok((Recipe { model, parts, details }, first_directory))
    }

    /// The first frame after a missing one that is there. Frames resume soon, or with a new run.
    fn next_present(&mut self, selection: &Selection, missing: u64) -> Option<u64> {
        const NEARBY: u64 = 64;
        let axes = self.series[self.at.0].axes;
        let mut nearby = missing + 1..axes.frames().min(missing + NEARBY);
        if let Some(frame) = nearby.find(|&frame| self.is_present(selection, frame)) {
            return Some(frame);
        }
        let runs = self.series[self.at.0].runs.iter();
        let starts = runs.map(|run| axes.frame_of(run.first_plane));
        let mut later: Vec<_> = starts.filter(|&frame| frame > missing).collect();
        later.sort_unstable();
        later.into_iter().find(|&frame| self.is_present(selection, frame))
    }

    fn is_present(&mut self, selection: &Selection, frame: u64) -> bool {
        !matches!(self.locate(selection, frame), Err(Fault::Missing(_)))
    }

    /// Missing frames get a row each, so that later ones keep their numbers. Those that end a series
    /// share one.
    fn missing(&mut self, selection: &Selection, frame: u64, name: Name, cause: &Error) -> Capture {
        let frames = self.series[self.at.0].axes.frames();
        if frame >= self.missing_until {
            self.missing_until = self.next_present(selection, frame).unwrap_or(frames);
        }
        let count = self.missing_until - frame;
        if count == 1 || self.missing_until < frames && count <= MOST_MISSING_ROWS {
            return name.bad(cause);
        }
        self.at.1 = self.missing_until;
        name.bad(format_args!("{count} of the {frames} frames in its header are missing: {cause}"))
    }

    fn time_s(&mut self, plane: u64, time: u64, directory: Option<&Directory>) -> Option<f64> {
        let series = &self.series[self.at.0];
        let stamp = directory.and_then(micromanager::elapsed_s);
        if let Some(stamp) = stamp.or_else(|| series.plane_times_s.get(&plane).copied()) {
            // A file that is read alone has no first frame to count from.
            let is_part = !self.context.reads_partners && self.files.paths.len() > 1;
            return Some(
                stamp - *self.first_time_s.get_or_insert(if is_part { 0.0 } else { stamp }),
            );
        }
        let has_clock = series.axes.extent.times > 1 && series.plane_times_s.is_empty();
        series.interval_s.filter(|_| has_clock).map(|interval| interval * time as f64)
    }

    /// `None` for a frame that is another file's to give.
    fn capture(&mut self, frame: u64) -> Option<Piece> {
        let selection = self.select();
        let series = &self.series[self.at.0];
        let (z, time) = series.axes.place(frame);
        let plane = match &selection {
            Ok(selection) => self.plane(selection, frame, selection.choice.indices[0]),
            Err(_) => series.axes.plane([z, 0, time]).unwrap_or(u64::MAX),
        };
        let fields = [series.number, series.first_time + time, z].map(Field::Number);
        let run = series.run_of(plane);
        let is_own = run.map_or(self.files.paths.len() == 1, |run| run.file == 0);
        if !is_own && !self.context.reads_partners {
            let starts = series.runs.iter().filter(|run| run.file == 0);
            let later =
                starts.map(|run| series.axes.frame_of(run.first_plane)).filter(|&it| it > frame);
            self.at.1 = later.min().unwrap_or(u64::MAX);
            return None;
        }
        let name = match run {
            Some(run) if self.facts.is_hyperstack() => {
                Name::page(&self.files.paths[run.file], run.page_of(plane))
            }
            _ => Name::file(&self.files.paths[run.map_or(0, |run| run.file)]),
        };
        let (mut capture, directory) = match selection {
            Ok(selection) => match self.locate(&selection, frame) {
                Ok((recipe, directory)) => (name.direct(recipe), directory),
                Err(Fault::Damaged(cause)) => (name.bad(cause).into(), None),
                Err(Fault::Missing(cause)) => {
                    (self.missing(&selection, frame, name, &cause).into(), None)
                }
            },
            // The first series has the channels, or the file would have been refused.
            Err(cause) => {
                if series.axes.frames() > MOST_MISSING_ROWS {
                    // One row stands for them all.
                    self.at.1 = u64::MAX;
                }
                (name.bad(cause).into(), None)
            }
        };
        // The one frame of a file has no clock that it shares with the next file's.
        if self.facts.is_hyperstack() {
            capture.origin.time_s = self.time_s(plane, time, directory.as_ref());
            capture.origin.fields = fields.into();
            capture.stack_depth = Some(self.series[self.at.0].axes.extent.slices);
        }
        Some(capture)
    }

    /// A row for pages that the metadata leaves out, since there is no telling what they show.
    fn undescribed_pages(&mut self) -> Option<Capture> {
        let own = self.series.iter().flat_map(|series| &series.runs).filter(|run| run.file == 0);
        let described = own.map(Run::end_page).max().unwrap_or(0);
        let directory = self.files.chain(0).ok()?.directory(described).ok()??;
        (!directory.is_accessory()).then(|| {
            Name::page(&self.files.paths[0], described).bad(format_args!(
                "the {} metadata describes {described} pages, and the file has more",
                self.facts.format
            ))
        })
    }
}

impl Reader for Stack {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        Ok(self.next_piece(feed)?.map(Capture::from))
    }

    fn next_piece(&mut self, _: &Feed) -> Result<Option<Piece>> {
        while let Some(series) = self.series.get(self.at.0) {
            let frame = self.at.1;
            if frame >= series.axes.frames() {
                (self.at, self.selection, self.missing_until) = ((self.at.0 + 1, 0), None, 0);
                continue;
            }
            self.at.1 += 1;
            if let Some(capture) = self.capture(frame) {
                return Ok(Some(capture));
            }
        }
        let has_checked = std::mem::replace(&mut self.has_checked_for_more, true);
        Ok(if has_checked { None } else { self.undescribed_pages().map(Piece::from) })
    }
}

struct Files {
    paths: Vec<PathBuf>,
    /// The latest first.
    open: VecDeque<(usize, Result<Chain>)>,
}

impl Files {
    fn chain(&mut self, file: usize) -> Result<&mut Chain> {
        let place = self.open.iter().position(|(index, _)| *index == file);
        let entry = place.and_then(|place| self.open.remove(place)).unwrap_or_else(|| {
            (file, Input::open(&self.paths[file]).and_then(Tiff::new).map(Chain::new))
        });
        self.open.truncate(MOST_OPEN_FILES - 1);
        self.open.push_front(entry);
        let name = self.paths[file].file_name().unwrap_or_default();
        self.open[0].1.as_mut().map_err(|error| error.clone().about(name.display()))
    }

    fn page(&mut self, series: &Series, plane: u64) -> Result<(Page, Option<Directory>), Fault> {
        let absent = |why: &str| Fault::Missing(Error::input(why));
        let run = series.run_of(plane).ok_or_else(|| absent("no page is given for this frame"))?;
        let step = plane - run.first_plane;
        let directory = match &run.storage {
            Storage::BackToBack(first) => {
                let len = first.stretch().map_or(0, |pixels| pixels.len);
                let page = first.moved_by(step.saturating_mul(len));
                page.check_whole().map_err(Fault::Missing)?;
                return Ok((page, None));
            }
            Storage::Indexed(offset) => {
                self.chain(run.file).and_then(|chain| chain.tiff.directory(*offset)).map(Some)
            }
            Storage::Listed | Storage::Samples(_) => {
                self.chain(run.file).and_then(|chain| chain.directory(run.page_of(plane)))
            }
        };
        let directory = directory.map_err(Fault::Missing)?;
        let directory = directory.ok_or_else(|| absent("the file ends before this page"))?;
        let mut page = Page::new(&directory).map_err(Fault::Damaged)?;
        if let Storage::Samples(samples) = run.storage {
            if page.planes() as u64 != samples {
                return Err(Fault::Damaged(Error::input(OTHER_CHANNELS)));
            }
            page = page.plane_alone((step % samples) as usize);
        }
        page.check_whole().map_err(Fault::Missing)?;
        Ok((page, Some(directory)))
    }
}
