//! Rules and morphology, on pictures small enough to check by eye.

use std::path::Path;

use crate::common::{backends, run, write_gray};

/// `#` is 200 and `.` is 0.
pub fn draw(path: impl AsRef<Path>, rows: &[&str]) {
    write_gray(path, (rows[0].len(), rows.len()), |x, y| {
        if rows[y].as_bytes()[x] == b'#' { 200 } else { 0 }
    });
}

pub fn drawing(path: impl AsRef<Path>) -> Vec<String> {
    let image = image::open(path).unwrap().into_luma8();
    let sign = |level| match level {
        255 => '#',
        0 => '.',
        _ => '?',
    };
    image.rows().map(|row| row.map(|pixel| sign(pixel[0])).collect()).collect()
}

/// Checks the saved mask and its count on every back end.
#[track_caller]
pub fn check_mask(folder: &Path, options: &str, expected: &[&str]) {
    for backend in backends() {
        let options = format!(
            "in.pgm --threshold 9 {options} --backend {backend} --verify --save out --overwrite"
        );
        let log = run(folder, &options).exits(0).log();
        assert_eq!(drawing(folder.join("out/mask_000000_in.png")), expected, "{options}");
        assert_eq!(log.numbers("pixels"), [expected.concat().matches('#').count() as u64]);
    }
}

#[test]
fn each_convention_puts_the_2x2_opening_in_its_own_place() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    draw(folder.join("in.pgm"), &["#.....", "..##..", "..##.#", "......", "....##", "#...##"]);
    check_mask(folder, "", &["......", "..##..", "..##..", "......", "....##", "....##"]);
    check_mask(
        folder,
        "--morph-convention opencv",
        &["##....", "##....", "...##.", "...##.", "......", ".....#"],
    );
    check_mask(
        folder,
        "--morph-convention forward",
        &[".##...", ".##...", "......", "...##.", "...##.", "......"],
    );
}

#[test]
fn an_element_from_a_file_is_reflected_as_scipy_and_opencv_do() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    draw(folder.join("in.pgm"), &[".....", ".....", "..#..", ".....", "....."]);
    draw(folder.join("l.pgm"), &["#..", "#..", "##."]);
    check_mask(folder, "--morph dilate:l.pgm", &[".....", ".#...", ".#...", ".##..", "....."]);
    let mirrored = [".....", "..##.", "...#.", "...#.", "....."];
    check_mask(folder, "--morph dilate:l.pgm --morph-convention opencv", &mirrored);
    check_mask(folder, "--morph dilate:cross2", &["..#..", "..#..", "#####", "..#..", "..#.."]);
    check_mask(
        folder,
        "--morph dilate:disk2,erode:3x1",
        &[".....", "..#..", ".###.", "..#..", "....."],
    );
}

#[test]
fn the_sides_of_the_roi_are_edges_and_images_keep_the_whole_frame() {
    let folder = tempfile::tempdir().unwrap();
    draw(folder.path().join("in.pgm"), &["#####"; 4]);
    check_mask(
        folder.path(),
        "--roi 1,1,4,3 --morph erode:3",
        &[".....", ".....", "..##.", "....."],
    );
    run(folder.path(), "in.pgm --threshold 9 --roi 1,1,5,3")
        .exits(2)
        .says("outside the frame of 5x4");
}

#[test]
fn a_frame_of_one_pixel_is_counted() {
    let folder = tempfile::tempdir().unwrap();
    draw(folder.path().join("in.pgm"), &["#"]);
    check_mask(folder.path(), "--open none", &["#"]);
    check_mask(folder.path(), "--open 63", &["."]);
    check_mask(folder.path(), "--open 63 --morph-convention opencv", &["#"]);
}

#[test]
fn thresholds_and_lists_read_each_depth_as_stored() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let colors: [[u16; 3]; 4] = [[160, 3200, 320], [176, 3232, 320], [4000, 100, 0], [0, 0, 0]];
    let samples = colors.as_flattened().iter().flat_map(|sample| sample.to_be_bytes());
    std::fs::write(
        folder.join("deep.ppm"),
        [b"P6 4 1 65535\n".to_vec(), samples.collect()].concat(),
    )
    .unwrap();
    write_gray(folder.join("gray.pgm"), (4, 1), |x, _| 10 * x as u8);
    std::fs::write(folder.join("list.csv"), "10,200,20\n20,20,20\n").unwrap();
    let cases = [
        ("deep.ppm --threshold 3200", 2),
        ("deep.ppm --threshold 3199.5 --channel g", 2),
        ("deep.ppm --threshold 3200 --channel 2 --invert", 3),
        ("deep.ppm --threshold 1963 --channel luma", 1),
        ("deep.ppm --threshold -1 --channel b", 4),
        ("deep.ppm --colors list.csv --bits 12", 1),
        ("deep.ppm --colors list.csv --bits 12 --tolerance 1", 1),
        ("deep.ppm --colors list.csv --bits 12 --tolerance 2", 2),
        ("deep.ppm --colors list.csv", 0),
        ("gray.pgm --colors list.csv", 1),
        ("gray.pgm --colors list.csv --tolerance 10", 3),
        ("gray.pgm --threshold 255", 0),
        ("gray.pgm --rule value<5||value>25", 2),
        ("deep.ppm --rule cosh(value/512)>3 --channel g", 2),
        ("deep.ppm --rule g>70&&g>1.3*r --bits 12", 2),
        ("deep.ppm --rule h>90&&h<150&&s>0.4 --bits 12", 2),
    ];
    for backend in backends() {
        for (options, pixels) in cases {
            let log =
                run(folder, &format!("{options} --open none --backend {backend}")).exits(0).log();
            assert_eq!(log.numbers("pixels"), [pixels], "{options} on {backend}");
        }
    }
    run(folder, "deep.ppm --colors list.csv").says("16-bit values are shifted down");
}

#[test]
fn settings_that_cannot_work_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    draw(folder.path().join("in.pgm"), &[".."]);
    std::fs::write(folder.path().join("list.csv"), "1,2,3\n").unwrap();
    for (options, words) in [
        ("--colors list.csv --threshold 3", "one pixel rule"),
        ("--colors list.csv --invert", "--invert"),
        ("--colors missing.csv", "missing.csv"),
        ("--threshold 3 --tolerance 2", "--tolerance"),
        ("--rule grene>3", "grene"),
        ("--rule g>3 --smooth 1", "--smooth"),
        ("--open ball1", "needs --volume"),
        ("--connectivity 26", "4 or 8"),
        ("--no-objects --min-size 3", "--min-size"),
        ("--min-size 9 --max-size 3", "more than --max-size"),
        ("--threshold 3 --threshold-from first", "an automatic threshold"),
        ("--count-line x=5", "outside"),
        ("--threshold nan", "--threshold"),
        ("--threshold 3 --channel 2", "no channel `2`"),
        ("--threshold 3 --open 64", "from 1 to 63"),
        ("--threshold 3 --open disk32", "up to 31"),
        ("--threshold 3 --open in.pgm", "all its pixels are zero"),
        ("--threshold 3 --open 3 --morph erode:3", "not both"),
        ("--threshold 3 --open 3 --morph-convention forward", "only for the 2x2 opening"),
        ("--threshold 3 --frames 5..", "has frames 0..1"),
        ("--threshold 3 --save-steps mask", "needs --save"),
    ] {
        let refused = run(folder.path(), &format!("in.pgm {options}")).exits(2).says(words);
        assert_eq!(refused.stdout, "");
    }
}
