//! Keeps what an output holds when the file itself is about to be lost.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Seek};
use std::path::Path;

use super::claim::OutputFile;
use crate::error::Result;

/// What is said of an output that did not stay as the run wrote it.
pub(crate) const DISTURBED: &str =
    "was removed, replaced or changed by another program during the run";

/// A copy of the file that has no name, so that no other program can touch it. It lies in the same
/// folder, since the temporary folder may be in memory, and is gone when it is dropped.
pub(super) fn spare_copy(output: &OutputFile) -> io::Result<File> {
    let path = output.path.canonicalize()?;
    let spare = tempfile::tempfile_in(path.parent().unwrap_or(&path))?;
    copy_all(&output.file, &spare).map(|()| spare)
}

/// Copies `contents` to a new file, such as `counts.rescued.csv` for `counts.csv`. That is in the
/// temporary folder if the output's own folder is gone or full.
pub(crate) fn rescue(output: &OutputFile, contents: &File) -> Result<OutputFile> {
    let elsewhere = std::env::temp_dir().join(output.path.file_name().unwrap_or_default());
    let copy = copy_beside(&output.path, contents).or_else(|_| copy_beside(&elsewhere, contents));
    copy.map_err(|why| {
        output.error(format_args!("no copy of it can be kept: {why}")).caused_by(why)
    })
}

/// Writes a removed file again under its own name. One that was replaced is left alone.
pub(crate) fn put_back(output: &OutputFile) -> Result<()> {
    let copy = output.is_displaced().then(|| File::create_new(&output.path).ok()).flatten();
    copy.map_or(Ok(()), |copy| copy_all(&output.file, &copy)).map_err(|why| output.failure(why))
}

fn copy_beside(path: &Path, contents: &File) -> io::Result<OutputFile> {
    let extension = path.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
    for number in 1..1000 {
        let number = if number == 1 { String::new() } else { number.to_string() };
        let path = path.with_extension(format!("rescued{number}{extension}"));
        let file = match OpenOptions::new().read(true).write(true).create_new(true).open(&path) {
            Err(why) if why.kind() == ErrorKind::AlreadyExists => continue,
            opened => opened?,
        };
        if let Err(why) = copy_all(contents, &file).and_then(|()| file.sync_data()) {
            let _ = std::fs::remove_file(&path);
            return Err(why);
        }
        return Ok(OutputFile::new(file, &path, true));
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// Leaves both files at their ends.
fn copy_all(mut from: &File, mut to: &File) -> io::Result<()> {
    from.rewind()?;
    io::copy(&mut from, &mut to).map(drop)
}
