//! `--when` and `--clips`. Signals are tested in `tests/live`.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use crate::common::{Table, backends, fluocount, read_json, run, write_gray};
use crate::demo::{beads, green_pixels};

/// For the files of [`script`].
const RULE: &str = "in --threshold 0 --open none --when pixels>1";

/// A folder `in` with a file for each character: a digit is that many pixels, and `x` is damaged.
fn script(frames: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    for (frame, letter) in frames.chars().enumerate() {
        let path = folder.path().join(format!("in/{frame}.pgm"));
        match letter.to_digit(10) {
            Some(pixels) => write_gray(path, (9, 1), |x, _| u8::from(x < pixels as usize)),
            None => fs::write(path, "P5 9 1 255\n").unwrap(),
        }
    }
    folder
}

fn names(folder: &Path) -> Vec<String> {
    let files = fs::read_dir(folder).unwrap();
    let mut names =
        Vec::from_iter(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// A clip's first frame, and its frames as [`script`] has them.
fn replayed(folder: &Path, clip: &str) -> (u64, String) {
    let log = run(folder, &format!("clips/{clip} --threshold 0 --open none")).log();
    let letters =
        log.text("pixels").into_iter().map(|pixels| if pixels.is_empty() { "x" } else { pixels });
    (log.numbers("frame")[0], letters.collect())
}

#[test]
fn the_demos_known_counts_give_the_events_and_their_clips() {
    let holds = Vec::from_iter((0..150).map(|frame| beads(frame, false).len() >= 21));
    let starts = Vec::from_iter((0..150).filter(|&at| holds[at] && (at == 0 || !holds[at - 1])));
    assert!(starts.len() >= 2, "{holds:?}");
    for backend in backends() {
        let folder = tempfile::tempdir().unwrap();
        let args =
            "demo --limit 150 --when objects>=21 --clips clips --clip-frames 2,3 --csv log.csv";
        run(folder.path(), &format!("{args} --backend {backend}"))
            .exits(0)
            .says(&format!("events: {0} fired; clips: {0} written", starts.len()));
        let log = Table::read(folder.path().join("log.csv"));
        assert_eq!(
            log.numbers("event"),
            Vec::from_iter(holds.iter().map(|&holds| u64::from(holds)))
        );
        let clips = Vec::from_iter(starts.iter().map(|frame| format!("clip_{frame:06}.tif")));
        assert_eq!(names(&folder.path().join("clips")), clips);
        for (&start, clip) in starts.iter().zip(clips) {
            let frames = start.saturating_sub(2)..(start + 4).min(150);
            let replay = run(folder.path(), &format!("-p log.run.toml clips/{clip} --backend cpu"))
                .exits(0)
                .log();
            assert_eq!(replay.numbers("pixels"), green_pixels(frames.clone().map(|at| at as u64)));
            for column in ["frame", "time_s", "event"] {
                assert_eq!(replay.text(column), log.text(column)[frames.clone()]);
            }
        }
    }
}

#[test]
fn a_gap_neither_fires_nor_ends_an_event_and_is_kept_in_its_clip() {
    let folder = script("10x2x3100x");
    let args = format!("{RULE} --clips clips --clip-frames 1,6 --summary s.json");
    let log = run(folder.path(), &args).exits(3).log();
    assert_eq!(log.text("event"), ["0", "0", "", "1", "", "1", "0", "0", "0", ""]);
    let expected =
        json!({"frames": 2, "fired": 1, "held_off": 0, "clips": {"written": 1, "incomplete": 0}});
    assert_eq!(read_json(folder.path().join("s.json"))["events"], expected);
    assert_eq!(replayed(folder.path(), "clip_000003.tif"), (2, "x2x3100x".into()));
}

#[test]
fn clips_may_overlap_and_end_where_the_run_does() {
    let folder = script("2130141015");
    run(folder.path(), &format!("{RULE} --clips clips --clip-frames 2,3")).exits(0);
    let clips = names(&folder.path().join("clips"));
    let found = Vec::from_iter(clips.iter().map(|clip| replayed(folder.path(), clip)));
    let expected = [(0, "2130"), (0, "213014"), (3, "014101"), (7, "015")];
    assert_eq!(found, expected.map(|(first, frames)| (first, frames.to_owned())));
}

#[test]
fn a_start_within_the_holdoff_is_passed_over() {
    let folder = script("2022222020202");
    let args =
        format!("{RULE} --frame-interval 10ms --holdoff 40ms --clips clips --clip-frames 0,0");
    run(folder.path(), &args).exits(0).says("events: 3 fired, 2 held off");
    let clips = ["clip_000000.tif", "clip_000008.tif", "clip_000012.tif"];
    assert_eq!(names(&folder.path().join("clips")), clips);
}

#[test]
fn a_condition_sees_classes_regions_and_crossings() {
    let folder = tempfile::tempdir().unwrap();
    let text = "source = 'demo'\nlimit = 120\nthreshold = 100\ncount-line = 'x=320'\n\
                when = 'crossed > 0 && objects_red_top < 6 && time_s > 0.5'\n\
                [class.green]\nchannel = 'g'\n[class.red]\nchannel = 'r'\n\
                [region.top]\nrect = [0, 0, 640, 240]\n";
    fs::write(folder.path().join("p.toml"), text).unwrap();
    let finished = run(folder.path(), "-p p.toml").exits(0);
    let log = finished.log();
    let (crossed, red) = (log.numbers("crossed"), log.numbers("objects_red_top"));
    let expected =
        Vec::from_iter((0..120).map(|at| u64::from(crossed[at] > 0 && red[at] < 6 && at > 15)));
    assert!(expected.contains(&1));
    assert_eq!(log.numbers("event"), expected);
    finished.says(&format!("{} crossed the line", crossed.iter().sum::<u64>()));
}

#[test]
fn a_resumed_run_has_the_events_of_a_whole_one() {
    let folder = script("0222020020002");
    let args = format!("{RULE} --frame-interval 10ms --holdoff 50ms --clip-frames 0,0");
    run(folder.path(), &format!("{args} --csv whole.csv --clips whole")).exits(0);
    let resumed = format!("{args} --csv parts.csv --clips clips --resume");
    // Within an event, within the holdoff, and then with a clip whose row is lost.
    for limit in [2, 5, 9] {
        run(folder.path(), &format!("{resumed} --limit {limit}")).exits(0);
    }
    let log = fs::read_to_string(folder.path().join("parts.csv")).unwrap();
    fs::write(folder.path().join("parts.csv"), &log[..log.len() - 5]).unwrap();
    run(folder.path(), &resumed).exits(0).says("events: 2 fired, 2 held off; clips: 2 written");

    let [whole, parts] = ["whole", "parts"].map(|name| {
        let log = Table::read(folder.path().join(format!("{name}.csv"))).without_clocks();
        (log, read_json(folder.path().join(format!("{name}.run.json")))["events"].take())
    });
    assert_eq!(parts, whole);
    assert_eq!(names(&folder.path().join("clips")), names(&folder.path().join("whole")));
    run(folder.path(), &format!("{resumed} --when pixels>2")).exits(2).says("`when` was");
}

#[test]
fn earlier_clips_go_only_with_overwrite_and_never_if_they_are_read() {
    let folder = script("0202");
    let (clips, args) = (folder.path().join("clips"), format!("{RULE} --clips clips"));
    run(folder.path(), &args).exits(0);
    fs::write(clips.join("clip_notes.tif"), "mine").unwrap();
    run(folder.path(), &format!("{args} --csv new.csv")).exits(2).says("holds clips already");
    assert!(!folder.path().join("new.csv").exists());
    for source in ["clips", "clips/clip_000001.tif"] {
        let args = format!("{source} --when pixels>1 --clips clips --overwrite");
        run(folder.path(), &args).exits(2).says("among the inputs");
    }
    assert_eq!(names(&clips), ["clip_000001.tif", "clip_000003.tif", "clip_notes.tif"]);
    run(folder.path(), &format!("{args} --overwrite --limit 2")).exits(0);
    assert_eq!(names(&clips), ["clip_000001.tif", "clip_notes.tif"]);
}

#[test]
fn frames_that_grow_do_not_hang_the_ring() {
    let folder = script(&"0".repeat(60));
    write_gray(folder.path().join("in/50.pgm"), (2000, 2000), |x, y| u8::from(x + y < 2));
    run(folder.path(), &format!("{RULE} --clips clips --clip-frames 40,1")).exits(0);
    assert_eq!(replayed(folder.path(), "clip_000050.tif"), (10, format!("{}30", "0".repeat(40))));
}

#[test]
fn a_column_without_a_number_is_pointed_out() {
    let folder = script("22");
    let finished = run(folder.path(), &format!("{RULE} --when time_s>=0")).exits(0);
    assert_eq!(finished.says("`time_s` has no number in frame 0").log().numbers("event"), [0, 0]);
}

#[test]
fn what_would_do_nothing_is_refused_before_anything_is_written() {
    let folder = script("2");
    let cases = [
        ("--holdoff 1s", "--holdoff needs --when"),
        ("--signal port", "--signal needs --when"),
        ("--clips clips", "--clips needs --when"),
        ("--when pixels>1 --baud 9600", "--baud needs --signal"),
        ("--when pixels>1 --clip-frames 1,1", "--clip-frames needs --clips"),
        ("--when pixels>1 --clips clips --clip-frames 5", "BEFORE,AFTER"),
        ("--when pixels>1 --clips clips --clip-frames 9000,0", "choose fewer --clip-frames"),
        ("--when pixels>1 --clips in/0.pgm", "is not a folder"),
        ("--when pixels>1 --signal port", "serial port"),
        ("--when pixels>1 --signal in/0.pgm", "a serial port"),
        ("--when pixel>1", "did you mean `pixels`"),
        ("--when objects", "a condition is needed"),
        ("--when objects>0 --no-objects", "empty with --no-objects"),
        ("--when event==0", "known only afterwards"),
        ("--when status==0", "not a number"),
    ];
    for (options, words) in cases {
        let args = ["run", "demo", "--csv", "log.csv"].into_iter().chain(options.split(' '));
        fluocount(folder.path(), args).exits(2).says(words);
        assert_eq!(names(folder.path()), ["in"], "{options}");
    }
}
