//! Totals, means and densities, in the run's summary, the report and `summarize`.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::common::{Finished, Table, read_json, run, subcommand, write_gray};
use crate::report::Page;
use crate::time_lapse::{COUNT, write_pages, write_still};

const LOGS: &str = "--csv c.csv --objects-csv o.csv";

fn summarize(folder: &Path, args: &str) -> Finished {
    subcommand(folder, "summarize", args)
}

#[test]
fn a_watched_file_that_is_written_again_counts_as_it_is_now() {
    for pages in [&[2][..], &[0], &[1, 1]] {
        let folder = tempdir().unwrap();
        let folder = folder.path();
        fs::create_dir(folder.join("in")).unwrap();
        let count = |rows: usize| {
            run(folder, &format!("in --watch {COUNT} {LOGS} --resume --limit {rows}"))
        };
        write_pages(folder.join("in/a.tif"), "", &[4, 4, 4]);
        count(3).exits(0);
        write_pages(folder.join("in/a.tif"), "", pages);
        count(3 + pages.len()).exits(0);
        let objects = pages.iter().sum::<usize>() as u64;
        assert_eq!(read_json(folder.join("c.run.json"))["objects"]["total"], objects);
        let page = Page::of(folder, "c.csv");
        page.shows(&format!("<dt>Objects in all</dt>\n<dd>{objects}</dd>"));
        assert!(!page.0.contains("Note:"));
        assert_eq!(summarize(folder, "c.csv").exits(0).log().numbers("objects_sum"), [objects]);
        assert_eq!(summarize(folder, "o.csv").exits(0).log().numbers("objects"), [objects]);
    }
}

#[test]
fn a_well_without_objects_is_a_zero() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    [("A01", 0), ("A02", 10), ("B01", 0)].iter().for_each(|(well, cells)| {
        write_still(folder.join(format!("in/{well}.pgm")), *cells);
    });
    fs::write(folder.join("map.csv"), "well,drug\nA1,x\nA2,x\nB1,y\nB2,y\n").unwrap();
    fs::write(
        folder.join("p.toml"),
        "[class.all]\n[class.huge]\nparent = 'all'\nwhere = 'area > 999'",
    )
    .unwrap();
    let options = "o.csv --by drug --plate-map map.csv --value n=objects --value size=area/objects";
    run(folder, &format!("in --name-pattern {{well}} {COUNT} {LOGS}")).exits(0);
    let table = summarize(folder, options).exits(0).log();
    assert_eq!((table.decimals("n_mean"), table.numbers("wells")), (vec![5.0, 0.0], vec![2, 1]));
    assert_eq!(table.text("size_mean"), ["49", ""]);

    fs::rename(folder.join("c.csv"), folder.join("moved.csv")).unwrap();
    summarize(folder, options).exits(2).says("--counts-csv");
    assert_eq!(
        summarize(folder, &format!("{options} --counts-csv moved.csv")).exits(0).log(),
        table
    );

    run(folder, &format!("in -p p.toml --name-pattern {{well}} {COUNT} {LOGS} --overwrite"))
        .exits(0);
    let classes = summarize(folder, options).exits(0).log();
    assert_eq!(classes.text("class"), ["all", "huge", "all", "huge"]);
    assert_eq!(classes.decimals("n_mean"), [5.0, 0.0, 0.0, 0.0]);
}

#[test]
fn the_planes_of_a_stack_are_not_added_up() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write_pages(folder.join("stack.tif"), "slices=5", &[9; 5]);
    (0..5).for_each(|z| write_still(folder.join(format!("in/a_z{z}.pgm")), 9));
    for source in ["stack.tif", "in --name-pattern z{z}"] {
        run(folder, &format!("{source} {COUNT} {LOGS} --overwrite"))
            .exits(0)
            .says("9.0 objects a plane");
        assert!(read_json(folder.join("c.run.json"))["objects"]["total"].is_null());
        let page = Page::of(folder, "c.csv");
        assert!(!page.0.contains("Objects in all") && page.0.contains("--volume"));
        assert_eq!((page.row("objects")[3], page.row("All objects")[0]), ("", ""));
        let table =
            summarize(folder, "c.csv --value n=objects --value m=objects/frames").exits(0).log();
        let figures =
            ["objects_sum", "objects_mean", "n_mean", "m_mean"].map(|it| table.text(it)[0]);
        assert_eq!(figures, ["", "9", "", "9"]);
        assert_eq!(summarize(folder, "c.csv --by z").exits(0).log().numbers("objects_sum"), [9; 5]);
        let objects = summarize(folder, "o.csv --value size=area/objects").exits(0).log();
        assert_eq!((objects.text("objects"), objects.text("size_mean")), (vec![""], vec!["49"]));
    }
    run(folder, &format!("stack.tif --volume {COUNT} {LOGS} --overwrite"))
        .exits(0)
        .says("9 objects,");
    assert_eq!(summarize(folder, "o.csv").exits(0).log().numbers("objects"), [9]);
}

#[test]
fn the_wells_of_two_plates_are_kept_apart() {
    for (name, pattern) in
        [("A01_s1", "{well}_s{site}"), ("A01/A01_s1", "{well}_s{site}"), ("A01/s1", "{well}/*")]
    {
        let folder = tempdir().unwrap();
        let folder = folder.path();
        for (plate, cells) in [("p1", 2), ("p2", 6)] {
            write_still(folder.join(format!("in/{plate}/{name}.pgm")), cells);
            write_still(folder.join(format!("in/{plate}/{}.pgm", name.replace("A01", "B01"))), 1);
        }
        let options = format!("--recursive --name-pattern {pattern} {COUNT} {LOGS} --overwrite");
        for watch in ["", "--watch --limit 4"] {
            run(folder, &format!("in {options} {watch}")).exits(0);
            for (log, column) in [("c.csv", "objects_sum"), ("o.csv", "objects")] {
                let mut table = summarize(folder, &format!("{log} --by well")).exits(0).log();
                table.rows.sort();
                assert_eq!(table.text("plate"), ["p1", "p2", "p1", "p2"], "{pattern} {watch}");
                assert_eq!(table.numbers(column), [2, 6, 1, 1]);
            }
            Page::of(folder, "c.csv").shows("p2: objects, the mean of each well");
        }
        run(folder, &format!("in/p1 {options}")).exits(0);
        assert!(!Table::read(folder.join("c.csv")).header.contains(&"plate".into()));
    }
}

#[test]
fn densities_are_unbiased_on_small_fields() {
    // Discs of radius 7 on a lattice of 20 pixels, in every position that it can have.
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    for shift in 0..400 {
        let near = |at: usize, shift: usize| ((at + shift) % 20).abs_diff(10).pow(2);
        write_gray(folder.path().join(format!("in/{shift}.pgm")), (210, 190), |x, y| {
            200 * u8::from(near(x, shift % 20) + near(y, shift / 20) <= 52)
        });
    }
    let classes = "[class.all]\n[class.whole]\nparent = 'all'\nwhere = 'area > 150'";
    fs::write(folder.path().join("p.toml"), classes).unwrap();
    for (options, column) in [
        ("", "objects_per_mm2"),
        ("--exclude-edges", "objects_per_mm2"),
        ("--min-size 90", "objects_per_mm2"),
        ("-p p.toml", "objects_per_mm2_whole"),
        ("--chamber-depth 1000000", "objects_per_ml"),
    ] {
        let log =
            run(folder.path(), &format!("in {COUNT} --pixel-size 1 {options}")).exits(0).log();
        let mean = log.decimals(column).iter().sum::<f64>() / 400.0;
        assert!((mean / 2500.0 - 1.0).abs() < 0.02, "{options}: {mean}");
    }
}

#[test]
fn later_files_keep_their_calibration() {
    for uncalibrated in [1, 70] {
        let folder = tempdir().unwrap();
        (0..uncalibrated)
            .for_each(|at| write_pages(folder.path().join(format!("a{at}.tif")), "", &[1]));
        write_pages(folder.path().join("b.tif"), "unit=micron", &[1]);
        run(folder.path(), &format!("*.tif {COUNT} {LOGS}")).exits(0);
        let [counts, objects] = ["c.csv", "o.csv"].map(|it| Table::read(folder.path().join(it)));
        assert_eq!(objects.text("area_um2")[uncalibrated - 1..], ["", "49.000000"]);
        assert_eq!(counts.text("objects_per_mm2")[uncalibrated - 1..], ["", "65.359477"]);
    }
}
