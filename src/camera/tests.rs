use std::sync::Arc;

use parking_lot::Mutex;

use super::acquisition::Acquisition;
use super::contract::Encoding;
use super::simulated::{LARGE, Rig, SMALL, World, format_named};
use crate::capture::{Content, Feed};
use crate::error::{ErrorKind, Result};
use crate::frame::{Loan, Model, PixelFormat, YuvMatrix};
use crate::notice::Notices;
use crate::result::{Outage, Status};
use crate::settings::{Positive, Settings, StreamFormat};

type Script = fn(&mut World);

/// A simulated camera that is being read, and the log so far.
struct CameraRun {
    rig: Rig,
    camera: Acquisition,
    feed: Feed,
    settings: Settings,
    notices: Arc<Mutex<Vec<String>>>,
    /// A letter a row: `o`k, `l`ost or `b`ad.
    statuses: String,
    /// Of the rows that have one.
    times: Vec<f64>,
    outages: Vec<Outage>,
}

impl CameraRun {
    fn open(options: &str, prepare: impl FnOnce(&mut World)) -> Result<Self> {
        let (rig, mut settings) = (Rig::new(), Settings::new());
        prepare(&mut rig.world());
        for (key, text) in options.split(' ').filter_map(|option| option.split_once('=')) {
            settings.assign(key, text.as_ref())?;
        }
        let (sender, notices) = Notices::recorded();
        let camera = Acquisition::new(
            "cam".into(),
            Box::new(rig.clone()),
            rig.camera(),
            &mut settings,
            &sender,
        )?;
        let (feed, statuses) = (Feed::detached(sender), String::new());
        Ok(Self { rig, camera, feed, settings, notices, statuses, times: vec![], outages: vec![] })
    }

    fn of(options: &str, rows: usize, prepare: impl FnOnce(&mut World)) -> Self {
        let mut run = Self::open(options, prepare).unwrap();
        run.read(rows).unwrap();
        run
    }

    fn read(&mut self, rows: usize) -> Result<()> {
        while self.statuses.len() < rows {
            let capture = self.camera.next_capture(&self.feed)?;
            let count = capture.count() as usize;
            let status = match capture.content {
                Content::Frame(_) => Status::Ok,
                Content::Ticket(ticket) => {
                    ticket.read(Loan::unpooled()).map_or(Status::Bad, |_| Status::Ok)
                }
                Content::Gap(gap) => gap.status,
            };
            self.statuses += &status.as_str()[..1].repeat(count);
            self.times.extend(capture.origin.time_s.map(|time| (time * 1e3).round() / 1e3));
            self.outages.extend(capture.origin.outage.map(|outage| *outage));
        }
        Ok(())
    }

    fn times_said(&self, words: &str) -> usize {
        self.notices.lock().iter().filter(|notice| notice.contains(words)).count()
    }

    fn control_values(&self) -> Vec<i64> {
        self.rig.world().controls.iter().filter_map(|control| control.value).collect()
    }
}

fn refusal(options: &str) -> String {
    let error = CameraRun::open(options, |_| {}).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Settings, "{error}");
    error.to_string()
}

#[test]
fn compression_is_chosen_only_for_a_rate_that_needs_it() {
    let format = |options: &str| {
        CameraRun::of(options, 0, |_| {}).settings.live.pixel_format.unwrap().to_string()
    };
    assert_eq!(format(""), "yuyv");
    assert_eq!(format("size=8x4 fps=30"), "yuyv");
    assert_eq!(format("size=16x8 fps=10"), "yuyv");
    assert_eq!(format("size=16x8 fps=20"), "gray8");
    for use_of_color in ["colors=green.csv", "rule=g>r", "channel=g", "measure=r"] {
        assert_eq!(format(&format!("size=16x8 fps=20 {use_of_color}")), "mjpeg", "{use_of_color}");
    }
    assert_eq!(format("size=16x8 fps=20 rule=value>9"), format("size=16x8 fps=20"));
    assert_eq!(format("size=16x8 fps=30"), "mjpeg");
    assert_eq!(format("size=16x8 fps=60"), "mjpeg");
    assert!(refusal("pixel-format=rgb8").contains("it has mjpeg, yuyv, gray8"));
}

#[test]
fn what_was_granted_is_said_and_kept() {
    let run = CameraRun::of("pixel-format=gray8 size=15x9 fps=25 control=gain=500", 0, |_| {});
    assert_eq!(run.settings.live.size, Some(LARGE));
    assert_eq!(run.settings.source.fps, Some(Positive(20.0)));
    assert_eq!(run.settings.live.controls.as_ref().unwrap().0, [("gain".into(), "100".into())]);
    for words in ["--size 15x9: it gives 16x8", "--fps 25: it gives 20", "gain to 100, not 500"] {
        assert_eq!(run.times_said(words), 1, "{words}");
    }
}

#[test]
fn size_and_rate_are_limited_by_the_new_controls_and_not_by_the_old() {
    let granted = |options: &str| {
        let settings = CameraRun::of(options, 0, World::limit_mode).settings;
        (settings.live.size.unwrap(), settings.source.fps.unwrap().0)
    };
    assert_eq!(granted("size=16x8 fps=10"), (SMALL, 5.0));
    assert_eq!(granted("size=16x8 fps=10 control=binning=1"), (LARGE, 5.0));
    assert_eq!(granted("size=16x8 fps=10 control=shutter=20"), (SMALL, 10.0));
    assert_eq!(granted("size=16x8 fps=10 control=binning=1,shutter=20"), (LARGE, 10.0));
}

#[test]
fn a_stride_stays_with_its_own_format() {
    let padded = |world: &mut World| {
        (world.mode.format, world.mode.row_stride) = (format_named("gray8"), 64)
    };
    let stride = |options| CameraRun::of(options, 1, padded).camera.layout().unwrap().row_stride;
    assert_eq!([stride(""), stride("pixel-format=yuyv"), stride("size=16x8")], [64, 16, 16]);
}

#[test]
fn the_drivers_encoding_and_range_reach_the_layout() {
    let run = CameraRun::of("", 0, |it| {
        (it.mode.encoding, it.mode.is_full_range) = (Encoding::Bt709, true)
    });
    let Model::Yuv(chroma) = run.camera.layout().unwrap().model else { panic!("not YUV") };
    assert_eq!(chroma.matrix, YuvMatrix::new(0.2126, 0.0722, true));
    assert!(CameraRun::open("", |world| world.mode.encoding = Encoding::Other).is_err());
}

#[test]
fn the_users_range_outranks_the_drivers_also_after_an_unplug() {
    let run = CameraRun::of("yuv-range=full", 5, |world| world.unplugged = 0.25..9.0);
    let Model::Yuv(chroma) = run.camera.layout().unwrap().model else { panic!("not YUV") };
    assert_eq!((run.statuses.as_str(), chroma.matrix), ("ooloo", YuvMatrix::bt601(true)));
    assert_eq!((run.times_said("full range"), run.times_said("does nothing")), (1, 0));
    let run = CameraRun::of("yuv-range=full pixel-format=gray8", 0, |_| {});
    assert_eq!(run.times_said("--yuv-range does nothing"), 1);
}

#[test]
fn the_rate_that_the_camera_had_outlasts_setting_the_format() {
    let run = CameraRun::of("pixel-format=gray8", 3, |world| world.rate = 2.0);
    assert_eq!((run.settings.source.fps, run.times), (Some(Positive(2.0)), vec![0.0, 0.5, 1.0]));
}

#[test]
fn automatic_modes_are_warned_of_and_are_turned_off_first() {
    assert_eq!(CameraRun::of("", 0, |_| {}).times_said("off with --control auto_exposure=1"), 1);
    let run =
        CameraRun::of("control=exposure_time=70 control=Auto-Exposure=manual_mode", 0, |_| {});
    assert_eq!((run.control_values(), run.times_said("automatic")), (vec![10, 70, 1], 0));
}

#[test]
fn controls_that_cannot_be_set_are_told_why() {
    assert!(refusal("control=exposure=5").contains("`exposure_time` or `auto_exposure`"));
    assert!(refusal("control=gian=5").contains("did you mean `gain`?"));
    assert!(refusal("control=gain=high").contains("it takes 0 to 100"));
    assert!(refusal("control=auto_exposure=2").contains("1 (Manual Mode), 3 (Aperture Priority)"));
    assert!(refusal("control=exposure_time=5").contains("add --control auto_exposure=1"));
    let unmarked = CameraRun::open("control=exposure_time=5", |it| it.marks_inactive = false);
    assert!(unmarked.err().unwrap().to_string().ends_with("add --control auto_exposure=1"));
}

#[test]
fn every_frame_has_a_row_also_across_the_wrap() {
    let run = CameraRun::of("", 9, |world| {
        world.first_sequence = u32::MAX - 2;
        (world.dropped, world.flagged, world.short) = (vec![2, 3], vec![5], vec![7]);
    });
    assert_eq!(run.statuses, "oollobobo");
    assert_eq!(run.times, [0.0, 0.1, 0.4, 0.5, 0.6, 0.7, 0.8]);
}

#[test]
fn a_hundred_thousand_frames_with_faults_each_get_the_right_row() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut some = || Vec::from_iter((0..200).map(|_| rng.u32(1..99_999)));
    let (dropped, flagged, short) = (some(), some(), some());
    let status = |frame| match (
        dropped.contains(&frame),
        flagged.contains(&frame) || short.contains(&frame),
    ) {
        (true, _) => 'l',
        (_, true) => 'b',
        _ => 'o',
    };
    let expected = String::from_iter((0..100_000).map(status));
    let run = CameraRun::of("", 100_000, |world| {
        world.first_sequence = u32::MAX - 50_000;
        (world.dropped, world.flagged, world.short) = (dropped, flagged, short);
    });
    assert!(run.statuses == expected);
}

#[test]
fn mjpeg_that_does_not_decode_is_bad() {
    let run = CameraRun::of("pixel-format=mjpeg", 2, |_| {});
    assert_eq!(run.settings.live.pixel_format, Some(StreamFormat::Mjpeg));
    assert_eq!(run.statuses, "bb");
}

#[test]
fn without_stamps_the_time_of_arrival_stands_in() {
    let run = CameraRun::of("", 3, |world| world.has_stamps = false);
    assert_eq!((run.times_said("time of arrival"), run.times), (1, vec![0.0, 0.1, 0.2]));
}

#[test]
fn saturation_is_warned_of_once() {
    let mut run = CameraRun::of("pixel-format=gray8", 30, |_| {});
    assert_eq!(run.times_said("saturated"), 0);
    run.rig.world().level = 255;
    run.read(90).unwrap();
    assert_eq!(run.times_said("100% of the pixels are saturated"), 1);
}

#[test]
fn settling_discards_frames_after_each_opening() {
    let run =
        CameraRun::of("settle=1.95s", 5, |it| (it.flagged, it.unplugged) = (vec![3], 2.35..3.0));
    assert_eq!(run.statuses, "ooolo");
    assert!(run.times[3] > 2.9, "{:?}", run.times);
}

#[test]
fn a_time_lapse_does_not_drift() {
    let run = CameraRun::of("every=60s fps=7", 600, |world| world.frame_time = Some(0.1437));
    assert_eq!(run.statuses, "o".repeat(600));
    for (tick, time) in run.times.iter().enumerate() {
        assert!((-0.011..0.15).contains(&(time - 60.0 * tick as f64)), "tick {tick} at {time}");
    }
    assert_eq!(CameraRun::of("every=100ms", 500, |_| {}).statuses, "o".repeat(500));
    assert!(refusal("every=50ms").contains("raise --fps"));
}

#[test]
fn a_time_lapse_takes_the_next_frame_for_a_flawed_one_but_none_that_is_late() {
    let run = CameraRun::of("every=2s", 4, |it| {
        (it.flagged, it.dropped) = (vec![20], (39..55).collect())
    });
    assert_eq!((run.statuses.as_str(), run.times), ("oolo", vec![0.0, 2.1, 6.0]));
}

#[test]
fn an_outage_in_a_time_lapse_costs_only_the_ticks_in_it() {
    let run = CameraRun::of("every=60s", 5, |world| world.unplugged = 50.0..150.0);
    assert_eq!((run.statuses.as_str(), run.outages.len()), ("olloo", 1));
    assert!((run.times[1] - 180.0).abs() < 0.11, "{:?}", run.times);
    let run = CameraRun::of("every=60s", 3, |world| world.unplugged = 10.0..20.0);
    assert_eq!((run.statuses.as_str(), run.outages.len()), ("ooo", 1));
    let mut run =
        CameraRun::open("every=60s reconnect=1s", |world| world.unplugged = 10.0..20.0).unwrap();
    assert!(run.read(9).is_err());
    assert_eq!((run.statuses.as_str(), run.outages.len()), ("ol", 1));
}

#[test]
fn a_stall_is_one_outage_however_often_the_camera_is_reopened() {
    let run = CameraRun::of("", 6, |world| world.stalled = 0.35..100.0);
    assert_eq!(run.statuses, "oooloo");
    let [outage] = &run.outages[..] else { panic!("{:?}", run.outages) };
    assert!(outage.recovered && outage.cause.starts_with("stalled"), "{outage:?}");
    assert_eq!(outage.duration.as_secs(), 99);
    assert!(run.rig.world().streams > 2);
    assert_eq!((run.times_said("stalled"), run.times_said("back after")), (1, 1));
}

#[test]
fn long_exposures_are_no_stall() {
    let slow = |world: &mut World| world.frame_time = Some(40.0);
    assert_eq!(CameraRun::of("fps=0.025", 4, slow).statuses, "oooo");
    let exposure = "control=auto_exposure=1 control=exposure_time=400000";
    assert_eq!(CameraRun::of(exposure, 4, slow).statuses, "oooo");
    assert_eq!(CameraRun::of(&format!("{exposure} every=100s"), 4, slow).statuses, "oooo");
    // Where the driver does not tell, the pace is learnt in one outage.
    assert_eq!(CameraRun::of("", 6, slow).statuses, "looooo");
}

#[test]
fn a_replugged_camera_gets_its_format_and_all_its_controls_again() {
    let run = CameraRun::of("pixel-format=gray8 control=gain=33", 5, |world| {
        (world.controls[1].value, world.controls[2].value) = (Some(77), Some(1));
        world.unplugged = 0.25..3600.0;
    });
    assert_eq!((run.statuses.as_str(), run.outages[0].cause.as_str()), ("ooloo", "unplugged"));
    assert!(run.times[2] > 3599.0);
    assert_eq!(run.control_values(), [33, 77, 1]);
    assert_eq!(run.rig.world().mode.format.counted_as, Some(StreamFormat::Raw(PixelFormat::Gray8)));
}

#[test]
fn reconnect_bounds_the_wait_and_the_outage_still_gets_its_row() {
    let faults: [Script; 2] = [|it| it.unplugged = 0.25..1e9, |it| it.stalled = 0.25..1e9];
    for (fault, limit) in faults.into_iter().flat_map(|fault| [(fault, 0.0), (fault, 30.0)]) {
        let mut run = CameraRun::open(&format!("reconnect={limit}s"), fault).unwrap();
        let error = run.read(9).unwrap_err();
        assert_eq!((error.kind(), run.statuses.as_str()), (ErrorKind::Input, "ool"));
        assert!(error.to_string().contains("--reconnect") && !run.outages[0].recovered);
        assert!((limit..limit + 8.0).contains(&run.rig.world().now));
    }
}

#[test]
fn a_stop_ends_any_wait_at_once() {
    let waits: [(Script, &str); 3] = [
        (|it| it.rate = 0.01, ""),
        (|it| it.stalled = 0.25..1e9, "ool"),
        (|it| it.unplugged = 0.25..1e9, "ool"),
    ];
    for (wait, statuses) in waits {
        let mut run = CameraRun::open("", wait).unwrap();
        run.rig.world().stop = Some((20.0, run.feed.stop.clone()));
        assert_eq!(run.read(9).unwrap_err().kind(), ErrorKind::Stopped);
        assert_eq!(run.statuses, statuses);
        assert!(run.rig.world().now < 20.3);
    }
}
