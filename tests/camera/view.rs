use serde_json::json;

use crate::common::Table;
use crate::page::{eventually, view};
use crate::vivid::{Vivid, shell};

/// One bar of the eight at 320x180.
const BAR: u64 = 7200;

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn the_view_shows_classes_and_sets_controls_that_last() {
    let vivid = Vivid::new();
    let pipeline = "source = '/dev/video0'\nsize = '320x180'\npixel-format = 'rgb8'\nfps = 5\n\
                    [class.bright]\nthreshold = 128\nchannel = 'g'\n\
                    [class.green]\ncolors = 'green.csv'\n";
    std::fs::write(vivid.folder().join("p.toml"), pipeline).unwrap();
    let (mut run, page) = view(vivid.folder(), "-p p.toml --csv a.csv");
    let await_pixels = |expected: [u64; 2]| {
        let pixels =
            |facts: &serde_json::Value| [0, 1].map(|at| facts["classes"][at]["pixels"].clone());
        let is_counted = |facts: &serde_json::Value| !facts["revision"].is_null();
        eventually(|| {
            Some(page.frame()).filter(|it| pixels(&it.facts) == expected && is_counted(&it.facts))
        })
    };
    let bars = await_pixels([4 * BAR, BAR]);
    let overlay = [20, 140, 220].map(|x| bars.overlay_at(x, 90));
    assert_eq!(overlay, [[255, 110, 230, 80], [230, 159, 0, 80], [0; 4]]);
    page.command(json!({ "do": "teach", "class": 1, "colors": [0xff0000], "tolerance": 0 }));
    await_pixels([4 * BAR, 2 * BAR]);

    let controls = page.state()["controls"].take();
    let pattern =
        controls.as_array().unwrap().iter().find(|it| it["name"] == "test_pattern").unwrap();
    let white =
        &pattern["menu"].as_array().unwrap().iter().find(|it| it[1] == "100% White").unwrap()[0];
    page.refuses(json!({ "do": "control", "name": "test_pattern", "value": 999 }), "it takes");
    page.command(json!({ "do": "control", "name": "test_pattern", "value": white }));
    await_pixels([8 * BAR, 0]);

    // A camera that is plugged in again has forgotten its controls.
    shell("camera-unplug; camera-plug");
    run.await_words("back after");
    assert!(shell("v4l2-ctl -C test_pattern").contains(&format!("test_pattern: {white}")));
    assert!(page.state()["notices"].to_string().contains("unplugged"));
    run.interrupt().exits(0);
    let log = Table::read(vivid.folder().join("a.csv"));
    assert_eq!(log.numbers("settings").last(), Some(&2));

    shell("v4l2-ctl -c test_pattern=1");
    let limit = log.rows.len() + 1;
    vivid.run(&format!("-p p.toml --csv a.csv --resume --limit {limit}")).exits(0);
    let resumed = Table::read(vivid.folder().join("a.csv"));
    let last = |column| resumed.text(column)[limit - 1];
    assert_eq!(["settings", "pixels_bright", "pixels_green"].map(last), ["2", "57600", "0"]);
}
