//! TIFF files, in the dialects of microscopy.
//!
//! `directory` and `chain` find the pages, and `page`, `pixels` and `view` read one. The metadata
//! (`ome`, `micromanager`, `imagej`, `shaped`, `stamp`) decides which reader makes frames of them:
//! `pages`, `stack` or `replay`.

mod chain;
mod channels;
mod directory;
mod imagej;
pub(super) mod imagej_writer;
mod micromanager;
mod ome;
mod page;
mod pages;
mod pixels;
mod replay;
mod series;
mod shaped;
mod stack;
pub(crate) mod stamp;
mod view;
pub(crate) mod writer;

use chain::Chain;
use directory::{Directory, Tiff};
use imagej::ImageJ;
use page::Page;
use pages::Pages;
use replay::Replay;
pub(super) use replay::has_mark as has_recording_mark;
use series::{Axes, Hyperstack, Run, Series, Storage};
use shaped::Shaped;
use stack::Stack;
use tiff::tags::Tag;

use super::format::needs_conversion;
use super::input::Input;
use super::reader::{Context, Reader};
use crate::error::{Error, Result};

const ZEISS_LSM: Tag = Tag::Unknown(34_412);
/// MetaMorph's table with an entry for each plane.
const METAMORPH_PLANES: Tag = Tag::Unknown(33_629);

pub(super) fn open(input: Input, context: &Context) -> Result<Box<dyn Reader>> {
    let mut chain = Chain::new(Tiff::new(input)?);
    let first = chain.directory(0)?;
    let descriptions = first.as_ref().map(|first| first.texts(Tag::ImageDescription));
    let descriptions = descriptions.transpose()?.unwrap_or_default();
    if replay::is_recording(&chain.tiff, &descriptions) {
        return Ok(Box::new(Replay::new(chain, context)?));
    }
    let first = first.ok_or_else(|| Error::input("this TIFF file holds no pages"))?;
    if first.count(ZEISS_LSM).is_some() {
        return Err(needs_conversion("Zeiss LSM"));
    }
    let imagej = descriptions.iter().find_map(|text| ImageJ::parse(text));
    let mut details = micromanager::details(&first);
    if let Some(imagej) = imagej.as_ref().filter(|_| !micromanager::wrote(&first)) {
        details.calibration = imagej.calibration(&first);
        if imagej.has_value_function() {
            context.notices.once(
                "ImageJ shows these values through a calibration function; they count as stored",
            );
        }
    }
    let shaped = descriptions.iter().find_map(|text| Shaped::parse(text));
    let array = shaped.as_ref().and_then(|shaped| Some((shaped, Page::new(&first).ok()?)));
    if let Some(doubt) = array.as_ref().and_then(|(shaped, page)| shaped.doubt_of_colors(page)) {
        context.notices.once(doubt);
    }
    let hyperstack = match indexed_stack(&first, &descriptions)? {
        None => ordered_stack(&mut chain, &first, imagej.as_ref(), shaped.as_ref(), context)?,
        indexed => indexed,
    };
    if let Some(mut hyperstack) = hyperstack {
        for series in &mut hyperstack.series {
            series.details = details.or(series.details);
        }
        return Ok(Box::new(Stack::new(hyperstack, chain, context)?));
    }
    let promised = array.map(|(shaped, page)| shaped.pages(&page));
    let format = if imagej.is_some() { "ImageJ TIFF" } else { "TIFF" };
    Ok(Box::new(Pages::new(format, chain, details, promised, context)))
}

/// Thumbnails do not count.
pub(super) fn has_jpeg_pages(input: Input) -> Result<bool> {
    let mut chain = Chain::new(Tiff::new(input)?);
    let directories = (0..).map_while(|page| chain.directory(page).ok().flatten());
    let mut pages = directories.filter(|it| !it.is_accessory()).flat_map(|it| Page::new(&it));
    Ok(pages.any(|page| page.compression == tiff::tags::CompressionMethod::ModernJPEG))
}

/// A recording whose metadata gives each plane its page.
fn indexed_stack(first: &Directory, descriptions: &[String]) -> Result<Option<Hyperstack>> {
    let xml = descriptions.iter().find(|text| ome::is_ome(text));
    match xml.map(|xml| ome::read(xml, first.tiff.input.path())) {
        Some(Ok(mut hyperstack)) => {
            if micromanager::wrote(first) {
                hyperstack.format = "Micro-Manager OME-TIFF";
            }
            Ok(Some(hyperstack))
        }
        Some(Err(error)) => micromanager::indexed(&first.tiff)?.ok_or(error).map(Some),
        None => micromanager::indexed(&first.tiff),
    }
}

/// A recording whose planes are the pages in order.
fn ordered_stack(
    chain: &mut Chain,
    first: &Directory,
    imagej: Option<&ImageJ<'_>>,
    shaped: Option<&Shaped>,
    context: &Context,
) -> Result<Option<Hyperstack>> {
    let page = Page::new(first).ok();
    let plain = |planes| Axes::new("ZCT", [planes, 1, 1]).map(Some);
    let metamorph_planes = first.count(METAMORPH_PLANES).filter(|&planes| planes > 1);
    let listed = |axes: Option<Axes>| axes.map(|axes| (axes, Storage::Listed));
    let (format, planes, may_lack_directories) = match (imagej, shaped.zip(page.as_ref())) {
        (Some(imagej), _) => {
            ("ImageJ TIFF", listed(imagej.axes(page.as_ref().map_or(1, Page::channels))?), true)
        }
        (None, Some((shaped, page))) => match shaped.planes(page)? {
            None if shaped.truncated => ("TIFF", listed(plain(shaped.pages(page))?), true),
            planes => ("TIFF", planes, shaped.truncated),
        },
        (None, None) => ("MetaMorph STK", listed(metamorph_planes.map_or(Ok(None), plain)?), true),
    };
    let Some((axes, storage)) = planes else { return Ok(None) };
    let storage = match page {
        Some(page) if may_lack_directories && lies_back_to_back(chain, &page, axes.planes()) => {
            Storage::BackToBack(Box::new(page))
        }
        _ => storage,
    };
    let run = Run::whole(axes.planes(), storage);
    let end_page = run.end_page();
    let mut series = Series::new(axes, vec![run]);
    if let Some(imagej) = imagej {
        series.interval_s = imagej.interval_s();
        series.details.calibration.plane_spacing = imagej.implied_spacing();
        let joins_planes = context.grouping.stacks.is_some();
        imagej.doubts(&axes, joins_planes).for_each(|doubt| context.notices.once(doubt));
    }
    let mut series = vec![series];
    if shaped.is_some() && !may_lack_directories {
        add_appended_arrays(chain, &mut series, end_page);
    }
    let files = vec![chain.tiff.input.path().to_owned()];
    Ok(Some(Hyperstack { format, files, series }))
}

/// tifffile describes each further array of a file on that array's first page.
fn add_appended_arrays(chain: &mut Chain, series: &mut Vec<Series>, mut first_page: u64) {
    let mut planes_at = |page| {
        let directory = chain.directory(page).ok()??;
        let shaped = Shaped::of(&directory).filter(|shaped| !shaped.truncated)?;
        shaped.planes(&Page::new(&directory).ok()?).ok()?
    };
    while let Some((axes, storage)) = planes_at(first_page) {
        let run = Run { first_page, ..Run::whole(axes.planes(), storage) };
        first_page = run.end_page();
        series.push(Series { number: series.len() as u64, ..Series::new(axes, vec![run]) });
    }
}

/// ImageJ writes all pixels in one stretch and the other directories after it. So a file over 4 GB
/// has none of those, and a copy that broke off has lost them before any frame.
fn lies_back_to_back(chain: &mut Chain, first: &Page, planes: u64) -> bool {
    let Some(pixels) = first.stretch() else { return false };
    let end = pixels.offset.saturating_add(pixels.len.saturating_mul(planes));
    let is_clear = |directory: u64| !(pixels.offset..end).contains(&directory);
    let tiff = chain.tiff.clone();
    let second = chain.directory(1).ok().flatten().and_then(|second| Page::new(&second).ok());
    let follows =
        |second: Page| second.chunks[0].offset == pixels.offset.saturating_add(pixels.len);
    is_clear(tiff.first_directory)
        && tiff.directory_after(tiff.first_directory).is_ok_and(is_clear)
        && second.is_none_or(follows)
}
