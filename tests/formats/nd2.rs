//! Nikon ND2 files, made here.

use serde_json::{Value, json};

use crate::tiff_file::deflate;
use crate::{assert_has, count, folder, from_hex, info, interleave, lit16, outcome, write};

/// `lit(7)`, as OpenJPEG codes it without loss.
const JPEG_2000: &str = "ff4fff5100290000000000140000000a0000000000000000000000140000000a00000000000000000001070101ff\
    52000c00000001000004040001ff5c00044040ff90000a00000000003b0001ff93cfb4a8130b2b0f37cbb4d67f6d\
    dd0af3b56ded648444a33d6a33ab7191128cf5a8cea9070d5ce41709b3435a17ffd9";

/// A file with 16-bit samples, 12 bits of which are used.
pub struct Nd2 {
    /// The type and the parameters of each loop, the outermost first.
    pub loops: Vec<(u32, Value)>,
    pub picture: Value,
    /// For each frame, how many pixels are lit in each sample.
    pub frames: Vec<Vec<usize>>,
    pub is_lossless: bool,
    /// As in version 2.
    pub has_xml: bool,
    /// What differs from that in the image's attributes.
    pub attributes: Value,
}

/// Two times, within each two positions, within each two slices. In frame n, n + 1 pixels are lit in
/// DAPI and n + 11 in GFP.
pub fn positions() -> Nd2 {
    let points =
        json!({"a": {"dPosName": "left"}, "b": {"dPosName": "off"}, "c": {"dPosName": "right"}});
    let planes = json!({"a0": {"sDescription": "DAPI"}, "a1": {"sDescription": "GFP"}});
    Nd2 {
        loops: vec![
            (1, json!({"uiCount": 2, "dPeriod": 1000.0})),
            (2, json!({"uiCount": 3, "Points": points})),
            (4, json!({"uiCount": 2, "dZStep": -1.5})),
        ],
        picture: json!({"dCalibration": 0.25, "sPicturePlanes": {"sPlaneNew": planes}}),
        frames: (0..8).map(|frame| vec![frame + 1, frame + 11]).collect(),
        is_lossless: false,
        has_xml: false,
        attributes: json!({}),
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect()
}

fn binary_item(name: &str, value: &Value) -> Vec<u8> {
    let (kind, data) = match value {
        Value::Object(items) => {
            let head = [&(items.len() as u32).to_le_bytes()[..], &[0; 8]].concat();
            let inner = items.iter().flat_map(|(name, value)| binary_item(name, value));
            (11, head.into_iter().chain(inner).chain(vec![0; 8 * items.len()]).collect())
        }
        Value::String(text) => (8, utf16(text)),
        _ if value.is_f64() => (6, value.as_f64().unwrap().to_le_bytes().to_vec()),
        _ => (3, (value.as_u64().unwrap() as u32).to_le_bytes().to_vec()),
    };
    [vec![kind, name.len() as u8 + 1], utf16(name), data].concat()
}

fn xml_item(name: &str, value: &Value) -> String {
    let kind = match value {
        Value::Object(items) => {
            let inner = String::from_iter(items.iter().map(|(name, value)| xml_item(name, value)));
            return format!("<{name} runtype='CLxListVariant'>{inner}</{name}>");
        }
        Value::String(_) => "CLxStringW",
        _ if value.is_f64() => "double",
        _ => "lx_uint32",
    };
    format!("<{name} runtype='{kind}' value='{}'/>", value.to_string().trim_matches('"'))
}

fn experiment(loops: &[(u32, Value)]) -> Value {
    let Some(((kind, parameters), inner)) = loops.split_first() else { return json!({}) };
    json!({
        "eType": kind,
        "uLoopPars": parameters,
        "pItemValid": {"a": 1, "b": 0, "c": 1},
        "ppNextLevelEx": {"a": experiment(inner)},
    })
}

impl Nd2 {
    pub fn bytes(&self) -> Vec<u8> {
        // Rows are padded.
        let (samples, row_len) = (self.frames[0].len(), 40 * self.frames[0].len());
        let mut attributes = json!({
            "uiWidth": 20, "uiHeight": 10, "uiWidthBytes": row_len + 4, "uiComp": samples,
            "uiBpcInMemory": 16, "uiBpcSignificant": 12, "uiSequenceCount": self.frames.len(),
            "eCompression": if self.is_lossless { 0 } else { 2 },
        });
        attributes.as_object_mut().unwrap().extend(self.attributes.as_object().unwrap().clone());
        let mut chunks = vec![("ND2 FILE SIGNATURE CHUNK NAME01!".to_owned(), b"Ver3.0".to_vec())];
        for (name, end, document) in [
            ("ImageAttributes", "!", &attributes),
            ("ImageMetadata", "!", &experiment(&self.loops)),
            ("ImageMetadataSeq", "|0!", &self.picture),
        ] {
            let xml = format!("<variant>{}</variant>", xml_item("no_name", document));
            chunks.push(match self.has_xml {
                true => (format!("{name}{end}"), xml.into()),
                false => (format!("{name}LV{end}"), binary_item("SLx", document)),
            });
        }
        for (number, counts) in self.frames.iter().enumerate() {
            let pixels = interleave(&Vec::from_iter(counts.iter().map(|&it| lit16(it))), 2);
            let rows =
                Vec::from_iter(pixels.chunks(row_len).flat_map(|row| [row, &[255; 4]].concat()));
            let stamp = (5000.0 + 250.0 * number as f64).to_le_bytes().to_vec();
            let stored = if self.is_lossless { deflate(&rows) } else { rows };
            chunks.push((format!("ImageDataSeq|{number}!"), [stamp, stored].concat()));
        }
        let chunk = |name: &str, data: &[u8]| {
            let lens = [&(name.len() as u32).to_le_bytes()[..], &(data.len() as u64).to_le_bytes()];
            [b"\xda\xce\xbe\x0a", lens[0], lens[1], name.as_bytes(), data].concat()
        };
        let (mut file, mut map) = (Vec::new(), Vec::new());
        for (name, data) in chunks {
            map.extend(
                name.bytes().chain([file.len(), data.len()].map(usize::to_le_bytes).concat()),
            );
            file.extend(chunk(&name, &data));
        }
        map.extend(b"ND2 CHUNK MAP SIGNATURE 0000001!".iter().chain(&file.len().to_le_bytes()));
        [file, chunk("ND2 FILEMAP SIGNATURE NAME 0001!", &map)].concat()
    }
}

/// Two times of two channels. The first channel of the second time is damaged.
pub fn legacy() -> Vec<u8> {
    let boxed = |kind: &str, data: &[u8]| {
        [&(data.len() as u32 + 8).to_be_bytes()[..], kind.as_bytes(), data].concat()
    };
    let xml = |name: &str, value: Value| boxed("xml ", xml_item(name, &value).as_bytes());
    let planes = json!({"a0": {"sDescription": "DAPI"}, "a1": {"sDescription": "GFP"}});
    let mut file = [
        boxed("jP  ", b"\r\n\x87\n"),
        boxed("jp2h", &boxed("ihdr", &[0, 0, 0, 10, 0, 0, 0, 20, 0, 1, 7, 7, 0, 0])),
        xml("Metadata_V1.2", experiment(&[(1, json!({"uiCount": 2}))])),
    ]
    .concat();
    for time in [100.0, 600.0] {
        let planes = json!({"uiCompCount": 2, "sPlane": planes});
        file.extend(xml("MetadataSeq", json!({"dTimeMSec": time, "sPicturePlanes": planes})));
        let picture = from_hex(JPEG_2000);
        let first = if time == 100.0 { &picture[..] } else { b"no picture" };
        file.extend([boxed("jp2c", first), boxed("jp2c", &picture)].concat());
    }
    file
}

#[test]
fn frames_come_position_by_position_in_every_version() {
    let folder = folder();
    for (is_lossless, has_xml) in [(false, false), (true, false), (false, true)] {
        write(&folder, "a.nd2", Nd2 { is_lossless, has_xml, ..positions() }.bytes());
        let run = count(&folder, "a.nd2 --channel gfp").exits(0);
        assert_eq!(outcome(&run), "11 12 15 16 13 14 17 18");
        assert_eq!(run.log().text("series_name")[3..5], ["left", "right"]);
        assert_eq!(run.log().decimals("time_s")[..5], [0.0, 0.25, 1.0, 1.25, 0.5]);
        let wanted = [
            "depth: 12-bit, stored as 16-bit",
            "frames: 8 (2 series x 2 t x 2 z)",
            "pixel size: 0.25 x 0.25 µm, planes 1.5 µm apart",
            "frame interval: 1 s",
        ];
        assert_has(&info(folder.path(), "a.nd2"), &wanted);
    }
}

#[test]
fn stacks_classes_and_resuming_work_as_for_a_tiff() {
    let folder = folder();
    write(&folder, "a.nd2", positions().bytes());
    assert_eq!(outcome(&count(&folder, "a.nd2 --volume").exits(0)), "3 11 7 15");
    assert_eq!(outcome(&count(&folder, "a.nd2 --project max --series right").exits(0)), "4 8");
    assert_eq!(outcome(&count(&folder, "a.nd2 --frames 3..5").exits(0)), "6 3");

    write(&folder, "p.toml", "[class.green]\nchannel = 'GFP'\n[class.well]\nchannel = 'DAPI'");
    count(&folder, "a.nd2 -p p.toml --csv log.csv --limit 3").exits(0);
    count(&folder, "a.nd2 -p p.toml --csv log.csv --resume").exits(0);
    let log = crate::common::Table::read(folder.path().join("log.csv"));
    assert_eq!(log.numbers("pixels_well"), [1, 2, 5, 6, 3, 4, 7, 8]);
    assert_eq!(log.numbers("pixels_green"), [11, 12, 15, 16, 13, 14, 17, 18]);
    assert_eq!(log.decimals("time_s")[3], 1.25);
}

#[test]
fn colour_is_stored_with_blue_first() {
    let folder = folder();
    let picture = json!({"sPicturePlanes": {"sPlaneNew": {"a0": {"uiCompCount": 3}}}, "b": 0});
    write(
        &folder,
        "a.nd2",
        Nd2 { loops: vec![], picture, frames: vec![vec![1, 2, 3]], ..positions() }.bytes(),
    );
    for (channel, pixels) in [("r", "3"), ("g", "2"), ("b", "1")] {
        assert_eq!(
            outcome(&count(&folder, &format!("a.nd2 --channel {channel}")).exits(0)),
            pixels
        );
    }
}

#[test]
fn a_file_that_is_cut_short_or_stopped_gives_its_whole_frames() {
    let folder = folder();
    let mut stopped = positions();
    stopped.frames.truncate(5);
    write(&folder, "a.nd2", stopped.bytes());
    let run = count(&folder, "a.nd2").exits(3).says("the last 2 of the 4 frames");
    assert_eq!(outcome(&run), "1 2 5 bad 3 4 bad");

    let whole = positions().bytes();
    let last = whole.windows(15).position(|it| it == b"ImageDataSeq|7!").unwrap();
    write(&folder, "a.nd2", &whole[..last + 100]);
    assert_eq!(outcome(&count(&folder, "a.nd2").exits(3).says("cut short")), "1 2 5 6 3 4 7 bad");
}

#[test]
fn a_scan_of_a_line_over_time_is_refused() {
    let folder = folder();
    let mut scan = positions();
    scan.picture["ePictureYAxis"] = 2.into();
    write(&folder, "a.nd2", scan.bytes());
    assert_eq!(outcome(&count(&folder, "a.nd2").exits(3).says("a line scan")), "bad");
}

#[test]
fn the_oldest_files_have_a_jpeg_2000_picture_for_each_channel() {
    let folder = folder();
    write(&folder, "a.nd2", legacy());
    let run = count(&folder, "a.nd2 --channel GFP").exits(0);
    assert_eq!((outcome(&run), run.log().decimals("time_s")), ("7 7".into(), vec![0.0, 0.5]));
    assert_eq!(outcome(&count(&folder, "a.nd2").exits(3).says("JPEG 2000")), "7 bad");
}

#[test]
fn the_type_of_pixel_tells_signed_and_whole_numbers_from_others() {
    let folder = folder();
    // The first row's bytes are 200, 0, 200, 0, 9, 0, 9, 0 and so on.
    for (kind, bits, threshold, pixels) in [
        (1, 8, 100, "2"),
        (0, 8, 100, "0"),
        (0, 16, 100, "2"),
        (1, 32, 1_000_000, "1"),
        (0, 32, 1_000_000, "1"),
        (2, 32, 1_000_000, "0"),
    ] {
        let attributes = json!({
            "ePixelType": kind, "uiBpcInMemory": bits, "uiBpcSignificant": bits, "uiWidth": 320 / bits,
        });
        let file = Nd2 { loops: vec![], frames: vec![vec![2]], attributes, ..positions() };
        write(&folder, "a.nd2", file.bytes());
        let run = count(&folder, &format!("a.nd2 --threshold {threshold}")).exits(0);
        assert_eq!(outcome(&run), pixels, "{kind} {bits}");
    }
}

#[test]
fn pixels_need_not_be_square() {
    let (folder, mut file) = (folder(), positions());
    file.picture["dAspect"] = 2.0.into();
    write(&folder, "a.nd2", file.bytes());
    assert_has(&info(folder.path(), "a.nd2"), &["pixel size: 0.25 x 0.5 µm, planes 1.5 µm apart"]);
}

#[test]
fn time_phases_may_have_loops_of_their_own() {
    let folder = folder();
    // Each phase has two times. The second is switched off.
    let places = |slices: [u32; 3], frames: usize| {
        let sub_loop = |slices| {
            let stack = experiment(&[(4, json!({"uiCount": slices, "dZStep": 1.0}))]);
            let inner = if slices > 1 { json!({"a": {"SLxExperiment": stack}}) } else { json!({}) };
            json!({"uiNextLevelCount": 1, "ppNextLevelEx": inner})
        };
        let ([a, b, c], period) = (slices.map(sub_loop), json!({"uiCount": 2, "dPeriod": 1.0}));
        let phases = json!({
            "pPeriod": {"a": period, "b": period, "c": period},
            "pPeriodValid": {"a": 1, "b": 0, "c": 1},
            "pSubLoops": {"a": a, "b": b, "c": c},
        });
        let frames = (1..=frames).map(|count| vec![count]).collect();
        write(&folder, "a.nd2", Nd2 { loops: vec![(8, phases)], frames, ..positions() }.bytes());
        let run = count(&folder, "a.nd2 --volume").exits(0);
        (outcome(&run), run.log().numbers("series"))
    };
    assert_eq!(places([2, 5, 2], 8), ("3 7 11 15".into(), vec![0; 4]));
    assert_eq!(places([3, 5, 1], 8), ("6 15 7 8".into(), vec![0, 0, 1, 1]));
    assert_eq!(places([3, 5, 1], 6), ("6 15".into(), vec![0, 0]));
}
