//! Finds the image that each mask was drawn on.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::formats::{lossy_compression, read_stack};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::platform::FileIdentity;
use crate::source::files::pairing::places_of;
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
        let (images, masks) = (list_images(images, notices)?, list_images(masks, notices)?);
        let files = [&images[..], &masks[..]].concat();
        Ok(Self { pairs: pair_up(images, (masks, MASKS), notices)?, files })
    }
}

pub(super) fn list_images(paths: &[PathBuf], notices: &Notices) -> Result<Vec<PathBuf>> {
    let mut options = FileOptions::default();
    options.read.notices = notices.clone();
    list_files(paths, &options)
}

pub(super) fn read_mask(path: &Path) -> Result<Frame> {
    if let Some(compression) = lossy_compression(path)? {
        let why = format!(
            "{compression} smears a mask into its background: \
             save it as PNG, or as TIFF without such compression"
        );
        return Err(Error::input(why).about(path.display()));
    }
    read_stack(path)
}

/// What messages call a file of marks, and the extension of their example.
const MASKS: [&str; 2] = ["mask", "png"];

/// A mask goes with the image whose name is in its own, and where names do not tell, with the
/// image in the same place of the order.
pub(super) fn pair_up(
    mut images: Vec<PathBuf>,
    (masks, [noun, extension]): (Vec<PathBuf>, [&str; 2]),
    notices: &Notices,
) -> Result<Vec<Pair>> {
    // The masks may lie in the images' folder.
    let mask_files =
        HashSet::<_>::from_iter(masks.iter().filter_map(|mask| FileIdentity::of(mask)));
    images.retain(|image| FileIdentity::of(image).is_none_or(|it| !mask_files.contains(&it)));
    if images.is_empty() {
        return Err(Error::settings("the images are the masks: give --mask other files"));
    }
    let places = places_of(&masks, &images).map_err(|doubtful| {
        Error::settings(format!(
            "cannot tell which {noun} goes with which image (images: {}, {noun}s: {}; in doubt: {}): \
             give each {noun} its image's name, such as cells.{extension} or \
             cells_{noun}.{extension} for cells.tif",
            images.len(),
            masks.len(),
            some_of(&doubtful)
        ))
    })?;
    let masked = HashSet::<_>::from_iter(&places);
    let unmasked = (0..images.len()).filter(|at| !masked.contains(at));
    let unmasked = Vec::from_iter(unmasked.map(|at| images[at].clone()));
    if !unmasked.is_empty() {
        notices.say(format!("left out, for want of a {noun}: {}", some_of(&unmasked)));
    }
    let pair = |(mask, place): (PathBuf, usize)| Pair { image: images[place].clone(), mask };
    Ok(masks.into_iter().zip(places).map(pair).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Comparing each mask with each image would take hours here.
    #[test]
    fn fifty_thousand_masks_find_their_images() {
        const PAIRS: usize = 50_000;
        let paths = |name: fn(usize) -> String| {
            Vec::from_iter((0..PAIRS).map(|at| PathBuf::from(name(at))))
        };
        let images = paths(|at| format!("none/cells_{at}.png"));
        let masks = paths(|at| format!("none/cells_{}_mask.png", PAIRS - 1 - at));
        let pairs = pair_up(images.clone(), (masks, MASKS), &Notices::default()).unwrap();
        assert!(pairs.iter().map(|pair| &pair.image).eq(images.iter().rev()));

        let in_order = Ok(Vec::from_iter(0..PAIRS));
        assert_eq!(places_of(&paths(|at| format!("drawn_{}.png", PAIRS + at)), &images), in_order);
        let alike = paths(|at| format!("{at}/a.png"));
        assert_eq!(places_of(&paths(|at| format!("{at}/a_mask.png")), &alike), in_order);
    }
}
