//! Tells which files a run reads, so that no output takes the place of one.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::platform::{FileIdentity, is_same_file, standard_input_identity};
use crate::settings::{Settings, SourceName};
use crate::source::{self, files};

pub(super) struct Inputs<'a> {
    settings: &'a Settings,
    /// Made only if an output exists already, since listing a large folder takes a while.
    existing: OnceCell<HashSet<FileIdentity>>,
}

impl<'a> Inputs<'a> {
    pub fn of(settings: &'a Settings) -> Self {
        Self { settings, existing: OnceCell::new() }
    }

    /// Whether the run reads `path`, or would if it existed.
    pub fn include(&self, path: &Path) -> bool {
        let levels = if self.settings.source.is_recursive() { usize::MAX } else { 1 };
        self.is_in_source_folder(levels, path)
            || self.is_listed(path)
            || crate::formats::partners(path).iter().any(|partner| self.is_listed(partner))
    }

    /// Refuses a folder for `--save` whose images would be read, or would replace an input.
    pub fn check_images(&self, folder: &Path) -> Result<()> {
        let steps = self.settings.output.saved_steps();
        let prefixes = Vec::from_iter(steps.iter().map(|step| format!("{step}_")));
        let mut earlier = std::fs::read_dir(folder).into_iter().flatten().flatten().filter(|it| {
            prefixes.iter().any(|prefix| it.file_name().to_string_lossy().starts_with(prefix))
        });
        // One level, because `--recursive` leaves out a folder of saved images further down.
        if self.is_in_source_folder(1, &folder.join("mask_000000.png"))
            || earlier.any(|image| self.is_listed(&image.path()))
        {
            let folder = folder.display();
            return Err(Error::settings(format!(
                "--save {folder} would put images among the inputs"
            )));
        }
        Ok(())
    }

    fn source_names(&self) -> impl Iterator<Item = &SourceName> {
        self.settings.source.names.iter().flat_map(|names| &names.0)
    }

    /// Whether `path` is an image in a folder of the source, if those are read `levels` deep.
    fn is_in_source_folder(&self, levels: usize, path: &Path) -> bool {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let holds_it = |folder: &Path| {
            absolute.ancestors().skip(1).take(levels).any(|above| is_same_file(folder, above))
        };
        let names_its_folder = |name: &Path| {
            let matches = || name.to_str().and_then(|pattern| glob::glob(pattern).ok());
            if name.exists() {
                holds_it(name)
            } else {
                matches().into_iter().flatten().flatten().any(|found| holds_it(&found))
            }
        };
        self.source_names()
            .any(|name| matches!(name, SourceName::Path(name) if names_its_folder(name)))
            && files::is_candidate(path)
    }

    /// Whether the source or a setting leads to this file, by whatever name or link.
    fn is_listed(&self, path: &Path) -> bool {
        let list = || {
            let is_piped = self.source_names().any(|it| matches!(it, SourceName::StandardInput));
            let piped = is_piped.then(standard_input_identity).flatten();
            self.list().iter().filter_map(|path| FileIdentity::of(path)).chain(piped).collect()
        };
        FileIdentity::of(path).is_some_and(|file| self.existing.get_or_init(list).contains(&file))
    }

    fn list(&self) -> Vec<PathBuf> {
        let settings = self.settings;
        let named = self.source_names().filter_map(|name| match name {
            SourceName::Path(path) => Some(path.clone()),
            _ => None,
        });
        let revised = settings.revisions.iter().flatten().map(|revision| &revision.settings);
        let of_settings = std::iter::once(settings).chain(revised).flat_map(Settings::input_files);
        named
            .chain(source::files_of(settings))
            .chain(of_settings)
            .chain(settings.file.clone())
            .collect()
    }
}
