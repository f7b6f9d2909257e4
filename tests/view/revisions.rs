use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::common::{Table, backends, read_json, run, write_gray};
use crate::page::view;
use crate::tuning::teach_red;

const SOURCE: &str = "demo --size 160x120 --loop";

/// Makes each change once the one before, from revision `first` on, has counted a frame.
fn run_with_changes(folder: &Path, args: &str, first: u64, changes: &[Value]) {
    let (run, page) = view(folder, &format!("{args} --fps 300"));
    page.await_frame("revision", first);
    for (change, revision) in changes.iter().zip(first + 1..) {
        page.command(change.clone());
        page.await_frame("revision", revision);
    }
    run.interrupt().exits(0);
}

fn set(key: &str, value: &str) -> Value {
    json!({ "do": "set", "class": 0, "key": key, "value": value })
}

/// The log, which its run file must give again.
#[track_caller]
fn repeated(folder: &Path, name: &str) -> Table {
    let log = Table::read(folder.join(format!("{name}.csv"))).without_clocks();
    let record = if log.header.contains(&"recorded".into()) { "--record again.tif" } else { "" };
    let args = format!("-p {name}.run.toml --limit {} {record}", log.rows.len());
    assert_eq!(run(folder, &args).exits(0).log().without_clocks(), log);
    log
}

#[test]
fn a_model_that_is_chosen_on_the_page_is_repeated_and_resumed() {
    let folder = tempdir().unwrap();
    let (folder, args) = (folder.path(), format!("{SOURCE} --csv a.csv --backend cpu"));
    run_with_changes(folder, &args, 0, &[set("model", "nuclei"), set("diameter", "20")]);
    run_with_changes(folder, &format!("{args} --resume"), 2, &[set("threshold", "100")]);
    assert_eq!(repeated(folder, "a").numbers("settings").last(), Some(&3));
    let run_file = std::fs::read_to_string(folder.join("a.run.toml")).unwrap();
    assert_eq!(run_file.matches("model-sha256").count(), 2, "{run_file}");
}

#[test]
fn every_row_has_the_counts_of_its_revision_and_the_run_file_repeats_them() {
    for backend in backends() {
        let folder = tempdir().unwrap();
        let folder = folder.path();
        let changes = [
            set("threshold", "180"),
            set("roi", "40,0,100,120"),
            teach_red(0),
            json!({ "do": "undo" }),
        ];
        let args = format!(
            "{SOURCE} --csv a.csv --when objects>4 --clips clips --backend {backend} --record a.tif --save images"
        );
        run_with_changes(folder, &args, 0, &changes);
        let log = repeated(folder, "a");

        let revisions = log.numbers("settings");
        assert!(revisions.is_sorted());
        let rules = [
            "",
            "--threshold 180 --channel g",
            "--threshold 180 --channel g --roi 40,0,100,120",
            "--colors a.run.colors1.csv --tolerance 20 --roi 40,0,100,120",
            "--threshold 180 --channel g --roi 40,0,100,120",
        ];
        let summary = read_json(folder.join("a.run.json"));
        for (revision, rule) in (0..).zip(rules) {
            let [first, end] =
                [0, 1].map(|more| revisions.partition_point(|&it| it < revision + more));
            let plain =
                run(folder, &format!("{SOURCE} {rule} --when objects>4 --limit {end}")).log();
            for column in ["pixels", "objects", "threshold", "event"] {
                assert_eq!(log.text(column)[first..end], plain.text(column)[first..], "{rule}");
            }
            let noted = &summary["settings"]["revision"][revision.to_string()]["first-frame"];
            assert!(first < end && (revision == 0 || *noted == first), "{summary}");
        }

        let end = log.rows.len();
        let overruled = run(folder, &format!("-p a.run.toml --limit {end} --min-size 9999"));
        assert_eq!(overruled.exits(0).log().numbers("objects"), vec![0; end]);
        run(folder, "-p a.run.toml --csv a.run.colors1.csv --overwrite").exits(2).says("inputs");
        std::fs::write(folder.join("a.run.colors1.csv"), "1,2,3\n").unwrap();
        run(folder, "-p a.run.toml").exits(2).says("revision 3").says("has changed");
    }
}

#[test]
fn a_resumed_run_goes_on_with_its_revisions() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let args = format!("{SOURCE} --csv a.csv --count-line x=80 --resume");
    run_with_changes(folder, &args, 0, &[teach_red(0), set("min-size", "300")]);
    let whole = repeated(folder, "a");

    // As after a crash that cost the log its last revision's rows, and one more.
    let kept = whole.numbers("settings").partition_point(|&revision| revision < 2) - 1;
    let text = std::fs::read_to_string(folder.join("a.csv")).unwrap();
    let cut = String::from_iter(text.split_inclusive('\n').take(kept + 1));
    std::fs::write(folder.join("a.csv"), cut).unwrap();
    run(folder, &format!("{args} --fps 300 --limit {}", whole.rows.len())).exits(0);
    assert_eq!(Table::read(folder.join("a.csv")).without_clocks(), whole);

    let green = json!({ "do": "teach", "class": 0, "colors": [0x20c030], "tolerance": 20 });
    run_with_changes(folder, &args, 2, &[green]);
    let limit = Table::read(folder.join("a.csv")).rows.len() + 5;
    run(folder, &format!("-p a.run.toml --csv a.csv --resume --limit {limit}")).exits(0);
    let longer = repeated(folder, "a");
    assert_eq!(longer.rows[..whole.rows.len()], whole.rows);
    assert_eq!(longer.numbers("settings").last(), Some(&3));
    let lists = [1, 2].map(|n| Table::read(folder.join(format!("a.run.colors{n}.csv"))).rows.len());
    assert_eq!(lists, [4, 5]);
}

#[test]
fn a_run_with_taught_colours_is_repeated_and_resumed_after_its_folder_has_moved() {
    let folder = tempdir().unwrap();
    let places = ["first", "second", "third"].map(|name| folder.path().join(name));
    std::fs::create_dir(&places[0]).unwrap();
    let args = format!("{SOURCE} --csv a.csv --backend cpu --resume");
    run_with_changes(&places[0], &args, 0, &[teach_red(0)]);

    // Resuming writes the run file again, so it moves twice.
    for pair in places.windows(2) {
        std::fs::rename(&pair[0], &pair[1]).unwrap();
        let limit = Table::read(pair[1].join("a.csv")).rows.len() + 2;
        run(&pair[1], &format!("{args} --fps 300 --limit {limit}")).exits(0);
        let log = repeated(&pair[1], "a");
        assert_eq!((log.rows.len(), log.numbers("settings").last()), (limit, Some(&1)));
    }
}

#[test]
fn a_log_keeps_its_columns_when_the_view_comes_or_goes() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    run(folder, "demo --limit 2 --csv plain.csv").exits(0);
    run(folder, "demo --csv plain.csv --resume --view=0").exits(2).says("begun without it");

    let (viewed, page) = view(folder, "demo --limit 2 --csv a.csv");
    page.await_state(|state| state["phase"] == "ended");
    viewed.interrupt().exits(0);
    run(folder, "demo --limit 4 --csv a.csv --resume").exits(0);
    assert_eq!(repeated(folder, "a").numbers("settings"), [0; 4]);
}

#[test]
fn a_change_by_hand_takes_the_place_of_the_revisions_to_come() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let pipeline = "[class.a]\nchannel = 'g'\n[class.b]\nchannel = 'r'\n\
                    [revision.1]\nfirst-frame = 2\n\
                    [revision.1.class.a]\nthreshold = 190\n[revision.1.class.b]\nthreshold = 150\n\
                    [revision.2]\nfirst-frame = 9999999\n\
                    [revision.2.class.a]\n[revision.2.class.b]\n";
    std::fs::write(folder.join("p.toml"), pipeline).unwrap();
    run_with_changes(
        folder,
        &format!("{SOURCE} -p p.toml --csv a.csv"),
        1,
        &[set("threshold", "77")],
    );
    let log = repeated(folder, "a");
    assert_eq!(log.numbers("settings")[..3], [0, 0, 1]);
    let last = |column| *log.numbers(column).last().unwrap();
    assert_eq!(["settings", "threshold_a", "threshold_b"].map(last), [2, 77, 150]);
    assert!(!std::fs::read_to_string(folder.join("a.run.toml")).unwrap().contains("9999999"));
}

#[test]
fn faulty_revisions_are_refused_before_the_run() {
    let folder = tempdir().unwrap();
    let faults = [
        ("[revision.2]\nfirst-frame = 1", "expected 1"),
        ("[revision.1]\nthreshold = 5", "`first-frame` from 0"),
        ("[revision.1]\nfirst-frame = 5\n[revision.2]\nfirst-frame = 4", "`first-frame` from 5"),
        ("[revision.1]\nfirst-frame = 5\ncsv = 'x'", "unknown key `csv`"),
        ("[revision.1]\nfirst-frame = 5\nroi = [0, 0, 9999, 9]", "revision 1: --roi"),
        ("[revision.1]\nfirst-frame = 5\n[revision.1.class.a]", "cannot change the classes"),
        ("[revision.1]\nfirst-frame = 5\ncontrol = { gain = 1 }", "for cameras"),
        ("revision = 3", "expected tables"),
    ];
    for (text, words) in faults {
        std::fs::write(folder.path().join("p.toml"), text).unwrap();
        assert_eq!(run(folder.path(), "demo -p p.toml").exits(2).says(words).stdout, "");
    }
}

#[test]
fn a_revision_need_not_suit_the_files_before_it() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("1.pgm"), (4, 4), |_, _| 9);
    write_gray(folder.path().join("2.pgm"), (8, 8), |_, _| 9);
    let pipeline =
        "threshold = 0\n[revision.1]\nfirst-frame = 1\nthreshold = 0\nroi = [0, 0, 6, 6]";
    std::fs::write(folder.path().join("p.toml"), pipeline).unwrap();
    assert_eq!(run(folder.path(), ". -p p.toml").exits(0).log().numbers("pixels"), [16, 36]);
}
