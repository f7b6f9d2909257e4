use std::fs::File;

use crate::common::Table;
use crate::running::Running;
use crate::vivid::{SMALL, Vivid, counted, shell};

const STALL: &str = "v4l2-ctl -c percentage_of_dropped_buffers=100";

fn running(vivid: &Vivid, args: &str) -> Running {
    let mut run = vivid.start(&format!("{SMALL} --summary summary.json {args}"));
    run.await_rows(2);
    run
}

/// Checks that the summary lists one outage, and that counts and times are right around it.
#[track_caller]
fn assert_one_outage(vivid: &Vivid, log: &Table, cause: &str, recovered: bool) {
    let outages = vivid.summary_of(log)["outages"].as_array().unwrap().clone();
    assert_eq!(outages.len(), 1, "{outages:?}");
    assert!(outages[0]["cause"].as_str().unwrap().starts_with(cause), "{outages:?}");
    assert_eq!(outages[0]["recovered"], recovered);
    assert!(counted(log).is_sorted_by(|a, b| a.1 < b.1), "{log:?}");
    let statuses = log.text("status");
    assert!(
        if recovered { statuses.contains(&"lost") } else { statuses.ends_with(&["lost"]) },
        "{log:?}"
    );
}

fn finish_after_recovery(mut run: Running) -> Table {
    run.await_words("back after");
    run.await_rows(run.log().rows.len() + 3);
    run.interrupt().exits(0).log()
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_stalled_camera_is_reopened() {
    let vivid = Vivid::new();
    let mut run = running(&vivid, "");
    shell(STALL);
    run.await_words("stalled");
    shell("v4l2-ctl -c percentage_of_dropped_buffers=0");
    assert_one_outage(&vivid, &finish_after_recovery(run), "stalled", true);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_stall_does_not_block_ctrl_c() {
    let vivid = Vivid::new();
    let mut run = running(&vivid, "");
    shell(STALL);
    run.await_words("stalled");
    assert_one_outage(&vivid, &run.interrupt().exits(0).log(), "stalled", false);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_stream_that_breaks_is_reopened() {
    let vivid = Vivid::new();
    let run = running(&vivid, "");
    shell("v4l2-ctl -c inject_fatal_streaming_error=1");
    assert_one_outage(&vivid, &finish_after_recovery(run), "failed", true);
}

/// Plugging resets the format and the pattern, so the counts stay right only if both are set again.
#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_replugged_camera_is_found_under_its_new_number_and_set_up_again() {
    let vivid = Vivid::new();
    let mut run = running(&vivid, "--control vertical_flip=1");
    let keeps_the_number_taken = File::open("/dev/video0").unwrap();
    shell("camera-unplug");
    run.await_words("unplugged");
    shell("camera-plug; test ! -e /dev/video0");
    assert_one_outage(&vivid, &finish_after_recovery(run), "unplugged", true);
    let controls = shell("v4l2-ctl -d 1 -C vertical_flip,osd_text_mode");
    assert!(
        controls.contains("vertical_flip: 1") && controls.contains("osd_text_mode: 2"),
        "{controls}"
    );
    drop(keeps_the_number_taken);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_camera_that_stays_away_fails_the_run_with_the_log_whole() {
    let vivid = Vivid::new();
    let run = running(&vivid, "--reconnect 1s");
    shell("camera-unplug");
    assert_one_outage(&vivid, &run.finish().exits(1).says("--reconnect").log(), "unplugged", false);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_time_lapse_keeps_its_ticks_through_an_outage() {
    let vivid = Vivid::new();
    let run = running(&vivid, "--every 500ms");
    shell("camera-unplug; sleep 2; camera-plug");
    let log = finish_after_recovery(run);
    assert_one_outage(&vivid, &log, "unplugged", true);
    for (tick, time) in counted(&log) {
        assert!((-0.011..0.5).contains(&(time - tick / 2.0)), "tick {tick} at {time} s");
    }
}
