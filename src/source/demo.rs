//! A built-in specimen with known counts: beads that drift along lanes over a noisy background.
//!
//! `docs/counting.md` states the specimen exactly, so that anybody can work out its counts.

use std::sync::Arc;

use super::contract::{Source, SourceInfo};
use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};
use crate::frame::{Layout, PixelFormat};
use crate::settings::{Channel, Settings, Size, Threshold};

/// The specimen repeats after this many frames.
const PERIOD: u64 = 300;
/// A bead is in view for this much of its period.
const IN_VIEW: u64 = 240;
const LANE_HEIGHT: usize = 40;
const BEADS_IN_LANE: usize = 3;
/// Beads keep this far from the sides, so none is ever cut.
const MARGIN: usize = 20;
const LEAST: Size = Size { width: 160, height: LANE_HEIGHT };
/// The noise is cut from a strip this much longer than a frame, at a new place each time.
const NOISE_SLACK: usize = 4093;

pub(super) struct Demo {
    specimen: Arc<Specimen>,
    next: u64,
    frames: Option<u64>,
    fps: f64,
}

struct Specimen {
    layout: Layout,
    noise: Vec<u8>,
}

impl Demo {
    /// Also fills in the demo's own settings, where the user gave none.
    pub fn open(settings: &mut Settings) -> Result<Self> {
        let size = settings.live.size.unwrap_or(Size { width: 640, height: 480 });
        if size.width < LEAST.width || size.height < LEAST.height {
            let Size { width, height } = LEAST;
            return Err(Error::settings(format!(
                "demo needs a --size of at least {width}x{height}"
            )));
        }
        let own = &settings.counting;
        let wants_automatic = own.threshold_from.is_some() || own.threshold_scale.is_some();
        if !own.has_rule() && !wants_automatic && settings.classes.is_empty() {
            settings.counting.threshold = own.model.is_none().then_some(Threshold::Fixed(100.0));
            settings.counting.channel.get_or_insert(Channel::Green);
        }
        let source = &mut settings.source;
        let has_own_end = source.limit.is_some()
            || source.duration.is_some()
            || source.frames.is_some_and(|range| range.end.is_some());
        let is_preloaded = source.is_preloaded();
        if is_preloaded && has_own_end && source.frames.is_none() {
            source.looped.get_or_insert(true);
        }
        let is_endless =
            if is_preloaded { source.frames.is_some_and(|r| r.end.is_some()) } else { has_own_end };

        let layout = Layout::new(size.width, size.height, PixelFormat::Rgb8)?;
        let mut noise = vec![0; layout.byte_len + NOISE_SLACK];
        fastrand::Rng::with_seed(0).fill(&mut noise);
        noise.iter_mut().for_each(|level| *level = 4 + *level % 24);
        Ok(Self {
            specimen: Arc::new(Specimen { layout, noise }),
            next: 0,
            frames: (!is_endless).then_some(PERIOD),
            fps: source.fps.map_or(30.0, |fps| fps.0),
        })
    }
}

impl Source for Demo {
    fn info(&self) -> SourceInfo {
        let layout = Some(self.specimen.layout.clone());
        SourceInfo { frames: self.frames, layout, ..SourceInfo::new("demo") }
    }

    fn next(&mut self, _: &Feed) -> Result<Option<Capture>> {
        if self.frames.is_some_and(|frames| self.next >= frames) {
            return Ok(None);
        }
        let (frame, specimen) = (self.next, Arc::clone(&self.specimen));
        self.next += 1;
        let capture = Capture::ticket(move |loan| {
            let mut buffer = loan.buffer(specimen.layout.clone())?;
            specimen.draw(frame % PERIOD, buffer.bytes_mut());
            Ok(buffer.into())
        });
        Ok(Some(capture.at(frame as f64 / self.fps)))
    }

    fn seek(&mut self, position: u64) -> Result<bool> {
        self.next = position;
        Ok(true)
    }
}

impl Specimen {
    fn draw(&self, frame: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.noise[frame as usize * 1021 % NOISE_SLACK..][..bytes.len()]);
        let width = self.layout.width;
        let lanes = bytes.as_chunks_mut::<3>().0.chunks_exact_mut(width * LANE_HEIGHT);
        for (lane, pixels) in lanes.enumerate() {
            // Hot pixels between the lanes, for the opening to remove.
            for x in ((frame as usize * 7 + lane * 13) % 41..width).step_by(41) {
                pixels[x] = [200, 220, 200];
            }
            let glow = if lane % 3 == 2 { [200, 20, 30] } else { [20, 200, 40] };
            for bead in 0..BEADS_IN_LANE {
                let speed = 1 + lane as u64 % 2;
                let phase = (frame * speed + 100 * bead as u64 + 37 * lane as u64) % PERIOD;
                if phase < IN_VIEW {
                    let x = MARGIN + phase as usize * (width - 2 * MARGIN) / IN_VIEW as usize;
                    draw_bead(pixels, width, x, 6 + (3 * lane + bead) % 9, glow);
                }
            }
        }
    }
}

/// The disc is the one without single-pixel tips, which a 2x2 opening leaves as it is.
fn draw_bead(lane: &mut [[u8; 3]], width: usize, centre_x: usize, radius: usize, glow: [u8; 3]) {
    let (centre_y, limit) = (LANE_HEIGHT / 2, radius * radius + radius);
    for y in centre_y - radius..=centre_y + radius {
        for x in centre_x - radius..=centre_x + radius {
            let distance = x.abs_diff(centre_x).pow(2) + y.abs_diff(centre_y).pow(2);
            if distance <= limit {
                for (level, glow) in lane[y * width + x].iter_mut().zip(glow) {
                    *level += (usize::from(glow) * (3 * limit - distance) / (3 * limit)) as u8;
                }
            }
        }
    }
}
