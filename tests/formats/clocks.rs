//! `--frame-interval` on hyperstacks, and the axes in the object log.

use tempfile::TempDir;

use crate::common::{self, Table};
use crate::hyperstacks::{image, ome};
use crate::tiff_file::{stack, tiff};
use crate::{count, folder, write};

fn hyperstack(series: usize, times: usize, slices: usize) -> Vec<u8> {
    let planes = times * slices;
    let images = (0..series).map(|number| {
        let block = format!("<TiffData IFD='{}' PlaneCount='{planes}'/>", planes * number);
        image(&format!("DimensionOrder='XYZCT' SizeT='{times}' SizeZ='{slices}'"), &block)
    });
    tiff(&stack(&ome("a", &Vec::from_iter(images)), 1..=series * planes))
}

/// In intervals.
fn times(folder: &TempDir, options: &str) -> String {
    let log = count(folder, &format!("{options} --frame-interval 5s")).exits(0).log();
    Vec::from_iter(log.decimals("time_s").iter().map(|it| (it / 5.0).to_string())).join(" ")
}

#[test]
fn each_series_has_its_own_clock() {
    let folder = folder();
    write(&folder, "a.tif", hyperstack(2, 3, 1));
    write(&folder, "b.tif", hyperstack(1, 2, 2));
    write(&folder, "c.tif", hyperstack(1, 1, 3));
    for (options, expected) in [
        ("a.tif", "0 1 2 0 1 2"),
        ("a.tif --frames 4..", "1 2"),
        ("a.tif --frames 2.. --preload", "2 0 1 2"),
        ("a.tif --series 1", "0 1 2"),
        ("a.tif --loop --limit 10", "0 1 2 0 1 2 3 4 5 3"),
        ("a.tif --frames 4.. --loop --limit 5", "1 2 3 4 5"),
        ("b.tif", "0 0 1 1"),
        ("b.tif --project max", "0 1"),
        ("a.tif b.tif", "0 1 2 0 1 2 0 0 1 1"),
        ("a.tif b.tif --frames 7..", "0 1 1"),
        ("c.tif b.tif", "0 1 2 0 0 1 1"),
    ] {
        assert_eq!(times(&folder, options), expected, "{options}");
    }
}

#[test]
fn a_resumed_log_keeps_its_own_columns_in_their_order() {
    let folder = folder();
    write(&folder, "a.tif", hyperstack(2, 3, 1));
    let options = "a.tif --frame-interval 1s --csv log.csv --resume";
    count(&folder, &format!("{options} --limit 4")).exits(0);
    let columns = ["frame", "source", "status", "objects", "t", "utc", "time_s"];
    let table = Table::read(folder.path().join("log.csv"));
    let rows = (0..4).map(|row| columns.map(|column| table.text(column)[row]));
    write(
        &folder,
        "log.csv",
        String::from_iter([columns].into_iter().chain(rows).map(|it| it.join(",") + "\n")),
    );
    count(&folder, options).exits(0);
    let resumed = Table::read(folder.path().join("log.csv"));
    assert_eq!(resumed.header, columns);
    assert_eq!(resumed.decimals("time_s"), [0.0, 1.0, 2.0, 0.0, 1.0, 2.0]);
}

#[test]
fn objects_have_their_frames_axes_and_fields() {
    let folder = folder();
    write(&folder, "B2.tif", hyperstack(2, 2, 2));
    let objects = |options: &str| {
        let logged = "--objects-csv o.csv --overwrite --name-pattern {well} --frame-interval 5s";
        count(&folder, &format!("B2.tif {logged} {options}")).exits(0);
        Table::read(folder.path().join("o.csv"))
    };
    let (planes, stacks) = (objects(""), objects("--volume --track"));
    let last = ["time_s", "series", "t", "z", "well"].map(|column| planes.text(column)[7]);
    assert_eq!(last, ["5.000000", "1", "1", "1", "B2"]);
    assert_eq!((stacks.numbers("t"), stacks.numbers("depth")), (vec![0, 1, 0, 1], vec![2; 4]));
    assert_eq!(stacks.numbers("track"), [1, 1, 2, 2]);
    common::run(folder.path(), "B2.tif --track").exits(2).says("add --volume or --project max");
}
