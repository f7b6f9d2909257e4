//! Thresholds that are found in the frame.

use crate::common::{in_disc, normal, run, run_everywhere, write_gray, write_gray16};

#[test]
fn otsu_and_triangle_are_opencvs() {
    let folder = tempfile::tempdir().unwrap();
    let level = |x: usize, y: usize| ((x * x * y + 7 * x) % 251).pow(3) / 70_000 + (x * y) % 23;
    write_gray(folder.path().join("1.pgm"), (97, 61), |x, y| level(x, y) as u8);
    write_gray(folder.path().join("2.pgm"), (97, 61), |x, y| 255 - level(x, y) as u8);
    write_gray(folder.path().join("3.pgm"), (97, 61), |_, _| 77);
    assert_eq!(
        run_everywhere(folder.path(), "*.pgm --threshold otsu").0.numbers("threshold"),
        [92, 162, 77]
    );
    assert_eq!(
        run_everywhere(folder.path(), "*.pgm --threshold triangle").0.numbers("threshold"),
        [40, 215, 76]
    );
}

#[test]
fn auto_counts_nothing_in_noise_and_finds_one_small_cell() {
    let folder = tempfile::tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(5);
    // The second background is clipped by the black level, and the third is hardly noisy.
    for (background, width) in [(400.0, 12.0), (0.0, 9.0), (20.0, 0.6)] {
        for (name, size, glow) in
            [("1.pgm", (512, 512), 0.0), ("2.pgm", (1100, 900), 12.0 * width + 4.0)]
        {
            write_gray16(folder.path().join(name), size, |x, y| {
                let cell = if in_disc((x, y), (300, 200), 4) { glow } else { 0.0 };
                (background + cell + width * normal(&mut rng)).round() as u16
            });
        }
        assert_eq!(
            run_everywhere(folder.path(), "*.pgm").0.numbers("objects"),
            [0, 1],
            "{background}"
        );
        assert_eq!(run_everywhere(folder.path(), "1.pgm --smooth 1.5").0.numbers("objects"), [0]);
        assert!(
            run(folder.path(), "1.pgm --threshold otsu").exits(0).log().numbers("objects")[0] > 100
        );
    }
    write_gray(folder.path().join("dark.pgm"), (600, 400), |x, y| {
        (200 + (x * 7 + y * y) % 9 - 100 * usize::from(in_disc((x, y), (50, 50), 3))) as u8
    });
    assert_eq!(run_everywhere(folder.path(), "dark.pgm --invert").0.numbers("objects"), [1]);
}

#[test]
fn a_held_threshold_shows_the_bleaching_that_one_per_frame_hides() {
    let folder = tempfile::tempdir().unwrap();
    for (number, glow) in [200, 120, 60].into_iter().enumerate() {
        // The ramp at the cell's side gives the threshold levels to choose from.
        write_gray(folder.path().join(format!("{number}.pgm")), (40, 4), |x, _| {
            (glow * x.clamp(10, 20) / 10 - glow) as u8
        });
    }
    let each =
        run(folder.path(), "*.pgm --threshold otsu").exits(0).says("wandered from 30 to 100");
    assert_eq!(each.log().numbers("pixels"), [96; 3]);
    let (held, _) = run_everywhere(folder.path(), "*.pgm --threshold otsu --threshold-from first");
    assert_eq!(
        (held.numbers("threshold"), held.numbers("pixels")),
        (vec![100; 3], vec![96, 84, 0])
    );
    let from_file = run(folder.path(), "*.pgm --threshold otsu --threshold-from 1.pgm").exits(0);
    assert_eq!(from_file.log().numbers("threshold"), [60; 3]);
    assert!(!from_file.stderr.contains("wandered"));

    let later = run(folder.path(), "*.pgm --threshold otsu --threshold-from first --frames 1..");
    assert_eq!(later.exits(0).says("`first` is frame 1").log().numbers("threshold"), [60; 2]);
    write_gray16(folder.path().join("deep.pgm"), (40, 4), |x, _| 100 * x as u16);
    run(folder.path(), "deep.pgm --threshold-from 1.pgm").exits(2).says("does not suit 16-bit");
    let mixed = run(folder.path(), "1.pgm deep.pgm --threshold-from first").exits(3);
    assert_eq!(mixed.log().text("status"), ["ok", "bad"]);
}

#[test]
fn the_summary_says_so_if_auto_finds_nothing_in_any_frame() {
    let folder = tempfile::tempdir().unwrap();
    for (name, level) in [("mask.pgm", 1), ("cell.pgm", 200)] {
        write_gray(folder.path().join(name), (40, 40), |x, y| {
            level * u8::from(in_disc((x, y), (20, 20), 6))
        });
    }
    let masked = run(folder.path(), "mask.pgm").exits(0).says("a mask of 0 and 1");
    assert_eq!(masked.log().numbers("objects"), [0]);
    for args in ["mask.pgm --threshold 0", "mask.pgm --threshold 5", "cell.pgm mask.pgm"] {
        assert!(!run(folder.path(), args).exits(0).stderr.contains("found nothing"), "{args}");
    }
}

#[test]
fn holding_the_threshold_is_advised_only_where_it_drifts() {
    let folder = tempfile::tempdir().unwrap();
    for glow in [200, 180, 160, 140, 120, 100] {
        write_gray(folder.path().join(format!("{glow}.pgm")), (40, 4), |x, _| {
            (glow * x.clamp(10, 20) / 10 - glow) as u8
        });
    }
    run(folder.path(), "*.pgm --threshold otsu").exits(0).says("hold it with --threshold-from");
    let unlike = run(folder.path(), "100.pgm 200.pgm 120.pgm --threshold otsu").exits(0);
    assert!(!unlike.says("the frames differ in brightness").stderr.contains("--threshold-from"));
}

#[test]
fn a_threshold_that_is_held_from_an_empty_field_is_warned_of() {
    let folder = tempfile::tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(5);
    for (name, glow) in [("empty.pgm", 0.0), ("cell.pgm", 500.0)] {
        write_gray16(folder.path().join(name), (128, 128), |x, y| {
            let cell = if in_disc((x, y), (60, 60), 9) { glow } else { 0.0 };
            (400.0 + cell + 12.0 * normal(&mut rng)) as u16
        });
    }
    for method in ["auto", "otsu"] {
        let held = |files| {
            run(folder.path(), &format!("{files} --threshold {method} --threshold-from first"))
                .exits(0)
        };
        held("empty.pgm cell.pgm").says("--threshold-from first looks empty");
        assert!(!held("cell.pgm empty.pgm").stderr.contains("looks empty"));
    }
}

#[test]
fn a_colour_list_that_matches_nothing_is_warned_of() {
    let folder = tempfile::tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), (9, 9), |_, _| 50);
    std::fs::write(folder.path().join("list.csv"), "52,52,52\n").unwrap();
    run(folder.path(), "a.pgm --colors list.csv")
        .exits(0)
        .says("warning: the colour list left no pixel");
    let matched = run(folder.path(), "a.pgm --colors list.csv --tolerance 2").exits(0);
    assert!(!matched.stderr.contains("the colour list left"), "{}", matched.stderr);
}

#[test]
fn auto_is_not_thrown_by_hot_pixels_a_scale_bar_or_a_border() {
    let folder = tempfile::tempdir().unwrap();
    type Outlier = fn(usize, usize) -> Option<u16>;
    let outliers: [Outlier; 5] = [
        |_, _| None,
        |x, y| (x % 50 == 7 && y == 3).then_some(u16::MAX),
        |x, y| (x % 20 == 7 && y % 80 == 3).then_some(20_000 + 200 * x as u16),
        |x, y| ((140..190).contains(&x) && (154..158).contains(&y)).then_some(9000),
        |x, y| (x < 8 || y < 6).then_some(0),
    ];
    for (polarity, options) in [(0, ""), (0, "--threshold-scale 0.8"), (u16::MAX, "--invert")] {
        for (number, outlier) in outliers.iter().enumerate() {
            let mut rng = fastrand::Rng::with_seed(1);
            write_gray16(folder.path().join(format!("{number}.pgm")), (200, 160), |x, y| {
                let glow = if in_disc((x % 40, y % 40), (22, 20), 6) { 400 + x } else { 0 };
                polarity
                    ^ outlier(x, y)
                        .unwrap_or(((2000 + glow) as f64 + 12.0 * normal(&mut rng)) as u16)
            });
        }
        let (log, _) = run_everywhere(folder.path(), &format!("*.pgm --max-size 150 {options}"));
        assert_eq!(log.numbers("objects"), [20; 5], "{options}");
    }
}

#[test]
fn auto_is_not_thrown_by_an_empty_tile_beside_the_field() {
    let folder = tempfile::tempdir().unwrap();
    for (polarity, options) in [(0, ""), (u16::MAX, "--invert")] {
        for width in [340, 400, 580] {
            let mut rng = fastrand::Rng::with_seed(1);
            write_gray16(folder.path().join(format!("{width}.pgm")), (width, 160), |x, y| {
                let glow = if in_disc((x % 40, y % 40), (22, 20), 6) { 400 + x } else { 0 };
                let level = ((2000 + glow) as f64 + 12.0 * normal(&mut rng)) as u16;
                polarity ^ if x < 200 { level } else { 0 }
            });
        }
        let (log, _) = run_everywhere(folder.path(), &format!("*.pgm {options}"));
        assert_eq!(log.numbers("objects"), [20; 3], "{options}");
    }
}

#[test]
fn auto_takes_neither_a_crowd_for_a_border_nor_even_cells_for_a_scale_bar() {
    let folder = tempfile::tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    write_gray16(folder.path().join("0.pgm"), (200, 160), |x, y| {
        let is_cell = in_disc((x % 40, y % 40), (20, 20), 18);
        if is_cell { (2000.0 + 40.0 * normal(&mut rng)) as u16 } else { 0 }
    });
    // Cells in a well that glows faintly: saturated with soft edges, and sharp with noise.
    for (name, edge, ceiling) in [("1.pgm", 3.0, 4095.0), ("2.pgm", 0.01, 65_535.0)] {
        write_gray16(folder.path().join(name), (200, 160), |x, y| {
            let distance = ((x % 40) as f64 - 20.0).hypot((y % 40) as f64 - 20.0);
            let cell = 6000.0 * ((6.5 - distance) / edge).clamp(0.0, 1.0);
            let well = if x < 80 { 300.0 } else { 0.0 };
            (200.0 + cell.max(well) + 12.0 * normal(&mut rng)).min(ceiling) as u16
        });
    }
    assert_eq!(run_everywhere(folder.path(), "*.pgm").0.numbers("objects"), [20; 3]);
}
