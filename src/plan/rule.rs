//! The pixel rule: checked once, then fitted to each layout of frame.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::{AutoThreshold, ColorTable, KeyRange, Select, Step, Test, color_list};
use crate::error::{Error, Result};
use crate::frame::{ChannelId, Layout, Model, Sample};
use crate::notice::Notices;
use crate::settings::{Channel, CountingSettings, Method, Threshold};

#[derive(Debug, Clone)]
pub(super) enum Rule {
    Colors { table: Arc<ColorTable>, file: PathBuf, tolerance: u8, bits: Option<u32> },
    Threshold { threshold: Threshold, scale: f64, channel: Option<Channel>, invert: bool },
}

impl Rule {
    pub fn new(settings: &CountingSettings, notices: &Notices) -> Result<Self> {
        let refuse = |is_given: bool, option: &str, rule: &str| match is_given {
            true => Err(Error::settings(format!("--{option} works only with {rule}"))),
            false => Ok(()),
        };
        let invert = settings.invert == Some(true);
        let is_fixed =
            settings.colors.is_some() || matches!(settings.threshold, Some(Threshold::Fixed(_)));
        refuse(
            is_fixed && settings.threshold_scale.is_some(),
            "threshold-scale",
            "an automatic threshold",
        )?;
        match (&settings.colors, settings.threshold) {
            (Some(_), Some(_)) => {
                Err(Error::settings("give one pixel rule: --colors or --threshold, not both"))
            }
            (Some(file), None) => {
                refuse(settings.channel.is_some(), "channel", "--threshold")?;
                refuse(invert, "invert", "--threshold")?;
                let tolerance = settings.tolerance.map_or(0, |tolerance| tolerance.0 as u8);
                let table = ColorTable::from_list(&color_list::read(file, notices)?, tolerance);
                let bits = settings.bits.map(|bits| bits.0 as u32);
                Ok(Self::Colors { table: table.into(), file: file.clone(), tolerance, bits })
            }
            (None, threshold) => {
                refuse(settings.tolerance.is_some(), "tolerance", "--colors")?;
                Ok(Self::Threshold {
                    threshold: threshold.unwrap_or(Threshold::Found(Method::Auto)),
                    scale: settings.threshold_scale.map_or(1.0, |scale| scale.0),
                    channel: settings.channel.clone(),
                    invert,
                })
            }
        }
    }

    pub fn reads_colors(&self) -> bool {
        matches!(self, Self::Colors { .. })
    }

    pub fn fixed_threshold(&self) -> Option<f64> {
        match self {
            Self::Threshold { threshold: Threshold::Fixed(limit), .. } => Some(*limit),
            _ => None,
        }
    }

    /// The step that makes the first mask: straight from the frame where it can, and else from a
    /// plane of `sample`s.
    pub fn step(
        &self,
        layout: &Layout,
        sample: Sample,
        is_corrected: bool,
        notices: &Notices,
    ) -> Result<Step> {
        match *self {
            Self::Colors { ref table, bits, .. } => {
                let shift = color_shift(layout, bits, notices)?;
                Ok(Step::Classify(Test::Colors { table: Arc::clone(table), shift }))
            }
            Self::Threshold { threshold: Threshold::Fixed(limit), ref channel, invert, .. } => {
                let keys = keys_beyond(limit, invert, sample);
                if keys == KeyRange::EMPTY {
                    notices.once(format!(
                        "no {sample} value passes the threshold {limit}, so nothing is counted"
                    ));
                }
                if is_corrected {
                    return Ok(Step::Threshold(keys));
                }
                Ok(Step::Classify(Test::Range { select: select(channel.as_ref(), layout)?, keys }))
            }
            Self::Threshold { threshold: Threshold::Found(method), .. } if sample.bits() > 16 => {
                Err(Error::settings(format!(
                    "--threshold {method} needs 8 or 16 bits: give a number for {sample} data"
                )))
            }
            Self::Threshold { threshold: Threshold::Found(method), scale, invert, .. } => {
                let scale = (scale * f64::from(AutoThreshold::UNIT_SCALE)).round() as u32;
                Ok(Step::AutoThreshold(AutoThreshold {
                    method,
                    bins: 1 << sample.bits(),
                    invert,
                    scale,
                }))
            }
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Colors { file, tolerance: 0, .. } => write!(f, "colours in {}", file.display()),
            Self::Colors { file, tolerance, .. } => {
                write!(f, "colours within {tolerance} of those in {}", file.display())
            }
            Self::Threshold { threshold, channel, invert, .. } => {
                match channel {
                    Some(channel) => write!(f, "channel {channel}")?,
                    None => f.write_str("value")?,
                }
                f.write_str(if *invert { " <= " } else { " > " })?;
                match threshold {
                    Threshold::Fixed(limit) => limit.fmt(f),
                    Threshold::Found(method) => write!(f, "{method} threshold"),
                }
            }
        }
    }
}

/// The keys of the values above `limit`, or of the others.
fn keys_beyond(limit: f64, invert: bool, sample: Sample) -> KeyRange {
    let (low, high) = sample.keys().into_inner();
    match (sample.last_key_up_to(limit), invert) {
        (Some(last), true) => KeyRange { low, high: last },
        (Some(last), false) if last < high => KeyRange { low: last + 1, high },
        (None, false) => KeyRange { low, high },
        (None, true) | (Some(_), false) => KeyRange::EMPTY,
    }
}

/// How far samples are shifted down to index a table of 8-bit colours.
fn color_shift(layout: &Layout, bits: Option<u32>, notices: &Notices) -> Result<u32> {
    if !matches!(layout.sample, Sample::U8 | Sample::U16) {
        let sample = layout.sample;
        return Err(Error::settings(format!(
            "--colors cannot read {sample} data: use --threshold"
        )));
    }
    let bits = bits.unwrap_or(layout.bits).clamp(8, layout.sample.bits());
    if bits > 8 {
        notices.once(format!(
            "{bits}-bit values are shifted down to the 8 bits of colours; \
             give --bits if the camera uses another number"
        ));
    }
    Ok(bits - 8)
}

/// What `--channel` means for frames of this layout.
pub(super) fn select(channel: Option<&Channel>, layout: &Layout) -> Result<Select> {
    if let Model::Channels(channels) = &layout.model {
        return select_recorded(channel, channels);
    }
    let select = match channel {
        None | Some(Channel::Max) => Select::Max,
        Some(Channel::Luma) => Select::Luma,
        Some(Channel::Red | Channel::Number(1)) => Select::Channel(0),
        Some(Channel::Green) => Select::Channel(1),
        Some(Channel::Blue) => Select::Channel(2),
        Some(Channel::Number(number @ 2..=3)) if layout.is_color() => Select::Channel(number - 1),
        Some(other) => {
            let numbers = if layout.is_color() { "1, 2 or 3" } else { "or 1" };
            return Err(Error::settings(format!(
                "a {layout} frame has no channel `{other}`: use r, g, b, max, luma, {numbers}"
            )));
        }
    };
    if !layout.is_color() {
        return Ok(Select::Channel(0));
    }
    if select == Select::Luma && layout.sample.bits() > 16 {
        return Err(Error::settings("--channel luma needs 8 or 16 bits: use r, g, b or max"));
    }
    Ok(select)
}

fn select_recorded(channel: Option<&Channel>, channels: &[ChannelId]) -> Result<Select> {
    let Some(channel) = channel else { return Ok(Select::Channel(0)) };
    let wanted = channel.to_string();
    let by_number = || channels.iter().position(|id| *channel == Channel::Number(id.number));
    let by_name = |is_same: fn(&str, &str) -> bool| {
        channels.iter().position(|id| id.name.as_ref().is_some_and(|name| is_same(name, &wanted)))
    };
    let found =
        by_number().or_else(|| by_name(str::eq)).or_else(|| by_name(str::eq_ignore_ascii_case));
    found.map(Select::Channel).ok_or_else(|| {
        let list: Vec<_> = (channels.iter())
            .map(|id| match &id.name {
                Some(name) => format!("{} ({name})", id.number),
                None => id.number.to_string(),
            })
            .collect();
        Error::settings(format!("there is no channel `{channel}`, only {}", list.join(", ")))
    })
}
