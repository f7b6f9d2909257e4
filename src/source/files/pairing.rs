//! Finds the image that each mask or label image belongs to, by their names or else their order.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The place of each mask's image, or else the masks that are in doubt.
pub(crate) fn places_of(masks: &[PathBuf], images: &[PathBuf]) -> Result<Vec<usize>, Vec<PathBuf>> {
    let by_name = by_name(images);
    let named = Vec::from_iter(masks.iter().map(|mask| images_named_in(mask, &by_name)));
    let failing = |test: &mut dyn FnMut(usize) -> bool| {
        Vec::from_iter((0..masks.len()).filter(|&at| !test(at)).map(|at| masks[at].clone()))
    };
    let mut taken = HashSet::new();
    let doubtful = failing(&mut |at| matches!(named[at][..], [[only]] if taken.insert(*only)));
    if doubtful.is_empty() {
        return Ok(named.iter().map(|groups| groups[0][0]).collect());
    }
    if images.len() != masks.len() {
        return Err(doubtful);
    }
    // Where some masks are named after images, one that is not has lost its image.
    let names_tell = named.iter().any(|places| !places.is_empty());
    let numbered = Vec::from_iter(images.iter().map(|image| numbers(image)));
    let all_numbers = HashSet::<_>::from_iter(&numbered);
    let out_of_order = failing(&mut |at| match names_tell {
        true => named[at].iter().any(|group| group.binary_search(&at).is_ok()),
        false => {
            let own = numbers(&masks[at]);
            own.is_empty() || own == numbered[at] || !all_numbers.contains(&own)
        }
    });
    match (out_of_order.is_empty(), names_tell) {
        (true, _) => Ok(Vec::from_iter(0..masks.len())),
        (false, true) => Err(doubtful),
        (false, false) => Err(out_of_order),
    }
}

/// For the words of each name, the places of the images that have it, in order.
type ImagesByName = HashMap<Vec<String>, Vec<usize>>;

pub(super) fn by_name(images: &[PathBuf]) -> ImagesByName {
    let mut by_name = ImagesByName::new();
    images.iter().enumerate().for_each(|(at, it)| by_name.entry(words(it)).or_default().push(at));
    by_name
}

/// The places of the images with the longest name that is, word for word, in the mask's. There is
/// one group for each such name.
pub(super) fn images_named_in<'a>(mask: &Path, images: &'a ImagesByName) -> Vec<&'a [usize]> {
    let own = words(mask);
    let named_by = |len| {
        let parts = HashSet::<_>::from_iter(own.windows(len));
        Vec::from_iter(parts.into_iter().filter_map(|part| images.get(part).map(Vec::as_slice)))
    };
    (1..=own.len()).rev().map(named_by).find(|groups| !groups.is_empty()).unwrap_or_default()
}

fn numbers(path: &Path) -> Vec<u64> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse).collect()
}

pub(super) fn words(path: &Path) -> Vec<String> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = stem.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
