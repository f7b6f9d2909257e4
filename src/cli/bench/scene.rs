//! The benchmark's frames: a noisy dark field with green spots, and a list of their colours.

use fastrand::Rng;

use crate::error::Result;
use crate::frame::{Frame, Layout, PixelFormat, Pool};
use crate::settings::Size;

/// 600 spots in a frame of 1936x1456.
const PIXELS_PER_SPOT: usize = 4698;
/// Together the frames are larger than any processor's caches.
const ALL_FRAMES_BYTES: usize = 512 << 20;

pub(super) fn frames(size: Size, pool: &Pool) -> Result<Vec<Frame>> {
    let layout = Layout::new(size.width, size.height, PixelFormat::Rgb8)?;
    let count = ALL_FRAMES_BYTES.div_ceil(layout.byte_len).clamp(2, 1024);
    let frame = |seed| {
        let mut buffer = pool.lend()?.buffer(layout.clone())?;
        draw(&mut Rng::with_seed(seed as u64), size, buffer.bytes_mut());
        Ok(buffer.into())
    };
    (0..count).map(frame).collect()
}

fn draw(rng: &mut Rng, Size { width, height }: Size, bytes: &mut [u8]) {
    rng.fill(bytes);
    bytes.iter_mut().for_each(|level| *level %= 32);
    let pixels = bytes.as_chunks_mut::<3>().0;
    for _ in 0..(width * height).div_ceil(PIXELS_PER_SPOT) {
        let (centre_x, centre_y, radius) =
            (rng.usize(..width), rng.usize(..height), rng.usize(1..=11));
        for y in centre_y.saturating_sub(radius)..height.min(centre_y + radius + 1) {
            for x in centre_x.saturating_sub(radius)..width.min(centre_x + radius + 1) {
                if x.abs_diff(centre_x).pow(2) + y.abs_diff(centre_y).pow(2) <= radius * radius {
                    pixels[y * width + x] = [rng.u8(..80), rng.u8(120..), rng.u8(..80)];
                }
            }
        }
    }
}

/// A short list which, with this tolerance, is some four million greens that fill no box.
pub(super) fn color_list() -> (String, u8) {
    let levels = || (4..=252).step_by(8);
    let colors =
        levels().flat_map(|r| levels().flat_map(move |g| levels().map(move |b| (r, g, b))));
    let greens = colors.filter(|&(r, g, b)| g > 70 && 10 * g > 12 * r && 10 * g > 12 * b);
    (greens.map(|(r, g, b)| format!("{r},{g},{b}\n")).collect(), 4)
}
