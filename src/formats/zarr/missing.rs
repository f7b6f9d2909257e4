//! Tells chunks that were never written from those that a writer left out for being blank.
//!
//! A blank chunk holds only the fill value. So if the background of the written chunks lies above
//! that value, as a camera's does, no chunk can have been blank.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::array::Array;
use super::image::ZarrImage;
use super::plane;
use crate::formats::input::zeroed;
use crate::formats::planes::StoredSample;

/// How many planes of an image are tried, to find one that has chunks.
const PLANES_TRIED: u64 = 16;

/// Whether the fill value lies below the background of a plane, `missing` pixels of which were not
/// stored. `None` if none was.
pub(super) fn is_fill_below(array: &Array, plane: &[u8], missing: usize) -> Option<bool> {
    let value = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
        match array.sample {
            StoredSample::Plain(sample) => sample.value(sample.key(bits as u32)),
            StoredSample::Half => half::f16::from_bits(bits as u16).to_f64(),
            StoredSample::Double => f64::from_bits(bits),
            StoredSample::WideInteger => bits as i64 as f64,
        }
    };
    let (fill, samples) = (value(&array.fill), plane.chunks_exact(array.sample.bytes()));
    let written = Some(samples.len() - missing).filter(|&written| written > 0)?;
    let is_above = |own: f64| own > fill || (fill.is_nan() && !own.is_nan());
    // The background is the darkest quarter, so that objects may cover most of a chunk.
    Some(4 * samples.filter(|sample| is_above(value(sample))).count() > 3 * written)
}

/// Judges planes that have no chunks at all, by the background of other planes of their store.
#[derive(Default)]
pub(super) struct OtherPlanes(Mutex<HashMap<(usize, usize), Option<bool>>>);

impl OtherPlanes {
    /// `number` tells the store's images apart. `None` if no plane that was tried has a chunk.
    pub fn is_fill_below(&self, number: usize, image: &ZarrImage, channel: usize) -> Option<bool> {
        *self.0.lock().entry((number, channel)).or_insert_with(|| {
            let (form, array) = (&image.form, &image.array);
            let mut pixels = zeroed(form.width * form.height * array.sample.bytes()).ok()?;
            let planes = form.frames().saturating_mul(image.series_count());
            let tried = planes.min(PLANES_TRIED);
            (0..tried).find_map(|step| {
                let index = (planes - 1).saturating_mul(step) / (tried - 1).max(1);
                let (series, frame) = (index / form.frames(), index % form.frames());
                let (t, z) = (frame / form.size.slices, frame % form.size.slices);
                let corner = image.corner(series, t, z, channel);
                let missing = plane::read(image, &corner, None, &mut pixels).ok()?;
                is_fill_below(array, &pixels, missing)
            })
        })
    }
}
