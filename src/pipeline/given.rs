//! Joins what was typed, on the command line or as keywords in Python, with a pipeline file.

use std::path::Path;

use crate::count::plan::has_color_rule;
use crate::error::{Error, Result};
use crate::formats::is_recording;
use crate::settings::{Opening, Settings, SourceName};
use crate::source::reads_files;

/// The pipeline file, if there is one, under the options that are given.
pub(crate) fn over_file(file: Option<&Path>, given: Settings) -> Result<Settings> {
    let mut settings = file.map(Settings::from_file).transpose()?.unwrap_or_default();
    // With files in place of its camera or pipe, a run file's live options no longer apply.
    if given.source.names.is_some() && reads_files(&given) && !reads_files(&settings) {
        (settings.live, settings.source.fps) = Default::default();
        let revisions = settings.revisions.iter_mut().flatten();
        revisions.for_each(|revision| revision.settings.live.controls = None);
    }
    // A recording is one file with its channels joined, so the options for sets of files go too.
    let names = given.source.names.as_ref().map(|names| &names.0[..]);
    if file.is_some() && matches!(names, Some([SourceName::Path(path)]) if is_recording(path)) {
        (settings.live.watch, settings.source.recursive, settings.source.channel_files) =
            Default::default();
    }
    settings.overlay(given);
    Ok(settings)
}

/// Refuses what would run, but not as its author meant. It looks only at what was typed, since a
/// pipeline file may hold spare options for another rule. `whole` is `given` over that file.
pub(crate) fn refuse_mistakes(given: &Settings, whole: &Settings) -> Result<()> {
    let has_extension = |path: &Path, kinds: &[&str]| {
        path.extension().is_some_and(|own| kinds.iter().any(|kind| own.eq_ignore_ascii_case(kind)))
    };
    let first = match given.source.names.iter().flat_map(|names| &names.0).next() {
        Some(SourceName::Path(path)) => Some(path),
        _ => None,
    };
    if let Some(first) = first
        && has_extension(first, &["toml"])
        && whole.file.is_none()
    {
        let first = first.display();
        return Err(Error::settings(format!("{first} is a pipeline file: give it as -p {first}")));
    }
    let is_run_file =
        whole.file.as_ref().is_some_and(|it| it.to_string_lossy().ends_with(".run.toml"));
    if let Some(planes) = whole.source.planes().filter(|_| given.source.volume.is_none())
        && is_run_file
        && first.is_some_and(|path| is_recording(path))
    {
        return Err(Error::settings(format!(
            "that run joined every {planes} frames, and what it recorded is joined already: \
             give --volume to count that, or --volume={planes} for a recording of single frames"
        )));
    }
    let classes = whole.each_class();
    let mut own = classes.iter().filter(|(_, it)| !it.is_subset()).map(|(_, it)| &it.counting);
    let reads_colors = own.clone().any(has_color_rule);
    let has_morphology = own.any(|class| class.open != Some(Opening(None)));
    let may_change = whole.output.view_address().is_some() || whole.revisions.is_some();
    let videos = ["avi", "mp4", "mov", "mkv"];
    let mistakes = [
        (
            given.counting.bits.is_some() && !reads_colors && !may_change,
            "--bits works only with --colors or --rule on colours: all else takes values as they are stored",
        ),
        (
            given.counting.convention.is_some() && !has_morphology && !may_change,
            "--morph-convention does nothing with --open none",
        ),
        (
            given.output.record.as_ref().is_some_and(|path| has_extension(path, &videos)),
            "--record writes a TIFF stack, not a video: end its name in .tif",
        ),
    ];
    mistakes
        .iter()
        .find(|(applies, _)| *applies)
        .map_or(Ok(()), |(_, why)| Err(Error::settings(why)))
}
