//! Seeded damage to a file of every kind: each is accounted for, and nothing panics or hangs.
#![cfg(target_os = "linux")]

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::Path;

use tempfile::TempDir;

use crate::limits::count_capped;
use crate::tiff_file::*;
use crate::{
    czi, dialects, encodings, folder, hyperstacks, lif, lit, nd2, ndtiff, pgm, stills, write, zarr,
};

fn mutate(seed: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut file = seed.to_vec();
    for _ in 0..random.usize(1..4) {
        // Most of what is parsed lies near the start.
        let reach = random.usize(1..=file.len());
        let at = random.usize(..reach);
        match random.u8(..6) {
            0 => file[at] ^= 1 << random.u8(..8),
            1 => file[at] = [0, 1, 0x7f, 0x80, 0xff][random.usize(..5)],
            2 => file[at] = random.u8(b'0'..=b'9'),
            3 => file[at..].iter_mut().take(4).for_each(|byte| *byte = 0xff),
            4 => file.insert(at, random.u8(..)),
            _ => file[at] = random.u8(..),
        }
    }
    file
}

/// As [`mutate`], but one file in eight is cut short instead.
fn mutate_or_cut(seed: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    if random.u8(..8) == 0 {
        seed[..random.usize(..seed.len())].to_vec()
    } else {
        mutate(seed, random)
    }
}

fn mutants() -> usize {
    std::env::var("FLUOCOUNT_MUTANTS").map_or(400, |count| count.parse().unwrap())
}

/// `fuzz/seed` sets `FLUOCOUNT_SEEDS` to a folder, to start the fuzzers from these tests' whole
/// files. `content` tells one seed from another.
fn keep_seed(content: impl Hash, ending: &str, bytes: &[u8]) {
    let Some(folder) = std::env::var_os("FLUOCOUNT_SEEDS") else { return };
    let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(content);
    let path = Path::new(&folder).join(format!("{name:x}.{ending}"));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

#[track_caller]
fn check_each_has_a_row(folder: &TempDir) {
    let log = count_capped(folder, 120).exits(3).log();
    let files: HashSet<_> = log.text("source").into_iter().map(|it| it.split('#').next()).collect();
    assert_eq!(files.len(), mutants());
}

fn survive(seeds: &[Vec<u8>]) {
    survive_as("tif", mutate, seeds);
}

fn survive_as(
    extension: &str,
    damage: fn(&[u8], &mut fastrand::Rng) -> Vec<u8>,
    seeds: &[Vec<u8>],
) {
    let mut random = fastrand::Rng::with_seed(2024);
    for seed in seeds {
        keep_seed(seed, extension, seed);
        let folder = folder();
        (0..mutants())
            .for_each(|it| write(&folder, format!("{it}.{extension}"), damage(seed, &mut random)));
        check_each_has_a_row(&folder);
    }
}

#[test]
fn stills() {
    let mut runs = stills::bmp(4, 2, 8, &[200; 1024], &[&[4, 1, 0, 0, 0, 4, 1, 2, 3, 4, 0, 1]]);
    runs[30] = 1;
    survive(&[
        stills::bmp(3, 2, 24, &[], &[&[200; 9], &[9; 9]]),
        stills::bmp(8, 2, 4, &[200; 64], &[&[1; 4], &[2; 4]]),
        runs,
        stills::png(9),
        stills::jpeg(),
        stills::progressive_jpeg(),
        stills::gif(),
        pgm(9),
        b"P3 2 1 # c\n 300 1 2 3 4 5 300".to_vec(),
        b"P4 9 2\n\xff\x80\x00\x00".to_vec(),
    ]);
}

#[test]
fn tiff_pages() {
    let planes = Page::of([lit(1), lit(2), lit(3)]).with(SAMPLES, 3).with(PLANAR, 2);
    let floats = Page::of([deflate(&[7; 800])]).with(BITS, 32).with(SAMPLE_FORMAT, 3);
    survive(&[
        tiff(&stack("", 1..4)),
        tiff(&[planes.with(PHOTOMETRIC, 2)]),
        tiff(&[encodings::tiled(9, 5, lzw).with(PREDICTOR, 2)]),
        tiff(&[floats.with(COMPRESSION, 8).with(PREDICTOR, 3)]),
        tiff(&[Page::of([lzw(&[7; 300])]).with(BITS, 12).with(COMPRESSION, 5)]),
        tiff(&[Page::of([stills::jpeg()]).sized(16, 8).with(COMPRESSION, 7)]),
    ]);
}

#[test]
fn tiff_metadata() {
    survive(&[
        Writer { has_directories_last: true, ..Writer::default() }.write(&hyperstacks::imagej()).0,
        tiff(&stack(&hyperstacks::named_channels(), 1..=6)),
        tiff(&stack(r#"{"shape": [2, 2, 10, 20], "axes": "TCYX", "truncated": false}"#, 1..=4)),
        hyperstacks::crashed_acquisition(),
        dialects::micro_manager(3, 2, "000 010 110 020 001", false),
        dialects::scanimage(4, "hStackManager.numSlices = 2"),
        dialects::qptiff(),
    ]);
}

#[test]
fn nikon_files() {
    let lossless = nd2::Nd2 { is_lossless: true, ..nd2::positions() };
    let with_xml = nd2::Nd2 { has_xml: true, ..nd2::positions() };
    let seeds = [nd2::positions().bytes(), lossless.bytes(), with_xml.bytes(), nd2::legacy()];
    survive_as("nd2", mutate_or_cut, &seeds);
}

#[test]
fn zeiss_files() {
    survive_as("czi", mutate_or_cut, &[czi::plate(), czi::mosaic(), czi::compressions()]);
}

#[test]
fn leica_files() {
    survive_as("lif", mutate_or_cut, &[lif::project()]);
}

/// Each mutant is a folder with one damaged file.
fn survive_as_folders(extension: &str, files: &[(String, Vec<u8>)]) {
    files.iter().for_each(|(name, bytes)| keep_seed(files, &format!("{extension}/{name}"), bytes));
    let (folder, mut random) = (folder(), fastrand::Rng::with_seed(2024));
    for mutant in 0..mutants() {
        let victim = random.usize(..files.len());
        for (index, (name, bytes)) in files.iter().enumerate() {
            let bytes = if index == victim { &mutate_or_cut(bytes, &mut random) } else { bytes };
            write(&folder, format!("{mutant}.{extension}/{name}"), bytes);
        }
    }
    check_each_has_a_row(&folder);
}

#[test]
fn zarr_stores() {
    survive_as_folders("zarr", &zarr::blosc_store());
    survive_as_folders("zarr", &zarr::sharded_store());
}

#[test]
fn ndtiff_folders() {
    let files = ndtiff::experiment_files();
    survive_as_folders("run", &files);
    // Without an index, all comes from the pages.
    survive_as("tif", mutate_or_cut, &[files[0].1.clone()]);
}
