//! `fluocount run`.

use std::io::IsTerminal;
use std::path::Path;

use super::console::Console;
use super::exit_status::{FAILED, SOME_FRAMES_BAD, SUCCEEDED};
use super::table::TerminalTable;
use super::{signals, summary};
use crate::error::{Error, ErrorKind, Result};
use crate::notice::Notices;
use crate::pipeline::Pipeline;
use crate::platform::{request_fine_timers, standard_output_is_kept};
use crate::settings::{STANDARD_STREAM, Settings, is_on};
use crate::stop::Latch;
use crate::view::{NoticeBoard, ViewListener};

pub(super) fn run(mut settings: Settings, console: &Console) -> Result<u8> {
    let is_stream = |path: &Option<_>| path.as_deref() == Some(Path::new(STANDARD_STREAM));
    let output = &mut settings.output;
    if is_on(output.overwrite) && !output.writes_anything() && settings.events.clips.is_none() {
        return Err(Error::settings("--overwrite needs an output, such as --csv FILE"));
    }
    let port = output.view_address().map(ViewListener::open).transpose()?;
    let names_no_log =
        output.csv.is_none() && output.jsonl.is_none() && !is_stream(&output.summary);
    // On a terminal the rows would bury the link to the view.
    let has_no_log = names_no_log && port.is_some() && !standard_output_is_kept();
    let shows_table = names_no_log && !has_no_log && std::io::stdout().is_terminal();
    if names_no_log && !has_no_log && !shows_table {
        output.csv = Some(STANDARD_STREAM.into());
    }
    let shows_progress = Console::can_show_progress(
        shows_table || is_stream(&output.csv) || is_stream(&output.jsonl),
    );

    let (notices, say) = (NoticeBoard::default(), console.listener());
    let board = notices.clone();
    let pipeline = Pipeline::new(settings).with_notices(Notices::new(move |notice| {
        board.post(&notice);
        say(&notice.to_string());
    }));
    let (stop, is_prepared) = (pipeline.stop_handle(), Latch::default());
    signals::stop_on_signals(stop.clone(), is_prepared.clone())?;
    request_fine_timers();
    let run = pipeline.prepare();
    is_prepared.raise();
    let mut run = run?;
    if shows_table {
        run.add_sink(TerminalTable::new(&run));
    }
    let is_played = run.viewport.as_ref().is_some_and(|viewport| viewport.player.is_some());
    let view = port.zip(run.viewport.take()).map(|(port, viewport)| port.serve(viewport, notices));
    let view = view.transpose()?;
    console.line(&format!("Counting {}", run.description));
    view.iter().for_each(|view| console.line(&format!("View it at {}", view.link)));
    console.release_notices();
    if has_no_log {
        console.listener()("no log is written: give --csv FILE to keep the counts");
    }

    let done = Latch::default();
    let mut summary = std::thread::scope(|scope| {
        if shows_progress {
            let (samples, frames, done) = (run.observe(), run.frames.filter(|_| !is_played), &done);
            scope.spawn(move || console.show_progress(samples, frames, done));
        }
        let summary = run.finish();
        done.raise();
        summary
    })?;
    console.line(&summary::render(&summary));
    let is_refused = summary.failure.as_ref().is_some_and(|it| it.kind() == ErrorKind::Settings);
    if let Some(view) = view.filter(|_| !is_refused && !stop.asked.is_raised()) {
        view.show_end(&summary);
        summary.failure.iter().for_each(|error| console.line(&format!("error: {error}")));
        console.line(&format!("\nThe view stays at {} until you press Ctrl-C", view.link));
        let _ = stop.asked.channel().recv();
        if summary.failure.is_some() {
            return Ok(FAILED);
        }
    }
    match summary.failure.take() {
        Some(error) => Err(error),
        None if summary.frames().bad > 0 && !summary.is_live => Ok(SOME_FRAMES_BAD),
        None => Ok(SUCCEEDED),
    }
}
