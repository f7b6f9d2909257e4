//! Reads the files of a set side by side, and makes one frame of each page of all of them.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::frame::{ChannelId, Frame, Layout, Loan, Model, Pool};
use crate::source::files::reader::{Facts, Reader};
use crate::source::piece::{Body, Gap, Opened, Piece, side_feed};
use crate::source::{Capture, Feed, Origin};

pub(super) struct Joined {
    facts: Facts,
    /// One for each channel.
    readers: Vec<(PathBuf, Box<dyn Reader>)>,
    channels: Arc<[ChannelId]>,
    stem: Arc<str>,
    scratch: Pool,
}

/// One channel of a frame, and what errors call it.
type Part = (Arc<str>, Body);

impl Joined {
    pub fn new(
        readers: Vec<(PathBuf, Box<dyn Reader>)>,
        channels: Arc<[ChannelId]>,
        stem: Arc<str>,
        scratch: Pool,
    ) -> Self {
        let all = || readers.iter().map(|(_, reader)| reader.facts());
        let facts = Facts {
            channels: channels.to_vec(),
            decodes_in_order: all().any(|facts| facts.decodes_in_order),
            ..all().next().cloned().unwrap_or_default()
        };
        Self { facts, readers, channels, stem, scratch }
    }

    /// The channels of the frame that `lead` stands for, or the first thing wrong with them.
    fn parts(
        &self,
        pieces: Vec<Option<Piece>>,
        lead: &Origin,
        lead_depth: Option<u64>,
    ) -> Result<Vec<Part>, Gap> {
        let lead_name = lead.label.as_deref().unwrap_or_default();
        let part = |(piece, (path, _)): (Option<Piece>, &(PathBuf, _))| {
            let fault = |why| Gap::bad(format_args!("{}: {why} {lead_name}", path.display()));
            let Piece { body, origin, stack_depth } =
                piece.ok_or_else(|| fault("it has no frame to go with"))?;
            let body = body?;
            let is_in_step = (&origin.fields, stack_depth, origin.stem.is_some())
                == (&lead.fields, lead_depth, lead.stem.is_some());
            match is_in_step {
                true => Ok((origin.label.unwrap_or_default(), body)),
                false => Err(fault("it has other pages, slices or times than its partner")),
            }
        };
        pieces.into_iter().zip(&self.readers).map(part).collect()
    }
}

impl Reader for Joined {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        Ok(self.next_piece(feed)?.map(Capture::from))
    }

    fn next_piece(&mut self, feed: &Feed) -> Result<Option<Piece>> {
        let (feed, mut pieces) = (side_feed(feed, &self.scratch), Vec::new());
        for (path, reader) in &mut self.readers {
            let piece = reader.next_piece(&feed)?;
            if piece.as_ref().is_some_and(|it| it.body.as_ref().is_err_and(|gap| gap.count > 1)) {
                let why = "--channel-files cannot pair the frames of a recording with gaps";
                return Err(Error::settings(why).about(path.display()));
            }
            pieces.push(piece);
        }
        let Some(first) = pieces.iter().flatten().next() else { return Ok(None) };
        let (mut origin, stack_depth) = (first.origin.clone(), first.stack_depth);
        let body = self.parts(pieces, &origin, stack_depth).map(|parts| {
            let (channels, scratch) = (Arc::clone(&self.channels), self.scratch.clone());
            Body::Ticket(Box::new(move |loan| join(parts, channels, &scratch, loan)))
        });
        origin.stem = origin.stem.map(|_| Arc::clone(&self.stem));
        Ok(Some(Piece { body, origin, stack_depth }))
    }
}

fn join(parts: Vec<Part>, channels: Arc<[ChannelId]>, scratch: &Pool, loan: Loan) -> Result<Frame> {
    let opened = parts.into_iter().map(|(name, body)| Ok((name, body.open(scratch)?)));
    let parts: Vec<(Arc<str>, Opened)> = opened.collect::<Result<_>>()?;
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
    for ((_, part), bytes) in parts.into_iter().zip(buffer.bytes_mut().chunks_mut(plane.byte_len)) {
        part.write(&plane, bytes, scratch)?;
    }
    Ok(buffer.into())
}
