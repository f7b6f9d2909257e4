//! Zeiss CZI files, made here.

use crate::incomplete::broken_off;
use crate::{assert_has, count, folder, from_hex, incomplete, info, interleave};
use crate::{lit, lit16, outcome, write};

/// `lit16(7)`, as jxrlib codes it without loss.
const JPEG_XR: &str = "4949bc012000000024c3dd6f034efe4bb1853d77768dc90b0000000000000000080001bc01001000000008000000\
    02bc0400010000000000000080bc0400010000001400000081bc0400010000000a00000082bc0b00010000000000\
    c04283bc0b00010000000000c042c0bc04000100000086000000c1bc040001000000e000000000000000574d5048\
    4f544f001101c0020013000900008020080000046fff000100000100859779ef6142e54b449b1277d5e9391d2569\
    21450f826d8c205104de0c2321046e308c841314308ca082371846420817840fb04d188e2184130830880471845a\
    20922208846110088208a860f8219027444c5d1131e1158c21a308a86110891844228610610012308088203380c5\
    7444c5d0eeaf11babc3bae446eb3c6fecc586aa90ee5c833961aa835a0ebb5e4cda20030060080100300320ce5c8\
    372e4131727b9727b96aea9f549672c3502973972e72c3648364a5ce586a141b51ff39a0";

const GRAY_16: i32 = 1;
const BGR_24: i32 = 3;

#[derive(Clone)]
struct Subblock {
    pixel_type: i32,
    compression: i32,
    /// Each axis with its start, its size and its stored size.
    axes: Vec<(u8, [i32; 3])>,
    xml: String,
    data: Vec<u8>,
    attachment: Vec<u8>,
    part: i32,
}

/// A 16-bit plane of 20x10 pixels, at these places along the axes.
fn plane(count: usize, places: &[(u8, i32)]) -> Subblock {
    let place = |axis| places.iter().find(|it| it.0 == axis).map_or(0, |it| it.1);
    let mut axes = vec![(b'X', [place(b'X'), 20, 20]), (b'Y', [place(b'Y'), 10, 10])];
    axes.extend(places.iter().filter(|it| !b"XY".contains(&it.0)).map(|it| (it.0, [it.1, 1, 1])));
    let (xml, attachment) = (String::new(), Vec::new());
    Subblock {
        pixel_type: GRAY_16,
        compression: 0,
        axes,
        xml,
        data: lit16(count),
        attachment,
        part: 0,
    }
}

fn words(words: &[i32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn padded(mut bytes: Vec<u8>, len: usize) -> Vec<u8> {
    bytes.resize(len.max(bytes.len()), 0);
    bytes
}

fn segment(name: &str, data: Vec<u8>) -> Vec<u8> {
    let len = data.len() as i32;
    [padded(name.into(), 16), words(&[len, 0, len, 0]), data].concat()
}

/// One part of a recording. The first has the XML and then the directory, at its end.
fn part_of(part: i32, metadata: &str, subblocks: &[Subblock]) -> Vec<u8> {
    const HEADER_LEN: usize = 32 + 80;
    let mut bodies = [Vec::new(), Vec::new()];
    let mut directory = padded(words(&[subblocks.len() as i32]), 128);
    for it in subblocks {
        let body = &mut bodies[it.part as usize];
        let place = [it.pixel_type, (HEADER_LEN + body.len()) as i32, 0, it.part, it.compression];
        let mut entry =
            [b"DV".to_vec(), words(&place), vec![0; 6], words(&[it.axes.len() as i32])].concat();
        for &(axis, [start, size, stored]) in &it.axes {
            entry.extend(words(&[axis.into(), start, size, 0, stored]));
        }
        let lens =
            words(&[it.xml.len(), it.attachment.len(), it.data.len(), 0].map(|len| len as i32));
        let head = padded([lens, entry.clone()].concat(), 256);
        body.extend(segment(
            "ZISRAWSUBBLOCK",
            [&head, it.xml.as_bytes(), &it.data, &it.attachment].concat(),
        ));
        directory.extend(entry);
    }
    let xml = format!("<ImageDocument><Metadata>{metadata}</Metadata></ImageDocument>");
    let xml =
        segment("ZISRAWMETADATA", [padded(words(&[xml.len() as i32]), 256), xml.into()].concat());
    let body = std::mem::take(&mut bodies[part as usize]);
    let xml_at = (HEADER_LEN + body.len()) as i32;
    let places = words(&[part, xml_at + xml.len() as i32, 0, xml_at, 0, 0, 0, 0]);
    let header = segment("ZISRAWFILE", [padded(words(&[1]), 48), places].concat());
    [header, body, xml, segment("ZISRAWDIRECTORY", directory)].concat()
}

fn czi(metadata: &str, subblocks: &[Subblock]) -> Vec<u8> {
    part_of(0, metadata, subblocks)
}

/// Two wells of two times. GFP was taken only at the first time.
pub fn plate() -> Vec<u8> {
    let scene = |index: u8, well: &str| {
        let shape = format!("<Shape Name='{well}'><RowIndex>2</RowIndex></Shape>");
        format!("<Scene Index='{index}' Name='P{index}'>{shape}</Scene>")
    };
    let metadata = format!(
        "<Information><Image><ComponentBitCount>14</ComponentBitCount><Dimensions>\
         <Channels><Channel Name='DAPI'/><Channel Name='GFP'/></Channels>\
         <S><Scenes>{}{}</Scenes></S></Dimensions></Image></Information><Scaling><Items>\
         <Distance Id='X'><Value>5e-7</Value></Distance><Distance Id='Y'><Value>2.5e-7</Value></Distance>\
         </Items></Scaling>",
        scene(0, "B2"),
        scene(1, "B3")
    );
    let places = [[0, 0, 0], [0, 0, 1], [1, 0, 0], [1, 0, 1], [0, 1, 0], [1, 1, 0]];
    let subblocks = places.iter().zip(1..).map(|(&[scene, t, c], count)| Subblock {
        xml: format!(
            "<Tags><AcquisitionTime>2024-05-06T07:08:0{count}.25Z</AcquisitionTime></Tags>"
        ),
        ..plane(count, &[(b'S', scene), (b'T', t), (b'C', c), (b'X', 900 * scene)])
    });
    czi(&metadata, &Vec::from_iter(subblocks))
}

/// 30x15 pixels, with a coarser level. The top tile is dark, and has taken only its first 8 columns.
pub fn mosaic() -> Vec<u8> {
    let mask = [words(&[20, 10, 0, 3]), [0xff, 0, 0].repeat(10)].concat();
    let attachment =
        [&openreadout_czi::MASK_CHUNK_GUID[..], &words(&[mask.len() as i32]), &mask].concat();
    let top = Subblock { attachment, ..plane(0, &[(b'M', 1), (b'X', 3), (b'Y', 5)]) };
    let coarse = vec![(b'X', [-7, 40, 20]), (b'Y', [0, 20, 10])];
    czi(
        "",
        &[top, plane(200, &[(b'M', 0), (b'X', -7)]), Subblock { axes: coarse, ..plane(200, &[]) }],
    )
}

/// A time for each kind of compression.
pub fn compressions() -> Vec<u8> {
    let zstd = |bytes: &[u8]| zstd::bulk::compress(bytes, 1).unwrap();
    let kinds = [
        (5, zstd(&lit16(4))),
        (6, [vec![1], zstd(&lit16(5))].concat()),
        (6, [vec![3, 1, 1], zstd(&[lit(6), vec![0; 200]].concat())].concat()),
        (4, from_hex(JPEG_XR)),
        (2, crate::tiff_file::lzw(&lit16(8))),
    ];
    let subblocks = kinds.into_iter().zip(0..);
    let subblocks = subblocks.map(|((compression, data), t)| Subblock {
        compression,
        data,
        ..plane(0, &[(b'T', t)])
    });
    czi("", &Vec::from_iter(subblocks))
}

#[test]
fn scenes_have_their_names_wells_and_times() {
    let folder = folder();
    write(&folder, "a.czi", plate());
    let run = count(&folder, "a.czi --channel DAPI").exits(0);
    assert_eq!(outcome(&run), "1 5 3 6");
    assert_eq!(run.log().decimals("time_s"), [0.0, 4.0, 2.0, 5.0]);
    assert_eq!(run.log().text("well"), ["B2", "B2", "B3", "B3"]);
    assert_eq!(run.log().text("series_name"), ["P0", "P0", "P1", "P1"]);
    assert_eq!(outcome(&count(&folder, "a.czi --channel GFP --series B3").exits(0)), "4 lost");
    let wanted = ["depth: 14-bit, stored as 16-bit", "pixel size: 0.5 x 0.25 µm", "size: 20x10"];
    assert_has(&info(folder.path(), "a.czi"), &wanted);
}

#[test]
fn saturation_goes_by_the_cameras_depth() {
    let folder = folder();
    let field =
        Subblock { data: [vec![0xff, 0x0f], lit16(0)[2..].to_vec()].concat(), ..plane(0, &[]) };
    for (bits, percent) in [(12, 0.5), (14, 0.0)] {
        let xml = format!(
            "<Information><Image><ComponentBitCount>{bits}</ComponentBitCount></Image></Information>"
        );
        write(&folder, "a.czi", czi(&xml, std::slice::from_ref(&field)));
        assert_eq!(count(&folder, "a.czi").exits(0).log().decimals("saturated_percent"), [percent]);
    }
}

#[test]
fn tiles_are_joined_at_the_finest_level() {
    let folder = folder();
    write(&folder, "a.czi", mosaic());
    assert_has(&info(folder.path(), "a.czi"), &["size: 30x15", "frames: 1"]);
    assert_eq!(outcome(&count(&folder, "a.czi").exits(0)), (200 - 8 * 5).to_string());
}

#[test]
fn every_compression_is_read_or_named() {
    let folder = folder();
    write(&folder, "a.czi", compressions());
    assert_eq!(outcome(&count(&folder, "a.czi").exits(0)), "4 5 6 7 8");
    write(&folder, "a.czi", czi("", &[Subblock { compression: 100, ..plane(1, &[]) }]));
    count(&folder, "a.czi").exits(3).says("its compression, camera_raw(100)");
}

#[test]
fn colours_stacks_in_one_subblock_and_further_axes_are_told_apart() {
    let folder = folder();
    let data = interleave(&[lit(1), lit(2), lit(3)], 1);
    write(&folder, "a.czi", czi("", &[Subblock { pixel_type: BGR_24, data, ..plane(0, &[]) }]));
    assert_eq!(outcome(&count(&folder, "a.czi --channel r").exits(0)), "3");

    let mut stack = Subblock { data: [lit16(1), lit16(2)].concat(), ..plane(0, &[]) };
    stack.axes.push((b'Z', [4, 2, 2]));
    write(&folder, "a.czi", czi("", &[stack, plane(3, &[(b'V', 1)])]));
    let run = count(&folder, "a.czi").exits(0);
    assert_eq!(
        (outcome(&run), run.log().text("series_name")),
        ("1 2 3".into(), vec!["", "", "V=1"])
    );
}

#[test]
fn a_recording_in_parts_is_read_once() {
    let folder = folder();
    let subblocks = [plane(1, &[(b'T', 0)]), Subblock { part: 1, ..plane(2, &[(b'T', 1)]) }];
    write(&folder, "a.czi", part_of(0, "", &subblocks));
    assert_eq!(outcome(&count(&folder, ".").exits(3).says("is missing")), "1 bad");
    write(&folder, "a(1).czi", part_of(1, "", &subblocks));
    for source in [".", "a.czi", "a(1).czi"] {
        assert_eq!(outcome(&count(&folder, source).exits(0)), "1 2");
    }
}

#[test]
fn a_file_that_is_cut_short_gives_its_whole_frames_and_a_bad_row() {
    let folder = folder();
    let file = czi("", &[1, 2, 3].map(|t| plane(t as usize, &[(b'T', t)])));
    write(&folder, "a.czi", &file[..1900]);
    assert_eq!(outcome(&count(&folder, "a.czi").exits(3).says("cut short")), "1 2 bad");
}

#[test]
fn scans_of_one_line_are_refused_by_name() {
    let folder = folder();
    for (axis, name) in [(b'T', "a line scan"), (b'Z', "an xz scan")] {
        let mut lines = [0, 1].map(|place| plane(1, &[(axis, place)]));
        lines.iter_mut().for_each(|line| line.axes[1].1 = [0, 1, 1]);
        write(&folder, "a.czi", czi("", &lines));
        assert_eq!(outcome(&count(&folder, "a.czi").exits(3).says(name)), "bad");
    }
}

#[test]
fn a_plane_that_lacks_tiles_or_breaks_off_is_doubted() {
    let folder = folder();
    let tile = |count, t, x| plane(count, &[(b'T', t), (b'M', x / 20), (b'X', x)]);
    // At the second time the stage comes back a pixel further on.
    let tiles = [tile(1, 0, 0), tile(2, 0, 20), tile(3, 1, 1), tile(4, 1, 21), tile(5, 2, 0)];
    write(&folder, "a.czi", czi("", &tiles));
    let run = count(&folder, "a.czi").exits(0);
    assert_eq!((outcome(&run), incomplete(&run)), ("3 7 5".into(), vec![2]));
    write(&folder, "a.czi", broken_off(czi("", &tiles[..4]), &lit16(4)));
    assert_eq!(incomplete(&count(&folder, "a.czi")), [1]);
}
