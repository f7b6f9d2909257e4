//! The files of a hyperstack, and the page that holds each plane.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;

use super::directory::{Directory, Tiff};
use super::json_notes::JsonNotes;
use super::micromanager;
use super::page::Page;
use super::page_chain::PageChain;
use super::series::{Series, Storage};
use crate::error::{Error, Result};
use crate::formats::input::InputFile;
use crate::formats::schedule::STOPPED;

/// A recording may be split over thousands of files, which cannot all stay open.
const MOST_OPEN_FILES: usize = 8;

pub(super) const OTHER_CHANNELS: &str = "this page has other channels than the rest of its series";

/// Why a plane cannot be read.
pub(super) enum PlaneFault {
    /// Its file, its page or its pixels are not there.
    Missing(Error),
    Damaged(Error),
    /// The acquisition was never meant to take it.
    NeverTaken,
}

pub(super) struct OpenFiles {
    pub paths: Vec<PathBuf>,
    /// The latest first.
    open: VecDeque<(usize, Result<PageChain>)>,
}

impl OpenFiles {
    /// `chain` is that of the first path.
    pub fn new(paths: Vec<PathBuf>, chain: PageChain) -> Self {
        Self { paths, open: VecDeque::from([(0, Ok(chain))]) }
    }

    pub fn chain(&mut self, file: usize) -> Result<&mut PageChain> {
        let place = self.open.iter().position(|(index, _)| *index == file);
        let entry = place.and_then(|place| self.open.remove(place)).unwrap_or_else(|| {
            (file, InputFile::open(&self.paths[file]).and_then(Tiff::new).map(PageChain::new))
        });
        self.open.truncate(MOST_OPEN_FILES - 1);
        self.open.push_front(entry);
        let name = self.paths[file].file_name().unwrap_or_default();
        self.open[0].1.as_mut().map_err(|error| error.clone().about(name.display()))
    }

    /// Some versions of Micro-Manager give all positions the first one's name in the OME-XML, and
    /// a run that crashed has no XML. Each page's own notes have the right name.
    pub fn name_positions(&mut self, all: &mut [Series]) {
        let names = HashSet::<_>::from_iter(all.iter().filter_map(|series| series.name.as_ref()));
        let first = self.chain(0).and_then(|chain| chain.directory(0)).ok().flatten();
        if names.len() == all.len() || !first.is_some_and(|it| micromanager::wrote(&it)) {
            return;
        }
        for series in all {
            let mut pages = series.runs.iter().take(16);
            let directory = pages.find_map(|run| self.page(series, run.first_plane).ok()?.1);
            let notes = directory.and_then(|it| JsonNotes::of_page(&it)).unwrap_or_default();
            series.name = notes.position_name().map(Into::into).or(series.name.take());
        }
    }

    pub fn page(
        &mut self,
        series: &Series,
        plane: u64,
    ) -> Result<(Page, Option<Directory>), PlaneFault> {
        let absent = |why: &str| PlaneFault::Missing(Error::input(why));
        let run = series.run_of(plane).ok_or_else(|| absent("no page is given for this frame"))?;
        let step = plane - run.first_plane;
        let directory = match &run.storage {
            Storage::BackToBack(first) => {
                let len = first.stretch().map_or(0, |pixels| pixels.len);
                let page = first.moved_by(step.saturating_mul(len));
                page.check_whole().map_err(PlaneFault::Missing)?;
                return Ok((page, None));
            }
            Storage::Indexed(offset) => {
                self.chain(run.file).and_then(|chain| chain.tiff.directory(*offset)).map(Some)
            }
            Storage::Listed | Storage::Samples(_) => {
                self.chain(run.file).and_then(|chain| chain.directory(run.page_of(plane)))
            }
        };
        let directory = directory.map_err(PlaneFault::Missing)?;
        let directory = directory.ok_or_else(|| absent("the file ends before this page"))?;
        if micromanager::is_blank(&directory) {
            return Err(PlaneFault::Damaged(Error::input(STOPPED)));
        }
        let mut page = Page::new(&directory).map_err(PlaneFault::Damaged)?;
        if let Storage::Samples(samples) = run.storage {
            if page.planes() as u64 != samples {
                return Err(PlaneFault::Damaged(Error::input(OTHER_CHANNELS)));
            }
            page = page.plane_alone((step % samples) as usize);
        }
        page.check_whole().map_err(PlaneFault::Missing)?;
        Ok((page, Some(directory)))
    }
}
