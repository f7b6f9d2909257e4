//! Leica LIF files, made here.

use crate::{assert_has, count, folder, info, interleave, lit, lit16, outcome, write};

const X: u32 = 1;
const Y: u32 = 2;
const Z: u32 = 3;
const TIME: u32 = 4;
const WAVELENGTH: u32 = 5;
const TILE: u32 = 10;

struct Image {
    /// With folders before it.
    path: &'static str,
    /// The attributes of each channel.
    channels: Vec<String>,
    /// Each axis with its count and its stride.
    axes: Vec<(u32, usize, usize)>,
    more_xml: String,
    pixels: Vec<u8>,
}

fn channel(bits: u32, offset: usize, more: &str) -> String {
    format!("Resolution='{bits}' BytesInc='{offset}' {more}")
}

/// 8-bit planes of one channel, along one more axis.
fn planes(path: &'static str, axis: u32, counts: &[usize]) -> Image {
    Image {
        path,
        channels: vec![channel(8, 0, "")],
        axes: vec![(X, 20, 1), (Y, 10, 20), (axis, counts.len(), 200)],
        more_xml: String::new(),
        pixels: counts.iter().flat_map(|&count| lit(count)).collect(),
    }
}

fn element(image: &Image, number: usize) -> String {
    let channels = image.channels.iter().map(|it| format!("<ChannelDescription {it}/>"));
    // Steps are 0.5 µm, 2 s, or 10 nm from 500 nm.
    let axes = image.axes.iter().map(|&(axis, count, stride)| {
        let (step, unit) = match axis {
            TIME => (2.0, "s"),
            WAVELENGTH => (1e-8, "m"),
            _ => (5e-7, "m"),
        };
        format!(
            "<DimensionDescription DimID='{axis}' NumberOfElements='{count}' BytesInc='{stride}' \
             Origin='5e-7' Length='{:e}' Unit='{unit}'/>",
            step * (count - 1) as f64
        )
    });
    let content = format!(
        "<Data><Image><ImageDescription><Channels>{}</Channels><Dimensions>{}</Dimensions>\
         </ImageDescription>{}</Image></Data><Memory Size='{}' MemoryBlockID='{number}'/>",
        String::from_iter(channels),
        String::from_iter(axes),
        image.more_xml,
        image.pixels.len()
    );
    let wrap =
        |inner, name| format!("<Children><Element Name='{name}'>{inner}</Element></Children>");
    let nested = image.path.rsplit('/').fold(content, wrap);
    nested["<Children>".len()..nested.len() - "</Children>".len()].to_owned()
}

fn lif(images: &[Image]) -> Vec<u8> {
    let text = |text: &str| {
        let units = text.encode_utf16().flat_map(u16::to_le_bytes);
        Vec::from_iter([b'*'].into_iter().chain((text.len() as u32).to_le_bytes()).chain(units))
    };
    let block =
        |data: Vec<u8>| [&b"p\0\0\0"[..], &(data.len() as u32).to_le_bytes(), &data].concat();
    let elements =
        String::from_iter(images.iter().zip(0..).map(|(it, number)| element(it, number)));
    let mut file = block(text(&format!(
        "<LMSDataContainerHeader Version=\"2\"><Element Name='Project'><Children>{elements}\
         </Children></Element></LMSDataContainerHeader>"
    )));
    for (number, image) in images.iter().enumerate() {
        let len = (image.pixels.len() as u64).to_le_bytes();
        file.extend(block([b"*", &len[..], &text(&number.to_string())].concat()));
        file.extend(&image.pixels);
    }
    file
}

/// A series of times, with these 8-bit pixels.
pub fn times(pixels: Vec<u8>) -> Vec<u8> {
    let counts = vec![0; pixels.len() / 200];
    lif(&[Image { pixels, ..planes("Times", TIME, &counts) }])
}

/// A stack, a smaller picture, and two tiles of two times in two channels that were scanned line by line.
pub fn project() -> Vec<u8> {
    let small = Image {
        axes: vec![(X, 5, 1), (Y, 4, 5)],
        pixels: vec![200; 20],
        ..planes("Small", Z, &[])
    };
    let stamps =
        (0..4).map(|second| format!("{:x} ", 133_000_000_000_000_000u64 + second * 10_000_000));
    let tiles = Image {
        path: "Plate/B/3/R1",
        channels: vec![channel(12, 0, "LUTName='Blue'"), channel(12, 40, "LUTName='Green'")],
        axes: vec![(X, 20, 2), (Y, 10, 80), (TIME, 2, 1600), (TILE, 2, 800)],
        more_xml: format!("<TimeStampList>{}</TimeStampList>", String::from_iter(stamps)),
        pixels: (3..7).flat_map(|it| interleave(&[lit16(it), lit16(it + 10)], 40)).collect(),
    };
    lif(&[planes("Stack", Z, &[1, 2]), small, tiles])
}

#[test]
fn each_image_and_each_tile_is_a_series() {
    let folder = folder();
    write(&folder, "a.lif", project());
    let run = count(&folder, "a.lif").exits(0);
    assert_eq!(outcome(&run), "1 2 20 3 5 4 6");
    assert_eq!(run.log().numbers("series"), [0, 0, 1, 2, 2, 3, 3]);
    assert_eq!(run.log().text("series_name")[1..4], ["Stack", "Small", "Plate/B/3/R1"]);
    assert_eq!(run.log().text("well")[2..4], ["", "B3"]);
    assert_has(&info(folder.path(), "a.lif"), &["pixel size: 0.5 x 0.5 µm, planes 0.5 µm apart"]);

    let run = count(&folder, "a.lif --channel Green --series b3").exits(0);
    assert_eq!(outcome(&run), "13 15 14 16");
    assert_eq!(run.log().decimals("time_s"), [0.0, 2.0, 1.0, 3.0]);
    let run = count(&folder, "a.lif --channel 2").exits(3).says("there is no channel 2");
    assert_eq!(outcome(&run), "bad bad bad 13 15 14 16");
    count(&folder, "a.lif --channel 3").exits(2).says("there is no channel 3");
}

#[test]
fn an_image_without_stamps_goes_by_its_interval() {
    let folder = folder();
    let stamped = Image {
        more_xml: "<TimeStampList>1d8a0b1c2d3e4f5</TimeStampList>".into(),
        ..planes("A", Z, &[1])
    };
    write(&folder, "a.lif", lif(&[stamped, planes("B", TIME, &[2, 3])]));
    assert_eq!(count(&folder, "a.lif").exits(0).log().decimals("time_s"), [0.0, 0.0, 2.0]);
}

#[test]
fn wavelengths_are_channels_and_other_scans_are_refused_by_name() {
    let folder = folder();
    let scan =
        |path, axis| Image { axes: vec![(X, 20, 1), (axis, 10, 20)], ..planes(path, Z, &[1]) };
    write(
        &folder,
        "a.lif",
        lif(&[planes("S", WAVELENGTH, &[1, 2, 3]), scan("xz", Z), scan("xt", TIME)]),
    );
    let run = count(&folder, "a.lif --channel 510nm").exits(3);
    assert_eq!(
        outcome(&run.says("xz: this is an xz scan").says("xt: this is a line scan")),
        "2 bad bad"
    );
}

#[test]
fn colour_goes_by_the_channels_tags_and_half_floats_are_widened() {
    let folder = folder();
    let color = Image {
        channels: (0..3).map(|at| channel(8, at, &format!("ChannelTag='{}'", 3 - at))).collect(),
        axes: vec![(X, 20, 3), (Y, 10, 60)],
        pixels: interleave(&[lit(1), lit(2), lit(3)], 1),
        ..planes("A", Z, &[])
    };
    write(&folder, "a.lif", lif(&[color]));
    assert_eq!(outcome(&count(&folder, "a.lif --channel r").exits(0)), "3");

    let halves = Image {
        channels: vec![channel(16, 0, "DataType='1'")],
        axes: vec![(X, 20, 2), (Y, 10, 40)],
        pixels: lit(5).into_iter().flat_map(|it| half::f16::from(it).to_le_bytes()).collect(),
        ..planes("A", Z, &[])
    };
    write(&folder, "a.lif", lif(&[halves]));
    assert_eq!(outcome(&count(&folder, "a.lif").exits(0)), "5");
}

#[test]
fn a_file_that_is_cut_short_gives_its_whole_frames() {
    let folder = folder();
    let file = lif(&[planes("A", TIME, &[1, 2, 3, 4, 5])]);
    for (cut, rows) in [(600, "1 2 bad"), (500, "1 2 bad bad")] {
        write(&folder, "a.lif", &file[..file.len() - cut]);
        assert_eq!(outcome(&count(&folder, "a.lif").exits(3).says("cut short")), rows);
    }
}

#[test]
fn endless_folders_do_not_overflow_the_stack() {
    let folder = folder();
    let more_xml = "<Children><Element>".repeat(20_000) + &"</Element></Children>".repeat(20_000);
    write(&folder, "a.lif", lif(&[Image { more_xml, ..planes("A", Z, &[1]) }]));
    count(&folder, "a.lif").exits(3).says("nested over");
}
