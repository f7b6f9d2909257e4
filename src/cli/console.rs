//! What the command prints: results, messages, and on a terminal the progress line below them.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use ringbuf::HeapCons;
use ringbuf::traits::Consumer;

use super::summary::{gaps, micros};
use crate::error::{Error, Result};
use crate::pipeline::Progress;
use crate::stop::Latch;

const REDRAW: Duration = Duration::from_millis(100);

/// Any thread may use a clone.
#[derive(Clone)]
pub(super) struct Console {
    bar: ProgressBar,
    /// Notices wait here until the line that says what will be done has been shown.
    held: Arc<Mutex<Option<Vec<String>>>>,
}

impl Console {
    pub fn new() -> Self {
        Self { bar: ProgressBar::hidden(), held: Arc::new(Mutex::new(Some(Vec::new()))) }
    }

    /// A closed standard error is no reason to stop counting.
    pub fn line(&self, text: &str) {
        let _ = self.bar.suspend(|| std::io::stderr().write_all(format!("{text}\n").as_bytes()));
    }

    pub fn listener(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let console = self.clone();
        move |notice| {
            let line = format!("note: {notice}");
            match &mut *console.held.lock() {
                Some(held) => held.push(line),
                None => console.line(&line),
            }
        }
    }

    pub fn release_notices(&self) {
        self.held.lock().take().into_iter().flatten().for_each(|line| self.line(&line));
    }

    /// Whether a progress line can be shown: not among rows that scroll by on the same terminal.
    pub fn can_show_progress(rows_go_to_stdout: bool) -> bool {
        std::io::stderr().is_terminal() && !(rows_go_to_stdout && std::io::stdout().is_terminal())
    }

    /// Shows on a terminal that `done` of `all` steps are done. The bar goes with the last.
    pub fn show_steps(&self, done: usize, all: usize) {
        if self.bar.length().is_none() {
            let style = ProgressStyle::with_template("learning {bar:24} {percent}%, {eta} left");
            self.bar.set_style(style.expect("the template is valid"));
            self.bar.set_length(all as u64);
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        if done < all { self.bar.set_position(done as u64) } else { self.bar.finish_and_clear() }
    }

    /// Redraws a bar of `frames`, or a status line if that is unknown, until `done` is raised.
    pub fn show_progress(
        &self,
        mut samples: HeapCons<Progress>,
        frames: Option<u64>,
        done: &Latch,
    ) {
        let template = match frames {
            Some(_) => "{bar:24} {pos}/{len}, {eta} left  {wide_msg}",
            None => "{spinner} {elapsed_precise}  {pos} frames  {wide_msg}",
        };
        self.bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        self.bar.set_length(frames.unwrap_or(0));
        self.bar.reset();
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        while !done.wait_until(Instant::now() + REDRAW) {
            if let Some(Progress { frames, pixels, objects, latency }) = samples.pop_iter().last() {
                let objects = objects.map(|count| format!("{count} objects  ")).unwrap_or_default();
                self.bar.set_position(frames.total);
                let (rate, latency) = (self.bar.per_sec(), micros(latency.as_secs_f64() * 1e6));
                self.bar.set_message(format!(
                    "{rate:.0}/s  {objects}{pixels} pixels  {latency}{}",
                    gaps(&frames)
                ));
            }
            self.bar.tick();
        }
        self.bar.finish_and_clear();
    }
}

/// Writes to standard output. Unlike `print!`, this does not panic on a closed pipe.
pub(super) fn print(text: &str) -> Result<()> {
    let ending = if text.ends_with('\n') { "" } else { "\n" };
    write!(std::io::stdout(), "{text}{ending}").map_err(|why| match why.kind() {
        std::io::ErrorKind::BrokenPipe => Error::stopped(),
        _ => Error::output(format!("cannot write standard output: {why}")),
    })
}
