//! The files that a run writes, and those that it must leave alone.

use std::fs;

use crate::common::process::interrupt;
use crate::common::{Table, backends, read_json, run, write_gray};
use crate::counting::{draw, drawing};
use crate::ending::{end, start, wait_for_rows};
use crate::replay::{EVERY_BRIGHT_PIXEL, numbered_files};
use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};

#[test]
fn the_summary_and_the_interval_log_cover_every_frame() {
    for backend in backends() {
        let folder = tempfile::tempdir().unwrap();
        let options = format!(
            "demo --limit 50 --backend {backend} --csv c.csv --summary s.json --hlog l.hlog"
        );
        let finished = run(folder.path(), &options).exits(0);
        assert!(finished.stderr.starts_with("Counting demo") && finished.stdout.is_empty());
        let summary = read_json(folder.path().join("s.json"));
        assert_eq!(summary, read_json(folder.path().join("c.run.json")));
        assert_eq!((&summary["schema"], &summary["backend"]), (&1.into(), &backend.into()));
        assert_eq!(
            summary["frames"],
            serde_json::json!({"total": 50, "ok": 50, "lost": 0, "dropped": 0, "bad": 0})
        );
        let device_stages = if backend == "cpu" { &[][..] } else { &["upload", "readback"] };
        for stage in
            ["capture", "compute", "finish", "sink", "end_to_end"].iter().chain(device_stages)
        {
            let times = ["p50", "p90", "p99", "p999", "max"]
                .map(|key| summary["latency_us"][stage][key].as_f64().unwrap());
            assert!(times.is_sorted() && times[0] > 0.0, "{stage}: {times:?}");
            // The device's clock times only a sample of the frames.
            let is_sampled = backend != "cpu" && ["upload", "compute", "readback"].contains(stage);
            let count = summary["latency_us"][stage]["count"].as_u64().unwrap();
            assert!((if is_sampled { 1 } else { 50 }..=50).contains(&count), "{stage}: {count}");
        }

        let longest = Table::read(folder.path().join("c.csv"))
            .numbers("latency_us")
            .into_iter()
            .max()
            .unwrap() as f64;
        let hlog = fs::read(folder.path().join("l.hlog")).unwrap();
        let maxima = IntervalLogIterator::new(&hlog).filter_map(|entry| match entry.unwrap() {
            LogEntry::Interval(interval) if interval.tag().is_none() => Some(1e3 * interval.max()),
            _ => None,
        });
        for max in [
            summary["latency_us"]["end_to_end"]["max"].as_f64().unwrap(),
            maxima.fold(0.0, f64::max),
        ] {
            assert!((max - longest).abs() <= 2.0 + longest / 500.0, "{max} for {longest}");
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "no file can have such a name")]
fn json_lines_hold_the_same_rows_with_names_as_they_are() {
    let folder = tempfile::tempdir().unwrap();
    write_gray(folder.path().join("=a,\"b\".pgm"), (2, 2), |_, _| 9);
    fs::write(folder.path().join("z.pgm"), "P5").unwrap();
    let lines = run(folder.path(), "*.pgm --threshold 1.5 --csv c.csv --jsonl -").exits(3).stdout;
    let rows: Vec<serde_json::Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let log = Table::read(folder.path().join("c.csv"));
    assert_eq!(rows[0].as_object().unwrap().keys().cloned().collect::<Vec<_>>(), log.header);
    assert_eq!((&rows[0]["pixels"], &rows[0]["threshold"]), (&4.into(), &1.5.into()));
    assert_eq!(rows[0]["utc"], log.text("utc")[0]);
    assert_eq!(
        (rows[0]["source"].as_str().unwrap(), log.text("source")[0]),
        ("=a,\"b\".pgm", "'=a,\"b\".pgm")
    );
    assert!(rows[1]["pixels"].is_null() && rows[1]["status"] == "bad");
}

#[test]
fn each_step_can_be_saved() {
    for backend in backends() {
        let folder = tempfile::tempdir().unwrap();
        draw(folder.path().join("a.pgm"), &["##.#", "##..", "...."]);
        let steps = "plane,classified,eroded,mask,overlay";
        run(
            folder.path(),
            &format!("a.pgm --threshold 9 --backend {backend} --save o --save-steps {steps}"),
        )
        .exits(0);
        let saved = |step: &str| folder.path().join(format!("o/{step}_000000_a.png"));
        assert_eq!(image::open(saved("plane")).unwrap().as_bytes()[..4], [200, 200, 0, 200]);
        assert_eq!(drawing(saved("classified")), ["##.#", "##..", "...."]);
        assert_eq!(drawing(saved("eroded")), ["....", ".#..", "...."]);
        assert_eq!(drawing(saved("mask")), ["##..", "##..", "...."]);
        assert_eq!(
            image::open(saved("overlay")).unwrap().as_bytes()[3..12],
            [255, 0, 255, 0, 0, 0, 255, 255, 255]
        );
        run(folder.path(), "a.pgm --threshold 9 --save o").exits(2).says("--overwrite");
    }
}

#[test]
fn nothing_is_replaced_unasked_and_a_refused_run_changes_nothing() {
    run(".".as_ref(), "demo --overwrite").exits(2).says("--overwrite needs an output");
    let folder = numbered_files();
    let path = |name| folder.path().join(name);
    fs::write(path("old.json"), "precious").unwrap();
    let refused = |options: &str| run(folder.path(), &format!("{EVERY_BRIGHT_PIXEL} {options}"));
    refused("--csv new.csv --summary old.json").exits(2).says("old.json exists");
    refused("--csv old.json --overwrite --hlog missing/l.hlog").exits(1).says("missing/l.hlog");
    refused("--csv old.json --overwrite --roi 0,0,99,1").exits(2);
    refused("--csv new.csv --jsonl ./new.csv").exits(2).says("two outputs");
    assert_eq!(fs::read_to_string(path("old.json")).unwrap(), "precious");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    refused("--summary old.json --overwrite").exits(0);
    assert_eq!(read_json(path("old.json"))["frames"]["ok"], 12);
}

#[test]
fn an_input_is_never_an_output() {
    let folder = numbered_files();
    fs::write(folder.path().join("list.csv"), "1,1,1\n").unwrap();
    fs::write(folder.path().join("p.toml"), "colors = 'list.csv'\n").unwrap();
    fs::hard_link(folder.path().join("list.csv"), folder.path().join("link.csv")).unwrap();
    for inner in ["links", "day[1]", "saved"] {
        fs::create_dir(folder.path().join(inner)).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("../in/3.pgm", folder.path().join("links/a.pgm")).unwrap();
    #[cfg(windows)]
    fs::hard_link(folder.path().join("in/3.pgm"), folder.path().join("links/a.pgm")).unwrap();
    for copy in ["day[1]/a.pgm", "saved/mask_000000_0.png"] {
        fs::copy(folder.path().join("in/3.pgm"), folder.path().join(copy)).unwrap();
    }
    for options in [
        "links --record in/3.pgm",
        "day[1]/*.pgm --record day[1]/a.pgm",
        "in --regions saved/mask_000000_0.png --save saved",
        "in --csv list.csv",
        "in --csv link.csv",
        "in --summary p.toml",
        "in --csv in/3.pgm",
        "in/*.pgm --hlog in/../in/3.pgm",
        "in --record in/new.tif",
        "in --save in",
    ] {
        run(folder.path(), &format!("-p p.toml --overwrite {options}")).exits(2).says("inputs");
    }
    let piped = crate::common::command()
        .current_dir(&folder)
        .args("run - --size 1x1 --pixel-format gray8 --record in/3.pgm --overwrite".split(' '))
        .stdin(fs::File::open(folder.path().join("in/3.pgm")).unwrap())
        .output();
    crate::common::Finished::from(piped.unwrap()).exits(2).says("inputs");
    assert_eq!(run(folder.path(), "-p p.toml in --open none --csv in/log.csv").exits(0).stdout, "");
}

#[test]
fn two_runs_cannot_write_one_log() {
    let folder = tempfile::tempdir().unwrap();
    let first = start(folder.path(), "demo --fps 50 --loop --backend cpu --csv log.csv");
    wait_for_rows(&folder.path().join("log.csv"), 2);
    run(folder.path(), "demo --csv log.csv --overwrite").exits(1).says("another run is writing it");
    interrupt(&first);
    end(first).exits(0);
    let frames = Table::read(folder.path().join("log.csv")).numbers("frame");
    assert_eq!(frames, (0..frames.len() as u64).collect::<Vec<_>>());
}

#[test]
fn the_run_file_repeats_the_run_from_anywhere_unless_an_input_has_changed() {
    let folder = numbered_files();
    fs::write(folder.path().join("list.csv"), "2,2,2\n").unwrap();
    run(
        folder.path(),
        "in --colors list.csv --tolerance 1 --morph open:3x1 --frames 1..5 --csv a.csv",
    )
    .exits(0);
    let elsewhere = folder.path().join("in");
    assert_eq!(run(&elsewhere, "-p ../a.run.toml").exits(0).log().numbers("pixels"), [0, 3, 4, 5]);
    assert_eq!(read_json(folder.path().join("a.run.json"))["settings"]["tolerance"], 1);
    fs::write(folder.path().join("list.csv"), "3,3,3\n").unwrap();
    run(&elsewhere, "-p ../a.run.toml").exits(2).says("list.csv has changed");
    run(&elsewhere, "-p ../a.run.toml --threshold 0").exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_in_a_folder_whose_name_is_not_utf8_is_repeated_and_resumed() {
    use std::os::unix::ffi::OsStrExt;
    let top = tempfile::tempdir().unwrap();
    let [folder, lookalike] =
        [b"5\xb5m", b"5\xb0m"].map(|name| top.path().join(std::ffi::OsStr::from_bytes(name)));
    for (folder, width) in [(&folder, 5), (&lookalike, 7)] {
        fs::create_dir_all(folder.join("in")).unwrap();
        write_gray(folder.join("in/1.pgm"), (9, 9), |x, _| if x < width { 200 } else { 0 });
        write_gray(folder.join("in/2.pgm"), (9, 9), |x, _| if x <= width { 200 } else { 0 });
        write_gray(folder.join("element.pgm"), (3, 3), |_, _| 1);
        fs::write(folder.join("list.csv"), "200,200,200\n").unwrap();
    }
    run(&folder, "in --colors list.csv --open element.pgm --csv ../a.csv --limit 1").exits(0);
    assert_eq!(run(top.path(), "-p a.run.toml").exits(0).log().numbers("pixels"), [45]);
    run(top.path(), "-p a.run.toml --csv a.csv --resume --limit 2").exits(0);
    assert_eq!(Table::read(top.path().join("a.csv")).numbers("pixels"), [45, 54]);
    fs::write(folder.join("list.csv"), "0,0,0\n").unwrap();
    run(top.path(), "-p a.run.toml").exits(2).says("has changed");
}

#[test]
fn a_recording_replays_with_the_same_numbers_gaps_times_and_counts() {
    let folder = numbered_files();
    fs::write(folder.path().join("in/5.pgm"), "P5").unwrap();
    let options =
        format!("{EVERY_BRIGHT_PIXEL} --frames 2..8 --frame-interval 250ms --record r.tif");
    let first = run(folder.path(), &options).exits(3).says("5 recorded").log();
    assert_eq!(first.numbers("recorded"), [1, 1, 0, 1, 1, 1]);
    let again = run(folder.path(), "r.tif --threshold 0 --open none").log();
    for column in ["frame", "status", "pixels"] {
        assert_eq!(again.text(column), first.text(column));
    }
    assert_eq!(
        again.text("time_s"),
        ["0.500000", "0.750000", "", "1.250000", "1.500000", "1.750000"]
    );
}
