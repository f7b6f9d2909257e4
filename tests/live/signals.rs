//! `--signal`, with a pseudo-terminal or a FIFO at the other end.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use serde_json::json;
use serialport::{SerialPort, TTYPort};

use crate::common::process::Process;
use crate::common::{self, Table, read_json};
use crate::running::Running;

/// Tiny frames, which a test pipes in one by one.
const PIPED: &str = "- --size 4x4 --pixel-format gray8 --threshold 0 --open none --when pixels>0";

/// For [`PIPED`]: a flat frame of each level.
fn frames(levels: &[u8]) -> Vec<u8> {
    levels.iter().flat_map(|&level| [level; 16]).collect()
}

fn make_fifo(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// Does not wait for a writer, nor for data.
fn open_reader(fifo: &Path) -> File {
    rustix::fs::open(fifo, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
        .unwrap()
        .into()
}

fn received(reader: &mut File) -> String {
    let mut text = String::new();
    if let Err(why) = reader.read_to_string(&mut text) {
        assert_eq!(why.kind(), ErrorKind::WouldBlock);
    }
    text
}

/// The far end of a pseudo-terminal, the near end, and the near end's path.
fn terminal() -> (BufReader<TTYPort>, TTYPort, String) {
    let (mut far, near) = TTYPort::pair().unwrap();
    // Only a hang takes this long.
    far.set_timeout(Duration::from_secs(90)).unwrap();
    let path = near.name().unwrap();
    (BufReader::new(far), near, path)
}

fn frames_from(far: &mut impl BufRead, count: usize) -> Vec<u64> {
    far.lines().take(count).map(|line| line.unwrap().parse().unwrap()).collect()
}

fn signaled_frames(log: &Table) -> Vec<u64> {
    let rows = log.numbers("frame").into_iter().zip(log.numbers("signaled"));
    rows.filter(|(_, signaled)| *signaled == 1).map(|(frame, _)| frame).collect()
}

/// Pipes in a dark frame and a bright one, and waits for their rows.
fn flash(run: &mut Running, input: &mut ChildStdin, rows_before: usize) {
    input.write_all(&frames(&[0, 1])).unwrap();
    run.await_rows(rows_before + 2);
}

#[test]
fn a_serial_port_gets_each_events_frame_at_its_speed() {
    let folder = tempfile::tempdir().unwrap();
    let (mut far, near, path) = terminal();
    let mut run = Running::start(
        folder.path(),
        &format!("{PIPED} --signal {path} --baud 57600 --summary s.json"),
    );
    let mut input = run.input();
    input.write_all(&frames(&[1])).unwrap();
    assert_eq!(frames_from(&mut far, 1), [0], "a signal needs no later frame");
    assert_eq!(near.baud_rate().unwrap(), 57600);
    input.write_all(&frames(&[1, 0, 1, 1, 0, 0, 1])).unwrap();
    drop(input);
    assert_eq!(frames_from(&mut far, 2), [3, 7]);

    let finished =
        run.finish().exits(0).says("signals: 3 sent, 0 not sent").says("frame to signal");
    assert_eq!(signaled_frames(&finished.log()), [0, 3, 7]);
    assert_eq!(read_json(folder.path().join("s.json"))["latency_us"]["to_signal"]["count"], 3);
}

#[test]
fn readers_of_a_fifo_may_come_and_go() {
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("fifo");
    make_fifo(&fifo);
    common::run(folder.path(), "demo --when pixels>0 --signal fifo --baud 9600")
        .exits(2)
        .says("no --baud");

    let mut run = Running::start(folder.path(), &format!("{PIPED} --signal fifo --summary s.json"));
    let mut input = run.input();
    flash(&mut run, &mut input, 0);
    let mut reader = open_reader(&fifo);
    flash(&mut run, &mut input, 2);
    assert_eq!(received(&mut reader), "3\n");
    // This one is never read, and must not reach the next reader.
    flash(&mut run, &mut input, 4);
    drop(reader);
    flash(&mut run, &mut input, 6);
    let mut reader = open_reader(&fifo);
    flash(&mut run, &mut input, 8);
    assert_eq!(received(&mut reader), "9\n");
    drop(input);

    let finished =
        run.finish().exits(0).says("nothing reads it").says("2 of 5 events were not signaled");
    assert_eq!(signaled_frames(&finished.log()), [3, 5, 9]);
    let summary = read_json(folder.path().join("s.json"));
    assert_eq!(summary["events"]["signals"], json!({"sent": 3, "unsent": 2}));
}

#[test]
fn a_port_that_is_never_read_holds_nothing_up_and_gets_whole_lines() {
    const FRAMES: usize = 60_000;
    let folder = tempfile::tempdir().unwrap();
    let (mut far, _near, path) = terminal();
    let stream = frames(&[0, 1]).repeat(FRAMES / 2);
    let args = format!("{} --signal {path}", &PIPED[2..]);
    let log = crate::piped(folder.path(), &args, &stream).exits(0).says("it is full").log();
    assert_eq!(log.rows.len(), FRAMES);
    // The last line may have been cut off by the end of the run.
    let sent = signaled_frames(&log);
    assert_eq!(frames_from(&mut far, sent.len() - 1), sent[..sent.len() - 1]);
}

#[test]
fn a_log_that_is_blocked_delays_no_signal() {
    let (mut far, _near, path) = terminal();
    // The rows before the event are far more than a pipe holds.
    let args =
        "run demo --size 160x40 --limit 5000 --count-line x=80 --when frame>=4999&&crossed_total>0";
    let mut command = common::command();
    command.args(args.split(' ')).args(["--signal", &path]);
    let child = Process::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
    assert_eq!(frames_from(&mut far, 1), [4999]);
    let finished = common::Finished::from(child.output()).exits(0);
    assert_eq!(signaled_frames(&finished.log()), [4999]);
}

#[test]
fn a_resumed_run_does_not_signal_again_what_its_log_holds() {
    let folder = tempfile::tempdir().unwrap();
    make_fifo(&folder.path().join("fifo"));
    let mut reader = open_reader(&folder.path().join("fifo"));
    // With a line, the logged frames are counted once more.
    let args = "demo --size 160x40 --count-line x=80 --when crossed>0 --signal fifo --csv log.csv --resume";
    common::run(folder.path(), &format!("{args} --limit 150")).exits(0);
    common::run(folder.path(), &format!("{args} --limit 300")).exits(0).says("signals: 3 sent");
    let log = Table::read(folder.path().join("log.csv"));
    assert_eq!(log.numbers("signaled"), log.numbers("crossed"));
    assert_eq!(
        frames_from(&mut received(&mut reader).as_bytes(), usize::MAX),
        signaled_frames(&log)
    );
}

#[test]
fn a_signal_does_not_wait_for_saved_images_though_the_log_does() {
    let folder = tempfile::tempdir().unwrap();
    let image = |frame: u64| folder.path().join(format!("saved/mask_{frame:06}.png"));
    // The first image blocks until it is read, and the third cannot be written.
    std::fs::create_dir_all(image(2)).unwrap();
    make_fifo(&image(0));
    let (mut far, _near, path) = terminal();
    let mut run =
        Running::start(folder.path(), &format!("{PIPED} --signal {path} --save saved --overwrite"));
    run.input().write_all(&frames(&[1, 0, 0, 0])).unwrap();
    assert_eq!(frames_from(&mut far, 1), [0]);
    assert!(std::fs::read(image(0)).unwrap().starts_with(b"\x89PNG"));
    assert_eq!(run.finish().exits(1).says("mask_000002.png").log().numbers("frame"), [0, 1]);
}
