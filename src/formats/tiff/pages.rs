//! A TIFF file whose pages are simply its frames.

use super::chain::Chain;
use super::channels::{Choice, numbered};
use super::directory::Directory;
use super::page::{Content, Page};
use super::pixels::{Details, Recipe};
use super::shaped::Shaped;
use crate::error::{Error, Result};
use crate::frame::ChannelId;
use crate::source::files::reader::{Context, Facts, Name, Reader};
use crate::source::piece::Piece;
use crate::source::{Capture, Feed};

pub(super) struct Pages {
    facts: Facts,
    chain: Chain,
    context: Context,
    details: Details,
    /// How many pages the first array has, in a file that tifffile describes.
    promised: Option<u64>,
    /// Whether thumbnails are left out, which they are not if the file starts with nothing else.
    skips_accessories: bool,
    /// `None` after the end.
    next_page: Option<u64>,
}

impl Pages {
    pub fn new(
        format: &str,
        mut chain: Chain,
        details: Details,
        promised: Option<u64>,
        context: &Context,
    ) -> Self {
        const PAGES_LOOKED_AT: u64 = 16;
        let (mut pages, mut frames, mut first) = (0, 0, None);
        while pages < PAGES_LOOKED_AT && frames < 2 {
            match chain.directory(pages) {
                Ok(None) => break,
                Ok(Some(directory)) if directory.is_accessory() => {}
                Ok(Some(directory)) => {
                    frames += 1;
                    first = first.or_else(|| Page::new(&directory).ok());
                }
                Err(_) => frames += 1,
            }
            pages += 1;
        }
        let mut channels = first.map_or(Vec::new(), |page| channels_of(&page));
        channels.truncate(if channels.len() > 1 { usize::MAX } else { 0 });
        let is_single = promised.is_none_or(|pages| pages <= 1) && (frames == 1 || pages == 1);
        Self {
            facts: Facts { channels, has_loose_pages: !is_single, ..Facts::of(format) },
            chain,
            context: context.clone(),
            details,
            promised,
            skips_accessories: frames > 0,
            next_page: Some(0),
        }
    }

    fn name(&self, page: u64) -> Name {
        let path = self.chain.tiff.input.path();
        if self.facts.has_loose_pages { Name::page(path, page) } else { Name::file(path) }
    }

    fn capture(&mut self, number: u64, directory: &Directory) -> Result<Piece> {
        let name = self.name(number);
        let page = match Page::new(directory).and_then(|page| page.check_whole().map(|()| page)) {
            Ok(page) => page,
            Err(error) => {
                // Where the file breaks off inside this page, one row says it all.
                if self.chain.directory(number + 1).is_err() {
                    self.next_page = None;
                }
                return Ok(name.bad(error).into());
            }
        };
        let array = self.promised.and_then(|_| Shaped::of(directory));
        if let Some(doubt) = array.and_then(|array| array.doubt_of_pages(&page)) {
            self.context.notices.once(doubt);
        }
        let choice = Choice::of_page(&page, &channels_of(&page), &self.context)
            .map_err(|error| error.about(self.chain.tiff.input.path().display()))?;
        let parts = choice.indices.iter().map(|&sample| (page.clone(), sample)).collect();
        let recipe = Recipe { model: choice.model, parts, details: self.details };
        Ok(name.direct(recipe))
    }
}

fn channels_of(page: &Page) -> Vec<ChannelId> {
    match page.content {
        Content::Channels(count) => numbered(count, &[]),
        Content::Rgb | Content::YCbCr => Vec::new(),
    }
}

impl Reader for Pages {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        Ok(self.next_piece(feed)?.map(Capture::from))
    }

    fn next_piece(&mut self, _: &Feed) -> Result<Option<Piece>> {
        while let Some(number) = self.next_page.take() {
            let cause = match self.chain.directory(number) {
                Ok(Some(directory)) => {
                    self.next_page = Some(number + 1);
                    if !(self.skips_accessories && directory.is_accessory()) {
                        return self.capture(number, &directory).map(Some);
                    }
                    self.context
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
            return Ok(Some(self.name(number).bad(cause).into()));
        }
        Ok(None)
    }
}
