//! `--series`, and the columns that name a series.

use crate::common::Table;
use crate::hyperstacks::{image, ome};
use crate::tiff_file::{stack, tiff};
use crate::{assert_has, count, folder, info, outcome, pgm, write};

/// Three positions of two times, in which 1 to 6 pixels are lit.
fn positions() -> Vec<u8> {
    let starts = ["<Image Name='left'>", "<Image Name='a'><StageLabel Name='Pos 1'/>", "<Image>"];
    let images = starts.iter().zip(0..).map(|(start, number)| {
        let block = format!("<TiffData IFD='{}' PlaneCount='2'/>", 2 * number);
        image("DimensionOrder='XYCZT' SizeT='2'", &block).replace("<Image>", start)
    });
    tiff(&stack(&ome("a", &Vec::from_iter(images)), 1..=6))
}

#[test]
fn series_are_chosen_by_number_or_name() {
    let folder = folder();
    write(&folder, "a.tif", positions());
    let run = count(&folder, "a.tif --series 2,LEFT").exits(0);
    assert_eq!(outcome(&run), "1 2 5 6");
    assert_eq!(run.log().numbers("series"), [0, 0, 2, 2]);
    assert_eq!(run.log().text("series_name"), ["left", "left", "", ""]);

    let run = count(&folder, "a.tif --series 1 --frames 1..").exits(0);
    assert_eq!((outcome(&run), run.log().text("series_name")), ("4".into(), vec!["Pos 1"]));
    assert_eq!(outcome(&count(&folder, "a.tif --series 1 --project max").exits(0)), "3 4");
    assert_has(&info(folder.path(), "a.tif"), &["series: 0 (left), 1 (Pos 1), 2"]);
    assert_has(&info(folder.path(), "a.tif --series 2"), &["frames: 2 (1 series x 2 t x 1 z)"]);
}

#[test]
fn a_series_must_be_in_some_file() {
    let folder = folder();
    write(&folder, "1.pgm", pgm(9));
    write(&folder, "2.tif", positions());
    assert_eq!(outcome(&count(&folder, ". --series 0").exits(0)), "9 1 2");
    assert_eq!(outcome(&count(&folder, ". --series left").exits(0).says("give no rows")), "1 2");
    count(&folder, "2.tif --series 0,3")
        .exits(2)
        .says("no series 3; 2.tif has the series 0 (left), 1");
    count(&folder, "demo --series 0").exits(2).says("--series is for files");
}

#[test]
fn a_field_of_the_name_pattern_wins_over_the_files_own_name() {
    let folder = folder();
    write(&folder, "x_1.tif", positions());
    let log = count(&folder, "x_1.tif --series 0 --name-pattern {series_name}_*").exits(0).log();
    assert_eq!(log.text("series_name"), ["x", "x"]);
    assert_eq!(log.header.iter().filter(|name| *name == "series_name").count(), 1);
}

#[test]
fn a_log_without_the_names_resumes_without_them() {
    let folder = folder();
    let log = folder.path().join("log.csv");
    write(&folder, "a.tif", positions());
    count(&folder, "a.tif --csv log.csv").exits(0);
    let text = std::fs::read_to_string(&log).unwrap();
    let older = text.lines().take(3).map(|line| format!("{}\n", line.rsplit_once(',').unwrap().0));
    write(&folder, "log.csv", String::from_iter(older));
    std::fs::remove_file(folder.path().join("log.run.json")).unwrap();
    count(&folder, "a.tif --csv log.csv --resume").exits(0);
    let log = Table::read(&log);
    assert_eq!(log.numbers("pixels"), [1, 2, 3, 4, 5, 6]);
    assert_eq!(log.header.last().unwrap(), "problem");
}
