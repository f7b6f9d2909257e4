//! Aravis's two simulated cameras. Their pixels are `(x + y + frame id) % 255`, times
//! `1 + log10(exposure / 10 ms)`.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::common::process::Process;
use crate::common::{self, Finished, Table};
use crate::running::Running;

const COUNT: &str = "--backend cpu --threshold 127 --open none";

/// `None`, with a note, where Aravis is missing.
fn fake(folder: &Path, args: &str) -> Option<Finished> {
    let run = Running::start(folder, &format!("genicam:Fake_1 {COUNT} {args}")).finish();
    if run.stderr.contains("need Aravis") {
        common::skip("Aravis is missing");
        return None;
    }
    Some(run)
}

#[test]
fn what_is_asked_is_set_read_back_recorded_and_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let args = "--size 255x3 --fps 50 --pixel-format gray8 --control exposure_time=5000.4 \
                --control GainRaw=0 --control TestRegister=7 --limit 4 --on-overload wait";
    let Some(run) = fake(folder.path(), &format!("{args} --csv a.csv --record a.tif")) else {
        return;
    };
    run.exits(0)
        .says("255x3 gray8 at 50 frames/s")
        .says("set ExposureTime to 5000, not 5000.4")
        .says("TestRegister=7");
    // At half the exposure, the 71 levels from 184 on pass the threshold.
    for source in ["-p a.run.toml", &format!("a.tif {COUNT}")] {
        let log = Running::start(folder.path(), source).finish().exits(0).log();
        assert_eq!(log.numbers("pixels"), [3 * 71; 4], "{source}");
    }
    let log = fake(folder.path(), "--size 255x3 --limit 2 --every 200ms").unwrap().exits(0).log();
    assert_eq!((log.text("pixels")[0], log.rows.len()), ("381", 2));
}

#[test]
fn mistakes_are_named() {
    for (args, words) in [
        ("--control ExposureTme=5", "did you mean `ExposureTime`?"),
        ("--control ExposureTime=long", "it takes 10 to 10000000"),
        ("--control TriggerMode=Maybe", "0 (Off), 1 (On)"),
        ("--control SensorWidth=9", "can only be read"),
        ("--control TriggerSelector=0,TriggerMode=On --control TriggerSelector=1", "given twice"),
        ("--pixel-format yuyv", "it has gray8"),
    ] {
        let Some(run) = fake(Path::new("."), args) else { return };
        run.exits(2).says(words);
    }
}

#[test]
fn frame_ids_wrap_without_a_lost_row() {
    let args = "--size 100x1 --fps 500 --limit 600 --on-overload wait";
    let Some(run) = fake(Path::new("."), args) else { return };
    let log = run.exits(0).log();
    assert_eq!(log.text("status"), ["ok"; 600]);
    assert_rows_follow_the_ids(&log);
}

/// Frames 255 apart look the same, so a row too many or too few would put them out of step.
fn assert_rows_follow_the_ids(log: &Table) {
    let mut seen = HashMap::new();
    for (row, pixels) in log.text("pixels").into_iter().enumerate().filter(|it| !it.1.is_empty()) {
        assert_eq!(*seen.entry(row % 255).or_insert(pixels), pixels, "row {row}");
    }
    let times = log.text("time_s").into_iter().filter_map(|time| time.parse::<f64>().ok());
    assert!(times.is_sorted());
    assert!(seen.values().any(|&it| it == "0") && seen.values().any(|&it| it == "100"));
}

/// A simulated camera on the loopback address.
struct GigE {
    _process: Process,
}

impl GigE {
    fn start(lost_per_thousand: u32) -> Self {
        let interfaces = std::fs::read_to_string("/proc/net/route").unwrap();
        assert_eq!(interfaces.lines().skip(1).count(), 0, "run these tests with tests/camera/gige");
        let lost = lost_per_thousand.to_string();
        let mut command = Command::new("arv-fake-gv-camera-0.8");
        let camera =
            Self { _process: Process::start(command.args(["-i", "127.0.0.1", "-r", &lost])) };
        assert!((0..60).any(|_| listing().contains("GV01")), "it did not start");
        camera
    }

    /// Reads a register with GigE Vision's command READMEM, which the camera answers without
    /// taking it for its host's heartbeat.
    #[cfg(unix)]
    fn register(&self, address: u32) -> u32 {
        let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(crate::running::HANG)).unwrap();
        let request = [[0x42, 1, 0, 0x84], [0, 8, 0, 1], address.to_be_bytes(), [0, 0, 0, 4]];
        socket.send_to(request.as_flattened(), "127.0.0.1:3956").unwrap();
        let mut answer = [[0; 4]; 4];
        assert_eq!(socket.recv(answer.as_flattened_mut()).unwrap(), 16);
        u32::from_be_bytes(answer[3])
    }
}

fn listing() -> String {
    common::fluocount(Path::new("."), ["cameras", "--genicam"]).exits(0).stdout
}

fn gige(args: &str) -> Running {
    Running::start(Path::new("."), &format!("genicam:gv01 {COUNT} {args}"))
}

#[test]
#[ignore = "searches the network: tests/camera/gige"]
fn a_gige_camera_is_listed_and_each_frame_has_a_row_though_packets_are_lost() {
    let _camera = GigE::start(300);
    let listing = listing();
    for words in ["stable name: genicam:Aravis-Fake-GV01", "gray16", "ExposureTime=10000"] {
        assert!(listing.contains(words), "no {words:?} in:\n{listing}");
    }
    let log = gige("--size 100x1 --fps 200 --limit 1500").finish().exits(0).log();
    for status in ["ok", "bad", "lost"] {
        assert!(log.text("status").contains(&status), "no row is {status}");
    }
    assert_rows_follow_the_ids(&log);
}

#[test]
#[ignore = "searches the network: tests/camera/gige"]
fn a_gige_camera_that_is_switched_off_and_on_is_set_up_again() {
    let camera = GigE::start(0);
    // The exposure is not this run's own, as if the maker's program had set it.
    gige("--control ExposureTime=5000 --limit 1").finish().exits(0);
    let mut run = gige("--size 255x3");
    run.await_rows(2);
    drop(camera);
    let _camera = GigE::start(0);
    run.await_log(|log| log.text("status").windows(2).any(|pair| pair == ["lost", "ok"]));
    let log = run.interrupt().exits(0).says("back after").log();
    assert!(log.text("pixels").iter().all(|pixels| ["", "213"].contains(pixels)));
}

#[test]
#[ignore = "searches the network: tests/camera/gige"]
fn waiting_for_a_trigger_is_no_stall() {
    let _camera = GigE::start(0);
    let args = "--fps 10 --control TriggerSource=Software --control TriggerMode=On --duration 5s";
    let run = gige(args).finish().says("only when it is triggered");
    assert!(!run.stderr.contains("stalled") && !run.stdout.contains(",ok,"), "{}", run.stderr);
}

#[test]
#[cfg(unix)]
#[ignore = "searches the network: tests/camera/gige"]
fn a_triggered_camera_that_has_dropped_its_host_is_an_outage() {
    use rustix::process::Signal;

    use crate::common::process::wait_until;

    const IS_ACQUIRING: u32 = 0x124;
    const HOST_PRIVILEGE: u32 = 0xa00;
    let camera = GigE::start(0);
    let mut run = gige("--control TriggerSource=Software --control TriggerMode=On");
    run.await_words("only when it is triggered");
    wait_until(|| camera.register(IS_ACQUIRING) != 0);
    assert_ne!(camera.register(HOST_PRIVILEGE), 0);
    // The camera waits for three seconds to hear from its host.
    run.signal(Signal::STOP);
    wait_until(|| camera.register(HOST_PRIVILEGE) == 0);
    run.signal(Signal::CONT);
    run.await_words("dropped the connection");
    assert_eq!(run.interrupt().log().text("status"), ["lost"]);
}
