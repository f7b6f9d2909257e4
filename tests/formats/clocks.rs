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
        ("a.tif b.tif", "0 1 2 0 1 2 3 3 4 4"),
        ("a.tif b.tif --frames 7..", "3 4 4"),
        ("c.tif b.tif", "0 1 2 3 3 4 4"),
    ] {
        assert_eq!(times(&folder, options), expected, "{options}");
    }
}

#[test]
fn a_log_resumes_on_the_clock_that_it_has() {
    for (is_old, expected) in [(false, [0, 1, 2, 0, 1, 2]), (true, [0, 1, 2, 3, 4, 5])] {
        let folder = folder();
        write(&folder, "a.tif", hyperstack(2, 3, 1));
        let options = "a.tif --frame-interval 1s --csv log.csv --objects-csv o.csv --resume";
        count(&folder, &format!("{options} --limit 2")).exits(0);
        for (name, first_new) in [("log.csv", "area_percent"), ("o.csv", "time_s")] {
            let table = Table::read(folder.path().join(name));
            let kept = table
                .header
                .iter()
                .position(|it| is_old && it == first_new)
                .unwrap_or(table.header.len());
            let rows = [&table.header].into_iter().chain(&table.rows);
            write(&folder, name, String::from_iter(rows.map(|row| row[..kept].join(",") + "\n")));
        }
        count(&folder, options).exits(0);
        assert_eq!(
            Table::read(folder.path().join("log.csv")).decimals("time_s"),
            expected.map(f64::from)
        );
        let last = Table::read(folder.path().join("o.csv")).header.pop().unwrap();
        assert_eq!(last, if is_old { "circularity" } else { "z" });
    }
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
    assert_eq!(planes.header[17..], ["time_s", "series", "t", "z", "well"]);
    assert_eq!(planes.rows[7][17..], ["5.000000", "1", "1", "1", "B2"]);
    assert_eq!(
        stacks.header[17..],
        ["z", "front", "depth", "time_s", "series", "t", "well", "track"]
    );
    assert_eq!(stacks.numbers("track"), [1, 1, 2, 2]);
    common::run(folder.path(), "B2.tif --track").exits(2).says("add --volume or --project max");
}
