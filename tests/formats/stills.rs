//! BMP, PNG, JPEG, PNM and GIF.

use std::io::Cursor;

use crate::common::{self, Finished};
use crate::{HEIGHT, WIDTH, assert_has, count, folder, info, lit, outcome, pgm, write};

/// `rows` are as they lie in the file, without their padding.
pub fn bmp(width: i32, height: i32, bits: u32, palette: &[u8], rows: &[&[u8]]) -> Vec<u8> {
    let pixels_at = 54 + palette.len() as u32;
    let words =
        [0, 0, pixels_at, 40, width as u32, height as u32, bits << 16 | 1, 0, 0, 0, 0, 0, 0];
    let mut file = [b"BM", words.map(u32::to_le_bytes).as_flattened(), palette].concat();
    for row in rows {
        file.extend(row.iter().chain(&[0xff; 3][..row.len().wrapping_neg() % 4]));
    }
    file
}

pub fn png(count: usize) -> Vec<u8> {
    let image = image::GrayImage::from_raw(WIDTH as u32, HEIGHT as u32, lit(count)).unwrap();
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

fn segment(marker: u8, body: &[u8]) -> Vec<u8> {
    [&[0xff, marker, 0, body.len() as u8 + 2], body].concat()
}

/// A Huffman table whose one code is 0.
fn table(class: u8, symbol: u8) -> Vec<u8> {
    [&[class, 1][..], &[0; 15], &[symbol]].concat()
}

/// A grey image of 16x8 pixels: a block of 192 and a block of 128.
pub fn jpeg() -> Vec<u8> {
    // The codes are for a difference of 7 bits, and for the end of a block.
    [
        vec![0xff, 0xd8],
        segment(0xdb, &[&[0][..], &[8; 64]].concat()),
        segment(0xc0, &[8, 0, 8, 0, 16, 1, 1, 0x11, 0]),
        segment(0xc4, &table(0x00, 7)),
        segment(0xc4, &table(0x10, 0)),
        segment(0xda, &[1, 1, 0, 0, 63, 0]),
        vec![0b0100_0000, 0b0001_1111, 0b1011_1111, 0xff, 0xd9],
    ]
    .concat()
}

/// A grey image of 64 flat blocks of 128. Its last scan adds 1 to three in four of them.
pub fn progressive_jpeg() -> Vec<u8> {
    let scan = |first: u8, last: u8, precision: u8, data: u8| {
        [segment(0xda, &[1, 1, 0, first, last, precision]), vec![data; 8]].concat()
    };
    [
        vec![0xff, 0xd8],
        segment(0xdb, &[&[0][..], &[8; 64]].concat()),
        segment(0xc2, &[8, 0, 64, 0, 64, 1, 1, 0x11, 0]),
        segment(0xc4, &table(0x00, 0)),
        segment(0xc4, &table(0x10, 0)),
        scan(0, 0, 0x01, 0),
        scan(1, 63, 0x00, 0),
        scan(0, 0, 0x10, 0xee),
        vec![0xff, 0xd9],
    ]
    .concat()
}

/// Three frames of 4x1 pixels, of which 1, 3 and 2 are white.
pub fn gif() -> Vec<u8> {
    let mut encoder =
        gif::Encoder::new(Vec::new(), 4, 1, &[0, 0, 0, 255, 255, 255, 0, 0, 0]).unwrap();
    let patches: [(u16, &[u8], _); 3] = [
        (0, &[1, 0, 0, 0], gif::DisposalMethod::Keep),
        (0, &[2, 1, 1], gif::DisposalMethod::Previous),
        (3, &[1], gif::DisposalMethod::Keep),
    ];
    for (left, pixels, dispose) in patches {
        let frame = gif::Frame::from_indexed_pixels(pixels.len() as u16, 1, pixels, Some(2));
        encoder.write_frame(&gif::Frame { left, dispose, delay: 25, ..frame }).unwrap();
    }
    encoder.into_inner().unwrap()
}

#[test]
fn bmp_rows_keep_their_order_colours_and_padding() {
    let folder = folder();
    let (red, blue): (&[u8], &[u8]) = (&[0, 0, 200], &[200, 0, 0]);
    write(&folder, "1.bmp", bmp(1, 2, 24, &[], &[blue, red]));
    write(&folder, "2.bmp", bmp(1, -2, 24, &[], &[red, blue]));
    write(&folder, "3.bmp", bmp(1, 2, 32, &[], &[&[200, 0, 0, 200], &[0, 0, 200, 0]]));
    write(&folder, "4.bmp", bmp(1, 2, 1, &[200, 0, 0, 0, 0, 0, 200, 0], &[&[0], &[0x80]]));
    assert_eq!(outcome(&count(&folder, ". --channel r --roi 0,0,1,1").exits(0)), "1 1 1 1");
    assert_eq!(outcome(&count(&folder, ". --channel r --roi 0,1,1,1").exits(0)), "0 0 0 0");
}

#[test]
fn a_bmp_with_a_grey_palette_is_grey_and_an_inverted_one_counts_its_colours() {
    let folder = folder();
    let palette = |level: fn(u8) -> u8| (0..=255).flat_map(|it| [level(it); 4]).collect::<Vec<_>>();
    write(&folder, "1.bmp", bmp(3, 1, 8, &palette(|index| index), &[&[0, 7, 200]]));
    write(&folder, "2.bmp", bmp(3, 1, 8, &palette(|index| 255 - index), &[&[0, 7, 200]]));
    assert_eq!(outcome(&count(&folder, ".").exits(0)), "1 2");
    assert_has(&info(folder.path(), "1.bmp"), &["channels: 1 (grey)", "value range: 0 to 200"]);
}

#[test]
fn pnm_values_are_not_rescaled() {
    let folder = folder();
    write(&folder, "1.pgm", b"P5\n# 12 bits\n3 1\n4095\n\x0f\xff\x00\x65\x00\x64");
    write(&folder, "2.pgm", "P2 3 1 1000 100 101 # last\n 1000\n");
    write(&folder, "3.pgm", b"P5 3 1 120 \x0a\x64\x78");
    write(&folder, "4.pbm", "P1 3 1 001");
    write(&folder, "5.pbm", b"P4 3 1\n\xc0");
    assert_eq!(outcome(&count(&folder, ".").exits(0)), "2 2 1 2 1");
    let wanted = ["depth: 12-bit, stored as 16-bit", "value range: 100 to 4095"];
    assert_has(&info(folder.path(), "1.pgm"), &wanted);
}

#[test]
fn gif_frames_are_painted_over_each_other_and_timed() {
    let folder = folder();
    write(&folder, "a.gif", gif());
    let run = count(&folder, "a.gif").exits(0);
    assert_eq!(outcome(&run), "1 3 2");
    assert_eq!(run.log().decimals("time_s"), [0.0, 0.25, 0.5]);
    assert_eq!(outcome(&count(&folder, "a.gif --frames 2..9").exits(0)), "2");
    count(&folder, "a.gif --frames 3..").exits(2).says("--frames is outside");
    write(&folder, "a.gif", &gif()[..gif().len() - 5]);
    assert_eq!(outcome(&count(&folder, "a.gif").exits(3)), "1 3 bad");
}

#[test]
fn a_still_that_is_cut_anywhere_is_bad_or_whole() {
    let plain = bmp(4, 2, 24, &[], &[&[200; 12], &[200; 12]]);
    let indexed = bmp(8, 2, 4, &[200; 64], &[&[0; 4], &[0; 4]]);
    for (file, pixels) in
        [(plain, "8"), (indexed, "16"), (png(7), "7"), (jpeg(), "64"), (pgm(5), "5")]
    {
        let folder = folder();
        (0..=file.len()).for_each(|len| write(&folder, format!("{len}.png"), &file[..len]));
        let run = count(&folder, ". --threshold 150").exits(3);
        let rows = outcome(&run);
        let whole: Vec<_> = rows.split(' ').skip_while(|&row| row == "bad").collect();
        // A PNG's last chunk and a JPEG's end marker hold no pixels.
        assert!((1..=13).contains(&whole.len()) && whole.iter().all(|&it| it == pixels), "{rows}");
        assert_eq!(run.log().rows.len(), file.len() + 1);
    }
}

#[test]
fn a_progressive_jpeg_that_is_cut_is_bad_even_with_an_end_marker() {
    let (folder, file) = (folder(), progressive_jpeg());
    let (data, end) = file.split_at(file.len() - 2);
    (0..=data.len())
        .for_each(|len| write(&folder, format!("{len}.jpg"), [&data[..len], end].concat()));
    write(&folder, "with a comment.jpg", [data, &segment(0xfe, b"done"), end].concat());
    let rows = outcome(&count(&folder, ". --threshold 128").exits(3));
    assert_eq!(rows, "bad ".repeat(data.len()) + "3072 3072");
}

/// The rows of these images as files, which must also be those of a stream of them.
fn jpeg_rows(images: &[Vec<u8>], between: &[u8]) -> String {
    let folder = folder();
    images.iter().enumerate().for_each(|(index, it)| write(&folder, format!("in/{index}.jpg"), it));
    let rows = outcome(&count(&folder, "in --threshold 128"));
    write(&folder, "stream", images.join(between));
    let mut command = common::command();
    command.args("run - --threshold 128 --open none --backend cpu".split(' '));
    command.stdin(std::fs::File::open(folder.path().join("stream")).unwrap());
    assert_eq!(outcome(&Finished::from(command.output().unwrap())), rows);
    rows
}

#[test]
fn a_jpeg_without_its_end_marker_is_whole_unless_it_lacks_blocks() {
    for (file, pixels) in [(jpeg(), 64), (progressive_jpeg(), 3072)] {
        let cut = |by: usize, zeros| [&file[..file.len() - by], &vec![0; zeros]].concat();
        let images = [cut(2, 0), cut(3, 0), cut(2, 1), cut(3, 40), cut(2, 40), cut(2, 0)];
        for between in [&b""[..], b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"] {
            let wanted = format!("{pixels} bad {pixels} bad {pixels} {pixels}");
            assert_eq!(jpeg_rows(&images, between), wanted);
        }
    }
    // Here the last scan is nothing but zeros, and all of them are needed.
    let file = progressive_jpeg();
    let dark = |zeros| [&file[..file.len() - 10], &vec![0; zeros]].concat();
    assert_eq!(jpeg_rows(&[dark(8), dark(7), dark(8)], b""), "0 bad 0");
}

#[test]
fn a_progressive_jpeg_that_is_cut_at_a_restart_marker_is_bad() {
    let file = progressive_jpeg();
    // The last scan becomes two halves of 32 blocks.
    let (head, scan) = file.split_at(file.len() - 20);
    let half = [head, &segment(0xdd, &[0, 32]), &scan[..14]].concat();
    let whole = [&half[..], &[0xff, 0xd0], &scan[14..]].concat();
    assert_eq!(jpeg_rows(&[half, whole], b""), "bad 3072");
}

#[test]
fn zero_bytes_before_any_marker_of_a_jpeg_are_passed_over() {
    for (file, pixels) in [(jpeg(), "64"), (progressive_jpeg(), "3072")] {
        let markers = (2..file.len()).filter(|&at| file[at] == 0xff);
        let padded = |at| [1, 4, 300].map(|len| [&file[..at], &vec![0; len], &file[at..]].concat());
        let images = Vec::from_iter(markers.flat_map(padded));
        assert_eq!(jpeg_rows(&images, b""), vec![pixels; images.len()].join(" "));
    }
}

#[test]
fn several_frames_in_a_still_are_never_read_as_one() {
    let mut animated = Vec::new();
    let mut encoder = png::Encoder::new(&mut animated, WIDTH as u32, HEIGHT as u32);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    (1..3).for_each(|count| writer.write_image_data(&lit(count)).unwrap());
    writer.finish().unwrap();

    let folder = folder();
    write(&folder, "1.png", animated);
    write(&folder, "2.pgm", pgm(1).repeat(2));
    write(&folder, "3.jpg", jpeg().repeat(2));
    let run = count(&folder, ".").exits(3).says("animated PNG of 2 frames");
    assert_eq!(outcome(&run.says("several images").says("stream of JPEG frames")), "bad bad bad");
}
