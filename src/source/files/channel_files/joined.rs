//! Reads the files of a set side by side, and makes one frame of each page of all of them.

use std::path::PathBuf;
use std::sync::Arc;

use crate::capture::{Capture, Content, Feed, FramePart, Gap, Origin};
use crate::error::{Error, Result};
use crate::formats::{Dataset, Lookup, Metadata};
use crate::frame::{ChannelId, Completeness, Frame, Layout, Loan, Model, Pool};

pub(super) struct JoinedChannels {
    metadata: Metadata,
    /// One for each channel.
    datasets: Vec<(PathBuf, Box<dyn Dataset>)>,
    channels: Arc<[ChannelId]>,
    stem: Arc<str>,
    scratch: Pool,
}

/// One channel of a frame, and what errors call it.
type NamedContent = (Arc<str>, Content);

impl JoinedChannels {
    pub fn new(
        datasets: Vec<(PathBuf, Box<dyn Dataset>)>,
        channels: Arc<[ChannelId]>,
        stem: Arc<str>,
        scratch: Pool,
    ) -> Self {
        let all = || datasets.iter().map(|(_, dataset)| dataset.metadata());
        let metadata = Metadata {
            channels: channels.to_vec(),
            decodes_in_order: all().any(|metadata| metadata.decodes_in_order),
            ..all().next().cloned().unwrap_or_default()
        };
        Self { metadata, datasets, channels, stem, scratch }
    }

    /// The content of each channel's capture, or the first thing that is wrong with them. All must
    /// have the place of `lead`.
    fn contents(
        &self,
        captures: Vec<Option<Capture>>,
        lead: &Origin,
    ) -> Result<Vec<NamedContent>, Gap> {
        let lead_name = lead.label.as_deref().unwrap_or_default();
        let content = |(capture, (path, _)): (Option<Capture>, &(PathBuf, _))| {
            let fault = |why| Gap::bad(format_args!("{}: {why} {lead_name}", path.display()));
            let Capture { content, origin } =
                capture.ok_or_else(|| fault("it has no frame to go with"))?;
            let is_in_step =
                (origin.place, origin.stem.is_some()) == (lead.place, lead.stem.is_some());
            match content {
                Content::Gap(gap) => Err(gap),
                content if is_in_step => Ok((origin.label.unwrap_or_default(), content)),
                _ => Err(fault("it has other pages, slices or times than its partner")),
            }
        };
        captures.into_iter().zip(&self.datasets).map(content).collect()
    }
}

impl Dataset for JoinedChannels {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn frame(&mut self, index: u64, feed: &Feed) -> Result<Lookup> {
        let (feed, mut captures, mut longest) = (feed.with_pool(&self.scratch), Vec::new(), 0);
        for (path, dataset) in &mut self.datasets {
            captures.push(match dataset.frame(index, &feed)? {
                Lookup::Found(capture) if capture.count() > 1 => {
                    let why = "--channel-files cannot pair the frames of a recording with gaps";
                    return Err(Error::settings(why).about(path.display()));
                }
                Lookup::Found(capture) => Some(capture),
                Lookup::End(frames) => {
                    longest = frames.max(longest);
                    None
                }
            });
        }
        let Some(first) = captures.iter().flatten().next() else { return Ok(Lookup::End(longest)) };
        let mut origin = first.origin.clone();
        let (channels, scratch) = (Arc::clone(&self.channels), self.scratch.clone());
        let content = match self.contents(captures, &origin) {
            Ok(parts) => Capture::ticket(move |loan| join(parts, channels, &scratch, loan)).content,
            Err(gap) => Content::Gap(gap),
        };
        origin.stem = origin.stem.map(|_| Arc::clone(&self.stem));
        Ok(Lookup::Found(Capture { content, origin }))
    }
}

fn join(
    parts: Vec<NamedContent>,
    channels: Arc<[ChannelId]>,
    scratch: &Pool,
    loan: Loan,
) -> Result<Frame> {
    let opened =
        parts.into_iter().map(|(name, content)| Ok((name, FramePart::new(content, scratch)?)));
    let parts: Vec<(Arc<str>, FramePart)> = opened.collect::<Result<_>>()?;
    let (first_name, first) = (&parts[0].0, parts[0].1.layout());
    let (width, height, sample) = (first.width, first.height, first.sample);
    let mut layout = Layout::planar(width, height, Model::Channels(channels), sample)
        .map_err(|error| error.about(first_name))?;
    (layout.bits, layout.calibration) = (first.bits, first.calibration);
    for (name, own) in parts.iter().map(|(name, part)| (name, part.layout())) {
        let fault = |why: String| Err(Error::input(why).about(name));
        if own.is_color() || own.channels() > 1 || own.depth > 1 {
            return fault(format!("it is {own}, where --channel-files needs one grey plane"));
        }
        if (own.width, own.height, own.sample) != (width, height, sample) {
            return fault(format!("it is {own}, and its partner {first_name} is {first}"));
        }
        layout.bits = layout.bits.max(own.bits);
    }
    let plane = Layout::planar(width, height, Model::Gray, sample)?;
    let mut buffer = loan.buffer(layout)?;
    let mut completeness = Completeness::Whole;
    for ((_, part), bytes) in parts.into_iter().zip(buffer.bytes_mut().chunks_mut(plane.byte_len)) {
        completeness &= part.write(&plane, bytes, scratch)?;
    }
    buffer.completeness = completeness;
    Ok(buffer.into())
}
