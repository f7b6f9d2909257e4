//! Positions, their clocks, and what the report says of their growth.

use std::fs::{self, File};
use std::path::Path;

use tempfile::tempdir;
use tiff::encoder::{TiffEncoder, colortype::Gray8};
use tiff::tags::Tag;

use crate::common::{Table, corpus, in_disc, run, write_gray};
use crate::report::Page;

pub const COUNT: &str = "--threshold 100 --open none --backend cpu";
const SIZE: (usize, usize) = (170, 90);

/// The first `cells` of 32 discs that stand in rows.
fn field(cells: usize) -> impl Fn(usize, usize) -> u8 {
    move |x, y| {
        let (column, row) = (x / 20, y / 20);
        let is_cell = column < 8 && 8 * row + column < cells;
        200 * u8::from(is_cell && in_disc((x % 20, y % 20), (10, 10), 4))
    }
}

pub fn write_still(path: impl AsRef<Path>, cells: usize) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    write_gray(path, SIZE, field(cells));
}

/// A TIFF file with so many cells on each page. `imagej` is ImageJ's metadata, unless it is empty.
pub fn write_pages(path: impl AsRef<Path>, imagej: &str, pages: &[usize]) {
    let mut file = TiffEncoder::new(File::create(path).unwrap()).unwrap();
    let description =
        format!("ImageJ=1.54f\nimages={}\n{}\n", pages.len(), imagej.replace(' ', "\n"));
    for (page, &cells) in pages.iter().enumerate() {
        let mut image = file.new_image::<Gray8>(SIZE.0 as u32, SIZE.1 as u32).unwrap();
        if page == 0 && !imagej.is_empty() {
            image.encoder().write_tag(Tag::ImageDescription, description.as_str()).unwrap();
        }
        let pixels = (0..SIZE.0 * SIZE.1).map(|at| field(cells)(at % SIZE.0, at / SIZE.0));
        image.write_data(&Vec::from_iter(pixels)).unwrap();
    }
}

/// Counts with all three logs, and gives the count log and the report.
fn count(folder: &Path, options: &str) -> (Table, Page) {
    run(folder, &format!("{options} {COUNT} --csv c.csv --overwrite")).exits(0);
    (Table::read(folder.join("c.csv")), Page::of(folder, "c.csv"))
}

fn hours(log: &Table) -> Vec<f64> {
    log.decimals("time_s").iter().map(|seconds| seconds / 3600.0).collect()
}

#[test]
fn each_movie_is_a_position_unless_its_name_says_that_it_goes_on() {
    for imagej in ["", "frames=4", "slices=4"] {
        let folder = tempdir().unwrap();
        let folder = folder.path();
        write_pages(folder.join("m1.tif"), imagej, &[4, 8, 16, 32]);
        write_pages(folder.join("m2.tif"), imagej, &[32, 16, 8, 4]);
        let tracked = "m*.tif --frame-interval 1h --track --tracks-csv t.csv";
        let (log, page) = count(folder, tracked);
        assert_eq!(hours(&log), [0.0, 1.0, 2.0, 3.0, 0.0, 1.0, 2.0, 3.0], "{imagej}");
        assert_eq!(page.row("m1.tif"), ["3 h", "4", "32", "8", "60 min"]);
        assert_eq!(page.row("m2.tif")[4], "halves in 60 min");
        let tracks = Table::read(folder.join("t.csv"));
        let of_file = |name| tracks.text("source").into_iter().filter(|it| *it == name).count();
        assert_eq!([of_file("m1.tif"), of_file("m2.tif")], [32, 32]);
        run(folder, &format!("m*.tif --track {COUNT}")).exits(0).says("'part{time}'");

        for field in ["t", "time"] {
            let (log, _) = count(folder, &format!("{tracked} --name-pattern m{{{field}}}"));
            assert_eq!(hours(&log), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
            assert_eq!(Table::read(folder.join("t.csv")).rows.len(), 32);
        }
    }
}

#[test]
fn a_folder_of_frames_is_a_movie_and_so_is_a_folder_of_stacks() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    for (dish, t) in ["a", "b"].into_iter().flat_map(|dish| (0..3).map(move |t| (dish, t))) {
        write_still(folder.join(format!("in/{dish}/{t}.pgm")), 4 << t);
        write_pages(folder.join(format!("stack{t}.tif")), "", &[5, 5]);
    }
    let (log, page) = count(folder, "in --recursive --frame-interval 2h");
    assert_eq!(hours(&log), [0.0, 2.0, 4.0, 0.0, 2.0, 4.0]);
    assert_eq!(page.0.matches("<td>120 min</td>").count(), 2);
    for volume in ["--volume", "--volume=2"] {
        let (log, _) = count(
            folder,
            &format!("*.tif {volume} --frame-interval 1h --track --tracks-csv t.csv"),
        );
        assert_eq!(
            (hours(&log), Table::read(folder.join("t.csv")).rows.len()),
            (vec![0.0, 1.0, 2.0], 5)
        );
    }
}

#[test]
fn wells_that_take_turns_have_a_clock_each() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    for (t, well) in (0..4).flat_map(|t| ["A01", "A02", "A03"].map(|well| (t, well))) {
        write_still(folder.join(format!("in/t{t}_{well}.pgm")), 4 << t);
    }
    let options = "in --name-pattern t{t}_{well} --frame-interval 1h";
    let expected = Vec::from_iter((0..12).map(|frame| f64::from(frame / 3)));
    for (more, frames) in [("", 0..12), ("--frames 7..", 7..12), ("--frames 4.. --preload", 4..12)]
    {
        assert_eq!(hours(&count(folder, &format!("{options} {more}")).0), expected[frames]);
    }
    assert_eq!(count(folder, options).1.row("A02")[4], "60 min");

    // A watched folder's clocks go on from the log, even if the counted files have been taken away.
    count(folder, &format!("{options} --watch --limit 6"));
    for source in Table::read(folder.join("c.csv")).text("source") {
        fs::remove_file(folder.join(source)).unwrap();
    }
    run(folder, &format!("{options} {COUNT} --watch --limit 12 --csv c.csv --resume")).exits(0);
    let mut times = hours(&Table::read(folder.join("c.csv")));
    times.sort_by(f64::total_cmp);
    assert_eq!(times, expected);
}

#[test]
fn times_in_names_are_read_and_put_in_order() {
    for (names, expected, doubling) in [
        (["0.25h", "0.5h", "45min", "1h"], [0.25, 0.5, 0.75, 1.0], "15 min"),
        (["00d06h00m", "00d18h00m", "01d06h00m", "01d18h00m"], [6.0, 18.0, 30.0, 42.0], "12 h"),
    ] {
        let folder = tempdir().unwrap();
        for (at, name) in names.iter().enumerate() {
            write_still(folder.path().join(format!("in/B02_{name}.pgm")), 4 << at);
        }
        let (log, page) = count(folder.path(), "in --name-pattern {well}_{time}");
        assert_eq!((log.numbers("objects"), hours(&log)), (vec![4, 8, 16, 32], expected.into()));
        assert_eq!(page.row("B02")[4], doubling);

        write_still(folder.path().join("in/B02_later.pgm"), 1);
        count(folder.path(), "in --name-pattern {well}_{time}").1.shows("leaves out `later`");
        run(folder.path(), "in --name-pattern {well}_{time} --track")
            .exits(2)
            .says("`later` is no time");
    }
}

#[test]
fn a_doubling_time_is_given_only_where_the_counts_support_it() {
    let doubling = |counts: &[u64], revised_from: usize| {
        let row = |(at, count)| {
            format!("{at},{},ok,1,{count},{}\n", 600 * at, u8::from(at >= revised_from))
        };
        let rows = String::from_iter(counts.iter().enumerate().map(row));
        let folder = tempdir().unwrap();
        let log = format!("frame,time_s,status,pixels,objects,settings\n{rows}");
        fs::write(folder.path().join("c.csv"), log).unwrap();
        Page::of(folder.path(), "c.csv").row("All frames")[4].to_owned()
    };
    for steady in [
        &[1000, 999, 998, 997, 996][..],
        &[40, 55, 38, 61, 47, 58],
        &[3, 3, 4, 4, 5],
        &[10, 14],
        &[0, 0, 9],
    ] {
        assert_eq!(doubling(steady, 9), "", "{steady:?}");
    }
    assert_eq!(doubling(&[100, 200], 9), "10 min");
    assert_eq!(doubling(&[50, 74, 100, 137, 200], 9)[..2].to_owned(), "20");
    assert_eq!(doubling(&[50, 71, 100, 141, 200], 3), "the settings changed");
}

#[test]
fn a_cycle_runs_from_one_birth_to_the_next() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    for t in 0..18 {
        let discs = match t {
            ..5 => vec![(60, 40, 10)],
            5..15 => vec![(48, 40, 7), (72, 40, 7)],
            _ => vec![(48, 32, 5), (48, 48, 5), (72, 40, 7)],
        };
        write_gray(folder.path().join(format!("in/{t}.pgm")), SIZE, |x, y| {
            200 * u8::from(discs.iter().any(|&(cx, cy, radius)| in_disc((x, y), (cx, cy), radius)))
        });
    }
    let options = "in --track --tracks-csv t.csv";
    assert_eq!(
        count(folder.path(), options).1.row("From birth to division (frames)")[..2],
        ["1", "10"]
    );
    let (_, page) = count(folder.path(), &format!("{options} --frame-interval 1h"));
    assert_eq!(page.row("From birth to division")[..2], ["1", "10 h"]);
}

#[test]
fn a_real_mitosis_is_found_and_only_the_last_frame_ends_tracks() {
    let Some(corpus) = corpus() else { return };
    let folder = tempdir().unwrap();
    let movie = corpus.join("timelapse/mitocheck");
    let options = "--model nuclei --backend cpu --track --objects-csv o.csv --tracks-csv t.csv";
    let frames =
        run(folder.path(), &format!("{} {options}", movie.display())).exits(0).log().rows.len();
    let [objects, tracks] = ["o.csv", "t.csv"].map(|name| Table::read(folder.path().join(name)));
    let [frame, x, y] = ["frame", "x", "y"].map(|column| objects.decimals(column));
    let is_plate = |&at: &usize| frame[at] == 7.0 && (x[at] - 117.0).hypot(y[at] - 106.0) < 4.0;
    let plate = objects.numbers("track")[(0..frame.len()).find(is_plate).unwrap()];
    let rows = tracks.numbers("track").into_iter().zip(tracks.numbers("last_frame"));
    for ((track, last_frame), ending) in rows.zip(tracks.text("ending")) {
        assert!(track != plate || (last_frame, ending) == (7, "divided"), "{last_frame} {ending}");
        assert_eq!(ending == "end", last_frame + 1 == frames as u64, "track {track}");
    }
}

/// Makes the run in `c.csv` one that release 0.2 wrote.
fn make_older(folder: &Path) {
    let path = folder.join("c.run.toml");
    let text = fs::read_to_string(&path).unwrap();
    fs::write(path, text.replace("format = 2\n", "")).unwrap();
}

#[test]
fn an_older_log_is_not_resumed_where_its_columns_meant_something_else() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    ["m1.tif", "m2.tif"].iter().for_each(|name| write_pages(folder.join(name), "", &[4, 4]));
    for (options, words) in [
        ("--frame-interval 1s", "each position's own clock"),
        ("--track", "from one movie into the next"),
        ("--pixel-size 1", "all four edges"),
        ("--pixel-size 1 --objects-csv o.csv --roi 8,0,99,80", "all four edges"),
        ("--pixel-size 1 --objects-csv o.csv", ""),
        ("", ""),
    ] {
        count(folder, &format!("m*.tif --limit 3 {options}"));
        make_older(folder);
        let log = fs::read_to_string(folder.join("c.csv"))
            .unwrap()
            .replace("\n2,0.000000,", "\n2,2.000000,");
        fs::write(folder.join("c.csv"), &log).unwrap();
        let resumed = run(folder, &format!("m*.tif {options} {COUNT} --csv c.csv --resume"));
        if words.is_empty() {
            resumed.exits(0).says("4 frames");
        } else {
            resumed.exits(2).says(words).says("Run again");
            assert_eq!(fs::read_to_string(folder.join("c.csv")).unwrap(), log);
        }
        assert_eq!(Page::of(folder, "c.csv").row("objects")[0], "4");
    }
}

#[test]
fn a_field_may_supply_a_place_but_take_no_other_columns_name() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write_still(folder.join("a_b.pgm"), 2);
    for (pattern, options) in
        [("doubt", "--no-quality"), ("divisions", ""), ("x", "--objects-csv o.csv")]
    {
        let refused =
            run(folder, &format!("a_b.pgm --name-pattern {{well}}_{{{pattern}}} {options}"));
        refused.exits(2).says(&format!("column `{pattern}` already"));
    }
    assert_eq!(count(folder, "a_b.pgm --name-pattern {series}_{x}").0.text("x"), ["b"]);

    // A run file of a release that allowed it still repeats.
    make_older(folder);
    let again = run(folder, "-p c.run.toml --objects-csv o.csv").exits(0).says("as `field_x`");
    assert_eq!((again.log().text("field_x"), again.log().numbers("objects")), (vec!["b"], vec![2]));
}
