//! Ctrl-C and closed pipes.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Stdio};

use crate::common::process::{Process, interrupt, wait_until};
use crate::common::{Finished, Table, backends, command, read_json};
use crate::demo::green_pixels;

pub fn start(folder: &Path, options: &str) -> Process {
    let mut command = command();
    command.current_dir(folder).arg("run").args(options.split_whitespace());
    Process::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
}

pub fn wait_for_rows(log: &Path, rows: usize) {
    wait_until(|| std::fs::read_to_string(log).is_ok_and(|text| text.lines().count() > rows));
}

/// Waits for the end without reading the output, which would unblock it.
pub fn end(mut child: Process) -> Finished {
    wait_until(|| child.try_wait().unwrap().is_some());
    child.output().into()
}

#[test]
fn ctrl_c_ends_the_run_with_the_log_and_the_summary_whole() {
    check_ending_by(interrupt);
}

pub fn check_ending_by(send: impl Fn(&Child)) {
    // In Wine, PoCL takes over the signal by which Wine delivers Ctrl-C.
    for backend in if cfg!(windows) { vec!["cpu"] } else { backends() } {
        let folder = tempfile::tempdir().unwrap();
        let child = start(folder.path(), &format!("demo --loop --csv log.csv --backend {backend}"));
        wait_for_rows(&folder.path().join("log.csv"), 100);
        send(&child);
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
    interrupt(&child);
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
#[cfg(unix)]
fn a_test_that_fails_leaves_no_run_behind() {
    let child = start(Path::new("."), "demo --fps 1 --loop --backend cpu");
    let id = rustix::process::Pid::from_child(&child);
    assert!(rustix::process::test_kill_process(id).is_ok());
    drop(child);
    assert!(rustix::process::test_kill_process(id).is_err());
}
