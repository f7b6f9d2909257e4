//! Objects, their filters and their measurements.

use std::f64::consts::FRAC_PI_4;

use crate::common::{backends, in_disc, run, run_everywhere, write_gray};
use crate::counting::{check_mask, draw};

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = found.len() == expected.len()
        && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{found:?} is not {expected:?}");
}

#[test]
fn perimeters_are_imagejs() {
    let folder = tempfile::tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), (80, 40), |x, y| {
        let in_square = |left: usize| (left..left + 10).contains(&x) && (8..18).contains(&y);
        let is_ring = in_square(24) && (x, y) != (28, 12);
        u8::from(
            [(1, 1), (5, 3), (6, 4)].contains(&(x, y))
                || in_square(10)
                || is_ring
                || in_disc((x, y), (60, 25), 10),
        )
    });
    let (_, objects) = run_everywhere(folder.path(), "a.pgm --threshold 0 --open none");
    assert_near(&objects.decimals("perimeter"), &[2.8284, 5.6569, 37.6569, 37.6569, 67.0122], 1e-4);
    assert_near(
        &objects.decimals("circularity"),
        &[1.0, FRAC_PI_4, 0.88618, 0.87732, 0.88708],
        1e-4,
    );
    let (_, apart) = run_everywhere(
        folder.path(),
        "a.pgm --threshold 0 --open none --connectivity 4 --max-size 2",
    );
    assert_near(&apart.decimals("perimeter"), &[2.8284; 3], 1e-4);
}

#[test]
fn measurements_are_of_the_unsmoothed_values_in_the_whole_frames_coordinates() {
    let folder = tempfile::tempdir().unwrap();
    let levels = [((11, 6), 100), ((12, 6), 200), ((11, 7), 150), ((12, 7), 250)];
    write_gray(folder.path().join("a.pgm"), (20, 12), |x, y| {
        levels.iter().find(|it| it.0 == (x, y)).map_or(0, |it| it.1)
    });
    let (log, objects) = run_everywhere(
        folder.path(),
        "a.pgm --smooth 0.5 --threshold 60 --roi 5,3,12,8 --pixel-size 0.5",
    );
    assert_eq!(log.numbers("objects"), [1]);
    let header = "frame,time_s,source,class,region,object,area,x,y,left,top,width,height,mean,max,sum,perimeter,circularity,\
                  area_um2,x_um,y_um,perimeter_um,major_axis,minor_axis";
    assert_eq!(objects.header.join(","), header);
    let row = "0,,a.pgm,,,1,4,11.500000,6.500000,11,6,2,2,175.000000,250,700,5.656854,1.000000,1.000000,5.750000,3.250000,2.828427,2.000000,2.000000";
    assert_eq!(objects.rows[0].join(","), row);
}

#[test]
fn filters_change_the_objects_and_not_the_pixels() {
    let folder = tempfile::tempdir().unwrap();
    draw(
        folder.path().join("in.pgm"),
        &["#.......", "..##..#.", "..##...#", ".#......", "....###.", "........"],
    );
    let cases: [(&str, &[u64]); 5] = [
        ("", &[1, 5, 2, 3]),
        ("--connectivity 4", &[1, 4, 1, 1, 1, 3]),
        ("--min-size 2 --max-size 3", &[2, 3]),
        ("--exclude-edges", &[5, 3]),
        ("--exclude-edges --roi 0,0,8,5", &[5]),
    ];
    for (options, areas) in cases {
        let (log, objects) =
            run_everywhere(folder.path(), &format!("in.pgm --threshold 9 --open none {options}"));
        assert_eq!(
            (log.numbers("pixels"), log.numbers("objects")),
            (vec![11], vec![areas.len() as u64])
        );
        assert_eq!(objects.numbers("area"), areas, "{options}");
    }
    assert_eq!(run(folder.path(), "in.pgm --no-objects").exits(0).log().text("objects"), [""]);
    run(folder.path(), "in.pgm --morph close:3 --exclude-edges").exits(0).says("clears a rim");
}

#[test]
fn a_hole_is_background_that_cannot_reach_the_edge_without_a_diagonal_step() {
    let folder = tempfile::tempdir().unwrap();
    draw(folder.path().join("in.pgm"), &[".#...###", "#.#..#..", ".#...###"]);
    check_mask(folder.path(), "--open none --fill-holes", &[".#...###", "###..#..", ".#...###"]);
}

#[test]
fn a_checkerboard_and_a_spiral_at_full_size_are_counted_whole() {
    let (folder, size) = (tempfile::tempdir().unwrap(), (1936, 1456));
    write_gray(folder.path().join("board.pgm"), size, |x, y| ((x + y) % 2) as u8);
    // Rings, each cut open on its left and joined to the next.
    write_gray(folder.path().join("spiral.pgm"), size, |x, y| {
        let ring = x.min(y).min(size.0 - 1 - x).min(size.1 - 1 - y);
        u8::from(ring.is_multiple_of(2) != (x == ring && y == ring + 1))
    });
    let half = (size.0 * size.1 / 2) as u64;
    for backend in backends() {
        let count = |options: &str| {
            let log = run(
                folder.path(),
                &format!("{options} --threshold 0 --open none --backend {backend}"),
            )
            .exits(0)
            .log();
            (log.numbers("pixels"), log.numbers("objects"))
        };
        assert_eq!(count("board.pgm spiral.pgm").1, [1, 1]);
        assert_eq!(count("spiral.pgm board.pgm spiral.pgm --connectivity 4").1, [1, half, 1]);
        assert_eq!(count("spiral.pgm --split --connectivity 4").1, [1]);
        let rim = (size.0 + size.1 - 2) as u64;
        assert_eq!(count("board.pgm --fill-holes").0, [2 * half - rim]);
    }
}

#[test]
fn touching_discs_are_split_and_an_ellipse_is_not() {
    let folder = tempfile::tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), (160, 70), |x, y| {
        let discs = [((20, 20), 12), ((41, 20), 12), ((49, 38), 10), ((0, 62), 9)];
        let (u, v) = ((x + y) as f64 - 145.0, x as f64 - y as f64 - 75.0);
        u8::from(
            discs.iter().any(|&(centre, radius)| in_disc((x, y), centre, radius))
                || u * u / 2500.0 + v * v / 300.0 <= 1.0,
        )
    });
    let options = "a.pgm --threshold 0 --open none";
    let (whole, _) = run_everywhere(folder.path(), options);
    let (log, objects) =
        run_everywhere(folder.path(), &format!("{options} --split --save o --save-steps labels"));
    assert_eq!((whole.numbers("objects"), log.numbers("objects")), (vec![3], vec![5]));
    assert_near(&objects.decimals("x")[..4], &[20.0, 41.0, 110.0, 49.0], 1.0);
    assert_eq!(objects.numbers("area").iter().sum::<u64>(), whole.numbers("pixels")[0]);
    for (label, area) in (1..).zip(objects.numbers("area")) {
        let log =
            run(folder.path(), &format!("o/labels_000000_a.tif --rule value=={label} --open none"))
                .exits(0)
                .log();
        assert_eq!((log.numbers("pixels"), log.numbers("objects")), (vec![area], vec![1]));
    }
}

/// These have distances beyond a short search, climbs of many steps, and more basins than expected.
#[test]
fn back_ends_split_one_huge_blob_a_full_frame_and_a_checkerboard_alike() {
    let folder = tempfile::tempdir().unwrap();
    let masks: [fn(usize, usize) -> bool; 4] = [
        |x, y| in_disc((x, y), (270, 280), 260) || in_disc((x, y), (740, 280), 250),
        |_, _| true,
        |x, y| (x + y) % 2 == 0,
        |x, y| x % 5 < 3 && y % 5 < 3,
    ];
    for (number, is_set) in masks.iter().enumerate() {
        let size = if number == 0 { (1000, 560) } else { (300, 300) };
        write_gray(folder.path().join(format!("{number}.pgm")), size, |x, y| is_set(x, y).into());
    }
    let (log, _) = run_everywhere(folder.path(), "*.pgm --threshold 0 --open none --split");
    assert_eq!(log.numbers("objects"), [2, 1, 1, 3600]);
}
