//! Compiles settings, and keeps those that the next frame is to be counted with.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::count::plan::model::ModelFile;
use crate::count::plan::{Colors, Loader, Plan, color_list};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::loader::{FileCache, RunLoader, TaughtLists};
use crate::notice::{KeptNotices, Notices};
use crate::pipeline::resume::provenance::{checksums, model_checksum};
use crate::pipeline::resume::run_file::write_new;
use crate::settings::{ColorList, ModelChoice, Settings};

/// Settings with their plan.
pub(crate) struct CompiledSettings {
    /// No two of a run have the same.
    pub id: u64,
    pub settings: Settings,
    pub taught: TaughtLists,
    pub plan: Arc<Plan>,
    /// What the plan has had to say so far.
    pub notices: KeptNotices,
}

/// The file of a model that was taught during the run. Its name has the start of its checksum.
pub(crate) struct TaughtFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Any thread may use it.
pub(crate) struct SettingsCompiler {
    cache: FileCache,
    notices: Notices,
    wants_objects: bool,
    /// The files whose checksums the run file has at its top.
    first_inputs: Vec<PathBuf>,
    /// Taught lists are saved beside it. `None` if there is none, or no more rows will come.
    run_file: Mutex<Option<PathBuf>>,
    taught_models: Mutex<HashMap<ModelChoice, Arc<TaughtFile>>>,
    next_id: AtomicU64,
    next_list_number: AtomicU64,
    latest: Mutex<Arc<CompiledSettings>>,
    /// Whether `latest` waits for its first frame.
    is_due: AtomicBool,
    /// Whether any settings have been proposed. The run file's revisions then no longer apply.
    was_changed: AtomicBool,
}

impl SettingsCompiler {
    /// Compiles the settings that a run starts with.
    pub(crate) fn new(
        settings: &Settings,
        wants_objects: bool,
        first_frame: &dyn Fn() -> Result<Frame>,
        notices: &Notices,
    ) -> Result<Self> {
        let (cache, taught) = (FileCache::default(), TaughtLists::new());
        let loader = RunLoader { cache: &cache, taught: &taught, first_frame };
        let (listener, kept) = notices_of_plan(notices);
        let plan = Plan::new(settings, wants_objects, &loader, &listener)?.into();
        let revised = settings.revised(settings);
        let first = CompiledSettings { id: 0, settings: revised, taught, plan, notices: kept };
        Ok(Self {
            cache: if settings.revisions.is_some() { cache } else { FileCache::default() },
            notices: notices.clone(),
            wants_objects,
            first_inputs: settings.input_files(),
            run_file: Mutex::new(settings.output.beside_log("run.toml")),
            taught_models: Mutex::default(),
            next_id: AtomicU64::new(1),
            next_list_number: AtomicU64::new(1),
            latest: Mutex::new(first.into()),
            is_due: AtomicBool::new(false),
            was_changed: AtomicBool::new(false),
        })
    }

    /// The newest settings, which may not have met a frame yet.
    pub fn latest(&self) -> Arc<CompiledSettings> {
        Arc::clone(&self.latest.lock())
    }

    pub fn compile(&self, settings: Settings, taught: TaughtLists) -> Result<CompiledSettings> {
        self.compile_with(settings, taught, &first_frame_is_gone)
    }

    pub(crate) fn compile_with(
        &self,
        settings: Settings,
        mut taught: TaughtLists,
        first_frame: &dyn Fn() -> Result<Frame>,
    ) -> Result<CompiledSettings> {
        let used = settings.input_files();
        taught.retain(|path, _| used.contains(path));
        let loader = RunLoader { cache: &self.cache, taught: &taught, first_frame };
        let (listener, notices) = notices_of_plan(&self.notices);
        let plan = Plan::new(&settings, self.wants_objects, &loader, &listener)?.into();
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        Ok(CompiledSettings { id, settings, taught, plan, notices })
    }

    /// A plan like that of `compiled`, which measures every object.
    pub fn measuring_plan(&self, compiled: &CompiledSettings) -> Result<Plan> {
        let (cache, taught) = (&self.cache, &compiled.taught);
        let loader = RunLoader { cache, taught, first_frame: &first_frame_is_gone };
        Plan::new(&compiled.settings, true, &loader, &Notices::default())
    }

    /// `taught` stands in for the files of the same names.
    pub fn colors(&self, list: &ColorList, taught: &TaughtLists) -> Result<Colors> {
        let loader = RunLoader { cache: &self.cache, taught, first_frame: &first_frame_is_gone };
        match list {
            ColorList::File(path) => loader.colors(path, &self.notices),
            ColorList::Listed(colors) => Ok(Arc::clone(colors)),
        }
    }

    /// A path for a taught list that nothing else has: beside the log, if there is one.
    pub fn new_list_path(&self) -> PathBuf {
        let beside = self.run_file.lock().clone().unwrap_or_else(|| "taught".into());
        loop {
            let number = self.next_list_number.fetch_add(1, Ordering::Relaxed);
            let path = beside.with_extension(format!("colors{number}.csv"));
            if path.symlink_metadata().is_err() {
                return path;
            }
        }
    }

    /// Keeps a taught model for the rest of the run, and saves it beside the log if there is one.
    pub fn add_model(&self, model: ModelFile, bytes: Vec<u8>) -> Result<ModelChoice> {
        let ending = format!("{:.8x}.safetensors", Sha256::digest(&bytes));
        let name = format!("taught.{ending}");
        let path = self.run_file.lock().as_ref().map(|it| it.with_extension(ending));
        if let Some(path) =
            path.as_ref().filter(|it| std::fs::read(it).ok().as_ref() != Some(&bytes))
        {
            write_new(path, &bytes)?;
        }
        let choice = ModelChoice::File(path.unwrap_or(name.clone().into()));
        self.cache.models.lock().insert(choice.clone(), model);
        self.taught_models.lock().insert(choice.clone(), TaughtFile { name, bytes }.into());
        Ok(choice)
    }

    pub fn taught_model(&self, choice: &ModelChoice) -> Option<Arc<TaughtFile>> {
        self.taught_models.lock().get(choice).cloned()
    }

    /// Has the next frame counted with `compiled`, whose new lists are put on the disk first.
    pub fn propose(&self, mut compiled: CompiledSettings) -> Result<()> {
        compiled.settings.engine.checksums = None;
        compiled.settings.engine.model_checksum = model_checksum(&compiled.settings);
        if self.run_file.lock().is_some() {
            for (path, colors) in compiled.taught.iter().filter(|(path, _)| !path.exists()) {
                write_new(path, color_list::to_csv(colors.iter().copied()).as_bytes())?;
            }
            let mut files = compiled.settings.input_files();
            files.retain(|path| !self.first_inputs.contains(path));
            compiled.settings.engine.checksums = checksums(files)?;
        }
        let mut latest = self.latest.lock();
        *latest = compiled.into();
        self.is_due.store(true, Ordering::Relaxed);
        self.was_changed.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// No more rows will be written, so later lists need no files.
    pub(crate) fn close(&self) {
        *self.run_file.lock() = None;
    }

    /// What was proposed since the last call. It costs one load if nothing was.
    pub(crate) fn take_proposed(&self) -> Option<Arc<CompiledSettings>> {
        let latest = self.is_due.load(Ordering::Relaxed).then(|| self.latest.lock())?;
        self.is_due.store(false, Ordering::Relaxed);
        Some(Arc::clone(&latest))
    }

    /// Notes a revision of the run file as the latest, unless the user has changed the settings.
    pub(crate) fn follow(&self, compiled: &Arc<CompiledSettings>) {
        let mut latest = self.latest.lock();
        if !self.was_changed.load(Ordering::Relaxed) {
            *latest = Arc::clone(compiled);
        }
    }
}

/// Notices for one plan. They are kept for the live view, and passed on to the run's listener.
fn notices_of_plan(run: &Notices) -> (Notices, KeptNotices) {
    let (run, kept) = (run.clone(), KeptNotices::default());
    let list = Arc::clone(&kept);
    let listener = Notices::new(move |notice| {
        list.lock().push(notice.clone());
        run.once(notice.of_settings());
    });
    (listener, kept)
}

fn first_frame_is_gone() -> Result<Frame> {
    Err(Error::settings("the source's first frame is gone: name a file"))
}
