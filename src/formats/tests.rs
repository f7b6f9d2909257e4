use std::path::Path;

use ::tiff::encoder::TiffEncoder;
use ::tiff::encoder::colortype::Gray8;
use ::tiff::tags::Tag;

use super::*;
use crate::capture::{Capture, Feed};
use crate::notice::Notices;
use crate::settings::Channel;
use crate::source::testing::noise;

/// Pages of one pixel each.
fn write_tiff(path: &Path, description: &str, levels: &[u8]) {
    let mut encoder = TiffEncoder::new(std::fs::File::create(path).unwrap()).unwrap();
    for &level in levels {
        let mut image = encoder.new_image::<Gray8>(1, 1).unwrap();
        image.encoder().write_tag(Tag::ImageDescription, description).unwrap();
        image.write_data(&[level]).unwrap();
    }
}

#[test]
fn one_image_is_neither_several_frames_nor_several_channels() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    write_tiff(&path, "-", &[7]);
    assert_eq!(read_image(&path, None).unwrap().bytes(), [7]);
    for (description, fault) in [("-", "several frames"), ("ImageJ=1\nchannels=2", "channels")] {
        write_tiff(&path, description, &[7, 8]);
        assert!(read_image(&path, None).unwrap_err().to_string().contains(fault));
    }
    assert_eq!(read_image(&path, Some(&Channel::Number(2))).unwrap().bytes(), [8]);
    write_tiff(&path, "-", &[7]);
    assert_eq!(read_image(&path, Some(&Channel::Name("pi".into()))).unwrap().bytes(), [7]);
}

#[test]
fn a_stack_is_read_no_further_than_one_plane_past_the_most() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    // The fourth plane is missing, which is an error once it is reached.
    write_tiff(&path, r#"{"shape": [4, 1, 1]}"#, &[7, 8, 9]);
    assert!(read_stack(&path).is_err());
    assert!(read_stack_up_to(&path, 2).unwrap().is_none());
    write_tiff(&path, "-", &[7, 8]);
    assert_eq!(read_stack_up_to(&path, 2).unwrap().unwrap().bytes(), [7, 8]);
}

#[test]
fn a_written_stack_reads_back_with_its_calibration() {
    use crate::frame::{Calibration, Extent, Sample};
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    for (depth, sample, samples, pixel_size, plane_spacing) in [
        (5, Sample::U8, 1, Some([0.25, 0.5]), Some(2.5)),
        (1, Sample::U16, 1, Some([0.125, 8.0]), None),
        (3, Sample::U8, 3, None, Some(0.3)),
        (2, Sample::U32, 1, Some([0.5; 2]), None),
        (2, Sample::F32, 1, None, None),
        (4, Sample::I16, 1, None, None),
    ] {
        let extent = Extent { width: 7, height: 3, depth };
        let bytes = noise(extent.pixels() * samples * sample.bytes(), 1);
        let calibration = Calibration { pixel_size, plane_spacing };
        let file = std::fs::File::create(&path).unwrap();
        write_imagej_stack(file, extent, sample, samples, &bytes, calibration).unwrap();
        let frame = read_stack(&path).unwrap();
        let layout = frame.layout();
        assert_eq!((layout.depth, layout.sample, layout.channels()), (depth, sample, samples));
        assert_eq!((frame.bytes(), layout.calibration), (&bytes[..], calibration));
    }
}

#[test]
fn a_file_read_alone_gives_its_own_frames_of_a_split_recording() {
    let folder = tempfile::tempdir().unwrap();
    let block = |name: &str, time: u8| {
        let file = format!("<UUID FileName='{name}.tif'/>");
        format!("<TiffData FirstT='{time}' PlaneCount='2'>{file}</TiffData>")
    };
    let blocks = [block("a", 0), block("b", 2), block("unwritten", 4)].concat();
    let pixels = format!("<Pixels DimensionOrder='XYZCT' SizeT='6'>{blocks}</Pixels>");
    for (name, levels) in [("a.tif", [1, 2]), ("b.tif", [3, 4])] {
        let path = folder.path().join(name);
        write_tiff(&path, &format!("<OME><Image>{pixels}</Image></OME>"), &levels);
        let options = ReadOptions { ignores_partners: true, ..ReadOptions::default() };
        let feed = Feed::detached(Notices::default());
        let level = |it: crate::Result<Capture>| {
            it.unwrap().content.into_frame(&feed.pool).unwrap().bytes()[0]
        };
        assert_eq!(Vec::from_iter(open(&path, &options).unwrap().frames(&feed).map(level)), levels);
    }
}

/// Asks for frames out of order. Each must be what it is when the file is read from its start.
#[track_caller]
fn check_any_order(path: &Path, frames: u64) {
    let feed = Feed::detached(Notices::default());
    let outline = |Capture { content, origin }| {
        let pixels = content.into_frame(&feed.pool).map(|frame| frame.bytes().to_vec());
        format!("{pixels:?} {:?} {:?} {:?}", origin.label, origin.place, origin.time_s)
    };
    let open = || open(path, &ReadOptions::default()).unwrap();
    let mut in_order = Vec::new();
    for capture in open().frames(&feed).map(Result::unwrap) {
        let count = capture.count() as usize;
        in_order.extend(vec![outline(capture); count]);
    }
    assert_eq!(in_order.len() as u64, frames);
    let (mut dataset, mut random) = (open(), fastrand::Rng::with_seed(1));
    for index in [frames - 1, frames + 70].into_iter().chain((0..40).map(|_| random.u64(..=frames)))
    {
        match dataset.frame(index, &feed).unwrap() {
            Lookup::Found(capture) => assert_eq!(outline(capture), in_order[index as usize]),
            Lookup::End(len) => assert!(len == frames && index >= frames, "{len} at {index}"),
        }
    }
}

#[test]
fn any_frame_of_a_tiff_comes_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    let block = |t: u32, page: u32, planes: u32| {
        format!("<TiffData FirstT='{t}' IFD='{page}' PlaneCount='{planes}'/>")
    };
    let planes = (2..400).map(|t| format!("<Plane TheT='{t}' DeltaT='{t}'/>"));
    let blocks = [block(2, 0, 100), block(190, 100, 200), planes.collect()].concat();
    let ome_with_holes = format!(
        "<OME><Image><Pixels DimensionOrder='XYZCT' SizeT='400'>{blocks}</Pixels></Image></OME>"
    );
    for (description, frames) in [
        ("-", 300),
        ("ImageJ=1\nslices=3\nframes=100\nfinterval=2", 300),
        ("ImageJ=1\nslices=3\nframes=200", 301),
        (&ome_with_holes, 391),
    ] {
        write_tiff(&path, description, &noise(300, 1));
        check_any_order(&path, frames);
    }
}

#[test]
fn any_frame_of_a_recording_a_gif_or_a_still_comes_on_request() {
    use crate::frame::{Frame, Layout, PixelFormat};
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let create = || std::fs::File::create(&path).unwrap();
    let mut recording = crate::sink::recording::Recording::create(create()).unwrap();
    for number in (5..400).filter(|number| number % 50 < 47) {
        let frame = Frame::copy_of(Layout::new(1, 1, PixelFormat::Gray8).unwrap(), &[number as u8]);
        recording.append(&frame, number, Some(number as f64), Default::default()).unwrap();
    }
    recording.finish(Default::default()).unwrap();
    check_any_order(&path, 392);

    let mut encoder = ::gif::Encoder::new(create(), 1, 1, &noise(768, 1)).unwrap();
    for index in 0..9 {
        let frame = ::gif::Frame::from_indexed_pixels(1, 1, [index], None);
        encoder.write_frame(&::gif::Frame { delay: 4, ..frame }).unwrap();
    }
    drop(encoder);
    check_any_order(&path, 9);

    std::fs::write(&path, "P2 1 1 255 7").unwrap();
    check_any_order(&path, 1);
}

#[test]
fn any_plane_of_an_array_comes_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    write(".zattrs", br#"{"_ARRAY_DIMENSIONS": ["t", "z", "y", "x"]}"#);
    write(".zarray", br#"{"shape": [9, 5, 2, 2], "chunks": [2, 3, 2, 2], "dtype": "|u1"}"#);
    for chunk in 0..10 {
        write(&format!("{}.{}.0.0", chunk / 2, chunk % 2), &noise(24, chunk));
    }
    check_any_order(folder.path(), 45);
}

#[test]
fn any_plane_of_an_ndtiff_folder_comes_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let text = |text: &str| [words(&[text.len() as u32]), text.into()].concat();
    let mut index = Vec::new();
    for (file, name) in [(0, "NDTiffStack.tif"), (1, "NDTiffStack_1.tif")] {
        let stack = [b"II*\0".to_vec(), words(&[0, 483_729]), noise(80, file.into())].concat();
        std::fs::write(folder.path().join(name), stack).unwrap();
        // One plane in seven was never taken.
        for plane in (0..20).filter(|plane| plane % 7 != 3) {
            let (time, z, offset) = (4 * file + plane / 5, 2 - plane as i32 % 5, 12 + 4 * plane);
            let axes = text(&format!(r#"{{"time": {time}, "z": {z}}}"#));
            index.extend(
                [axes, text(name), words(&[offset, 2, 2, 0, 0, offset + 4, 0, 0])].concat(),
            );
        }
    }
    std::fs::write(folder.path().join("NDTiff.index"), index).unwrap();
    check_any_order(folder.path(), 40);
}

#[test]
fn a_panic_in_finding_or_decoding_a_plane_costs_only_its_row() {
    use planes::*;
    struct Faulty;
    impl PlaneStore for Faulty {
        fn reader(&mut self, at: PlaneAt, _: &[usize]) -> crate::Result<Option<PlaneReader>> {
            assert_ne!(at.t, 0);
            Ok(Some(Box::new(move |_| {
                assert_ne!(at.t, 1);
                Ok(crate::frame::Completeness::Whole)
            })))
        }

        fn time_s(&mut self, _: PlaneAt, _: usize) -> Option<f64> {
            None
        }
    }
    let sample = StoredSample::Plain(crate::frame::Sample::U8);
    let form = Ok(SeriesForm {
        width: 2,
        height: 2,
        size: SeriesSize { slices: 1, times: 3 },
        stored_frames: 3,
        channels: vec![StoredChannel { name: None, sample, bits: None }],
        is_color: false,
        calibration: Default::default(),
        interval_s: None,
    });
    let (series, options) = (vec![Series { label: Default::default(), form }], Default::default());
    let mut dataset =
        dataset(Path::new("a"), Metadata::of("test"), series, Faulty, &options).unwrap();
    let feed = Feed::detached(Notices::default());
    let fault =
        |it: crate::Result<Capture>| Some(it.unwrap().content.into_frame(&feed.pool).err()?.kind());
    let input = Some(crate::ErrorKind::Input);
    assert_eq!(Vec::from_iter(dataset.frames(&feed).map(fault)), [input, input, None]);
}
