//! `around`: whole cells that grow from their nuclei.

use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};

use crate::common::{Table, in_disc, normal, run, run_everywhere, write_gray16};
use crate::exports::labels;

const SIZE: (usize, usize) = (120, 50);
const NUCLEI: [(usize, usize); 3] = [(3, 22), (50, 24), (90, 26)];

/// Three cells side by side, from rows 10 to 39, whose valleys at columns 20 and 80 are not midway.
fn cell_at(x: usize, y: usize) -> Option<usize> {
    ((10..40).contains(&y) && x < 110).then_some(usize::from(x > 20) + usize::from(x > 80))
}

/// `body` gives the second channel from a pixel's cell, and whether it is in a nucleus.
fn field(noise: f64, body: impl Fn(Option<usize>, bool) -> f64) -> TempDir {
    let (folder, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let is_near = |at, radius| NUCLEI.iter().any(|&centre| in_disc(at, centre, radius));
    write_gray16(folder.path().join("a_w1.pgm"), SIZE, |x, y| 900 * u16::from(is_near((x, y), 5)));
    write_gray16(folder.path().join("a_w2.pgm"), SIZE, |x, y| {
        let valley = if [20, 80].contains(&x) { 0.5 } else { 1.0 };
        let light = valley * body(cell_at(x, y), is_near((x, y), 6));
        (100.0 + light + noise * normal(&mut rng)) as u16
    });
    folder
}

/// The arguments for a pipeline whose nuclei and cells have these further settings.
fn pipeline(folder: &Path, nuclei: &str, cells: &str) -> &'static str {
    let text = format!(
        "channel-files = {{ dna = '_w1', body = '_w2' }}\nthreshold = 500\nopen = 'none'\n\
         [class.nuclei]\nchannel = 'dna'\n{nuclei}\n[class.cells]\n{cells}"
    );
    fs::write(folder.join("p.toml"), text).unwrap();
    "a_w1.pgm a_w2.pgm -p p.toml --save s --save-steps labels"
}

fn cell_labels(folder: &Path, nuclei: &str, cells: &str) -> (Vec<u16>, Table) {
    let (_, mut objects) = run_everywhere(folder, pipeline(folder, nuclei, cells));
    objects.rows.retain(|row| row.iter().any(|cell| cell == "cells"));
    let files = fs::read_dir(folder.join("s")).unwrap().map(|it| it.unwrap().path());
    let mut of_cells = files.filter(|it| it.to_string_lossy().contains("labels_cells"));
    (labels(of_cells.next().unwrap()), objects)
}

/// Each cell must have its number, and the background none, but within two pixels of an outline.
#[track_caller]
fn check(labels: &[u16], numbers: [u16; 3]) {
    for (x, y) in (2..SIZE.1 - 2).flat_map(|y| (2..SIZE.0 - 2).map(move |x| (x, y))) {
        let own = cell_at(x, y);
        if cell_at(x - 2, y - 2) == own && cell_at(x + 2, y + 2) == own && ![9, 40].contains(&y) {
            let is_corner = cell_at(x - 2, y + 2) != own || cell_at(x + 2, y - 2) != own;
            let expected = own.map_or(0, |cell| numbers[cell]);
            assert!(is_corner || labels[y * SIZE.0 + x] == expected, "{x}, {y}");
        }
    }
}

#[test]
fn cells_meet_in_their_valleys_whatever_their_nuclei_show() {
    for in_nucleus in [0.0, 400.0, 6000.0] {
        let folder = field(15.0, |cell, is_nucleus| match cell {
            Some(_) if is_nucleus => in_nucleus,
            Some(cell) => [500.0, 400.0, 600.0][cell],
            None => 0.0,
        });
        let (labels, _) = cell_labels(folder.path(), "", "around = 'nuclei'\nchannel = 'body'");
        check(&labels, [1, 2, 3]);
    }
}

#[test]
fn a_channel_that_shows_no_cells_leaves_the_nuclei() {
    let folder = field(15.0, |_, _| 0.0);
    let cells = "around = 'nuclei'\nchannel = 'body'\nmeasure = ['body']";
    let (_, cells) = cell_labels(folder.path(), "", cells);
    assert_eq!(cells.numbers("area")[1..], [81, 81]);
    assert_eq!(cells.text("cytoplasm_mean_body"), [""; 3]);
}

#[test]
fn cells_keep_the_numbers_of_their_nuclei_through_filters() {
    let folder = field(0.0, |cell, _| cell.map_or(0.0, |_| 400.0));
    let (folder, cells) = (folder.path(), "around = 'nuclei'\nchannel = 'body'\nthreshold = 200");
    // The cytoplasm of a nucleus that is left out goes to no neighbour.
    check(&cell_labels(folder, "exclude-edges = true", cells).0, [0, 1, 2]);
    let part = "[class.right]\nparent = 'nuclei'\nwhere = 'x > 70'";
    check(&cell_labels(folder, part, &cells.replace("'nuclei'", "'right'")).0, [0, 0, 3]);

    let more = "exclude-edges = true\n[class.dots]\nchannel = 'dna'\ninside = 'cells'\n\
                [class.wide]\nparent = 'cells'\nwhere = 'width > 50'";
    let (labels, objects) = cell_labels(folder, "", &format!("{cells}\n{more}"));
    check(&labels, [0, 2, 3]);
    assert_eq!(
        (objects.numbers("object"), objects.numbers("count_dots")),
        (vec![2, 3], vec![1, 1])
    );
    let all = Table::read(folder.join("objects.csv"));
    assert_eq!(all.text("inside")[5..7], ["2", "3"]);
    assert_eq!((all.text("class")[7], all.text("object")[7], all.rows.len()), ("wide", "2", 8));
}

#[test]
fn grow_limits_the_distance_and_the_cytoplasm_is_measured() {
    let folder = field(0.0, |cell, _| cell.map_or(0.0, |_| 400.0));
    let is_within = |(x, y): (usize, usize), cell: usize, reach: usize| {
        let mut all = (0..SIZE.1).flat_map(|y| (0..SIZE.0).map(move |x| (x, y)));
        all.any(|at| in_disc(at, NUCLEI[cell], 5) && in_disc((x, y), at, reach))
    };
    for (rule, reach) in [("", 4), ("channel = 'body'\nthreshold = 200", 20)] {
        let cells = format!("around = 'nuclei'\ngrow = {reach}\nmeasure = ['dna', 'body']\n{rule}");
        let (labels, cells) = cell_labels(folder.path(), "", &cells);
        for (x, y) in (0..SIZE.1).step_by(3).flat_map(|y| (0..SIZE.0).map(move |x| (x, y))) {
            let cell = cell_at(x, y).filter(|&cell| is_within((x, y), cell, reach));
            let is_right = usize::from(labels[y * SIZE.0 + x]) == cell.map_or(0, |cell| cell + 1);
            assert!(is_right || [20, 80].contains(&x), "{x}, {y}, within {reach}");
        }
        assert_eq!(cells.decimals("nucleus_mean_dna"), [900.0; 3]);
        assert_eq!(cells.decimals("cytoplasm_mean_dna"), [0.0; 3]);
        assert!(reach > 4 || cells.decimals("cytoplasm_mean_body") == [500.0; 3]);
    }
}

#[test]
fn settings_that_grow_no_cells_are_refused() {
    let folder = field(0.0, |_, _| 0.0);
    for (cells, words) in [
        ("around = 'nuclei'", "needs the `channel` that shows the cells"),
        ("around = 'cores'\ngrow = 3", "`cores` is no class above it"),
        ("grow = 3", "`grow` works only with `around`"),
        ("around = 'nuclei'\ngrow = 3\nmodel = 'nuclei'", "does not go with model"),
        ("around = 'nuclei'\nchannel = 'body'\nfill-holes = true", "need a `threshold`"),
        ("around = 'nuclei'\nparent = 'nuclei'\nwhere = 'x > 1'", "takes only `where`"),
    ] {
        run(folder.path(), pipeline(folder.path(), "", cells)).exits(2).says(words);
    }
}
