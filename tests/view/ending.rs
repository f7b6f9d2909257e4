use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;
use tempfile::tempdir;

use crate::common::{Table, read_json, run, write_gray};
use crate::page::{Page, view};
use crate::running::{HANG, Running};

#[test]
fn the_page_stays_up_at_the_end_and_tunes_the_last_frame() {
    let folder = tempdir().unwrap();
    let args = "demo --size 160x40 --limit 2000 --backend cpu";
    let plain = run(folder.path(), args).exits(0).log();
    let mut run = Running::start(folder.path(), &format!("{args} --view=0 --summary s.json"));
    let page = Page::of(&mut run);
    run.await_words("until you press Ctrl-C");
    assert_eq!(run.log().text("objects"), plain.text("objects"));
    assert_eq!(read_json(folder.path().join("s.json"))["frames"]["ok"], 2000);

    let state = page.state();
    assert_eq!((&state["phase"], &state["frames"]["ok"]), (&json!("ended"), &json!(2000)));
    let history = state["history"].as_array().unwrap();
    assert_eq!(history.len(), 500);
    for (point, objects) in history.iter().zip(plain.numbers("objects").chunks(4)) {
        assert_eq!(point["objects"], json!([[objects.iter().min(), objects.iter().max()]]));
    }
    assert_eq!(page.await_frame("frame", 1999).objects(0), plain.numbers("objects")[1999]);
    page.set("min-size", "6000");
    let preview = page.frame();
    assert!(preview.objects(0) == 0 && preview.facts["revision"].is_null());
    page.refuses(json!({ "do": "play" }), "writes no log");
    assert_eq!(run.interrupt().exits(0).log().numbers("settings"), [0; 2000]);
}

#[test]
fn bad_frames_and_failures_are_shown_and_keep_their_exit_status() {
    let folder = tempdir().unwrap();
    std::fs::create_dir(folder.path().join("in")).unwrap();
    write_gray(folder.path().join("in/1.pgm"), (8, 8), |x, _| 30 * x as u8);
    std::fs::write(folder.path().join("in/2.pgm"), "P5 8 8 255\n").unwrap();
    let (run, page) = view(folder.path(), "in --csv a.csv");
    let state = page.await_state(|state| state["phase"] == "ended");
    assert_eq!(
        (&state["frames"]["bad"], &state["history"][1]["has_gap"]),
        (&json!(1), &json!(true))
    );
    assert!(state["notices"].to_string().contains("2.pgm"), "{state}");
    run.interrupt().exits(3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_failure_is_shown_until_ctrl_c() {
    let folder = tempdir().unwrap();
    let (run, page) = view(folder.path(), "demo --csv /dev/full");
    let state = page.await_state(|state| state["phase"] == "failed");
    assert!(state["failure"].as_str().unwrap().contains("/dev/full"), "{state}");
    run.interrupt().exits(1).says("error: cannot write");
}

#[test]
fn stuck_browsers_hold_up_neither_the_counting_nor_other_pages_nor_the_end() {
    let folder = tempdir().unwrap();
    let args = "- --size 2000x1500 --pixel-format gray16 --threshold 9 --csv a.csv";
    let (mut run, page) = view(folder.path(), args);
    let (mut input, frame) = (run.input(), vec![0; 6_000_000]);
    let mut silent = TcpStream::connect(&page.host).unwrap();
    silent.write_all(b"GET /sta").unwrap();
    let mut stuck = Vec::new();
    for sent in 1..=16 {
        input.write_all(&frame).unwrap();
        // Each answer is larger than a socket holds, and only its start is ever looked at.
        if sent <= 4 {
            stuck.push(page.begin("GET /frame?mask=true", &page.host_header(), b""));
            stuck[sent - 1].peek(&mut [0]).unwrap();
        }
    }
    page.await_state(|state| state["frames"]["ok"] == 16);
    page.await_frame("frame", 15);
    run.interrupt().exits(0);
    assert_eq!(Table::read(folder.path().join("a.csv")).text("status"), ["ok"; 16]);
}

#[test]
fn forgotten_connections_make_room_for_new_ones() {
    let (_run, page) = view(".".as_ref(), "demo");
    let mut forgotten = Vec::from_iter((0..100).map(|_| TcpStream::connect(&page.host).unwrap()));
    assert_eq!(page.state()["phase"], "running");
    forgotten[0].set_read_timeout(Some(HANG)).unwrap();
    assert_eq!(forgotten[0].read(&mut [0]).unwrap(), 0, "the oldest is closed");
}

#[test]
fn the_library_refuses_the_view_by_name() {
    let settings = fluocount::Settings::new().with("source", "demo").unwrap();
    let error = fluocount::Pipeline::new(settings.with("view", true).unwrap()).run().unwrap_err();
    assert!(error.to_string().contains("`view`"), "{error}");
}
