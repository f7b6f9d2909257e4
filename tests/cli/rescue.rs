//! Outputs that another program removes or changes during the run. Windows lets none do that.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use crate::common::process::{Process, wait_until};
use crate::common::{Finished, Table, command, read_json, run};
use crate::ending::{end, wait_for_rows};

/// Counts ten piped frames, lets `disturb` at the folder, and counts `later` frames more.
fn disturbed_run(folder: &Path, outputs: &str, later: usize, disturb: impl Fn()) -> Finished {
    let options = "run - --size 1x1 --pixel-format gray8 --threshold 0 --open none --backend cpu";
    let mut command = command();
    command.current_dir(folder).args(options.split(' ')).args(outputs.split(' '));
    let mut child = Process::start(command.stdin(Stdio::piped()).stderr(Stdio::piped()));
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
        ["o.csv", "r.tif", "c.run.json", "c.run.toml"]
            .into_iter()
            .for_each(|it| fs::remove_file(path(it)).unwrap())
    };
    disturbed_run(folder.path(), "--csv c.csv --objects-csv o.csv --record r.tif", 5, remove)
        .exits(1)
        .says("o.rescued.csv")
        .says("r.rescued.tif");
    assert_eq!(Table::read(path("o.rescued.csv")).rows.len(), 15);
    assert_eq!(read_json(path("c.run.json"))["frames"]["ok"], 15);
    assert!(fs::read_to_string(path("c.run.toml")).unwrap().contains("gray8"));
    assert_eq!(run(folder.path(), "r.rescued.tif --backend cpu").exits(0).log().rows.len(), 15);
}

#[test]
fn a_recording_that_is_cut_fails_the_run() {
    for (len, later) in [(0, 0), (0, 5), (20, 5)] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("r.tif");
        let cut = || {
            // The recorder may be behind the log.
            wait_until(|| run(folder.path(), "r.tif --backend cpu").log().rows.len() >= 10);
            fs::File::options().write(true).open(&path).unwrap().set_len(len).unwrap();
        };
        disturbed_run(folder.path(), "--csv c.csv --record r.tif", later, cut)
            .exits(1)
            .says("r.tif: another program has changed it");
    }
}
