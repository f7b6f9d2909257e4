//! Picks the format that comes nearest to what the user asked for.

use super::contract::{Camera, CameraFormat, Mode};
use super::options::WantedMode;
use crate::error::{Error, Result};
use crate::settings::{Size, StreamFormat};

/// Rates this close are the same to a user, as 29.97 and 30 are.
pub(super) const RATE_TOLERANCE: f64 = 0.005;

/// Colour counts most, where it is needed. Then come the size, the rate, and that the frames are
/// not compressed. Among equals the present format stays, or else a colour camera stays in colour.
pub(super) fn choose(
    camera: &dyn Camera,
    wanted: &WantedMode,
    present: &Mode,
) -> Result<(CameraFormat, Size)> {
    let offered = camera.formats();
    let rank = |&(format, size): &(&CameraFormat, Size)| {
        let size_miss = wanted.size.map_or(0, |wanted| distance(wanted, size));
        let rate_miss = wanted.rate.map_or(0, |wanted| shortfall(camera, format, size, wanted));
        let is_compressed = format.counted_as == Some(StreamFormat::Mjpeg);
        let change = (*format != present.format, format.is_gray() != present.format.is_gray());
        (wanted.needs_color && format.is_gray(), size_miss, rate_miss, is_compressed, change)
    };
    offered
        .iter()
        .filter(|format| {
            format.counted_as.is_some_and(|its| wanted.format.is_none_or(|f| f == its))
        })
        .map(|format| (format, nearest_size(camera, format, wanted.size.unwrap_or(present.size))))
        .min_by_key(rank)
        .map(|(format, size)| (format.clone(), size))
        .ok_or_else(|| no_format(&offered, wanted.format))
}

pub(super) fn nearest_size(camera: &dyn Camera, format: &CameraFormat, wanted: Size) -> Size {
    // Some drivers grant an odd width for pixels that come in pairs, and then cut the last pair.
    let step = format.counted_as.and_then(StreamFormat::raw);
    let step = step.map_or(1, |format| if format.is_yuv() { 2 } else { format.width_step() });
    let wanted = Size { width: wanted.width.next_multiple_of(step), ..wanted };
    let within = camera.sizes(format).into_iter().map(|range| Size {
        width: wanted.width.max(range.start().width).min(range.end().width),
        height: wanted.height.max(range.start().height).min(range.end().height),
    });
    within.min_by_key(|&size| distance(wanted, size)).unwrap_or(wanted)
}

fn distance(a: Size, b: Size) -> usize {
    a.width.abs_diff(b.width) + a.height.abs_diff(b.height)
}

/// By how many thousandths of a frame a second the format's best rate falls short.
fn shortfall(camera: &dyn Camera, format: &CameraFormat, size: Size, wanted: f64) -> u64 {
    let best = camera.rates(format, size).iter().map(|rates| *rates.end()).reduce(f64::max);
    best.map_or(0, |best| ((wanted * (1.0 - RATE_TOLERANCE) - best).max(0.0) * 1e3) as u64)
}

fn no_format(offered: &[CameraFormat], wanted: Option<StreamFormat>) -> Error {
    let mut usable = Vec::new();
    for name in offered.iter().filter_map(|format| Some(format.counted_as?.to_string())) {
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
            let codes: Vec<_> = offered.iter().map(|format| format.name.as_str()).collect();
            Error::input(format!(
                "none of the camera's formats ({}) can be counted; \
                 convert its frames with ffmpeg and pipe them to `fluocount run -`",
                codes.join(", ")
            ))
        }
    }
}
