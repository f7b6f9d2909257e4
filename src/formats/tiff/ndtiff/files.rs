//! Finds the stack files of one recording: `NAME_NDTiffStack.tif`, `NAME_NDTiffStack_1.tif` and so on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::formats::input::{InputFile, has_extension};
use crate::formats::tiff::json_notes::JsonNotes;

const MARK: &str = "NDTiffStack";
/// Follows the TIFF header.
const SIGNATURE: [u8; 4] = 483_729u32.to_le_bytes();
const SUMMARY_MARK: u32 = 2_355_492;
const MOST_JSON_BYTES: u32 = 64 << 20;

pub(super) fn is_stack(head: &[u8]) -> bool {
    head.starts_with(b"II*\0") && head.get(8..12) == Some(&SIGNATURE)
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let readable = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    std::fs::read_dir(readable)
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| folder.join(it.file_name()))
}

/// The stack files in a folder, whichever recording they belong to, sorted by name.
pub(super) fn stacks_in(folder: &Path) -> Vec<PathBuf> {
    let head = |path: &Path| InputFile::open(path)?.signature();
    let is_wanted = |path: &PathBuf| {
        has_extension(path, "tif tiff") && head(path).is_ok_and(|head| is_stack(&head))
    };
    let mut stacks = Vec::from_iter(paths_in(folder).filter(is_wanted));
    stacks.sort_unstable();
    stacks
}

/// What the names of a recording's files have in common, and which of them this is.
fn split(name: &str) -> (&str, u32) {
    let parts = || match name.strip_suffix(".tif")?.rsplit_once(MARK)? {
        (common, "") => Some((common, 0)),
        (common, number) => Some((common, number.strip_prefix('_')?.parse().ok()?)),
    };
    parts().unwrap_or((name, 0))
}

pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) struct StackFiles {
    pub folder: PathBuf,
    common: String,
    /// By the number in the name.
    pub paths: BTreeMap<u32, PathBuf>,
    /// Only one stays open, since a recording may have thousands.
    latest: Option<(u32, InputFile)>,
}

impl StackFiles {
    pub fn alone(path: &Path) -> Self {
        let name = name_of(path);
        let (common, number) = split(&name);
        Self {
            folder: path.parent().unwrap_or(path).to_owned(),
            common: common.into(),
            paths: BTreeMap::from([(number, path.to_owned())]),
            latest: None,
        }
    }

    /// This file, and those beside it that belong to the same recording.
    pub fn around(path: &Path) -> Self {
        let mut files = Self::alone(path);
        for other in paths_in(&files.folder.clone()) {
            files.admit(&name_of(&other));
        }
        files
    }

    /// Takes in a file by its name, and gives its number. `None` if it is not of this recording.
    pub fn admit(&mut self, name: &str) -> Option<u32> {
        let (_, number) = Some(split(name)).filter(|(common, _)| *common == self.common)?;
        self.paths.entry(number).or_insert_with(|| self.folder.join(name));
        Some(number)
    }

    /// Whether the numbers show that one of the files is not there.
    pub fn has_gap(&self) -> bool {
        self.paths.keys().zip(0..).any(|(&number, place)| number != place)
    }

    pub fn open(&mut self, number: u32) -> Result<InputFile> {
        if let Some((_, input)) = self.latest.as_ref().filter(|(own, _)| *own == number) {
            return Ok(input.clone());
        }
        let path = &self.paths[&number];
        let input = InputFile::open(path).map_err(|error| error.about(name_of(path)))?;
        self.latest = Some((number, input.clone()));
        Ok(input)
    }

    /// The JSON at this place in a file, which is empty if it cannot be read.
    pub fn notes(&mut self, number: u32, offset: u32, len: u32) -> JsonNotes {
        let len = len.min(MOST_JSON_BYTES).into();
        let bytes = self.open(number).and_then(|input| input.bytes(offset.into(), len));
        bytes.ok().and_then(|bytes| JsonNotes::parse(&bytes)).unwrap_or_default()
    }

    /// The notes on the whole recording, which each file begins with.
    pub fn summary(&mut self) -> JsonNotes {
        let numbers = Vec::from_iter(self.paths.keys().copied());
        let find = |number| {
            let head = self.open(number).ok()?.head(28).ok()?;
            let words = Vec::from_iter(head.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)));
            // Version 3 has one more word for its version than 2 has.
            let mark = (4..=5).find(|&at| words.get(at) == Some(&SUMMARY_MARK))?;
            Some(self.notes(number, 4 * (mark as u32 + 2), *words.get(mark + 1)?))
        };
        numbers.into_iter().find_map(find).unwrap_or_default()
    }
}
