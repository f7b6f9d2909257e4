//! `--watch` on a plate imager's folder, and across `--resume`.

use std::fs::{self, File};
use std::path::Path;

use crate::common::{self, Finished, Table};
use crate::running::Running;
use crate::watch::{files, image};

const WATCH: &str = "--watch --backend cpu --threshold 128 --open none";

fn save(folder: &Path, name: &str, bright: usize) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, image(bright)).unwrap();
}

/// A file that is old is counted without a wait, and its partners are not waited for.
fn save_old(folder: &Path, name: &str, bright: usize) {
    save(folder, name, bright);
    File::open(folder.join(name)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
}

/// Runs until the log has this many rows.
fn resume(folder: &Path, options: &str, rows: usize) -> (Finished, Table) {
    let run =
        common::run(folder, &format!("in {WATCH} {options} --csv c.csv --resume --limit {rows}"));
    (run, Table::read(folder.join("c.csv")))
}

#[test]
fn new_folders_are_followed_but_not_hidden_ones_nor_the_runs_own() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    save_old(folder, "t1/a.pgm", 1);
    save_old(folder, ".cache/a.pgm", 9);
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder, folder.join("t1/back")).unwrap();
    let mut run = Running::start(folder, &format!(". {WATCH} --recursive --save masks"));
    run.await_rows(1);
    save(folder, "t2/z1/a.pgm", 2);
    run.await_rows(2);
    save(folder, "t2/z1/b.pgm", 3);
    run.await_rows(3);
    let log = run.interrupt().exits(0).log();
    assert_eq!(files(&log), ["t1/a.pgm", "t2/z1/a.pgm", "t2/z1/b.pgm"]);
    assert_eq!(log.numbers("pixels"), [1, 2, 3]);
}

#[test]
fn a_site_is_counted_when_its_last_channel_has_come() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (name, bright) in [("A_w1.pgm", 1), ("A_w2.pgm", 2), ("B_w1.pgm", 3), ("overview.pgm", 9)] {
        save_old(folder, name, bright);
    }
    let options = format!(". {WATCH} --channel-files live=_w1,dead=_w2 --channel dead");
    let mut run = Running::start(folder, &options);
    run.await_rows(2);
    save(folder, "C_w2.pgm", 6);
    save(folder, "D_w1.pgm", 7);
    save(folder, "B_w2.pgm", 4);
    run.await_rows(3);
    save(folder, "C_w1.pgm", 5);
    run.await_rows(4);
    let ended = run.interrupt().exits(3).says("its partner B_w2.pgm (dead) is missing");
    let log = ended.says("until --resume: D_w1.pgm").says("of no channel").log();
    assert_eq!(files(&log), ["A_w1.pgm", "B_w1.pgm", "B_w1.pgm", "C_w1.pgm"]);
    assert_eq!(log.text("pixels"), ["2", "", "4", "6"]);
}

#[test]
fn a_plate_is_resumed_with_the_sites_that_are_new_or_have_become_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, options) = (folder.path(), "--recursive --channel-files x=_w1,y=_w2 --channel y");
    for (name, bright) in [("in/2/A_w1.pgm", 9), ("in/2/A_w2.pgm", 1), ("in/2/B_w1.pgm", 9)] {
        save_old(folder, name, bright);
    }
    assert_eq!(resume(folder, options, 2).1.text("pixels"), ["1", ""]);
    for (name, bright) in [("in/1/A_w1.pgm", 9), ("in/1/A_w2.pgm", 2), ("in/2/B_w2.pgm", 3)] {
        save_old(folder, name, bright);
    }
    let log = resume(folder, options, 4).1;
    assert_eq!(log.text("pixels"), ["1", "", "2", "3"]);
    assert_eq!(files(&log)[2..], ["in/1/A_w1.pgm", "in/2/B_w1.pgm"]);
}

#[test]
fn a_file_that_changed_between_two_runs_is_counted_again_and_only_once_in_the_total() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let total = || common::read_json(folder.join("c.run.json"))["objects"].clone();
    save_old(folder, "in/a.pgm", 0);
    save_old(folder, "in/b.pgm", 5);
    resume(folder, "", 2).0.exits(0);
    save_old(folder, "in/a.pgm", 15);
    save_old(folder, "in/b.pgm", 5);
    save_old(folder, "in/c.pgm", 7);
    let (run, log) = resume(folder, "", 4);
    run.exits(0).says("a.pgm changed after it was counted").says("warning: files changed");
    assert_eq!(log.numbers("pixels"), [0, 5, 15, 7]);
    assert_eq!(total(), serde_json::json!({"total": 3, "mean": 1.0}));

    save_old(folder, "in/c.pgm", 0);
    save_old(folder, "in/d.pgm", 8);
    let (run, log) = resume(folder, "", 6);
    run.exits(0).says("2 of the rows count one again");
    assert_eq!(log.numbers("pixels")[4..], [0, 8]);
    assert_eq!(total(), serde_json::json!({"total": 3, "mean": 0.75}));
}

#[test]
fn a_log_without_axes_and_checksums_is_resumed_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    save_old(folder, "in/a.pgm", 1);
    let log = resume(folder, "", 1).1;
    let kept = "frame time_s utc source status pixels objects threshold latency_us".split(' ');
    let kept = Vec::from_iter(
        log.header.iter().map(String::as_str).filter(|it| kept.clone().any(|own| own == *it)),
    );
    let row = Vec::from_iter(kept.iter().map(|column| log.text(column)[0]));
    fs::write(folder.join("c.csv"), format!("{}\n{}\n", kept.join(","), row.join(","))).unwrap();
    save_old(folder, "in/b.pgm", 2);
    let (run, log) = resume(folder, "", 2);
    run.exits(0);
    assert_eq!((log.numbers("pixels"), log.header.len()), (vec![1, 2], kept.len()));
}
