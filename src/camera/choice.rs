//! Picks the format that comes nearest to what the user asked for.

use super::device::{Device, Mode};
use super::fourcc::Fourcc;
use crate::error::{Error, Result};
use crate::settings::{Size, StreamFormat};

/// Rates this close are the same to a user, as 29.97 and 30 are.
pub(super) const RATE_TOLERANCE: f64 = 0.005;

/// What the user asked for. The camera keeps its present setting for the rest.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Wish {
    pub format: Option<StreamFormat>,
    pub size: Option<Size>,
    pub rate: Option<f64>,
    /// Whether the settings tell colours apart.
    pub needs_color: bool,
}

/// Colour counts most, where it is needed. Then come the size, the rate, and that the frames are
/// not compressed. Among equals the present format stays, or else a colour camera stays in colour.
pub(super) fn choose(device: &dyn Device, wish: &Wish, present: &Mode) -> Result<(Fourcc, Size)> {
    let shown = device.formats();
    let rank = |&(fourcc, size): &(Fourcc, Size)| {
        let size_miss = wish.size.map_or(0, |wanted| distance(wanted, size));
        let rate_miss = wish.rate.map_or(0, |wanted| shortfall(device, fourcc, size, wanted));
        let is_compressed = fourcc.format() == Some(StreamFormat::Mjpeg);
        let change = (fourcc != present.fourcc, fourcc.is_gray() != present.fourcc.is_gray());
        (wish.needs_color && fourcc.is_gray(), size_miss, rate_miss, is_compressed, change)
    };
    shown
        .iter()
        .filter(|fourcc| fourcc.format().is_some_and(|its| wish.format.is_none_or(|f| f == its)))
        .map(|&fourcc| (fourcc, nearest_size(device, fourcc, wish.size.unwrap_or(present.size))))
        .min_by_key(rank)
        .ok_or_else(|| no_format(&shown, wish.format))
}

fn nearest_size(device: &dyn Device, fourcc: Fourcc, wanted: Size) -> Size {
    // Some drivers grant an odd width for pixels that come in pairs, and then cut the last pair.
    let is_paired = matches!(fourcc.format(), Some(StreamFormat::Raw(it)) if it.row_bytes(1) == it.row_bytes(2));
    let wanted =
        Size { width: wanted.width.next_multiple_of(1 + usize::from(is_paired)), ..wanted };
    let within = device.sizes(fourcc).into_iter().map(|range| Size {
        width: wanted.width.max(range.start().width).min(range.end().width),
        height: wanted.height.max(range.start().height).min(range.end().height),
    });
    within.min_by_key(|&size| distance(wanted, size)).unwrap_or(wanted)
}

fn distance(a: Size, b: Size) -> usize {
    a.width.abs_diff(b.width) + a.height.abs_diff(b.height)
}

/// By how many thousandths of a frame a second the format's best rate falls short.
fn shortfall(device: &dyn Device, fourcc: Fourcc, size: Size, wanted: f64) -> u64 {
    let best = device.rates(fourcc, size).iter().map(|rates| *rates.end()).reduce(f64::max);
    best.map_or(0, |best| ((wanted * (1.0 - RATE_TOLERANCE) - best).max(0.0) * 1e3) as u64)
}

fn no_format(shown: &[Fourcc], wanted: Option<StreamFormat>) -> Error {
    let mut usable = Vec::new();
    for name in shown.iter().filter_map(|fourcc| Some(fourcc.format()?.to_string())) {
        if !usable.contains(&name) {
            usable.push(name);
        }
    }
    match wanted {
        Some(format) if !usable.is_empty() => Error::settings(format!(
            "the camera has no --pixel-format {format}; it has {}",
            usable.join(", ")
        )),
        _ => {
            let codes: Vec<_> = shown.iter().map(Fourcc::to_string).collect();
            Error::input(format!(
                "none of the camera's formats ({}) can be counted; \
                 convert its frames with ffmpeg and pipe them to `fluocount run -`",
                codes.join(", ")
            ))
        }
    }
}
