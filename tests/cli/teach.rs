//! `fluocount teach`.

use std::fs;
use std::path::Path;

use tiff::encoder::TiffEncoder;
use tiff::encoder::colortype::Gray8;
use tiff::tags::Tag;

use crate::common::{Finished, Table, run, subcommand, write_gray, write_gray16};
use crate::demo::green_pixels;

fn teach(folder: &Path, args: &str) -> Finished {
    subcommand(folder, "teach", args)
}

/// An image of one row with these grey levels.
fn write_row(folder: &Path, name: &str, levels: &[u8]) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    write_gray(path, (levels.len(), 1), |x, _| levels[x]);
}

/// The figures in the row of the fit that has this name.
fn fit(finished: &Finished, name: &str) -> String {
    let line = finished.stderr.lines().find(|line| line.ends_with(&format!("  {name}")));
    Vec::from_iter(line.expect(&finished.stderr).split_whitespace().take(6)).join(" ")
}

#[test]
fn a_list_taught_on_a_recording_of_the_demo_counts_its_other_frames() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "demo --limit 2 --record demo.tif").exits(0);
    run(folder.path(), "demo --volume=2 --limit 1 --save stack").exits(0);
    teach(folder.path(), "demo.tif --mask stack --tolerance 8 --out green.csv")
        .exits(0)
        .says("--colors green.csv");
    let log = run(folder.path(), "demo --frames 100..103 --colors green.csv").exits(0).log();
    assert_eq!(log.numbers("pixels"), green_pixels(100..103));
}

#[test]
fn colours_are_weighed_over_all_images_and_the_fit_is_that_of_a_run() {
    let folder = tempfile::tempdir().unwrap();
    // 50 is marked in one image, and commoner in the background of the other. 70 is a tie.
    write_row(folder.path(), "in/a.pgm", &[0, 0, 0, 0, 50, 70, 90, 90, 0, 0]);
    write_row(folder.path(), "masks/a.pgm", &[0, 0, 0, 0, 1, 2, 3, 255, 0, 0]);
    write_row(folder.path(), "in/b.pgm", &[0, 50, 50, 70, 90, 110, 0]);
    write_row(folder.path(), "masks/b.pgm", &[0, 0, 0, 0, 9, 9, 0]);
    let taught = teach(folder.path(), "in --mask masks").exits(0).says("4 marked, 1 left out");
    assert_eq!(taught.stdout, "red,green,blue\n70,70,70\n90,90,90\n110,110,110\n");
    assert_eq!(fit(&taught, "in/a.pgm with masks/a.pgm"), "4 1 0 0.750 1.000 0.857");
    assert_eq!(fit(&taught, "all"), "6 1 1 0.833 0.833 0.833");
    assert_eq!(fit(&taught, "held out"), "6 3 3 0.500 0.500 0.500");
    fs::write(folder.path().join("list.csv"), &taught.says("fits worse").stdout).unwrap();
    let log = run(folder.path(), "in --colors list.csv --open none").exits(0).log();
    assert_eq!(log.numbers("pixels"), [3, 3]);
}

#[test]
fn the_tolerance_stops_short_of_the_background() {
    let folder = tempfile::tempdir().unwrap();
    write_row(folder.path(), "a.pgm", &[100, 98, 98]);
    write_row(folder.path(), "mask.pgm", &[1, 0, 0]);
    let list = teach(folder.path(), "a.pgm --mask mask.pgm --tolerance 1").exits(0).log();
    assert_eq!(list.rows.len(), 26);
    assert!(!list.rows.contains(&vec!["99".to_owned(); 3]));
}

#[test]
fn deep_colour_is_shifted_as_a_run_shifts_it() {
    let folder = tempfile::tempdir().unwrap();
    write_gray16(folder.path().join("a.pgm"), (5, 1), |x, _| [1600, 5000, 16, 16, 16][x]);
    write_row(folder.path(), "mask.pgm", &[1, 1, 0, 0, 0]);
    teach(folder.path(), "a.pgm --mask mask.pgm --bits 12 --out c.csv")
        .exits(0)
        .says("--colors c.csv --bits 12");
    assert_eq!(Table::read(folder.path().join("c.csv")).numbers("red"), [100, 255]);
}

#[test]
fn masks_find_their_images_by_name_or_else_by_order() {
    let folder = tempfile::tempdir().unwrap();
    for (name, levels) in [("1", [10, 0, 0]), ("1 b", [0, 20, 0]), ("12", [0, 0, 30])] {
        write_row(folder.path(), &format!("in/{name}.pgm"), &levels);
    }
    write_row(folder.path(), "in/mask_12.pgm", &[0, 0, 1]);
    write_row(folder.path(), "in/MASK_1_B.pgm", &[0, 1, 0]);
    let list = teach(folder.path(), "in --mask in/mask_12.pgm in/MASK*B*").exits(0);
    assert_eq!(list.says("for want of a mask: 1.pgm").log().numbers("red"), [20, 30]);

    write_row(folder.path(), "first.pgm", &[0, 0, 1]);
    write_row(folder.path(), "second.pgm", &[1, 0, 0]);
    let list = teach(folder.path(), "in/12.pgm in/1.pgm --mask first.pgm --mask second.pgm");
    assert_eq!(list.exits(0).log().numbers("red"), [10, 30]);
    for masks in ["first.pgm", "first.pgm in/mask_12.pgm"] {
        teach(folder.path(), &format!("in/12.pgm in/1.pgm --mask {masks}"))
            .exits(2)
            .says("cannot tell which mask");
    }
}

#[test]
fn a_mask_that_teaches_nothing_is_refused_and_no_file_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read(folder.path().join(name));
    write_row(folder.path(), "a.pgm", &[5, 5, 5, 9]);
    for (mask, words) in [
        (&[0, 0, 0, 0][..], "nothing is marked"),
        (&[1, 1, 1, 2], "everything is marked"),
        (&[1, 0, 0, 0], "commoner in the background"),
        (&[0, 1], "a.pgm is 4x1, but its mask m.pgm is 2x1"),
    ] {
        write_row(folder.path(), "m.pgm", mask);
        teach(folder.path(), "a.pgm --mask m.pgm --out new.csv").exits(1).says(words);
        assert!(read("new.csv").is_err());
    }
    fs::write(folder.path().join("old.csv"), "mine").unwrap();
    teach(folder.path(), "a.pgm --mask m.pgm --out old.csv --overwrite").exits(1);
    write_row(folder.path(), "m.pgm", &[1, 1, 1, 0]);
    teach(folder.path(), "a.pgm --mask m.pgm --out old.csv").exits(2).says("--overwrite");
    teach(folder.path(), "a.pgm --mask m.pgm --out m.pgm --overwrite").exits(2).says("inputs");
    assert_eq!(read("old.csv").unwrap(), b"mine");
    teach(folder.path(), "a.pgm --mask m.pgm --out old.csv --overwrite")
        .exits(0)
        .says("marks most of its image");
    assert_eq!(read("old.csv").unwrap(), b"red,green,blue\n5,5,5\n");
}

#[test]
fn order_does_not_pair_what_the_names_keep_apart() {
    let taught = |images: &str, masks: &str| {
        let folder = tempfile::tempdir().unwrap();
        images.split(' ').for_each(|name| write_row(folder.path(), name, &[9, 0, 0]));
        masks.split(' ').for_each(|name| write_row(folder.path(), name, &[1, 0, 0]));
        teach(folder.path(), &format!("{images} --mask {masks}"))
    };
    taught("A01.pgm A03.pgm", "A01_mask.pgm A04_mask.pgm").exits(2).says("doubt: A04_mask.pgm)");
    taught("img1.pgm img2.pgm", "mask2.pgm mask3.pgm").exits(2).says("doubt: mask2.pgm)");
    taught("img1.pgm img2.pgm", "mask01.pgm mask02.pgm").exits(0);
    taught("a/x.pgm b/x.pgm y.pgm", "a/x_m.pgm b/x_m.pgm y_m.pgm").exits(0);
}

#[test]
fn a_mask_with_jpeg_in_any_page_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    write_row(folder.path(), "a.pgm", &[9, 0]);
    fs::write(folder.path().join("m.jpg"), [0xff, 0xd8, 0xff, 0xe0]).unwrap();
    let mut tiff =
        TiffEncoder::new(fs::File::create(folder.path().join("m.tif")).unwrap()).unwrap();
    for compression in [1u16, 7] {
        let mut page = tiff.new_image::<Gray8>(2, 1).unwrap();
        page.encoder().write_tag(Tag::Compression, compression).unwrap();
        page.write_data(&[1, 0]).unwrap();
    }
    for mask in ["m.jpg", "m.tif"] {
        teach(folder.path(), &format!("a.pgm --mask {mask}")).exits(1).says("JPEG smears a mask");
    }
}

#[test]
#[cfg(unix)]
fn a_video_is_read_only_as_far_as_its_mask_and_is_a_mask_only_if_lossless() {
    use crate::common::skip;
    use crate::report::shell;
    let folder = tempfile::tempdir().unwrap();
    if shell(folder.path(), "command -v ffmpeg").code != Some(0) {
        return skip("there is no ffmpeg");
    }
    write_gray(folder.path().join("a.pgm"), (16, 16), |x, _| if x < 4 { 200 } else { 0 });
    let videos = "ffmpeg -loop 1 -i a.pgm -frames:v 3 -c:v ffv1 long.avi && \
                  ffmpeg -i a.pgm -c:v mjpeg lossy.avi";
    shell(folder.path(), videos).exits(0);
    teach(folder.path(), "long.avi --mask a.pgm")
        .exits(1)
        .says("long.avi has more than 1 plane, but its mask a.pgm is 16x16");
    teach(folder.path(), "a.pgm --mask lossy.avi").exits(1).says("mjpeg smears a mask");
    fs::copy(folder.path().join("long.avi"), folder.path().join("mask.avi")).unwrap();
    let list = teach(folder.path(), "long.avi --mask mask.avi").exits(0).log();
    assert_eq!(list.numbers("red"), [200]);
}
