//! Finds the mark in a file's name that says which channel it holds.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::settings::ChannelFiles;

const GUID: &str = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

/// What partners share: their folder, and their name without the mark.
pub(in crate::source) type SetKey = (Option<PathBuf>, String);

/// A file's name without its extension, around its mark.
pub(in crate::source) struct MarkedName {
    pub channel: usize,
    before: String,
    after: String,
    has_guid: bool,
}

impl MarkedName {
    /// Of several marks in the name, the one that ends last is taken. The longer one wins a tie.
    pub fn of(path: &Path, channels: &ChannelFiles) -> Option<Self> {
        let stem = path.file_stem()?.to_string_lossy();
        let places = (channels.0.iter().enumerate()).filter_map(|(index, it)| {
            Some((index, find(&stem, without_extension(&it.mark, path))?))
        });
        let (channel, place) = places.max_by_key(|(_, place)| (place.end, place.len()))?;
        let has_guid = starts_with_guid(&stem[place.end..]);
        let after = &stem[place.end + if has_guid { GUID.len() } else { 0 }..];
        // MetaXpress puts a thumbnail beside each image.
        let is_thumbnail = after.get(..6).is_some_and(|it| it.eq_ignore_ascii_case("_thumb"));
        let before = stem[..place.start].to_owned();
        (!is_thumbnail).then(|| Self { channel, before, after: after.to_owned(), has_guid })
    }

    /// What the names of partners have in common.
    pub fn common(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    /// `path` is the file that has this name.
    pub fn set_key(&self, path: &Path) -> SetKey {
        (path.parent().map(Path::to_owned), self.common())
    }

    /// The name that the partner of the file at `path` would have, with `*` for its GUID.
    pub fn partner(&self, path: &Path, mark: &str) -> String {
        let (mark, guid) = (without_extension(mark, path), if self.has_guid { "*" } else { "" });
        let extension = path.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
        format!("{}{mark}{guid}{}{extension}", self.before, self.after)
    }
}

/// `text` without the extension of `path`, which users may write at its end.
pub(in crate::source) fn without_extension<'a>(text: &'a str, path: &Path) -> &'a str {
    let extension = path.extension().and_then(|it| it.to_str());
    let rest = extension.and_then(|it| text.strip_suffix(it)?.strip_suffix('.'));
    rest.filter(|rest| !rest.is_empty()).unwrap_or(text)
}

/// The last place where `mark` is neither part of a longer number nor the start of a longer word.
fn find(stem: &str, mark: &str) -> Option<Range<usize>> {
    let is_digit = |it: char| it.is_ascii_digit();
    // Any mark of digits and the letters A to F can turn up in a GUID by chance.
    let guid = (0..stem.len()).find(|&at| stem.get(at..).is_some_and(starts_with_guid));
    let places = stem.rmatch_indices(mark).map(|(start, _)| start..start + mark.len());
    places.into_iter().find(|place| {
        let (before, after) = (&stem[..place.start], &stem[place.end..]);
        let goes_on = mark.ends_with(is_digit) && after.starts_with(is_digit)
            || mark.ends_with(char::is_alphabetic) && after.starts_with(char::is_alphabetic);
        let began_earlier = mark.starts_with(is_digit) && before.ends_with(is_digit);
        let is_in_guid = guid.is_some_and(|at| place.end > at && place.start < at + GUID.len());
        !began_earlier && !is_in_guid && (!goes_on || starts_with_guid(after))
    })
}

fn starts_with_guid(text: &str) -> bool {
    let fits = |(own, form): (u8, u8)| {
        own == form && own == b'-' || form == b'x' && own.is_ascii_hexdigit()
    };
    text.len() >= GUID.len() && text.bytes().zip(GUID.bytes()).all(fits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Value;

    #[test]
    fn a_mark_is_no_part_of_a_longer_one_or_of_a_guid() {
        let marks = "a=_w1,k=_w10,c=GFP,d=EGFP,e=_r,f=-4,h=_x.png";
        let channels = ChannelFiles::parse(marks, Path::new("")).unwrap();
        for (name, expected) in [
            ("A01_w1.tif", Some((0, "A01"))),
            ("A01_w10.tif", Some((1, "A01"))),
            ("A01_w11.tif", None),
            ("A01_w1_t3.tif", Some((0, "A01_t3"))),
            ("A01_w1051DAA7C-7042-4A5F-99F0-1E847D9B42CB.tif", Some((0, "A01"))),
            ("A01_w10151DAA7C-7042-4A5F-99F0-1E847D9B42CB.tif", Some((1, "A01"))),
            ("A01_w1_thumb051DAA7C-7042-4A5F-99F0-1E847D9B42CB.tif", None),
            ("GFP_line_EGFP.tif", Some((3, "GFP_line_"))),
            ("é_red.tif", None),
            ("é_r.tif", Some((4, "é"))),
            ("a_x.png", Some((6, "a"))),
        ] {
            let found =
                MarkedName::of(Path::new(name), &channels).map(|it| (it.channel, it.common()));
            assert_eq!(found, expected.map(|(channel, rest)| (channel, rest.to_owned())), "{name}");
        }
    }
}
