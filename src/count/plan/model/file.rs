//! Reads and writes a model's safetensors file, and checks all that the back ends rely on.
//! `docs/models.md` describes the format.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use safetensors::{Dtype, SafeTensors};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Layer, Network, PIXEL, TOP_ACTIVATION, TOP_LEVEL, TrainedModel};
use crate::count::plan::Prominence;
use crate::error::{Error, Result};
use crate::settings::{Channel, CountingSettings, Diameter, ModelChoice, Value};

const NUCLEI: &[u8] = include_bytes!("../../../../models/nuclei.safetensors");
const SPOTS: &[u8] = include_bytes!("../../../../models/spots.safetensors");
const FORMAT: &str = "fluocount-model";
/// The least confidence of a file of version 1, which states none, in hundredths.
const OLD_CONFIDENCE: u32 = 30;
const MOST_BYTES: u64 = 16 << 20;
const MOST_LAYERS: usize = 64;
const MOST_CHANNELS: usize = 256;

/// Those of the earlier built-in models of nuclei, which run files name. The last is with `spots`.
const FORMER_CHECKSUMS: [&str; 3] = [
    "512b6bc2817d7d21d614f3070c40ae1014f4ebebe1b6b3b281e3b5a1faa6969f",
    "8c13bf91952cf53084538bdf040f40fe1aa6fd44959012a7fbe26ec8df75f6c0",
    "f6d213c6c55e995d3017f27c4c5bfb204300470c8beb59fe1d60560365035de3",
];

/// Whether a run file's `model-sha256` is that of an earlier release's built-in model.
pub(crate) fn is_former(checksum: Option<&str>) -> bool {
    checksum.is_some_and(|it| FORMER_CHECKSUMS.contains(&it))
}

/// Of the files of these built-in models, one after the other.
pub(crate) fn built_in_checksum(models: &[ModelChoice]) -> String {
    let file = |choice: &ModelChoice| if *choice == ModelChoice::Spots { SPOTS } else { NUCLEI };
    format!("{:x}", Sha256::digest(Vec::from_iter(models.iter().map(file)).concat()))
}

/// A model, and what its file says about the objects that it is for.
#[derive(Debug, Clone)]
pub(crate) struct ModelFile {
    pub model: Arc<TrainedModel>,
    /// How wide they are, unless the model finds that out.
    pub diameter: Option<u32>,
    /// The channel that shows them, and whether they are dark.
    pub channel: Option<Channel>,
    pub invert: bool,
    pub doubts: DoubtLimits,
}

impl ModelFile {
    /// Gives the settings the model's channel and `invert`, unless they have their own.
    pub fn fill_in(&self, settings: &mut CountingSettings) {
        settings.channel = settings.channel.take().or(self.channel.clone());
        settings.invert = settings.invert.or(self.invert.then_some(true));
    }

    /// The file of a model that has a fixed diameter. The same model gives the same bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (model, mut tensors) = (&self.model, BTreeMap::new());
        let mut add = |name: &str, dtype, shape: &[usize], bytes: Vec<u8>| {
            tensors.insert(name.to_owned(), (dtype, shape.to_vec(), bytes));
        };
        let words =
            |numbers: &[i32]| Vec::from_iter(numbers.iter().flat_map(|it| it.to_le_bytes()));
        for (name, number) in [
            ("cells.diameter", model.diameter),
            ("split.seed", model.prominence.least_peak),
            ("split.prominence", model.prominence.least_rise),
            ("split.share", model.prominence.least_share),
            ("split.area_share", model.least_area[0]),
            ("split.area", model.least_area[1]),
            ("split.confidence", model.least_confidence),
            ("subject.diameter", self.diameter.unwrap_or(model.diameter)),
            ("subject.invert", self.invert.into()),
            ("doubt.confidence", self.doubts.confidence),
            ("doubt.unsure", self.doubts.unsure),
            ("doubt.unexplained", self.doubts.unexplained),
        ] {
            add(name, "I32", &[1], words(&[number as i32]));
        }
        add("curve", "U8", &[model.curve.len()], model.curve.to_vec());
        if let Some(text) = self.channel.as_ref().map(Channel::to_string) {
            add("subject.channel", "U8", &[text.len()], text.into());
        }
        let mut table = Vec::new();
        for (index, layer) in model.cells.layers.iter().enumerate() {
            let shape = [layer.outputs(), layer.side, layer.side, layer.inputs];
            add(
                &format!("cells.{index}.weight"),
                "I8",
                &shape,
                bytemuck::cast_slice(&layer.weights).into(),
            );
            add(&format!("cells.{index}.bias"), "I32", &shape[..1], words(&layer.biases));
            add(
                &format!("cells.{index}.multiplier"),
                "I32",
                &shape[..1],
                words(&layer.multipliers),
            );
            table.extend([layer.stride as i32, layer.skip.map_or(-1, |it| it as i32)]);
        }
        add("cells.layers", "I32", &[table.len() / 2, 2], words(&table));

        // The `safetensors` crate would write the metadata in another order each time.
        let (mut header, mut data) = (json!({}), Vec::new());
        for (name, (dtype, shape, bytes)) in tensors {
            let offsets = [data.len(), data.len() + bytes.len()];
            header[name] = json!({ "dtype": dtype, "shape": shape, "data_offsets": offsets });
            data.extend(bytes);
        }
        let checksum = format!("{:x}", Sha256::digest(&data));
        header["__metadata__"] = json!({ "format": FORMAT, "version": "2", "sha256": checksum });
        let mut header = header.to_string().into_bytes();
        header.resize(header.len().next_multiple_of(8), b' ');
        [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()
    }
}

/// The limits beyond which a frame is `uncertain`, all in hundredths.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DoubtLimits {
    /// The least mean confidence of its objects.
    pub confidence: u32,
    /// The most objects that may fall short of the least confidence, for each that counts.
    pub unsure: u32,
    /// The most bright places away from the objects, for each within them. 0 stands for no limit.
    pub unexplained: u32,
}

impl Default for DoubtLimits {
    /// Those of nuclei. `docs/accuracy.md` says which images they were chosen on.
    fn default() -> Self {
        Self { confidence: 74, unsure: 25, unexplained: 25 }
    }
}

pub(crate) fn load(choice: &ModelChoice) -> Result<ModelFile> {
    let model = match choice {
        ModelChoice::Nuclei => parse(NUCLEI),
        ModelChoice::Spots => parse(SPOTS),
        ModelChoice::File(path) => read(path).and_then(|bytes| parse(&bytes)),
    };
    model.map_err(|why| Error::settings(format!("--model {choice}: {why}")))
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|why| {
            format!("{why}. Give a model's file, or `nuclei` or `spots` for a built-in one")
        })?;
    match bytes.len() as u64 > MOST_BYTES {
        true => {
            Err(format!("this is no fluocount model, which has at most {} MiB", MOST_BYTES >> 20))
        }
        false => Ok(bytes),
    }
}

fn parse(bytes: &[u8]) -> Result<ModelFile, String> {
    let unreadable = |why| format!("this is no safetensors file, or a damaged one ({why})");
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
    let entry = |key: &str| Some(header.metadata().as_ref()?.get(key)?.as_str());
    if entry("format") != Some(FORMAT) {
        return Err("this is another program's model: `fluocount teach` makes fluocount's".into());
    }
    let version = entry("version").unwrap_or("none");
    if !matches!(version, "1" | "2") {
        return Err(format!("its format has version {version:?}, and this release reads 1 and 2"));
    }
    let tensors = Tensors(SafeTensors::deserialize(bytes).map_err(unreadable)?);
    if entry("sha256").is_some_and(|expected| expected != tensors.checksum()) {
        return Err("the file is damaged: its numbers do not match their checksum".into());
    }
    tensors.model(version).map_err(|why| format!("the file is damaged: {why}"))
}

struct Tensors<'a>(SafeTensors<'a>);

impl Tensors<'_> {
    /// Of the tensors' bytes, in the order of their names.
    fn checksum(&self) -> String {
        let (mut tensors, mut hash) = (self.0.tensors(), Sha256::new());
        tensors.sort_by(|a, b| a.0.cmp(&b.0));
        tensors.iter().for_each(|(_, tensor)| hash.update(tensor.data()));
        format!("{:x}", hash.finalize())
    }

    fn model(&self, version: &str) -> Result<ModelFile, String> {
        let number = |name, range| Ok::<_, String>(self.list(name, 1, range)?[0] as u32);
        let bytes = |name, len, range| {
            Ok::<Vec<u8>, String>(
                self.list(name, len, range)?.into_iter().map(|it| it as u8).collect(),
            )
        };
        let diameters = *Diameter::PIXELS.start() as i32..=*Diameter::PIXELS.end() as i32;
        let cells = self.network("cells")?;
        if cells.output_step() != 1 {
            return Err("`cells` must end at the size of its input".into());
        }
        let optional =
            |name, range| self.0.tensor(name).ok().map(|_| number(name, range)).transpose();
        let diameter = optional("subject.diameter", diameters.clone())?;
        // The limits on the diameter and the step keep the sums of resampling within 32 bits.
        let (size, size_step, size_diameters) = match diameter {
            Some(_) => (Network::new(Vec::new())?, PIXEL, Vec::new()),
            None => (
                self.network("size")?,
                number("size.step", 32..=1024)?,
                bytes("size.diameters", usize::from(TOP_ACTIVATION) + 1, diameters)?,
            ),
        };
        let usual = DoubtLimits::default();
        let doubts = DoubtLimits {
            confidence: optional("doubt.confidence", 0..=100)?.unwrap_or(usual.confidence),
            unsure: optional("doubt.unsure", 0..=1_000_000)?.unwrap_or(usual.unsure),
            unexplained: optional("doubt.unexplained", 0..=1_000_000)?.unwrap_or(usual.unexplained),
        };
        let dark = optional("dark", 0..=TOP_ACTIVATION.into())?.unwrap_or(0);
        let expected = number("cells.diameter", 4..=64)?;
        let model = TrainedModel {
            curve: bytes("curve", TOP_LEVEL as usize + 1, 0..=TOP_ACTIVATION.into())?.into(),
            cells: cells.passing_over(dark),
            diameter: expected,
            widest: optional("cells.widest", expected as i32..=64)?.unwrap_or(expected),
            size: size.passing_over(dark),
            size_step,
            size_diameters,
            prominence: Prominence {
                least_peak: number("split.seed", 0..=65_535)?,
                least_rise: number("split.prominence", 1..=65_535)?,
                least_share: number("split.share", 0..=256)?,
            },
            least_area: [number("split.area_share", 0..=1024)?, number("split.area", 0..=65_535)?],
            least_confidence: match version {
                "1" => OLD_CONFIDENCE,
                _ => number("split.confidence", 0..=100)?,
            },
        };
        let channel = self.0.tensor("subject.channel").ok().map(|text| {
            Channel::parse(&String::from_utf8_lossy(text.data()), Path::new(""))
                .map_err(|why| format!("in `subject.channel`, {why}"))
        });
        let (channel, invert) =
            (channel.transpose()?, optional("subject.invert", 0..=1)? == Some(1));
        Ok(ModelFile { model: model.into(), diameter, channel, invert, doubts })
    }

    fn network(&self, name: &str) -> Result<Network, String> {
        let (shape, table) = self.numbers(&format!("{name}.layers"), -1..=MOST_LAYERS as i32)?;
        let &[count @ 1..=MOST_LAYERS, 2] = &shape[..] else {
            return Err(format!("`{name}.layers` has the shape {shape:?}"));
        };
        let mut layers: Vec<Layer> = Vec::new();
        for (index, &[stride, skip]) in table.as_chunks().0.iter().enumerate() {
            let (shape, weights) = self.numbers(&format!("{name}.{index}.weight"), -128..=127)?;
            let inputs = layers.last().map_or(4, Layer::outputs);
            let (outputs, side) =
                (shape.first().map_or(0, |&it| it), shape.get(1).map_or(0, |&it| it));
            let has_outputs = match index + 1 == count {
                true => outputs == 8,
                false => (1..=MOST_CHANNELS).contains(&outputs) && outputs % 16 == 0,
            };
            if shape != [outputs, side, side, inputs]
                || !has_outputs
                || !matches!((side, stride), (1 | 3, 1) | (3, 2))
            {
                return Err(format!(
                    "`{name}.{index}` has the shape {shape:?} and the stride {stride}"
                ));
            }
            let list = |part, range| self.list(&format!("{name}.{index}.{part}"), outputs, range);
            layers.push(Layer {
                side,
                stride: stride as usize,
                inputs,
                weights: weights.into_iter().map(|weight| weight as i8).collect(),
                biases: list("bias", -(1 << 30)..=1 << 30)?,
                multipliers: list("multiplier", 1..=(1 << Layer::SHIFT) - 1)?,
                skip: skip.try_into().ok(),
            });
        }
        Network::new(layers).map_err(|why| format!("in `{name}`, {why}"))
    }

    fn list(&self, name: &str, len: usize, range: RangeInclusive<i32>) -> Result<Vec<i32>, String> {
        let (shape, numbers) = self.numbers(name, range)?;
        if shape == [len] { Ok(numbers) } else { Err(format!("`{name}` must have {len} numbers")) }
    }

    /// A tensor's shape and numbers.
    fn numbers(
        &self,
        name: &str,
        range: RangeInclusive<i32>,
    ) -> Result<(Vec<usize>, Vec<i32>), String> {
        let tensor = self.0.tensor(name).map_err(|_| format!("`{name}` is missing"))?;
        let numbers: Vec<i32> = match (tensor.dtype(), tensor.data()) {
            (Dtype::U8, bytes) => bytes.iter().map(|&byte| byte.into()).collect(),
            (Dtype::I8, bytes) => bytes.iter().map(|&byte| (byte as i8).into()).collect(),
            (Dtype::I32, bytes) => {
                bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect()
            }
            (other, _) => return Err(format!("`{name}` holds {other}, and not U8, I8 or I32")),
        };
        match numbers.iter().find(|number| !range.contains(number)) {
            Some(wrong) => Err(format!(
                "`{name}` holds {wrong}, which is not from {} to {}",
                range.start(),
                range.end()
            )),
            None => Ok((tensor.shape().to_vec(), numbers)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_byte_is_refused_or_changes_no_number() {
        let mut rng = fastrand::Rng::with_seed(1);
        let checksum = |bytes: &[u8]| Tensors(SafeTensors::deserialize(bytes).unwrap()).checksum();
        let (header_len, original) =
            (SafeTensors::read_metadata(NUCLEI).unwrap().0, checksum(NUCLEI));
        for case in 0..300 {
            let mut bytes = NUCLEI.to_vec();
            bytes[rng.usize(..if case % 2 == 0 { header_len } else { NUCLEI.len() })] ^=
                1 << rng.u8(..8);
            assert!(parse(&bytes).is_err() || checksum(&bytes) == original, "case {case}");
        }
    }
}
