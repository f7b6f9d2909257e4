//! Outlines in and out: `--labels`, ROIs, and the saved images of classes that are parts of others.

use std::fs;
use std::io::Read;
use std::path::Path;

use tempfile::{TempDir, tempdir};

use crate::common::{Table, run, run_everywhere, write_gray, write_gray16};

const SIZE: (usize, usize) = (24, 10);

/// `count` squares of 4x4 that touch, numbered from the right.
fn write_labels(path: impl AsRef<Path>, count: usize) {
    write_gray16(path, SIZE, |x, y| {
        if (2..6).contains(&y) && x / 4 < count { 900 - x as u16 / 4 } else { 0 }
    });
}

/// `in/a_1.pgm` to `in/a_3.pgm`, whose pixels are their columns, and an empty `labels`.
fn images() -> TempDir {
    let folder = tempdir().unwrap();
    ["in", "labels"].iter().for_each(|name| fs::create_dir(folder.path().join(name)).unwrap());
    (1..=3).for_each(|it| {
        write_gray(folder.path().join(format!("in/a_{it}.pgm")), SIZE, |x, _| x as u8)
    });
    folder
}

#[test]
fn label_images_give_the_objects_and_the_frames_their_values() {
    let folder = images();
    (1..=3).for_each(|it| {
        write_labels(folder.path().join(format!("labels/{}_A_{it}_cp_masks.pgm", 9 - it)), it + 1)
    });
    let (counts, objects) = run_everywhere(folder.path(), "in --labels labels --measure 1");
    assert_eq!(
        (counts.numbers("objects"), counts.numbers("pixels")),
        (vec![2, 3, 4], vec![32, 48, 64])
    );
    assert_eq!(objects.numbers("label")[..5], [900, 899, 900, 899, 898]);
    let second = ["area", "mean", "median_1", "perimeter"].map(|column| objects.text(column)[1]);
    assert_eq!(second, ["16", "5.500000", "5.5", "13.656854"]);
    let inner =
        run(folder.path(), "in --labels labels --roi 2,0,20,10 --exclude-edges").exits(0).log();
    assert_eq!(inner.numbers("objects"), [1, 2, 3]);
    run(folder.path(), "in --labels labels --split")
        .exits(2)
        .says("--labels takes the place of --split");
}

#[test]
fn saved_labels_come_back_as_the_same_objects() {
    let folder = tempdir().unwrap();
    run(folder.path(), "demo --size 200x80 --limit 3 --record in.tif").exits(0);
    let objects = |options: &str| {
        run(
            folder.path(),
            &format!("in.tif --channel g --objects-csv o.csv --overwrite {options}"),
        )
        .exits(0);
        Vec::from_iter(
            Table::read(folder.path().join("o.csv")).rows.into_iter().map(|row| row[..17].to_vec()),
        )
    };
    let found = objects("--frames 2.. --threshold 100 --split --save s --save-steps labels");
    assert!(found.len() > 1);
    assert_eq!(objects("--frames 2.. --labels s/labels_000002.tif"), found);
}

#[test]
fn they_may_lie_among_the_images() {
    let folder = images();
    for it in 1..=3 {
        write_labels(folder.path().join(format!("in/a_{it}_cp_masks.pgm")), it + 1);
    }
    for labels in ["in", "in/*_masks.pgm"] {
        let log = run(folder.path(), &format!("in --labels {labels}")).exits(0).log();
        assert_eq!(log.numbers("objects"), [2, 3, 4], "{labels}");
    }
}

#[test]
fn one_file_can_serve_all_frames() {
    let folder = images();
    write_labels(folder.path().join("cells.pgm"), 2);
    let log = run(folder.path(), "in --labels cells.pgm").exits(0).says("serves them all").log();
    assert_eq!(log.numbers("objects"), [2; 3]);
}

#[test]
fn labels_that_are_missing_or_do_not_fit_make_a_bad_row() {
    let folder = images();
    let path = |name: &str| folder.path().join("labels").join(name);
    write_labels(path("a_3_masks.pgm"), 3);
    write_labels(path("a_7_masks.pgm"), 3);
    let problem = || {
        let log = run(folder.path(), "in --labels labels").exits(3).log();
        assert_eq!(log.text("objects"), ["", "", "3"]);
        log.text("problem")[0].to_owned()
    };
    assert!(problem().contains("no label image has its name"));
    write_gray(path("a_1.pgm"), (24, 11), |x, _| x as u8);
    assert!(problem().contains("do not fit the frame"));
    write_gray(path("a_1.pgm"), SIZE, |x, _| 255 * u8::from(x % 8 < 3));
    assert!(problem().contains("are all 255, as in a mask"));
    fs::write(path("a_1.pgm"), "P5 24 10 255\n").unwrap();
    assert!(problem().contains("labels/a_1.pgm"));
    write_labels(path("a_1_old.pgm"), 2);
    assert!(problem().contains("several label images"));
}

#[test]
fn cells_far_apart_that_share_a_value_are_counted_each() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), (60, 3), |_, _| 9);
    let objects = |row: &str, options: &str| {
        let value = |x: usize| row.as_bytes().get(x).map_or(0, |digit| digit.saturating_sub(b'0'));
        write_gray(folder.path().join("labels.pgm"), (60, 3), |x, _| value(x));
        let run = run(folder.path(), &format!("a.pgm --labels labels.pgm {options}"));
        run.exits(0).log().numbers("objects")[0]
    };
    // A colouring only keeps neighbours apart, so even the near cells with a 2 are two.
    assert_eq!(objects("111222111222......111", ""), 5);
    assert_eq!(objects("111222111222......111", "--roi 1,0,10,3"), 4);
    // These numbers have wrapped round, and the cell with a 2 is only cut by a gap.
    assert_eq!(objects("11122.22333444555111", ""), 6);
}

/// Each ROI's name, and its corners.
fn rois(path: impl AsRef<Path>) -> Vec<(String, Vec<[i32; 2]>)> {
    let mut zip = zip::ZipArchive::new(fs::File::open(path).unwrap()).unwrap();
    let names = Vec::from_iter(zip.file_names().map(|name| name.unwrap().into_owned()));
    let read = |name: String| {
        let mut bytes = Vec::new();
        zip.by_name(&name).unwrap().read_to_end(&mut bytes).unwrap();
        assert_eq!(bytes[..4], *b"Iout");
        let word = |index: usize| u16::from_be_bytes([bytes[2 * index], bytes[2 * index + 1]]);
        let (top, left, count) = (word(4), word(5), usize::from(word(8)));
        // ImageJ takes the corners from floats if an option says so, and otherwise wraps round.
        let float = |at: usize| f32::from_be_bytes(bytes[64 + 4 * (count + at)..].as_chunks().0[0]);
        let short = |value: u16| i32::from(value) - if value > 60_535 { 65_536 } else { 0 };
        let corner = |at| match word(25) & 128 {
            0 => [short(left) + short(word(32 + at)), short(top) + short(word(32 + at + count))],
            _ => [float(at) as i32, float(at + count) as i32],
        };
        (name, (0..count).map(corner).collect())
    };
    names.into_iter().map(read).collect()
}

#[test]
fn rois_keep_their_place_in_the_widest_frames() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), (65_000, 2), |x, _| 200 * u8::from(x >= 64_990));
    run(folder.path(), "a.pgm --threshold 100 --open none --save s --save-steps rois").exits(0);
    let corners = vec![[64_990, 0], [64_990, 2], [65_000, 2], [65_000, 0]];
    assert_eq!(rois(folder.path().join("s/rois_000000_a.zip")), [("0001.roi".into(), corners)]);
}

#[test]
fn a_part_of_a_class_is_saved_with_its_parents_numbers() {
    let folder = images();
    write_labels(folder.path().join("cells.pgm"), 3);
    let classes =
        "[class.all]\nlabels = 'cells.pgm'\n[class.late]\nparent = 'all'\nwhere = 'mean > 8'";
    fs::write(folder.path().join("p.toml"), classes).unwrap();
    run(
        folder.path(),
        "in/a_1.pgm -p p.toml --roi 1,1,20,8 --save s --save-steps plane,mask,labels,overlay,rois",
    )
    .exits(0);
    let saved = |name: &str| folder.path().join(format!("s/{name}"));
    assert_eq!(rois(saved("rois_all_000000_a_1.zip")).len(), 3);
    assert_eq!(
        rois(saved("rois_late_000000_a_1.zip")),
        [("0003.roi".into(), vec![[8, 2], [8, 6], [12, 6], [12, 2]])]
    );
    for (image, threshold, pixels) in
        [("mask_all*", 0, 44), ("mask_late*", 0, 16), ("labels_late*", 2, 16)]
    {
        let log = run(folder.path(), &format!("s/{image} --threshold {threshold}")).exits(0).log();
        assert_eq!(log.numbers("pixels"), [pixels], "{image}");
    }
    assert!(
        saved("overlay_late_000000_a_1.png").exists()
            && !saved("plane_late_000000_a_1.png").exists()
    );
}
