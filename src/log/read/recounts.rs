//! Finds the rows of watched files that have changed and were counted again.

use std::collections::{HashMap, HashSet};

use super::table::LogTable;
use crate::error::{Error, Result};
use crate::location::{WatchedNames, file_of};
use crate::log::counts::{CHECKSUM, FRAME, SOURCE};

/// The frames whose rows later ones have replaced.
#[derive(Default)]
pub(crate) struct Recounts(HashSet<u64>);

impl Recounts {
    /// If `log` is that of a watched folder, this reads its file once more.
    pub fn of(log: &LogTable) -> Result<Self> {
        let columns = (log.own_column(&CHECKSUM)?, log.column(&SOURCE)?, log.column(&FRAME)?);
        let (Some(checksum_at), Some(source_at), Some(frame_at)) = columns else {
            return Ok(Self::default());
        };
        if !log.path().is_file() {
            return Err(Error::settings(
                "the log of a watched folder is read twice, so it cannot be a pipe",
            ));
        }
        let names = log.run.as_ref().and_then(WatchedNames::new);
        let (mut table, mut replaced) = (LogTable::open(log.path())?, HashSet::new());
        // Each file's latest checksum, and the frames that have it.
        let mut files = HashMap::<_, (u64, HashSet<u64>)>::new();
        while table.advance(&mut Vec::new())? {
            let Some(checksum) = table.whole(checksum_at)? else { continue };
            let source = table.text(source_at);
            let file = names.as_ref().map_or(file_of(&source).into(), |it| it.of(file_of(&source)));
            let (latest, frames) = files.entry(file).or_default();
            if std::mem::replace(latest, checksum) != checksum {
                replaced.extend(frames.drain());
            }
            frames.insert(table.needed_whole(frame_at)?);
        }
        Ok(Self(replaced))
    }

    pub fn has_replaced(&self, frame: u64) -> bool {
        self.0.contains(&frame)
    }
}
