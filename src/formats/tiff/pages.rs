//! A TIFF file whose pages are simply its frames.

use super::directory::Directory;
use super::page::{Page, PageContent};
use super::page_chain::PageChain;
use super::pixels::{FramePages, PixelDetails, choose_channels};
use super::tifffile::TifffileArray;
use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};
use crate::formats::channels::numbered;
use crate::formats::dataset::{Metadata, ReadOptions};
use crate::formats::frame_label::FrameLabel;
use crate::formats::sequential::FrameSequence;
use crate::frame::ChannelId;

pub(super) struct PlainPages {
    metadata: Metadata,
    chain: PageChain,
    options: ReadOptions,
    details: PixelDetails,
    /// How many pages the first array has, in a file that tifffile describes.
    promised: Option<u64>,
    /// Whether thumbnails are left out. They are kept if the file starts with only thumbnails.
    skips_accessories: bool,
    /// `None` after the end.
    next_page: Option<u64>,
}

impl PlainPages {
    pub fn new(
        format: &str,
        mut chain: PageChain,
        details: PixelDetails,
        promised: Option<u64>,
        options: &ReadOptions,
    ) -> Self {
        const PAGES_LOOKED_AT: u64 = 16;
        let (mut pages, mut frames, mut first) = (0, 0, None);
        while pages < PAGES_LOOKED_AT && frames < 2 {
            match chain.directory(pages) {
                Ok(None) => break,
                Ok(Some(directory)) if directory.is_accessory() => {}
                Ok(Some(directory)) => {
                    frames += 1;
                    first = first
                        .or_else(|| Some(Page::new(&directory).ok()?.suited_to(&options.channels)));
                }
                Err(_) => frames += 1,
            }
            pages += 1;
        }
        let mut channels = first.map_or(Vec::new(), |page| channels_of(&page));
        channels.truncate(if channels.len() > 1 { usize::MAX } else { 0 });
        let is_single = promised.is_none_or(|pages| pages <= 1) && (frames == 1 || pages == 1);
        Self {
            metadata: Metadata { channels, has_loose_pages: !is_single, ..Metadata::of(format) },
            chain,
            options: options.clone(),
            details,
            promised,
            skips_accessories: frames > 0,
            next_page: Some(0),
        }
    }

    fn name(&self, page: u64) -> FrameLabel {
        let path = self.chain.tiff.input.path();
        if self.metadata.has_loose_pages {
            FrameLabel::page(path, page)
        } else {
            FrameLabel::file(path)
        }
    }

    fn capture(&mut self, number: u64, directory: &Directory) -> Result<Capture> {
        let name = self.name(number);
        let page = match Page::new(directory).and_then(|page| page.check_whole().map(|()| page)) {
            Ok(page) => page.suited_to(&self.options.channels),
            Err(error) => {
                // Where the file breaks off inside this page, one row says it all.
                if self.chain.directory(number + 1).is_err() {
                    self.next_page = None;
                }
                return Ok(name.bad(error));
            }
        };
        let array = self.promised.and_then(|_| TifffileArray::of(directory));
        if let Some(doubt) = array.and_then(|array| array.doubt_of_pages(&page)) {
            self.options.notices.once(doubt);
        }
        let choice = choose_channels(&page, &channels_of(&page), &self.options)
            .map_err(|error| error.about(self.chain.tiff.input.path().display()))?;
        let parts = choice.indices.iter().map(|&sample| (page.clone(), sample)).collect();
        let pages = FramePages { model: choice.model, parts, details: self.details };
        Ok(name.stored(pages))
    }
}

fn channels_of(page: &Page) -> Vec<ChannelId> {
    match page.content {
        PageContent::Channels(count) => numbered(count, &[]),
        PageContent::Rgb | PageContent::YCbCr => Vec::new(),
    }
}

impl FrameSequence for PlainPages {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn rewind(&mut self) -> Result<()> {
        self.next_page = Some(0);
        Ok(())
    }

    /// The directories are a linked list, so each is visited, but only to see that it is no
    /// thumbnail. The page before a broken link is left to `next`, as the two may share a row.
    fn skip(&mut self, most: u64) -> u64 {
        const PAGES_AT_ONCE: u64 = 4096;
        let Some(first) = self.next_page else { return 0 };
        let is_frame = |page: &u64| {
            let directory = self.chain.directory(*page);
            matches!(directory, Ok(Some(it)) if !(self.skips_accessories && it.is_accessory()))
        };
        let frames = (first..=first + most.min(PAGES_AT_ONCE)).take_while(is_frame).count() as u64;
        let skipped = frames.saturating_sub(1);
        self.next_page = Some(first + skipped);
        skipped
    }

    fn next(&mut self, _: &Feed) -> Result<Option<Capture>> {
        while let Some(number) = self.next_page.take() {
            let cause = match self.chain.directory(number) {
                Ok(Some(directory)) => {
                    self.next_page = Some(number + 1);
                    if !(self.skips_accessories && directory.is_accessory()) {
                        return self.capture(number, &directory).map(Some);
                    }
                    self.options
                        .notices
                        .once("TIFF pages marked as thumbnails or masks are left out");
                    continue;
                }
                Ok(None) => match self.promised.filter(|&promised| promised > number) {
                    Some(promised) => Error::input(format!(
                        "the file has {number} pages, and its header says {promised}"
                    )),
                    None => break,
                },
                Err(error) => error,
            };
            return Ok(Some(self.name(number).bad(cause)));
        }
        Ok(None)
    }
}
