//! Finds pages by number in the linked list of directories, in next to no memory.

use std::collections::VecDeque;

use super::directory::{Directory, Tiff, damaged};
use crate::error::{Error, Result};

/// One offset in this many is kept for good.
const BLOCK_PAGES: usize = 256;
/// Enough for each channel of a hyperstack to be at a place of its own in the file.
const KEPT_BLOCKS: usize = 16;

pub(super) struct PageChain {
    pub tiff: Tiff,
    /// The offset of the first directory of each block that has been reached.
    block_starts: Vec<u64>,
    /// The latest blocks by number, each as far as it has been followed.
    recent: VecDeque<(usize, Vec<u64>)>,
    /// The number of pages, once it is known, and what cut the list off there.
    end: Option<(u64, Option<Error>)>,
    is_checked_for_loops: bool,
}

impl PageChain {
    pub fn new(tiff: Tiff) -> Self {
        let end = (tiff.first_directory == 0).then_some((0, None));
        let block_starts = vec![tiff.first_directory];
        Self { tiff, block_starts, recent: VecDeque::new(), end, is_checked_for_loops: false }
    }

    /// A page's directory; `None` after the last, and an error after a broken link.
    pub fn directory(&mut self, page: u64) -> Result<Option<Directory>> {
        let (block, within) = (page as usize / BLOCK_PAGES, page as usize % BLOCK_PAGES);
        loop {
            if let Some((_, cause)) = self.end.as_ref().filter(|(pages, _)| page >= *pages) {
                return cause.clone().map_or(Ok(None), Err);
            }
            let reached = block.min(self.block_starts.len() - 1);
            let offsets = self.recall(reached);
            match offsets.get(within) {
                Some(&offset) if reached == block => return self.tiff.directory(offset).map(Some),
                _ => self.follow_link(),
            }
        }
    }

    /// Makes `block` the latest.
    fn recall(&mut self, block: usize) -> &[u64] {
        let place = self.recent.iter().position(|(number, _)| *number == block);
        let known = place.and_then(|place| self.recent.remove(place));
        self.recent.truncate(KEPT_BLOCKS - 1);
        self.recent.push_front(known.unwrap_or_else(|| (block, vec![self.block_starts[block]])));
        &self.recent[0].1
    }

    /// Extends the latest block by a page, or starts the next, or finds the end.
    fn follow_link(&mut self) {
        let (block, offsets) = &mut self.recent[0];
        let pages = (*block * BLOCK_PAGES + offsets.len()) as u64;
        let last = offsets[offsets.len() - 1];
        match self.tiff.directory_after(last) {
            Ok(0) => self.end = Some((pages, None)),
            Err(error) => self.end = Some((pages, Some(error))),
            Ok(next) => {
                let is_full = offsets.len() == BLOCK_PAGES;
                if is_full {
                    self.block_starts.push(next)
                } else {
                    offsets.push(next)
                }
                // Only a link backwards can close a loop, and most files have none.
                if next <= last && !std::mem::replace(&mut self.is_checked_for_loops, true) {
                    let cause = damaged("its directories form a loop");
                    self.end = pages_before_repeat(&self.tiff).map(|pages| (pages, Some(cause)));
                }
            }
        }
    }
}

/// How many different pages there are, if the list runs in a circle (Brent's algorithm).
fn pages_before_repeat(tiff: &Tiff) -> Option<u64> {
    let after = |offset| tiff.directory_after(offset).ok().filter(|&next| next != 0);
    let first = tiff.first_directory;
    let (mut behind, mut ahead) = (first, after(first)?);
    let (mut period, mut lap) = (1u64, 1u64);
    while behind != ahead {
        if period == lap {
            (behind, period, lap) = (ahead, 0, 2 * lap);
        }
        ahead = after(ahead)?;
        period += 1;
    }
    (behind, ahead) = (first, (0..period).try_fold(first, |offset, _| after(offset))?);
    let mut pages = period;
    while behind != ahead {
        (behind, ahead) = (after(behind)?, after(ahead)?);
        pages += 1;
    }
    Some(pages)
}
