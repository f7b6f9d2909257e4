//! No row is lost without a word, whatever happens to the logs.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::Signal;

use crate::common::{Finished, Table, command, read_json, run, write_gray};
use crate::ending::{end, signal, wait_for_rows};
use crate::replay::{EVERY_BRIGHT_PIXEL, numbered_files};

/// What each file in a folder holds.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

#[track_caller]
fn refused_without_change(folder: &Path, options: &str) -> Finished {
    let before = contents(folder);
    let refusal = run(folder, options).exits(2);
    assert!(contents(folder) == before, "a file has changed");
    assert!(!refusal.stderr.contains("--overwrite"), "{}", refusal.stderr);
    refusal
}

#[test]
fn an_emptied_log_does_not_empty_the_others() {
    let folder = numbered_files();
    let options = format!(
        "{EVERY_BRIGHT_PIXEL} --backend cpu --csv c.csv --jsonl c.jsonl --objects-csv o.csv --resume"
    );
    run(folder.path(), &format!("{options} --limit 5")).exits(0);
    for (name, kept_lines) in [("o.csv", 0), ("o.csv", 1), ("c.jsonl", 0), ("c.csv", 1)] {
        let path = folder.path().join(name);
        let whole = fs::read_to_string(&path).unwrap();
        fs::write(&path, String::from_iter(whole.split_inclusive('\n').take(kept_lines))).unwrap();
        refused_without_change(folder.path(), &options).says(&format!("{name}: it is empty"));
        fs::write(&path, whole).unwrap();
    }
}

#[test]
fn rows_that_cannot_be_counted_again_are_copied_before_they_are_cut() {
    let folder = numbered_files();
    let options = format!(
        "{EVERY_BRIGHT_PIXEL} --backend cpu --watch --csv c.csv --objects-csv o.csv --resume"
    );
    run(folder.path(), &format!("{options} --limit 5")).exits(0);
    let objects = fs::read_to_string(folder.path().join("o.csv")).unwrap();
    fs::write(
        folder.path().join("o.csv"),
        String::from_iter(objects.split_inclusive('\n').take(3)),
    )
    .unwrap();
    run(folder.path(), &format!("{options} --limit 2")).exits(0).says("is in c.rescued.csv");
    assert_eq!(Table::read(folder.path().join("c.rescued.csv")).numbers("pixels"), [1, 2, 3, 4, 5]);
}

/// Counts ten piped frames, lets `disturb` at the folder, and counts `later` frames more.
fn disturbed_run(folder: &Path, outputs: &str, later: usize, disturb: impl Fn()) -> Finished {
    let options = "run - --size 1x1 --pixel-format gray8 --threshold 0 --open none --backend cpu";
    let mut command = command();
    command.current_dir(folder).args(options.split(' ')).args(outputs.split(' '));
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut frames = child.stdin.take().unwrap();
    // The format of a stream is told from its first ten bytes.
    frames.write_all(&[1; 10]).unwrap();
    wait_for_rows(&folder.join("c.csv"), 10);
    disturb();
    frames.write_all(&vec![1; later]).unwrap();
    drop(frames);
    end(child)
}

#[test]
fn a_log_that_another_program_disturbs_is_kept_under_another_name() {
    let disturbances: [fn(&Path); 4] = [
        |log| fs::remove_file(log).unwrap(),
        |log| fs::write(log, "").unwrap(),
        |log| fs::write(log, fs::read_to_string(log).unwrap().replace('\n', "\r\n")).unwrap(),
        |log| {
            fs::copy(log, log.with_extension("new")).unwrap();
            fs::rename(log.with_extension("new"), log).unwrap();
        },
    ];
    for (disturb, later) in disturbances.into_iter().flat_map(|it| [(it, 0), (it, 290)]) {
        let folder = tempfile::tempdir().unwrap();
        disturbed_run(folder.path(), "--csv c.csv", later, || {
            disturb(&folder.path().join("c.csv"))
        })
        .exits(1)
        .says("error: c.csv was removed, replaced or changed")
        .says("kept in c.rescued.csv");
        let kept = Table::read(folder.path().join("c.rescued.csv"));
        assert_eq!(kept.numbers("frame"), Vec::from_iter(0..10 + later as u64));
    }
}

#[test]
fn the_other_outputs_outlive_their_removal_too() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let remove = || {
        ["o.csv", "r.tif", "c.run.json"]
            .into_iter()
            .for_each(|it| fs::remove_file(path(it)).unwrap())
    };
    disturbed_run(folder.path(), "--csv c.csv --objects-csv o.csv --record r.tif", 5, remove)
        .exits(1)
        .says("o.rescued.csv")
        .says("r.rescued.tif");
    assert_eq!(Table::read(path("o.rescued.csv")).rows.len(), 15);
    assert_eq!(read_json(path("c.run.json"))["frames"]["ok"], 15);
    assert_eq!(run(folder.path(), "r.rescued.tif --backend cpu").exits(0).log().rows.len(), 15);
}

#[test]
fn logs_that_were_saved_with_crlf_are_resumed_whole() {
    let folder = numbered_files();
    let path = |name| folder.path().join(name);
    let options = format!(
        "{EVERY_BRIGHT_PIXEL} --backend cpu --csv c.csv --jsonl c.jsonl --objects-csv o.csv --resume"
    );
    run(folder.path(), &format!("{options} --limit 3")).exits(0);
    let whole = fs::read_to_string(path("c.csv")).unwrap();
    fs::write(path("c.csv"), whole.replace('\n', "\r")).unwrap();
    refused_without_change(folder.path(), &options).says("its lines end in CR");
    fs::write(path("c.csv"), whole).unwrap();
    for name in ["c.csv", "c.jsonl", "o.csv"] {
        let text = fs::read_to_string(path(name)).unwrap().replace('\n', "\r\n");
        fs::write(path(name), format!("\u{feff}{text}")).unwrap();
    }
    run(folder.path(), &format!("{options} --limit 5")).exits(0).says("resuming after frame 2");
    assert_eq!(Table::read(path("c.csv")).numbers("pixels"), [1, 2, 3, 4, 5]);
    for (name, lines) in [("c.csv", 6), ("c.jsonl", 5), ("o.csv", 6)] {
        assert_eq!(fs::read_to_string(path(name)).unwrap().lines().count(), lines, "{name}");
    }
}

#[test]
fn advice_on_a_log_that_has_moved_keeps_it() {
    let folder = numbered_files();
    let folder = folder.path();
    let rename = |from, to| fs::rename(folder.join(from), folder.join(to)).unwrap();
    let resume = |log: &str| {
        format!("{EVERY_BRIGHT_PIXEL} --backend cpu --resume --objects-csv o.csv --csv {log}")
    };
    run(folder, &resume("c.csv --limit 3")).exits(0);
    rename("c.csv", "d.csv");
    refused_without_change(folder, &resume("c.csv")).says("c.csv is missing. Put it back");
    refused_without_change(folder, &resume("d.csv"))
        .says("put the run's settings back as d.run.toml");
    fs::create_dir(folder.join("moved")).unwrap();
    rename("d.csv", "moved/d.csv");
    rename("c.run.toml", "moved/d.run.toml");
    refused_without_change(folder, &resume("moved/d.csv")).says("move it along with the log");
    rename("o.csv", "moved/o.csv");
    run(folder, &resume("moved/d.csv").replace("o.csv", "moved/o.csv"))
        .exits(0)
        .says("after frame 2");
}

#[test]
fn under_nohup_a_hang_up_does_not_end_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("nohup");
    command.arg(env!("CARGO_BIN_EXE_fluocount")).current_dir(&folder);
    command.args("run - --size 10x1 --pixel-format gray8 --backend cpu --csv c.csv".split(' '));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut frames = child.stdin.take().unwrap();
    for row in 1..=5 {
        frames.write_all(&[1; 10]).unwrap();
        wait_for_rows(&folder.path().join("c.csv"), row);
        signal(&child, Signal::HUP);
    }
    drop(frames);
    end(child).exits(0).says("5 frames: 5 ok");
}

/// Runs with files of at most 41 blocks.
fn run_on_a_small_disk(folder: &Path, options: &str) -> Finished {
    let script = format!("ulimit -f 41 && exec \"$0\" run {options} --backend cpu");
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_fluocount")]).current_dir(folder);
    Finished::from(command.output().unwrap()).exits(1)
}

#[test]
fn the_last_frame_saved_is_the_last_that_every_output_has() {
    let folder = numbered_files();
    let options =
        format!("{EVERY_BRIGHT_PIXEL} --loop --csv c.csv --jsonl c.jsonl --objects-csv o.csv");
    let full = run_on_a_small_disk(folder.path(), &options);
    // Each frame has one object, and the rows of JSON are the longest.
    let rows = fs::read_to_string(folder.path().join("c.jsonl")).unwrap().lines().count();
    assert!(Table::read(folder.path().join("c.csv")).rows.len() >= rows);
    full.says(&format!("the last frame saved is {}\n", rows - 1));

    let mut random = fastrand::Rng::with_seed(1);
    let noise = Vec::from_iter((0..300 * 300).map(|_| random.u8(..)));
    write_gray(folder.path().join("in/8.pgm"), (300, 300), |x, y| noise[300 * y + x]);
    run_on_a_small_disk(
        folder.path(),
        "in --threshold 0 --csv d.csv --save saved --save-steps plane",
    )
    .says("plane_000007_8.png")
    .says("the last frame saved is 6\n");
    assert_eq!(Table::read(folder.path().join("d.csv")).rows.len(), 7);
    assert!(!folder.path().join("saved/plane_000007_8.png").exists());
}

#[test]
fn the_log_says_why_a_frame_is_bad() {
    let folder = numbered_files();
    fs::write(folder.path().join("in/2.pgm"), "P5").unwrap();
    let options = format!("{EVERY_BRIGHT_PIXEL} --backend cpu --limit 3");
    let log = run(folder.path(), &format!("{options} --no-objects --csv - --jsonl c.jsonl"))
        .exits(3)
        .log();
    let problems = log.text("problem");
    assert!(problems[0].is_empty() && problems[1].starts_with("in/2.pgm: this is not an image"));
    let lines = fs::read_to_string(folder.path().join("c.jsonl")).unwrap();
    let row: serde_json::Value = serde_json::from_str(lines.lines().nth(1).unwrap()).unwrap();
    assert_eq!(row["problem"], problems[1]);

    let named = run(folder.path(), &format!("{options} --name-pattern {{problem}}")).exits(3).log();
    assert_eq!(named.header.iter().filter(|name| *name == "problem").count(), 1);
    assert_eq!(named.text("problem"), ["1", "2", "3"]);
}
