//! Lists a recording's planes from `NDTiff.index`, and from the pages where that falls short.

use std::collections::HashMap;
use std::io::Read;

use serde_json::{Map, Value};
use tiff::tags::Tag;

use super::files::{StackFiles, name_of};
use crate::error::{Error, Result};
use crate::formats::input::InputFile;
use crate::formats::tiff::directory::{Directory, Tiff, damaged};
use crate::formats::tiff::json_notes::{JsonNotes, PAGE_JSON};
use crate::formats::tiff::page_chain::PageChain;
use crate::notice::Notices;

pub(super) const INDEX: &str = "NDTiff.index";
/// The most that lies between a page's pixels and its JSON, or after that. No page is as small.
const SLACK: u64 = 64;
const MOST_TEXT_BYTES: u32 = 1 << 16;

pub(super) type Axes = Map<String, Value>;

#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub file: u32,
    pub offset: u32,
    pub width: u32,
    pub height: u32,
    /// 1 or 2 for grey, and 3 for red, green and blue.
    pub pixel_bytes: u8,
    /// The camera's depth, where the index gives one between 8 and 16.
    pub bits: Option<u8>,
    pub json_offset: u32,
    pub json_len: u32,
}

impl Plane {
    /// Where the pixels end.
    pub fn end(&self) -> u64 {
        let pixels = u64::from(self.width) * u64::from(self.height);
        pixels.saturating_mul(self.pixel_bytes.into()).saturating_add(self.offset.into())
    }

    pub fn notes(&self, files: &mut StackFiles) -> JsonNotes {
        files.notes(self.file, self.json_offset, self.json_len)
    }
}

/// Hands each plane to `add`, in the order in which they were written. Gives the reason why more
/// may be missing, if there is one.
pub(super) fn list_planes(
    files: &mut StackFiles,
    notices: &Notices,
    mut add: impl FnMut(&Axes, Plane),
) -> Option<Error> {
    // For each file, the offset of its last listed pixels, and where their JSON ends.
    let mut listed = HashMap::new();
    let mut is_sound = false;
    if let Ok(index) = InputFile::open(&files.folder.join(INDEX)) {
        let (mut index, mut entries) = (index.buffered(), 0);
        while let Some(entry) = read_entry(&mut index, files) {
            let Some((axes, plane)) = entry else {
                is_sound = entries > 0;
                break;
            };
            let end = u64::from(plane.json_offset) + u64::from(plane.json_len);
            listed.insert(plane.file, (plane.offset, end));
            add(&axes, plane);
            entries += 1;
        }
    }

    let mut doubt = None;
    for (number, path) in files.paths.clone() {
        let (last_listed, end) = listed.get(&number).copied().unwrap_or_default();
        let input = files.open(number);
        // The rows of the listed planes tell of a file that is missing or cut short.
        if is_sound && end > 0 && !input.as_ref().is_ok_and(|it| it.len() > end + SLACK) {
            continue;
        }
        let walked = input.and_then(|input| {
            let add_page = |axes: &Axes, plane| {
                notices.once(format!(
                    "{INDEX} is missing, damaged or short, so planes are placed by their own notes"
                ));
                add(axes, plane);
            };
            walk_pages(input, number, last_listed, add_page).map_err(|it| it.about(name_of(&path)))
        });
        doubt = doubt.or(walked.err());
    }
    doubt
}

/// The outer `None` is damage, and the inner one the end.
fn read_entry(index: &mut impl Read, files: &mut StackFiles) -> Option<Option<(Axes, Plane)>> {
    let mut first = Vec::new();
    index.take(4).read_to_end(&mut first).ok()?;
    // An index that was never closed goes on with zeros.
    if first.iter().all(|&byte| byte == 0) {
        return Some(None);
    }
    let index = &mut first.chain(index);
    let axes = serde_json::from_slice(&read_text(index)?).ok()?;
    let name = String::from_utf8(read_text(index)?).ok()?;
    let [offset, width, height, kind, 0, json_offset, json_len, 0] = read_words(index)? else {
        return None;
    };
    let (pixel_bytes, bits) = match kind {
        0 => (1, None),
        1 => (2, None),
        2 => (3, None),
        3 => (2, Some(10)),
        4 => (2, Some(12)),
        5 => (2, Some(14)),
        6 => (2, Some(11)),
        _ => return None,
    };
    let plane = Plane { file: 0, offset, width, height, pixel_bytes, bits, json_offset, json_len };
    // The index has no checksum, but a wrong offset, size or type shows in this.
    u64::from(json_offset).checked_sub(plane.end()).filter(|&gap| gap <= SLACK)?;
    Some(Some((axes, Plane { file: files.admit(&name)?, ..plane })))
}

fn read_words<const COUNT: usize>(index: &mut impl Read) -> Option<[u32; COUNT]> {
    let mut words = [[0; 4]; COUNT];
    index.read_exact(words.as_flattened_mut()).ok()?;
    Some(words.map(u32::from_le_bytes))
}

fn read_text(index: &mut impl Read) -> Option<Vec<u8>> {
    let [len @ ..=MOST_TEXT_BYTES] = read_words(index)? else { return None };
    let mut text = vec![0; len as usize];
    index.read_exact(&mut text).ok()?;
    Some(text)
}

/// Adds the pages whose pixels lie after `last_listed`. One that is damaged hides no later ones.
fn walk_pages(
    input: InputFile,
    file: u32,
    last_listed: u32,
    mut add: impl FnMut(&Axes, Plane),
) -> Result<()> {
    let mut chain = PageChain::new(Tiff::new(input)?);
    let mut outcome = Ok(());
    for page in 0.. {
        let Some(directory) = chain.directory(page)? else { break };
        let added = plane_of(&directory, file).and_then(|plane| {
            if plane.offset > last_listed {
                let notes = JsonNotes::of_page(&directory).unwrap_or_default();
                let unplaced = || Error::input(format!("neither it nor {INDEX} tells its axes"));
                add(notes.axes().ok_or_else(unplaced)?, plane);
            }
            Ok(())
        });
        outcome = outcome.and(added.map_err(|error| error.about(format_args!("page {page}"))));
    }
    outcome
}

fn plane_of(directory: &Directory, file: u32) -> Result<Plane> {
    let word = |tag| Ok::<_, Error>(directory.number(tag)?.unwrap_or(0) as u32);
    if word(Tag::Compression)? > 1 {
        return Err(Error::input("it is compressed, and only plain NDTiff can be read"));
    }
    let (width, height) = (word(Tag::ImageWidth)?, word(Tag::ImageLength)?);
    // The Python writer tags 8-bit pages with 16 bits, so only the length tells.
    let (pixels, len) = (u64::from(width) * u64::from(height), word(Tag::StripByteCounts)?.into());
    let pixel_bytes = (1..=3).find(|&bytes| pixels.checked_mul(bytes) == Some(len) && len > 0);
    let pixel_bytes = pixel_bytes.ok_or_else(|| damaged("the pixels do not fit the size"))? as u8;
    let (offset, json_offset) = (word(Tag::StripOffsets)?, directory.offset(PAGE_JSON) as u32);
    let json_len = directory.count(PAGE_JSON).unwrap_or(0) as u32;
    Ok(Plane { file, offset, width, height, pixel_bytes, bits: None, json_offset, json_len })
}
