//! The command line: a thin layer over the library.

mod arguments;
mod bench;
mod command;
mod console;
mod devices;
mod exit_status;
mod manual;
mod out_file;
mod report;
mod run;
mod signals;
mod summarize;
mod summary;
mod table;
mod teach;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::ArgMatches;

use self::command::{SHORT_HELP, command, short_help};
use self::console::{Console, print};
use self::exit_status::{FAILED, SUCCEEDED, WRONG_USAGE};
use crate::capture::Feed;
use crate::error::{ErrorKind, Result};
use crate::notice::Notices;
use crate::pipeline::defaults;
use crate::pipeline::given::refuse_mistakes;
use crate::source;

/// The whole of the `fluocount` command. Not part of the library's API.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    command_line_of(std::env::args_os()).into()
}

/// The same with these arguments, of which the first is the program. Gives the exit status.
#[doc(hidden)]
pub fn command_line_of(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = command().get_matches_from(arguments);
    let console = Console::new();
    execute(&matches, &console).unwrap_or_else(|error| {
        console.release_notices();
        if error.kind() == ErrorKind::Stopped {
            return SUCCEEDED;
        }
        console.line(&format!("error: {error}"));
        if error.kind() == ErrorKind::Settings { WRONG_USAGE } else { FAILED }
    })
}

fn execute(matches: &ArgMatches, console: &Console) -> Result<u8> {
    match matches.subcommand() {
        Some(("run", matches)) if matches.get_flag(SHORT_HELP) => print(&short_help())?,
        Some(("run", matches)) => {
            let settings = arguments::settings(matches)?;
            refuse_mistakes(&arguments::given(matches)?, &settings)?;
            return run::run(settings, console);
        }
        Some(("info", matches)) => {
            let (mut settings, notices) =
                (arguments::settings(matches)?, Notices::as_text(console.listener()));
            defaults::fill_in(&mut settings, None, &Feed::detached(notices.clone()))?;
            print(&source::describe(&settings, &notices)?)?;
        }
        Some(("devices", _)) => print(&devices::list())?,
        Some(("cameras", matches)) => {
            use crate::camera::{Family, list};
            let family = if matches.get_flag("genicam") { Family::GenICam } else { Family::V4l2 };
            print(&list(family)?)?;
        }
        Some(("teach", matches)) => teach::teach(matches, console)?,
        Some(("summarize", matches)) => summarize::summarize(matches, console)?,
        Some(("report", matches)) => report::report(matches, console)?,
        Some(("completions", matches)) => {
            print(&manual::completions(command(), matches))?;
        }
        Some(("manual", _)) => print(&manual::manual(&command())?)?,
        Some(("bench", matches)) => bench::bench(&arguments::settings(matches)?)?,
        _ => unreachable!("clap requires one of the subcommands"),
    }
    console.release_notices();
    Ok(SUCCEEDED)
}
