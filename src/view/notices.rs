//! The run's warnings and notices, for the page.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::notice::{Notice, NoticeKind, Spelling};

/// Older ones are forgotten, so that a camera's week takes no more memory than its hour.
const MOST_NOTICES: usize = 10_000;

/// `None` for what the page itself says of each frame, for as long as it is true.
pub(super) fn page_text(notice: &Notice) -> Option<String> {
    let is_of_frame = matches!(notice.kind(), NoticeKind::NothingCounted | NoticeKind::Calibration);
    (!is_of_frame).then(|| notice.spelt(Spelling::Page))
}

/// The notices that hold whatever the settings are. Any thread may use a clone.
#[derive(Clone, Default)]
pub(crate) struct NoticeBoard(Arc<Mutex<Board>>);

#[derive(Default)]
struct Board {
    latest: VecDeque<String>,
    posted: usize,
}

impl NoticeBoard {
    pub fn post(&self, notice: &Notice) {
        let Some(text) = page_text(notice).filter(|_| !notice.is_of_settings) else { return };
        let mut board = self.0.lock();
        if board.latest.len() == MOST_NOTICES {
            board.latest.pop_front();
        }
        board.latest.push_back(text);
        board.posted += 1;
    }

    /// Those after the first `known`, and how many there have been in all.
    pub(super) fn since(&self, known: usize) -> (Vec<String>, usize) {
        let Board { latest, posted } = &*self.0.lock();
        let skipped = latest.len().saturating_sub(posted.saturating_sub(known));
        (latest.iter().skip(skipped).cloned().collect(), *posted)
    }
}
