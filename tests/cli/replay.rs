//! Which frames are counted, in what order and with what numbers.

use tempfile::TempDir;

use crate::common::{backends, run, write_gray};

/// Files 1 to 12, each with as many bright pixels as its name says.
pub fn numbered_files() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("in")).unwrap();
    for number in 1..=12 {
        write_gray(folder.path().join(format!("in/{number}.pgm")), (20, 1), |x, _| {
            u8::from(x < number)
        });
    }
    folder
}

pub const EVERY_BRIGHT_PIXEL: &str = "in --threshold 0 --open none";

#[test]
fn frames_limit_and_loop_give_the_same_with_and_without_preload() {
    let folder = numbered_files();
    let cases: [(&str, u64, &[u64]); 5] = [
        ("", 0, &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]),
        ("--frames 9..", 9, &[10, 11, 12]),
        ("--frames 10..50", 10, &[11, 12]),
        ("--frames ..5 --limit 2", 0, &[1, 2]),
        ("--frames 2..5 --loop --limit 7", 2, &[3, 4, 5, 3, 4, 5, 3]),
    ];
    for backend in backends() {
        for (options, first, pixels) in cases {
            for preload in ["", "--preload"] {
                let options = format!(
                    "{EVERY_BRIGHT_PIXEL} {options} {preload} --backend {backend} --frame-interval 2s"
                );
                let log = run(folder.path(), &options).exits(0).log();
                assert_eq!(log.numbers("pixels"), pixels, "{options}");
                let frames: Vec<_> = (first..).take(pixels.len()).collect();
                assert_eq!(
                    log.decimals("time_s"),
                    frames.iter().map(|&n| 2.0 * n as f64).collect::<Vec<_>>()
                );
                assert_eq!(log.numbers("frame"), frames);
            }
        }
    }
}

#[test]
fn a_sources_own_clock_keeps_rising_through_a_loop() {
    let log = run(".".as_ref(), "demo --frames ..3 --loop --limit 7").exits(0).log();
    let expected: Vec<_> = (0..7).map(|frame| format!("{:.6}", f64::from(frame) / 30.0)).collect();
    assert_eq!(log.text("time_s"), expected);
}

#[test]
fn a_paced_replay_takes_no_more_frames_than_its_schedule_holds() {
    let folder = numbered_files();
    let log = run(folder.path(), &format!("{EVERY_BRIGHT_PIXEL} --loop --fps 10 --duration 450ms"))
        .exits(0)
        .log();
    assert!((1..=5).contains(&log.rows.len()), "{log:?}");
    assert!(log.text("time_s").iter().all(|time| time.is_empty()), "pacing is no clock");
    run(folder.path(), &format!("{EVERY_BRIGHT_PIXEL} --loop --duration 100ms")).exits(0);
}

#[test]
fn an_unreadable_file_is_a_bad_row_and_the_run_goes_on() {
    let folder = numbered_files();
    std::fs::write(folder.path().join("in/2.pgm"), "P5 20 1 255\nshort").unwrap();
    for preload in ["", "--preload"] {
        let log = run(folder.path(), &format!("{EVERY_BRIGHT_PIXEL} --limit 3 {preload}"))
            .exits(3)
            .says("frame 1 is bad: in/2.pgm")
            .says("3 frames: 2 ok, 1 bad")
            .log();
        assert_eq!(log.text("status"), ["ok", "bad", "ok"]);
        assert_eq!(log.text("pixels"), ["1", "", "3"]);
        assert_eq!(log.text("latency_us")[1], "");
    }
}

#[test]
fn frames_may_change_size_and_one_that_the_settings_do_not_suit_is_bad() {
    let folder = numbered_files();
    write_gray(folder.path().join("in/2.pgm"), (700, 300), |_, _| 1);
    write_gray(folder.path().join("in/3.pgm"), (3, 1), |_, _| 1);
    for backend in backends() {
        let options = format!("{EVERY_BRIGHT_PIXEL} --limit 4 --backend {backend}");
        assert_eq!(
            run(folder.path(), &options).exits(0).log().numbers("pixels"),
            [1, 210_000, 3, 4]
        );
        let cropped = run(folder.path(), &format!("{options} --roi 0,0,10,1"))
            .exits(3)
            .says("in/3.pgm: --roi");
        assert_eq!(cropped.log().text("pixels"), ["1", "10", "", "4"]);
    }
}
