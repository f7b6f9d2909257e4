//! No row is lost without a word, whatever happens to the logs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::common::{Finished, Table, run, with_slashes};
use crate::replay::{EVERY_BRIGHT_PIXEL, numbered_files};

/// What each file in a folder holds.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

#[track_caller]
fn refused_without_change(folder: &Path, options: &str) -> Finished {
    let before = contents(folder);
    let refusal = run(folder, options).exits(2);
    assert!(contents(folder) == before, "a file has changed");
    assert!(!refusal.stderr.contains("--overwrite"), "{}", refusal.stderr);
    refusal
}

#[test]
fn an_emptied_log_does_not_empty_the_others() {
    let folder = numbered_files();
    let options = format!(
        "{EVERY_BRIGHT_PIXEL} --backend cpu --csv c.csv --jsonl c.jsonl --objects-csv o.csv --resume"
    );
    run(folder.path(), &format!("{options} --limit 5")).exits(0);
    for (name, kept_lines) in [("o.csv", 0), ("o.csv", 1), ("c.jsonl", 0), ("c.csv", 1)] {
        let path = folder.path().join(name);
        let whole = fs::read_to_string(&path).unwrap();
        fs::write(&path, String::from_iter(whole.split_inclusive('\n').take(kept_lines))).unwrap();
        refused_without_change(folder.path(), &options).says(&format!("{name}: it is empty"));
        fs::write(&path, whole).unwrap();
    }
}

#[test]
fn rows_that_cannot_be_counted_again_are_copied_before_they_are_cut() {
    let folder = numbered_files();
    let options = format!(
        "{EVERY_BRIGHT_PIXEL} --backend cpu --watch --csv c.csv --objects-csv o.csv --resume"
    );
    run(folder.path(), &format!("{options} --limit 5")).exits(0);
    let objects = fs::read_to_string(folder.path().join("o.csv")).unwrap();
    fs::write(
        folder.path().join("o.csv"),
        String::from_iter(objects.split_inclusive('\n').take(3)),
    )
    .unwrap();
    run(folder.path(), &format!("{options} --limit 2")).exits(0).says("is in c.rescued.csv");
    assert_eq!(Table::read(folder.path().join("c.rescued.csv")).numbers("pixels"), [1, 2, 3, 4, 5]);
}

#[test]
fn no_log_loses_rows_to_another_that_was_shortened() {
    let outputs = "--track --csv c.csv --objects-csv o.csv --tracks-csv t.csv --resume";
    for (source, name, kept_lines, has_crashed, copied) in [
        ("--watch", "c.csv", 0, true, ["o", "t"]),
        ("--watch", "c.csv", 2, false, ["o", "t"]),
        ("", "o.csv", 3, false, ["c", "t"]),
    ] {
        let folder = numbered_files();
        let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
        let options = format!("{EVERY_BRIGHT_PIXEL} --backend cpu {source} {outputs}");
        run(folder.path(), &format!("{options} --limit 5")).exits(0);
        let before = copied.map(|log| read(&format!("{log}.csv")));
        let shortened = String::from_iter(read(name).split_inclusive('\n').take(kept_lines));
        fs::write(folder.path().join(name), shortened).unwrap();
        if has_crashed {
            fs::write(folder.path().join("c.run.json"), "").unwrap();
        }
        run(folder.path(), &format!("{options} --limit 3")).exits(0).says("a copy of all its rows");
        assert_eq!(copied.map(|log| read(&format!("{log}.rescued.csv"))), before);

        let again = run(folder.path(), &format!("{options} --limit 5")).exits(0);
        assert!(!again.stderr.contains("a copy"), "{}", again.stderr);
    }
}

#[test]
fn logs_that_were_saved_with_crlf_are_resumed_whole() {
    let folder = numbered_files();
    let path = |name| folder.path().join(name);
    let options = format!(
        "{EVERY_BRIGHT_PIXEL} --backend cpu --csv c.csv --jsonl c.jsonl --objects-csv o.csv --resume"
    );
    run(folder.path(), &format!("{options} --limit 3")).exits(0);
    let whole = fs::read_to_string(path("c.csv")).unwrap();
    fs::write(path("c.csv"), whole.replace('\n', "\r")).unwrap();
    refused_without_change(folder.path(), &options).says("its lines end in CR");
    fs::write(path("c.csv"), whole).unwrap();
    for name in ["c.csv", "c.jsonl", "o.csv"] {
        let text = fs::read_to_string(path(name)).unwrap().replace('\n', "\r\n");
        fs::write(path(name), format!("\u{feff}{text}")).unwrap();
    }
    run(folder.path(), &format!("{options} --limit 5")).exits(0).says("resuming after frame 2");
    assert_eq!(Table::read(path("c.csv")).numbers("pixels"), [1, 2, 3, 4, 5]);
    for (name, lines) in [("c.csv", 6), ("c.jsonl", 5), ("o.csv", 6)] {
        assert_eq!(fs::read_to_string(path(name)).unwrap().lines().count(), lines, "{name}");
    }
}

#[test]
fn advice_on_a_log_that_has_moved_keeps_it() {
    let folder = numbered_files();
    let folder = folder.path();
    let rename = |from, to| fs::rename(folder.join(from), folder.join(to)).unwrap();
    let resume = |log: &str| {
        format!("{EVERY_BRIGHT_PIXEL} --backend cpu --resume --objects-csv o.csv --csv {log}")
    };
    run(folder, &resume("c.csv --limit 3")).exits(0);
    rename("c.csv", "d.csv");
    refused_without_change(folder, &resume("c.csv")).says("c.csv is missing. Put it back");
    refused_without_change(folder, &resume("d.csv"))
        .says("put the run's settings back as d.run.toml");
    fs::create_dir(folder.join("moved")).unwrap();
    rename("d.csv", "moved/d.csv");
    rename("c.run.toml", "moved/d.run.toml");
    refused_without_change(folder, &resume("moved/d.csv")).says("move it along with the log");
    rename("o.csv", "moved/o.csv");
    run(folder, &resume("moved/d.csv").replace("o.csv", "moved/o.csv"))
        .exits(0)
        .says("after frame 2");
}

#[test]
fn the_log_says_why_a_frame_is_bad() {
    let folder = numbered_files();
    fs::write(folder.path().join("in/2.pgm"), "P5").unwrap();
    let options = format!("{EVERY_BRIGHT_PIXEL} --backend cpu --limit 3");
    let log = run(folder.path(), &format!("{options} --no-objects --csv - --jsonl c.jsonl"))
        .exits(3)
        .log();
    let problems = log.text("problem");
    assert!(problems[0].is_empty() && problems[1].starts_with("in/2.pgm: this is not an image"));
    let lines = fs::read_to_string(folder.path().join("c.jsonl")).unwrap();
    let row: serde_json::Value = serde_json::from_str(lines.lines().nth(1).unwrap()).unwrap();
    assert_eq!(with_slashes(row["problem"].as_str().unwrap()), problems[1]);
}
