//! Finds the image that each mask was drawn on.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::sink::is_same_file;
use crate::source::files::{Grouping, list_files, some_of};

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
        let list = |paths| list_files(paths, Grouping::default(), notices);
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
    let named = Vec::from_iter(masks.iter().map(|mask| image_named_in(mask, &images)));
    let is_alone = |at: usize| named[at].is_some() && !named[..at].contains(&named[at]);
    let suits_order = |at: usize| named[at].is_none_or(|image| image == at);
    let places = if (0..masks.len()).all(is_alone) {
        Vec::from_iter(named.iter().copied().flatten())
    } else if images.len() == masks.len() && (0..masks.len()).all(suits_order) {
        Vec::from_iter(0..masks.len())
    } else {
        return Err(Error::settings(format!(
            "cannot tell which mask goes with which image (images: {}, masks: {}): give each mask \
             its image's name, such as cells.png or cells_mask.png for cells.tif",
            images.len(),
            masks.len()
        )));
    };
    let unmasked = (0..images.len()).filter(|at| !places.contains(at));
    let unmasked = Vec::from_iter(unmasked.map(|at| images[at].clone()));
    if !unmasked.is_empty() {
        notices.say(format!("left out, for want of a mask: {}", some_of(&unmasked)));
    }
    let pair = |(mask, place): (PathBuf, usize)| Pair { image: images[place].clone(), mask };
    Ok(masks.into_iter().zip(places).map(pair).collect())
}

/// The place of the one image with the longest name that is, word for word, in the mask's.
fn image_named_in(mask: &Path, images: &[PathBuf]) -> Option<usize> {
    let own = words(mask);
    let fitting =
        images.iter().map(|image| words(image)).enumerate().filter(|(_, name)| {
            !name.is_empty() && own.windows(name.len()).any(|part| part == name)
        });
    let mut fitting = Vec::from_iter(fitting.map(|(place, name)| (name.len(), place)));
    fitting.sort_unstable();
    match fitting[..] {
        [.., (next, _), (longest, _)] if next == longest => None,
        [.., (_, place)] => Some(place),
        [] => None,
    }
}

fn words(path: &Path) -> Vec<String> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = stem.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
