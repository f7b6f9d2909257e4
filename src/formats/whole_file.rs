//! Reads a file as one frame in ordinary memory, for corrections, masks and `teach`.

use std::path::Path;

use super::dataset::{Dataset, ReadOptions};
use super::registry;
use crate::capture::{Content, Feed, Reduction, assemble};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Loan, MAX_SIDE};
use crate::notice::Notices;
use crate::settings::Channel;

/// The one image in a file. `channel` picks one where the file has several.
pub(crate) fn read_image(path: &Path, channel: Option<&Channel>) -> Result<Frame> {
    let feed = Feed::detached(Notices::default());
    let mut dataset = open_one_channel(path, channel)?;
    let mut frames = dataset.frames(&feed);
    let refusal = |why: &str| Error::input(why).about(path.display());
    let first = frames.next().ok_or_else(|| refusal("this file holds no image"))??;
    let frame = first.content.into_frame(&feed.pool)?;
    match frames.next().transpose()? {
        None => Ok(frame),
        Some(_) => Err(refusal("this file holds several frames, where one image is needed")),
    }
}

/// All the planes in a file as one frame.
pub(crate) fn read_stack(path: &Path) -> Result<Frame> {
    read_stack_up_to(path, MAX_SIDE)?.ok_or_else(|| {
        let why = format!("a stack of over {MAX_SIDE} planes is outside the limits");
        Error::input(why).about(path.display())
    })
}

/// As [`read_stack`], but gives `None` as soon as there are more than `most_planes`.
pub(crate) fn read_stack_up_to(path: &Path, most_planes: usize) -> Result<Option<Frame>> {
    let feed = Feed::detached(Notices::default());
    let mut planes = Vec::new();
    for capture in open_one_channel(path, None)?.frames(&feed) {
        let plane = match capture?.content {
            Content::Gap(gap) => return Err(gap.into_error()),
            plane => plane,
        };
        if planes.len() == most_planes {
            return Ok(None);
        }
        // Other planes take no memory until the stack's size has been checked.
        if let Content::Frame(decoded) = &plane {
            let Layout { width, height, depth, .. } = *decoded.layout();
            Layout::check_size(width, height, depth * (planes.len() + 1))
                .map_err(|why| why.about(path.display()))?;
        }
        planes.push(plane);
    }
    assemble(Reduction::Volume, &path.to_string_lossy(), planes, Loan::unpooled()).map(Some)
}

fn open_one_channel(path: &Path, channel: Option<&Channel>) -> Result<Box<dyn Dataset>> {
    let open = |channels| registry::open(path, &ReadOptions { channels, ..ReadOptions::default() });
    let dataset = open(Vec::new())?;
    match channel {
        _ if dataset.metadata().channels.len() <= 1 => Ok(dataset),
        Some(channel) => open(vec![channel.clone()]),
        None => {
            let why = "this file holds several channels, where one is needed";
            Err(Error::input(why).about(path.display()))
        }
    }
}
