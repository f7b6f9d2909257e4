//! Warns, once, when much of the picture is at the top of the camera's range.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::frame::Frame;
use crate::notice::Notices;

const CHECK_EVERY: Duration = Duration::from_secs(1);
const SAMPLES_A_SIDE: usize = 64;
const MOST_SATURATED: f64 = 0.01;

/// Picks the frames to look at.
pub(super) struct SaturationWatch {
    check: SaturationCheck,
    next_check: Option<Instant>,
}

/// Looks at one frame, on whichever thread has its pixels.
#[derive(Clone)]
pub(super) struct SaturationCheck {
    has_warned: Arc<AtomicBool>,
    notices: Notices,
}

impl SaturationWatch {
    pub fn new(notices: Notices) -> Self {
        Self { check: SaturationCheck { has_warned: Arc::default(), notices }, next_check: None }
    }

    pub fn due(&mut self, time: Instant) -> Option<SaturationCheck> {
        let is_early = self.next_check.is_some_and(|next| time < next);
        if is_early || self.check.has_warned.load(Ordering::Relaxed) {
            return None;
        }
        self.next_check = Some(time + CHECK_EVERY);
        Some(self.check.clone())
    }
}

impl SaturationCheck {
    pub fn look_at(&self, frame: &Frame) {
        let share = saturated_share(frame);
        if share > MOST_SATURATED && !self.has_warned.swap(true, Ordering::Relaxed) {
            self.notices.say(format!(
                "about {:.0}% of the pixels are saturated, which makes bright objects look larger \
                 and changes their colour: lower the exposure or the gain",
                share * 100.0
            ));
        }
    }
}

fn saturated_share(frame: &Frame) -> f64 {
    let (layout, pixels) = (frame.layout(), frame.pixels());
    let grid =
        |len: usize| (0..SAMPLES_A_SIDE).map(move |at| (2 * at + 1) * len / (2 * SAMPLES_A_SIDE));
    let levels: Vec<_> = grid(layout.height)
        .flat_map(|y| grid(layout.width).map(move |x| (x, y)))
        .filter_map(|(x, y)| pixels.color(x, y, 0).into_iter().max())
        .collect();
    let ceiling = levels.iter().max().filter(|&&brightest| layout.is_ceiling(brightest));
    let saturated = levels.iter().filter(|&level| Some(level) == ceiling);
    saturated.count() as f64 / SAMPLES_A_SIDE.pow(2) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Layout, PixelFormat};

    #[test]
    fn the_top_of_the_range_depends_on_the_depth() {
        let share = |format, level: u16| {
            let mut levels = [100; 100 * 100];
            levels[..100 * 50].fill(level.to_le());
            let layout = Layout::new(100, 100, format).unwrap();
            (saturated_share(&Frame::copy_of(layout, bytemuck::cast_slice(&levels))) * 10.0).round()
        };
        assert_eq!(share(PixelFormat::Gray12, 4095), 5.0);
        assert_eq!(share(PixelFormat::Gray12, 4094), 5.0);
        assert_eq!(share(PixelFormat::Gray12, 4000), 0.0);
        assert_eq!(share(PixelFormat::Gray16, 4095), 5.0);
        assert_eq!(share(PixelFormat::Gray16, 1023), 5.0);
        assert_eq!(share(PixelFormat::Gray16, 4096), 0.0);
        assert_eq!(share(PixelFormat::Gray12, 1023), 0.0);
        assert_eq!(share(PixelFormat::Gray16, 4095 << 4), 5.0);
    }
}
