//! Looks for signs of channels in a TIFF file whose metadata is of no known kind.

use tiff::tags::Tag;

use super::directory::Directory;
use super::json_notes::PAGE_JSON;
use super::page_chain::PageChain;

pub(super) const NOTICE: &str = "the metadata speaks of channels in a form that is not known, so each \
    page is a frame, whatever its channel: convert with `bfconvert FILE out.ome.tif` to keep them apart";

const PAGES_LOOKED_AT: u64 = 8;
const PAGE_NAME: Tag = Tag::Unknown(285);
const WORDS: [&str; 5] = ["channel", "wavelength", "sizec", "fluorophore", "illum-setting"];

/// Whether the pages name different channels, or the first one counts several.
pub(super) fn suggests_channels(chain: &mut PageChain) -> bool {
    let pages = (0..PAGES_LOOKED_AT).map_while(|page| chain.directory(page).ok()?);
    let pages = Vec::from_iter(pages.filter(|page| !page.is_accessory()));
    let mentions = Vec::from_iter(pages.iter().map(mentions));
    let [first, others @ ..] = &mentions[..] else { return false };
    let names = Vec::from_iter(pages.iter().map(|page| page.text(PAGE_NAME)));
    let has_names_in_turn =
        names.len() > 2 && names[0] != names[1] && names[2..].contains(&names[0]);
    has_names_in_turn
        || first.iter().any(|mention| counts_several(mention))
        || first.iter().filter(|mention| mention.starts_with("<channel ")).count() > 1
        || !first.is_empty() && others.iter().any(|other| !other.is_empty() && other != first)
}

/// Each of [`WORDS`] in a page's texts, with what follows it up to the end of its value.
fn mentions(page: &Directory) -> Vec<String> {
    let text =
        [Tag::ImageDescription, Tag::Software, PAGE_NAME, PAGE_JSON].map(|tag| page.text(tag));
    let text = text.join("\n").to_lowercase();
    let mention = |(at, _): (usize, &str)| {
        let start = at - usize::from(text[..at].ends_with('<'));
        let rest = text[at..].chars().take(60).take_while(|it| !"\r\n,;<}".contains(*it));
        text[start..at].chars().chain(rest).collect()
    };
    WORDS.iter().flat_map(|word| text.match_indices(word)).map(mention).collect()
}

/// Whether this is like `channels = 2`, `channelcount>3` or `channels": ["dapi"`.
fn counts_several(mention: &str) -> bool {
    let keys = ["channels", "channelcount", "channel_count", "channel count", "sizec"];
    let Some(value) = keys.iter().find_map(|key| mention.trim_start_matches('<').strip_prefix(key))
    else {
        return false;
    };
    let value = value.trim_start_matches([' ', '"', '\'', ':', '=', '>']);
    let digits = value.split(|it: char| !it.is_ascii_digit()).next().unwrap_or_default();
    digits.parse::<u32>().is_ok_and(|count| count > 1)
        || value.starts_with('[') && !value.contains(']')
}
