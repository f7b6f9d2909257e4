//! Opens a run's outputs so that nothing is lost: all are checked and locked before any is changed.

use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::platform::{FileIdentity, is_same_file, open_locked, open_stream, standard_output};
use crate::settings::{Replaceable, STANDARD_STREAM, is_ordinary_output};

/// An output that this run alone writes. Writes go to its end.
pub(crate) struct OutputFile {
    pub file: File,
    pub path: PathBuf,
    /// Whether it is a file of our own, rather than a pipe, a device or standard output.
    pub is_regular: bool,
    /// For a regular file: its absolute path, and what was there when it was opened.
    place: Option<(PathBuf, FileIdentity)>,
}

/// Closing the file would not release its lock while a forked process still has it open.
impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.is_regular {
            let _ = self.file.unlock();
        }
    }
}

impl OutputFile {
    pub(super) fn new(file: File, path: &Path, is_regular: bool) -> Self {
        let place = std::path::absolute(path).ok().zip(FileIdentity::of(path));
        Self { file, path: path.to_owned(), is_regular, place: place.filter(|_| is_regular) }
    }

    /// Whether another program has removed the file, or put another in its place.
    pub fn is_displaced(&self) -> bool {
        self.place.as_ref().is_some_and(|(path, own)| FileIdentity::of(path) != Some(*own))
    }

    pub fn failure(&self, why: std::io::Error) -> Error {
        self.error(&why).caused_by(why)
    }

    pub fn error(&self, why: impl Display) -> Error {
        cannot_write(&self.path, why)
    }

    pub fn len(&self) -> Result<u64> {
        Ok(self.file.metadata().map_err(|why| self.failure(why))?.len())
    }

    /// Keeps the first `len` bytes, and writes on from there.
    pub fn cut(&self, len: u64) -> Result<()> {
        if !self.is_regular {
            return Ok(());
        }
        let cut = self.file.set_len(len).and_then(|()| (&self.file).seek(SeekFrom::Start(len)));
        cut.map(drop).map_err(|why| self.failure(why))
    }

    /// Makes `text` all that the file holds.
    pub fn replace(&self, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
        if self.is_displaced() {
            return std::fs::write(&self.path, text).map_err(|why| self.failure(why));
        }
        self.cut(0)?;
        match (&self.file).write_all(text.as_ref()) {
            Err(why) if why.kind() != ErrorKind::BrokenPipe => Err(self.failure(why)),
            _ => Ok(()),
        }
    }
}

pub(crate) fn cannot_write(path: &Path, why: impl Display) -> Error {
    let is_stream = path == Path::new(STANDARD_STREAM);
    let name = if is_stream { Path::new("standard output") } else { path };
    Error::output(format!("cannot write {}: {why}", name.display()))
}

/// The outputs opened so far. Unless they are [kept](Self::keep), those that were created for
/// the run are removed again.
pub(crate) struct Claims {
    replaceable: Replaceable,
    claimed: Vec<PathBuf>,
    created: Vec<PathBuf>,
}

impl Claims {
    pub fn new(replaceable: Replaceable) -> Self {
        Self { replaceable, claimed: Vec::new(), created: Vec::new() }
    }

    /// Opens and locks an output, and leaves what it holds as it is.
    pub fn claim(&mut self, path: &Path, is_input: impl Fn(&Path) -> bool) -> Result<OutputFile> {
        let refuse = |why: &str| Err(Error::settings(format!("{} {why}", path.display())));
        let failed = |why: std::io::Error| cannot_write(path, &why).caused_by(why);
        let is_stream = path == Path::new(STANDARD_STREAM);
        let is_regular = is_ordinary_output(path);
        if self.claimed.iter().any(|other| {
            if is_regular { is_same_file(path, other) } else { is_stream && other == path }
        }) {
            return refuse("is given for two outputs");
        }
        self.claimed.push(path.to_owned());
        if !is_regular {
            let file = if is_stream { standard_output() } else { open_stream(path) };
            return Ok(OutputFile::new(file.map_err(failed)?, path, is_regular));
        }
        if is_input(path) {
            return refuse("is among the inputs, so it cannot be an output");
        }
        let (file, is_new) = match open_locked(path, true) {
            Err(why) if why.kind() == ErrorKind::AlreadyExists => {
                (open_locked(path, false).map_err(failed)?, false)
            }
            created => (created.map_err(failed)?, true),
        };
        let output = OutputFile::new(file, path, is_regular);
        if is_new {
            self.created.push(path.to_owned());
        } else if let Some(objection) = self.replaceable.objection(path)
            && output.len()? > 0
        {
            return refuse(&format!("exists: choose another name{objection}"));
        }
        Ok(output)
    }

    pub fn has_created(&self, path: &Path) -> bool {
        self.created.iter().any(|created| created == path)
    }

    pub fn keep(mut self) {
        self.created.clear();
    }
}

impl Drop for Claims {
    fn drop(&mut self) {
        for path in &self.created {
            let _ = std::fs::remove_file(path);
        }
    }
}
