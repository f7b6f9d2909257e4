//! Drives the `fluocount` command as a user does.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

pub mod process;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// The command, with a kernel cache of the tests' own.
pub fn command() -> Command {
    let mut command = Command::new(process::program());
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command.stdin(Stdio::null());
    command
}

/// Text as Unix has it, so that tests can name paths in one way.
pub fn with_slashes(text: &str) -> String {
    text.replace(std::path::MAIN_SEPARATOR, "/")
}

/// Runs `fluocount ARGS` in `folder`.
pub fn fluocount(folder: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Finished {
    command().current_dir(folder).args(args).output().unwrap().into()
}

/// Runs `fluocount run ARGS` in `folder`. The arguments are split at spaces.
pub fn run_plain(folder: &Path, args: &str) -> Finished {
    subcommand(folder, "run", args)
}

/// As [`run_plain`], with `--threshold auto` where the arguments name no rule. Most tests count
/// drawn shapes, which are no nuclei.
pub fn run(folder: &Path, args: &str) -> Finished {
    const RULES: [&str; 8] =
        ["--threshold", "--colors", "--rule", "--model", "--labels", "-p", "--pipeline", "demo"];
    let has_rule = args.split([' ', '=']).any(|word| RULES.contains(&word));
    run_plain(folder, &format!("{}{args}", if has_rule { "" } else { "--threshold auto " }))
}

/// As [`run`], for any subcommand.
pub fn subcommand(folder: &Path, name: &str, args: &str) -> Finished {
    fluocount(folder, [name].into_iter().chain(args.split_whitespace()))
}

/// A command that has ended.
#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: with_slashes(&text(&output.stderr)),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        assert!(!self.stderr.contains("panicked"), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in:\n{}", self.stderr);
        self
    }

    /// The count log on standard output.
    pub fn log(&self) -> Table {
        Table::parse(&self.stdout)
    }
}

/// A CSV file with a header.
#[derive(Debug, PartialEq)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn parse(text: &str) -> Self {
        let cells = |record: &csv::StringRecord| record.iter().map(with_slashes).collect();
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let header = cells(reader.headers().unwrap());
        Self { header, rows: reader.records().map(|record| cells(&record.unwrap())).collect() }
    }

    pub fn read(path: impl AsRef<Path>) -> Self {
        Self::parse(&std::fs::read_to_string(path).unwrap())
    }

    #[track_caller]
    pub fn text(&self, column: &str) -> Vec<&str> {
        let Some(index) = self.header.iter().position(|name| name == column) else {
            panic!("no column {column} in {:?}", self.header);
        };
        self.rows.iter().map(|row| row[index].as_str()).collect()
    }

    /// The same without the columns that differ from run to run.
    pub fn without_clocks(mut self) -> Self {
        for column in ["utc", "latency_us"] {
            let index = self.header.iter().position(|name| name == column).unwrap();
            self.rows.iter_mut().chain([&mut self.header]).for_each(|row| drop(row.remove(index)));
        }
        self
    }

    /// A column in which every row has a whole number.
    #[track_caller]
    pub fn numbers(&self, column: &str) -> Vec<u64> {
        self.text(column).iter().map(|cell| cell.parse().expect(column)).collect()
    }

    #[track_caller]
    pub fn decimals(&self, column: &str) -> Vec<f64> {
        self.text(column).iter().map(|cell| cell.parse().expect(column)).collect()
    }
}

pub fn read_json(path: impl AsRef<Path>) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Says that a test is skipped, past the harness's capture of output, so that it is seen. CI has
/// all that the tests need, so there this is a failure.
#[track_caller]
pub fn skip(why: &str) {
    assert!(std::env::var_os("CI").is_none(), "under CI no test may be skipped, but {why}");
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {why}");
}

/// The folder of public images, or else a [`skip`].
pub fn corpus() -> Option<PathBuf> {
    let Some(folder) = std::env::var_os("FLUOCOUNT_CORPUS").map(PathBuf::from) else {
        skip("FLUOCOUNT_CORPUS is not set");
        return None;
    };
    assert!(folder.is_dir(), "FLUOCOUNT_CORPUS is {}, which is no folder", folder.display());
    Some(folder)
}

/// The values of `--backend` that this machine can test.
pub fn backends() -> Vec<&'static str> {
    if fluocount(Path::new("."), ["devices"]).exits(0).stdout.contains("opencl:0") {
        return vec!["cpu", "opencl"];
    }
    skip("there is no OpenCL device, so only the CPU back end is tested");
    vec!["cpu"]
}

/// Writes an 8-bit grey PGM file whose pixels are `value(x, y)`.
pub fn write_gray(
    path: impl AsRef<Path>,
    size: (usize, usize),
    value: impl Fn(usize, usize) -> u8,
) {
    let mut bytes = format!("P5 {} {} 255\n", size.0, size.1).into_bytes();
    bytes.extend((0..size.0 * size.1).map(|index| value(index % size.0, index / size.0)));
    std::fs::write(path, bytes).unwrap();
}

/// Writes a 16-bit grey PGM file whose pixels are `value(x, y)`.
pub fn write_gray16(
    path: impl AsRef<Path>,
    size: (usize, usize),
    mut value: impl FnMut(usize, usize) -> u16,
) {
    let mut bytes = format!("P5 {} {} 65535\n", size.0, size.1).into_bytes();
    bytes.extend(
        (0..size.0 * size.1).flat_map(|index| value(index % size.0, index / size.0).to_be_bytes()),
    );
    std::fs::write(path, bytes).unwrap();
}

/// Whether a pixel lies in the disc of this centre and radius.
pub fn in_disc(
    (x, y): (usize, usize),
    (centre_x, centre_y): (usize, usize),
    radius: usize,
) -> bool {
    x.abs_diff(centre_x).pow(2) + y.abs_diff(centre_y).pow(2) <= radius * radius
}

/// Normally distributed noise of width 1.
pub fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Runs on every back end with `--verify`, and gives the count log and the object log, having
/// checked that the back ends agree on them.
#[track_caller]
pub fn run_everywhere(folder: &Path, args: &str) -> (Table, Table) {
    let mut results = backends().into_iter().map(|backend| {
        let args =
            format!("{args} --backend {backend} --verify --objects-csv objects.csv --overwrite");
        (
            run(folder, &args).exits(0).log().without_clocks(),
            Table::read(folder.join("objects.csv")),
        )
    });
    let first = results.next().unwrap();
    results.for_each(|other| assert_eq!(other, first));
    first
}
