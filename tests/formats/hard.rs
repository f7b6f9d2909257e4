//! Inputs that release 0.2 got wrong. Their right answers are known by construction.

use crate::cases::{beside_corpus, check_cases};
use crate::{assert_has, common, incomplete, info};

fn check_group(group: &str) {
    let Some(folder) = beside_corpus("hard") else { return };
    check_cases(&folder, |case| case["group"] == group);
}

#[test]
fn every_file_gives_its_pixels() {
    check_group("files");
}

#[test]
fn every_run_gives_its_objects_tracks_and_divisions() {
    check_group("runs");
}

#[test]
fn nothing_in_a_frame_hides_its_nuclei_from_the_model() {
    check_group("model");
}

#[test]
fn the_files_without_a_case_give_their_doubt_and_their_units() {
    let Some(folder) = beside_corpus("hard") else { return };
    let run = common::run(&folder, "files/mosaic_stopped.czi --backend cpu").exits(0);
    assert_eq!(incomplete(&run), [1]);
    let wanted = ["pixel size: 0.2 x 0.2 µm", "frame interval: 0.0005 s"];
    assert_has(&info(&folder, "files/units.zarr"), &wanted);
}

#[test]
fn the_model_finds_its_channel_with_no_options() {
    check_group("channels");
}
