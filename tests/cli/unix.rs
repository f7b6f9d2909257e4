//! What only Unix has: its signals, its limits on a process, and `/dev/full`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Signal;

use crate::common::process::{Process, signal, wait_until};
use crate::common::{Finished, Table, command, run, write_gray};
use crate::ending::{check_ending_by, end, wait_for_rows};
use crate::replay::{EVERY_BRIGHT_PIXEL, numbered_files};

#[test]
fn other_signals_end_the_run_as_ctrl_c_does() {
    for sent in [Signal::TERM, Signal::HUP] {
        check_ending_by(|child| signal(child, sent));
    }
}

#[test]
fn a_second_signal_abandons_a_pipe_that_nobody_reads() {
    // The pipe is full from the start, so the very first row cannot be written.
    let (_reader, mut writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    while writer.write(&[0]).is_ok() {}
    rustix::io::ioctl_fionbio(&writer, false).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let options = "run demo --size 160x40 --loop --backend cpu --save masks --save-steps mask";
    let mut command = command();
    command.current_dir(&folder).args(options.split(' ')).stdout(writer).stderr(Stdio::piped());
    let child = Process::start(&mut command);
    wait_until(|| folder.path().join("masks/mask_000000.png").exists());
    signal(&child, Signal::INT);
    signal(&child, Signal::TERM);
    end(child).exits(1).says("blocked");
}

#[test]
fn a_full_disk_fails_the_run() {
    run(Path::new("."), "demo --loop --csv /dev/full")
        .exits(1)
        .says("No space left")
        .says("no frame of this run was saved");
}

#[test]
fn a_disk_that_fills_up_keeps_whole_rows_and_names_the_last() {
    let folder = tempfile::tempdir().unwrap();
    let limited = Command::new("sh")
        .args(["-c", "ulimit -f 41 && exec \"$0\" run demo --loop --backend cpu --csv log.csv"])
        .arg(env!("CARGO_BIN_EXE_fluocount"))
        .current_dir(&folder)
        .output();
    let log = std::fs::read_to_string(folder.path().join("log.csv")).unwrap();
    assert!(log.ends_with('\n'));
    let last = *Table::parse(&log).numbers("frame").last().unwrap();
    Finished::from(limited.unwrap()).exits(1).says(&format!("the last frame saved is {last}\n"));
}

#[test]
fn under_nohup_a_hang_up_does_not_end_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("nohup");
    command.arg(env!("CARGO_BIN_EXE_fluocount")).current_dir(&folder);
    command.args("run - --size 10x1 --pixel-format gray8 --backend cpu --csv c.csv".split(' '));
    let mut child =
        Process::start(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()));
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
fn a_recording_that_fills_the_disk_is_summed_up_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let full = run_on_a_small_disk(
        folder.path(),
        "demo --size 160x40 --loop --record r.tif --summary s.json",
    );
    assert!(!full.stderr.contains("too slow"), "{}", full.stderr);
    let frames = crate::common::run(folder.path(), "r.tif --backend cpu").log();
    let recorded = frames.text("status").iter().filter(|it| **it == "ok").count();
    full.says(&format!("the last frame recorded is {}", recorded - 1));
    assert_eq!(crate::common::read_json(folder.path().join("s.json"))["recorded"], recorded);
}

#[test]
fn work_that_does_not_fit_in_memory_is_a_clear_error() {
    let folder = tempfile::tempdir().unwrap();
    write_gray(folder.path().join("1.pgm"), (40, 40), |x, y| 200 * u8::from(x > 9 && y > 9));
    write_gray(folder.path().join("2.pgm"), (12_000, 12_000), |x, y| {
        200 * u8::from(x > 9 && y > 9)
    });
    for work in ["--split", "--save a --save-steps overlay", "--save b --save-steps labels"] {
        let limited = format!(
            "ulimit -v 1000000; exec \"$0\" run 1.pgm 2.pgm {work} --threshold auto --backend cpu --threads 2"
        );
        let mut shell = Command::new("sh");
        shell.current_dir(folder.path()).args(["-c", &limited, env!("CARGO_BIN_EXE_fluocount")]);
        let finished = Finished::from(shell.output().unwrap()).exits(1).says("out of memory");
        assert_eq!(finished.log().numbers("pixels"), [900]);
    }
}
