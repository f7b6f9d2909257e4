//! `--model`: its counts, its options and its files.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use tempfile::{TempDir, tempdir};

use crate::common::{
    Table, corpus, in_disc, normal, run, run_everywhere, write_gray, write_gray16,
};

const WEIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/models/nuclei.safetensors");
const SIZE: (usize, usize) = (150, 110);
/// The first two touch.
const CENTRES: [(usize, usize); 5] = [(30, 30), (53, 34), (100, 25), (40, 80), (115, 75)];

/// How bright a pixel is above the background, from 0 to 1, in a field that is `zoom` times as large.
fn light(x: usize, y: usize, zoom: usize) -> f64 {
    let of_nucleus = |(centre_x, centre_y): (usize, usize)| {
        let distance = (x as f64 / zoom as f64 - centre_x as f64)
            .hypot(y as f64 / zoom as f64 - centre_y as f64);
        (12.5 - distance).clamp(0.0, 1.0) * (1.0 - (distance / 20.0).powi(2))
    };
    CENTRES.map(of_nucleus).into_iter().fold(0.0, f64::max)
}

fn write_field(path: impl AsRef<Path>, zoom: usize) {
    let mut rng = Rng::with_seed(1);
    write_gray16(path, (SIZE.0 * zoom, SIZE.1 * zoom), |x, y| {
        (200.0 + 900.0 * light(x, y, zoom) + 12.0 * normal(&mut rng)) as u16
    });
}

fn with_field() -> TempDir {
    let folder = tempdir().unwrap();
    write_field(folder.path().join("a.pgm"), 1);
    folder
}

fn count(folder: &TempDir, args: &str) -> Table {
    run(folder.path(), &format!("{args} --model nuclei --backend cpu")).exits(0).log()
}

#[test]
fn every_back_end_finds_the_nuclei_and_their_size() {
    let (log, objects) = run_everywhere(with_field().path(), "a.pgm --model nuclei");
    assert_eq!((log.numbers("objects"), log.text("threshold")), (vec![5], vec![""]));
    assert!((21..=27).contains(&log.numbers("diameter")[0]), "{log:?}");
    let centres = Vec::from_iter(objects.decimals("x").into_iter().zip(objects.decimals("y")));
    for (x, y) in CENTRES {
        assert!(centres.iter().any(|found| (found.0 - x as f64).hypot(found.1 - y as f64) < 1.5));
    }
}

#[test]
fn the_diameter_follows_each_frame_unless_it_is_given_or_held() {
    let folder = with_field();
    write_field(folder.path().join("b.pgm"), 4);
    let log = count(&folder, "a.pgm b.pgm");
    let [small, large] = log.numbers("diameter")[..] else { panic!("{log:?}") };
    assert!((85..=110).contains(&large), "{large}");
    assert_eq!(log.numbers("objects"), [5, 5]);
    assert_eq!(count(&folder, "a.pgm b.pgm --diameter first").numbers("diameter"), [small; 2]);
    assert_eq!(count(&folder, "a.pgm b.pgm --diameter 29.6").numbers("diameter"), [30; 2]);

    write_gray(folder.path().join("0.pgm"), SIZE, |_, _| 0);
    run(folder.path(), "0.pgm a.pgm --model nuclei --diameter first").exits(2).says("no nuclei");
}

#[test]
fn an_empty_field_counts_nothing_and_a_lone_nucleus_counts_one() {
    let (folder, mut rng, side) = (tempdir().unwrap(), Rng::with_seed(2), 700);
    let path = |name: &str| folder.path().join(name);
    write_gray(path("1.pgm"), (side, side), |_, _| 0);
    write_gray(path("2.pgm"), (1, 1), |_, _| 200);
    for (name, has_nucleus) in [("3.pgm", false), ("4.pgm", true)] {
        write_gray16(path(name), (side, side), |x, y| {
            let from_middle = (x as f64 - 350.0).hypot(y as f64 - 350.0) / 500.0;
            let nucleus = if has_nucleus && in_disc((x, y), (200, 450), 13) { 900.0 } else { 0.0 };
            let hot = if rng.u16(..5000) == 0 { 30_000.0 } else { 0.0 };
            (500.0 - 150.0 * from_middle.powi(2) + nucleus + hot + 15.0 * normal(&mut rng)) as u16
        });
    }
    let log = count(&folder, "1.pgm 2.pgm 3.pgm 4.pgm");
    assert_eq!(log.numbers("objects"), [0, 0, 0, 1]);
    assert!(log.text("doubt").iter().all(|it| !it.contains("uncertain")), "{log:?}");
}

/// The middle quarter of these frames has small nuclei, except in the second. The rest has large ones.
#[test]
fn a_tall_frames_middle_decides_the_diameter_only_if_it_is_full() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(5));
    for (name, is_full) in [("1.pgm", true), ("2.pgm", false), ("3.pgm", true)] {
        write_gray16(folder.path().join(name), (320, 1024), |x, y| {
            let is_nucleus = match y {
                384..640 => is_full && in_disc((x % 20, (y - 384) % 21), (10, 10), 8),
                _ => in_disc((x % 40, y % 32), (20, 16), 13),
            };
            (200.0 + 900.0 * f64::from(is_nucleus) + 12.0 * normal(&mut rng)) as u16
        });
    }
    let (log, _) = run_everywhere(folder.path(), "[123].pgm --model nuclei");
    let [full, empty, full_again] = log.numbers("diameter")[..] else { panic!("{log:?}") };
    assert!((14..=18).contains(&full) && (14..=18).contains(&full_again), "{log:?}");
    assert!((23..=29).contains(&empty), "{log:?}");
    assert_eq!(log.numbers("objects")[1], 8 * 24);
}

#[test]
fn what_is_far_brighter_or_darker_than_the_nuclei_does_not_hide_them() {
    let folder = tempdir().unwrap();
    let spoilers: [fn(usize, usize, f64) -> f64; 4] = [
        |x, y, value| if in_disc((x, y), (300, 200), 5) { 60_000.0 } else { value },
        |x, y, value| if x > 230 && y > 100 { 65_535.0 } else { value },
        |x, y, value| if x < 20 || y < 20 || x > 290 { 0.0 } else { value + 30_000.0 },
        |x, y, value| if in_disc((x, y), (100, 90), 130) { value + 6000.0 } else { value },
    ];
    for (spoil, number) in spoilers.into_iter().zip(1..) {
        let mut rng = Rng::with_seed(number);
        write_gray16(folder.path().join(format!("{number}.pgm")), (420, 300), |x, y| {
            let light = light(x.saturating_sub(30), y.saturating_sub(30), 1);
            spoil(x, y, 200.0 + 900.0 * light + 12.0 * normal(&mut rng)) as u16
        });
    }
    assert_eq!(
        count(&folder, "[1-4].pgm --max-size 700 --min-size 300").numbers("objects"),
        [5; 4]
    );
}

/// The field in 32-bit floats, as `convert` makes them of the light.
fn write_floats(path: impl AsRef<Path>, convert: impl Fn(usize, f64) -> f64) {
    let mut rng = Rng::with_seed(1);
    let values = Vec::from_iter((0..SIZE.0 * SIZE.1).map(|at| {
        convert(at % SIZE.0, light(at % SIZE.0, at / SIZE.0, 1) + 0.01 * normal(&mut rng)) as f32
    }));
    let mut encoder = tiff::encoder::TiffEncoder::new(fs::File::create(path).unwrap()).unwrap();
    let (width, height) = (SIZE.0 as u32, SIZE.1 as u32);
    encoder.write_image::<tiff::encoder::colortype::Gray32Float>(width, height, &values).unwrap();
}

#[test]
fn floats_are_counted_in_their_own_units_bright_or_dark_and_nan_is_background() {
    let folder = tempdir().unwrap();
    let or_nan = |x, value| if x > 135 { f64::NAN } else { value };
    write_floats(folder.path().join("bright.tif"), |x, light| or_nan(x, 0.02 * light - 0.5));
    write_floats(folder.path().join("dark.tif"), |x, light| or_nan(x, 3e6 - 1e6 * light));
    write_floats(folder.path().join("none.tif"), |_, _| f64::NAN);
    for (args, between) in [("bright.tif", -0.497..-0.48), ("dark.tif --invert", 2e6..2.9e6)] {
        let (log, objects) =
            run_everywhere(folder.path(), &format!("none.tif {args} --model nuclei"));
        assert_eq!(log.numbers("objects"), [0, 5], "{args}");
        assert!(objects.decimals("mean").iter().all(|mean| between.contains(mean)), "{objects:?}");
        let (log, _) = run_everywhere(folder.path(), &format!("none.tif {args}"));
        assert_eq!(log.numbers("objects"), [0, 4], "{args}");
        assert!(between.contains(&log.decimals("threshold")[1]), "{log:?}");
    }
}

#[test]
fn the_confidence_in_the_log_is_the_one_that_limits_and_classes_use() {
    let folder = with_field();
    let (_, objects) = run_everywhere(folder.path(), "a.pgm --model nuclei");
    let mut found = objects.decimals("confidence");
    found.sort_by(f64::total_cmp);
    assert!(found[0] > 0.7 && found[0] < found[4] && found[4] <= 1.0, "{found:?}");
    let (limit, surest) = (found[4], found.iter().filter(|&&it| it == found[4]).count() as u64);
    assert_eq!(
        count(&folder, &format!("a.pgm --min-confidence {limit}")).numbers("objects"),
        [surest]
    );
    let classes = format!(
        "[class.all]\nmodel = 'nuclei'\n[class.sure]\nparent = 'all'\nwhere = 'confidence >= {limit}'"
    );
    fs::write(folder.path().join("p.toml"), classes).unwrap();
    let log = run(folder.path(), "a.pgm -p p.toml --backend cpu").exits(0).log();
    assert_eq!(log.numbers("objects_sure"), [surest]);
}

#[test]
fn a_frame_of_other_things_is_uncertain_and_sharp_nuclei_in_a_glow_are_not_blurred() {
    let (folder, mut rng) = (with_field(), Rng::with_seed(3));
    let mut write = |name: &str, light: &dyn Fn(usize, usize) -> f64| {
        write_gray16(folder.path().join(name), SIZE, |x, y| {
            (200.0 + 900.0 * light(x, y) + 12.0 * normal(&mut rng)) as u16
        });
    };
    write("fibres.pgm", &|x, y| f64::from((x + y / 3) % 25 < 3));
    write("glow.pgm", &|x, y| {
        let glow = CENTRES.map(|(cx, cy)| {
            (-((x.abs_diff(cx).pow(2) + y.abs_diff(cy).pow(2)) as f64) / 400.0).exp()
        });
        light(x, y, 1) + 2.0 * glow.into_iter().fold(0.0, f64::max)
    });
    let log = count(&folder, "a.pgm fibres.pgm glow.pgm");
    assert_eq!(log.text("doubt"), ["", "uncertain", ""], "{log:?}");
}

/// Nuclei of 16 pixels, of which the first two lie one above the other, and the last is far dimmer.
#[test]
fn a_stacks_nuclei_are_counted_once_each_even_where_it_grows_dim() {
    let centres = [[20.0, 20.0, 12.0], [22.0, 20.0, 29.0], [44.0, 40.0, 20.0], [40.0, 24.0, 66.0]];
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(4));
    let file = fs::File::create(folder.path().join("a.tif")).unwrap();
    let mut encoder = tiff::encoder::TiffEncoder::new(file).unwrap();
    for z in (0..80).map(f64::from) {
        let plane = Vec::from_iter((0..64 * 56).map(|at| {
            let light = centres.map(|[x, y, centre_z]: [f64; 3]| {
                let distance = (f64::from(at % 64) - x).hypot(f64::from(at / 64) - y);
                (8.5 - distance.hypot(z - centre_z)).clamp(0.0, 1.0)
            });
            let light = light.into_iter().fold(0.0, f64::max) * (-z / 18.0).exp();
            (200.0 + 6000.0 * light + 8.0 * normal(&mut rng)) as u16
        }));
        encoder.write_image::<tiff::encoder::colortype::Gray16>(64, 56, &plane).unwrap();
    }
    let (log, objects) = run_everywhere(folder.path(), "a.tif --model nuclei --volume");
    assert_eq!(log.numbers("objects"), [4], "{objects:?}");
    let mut found = objects.decimals("z");
    found.sort_by(f64::total_cmp);
    for (found, z) in found.into_iter().zip([12.0, 20.0, 29.0, 66.0]) {
        assert!((found - z).abs() < 2.0, "{objects:?}");
    }
    // A ball with a radius of 8 has 2,145 voxels.
    assert!(objects.numbers("area").iter().all(|it| (1700..2600).contains(it)), "{objects:?}");
}

#[test]
fn nuclei_of_any_colour_are_found_and_blue_ones_among_other_stains() {
    let folder = tempdir().unwrap();
    let nuclei = |x, y| (10.0 + 200.0 * light(x, y, 1)) as u8;
    let other = |x, y| if in_disc((x, y), (78, 60), 11) { 220 } else { 10 };
    let write = |name: &str, color: &dyn Fn(usize, usize) -> [u8; 3]| {
        let pixel = |x, y| image::Rgb(color(x as usize, y as usize));
        image::RgbImage::from_fn(SIZE.0 as u32, SIZE.1 as u32, pixel)
            .save(folder.path().join(name))
            .unwrap();
    };
    write("1.png", &|x, y| [0, 0, nuclei(x, y)]);
    write("2.png", &|x, y| [0, nuclei(x, y), 10]);
    write("3.png", &|x, y| [0, other(x, y), nuclei(x, y)]);
    // Faint green in noise, green beside a white bar, and faint blue beside bright green.
    let noise = |x: usize, y: usize| fastrand::Rng::with_seed((1000 * y + x) as u64).u8(..16);
    write("4.png", &|x, y| [noise(y, x), nuclei(x, y) / 4 + noise(x, y), noise(x, y + 500)]);
    write("5.png", &|x, y| if y < 2 { [200; 3] } else { [0, nuclei(x, y), 0] });
    write("6.png", &|x, y| [0, other(x, y), nuclei(x, y) / 5]);
    assert_eq!(count(&folder, "[12346].png").numbers("objects"), [5; 5]);
    assert_eq!(count(&folder, "5.png --exclude-edges").numbers("objects"), [5]);
    assert_eq!(count(&folder, "3.png --channel g").numbers("objects"), [1]);
    assert_eq!(count(&folder, "3.png --channel max").numbers("objects"), [6]);
}

#[test]
fn a_lone_even_disc_without_any_noise_is_a_nucleus() {
    let folder = tempdir().unwrap();
    for radius in [5, 8, 11, 16, 25] {
        let pixel = |x, y| if in_disc((x, y), (78, 60), radius) { 220 } else { 10 };
        write_gray(folder.path().join(format!("{radius}.pgm")), SIZE, pixel);
    }
    assert_eq!(count(&folder, "*.pgm").numbers("objects"), [1; 5]);
}

#[test]
fn nuclei_in_a_regular_grid_have_their_own_size_and_not_that_of_their_gaps() {
    let folder = tempdir().unwrap();
    for (radius, pitch) in [(13, 39), (18, 45), (26, 78)] {
        let is_set = |x, y| in_disc((x % pitch, y % pitch), (pitch / 2, pitch / 2), radius);
        let pixel = |x, y| if is_set(x, y) { 220 } else { 10 };
        write_gray(folder.path().join(format!("{radius}.pgm")), (6 * pitch, 5 * pitch), pixel);
    }
    assert_eq!(count(&folder, "*.pgm").numbers("objects"), [30; 3]);
}

#[test]
fn drawn_squares_are_counted() {
    let folder = tempdir().unwrap();
    for side in [6, 10, 20] {
        let pixel = |x: usize, y: usize| {
            if x % 66 < side + 20 && y % 66 < side + 20 && (x % 66).min(y % 66) >= 20 {
                200
            } else {
                0
            }
        };
        write_gray(folder.path().join(format!("{side}.pgm")), (198, 198), pixel);
    }
    assert_eq!(count(&folder, "*.pgm").numbers("objects"), [9; 3]);
}

#[test]
fn it_takes_the_place_of_the_rule_and_the_masks_steps() {
    let folder = with_field();
    let fails = |args: &str| run(folder.path(), &format!("a.pgm {args}")).exits(2);
    for option in ["--threshold 5", "--open 3", "--fill-holes", "--split", "--rule value>5"] {
        fails(&format!("--model nuclei {option}")).says(option.split(' ').next().unwrap());
    }
    fails("--diameter 20").says("--diameter works only with --model");
    fails("--min-confidence 0.5").says("--min-confidence works only with --model");
    fails("--model nuclei --diameter 3").says("from 4 to 200");

    fs::write(folder.path().join("rule.toml"), "threshold = 5\nsplit = true\nmax-size = 9")
        .unwrap();
    assert_eq!(count(&folder, "a.pgm -p rule.toml").numbers("objects"), [0]);
    assert_eq!(count(&folder, "a.pgm -p rule.toml --max-size 999").numbers("objects"), [5]);
    fs::write(folder.path().join("model.toml"), "model = 'Nuclei'\ndiameter = 24").unwrap();
    let log = run(folder.path(), "a.pgm -p model.toml --threshold 600").exits(0).log();
    assert_eq!(log.numbers("objects"), [4]);
    assert!(!log.header.contains(&"diameter".to_owned()));
}

#[test]
fn it_works_with_classes_corrections_regions_and_saved_images() {
    let folder = with_field();
    write_gray16(folder.path().join("dark.pgm"), SIZE, |_, _| 100);
    let classes = "open = 'none'\ndark-frame = 'dark.pgm'\n\
                   [class.blobs]\nthreshold = 500\n\
                   [class.nuclei]\nmodel = 'nuclei'\nsmooth = 1\n\
                   [class.left]\nparent = 'nuclei'\nwhere = 'x < 70'\n\
                   [region.top]\nrect = [0, 0, 150, 50]";
    fs::write(folder.path().join("p.toml"), classes).unwrap();
    let (log, _) = run_everywhere(
        folder.path(),
        "a.pgm -p p.toml --save s --save-steps plane,mask,labels,overlay",
    );
    let given = run(folder.path(), "a.pgm -p p.toml --diameter 21").exits(0).log();
    assert_eq!(given.numbers("diameter_nuclei"), [21]);
    let counts = ["objects_blobs", "objects_nuclei", "objects_left", "objects_nuclei_top"];
    assert_eq!(counts.map(|column| log.numbers(column)[0]), [4, 5, 3, 3]);
    assert_eq!(log.numbers("diameter_nuclei"), log.numbers("diameter"));
    let mask = image::open(folder.path().join("s/mask_nuclei_000000_a.png")).unwrap().into_luma8();
    assert_eq!(
        mask.iter().filter(|&&level| level > 0).count() as u64,
        log.numbers("pixels_nuclei")[0]
    );
}

#[test]
fn it_counts_the_demos_crossings_and_raises_events() {
    let args = "demo --size 320x80 --limit 120 --count-line x=160 --when objects>4";
    let by_rule = run(Path::new("."), args).exits(0).log();
    let by_model =
        run(Path::new("."), &format!("{args} --model nuclei --backend cpu")).exits(0).log();
    assert!(by_rule.numbers("crossed_total")[119] > 1);
    for column in ["objects", "crossed_total", "event"] {
        assert_eq!(by_model.numbers(column), by_rule.numbers(column), "{column}");
    }
}

#[test]
fn the_run_file_holds_the_models_checksum_and_resuming_needs_the_same() {
    let folder = with_field();
    let path = |name: &str| folder.path().join(name);
    write_field(path("b.pgm"), 1);
    fs::copy(WEIGHTS, path("own.safetensors")).unwrap();
    let mut checksums = Vec::new();
    for model in ["own.safetensors", "nuclei"] {
        let args = format!("a.pgm b.pgm --model {model} --csv log.csv");
        run(folder.path(), &format!("{args} --overwrite --limit 1")).exits(0);
        run(folder.path(), &format!("{args} --resume")).exits(0);
        assert_eq!(Table::read(path("log.csv")).numbers("objects"), [5, 5]);
        let text = fs::read_to_string(path("log.run.toml")).unwrap();
        let words = text.split(|letter: char| !letter.is_ascii_hexdigit());
        checksums.extend(words.filter(|word| word.len() == 64).map(str::to_owned));
    }
    assert!(checksums.len() == 2 && checksums[0] == checksums[1], "{checksums:?}");

    let text = fs::read_to_string(path("log.run.toml")).unwrap();
    fs::write(path("log.run.toml"), text.replace(&checksums[0], &"0".repeat(64))).unwrap();
    run(folder.path(), "-p log.run.toml").exits(2).says("the built-in model is not the one");
    run(folder.path(), "a.pgm b.pgm --model nuclei --csv log.csv --resume")
        .exits(2)
        .says("model-sha256");
}

#[test]
fn a_damaged_or_foreign_file_is_refused_with_its_fault() {
    let (folder, whole) = (with_field(), fs::read(WEIGHTS).unwrap());
    let replaced = |old: &str, new: &str| {
        let at = whole.windows(old.len()).position(|part| part == old.as_bytes()).unwrap();
        [&whole[..at], new.as_bytes(), &whole[at + old.len()..]].concat()
    };
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let faults = [
        (Vec::new(), "no safetensors file"),
        (whole[..whole.len() - 1].to_vec(), "damaged"),
        (flipped, "checksum"),
        (replaced("fluocount-model", "something-other"), "another program's"),
        (replaced("\"version\":\"2\"", "\"version\":\"7\""), "version \"7\""),
        (replaced("size.step", "size.stop"), "`size.step` is missing"),
    ];
    for (bytes, words) in faults {
        fs::write(folder.path().join("m"), bytes).unwrap();
        run(folder.path(), "a.pgm --model m").exits(2).says("--model m: ").says(words);
    }
    run(folder.path(), "a.pgm --model nucleus")
        .exits(2)
        .says("`nuclei` or `spots` for a built-in one");
}

/// Over the fields of BBBC039 that the model was not trained on.
#[test]
fn public_fields_are_counted_rightly_at_any_gain_and_magnification() {
    const TRAINED_ON: [&str; 4] = ["J15_s9", "L21_s5", "O16_s3", "P10_s7"];
    let Some(corpus) = corpus() else { return };
    let (truth, folder) = (Table::read(corpus.join("nuclei/truth.csv")), tempdir().unwrap());
    let fields = truth.text("file").into_iter().zip(truth.decimals("count_area_ge_25"));
    let (mut error, mut totals, mut images) = (0.0, [0.0; 4], 0.0);
    for (file, true_count) in
        fields.filter(|(file, _)| !TRAINED_ON.iter().any(|it| file.contains(it)))
    {
        let file = fs::File::open(corpus.join("nuclei").join(file)).unwrap();
        let mut decoder = tiff::decoder::Decoder::new(std::io::BufReader::new(file)).unwrap();
        let (width, height) = decoder.dimensions().map(|(x, y)| (x as usize, y as usize)).unwrap();
        let tiff::decoder::DecodingResult::U16(keys) = decoder.read_image().unwrap() else {
            panic!("not 16 bits")
        };
        let (key, path) =
            (|x: usize, y: usize| keys[y * width + x], |name: &str| folder.path().join(name));
        write_gray16(path("1.pgm"), (width, height), key);
        write_gray16(path("2.pgm"), (width, height), |x, y| 7 * key(x, y) + 3000);
        write_gray16(path("3.pgm"), (3 * width, 3 * height), |x, y| key(x / 3, y / 3));
        write_gray16(path("4.pgm"), (width / 3, height / 3), |x, y| {
            (0..9).map(|at| key(3 * x + at % 3, 3 * y + at / 3)).sum::<u16>() / 9
        });
        error +=
            (count(&folder, "1.pgm --min-size 25").decimals("objects")[0] / true_count - 1.0).abs();
        let counts = count(&folder, "1.pgm 2.pgm 3.pgm 4.pgm").decimals("objects");
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        images += 1.0;
    }
    assert!(error / images <= 0.025, "{}", error / images);
    for (total, most) in totals[1..].iter().zip([0.02, 0.05, 0.1]) {
        assert!((total / totals[0] - 1.0).abs() < most, "{totals:?}");
    }
}
