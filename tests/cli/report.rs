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

/// Runs a script in which `$0` is the command.
#[cfg(unix)]
pub fn shell(folder: &Path, script: &str) -> Finished {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_fluocount")]);
    shell.current_dir(folder).output().unwrap().into()
}

pub struct Page(pub String);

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
    let median = (areas[(count - 1) / 2] + areas[count / 2]) as f64 / 2.0;
    let expected = [count as f64, areas[0] as f64, median, areas[count - 1] as f64];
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
#[cfg_attr(windows, ignore = "no file can have such a name")]
fn gaps_break_the_line_and_names_are_text() {
    let folder = numbered_files();
    fs::write(folder.path().join("in/4<img src=x>&.pgm"), "P5").unwrap();
    write_gray(folder.path().join("in/13.pgm"), (20, 1), |_, _| 0);
    run(folder.path(), &format!("{EVERY_BRIGHT_PIXEL} --csv <b>.csv")).exits(3);
    let page = Page::of(folder.path(), "<b>.csv");
    assert_eq!(page.lines("Pixels"), [4, 9]);
    assert_eq!(page.row("bad"), ["1", "7.143%"]);
    assert_eq!(page.row("pixels"), ["0", "6", "12", "78", "6"]);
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
        format!("Plate 4\n\n{}", LOG.replace("frame", "Frame")).into(),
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
        ("1400", "14\0\0", "line 4: it holds zero bytes"),
        ("objects", "pixels", "two columns are called `pixels`"),
        ("objects,threshold", "Objects,OBJECTS", "two columns are called `objects`"),
        (LOG, "\u{89}PNG\0\0", "not a text file"),
        (LOG, "PK\x03\x04", "save it as CSV"),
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

/// [`LOG`] with more columns, which hold `cells` in each row.
fn log_with(names: &str, cells: &str) -> String {
    let more = [names].into_iter().chain(std::iter::repeat(cells));
    LOG.lines().zip(more).map(|(line, more)| format!("{line},{more}\n")).collect()
}

/// The page of a lone log, which must have this note, without the note.
#[track_caller]
fn page_without(note: &str, log: &str) -> String {
    let (page, note) = (report_of(log).exits(0).says(note).stdout, format!("Note: {note}"));
    assert_eq!(page.matches(&note).count(), 1);
    page.replace(&format!("<p class=remark>{note}</p>\n"), "")
}

#[test]
fn a_stray_quote_is_refused_at_its_line() {
    let log = log_with("note", "x");
    for (damaged, line) in [
        (log.replace(",lost", ",\"lost"), 3),
        (log.replace("\n1,0.500000,", "\n\n\n1,0.500000,\""), 5),
        (log.replace(",note", ",\"note"), 1),
        (log.replace("100,x", "100,\"x"), 2),
        (log.replace("100,x", "100,\"x").trim_end().to_owned(), 2),
        (log.replace("100,x", "100,\"x").replace(",,x", ",,\"x"), 2),
        (log.replace("ok,1400", "\"ok,1400").replace("ok,1600", "\"ok,1600"), 4),
        (log.replace("ok,1600", "\"ok,1600"), 5),
        (log.replace("200,x", "200,\"x"), 5),
    ] {
        report_of(damaged).exits(1).says(&format!("line {line}: a quote"));
    }
    let noted = log_with("note", "\"dim, and\nout of \"\"focus\"\"\"");
    assert!(report_of(noted).exits(0).stdout == report_of(LOG).stdout);
}

#[test]
fn a_last_cell_that_may_be_cut_is_pointed_out() {
    let note = "c.csv: line 7 has no line ending, so its last cell may be cut short: \
                `latency_us` is `200`";
    let unended = format!("Plate 4\n\n{}", LOG.trim_end().replace("frame", "Frame"));
    assert!(page_without(note, &unended) == report_of(LOG).stdout);
    report_of("frame,status,pixels\n0,ok,5208\n1,ok,52").exits(0).says("`pixels` is `52`");
    let torn = report_of("frame,status,pixels\r\n0,ok,5208\r\n1,ok,52\0\0\0").exits(0);
    assert_eq!(Page(torn.says("line 3 is cut short").stdout).row("pixels")[3], "5,208");
}

#[test]
fn added_columns_change_no_figure() {
    let expected = report_of(LOG).stdout;
    for (names, cells) in [("Objects,Status,latency us", "1,x,y"), ("note,note", "a,b")] {
        assert!(report_of(log_with(names, cells)).exits(0).stdout == expected, "{names}");
    }
    for (names, cells, unread) in [
        ("threshold ok", "1", "`threshold_ok`"),
        ("objects per mm2,pixels per mm2", "1.5,2.5", "`pixels_per_mm2`, `objects_per_mm2`"),
    ] {
        let note = format!("left out, as the other columns show no such class or region: {unread}");
        assert!(page_without(&note, &log_with(names, cells)) == expected, "{names}");
    }
}

#[test]
fn classes_and_regions_are_known_by_their_columns() {
    let classes = "pixels_a,objects_a,threshold_a,pixels_A,objects_A,\
                   pixels_a_1,objects_a_1,pixels_A_1,objects_A_1,Objects_a,objects_a_share";
    let log = log_with(classes, "9,8,7,6,5,4,3,2,1,100,0.5");
    let page = Page(report_of(log).exits(0).says("region: `objects_a_share`\n").stdout);
    let sums = ["objects_a", "objects_A", "objects_A_1"].map(|name| page.row(name)[3]);
    assert_eq!(sums, ["24", "15", "3"]);
    ["</i>a</span>", "</i>A</span>"].into_iter().for_each(|key| page.shows(key));
    let page = Page(report_of(log_with("pixels_A1,objects_A1", "2,1")).exits(0).stdout);
    assert_eq!((page.row("objects_A1")[3], page.lines("Objects")), ("3", vec![1, 2]));
    assert!(!page.0.contains("</i>A1"));
}

#[test]
fn fields_of_names_are_not_taken_for_counts() {
    let folder = tempfile::tempdir().unwrap();
    write_gray(folder.path().join("a_b_c_d.pgm"), (3, 1), |_, _| 200);
    let pattern = "--name-pattern {Status}_{Pixels}_{Event}_{Settings}";
    run(folder.path(), &format!("a_b_c_d.pgm --threshold 9 --open none {pattern} --csv c.csv"))
        .exits(0);
    assert_eq!(Page::of(folder.path(), "c.csv").row("pixels"), ["3"; 5]);
}

#[test]
#[cfg(unix)]
fn a_log_is_read_once_in_any_encoding() {
    let folder = tempfile::tempdir().unwrap();
    let windows = LOG.replace('\n', "\r\n");
    let json = r#"{"frame":0,"source":"Größe","status":"ok","pixels":4200}"#;
    let logs: [Vec<u8>; 3] = [
        format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        format!("{json}\n\0\0\0").into(),
    ];
    for log in logs {
        fs::write(folder.path().join("log"), log).unwrap();
        let piped = shell(folder.path(), "cat log | \"$0\" report /dev/stdin --out -").exits(0);
        assert_eq!(Page(piped.stdout).row("pixels")[3], "4,200");
    }
}

#[test]
fn a_small_threshold_is_not_shown_as_zero() {
    let log = "frame,source,status,pixels,threshold\n0,a,ok,1,0.00000002\n1,b,ok,1,0.00000004\n";
    let page = Page(report_of(log).exits(0).stdout);
    assert_eq!(page.row("threshold"), ["2e-8", "3.000e-8", "4e-8", "", "3e-8"]);
    assert_eq!(page.row("1"), ["1", "4e-8", "b"]);
}

#[test]
fn a_damaged_object_log_fails_only_if_it_was_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "demo --limit 2 --csv c.csv --objects-csv o.csv").exits(0);
    for (log, why) in [("", "the file is empty"), ("frame,area\n0,x\n", "line 2: `area` is `x`")] {
        fs::write(folder.path().join("o.csv"), log).unwrap();
        report(folder.path(), "c.csv --out -").exits(0).says("sizes are not shown").says(why);
        report(folder.path(), "c.csv --objects-csv o.csv --out -").exits(1).says(why);
    }
}

#[test]
#[cfg(unix)]
fn a_page_replaces_the_old_one_whole_or_not_at_all() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (old, link) = (folder.path().join("old.html"), folder.path().join("link.html"));
    fs::write(folder.path().join("c.csv"), LOG).unwrap();
    fs::write(&old, "mine").unwrap();
    fs::set_permissions(&old, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("old.html", &link).unwrap();
    for out in ["link.html", "new.html"] {
        let script = format!("ulimit -f 4; exec \"$0\" report c.csv --out {out} --overwrite");
        shell(folder.path(), &script).exits(1).says(&format!("cannot write {out}"));
    }
    assert_eq!(fs::read_to_string(&old).unwrap(), "mine");
    report(folder.path(), "c.csv --out link.html --overwrite").exits(0);
    assert!(link.is_symlink() && fs::read_to_string(&old).unwrap().ends_with("</html>\n"));
    assert_eq!(old.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn a_damaged_first_row_is_named() {
    let row = |frame: u64| format!("{{\"frame\":{frame},\"status\":\"ok\",\"pixels\":1}}\n");
    let log = [row(0).replace("status\"", "sta"), row(1), row(2)].concat();
    report_of(log).exits(1).says("line 1: it is not a whole row of JSON");
    let joined = format!("{}{LOG}", LOG.replace("frame", "frme"));
    report_of(joined).exits(1).says("line 2: this row has no header above it");
}

#[test]
#[cfg_attr(windows, ignore = "no file can have such a name")]
fn a_log_with_line_breaks_and_commas_in_its_names_is_read() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    for commas in 0..24 {
        let commas = ",".repeat(commas);
        for name in [format!("a{commas}\nb{commas}.pgm"), format!("c\n1{commas}.pgm")] {
            fs::write(folder.path().join("in").join(name), "P2 1 1 255 7").unwrap();
        }
    }
    run(
        folder.path(),
        "in --threshold 0 --open none --backend cpu --csv c.csv --objects-csv o.csv",
    )
    .exits(0);
    let page = Page::of(folder.path(), "c.csv");
    assert_eq!((page.row("ok")[0], page.row("All objects")[0]), ("48", "48"));
}
