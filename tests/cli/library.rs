//! The crate as a program uses it, held to what the command gives.

use std::error::Error as _;

use fluocount::Dimension::{Channel, Color, X, Y, Z};
use fluocount::{
    Counter, Doubt, Error, ErrorKind, Image, ImageFile, Layout, Pipeline, PixelFormat, Row,
    Settings, Sink,
};
use tempfile::tempdir;

use crate::common::{Table, backends, in_disc, run, write_gray16};

const WIDTH: usize = 90;
const HEIGHT: usize = 50;

/// Two discs that touch, a small one and a speck.
fn field(x: usize, y: usize) -> u16 {
    let discs = [((20, 20), 10), ((37, 22), 10), ((70, 30), 6), ((60, 8), 2)];
    let is_bright = discs.iter().any(|&(centre, radius)| in_disc((x, y), centre, radius));
    (100 + x + 2 * y) as u16 + if is_bright { 1000 } else { 0 }
}

fn pixels() -> Vec<u16> {
    (0..WIDTH * HEIGHT).map(|index| field(index % WIDTH, index / WIDTH)).collect()
}

fn counter(toml: &str) -> Counter {
    Counter::new(&Settings::from_toml(toml).unwrap()).unwrap()
}

#[test]
fn an_object_gives_each_measured_channel_by_its_columns_name() {
    let pixels = [10u8, 200, 30, 20, 210, 50];
    let image = Image::strided(&pixels, 0, &[(Y, 1, 6), (X, 2, 3), (Color, 3, 1)]).unwrap();
    let counter = counter("channel = 'g'\nthreshold = 100\nopen = 'none'\nmeasure = 'g,b'");
    let counted = counter.count(&image).unwrap();
    let found = ["mean_g", "mean_b", "max_b", "mean_r"].map(|it| counted.measured()[0].get(it));
    assert_eq!(found, [Some(205.0), Some(40.0), Some(50.0), None]);
}

/// Ever larger frames make PoCL load a kernel again while other threads are running it.
#[test]
fn threads_may_count_frames_of_different_sizes_at_once() {
    let pixels = vec![200u8; 1000 * 1000];
    for backend in backends() {
        let count_growing_frames = &|width: usize| {
            let counter = counter(&format!("threshold = 100\nbackend = '{backend}'"));
            for height in (400..1000).step_by(12) {
                let image = Image::gray(&pixels[..width * height], width, height).unwrap();
                assert_eq!(counter.count(&image).unwrap().pixels(), (width * height) as u64);
            }
        };
        std::thread::scope(|scope| {
            for width in 992..1000 {
                scope.spawn(move || count_growing_frames(width));
            }
        });
    }
}

#[test]
fn a_counter_gives_the_commands_numbers_objects_mask_and_labels_on_every_back_end() {
    let folder = tempdir().unwrap();
    write_gray16(folder.path().join("a.pgm"), (WIDTH, HEIGHT), field);
    let options = "--split --min-size 20 --roi 5,3,80,40";
    let args = format!("a.pgm {options} --objects-csv o.csv --save s --save-steps mask,labels");
    let log = run(folder.path(), &args).exits(0).log();
    let objects = Table::read(folder.path().join("o.csv"));
    let mask = image::open(folder.path().join("s/mask_000000_a.png")).unwrap().into_luma8();
    let labels = std::fs::File::open(folder.path().join("s/labels_000000_a.tif")).unwrap();
    let labels = tiff::decoder::Decoder::new(labels).unwrap().read_image().unwrap();
    let tiff::decoder::DecodingResult::U16(labels) = labels else { panic!("not 16 bits") };

    let pixels = pixels();
    let image = Image::gray(&pixels, WIDTH, HEIGHT).unwrap();
    for backend in backends() {
        let counter = counter(&format!(
            "split = true\nmin-size = 20\nroi = '5,3,80,40'\nbackend = '{backend}'"
        ));
        let counted = counter.count_with_masks(&image).unwrap();
        assert_eq!((counted.objects(), log.numbers("objects")[0]), (Some(3), 3));
        assert_eq!(counted.pixels(), log.numbers("pixels")[0]);
        assert_eq!(counted.threshold(), Some(log.decimals("threshold")[0]));
        for column in ["area", "left", "max", "sum"] {
            let own = counted.measured().iter().map(|object| object.get(column).unwrap());
            assert_eq!(Vec::from_iter(own), objects.decimals(column));
        }
        assert_eq!(counted.mask(0).unwrap(), Vec::from_iter(mask.iter().map(|&level| level > 0)));
        assert_eq!(
            counted.labels(0).unwrap(),
            Vec::from_iter(labels.iter().map(|&n| n.into())) as Vec<u32>
        );
        let plain = counter.count(&image).unwrap();
        assert_eq!((plain.mask(0), plain.labels(0), counted.labels(1)), (None, None, None));
    }
}

#[test]
fn any_strides_give_the_same_objects() {
    let counter = counter("backend = 'cpu'\nthreshold = 600");
    let packed = pixels();
    let expected = counter.count(&Image::gray(&packed, WIDTH, HEIGHT).unwrap()).unwrap();
    assert_eq!(expected.objects(), Some(3));
    let (width, height) = (WIDTH as isize, HEIGHT as isize);
    for (x_stride, y_stride) in [(1, width + 7), (height, 1), (-3, 3 * width), (-1, -width)] {
        let first = (-x_stride).max(0) * (width - 1) + (-y_stride).max(0) * (height - 1);
        let mut values = vec![u16::MAX; 3 * WIDTH * HEIGHT];
        for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
            values[(first + x * x_stride + y * y_stride) as usize] = field(x as usize, y as usize);
        }
        let dimensions = [(Y, HEIGHT, y_stride), (X, WIDTH, x_stride)];
        let image = Image::strided(&values, first as usize, &dimensions).unwrap();
        assert_eq!(counter.count(&image).unwrap().measured(), expected.measured());
    }
}

#[test]
fn colours_channels_stacks_and_classes_are_counted_from_arrays() {
    let values =
        Vec::from_iter(pixels().into_iter().flat_map(|value| [7.0, f32::from(value), 0.5]));
    let with = |last| {
        Image::strided(&values, 0, &[(Y, HEIGHT, 3 * WIDTH as isize), (X, WIDTH, 3), (last, 3, 1)])
            .unwrap()
    };
    let objects = |options: &str, last| {
        let counter = counter(&format!("backend = 'cpu'\nthreshold = 600\n{options}"));
        counter.count(&with(last)).unwrap().objects().unwrap()
    };
    assert_eq!([objects("channel = 'g'", Color), objects("channel = 'r'", Color)], [3, 0]);
    assert_eq!(objects("volume = true", Z), 3);

    let classes = "backend = 'cpu'\n[class.all]\nchannel = 2\nthreshold = 600\nmeasure = [1]\n\
                   [class.small]\nparent = 'all'\nwhere = 'area < 50'";
    let counted = counter(classes).count_with_masks(&with(Channel)).unwrap();
    let [all, small] = counted.classes() else { panic!("not two classes") };
    assert_eq!((all.name(), all.objects(), small.objects()), ("all", Some(3), Some(1)));
    assert_eq!(small.measured()[0].channel_means(), [Some(7.0)]);
    let set = counted.mask(1).unwrap().iter().filter(|&&is_set| is_set).count();
    assert_eq!(set as u64, small.pixels());
}

#[test]
fn an_image_that_does_not_fit_its_values_is_refused() {
    let values = [0_u8; 12];
    let faults = [
        Image::gray(&values, 5, 2),
        Image::gray(&values, 0, 0),
        Image::new(&values, Layout::new(3, 2, PixelFormat::Rgb8).unwrap()),
        Image::strided(&values, 0, &[(X, 3, 1)]),
        Image::strided(&values, 0, &[(X, 3, 1), (Y, 2, 3), (X, 1, 1)]),
        Image::strided(&values, 0, &[(X, 3, 1), (Y, 2, -3)]),
        Image::strided(&values, 0, &[(X, 3, 1), (Y, 2, 3), (Z, 0, 1)]),
        Image::strided(&values, 0, &[(X, 3, 1), (Y, 2, 3), (Color, 2, 6)]),
        Image::strided(&values, usize::MAX, &[(X, 3, isize::MAX), (Y, 2, isize::MIN)]),
    ];
    for fault in faults {
        assert_eq!(fault.unwrap_err().kind(), ErrorKind::Input);
    }
}

#[test]
fn rows_have_objects_only_if_a_sink_asks() {
    struct Asking;
    impl Sink for Asking {
        fn write(&mut self, _: &Row) -> fluocount::Result<()> {
            Ok(())
        }
        fn wants_objects(&self) -> bool {
            true
        }
    }
    let demo = || Pipeline::new(Settings::from_toml("source = 'demo'\nlimit = 2").unwrap());
    let mut rows = demo().sink(Asking).rows().unwrap();
    for row in rows.by_ref().map(Result::unwrap) {
        let area: u64 = row.measured().iter().map(|object| object.area()).sum();
        assert!(area > 0 && Some(area) == row.pixels());
    }
    assert_eq!(rows.summary().unwrap().frames().ok, 2);
    assert!(demo().rows().unwrap().all(|row| row.unwrap().measured().is_empty()));
}

#[test]
fn dropping_the_rows_ends_an_endless_run_with_a_whole_log() {
    let folder = tempdir().unwrap();
    let log = folder.path().join("log.csv");
    let settings = Settings::from_toml("source = 'demo'\nloop = true").unwrap();
    let rows = Pipeline::new(settings.with("csv", log.display()).unwrap()).rows().unwrap();
    assert_eq!(rows.take(5).count(), 5);
    let frames = Table::read(log).numbers("frame");
    assert!(frames.len() >= 5 && frames.into_iter().zip(0..).all(|(frame, place)| frame == place));
}

#[test]
fn errors_keep_their_source_and_end_the_rows() {
    let is_missing = |error: &Error| {
        let source = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
        source.is_some_and(|source| source.kind() == std::io::ErrorKind::NotFound)
    };
    let folder = tempdir().unwrap();
    assert!(is_missing(&Settings::from_file(folder.path().join("none.toml")).unwrap_err()));

    let log = folder.path().join("none/log.csv");
    let settings = Settings::new().with("source", "demo").unwrap().with("csv", log.display());
    let rows = Vec::from_iter(Pipeline::new(settings.unwrap()).rows().unwrap());
    assert!(matches!(&rows[..], [Err(error)] if is_missing(error)), "{rows:?}");

    let error = Settings::from_toml("treshold = 5").unwrap_err();
    assert!(error.to_string().contains("did you mean `threshold`") && error.source().is_none());
}

#[test]
fn an_image_file_gives_a_counter_its_frames_and_an_error_for_one_that_is_damaged() {
    let folder = tempdir().unwrap();
    write_gray16(folder.path().join("a.pgm"), (WIDTH, HEIGHT), field);
    std::fs::write(folder.path().join("b.pgm"), "P5 90 50 65535\n").unwrap();
    write_gray16(
        folder.path().join("c.pgm"),
        (WIDTH, HEIGHT),
        |x, _| if x < 60 { 65535 } else { 9 },
    );
    let log = run(folder.path(), "a.pgm c.pgm --threshold 600").exits(0).log();

    let counter = counter("threshold = 600");
    let frames = ImageFile::open(folder.path(), &Settings::new()).unwrap();
    let counts = Vec::from_iter(frames.map(|frame| counter.count_frame(&frame?)));
    let [Ok(first), Err(damaged), Ok(last)] = &counts[..] else { panic!("{counts:?}") };
    assert_eq!([first.pixels(), last.pixels()], log.numbers("pixels")[..]);
    assert_eq!((first.shape(), damaged.kind()), ([1, HEIGHT, WIDTH], ErrorKind::Input));
    assert!(last.doubts().any(|doubt| doubt == Doubt::Saturated));
    assert!(first.doubts().all(|doubt| doubt != Doubt::Saturated));
    assert!(ImageFile::open(folder.path().join("none.tif"), &Settings::new()).is_err());
}

#[test]
fn a_counter_keeps_its_warnings_until_they_are_taken() {
    let counter = counter("threshold = 300");
    counter.count(&Image::gray(&[7_u8; 16], 4, 4).unwrap()).unwrap();
    let [notice] = &counter.take_notices()[..] else { panic!("not one notice") };
    assert!(notice.to_string().contains("300"), "{notice}");
    assert!(counter.take_notices().is_empty());
}
