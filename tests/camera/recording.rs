use crate::common::Table;
use crate::vivid::{Vivid, rows_with};

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_recording_replays_with_the_same_counts_gaps_and_times() {
    let vivid = Vivid::new();
    for format in ["rgb8", "yuyv", "nv12", "gray12", "bayer-grbg8"] {
        // Noise gives each frame a count of its own.
        let camera = "/dev/video0 --size 320x180 --fps 15 --on-overload wait --limit 24 \
                      --control test_pattern=noise,horizontal_movement=6,percentage_of_dropped_buffers=40";
        let rule =
            format!("--threshold {} --open none", if format == "gray12" { 2048 } else { 128 });
        let live =
            vivid.run(&format!("{camera} --pixel-format {format} {rule} --record {format}.tif"));
        let live = live.exits(0).log();
        let replay = vivid.run(&format!("{format}.tif {rule}")).exits(0).log();

        let last_counted = live.text("status").iter().rposition(|&status| status == "ok").unwrap();
        assert!(replay.rows.len() > last_counted && rows_with(&replay, "lost") > 0, "{replay:?}");
        for column in ["frame", "status", "pixels", "time_s"] {
            assert_eq!(
                replay.text(column),
                live.text(column)[..replay.rows.len()],
                "{format}: {column}"
            );
        }
        let counts: std::collections::HashSet<_> = replay.text("pixels").into_iter().collect();
        assert!(counts.len() > 2, "{replay:?}");
    }
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn the_readmes_camera_command_finds_the_green_bar_and_its_run_file_counts_the_recording() {
    let (vivid, root) = (Vivid::new(), env!("CARGO_MANIFEST_DIR"));
    let readme = std::fs::read_to_string(format!("{root}/README.md")).unwrap();
    let (_, rest) = readme.split_once("fluocount run /dev/video0").unwrap();
    let options = rest.lines().next().unwrap();
    std::os::unix::fs::symlink(format!("{root}/pipelines"), vivid.folder().join("pipelines"))
        .unwrap();
    vivid.run(&format!("/dev/video0 {options} --limit 1 --record frames.tif")).exits(0);
    let live = Table::read(vivid.folder().join("counts.csv"));
    assert_eq!(live.numbers("objects"), [1]);
    let replay = vivid.run("-p counts.run.toml frames.tif").exits(0).log();
    assert_eq!(replay.numbers("pixels"), live.numbers("pixels"));
}
