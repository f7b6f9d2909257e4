//! The columns that say how far a count can be trusted.

use std::fs;

use fastrand::Rng;
use tempfile::{TempDir, tempdir};

use crate::common::{Table, corpus, in_disc, normal, read_json, run, run_everywhere, write_gray16};

const SIZE: (usize, usize) = (240, 180);

/// Twelve discs whose edges are about `blur` pixels wide, from 0 to 1.
fn cells(x: usize, y: usize, blur: f64) -> f64 {
    let distance = (x as f64 % 60.0 - 30.0).hypot(y as f64 % 60.0 - 30.0);
    1.0 / (1.0 + ((distance - 13.0) / blur).exp())
}

/// A frame for each doubt in their order, after a sound one.
fn one_of_each() -> TempDir {
    let lights: [fn(usize, usize) -> f64; 6] = [
        |x, y| cells(x, y, 0.7),
        |x, y| cells(x, y, 4.2),
        |x, y| 3.0 * cells(x, y, 0.7),
        |x, y| cells(x, y, 0.7).max(if y < 120 { cells(x + 43, y + 43, 0.7) } else { 0.0 }),
        |x, y| cells(x, y, 0.7) + f64::from(in_disc((x % 60, y % 60), (4, 4), 2)),
        |x, y| f64::from(x > 30 && y > 20),
    ];
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(1));
    for (number, light) in lights.iter().enumerate() {
        write_gray16(folder.path().join(format!("{number}.pgm")), SIZE, |x, y| {
            let photons = 100.0 + 2000.0 * light(x, y);
            (photons + photons.sqrt() * normal(&mut rng)).min(4095.0) as u16
        });
    }
    folder
}

#[test]
fn each_fault_gets_its_word_and_its_advice_on_every_back_end() {
    let folder = one_of_each();
    let (log, _) = run_everywhere(folder.path(), "*.pgm");
    assert_eq!(log.text("doubt"), ["", "blurred", "saturated", "clumped", "fragmented", "full"]);
    for (percent, pixels) in log.decimals("area_percent").into_iter().zip(log.decimals("pixels")) {
        assert!((percent - 100.0 * pixels / (240.0 * 180.0)).abs() < 1e-4);
    }
    let stored = fs::read(folder.path().join("2.pgm")).unwrap();
    let clipped = stored.rchunks_exact(2).filter(|bytes| *bytes == 4095_u16.to_be_bytes()).count();
    let saturated = log.decimals("saturated_percent");
    assert!(saturated[0] == 0.0 && (saturated[2] - clipped as f64 / 432.0).abs() < 1e-4);

    let finished = run(folder.path(), "*.pgm --summary s.json").exits(0);
    finished
        .says("1 of 6 frames looks clumped: separate the objects with --split")
        .says("`doubt`: 5");
    let (summary, total) =
        (read_json(folder.path().join("s.json")), log.numbers("objects").iter().sum::<u64>());
    assert_eq!(
        summary["objects"],
        serde_json::json!({ "total": total, "mean": total as f64 / 6.0 })
    );
    assert_eq!([&summary["doubts"]["frames"], &summary["doubts"]["full"]], [5, 1]);
}

#[test]
fn a_frame_too_blurred_for_objects_and_a_field_taken_for_one_object_are_doubted() {
    let lights: [fn(usize, usize) -> f64; 4] = [
        |x, _| 1.0 - 0.2 * (x as f64 / 400.0 - 0.5).abs(),
        |x, y| 1.0 + cells(x, y, 12.0),
        |x, y| if x.min(y) < 10 || x.max(y) >= 390 { 30.0 } else { 1.0 },
        |x, y| if x.min(y) > 70 && x.max(y) < 340 { 30.0 } else { 1.0 },
    ];
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(1));
    for (number, light) in lights.iter().enumerate() {
        write_gray16(folder.path().join(format!("{number}.pgm")), (400, 400), |x, y| {
            let photons = 1000.0 * light(x, y);
            (photons + photons.sqrt() * normal(&mut rng)) as u16
        });
    }
    let (log, _) = run_everywhere(folder.path(), "*.pgm --threshold 5000");
    assert_eq!(log.numbers("objects"), [0, 0, 1, 1]);
    assert_eq!(log.text("doubt"), ["", "blurred", "full", "full"]);
    assert_eq!(log.text("focus")[0], "");
}

#[test]
fn focus_falls_with_blur_and_does_not_follow_brightness() {
    let folder = tempdir().unwrap();
    for (number, (gain, blur)) in
        [(300.0, 1.0), (30_000.0, 1.0), (300.0, 2.0), (300.0, 0.3)].into_iter().enumerate()
    {
        write_gray16(folder.path().join(format!("{number}.pgm")), SIZE, |x, y| {
            (gain * (0.3 + cells(x, y, blur))) as u16
        });
    }
    let focus = run(folder.path(), "*.pgm").exits(0).log().decimals("focus");
    assert!((focus[0] - focus[1]).abs() < 0.005, "{focus:?}");
    assert!(focus[2] + 0.1 < focus[0] && focus[0] + 0.1 < focus[3], "{focus:?}");
}

#[test]
fn events_can_test_them_and_a_resumed_run_keeps_their_totals() {
    let folder = one_of_each();
    let events = |condition: &str| {
        run(folder.path(), &format!("*.pgm --when {condition}")).exits(0).log().numbers("event")
    };
    assert_eq!(events("doubt==0"), [1, 0, 0, 0, 0, 0]);
    assert_eq!(events("focus<0.38||saturated_percent>1||area_percent>60"), [0, 1, 1, 0, 0, 1]);

    run(folder.path(), "*.pgm --jsonl log.jsonl --limit 3").exits(0);
    run(folder.path(), "*.pgm --jsonl log.jsonl --resume").exits(0).says("`doubt`: 5");
}

#[test]
fn they_are_left_out_on_request_and_without_objects() {
    let folder = one_of_each();
    for option in ["--no-quality", "--no-objects"] {
        let finished = run(folder.path(), &format!("*.pgm {option}")).exits(0);
        assert!(
            finished
                .log()
                .header
                .ends_with(&["threshold", "problem", "latency_us"].map(String::from))
        );
        assert!(!finished.stderr.contains("doubt"), "{}", finished.stderr);
    }
}

#[test]
fn a_resumed_log_keeps_or_lacks_their_columns() {
    let folder = one_of_each();
    let last_row = || {
        let log = std::fs::read_to_string(folder.path().join("log.csv")).unwrap();
        log.lines().next_back().unwrap().to_owned()
    };
    run(folder.path(), "*.pgm --csv log.csv --limit 1").exits(0);
    run(folder.path(), "*.pgm --csv log.csv --resume --no-quality").exits(0);
    assert!(last_row().contains(",,,,,,"), "{}", last_row());

    run(folder.path(), "*.pgm --csv log.csv --limit 1 --no-quality --overwrite").exits(0);
    let resumed = run(folder.path(), "*.pgm --csv log.csv --resume").exits(0);
    assert_eq!(last_row().split(',').count(), 10);
    assert!(!resumed.stderr.contains("`doubt`"), "{}", resumed.stderr);
}

#[test]
fn sound_public_fields_have_no_doubt_under_the_pipeline_or_the_model() {
    let Some(corpus) = corpus() else { return };
    let pipeline = concat!("-p ", env!("CARGO_MANIFEST_DIR"), "/pipelines/nuclei.toml");
    for options in [pipeline, "--model nuclei"] {
        let log: Table =
            run(&corpus, &format!("nuclei/images --backend cpu {options}")).exits(0).log();
        assert_eq!(log.text("doubt"), vec![""; log.rows.len()], "{options}");
    }
}
