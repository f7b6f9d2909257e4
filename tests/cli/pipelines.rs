//! Pipeline files: the user's own, and those that are shipped.

use std::fs;
use std::path::Path;

use crate::common::{fluocount, run, write_gray};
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
fn the_simple_pipelines_count_the_demos_beads() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for name in ["classic", "threshold"] {
        let log = run(root, &format!("-p pipelines/{name}.toml demo --limit 3")).exits(0).log();
        assert_eq!(log.numbers("pixels"), green_pixels(0..3), "{name}");
    }
}

/// Their counts are tested beside the features that they show.
#[test]
fn every_shipped_pipeline_runs_and_is_in_the_manual() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_to_string(root.join("docs/pipelines.md")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    for name in ["A01_s1_w1.pgm", "A01_s1_w2.pgm", "A01_s1_w3.pgm"] {
        write_gray(folder.path().join("in").join(name), (640, 480), |x, y| (x ^ y) as u8);
    }
    let files = fs::read_dir(root.join("pipelines")).unwrap().map(|file| file.unwrap().path());
    for path in files.filter(|path| path.extension().is_some_and(|kind| kind == "toml")) {
        assert!(manual.contains(path.file_name().unwrap().to_str().unwrap()), "{path:?}");
        let args = ["run", "in", "--limit", "1", "-p", path.to_str().unwrap()];
        assert_eq!(fluocount(folder.path(), args).exits(0).log().text("status"), ["ok"]);
    }
}
