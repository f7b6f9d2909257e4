//! Reads the description of an [`Array`], in version 2 or 3 of Zarr.

use serde_json::Value;

use super::array::{Array, Sharding};
use super::codecs::Codec;
use super::node::{Node, items};
use crate::error::{Error, Result};
use crate::formats::planes::StoredSample;
use crate::frame::Sample;

const MOST_AXES: usize = 32;
const MOST_CHUNK_BYTES: u64 = 2 << 30;
const MOST_CHUNKS_IN_SHARD: u64 = 1 << 24;

/// Each type's name in version 2, after its byte order, and in version 3.
const TYPES: [(&str, &str, StoredSample); 12] = [
    ("b1", "bool", StoredSample::Plain(Sample::U8)),
    ("u1", "uint8", StoredSample::Plain(Sample::U8)),
    ("i1", "int8", StoredSample::Plain(Sample::I8)),
    ("u2", "uint16", StoredSample::Plain(Sample::U16)),
    ("i2", "int16", StoredSample::Plain(Sample::I16)),
    ("u4", "uint32", StoredSample::Plain(Sample::U32)),
    ("i4", "int32", StoredSample::Plain(Sample::I32)),
    ("u8", "uint64", StoredSample::WideInteger),
    ("i8", "int64", StoredSample::WideInteger),
    ("f2", "float16", StoredSample::Half),
    ("f4", "float32", StoredSample::Plain(Sample::F32)),
    ("f8", "float64", StoredSample::Double),
];

fn fault(what: &str) -> Error {
    Error::input(format!("the description of its array has no valid {what}"))
}

fn unknown(what: &str, name: &Value) -> Error {
    Error::input(format!("its array has the {what} {name}, which cannot be read"))
}

impl Array {
    pub fn new(node: &Node) -> Result<Self> {
        let json = node.array.as_ref().ok_or_else(|| Error::input("its array is not described"))?;
        let shape = numbers(&json["shape"]).filter(|it| it.len() <= MOST_AXES);
        let shape = shape.ok_or_else(|| fault("shape"))?;
        let is_version_3 = json["zarr_format"] == 3;
        let type_name =
            json[if is_version_3 { "data_type" } else { "dtype" }].as_str().unwrap_or("?");
        let known =
            TYPES.iter().find(|(old, new, _)| type_name == *new || type_name.get(1..) == Some(old));
        let sample = known.ok_or_else(|| StoredSample::refusal(type_name))?.2;
        let mut array = Self {
            folder: node.folder.clone(),
            chunk: Vec::new(),
            strides: vec![0; shape.len()],
            chunk_len: 0,
            shape,
            sample,
            is_big_endian: type_name.starts_with('>'),
            fill: fill(&json["fill_value"], sample).ok_or_else(|| fault("fill value"))?,
            codecs: Vec::new(),
            sharding: None,
            key_prefix: None,
            key_separator: ".",
        };
        let order =
            if is_version_3 { array.read_version_3(json) } else { array.read_version_2(json) }?;

        let mut len = sample.bytes() as u64;
        for &axis in order.iter().rev() {
            array.strides[axis] = len as usize;
            len = len.saturating_mul(array.chunk[axis]);
        }
        if len > MOST_CHUNK_BYTES {
            return Err(Error::input(format!(
                "its chunks of {} MiB are over the limit of 2 GiB",
                len >> 20
            )));
        }
        array.chunk_len = len as usize;
        Ok(array)
    }

    /// Gives the order of the axes in a chunk, the slowest first.
    fn read_version_2(&mut self, json: &Value) -> Result<Vec<usize>> {
        self.chunk = self.chunk_shape(&json["chunks"])?;
        let compressor = Some(&json["compressor"]).filter(|it| !it.is_null());
        for codec in items(&json["filters"]).iter().chain(compressor) {
            self.codecs
                .push(Codec::named(&codec["id"]).ok_or_else(|| unknown("codec", &codec["id"]))?);
        }
        // Early versions of bioformats2raw nested the chunks without saying so.
        let separator = &json["dimension_separator"];
        if separator == "/" || separator.is_null() && self.folder.join("0").is_dir() {
            self.key_separator = "/";
        }
        let axes = 0..self.shape.len();
        Ok(if json["order"] == "F" { axes.rev().collect() } else { axes.collect() })
    }

    /// Gives the order of the axes in a chunk, the slowest first.
    fn read_version_3(&mut self, json: &Value) -> Result<Vec<usize>> {
        let (grid, keys) = (&json["chunk_grid"], &json["chunk_key_encoding"]);
        if grid["name"] != "regular" {
            return Err(unknown("chunk grid", &grid["name"]));
        }
        if let [transformer, ..] = items(&json["storage_transformers"]) {
            return Err(unknown("storage transformer", name(transformer)));
        }
        self.chunk = self.chunk_shape(&grid["configuration"]["chunk_shape"])?;
        (self.key_prefix, self.key_separator) =
            match (name(keys).as_str(), keys["configuration"]["separator"].as_str()) {
                (Some("default"), None | Some("/")) => (Some("c"), "/"),
                (Some("default"), Some(".")) => (Some("c"), "."),
                (Some("v2"), None | Some(".")) => (None, "."),
                (Some("v2"), Some("/")) => (None, "/"),
                _ => return Err(unknown("chunk key encoding", keys)),
            };
        let mut codecs = items(&json["codecs"]);
        if let [only] = codecs
            && only["name"] == "sharding_indexed"
        {
            self.read_sharding(&only["configuration"])?;
            codecs = items(&only["configuration"]["codecs"]);
        }
        let mut order = Vec::from_iter(0..self.shape.len());
        for codec in codecs {
            let settings = &codec["configuration"];
            match name(codec).as_str() {
                Some("bytes") => self.is_big_endian = settings["endian"] == "big",
                Some("transpose") => {
                    let is_order = |it: &Vec<u64>| {
                        it.len() == order.len()
                            && (0..it.len() as u64).all(|axis| it.contains(&axis))
                    };
                    let moved = numbers(&settings["order"]).filter(is_order);
                    let moved = moved.ok_or_else(|| fault("order of axes"))?;
                    order = moved.iter().map(|&place| order[place as usize]).collect();
                }
                _ => self
                    .codecs
                    .push(Codec::named(name(codec)).ok_or_else(|| unknown("codec", name(codec)))?),
            }
        }
        Ok(order)
    }

    fn read_sharding(&mut self, settings: &Value) -> Result<()> {
        let inner = self.chunk_shape(&settings["chunk_shape"])?;
        let pairs = || self.chunk.iter().zip(&inner);
        let chunks = Vec::from_iter(pairs().map(|(shard, chunk)| shard / chunk));
        if pairs().any(|(shard, chunk)| shard % chunk != 0)
            || chunks.iter().copied().fold(1, u64::saturating_mul) > MOST_CHUNKS_IN_SHARD
        {
            return Err(fault("shape of the chunks in a shard"));
        }
        let mut codecs = Vec::new();
        for codec in items(&settings["index_codecs"]) {
            match name(codec).as_str() {
                Some("bytes") if codec["configuration"]["endian"] != "big" => {}
                Some("crc32c") => codecs.push(Codec::Crc32c),
                _ => return Err(unknown("index codec", name(codec))),
            }
        }
        let is_index_first = settings["index_location"] == "start";
        (self.chunk, self.sharding) = (inner, Some(Sharding { chunks, is_index_first, codecs }));
        Ok(())
    }

    fn chunk_shape(&self, list: &Value) -> Result<Vec<u64>> {
        let fits = |it: &Vec<u64>| it.len() == self.shape.len() && !it.contains(&0);
        numbers(list).filter(fits).ok_or_else(|| fault("shape of chunks"))
    }
}

/// A codec and the like is an object with a name, or just its name.
fn name(extension: &Value) -> &Value {
    extension.get("name").unwrap_or(extension)
}

fn numbers(list: &Value) -> Option<Vec<u64>> {
    list.as_array()?.iter().map(Value::as_u64).collect()
}

fn fill(value: &Value, sample: StoredSample) -> Option<Vec<u8>> {
    let bits = match value.as_str().and_then(|text| text.strip_prefix("0x")) {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => {
            let number = match value {
                Value::Null => 0.0,
                Value::Bool(value) => f64::from(*value),
                Value::String(text) => text.parse().ok()?,
                other => other.as_f64()?,
            };
            match sample {
                StoredSample::Half => half::f16::from_f64(number).to_bits().into(),
                StoredSample::Plain(Sample::F32) => (number as f32).to_bits().into(),
                StoredSample::Double => number.to_bits(),
                _ => number as i64 as u64,
            }
        }
    };
    Some(bits.to_le_bytes()[..sample.bytes()].to_vec())
}
