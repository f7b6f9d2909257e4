//! The pixel rule: checked once, then fitted to each layout of frame.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::formula::Formula;
use super::model::{DoubtLimits, FindDepth, MiddleBand, ModelFile};
use super::{AutoThreshold, ColorTable, KeyRange, Loader, Select, Step, Test};
use crate::error::{Error, Result};
use crate::frame::{ChannelId, Layout, Model, Sample};
use crate::notice::{NoticeKind, Notices, notice};
use crate::settings::{
    Channel, ColorList, CountingSettings, Diameter, Method, ModelChoice, Threshold, find_channel,
    is_on,
};

#[derive(Debug, Clone)]
pub(super) enum Rule {
    /// A list or a formula, which `words` describe.
    Colors {
        table: Arc<ColorTable>,
        bits: Option<u32>,
        words: String,
    },
    /// A formula on one channel.
    Values(Formula),
    Threshold {
        threshold: Threshold,
        scale: f64,
        channel: Option<Channel>,
        invert: bool,
    },
    Model {
        step: FindDepth,
        choice: ModelChoice,
        doubts: DoubtLimits,
    },
    /// The back end's mask is empty, and the host takes the objects from label images.
    Labels(PathBuf),
    /// It is empty too, and the host finds how far cells reach around their nuclei.
    Around,
}

impl Rule {
    pub fn new(
        settings: &CountingSettings,
        loader: &dyn Loader,
        notices: &Notices,
    ) -> Result<Self> {
        let mut replaced = settings.replaced_by_model();
        if settings.labels.is_some() {
            replaced.extend(is_on(settings.invert).then(|| "--invert".into()));
            replaced.extend(settings.min_confidence.iter().map(|_| "--min-confidence".into()));
            replaced.extend(settings.model.iter().map(|_| "--model".into()));
            replaced.extend(settings.diameter.iter().map(|_| "--diameter".into()));
        }
        if settings.has_own_objects() && !replaced.is_empty() {
            let option = if settings.labels.is_some() { "--labels" } else { "--model" };
            return Err(Error::settings(format!(
                "{option} takes the place of {}: give one or the other",
                replaced.join(", ")
            )));
        }
        if let Some(path) = &settings.labels {
            return Ok(Self::Labels(path.clone()));
        }
        if let Some(choice) = &settings.model {
            return Self::of_model(choice, settings, loader);
        }
        let invert = is_on(settings.invert);
        let bits = settings.bits.map(|bits| bits.0 as u32);
        let rule = match (&settings.colors, &settings.rule, settings.threshold) {
            (Some(list), None, None) => {
                let tolerance = settings.tolerance.map_or(0, |tolerance| tolerance.0 as u8);
                let (colors, place) = match list {
                    ColorList::File(file) => {
                        (loader.colors(file, notices)?, file.display().to_string())
                    }
                    ColorList::Listed(colors) => {
                        (Arc::clone(colors), format!("a list of {}", colors.len()))
                    }
                };
                let table = ColorTable::from_list(&colors, tolerance).into();
                let within = if tolerance > 0 {
                    format!(" within {tolerance} of those")
                } else {
                    String::new()
                };
                Self::Colors { table, bits, words: format!("colours{within} in {place}") }
            }
            (None, Some(text), None) => match Formula::compile(text)? {
                formula if formula.reads_colors() => Self::Colors {
                    table: formula.color_table().into(),
                    bits,
                    words: formula.to_string(),
                },
                formula => Self::Values(formula),
            },
            (None, None, threshold) => Self::Threshold {
                threshold: threshold.unwrap_or(Threshold::Found(Method::Auto)),
                scale: settings.threshold_scale.map_or(1.0, |scale| scale.0),
                channel: settings.channel.clone(),
                invert,
            },
            _ => {
                return Err(Error::settings(
                    "give one pixel rule: --colors, --threshold or --rule",
                ));
            }
        };
        let is_fixed = rule.method().is_none();
        let idle = [
            ("--diameter", settings.diameter.is_some(), "--model"),
            ("--min-confidence", settings.min_confidence.is_some(), "--model"),
            ("--tolerance", settings.tolerance.is_some() && settings.colors.is_none(), "--colors"),
            (
                "--channel",
                settings.channel.is_some() && rule.reads_colors(),
                "--threshold, or a --rule on `value`",
            ),
            (
                "--invert",
                invert && !matches!(rule, Self::Threshold { .. }),
                "--threshold or --model",
            ),
            (
                "--threshold-scale",
                settings.threshold_scale.is_some() && is_fixed,
                "an automatic threshold",
            ),
            (
                "--threshold-from",
                settings.threshold_from.is_some() && is_fixed,
                "an automatic threshold",
            ),
        ];
        match idle.iter().find(|(_, is_idle, _)| *is_idle) {
            Some((option, _, partner)) => {
                Err(Error::settings(format!("{option} works only with {partner}")))
            }
            None => Ok(rule),
        }
    }

    fn of_model(
        choice: &ModelChoice,
        settings: &CountingSettings,
        loader: &dyn Loader,
    ) -> Result<Self> {
        let ModelFile { model, diameter, doubts, .. } = loader.model(choice)?;
        let diameter = match settings.diameter {
            Some(Diameter::Pixels(pixels)) => Some(pixels),
            _ => diameter,
        };
        let own = f64::from(model.least_confidence) / 100.0;
        let least_confidence = settings.min_confidence.map_or(own, |least| least.0);
        let (tile_side, band) = (FindDepth::TILE_SIDE, MiddleBand::USUAL);
        let step = FindDepth { model, diameter, least_confidence, tile_side, band };
        Ok(Self::Model { step, choice: choice.clone(), doubts })
    }

    pub fn model(&self) -> Option<&FindDepth> {
        match self {
            Self::Model { step, .. } => Some(step),
            _ => None,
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

    pub fn method(&self) -> Option<Method> {
        match self {
            Self::Threshold { threshold: Threshold::Found(method), .. } => Some(*method),
            _ => None,
        }
    }

    /// Makes an automatic threshold a fixed one.
    pub fn hold(&mut self, limit: f64) {
        if let Self::Threshold { threshold, .. } = self {
            *threshold = Threshold::Fixed(limit);
        }
    }

    /// The step that makes the first mask: from the frame's colours, or from a plane of `sample`s.
    pub fn step(&self, layout: &Layout, sample: Sample, notices: &Notices) -> Result<Step> {
        match *self {
            Self::Model { .. } => Ok(Step::Threshold(KeyRange { low: 1, high: u16::MAX.into() })),
            Self::Labels(_) | Self::Around => Ok(Step::Threshold(KeyRange::EMPTY)),
            Self::Colors { ref table, bits, .. } => {
                let shift = color_shift(layout, bits, notices)?;
                Ok(Step::Classify(Test::Colors { table: Arc::clone(table), shift }))
            }
            Self::Values(_) if sample.bits() > 16 => Err(Error::settings(format!(
                "--rule needs 8 or 16 bits: give --threshold for {sample} data"
            ))),
            Self::Values(ref formula) => {
                let table = formula.value_table(sample);
                Ok(one_range(&table, sample).map_or(Step::Lookup(table), Step::Threshold))
            }
            Self::Threshold { threshold: Threshold::Fixed(limit), invert, .. } => {
                let keys = keys_beyond(limit, invert, sample);
                if keys == KeyRange::EMPTY {
                    let text = notice!(
                        "no {sample} value passes the threshold {limit}, so nothing is counted"
                    );
                    notices.once(text.of_kind(NoticeKind::NothingCounted));
                }
                Ok(Step::Threshold(keys))
            }
            Self::Threshold { threshold: Threshold::Found(method), scale, invert, .. } => {
                let scale = (scale * f64::from(AutoThreshold::UNIT_SCALE)).round() as u32;
                Ok(Step::AutoThreshold(AutoThreshold {
                    method,
                    bins: 1 << sample.bits().min(16),
                    invert,
                    scale,
                    blank: (sample == Sample::F32).then_some(if invert { u16::MAX } else { 0 }),
                }))
            }
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Colors { words, .. } => f.write_str(words),
            Self::Values(formula) => formula.fmt(f),
            Self::Around => f.write_str("cells around nuclei"),
            Self::Labels(path) => write!(f, "labels from {}", path.display()),
            Self::Model { step, choice, .. } => match step.diameter {
                Some(pixels) => write!(f, "model {choice}, diameter {pixels}"),
                None => write!(f, "model {choice}"),
            },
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

/// Whether the rule is a list or a formula on colours. One that cannot be compiled may be.
pub(crate) fn has_color_rule(settings: &CountingSettings) -> bool {
    let is_on_values = |text: &str| Formula::compile(text).is_ok_and(|it| !it.reads_colors());
    settings.colors.is_some() || settings.rule.as_deref().is_some_and(|text| !is_on_values(text))
}

/// The keys that a table sets, if they are one range. Comparing is faster than looking up.
fn one_range(table: &[u64], sample: Sample) -> Option<KeyRange> {
    let mut keys = sample.keys().filter(|key| table[*key as usize / 64] >> (key % 64) & 1 == 1);
    let Some(low) = keys.next() else { return Some(KeyRange::EMPTY) };
    let high = keys.try_fold(low, |last, key| (key == last + 1).then_some(key))?;
    Some(KeyRange { low, high })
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
pub(crate) fn color_shift(layout: &Layout, bits: Option<u32>, notices: &Notices) -> Result<u32> {
    if !matches!(layout.sample, Sample::U8 | Sample::U16) {
        let sample = layout.sample;
        return Err(Error::settings(format!(
            "a rule on colours cannot read {sample} data: use --threshold"
        )));
    }
    // Also where only one of them is read, which would pass for grey.
    if matches!(layout.model, Model::Channels(_)) {
        return Err(Error::settings(
            "a rule on colours cannot read separate channels: use --channel and --threshold",
        ));
    }
    if let Some(bits) = bits.filter(|&bits| bits > layout.sample.bits()) {
        notices.once(notice!("--bits {bits} does nothing for {} frames", layout.sample));
    }
    let bits = bits.unwrap_or(layout.bits).clamp(8, layout.sample.bits());
    if bits > 8 {
        notices.once(notice!(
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
    let Some(channel) = channel else {
        return Ok(Select::Channel(channels.iter().position(|id| id.number == 1).unwrap_or(0)));
    };
    find_channel(channels, channel).map(Select::Channel)
}
