//! What it takes to repeat a run: its resolved settings, and checksums of the files they name.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::settings::{Checksums, Settings};

pub(super) struct Provenance(toml::Table);

impl Provenance {
    pub fn of(settings: &Settings) -> Result<Self> {
        // A list that came through a pipe cannot be read a second time.
        let files = settings.input_files().into_iter().filter(|path| path.is_file());
        let sums =
            files.map(|path| Ok((path.clone(), sha256(&path)?))).collect::<Result<Vec<_>>>()?;
        let mut settings = settings.clone();
        settings.engine.checksums = (!sums.is_empty()).then_some(Checksums(sums));
        Ok(Self(settings.resolved()))
    }

    pub fn table(&self) -> &toml::Table {
        &self.0
    }

    /// A pipeline file that repeats the run.
    pub fn to_toml(&self) -> String {
        let (version, table) = (env!("CARGO_PKG_VERSION"), &self.0);
        format!(
            "# Written by fluocount {version}. `fluocount run -p THIS_FILE` repeats the run.\n{table}"
        )
    }

    pub fn to_json(&self) -> Value {
        json!(self.0)
    }
}

/// Refuses to repeat a run if a file that it used has changed since.
pub(super) fn check_inputs(settings: &Settings) -> Result<()> {
    let used = settings.input_files();
    for (path, expected) in settings.engine.checksums.iter().flat_map(|list| &list.0) {
        if used.iter().any(|file| crate::sink::is_same_file(file, path))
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
