//! Recorded files and users' text files, through the command.

#[path = "../common/mod.rs"]
mod common;

mod cases;
mod clocks;
mod corpus;
mod czi;
mod dialects;
mod directories;
mod encodings;
mod file_sets;
mod folders;
mod hard;
mod hyperstacks;
mod incomplete;
mod instruments;
mod labels;
mod lif;
mod limits;
mod misread;
mod mutations;
mod nd2;
mod ndtiff;
mod series;
mod stacks;
mod stills;
mod text_files;
mod tiff_file;
mod video;
mod zarr;

use std::path::Path;

use common::Finished;
use tempfile::TempDir;

/// Every test image is this large, so that a count can tell frames apart.
const WIDTH: usize = 20;
const HEIGHT: usize = 10;

fn folder() -> TempDir {
    tempfile::tempdir().unwrap()
}

fn write(folder: &TempDir, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

/// 8-bit grey pixels of which the first `count` are bright.
fn lit(count: usize) -> Vec<u8> {
    (0..WIDTH * HEIGHT).map(|index| if index < count { 200 } else { 9 }).collect()
}

/// As [`lit`], in 16 bits.
fn lit16(count: usize) -> Vec<u8> {
    lit(count).into_iter().flat_map(|value| [value, 0]).collect()
}

/// Pixels that have a sample of `size` bytes from each plane.
fn interleave(planes: &[Vec<u8>], size: usize) -> Vec<u8> {
    let pixel = |at| planes.iter().flat_map(move |plane| &plane[at..at + size]);
    (0..planes[0].len()).step_by(size).flat_map(pixel).copied().collect()
}

fn from_hex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

fn pgm(count: usize) -> Vec<u8> {
    [format!("P5 {WIDTH} {HEIGHT} 255\n").into_bytes(), lit(count)].concat()
}

/// Counts the pixels above 100, or above the threshold in `args`.
fn count(folder: &TempDir, args: &str) -> Finished {
    let rule = if args.contains("--threshold") { "" } else { "--threshold 100" };
    common::run(folder.path(), &format!("{args} {rule} --open none --backend cpu"))
}

/// Each row's count, or its status where it has none, with spaces between them.
fn outcome(run: &Finished) -> String {
    let log = run.log();
    let first = log.numbers("frame").first().copied().unwrap_or(0);
    assert!(log.numbers("frame").into_iter().eq(first..first + log.rows.len() as u64));
    let rows = log.text("status").into_iter().zip(log.text("pixels"));
    let cells = rows.map(|(status, pixels)| if status == "ok" { pixels } else { status });
    cells.collect::<Vec<_>>().join(" ")
}

/// The numbers of the frames that have the doubt `incomplete`.
fn incomplete(run: &Finished) -> Vec<usize> {
    let log = run.log();
    let doubts = log.text("doubt").into_iter().enumerate();
    doubts.filter_map(|(frame, doubt)| doubt.contains("incomplete").then_some(frame)).collect()
}

/// The lines of `fluocount info`, each with single spaces.
fn info(folder: &Path, args: &str) -> Vec<String> {
    let run = common::fluocount(folder, ["info"].into_iter().chain(args.split(' '))).exits(0);
    run.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn assert_has(lines: &[String], wanted: &[&str]) {
    for line in wanted {
        assert!(lines.iter().any(|own| own == line), "no {line:?} in {lines:#?}");
    }
}
