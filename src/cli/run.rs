//! `fluocount run`.

use std::path::Path;
use std::process::ExitCode;

use super::{Console, SOME_FRAMES_BAD, signals, summary};
use crate::error::Result;
use crate::pipeline::Pipeline;
use crate::settings::{STANDARD_STREAM, Settings};
use crate::stop::Latch;

pub(super) fn run(mut settings: Settings, console: &Console) -> Result<ExitCode> {
    let is_stream = |path: &Option<_>| path.as_deref() == Some(Path::new(STANDARD_STREAM));
    let output = &mut settings.output;
    if output.csv.is_none() && output.jsonl.is_none() && !is_stream(&output.summary) {
        output.csv = Some(STANDARD_STREAM.into());
    }
    let shows_progress =
        Console::can_show_progress(is_stream(&output.csv) || is_stream(&output.jsonl));

    let pipeline = Pipeline::new(settings).on_notice(console.listener());
    let is_prepared = Latch::default();
    signals::stop_on_signals(pipeline.stop_handle(), is_prepared.clone())?;
    let run = pipeline.prepare();
    is_prepared.raise();
    let mut run = run?;
    console.line(&format!("Counting {}", run.description));
    console.release_notices();

    let done = Latch::default();
    let mut summary = std::thread::scope(|scope| {
        if shows_progress {
            let (samples, frames, done) = (run.observe(), run.frames, &done);
            scope.spawn(move || console.show_progress(samples, frames, done));
        }
        let summary = run.finish();
        done.raise();
        summary
    })?;
    console.line(&summary::render(&summary));
    match summary.failure.take() {
        Some(error) => Err(error),
        None if summary.frames().bad > 0 && !summary.is_live => Ok(SOME_FRAMES_BAD.into()),
        None => Ok(ExitCode::SUCCESS),
    }
}
