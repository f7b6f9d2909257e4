use std::io::Write;
use std::path::Path;

use crate::common::{self, Finished};
use crate::running::Running;

const COUNT: &str = "--backend cpu --threshold 128 --open none";

fn count(args: &str, stream: &[u8]) -> Finished {
    crate::piped(Path::new("."), &format!("{COUNT} {args}"), stream)
}

/// `len` samples, of which the first `bright` are white.
fn samples(len: usize, bright: usize) -> Vec<u8> {
    (0..len).map(|at| if at < bright { 255 } else { 0 }).collect()
}

/// A baseline JPEG of 32x16 grey pixels, of whose eight blocks the first `bright` are light. Like a
/// camera's frames it has no Huffman tables, so the standard ones apply.
fn jpeg(bright: usize) -> Vec<u8> {
    let mut bits = String::new();
    let mut previous = 0;
    for block in 0..8 {
        // With every quantiser at 8, a flat block's one coefficient is its level less 128.
        let level: i32 = if block < bright { 100 } else { -100 };
        let step = level - std::mem::replace(&mut previous, level);
        bits += &match step {
            0 => "00".to_owned(),
            100 | -100 => format!("11110{:07b}", step.rem_euclid(127)),
            _ => format!("111110{:08b}", step.rem_euclid(255)),
        };
        bits += "1010";
    }
    bits += &"1".repeat(bits.len().wrapping_neg() % 8);
    let mut image =
        [&[0xff, 0xd8][..], b"\xff\xe0\0\x07AVI1\0", &[0xff, 0xdb, 0, 67, 0], &[8; 64]].concat();
    image.extend([0xff, 0xc0, 0, 11, 8, 0, 16, 0, 32, 1, 1, 0x11, 0]);
    image.extend([0xff, 0xda, 0, 8, 1, 1, 0, 0, 63, 0]);
    for at in (0..bits.len()).step_by(8) {
        let byte = u8::from_str_radix(&bits[at..at + 8], 2).unwrap();
        image.extend([byte].into_iter().chain((byte == 0xff).then_some(0)));
    }
    [image, vec![0xff, 0xd9]].concat()
}

#[test]
fn raw_frames_larger_than_a_pipe_are_counted_in_order() {
    let stream: Vec<_> = (0..5).flat_map(|frame| samples(1501 * 1000, 7 * frame)).collect();
    let log = count("--size 1501x1000 --pixel-format gray8 --frame-interval 250ms", &stream)
        .exits(0)
        .log();
    assert_eq!(log.numbers("pixels"), [0, 7, 14, 21, 28]);
    assert_eq!(log.decimals("time_s"), [0.0, 0.25, 0.5, 0.75, 1.0]);
}

#[test]
fn a_cut_last_frame_is_bad() {
    let run = count("--size 4x4 --pixel-format gray8", &samples(40, 20)).exits(3);
    let log = run.says("after 8 of the frame's 16 bytes").log();
    assert_eq!(log.text("status"), ["ok", "ok", "bad"]);
    assert_eq!(log.text("pixels"), ["16", "4", ""]);
}

#[test]
fn mjpeg_without_huffman_tables_is_counted_in_order() {
    let stream: Vec<_> = (0..90).flat_map(|frame| jpeg(frame % 9)).collect();
    let expected: Vec<_> = (0..90).map(|frame| frame % 9 * 64).collect();
    for args in ["", "--pixel-format mjpeg"] {
        assert_eq!(count(args, &stream).exits(0).log().numbers("pixels"), expected);
    }
}

#[test]
fn a_truncated_jpeg_is_never_counted_even_with_its_end_marker() {
    let whole = jpeg(3);
    for missing in 3..=9 {
        let cut = &whole[..whole.len() - missing];
        let stream = [&jpeg(1), cut, &jpeg(2), cut, &[0xff, 0xd9], &jpeg(4), cut].concat();
        let log = count("", &stream).exits(3).log();
        assert_eq!(log.text("pixels"), ["64", "", "128", "", "256", ""], "{missing}");
    }
}

#[test]
fn y4m_of_odd_size_is_read_in_every_subsampling() {
    for backend in common::backends() {
        for (tag, chroma_len, alpha_len) in
            [("420", 6, 0), ("411", 6, 0), ("422", 9, 0), ("444", 15, 0), ("444alpha", 15, 15)]
        {
            // Only the last chroma sample is red. It serves the bottom-right pixel alone.
            let mut v = vec![128; chroma_len];
            v[chroma_len - 1] = 240;
            let frame =
                [&b"FRAME\n"[..], &[60; 15], &vec![128; chroma_len], &v, &vec![255; alpha_len]]
                    .concat();
            let stream =
                [format!("YUV4MPEG2 W5 H3 F2:1 C{tag}\n").into_bytes(), frame.repeat(3)].concat();
            let args = format!("--backend {backend} --threshold 128 --channel r --open none");
            let log = crate::piped(Path::new("."), &args, &stream).exits(0).log();
            assert_eq!(log.numbers("pixels"), [1; 3], "{tag} on {backend}");
            assert_eq!(log.decimals("time_s"), [0.0, 0.5, 1.0]);
        }
    }
}

#[test]
fn the_range_of_y4m_is_honoured() {
    // Luma 127 is 129 in limited range.
    for (range, pixels) in [("", 1), (" XCOLORRANGE=LIMITED", 1), (" XCOLORRANGE=FULL", 0)] {
        let stream =
            [format!("YUV4MPEG2 W1 H1 C444{range}\nFRAME\n").as_bytes(), &[127, 128, 128]].concat();
        assert_eq!(count("", &stream).exits(0).log().numbers("pixels"), [pixels], "{range}");
        for (given, pixels) in [("--yuv-range limited", 1), ("--yuv-range full", 0)] {
            assert_eq!(count(given, &stream).exits(0).log().numbers("pixels"), [pixels], "{range}");
        }
    }
}

#[test]
fn raw_nv12_of_odd_size_has_no_padding() {
    let frame = |bright| [samples(5 * 3, bright), vec![128; 6 * 2]].concat();
    for backend in crate::common::backends() {
        let args = format!(
            "--size 5x3 --pixel-format nv12 --threshold 128 --open none --verify --backend {backend}"
        );
        let run = crate::piped(Path::new("."), &args, &[frame(7), frame(15), frame(1)].concat());
        assert_eq!(run.exits(0).log().numbers("pixels"), [7, 15, 1]);
    }
}

#[test]
fn raw_yuv_takes_the_range_that_is_given_and_other_frames_refuse_one() {
    for (range, pixels) in [("", 1), ("--yuv-range full", 0)] {
        let run = count(&format!("--size 1x1 --pixel-format yuv420p {range}"), &[127, 128, 128]);
        assert_eq!(run.exits(0).log().numbers("pixels"), [pixels], "{range}");
    }
    count("--size 1x1 --pixel-format gray8 --yuv-range full", &[]).exits(2).says("for gray8");
    count("--yuv-range full", &jpeg(1)).exits(2).says("does nothing for mjpeg");
}

#[test]
fn a_frame_is_counted_before_the_next_comes_and_a_silent_pipe_does_not_block_ctrl_c() {
    for (args, frame) in [("", jpeg(1)), ("--size 16x16 --pixel-format gray8", samples(256, 64))] {
        let mut run = Running::start(Path::new("."), &format!("- {COUNT} {args}"));
        let mut input = run.input();
        input.write_all(&frame).unwrap();
        run.await_rows(1);
        input.write_all(&frame[..50]).unwrap();
        assert_eq!(run.interrupt().exits(0).log().numbers("pixels"), [64]);
    }
}

#[test]
fn mistakes_are_named() {
    count("", &[9; 64]).exits(2).says("raw frames need --size and --pixel-format");
    count("--size 8x8", &[9; 64]).exits(2).says("need both --size and --pixel-format");
    count("--size 8x8 --pixel-format gray8", &jpeg(1)).exits(2).says("this is MJPEG");
    count("--every 1s", &jpeg(1)).exits(2).says("--every is for cameras");
    count("", &[]).exits(1).says("ended before the first frame");
}

#[test]
fn cut_jpeg_frames_get_their_rows_without_waiting_for_more_input() {
    const CUT_FRAME: &[u8] = b"\xff\xd8\xff\xdb\0\x02";
    let mut run = Running::start(Path::new("."), "- --backend cpu");
    let mut input = run.input();
    input.write_all(&CUT_FRAME.repeat(50)).unwrap();
    // Only the last frame may still be completed.
    run.await_rows(49);
    drop(input);
    assert_eq!(run.finish().exits(3).log().text("status"), ["bad"; 50]);
}
