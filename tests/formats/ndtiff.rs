//! Micro-Manager's NDTiff folders.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::Table;
use crate::tiff_file::*;
use crate::{HEIGHT, WIDTH, assert_has, count, folder, info, interleave, lit, lit16, outcome};
use crate::{pgm, write};

const INDEX: &str = "NDTiff.index";
const STACK: &str = "a_NDTiffStack.tif";

/// Each file's name and bytes.
pub type Files = Vec<(String, Vec<u8>)>;

struct Plane {
    /// The page's JSON, with its `Axes`.
    notes: Value,
    /// The index's number for the type of pixel.
    kind: usize,
    pixels: Vec<u8>,
}

struct Recording {
    version: usize,
    summary: Value,
    planes: Vec<Plane>,
    planes_per_file: usize,
}

fn words(words: &[usize]) -> Vec<u8> {
    words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect()
}

fn with_length(text: &str) -> Vec<u8> {
    [words(&[text.len()]), text.into()].concat()
}

impl Recording {
    /// The planes count 1, 2, 3 and so on, and are taken a second apart.
    fn of(axes: impl IntoIterator<Item = Value>) -> Self {
        let plane = |(axes, number): (Value, usize)| Plane {
            notes: json!({"Axes": axes, "ElapsedTime-ms": 1000 * number}),
            kind: 0,
            pixels: lit(number),
        };
        let planes = axes.into_iter().zip(1..).map(plane).collect();
        Self { version: 3, summary: json!({}), planes, planes_per_file: usize::MAX }
    }

    /// The index comes last.
    fn files(&self) -> Files {
        let (mut files, mut index) = (Vec::new(), Vec::new());
        for (number, planes) in self.planes.chunks(self.planes_per_file).enumerate() {
            let name =
                if number == 0 { STACK.into() } else { format!("a_NDTiffStack_{number}.tif") };
            let versions = if self.version == 2 { &[2][..] } else { &[3, 3] };
            let preamble = words(&[&[483_729], versions, &[2_355_492]].concat());
            let preamble = [preamble, with_length(&self.summary.to_string())].concat();
            let mut file = [b"II*\0".to_vec(), words(&[8 + preamble.len()]), preamble].concat();
            for (place, plane) in planes.iter().enumerate() {
                let (notes, len) = (plane.notes.to_string(), plane.pixels.len());
                let pixels_at = file.len() + 2 + 5 * 12 + 4;
                let notes_at = pixels_at + len;
                file.extend([5, 0]);
                for (tag, value) in [(256, WIDTH), (257, HEIGHT), (273, pixels_at), (279, len)] {
                    file.extend(words(&[tag | 4 << 16, 1, value]));
                }
                let next = if place + 1 < planes.len() { notes_at + notes.len() } else { 0 };
                file.extend(words(&[51_123 | 2 << 16, notes.len(), notes_at, next]));
                file.extend([&plane.pixels, notes.as_bytes()].concat());
                index.extend(with_length(&plane.notes["Axes"].to_string()));
                index.extend(with_length(&name));
                index.extend(words(&[
                    pixels_at,
                    WIDTH,
                    HEIGHT,
                    plane.kind,
                    0,
                    notes_at,
                    notes.len(),
                    0,
                ]));
            }
            files.push((name, file));
        }
        files.push((INDEX.into(), index));
        files
    }
}

pub fn times(count: usize) -> Files {
    Recording::of((0..count).map(|it| json!({"time": it}))).files()
}

fn saved(path: &str, files: &Files) -> TempDir {
    let folder = folder();
    files.iter().for_each(|(name, bytes)| write(&folder, format!("{path}/{name}"), bytes));
    folder
}

/// Two times, positions, slices and channels, the last fastest, in three files.
fn experiment() -> Recording {
    let axes = |plane: usize| {
        let (position, channel) =
            (["B2-Site_10", "B2-Site_9"][plane / 4 % 2], ["GFP", "DAPI"][plane % 2]);
        json!({"time": plane / 8, "position": position, "z": -(plane as i64 / 2 % 2), "channel": channel})
    };
    let mut recording = Recording::of((0..16).map(axes));
    for plane in &mut recording.planes {
        plane.notes["ZPosition_um_Intended"] =
            json!(2.5 * plane.notes["Axes"]["z"].as_f64().unwrap());
    }
    Recording { summary: json!({"PixelSize_um": 0.5}), planes_per_file: 6, ..recording }
}

pub fn experiment_files() -> Files {
    experiment().files()
}

const GFP: &str = "7 5 15 13 3 1 11 9";

#[test]
fn planes_are_sorted_by_their_axes() {
    let folder = saved("run", &experiment_files());
    let run = count(&folder, "run").exits(0).says("1 (GFP), 2 (DAPI)");
    assert_eq!(outcome(&run), GFP);
    let log = run.log();
    assert_eq!(log.text("series_name"), [["B2-Site_9"; 4], ["B2-Site_10"; 4]].concat());
    assert_eq!(log.text("well"), ["B2"; 8]);
    assert_eq!(log.decimals("time_s"), [6.0, 4.0, 14.0, 12.0, 2.0, 0.0, 10.0, 8.0]);
    assert_eq!(outcome(&count(&folder, "run --channel dapi --series B2-Site_10")), "4 2 12 10");
    assert_eq!(outcome(&count(&folder, "run --frames 5..7").exits(0)), "1 11");
    assert_eq!(outcome(&count(&folder, "run --volume").exits(0)), "12 28 4 20");
    assert_eq!(outcome(&count(&folder, "run --project max").exits(0)), "7 15 3 11");
    let wanted =
        ["frames: 8 (2 series x 2 t x 2 z)", "pixel size: 0.5 x 0.5 µm, planes 2.5 µm apart"];
    assert_has(&info(folder.path(), "run"), &wanted);

    count(&folder, "run --csv c.csv --limit 3").exits(0);
    count(&folder, "run --csv c.csv --resume").exits(0);
    assert_eq!(Table::read(folder.path().join("c.csv")).text("pixels").join(" "), GFP);
}

#[test]
fn a_recording_is_read_whole_and_once_however_it_is_named() {
    let folder = saved("run", &experiment_files());
    let all = format!("run/{INDEX} run/{STACK} run/a_NDTiffStack_1.tif run/a_NDTiffStack_2.tif");
    for source in ["run/a_NDTiffStack_1.tif", "run/*.tif", &all, ".", ". --recursive"] {
        assert_eq!(outcome(&count(&folder, source).exits(0)), GFP, "{source}");
    }
    write(&folder, "run/b_NDTiffStack.tif", &Recording::of([json!({})]).files()[0].1);
    count(&folder, "run").exits(3).says("are of different recordings");
    assert_eq!(outcome(&count(&folder, "run/*.tif").exits(0)), format!("{GFP} 1"));
}

#[test]
fn numbered_channels_take_their_names_from_the_notes() {
    let mut recording = Recording::of([0, 1].map(|channel| json!({"channel": channel})));
    for (plane, name) in recording.planes.iter_mut().zip(["DAPI", "FITC"]) {
        plane.notes["Channel"] = json!(name);
    }
    for (summary, names) in
        [(json!({}), "1 (DAPI), 2 (FITC)"), (json!({"ChNames": ["a", "b"]}), "1 (a), 2 (b)")]
    {
        recording = Recording { version: 2, summary, ..recording };
        let folder = saved("run/Full resolution", &recording.files());
        assert_has(&info(folder.path(), "run"), &[&format!("channels: 2: {names}")]);
        assert_eq!(outcome(&count(&folder, "run --channel 2").exits(0)), "2");
    }
}

#[test]
fn each_tile_of_the_finest_level_is_a_series_and_a_retaken_one_counts_once() {
    let tiles = [(0, 0), (-1, 1), (0, -1), (0, 0)]
        .map(|(row, column)| json!({"column": column, "row": row}));
    let recording = Recording { summary: json!({"GridPixelOverlapX": 4}), ..Recording::of(tiles) };
    let folder = saved("scan/Full resolution", &recording.files());
    for (name, bytes) in Recording::of([json!({"row": 0, "column": 0})]).files() {
        write(&folder, format!("scan/Downsampled_x2/{name}"), bytes);
    }
    let run = count(&folder, ". --recursive").exits(0).says("overlap counts twice");
    assert_eq!(outcome(&run), "2 3 4");
    assert_eq!(
        run.log().text("series_name"),
        ["row=-1 column=1", "row=0 column=-1", "row=0 column=0"]
    );
}

#[test]
fn the_type_of_pixel_gives_the_depth_or_colour() {
    let recording = |kind, pixels: Vec<u8>| {
        let plane = Plane { notes: json!({"Axes": {}}), kind, pixels };
        saved("run", &Recording { planes: vec![plane], ..Recording::of([]) }.files())
    };
    for (kind, depth) in [(1, "depth: 16-bit"), (6, "depth: 11-bit, stored as 16-bit")] {
        let folder = recording(kind, lit16(2));
        assert_eq!(outcome(&count(&folder, "run").exits(0)), "2");
        assert_has(&info(folder.path(), "run"), &[depth]);
    }
    let colors = recording(2, interleave(&[lit(1), lit(2), lit(3)], 1));
    for (color, pixels) in [("r", "1"), ("g", "2"), ("b", "3")] {
        assert_eq!(outcome(&count(&colors, &format!("run --channel {color}")).exits(0)), pixels);
    }
}

#[test]
fn planes_that_were_never_taken_keep_their_rows() {
    let planes = [(0, 0), (1, 0), (0, 1), (0, 2), (1, 2), (0, 3)];
    let skipping =
        Recording::of(planes.map(|(channel, time)| json!({"channel": channel, "time": time})));
    let run = count(&saved("run", &skipping.files()), "run --channel 2").exits(0).says("`lost`");
    assert_eq!(outcome(&run), "2 lost 5 lost");

    for (taken, options, rows) in
        [(11, "--channel 2", "8 6 bad bad 4 2 bad 10"), (6, "--volume", "bad 4")]
    {
        let mut stopped = experiment();
        stopped.planes.truncate(taken);
        let run = count(&saved("run", &stopped.files()), &format!("run {options}"));
        assert_eq!(outcome(&run.exits(3).says("was stopped")), rows);
    }

    let uneven = Recording::of([0, 1, 3].map(|time| json!({"time": time})));
    let run = count(&saved("run", &uneven.files()), "run").exits(0).says("`time` axis skips");
    assert_eq!(outcome(&run), "1 2 3");
}

#[test]
fn the_pages_stand_in_for_an_index_that_falls_short() {
    let (_, index) = experiment_files().pop().unwrap();
    let mut fewer = experiment();
    fewer.planes.truncate(8);
    let (_, short) = fewer.files().pop().unwrap();
    let mut wrong_offset = index.clone();
    wrong_offset[short.len() - 32] ^= 0x80;
    for damaged in
        [None, Some(vec![]), Some(short), Some(index[..500].to_vec()), Some(wrong_offset)]
    {
        let mut files = experiment_files();
        files.pop();
        files.extend(damaged.map(|bytes| (INDEX.into(), bytes)));
        let run = count(&saved("run", &files), "run").exits(0).says("missing, damaged or short");
        assert_eq!(outcome(&run), GFP);
    }
    let folder = saved("run", &experiment_files());
    write(&folder, format!("run/{INDEX}"), [index, vec![0; 999]].concat());
    let run = count(&folder, "run").exits(0);
    assert_eq!((outcome(&run).as_str(), run.stderr.contains(INDEX)), (GFP, false));
}

#[test]
fn what_is_cut_off_or_missing_gives_bad_rows() {
    let times =
        Recording { planes_per_file: 2, ..Recording::of((0..6).map(|it| json!({"time": it}))) };
    type Damage = fn(&mut Files);
    let cases: [(Damage, _, _); 4] = [
        (|files| files[2].1.truncate(400), "1 2 3 4 5 bad", "cut short"),
        (|files| drop(files.remove(1)), "1 2 bad bad 5 6", "a_NDTiffStack_1.tif: no such file"),
        (|files| (files.pop(), files[2].1.truncate(300)).1, "1 2 3 4 bad", "planes may be missing"),
        (
            |files| drop((files.pop(), files.remove(1))),
            "1 2 5 6 bad",
            "one of its files is not there",
        ),
    ];
    for (damage, rows, cause) in cases {
        let mut files = times.files();
        damage(&mut files);
        assert_eq!(outcome(&count(&saved("run", &files), "run").exits(3).says(cause)), rows);
    }
    let folder =
        saved("run", &vec![(INDEX.into(), Vec::new()), (STACK.into(), tiff(&[Page::lit(1)]))]);
    write(&folder, "z.pgm", pgm(9));
    assert_eq!(outcome(&count(&folder, ".").exits(3).says("no stack file")), "bad 9");
}
