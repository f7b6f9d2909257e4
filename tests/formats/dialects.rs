//! What particular programs mean by their TIFF files.

use crate::hyperstacks::{image, ome};
use crate::tiff_file::*;
use crate::{assert_has, count, folder, info, lit, outcome, write};

const PAGE_JSON: u16 = 51_123;
const SOFTWARE: u16 = 305;

/// What Micro-Manager writes for two channels. `taken` has the channel, z and t of each page as digits.
/// Every other plane up to the last time point names the first page, or else gets a black one.
pub fn micro_manager(slices: usize, times: usize, taken: &str, has_blanks: bool) -> Vec<u8> {
    let taken = Vec::from_iter(
        taken.split(' ').map(|it| [0, 1, 2].map(|at| usize::from(it.as_bytes()[at] - b'0'))),
    );
    let block = |[c, z, t]: [usize; 3], page| {
        format!("<TiffData FirstC='{c}' FirstZ='{z}' FirstT='{t}' IFD='{page}' PlaneCount='1'/>")
    };
    let plane = |[c, z, t]: [usize; 3]| format!("<Plane TheC='{c}' TheZ='{z}' TheT='{t}'/>");
    let (mut pages, mut xml) = (Vec::new(), String::new());
    for (page, &place) in taken.iter().enumerate() {
        pages.push(
            Page::lit(page + 1).with_text(PAGE_JSON, format!(r#"{{"ElapsedTime-ms": {page}}}"#)),
        );
        xml += &(block(place, page) + &plane(place));
    }
    let planes = 2 * slices * (taken[taken.len() - 1][2] + 1);
    let places = (0..planes).map(|it| [it % 2, it / 2 % slices, it / 2 / slices]);
    for place in places.filter(|place| !taken.contains(place)) {
        if has_blanks {
            pages.push(Page::lit(0).with_text(PAGE_JSON, "NULL "));
            xml += &(block(place, taken.len()) + &plane(place));
        } else {
            xml += &block(place, 0);
        }
    }
    let pixels = format!("DimensionOrder='XYCZT' SizeC='2' SizeZ='{slices}' SizeT='{times}'");
    pages[0] = pages[0].clone().described(ome("a", &[image(&pixels, &xml)]));
    tiff(&pages)
}

#[test]
fn planes_that_micro_manager_never_took_keep_their_rows() {
    let folder = folder();
    for (slices, times, taken, has_blanks, rows) in [
        (1, 4, "000 100 001 002 102 003", false, "2 lost 5 lost"),
        (3, 2, "000 010 110 020 001 011 111 021", false, "lost 3 lost lost 7 lost"),
        (3, 2, "000 100 010 110 020 120 001 101", false, "2 4 6 8 bad bad"),
        (3, 2, "000 100 010 110 020 120 001 101", true, "2 4 6 8 bad bad"),
        // The time points that it did not begin share a row.
        (3, 9, "000 010 110 020 001", false, "lost 3 lost lost bad lost bad"),
    ] {
        write(&folder, "a.ome.tif", micro_manager(slices, times, taken, has_blanks));
        let run = match rows.contains("bad") {
            true => count(&folder, "a.ome.tif --channel 2").exits(3).says("was stopped"),
            false => count(&folder, "a.ome.tif --channel 2").exits(0).says("`lost`"),
        };
        assert_eq!(outcome(&run), rows, "{taken}");
        let later = outcome(&count(&folder, "a.ome.tif --channel 2 --frames 2.."));
        assert_eq!(later, rows.splitn(3, ' ').last().unwrap(), "{taken}");
    }
    write(&folder, "a.ome.tif", micro_manager(3, 2, "000 010 110 020 001 011 111 021", false));
    assert_eq!(outcome(&count(&folder, "a.ome.tif").exits(0)), "1 2 4 5 6 8");
    assert_eq!(outcome(&count(&folder, "a.ome.tif --channel 2 --volume").exits(0)), "lost lost");
}

/// A file of two channels. `settings` are more lines of its header, with semicolons between them.
pub fn scanimage(pages: usize, settings: &str) -> Vec<u8> {
    let lines = ["hChannels.channelSave = [1;3]"].into_iter().chain(settings.split("; "));
    let header = String::from_iter(lines.map(|line| format!("SI.{line}\n")));
    let page = |index: usize| {
        let stamp = format!(
            "frameNumberAcquisition = {}\nframeTimestamps_sec = {}",
            index / 2 + 1,
            10 + index / 2
        );
        Page::lit(index + 1).described(stamp).with_text(SOFTWARE, &header)
    };
    tiff(&Vec::from_iter((0..pages).map(page)))
}

#[test]
fn scanimage_has_channels_slices_and_times() {
    let folder = folder();
    let fast = "hFastZ.enable = true; hStackManager.actualNumSlices = 2; hStackManager.numFramesPerVolumeWithFlyback = 3";
    for (pages, settings, rows, slices) in [
        (6, "hStackManager.enable = false; hStackManager.numSlices = 3", "2 4 6", "0 0 0"),
        (5, "hStackManager.framesPerSlice = Inf", "2 4 bad", "0 0 0"),
        (12, fast, "2 4 8 10", "0 1 0 1"),
        (8, fast, "2 4 6 8", "0 0 0 0"),
        (8, "hStackManager.numSlices = 2; hStackManager.framesPerSlice = 2", "2 6 4 8", "0 1 0 1"),
    ] {
        write(&folder, "a.tif", scanimage(pages, settings));
        let run = count(&folder, "a.tif --channel 2").exits(if pages == 5 { 3 } else { 0 });
        assert_eq!((outcome(&run), run.log().text("z").join(" ")), (rows.into(), slices.into()));
    }
    assert_eq!(count(&folder, "a.tif").log().decimals("time_s"), [0.0, 2.0, 1.0, 3.0]);
    assert_has(&info(folder.path(), "a.tif"), &["channels: 2: 1 (Channel 1), 2 (Channel 3)"]);
    for older in [
        "state.acq.savingChannel1=1\rstate.acq.savingChannel2=1\rstate.acq.savingChannel3=0",
        "Frame Number = 1\nscanimage.SI5.channelsSave = [1 2]",
        r#"{"SI": {"hChannels": {"channelSave": [1, 2]}}}"#,
    ] {
        write(&folder, "a.tif", tiff(&stack(older, 1..=4)));
        assert_eq!(outcome(&count(&folder, "a.tif").exits(0)), "1 3", "{older}");
    }
}

pub fn qptiff() -> Vec<u8> {
    let page = |count, kind: &str, name: &str| {
        let notes = format!(
            "<Filter><Name>other</Name></Filter><ImageType>{kind}</ImageType><Name>{name}</Name>"
        );
        let root = "PerkinElmer-QPI-ImageDescription";
        let page =
            Page::lit(count).described(format!("<?xml version='1.0'?><{root}>{notes}</{root}>"));
        page.with(296, 3).with_fractions(282, &[20_000, 1])
    };
    let channels = [page(1, "FullResolution", "DAPI"), page(2, "FullResolution", "FITC")];
    tiff(&[channels, [page(3, "Thumbnail", ""), page(4, "Label", "")]].concat())
}

#[test]
fn the_full_pages_of_a_qptiff_are_the_channels_of_one_frame() {
    let folder = folder();
    write(&folder, "a.qptiff", qptiff());
    assert_eq!(outcome(&count(&folder, ".").exits(0)), "1");
    assert_eq!(outcome(&count(&folder, ". --channel FITC").exits(0)), "2");
    assert_has(&info(folder.path(), "a.qptiff"), &["pixel size: 0.5 x 0.5 µm"]);
}

#[test]
fn an_unknown_dialect_that_speaks_of_channels_gets_a_notice() {
    let folder = folder();
    for (descriptions, has_notice) in [
        (["Scope 3\nChannels = 2", ""], true),
        (
            ["<prop id=\"wavelength\" value=\"405\"/>", "<prop id=\"wavelength\" value=\"488\"/>"],
            true,
        ),
        (["<a><Channel id='1'/><Channel id='2'/></a>", ""], true),
        (["channel: GFP, frame: 1", "channel: GFP, frame: 2"], false),
        (["channels=1", ""], false),
    ] {
        write(&folder, "a.tif", tiff(&descriptions.map(|text| Page::lit(1).described(text))));
        let run = count(&folder, "a.tif").exits(0);
        assert_eq!(run.stderr.contains("speaks of channels"), has_notice, "{descriptions:?}");
    }
}

#[test]
fn imagejs_resolution_may_be_per_centimetre() {
    let folder = folder();
    for (unit, resolution_unit, pixels) in [
        ("um", 3, 20_000),
        ("micron", 3, 20_000),
        ("cm", 3, 20_000),
        ("micron", 3, 2),
        ("um", 1, 2),
    ] {
        let page = Page::lit(1).described(format!("ImageJ=1.51\nunit={unit}\n"));
        write(
            &folder,
            "a.tif",
            tiff(&[page.with(296, resolution_unit).with_fractions(282, &[pixels, 1])]),
        );
        assert_has(&info(folder.path(), "a.tif"), &["pixel size: 0.5 x 0.5 µm"]);
    }
}

#[test]
fn further_samples_of_an_rgb_page_are_channels() {
    let folder = folder();
    for (samples, is_planar) in [(5, false), (5, true), (4, false)] {
        let planes = Vec::from_iter((1..=samples).map(lit));
        let pixels = (0..200).flat_map(|at| planes.iter().map(move |plane| plane[at])).collect();
        let page = if is_planar { Page::of(planes).with(PLANAR, 2) } else { Page::of([pixels]) };
        write(
            &folder,
            "a.tif",
            tiff(&[page.with(SAMPLES, samples as u32).with(PHOTOMETRIC, 2).with(338, 0)]),
        );
        let rows = |options: &str| outcome(&count(&folder, &format!("a.tif {options}")).exits(0));
        assert_eq!(rows(&format!("--channel {samples}")), samples.to_string());
        assert_eq!(rows("--channel g"), "2");
        assert_eq!(rows(""), if samples == 5 { "1" } else { "3" });
    }
}
