use serde_json::json;
use tempfile::tempdir;

use crate::common::{run, write_gray};
use crate::page::{Page, view};

/// File `n` has `n + 1` objects.
fn recording(frames: usize) -> tempfile::TempDir {
    let folder = tempdir().unwrap();
    for n in 0..frames {
        let level = |x: usize, _| if x % 4 < 2 && x / 4 <= n { 200 } else { 0 };
        write_gray(folder.path().join(format!("{n}.pgm")), (4 * frames, 4), level);
    }
    folder
}

/// How often a frame has been counted, for the first time or again.
fn visits(state: &serde_json::Value) -> u64 {
    state["latency"]["bins"].as_array().into_iter().flatten().filter_map(|it| it.as_u64()).sum()
}

fn play_to_the_end(page: &Page) -> serde_json::Value {
    page.command(json!({ "do": "speed", "fps": 1000 }));
    page.command(json!({ "do": "play" }));
    page.await_state(|state| state["playback"]["is_at_end"] == true)
}

#[test]
fn a_recording_is_paused_stepped_scrubbed_and_played_again() {
    let folder = recording(12);
    for options in ["", "--preload"] {
        let (run, page) = view(folder.path(), &format!(". --threshold 9 --frames 2.. {options}"));
        assert_eq!(page.frame().facts["frame"], 2);
        for position in [3, 9, 8, 2, 11] {
            let drawn = page.seek(position);
            assert_eq!(drawn.objects(0), position + 1);
            assert_eq!(drawn.facts["file"], format!("{position}.pgm"));
        }
        // Nothing was counted but what was asked for.
        let state = page.await_state(|state| state["history"].as_array().unwrap().len() == 5);
        assert_eq!(state["frames"]["ok"], 5);
        assert_eq!(state["playback"]["is_playing"], false);
        page.command(json!({ "do": "seek", "position": 0 }));
        page.await_frame("frame", 2);
        page.seek(11);

        assert_eq!(play_to_the_end(&page)["phase"], "running");
        let state = page.await_state(|state| state["frames"]["ok"] == 10);
        let counts = state["history"].as_array().unwrap().iter().map(|it| &it["objects"][0][0]);
        assert!(counts.eq(&Vec::from_iter((3..=12).map(|count| json!(count)))), "{state}");
        run.interrupt().exits(0).says("10 frames: 10 ok").says("75 objects");
    }
}

#[test]
fn playback_waits_for_a_page_and_keeps_to_the_limit_and_the_loop() {
    let folder = recording(6);
    let (_run, page) = view(folder.path(), ". --threshold 9 --limit 3 --loop --fps 500");
    let stamp = page.frame().facts["stamp"].as_str().unwrap().to_owned();
    assert_eq!(page.get(&format!("frame?after={stamp}")).status, 204);
    let state = page.await_state(|state| visits(state) > 9);
    assert_eq!(state["frames"]["ok"], 3);
    assert_eq!(state["history"].as_array().unwrap().len(), 3);
    assert_eq!((&state["playback"]["last"], &state["playback"]["fps"]), (&json!(2), &json!(500.0)));
    page.command(json!({ "do": "pause" }));
    assert_eq!(page.state()["playback"]["is_playing"], false);
}

#[test]
fn crossings_are_counted_afresh_after_a_jump() {
    let folder = tempdir().unwrap();
    let args = "demo --size 160x120 --limit 60 --count-line x=80 --when crossed>0";
    let total = *run(folder.path(), args).exits(0).log().numbers("crossed_total").last().unwrap();
    assert!(total > 0);
    let (_run, page) = view(folder.path(), args);
    for lap in 1..=2 {
        play_to_the_end(&page);
        let state = page.await_state(|state| visits(state) == 60 * lap);
        assert_eq!(state["crossed"], total);
    }
}

#[test]
fn a_video_of_unknown_length_is_played_until_it_ends() {
    let folder = recording(5);
    let mut ffmpeg = std::process::Command::new("ffmpeg");
    ffmpeg.current_dir(folder.path()).args("-v error -i %d.pgm -c:v ffv1 a.mkv".split(' '));
    if !ffmpeg.status().is_ok_and(|status| status.success()) {
        return crate::common::skip("there is no ffmpeg");
    }
    let (_run, page) = view(folder.path(), "a.mkv --threshold 9");
    let playback = &play_to_the_end(&page)["playback"];
    assert_eq!((&playback["last"], &playback["is_length_known"]), (&json!(4), &json!(true)));
    assert_eq!(page.seek(1).objects(0), 2);
}

#[test]
fn a_frame_that_was_bad_is_named_and_taken_again_when_the_settings_change() {
    let folder = recording(3);
    write_gray(folder.path().join("1.pgm"), (4, 4), |_, _| 200);
    let (_run, page) = view(folder.path(), ". --threshold 9 --roi 0,0,8,4");
    page.seek(2);
    page.command(json!({ "do": "seek", "position": 1 }));
    page.await_state(|state| state["uncounted"] == json!([1, "bad"]));
    page.set("roi", "0,0,4,4");
    assert_eq!(page.await_frame("frame", 1).objects(0), 1);
    page.await_state(|state| state["uncounted"].is_null());
}

#[test]
fn channels_that_are_only_shown_change_no_frames_status() {
    let Some(folder) = crate::common::corpus().map(|it| it.with_file_name("misread")) else {
        return;
    };
    let cases = crate::common::read_json(folder.join("cases.json"));
    let files = cases.as_array().unwrap().iter().map(|case| case["args"][0].as_str().unwrap());
    let files = std::collections::BTreeSet::from_iter(files.filter(|it| it.contains(".tif")));
    assert!(files.len() > 5, "{files:?}");
    for file in files {
        let log = run(&folder, &format!("{file} --backend cpu")).log();
        let (_run, page) = view(&folder, &format!("{file} --threshold auto"));
        play_to_the_end(&page);
        let state = page.await_state(|state| state["frames"]["total"] == log.rows.len());
        let points =
            state["history"].as_array().unwrap().iter().filter(|it| it["has_gap"] == false);
        let counted = log.text("objects").into_iter().filter(|it| !it.is_empty());
        assert!(points.map(|it| it["objects"][0][0].to_string()).eq(counted), "{file}: {state}");
    }
}
