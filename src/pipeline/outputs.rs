//! Opens the files that a run writes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::provenance::Provenance;
use super::recorder::Recorder;
use super::summary::Summary;
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::settings::{Settings, SourceName};
use crate::sink::{
    Claims, CountLog, Format, IntervalLog, ObjectLog, ObjectSchema, OutputFile, Schema, Sink,
    is_same_file,
};
use crate::source::{SourceInfo, files};

pub(super) struct Outputs {
    pub sinks: Vec<Box<dyn Sink>>,
    pub hlog: Option<IntervalLog>,
    pub recorder: Option<Recorder>,
    pub summaries: SummaryFiles,
}

pub(super) struct SummaryFiles(Vec<OutputFile>);

impl SummaryFiles {
    pub fn write(&self, summary: &Summary) -> Result<()> {
        let text = summary.to_json();
        // Collected first, so that one file's failure does not cost the others.
        self.0.iter().map(|file| file.replace(&text)).collect::<Vec<_>>().into_iter().collect()
    }
}

impl Outputs {
    /// Changes no file unless all can be written.
    pub fn open(
        settings: &Settings,
        source: &SourceInfo,
        plan: &Plan,
        provenance: &Provenance,
        images: Option<&Path>,
    ) -> Result<Self> {
        let wanted = &settings.output;
        let is_input = |path: &Path| is_input(settings, path);
        if let Some(folder) = images.filter(|folder| is_input(&folder.join("mask_000000.png"))) {
            let folder = folder.display();
            return Err(Error::settings(format!(
                "--save {folder} would put images among the inputs"
            )));
        }
        let mut claims = Claims::new(&is_input, wanted.may_replace());
        let mut claim =
            |path: &Option<PathBuf>| path.as_deref().map(|path| claims.claim(path)).transpose();
        let (csv, jsonl) = (claim(&wanted.csv)?, claim(&wanted.jsonl)?);
        let objects = claim(&wanted.objects_csv)?;
        let log = [&csv, &jsonl].into_iter().flatten().find(|log| log.is_regular);
        let beside_log = |extension| log.map(|log| log.path.with_extension(extension));
        let run_toml = claim(&beside_log("run.toml"))?;
        let run_json =
            claim(&beside_log("run.json").filter(|path| Some(path) != wanted.summary.as_ref()))?;
        let (summary, hlog, record) =
            (claim(&wanted.summary)?, claim(&wanted.hlog)?, claim(&wanted.record)?);
        if record.as_ref().is_some_and(|record| !record.is_regular) {
            return Err(Error::settings("--record needs an ordinary file"));
        }
        if let Some(folder) = images {
            std::fs::create_dir_all(folder)
                .map_err(|why| Error::output(format!("cannot make {}: {why}", folder.display())))?;
        }
        claims.keep();

        for file in
            [&csv, &jsonl, &objects, &run_json, &summary, &hlog, &record].into_iter().flatten()
        {
            file.cut(0)?;
        }
        run_toml.map(|file| file.replace(&provenance.to_toml())).transpose()?;
        let schema = Arc::new(Schema::new(&source.columns, record.is_some()));
        let mut sinks: Vec<Box<dyn Sink>> = Vec::new();
        // Objects go first, so that a frame in the count log has all of its objects written.
        if let Some(file) = objects {
            let is_calibrated = plan.pixel_size(source.layout.as_ref()).is_some();
            sinks.push(Box::new(ObjectLog::new(file, ObjectSchema::new(is_calibrated))?));
        }
        for (file, format) in [(csv, Format::Csv), (jsonl, Format::JsonLines)] {
            if let Some(file) = file {
                sinks.push(Box::new(CountLog::new(file, Arc::clone(&schema), format)?));
            }
        }
        Ok(Self {
            sinks,
            hlog: hlog.map(IntervalLog::new).transpose()?,
            recorder: record.map(Recorder::start).transpose()?,
            summaries: SummaryFiles(run_json.into_iter().chain(summary).collect()),
        })
    }
}

/// Whether the run reads `path`, or would if it existed.
fn is_input(settings: &Settings, path: &Path) -> bool {
    let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
    let is_source = |source: &Path| {
        if source.exists() {
            return is_same_file(source, path)
                || (is_same_file(source, folder) && files::is_candidate(path));
        }
        let matches = source.to_str().and_then(|pattern| glob::glob(pattern).ok());
        matches.into_iter().flatten().flatten().any(|found| is_same_file(&found, path))
    };
    let mut sources = settings.source.names.iter().flat_map(|names| &names.0);
    sources.any(|name| matches!(name, SourceName::Path(source) if is_source(source)))
        || settings
            .input_files()
            .iter()
            .chain(&settings.file)
            .any(|input| is_same_file(input, path))
}
