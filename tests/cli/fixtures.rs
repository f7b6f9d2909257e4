//! The files of each release, which every later one must open.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::common::{Table, read_json, run, subcommand};
use crate::report::Page;

fn copy_of_fixtures(release: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(release);
    for file in fs::read_dir(kept).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    folder
}

/// Later versions may add columns.
#[track_caller]
fn assert_holds(new: &Table, kept: &Table, but: &[&str]) {
    for column in kept.header.iter().filter(|column| !but.contains(&column.as_str())) {
        assert_eq!(new.text(column), kept.text(column), "{column}");
    }
}

#[test]
fn the_run_file_repeats_the_run_and_the_recording_replays_it() {
    let folder = copy_of_fixtures("0.1");
    let read = |name| Table::read(folder.path().join(name));
    for (source, differs) in [("", ""), ("frames.tif", "source")] {
        let args = format!("-p counts.run.toml {source} --objects-csv again.csv --overwrite");
        let log = run(folder.path(), &args).exits(0).log();
        assert_holds(&log, &read("counts.csv"), &["utc", "latency_us", differs]);
        assert_holds(&read("again.csv"), &read("objects.csv"), &[differs]);
    }
}

#[test]
fn the_run_is_resumed() {
    let folder = copy_of_fixtures("0.1");
    let read = |name| Table::read(folder.path().join(name));
    let outputs = "--csv counts.csv --jsonl counts.jsonl --objects-csv objects.csv";
    let header = read("counts.csv").header;
    run(folder.path(), &format!("-p counts.run.toml --limit 6 {outputs} --resume"))
        .exits(0)
        .says("resuming after frame 3");
    assert_eq!(read("counts.csv").header, header);
    let whole = run(folder.path(), "-p counts.run.toml --limit 6 --objects-csv whole.csv").log();
    assert_holds(&whole, &read("counts.csv"), &["utc", "latency_us"]);
    assert_holds(&read("whole.csv"), &read("objects.csv"), &[]);
    assert_eq!(read_json(folder.path().join("counts.run.json"))["frames"]["ok"], 6);
}

#[test]
fn the_run_is_reported() {
    let folder = copy_of_fixtures("0.1");
    for log in ["counts.csv", "counts.jsonl"] {
        let page = Page::of(folder.path(), log);
        assert_eq!(page.row("ok"), ["4", "100%"]);
        assert_eq!(page.row("objects_large"), ["2", "2", "2", "8", "2"]);
        assert_eq!(page.row("large")[..4], ["8", "177", "201", "225"]);
        page.shows("[region.left]");
        page.shows("<dt>Source</dt>\n<dd>demo</dd>");
    }
}

#[test]
fn a_run_with_revisions_is_repeated_replayed_and_reported() {
    let folder = copy_of_fixtures("0.1");
    let kept = Table::read(folder.path().join("tuned.csv"));
    assert_eq!(kept.numbers("settings"), [0, 1, 1, 2]);
    for source in ["", "frames.tif"] {
        let log = run(folder.path(), &format!("-p tuned.run.toml {source}")).exits(0).log();
        assert_holds(&log, &kept, &["utc", "latency_us", "source"]);
    }
    let page = Page::of(folder.path(), "tuned.csv");
    assert_eq!(page.row("1"), ["1", "min-size = 20, threshold = 180.0"]);
    assert_eq!(page.row("2"), ["3", "threshold = 200.0, no min-size"]);
    page.shows("where a revision of the settings began");
}

const CLOCKS: [&str; 2] = ["utc", "latency_us"];

#[test]
fn a_tracked_run_is_repeated_resumed_and_reported() {
    ["0.2", "0.3"].into_iter().for_each(repeat_resume_and_report_tracks);
}

fn repeat_resume_and_report_tracks(release: &str) {
    let folder = copy_of_fixtures(release);
    let read = |name: &str| Table::read(folder.path().join(name));
    let again = "--objects-csv again-objects.csv --tracks-csv again-tracks.csv --overwrite";
    for (source, differs) in [("", ""), ("frames.tif", "source")] {
        let log =
            run(folder.path(), &format!("-p counts.run.toml {source} {again}")).exits(0).log();
        assert_holds(&log, &read("counts.csv"), &["utc", "latency_us", differs]);
        for name in ["objects.csv", "tracks.csv"] {
            assert_holds(&read(&format!("again-{name}")), &read(name), &[differs]);
        }
    }
    for log in ["counts.csv", "counts.jsonl"] {
        let page = Page::of(folder.path(), log);
        assert_eq!((page.row("ok")[0], page.row("Mean speed (µm/min)").len()), ("4", 5));
        assert!(!page.0.contains("Note:"));
        assert_eq!(
            subcommand(folder.path(), "summarize", log).exits(0).log().numbers("frames"),
            [4]
        );
    }

    let outputs =
        "--csv counts.csv --jsonl counts.jsonl --objects-csv objects.csv --tracks-csv tracks.csv";
    run(folder.path(), &format!("-p counts.run.toml --limit 6 {outputs} --resume"))
        .exits(0)
        .says("resuming after frame 3");
    let whole = run(folder.path(), &format!("-p counts.run.toml --limit 6 {again}")).exits(0).log();
    assert_holds(&whole, &read("counts.csv"), &CLOCKS);
    for name in ["objects.csv", "tracks.csv"] {
        assert_holds(&read(&format!("again-{name}")), &read(name), &[]);
    }
}

#[test]
fn what_the_view_taught_and_downloaded_counts_as_it_did() {
    let folder = copy_of_fixtures("0.2");
    let log = |args: &str| run(folder.path(), args).exits(0).log();
    let kept = Table::read(folder.path().join("tuned.csv"));
    assert_eq!(kept.numbers("settings"), [0, 1, 1, 1]);
    assert_holds(&log("-p tuned.run.toml --fps 1000"), &kept, &["utc", "latency_us", "time_s"]);
    for rule in ["-p pipeline.toml", "--colors tuned.run.colors1.csv --tolerance 6"] {
        assert_eq!(
            log(&format!("frames.tif --fps 1000 {rule}")).numbers("pixels")[1..],
            kept.numbers("pixels")[1..]
        );
    }
}

#[test]
fn a_models_run_and_its_label_images_give_its_objects() {
    let folder = copy_of_fixtures("0.2");
    let kept = Table::read(folder.path().join("model.csv"));
    let repeated = run(folder.path(), "-p model.run.toml").exits(0).says("uses the new one");
    assert_eq!(repeated.log().numbers("objects"), kept.numbers("objects"));
    run(folder.path(), "-p model.run.toml --csv model.csv --limit 2 --resume")
        .exits(2)
        .says("Count all frames again with --overwrite");
    let labelled =
        run(folder.path(), "frames.tif --limit 1 --labels labels_000000.tif").exits(0).log();
    assert_eq!(labelled.numbers("objects"), kept.numbers("objects"));
}

#[test]
fn a_taught_model_counts_as_it_did_and_its_marks_teach_again() {
    let folder = copy_of_fixtures("0.3");
    let kept = Table::read(folder.path().join("tuned.csv"));
    let log = |args: &str| {
        run(folder.path(), &format!("{args} --fps 1000 --limit {}", kept.rows.len())).exits(0).log()
    };
    assert_holds(&log("-p tuned.run.toml"), &kept, &["utc", "latency_us", "time_s"]);
    let first = kept.numbers("settings").iter().position(|&it| it == 1).unwrap();
    assert_eq!(log("-p pipeline.toml").numbers("pixels")[first..], kept.numbers("pixels")[first..]);

    // The marks name their image by the source that it came from.
    run(folder.path(), "demo --size 320x160 --limit 1 --record demo.tif").exits(0);
    fs::rename(folder.path().join("demo.tif"), folder.path().join("demo")).unwrap();
    let args = "./demo --points marks.csv --diameter 14 --steps 10 --out again.safetensors";
    subcommand(folder.path(), "teach", args).exits(0).says("Learnt from 9 marks");
}

/// A later built-in model may outline the objects differently.
#[test]
fn a_run_of_the_plain_command_is_repeated_and_its_objects_are_summarized() {
    let folder = copy_of_fixtures("0.3");
    let kept = Table::read(folder.path().join("model.csv")).numbers("objects");
    for args in ["-p model.run.toml", "frames.tif --limit 1 --labels labels_000000.tif"] {
        assert_eq!(run(folder.path(), args).exits(0).log().numbers("objects"), kept);
    }
    let summary = subcommand(folder.path(), "summarize", "model-objects.csv").exits(0).log();
    assert_eq!(summary.numbers("objects"), kept);
}
