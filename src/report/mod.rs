//! One self-contained HTML page about a run, from its count log and the files beside it.
//!
//! `counts`, `sizes` and `tracks` reduce the rows of the logs, as they go
//! by, to what a page can show: a `timeline` of the counted `columns`, and a `distribution` or two. `page`
//! lays those out, and `chart` draws them. `summarize` reduces the same rows to a table of groups.

mod beside;
mod chart;
mod columns;
mod counts;
mod distribution;
mod flagged;
mod growth;
mod html;
mod number;
mod page;
mod pictures;
mod plate;
mod plots;
mod revisions;
mod sizes;
pub(crate) mod summarize;
mod timeline;
mod tracks;
mod well;

use std::path::{Path, PathBuf};

use beside::SideFiles;
use counts::CountDigest;
use sizes::Sizes;
use tracks::Tracks;

use crate::error::{Error, Result};

/// What a report is made from.
pub(crate) struct RunFiles {
    log: PathBuf,
    object_log: Option<OtherLog>,
    track_log: Option<OtherLog>,
    beside: SideFiles,
    /// What is missing or amiss. The page shows these too.
    remarks: Vec<String>,
}

struct OtherLog {
    path: PathBuf,
    /// Whether the user named it, rather than the summary. It must then be readable.
    is_needed: bool,
}

impl OtherLog {
    /// `what` is what the page lacks without it.
    fn read<T>(
        log: Option<&Self>,
        what: &str,
        read: impl Fn(&Path, &mut Vec<String>) -> Result<T>,
        remarks: &mut Vec<String>,
    ) -> Result<Option<T>> {
        let Some(log) = log else { return Ok(None) };
        match read(&log.path, remarks) {
            Err(why) if !log.is_needed => {
                remarks.push(format!("the {what} are not shown: {why}"));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

pub(crate) struct Report {
    pub html: String,
    pub frames: u64,
    pub remarks: Vec<String>,
}

impl RunFiles {
    /// The other two logs take the place of those that the run's summary names.
    pub fn find(
        log: &Path,
        object_log: Option<&PathBuf>,
        track_log: Option<&PathBuf>,
    ) -> Result<Self> {
        let fault = |why: &dyn std::fmt::Display| Error::input(why).about(log.display());
        if log.metadata().map_err(|why| fault(&why))?.is_dir() {
            return Err(fault(&"this is a folder: name the log that `run --csv` wrote"));
        }
        let mut remarks = Vec::new();
        let beside = SideFiles::read(log, &mut remarks);
        let mut other = |given: Option<&PathBuf>, key| {
            let path = given.cloned().or_else(|| beside.other_log(key, log, &mut remarks))?;
            Some(OtherLog { path, is_needed: given.is_some() })
        };
        let (object_log, track_log) =
            (other(object_log, "objects_csv"), other(track_log, "tracks_csv"));
        Ok(Self { log: log.to_owned(), object_log, track_log, beside, remarks })
    }

    /// The run's own files, which no report may replace.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let others = self.object_log.iter().chain(&self.track_log).map(|log| &log.path);
        self.beside.files.iter().chain(others).chain([&self.log])
    }

    pub fn report(mut self) -> Result<Report> {
        let counts = CountDigest::read(&self.log, &mut self.remarks)?;
        let read_sizes =
            |path: &Path, remarks: &mut _| Sizes::read(path, &counts.recounts, remarks);
        let sizes =
            OtherLog::read(self.object_log.as_ref(), "sizes", read_sizes, &mut self.remarks)?;
        let tracks =
            OtherLog::read(self.track_log.as_ref(), "speeds", Tracks::read, &mut self.remarks)?;
        self.cross_check(&counts, sizes.as_ref());
        let html = page::render(
            &self.log,
            &self.beside,
            &self.remarks,
            &counts,
            sizes.as_ref(),
            tracks.as_ref(),
        )?;
        Ok(Report { html, frames: counts.frames.total, remarks: self.remarks })
    }

    /// Files that lie together need not be of one run, and any of them may have been edited.
    fn cross_check(&mut self, counts: &CountDigest, sizes: Option<&Sizes>) {
        let logged = counts.frames.total;
        if let Some(total) = self.beside.summary["frames"]["total"].as_u64()
            && total != logged
        {
            self.remarks.push(format!(
                "the log has {logged} rows, but the run's summary has {total} frames: \
                 the stages' times, the rate and the warnings are the summary's"
            ));
        }
        if let Some(measured) = sizes.map(Sizes::objects).filter(|&it| it != counts.objects()) {
            self.remarks.push(format!(
                "the object log has {measured} objects, but the count log has {}: \
                 the sizes are not those of exactly these frames",
                counts.objects()
            ));
        }
    }
}
