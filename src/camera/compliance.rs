//! What every camera must do. The suite runs over the simulated camera and over all that are
//! plugged in. `tests/camera/run` runs it where some are.

use std::io::Write;
use std::time::Duration;

use super::acquisition::Acquisition;
use super::connection::Host;
use super::contract::{Camera, ControlKind, Delivery, Mode};
use super::discovery::{Attached, Family, ThisMachine};
use super::simulated::Rig;
use crate::capture::{Feed, scratch_pool};
use crate::error::ErrorKind;
use crate::frame::Layout;
use crate::notice::Notices;
use crate::settings::{Settings, StreamFormat};

#[test]
fn the_simulated_camera_complies() {
    check(Rig::new());
}

#[test]
fn every_attached_camera_complies() {
    check_family(Family::V4l2, "FLUOCOUNT_NEEDS_CAMERA");
}

#[test]
fn the_fake_genicam_camera_complies() {
    check_family(Family::FakeGenICam, "CI");
}

#[test]
#[ignore = "searches the network: tests/camera/gige"]
fn every_genicam_camera_complies() {
    check_family(Family::GenICam, "FLUOCOUNT_NEEDS_CAMERA");
}

/// Finding none is a failure where the environment has the variable `needed_if`.
fn check_family(family: Family, needed_if: &str) {
    let attached = Attached::now(family).unwrap_or_default();
    let (neighbours, mut checked) = (attached.identities(), 0);
    for found in attached.cameras {
        // Reserving its buffers shows whether another program is using it.
        match (found.open)().and_then(|mut camera| camera.reserve()) {
            Ok(()) => check(ThisMachine {
                family,
                identity: found.identity,
                neighbours: neighbours.clone(),
            }),
            Err(why) => {
                skip(&format!("{}: {why}", found.address));
                continue;
            }
        }
        checked += 1;
    }
    if checked == 0 {
        assert!(std::env::var_os(needed_if).is_none(), "there is no camera");
        skip("no camera is plugged in");
    }
}

/// Writes past the harness's capture of output, so that it is seen.
fn skip(why: &str) {
    let _ = writeln!(std::io::stderr(), "SKIPPED the compliance of a camera: {why}");
}

fn check(mut host: impl Host + 'static) {
    // Each check opens the camera anew, and all but the first two leave a stream running.
    let checks = [
        modes_read_back,
        controls_read_back,
        frames_come_whole_and_in_order,
        |camera: &mut dyn Camera| _ = exchanged_frames(camera),
        an_empty_wait_is_no_fault,
    ];
    for check in checks {
        check(&mut *host.reopen().unwrap().expect("the camera is found again"));
    }
    a_run_gets_its_frames_and_stops(host);
}

fn modes_read_back(camera: &mut dyn Camera) {
    let before = camera.mode().unwrap();
    assert!(camera.formats().contains(&before.format));
    for format in camera.formats().into_iter().filter(|format| format.counted_as.is_some()) {
        let size = camera.sizes(&format).first().map_or(before.size, |sizes| *sizes.start());
        camera.set_mode(&format, size, 0).unwrap();
        let mode = camera.mode().unwrap();
        assert_eq!((&mode.format, mode.size), (&format, size));
        let rates = camera.rates(&format, size);
        assert!(rates.iter().all(|rates| 0.0 < *rates.start() && rates.start() <= rates.end()));
    }
    camera.set_mode(&before.format, before.size, before.row_stride).unwrap();
    assert_eq!(camera.mode().unwrap(), before);
}

fn controls_read_back(camera: &mut dyn Camera) {
    let controls = camera.controls();
    let mut numbers =
        controls.iter().filter(|it| it.kind == ControlKind::Integer && it.value.is_some());
    let Some(control) = numbers.find(|it| !(it.is_read_only || it.is_inactive || it.is_transient))
    else {
        return skip("it has no number to set");
    };
    for value in [*control.range.start()].into_iter().chain(control.value) {
        camera.set_control(control, value).unwrap();
        let held = camera.controls().into_iter().find(|it| it.id == control.id).unwrap();
        assert_eq!((held.name, held.value), (control.name.clone(), Some(value)));
    }
}

fn start(camera: &mut dyn Camera) {
    camera.reserve().unwrap();
    camera.start(&scratch_pool()).unwrap();
}

fn next_frame(camera: &mut dyn Camera) -> Delivery {
    camera.next_frame(Duration::from_secs(60)).unwrap().expect("a frame comes")
}

fn frames_come_whole_and_in_order(camera: &mut dyn Camera) {
    start(camera);
    let mode = camera.mode().unwrap();
    let least_bytes = match mode.format.counted_as {
        Some(StreamFormat::Raw(format)) => {
            Layout::new(mode.size.width, mode.size.height, format).unwrap().byte_len()
        }
        _ => 1,
    };
    let mut before = next_frame(camera);
    // More frames than a driver has buffers, so that those must be given back.
    for _ in 0..20 {
        let frame = next_frame(camera);
        assert!(frame.flaw.is_some() || camera.bytes().len() >= least_bytes);
        // A corrupt frame may have lost its number, and then repeats the one before.
        let least = u32::from(frame.flaw.is_none());
        assert!((least..1 << 31).contains(&frame.sequence.wrapping_sub(before.sequence)));
        assert!(frame.stamp >= before.stamp);
        before = frame;
    }
}

#[test]
fn genicam_frames_are_not_copied() {
    let Ok(attached) = Attached::now(Family::FakeGenICam) else {
        assert!(std::env::var_os("CI").is_none(), "there is no Aravis");
        return skip("there is no Aravis");
    };
    let fake = attached.cameras.into_iter().next().unwrap();
    assert_eq!(exchanged_frames(&mut *(fake.open)().unwrap()), 40);
}

/// Of 40 frames, how many came by an exchange. Each of those must lie where it was delivered.
fn exchanged_frames(camera: &mut dyn Camera) -> usize {
    start(camera);
    let Mode { format, size, .. } = camera.mode().unwrap();
    let Some(format) = format.counted_as.and_then(StreamFormat::raw) else { return 0 };
    let (layout, pool) = (Layout::new(size.width, size.height, format).unwrap(), scratch_pool());
    let mut exchanged = 0;
    for _ in 0..40 {
        next_frame(camera);
        let (place, pixels) = (camera.bytes().as_ptr(), camera.bytes().to_vec());
        let mut buffer = pool.lend().unwrap().buffer(layout.clone()).unwrap();
        if !camera.exchange(&mut buffer) {
            break;
        }
        assert!(buffer.bytes_mut().as_ptr() == place && pixels.starts_with(buffer.bytes_mut()));
        exchanged += 1;
    }
    exchanged
}

fn an_empty_wait_is_no_fault(camera: &mut dyn Camera) {
    start(camera);
    let mut waits = (0..10_000).map(|_| camera.next_frame(Duration::ZERO).unwrap());
    assert!(waits.any(|frame| frame.is_none()), "a wait of no time blocks until a frame comes");
    next_frame(camera);
}

fn a_run_gets_its_frames_and_stops(mut host: impl Host + 'static) {
    let (camera, feed) = (host.reopen().unwrap().unwrap(), Feed::detached(Notices::default()));
    let mut run = Acquisition::new(
        "camera".into(),
        Box::new(host),
        camera,
        &mut Settings::new(),
        &feed.notices,
    )
    .unwrap();
    let captures = (0..100).map(|_| run.next_capture(&feed).unwrap());
    let frames = captures.filter(|capture| capture.gap().is_none()).take(3);
    let times = Vec::from_iter(frames.map(|capture| {
        capture.content.into_frame(&feed.pool).unwrap();
        capture.origin.time_s.unwrap()
    }));
    assert!(times.len() == 3 && times.is_sorted(), "{times:?}");
    feed.stop.raise();
    assert_eq!(run.next_capture(&feed).err().map(|error| error.kind()), Some(ErrorKind::Stopped));
}
