//! `fluocount teach` for a model. Its subject is rings, among discs that do not count.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use fastrand::Rng;
use tempfile::{TempDir, tempdir};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::common::process::{Process, interrupt};
use crate::common::{Finished, command, normal, run_everywhere, run_plain, subcommand, write_gray};

const SIDE: usize = 240;
const CELL: usize = 30;

/// One object in each square of a grid.
struct Field {
    objects: Vec<([f64; 2], bool)>,
    seed: u64,
}

impl Field {
    fn new(seed: u64) -> Self {
        let (mut rng, across) = (Rng::with_seed(seed), SIDE / CELL);
        let object = |at: usize| {
            let centre =
                [at % across, at / across].map(|it| (CELL * it + rng.usize(10..20)) as f64);
            (centre, rng.bool())
        };
        Self { objects: (0..across * across).map(object).collect(), seed }
    }

    fn rings(&self) -> Vec<[f64; 2]> {
        self.objects.iter().filter(|it| it.1).map(|it| it.0).collect()
    }

    /// A pixel's distance from its square's object, and whether that is a ring.
    fn nearest(&self, x: usize, y: usize) -> (f64, bool) {
        let (centre, is_ring) = self.objects[y / CELL * (SIDE / CELL) + x / CELL];
        ((x as f64 - centre[0]).hypot(y as f64 - centre[1]), is_ring)
    }

    fn pixels(&self) -> Vec<u8> {
        let mut rng = Rng::with_seed(self.seed);
        let pixel = |at| {
            let (distance, is_ring) = self.nearest(at % SIDE, at / SIDE);
            let hole = if is_ring { 0.7 * (5.0 - distance).clamp(0.0, 1.0) } else { 0.0 };
            (30.0 + 150.0 * ((8.5 - distance).clamp(0.0, 1.0) - hole) + 5.0 * normal(&mut rng))
                as u8
        };
        (0..SIDE * SIDE).map(pixel).collect()
    }

    fn write(&self, folder: &Path, name: &str) {
        let pixels = self.pixels();
        write_gray(folder.join(format!("{name}.pgm")), (SIDE, SIDE), |x, y| pixels[y * SIDE + x]);
        fs::write(
            folder.join(format!("{name}.csv")),
            self.table("x,y", |[x, y]| format!("{x},{y}")),
        )
        .unwrap();
    }

    fn table(&self, header: &str, row: impl Fn([f64; 2]) -> String) -> String {
        self.rings().into_iter().map(row).fold(header.to_owned(), |text, row| text + "\n" + &row)
    }
}

/// With the fields `a`, `b` and `c`, and the number of rings in `c`.
fn with_fields() -> (TempDir, u64) {
    let folder = tempdir().unwrap();
    ["a", "b", "c"]
        .into_iter()
        .zip(1..)
        .for_each(|(name, seed)| Field::new(seed).write(folder.path(), name));
    (folder, Field::new(3).rings().len() as u64)
}

fn teach(folder: &TempDir, args: &str) -> Finished {
    subcommand(
        folder.path(),
        "teach",
        &format!("--steps 120 {args} --overwrite --out m.safetensors"),
    )
}

fn count(folder: &TempDir, args: &str) -> Vec<u64> {
    run_plain(folder.path(), &format!("{args} --model m.safetensors --backend cpu"))
        .exits(0)
        .log()
        .numbers("objects")
}

#[test]
fn clicks_teach_a_model_that_counts_with_no_other_option_and_no_doubt() {
    let (folder, rings) = with_fields();
    let mut discs = Field::new(4);
    discs.objects.iter_mut().for_each(|it| it.1 = false);
    discs.write(folder.path(), "none");
    let taught =
        teach(&folder, "a.pgm b.pgm none.pgm --points none.csv b.csv a.csv --diameter 16").exits(0);
    let taught = taught.says("none.pgm has no marks");
    let f1 = |name: &str| {
        let line =
            taught.stderr.lines().find(|it| it.trim().starts_with(name)).expect(&taught.stderr);
        line.trim_end_matches(')').rsplit(' ').next().unwrap().parse::<f64>().unwrap()
    };
    assert!(
        f1("before") < 0.8 && f1("after") > 0.9 && taught.stderr.matches("note").count() == 1,
        "{}",
        taught.stderr
    );
    let (log, _) = run_everywhere(folder.path(), "c.pgm none.pgm --model m.safetensors");
    assert_eq!((log.numbers("objects"), log.numbers("diameter")), (vec![rings, 0], vec![16; 2]));
    assert!(!log.text("doubt").concat().contains("uncertain"), "{log:?}");

    // A lesson that is too short to learn anything keeps what its first model knew.
    fs::rename(folder.path().join("m.safetensors"), folder.path().join("first.safetensors"))
        .unwrap();
    teach(&folder, "a.pgm --points a.csv --from first.safetensors --steps 10")
        .exits(0)
        .says("too few");
    assert_eq!(count(&folder, "c.pgm"), [rings]);
}

#[test]
fn the_same_marks_give_the_same_file_from_any_kind_of_table() {
    let (folder, field) = (with_fields().0, Field::new(1));
    let mut tiff =
        TiffEncoder::new(fs::File::create(folder.path().join("a.tif")).unwrap()).unwrap();
    let mut image = tiff.new_image::<colortype::Gray8>(SIDE as u32, SIDE as u32).unwrap();
    image.encoder().write_tag(Tag::ImageDescription, "ImageJ=1.54\nunit=micron\n").unwrap();
    image.resolution(tiff::tags::ResolutionUnit::None, tiff::encoder::Rational { n: 2, d: 1 });
    image.write_data(&field.pixels()).unwrap();
    let model_from = |table: String| {
        fs::write(folder.path().join("marks.csv"), table).unwrap();
        teach(&folder, "a.tif --points marks.csv --diameter 16 --steps 10").exits(0);
        fs::read(folder.path().join("m.safetensors")).unwrap()
    };
    let plain = model_from(field.table("x,y", |[x, y]| format!("{x},{y}")));
    for table in [
        field.table("x,y", |[x, y]| format!("{x},{y}\n{x},{y}")),
        field.table("index,axis-0,axis-1", |[x, y]| format!("0,{y},{x}")),
        field.table(" ,X,Y", |[x, y]| format!("1,{},{}", x / 2.0, y / 2.0)),
        field.table(" ,X,Y", |[x, y]| format!("1,{x},{y}")),
        field.table("source,x,y", |[x, y]| format!("elsewhere/a.tif,{x},{y}")),
    ] {
        assert!(model_from(table.clone()) == plain, "{table}");
    }
    assert!(model_from(field.table("x,y", |[x, y]| format!("{},{y}", x + 1.0))) != plain);
    let dot = |x, y| u8::from(field.nearest(x, y) == (0.0, true));
    write_gray(folder.path().join("dots.pgm"), (SIDE, SIDE), dot);
    teach(&folder, "a.tif --mask dots.pgm --diameter 16 --steps 10").exits(0);
    assert!(fs::read(folder.path().join("m.safetensors")).unwrap() == plain);
}

#[test]
fn a_mask_gives_the_diameter_and_the_file_holds_the_channel_and_that_objects_are_dark() {
    let (folder, rings) = with_fields();
    for (name, seed) in [("a", 1), ("c", 3)] {
        let dark =
            Vec::from_iter(Field::new(seed).pixels().iter().map(|&it| 1.0 - f32::from(it) / 255.0));
        let other = Vec::from_iter(Field::new(9).pixels().into_iter().rev().map(f32::from));
        let mut tiff =
            TiffEncoder::new(fs::File::create(folder.path().join(format!("{name}.tif"))).unwrap())
                .unwrap();
        for plane in [other, dark] {
            let mut image =
                tiff.new_image::<colortype::Gray32Float>(SIDE as u32, SIDE as u32).unwrap();
            image
                .encoder()
                .write_tag(
                    Tag::ImageDescription,
                    "ImageJ=1.54\nimages=2\nchannels=2\nhyperstack=true\n",
                )
                .unwrap();
            image.write_data(&plane).unwrap();
        }
    }
    let field = Field::new(1);
    write_gray(folder.path().join("a_mask.pgm"), (SIDE, SIDE), |x, y| {
        255 * u8::from(matches!(field.nearest(x, y), (..8.0, true)))
    });
    teach(&folder, "a.tif --mask a_mask.pgm").exits(0).says("channel 2").says("darker");
    let log = run_plain(folder.path(), "c.tif --model m.safetensors --backend cpu").exits(0).log();
    assert_eq!((log.numbers("objects"), log.numbers("diameter")), (vec![rings], vec![16]));
    assert_ne!(count(&folder, "c.tif --no-invert"), [rings]);
}

#[test]
fn what_lies_beyond_the_marked_part_is_not_learnt_as_background() {
    let (folder, rings) = with_fields();
    let top = Field::new(1)
        .table("x,y", |[x, y]| if y < 120.0 { format!("{x},{y}") } else { String::new() });
    fs::write(folder.path().join("a.csv"), top).unwrap();
    teach(&folder, "a.pgm --points a.csv --diameter 16")
        .exits(0)
        .says("a.pgm seems to be marked only within");
    assert_eq!(count(&folder, "c.pgm"), [rings]);
    let boxed = teach(&folder, "a.pgm --points a.csv --diameter 16 --roi 0,0,240,120").exits(0);
    assert!(!boxed.stderr.contains("seems"));
    assert_eq!(count(&folder, "c.pgm"), [rings]);
}

#[test]
fn a_model_that_has_not_learnt_says_so_and_doubts_its_counts() {
    let (folder, mut rng) = (with_fields().0, Rng::with_seed(1));
    let rows = (0..60).map(|_| format!("{},{}\n", rng.usize(..SIDE), rng.usize(..SIDE)));
    fs::write(folder.path().join("a.csv"), String::from_iter(rows)).unwrap();
    teach(&folder, "a.pgm --points a.csv --diameter 16 --steps 40").exits(0).says("has not learnt");
    let log = run_plain(folder.path(), "c.pgm --model m.safetensors --backend cpu").exits(0).log();
    assert!(log.text("doubt")[0].contains("uncertain"), "{log:?}");
}

#[test]
fn wrong_marks_and_options_are_refused_and_leave_no_file() {
    let folder = with_fields().0;
    let tables = [
        ("few.csv", "x,y\n5,5\n50,50".into()),
        ("beyond.csv", "x,y\n5,500".into()),
        ("inches.csv", Field::new(1).table("x,y", |[x, y]| format!("{},{}", x / 72.0, y / 72.0))),
    ];
    tables.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    write_gray(folder.path().join("white.pgm"), (SIDE, SIDE), |x, _| u8::from(x > 9));
    for (args, status, words) in [
        ("a.pgm --points a.csv", 2, "give --diameter"),
        ("a.pgm --points a.csv --tolerance 3", 2, "--tolerance is for a colour list"),
        ("a.pgm --points a.csv --diameter 16 --roi 200,0,50,50", 2, "reaches outside"),
        ("a.pgm b.pgm --points few.csv --diameter 16", 2, "which table goes with which image"),
        ("a.pgm --points missing.csv --diameter 16", 1, "missing.csv"),
        ("a.pgm --points few.csv --diameter 16", 1, "too few marks: there are 2"),
        (
            "a.pgm --points beyond.csv --diameter 16",
            1,
            "a.pgm: the mark at x 5, y 500 lies outside",
        ),
        ("a.pgm --points inches.csv --diameter 16", 1, "on top of each other"),
        ("a.pgm --mask white.pgm", 1, "white.pgm: one object covers most"),
    ] {
        teach(&folder, args).exits(status).says(words);
        assert!(!folder.path().join("m.safetensors").exists(), "{args}");
    }
    subcommand(folder.path(), "teach", "a.pgm --points a.csv --out a.txt")
        .exits(2)
        .says("ends in .safetensors");
}

#[test]
fn ctrl_c_leaves_no_file_and_an_older_one_as_it_was() {
    use std::io::{BufRead, BufReader};

    let folder = with_fields().0;
    // This image gets a note just before the training starts.
    let pixels = Field::new(1).pixels();
    write_gray(folder.path().join("a.pgm"), (SIDE, SIDE), |x, y| 255 - pixels[y * SIDE + x]);
    fs::write(folder.path().join("old.safetensors"), "old").unwrap();
    let files = || fs::read_dir(folder.path()).unwrap().count();
    let before = files();
    for out in ["new.safetensors", "old.safetensors"] {
        let args =
            "teach a.pgm --points a.csv --diameter 16 --steps 100000 --overwrite --out".split(' ');
        let mut process = Process::start(
            command().current_dir(&folder).args(args).arg(out).stderr(Stdio::piped()),
        );
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("darker")));
        interrupt(&process);
        // A shell has its background jobs ignore Ctrl-C, and these tests may be one.
        #[cfg(unix)]
        crate::common::process::signal(&process, rustix::process::Signal::TERM);
        // Wine's own handler of Ctrl-C ends a process with the status 0.
        assert!(!process.output().status.success() || cfg!(windows));
    }
    assert_eq!(
        (files(), fs::read(folder.path().join("old.safetensors")).unwrap()),
        (before, b"old".into())
    );
}
