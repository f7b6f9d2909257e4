//! What a report finds in its logs: medians, frames to look at, growth, speeds and divisions.

use std::fmt::Write;
use std::fs;

use crate::common::{Table, run, subcommand};
use crate::report::Page;

fn page_of(log: &str, options: &str, other_log: &str) -> Page {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("c.csv"), log).unwrap();
    fs::write(folder.path().join("other.csv"), other_log).unwrap();
    Page::of(folder.path(), &format!("c.csv {options}"))
}

#[test]
fn a_median_lies_between_the_middle_values() {
    let log = "frame,status,pixels,objects,threshold\n0,ok,30,2,-4\n1,ok,131,2,-1.5\n2,ok,0,0,7\n3,ok,0,0,-9\n";
    let page = page_of(log, "--objects-csv other.csv", "frame,area\n0,10\n0,20\n1,41\n1,90\n");
    assert_eq!(page.row("All objects")[..4], ["4", "10", "30.5", "90"]);
    assert_eq!(["pixels", "objects", "threshold"].map(|it| page.row(it)[4]), ["15", "1", "−2.75"]);
    page.shows("<dt>Objects in all</dt>\n<dd>4</dd>");
}

#[test]
fn each_bad_frame_and_each_doubted_one_is_listed() {
    let log = "frame,source,status,pixels,objects,doubt,problem
0,a.tif,ok,9,1,,
1,b.tif,bad,,,,b.tif: the file is cut short
2,c.tif,bad,,,,no <b> here
3,d.tif,ok,9,1,Blurred clumped,
4,e.tif,ok,9,1,NA,
";
    let page = page_of(log, "", "");
    assert_eq!(page.row("Frame 1"), ["b.tif", "the file is cut short"]);
    assert_eq!(page.row("Frame 2"), ["c.tif", "no &lt;b&gt; here"]);
    assert_eq!(page.row("Frame 3"), ["d.tif", "blurred clumped"]);
    page.shows("<dt>Doubted</dt>\n<dd>1</dd>");
}

#[test]
fn an_older_logs_field_called_doubt_is_not_read_as_doubts() {
    let log =
        "frame,time_s,utc,source,doubt,status,pixels,objects,threshold\n0,,,a,full,ok,1,1,1\n";
    assert!(!page_of(log, "", "").0.contains("Doubted"));
}

#[test]
fn growth_is_by_well_or_else_by_position() {
    let mut log =
        String::from("frame,time_s,utc,source,series,t,z,status,pixels,objects,threshold,well\n");
    let curves =
        [("B02", [10, 20, 40]), ("B02", [30, 60, 120]), ("C02", [64, 16, 4]), ("D02", [7; 3])];
    for (series, (well, counts)) in curves.into_iter().enumerate() {
        for (t, count) in counts.into_iter().enumerate() {
            let (frame, time_s) = (3 * series + t, 43_200 * t);
            let _ = writeln!(log, "{frame},{time_s},,a,{series},{t},0,ok,1,{count},1,{well}");
        }
    }
    let wells = page_of(&log, "", "");
    assert_eq!(wells.row("B02"), ["24 h", "20", "80", "4", "12 h"]);
    assert_eq!([wells.row("C02")[4], wells.row("D02")[4]], ["halves in 6 h", ""]);
    let positions = page_of(&log.replace("well", "note").replace("time_s", "clock"), "", "");
    assert_eq!(positions.row("series 1"), ["2 steps", "30", "120", "4", "1 step"]);
}

#[test]
fn speeds_and_divisions_come_from_the_track_log() {
    let tracks = "track;parent_track;first_frame;ending;duration_s;path_length;mean_speed;mean_speed_um_per_s
1;;0;divided;600;10;1;0,01
2;1;11;divided;72000,5;40;2;0,02
3;1;11;end;60;4;4;0,06
4;;30;vanished;0;0;;
";
    let page = page_of(
        "frame,status,pixels,divisions\n0,ok,1,0\n1,ok,1,2\n",
        "--tracks-csv other.csv",
        tracks,
    );
    assert_eq!(page.row("Mean speed (µm/min)"), ["3", "0.6", "1.2", "3.6", "1.8"]);
    assert_eq!(page.row("From birth to division")[..3], ["1", "21 h", "21 h"]);
    page.shows("<dt>Divisions</dt>\n<dd>2</dd>");

    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "demo --limit 9 --track --csv c.csv --tracks-csv t.csv").exits(0);
    let count = Table::read(folder.path().join("t.csv")).rows.len();
    Page::of(folder.path(), "c.csv").shows(&format!("<dt>Tracks</dt>\n<dd>{count}</dd>"));
    subcommand(folder.path(), "report", "c.csv --out t.csv --overwrite").exits(2).says("inputs");
    subcommand(folder.path(), "report", "c.csv --tracks-csv c.csv").exits(1).says("`first_frame`");
}
