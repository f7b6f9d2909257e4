//! What is done to the plane before the threshold, seen in the saved plane.

use std::path::Path;

use crate::common::{run, run_everywhere, write_gray};

fn plane(folder: &Path, options: &str) -> Vec<u8> {
    run_everywhere(folder, &format!("in.pgm --threshold 9 {options} --save o --save-steps plane"));
    image::open(folder.join("o/plane_000000_in.png")).unwrap().into_bytes()
}

fn write_row(folder: &Path, name: &str, levels: &[u8]) {
    write_gray(folder.join(name), (levels.len(), 1), |x, _| levels[x]);
}

#[test]
fn dark_flat_and_reference_work_in_that_order() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_row(folder, "in.pgm", &[60, 110, 5, 250, 90]);
    write_row(folder, "dark.pgm", &[10, 10, 10, 10, 10]);
    write_row(folder, "flat.pgm", &[60, 210, 210, 60, 10]);
    write_row(folder, "empty.pgm", &[50, 170, 10, 10, 10]);
    assert_eq!(plane(folder, "--dark-frame dark.pgm"), [50, 100, 0, 240, 80]);
    assert_eq!(plane(folder, "--dark-frame dark.pgm --flat-field flat.pgm"), [100, 50, 0, 255, 0]);
    assert_eq!(plane(folder, "--reference empty.pgm"), [10, 60, 5, 240, 80]);
    assert_eq!(
        plane(folder, "--dark-frame dark.pgm --flat-field flat.pgm --reference empty.pgm"),
        [20, 30, 0, 255, 0]
    );
    assert_eq!(plane(folder, "--reference first --roi 1,0,3,1"), [0; 5]);
    let (_, objects) = run_everywhere(
        folder,
        "in.pgm --threshold 9 --open none --dark-frame dark.pgm --roi 1,0,4,1",
    );
    assert_eq!(objects.numbers("sum"), [100, 320]);

    write_row(folder, "short.pgm", &[1]);
    run(folder, "in.pgm --dark-frame short.pgm").exits(2).says("--dark-frame short.pgm: it is 1x1");
    run(folder, "in.pgm --dark-frame flat.pgm --flat-field dark.pgm").exits(2).says("no brighter");
}

#[test]
fn smoothing_is_scipys_gaussian_rounded() {
    let folder = tempfile::tempdir().unwrap();
    write_row(folder.path(), "in.pgm", &[100, 0, 0, 0, 0, 0, 250, 0, 0, 0]);
    assert_eq!(plane(folder.path(), "--smooth 1"), [70, 30, 6, 2, 14, 60, 100, 60, 13, 1]);
}

#[test]
fn the_top_hat_keeps_what_is_narrower_than_its_square() {
    let folder = tempfile::tempdir().unwrap();
    write_row(folder.path(), "in.pgm", &[20, 20, 90, 80, 20, 20, 70, 70, 70, 40, 70, 70]);
    assert_eq!(plane(folder.path(), "--top-hat 1"), [0, 0, 70, 60, 0, 0, 0, 0, 0, 0, 0, 0]);
    let dark_detail = [255, 255, 255, 255, 205, 205, 255, 255, 255, 225, 255, 255];
    assert_eq!(plane(folder.path(), "--top-hat 1 --invert"), dark_detail);
}
