//! OME-Zarr stores, made here.

use std::io::Write;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::tiff_file::deflate;
use crate::{assert_has, count, folder, incomplete, info, interleave};
use crate::{lit, lit16, outcome, pgm, write};

/// Each file's path and content.
type Store = Vec<(String, Vec<u8>)>;

fn file(name: &str, json: Value) -> (String, Vec<u8>) {
    (name.to_owned(), json.to_string().into())
}

fn write_store(folder: &TempDir, name: &str, store: &Store) {
    store.iter().for_each(|(path, bytes)| write(folder, format!("{name}/{path}"), bytes));
}

/// Steps are 0.5 µm and 2 minutes.
fn image_attributes(axes: &str) -> Value {
    let axis =
        |name| json!({"name": name, "unit": if name == 't' { "minute" } else { "micrometer" }});
    let scale = Vec::from_iter(axes.chars().map(|name| if name == 't' { 2.0 } else { 0.5 }));
    let level =
        json!({"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]});
    json!({
        "multiscales": [{"axes": Vec::from_iter(axes.chars().map(axis)), "datasets": [level]}],
        "omero": {"channels": [{"label": "DAPI"}, {"label": "GFP"}]},
    })
}

/// An image in version 0.4. `array` has what differs from one uncompressed 8-bit plane.
fn image(axes: &str, array: Value, chunks: &[(&str, Vec<u8>)]) -> Store {
    let mut all = json!({"zarr_format": 2, "shape": [10, 20], "chunks": [10, 20], "dtype": "|u1"});
    all.as_object_mut().unwrap().extend(array.as_object().unwrap().clone());
    let chunks = chunks.iter().map(|(key, bytes)| (format!("0/{key}"), bytes.clone()));
    [file(".zattrs", image_attributes(axes)), file("0/.zarray", all)]
        .into_iter()
        .chain(chunks)
        .collect()
}

fn field(count: usize) -> Store {
    image("yx", json!({}), &[("0.0", lit(count))])
}

/// 16-bit samples in blocks of 256, with their bytes shuffled and compressed by LZ4.
fn blosc(samples: &[u8]) -> Vec<u8> {
    let word = |word: usize| (word as u32).to_le_bytes();
    let body_at = 16 + 4 * samples.len().div_ceil(512);
    let (mut starts, mut body) = (Vec::new(), Vec::new());
    for block in samples.chunks(512) {
        starts.extend(word(body_at + body.len()));
        let shuffled =
            Vec::from_iter(block.iter().step_by(2).chain(block[1..].iter().step_by(2)).copied());
        for stream in shuffled.chunks(if block.len() == 512 { 256 } else { 512 }) {
            let packed = lz4::block::compress(stream, None, false).unwrap();
            body.extend(word(packed.len()).into_iter().chain(packed));
        }
    }
    let sizes = [samples.len(), 512, body_at + body.len()].map(word).concat();
    [vec![2, 1, 0x21, 2], sizes, starts, body].concat()
}

/// Two times of three slices, in chunks of two slices.
pub fn blosc_store() -> Store {
    let array = json!({
        "shape": [2, 3, 10, 20], "chunks": [1, 2, 10, 20], "dtype": "<u2",
        "compressor": {"id": "blosc"}, "dimension_separator": "/",
    });
    let chunks =
        [("0/0/0/0", [1, 2]), ("0/1/0/0", [3, 99]), ("1/0/0/0", [4, 5]), ("1/1/0/0", [6, 99])];
    image("tzyx", array, &chunks.map(|(key, counts)| (key, blosc(&counts.map(lit16).concat()))))
}

/// Two channels in version 0.5, in one shard. Each has an upper and a lower chunk, but the first
/// lacks its lower one, and the fill value is bright.
pub fn sharded_store() -> Store {
    let (mut shard, mut index) = (Vec::new(), Vec::new());
    for count in [Some(1), None, Some(2), Some(3)] {
        let packed = count.map(|count| zstd::bulk::compress(&lit16(count)[..240], 1).unwrap());
        let place =
            packed.as_ref().map_or([u64::MAX; 2], |it| [shard.len() as u64, it.len() as u64]);
        index.extend(place.map(u64::to_le_bytes).concat());
        shard.extend(packed.unwrap_or_default());
    }
    shard.extend(index.iter().chain(&crc32c::crc32c(&index).to_le_bytes()));
    let sharding = json!({
        "chunk_shape": [1, 6, 20],
        "codecs": [{"name": "bytes"}, {"name": "zstd"}],
        "index_codecs": [{"name": "bytes"}, {"name": "crc32c"}],
    });
    let array = json!({
        "zarr_format": 3, "node_type": "array", "shape": [2, 10, 20], "data_type": "uint16",
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2, 12, 20]}},
        "chunk_key_encoding": {"name": "default"}, "fill_value": 300,
        "codecs": [{"name": "sharding_indexed", "configuration": sharding}],
    });
    let group = json!({"zarr_format": 3, "attributes": {"ome": image_attributes("cyx")}});
    vec![file("zarr.json", group), file("0/zarr.json", array), ("0/c/0/0/0".into(), shard)]
}

#[test]
fn an_image_gives_its_planes_times_and_calibration() {
    let folder = folder();
    write_store(&folder, "a.zarr", &blosc_store());
    write_store(&folder, "a.zarr/labels/nuclei", &field(50));
    let run = count(&folder, "a.zarr").exits(0);
    assert_eq!(outcome(&run), "1 2 3 4 5 6");
    assert_eq!(run.log().decimals("time_s")[2..4], [0.0, 120.0]);
    assert_eq!(outcome(&count(&folder, "a.zarr/ --volume").exits(0)), "6 15");
    assert_eq!(outcome(&count(&folder, ". --recursive --frames 3..").exits(0)), "4 5 6");
    assert_has(&info(folder.path(), "a.zarr"), &["pixel size: 0.5 x 0.5 µm, planes 0.5 µm apart"]);
}

#[test]
fn a_shard_gives_its_chunks_and_its_index_is_checked() {
    let (folder, mut store) = (folder(), sharded_store());
    write_store(&folder, "a", &store);
    assert_eq!(outcome(&count(&folder, "a --channel DAPI").exits(0)), "81");
    assert_eq!(outcome(&count(&folder, "a --channel GFP").exits(0)), "5");
    *store[2].1.iter_mut().nth_back(9).unwrap() ^= 1;
    write_store(&folder, "a", &store);
    count(&folder, "a").exits(3).says("chunk c/0/0/0: its index: it is damaged");
}

#[test]
fn any_order_of_axes_and_bytes_is_read() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&lit(7)).unwrap();
    let by_columns = Vec::from_iter((0..200).map(|at| lit(7)[at % 10 * 20 + at / 10]));
    let big_endian = interleave(&[vec![0; 200], lit(7)], 1);
    let with_channels = json!({"shape": [10, 20, 2], "chunks": [10, 20, 2]});
    for store in [
        image("yx", json!({"compressor": {"id": "gzip"}}), &[("0.0", gzip.finish().unwrap())]),
        image("yx", json!({"compressor": {"id": "zlib"}}), &[("0.0", deflate(&lit(7)))]),
        image("yx", json!({"dtype": ">u2"}), &[("0.0", big_endian)]),
        image("yx", json!({"order": "F"}), &[("0.0", by_columns.clone())]),
        image("xy", json!({"shape": [20, 10], "chunks": [20, 10]}), &[("0.0", by_columns)]),
        image("yxc", with_channels, &[("0.0.0", interleave(&[lit(7), lit(9)], 1))]),
    ] {
        let folder = folder();
        write_store(&folder, "a.zarr", &store);
        assert_eq!(outcome(&count(&folder, "a.zarr --roi 0,0,20,1").exits(0)), "7");
    }
}

#[test]
fn a_plate_gives_each_field_of_each_well() {
    let folder = folder();
    let wells = ["B/03", "B/04", "C/03"].map(|path| json!({"path": path}));
    write_store(&folder, "p_1.zarr", &vec![file(".zattrs", json!({"plate": {"wells": wells}}))]);
    for (well, counts) in [("B/03", &[1, 2][..]), ("C/03", &[3])] {
        let fields = Vec::from_iter((0..counts.len()).map(|it| json!({"path": it.to_string()})));
        let well = format!("p_1.zarr/{well}");
        write_store(&folder, &well, &vec![file(".zattrs", json!({"well": {"images": fields}}))]);
        for (index, &count) in counts.iter().enumerate() {
            write_store(&folder, &format!("{well}/{index}"), &field(count));
        }
    }
    let run = count(&folder, "p_1.zarr").exits(3).says("B/04: it has no zarr.json");
    assert_eq!(outcome(&run), "1 2 bad 3");
    assert_eq!(run.log().text("well"), ["B03", "B03", "B04", "C03"]);
    assert_eq!(run.log().text("series_name"), ["B/03/0", "B/03/1", "", "C/03/0"]);
    assert_eq!(outcome(&count(&folder, "p_1.zarr --series C03,1").exits(0)), "2 3");
    assert_eq!(count(&folder, "p_1.zarr/B/03").exits(0).log().text("well"), ["B03", "B03"]);
    let run = count(&folder, "p_1.zarr --series 0 --name-pattern {well}_*").exits(0);
    assert_eq!(run.log().text("well"), ["p"]);
}

#[test]
fn a_collection_gives_its_images_in_natural_or_listed_order() {
    let folder = folder();
    write_store(&folder, "a.zarr", &vec![file(".zattrs", json!({"bioformats2raw.layout": 3}))]);
    for number in [10, 2] {
        write_store(&folder, &format!("a.zarr/{number}"), &field(number));
    }
    assert_eq!(outcome(&count(&folder, "a.zarr").exits(0)), "2 10");
    write_store(&folder, "a.zarr/OME", &vec![file(".zattrs", json!({"series": ["10", "2"]}))]);
    assert_eq!(outcome(&count(&folder, "a.zarr").exits(0)), "10 2");
}

#[test]
fn a_store_can_be_the_image_of_a_correction() {
    let folder = folder();
    write(&folder, "a.pgm", pgm(9));
    write_store(&folder, "dark.zarr", &field(4));
    assert_eq!(outcome(&count(&folder, "a.pgm --dark-frame dark.zarr").exits(0)), "5");
}

#[test]
fn what_cannot_be_read_is_named() {
    let mut escaping = field(1);
    escaping[0].1 = br#"{"multiscales": [{"datasets": [{"path": "../b"}]}]}"#.to_vec();
    let mut newer = field(1);
    newer[0] =
        file(".zattrs", json!({"version": "0.9", "multiscales": [{"datasets": [{"path": "0"}]}]}));
    for (store, words) in [
        (image("yx", json!({"dtype": "<c8"}), &[]), "its samples are <c8"),
        (image("yx", json!({"filters": [{"id": "delta"}]}), &[]), "the codec \"delta\""),
        (image("yx", json!({"chunks": [90_000, 90_000]}), &[]), "over the limit"),
        (image("yx", json!({}), &[("0.0", vec![1; 7])]), "it holds 7 bytes, where 200"),
        (image("zx", json!({}), &[]), "an xz scan"),
        (newer, "it is OME-Zarr 0.9"),
        (escaping, "no path inside it"),
    ] {
        let folder = folder();
        write_store(&folder, "a.zarr", &store);
        assert_eq!(outcome(&count(&folder, "a.zarr").exits(3).says(words)), "bad");
    }
    let folder = folder();
    write_store(&folder, "a.zarr", &image("yx", json!({}), &[]));
    assert_eq!(outcome(&count(&folder, "a.zarr").exits(0).says("have no chunks")), "0");
}

#[test]
fn each_pyramid_of_a_group_is_a_series_unless_it_shares_an_array() {
    let folder = folder();
    let pyramid = |paths: &[&str]| {
        let levels = Vec::from_iter(paths.iter().map(|path| json!({"path": path})));
        json!({"name": paths[0], "axes": ["y", "x"], "datasets": levels})
    };
    for (name, count) in [("p0", 1), ("p1", 2), ("small", 3)] {
        write_store(&folder, &format!("a.zarr/{name}"), &field(count));
    }
    let pyramids = [pyramid(&["p0/0"]), pyramid(&["p1/0"]), pyramid(&["p0/0", "small/0"])];
    write_store(&folder, "a.zarr", &vec![file(".zattrs", json!({"multiscales": pyramids}))]);
    let run = count(&folder, "a.zarr").exits(0);
    assert_eq!(outcome(&run), "1 2");
    assert_eq!(run.log().text("series_name"), ["p0/0", "p1/0"]);
}

#[test]
fn further_axes_give_series() {
    let folder = folder();
    let array = json!({"shape": [2, 2, 2, 10, 20], "chunks": [1, 1, 2, 10, 20]});
    let chunks = [
        ("0.0.0.0.0", [1, 3]),
        ("0.1.0.0.0", [5, 7]),
        ("1.0.0.0.0", [2, 4]),
        ("1.1.0.0.0", [6, 8]),
    ];
    let chunks = chunks.map(|(key, counts)| (key, counts.map(lit).concat()));
    write_store(&folder, "a.zarr", &image("tpgyx", array, &chunks));
    let run = count(&folder, "a.zarr").exits(0);
    assert_eq!(outcome(&run), "1 2 3 4 5 6 7 8");
    assert_eq!(run.log().text("series_name")[3..5], ["p=0 g=1", "p=1 g=0"]);
}

#[test]
fn version_0_6_and_all_units_give_the_calibration() {
    for (length, time, [t, xy]) in [
        ("picometer", "nanosecond", [2e9, 5e5]),
        ("angstrom", "microsecond", [2e6, 5e3]),
        ("nanometer", "millisecond", [2e3, 5e2]),
        ("millimeter", "centisecond", [2e2, 5e-4]),
    ] {
        let axis = |name, unit| json!({"name": name, "unit": unit});
        let systems = json!([
            {"name": "stage", "axes": ["t", "y", "x"]},
            {"name": "own", "axes": [axis("t", time), axis("y", length), axis("x", length)]},
        ]);
        let steps = json!([{"type": "scale", "scale": [t, xy, xy]}, {"type": "translation"}]);
        let mapping =
            json!({"type": "sequence", "output": {"name": "own"}, "transformations": steps});
        let pyramid = json!({
            "coordinateSystems": systems,
            "datasets": [{"path": "0", "coordinateTransformations": [mapping]}],
            "coordinateTransformations": [{"type": "scale", "scale": [7, 7, 7]}],
        });
        let mut store = image("tyx", json!({"shape": [2, 10, 20], "chunks": [1, 10, 20]}), &[]);
        store[0] = file(".zattrs", json!({"ome": {"version": "0.6", "multiscales": [pyramid]}}));
        let folder = folder();
        write_store(&folder, "a.zarr", &store);
        let wanted = ["pixel size: 0.5 x 0.5 µm", "frame interval: 2 s"];
        assert_has(&info(folder.path(), "a.zarr"), &wanted);
    }
}

#[test]
fn missing_chunks_are_doubted_where_they_cannot_have_been_blank() {
    // The first time is whole, the second lacks its lower half, and the third has no chunk.
    let doubted = |background: u8, fill: u8| {
        let half = Vec::from_iter((0..100).map(|at| if at < 7 { 200 } else { background }));
        let array = json!({"shape": [3, 10, 20], "chunks": [1, 5, 20], "fill_value": fill});
        let chunks = ["0.0.0", "0.1.0", "1.0.0"].map(|key| (key, half.clone()));
        let folder = folder();
        write_store(&folder, "a.zarr", &image("tyx", array, &chunks));
        let run = count(&folder, "a.zarr").exits(0);
        assert_eq!(outcome(&run), "14 7 0");
        incomplete(&run)
    };
    assert_eq!(doubted(9, 0), [1, 2]);
    assert_eq!([doubted(0, 0), doubted(9, 9)], [[0; 0]; 2]);
}

#[test]
fn an_image_or_a_channel_without_chunks_is_judged_by_the_others_of_its_store() {
    let folder = folder();
    write_store(&folder, "a.zarr", &vec![file(".zgroup", json!({}))]);
    write_store(&folder, "a.zarr/0", &field(1));
    write_store(&folder, "a.zarr/1", &image("yx", json!({}), &[]));
    assert_eq!(incomplete(&count(&folder, "a.zarr").exits(0)), [1]);
    let array = json!({"shape": [2, 10, 20], "chunks": [1, 10, 20]});
    write_store(&folder, "b.zarr", &image("cyx", array, &[("1.0.0", lit(1))]));
    assert_eq!(incomplete(&count(&folder, "b.zarr --channel DAPI").exits(0)), [0]);
}

#[test]
fn integers_of_64_bits_are_read() {
    let folder = folder();
    let wide = lit(7).into_iter().flat_map(|value| i64::from(value).to_be_bytes()).collect();
    write_store(&folder, "a.zarr", &image("yx", json!({"dtype": ">i8"}), &[("0.0", wide)]));
    assert_eq!(outcome(&count(&folder, "a.zarr").exits(0)), "7");
}

#[test]
fn each_store_of_wells_is_a_plate_and_objects_have_their_wells() {
    let folder = folder();
    for (plate, pixels) in [("p1.zarr", 3), ("p2.zarr", 5)] {
        let wells = vec![
            file(".zattrs", json!({"plate": {"wells": [{"path": "B/3"}]}})),
            file("B/3/.zattrs", json!({"well": {"images": [{"path": "0"}]}})),
        ];
        write_store(&folder, plate, &wells);
        write_store(&folder, &format!("{plate}/B/3/0"), &field(pixels));
    }
    let counts = count(&folder, "p1.zarr p2.zarr --objects-csv o.csv").exits(0).log();
    for log in [counts, crate::common::Table::read(folder.path().join("o.csv"))] {
        assert_eq!(
            (log.text("plate"), log.text("well")),
            (vec!["p1.zarr", "p2.zarr"], vec!["B3"; 2])
        );
    }
}
