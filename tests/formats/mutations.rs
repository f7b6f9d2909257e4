//! Seeded damage to a file of every kind: each is accounted for, and nothing panics or hangs.
#![cfg(target_os = "linux")]

use std::collections::HashSet;

use crate::limits::count_capped;
use crate::tiff_file::*;
use crate::{encodings, folder, hyperstacks, lit, pgm, stills, write};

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

fn survive(seeds: &[Vec<u8>]) {
    let mutants = std::env::var("FLUOCOUNT_MUTANTS").map_or(400, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(2024);
    for seed in seeds {
        let folder = folder();
        (0..mutants).for_each(|it| write(&folder, format!("{it}.tif"), mutate(seed, &mut random)));
        let log = count_capped(&folder, 120).exits(3).log();
        let files: HashSet<_> =
            log.text("source").into_iter().map(|it| it.split('#').next()).collect();
        assert_eq!(files.len(), mutants);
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
    ]);
}
