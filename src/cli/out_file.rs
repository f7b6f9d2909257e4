//! The one file that `teach` or `report` writes.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, value_parser};

use crate::error::Result;
use crate::settings::Replaceable;
use crate::sink::{Claims, OutputFile, is_same_file};

/// `help` is that of `--out`.
pub(super) fn arguments(help: &'static str) -> [Arg; 2] {
    [
        Arg::new("out")
            .long("out")
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
            .help(help),
        Arg::new("overwrite")
            .long("overwrite")
            .action(ArgAction::SetTrue)
            .help("Replace that file if it exists"),
    ]
}

/// Checked and locked before the work, and left as it was unless the work succeeds.
pub(super) struct OutFile {
    claims: Claims,
    file: OutputFile,
}

impl OutFile {
    pub fn claim(matches: &ArgMatches, default: &Path, inputs: &[&PathBuf]) -> Result<Self> {
        let path = matches.get_one::<PathBuf>("out").map_or(default, PathBuf::as_path);
        let may_replace = matches.get_flag("overwrite");
        let mut claims =
            Claims::new(if may_replace { Replaceable::All } else { Replaceable::Nothing(None) });
        let is_input = |path: &Path| inputs.iter().any(|input| is_same_file(input, path));
        let file = claims.claim(path, is_input)?;
        Ok(Self { claims, file })
    }

    /// Gives the file's path, unless it is a stream.
    pub fn write(self, text: &str) -> Result<Option<PathBuf>> {
        self.file.replace(text)?;
        self.claims.keep();
        Ok(self.file.is_regular.then_some(self.file.path))
    }
}
