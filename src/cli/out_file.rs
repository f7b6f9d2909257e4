//! The one file that `teach`, `report` or `summarize` writes.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, value_parser};

use crate::error::Result;
use crate::platform::{copy_owner, is_same_file, survive_file_size_limit};
use crate::settings::Replaceable;
use crate::sink::{Claims, OutputFile, cannot_write};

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
    file: OutputFile,
    /// Dropped last, since Windows removes no file that is open.
    claims: Claims,
}

impl OutFile {
    pub fn claim(matches: &ArgMatches, default: &Path, inputs: &[&PathBuf]) -> Result<Self> {
        let path = matches.get_one::<PathBuf>("out").map_or(default, PathBuf::as_path);
        let may_replace = matches.get_flag("overwrite");
        let mut claims =
            Claims::new(if may_replace { Replaceable::All } else { Replaceable::Nothing(None) });
        let is_input = |path: &Path| inputs.iter().any(|input| is_same_file(input, path));
        let file = claims.claim(path, is_input)?;
        Ok(Self { file, claims })
    }

    /// Gives the file's path, unless it is a stream.
    pub fn write(self, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<Option<PathBuf>> {
        // So that the temporary file is removed again.
        survive_file_size_limit();
        let path = self.file.is_regular.then(|| self.file.path.clone());
        match &path {
            Some(path) => replace_whole(path, self.file, text.as_ref())
                .map_err(|why| cannot_write(path, &why).caused_by(why))?,
            None => self.file.replace(text)?,
        }
        self.claims.keep();
        Ok(path)
    }
}

/// Writes a file beside `old`, and gives it the name only once it is whole.
fn replace_whole(path: &Path, old: OutputFile, bytes: &[u8]) -> io::Result<()> {
    let (target, metadata) = (path.canonicalize()?, old.file.metadata()?);
    let folder = target.parent().unwrap_or(&target);
    let new = tempfile::Builder::new().prefix(".fluocount").tempfile_in(folder).map_err(|why| {
        io::Error::other(format!("cannot make a new file in {}: {}", folder.display(), why.kind()))
    })?;
    let mut file = new.as_file();
    // Some file systems have no owners or permissions.
    let _ = copy_owner(&metadata, file);
    let _ = file.set_permissions(metadata.permissions());
    file.write_all(bytes)?;
    file.sync_all()?;
    // Windows replaces no file that is open.
    drop(old);
    new.persist(target)?;
    Ok(())
}
