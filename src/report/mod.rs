//! One self-contained HTML page about a run, from its count log and the files beside it.
//!
//! `table` reads a log's `header` and `rows`. `counts` and `sizes` reduce them, as they go by, to
//! what a page can show: a `timeline` of the counted `columns`, and a `distribution` or two. `page`
//! lays those out, and `chart` draws them. `summarize` reduces the same rows to a table of groups.

mod beside;
mod chart;
mod columns;
mod counts;
mod distribution;
mod header;
mod html;
mod number;
mod page;
mod plate;
mod plots;
mod revisions;
mod rows;
mod sizes;
pub(crate) mod summarize;
mod table;
mod timeline;
mod well;

use std::path::{Path, PathBuf};

use beside::SideFiles;
use counts::CountDigest;
use sizes::Sizes;

use crate::error::{Error, Result};

/// What a report is made from.
pub(crate) struct RunFiles {
    log: PathBuf,
    object_log: Option<PathBuf>,
    /// Whether the user named the object log, rather than the summary.
    needs_sizes: bool,
    beside: SideFiles,
    /// What is missing or amiss. The page shows these too.
    remarks: Vec<String>,
}

pub(crate) struct Report {
    pub html: String,
    pub frames: u64,
    pub remarks: Vec<String>,
}

impl RunFiles {
    /// `object_log` takes the place of the one that the run's summary names.
    pub fn find(log: &Path, object_log: Option<&Path>) -> Result<Self> {
        let fault = |why: &dyn std::fmt::Display| Error::input(why).about(log.display());
        if log.metadata().map_err(|why| fault(&why))?.is_dir() {
            return Err(fault(&"this is a folder: name the log that `run --csv` wrote"));
        }
        let mut remarks = Vec::new();
        let beside = SideFiles::read(log, &mut remarks);
        let needs_sizes = object_log.is_some();
        let object_log =
            object_log.map(Path::to_owned).or_else(|| beside.object_log(log, &mut remarks));
        Ok(Self { log: log.to_owned(), object_log, needs_sizes, beside, remarks })
    }

    /// The run's own files, which no report may replace.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.beside.files.iter().chain(&self.object_log).chain([&self.log])
    }

    pub fn report(mut self) -> Result<Report> {
        let counts = CountDigest::read(&self.log, &mut self.remarks)?;
        let sizes = self.object_log.as_ref().map(|path| Sizes::read(path, &mut self.remarks));
        let sizes = match sizes.transpose() {
            Err(why) if !self.needs_sizes => {
                self.remarks.push(format!("the sizes are not shown: {why}"));
                None
            }
            sizes => sizes?,
        };
        self.cross_check(&counts, sizes.as_ref());
        let html = page::render(&self.log, &self.beside, &self.remarks, &counts, sizes.as_ref())?;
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
