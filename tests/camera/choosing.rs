use std::os::unix::process::CommandExt;

use crate::common::{self, Finished};
use crate::vivid::{BAR, SMALL, Vivid, shell};

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn cameras_are_listed_with_names_that_pick_them() {
    let vivid = Vivid::new();
    let listing = common::fluocount(vivid.folder(), ["cameras"]).exits(0).stdout;
    for words in [
        "/dev/video0: vivid (platform:vivid-000)",
        "stable name: camera:platform:vivid-001",
        "bayer-rggb12",
        "640x480 at 1, 2, 4, 5, 10, 12.5",
        "gain_automatic=1",
        "1 (100% Colorbar)",
        "/dev/video2: vivid (platform:vivid-002)",
    ] {
        assert!(listing.contains(words), "no {words:?} in:\n{listing}");
    }
    shell("mkdir -p /dev/v4l/by-id; ln -sf ../../video1 /dev/v4l/by-id/usb-Scope-video-index0");
    for name in
        ["camera:platform:vivid-001", "camera:scope", "/dev/v4l/by-id/usb-Scope-video-index0"]
    {
        let log = vivid.run(&format!("{name} --threshold 9 --limit 1")).exits(0).log();
        assert_eq!(log.text("source"), ["vivid (platform:vivid-001)"]);
    }
    shell("rm -r /dev/v4l");
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn each_reason_for_not_getting_a_camera_has_its_message() {
    let vivid = Vivid::new();
    vivid.run("/dev/video9").exits(1).says("/dev/video9: there is no such camera");
    vivid.run("camera:scope").exits(1).says("no such camera among vivid");
    vivid.run("camera:vivid").exits(2).says("several cameras");
    vivid.run("/dev/video0 --pixel-format mjpeg").exits(2).says("it has yuyv, uyvy");

    let mut holder = vivid.start(SMALL);
    holder.await_rows(1);
    vivid.run("/dev/video0 --control brightness=9").exits(1).says("the camera is busy");
    assert_eq!(shell("v4l2-ctl -C brightness").trim(), "brightness: 128");
    holder.interrupt().exits(0);

    // A copy, since the build folder may be closed to other users.
    let copy = vivid.folder().join("fluocount");
    std::fs::copy(env!("CARGO_BIN_EXE_fluocount"), &copy).unwrap();
    shell(&format!("chmod a+rx {}", vivid.folder().display()));
    for name in ["/dev/video0", "camera:vivid-000"] {
        let mut nobody = std::process::Command::new(&copy);
        nobody.uid(65_534).current_dir("/").args(["run", name, "--backend", "cpu"]);
        Finished::from(nobody.output().unwrap()).exits(1).says("`video` group");
    }
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn what_the_driver_granted_is_said_and_repeats_the_run() {
    let vivid = Vivid::new();
    let controls =
        "--control gain=999 --control gain_automatic=0 --control test_pattern=100%_Green";
    let args =
        format!("/dev/video0 --size 630x470 --fps 4.5 {controls} --colors green.csv --tolerance 2");
    let run = vivid.run(&format!("{args} --limit 1 --csv a.csv")).exits(0);
    let run = run
        .says("--size 630x470: it gives 640x480")
        .says("--fps 4.5: it gives 5")
        .says("gain to 255");
    assert!(!run.stderr.contains("automatic gain"), "{}", run.stderr);
    let kept = std::fs::read_to_string(vivid.folder().join("a.run.toml")).unwrap();
    for words in ["\"640x480\"", "\"yuyv\"", "fps = 5", "gain = 255", "test_pattern = 8"] {
        assert!(kept.contains(words), "no {words} in:\n{kept}");
    }
    shell("camera-unplug; camera-plug; v4l2-ctl -c osd_text_mode=2");
    assert_eq!(vivid.run("-p a.run.toml").exits(0).log().numbers("pixels"), [8 * BAR]);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn automatic_gain_and_saturation_are_warned_of() {
    let vivid = Vivid::new();
    vivid.run(&format!("{SMALL} --limit 1")).exits(0).says("gain_automatic=0").says("saturated");
    let dim = vivid.run(&format!("{SMALL} --limit 1 --control test_pattern=0")).exits(0);
    assert!(!dim.stderr.contains("saturated"), "{}", dim.stderr);
    vivid.run("/dev/video0 --control gain=5").exits(2).says("add --control gain_automatic=0");
}
