//! YUV and Bayer against values from `cv2.cvtColor` of OpenCV 5.1.

use crate::common;

/// The frames are the start of this.
const SAMPLES: [u8; 16] =
    [198, 126, 129, 107, 75, 251, 226, 251, 84, 246, 189, 223, 124, 28, 225, 135];

/// The colours of a frame that is four pixels wide, as `backend` converts them.
fn colors(backend: &str, format: &str, height: usize, frame: &[u8]) -> Vec<[u8; 3]> {
    let folder = tempfile::tempdir().unwrap();
    let planes = ["r", "g", "b"].map(|channel| {
        let args = format!(
            "--size 4x{height} --pixel-format {format} --backend {backend} --threshold 0 \
             --channel {channel} --save {channel} --save-steps plane"
        );
        crate::piped(folder.path(), &args, frame).exits(0);
        image::open(folder.path().join(channel).join("plane_000000.png"))
            .unwrap()
            .into_luma8()
            .into_raw()
    });
    (0..4 * height).map(|at| planes.each_ref().map(|plane| plane[at])).collect()
}

#[test]
fn yuv_is_within_one_level_of_opencv() {
    #[rustfmt::skip]
    let cases = [
        ("yuyv", 16, [[178, 230, 208], [98, 149, 127], [255, 0, 255], [255, 96, 255],
                      [231, 0, 255], [255, 78, 255], [137, 159, 0], [254, 255, 41]]),
        ("uyvy", 16, [[130, 100, 255], [108, 78, 247], [255, 215, 167], [255, 215, 167],
                      [255, 235, 179], [255, 209, 152], [169, 0, 6], [255, 61, 130]]),
        ("nv12", 12, [[255, 133, 123], [255, 49, 39], [255, 30, 255], [255, 5, 229],
                      [255, 0, 0], [255, 195, 185], [255, 143, 255], [255, 172, 255]]),
    ];
    for backend in common::backends() {
        for (format, len, opencv) in cases {
            let ours = colors(backend, format, 2, &SAMPLES[..len]);
            let mut levels = ours.as_flattened().iter().zip(opencv.as_flattened());
            assert!(levels.all(|(a, b)| a.abs_diff(*b) <= 1), "{format} on {backend}: {ours:?}");
        }
    }
}

#[test]
fn planes_of_chroma_give_the_colours_of_nv12() {
    let (luma, [u0, v0, u1, v1]) = (&SAMPLES[..8], SAMPLES[8..12].try_into().unwrap());
    for backend in common::backends() {
        let expected = colors(backend, "nv12", 2, &SAMPLES[..12]);
        for (format, chroma) in
            [("yuv420p", [u0, u1, v0, v1]), ("YU12", [u0, u1, v0, v1]), ("yv12", [v0, v1, u0, u1])]
        {
            assert_eq!(colors(backend, format, 2, &[luma, &chroma].concat()), expected, "{format}");
        }
    }
}

#[test]
fn luma_below_black_counts_as_black() {
    for backend in common::backends() {
        let ours = colors(backend, "yuyv", 1, &[0, 128, 16, 200, 15, 128, 16, 200]);
        assert_eq!(ours, [[115, 0, 0]; 4], "{backend}");
    }
}

#[test]
fn bayer_equals_opencv_away_from_the_border() {
    // OpenCV calls these orders BayerBG, BayerGB, BayerGR and BayerRG.
    let cases = [
        ("rggb", [[150, 168, 251], [159, 226, 251], [137, 246, 140], [189, 230, 166]]),
        ("grbg", [[186, 251, 151], [176, 205, 226], [246, 138, 163], [235, 189, 226]]),
        ("gbrg", [[151, 251, 186], [226, 205, 176], [163, 138, 246], [226, 189, 235]]),
        ("bggr", [[251, 168, 150], [251, 226, 159], [140, 246, 137], [166, 230, 189]]),
    ];
    for backend in common::backends() {
        for (order, opencv) in cases {
            let ours = colors(backend, &format!("bayer-{order}8"), 4, &SAMPLES);
            assert_eq!([5, 6, 9, 10].map(|at| ours[at]), opencv, "{order} on {backend}");
        }
    }
}

#[test]
fn packed_pixels_are_unpacked_as_genicam_lays_them_out() {
    use tiff::decoder::{Decoder, DecodingResult};
    let cases: [(_, &[u8], _); 3] = [
        ("gray10p", &[0x23, 0x15, 0x7d, 0x36, 0xe2], [0x123, 0x345, 0x367, 0x388]),
        ("gray12p", &[0xbc, 0x3a, 0x12, 0x01, 0xe0, 0xff], [0xabc, 0x123, 0x001, 0xffe]),
        ("gray12packed", &[0xab, 0x3c, 0x12, 0x00, 0xe1, 0xff], [0xabc, 0x123, 0x001, 0xffe]),
    ];
    for backend in common::backends() {
        for (format, row, values) in cases {
            // The second row is at an odd byte in gray10p. A stack's maximum is that of the values.
            for options in ["", "--volume=2 --project max"] {
                let folder = tempfile::tempdir().unwrap();
                let save = "--threshold 0 --save-steps plane --verify --save";
                let args = format!(
                    "--size 4x3 --pixel-format {format} --backend {backend} {options} \
                     --record a.tif {save} piped"
                );
                let stream = [row.repeat(3), vec![0; 3 * row.len()]].concat();
                crate::piped(folder.path(), &args, &stream).exits(0);
                common::run(folder.path(), &format!("a.tif {save} replayed")).exits(0);
                for saved in ["piped", "replayed"] {
                    let files = std::fs::read_dir(folder.path().join(saved)).unwrap();
                    let first =
                        std::fs::File::open(files.map(|it| it.unwrap().path()).min().unwrap());
                    let plane = Decoder::new(first.unwrap()).unwrap().read_image().unwrap();
                    assert!(
                        matches!(plane, DecodingResult::U16(it) if it == values.repeat(3)),
                        "{args}"
                    );
                }
            }
        }
    }
    let odd = crate::piped(".".as_ref(), "--size 6x2 --pixel-format gray10p", &[0; 15]);
    odd.exits(1).says("the width must divide by 4");
}
