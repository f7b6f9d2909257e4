//! A frame's values as stored, in the plain order in which the page reads them.

use serde_json::{Value, json};

use super::{channels, plane};
use crate::count::backend::cpu;
use crate::count::plan::{Chain, Program, Select, Step};
use crate::error::Result;
use crate::frame::{Frame, Sample};

/// What browsers can hold in a canvas. Of a larger frame every few pixels are shown.
const MOST_PIXELS: usize = 1 << 25;
const MOST_SIDE: usize = 16_384;
/// The contrast of a stack's planes is chosen from about this many voxels.
const SAMPLED_VOXELS: usize = 200_000;

/// Red, green and blue, or else the channels that the page asks for. Of a stack, it shows one
/// plane, or else at each place the plane in which those are brightest.
pub(super) struct Preview<'a> {
    frame: &'a Frame,
    chain: &'a Chain,
    /// With their labels.
    shown: Vec<(Select, String)>,
    plane: Option<usize>,
    pub step: usize,
}

impl<'a> Preview<'a> {
    /// `wanted` is [`DrawRequest::channel`](super::DrawRequest::channel).
    pub fn new(frame: &'a Frame, chain: &'a Chain, wanted: &str, plane: Option<usize>) -> Self {
        let mut all = channels::of(frame.layout());
        let is_offered = all.iter().any(|it| it.key == wanted);
        all.retain(|it| match wanted {
            _ if frame.layout().is_color() => matches!(it.select, Select::Channel(_)),
            "all" => true,
            _ if is_offered => it.key == wanted,
            _ => it.select == chain.intensity.select,
        });
        let mut shown = Vec::from_iter(all.into_iter().map(|it| (it.select, it.label)));
        if shown.is_empty() {
            shown.push((chain.intensity.select, "value".into()));
        }
        let fits = |step: &usize| {
            let [columns, rows] =
                [frame.layout().width, frame.layout().height].map(|side| side.div_ceil(*step));
            columns * rows <= MOST_PIXELS && columns.max(rows) <= MOST_SIDE
        };
        Self { frame, chain, shown, plane, step: (1..).find(fits).unwrap_or(1) }
    }

    /// Tells the pictures of one frame apart.
    pub fn kind(&self) -> String {
        let layout = self.frame.layout();
        let by = (layout.is_color() && layout.depth > 1).then_some(self.chain.intensity.select);
        let selects = self.shown.iter().map(|(select, _)| *select).chain(by);
        let plane = self.plane.map(|plane| plane.to_string());
        selects.map(|select| format!("{select:?}")).chain(plane).collect()
    }

    fn channels(&self) -> usize {
        self.shown.len()
    }

    /// `PictureFacts` in `page/types.d.ts`.
    pub fn facts(&self, id: &str, bytes: usize) -> Value {
        let layout = self.frame.layout();
        json!({
            "id": id,
            "width": layout.width,
            "height": layout.height,
            "depth": layout.depth,
            "plane": self.plane,
            "ranges": self.plane.map(|_| Vec::from_iter(self.shown.iter().map(|it| self.range(it.0)))),
            "step": self.step,
            "channels": self.channels(),
            "labels": Vec::from_iter(self.shown.iter().map(|(_, label)| label)),
            "is_color": layout.is_color(),
            "sample": format!("{:?}", layout.sample).to_lowercase(),
            "bits": layout.bits,
            "words": layout.to_string(),
            "bytes": bytes,
        })
    }

    /// The values that automatic contrast shows as black and as white. They are those of the whole
    /// stack, so that an empty plane stays dark.
    fn range(&self, select: Select) -> [f64; 2] {
        let (pixels, layout) = (self.frame.pixels(), self.frame.layout());
        let (width, height, voxels) = (layout.width, layout.height, layout.extent().pixels());
        let key = |at| select.key(&pixels, (at % width, at / width % height, at / width / height));
        let mut keys = Vec::from_iter((0..voxels).step_by((voxels / SAMPLED_VOXELS) | 1).map(key));
        keys.retain(|&key| layout.sample.value(key).is_finite());
        keys.sort_unstable();
        let spared = keys.len() / 10_000;
        let ends = [keys.get(spared), keys.iter().nth_back(spared)];
        ends.map(|key| key.map_or(0.0, |&key| layout.sample.value(key)))
    }

    pub fn values(&self) -> Result<Vec<u8>> {
        let layout = self.frame.layout();
        let is_plain = self.step == 1 && layout.depth == 1;
        Ok(match layout.sample.bytes() {
            1 if is_plain => self.interleave(|key| key as u8)?,
            2 if is_plain => bytemuck::pod_collect_to_vec(&self.interleave(u16::to_le)?),
            1 => self.values_of::<1>(),
            2 => self.values_of::<2>(),
            _ => self.values_of::<4>(),
        })
    }

    /// The fast way, through the CPU back end's row loaders.
    fn interleave<T: Copy + Default>(&self, narrow: impl Fn(u16) -> T) -> Result<Vec<T>> {
        let (layout, channels) = (self.frame.layout(), self.channels());
        let chains = self.shown.iter().map(|&(select, _)| Chain {
            steps: vec![Step::Extract(select), plane::TAP],
            label: None,
            ..self.chain.clone()
        });
        let program = Program {
            layout: layout.clone(),
            window: layout.whole(),
            chains: chains.collect(),
            scale: layout.calibration,
            regions: None,
            in_blue: None,
        };
        let sign_bit = layout.sample.sign_bit() as u16;
        let mut values = vec![T::default(); layout.width * layout.height * channels];
        for (channel, output) in cpu::run_here(self.frame, &program)?.iter().enumerate() {
            let keys = plane::keys(output).unwrap_or_default();
            for (pixel, key) in values.chunks_exact_mut(channels).zip(keys) {
                pixel[channel] = narrow(key ^ sign_bit);
            }
        }
        Ok(values)
    }

    fn values_of<const BYTES: usize>(&self) -> Vec<u8> {
        let (pixels, layout, step) = (self.frame.pixels(), self.frame.layout(), self.step);
        let stored = |key: u32| -> [u8; BYTES] {
            let bits = match layout.sample {
                Sample::F32 => (layout.sample.value(key) as f32).to_bits(),
                sample => key ^ sample.sign_bit(),
            };
            std::array::from_fn(|byte| bits.to_le_bytes()[byte])
        };
        let len = layout.width.div_ceil(step) * layout.height.div_ceil(step) * self.channels();
        let mut values = Vec::with_capacity(len);
        let planes = || self.plane.map_or(0..layout.depth, |plane| plane..plane + 1);
        for y in (0..layout.height).step_by(step) {
            for x in (0..layout.width).step_by(step) {
                let key = |select: Select, z| select.key(&pixels, (x, y, z));
                if layout.is_color() {
                    let z = planes().max_by_key(|&z| key(self.chain.intensity.select, z));
                    values.extend(pixels.color(x, y, z.unwrap_or(0)).map(stored));
                } else {
                    let brightest = |select| planes().map(|z| key(select, z)).max();
                    values.extend(self.shown.iter().map(|it| stored(brightest(it.0).unwrap_or(0))));
                }
            }
        }
        values.into_flattened()
    }
}
