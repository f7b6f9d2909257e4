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

/// The state once the whole recording is counted with the present settings.
fn await_counted(page: &Page) -> serde_json::Value {
    page.await_state(|state| {
        let playback = &state["playback"];
        playback["is_length_known"] == true
            && playback["counted_to"].as_u64() > playback["last"].as_u64()
    })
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
        assert_eq!(await_counted(&page)["playback"]["is_playing"], false);
        assert_eq!(page.frame().facts["frame"], 2);
        for position in [3, 9, 8, 2, 11] {
            let drawn = page.seek(position);
            assert_eq!(drawn.objects(0), position + 1);
            assert_eq!(drawn.facts["file"], format!("{position}.pgm"));
        }
        page.command(json!({ "do": "seek", "position": 0 }));
        page.await_frame("frame", 2);
        page.seek(11);

        assert_eq!(play_to_the_end(&page)["phase"], "running");
        page.set("min-size", "1");
        let state = await_counted(&page);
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
    for position in [2, 0] {
        page.await_state(|state| state["playback"]["position"] == position);
    }
    let state = await_counted(&page);
    assert_eq!(state["frames"]["ok"], 3);
    assert_eq!(state["history"].as_array().unwrap().len(), 3);
    assert_eq!((&state["playback"]["last"], &state["playback"]["fps"]), (&json!(2), &json!(500.0)));
    page.command(json!({ "do": "pause" }));
    assert_eq!(page.state()["playback"]["is_playing"], false);
}

#[test]
fn crossings_are_counted_afresh_after_a_change() {
    let folder = tempdir().unwrap();
    let args = "demo --size 160x120 --limit 60 --count-line x=80 --when crossed>0";
    let total = *run(folder.path(), args).exits(0).log().numbers("crossed_total").last().unwrap();
    assert!(total > 0);
    let (_run, page) = view(folder.path(), args);
    assert_eq!(await_counted(&page)["crossed"], total);
    page.set("min-size", "1");
    assert_eq!(await_counted(&page)["crossed"], total);
}

#[test]
fn a_video_of_unknown_length_is_measured_without_being_played() {
    let folder = recording(5);
    let mut ffmpeg = std::process::Command::new("ffmpeg");
    ffmpeg.current_dir(folder.path()).args("-v error -i %d.pgm -c:v ffv1 a.mkv".split(' '));
    if !ffmpeg.status().is_ok_and(|status| status.success()) {
        return crate::common::skip("there is no ffmpeg");
    }
    let (_run, page) = view(folder.path(), "a.mkv --threshold 9");
    let playback = &await_counted(&page)["playback"];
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
fn the_view_opens_on_the_first_frame_that_can_be_read() {
    let folder = recording(3);
    std::fs::write(folder.path().join("0.pgm"), "P5").unwrap();
    let (_run, page) = view(folder.path(), ". --threshold 9");
    assert_eq!(page.frame().facts["frame"], 1);
    assert_eq!(await_counted(&page)["frames"]["bad"], 1);
}

#[test]
fn each_frame_is_shown_with_its_own_revision_while_the_counting_runs_ahead() {
    let folder = recording(4);
    let pipeline =
        "source = '*.pgm'\nthreshold = 9\n[revision.1]\nfirst-frame = 2\nthreshold = 250\n";
    std::fs::write(folder.path().join("p.toml"), pipeline).unwrap();
    let (_run, page) = view(folder.path(), "-p p.toml");
    await_counted(&page);
    assert_eq!(page.frame().objects(0), 1);
    assert_eq!([3, 1].map(|frame| page.seek(frame).objects(0)), [0, 2]);
    page.set("threshold", "20");
    assert_eq!(page.seek(3).objects(0), 4);
}

#[test]
fn a_demo_without_an_end_is_counted_for_one_lap() {
    let (_run, page) = view(".".as_ref(), "demo --size 160x40 --duration 1000s");
    assert_eq!(await_counted(&page)["frames"]["total"], 300);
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
        let state = await_counted(&page);
        assert_eq!(state["frames"]["total"], log.rows.len());
        let points =
            state["history"].as_array().unwrap().iter().filter(|it| it["has_gap"] == false);
        let counted = log.text("objects").into_iter().filter(|it| !it.is_empty());
        assert!(points.map(|it| it["objects"][0][0].to_string()).eq(counted), "{file}: {state}");
    }
}
