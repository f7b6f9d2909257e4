use crate::vivid::{BAR, Vivid, shell};

const VGA: &str = "/dev/video0 --size 640x480 --fps 5";

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn one_bar_is_green_in_rgb_and_yuv() {
    let vivid = Vivid::new();
    for format in ["rgb8", "bgr8", "rgba8", "bgra8", "yuyv", "uyvy", "nv12", "yuv420p", "yv12"] {
        let tolerance = if format.contains('g') { 0 } else { 2 };
        let args =
            format!("{VGA} --pixel-format {format} --colors green.csv --tolerance {tolerance}");
        assert_eq!(vivid.pixels(&args), BAR, "{format}");
    }
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn red_and_blue_are_not_swapped() {
    let vivid = Vivid::new();
    for format in ["rgb8", "bgr8", "rgba8", "bgra8", "yuyv", "uyvy", "nv12", "yuv420p", "yv12"] {
        // The left quarter is white and yellow.
        let args =
            format!("{VGA} --pixel-format {format} --roi 0,0,160,480 --threshold 128 --channel b");
        assert_eq!(vivid.pixels(&args), BAR, "{format}");
    }
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn grey_keeps_its_depth() {
    let vivid = Vivid::new();
    for bits in [8, 10, 12, 16] {
        // White and yellow are the bars above four fifths of the range.
        let args = format!("{VGA} --pixel-format gray{bits} --threshold {}", 200 << (bits - 8));
        assert_eq!(vivid.pixels(&args), 2 * BAR, "{bits} bits");
    }
}

/// Interpolation mixes magenta into the green bar's last column. It mixes cyan's blue into the
/// first column too, in the orders that have their blue samples in odd columns.
#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn bayer_mosaics_have_their_order() {
    let vivid = Vivid::new();
    for (order, columns) in [("rggb", 78), ("gbrg", 78), ("grbg", 79), ("bggr", 79)] {
        for bits in [8, 10, 12, 16] {
            let args = format!("{VGA} --pixel-format bayer-{order}{bits} --colors green.csv");
            assert_eq!(vivid.pixels(&args), columns * 480, "{order}{bits}");
        }
    }
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn the_drivers_encoding_and_range_are_honoured() {
    let vivid = Vivid::new();
    // Bars at 75% show a wrong matrix, which clipping can hide in pure colours. The driver
    // rounds its samples down, which leaves them up to three levels dark.
    std::fs::write(vivid.folder().join("dim.csv"), "0,191,0\n191,0,0\n").unwrap();
    for (controls, words) in [
        ("y_cbcr_encoding=1,quantization=1", "BT.601, full range"),
        ("y_cbcr_encoding=2,quantization=2", "BT.709, limited range"),
        ("y_cbcr_encoding=8,quantization=0", "SMPTE 240M, limited range"),
        ("y_cbcr_encoding=0,colorspace=4", "BT.2020, limited range"),
    ] {
        let args =
            format!("{VGA} --control test_pattern=0,{controls} --colors dim.csv --tolerance 3");
        let run = vivid.run(&format!("{args} --limit 1")).exits(0).says(words);
        assert_eq!(run.log().numbers("pixels"), [2 * BAR], "{words}");
    }
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn padded_rows_are_honoured_and_not_carried_into_another_format() {
    let vivid = Vivid::new();
    let green = "/dev/video0 --colors green.csv --tolerance 2 --limit 1";
    for (code, stride) in [("RGB3", 2000), ("NV12", 704), ("YU12", 704), ("YUYV", 1408)] {
        shell(&format!(
            "v4l2-ctl -v width=640,height=480,pixelformat={code},bytesperline={stride}"
        ));
        let run = vivid.run(green).exits(0).says(&format!("in rows of {stride} bytes"));
        assert_eq!(run.log().numbers("pixels"), [BAR], "{code}");
    }
    let run = vivid.run(&format!("{green} --pixel-format nv12")).exits(0);
    assert!(!run.stderr.contains("in rows of"), "{}", run.stderr);
    assert_eq!(run.log().numbers("pixels"), [BAR]);
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn an_odd_width_gets_a_format_that_can_have_it_or_the_next_even_one() {
    let vivid = Vivid::new();
    let grabber = "/dev/video1 --size 641x480 --threshold 128 --limit 1";
    vivid.run(&format!("{grabber} --pixel-format yuyv")).exits(0).says("it gives 642x480");
    vivid.run(grabber).exits(0).says("gives 641x480 rgb8");
}

#[test]
#[ignore = "needs the vivid camera: make test-camera"]
fn a_multi_planar_camera_gives_the_same_counts() {
    let vivid = Vivid::new();
    for format in ["rgb8", "yuyv", "nv12", "yuv420p"] {
        let args = format!(
            "/dev/video2 --size 640x480 --pixel-format {format} --colors green.csv --tolerance 2"
        );
        assert_eq!(vivid.pixels(&args), BAR, "{format}");
    }
}
