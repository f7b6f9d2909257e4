//! Finds the channel in which the marked objects stand out, and whether they are dark.

use std::f64::consts::TAU;

use super::field::Point;
use super::{Example, counter_of};
use crate::count::channel::by_name;
use crate::error::Result;
use crate::frame::Model;
use crate::notice::{Notices, notice};
use crate::settings::{Channel, CountingSettings};

/// Gives `options` a channel, and says whether objects are dark, unless they say so already.
pub(super) fn choose(
    options: &mut CountingSettings,
    examples: &[(&Example, Vec<Point>)],
    diameter: u32,
    notices: &Notices,
) -> Result<()> {
    let layout = examples[0].0.frame.layout();
    let channels = match (&options.channel, &layout.model) {
        (Some(given), _) => vec![given.clone()],
        (_, Model::Channels(all)) => (0..all.len()).map(|at| by_name(all, at)).collect(),
        _ if layout.is_color() => vec![Channel::Max, Channel::Red, Channel::Green, Channel::Blue],
        _ => vec![Channel::Max],
    };
    let mut best = 0.0_f64;
    for (at, channel) in channels.iter().enumerate() {
        let own = CountingSettings { channel: Some(channel.clone()), ..options.clone() };
        let score = contrast(&own, examples, f64::from(diameter))?;
        if at == 0 || score.abs() > 1.05 * best.abs() {
            (best, options.channel) = (score, own.channel);
        }
    }
    if let Some(channel) = options.channel.as_ref().filter(|_| channels.len() > 1) {
        notices.say(notice!("the marks stand out most in channel {channel}, so the model reads that; --channel picks another"));
    }
    if options.invert.is_none() && best < 0.0 {
        notices.say(
            "the marked objects are darker than their ground, so the model looks for dark ones",
        );
    }
    options.invert.get_or_insert(best < 0.0);
    Ok(())
}

/// How far a disc rises above the ring around it at the marks, against how far it does anywhere.
fn contrast(
    options: &CountingSettings,
    examples: &[(&Example, Vec<Point>)],
    diameter: f64,
) -> Result<f64> {
    // A spiral of points, of which the first half lie in the disc.
    let offsets = Vec::from_iter((0..32).map(|at| {
        let (radius, (sin, cos)) =
            (f64::from(at % 16) / 16.0, (TAU * 0.382 * f64::from(at)).sin_cos());
        let (radius, sign) =
            if at < 16 { (0.5 * radius.sqrt(), 1.0) } else { (0.7 + 0.3 * radius, -1.0) };
        ([cos, sin].map(|it| it * radius * diameter), sign)
    }));
    let (counter, mut rng) = (counter_of(options)?, fastrand::Rng::with_seed(0));
    let (mut at_marks, mut anywhere) = (Vec::new(), Vec::new());
    for (Example { frame, name, .. }, marks) in examples {
        let program = counter.program(frame).map_err(|why| why.about(name))?;
        let (pixels, window) = (frame.pixels(), program.window);
        let rise = |[x, y]: Point| -> f64 {
            let value = |&([across, down], sign): &(Point, f64)| {
                let [x, y] = [(x + across, window.width), (y + down, window.height)]
                    .map(|(at, len)| (at.round() as usize).min(len - 1));
                sign * program.chains[0].intensity.at(&pixels, &window, (x, y, 0))
            };
            offsets.iter().map(value).sum()
        };
        at_marks.extend(marks.iter().map(|&mark| rise(mark)).filter(|it| it.is_finite()));
        let scattered =
            (0..2000).map(|_| [window.width, window.height].map(|len| rng.f64() * len as f64));
        anywhere.extend(scattered.map(|point| rise(point).powi(2)).filter(|it| it.is_finite()));
    }
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len().max(1) as f64;
    Ok(mean(&at_marks) / mean(&anywhere).sqrt().max(f64::MIN_POSITIVE))
}
