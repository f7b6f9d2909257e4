//! TIFF files, in the dialects of microscopy.
//!
//! `directory` and `page_chain` find the pages, and `page`, `pixels` and `unpack` read one. The
//! metadata (`ome`, `micromanager`, `imagej`, `tifffile`, `scanimage`, `qptiff`, `recording_notes`)
//! decides what makes frames of them: `pages`, `hyperstack` or `recording`. `ndtiff` has an index of
//! its own, and is a format apart.

mod channel_hints;
mod decompress;
mod directory;
mod hyperstack;
mod imagej;
pub(super) mod imagej_writer;
mod json_notes;
mod micromanager;
pub(super) mod ndtiff;
mod ome;
mod open_files;
mod page;
mod page_chain;
mod pages;
mod pixels;
mod qptiff;
mod recording;
pub(crate) mod recording_notes;
mod scanimage;
mod series;
mod tifffile;
mod unpack;
pub(crate) mod writer;

use directory::{Directory, Tiff};
use hyperstack::HyperstackFrames;
use imagej::ImageJ;
use page::Page;
use page_chain::PageChain;
use pages::PlainPages;
use recording::RecordedFrames;
pub(super) use recording::has_mark as has_recording_mark;
use series::{Axes, Hyperstack, PageRun, Series, Storage};
use tiff::tags::Tag;
use tifffile::TifffileArray;

use super::dataset::{Dataset, FileFormat, ReadOptions};
use super::input::InputFile;
use super::sequential::Sequential;
use crate::error::{Error, Result};

pub(super) const FORMAT: FileFormat = FileFormat {
    has_axes: true,
    lossy_compression: |input| Ok(has_jpeg_pages(input)?.then(|| "JPEG".into())),
    ..FileFormat::new(
        "btf lsm qptiff stk tf2 tf8 tif tiff",
        |head| matches!(head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]),
        open,
    )
};

const ZEISS_LSM: Tag = Tag::Unknown(34_412);
/// MetaMorph's table with an entry for each plane.
const METAMORPH_PLANES: Tag = Tag::Unknown(33_629);

fn open(input: InputFile, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let mut chain = PageChain::new(Tiff::new(input)?);
    let first = chain.directory(0)?;
    let descriptions = first.as_ref().map(|first| first.texts(Tag::ImageDescription));
    let descriptions = descriptions.transpose()?.unwrap_or_default();
    if recording::is_recording(&chain.tiff, &descriptions) {
        return RecordedFrames::new(chain, options).map(Sequential::dataset);
    }
    let first = first.ok_or_else(|| Error::input("this TIFF file holds no pages"))?;
    if first.count(ZEISS_LSM).is_some() {
        return Err(Error::input(
            "Zeiss LSM files cannot be read directly. Convert it to OME-TIFF with Bio-Formats: \
             `bfconvert FILE out.ome.tif`, or in Fiji with Plugins > Bio-Formats > Bio-Formats Exporter",
        ));
    }
    let imagej = descriptions.iter().find_map(|text| ImageJ::parse(text));
    let mut details = micromanager::details(&first);
    if let Some(imagej) = imagej.as_ref().filter(|_| !micromanager::wrote(&first)) {
        details.calibration = imagej.calibration(&first);
        if imagej.has_value_function() {
            options.notices.once(
                "ImageJ shows these values through a calibration function; they count as stored",
            );
        }
    }
    let shaped = descriptions.iter().find_map(|text| TifffileArray::parse(text));
    let array = shaped
        .as_ref()
        .and_then(|shaped| Some((shaped, Page::new(&first).ok()?.suited_to(&options.channels))));
    if let Some(doubt) = array.as_ref().and_then(|(shaped, page)| shaped.doubt_of_colors(page)) {
        options.notices.once(doubt);
    }
    let hyperstack = match indexed_stack(&first, &descriptions)? {
        None => ordered_stack(&mut chain, &first, imagej.as_ref(), shaped.as_ref(), options)?,
        indexed => indexed,
    };
    let hyperstack = match hyperstack {
        None if imagej.is_none() && shaped.is_none() => match qptiff::read(&mut chain, &first)? {
            None => scanimage::read(&mut chain, &first, &options.notices)?,
            slide => slide,
        },
        known => known,
    };
    if let Some(mut hyperstack) = hyperstack {
        for series in &mut hyperstack.series {
            series.details = details.or(series.details);
        }
        return HyperstackFrames::new(hyperstack, chain, options).map(Sequential::dataset);
    }
    let promised = array.map(|(shaped, page)| shaped.pages(&page));
    let format = if imagej.is_some() { "ImageJ TIFF" } else { "TIFF" };
    let has_several = matches!(chain.directory(1), Ok(Some(second)) if !second.is_accessory());
    if has_several && imagej.is_none() && channel_hints::suggests_channels(&mut chain) {
        options.notices.once(channel_hints::NOTICE);
    }
    Ok(Sequential::dataset(PlainPages::new(format, chain, details, promised, options)))
}

/// Thumbnails do not count.
fn has_jpeg_pages(input: InputFile) -> Result<bool> {
    let mut chain = PageChain::new(Tiff::new(input)?);
    let directories = (0..).map_while(|page| chain.directory(page).ok().flatten());
    let mut pages = directories.filter(|it| !it.is_accessory()).flat_map(|it| Page::new(&it));
    Ok(pages.any(|page| page.compression == tiff::tags::CompressionMethod::ModernJPEG))
}

/// A recording whose metadata gives each plane its page.
fn indexed_stack(first: &Directory, descriptions: &[String]) -> Result<Option<Hyperstack>> {
    let xml = descriptions.iter().find(|text| ome::is_ome(text));
    match xml.map(|xml| ome::read(xml, first.tiff.input.path(), micromanager::wrote(first))) {
        Some(Ok(hyperstack)) => Ok(Some(hyperstack)),
        Some(Err(error)) => micromanager::indexed(&first.tiff)?.ok_or(error).map(Some),
        None => micromanager::indexed(&first.tiff),
    }
}

/// A recording whose planes are the pages in order.
fn ordered_stack(
    chain: &mut PageChain,
    first: &Directory,
    imagej: Option<&ImageJ<'_>>,
    shaped: Option<&TifffileArray>,
    options: &ReadOptions,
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
    let run = PageRun::whole(axes.planes(), storage);
    let end_page = run.end_page();
    let mut series = Series::new(axes, vec![run]);
    if let Some(imagej) = imagej {
        series.interval_s = imagej.interval_s();
        series.details.calibration.plane_spacing = imagej.implied_spacing();
        imagej.doubts(&axes, options.joins_planes).for_each(|doubt| options.notices.once(doubt));
    }
    let mut series = vec![series];
    if shaped.is_some() && !may_lack_directories {
        add_appended_arrays(chain, &mut series, end_page);
    }
    let files = vec![chain.tiff.input.path().to_owned()];
    Ok(Some(Hyperstack::new(format, files, series)))
}

/// tifffile describes each further array of a file on that array's first page.
fn add_appended_arrays(chain: &mut PageChain, series: &mut Vec<Series>, mut first_page: u64) {
    let mut planes_at = |page| {
        let directory = chain.directory(page).ok()??;
        let shaped = TifffileArray::of(&directory).filter(|shaped| !shaped.truncated)?;
        shaped.planes(&Page::new(&directory).ok()?).ok()?
    };
    while let Some((axes, storage)) = planes_at(first_page) {
        let run = PageRun { first_page, ..PageRun::whole(axes.planes(), storage) };
        first_page = run.end_page();
        series.push(Series { number: series.len() as u64, ..Series::new(axes, vec![run]) });
    }
}

/// ImageJ writes all pixels in one stretch and the other directories after it. So a file over 4 GB
/// has none of those, and a copy that broke off has lost them before any frame.
fn lies_back_to_back(chain: &mut PageChain, first: &Page, planes: u64) -> bool {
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
