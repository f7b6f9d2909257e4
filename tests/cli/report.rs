//! `fluocount report`.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::common::{Finished, run, subcommand, write_gray};
use crate::demo::beads;
use crate::replay::{EVERY_BRIGHT_PIXEL, numbered_files};

fn report(folder: &Path, args: &str) -> Finished {
    subcommand(folder, "report", args)
}

pub struct Page(String);

impl Page {
    #[track_caller]
    pub fn of(folder: &Path, log: &str) -> Self {
        Self(report(folder, &format!("{log} --out -")).exits(0).stdout)
    }

    /// The cells after the first, in the first row of a table that starts with `name`.
    #[track_caller]
    pub fn row(&self, name: &str) -> Vec<&str> {
        let (_, rest) = self.0.split_once(&format!("<tr><td class=text>{name}</td>")).expect(name);
        let cells = rest.split("</tr>").next().unwrap().split_terminator("</td>");
        cells.map(|cell| cell.split_once('>').unwrap().1).collect()
    }

    /// How many points each line of the first class has, in the chart with this title.
    fn lines(&self, title: &str) -> Vec<usize> {
        let (_, rest) = self.0.split_once(&format!("aria-label=\"{title}\"")).expect(title);
        let shapes = rest.split("</svg>").next().unwrap().lines();
        let lines = shapes.filter(|it| it.starts_with("<polyline") && it.contains("#0072B2"));
        lines.map(|line| line.matches(',').count()).collect()
    }

    #[track_caller]
    pub fn shows(&self, words: &str) {
        assert!(self.0.contains(words), "no {words:?} in:\n{}", self.0);
    }
}

#[test]
fn the_demos_report_has_its_known_counts_and_sizes_and_needs_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "demo --limit 30 --csv c.csv --jsonl c.jsonl --objects-csv o.csv").exits(0);
    report(folder.path(), "c.csv").exits(0).says("Wrote c.html, of 30 frames");
    let page = Page(fs::read_to_string(folder.path().join("c.html")).unwrap());

    let mut areas = Vec::from_iter((0..30).flat_map(|frame| beads(frame, false)));
    areas.sort();
    let count = areas.len();
    let expected = [count as u64, areas[0], areas[(count - 1) / 2], areas[count - 1]];
    assert_eq!(page.row("All objects")[..4], expected.map(|number| number.to_string()));
    assert_eq!(page.row("objects")[3], count.to_string());
    assert_eq!((page.row("ok"), page.lines("Pixels")), (vec!["30", "100%"], vec![30]));
    assert_eq!(page.row("compute").len(), 5);
    ["time (s)", "p99", "threshold = 100"].into_iter().for_each(|words| page.shows(words));
    for outside in ["Note:", "<script", "src=", "href=", "url("] {
        assert!(!page.0.contains(outside), "{outside}");
    }
    assert_eq!(Page::of(folder.path(), "c.jsonl").0.replace(">c.jsonl", ">c.csv"), page.0);
}

#[test]
fn gaps_break_the_line_and_names_are_text() {
    let folder = numbered_files();
    fs::write(folder.path().join("in/4<img src=x>&.pgm"), "P5").unwrap();
    write_gray(folder.path().join("in/13.pgm"), (20, 1), |_, _| 0);
    run(folder.path(), &format!("{EVERY_BRIGHT_PIXEL} --csv <b>.csv")).exits(3);
    let page = Page::of(folder.path(), "<b>.csv");
    assert_eq!(page.lines("Pixels"), [4, 9]);
    assert_eq!(page.row("bad"), ["1", "7.143%"]);
    assert_eq!(page.row("pixels"), ["0", "6", "12", "78"]);
    page.shows("<td>4</td><td>4</td><td>1</td><td class=text>in/4&lt;img src=x&gt;&amp;.pgm");
    assert_eq!(page.row("5"), ["5", "1", "0", "in/5.pgm"]);
    page.shows("<h1>&lt;b&gt;.csv");
    assert!(!page.0.contains("<img"));
}

const LOG: &str = "frame,time_s,status,pixels,objects,threshold,latency_us
0,0.000000,ok,1200,3,10.5,100
1,0.500000,lost,,,,
2,1.000000,ok,1400,4,11.5,300
3,1.500000,ok,1600,5,12.5,200
";

/// The report of a lone log with these bytes.
fn report_of(log: impl AsRef<[u8]>) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("c.csv"), log).unwrap();
    report(folder.path(), "c.csv --out -")
}

#[test]
fn a_log_that_was_saved_again_gives_the_same_page() {
    let expected = Page(report_of(LOG).exits(0).says("there is no c.run.json").stdout);
    assert_eq!(expected.row("end to end"), ["200", "300", "300", "300", "300"]);
    let german = LOG.replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    let unicode = format!("\u{feff}{}", LOG.replace(',', "\t"));
    let (header, rows) = LOG.split_once("2,1.0").unwrap();
    let again: [Vec<u8>; 6] = [
        format!("\u{feff}sep=;\r\n{german};;;;;;\r\n").into(),
        unicode.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("Plate 4\n\n{}", LOG.trim_end().replace("frame", "Frame")).into(),
        LOG.replace('\n', "\r").into(),
        LOG.replace("1200,3", "1200.0,3.0").replace(",,,,", ",NA,NA,NA,NA").into(),
        format!("{header}{}\n2,1.0{rows}", LOG.lines().next().unwrap()).into(),
    ];
    for (number, log) in again.into_iter().enumerate() {
        assert!(report_of(log).exits(0).stdout == expected.0, "log {number}");
    }
}

#[test]
fn what_is_missing_is_said_and_what_is_unclear_is_refused() {
    let torn = report_of(format!("{LOG}4,2.0,ok,17\0\0\0")).exits(0).says("line 6 is cut short");
    assert_eq!(Page(torn.stdout).row("pixels")[3], "4,200");
    let filtered = report_of(LOG.replace("\n3,", "\n9,")).exits(0).says("no rows for 6");
    assert_eq!(Page(filtered.stdout).row("not in the log"), ["6", "60%"]);
    Page(report_of(LOG.lines().next().unwrap()).exits(0).stdout).shows("No frame was counted");
    for (from, to, words) in [
        ("\n3,", "\n2,", "line 5: frame 2 comes after frame 2"),
        ("1400", "\"1,400\"", "line 4: `pixels` is `1,400`, which may have a thousands separator"),
        ("1400", "1,400", "line 4: it has 8 cells"),
        ("1400", "", "line 4: `pixels` is empty"),
        (",11.5,300", "", "line 4: it has 5 cells"),
        ("lost", "gone", "line 3: `status` is `gone`"),
        ("status", "state", "not a count log: it has no column `status`"),
        ("frame", "red", "it has no column `frame`"),
        (LOG, "", "the file is empty"),
    ] {
        report_of(LOG.replace(from, to)).exits(1).says(words);
    }
}

#[test]
fn a_long_log_gives_a_small_page_that_misses_no_frame() {
    let mut log = String::from("frame,status,pixels,objects\n");
    for frame in 0..200_000 {
        let _ = match frame % 7 {
            0 => writeln!(log, "{frame},dropped,,"),
            _ => writeln!(log, "{frame},ok,{},1", if frame == 123_456 { 9999 } else { frame % 50 }),
        };
    }
    let page = Page(report_of(log).exits(0).stdout);
    assert!(page.0.len() < 1 << 20, "{}", page.0.len());
    assert_eq!([page.row("dropped")[0], page.row("pixels")[2]], ["28,572", "9,999"]);
    page.shows("28,372 more gaps");
}

#[test]
fn no_file_of_the_run_is_replaced_and_files_of_other_runs_are_pointed_out() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "demo --limit 2 --csv c.csv --objects-csv o.csv").exits(0);
    for own in ["c.csv", "c.run.toml", "c.run.json", "o.csv"] {
        report(folder.path(), &format!("c.csv --out {own} --overwrite")).exits(2).says("inputs");
    }
    report(folder.path(), "c.csv").exits(0);
    report(folder.path(), "c.csv").exits(2).says("--overwrite");
    run(folder.path(), "demo --limit 3 --csv d.csv").exits(0);
    fs::rename(folder.path().join("d.csv"), folder.path().join("c.csv")).unwrap();
    report(folder.path(), "c.csv --overwrite")
        .exits(0)
        .says("the log has 3 rows, but the run's summary has 2")
        .says("the sizes are not those of exactly these frames");
}
