//! Turns files, folders and globs into a list of files. A folder that is one recording, such as
//! OME-Zarr, is listed as a file is, and never entered.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::options::FileOptions;
use super::pairing::words;
use crate::error::{Error, Result};
use crate::formats::{self, io_fault};
use crate::notice::notice;
use crate::platform::{FileIdentity, NAMES_HAVE_CASE};

/// Files that acquisition software and operating systems leave beside images, or are still writing.
const SIDECAR_EXTENSIONS: &str = "bak crdownload csv db filepart hlog htd html index ini json \
    jsonl lifext log md nd ome part partial swp temp tmp toml tsv txt xml";

/// The files that `paths` stand for: each folder and glob in natural order, and the rest as given.
pub(crate) fn list_files(paths: &[PathBuf], options: &FileOptions) -> Result<Vec<PathBuf>> {
    let notices = &options.read.notices;
    let save_folder = options.save_folder.as_ref().and_then(|folder| folder.canonicalize().ok());
    let mut listing =
        Listing { is_recursive: options.is_recursive, save_folder, ..Listing::default() };
    for path in paths {
        listing.visited.clear();
        let before = listing.files.len();
        let added = match path.symlink_metadata() {
            Ok(_) if path.is_dir() => listing.add_folder(path),
            // A shell's `*` names the files beside the images too.
            Ok(_) if paths.len() > 1 && is_sidecar(path) => {
                listing.left_out.push(path.clone());
                continue;
            }
            Ok(_) => {
                listing.files.push(path.clone());
                continue;
            }
            Err(_) if has_wildcards(path.as_os_str()) => listing.add_matches(path),
            Err(error) => Err(io_fault(error)),
        };
        added.map_err(|error| error.about(path.display()))?;
        if listing.files.len() == before {
            return Err(listing.nothing_found().about(path.display()));
        }
    }
    if listing.files.is_empty() {
        return Err(listing.nothing_found());
    }
    if listing.is_recursive && !listing.has_read_folder {
        return Err(Error::settings("--recursive needs a folder, and the source names only files"));
    }
    if !listing.not_entered.is_empty() {
        notices.once(notice!(
            "left out, as folders that links lead to twice or that --save writes: {}",
            some_of(&listing.not_entered)
        ));
    }
    if !listing.left_out.is_empty() {
        notices.once(format!("left out, as not images: {}", some_of(&listing.left_out)));
    }
    if !listing.folders.is_empty() {
        notices.once(notice!(
            "left out, as folders in a folder: {} (--recursive reads them)",
            some_of(&listing.folders)
        ));
    }
    options
        .labels
        .iter()
        .try_fold(listing.files, |files, labels| without_labels(files, labels, options))
}

/// The files that `--labels` names.
pub(super) fn list_labels(path: &Path, options: &FileOptions) -> Result<Vec<PathBuf>> {
    let options = FileOptions {
        is_recursive: options.is_recursive && path.is_dir(),
        ..FileOptions::default()
    };
    list_files(&[path.to_owned()], &options).map_err(|why| Error::settings(why).about("--labels"))
}

/// Splits files that are both images and labels: one whose name holds another's is that one's labels.
fn named_after_others(files: &[PathBuf]) -> Vec<bool> {
    let names = HashSet::<_>::from_iter(files.iter().map(|it| words(it)));
    let holds_another =
        |own: Vec<String>| (1..own.len()).any(|len| own.windows(len).any(|it| names.contains(it)));
    files.iter().map(|it| holds_another(words(it))).collect()
}

/// The source's files, without the label images among them.
fn without_labels(
    files: Vec<PathBuf>,
    labels: &Path,
    options: &FileOptions,
) -> Result<Vec<PathBuf>> {
    let labels = HashSet::<_>::from_iter(
        list_labels(labels, options)?.iter().filter_map(|it| FileIdentity::of(it)),
    );
    let mut is_label = Vec::from_iter(
        files.iter().map(|it| FileIdentity::of(it).is_some_and(|it| labels.contains(&it))),
    );
    if !is_label.contains(&false) {
        is_label = named_after_others(&files);
    }
    Ok(files
        .into_iter()
        .zip(is_label)
        .filter_map(|(file, is_label)| (!is_label).then_some(file))
        .collect())
}

/// Whether a folder's listing takes this file. One with an image's name is taken whatever it
/// holds, so that a damaged frame is accounted for; any other, if it holds an image.
pub(crate) fn is_candidate(path: &Path) -> bool {
    !path.is_dir() && is_frame_file(path)
}

fn is_frame_file(path: &Path) -> bool {
    let holds_image = || formats::format_of(path).is_some();
    !is_hidden(path) && !is_sidecar(path) && (formats::has_image_extension(path) || holds_image())
}

pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_sidecar(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    formats::has_extension(path, SIDECAR_EXTENSIONS)
        || name.starts_with(b"._")
        || name.ends_with(b"~")
        || name == b".DS_Store"
}

#[derive(Default)]
struct Listing {
    is_recursive: bool,
    save_folder: Option<PathBuf>,
    has_read_folder: bool,
    /// The canonical paths of the folders read for the current argument.
    visited: HashSet<PathBuf>,
    not_entered: Vec<PathBuf>,
    files: Vec<PathBuf>,
    left_out: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Listing {
    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        self.has_read_folder = true;
        if formats::is_dataset_folder(folder) {
            self.files.push(folder.to_owned());
            return Ok(());
        }
        if self.is_recursive {
            self.visited.extend(folder.canonicalize());
        }
        for FolderEntry { path, is_folder } in entries(folder)? {
            match is_folder {
                true if self.is_recursive => self.add_inner_folder(path)?,
                true if formats::is_dataset_folder(&path) => self.files.push(path),
                true => self.folders.push(path),
                false => self.add_file(path),
            }
        }
        Ok(())
    }

    /// Follows links, but to no folder twice, and to none that holds the link or the source.
    fn add_inner_folder(&mut self, folder: PathBuf) -> Result<()> {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let real = folder.canonicalize().map_err(|error| io_fault(error).about(&name))?;
        let leads_back = || self.visited.iter().any(|it| it.starts_with(&real));
        if self.visited.contains(&real)
            || self.save_folder.as_ref() == Some(&real)
            || folder.is_symlink() && leads_back()
        {
            self.not_entered.push(folder);
            return Ok(());
        }
        self.add_folder(&folder).map_err(|error| error.about(name))
    }

    fn add_file(&mut self, path: PathBuf) {
        if is_frame_file(&path) { self.files.push(path) } else { self.left_out.push(path) }
    }

    fn add_matches(&mut self, pattern: &Path) -> Result<()> {
        let mut found = vec![FolderEntry { path: PathBuf::new(), is_folder: true }];
        for part in pattern.components() {
            let mut deeper = Vec::new();
            for folder in found.iter().filter(|entry| entry.is_folder) {
                add_matching(&folder.path, part, &mut deeper)?;
            }
            found = deeper;
        }
        if found.is_empty() {
            return Err(Error::input("no file matches this pattern"));
        }
        let datasets =
            found.iter().filter(|it| it.is_folder && formats::is_dataset_folder(&it.path));
        let datasets: HashSet<_> = datasets.map(|entry| entry.path.clone()).collect();
        // `**/*` matches both a recording's folder and its parts.
        found.retain(|entry| !entry.path.ancestors().skip(1).any(|it| datasets.contains(it)));
        // `run/*` beside a folder of masks means the files; `plate*` with only folders means those.
        let has_images = !datasets.is_empty()
            || found.iter().any(|entry| !entry.is_folder && is_frame_file(&entry.path));
        for FolderEntry { path, is_folder } in found {
            match is_folder {
                true if self.is_recursive => self.add_inner_folder(path)?,
                true if has_images && !datasets.contains(&path) => self.folders.push(path),
                true => self.add_folder(&path)?,
                false => self.add_file(path),
            }
        }
        Ok(())
    }

    fn nothing_found(&self) -> Error {
        let others: Vec<_> = self.folders.iter().chain(&self.left_out).cloned().collect();
        match others.is_empty() {
            true => Error::input("there are no images here"),
            false => {
                let advice =
                    if self.folders.is_empty() { "" } else { "; --recursive reads folders" };
                Error::input(format!("there are no images here, only {}{advice}", some_of(&others)))
            }
        }
    }
}

struct FolderEntry {
    path: PathBuf,
    is_folder: bool,
}

/// What is in a folder, in natural order and without hidden files. No file is opened for this.
fn entries(folder: &Path) -> Result<Vec<FolderEntry>> {
    let readable = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let mut named = Vec::new();
    for entry in std::fs::read_dir(readable).map_err(io_fault)? {
        let entry = entry.map_err(io_fault)?;
        let path = folder.join(entry.file_name());
        let kind = entry.file_type().map_err(io_fault)?;
        let is_folder = kind.is_dir() || kind.is_symlink() && path.is_dir();
        if !is_hidden(&path) {
            let name = entry.file_name().to_string_lossy().into_owned();
            named.push((name, FolderEntry { path, is_folder }));
        }
    }
    named.sort_unstable_by(|(a_name, a), (b_name, b)| {
        alphanumeric_sort::compare_str(a_name, b_name).then_with(|| a.path.cmp(&b.path))
    });
    Ok(named.into_iter().map(|(_, entry)| entry).collect())
}

fn has_wildcards(text: &OsStr) -> bool {
    text.as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

/// Adds what one part of a pattern matches in `folder`. A name that exists is no pattern.
fn add_matching(folder: &Path, part: Component<'_>, found: &mut Vec<FolderEntry>) -> Result<()> {
    let literal = folder.join(part);
    if let Component::Prefix(_) = part {
        // A drive or a share is a folder only together with the `\` after it.
        found.push(FolderEntry { is_folder: true, path: literal });
    } else if literal.symlink_metadata().is_ok() {
        found.push(FolderEntry { is_folder: literal.is_dir(), path: literal });
    } else if part.as_os_str() == "**" {
        found.push(FolderEntry { path: folder.to_owned(), is_folder: true });
        // Links are not followed, since they can lead in a circle.
        for inner in entries(folder)?.iter().filter(|it| it.is_folder && !it.path.is_symlink()) {
            add_matching(&inner.path, part, found)?;
        }
    } else if has_wildcards(part.as_os_str()) {
        let pattern = Pattern::new(&part.as_os_str().to_string_lossy()).map_err(|error| {
            Error::input(format!("no such file, and not a valid pattern: {}", error.msg))
        })?;
        found.extend(entries(folder)?.into_iter().filter(|entry| {
            let name = entry.path.file_name().unwrap_or_default().to_string_lossy();
            pattern.matches_with(
                &name,
                MatchOptions { case_sensitive: NAMES_HAVE_CASE, ..Default::default() },
            )
        }));
    }
    Ok(())
}

/// The first few names, and how many more there are.
pub(crate) fn some_of(paths: &[PathBuf]) -> String {
    const SHOWN: usize = 3;
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let names = paths.iter().take(SHOWN).map(name).collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(SHOWN) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}
