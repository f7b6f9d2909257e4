use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use tempfile::TempDir;

use crate::common::{self, Table};
use crate::running::Running;

/// A PGM file with `bright` of its 64 pixels white.
pub fn image(bright: usize) -> Vec<u8> {
    [b"P5 8 8 255\n".to_vec(), vec![255; bright], vec![0; 64 - bright]].concat()
}

fn watch(folder: &Path) -> Running {
    Running::start(folder, ". --watch --backend cpu --threshold 128 --open none")
}

/// A run that has counted `first.pgm`, so that it is known to be listening.
fn listening() -> (TempDir, Running) {
    let folder = tempfile::tempdir().unwrap();
    let mut first = File::create(folder.path().join("first.pgm")).unwrap();
    first.write_all(&image(1)).unwrap();
    first.set_modified(std::time::UNIX_EPOCH).unwrap();
    drop(first);
    let mut run = watch(folder.path());
    run.await_rows(1);
    (folder, run)
}

pub fn files(log: &Table) -> Vec<&str> {
    log.text("source").iter().map(|path| path.trim_start_matches("./")).collect()
}

#[test]
fn files_that_are_there_go_first_in_natural_order_and_others_are_left_out() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bright) in [("10.pgm", 10), ("2.pgm", 2), ("._1.pgm", 1), ("3.pgm.part", 3)] {
        fs::write(folder.path().join(name), image(bright)).unwrap();
    }
    fs::write(folder.path().join("notes.txt"), "plate 4").unwrap();
    fs::create_dir(folder.path().join("old.pgm")).unwrap();
    let mut run = watch(folder.path());
    run.await_rows(2);
    fs::rename(folder.path().join("3.pgm.part"), folder.path().join("3.pgm")).unwrap();
    fs::write(folder.path().join("1.pgm"), image(1)).unwrap();
    run.await_rows(4);
    let log = run.interrupt().exits(0).log();
    assert_eq!(files(&log), ["2.pgm", "10.pgm", "3.pgm", "1.pgm"]);
    assert_eq!(log.numbers("pixels"), [2, 10, 3, 1]);
}

#[test]
fn a_file_that_was_closed_half_written_waits_for_its_rest() {
    let (folder, mut run) = listening();
    let (slow, whole) = (folder.path().join("slow.pgm"), image(50));
    fs::write(&slow, &whole[..30]).unwrap();
    fs::write(folder.path().join("quick.pgm"), image(2)).unwrap();
    run.await_rows(2);
    File::options().append(true).open(&slow).unwrap().write_all(&whole[30..]).unwrap();
    run.await_rows(3);
    assert_eq!(run.interrupt().exits(0).log().numbers("pixels"), [1, 2, 50]);
}

/// Such a file decodes well at any time, to a count that is too low.
#[test]
#[cfg(any(target_os = "linux", windows))]
fn a_file_that_has_its_full_size_waits_until_its_writer_closes_it() {
    let folder = tempfile::tempdir().unwrap();
    let begin = |name| {
        let mut options = File::options();
        // Windows shows only the writers that keep readers out, as a copy in progress does.
        #[cfg(windows)]
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0);
        let mut file = options.write(true).create_new(true).open(folder.path().join(name)).unwrap();
        file.set_len(image(0).len() as u64).unwrap();
        file.write_all(&image(40)[..20]).unwrap();
        file
    };
    let early = begin("early.pgm");
    fs::write(folder.path().join("first.pgm"), image(1)).unwrap();
    let mut run = watch(folder.path());
    run.await_rows(1);
    let late = begin("late.pgm");
    // A link comes with no close either. So once it has its row, the two above were due and held.
    let spare = tempfile::tempdir_in(&folder).unwrap();
    fs::write(spare.path().join("marker.pgm"), image(2)).unwrap();
    fs::hard_link(spare.path().join("marker.pgm"), folder.path().join("marker.pgm")).unwrap();
    run.await_rows(2);
    for mut file in [late, early] {
        file.write_all(&image(40)[20..]).unwrap();
    }
    run.await_rows(4);
    assert_eq!(run.interrupt().exits(0).log().numbers("pixels"), [1, 2, 40, 40]);
}

#[test]
fn a_file_that_is_filled_after_it_was_counted_gets_a_new_row() {
    let (folder, mut run) = listening();
    let path = folder.path().join("late.pgm");
    fs::write(&path, image(5)).unwrap();
    run.await_rows(2);
    File::options().write(true).open(&path).unwrap().write_all(&image(15)).unwrap();
    run.await_rows(3);
    let ended = run.interrupt().exits(0).says("late.pgm changed after it was counted");
    let log = ended.says("warning: files changed after they were counted").log();
    assert_eq!(files(&log), ["first.pgm", "late.pgm", "late.pgm"]);
    assert_eq!(log.numbers("pixels"), [1, 5, 15]);
}

#[test]
fn a_file_that_is_renamed_or_saved_unchanged_is_counted_once() {
    let (folder, mut run) = listening();
    let path = |name| folder.path().join(name);
    fs::write(path("second.pgm"), image(2)).unwrap();
    run.await_rows(2);
    fs::rename(path("first.pgm"), path("renamed.pgm")).unwrap();
    fs::write(path("second.pgm"), image(2)).unwrap();
    fs::write(path("third.pgm"), image(3)).unwrap();
    run.await_rows(3);
    File::options().append(true).open(path("third.pgm")).unwrap().write_all(&image(4)).unwrap();
    run.await_rows(4);
    let log = run.interrupt().says("third.pgm: it grew after it was counted").log();
    assert_eq!(log.text("pixels"), ["1", "2", "3", ""]);
}

#[test]
fn a_file_that_stays_damaged_is_bad_and_holds_up_no_other() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.pgm"), &image(5)[..30]).unwrap();
    fs::write(folder.path().join("b.pgm"), image(5)).unwrap();
    let run = Running::start(folder.path(), ". --watch --backend cpu --threshold 1 --limit 2");
    let log = run.finish().exits(3).says("a.pgm").log();
    assert_eq!((files(&log), log.text("status")), (vec!["b.pgm", "a.pgm"], vec!["ok", "bad"]));
}

#[test]
fn an_empty_folder_is_watched_until_the_duration_ends() {
    let folder = tempfile::tempdir().unwrap();
    let run =
        Running::start(folder.path(), ". --watch --backend cpu --threshold 1 --duration 300ms");
    assert!(run.finish().exits(0).log().rows.is_empty());
    let run = Running::start(folder.path(), ". --watch --threshold-from first --duration 300ms");
    run.finish().exits(1).says("no frame came within --duration");
}

#[test]
fn mistakes_are_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.pgm"), image(5)).unwrap();
    common::run(folder.path(), "a.pgm --watch").exits(2).says("needs a folder");
    common::run(folder.path(), "nowhere --watch").exits(1).says("nowhere");
    common::run(folder.path(), ". --watch --threshold 1 --save . --limit 1")
        .exits(2)
        .says("--save must not");
}
