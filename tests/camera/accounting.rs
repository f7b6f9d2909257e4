use rustix::process::Signal;

use crate::common::Table;
use crate::common::process::wait_until;
use crate::running::Running;
use crate::vivid::{SMALL, Vivid, counted, rows_with, shell};

/// `vivid` numbers its frames by the clock, so each frame's time says which row it must be in. Its
/// stamps are late on a busy machine, which is why the middle value is taken.
#[track_caller]
fn assert_rows_keep_time(log: &Table, rate: f64) {
    let mut offsets: Vec<_> =
        counted(log).iter().map(|(frame, time)| time * rate - frame).collect();
    let half = offsets.len() / 2;
    let (early, late) = offsets.split_at_mut(half);
    let [early, late] =
        [early, late].map(|it| *it.select_nth_unstable_by(it.len() / 2, f64::total_cmp).1);
    assert!((late - early).abs() < 2.0, "rows are missing or made up: {:?}", counted(log));
}

/// Pauses a run until another of the driver's cameras has given 20 frames, at its 5 a second.
/// That is longer than the silence that counts as a stall.
fn pause_while_frames_come(run: &Running) {
    run.signal(Signal::STOP);
    shell("v4l2-ctl -d 2 --stream-mmap --stream-count 20");
    run.signal(Signal::CONT);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn buffers_that_the_driver_drops_are_lost_rows() {
    let vivid = Vivid::new();
    let args = format!("{SMALL} --fps 15 --control percentage_of_dropped_buffers=50 --limit 60");
    let log = vivid.run(&format!("{args} --summary summary.json")).exits(0).log();
    vivid.summary_of(&log);
    assert!(rows_with(&log, "lost") >= 10, "{log:?}");
    assert_rows_keep_time(&log, 15.0);
    vivid.run(&format!("{args} --on-overload fail")).exits(1);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_flagged_buffer_is_one_bad_row() {
    let vivid = Vivid::new();
    let mut run = vivid.start(&format!("{SMALL} --summary summary.json"));
    run.await_rows(1);
    shell("v4l2-ctl -c inject_v4l2_buf_flag_error=1");
    run.await_log(|log| rows_with(log, "bad") > 0 && log.text("status").ends_with(&["ok"]));
    let log = run.interrupt().exits(0).says("flagged the frame as corrupt").log();
    assert_eq!(vivid.summary_of(&log)["frames"]["bad"], 1);
    assert!(counted(&log).len() >= 2);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn the_sequence_number_wraps_unnoticed() {
    // The numbers start 128 before the wrap.
    let run =
        Vivid::new().run(&format!("{SMALL} --fps 30 --control wrap_sequence_number=1 --limit 180"));
    let run = run.exits(0);
    assert!(!run.stderr.contains("jumped"), "{}", run.stderr);
    assert!(counted(&run.log()).last().unwrap().0 > 128.0);
    assert_rows_keep_time(&run.log(), 30.0);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn frames_that_come_while_the_program_is_paused_are_lost_rows_and_no_stall() {
    let vivid = Vivid::new();
    let mut run = vivid.start(&format!("{SMALL} --fps 10"));
    run.await_rows(20);
    pause_while_frames_come(&run);
    run.await_log(|log| rows_with(log, "lost") >= 25 && log.text("status").ends_with(&["ok"; 2]));
    let seen = rows_with(&run.log(), "ok");
    run.await_log(|log| rows_with(log, "ok") >= 2 * seen);
    let run = run.interrupt().exits(0);
    assert!(!run.stderr.contains("stalled"), "{}", run.stderr);
    assert_rows_keep_time(&run.log(), 10.0);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn frames_that_find_the_pipeline_full_are_dropped_rows() {
    let vivid = Vivid::new();
    // The only worker is stuck on the first frame's image until that is read.
    let image = vivid.folder().join("mask_000000.png");
    shell(&format!("mkfifo '{}'", image.display()));
    let outputs = "--save . --overwrite --summary summary.json";
    let run = vivid.start(&format!("{SMALL} --fps 60 --limit 300 --threads 1 {outputs}"));
    wait_until(|| run.has_thread("capture"));
    wait_until(|| !run.has_thread("capture"));
    std::fs::read(image).unwrap();
    let summary = vivid.summary_of(&run.finish().exits(0).log());
    assert_ne!(summary["frames"]["ok"], 0);
    assert_ne!(summary["frames"]["dropped"], 0);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_time_lapse_has_a_row_for_each_tick_and_takes_no_old_frame_after_a_pause() {
    let vivid = Vivid::new();
    let mut run = vivid.start(&format!("{SMALL} --fps 10 --every 1s --settle 300ms"));
    run.await_rows(2);
    pause_while_frames_come(&run);
    run.await_log(|log| rows_with(log, "lost") > 0 && log.text("status").ends_with(&["ok"; 2]));
    for (tick, time) in counted(&run.interrupt().exits(0).log()) {
        assert!((tick - 0.011..tick + 1.0).contains(&time), "tick {tick} at {time} s");
    }
}
