//! What Windows does in its own way: drives, patterns, devices, and files that are open elsewhere.

use std::fs::{self, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;

use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;

use crate::common::process::interrupt;
use crate::common::{Table, fluocount, run, subcommand};
use crate::ending::{end, start, wait_for_rows};
use crate::replay::numbered_files;

const COUNTING: &str = "--threshold 0 --open none --backend cpu --limit 3";

#[test]
fn patterns_match_in_any_case_and_may_start_with_a_drive() {
    let folder = numbered_files();
    let absolute = format!(r"{}\I?\*.PGM", folder.path().display());
    for pattern in [r"in\*.pgm", "IN/*.Pgm", &absolute] {
        let arguments = ["run", pattern].into_iter().chain(COUNTING.split(' '));
        assert_eq!(fluocount(folder.path(), arguments).exits(0).log().numbers("pixels"), [1, 2, 3]);
    }
    let log =
        run(folder.path(), &format!(r"in {COUNTING} --name-pattern {{a}}\{{b}}")).exits(0).log();
    assert_eq!((log.text("a")[1], log.text("b")[1]), ("in", "2"));
}

#[test]
fn a_pipeline_file_and_the_run_file_name_drives_plainly() {
    let folder = numbered_files();
    let images = folder.path().join("in");
    fs::write(folder.path().join("p.toml"), format!("source = \"{}\"", images.display())).unwrap();
    run(folder.path(), &format!("-p p.toml {COUNTING} --csv c.csv")).exits(0);
    assert!(!fs::read_to_string(folder.path().join("c.run.toml")).unwrap().contains(r"\?\"));
    assert_eq!(run(&images, r"-p ..\c.run.toml").exits(0).log().numbers("pixels"), [1, 2, 3]);
}

#[test]
fn nul_takes_a_log_and_gets_no_files_beside_it() {
    let folder = numbered_files();
    run(folder.path(), &format!("in {COUNTING} --csv NUL --objects-csv nul")).exits(0);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_log_that_is_open_in_excel_is_named_and_left_as_it_is() {
    let folder = numbered_files();
    let log = folder.path().join("c.csv");
    run(folder.path(), &format!("in {COUNTING} --csv c.csv")).exits(0);
    // This is how Excel holds a file.
    let held = OpenOptions::new().read(true).write(true).share_mode(FILE_SHARE_READ).open(&log);
    for option in ["--resume", "--overwrite"] {
        run(folder.path(), &format!("in {COUNTING} --csv c.csv {option}")).exits(1).says("Excel");
    }
    subcommand(folder.path(), "report", "c.csv").exits(0);
    drop(held.unwrap());
    assert_eq!(Table::read(log).numbers("pixels"), [1, 2, 3]);
}

#[test]
fn a_growing_log_can_be_read_but_not_changed() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("c.csv");
    let child = start(folder.path(), "demo --fps 50 --loop --backend cpu --csv c.csv");
    wait_for_rows(&log, 3);
    assert!(OpenOptions::new().write(true).open(&log).is_err());
    assert!(fs::remove_file(&log).is_err());
    interrupt(&child);
    end(child).exits(0);
}
