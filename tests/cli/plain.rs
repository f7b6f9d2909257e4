//! The plain command: its rule, its channel, its stacks, and how it ends.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use tempfile::tempdir;
use tiff::encoder::{Rational, TiffEncoder, colortype};
use tiff::tags::{ResolutionUnit, Tag};

use crate::common::{self, Finished, Table, corpus, normal, run_plain, subcommand};

const SIZE: (usize, usize) = (150, 110);
const CENTRES: [(f64, f64); 5] =
    [(30.0, 30.0), (56.0, 36.0), (100.0, 25.0), (40.0, 80.0), (115.0, 75.0)];

/// How bright a pixel is, from 0 to 1.
type Light = fn(usize, usize) -> f64;

fn distance(x: usize, y: usize) -> f64 {
    CENTRES.map(|it| (x as f64 - it.0).hypot(y as f64 - it.1)).into_iter().fold(f64::MAX, f64::min)
}

fn nuclei(x: usize, y: usize) -> f64 {
    (12.5 - distance(x, y)).clamp(0.0, 1.0) * (1.0 - (distance(x, y) / 20.0).powi(2))
}

/// Fibres around the nuclei.
fn cytoplasm(x: usize, y: usize) -> f64 {
    let fibres = (0.9 * x as f64 + 4.0 * (0.11 * y as f64).sin()).sin().max(0.0);
    fibres * (distance(x, y) - 13.0).clamp(0.0, 1.0)
}

fn nothing(_: usize, _: usize) -> f64 {
    0.0
}

fn plane(light: impl Fn(usize, usize) -> f64, rng: &mut Rng) -> Vec<u8> {
    let level = |at| 20.0 + 180.0 * light(at % SIZE.0, at / SIZE.0) + 2.0 * normal(rng);
    (0..SIZE.0 * SIZE.1).map(level).map(|it| it as u8).collect()
}

fn write_imagej(path: impl AsRef<Path>, axes: &str, planes: &[Vec<u8>]) {
    let mut file = TiffEncoder::new(fs::File::create(path).unwrap()).unwrap();
    let description =
        format!("ImageJ=1.54\nimages={}\n{}\n", planes.len(), axes.replace(' ', "\n"));
    for plane in planes {
        let mut page = file.new_image::<colortype::Gray8>(SIZE.0 as u32, SIZE.1 as u32).unwrap();
        page.encoder().write_tag(Tag::ImageDescription, description.as_str()).unwrap();
        page.resolution(ResolutionUnit::None, Rational { n: 1, d: 1 });
        page.write_data(plane).unwrap();
    }
}

fn write_channels(path: impl AsRef<Path>, lights: &[Light]) {
    let mut rng = Rng::with_seed(1);
    let planes = Vec::from_iter(lights.iter().map(|light| plane(light, &mut rng)));
    write_imagej(path, &format!("channels={}", lights.len()), &planes);
}

fn merged(lights: [Light; 3]) -> Vec<u8> {
    let mut rng = Rng::with_seed(2);
    let colors = lights.map(|light| plane(light, &mut rng));
    (0..SIZE.0 * SIZE.1).flat_map(|at| colors.each_ref().map(|it| it[at])).collect()
}

fn ppm(lights: [Light; 3]) -> Vec<u8> {
    [format!("P6 {} {} 255\n", SIZE.0, SIZE.1).into_bytes(), merged(lights)].concat()
}

/// Balls in nine planes that are four pixels apart.
fn write_stack(path: impl AsRef<Path>, axes: &str) {
    let mut rng = Rng::with_seed(3);
    let ball = |z: f64| move |x, y| (12.5 - distance(x, y).hypot(4.0 * z)).clamp(0.0, 1.0);
    write_imagej(path, axes, &Vec::from_iter((-4..=4).map(|z| plane(ball(z.into()), &mut rng))));
}

fn count(folder: &Path, args: &str) -> Finished {
    run_plain(folder, &format!("{args} --backend cpu")).exits(0)
}

#[test]
fn the_model_counts_unless_an_option_is_meant_for_a_threshold() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write_channels(folder.join("a.tif"), &[nuclei]);
    for options in ["", "--min-size 30", "--diameter 24", "--no-split", "--exclude-edges"] {
        let log = count(folder, &format!("a.tif {options}")).says("model nuclei").log();
        assert_eq!(log.numbers("objects"), [5], "{options}");
    }
    let of_threshold = "--open 3,--morph erode:2,--morph-convention opencv,--fill-holes,--split,\
        --threshold-scale 1,--threshold-from first,--smooth 1,--top-hat 20,--reference first,\
        --invert,--count-line x=50,--no-objects";
    for options in of_threshold.split(',') {
        let run = count(folder, &format!("a.tif {options}"));
        assert!(
            !run.log().text("threshold")[0].is_empty() && !run.stderr.contains("model nuclei"),
            "{options}"
        );
    }
    fs::write(folder.join("p.toml"), "[class.all]\n[class.bright]\nsmooth = 1\n").unwrap();
    count(folder, "a.tif -p p.toml --csv c.csv");
    let classes = fs::read_to_string(folder.join("c.run.toml")).unwrap();
    let (all, bright) = classes.split_once("[class.bright]").unwrap();
    assert!(
        all.contains("model = \"nuclei\"") && bright.contains("threshold = \"auto\""),
        "{classes}"
    );
}

#[test]
fn the_channel_is_found_after_an_empty_field_and_is_held_written_and_resumed() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    fs::create_dir(folder.join("in")).unwrap();
    write_channels(folder.join("in/1.tif"), &[nothing, nothing, nothing]);
    write_channels(folder.join("in/2.tif"), &[cytoplasm, nothing, nuclei]);
    write_channels(folder.join("in/3.tif"), &[cytoplasm, nothing, nuclei]);
    write_channels(folder.join("in/4.tif"), &[nuclei, nothing, nothing]);
    count(folder, "in --csv c.csv --limit 2").says("counted in channel 3");
    assert!(fs::read_to_string(folder.join("c.run.toml")).unwrap().contains("channel = \"3\""));
    count(folder, "in --csv c.csv --resume");
    assert_eq!(Table::read(folder.join("c.csv")).numbers("objects"), [0, 5, 5, 0]);
    assert!(subcommand(folder, "info", "in").exits(0).stderr.contains("channel 3"));

    let weights = concat!(env!("CARGO_MANIFEST_DIR"), "/models/nuclei.safetensors");
    fs::copy(weights, folder.join("own.safetensors")).unwrap();
    for rule in ["--model own.safetensors", "--threshold auto"] {
        count(folder, &format!("in {rule}")).says("the first is read");
    }
    let older = "# Written by fluocount 0.2.0.\nmodel = 'nuclei'\n";
    fs::write(folder.join("old.run.toml"), older).unwrap();
    assert_eq!(
        count(folder, "in/4.tif in/2.tif -p old.run.toml")
            .says("the first is read")
            .log()
            .numbers("objects")[0],
        5
    );
}

#[test]
fn files_with_other_channels_are_each_judged_alone() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write_channels(folder.join("1.tif"), &[cytoplasm, nuclei]);
    write_channels(folder.join("2.tif"), &[nuclei]);
    fs::write(folder.join("3.ppm"), ppm([nuclei, cytoplasm, nothing])).unwrap();
    assert_eq!(count(folder, ".").log().numbers("objects"), [5, 5, 5]);
}

#[test]
fn a_stream_and_a_counter_find_the_colour_of_the_nuclei() {
    let folder = tempdir().unwrap();
    let fields: [[Light; 3]; 3] =
        [[nothing; 3], [nuclei, nothing, cytoplasm], [nuclei, nothing, cytoplasm]];
    fs::write(folder.path().join("raw"), fields.map(merged).concat()).unwrap();
    let args = "run - --size 150x110 --pixel-format rgb8 --backend cpu --csv c.csv".split(' ');
    let input = fs::File::open(folder.path().join("raw")).unwrap();
    let run = Finished::from(
        common::command().current_dir(&folder).args(args).stdin(input).output().unwrap(),
    );
    run.exits(0).says("the colour `r`");
    assert_eq!(Table::read(folder.path().join("c.csv")).numbers("objects"), [0, 5, 5]);
    let run_file = fs::read_to_string(folder.path().join("c.run.toml")).unwrap();
    assert_eq!(run_file.parse::<toml::Table>().unwrap()["channel"].as_str(), Some("r"));

    use fluocount::Dimension::{Color, X, Y};
    let counter =
        fluocount::Counter::new(&fluocount::Settings::from_toml("backend = 'cpu'").unwrap())
            .unwrap();
    for field in [fields[1], [cytoplasm, nuclei, nothing]] {
        let (pixels, axes) = (merged(field), [(Y, SIZE.1, 450), (X, SIZE.0, 3), (Color, 3, 1)]);
        let image = fluocount::Image::strided(&pixels, 0, &axes).unwrap();
        assert_eq!(counter.count(&image).unwrap().objects(), Some(5));
    }
}

#[test]
fn a_stack_with_a_spacing_is_one_row_and_any_other_stays_planes() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write_stack(folder.join("a.tif"), "slices=9 unit=micron spacing=4");
    write_stack(folder.join("b.tif"), "slices=9");
    write_channels(folder.join("c.tif"), &[nuclei]);
    let rows =
        |args: &str| count(folder, &format!("{args} --diameter 24")).log().numbers("objects");
    assert_eq!(
        (rows("a.tif"), rows("a.tif --project max"), rows("a.tif c.tif")),
        (vec![5], vec![5], vec![5, 5])
    );
    assert_eq!(rows("a.tif b.tif c.tif").len(), 11);
    for args in [
        "b.tif",
        "a.tif --no-volume",
        "a.tif --track",
        "a.tif --record r.tiff",
        "a.tif --model nuclei --count-line x=9",
    ] {
        assert_eq!(rows(args).len(), 9, "{args}");
    }
    count(folder, "b.tif").says("no spacing");
    assert_eq!(count(folder, "a.tif --threshold 100").log().rows.len(), 9);

    count(folder, "a.tif c.tif --limit 1 --csv c.csv");
    count(folder, "a.tif c.tif --csv c.csv --resume");
    assert_eq!(Table::read(folder.join("c.csv")).numbers("objects"), [5, 5]);
}

#[test]
fn files_that_are_channels_get_no_total_and_the_advice_joins_them() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write_channels(folder.join("A01_w1.tif"), &[cytoplasm]);
    write_channels(folder.join("A01_w2.tif"), &[nuclei]);
    count(folder, ". --summary s.json").says("--channel-files w1=_w1,w2=_w2").says("no total");
    assert!(common::read_json(folder.join("s.json"))["objects"]["total"].is_null());
    let joined = count(folder, "A01_w1.tif A01_w2.tif --channel-files w1=_w1,w2=_w2");
    assert_eq!(joined.says("\n5 objects").log().numbers("objects"), [5]);
}

#[test]
fn a_run_ends_with_its_totals_its_doubts_and_its_advice() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write_channels(folder.join("a.tif"), &[nuclei]);
    write_channels(folder.join("b.tif"), &[cytoplasm]);
    fs::write(folder.join("p.toml"), "[class.all]\n[class.left]\nparent = 'all'\nwhere = 'x < 75'")
        .unwrap();
    let text = count(folder, "a.tif a.tif -p p.toml").stderr;
    assert!(
        text.ends_with("\nall: 10 objects, 5.0 a frame\nleft: 6 objects, 3.0 a frame\n"),
        "{text}"
    );
    assert!(!text.contains("latency"), "{text}");

    let text = count(folder, "a.tif b.tif").stderr;
    let (_, end) =
        text.split_once("`doubt`: 1\n  b.tif\nwarning: 1 of 2 frames looks ").expect(&text);
    assert!(end.contains("--diameter") && end.contains("--model spots"), "{text}");
    for args in ["--fps 500", "--threshold 100 --loop --limit 100"] {
        let text = count(folder, &format!("a.tif {args}")).stderr;
        assert!(text.find("latency").unwrap() < text.find(" objects, ").unwrap(), "{text}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_a_short_table() {
    let folder = tempdir().unwrap();
    write_channels(folder.path().join("a.tif"), &[nuclei]);
    write_channels(folder.path().join("bé.tif"), &[nothing]);
    fs::write(folder.path().join("c.tif"), "II*\0").unwrap();
    let mut script = std::process::Command::new("script");
    script.args(["-qc", "\"$PROGRAM\" run *.tif --backend cpu 2>/dev/null", "/dev/null"]);
    script.env("PROGRAM", env!("CARGO_BIN_EXE_fluocount")).current_dir(folder.path());
    let text = Finished::from(script.output().unwrap()).stdout;
    let lines = Vec::from_iter(text.lines());
    let line = |name: &str, rest: &str| format!("{name:40}{rest}");
    assert_eq!(
        lines[..3],
        [
            line("name", "   objects  doubt"),
            line("a.tif", "         5"),
            line("bé.tif", "         0")
        ]
    );
    assert!(lines[3].starts_with(&line("c.tif", "            bad: ")), "{text}");
}

#[test]
fn the_short_help_fits_a_screen_and_the_long_one_has_every_option() {
    let help = |flag| subcommand(Path::new("."), "run", flag).exits(0).stdout;
    let options = |text: &str| text.lines().filter(|it| it.trim_start().starts_with("--")).count();
    let (short, long) = (help("-h"), help("--help"));
    assert!(
        short.lines().count() <= 24 && short.lines().all(|it| it.chars().count() <= 80),
        "{short}"
    );
    assert!(options(&short) >= 14 && options(&long) >= 83, "{short}");
}

#[test]
fn real_files_need_no_options() {
    let Some(folder) = corpus() else { return };
    count(&folder, "../instruments/nd2/example-multichannel.nd2 --limit 1")
        .says("counted in channel DAPI");
    count(&folder, "assays/tubulin_and_h2b.tif --limit 1").says("counted in channel 2");
}
