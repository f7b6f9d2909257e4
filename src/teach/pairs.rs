//! Finds the image that each mask was drawn on.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::platform::is_same_file;
use crate::source::files::{FileOptions, list_files, some_of};

pub(crate) struct Pair {
    pub image: PathBuf,
    pub mask: PathBuf,
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with {}", self.image.display(), self.mask.display())
    }
}

pub(crate) struct Lesson {
    pub pairs: Vec<Pair>,
    /// All that were named, with or without a partner.
    pub files: Vec<PathBuf>,
}

impl Lesson {
    /// Both are files, folders and globs.
    pub fn find(images: &[PathBuf], masks: &[PathBuf], notices: &Notices) -> Result<Self> {
        let mut options = FileOptions::default();
        options.read.notices = notices.clone();
        let list = |paths| list_files(paths, &options);
        let (images, masks) = (list(images)?, list(masks)?);
        let files = [&images[..], &masks[..]].concat();
        Ok(Self { pairs: pair_up(images, masks, notices)?, files })
    }
}

/// A mask goes with the image whose name is in its own, and where names do not tell, with the
/// image in the same place of the order.
fn pair_up(mut images: Vec<PathBuf>, masks: Vec<PathBuf>, notices: &Notices) -> Result<Vec<Pair>> {
    // The masks may lie in the images' folder.
    images.retain(|image| !masks.iter().any(|mask| is_same_file(image, mask)));
    if images.is_empty() {
        return Err(Error::settings("the images are the masks: give --mask other files"));
    }
    let places = places_of(&masks, &images).map_err(|doubtful| {
        Error::settings(format!(
            "cannot tell which mask goes with which image (images: {}, masks: {}; in doubt: {}): \
             give each mask its image's name, such as cells.png or cells_mask.png for cells.tif",
            images.len(),
            masks.len(),
            some_of(&doubtful)
        ))
    })?;
    let unmasked = (0..images.len()).filter(|at| !places.contains(at));
    let unmasked = Vec::from_iter(unmasked.map(|at| images[at].clone()));
    if !unmasked.is_empty() {
        notices.say(format!("left out, for want of a mask: {}", some_of(&unmasked)));
    }
    let pair = |(mask, place): (PathBuf, usize)| Pair { image: images[place].clone(), mask };
    Ok(masks.into_iter().zip(places).map(pair).collect())
}

/// The place of each mask's image, or else the masks that are in doubt.
fn places_of(masks: &[PathBuf], images: &[PathBuf]) -> Result<Vec<usize>, Vec<PathBuf>> {
    let named = Vec::from_iter(masks.iter().map(|mask| images_named_in(mask, images)));
    let failing = |test: &dyn Fn(usize) -> bool| {
        Vec::from_iter((0..masks.len()).filter(|&at| !test(at)).map(|at| masks[at].clone()))
    };
    let doubtful = failing(&|at| named[at].len() == 1 && !named[..at].contains(&named[at]));
    if doubtful.is_empty() {
        return Ok(named.concat());
    }
    if images.len() != masks.len() {
        return Err(doubtful);
    }
    // Where some masks are named after images, one that is not has lost its image.
    let names_tell = named.iter().any(|places| !places.is_empty());
    let numbered = Vec::from_iter(images.iter().map(|image| numbers(image)));
    let out_of_order = failing(&|at| match names_tell {
        true => named[at].contains(&at),
        false => {
            let own = numbers(&masks[at]);
            own.is_empty() || own == numbered[at] || !numbered.contains(&own)
        }
    });
    match (out_of_order.is_empty(), names_tell) {
        (true, _) => Ok(Vec::from_iter(0..masks.len())),
        (false, true) => Err(doubtful),
        (false, false) => Err(out_of_order),
    }
}

/// The places of the images with the longest name that is, word for word, in the mask's.
fn images_named_in(mask: &Path, images: &[PathBuf]) -> Vec<usize> {
    let own = words(mask);
    let fitting =
        images.iter().map(|image| words(image)).enumerate().filter(|(_, name)| {
            !name.is_empty() && own.windows(name.len()).any(|part| part == name)
        });
    let fitting = Vec::from_iter(fitting.map(|(place, name)| (name.len(), place)));
    let longest = fitting.iter().map(|&(len, _)| len).max();
    fitting.into_iter().filter(|&(len, _)| Some(len) == longest).map(|(_, place)| place).collect()
}

fn numbers(path: &Path) -> Vec<u64> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse).collect()
}

fn words(path: &Path) -> Vec<String> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = stem.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
