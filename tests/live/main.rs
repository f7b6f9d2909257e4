//! Standard input, GenICam cameras and watched folders, through the command.

#[path = "../common/mod.rs"]
mod common;
mod conversion;
mod genicam;
mod pipe;
mod plates;
mod running;
#[cfg(unix)]
mod signals;
mod watch;

use std::io::Write;
use std::path::Path;

/// Runs `fluocount run - ARGS` in `folder`, with `stream` piped to it.
fn piped(folder: &Path, args: &str, stream: &[u8]) -> common::Finished {
    let mut run = running::Running::start(folder, &format!("- {args}"));
    // A run that refuses its input closes the pipe before all is written.
    let _ = run.input().write_all(stream);
    run.finish()
}
