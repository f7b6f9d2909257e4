//! Compiles settings, and keeps those that the next frame is to be counted with.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::count::loader::{RunLoader, Shelf, Taught};
use crate::count::plan::{Colors, Loader, Plan};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::pipeline::resume::provenance::checksums;
use crate::pipeline::resume::run_file::write_color_list;
use crate::settings::Settings;

/// Settings with their plan.
pub(crate) struct Edition {
    /// No two of a run have the same.
    pub id: u64,
    pub settings: Settings,
    pub taught: Taught,
    pub plan: Plan,
}

/// Any thread may use it.
pub(crate) struct Tuner {
    shelf: Shelf,
    notices: Notices,
    /// The files whose checksums the run file has at its top.
    first_inputs: Vec<PathBuf>,
    /// What the names of taught lists are made from, while they must be kept.
    run_file: Mutex<Option<PathBuf>>,
    /// Numbers editions and taught lists.
    serials: [AtomicU64; 2],
    latest: Mutex<Arc<Edition>>,
    /// Whether `latest` waits for its first frame.
    is_due: AtomicBool,
}

impl Tuner {
    /// Compiles the settings that a run starts with.
    pub(crate) fn new(
        settings: &Settings,
        first_frame: &dyn Fn() -> Result<Frame>,
        notices: &Notices,
    ) -> Result<Self> {
        let (shelf, taught) = (Shelf::default(), Taught::new());
        let loader = RunLoader { shelf: &shelf, taught: &taught, first_frame };
        let plan = Plan::new(settings, &loader, notices)?;
        let first = Edition { id: 0, settings: settings.revised(settings), taught, plan };
        Ok(Self {
            shelf: if settings.revisions.is_some() { shelf } else { Shelf::default() },
            notices: notices.clone(),
            first_inputs: settings.input_files(),
            run_file: Mutex::new(settings.output.beside_log("run.toml")),
            serials: [1, 1].map(AtomicU64::new),
            latest: Mutex::new(first.into()),
            is_due: AtomicBool::new(false),
        })
    }

    /// The newest settings, which may not have met a frame yet.
    pub fn latest(&self) -> Arc<Edition> {
        Arc::clone(&self.latest.lock())
    }

    pub fn compile(&self, settings: Settings, taught: Taught) -> Result<Edition> {
        self.compile_with(settings, taught, &first_frame_is_gone)
    }

    pub(crate) fn compile_with(
        &self,
        settings: Settings,
        mut taught: Taught,
        first_frame: &dyn Fn() -> Result<Frame>,
    ) -> Result<Edition> {
        let used = settings.input_files();
        taught.retain(|path, _| used.contains(path));
        let loader = RunLoader { shelf: &self.shelf, taught: &taught, first_frame };
        let plan = Plan::new(&settings, &loader, &self.notices)?;
        Ok(Edition { id: self.serials[0].fetch_add(1, Ordering::Relaxed), settings, taught, plan })
    }

    /// The colour list that `edition` calls `path`.
    pub fn colors(&self, edition: &Edition, path: &Path) -> Result<Colors> {
        RunLoader { shelf: &self.shelf, taught: &edition.taught, first_frame: &first_frame_is_gone }
            .colors(path, &self.notices)
    }

    /// A path for a taught list that nothing else has: beside the log, if there is one.
    pub fn new_list_path(&self) -> PathBuf {
        let beside = self.run_file.lock().clone().unwrap_or_else(|| "taught".into());
        loop {
            let number = self.serials[1].fetch_add(1, Ordering::Relaxed);
            let path = beside.with_extension(format!("colors{number}.csv"));
            if path.symlink_metadata().is_err() {
                return path;
            }
        }
    }

    /// Has the next frame counted with `edition`, whose new lists are put on the disk first.
    pub fn propose(&self, mut edition: Edition) -> Result<()> {
        edition.settings.engine.checksums = None;
        if self.run_file.lock().is_some() {
            for (path, colors) in edition.taught.iter().filter(|(path, _)| !path.exists()) {
                write_color_list(path, colors)?;
            }
            let mut files = edition.settings.input_files();
            files.retain(|path| !self.first_inputs.contains(path));
            edition.settings.engine.checksums = checksums(files)?;
        }
        let mut latest = self.latest.lock();
        *latest = edition.into();
        self.is_due.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// No more rows will be written, so later lists need no files.
    pub(crate) fn close(&self) {
        *self.run_file.lock() = None;
    }

    /// What was proposed since the last call. It costs one load if nothing was.
    pub(crate) fn take_proposed(&self) -> Option<Arc<Edition>> {
        let latest = self.is_due.load(Ordering::Relaxed).then(|| self.latest.lock())?;
        self.is_due.store(false, Ordering::Relaxed);
        Some(Arc::clone(&latest))
    }

    /// Notes a revision of the run file as the latest, unless a proposal waits.
    pub(crate) fn follow(&self, edition: &Arc<Edition>) {
        let mut latest = self.latest.lock();
        if !self.is_due.load(Ordering::Relaxed) {
            *latest = Arc::clone(edition);
        }
    }
}

fn first_frame_is_gone() -> Result<Frame> {
    Err(Error::settings("the source's first frame is gone: name a file"))
}
