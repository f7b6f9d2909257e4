//! `fluocount report`.

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};

use super::console::Console;
use super::out_file::{self, OutFile};
use crate::error::Result;
use crate::report::RunFiles;

pub(super) fn command() -> Command {
    let path = |name| Arg::new(name).value_parser(value_parser!(PathBuf));
    Command::new("report")
        .about("Plot a run's counts, growth, sizes, speeds, latency and gaps in one HTML file")
        .override_usage("fluocount report LOG [OPTIONS]")
        .arg(path("log").value_name("LOG").required(true).help("What --csv or --jsonl wrote"))
        .args(out_file::arguments("Write the page here [default: the log's name with .html]"))
        .arg(
            path("sizes")
                .long("objects-csv")
                .value_name("FILE")
                .help("Read the sizes from this object log [default: the run's own]"),
        )
        .arg(
            path("speeds")
                .long("tracks-csv")
                .value_name("FILE")
                .help("Read the speeds from this track log [default: the run's own]"),
        )
        .after_help(
            "Examples:
  fluocount report counts.csv
  fluocount report joined.csv --objects-csv cells.csv --out report.html",
        )
}

pub(super) fn report(matches: &ArgMatches, console: &Console) -> Result<()> {
    let log = matches.get_one::<PathBuf>("log").expect("clap requires the log");
    let run = RunFiles::find(log, matches.get_one("sizes"), matches.get_one("speeds"))?;
    let out = OutFile::claim(matches, &log.with_extension("html"), &Vec::from_iter(run.files()))?;
    let report = run.report()?;
    if let Some(path) = out.write(&report.html)? {
        let plural = if report.frames == 1 { "" } else { "s" };
        console.line(&format!("Wrote {}, of {} frame{plural}", path.display(), report.frames));
    }
    report.remarks.iter().map(String::as_str).for_each(console.listener());
    Ok(())
}
