//! Pipeline files: the user's own, and those that are shipped.

use std::fs;
use std::path::Path;

use crate::common::run;
use crate::demo::green_pixels;
use crate::replay::numbered_files;

#[test]
fn paths_are_relative_to_the_file_and_the_command_line_wins() {
    let folder = numbered_files();
    let text = "source = 'in'\nthreshold = 0\ninvert = true\nopen = 'none'\nlimit = 2\n";
    fs::write(folder.path().join("p.toml"), text).unwrap();
    let pixels = |options: &str| {
        run(&folder.path().join("in"), &format!("-p ../p.toml {options}"))
            .exits(0)
            .log()
            .numbers("pixels")
    };
    assert_eq!(pixels(""), [19, 18]);
    assert_eq!(pixels("--no-invert --limit 3"), [1, 2, 3]);
    assert_eq!(pixels("--threshold 0"), [1, 2], "a new rule is not inverted");
    assert_eq!(pixels("7.pgm --morph erode:3x1"), [11]);
}

#[test]
fn a_fault_in_the_file_is_shown_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.toml"), "source = 'demo'\nopen = 'disc3'\n").unwrap();
    run(folder.path(), "-p p.toml").exits(2).says("p.toml:2").says("open = 'disc3'").says("diskR");
}

#[test]
fn every_shipped_pipeline_counts_the_demos_beads() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for name in ["classic", "threshold"] {
        let log = run(root, &format!("-p pipelines/{name}.toml demo --limit 3")).exits(0).log();
        assert_eq!(log.numbers("pixels"), green_pixels(0..3), "{name}");
    }
}
