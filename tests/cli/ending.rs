//! Signals, closed pipes and full disks.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::common::{Finished, Table, backends, command, read_json, run};
use crate::demo::green_pixels;

pub fn start(folder: &Path, options: &str) -> Child {
    let mut command = command();
    command.current_dir(folder).arg("run").args(options.split_whitespace());
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
pub fn wait_until(mut is_so: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < give_up, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn wait_for_rows(log: &Path, rows: usize) {
    wait_until(|| std::fs::read_to_string(log).is_ok_and(|text| text.lines().count() > rows));
}

/// Waits for the end without reading the output, which would unblock it.
pub fn end(mut child: Child) -> Finished {
    wait_until(|| child.try_wait().unwrap().is_some());
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_signal_ends_the_run_with_the_log_and_the_summary_whole() {
    for (backend, sent) in
        backends().into_iter().flat_map(|b| [(b, Signal::INT), (b, Signal::TERM), (b, Signal::HUP)])
    {
        let folder = tempfile::tempdir().unwrap();
        let child = start(folder.path(), &format!("demo --loop --csv log.csv --backend {backend}"));
        wait_for_rows(&folder.path().join("log.csv"), 20);
        signal(&child, sent);
        end(child).exits(0).says("end to end");
        let total =
            read_json(folder.path().join("log.run.json"))["frames"]["total"].as_u64().unwrap();
        assert_eq!(
            Table::read(folder.path().join("log.csv")).numbers("pixels"),
            green_pixels(0..total)
        );
    }
}

#[test]
fn a_row_is_written_without_waiting_for_the_next() {
    let mut child = start(Path::new("."), "demo --fps 0.001");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.nth(1).unwrap().unwrap().starts_with("0,"));
    signal(&child, Signal::INT);
    end(child).exits(0).says("1 frame: 1 ok");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    for backend in backends() {
        let mut child = start(Path::new("."), &format!("demo --loop --backend {backend}"));
        child.stdout.take().unwrap().read_exact(&mut [0; 200]).unwrap();
        assert!(!end(child).exits(0).stderr.contains("error"));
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
    let child = command.spawn().unwrap();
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
    let limited = std::process::Command::new("sh")
        .args(["-c", "ulimit -f 41 && exec \"$0\" run demo --loop --backend cpu --csv log.csv"])
        .arg(env!("CARGO_BIN_EXE_fluocount"))
        .current_dir(&folder)
        .output();
    let log = std::fs::read_to_string(folder.path().join("log.csv")).unwrap();
    assert!(log.ends_with('\n'));
    let last = *Table::parse(&log).numbers("frame").last().unwrap();
    Finished::from(limited.unwrap()).exits(1).says(&format!("the last frame saved is {last}\n"));
}
