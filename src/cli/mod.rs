//! The command line: a thin layer over the library.

mod arguments;
mod bench;
mod console;
mod devices;
mod manual;
mod out_file;
mod report;
mod run;
mod signals;
mod slips;
mod summary;
mod teach;

use std::io::Write;
use std::process::ExitCode;

use clap::ArgMatches;

use self::console::Console;
use crate::error::{Error, ErrorKind, Result};
use crate::notice::Notices;
use crate::source;

/// The exit statuses, other than success.
const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const SOME_FRAMES_BAD: u8 = 3;

/// The whole of the `fluocount` command. Not part of the library's API.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    let matches = arguments::command().get_matches();
    let console = Console::new();
    execute(&matches, &console).unwrap_or_else(|error| {
        console.release_notices();
        if error.kind() == ErrorKind::Stopped {
            return ExitCode::SUCCESS;
        }
        console.line(&format!("error: {error}"));
        ExitCode::from(if error.kind() == ErrorKind::Settings { WRONG_USAGE } else { FAILED })
    })
}

fn execute(matches: &ArgMatches, console: &Console) -> Result<ExitCode> {
    match matches.subcommand() {
        Some(("run", matches)) => {
            let settings = arguments::settings(matches)?;
            slips::refuse(&arguments::given(matches)?, &settings)?;
            return run::run(settings, console);
        }
        Some(("info", matches)) => {
            print(&source::describe(
                &arguments::settings(matches)?,
                &Notices::new(console.listener()),
            )?)?;
        }
        Some(("devices", _)) => print(&devices::list())?,
        Some(("cameras", _)) => print(&source::live::list_cameras()?)?,
        Some(("teach", matches)) => teach::teach(matches, console)?,
        Some(("report", matches)) => report::report(matches, console)?,
        Some(("completions", matches)) => {
            print(&manual::completions(arguments::command(), matches))?;
        }
        Some(("manual", _)) => print(&manual::manual(&arguments::command())?)?,
        Some(("bench", matches)) => bench::bench(&arguments::settings(matches)?)?,
        _ => unreachable!("clap requires one of the subcommands"),
    }
    console.release_notices();
    Ok(ExitCode::SUCCESS)
}

/// Writes to standard output. Unlike `print!`, this does not panic on a closed pipe.
fn print(text: &str) -> Result<()> {
    let ending = if text.ends_with('\n') { "" } else { "\n" };
    write!(std::io::stdout(), "{text}{ending}").map_err(|why| match why.kind() {
        std::io::ErrorKind::BrokenPipe => Error::stopped(),
        _ => Error::output(format!("cannot write standard output: {why}")),
    })
}
