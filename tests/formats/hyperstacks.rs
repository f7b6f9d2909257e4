//! Channels, slices, times and series, from each kind of metadata.

use crate::common::Table;
use crate::tiff_file::*;
use crate::{assert_has, count, folder, info, lit, outcome, write};

pub fn imagej() -> Vec<Page> {
    let text = b"ImageJ=1.54\nimages=12\nchannels=2\nslices=3\nframes=2\nunit=\xb5m\nspacing=2.5\n\
        finterval=1.5\ntunit=min\n";
    let mut pages: Vec<_> = (1..=12).map(Page::lit).collect();
    pages[0] =
        Page::lit(1).described(text).with_fractions(282, &[4, 1]).with_fractions(283, &[2, 1]);
    pages
}

pub fn ome(uuid: &str, images: &[String]) -> String {
    let images = images.concat();
    format!("<?xml version='1.0'?><!-- a --><OME UUID='urn:uuid:{uuid}'>{images}</OME>")
}

pub fn image(pixels: &str, inner: &str) -> String {
    format!("<Image><Pixels SizeX='20' SizeY='10' {pixels}>{inner}</Pixels></Image>")
}

fn block(attributes: &str, file: &str) -> String {
    format!(
        "<TiffData {attributes}><UUID FileName='{file}.ome.tif'>urn:uuid:{file}</UUID></TiffData>"
    )
}

#[test]
fn an_imagej_hyperstack_gives_the_planes_of_one_channel() {
    let folder = folder();
    for has_directories_last in [false, true] {
        write(
            &folder,
            "a.tif",
            Writer { has_directories_last, ..Writer::default() }.write(&imagej()).0,
        );
        assert_eq!(outcome(&count(&folder, "a.tif").exits(0).says("--channel")), "1 3 5 7 9 11");
        let run = count(&folder, "a.tif --channel 2").exits(0);
        assert_eq!(outcome(&run), "2 4 6 8 10 12");
        assert_eq!(run.log().numbers("z"), [0, 1, 2, 0, 1, 2]);
        assert_eq!(run.log().numbers("t"), [0, 0, 0, 1, 1, 1]);
        assert_eq!(run.log().decimals("time_s"), [0.0, 0.0, 0.0, 90.0, 90.0, 90.0]);
    }
    let wanted = [
        "size: 20x10",
        "channels: 2",
        "frames: 6 (1 series x 2 t x 3 z)",
        "pixel size: 0.25 x 0.5 µm, planes 2.5 µm apart",
        "frame interval: 90 s",
    ];
    assert_has(&info(folder.path(), "a.tif"), &wanted);
}

#[test]
fn a_channel_that_is_not_there_lists_those_that_are() {
    let folder = folder();
    write(&folder, "a.tif", tiff(&imagej()));
    for channel in ["3", "GFP", "g", "max", "luma"] {
        count(&folder, &format!("a.tif --channel {channel}")).exits(2).says("the channels 1, 2");
    }
}

#[test]
fn a_rule_on_colours_does_not_take_the_first_channel_for_grey() {
    let folder = folder();
    write(&folder, "a.tif", tiff(&imagej()));
    write(&folder, "list.csv", "0,200,0\n");
    for rule in ["--rule g>r", "--colors list.csv"] {
        let run = crate::common::run(folder.path(), &format!("a.tif {rule}"));
        run.exits(2).says("cannot read separate channels");
    }
}

#[test]
fn dots_per_inch_are_no_calibration() {
    let folder = folder();
    let page = Page::lit(1).with_fractions(282, &[72, 1]).with_fractions(283, &[72, 1]);
    for page in [page.clone().with(296, 3), page.described("ImageJ=1.54\nunit=inch")] {
        write(&folder, "a.tif", tiff(&[page]));
        assert_has(&info(folder.path(), "a.tif"), &["pixel size: unknown"]);
    }
}

#[test]
fn pages_and_metadata_that_disagree_give_a_bad_row() {
    let folder = folder();
    let cases = [
        ("ImageJ=1\nimages=900000000\nframes=900000000", "1 2 3 bad"),
        ("ImageJ=1\nimages=2\nframes=2", "1 2 bad"),
        ("ImageJ=1\nimages=3\nchannels=2\nframes=1", "bad"),
        (r#"{"shape": [5, 10, 20]}"#, "1 2 3 bad"),
    ];
    for (description, rows) in cases {
        write(&folder, "a.tif", tiff(&stack(description, 1..4)));
        assert_eq!(outcome(&count(&folder, "a.tif").exits(3)), rows, "{description}");
    }
}

#[test]
fn stacks_with_one_directory_are_read_whole() {
    let folder = folder();
    let pages = [
        Page::lit(1).described("ImageJ=1\nimages=3"),
        Page::lit(1).described(r#"{"shape": [3, 10, 20], "truncated": true}"#),
        Page::lit(1).with_fractions(33_629, &[1; 6]),
    ];
    for page in pages {
        write(&folder, "a.stk", [tiff(&[page]), lit(2), lit(3)].concat());
        assert_eq!(outcome(&count(&folder, "a.stk").exits(0)), "1 2 3");
    }
}

#[test]
#[cfg(unix)]
fn a_sparse_imagej_stack_over_4_gb_is_read_whole() {
    use std::os::unix::fs::FileExt;
    const FRAME_BYTES: u64 = 2048 * 2048 * 2;
    const FRAMES: u64 = 520;
    let page = Page::of([vec![]]).sized(2048, 2048).with(BITS, 16).with(279, FRAME_BYTES as u32);
    let page = page.described(format!("ImageJ=1.54\nimages={FRAMES}\nframes={FRAMES}"));
    let header = Writer { is_big_endian: true, ..Writer::default() }.write(&[page]).0;
    let folder = folder();
    write(&folder, "a.tif", &header);
    let file = std::fs::File::options().write(true).open(folder.path().join("a.tif")).unwrap();
    for frame in 1..=FRAMES {
        let end = header.len() as u64 + frame * FRAME_BYTES;
        file.write_all_at(&[1, 0].repeat(frame as usize), end - 2 * frame).unwrap();
    }
    assert!(file.metadata().unwrap().len() > 1 << 32);
    let pixels = count(&folder, "a.tif").exits(0).log().numbers("pixels");
    assert_eq!(pixels, (1..=FRAMES).collect::<Vec<_>>());
}

#[test]
fn ome_and_tifffile_axes_may_come_in_any_order() {
    let folder = folder();
    let orders = [
        ("ZCT", "3 4 7 8"),
        ("ZTC", "5 6 7 8"),
        ("CZT", "2 4 6 8"),
        ("CTZ", "2 6 4 8"),
        ("TZC", "5 7 6 8"),
        ("TCZ", "3 7 4 8"),
    ];
    for (order, rows) in orders {
        let pixels = format!("DimensionOrder='XY{order}' SizeZ='2' SizeC='2' SizeT='2'");
        let slowest_first: String = order.chars().rev().collect();
        let shaped = format!(r#"{{"shape": [2, 2, 2, 10, 20], "axes": "{slowest_first}YX"}}"#);
        for description in [ome("a", &[image(&pixels, "<TiffData/>")]), shaped] {
            write(&folder, "a.tif", tiff(&stack(&description, 1..=8)));
            assert_eq!(
                outcome(&count(&folder, "a.tif --channel 2").exits(0)),
                rows,
                "{description}"
            );
        }
    }
}

#[test]
fn each_array_that_tifffile_appended_is_a_series() {
    let array = |planes: usize, first: usize| {
        let description = format!(r#"{{"shape": [{planes}, 10, 20], "axes": "ZYX"}}"#);
        stack(&description, first..first + planes)
    };
    let folder = folder();
    write(&folder, "a.tif", tiff(&[array(2, 1), array(3, 3), array(2, 6)].concat()));
    let run = count(&folder, "a.tif").exits(0);
    assert_eq!(outcome(&run), "1 2 3 4 5 6 7");
    assert_eq!(run.log().numbers("series"), [0, 0, 1, 1, 1, 2, 2]);
    assert_eq!(outcome(&count(&folder, "a.tif --volume").exits(0)), "3 12 13");
    write(&folder, "a.tif", tiff(&[array(2, 1), array(2, 3), vec![Page::lit(5)]].concat()));
    assert_eq!(outcome(&count(&folder, "a.tif").exits(3)), "1 2 3 4 bad");
}

#[test]
fn channels_among_unknown_axes_are_not_mixed_in_silence() {
    let folder = folder();
    write(&folder, "a.tif", tiff(&stack(r#"{"shape": [2, 2, 10, 20], "axes": "PCYX"}"#, 1..=4)));
    assert_eq!(outcome(&count(&folder, "a.tif").exits(0).says("axes PCYX")), "1 2 3 4");
}

#[test]
fn long_stacks_are_read_in_an_order_other_than_the_files() {
    let pixels = "DimensionOrder='XYTZC' SizeZ='20' SizeC='1' SizeT='300'";
    let description = ome("a", &[image(pixels, "<TiffData/>")]);
    let folder = folder();
    write(&folder, "a.tif", tiff(&stack(&description, (0..6000).map(|page| page % 199))));
    let wanted: Vec<_> = (0..6000).map(|frame| (frame % 20 * 300 + frame / 20) % 199).collect();
    assert_eq!(count(&folder, "a.tif").exits(0).log().numbers("pixels"), wanted);
}

pub fn named_channels() -> String {
    let pixels = "DimensionOrder='XYCZT' SizeC='2' SizeT='2' PhysicalSizeX='325' \
        PhysicalSizeXUnit='nm' PhysicalSizeY='0.325' TimeIncrement='2'";
    let inner = "<Channel Name='DAPI'/><Channel Name='R&amp;D'/><TiffData IFD='0' PlaneCount='4'/>\
        <Plane TheC='1' TheT='0' DeltaT='500' DeltaTUnit='ms'/><Plane TheC='1' TheT='1' DeltaT='2.75'/>";
    let second = image(
        "DimensionOrder='XYCZT' SizeC='2'",
        "<Channel Name='R&amp;D'/><Channel/><TiffData IFD='4' PlaneCount='2'/>",
    );
    ome("a", &[image(pixels, inner), second])
}

#[test]
fn ome_gives_names_times_calibration_and_series() {
    let folder = folder();
    write(&folder, "a.tif", tiff(&stack(&named_channels(), 1..=6)));
    let run = count(&folder, "a.tif --channel R&D").exits(0);
    assert_eq!(outcome(&run), "2 4 5");
    assert_eq!(run.log().numbers("series"), [0, 0, 1]);
    assert_eq!(run.log().text("time_s")[1].parse(), Ok(2.25));
    let wanted = ["channels: 2: 1 (DAPI), 2 (R&D)", "pixel size: 0.325 x 0.325 µm"];
    assert_has(&info(folder.path(), "a.tif"), &wanted);
    assert_eq!(outcome(&count(&folder, "a.tif --channel r&d").exits(0)), "2 4 5");
    count(&folder, "a.tif --channel GFP").exits(2).says("1 (DAPI), 2 (R&D)");
}

#[test]
fn a_recording_split_over_files_is_read_once_and_a_missing_file_keeps_its_rows() {
    let names = ["a", "b", "c"];
    let blocks = names.iter().zip(0..).map(|(name, index)| {
        block(&format!("FirstT='{}' IFD='0' PlaneCount='2'", 2 * index), name)
    });
    let images = [image("DimensionOrder='XYZCT' SizeT='6'", &blocks.collect::<String>())];
    let pointer = ["<BinaryOnly MetadataFile='all.companion.ome'/>".to_owned()];
    for held in [&images, &pointer] {
        let folder = folder();
        write(&folder, "all.companion.ome", ome("all", &images));
        for (name, first) in names.iter().zip([1, 3, 5]) {
            write(
                &folder,
                format!("{name}.ome.tif"),
                tiff(&stack(&ome(name, held), first..first + 2)),
            );
        }
        count(&folder, "a.ome.tif --record b.ome.tif --overwrite").exits(2).says("inputs");
        for source in [".", "b.ome.tif", "c.ome.tif a.ome.tif"] {
            let run = count(&folder, source).exits(0).says("one of 3 files");
            assert_eq!(outcome(&run), "1 2 3 4 5 6");
        }
        std::fs::remove_file(folder.path().join("b.ome.tif")).unwrap();
        let run = count(&folder, ".").exits(3).says("b.ome.tif: no such file");
        assert_eq!(outcome(&run), "1 2 bad bad 5 6");
    }
}

#[test]
fn a_renamed_ome_file_reads_its_own_pages() {
    let images = [image("DimensionOrder='XYZCT' SizeT='2'", &block("PlaneCount='2'", "a"))];
    let folder = folder();
    write(&folder, "a.ome.tif", tiff(&stack(&ome("a", &images), [1, 2])));
    write(&folder, "b.ome.tif", tiff(&stack(&ome("a", &images), [3, 4])));
    write(&folder, "c.ome.tif", tiff(&stack(&ome("new", &images), [5, 6])));
    assert_eq!(outcome(&count(&folder, ".").exits(0)), "1 2 3 4 5 6");
}

/// Two positions, channels and times, with Micro-Manager's index and no OME-XML.
pub fn crashed_acquisition() -> Vec<u8> {
    let page = |index: usize| {
        let (time, position) = (250 * index, index / 2 % 2);
        let notes = format!(
            r#"{{"ElapsedTime-ms": "{time}", "BitDepth": 12, "PositionName": "Pos{position}"}}"#
        );
        let pixels = lit(index + 1).into_iter().flat_map(|value| [value, 0]).collect();
        Page::of([pixels]).with(BITS, 16).with_text(51_123, notes)
    };
    let summary = r#"{"ChNames": ["DAPI", "GFP"], "PixelSize_um": 0.65}"#;
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let head = [54_773_648, 40 + summary.len() as u32, 0, 0, 0, 0, 2_355_492, summary.len() as u32];
    let write = |offsets: &[usize]| {
        let mut preamble = [words(&head), summary.into(), words(&[3_453_623, 9])].concat();
        for (&offset, index) in offsets.iter().chain(&[0]).zip(0..) {
            preamble.extend(words(&[index % 2, 0, index / 4, index / 2 % 2, offset as u32]));
        }
        Writer { preamble, ..Writer::default() }.write(&(0..8).map(page).collect::<Vec<_>>())
    };
    write(&write(&[0; 8]).1).0
}

#[test]
fn micro_managers_index_serves_where_it_crashed_before_writing_ome() {
    let folder = folder();
    write(&folder, "a.ome.tif", crashed_acquisition());
    let run = count(&folder, "a.ome.tif --channel GFP").exits(0);
    assert_eq!(outcome(&run), "2 6 4 8");
    assert_eq!(run.log().decimals("time_s"), [0.0, 1.0, 0.5, 1.5]);
    assert_eq!(run.log().text("series_name"), ["Pos0", "Pos0", "Pos1", "Pos1"]);
    let wanted = ["depth: 12-bit, stored as 16-bit", "pixel size: 0.65 x 0.65 µm"];
    assert_has(&info(folder.path(), "a.ome.tif"), &wanted);
}

#[test]
fn a_watched_hyperstack_has_its_axes_in_the_log() {
    let folder = folder();
    write(&folder, "z7.tif", tiff(&imagej()));
    // A file that is old is counted without a wait.
    let file = std::fs::File::open(folder.path().join("z7.tif")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let named = count(&folder, ". --watch --limit 4 --name-pattern z{z}").exits(0).log();
    assert_eq!((named.numbers("t"), named.numbers("z")), (vec![0, 0, 0, 1], vec![7; 4]));
    let run = count(&folder, ". --watch --channel 2 --limit 6 --objects-csv o.csv").exits(0);
    assert_eq!(run.log().numbers("z"), [0, 1, 2, 0, 1, 2]);
    assert_eq!(Table::read(folder.path().join("o.csv")).decimals("area_um2")[0], 0.25);
    assert_eq!(outcome(&run), "2 4 6 8 10 12");
}

#[test]
fn a_loop_over_several_series_never_turns_the_clock_below_zero() {
    let folder = folder();
    write(&folder, "1.tif", tiff(&imagej()));
    write(&folder, "2.tif", tiff(&imagej()));
    let run = count(&folder, ". --project max --frames 1..4 --loop --limit 6").exits(0);
    assert_eq!(run.log().decimals("time_s"), [90.0, 0.0, 90.0, 360.0, 270.0, 360.0]);
}

#[test]
fn a_test_of_a_stacks_objects_cannot_use_their_outline() {
    let folder = folder();
    write(&folder, "a.tif", tiff(&imagej()));
    write(&folder, "p.toml", "[class.a]\n[class.b]\nparent = 'a'\nwhere = 'circularity > 0.1'\n");
    count(&folder, "a.tif -p p.toml").exits(0);
    count(&folder, "a.tif -p p.toml --volume").exits(2).says("`where` uses circularity");
}

/// A planar colour page whose planes have these counts.
fn planar(counts: impl IntoIterator<Item = usize>) -> Page {
    let planes = Vec::from_iter(counts.into_iter().map(lit));
    let samples = planes.len() as u32;
    Page::of(planes).with(SAMPLES, samples).with(PLANAR, 2).with(PHOTOMETRIC, 2)
}

#[test]
fn an_axis_that_tifffile_stored_as_colour_keeps_its_meaning() {
    let folder = folder();
    let shaped = |shape: &str, axes: &str| {
        format!(r#"{{"shape": [{shape}, 10, 20], "axes": "{axes}YX", "x": NaN}}"#)
    };
    for (axes, options, rows) in [
        ("TZ", "", "1 2 3 4 5 6 7 8"),
        ("TZ", "--volume", "10 26"),
        ("TC", "--channel 4", "4 8"),
        ("CT", "--channel 2", "5 6 7 8"),
        ("TS", "", "3 7"),
    ] {
        write(
            &folder,
            "a.tif",
            tiff(&[planar(1..5).described(shaped("2, 4", axes)), planar(5..9)]),
        );
        assert_eq!(outcome(&count(&folder, &format!("a.tif {options}")).exits(0)), rows, "{axes}");
    }
    let arrays = [1, 4].map(|first| planar(first..first + 3).described(shaped("3", "T")));
    write(&folder, "a.tif", tiff(&arrays));
    let run = count(&folder, "a.tif").exits(0);
    assert_eq!(
        (outcome(&run), run.log().numbers("series")),
        ("1 2 3 4 5 6".into(), vec![0, 0, 0, 1, 1, 1])
    );

    let interleaved = Page::of([vec![0; 800]]).with(SAMPLES, 4).with(PHOTOMETRIC, 2);
    write(
        &folder,
        "a.tif",
        tiff(&[interleaved.described(r#"{"shape": [10, 20, 4], "axes": "YXC"}"#)]),
    );
    count(&folder, "a.tif").exits(0).says("as colour and alpha");
    let after_an_image = [stack(r#"{"shape": [10, 20]}"#, [1]), stack(&shaped("2", "C"), [2, 3])];
    write(&folder, "a.tif", tiff(&after_an_image.concat()));
    count(&folder, "a.tif").exits(0).says("each channel is a frame");
}

#[test]
fn what_bio_formats_writes_as_plain_tiff_is_read_as_imagej_reads_it() {
    let folder = folder();
    let description = |version: &str, images: u32, frames: u32| {
        format!(
            "ImageJ={version}\nhyperstack=true\nimages={images}\nchannels=3\nslices=1\nframes={frames}"
        )
    };
    write(&folder, "a.tif", tiff(&[planar(1..4).described(description("", 6, 2)), planar(4..7)]));
    assert_eq!(outcome(&count(&folder, "a.tif --channel g").exits(0)), "2 5");
    // ImageJ's own stack of three colour pages has the same numbers.
    let pages = [planar(1..4).described(description("1.54", 3, 1)), planar(4..7), planar(7..10)];
    write(&folder, "a.tif", tiff(&pages));
    assert_eq!(outcome(&count(&folder, "a.tif --channel 8").exits(0)), "8");
    write(&folder, "a.tif", tiff(&stack(&description("", 6, 2), 1..7)));
    assert_eq!(outcome(&count(&folder, "a.tif").exits(0).says(".ome.tif")), "1 4");
}

#[test]
fn a_later_series_without_the_channel_is_bad() {
    let series = |first: usize, names: &[&str]| {
        let channels = String::from_iter(names.iter().map(|it| format!("<Channel Name='{it}'/>")));
        let planes = format!("{channels}<TiffData IFD='{first}' PlaneCount='{}'/>", names.len());
        image(&format!("DimensionOrder='XYCZT' SizeC='{}'", names.len()), &planes)
    };
    let all = [series(0, &["DAPI", "GFP"]), series(2, &["overview"]), series(3, &["DAPI", "GFP"])];
    let folder = folder();
    write(&folder, "a.tif", tiff(&stack(&ome("a", &all), 1..=5)));
    let run = count(&folder, "a.tif --channel GFP").exits(3).says("there is no channel GFP");
    assert_eq!((outcome(&run), run.log().numbers("series")), ("2 bad 5".into(), vec![0, 1, 2]));
}

#[test]
fn what_imagej_leaves_unsaid_gets_a_notice_and_saved_images_keep_the_calibration() {
    let folder = folder();
    let mut pages =
        stack("ImageJ=1.53\nimages=2\nslices=2\nunit=um\nfinterval=5\ntunit=secs", [1, 2]);
    pages[0] = pages[0].clone().with_fractions(282, &[2, 1]);
    write(&folder, "a.tif", tiff(&pages));
    count(&folder, "a.tif --volume --objects-csv o.csv").exits(0).says("one unit apart");
    assert_eq!(Table::read(folder.path().join("o.csv")).decimals("volume_um3"), [0.75]);
    count(&folder, "a.tif --save d --save-steps labels").exits(0).says("--frame-interval");
    let saved = info(folder.path(), "d");
    assert!(saved.iter().any(|line| line.starts_with("pixel size: 0.5 x 0.5 µm")), "{saved:?}");
}
