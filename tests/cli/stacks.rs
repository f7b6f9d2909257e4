//! Morphology, objects and measurements in three dimensions.

use std::path::Path;

use crate::common::{Table, run, run_everywhere, write_gray};

/// Five planes of 7x6 in the folder `name`, with these voxels at 200.
fn write_planes(folder: &Path, name: &str, is_set: impl Fn([usize; 3]) -> bool) {
    std::fs::create_dir(folder.join(name)).unwrap();
    for z in 0..5 {
        write_gray(folder.join(format!("{name}/{z}.pgm")), (7, 6), |x, y| {
            200 * u8::from(is_set([x, y, z]))
        });
    }
}

#[test]
fn connectivity_decides_between_faces_edges_and_corners() {
    let folder = tempfile::tempdir().unwrap();
    write_planes(folder.path(), "in", |at| {
        [[1, 1, 0], [1, 1, 1], [2, 1, 2], [3, 2, 3]].contains(&at)
    });
    let options = "in --volume=5 --threshold 9 --open none";
    for (connectivity, areas) in [(6, &[2, 1, 1][..]), (18, &[3, 1]), (26, &[4])] {
        let (log, objects) =
            run_everywhere(folder.path(), &format!("{options} --connectivity {connectivity}"));
        assert_eq!((log.numbers("pixels"), objects.numbers("area")), (vec![4], areas.to_vec()));
    }
    let (_, objects) = run_everywhere(folder.path(), options);
    let measured =
        ["x", "y", "z", "front", "depth", "width", "sum"].map(|column| objects.decimals(column)[0]);
    assert_eq!(
        (measured, objects.text("perimeter")),
        ([1.75, 1.25, 1.5, 0.0, 4.0, 3.0, 800.0], vec![""])
    );
    let (inner, _) =
        run_everywhere(folder.path(), &format!("{options} --connectivity 6 --exclude-edges"));
    assert_eq!(inner.numbers("objects"), [2]);
}

#[test]
fn a_saved_stack_is_an_element_and_a_dilated_point_is_that_element() {
    let folder = tempfile::tempdir().unwrap();
    let element = [[3, 3, 2], [4, 3, 2], [2, 1, 4], [3, 3, 1]];
    write_planes(folder.path(), "element", |at| element.contains(&at));
    write_planes(folder.path(), "point", |at| at == [4, 4, 2]);
    run(folder.path(), "element --volume=5 --threshold 9 --open none --save o").exits(0);
    let options =
        "point --volume=5 --threshold 9 --connectivity 6 --morph dilate:o/mask_000000.tif";
    let (log, objects) = run_everywhere(folder.path(), options);
    let centroids = ["x", "y", "z"].map(|axis| objects.decimals(axis)[1]);
    assert_eq!(
        (log.numbers("pixels"), objects.numbers("area"), centroids),
        (vec![4], vec![3, 1], [3.0, 2.0, 4.0])
    );
    for (shape, voxels) in [("ball1", 7), ("2x2x2", 8), ("3x3", 9)] {
        let (log, _) = run_everywhere(
            folder.path(),
            &format!("point --volume=5 --threshold 9 --morph dilate:{shape}"),
        );
        assert_eq!(log.numbers("pixels"), [voxels], "{shape}");
    }
}

#[test]
fn a_cavity_is_a_hole_but_a_tunnel_is_not_and_the_threshold_is_the_whole_stacks() {
    let folder = tempfile::tempdir().unwrap();
    write_planes(folder.path(), "in", |[x, y, z]| [x, y] != [1, 2] && [x, y, z] != [4, 2, 2]);
    let (log, _) =
        run_everywhere(folder.path(), "in --volume=5 --threshold otsu --open none --fill-holes");
    assert_eq!((log.numbers("pixels"), log.numbers("threshold")), (vec![7 * 6 * 5 - 5], vec![0]));
    for option in ["--count-line x=3", "--connectivity 8", "--record r.tif"] {
        run(folder.path(), &format!("in --volume=5 {option}"))
            .exits(2)
            .says(option.split(' ').next().unwrap());
    }
}

#[test]
fn regions_reach_through_all_planes() {
    let folder = tempfile::tempdir().unwrap();
    // A column on the left, a voxel on the right, and a bar across the border in the last plane.
    write_planes(folder.path(), "in", |[x, y, z]| {
        [x, y] == [0, 0] || [x, y, z] == [6, 0, 2] || [y, z] == [4, 4] && x >= 2
    });
    let regions = "[region]\nleft = { rect = [0, 0, 3, 6] }\nright = { rect = [3, 0, 4, 6] }";
    std::fs::write(folder.path().join("p.toml"), regions).unwrap();
    let (log, objects) =
        run_everywhere(folder.path(), "-p p.toml in --volume=5 --threshold 9 --open none");
    let columns = ["pixels_left", "pixels_right", "objects_left", "objects_right"];
    assert_eq!(columns.map(|column| log.numbers(column)[0]), [6, 5, 1, 2]);
    assert_eq!(objects.text("region"), ["left", "right", "right"]);
}

#[test]
fn clips_of_stacks_and_of_projections_replay_as_they_were_counted() {
    let folder = tempfile::tempdir().unwrap();
    for (option, refusal) in [("", Some("these frames are stacks")), ("--project max", None)] {
        let options = "demo --size 160x40 --limit 4 --volume=2 --when objects>0 --clips clips";
        run(folder.path(), &format!("{options} {option} --csv c.csv --overwrite")).exits(0);
        run(folder.path(), "-p c.run.toml clips/clip_000000.tif").exits(2).says("joined already");
        let replay = run(folder.path(), "-p c.run.toml clips/clip_000000.tif --volume").exits(0);
        let log = Table::read(folder.path().join("c.csv"));
        assert_eq!(replay.log().numbers("pixels"), log.numbers("pixels"));
        if let Some(words) = refusal {
            run(folder.path(), "clips --split").exits(2).says(words);
        }
    }
}
