//! `--resume`, after a kill and after every kind of torn file.

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::common::{Table, read_json, run, write_gray};
use crate::ending::{end, start, wait_for_rows};
use crate::replay::{EVERY_BRIGHT_PIXEL, numbered_files};

fn outputs(name: &str) -> String {
    format!("--backend cpu --csv {name}.csv --jsonl {name}.jsonl --objects-csv {name}.objects")
}

#[track_caller]
fn assert_same_logs(folder: &Path, resumed: &str, unbroken: &str) {
    let logs = |name: &str| {
        let lines = fs::read_to_string(folder.join(format!("{name}.jsonl"))).unwrap();
        let frames: Vec<_> = lines
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["frame"].clone())
            .collect();
        let summary = read_json(folder.join(format!("{name}.run.json")));
        let totals = [
            &summary["frames"],
            &summary["latency_us"]["end_to_end"]["count"],
            &summary["crossed_total"],
        ]
        .map(Clone::clone);
        let read = |extension| Table::read(folder.join(format!("{name}.{extension}")));
        (read("csv").without_clocks(), read("objects"), frames, totals)
    };
    assert!(logs(resumed) == logs(unbroken), "{resumed} differs from {unbroken}");
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one() {
    for options in
        ["demo --size 320x80 --limit 900", "demo --size 320x80 --limit 900 --count-line x=160"]
    {
        let folder = tempfile::tempdir().unwrap();
        run(folder.path(), &format!("{options} {}", outputs("whole"))).exits(0);
        let resumed = format!("{options} --resume {}", outputs("torn"));
        for rows in [1, 150, 400] {
            let mut child = start(folder.path(), &resumed);
            wait_for_rows(&folder.path().join("torn.csv"), rows);
            child.kill().unwrap();
            end(child);
            assert!(fs::read(folder.path().join("torn.csv")).unwrap().ends_with(b"\n"));
        }
        for _also_when_it_is_complete in 0..2 {
            run(folder.path(), &resumed).exits(0).says("900 frames: 900 ok");
            assert_same_logs(folder.path(), "torn", "whole");
        }
    }
}

#[test]
fn it_goes_on_from_the_last_frame_that_every_log_holds_whole() {
    let folder = numbered_files();
    let quoted = if cfg!(windows) { "in/6,x.pgm" } else { "in/6\n\"x\".pgm" };
    write_gray(folder.path().join(quoted), (20, 1), |x, _| (x % 2) as u8);
    fs::write(folder.path().join("in/4.pgm"), "P5").unwrap();
    let options =
        format!("{EVERY_BRIGHT_PIXEL} --frames 1..9 --loop --limit 20 --reference in/1.pgm");
    run(folder.path(), &format!("{options} {}", outputs("whole"))).exits(3);
    for (extension, step) in [("csv", 97), ("jsonl", 371), ("objects", 293)] {
        let path = folder.path().join(format!("torn.{extension}"));
        run(folder.path(), &format!("{options} --overwrite {}", outputs("torn"))).exits(3);
        for kept in (0..fs::metadata(&path).unwrap().len() as usize - 50).step_by(step) {
            // A power cut can leave zeros where the data never arrived.
            fs::write(&path, [&fs::read(&path).unwrap()[..kept], &[0; 9]].concat()).unwrap();
            run(folder.path(), &format!("{options} --resume {}", outputs("torn"))).exits(3);
            assert_same_logs(folder.path(), "torn", "whole");
        }
    }
}

#[test]
fn a_longer_limit_is_taken_but_other_changes_are_refused_and_cost_nothing() {
    let folder = numbered_files();
    let path = |name| folder.path().join(name);
    fs::write(path("list.csv"), "1,1,1\n").unwrap();
    let options = "in --colors list.csv --open none --csv log.csv";
    run(folder.path(), &format!("{options} --limit 4")).exits(0);
    let refused = |more: &str, words: &str| {
        let before = fs::read(path("log.csv")).unwrap();
        run(folder.path(), &format!("{options} --resume {more}")).exits(2).says(words);
        assert_eq!(fs::read(path("log.csv")).unwrap(), before);
    };
    refused("--tolerance 1", "`tolerance` was 0, and is now 1");
    refused("--frames 2..", "`frames`");
    refused("--objects-csv new.csv", "new.csv was not written by the earlier run");
    refused("--overwrite", "not both");
    fs::write(path("list.csv"), "2,2,2\n").unwrap();
    refused("", "a file that the settings name has changed");
    fs::write(path("list.csv"), "1,1,1\n").unwrap();
    fs::rename(path("in/2.pgm"), path("2.pgm")).unwrap();
    refused("", "frame 3 is no longer 4.pgm");
    fs::rename(path("2.pgm"), path("in/2.pgm")).unwrap();
    let whole = fs::read_to_string(path("log.csv")).unwrap();
    fs::write(path("log.csv"), whole.replace("\n2,", "\n7,")).unwrap();
    refused("", "do not follow each other");
    fs::write(path("log.csv"), whole).unwrap();

    run(folder.path(), "-p log.run.toml --csv log.csv --resume --limit 6")
        .exits(0)
        .says("resuming after frame 3");
    assert_eq!(Table::read(path("log.csv")).numbers("pixels"), [1, 2, 3, 4, 5, 6]);
    run(folder.path(), "-p log.run.toml --csv log.csv --resume --limit 99")
        .exits(0)
        .says("(12 frames");
}

#[test]
fn a_watched_folder_is_resumed_by_file_name() {
    let folder = numbered_files();
    let options = format!("{EVERY_BRIGHT_PIXEL} --watch --csv log.csv --resume");
    run(folder.path(), &format!("{options} --limit 12")).exits(0);
    write_gray(folder.path().join("in/0.pgm"), (20, 1), |_, _| 1);
    fs::remove_file(folder.path().join("in/5.pgm")).unwrap();
    run(folder.path(), &format!("{options} --limit 13")).exits(0).says("13 frames");
    let log = Table::read(folder.path().join("log.csv"));
    assert_eq!(
        (log.numbers("frame"), log.numbers("pixels")),
        ((0..13).collect(), (1..=12).chain([20]).collect())
    );
}

/// Logs two rows, and resumes for two more: which a new first file must prevent until it is gone.
fn resume_with_a_new_first_file(options: &str, refusal: &str) -> Table {
    let folder = numbered_files();
    let options = format!("{options} --csv log.csv --resume");
    // A watched file that is old is counted without a wait.
    let age = |path: &Path| fs::File::open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
    fs::read_dir(folder.path().join("in")).unwrap().for_each(|file| age(&file.unwrap().path()));
    run(folder.path(), &format!("{options} --limit 2")).exits(0);
    let added = folder.path().join("in/0.pgm");
    write_gray(&added, (20, 1), |_, _| 1);
    age(&added);
    run(folder.path(), &format!("{options} --limit 4")).exits(2).says(refusal);
    fs::remove_file(added).unwrap();
    run(folder.path(), &format!("{options} --limit 4")).exits(0);
    Table::read(folder.path().join("log.csv"))
}

#[test]
fn a_watched_folder_is_not_resumed_in_another_order_where_that_changes_the_counts() {
    for (options, refusal, pixels) in [
        ("--reference first", "`first` was 1.pgm", [0, 1, 2, 3]),
        ("--volume=2", "0.pgm now comes before", [3, 7, 11, 15]),
        ("--frames 2..", "2.pgm now comes before", [3, 4, 5, 6]),
    ] {
        let options = format!("{EVERY_BRIGHT_PIXEL} --watch {options}");
        assert_eq!(resume_with_a_new_first_file(&options, refusal).numbers("pixels"), pixels);
    }
}

#[test]
fn crossings_are_not_resumed_on_other_files() {
    let options = format!("{EVERY_BRIGHT_PIXEL} --count-line x=10");
    let log = resume_with_a_new_first_file(&options, "frame 1 is no longer 2.pgm");
    assert_eq!(log.numbers("pixels"), [1, 2, 3, 4]);
}

#[test]
fn only_its_own_outputs_are_written_on() {
    let folder = numbered_files();
    let (folder, options) = (folder.path(), format!("{EVERY_BRIGHT_PIXEL} --when pixels==2"));
    let outputs = [
        ("summary", "json"),
        ("hlog", "hlog"),
        ("objects-csv", "objects"),
        ("save", "masks"),
        ("clips", "clips"),
    ];
    let all_of = |name: &str| outputs.map(|(key, kind)| format!("--{key} {name}.{kind}")).join(" ");
    for name in ["a", "b"] {
        run(folder, &format!("{options} --csv {name}.csv {} --limit 3", all_of(name))).exits(0);
    }
    let resumed = format!("{options} --csv b.csv --resume");
    for (key, kind) in outputs.into_iter().chain([("summary", "csv")]) {
        run(folder, &format!("{resumed} --{key} a.{kind}")).exits(2).says("not written by the run");
    }
    assert_eq!(Table::read(folder.join("a.csv")).numbers("pixels"), [1, 2, 3]);

    // They are known wherever the folder is moved to, but not after a part that left them out.
    fs::create_dir(folder.join("moved")).unwrap();
    for kind in outputs.map(|it| it.1).into_iter().chain(["csv", "run.toml", "run.json"]) {
        fs::rename(folder.join(format!("b.{kind}")), folder.join(format!("moved/b.{kind}")))
            .unwrap();
    }
    let resumed = format!("{options} --csv moved/b.csv --resume");
    run(folder, &format!("{resumed} {} --limit 4", all_of("moved/b"))).exits(0);
    run(folder, &format!("{resumed} --limit 5 --save new")).exits(0);
    run(folder, &format!("{resumed} --objects-csv moved/b.objects"))
        .exits(2)
        .says("not written by");
    assert_eq!(Table::read(folder.join("moved/b.csv")).numbers("pixels"), [1, 2, 3, 4, 5]);
}

#[test]
fn an_empty_object_log_does_not_cost_a_watched_folder_its_rows() {
    let folder = numbered_files();
    let options = format!("{EVERY_BRIGHT_PIXEL} --watch --limit 2 --csv a.csv --resume");
    run(folder.path(), &format!("{options} --objects-csv o.csv")).exits(0);
    for (name, words) in [("o.csv", "it is empty"), ("other.csv", "not written by")] {
        fs::write(folder.path().join(name), "").unwrap();
        run(folder.path(), &format!("{options} --objects-csv {name}")).exits(2).says(words);
    }
    assert_eq!(Table::read(folder.path().join("a.csv")).numbers("pixels"), [1, 2]);
}

#[test]
fn a_file_of_the_same_name_in_another_folder_is_another_file() {
    for source in ["days --recursive", "days/*/a.pgm"] {
        let folder = tempfile::tempdir().unwrap();
        let add = |day: usize| {
            let folder = folder.path().join(format!("days/{day}"));
            fs::create_dir_all(&folder).unwrap();
            write_gray(folder.join("a.pgm"), (9, 1), |x, _| u8::from(x < day));
        };
        [2, 3].into_iter().for_each(add);
        run(folder.path(), &format!("{source} --threshold 0 --open none --csv a.csv")).exits(0);
        add(4);
        let resumed = "-p a.run.toml --csv a.csv --resume";
        run(folder.path(), resumed).exits(0);
        add(1);
        run(folder.path(), resumed).exits(2).says("frame 2 is no longer 4/a.pgm");
        assert_eq!(Table::read(folder.path().join("a.csv")).numbers("pixels"), [2, 3, 4]);
    }
}

#[test]
fn the_demo_keeps_its_clock() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "demo --fps 500 --limit 2 --csv a.csv").exits(0);
    run(folder.path(), "demo --fps 900 --limit 4 --csv a.csv --resume").exits(2).says("`fps` was");
}
