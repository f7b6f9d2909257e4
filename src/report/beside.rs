//! The files that a run leaves beside its count log. A report can do without any of them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::revisions::{self, Change};
use crate::settings::{Settings, named_path};
use crate::text::read_text;

const MOST_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct SideFiles {
    /// Null if there is none.
    pub summary: Value,
    /// The text of the run file.
    pub settings: Option<String>,
    /// The same as settings, if this version can read them.
    pub run: Option<Settings>,
    pub changes: Vec<Change>,
    pub files: Vec<PathBuf>,
}

impl SideFiles {
    pub fn read(log: &Path, remarks: &mut Vec<String>) -> Self {
        let mut beside = Self::default();
        let run_file = log.with_extension("run.toml");
        // One that a later version wrote is still shown as text.
        if let Ok(settings) = Settings::from_file(&run_file) {
            beside.changes = revisions::changes(&settings);
            let revised = settings.revisions.iter().flatten().map(|revision| &revision.settings);
            beside.files.extend(revised.chain([&settings]).flat_map(Settings::input_files));
            beside.run = Some(settings);
        }
        match beside.text(run_file) {
            Ok(text) => beside.settings = Some(text),
            Err(why) => remarks.push(format!("{why}, so the settings are not shown")),
        }
        let path = log.with_extension("run.json");
        let parse = |text: String| {
            serde_json::from_str(&text).map_err(|why| format!("{}: {why}", path.display()))
        };
        match beside.text(path.clone()).and_then(parse) {
            Ok(summary) => beside.summary = summary,
            Err(why) => remarks.push(format!("{why}, so the run's summary is not shown")),
        }
        beside
    }

    fn text(&mut self, path: PathBuf) -> Result<String, String> {
        self.files.push(path.clone());
        match read_text(&path, MOST_BYTES) {
            Err(_) if !path.exists() => Err(format!("there is no {}", path.display())),
            Err(why) => Err(why.to_string()),
            Ok(text) if text.is_empty() => {
                Err(format!("{} is empty, as the run is going on or was killed", path.display()))
            }
            Ok(text) => Ok(text),
        }
    }

    /// The log that the summary names under `key`, if it is still there.
    pub fn other_log(&self, key: &str, log: &Path, remarks: &mut Vec<String>) -> Option<PathBuf> {
        let path = named_path(self.summary[key].as_str()?, log.parent()?);
        if !path.is_file() {
            let (kind, option) = (key.trim_end_matches("s_csv"), key.replace('_', "-"));
            remarks.push(format!(
                "the {kind} log {} is gone: name it with --{option}",
                path.display()
            ));
            return None;
        }
        Some(path)
    }
}
