//! What other tools take: the axes, GeoJSON, labels by track, and the overlay of all classes.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::tempdir;

use crate::common::{Table, in_disc, read_json, run, run_everywhere, write_gray};

pub fn labels(path: impl AsRef<Path>) -> Vec<u16> {
    let mut file = tiff::decoder::Decoder::new(fs::File::open(path).unwrap()).unwrap();
    let tiff::decoder::DecodingResult::U16(labels) = file.read_image().unwrap() else { panic!() };
    labels
}

#[test]
fn the_axes_are_those_of_scikit_image() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), (40, 20), |x, y| {
        let is_box = (2..12).contains(&x) && (1..5).contains(&y);
        let is_diagonal = (6..13).contains(&y) && x == y + 10;
        200 * u8::from(is_box || is_diagonal || (x, y) == (3, 18))
    });
    let (_, objects) = run_everywhere(folder.path(), "a.pgm --threshold 100 --open none");
    // Four times the root of (10² − 1) / 12 and of (4² − 1) / 12, and of twice (7² − 1) / 12.
    assert_eq!(objects.decimals("major_axis"), [11.489125, 11.313708, 0.0]);
    assert_eq!(objects.decimals("minor_axis"), [4.472136, 0.0, 0.0]);
}

#[test]
fn classes_are_saved_as_geojson_and_in_one_overlay() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), (20, 10), |x, y| {
        let is_ring = (2..5).contains(&x) && (2..5).contains(&y) && (x, y) != (3, 3);
        if [(10, 4), (11, 5)].contains(&(x, y)) { 250 } else { 120 * u8::from(is_ring) }
    });
    let classes =
        "[class.all]\nthreshold = 100\n[class.bright]\nparent = 'all'\nwhere = 'max > 200'";
    fs::write(folder.path().join("p.toml"), format!("open = 'none'\n{classes}")).unwrap();
    run(folder.path(), "a.pgm -p p.toml --roi 1,1,18,8 --save s --save-steps geojson,overlay")
        .exits(0);
    let all = read_json(folder.path().join("s/geojson_all_000000_a.geojson"));
    let outer = [[2, 2], [5, 2], [5, 5], [2, 5], [2, 2]];
    let hole = [[3, 3], [3, 4], [4, 4], [4, 3], [3, 3]];
    let plane = json!({ "c": -1, "z": 0, "t": 0 });
    let ring = json!({
        "type": "Feature",
        "geometry": { "type": "Polygon", "coordinates": [outer, hole], "plane": plane },
        "properties": {
            "objectType": "detection",
            "classification": { "name": "all" },
            "measurements": { "object": 1 },
        },
    });
    assert_eq!((&all["type"], &all["features"][0]), (&json!("FeatureCollection"), &ring));
    let bright = read_json(folder.path().join("s/geojson_bright_000000_a.geojson"));
    let [pair] = &bright["features"].as_array().unwrap()[..] else { panic!("{bright}") };
    assert_eq!(pair["geometry"]["type"], "MultiPolygon");
    assert_eq!(pair["properties"]["measurements"]["object"], 2);

    let overlay = image::open(folder.path().join("s/overlay_000000_a.png")).unwrap().into_rgb8();
    let colors = [(2, 2), (10, 4), (3, 3)].map(|(x, y)| overlay.get_pixel(x, y).0);
    assert_eq!(colors, [[255, 110, 230], [230, 159, 0], [0; 3]]);
}

#[test]
pub fn labels_keep_their_track_when_the_objects_change_their_order() {
    let folder = tempdir().unwrap();
    let centres = |frame: usize| [(10, 10 + 3 * frame), (60, 20 - 3 * frame)];
    for frame in 0..4 {
        write_gray(folder.path().join(format!("t{frame}.pgm")), (70, 30), |x, y| {
            200 * u8::from(centres(frame).iter().any(|&centre| in_disc((x, y), centre, 5)))
        });
    }
    let save = "t*.pgm --threshold 100 --save s --save-steps tracks";
    run(folder.path(), save).exits(2).says("--save-steps tracks needs --track");
    run(folder.path(), &format!("{save} --track --objects-csv o.csv")).exits(0);
    assert_eq!(Table::read(folder.path().join("o.csv")).numbers("track"), [1, 2, 1, 2, 2, 1, 2, 1]);
    for frame in 0..4 {
        let labels = labels(folder.path().join(format!("s/tracks_00000{frame}_t{frame}.tif")));
        assert_eq!(centres(frame).map(|(x, y)| labels[70 * y + x]), [1, 2]);
    }
}
