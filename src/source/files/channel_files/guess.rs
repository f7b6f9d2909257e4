//! Notices files that are the channels of the same fields, where `--channel-files` is not given.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::marks::MarkedName;
use crate::settings::{ChannelFile, ChannelFiles};

/// What stands before a channel's number, and how many digits that has at most.
const NUMBERED: [(&str, usize); 6] =
    [("_w", 1), ("_ch", 2), ("-ch", 2), ("ch", 2), ("C=", 1), ("d", 1)];
const STAINS: [&str; 12] = [
    "dapi", "hoechst", "gfp", "egfp", "yfp", "rfp", "fitc", "tritc", "mcherry", "txred", "cy3",
    "cy5",
];
/// The first files of a long list show its marks.
const MOST_FILES: usize = 2000;

/// The value of `--channel-files` that would give at least half of the files a partner.
pub(in crate::source) fn guess(files: &[PathBuf]) -> Option<String> {
    let files = &files[..files.len().min(MOST_FILES)];
    let stems = Vec::from_iter(files.iter().filter_map(|path| path.file_stem()?.to_str()));
    let numbered = NUMBERED.iter().map(|&(start, digits)| {
        BTreeSet::from_iter(stems.iter().filter_map(|stem| numbered_mark(stem, start, digits)))
    });
    let words = stems.iter().flat_map(|stem| stem.split(|it: char| !it.is_ascii_alphanumeric()));
    let stains = words.filter(|word| STAINS.iter().any(|stain| stain.eq_ignore_ascii_case(word)));
    let marks = numbered.chain([stains.collect()]).find(|marks| joins_most(files, marks))?;
    let name = |mark: &str| mark.replace(|it: char| !it.is_ascii_alphanumeric(), "").to_lowercase();
    Some(Vec::from_iter(marks.iter().map(|mark| format!("{}={mark}", name(mark)))).join(","))
}

/// The last such mark in a name. MetaMorph's `_w1DAPI` goes on with the channel's name.
fn numbered_mark<'a>(stem: &'a str, start: &str, most_digits: usize) -> Option<&'a str> {
    stem.rmatch_indices(start).find_map(|(at, _)| {
        let is_in_word =
            start.starts_with(char::is_alphabetic) && stem[..at].ends_with(char::is_alphabetic);
        let rest = &stem[at + start.len()..];
        let digits = rest.bytes().take(most_digits).take_while(u8::is_ascii_digit).count();
        let word = rest[digits..].split(['_', '.']).next().unwrap_or_default();
        let is_name = start == "_w" && word.starts_with(char::is_alphabetic) && word.len() < 32;
        let len = start.len() + digits + if is_name { word.len() } else { 0 };
        (digits > 0 && !is_in_word).then(|| &stem[at..at + len])
    })
}

fn joins_most(files: &[PathBuf], marks: &BTreeSet<&str>) -> bool {
    let channel = |mark: &&str| ChannelFile { name: String::new(), mark: (*mark).to_owned() };
    let channels = ChannelFiles(marks.iter().take(16).map(channel).collect());
    let mut sets = HashMap::<_, BTreeSet<usize>>::new();
    for (path, name) in files.iter().filter_map(|it| Some((it, MarkedName::of(it, &channels)?))) {
        sets.entry(name.set_key(path)).or_default().insert(name.channel);
    }
    let joined: usize = sets.values().map(BTreeSet::len).filter(|&len| len > 1).sum();
    joined > 0 && 2 * joined >= files.len()
}

#[test]
fn marks_are_found_only_where_names_differ_in_nothing_else() {
    let guid = "051DAA7C-7042-4A5F-99F0-1E847D9B42CB";
    for (names, expected) in [
        ("A01_s1_w1 A01_s1_w2 A02_s1_w1 A02_s1_w2", Some("w1=_w1,w2=_w2")),
        (&format!("A01_w1{guid} A01_w2F{}", &guid[1..]), Some("w1=_w1,w2=_w2")),
        ("a_w1DAPI_s1 a_w2GFP_s1", Some("w1dapi=_w1DAPI,w2gfp=_w2GFP")),
        ("s_z0_ch00 s_z0_ch01", Some("ch00=_ch00,ch01=_ch01")),
        ("A01f00d0 A01f00d1", Some("d0=d0,d1=d1")),
        ("x_DAPI x_GFP", Some("dapi=DAPI,gfp=GFP")),
        ("field1 field2", None),
        ("batch1 batch2", None),
        ("A01_w1 A02_w1", None),
        ("a_w1 b_w2", None),
        ("p_D01 p_D02", None),
        ("p_d01 p_d02", None),
    ] {
        let files = Vec::from_iter(names.split(' ').map(|it| format!("{it}.tif").into()));
        assert_eq!(guess(&files).as_deref(), expected, "{names}");
    }
}
