//! The QPTIFF files of Akoya's and PerkinElmer's slide scanners, which have a page for each channel.

use std::collections::{HashMap, HashSet};

use quick_xml::Reader;
use quick_xml::events::Event;
use tiff::tags::Tag;

use super::directory::Directory;
use super::page_chain::PageChain;
use super::series::{Axes, Hyperstack, PageRun, Series, Storage};
use crate::error::Result;

const ROOT: &str = "<PerkinElmer-QPI-ImageDescription";

/// The slide at full resolution. The other pages are its smaller copies, its overview and its label.
pub(super) fn read(chain: &mut PageChain, first: &Directory) -> Result<Option<Hyperstack>> {
    if !first.text(Tag::ImageDescription).contains(ROOT) {
        return Ok(None);
    }
    let pages = (0..).map_while(|page| Some((page, chain.directory(page).ok()??)));
    let notes =
        pages.map(|(page, directory)| (page, notes(&directory.text(Tag::ImageDescription))));
    let is_channel = |notes: &HashMap<_, String>| {
        notes.get("ImageType").is_some_and(|it| it == "FullResolution")
    };
    let channels = Vec::from_iter(notes.filter(|(_, notes)| is_channel(notes)));
    if channels.is_empty() {
        return Ok(None);
    }
    let runs = channels.iter().zip(0..).map(|(&(first_page, _), first_plane)| PageRun {
        first_plane,
        first_page,
        ..PageRun::whole(1, Storage::Listed)
    });
    let mut series = Series::new(Axes::new("CZT", [1, channels.len() as u64, 1])?, runs.collect());
    let names = |key| Vec::from_iter(channels.iter().map(|(_, notes)| notes.get(key).cloned()));
    // Where a slide is stained in rounds, the filters' names repeat.
    let is_unique = |names: &Vec<_>| HashSet::<_>::from_iter(names).len() == names.len();
    series.channel_names = ["Name", "Biomarker"]
        .map(names)
        .into_iter()
        .find(is_unique)
        .unwrap_or_else(|| names("Name"));
    series.details.calibration.pixel_size = first.metric_pixel_size();
    let hyperstack =
        Hyperstack::new("QPTIFF", vec![first.tiff.input.path().to_owned()], vec![series]);
    Ok(Some(Hyperstack { has_other_pages: true, ..hyperstack }))
}

/// The text of each element right below the root. Deeper ones have the same names.
fn notes(xml: &str) -> HashMap<String, String> {
    let (mut reader, mut notes) = (Reader::from_str(xml), HashMap::new());
    let mut is_in_root = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(element)) if std::mem::replace(&mut is_in_root, true) => {
                let Ok(span) = reader.read_to_end(element.name()) else { return notes };
                let text =
                    xml.get(span.start as usize..span.end as usize).unwrap_or_default().trim();
                if !text.is_empty() && !text.contains('<') {
                    let text = quick_xml::escape::unescape(text).unwrap_or(text.into());
                    notes.insert(element.local_name().as_ref().to_owned(), text.into_owned());
                }
            }
            Ok(Event::Eof) | Err(_) => return notes,
            Ok(_) => {}
        }
    }
}
