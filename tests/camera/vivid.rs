//! The virtual cameras of `tests/with-camera`.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{self, Finished, Table};
use crate::running::Running;

/// The pixels in each of the eight bars at 640x480. From the left they are white, yellow, cyan,
/// green, magenta, red, blue and black.
pub const BAR: u64 = 38_400;

/// The four bars that have green in them, in frames that are small enough for a slow machine.
pub const SMALL: &str =
    "/dev/video0 --size 320x180 --pixel-format rgb8 --threshold 128 --channel g";
pub const SMALL_COUNT: &str = "28800";

/// Freshly plugged cameras that show pure colour bars, and a folder with the list `green.csv`.
pub struct Vivid(TempDir);

impl Vivid {
    pub fn new() -> Self {
        // This fails where the test before has left them unplugged.
        Command::new("camera-unplug").output().expect("run these tests with tests/camera/run");
        shell(
            "camera-plug; for n in 0 1 2; do v4l2-ctl -d $n -c osd_text_mode=2,test_pattern=1; done",
        );
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("green.csv"), "0,255,0\n").unwrap();
        Self(folder)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn start(&self, args: &str) -> Running {
        Running::start(self.folder(), &format!("{args} --backend cpu"))
    }

    #[track_caller]
    pub fn run(&self, args: &str) -> Finished {
        self.start(args).finish()
    }

    /// The count of the first frame, which is the one that even a slow machine never loses.
    #[track_caller]
    pub fn pixels(&self, args: &str) -> u64 {
        self.run(&format!("{args} --limit 1")).exits(0).log().numbers("pixels")[0]
    }

    /// The run's `summary.json`, which must agree with its log.
    #[track_caller]
    pub fn summary_of(&self, log: &Table) -> serde_json::Value {
        let summary = common::read_json(self.folder().join("summary.json"));
        assert_eq!(log.numbers("frame"), (0..log.rows.len() as u64).collect::<Vec<_>>());
        assert_eq!(summary["frames"]["total"], log.rows.len());
        for status in ["ok", "lost", "dropped", "bad"] {
            assert_eq!(summary["frames"][status], rows_with(log, status), "{status}");
        }
        summary
    }
}

#[track_caller]
pub fn shell(script: &str) -> String {
    Finished::from(Command::new("sh").args(["-ec", script]).output().unwrap()).exits(0).stdout
}

pub fn rows_with(log: &Table, status: &str) -> usize {
    log.text("status").iter().filter(|&&its| its == status).count()
}

/// The `frame` and `time_s` of the counted rows of a run of [`SMALL`], whose counts must be right.
#[track_caller]
pub fn counted(log: &Table) -> Vec<(f64, f64)> {
    let [frames, times, statuses, pixels] =
        ["frame", "time_s", "status", "pixels"].map(|it| log.text(it));
    for (&status, pixels) in statuses.iter().zip(pixels) {
        assert_eq!(pixels, if status == "ok" { SMALL_COUNT } else { "" });
    }
    let rows = (0..statuses.len()).filter(|&row| statuses[row] == "ok");
    rows.map(|row| (frames[row].parse().unwrap(), times[row].parse().unwrap())).collect()
}
