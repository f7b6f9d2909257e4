//! Which outputs a run may write to although they hold something.

use std::path::{Path, PathBuf};

use super::{Arity, Settings, Value, Whole, is_on, is_ordinary_output, option_group};
use crate::error::Result;

/// Rises when a column of the logs, or a default of the settings, gets another meaning.
pub(crate) const RUN_FORMAT: u64 = 2;
/// How a run file starts.
pub(crate) const RUN_FILE_START: &str = "# Written by fluocount";

option_group! {
    /// What a run file says beyond its settings.
    struct RunRecord {
        "" {
            /// The version of the run's files. It is 1 for those of release 0.2 and before
            "format" "N" => format: Whole<1, RUN_FORMAT>,
            /// The run's outputs other than its count log, which `--resume` may write on
            "written" "PATH" => written: Paths,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Paths(Vec<PathBuf>);

impl Value for Paths {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        Ok(Self(vec![PathBuf::parse(text, base)?]))
    }

    fn store(&self) -> toml::Value {
        Vec::from_iter(self.0.iter().map(Value::store)).into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

#[derive(Clone)]
pub(crate) enum Replaceable {
    /// The path is that of a log which could be resumed instead.
    Nothing(Option<PathBuf>),
    /// `--resume` is given, but there is no run file at this path.
    Unresumable(PathBuf),
    All,
    /// Those of the run that is resumed.
    Own(Vec<PathBuf>),
}

impl Replaceable {
    /// `None` if `path` may be replaced. Otherwise the words that follow "choose another name".
    pub fn objection(&self, path: &Path) -> Option<String> {
        let is_it = |other: &PathBuf| {
            other.canonicalize().is_ok_and(|other| path.canonicalize().is_ok_and(|it| it == other))
        };
        Some(match self {
            Self::All => return None,
            Self::Own(paths) if paths.iter().any(is_it) => return None,
            Self::Own(_) => ", since it was not written by the run that is resumed. \
                             If it was, and the log has moved, move it along with the log"
                .into(),
            Self::Unresumable(run_file) => format!(
                ". To resume, put the run's settings back as {}: they show how it was counted",
                run_file.display()
            ),
            Self::Nothing(Some(log)) if is_it(log) => ", or give --resume or --overwrite".into(),
            Self::Nothing(_) => ", or give --overwrite".into(),
        })
    }
}

impl Settings {
    /// Whether they come from a run file of release 0.2 or before.
    pub(crate) fn are_of_older_run(&self) -> bool {
        self.record.format.is_some_and(|format| format.0 < RUN_FORMAT)
    }

    /// A run file spells out all that its run had found by itself.
    pub(crate) fn are_of_a_run(&self) -> bool {
        self.record.format.is_some()
    }

    pub(crate) fn replaceable(&self) -> Result<Replaceable> {
        let output = &self.output;
        let log = output.first_log().cloned();
        Ok(match output.earlier_run_file()? {
            Some(run_file) => {
                let others = Self::from_file(&run_file)?.written_paths();
                let beside = [log, Some(run_file), output.beside_log("run.json")];
                Replaceable::Own(beside.into_iter().flatten().chain(others).collect())
            }
            None if is_on(output.overwrite) => Replaceable::All,
            None if is_on(output.resume) => {
                Replaceable::Unresumable(output.beside_log("run.toml").unwrap_or_default())
            }
            None => Replaceable::Nothing(log.filter(|it| it.with_extension("run.toml").exists())),
        })
    }

    /// The outputs other than the count log, where the settings come from a run file.
    pub(crate) fn written_paths(&self) -> Vec<PathBuf> {
        self.record.written.clone().map_or(Vec::new(), |paths| paths.0)
    }

    /// The value of the run file's `written`.
    pub(crate) fn written(&self) -> Vec<String> {
        let output = &self.output;
        let files = output
            .files()
            .filter(|&path| is_ordinary_output(path) && Some(path) != output.first_log());
        files
            .chain(&output.save)
            .chain(&self.events.clips)
            .map(|path| output.seen_from_log(path))
            .collect()
    }
}
