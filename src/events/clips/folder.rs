//! The folder of `--clips`, and what becomes of the clips that are in it already.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::platform::lock_folder;
use crate::settings::Replaceable;

pub(in crate::events) struct ClipFolder {
    path: PathBuf,
    /// Keeps other runs out. `None` until the folder exists.
    lock: Option<File>,
    /// The clips in it, with their events' frames.
    earlier: Vec<(u64, PathBuf)>,
    /// A resumed camera cannot give the frames of a clip again, even if their rows were lost.
    keeps_all: bool,
}

/// Closing the folder would not release its lock while a forked process still has it open.
impl Drop for ClipFolder {
    fn drop(&mut self) {
        let _ = self.lock.as_ref().map(File::unlock);
    }
}

/// What a run may do in its folder of clips.
pub(crate) struct FolderRules<'a> {
    pub replaceable: &'a Replaceable,
    /// Says whether the run reads a file.
    pub is_input: &'a dyn Fn(&Path) -> bool,
    /// Whether all earlier clips stay, since their frames will not come again.
    pub keeps_all: bool,
}

impl ClipFolder {
    /// Changes nothing.
    pub fn claim(
        path: &Path,
        &FolderRules { replaceable, is_input, keeps_all }: &FolderRules<'_>,
    ) -> Result<Self> {
        let refuse = |why: &str| Err(Error::settings(format!("--clips {} {why}", path.display())));
        let mut folder = Self { path: path.to_owned(), lock: None, earlier: Vec::new(), keeps_all };
        if path.is_dir() {
            folder.lock()?;
            folder.earlier = list(path).map_err(|why| folder.failure(why))?;
        } else if path.exists() {
            return refuse("is not a folder");
        }
        if is_input(&path.join(name(0, 1))) || folder.earlier.iter().any(|(_, clip)| is_input(clip))
        {
            return refuse("would put clips among the inputs");
        }
        if !folder.earlier.is_empty()
            && let Some(objection) = replaceable.objection(path)
        {
            return refuse(&format!("holds clips already: choose another folder{objection}"));
        }
        Ok(folder)
    }

    fn lock(&mut self) -> Result<()> {
        self.lock = Some(lock_folder(&self.path).map_err(|why| self.failure(why))?);
        Ok(())
    }

    /// Makes the folder, and removes the clips of frames that are about to be counted anew.
    pub fn make_ready(&mut self, first_new_frame: u64) -> Result<()> {
        if self.lock.is_none() {
            fs::create_dir_all(&self.path).map_err(|why| self.failure(why))?;
            self.lock()?;
        }
        // The first event may be hours away, which is too late to learn that it cannot be kept.
        tempfile::tempfile_in(&self.path).map_err(|why| self.failure(why))?;
        let unlogged =
            Vec::from_iter(self.earlier.extract_if(.., |(event, _)| *event >= first_new_frame));
        let mut stale = unlogged.iter().filter(|_| !self.keeps_all);
        stale.try_for_each(|(_, clip)| fs::remove_file(clip)).map_err(|why| self.failure(why))
    }

    /// How many of the events in the log have a clip from before the run was resumed.
    pub fn earlier_clips(&self) -> u64 {
        self.earlier.chunk_by(|a, b| a.0 == b.0).count() as u64
    }

    /// Never replaces a file.
    pub fn create(&self, event: u64) -> Result<(File, PathBuf)> {
        let mut attempt = 1;
        loop {
            let path = self.path.join(name(event, attempt));
            match File::create_new(&path) {
                Err(why) if why.kind() == ErrorKind::AlreadyExists => attempt += 1,
                created => return Ok((created.map_err(|why| self.failure(why))?, path)),
            }
        }
    }

    fn failure(&self, why: impl std::fmt::Display) -> Error {
        Error::output(format!("cannot write clips in {}: {why}", self.path.display()))
    }
}

fn name(event: u64, attempt: u32) -> String {
    match attempt {
        1 => format!("clip_{event:06}.tif"),
        _ => format!("clip_{event:06}_{attempt}.tif"),
    }
}

/// `None` for any name that [`name`] does not give.
fn event_of(file_name: &str) -> Option<u64> {
    let numbers = file_name.strip_prefix("clip_")?.strip_suffix(".tif")?;
    let (event, attempt) = numbers.split_once('_').unwrap_or((numbers, "1"));
    event
        .parse()
        .ok()
        .filter(|&event| attempt.parse().is_ok_and(|attempt| name(event, attempt) == file_name))
}

/// In the order of their events.
fn list(folder: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    let mut clips = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        clips.extend(
            entry.file_name().to_str().and_then(event_of).map(|event| (event, entry.path())),
        );
    }
    clips.sort();
    Ok(clips)
}
