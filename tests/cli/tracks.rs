//! `--track`, as its logs, events and overlays show it.

use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};

use crate::common::{Table, in_disc, read_json, run, run_everywhere, write_gray};

const TRACK: &str = "--threshold 100 --open none --track";
const LOGS: &str = "--csv c.csv --objects-csv o.csv --tracks-csv t.csv";

/// One cell walks, and is missed in frame 3. One divides in frame 4, one is gone from frame 2 on,
/// and one comes in frame 6.
fn discs(t: usize) -> Vec<(usize, usize, usize)> {
    let mut discs = Vec::from_iter((t != 3).then_some((15 + 4 * t, 15 + 3 * t, 6)));
    discs.extend(if t < 4 { vec![(120, 50, 8)] } else { vec![(115 - t, 50, 6), (125 + t, 50, 6)] });
    discs.extend((t < 2).then_some((20, 100, 5)));
    discs.extend((t >= 6).then_some((130, 105, 7)));
    discs
}

fn write_frame(path: impl AsRef<Path>, discs: &[(usize, usize, usize)]) {
    write_gray(path, (160, 120), |x, y| {
        200 * u8::from(discs.iter().any(|&(cx, cy, radius)| in_disc((x, y), (cx, cy), radius)))
    });
}

fn movie() -> TempDir {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    (0..8).for_each(|t| write_frame(folder.path().join(format!("in/{t}.pgm")), &discs(t)));
    folder
}

/// The track log, in the order of its numbers.
fn tracks(folder: &Path) -> Table {
    let mut table = Table::read(folder.join("t.csv"));
    table.rows.sort_by_key(|row| row[0].parse::<u64>().unwrap());
    table
}

#[test]
fn the_logs_tell_what_became_of_each_cell() {
    let folder = movie();
    let options = "--tracks-csv t.csv --pixel-size 0.5 --frame-interval 10s --summary s.json";
    let (counts, objects) = run_everywhere(folder.path(), &format!("in {TRACK} {options}"));
    assert_eq!(counts.numbers("divisions"), [0, 0, 0, 0, 0, 1, 0, 0]);
    assert_eq!(counts.numbers("appeared"), [0, 0, 0, 0, 0, 0, 1, 0]);
    assert_eq!(counts.numbers("vanished"), [0, 0, 0, 0, 1, 0, 0, 0]);
    assert_eq!(objects.numbers("track")[..12], [1, 2, 3, 1, 2, 3, 1, 2, 2, 1, 4, 5]);

    let tracks = tracks(folder.path());
    assert_eq!(tracks.text("parent_track"), ["", "", "", "2", "2", ""]);
    assert_eq!(tracks.text("ending"), ["end", "divided", "vanished", "end", "end", "end"]);
    assert_eq!(tracks.numbers("first_frame"), [0, 0, 0, 4, 4, 6]);
    assert_eq!(tracks.numbers("last_frame"), [7, 3, 1, 7, 7, 7]);
    assert_eq!(tracks.numbers("series"), [0; 6]);
    let walker =
        ["path_length", "displacement_um", "duration_s", "mean_speed", "mean_speed_um_per_s"];
    assert_eq!(walker.map(|column| tracks.decimals(column)[0]), [35.0, 17.5, 70.0, 5.0, 0.25]);
    let summary = read_json(folder.path().join("s.json"));
    assert_eq!([&summary["tracks"]["total"], &summary["tracks"]["divisions"]], [6, 1]);
}

#[test]
fn a_division_starts_a_clip() {
    let folder = movie();
    let options = "--when divisions>0 --clips clips --clip-frames 1,1";
    let log = run(folder.path(), &format!("in {TRACK} {options}")).exits(0).log();
    assert_eq!(log.numbers("event"), [0, 0, 0, 0, 0, 1, 0, 0]);
    let clips = run(folder.path(), "clips --threshold 100").exits(0).log();
    assert_eq!(clips.numbers("objects"), [3, 3, 4]);
}

#[test]
fn a_bad_frame_has_no_counts_and_ends_no_track() {
    let folder = movie();
    fs::write(folder.path().join("in/5.pgm"), "P5 160 120 255\n").unwrap();
    let log = run(folder.path(), &format!("in {TRACK} --tracks-csv t.csv")).exits(3).log();
    assert_eq!(log.text("appeared")[4..], ["0", "", "1", "0"]);
    assert_eq!(tracks(folder.path()).decimals("mean_speed")[0], 5.0);
}

#[test]
fn positions_may_follow_each_other_or_take_turns() {
    for pattern in ["{well}_t{time}", "t{t}_{well}"] {
        let folder = tempdir().unwrap();
        for (well, t) in ["A1", "B1"].into_iter().flat_map(|well| (0..8).map(move |t| (well, t))) {
            let name = pattern
                .replace("{well}", well)
                .replace("{time}", "{t}")
                .replace("{t}", &t.to_string());
            write_frame(
                folder.path().join(name + ".pgm"),
                &if well == "A1" { discs(t) } else { vec![(20, 20, 6)] },
            );
        }
        let options = format!("--name-pattern {pattern} --frame-interval 2s");
        run(folder.path(), &format!("*.pgm {TRACK} {LOGS} {options}")).exits(0);
        let (tracks, objects) = (tracks(folder.path()), Table::read(folder.path().join("o.csv")));
        assert_eq!(tracks.header[2..6], ["source", "series", "well", "first_frame"]);
        assert_eq!(tracks.numbers("track"), [1, 2, 3, 4, 5, 6, 7]);
        let still = tracks.text("well").iter().position(|it| *it == "B1").unwrap();
        assert_eq!(["duration_s", "path_length"].map(|it| tracks.decimals(it)[still]), [14.0, 0.0]);
        for (well, track) in objects.text("well").into_iter().zip(objects.numbers("track")) {
            assert_eq!(well == "B1", track == still as u64 + 1);
        }
    }
}

#[test]
fn a_class_is_tracked_alone() {
    let folder = movie();
    let classes = "[class.all]\n[class.large]\nparent = 'all'\nwhere = 'area > 140'\n";
    fs::write(folder.path().join("p.toml"), format!("threshold = 100\n{classes}")).unwrap();
    run(folder.path(), &format!("in -p p.toml --track=large {LOGS}")).exits(0);
    let objects = Table::read(folder.path().join("o.csv"));
    assert_eq!(objects.text("track")[..8], ["", "", "", "1", "", "", "", "1"]);
    run(folder.path(), "in -p p.toml --track=big").exits(2).says("the classes are all, large");
}

#[test]
fn it_works_in_stacks() {
    let folder = tempdir().unwrap();
    // Two balls, one above the other, that sink by a plane in each frame.
    for (t, z) in (0..4).flat_map(|t| (0..24).map(move |z| (t, z))) {
        let radius =
            |centre: usize| 9_usize.checked_sub(centre.abs_diff(z).pow(2)).map(usize::isqrt);
        let discs =
            [4 + t, 15 + t].into_iter().filter_map(|centre| Some((30, 30, radius(centre)?)));
        write_frame(folder.path().join(format!("{:03}.pgm", 24 * t + z)), &Vec::from_iter(discs));
    }
    run(folder.path(), &format!("*.pgm --volume=24 {TRACK} {LOGS}")).exits(0);
    assert_eq!(Table::read(folder.path().join("o.csv")).numbers("track"), [1, 2, 1, 2, 1, 2, 1, 2]);
    assert_eq!(tracks(folder.path()).decimals("displacement"), [3.0, 3.0]);
}

#[test]
fn a_resumed_run_has_the_tracks_of_a_whole_one() {
    for source in ["in", "in --watch"] {
        let folder = movie();
        let logs = |options: &str| {
            let options =
                format!("{source} {TRACK} {LOGS} --pixel-size 2 --frame-interval 1s {options}");
            run(folder.path(), &options).exits(0);
            let [counts, objects, tracks] =
                ["c.csv", "o.csv", "t.csv"].map(|it| Table::read(folder.path().join(it)));
            (counts.without_clocks(), objects, tracks)
        };
        let whole = logs("--limit 8");
        for (first, loses_rows) in [(2, false), (4, false), (5, false), (7, true)] {
            logs(&format!("--limit {first} --overwrite"));
            if loses_rows {
                fs::write(folder.path().join("t.csv"), "").unwrap();
            }
            assert_eq!(logs("--limit 8 --resume"), whole, "{source}, {first}");
        }
    }
}

#[test]
fn a_watched_folder_without_an_object_log_resumes_with_new_numbers() {
    let folder = movie();
    let options = format!("in --watch {TRACK} --csv c.csv --tracks-csv t.csv --resume");
    run(folder.path(), &format!("{options} --limit 1")).exits(0);
    run(folder.path(), &format!("{options} --limit 2")).exits(0).says("all tracks began anew");
    assert_eq!(tracks(folder.path()).numbers("track"), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn overlays_show_numbers_and_tails() {
    let folder = movie();
    run(folder.path(), &format!("in {TRACK} --save s --save-steps overlay")).exits(0);
    let overlay = image::open(folder.path().join("s/overlay_000007_7.png")).unwrap().into_rgb8();
    assert!(
        [(15, 15), (27, 24), (43, 36)].iter().all(|&(x, y)| overlay[(x, y)].0 == [0, 255, 255])
    );
    let row = |y| {
        String::from_iter(
            (47..50).map(|x| if overlay[(x, y)].0 == [255, 255, 0] { '#' } else { '.' }),
        )
    };
    assert_eq!(Vec::from_iter((28..33).map(row)), [".#.", "##.", ".#.", ".#.", "###"]);
}

#[test]
fn tracks_that_cannot_be_right_get_a_warning() {
    let folder = tempdir().unwrap();
    for t in 0..4 {
        let discs = Vec::from_iter((0..12).map(|it| (8 + 12 * it, 10 + 30 * t, 3)));
        write_frame(folder.path().join(format!("f{t}.pgm")), &discs);
    }
    run(folder.path(), &format!(". {TRACK} --max-step 5")).exits(0).says("raise --max-step");
    run(folder.path(), &format!(". {TRACK} --name-pattern f{{n}}"))
        .exits(0)
        .says("nothing was tracked");
}

#[test]
fn options_that_cannot_work_are_refused() {
    let folder = movie();
    run(folder.path(), "in --tracks-csv t.csv").exits(2).says("--tracks-csv needs --track");
    run(folder.path(), "in --track --no-objects").exits(2).says("--track needs objects");
    run(folder.path(), "in --track=cells").exits(2).says("there are no classes");
    #[cfg(target_os = "linux")]
    run(folder.path(), "in --track --tracks-csv /dev/full").exits(1).says("cannot write /dev/full");
}
