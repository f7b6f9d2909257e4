//! A frame's values as stored, in the plain order in which the page reads them.

use serde_json::{Value, json};

use crate::frame::{Frame, Pixels, Sample};
use crate::plan::Select;

/// What browsers can hold in a canvas. Of a larger frame every few pixels are shown.
const MOST_PIXELS: usize = 1 << 25;
const MOST_SIDE: usize = 16_384;

/// Red, green and blue, or else the one channel that `select` takes. Of a stack, it shows at each
/// place the plane in which that is brightest.
pub(super) struct Picture<'a> {
    pixels: Pixels<'a>,
    select: Select,
    pub step: usize,
}

impl<'a> Picture<'a> {
    pub fn new(frame: &'a Frame, select: Select) -> Self {
        let fits = |step: &usize| {
            let [columns, rows] =
                [frame.layout().width, frame.layout().height].map(|side| side.div_ceil(*step));
            columns * rows <= MOST_PIXELS && columns.max(rows) <= MOST_SIDE
        };
        Self { pixels: frame.pixels(), select, step: (1..).find(fits).unwrap_or(1) }
    }

    /// Tells the pictures of one frame apart.
    pub fn kind(&self) -> String {
        let layout = self.pixels.layout;
        let is_whole = layout.is_color() && layout.depth == 1;
        if is_whole { String::new() } else { format!("{:?}", self.select) }
    }

    fn channels(&self) -> usize {
        if self.pixels.layout.is_color() { 3 } else { 1 }
    }

    /// `PictureFacts` in `page/types.d.ts`.
    pub fn facts(&self, id: &str, bytes: usize) -> Value {
        let layout = self.pixels.layout;
        json!({
            "id": id,
            "width": layout.width,
            "height": layout.height,
            "step": self.step,
            "channels": self.channels(),
            "sample": format!("{:?}", layout.sample).to_lowercase(),
            "bits": layout.bits,
            "words": layout.to_string(),
            "bytes": bytes,
        })
    }

    pub fn values(&self) -> Vec<u8> {
        match self.pixels.layout.sample.bytes() {
            1 => self.values_of::<1>(),
            2 => self.values_of::<2>(),
            _ => self.values_of::<4>(),
        }
    }

    fn values_of<const BYTES: usize>(&self) -> Vec<u8> {
        let (pixels, layout, step) = (&self.pixels, self.pixels.layout, self.step);
        let stored = |key: u32| -> [u8; BYTES] {
            let bits = match layout.sample {
                Sample::F32 => (layout.sample.value(key) as f32).to_bits(),
                sample => key ^ sample.sign_bit(),
            };
            std::array::from_fn(|byte| bits.to_le_bytes()[byte])
        };
        let len = layout.width.div_ceil(step) * layout.height.div_ceil(step) * self.channels();
        let mut values = Vec::with_capacity(len);
        for y in (0..layout.height).step_by(step) {
            for x in (0..layout.width).step_by(step) {
                let key = |&z: &usize| self.select.key(pixels, (x, y, z));
                let z = if layout.depth > 1 { (0..layout.depth).max_by_key(key) } else { None };
                let z = z.unwrap_or(0);
                match layout.is_color() {
                    true => values.extend(pixels.color(x, y, z).map(stored)),
                    false => values.push(stored(key(&z))),
                }
            }
        }
        values.into_flattened()
    }
}
