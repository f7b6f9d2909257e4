//! What it takes to repeat a run: its resolved settings, and checksums of the files they name.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::count::plan::model::{built_in_checksum, is_former};
use crate::error::{Error, Result};
use crate::settings::{
    Channel, Checksums, ModelChoice, RUN_FILE_START, RUN_FORMAT, Settings, Value as _, stored_path,
};

const REVISION: &str = "revision";

#[derive(Debug, Clone)]
pub(crate) struct Provenance {
    settings: toml::Table,
    written: Vec<String>,
}

impl Provenance {
    pub fn of(settings: &Settings) -> Result<Self> {
        let mut settings = settings.clone();
        settings.engine.checksums = checksums(settings.input_files())?;
        settings.engine.model_checksum = model_checksum(&settings);
        for revision in settings.revisions.iter_mut().flatten() {
            revision.settings.engine.model_checksum = model_checksum(&revision.settings);
        }
        Ok(Self { settings: settings.resolved(), written: settings.written() })
    }

    /// With this channel for each class that left its own to the built-in model.
    pub fn with_channel(&self, channel: &Channel) -> Self {
        let (mut provenance, built_in) = (self.clone(), ModelChoice::Nuclei.store());
        let fill = |table: &mut toml::Table| {
            if table.get("model") == Some(&built_in) {
                table.entry("channel").or_insert(channel.store());
            }
        };
        fill(&mut provenance.settings);
        let classes = provenance.settings.get_mut("class").and_then(toml::Value::as_table_mut);
        classes.into_iter().flatten().filter_map(|(_, it)| it.as_table_mut()).for_each(fill);
        provenance
    }

    pub fn table(&self) -> &toml::Table {
        &self.settings
    }

    /// A pipeline file that repeats the run, in parts: its start, and then each revision.
    pub fn to_toml(&self, run_file: &Path) -> Vec<String> {
        let (version, mut table) = (env!("CARGO_PKG_VERSION"), self.settings.clone());
        table.insert("format".into(), (RUN_FORMAT as i64).into());
        if !self.written.is_empty() {
            table.insert("written".into(), self.written.clone().into());
        }
        let revisions = table.get_mut(REVISION).and_then(toml::Value::as_table_mut);
        let revisions = revisions.map(std::mem::take).into_iter().flatten().zip(1..);
        let start = format!(
            "{RUN_FILE_START} {version}. `fluocount run -p THIS_FILE` repeats the run.\n{table}"
        );
        let revisions =
            revisions.map(|((_, table), number)| revision_toml(number, table, run_file));
        std::iter::once(start).chain(revisions).collect()
    }

    /// With `new_revisions` in place of all from the first one's number on.
    pub fn to_json(&self, new_revisions: &[(usize, toml::Table)]) -> Value {
        let mut settings = json!(self.settings);
        if let Some(revisions) = settings.get_mut(REVISION).and_then(Value::as_object_mut) {
            let kept = new_revisions.first().map_or(usize::MAX, |(number, _)| number - 1);
            let new =
                new_revisions.iter().map(|(number, table)| (number.to_string(), json!(table)));
            *revisions = std::mem::take(revisions).into_iter().take(kept).chain(new).collect();
        }
        settings
    }
}

/// The text that a revision adds to a run file.
pub(crate) fn revision_toml(
    number: usize,
    table: impl Into<toml::Value>,
    run_file: &Path,
) -> String {
    let (mut table, run_file) = (table.into(), stored_path(run_file));
    let folder = run_file.trim_end_matches(|letter| !std::path::is_separator(letter));
    make_taught_files_relative(&mut table, folder);
    let under = |key: String, value| toml::Table::from_iter([(key, value)]);
    format!("\n{}", under(REVISION.into(), under(number.to_string(), table).into()))
}

/// Taught colour lists and models are outputs of the run, and so move with its run file.
fn make_taught_files_relative(value: &mut toml::Value, folder: &str) {
    let within = |value| make_taught_files_relative(value, folder);
    match value {
        toml::Value::Table(table) => table.iter_mut().map(|(_, value)| value).for_each(within),
        toml::Value::Array(values) => values.iter_mut().for_each(within),
        toml::Value::String(path) => {
            if let Some(name) = path.strip_prefix(folder).filter(|it| it.contains(".run.")) {
                *path = name.to_owned();
            }
        }
        _ => {}
    }
}

pub(crate) fn checksums(files: Vec<PathBuf>) -> Result<Option<Checksums>> {
    // A list that came through a pipe cannot be read a second time.
    let files = files.into_iter().filter(|path| path.is_file());
    let sums = files.map(|path| Ok((path.clone(), sha256(&path)?))).collect::<Result<Vec<_>>>()?;
    Ok((!sums.is_empty()).then_some(Checksums(sums)))
}

/// Of the built-in models, if any is used. A model's file is among the others.
pub(crate) fn model_checksum(settings: &Settings) -> Option<String> {
    let used = settings.built_in_models();
    (!used.is_empty()).then(|| built_in_checksum(&used))
}

/// Refuses to repeat a run if a file that it used has changed since.
pub(crate) fn check_inputs(settings: &Settings) -> Result<()> {
    if let (Some(own), Some(expected)) = (model_checksum(settings), &settings.engine.model_checksum)
        && !is_former(Some(expected))
        && !own.eq_ignore_ascii_case(expected)
    {
        return Err(Error::settings(
            "the built-in model is not the one that these settings were run with: \
             give that release's file with --model, or remove the pipeline file's `model-sha256`",
        ));
    }
    let used = settings.input_files();
    for (path, expected) in settings.engine.checksums.iter().flat_map(|list| &list.0) {
        if used.iter().any(|file| crate::platform::is_same_file(file, path))
            && sha256(path)? != *expected
        {
            return Err(Error::settings(format!(
                "{} has changed since its checksum was taken: \
                 restore it, or remove it from the pipeline file's `sha256`",
                path.display()
            )));
        }
    }
    Ok(())
}

fn sha256(path: &Path) -> Result<String> {
    let mut hash = Sha256::new();
    std::fs::File::open(path)
        .and_then(|mut file| std::io::copy(&mut file, &mut hash))
        .map_err(|why| Error::settings(why).about(path.display()))?;
    Ok(format!("{:x}", hash.finalize()))
}
