//! Gives the frames of a hyperstack: z fastest, then time, then series.

use super::directory::Directory;
use super::micromanager;
use super::open_files::{OTHER_CHANNELS, OpenFiles, PlaneFault};
use super::page::{Page, PageContent};
use super::page_chain::PageChain;
use super::pixels::{FramePages, choose_channels};
use super::series::{Hyperstack, PageRun, Series};
use crate::capture::{Capture, Feed, Place};
use crate::error::{Error, Result};
use crate::formats::channels::{ChannelChoice, numbered};
use crate::formats::dataset::{Metadata, ReadOptions};
use crate::formats::frame_label::FrameLabel;
use crate::formats::schedule::{NEVER_TAKEN, PlaneAddress, STOPPED, Schedule};
use crate::formats::sequential::FrameSequence;
use crate::frame::ChannelId;
use crate::location::SeriesLabel;

/// A longer run of missing frames gets one row in all. It can only come from a damaged header.
const MOST_MISSING_ROWS: u64 = 100_000;
/// How far after a missing frame every frame is tried.
const NEARBY: u64 = 64;

pub(super) struct HyperstackFrames {
    metadata: Metadata,
    options: ReadOptions,
    files: OpenFiles,
    series: Vec<Series>,
    schedule: Option<Schedule>,
    page_time_s: fn(&Directory) -> Option<f64>,
    has_other_pages: bool,
    /// The next frame, as an index into `series` and a number within that series.
    at: (usize, u64),
    /// For the current series, from its first page that can be read.
    selection: Option<SeriesChannels>,
    /// The frames of the current series from the last missing one up to here are missing too.
    missing_until: u64,
    first_time_s: Option<f64>,
    has_checked_for_more: bool,
}

#[derive(Clone)]
struct SeriesChannels {
    choice: ChannelChoice,
    all: Vec<ChannelId>,
    channels_in_page: usize,
    /// Before this time point, a plane without a page is judged by the schedule.
    scheduled_times: u64,
}

impl HyperstackFrames {
    pub fn new(hyperstack: Hyperstack, chain: PageChain, options: &ReadOptions) -> Result<Self> {
        let Hyperstack { format, files: paths, mut series, schedule, page_time_s, has_other_pages } =
            hyperstack;
        let mut files = OpenFiles::new(paths.clone(), chain);
        files.name_positions(&mut series);
        // A lone series is mostly named after its file, which the log has already.
        let label =
            |it: &Series| SeriesLabel::new(it.name.as_deref().filter(|_| series.len() > 1), None);
        let metadata = Metadata {
            labels: series.iter().map(|it| (it.number, label(it))).collect(),
            series: series.iter().map(|series| series.axes.size).collect(),
            interval_s: series.first().and_then(|series| series.interval_s),
            partners: if options.ignores_partners { Vec::new() } else { paths[1..].to_vec() },
            ..Metadata::of(format)
        };
        if !metadata.partners.is_empty() {
            options.notices.once(format!(
                "{} is one of {} files of a recording, which is read whole, once",
                paths[0].display(),
                paths.len()
            ));
        }
        let mut stack = Self {
            metadata,
            options: options.clone(),
            files,
            series,
            schedule,
            page_time_s,
            has_other_pages,
            at: (0, 0),
            selection: None,
            missing_until: 0,
            first_time_s: None,
            has_checked_for_more: false,
        };
        let all = stack.select()?.all;
        if all.len() > 1 || all.iter().any(|channel| channel.name.is_some()) {
            stack.metadata.channels = all;
        }
        Ok(stack)
    }

    /// Chooses the current series' channels. Each sample of each plane is one.
    fn select(&mut self) -> Result<SeriesChannels> {
        if let Some(selection) = &self.selection {
            return Ok(selection.clone());
        }
        let series = &self.series[self.at.0];
        let own_first = series.runs.iter().filter(|run| run.file == 0).take(1);
        let mut candidates = own_first.chain(series.runs.iter().take(16));
        let page = candidates.find_map(|run| self.files.page(series, run.first_plane).ok());
        let page = page.map(|(page, _)| suit(page, series, &self.options));
        let channels_in_page = page.as_ref().map_or(1, Page::channels);
        let planes = series.axes.channels as usize;
        let names = if channels_in_page == 1 { &series.channel_names[..] } else { &[] };
        let mut all = numbered(planes * channels_in_page, names);
        let choice = match &page {
            Some(page) if planes == 1 => {
                all.retain(|_| matches!(page.content, PageContent::Channels(_)));
                choose_channels(page, &all, &self.options)?
            }
            _ => ChannelChoice::among(&all, &self.options)?,
        };
        let size = series.axes.size;
        let reached =
            self.schedule.as_ref().map_or(0, |it| it.times_reached(series.first_time + size.times));
        // A damaged header must not make millions of rows.
        let most_rows = MOST_MISSING_ROWS + NEARBY * series.runs.len() as u64;
        let scheduled_times = Some(reached.saturating_sub(series.first_time))
            .filter(|times| times * size.slices <= most_rows)
            .unwrap_or(0);
        let selection = SeriesChannels { choice, all, channels_in_page, scheduled_times };
        Ok(self.selection.insert(selection).clone())
    }

    /// Why the acquisition has not taken one of the chosen channels of a frame, if that is so.
    fn untaken(
        &self,
        selection: &SeriesChannels,
        frame: u64,
        channel: usize,
    ) -> Option<PlaneFault> {
        let series = &self.series[self.at.0];
        let (z, time) = series.axes.place(frame);
        // The first time point of a later file may have begun in the file before.
        let judged = u64::from(series.first_time > 0)..selection.scheduled_times;
        let schedule = self.schedule.as_ref().filter(|_| judged.contains(&time))?;
        if series.run_of(self.plane(selection, frame, channel)).is_some() {
            return None;
        }
        let channel = (channel / selection.channels_in_page) as u64;
        let address = PlaneAddress { series: self.at.0, channel, z, t: series.first_time + time };
        Some(match schedule.was_due(address) {
            true => PlaneFault::Damaged(Error::input(STOPPED)),
            false => PlaneFault::NeverTaken,
        })
    }

    /// The plane that holds one of the chosen channels of a frame.
    fn plane(&self, selection: &SeriesChannels, frame: u64, channel: usize) -> u64 {
        let axes = &self.series[self.at.0].axes;
        let (z, time) = axes.place(frame);
        axes.plane([z, (channel / selection.channels_in_page) as u64, time]).unwrap_or(u64::MAX)
    }

    /// A frame's pages, and the first one's directory if it has one.
    fn locate(
        &mut self,
        selection: &SeriesChannels,
        frame: u64,
    ) -> Result<(FramePages, Option<Directory>), PlaneFault> {
        let (mut parts, mut first_directory) = (Vec::new(), None);
        for &channel in &selection.choice.indices {
            match self.untaken(selection, frame, channel) {
                // Damage to another channel matters more.
                Some(PlaneFault::NeverTaken) => continue,
                Some(fault) => return Err(fault),
                None => {}
            }
            let (series, plane) = (&self.series[self.at.0], self.plane(selection, frame, channel));
            let (page, directory) = self.files.page(series, plane)?;
            let page = suit(page, series, &self.options);
            if page.channels() != selection.channels_in_page {
                return Err(PlaneFault::Damaged(Error::input(OTHER_CHANNELS)));
            }
            parts.push((page, channel % selection.channels_in_page));
            first_directory = first_directory.or(directory);
        }
        if parts.len() < selection.choice.indices.len() {
            return Err(PlaneFault::NeverTaken);
        }
        let (model, details) = (selection.choice.model.clone(), self.series[self.at.0].details);
        Ok((FramePages { model, parts, details }, first_directory))
    }

    /// The first frame after a missing one that is there. Frames resume soon, or with a new run.
    fn next_present(&mut self, selection: &SeriesChannels, missing: u64) -> Option<u64> {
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

    fn is_present(&mut self, selection: &SeriesChannels, frame: u64) -> bool {
        !matches!(self.locate(selection, frame), Err(PlaneFault::Missing(_)))
    }

    /// Missing frames get a row each, so that later ones keep their numbers. Those that end a series
    /// share one.
    fn missing(
        &mut self,
        selection: &SeriesChannels,
        frame: u64,
        name: FrameLabel,
        cause: &Error,
    ) -> Capture {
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
        let stamp = directory.and_then(self.page_time_s);
        if let Some(stamp) = stamp.or_else(|| series.plane_times_s.get(&plane).copied()) {
            // A file that is read alone has no first frame to count from.
            let is_part = self.options.ignores_partners && self.files.paths.len() > 1;
            return Some(
                stamp - *self.first_time_s.get_or_insert(if is_part { 0.0 } else { stamp }),
            );
        }
        let has_clock = series.axes.size.times > 1 && series.plane_times_s.is_empty();
        series.interval_s.filter(|_| has_clock).map(|interval| interval * time as f64)
    }

    /// `None` for a frame that lies in a partner, where those are ignored.
    fn capture(&mut self, frame: u64) -> Option<Capture> {
        let selection = self.select();
        let series = &self.series[self.at.0];
        let (z, time) = series.axes.place(frame);
        let plane = match &selection {
            Ok(selection) => self.plane(selection, frame, selection.choice.indices[0]),
            Err(_) => series.axes.plane([z, 0, time]).unwrap_or(u64::MAX),
        };
        let slices = series.axes.size.slices;
        let (t, times) = (series.first_time + time, series.first_time + series.axes.size.times);
        let place = Place { series: series.number, t, z, slices, times };
        let run = series.run_of(plane);
        // A plane that was not taken goes with the file of its neighbours.
        let neighbour = series.run_near(plane).filter(|_| self.schedule.is_some());
        let file = run.or(neighbour).map(|run| run.file);
        let is_own = file.map_or(self.files.paths.len() == 1, |file| file == 0);
        if !is_own && self.options.ignores_partners {
            let starts = series.runs.iter().filter(|run| run.file == 0);
            let later =
                starts.map(|run| series.axes.frame_of(run.first_plane)).filter(|&it| it > frame);
            self.at.1 = later.min().unwrap_or(u64::MAX);
            return None;
        }
        let name = match run {
            Some(run) if self.metadata.is_hyperstack() => {
                FrameLabel::page(&self.files.paths[run.file], run.page_of(plane))
            }
            _ => FrameLabel::file(&self.files.paths[file.unwrap_or(0)]),
        };
        let (mut capture, directory) = match selection {
            Ok(selection) => match self.locate(&selection, frame) {
                Ok((pages, directory)) => (name.stored(pages), directory),
                Err(PlaneFault::Damaged(cause)) => (name.bad(cause), None),
                Err(PlaneFault::NeverTaken) => {
                    self.options.notices.once(NEVER_TAKEN);
                    (name.on(Capture::lost(1)), None)
                }
                Err(PlaneFault::Missing(cause)) => {
                    (self.missing(&selection, frame, name, &cause), None)
                }
            },
            // The first series has the channels, or the file would have been refused.
            Err(cause) => {
                if series.axes.frames() > MOST_MISSING_ROWS {
                    // One row stands for them all.
                    self.at.1 = u64::MAX;
                }
                (name.bad(cause), None)
            }
        };
        // A file of one frame gets no time, since the next file's clock would start at 0 again.
        if self.metadata.is_hyperstack() {
            capture.origin.time_s = self.time_s(plane, time, directory.as_ref());
            capture.origin.place = Some(place);
        }
        Some(capture)
    }

    /// A row for pages that the metadata leaves out, since there is no telling what they show.
    fn undescribed_pages(&mut self) -> Option<Capture> {
        let own = self.series.iter().flat_map(|series| &series.runs).filter(|run| run.file == 0);
        let described = own.map(PageRun::end_page).max().unwrap_or(0);
        let directory = self.files.chain(0).ok()?.directory(described).ok()??;
        let is_expected =
            self.has_other_pages || directory.is_accessory() || micromanager::is_blank(&directory);
        (!is_expected).then(|| {
            FrameLabel::page(&self.files.paths[0], described).bad(format_args!(
                "the {} metadata describes {described} pages, and the file has more",
                self.metadata.format
            ))
        })
    }
}

/// Where a frame has several colour pages, their channels are always numbered three to a page.
fn suit(page: Page, series: &Series, options: &ReadOptions) -> Page {
    page.suited_to(if series.axes.channels == 1 { &options.channels } else { &[] })
}

impl FrameSequence for HyperstackFrames {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn rewind(&mut self) -> Result<()> {
        (self.at, self.selection, self.missing_until) = ((0, 0), None, 0);
        self.has_checked_for_more = false;
        Ok(())
    }

    /// Missing frames may share a row, but not if a frame `NEARBY` is there. So a jump of that
    /// length to a frame that is there keeps the numbering.
    fn skip(&mut self, most: u64) -> u64 {
        let series = self.series.get(self.at.0).filter(|_| !self.options.ignores_partners);
        let Some(series) = series else { return 0 };
        let left = series.axes.frames().saturating_sub(self.at.1);
        let jump @ 1.. = most.min(NEARBY - 1).min(left.saturating_sub(1)) else { return 0 };
        let has_plane_times = !series.plane_times_s.is_empty();
        let landing = self.select().ok().and_then(|it| self.locate(&it, self.at.1 + jump).ok());
        let Some((_, directory)) = landing else { return 0 };
        // Times count from the first frame that has one, so that frame must not be skipped.
        let has_times =
            has_plane_times || directory.is_some_and(|it| (self.page_time_s)(&it).is_some());
        if has_times && self.first_time_s.is_none() {
            return 0;
        }
        self.at.1 += jump;
        jump
    }

    fn next(&mut self, _: &Feed) -> Result<Option<Capture>> {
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
        Ok(if has_checked { None } else { self.undescribed_pages() })
    }
}
