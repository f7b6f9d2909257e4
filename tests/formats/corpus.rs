//! Files that other programs wrote.

use crate::cases::check_cases;
use crate::common::{self, corpus};
use crate::{assert_has, info};

#[test]
fn every_formats_case_gives_its_pixels() {
    let Some(corpus) = corpus() else { return };
    check_cases(&corpus, |case| case["group"] == "formats");
}

#[test]
fn the_micro_manager_stack_comes_position_by_position() {
    let Some(corpus) = corpus() else { return };
    let stack = "timelapse/181003_multi_pos_time_course_1_MMStack.ome.tif";
    let log =
        common::run(&corpus, &format!("{stack} --threshold 9000 --backend cpu")).exits(0).log();
    assert_eq!(log.numbers("series"), [[0; 10], [1; 10]].concat());
    assert_eq!(log.text("series_name"), [["Pos0"; 10], ["Pos1"; 10]].concat());
    assert_eq!(log.numbers("t"), (0..10).chain(0..10).collect::<Vec<_>>());
    assert_eq!(log.text("source")[1], format!("{stack}#2"));
    let times = log.decimals("time_s");
    assert_eq!(times[..2], [0.0, 3.916]);
    assert!(times[..10].is_sorted() && times[10..].is_sorted() && times[10] < times[1]);
    let wanted = [
        "frames: 20 (2 series x 10 t x 1 z)",
        "channels: 1: 1 (Default)",
        "frame interval: 5 s",
        "pixel size: 5.2304 x 5.2304 µm",
    ];
    assert_has(&info(&corpus, stack), &wanted);
}

#[test]
fn the_h264_video_gives_each_frame_once() {
    let Some(corpus) = corpus().filter(|_| crate::video::has_ffmpeg()) else { return };
    let args = "timelapse/bulk-water.mov --threshold 100 --invert --backend cpu";
    let times = common::run(&corpus, args).exits(0).log().decimals("time_s");
    assert_eq!(times.len(), 480);
    for (time, frame) in times.into_iter().zip(0..) {
        assert!((time - f64::from(frame) * 1.001 / 24.0).abs() < 1e-5, "{frame}: {time}");
    }
}
