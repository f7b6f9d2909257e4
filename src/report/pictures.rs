//! Small pictures of the most doubted frames, which are read and counted again for this.

use std::path::Path;

use super::flagged::WorstFrame;
use crate::count::plan::Program;
use crate::error::{Error, Result};
use crate::location::{ending, names_in};
use crate::pipeline::defaults::are_fixed_files;
use crate::pipeline::{FrameReader, ShownFrame};
use crate::save::thumbnail_png;
use crate::settings::{BackendChoice, Settings};

const LONGEST_SIDE: usize = 512;

/// A PNG file for each of the `wanted` frames that is still there, and still gives the log's counts.
/// `settings` are those of the run file.
pub(super) fn draw(
    settings: Option<&Settings>,
    wanted: &[WorstFrame],
) -> Result<Vec<Option<Vec<u8>>>> {
    let mut settings = settings.cloned().ok_or_else(|| Error::input("the run file is missing"))?;
    // A folder that was watched is read as it is now.
    (settings.live.watch, settings.source.limit, settings.output) = Default::default();
    settings.engine.backend = Some(BackendChoice::Cpu);
    if !are_fixed_files(&settings) {
        return Err(Error::input("the frames did not come from files"));
    }
    (settings.live, settings.events) = Default::default();
    let (mut reader, mut pictures) = (FrameReader::of_run(settings)?, vec![None; wanted.len()]);
    // Files may have come or gone since the run, so a frame is sought by its name.
    while pictures.contains(&None)
        && let Some((number, capture)) = reader.source.next(&reader.feed)?
    {
        let label = capture.origin.label.as_deref().unwrap_or_default();
        let is_it = |WorstFrame { listed, .. }: &WorstFrame| match listed.frame == number {
            true => ending(label, 1) == ending(&listed.source, 1),
            false => Path::new(label).ends_with(names_in(listed.source.as_ref())),
        };
        if let Some(at) = (0..wanted.len()).find(|&at| pictures[at].is_none() && is_it(&wanted[at]))
            && let Ok(shown) = reader.read(wanted[at].listed.frame, capture)
        {
            pictures[at] = picture_of(&reader, &shown, &wanted[at])?;
        }
    }
    Ok(pictures)
}

fn picture_of(
    reader: &FrameReader,
    shown: &ShownFrame,
    logged: &WorstFrame,
) -> Result<Option<Vec<u8>>> {
    let counter = reader.counter.for_showing(&reader.counter.plan);
    let counted = counter.run_with_masks(&shown.frame, Program::clone(&shown.program))?;
    let mut qualities = counted.classes().iter().map(|counts| counts.quality());
    let class = qualities.position(|it| it.is_some_and(|it| it.doubts().next().is_some()));
    let is_as_logged =
        [Some(counted.pixels()), counted.objects()] == [logged.pixels, logged.objects];
    is_as_logged
        .then(|| thumbnail_png(&shown.frame, &counted, class.unwrap_or(0), LONGEST_SIDE))
        .transpose()
}
