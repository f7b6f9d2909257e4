//! What the fuzz targets share. An error is a right answer to bad input, so they ignore errors.
//! The fuzzer reports panics, hangs and large allocations.

use std::fs;
use std::path::{Component, Path, PathBuf};

use fluocount::{Counter, Image, ImageFile, Settings};
use tempfile::TempDir;

/// A temporary folder for one input.
pub struct Folder(TempDir);

impl Folder {
    /// A folder with one file.
    pub fn with_file(name: &str, bytes: &[u8]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(name, bytes);
        folder
    }

    /// A folder with several files. In the input, each follows a line `==> NAME`, as `pack` in
    /// `fuzz/seed` writes it. A file whose name would lead out of the folder is left out.
    pub fn unpack(mut input: &[u8]) -> Self {
        const MARK: &[u8] = b"\n==> ";
        let folder = Self(tempfile::tempdir().unwrap());
        while let Some(start) = input.windows(MARK.len()).rposition(|it| it == MARK) {
            let mut parts = input[start + MARK.len()..].splitn(2, |&byte| byte == b'\n');
            let name = String::from_utf8_lossy(parts.next().unwrap_or_default());
            if Path::new(&*name).components().all(|it| matches!(it, Component::Normal(_))) {
                folder.write(&name, parts.next().unwrap_or_default());
            }
            input = &input[..start];
        }
        folder
    }

    /// Adds a file, unless the system refuses its name.
    pub fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.path(name);
        let _ = path.parent().map(fs::create_dir_all);
        let _ = fs::write(path, bytes);
    }

    /// The path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `fluocount ARGUMENTS` with this as the working folder.
    pub fn command(&self, arguments: &str) {
        let before = std::env::current_dir().unwrap();
        std::env::set_current_dir(&self.0).unwrap();
        let words = ["fluocount"].into_iter().chain(arguments.split(' '));
        fluocount::command_line_of(words.map(Into::into));
        std::env::set_current_dir(before).unwrap();
    }
}

/// Settings that count on one thread of the CPU.
pub fn settings() -> Settings {
    Settings::from_toml("backend = 'cpu'\nthreads = 1").unwrap()
}

/// Decodes the first frames of a file or folder.
pub fn read_frames(path: &Path) {
    if let Ok(frames) = ImageFile::open(path, &Settings::new()) {
        frames.take(12).for_each(drop);
    }
}

/// Counts a small grey image, if the settings are valid.
pub fn count(settings: fluocount::Result<Settings>) {
    let pixels = Vec::from_iter((0..=u8::MAX).map(|index| if index % 16 < 8 { index } else { 0 }));
    if let Ok(counter) = settings.and_then(|settings| Counter::new(&settings)) {
        let _ = counter.count(&Image::gray(&pixels, 16, 16).unwrap());
    }
}
