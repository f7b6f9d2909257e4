//! Makes a colour list from images and their masks, and says how well it fits them.

mod choice;
mod fit;
mod sightings;

use fit::{Fit, FitTable};
use sightings::Sightings;

use super::pairs::{Pair, read_mask};
use crate::count::Counter;
use crate::count::plan::color_shift;
use crate::error::{Error, Result};
use crate::formats::read_stack_up_to;
use crate::frame::{Frame, Mask};
use crate::loader::TaughtLists;
use crate::notice::Notices;
use crate::settings::{Settings, Whole};

/// The images are held out in at most this many turns, each of which makes a list of its own.
const MOST_TURNS: usize = 5;
/// A list that scores this much worse on images that it was not taught has learned their noise.
const OVERFIT: f64 = 0.05;

pub(crate) struct TaughtList {
    pub colors: Vec<[u8; 3]>,
    /// How the list came about and how well it fits, for the user to read.
    pub account: String,
}

/// `bits` is `--bits`. Colours that no image shows are decided by those within `tolerance`.
pub(crate) fn teach(
    pairs: &[Pair],
    tolerance: u8,
    bits: Option<u32>,
    notices: &Notices,
) -> Result<TaughtList> {
    let each: Vec<_> =
        pairs.iter().map(|pair| sightings(pair, bits, notices)).collect::<Result<_>>()?;
    let all = Sightings::sum(&each);
    let marked = all.iter().filter(|seen| seen.marked > 0).count();
    let kept = all.iter().filter(|seen| seen.belongs()).count();
    if marked == 0 {
        return Err(Error::input("nothing is marked: every pixel of every mask is zero"));
    }
    if all.iter().all(|seen| seen.background == 0) {
        return Err(Error::input(
            "everything is marked: a mask must be zero (black) on the background",
        ));
    }
    if kept == 0 {
        return Err(Error::input(
            "every marked colour is commoner in the background: \
             check that each mask is its image's, and that it marks all the objects in it",
        ));
    }
    let colors = choice::choose(&all, tolerance);

    let mut account = format!(
        "Colours: {marked} marked, {} left out as commoner in the background, ",
        marked - kept
    );
    if tolerance > 0 {
        account += &format!("{} added within {tolerance}, ", colors.len() - kept);
    }
    account += &format!("{} listed\n\n", colors.len());
    let (fits, held_out) = fits(pairs, &each, &colors, tolerance, bits)?;
    let whole = fits.iter().copied().sum::<Fit>();
    let mut table = FitTable::default();
    pairs.iter().zip(fits).for_each(|(pair, fit)| table.add(pair, fit));
    if let Some(held_out) = held_out {
        table.add("all", whole);
        table.add("held out", held_out);
        if held_out.dice().zip(whole.dice()).is_some_and(|(new, known)| new < known - OVERFIT) {
            notices.say(
                "the list fits worse on images that are held out: \
                 teach it more images, or try a larger --tolerance",
            );
        }
    }
    Ok(TaughtList { colors, account: account + &table.to_string() })
}

/// The fit of each image to `colors`. Then that of all images, each to a list that only other
/// images taught, unless there is only one.
fn fits(
    pairs: &[Pair],
    each: &[Sightings],
    colors: &[[u8; 3]],
    tolerance: u8,
    bits: Option<u32>,
) -> Result<(Vec<Fit>, Option<Fit>)> {
    let (counter, turns) = (counter_of(colors.to_vec(), bits)?, pairs.len().min(MOST_TURNS));
    let held_out_counter = |turn: usize| {
        let others = (0..each.len()).filter(|at| at % turns != turn).map(|at| &each[at]);
        counter_of(choice::choose(&Sightings::sum(others), tolerance), bits)
    };
    let held_out_counters: Vec<_> =
        (0..turns).filter(|_| turns > 1).map(held_out_counter).collect::<Result<_>>()?;
    let (mut fits, mut held_out) = (Vec::new(), Vec::new());
    for (index, pair) in pairs.iter().enumerate() {
        let (image, mask) = read(pair)?;
        fits.push(Fit::of(&counter, &image, &mask)?);
        if let Some(counter) = held_out_counters.get(index % turns) {
            held_out.push(Fit::of(counter, &image, &mask)?);
        }
    }
    Ok((fits, (turns > 1).then(|| held_out.into_iter().sum())))
}

/// Sets the pixels that a run with this list would, before its opening.
fn counter_of(colors: Vec<[u8; 3]>, bits: Option<u32>) -> Result<Counter> {
    let mut settings = Settings::from_toml(
        "colors = 'taught'\nopen = 'none'\nno-objects = true\nvolume = true\n\
         backend = 'cpu'\nthreads = 1",
    )?;
    settings.counting.bits = bits.map(|bits| Whole(bits.into()));
    let lists = TaughtLists::from([("taught".into(), colors.into())]);
    Counter::with_lists(&settings, &lists, Default::default(), &Notices::default())
}

fn read(pair: &Pair) -> Result<(Frame, Mask)> {
    let mask = read_mask(&pair.mask)?.non_zero();
    let extent = mask.extent;
    let (image_name, mask_name) = (pair.image.display(), pair.mask.display());
    let misfit = |size: String| {
        Error::input(format!(
            "{image_name} {size}, but its mask {mask_name} is {extent}: they must have one size"
        ))
    };
    let planes = if extent.depth == 1 { "plane" } else { "planes" };
    let image = read_stack_up_to(&pair.image, extent.depth)?
        .ok_or_else(|| misfit(format!("has more than {} {planes}", extent.depth)))?;
    let layout = image.layout();
    if layout.extent() != extent {
        return Err(misfit(format!("is {}", layout.extent())));
    }
    Ok((image, mask))
}

fn sightings(pair: &Pair, bits: Option<u32>, notices: &Notices) -> Result<Sightings> {
    let (image, mask) = read(pair)?;
    let (extent, mask_name) = (mask.extent, pair.mask.display());
    let shift = color_shift(image.layout(), bits, notices)
        .map_err(|why| why.about(pair.image.display()))?;
    let seen = Sightings::count(&image, shift, &mask);
    if 2 * seen.iter().map(|seen| seen.marked).sum::<u64>() > extent.pixels() as u64 {
        notices.say(format!(
            "{mask_name} marks most of its image: all that is not zero (black) is taken as an object"
        ));
    }
    Ok(seen)
}
