//! Finds the channel that shows nuclei, where the settings leave that to the built-in model.

use super::Counter;
use super::plan::model::confidence;
use crate::error::Result;
use crate::frame::{ChannelId, Frame, Layout, Model};
use crate::notice::{Notice, notice};
use crate::settings::{Channel, Value, channel_list, find_channel};

/// What channels of nuclei are called, the surest names first.
const NUCLEAR_NAMES: [&str; 10] =
    ["dapi", "hoechst", "h2b", "draq5", "topro", "nucblue", "nuclei", "nucleus", "dna", "405"];
/// A channel's score starts as that of this many objects of this confidence, so that a few bright
/// specks do not outvote a field of nuclei.
const PRIOR_OBJECTS: f64 = 3.0;
const PRIOR_CONFIDENCE: f64 = 0.5;
/// Of two stains that are both in nuclei, the one that is in more of them wins: by this much for
/// every e-fold of objects.
const GAIN_OF_MORE: f64 = 0.02;
/// The brightest colour of each pixel must do better than the best single colour by this much.
/// In a grey picture it gets that lead, since it also suits pictures of any one colour.
const LEAD_OF_MAX: f64 = 0.05;
/// A channel with a score above this clearly shows nuclei.
const CLEAR_SCORE: f64 = 0.7;
/// The vote is over when this many frames have shown something.
const FRAMES_THAT_DECIDE: usize = 4;

/// The channel that is named for a nuclear stain, by its name unless two have the same.
pub(crate) fn named_for_nuclei(channels: &[ChannelId]) -> Option<Channel> {
    let names = Vec::from_iter(channels.iter().map(|it| it.name.as_deref().unwrap_or_default()));
    let has = |name: &str, word: &str| {
        let (name, is_number) = (name.to_lowercase(), word == "405");
        match word.len() > 3 || word == "h2b" {
            true => name.replace(['-', ' '], "").contains(word),
            false => name
                .split(
                    |it: char| if is_number { !it.is_ascii_digit() } else { !it.is_alphabetic() },
                )
                .any(|it| it == word),
        }
    };
    let at = NUCLEAR_NAMES.iter().find_map(|word| names.iter().position(|name| has(name, word)))?;
    Some(by_name(channels, at))
}

/// One of the channels by its name if `--channel` would take that, and otherwise by its number.
pub(crate) fn by_name(channels: &[ChannelId], at: usize) -> Channel {
    let name = channels[at].name.as_deref().unwrap_or_default();
    let named = Channel::Name(name.into());
    let is_usable = Channel::parse(name, "".as_ref()).as_ref() == Ok(&named)
        && find_channel(channels, &named).is_ok();
    if is_usable { named } else { Channel::Number(channels[at].number) }
}

/// What the run says when it has taken a channel.
pub(crate) fn announce(channel: &Channel, among: &[ChannelId]) -> Notice {
    match among {
        [] => notice!("the nuclei are counted in the colour `{channel}`; --channel picks another"),
        _ => notice!(
            "the nuclei are counted in channel {channel}, of {}; --channel picks another",
            channel_list(among)
        ),
    }
}

/// The channels that a frame's nuclei may be in. A grey frame leaves no choice, and has none.
fn candidates(layout: &Layout) -> Vec<Channel> {
    match &layout.model {
        Model::Channels(all) if all.len() > 1 => {
            let mut numbers = Vec::from_iter(all.iter().map(|it| it.number));
            numbers.sort_unstable();
            named_for_nuclei(all)
                .map_or_else(|| numbers.into_iter().map(Channel::Number).collect(), |it| vec![it])
        }
        _ if layout.is_color() => vec![Channel::Blue, Channel::Green, Channel::Red, Channel::Max],
        _ => Vec::new(),
    }
}

/// How sure the model has been of nuclei in each channel, over the frames that showed something.
#[derive(Default)]
pub(crate) struct ChannelVote {
    scores: Vec<(Channel, f64)>,
    frames: usize,
    /// The channels that showed nothing in a frame in which another clearly showed nuclei.
    have_failed: Vec<Channel>,
    /// Whether some frame was not the same in all its channels, as a grey picture is.
    has_colors: bool,
}

impl ChannelVote {
    /// Counts the frame in each of its channels. An empty frame has no say.
    pub fn add(&mut self, counter: &Counter, frame: &Frame) -> Result<()> {
        let channels = candidates(frame.layout());
        let Some(chain) = counter.plan.chain_that_finds_channel() else { return Ok(()) };
        if let [named] = &channels[..] {
            (self.scores, self.frames) = (vec![(named.clone(), 1.0)], FRAMES_THAT_DECIDE);
            return Ok(());
        }
        let (counter, mut scores, mut empty) =
            (counter.for_showing(&counter.plan), Vec::new(), Vec::new());
        for channel in channels {
            let counted = counter.run(frame, counter.program_in(frame, Some(&channel))?)?;
            let peaks = &counted.outputs[chain].objects.peaks;
            let total: f64 = peaks.iter().map(|&peak| confidence(peak)).sum();
            let objects = peaks.len() as f64;
            let mean = (total + PRIOR_OBJECTS * PRIOR_CONFIDENCE) / (objects + PRIOR_OBJECTS);
            empty.extend(peaks.is_empty().then(|| channel.clone()));
            scores.push((channel, mean + GAIN_OF_MORE * objects.ln_1p()));
        }
        if empty.len() < scores.len() {
            if scores.iter().any(|(_, score)| *score > CLEAR_SCORE) {
                self.have_failed.extend(empty);
            }
            self.frames += 1;
            let has_colors = scores.iter().any(|(_, score)| *score != scores[0].1);
            self.has_colors |= has_colors;
            if let Some((Channel::Max, score)) = scores.last_mut() {
                *score += if has_colors { -LEAD_OF_MAX } else { LEAD_OF_MAX };
            }
            for (channel, score) in scores {
                match self.scores.iter_mut().find(|(known, _)| *known == channel) {
                    Some((_, total)) => *total += score,
                    None => self.scores.push((channel, score)),
                }
            }
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.frames >= FRAMES_THAT_DECIDE
    }

    /// `None` while no frame has shown anything. A tie goes to the earlier channel.
    pub fn leader(&self) -> Option<&Channel> {
        self.scores.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(channel, _)| channel)
    }

    /// Whether the leader would have missed the nuclei of some frame.
    pub fn is_split(&self) -> bool {
        self.leader().is_some_and(|leader| {
            *leader == Channel::Max && self.has_colors || self.have_failed.contains(leader)
        })
    }

    /// The channel to count this frame in. Until the vote is over, the frame has a say in that.
    pub fn channel_for(&mut self, counter: &Counter, frame: &Frame) -> Result<Option<Channel>> {
        let layout = frame.layout();
        let offered = candidates(layout);
        if counter.plan.chain_that_finds_channel().is_none() || offered.is_empty() {
            return Ok(None);
        }
        if self.leader().is_some_and(|leader| !offered.contains(leader)) {
            *self = Self::default();
        }
        if !self.is_over() {
            self.add(counter, frame)?;
            let among = if let Model::Channels(all) = &layout.model { &all[..] } else { &[] };
            self.leader().inspect(|leader| counter.plan.notices().once(announce(leader, among)));
        }
        Ok(self.leader().cloned())
    }
}

#[test]
fn a_nuclear_stain_is_known_by_its_usual_names() {
    for (names, expected) in [
        ("GFP,DAPI", Some("DAPI")),
        ("AF405,Hoechst 33342", Some("Hoechst 33342")),
        ("Tubulin,mCherry-H2B", Some("mCherry-H2B")),
        ("488,405", Some("2")),
        ("Cy5,TO-PRO-3", Some("TO-PRO-3")),
        ("dapi,DAPI", Some("1")),
        ("Cy5,14050,cDNA", None),
    ] {
        let id = |(name, number): (&str, usize)| ChannelId { number, name: Some(name.into()) };
        let found = named_for_nuclei(&Vec::from_iter(names.split(',').zip(1..).map(id)));
        assert_eq!(found.map(|it| it.to_string()).as_deref(), expected, "{names}");
    }
}
