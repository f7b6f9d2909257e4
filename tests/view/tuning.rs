use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::common::{Table, run, write_gray};
use crate::page::{Page, view};

/// A stroke over the red beads of the demo, from their rims to their middles.
pub fn teach_red(class: usize) -> Value {
    let colors = [140, 170, 200, 220].map(|red| red << 16 | 30 << 8 | 40);
    json!({ "do": "teach", "class": class, "colors": colors, "tolerance": 20 })
}

/// The row that the downloaded file gives for one frame, when it is used from another folder.
fn count_with_download(page: &Page, frame: u64) -> Table {
    let folder = tempdir().unwrap();
    let pipeline = folder.path().join("pipeline.toml");
    std::fs::write(&pipeline, page.get("pipeline.toml").body).unwrap();
    let args = format!("-p {} --frames {frame}.. --limit 1", pipeline.display());
    run(Path::new("/"), &args).exits(0).log()
}

#[test]
fn each_change_counts_as_its_option_does_and_can_be_undone() {
    let folder = tempdir().unwrap();
    let (_run, page) = view(folder.path(), "demo");
    let mut counts = vec![page.seek(40).facts["classes"].clone()];
    let mut args = "demo --frames 40..41 --threshold 100 --channel g".to_owned();
    let changes = [
        ("channel", "max"),
        ("threshold", "190"),
        ("open", "disk2"),
        ("min-size", "100"),
        ("max-size", "200"),
        ("roi", "100,50,400,300"),
        ("threshold", "otsu"),
    ];
    for (key, value) in changes {
        page.set(key, value);
        args += &format!(" --{key} {value}");
        let (shown, log) = (page.frame().facts["classes"].clone(), run(folder.path(), &args).log());
        for column in ["pixels", "objects"] {
            assert_eq!(shown[0][column], log.numbers(column)[0], "{args}");
        }
        assert_ne!(Some(&shown), counts.last(), "{key} changed nothing");
        counts.push(shown);
    }
    assert_eq!(counts[7][0]["pixels"], count_with_download(&page, 40).numbers("pixels")[0]);

    page.command(
        json!({ "do": "set", "class": 0, "key": "threshold", "value": "9", "amend": true }),
    );
    let set =
        |key: &str, value: &str| json!({ "do": "set", "class": 0, "key": key, "value": value });
    page.refuses(set("roi", "600,0,100,100"), "outside the frame");
    page.refuses(set("min-size", "300"), "more than “Greatest size”");
    page.refuses(set("threshold", "high"), "cannot be `high`: expected a number from 0 to 255");
    for earlier in counts.iter().rev().skip(1) {
        page.command(json!({ "do": "undo" }));
        assert_eq!(page.frame().facts["classes"], *earlier);
    }
    page.refuses(json!({ "do": "undo" }), "nothing to undo");
}

#[test]
fn a_drag_that_starts_where_the_threshold_is_has_an_undo_of_its_own() {
    let (_run, page) = view(Path::new("."), "demo");
    page.seek(0);
    page.set("min-size", "5");
    page.set("threshold", "100");
    for value in ["150", "188"] {
        page.command(
            json!({ "do": "set", "class": 0, "key": "threshold", "value": value, "amend": true }),
        );
    }
    page.command(json!({ "do": "undo" }));
    let options = page.state()["tuning"]["classes"][0]["options"].take();
    assert_eq!((&options["threshold"], &options["min-size"]), (&json!(100.0), &json!(5)));
}

#[test]
fn colours_are_taught_erased_and_downloaded_for_one_class_only() {
    let folder = tempdir().unwrap();
    let pipeline = "source = 'demo'\nthreshold = 100\nchannel = 'g'\n[class.green]\n[class.red]\n";
    std::fs::write(folder.path().join("p.toml"), pipeline).unwrap();
    let expected = run(folder.path(), "demo --limit 1 --threshold 100 --channel r").exits(0).log();
    let (_run, page) = view(folder.path(), "-p p.toml");
    let (green, red) = (page.seek(0).objects(0), expected.numbers("objects")[0]);
    let erase =
        |color: u32| json!({ "do": "erase", "class": 1, "colors": [color], "tolerance": 20 });
    page.refuses(erase(0), "no colour list");

    page.command(teach_red(1));
    assert_eq!([page.frame().objects(0), page.frame().objects(1)], [green, red]);
    page.command(json!({ "do": "teach", "class": 1, "colors": [0x101010], "tolerance": 20 }));
    assert!(page.frame().facts["classes"][1]["pixels"].as_u64() > Some(250_000));
    page.command(erase(0x041b09));
    page.refuses(erase(0x041b09), "nothing under the brush");
    let shown = page.frame();
    assert_eq!([shown.objects(0), shown.objects(1)], [green, red]);

    let log = count_with_download(&page, 0);
    assert_eq!([log.numbers("objects_green"), log.numbers("objects_red")], [[green], [red]]);
    assert_eq!(shown.facts["classes"][1]["pixels"], log.numbers("pixels_red")[0]);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1, "nothing is written");
}

#[test]
fn a_change_keeps_the_first_frame_as_the_reference() {
    let folder = tempdir().unwrap();
    let (_run, page) = view(folder.path(), "demo --size 160x120 --reference first");
    page.seek(50);
    page.set("threshold", "60");
    let args = "demo --size 160x120 --reference first --threshold 60 --channel g --limit 51";
    let pixels = run(folder.path(), args).exits(0).log().numbers("pixels")[50];
    assert_eq!(page.frame().facts["classes"][0]["pixels"], pixels);
    page.refuses(teach_red(0), "--reference");
}

#[test]
fn undo_passes_over_nothing_and_works_on_a_frame_that_the_settings_do_not_suit() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("1.pgm"), (40, 40), |x, _| 5 * x as u8);
    write_gray(folder.path().join("2.pgm"), (20, 20), |x, _| 5 * x as u8);
    let (_run, page) = view(folder.path(), ". --threshold 9");
    page.seek(0);
    page.set("roi", "0,0,30,30");
    page.set("roi", "0,0,10,10");
    for (value, amend) in [("50", false), ("9", true)] {
        page.command(
            json!({ "do": "set", "class": 0, "key": "threshold", "value": value, "amend": amend }),
        );
    }
    page.seek(1);
    page.command(json!({ "do": "undo" }));
    assert!(page.frame().facts["misfit"].as_str().unwrap().contains("“Region” 0,0,30,30 reaches"));
    page.await_state(|state| state["uncounted"] == json!([1, "bad"]));
    page.command(json!({ "do": "undo" }));
    let state = page.await_state(|state| state["uncounted"].is_null());
    assert_eq!((&state["tuning"]["can_undo"], &state["frames"]["bad"]), (&json!(false), &json!(0)));
}

#[test]
fn a_formula_and_what_a_model_replaces_come_back() {
    let (_run, page) =
        view(Path::new("."), "demo --size 160x120 --rule g>90&&g>r --split --open disk2");
    page.seek(0);
    let options = || page.state()["tuning"]["classes"][0]["options"].take();
    let first = options();
    page.set("model", "nuclei");
    page.set("channel", "g");
    page.set("earlier-rule", "rule");
    assert_eq!(options(), first);
    assert_eq!(page.state()["tuning"]["classes"][0]["set_aside"]["words"], json!(["“Channel” g"]));
}
