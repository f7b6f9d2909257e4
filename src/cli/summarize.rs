//! `fluocount summarize`.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::console::Console;
use super::out_file::{self, OutFile};
use crate::error::{Error, Result};
use crate::report::summarize::{self, Request};
use crate::settings::STANDARD_STREAM;

pub(super) fn command() -> Command {
    let path = |name| Arg::new(name).value_parser(value_parser!(PathBuf));
    let option =
        |name, value_name, help| Arg::new(name).long(name).value_name(value_name).help(help);
    Command::new("summarize")
        .about("Give sums, means and Z′ for each condition of a plate, as CSV")
        .override_usage("fluocount summarize LOG [OPTIONS]")
        .arg(path("log").value_name("LOG").required(true).help("What --csv, --jsonl or --objects-csv wrote"))
        .arg(
            option("by", "COLUMN,...", "Group by these columns of the log or the map [default: one group]")
                .action(ArgAction::Append)
                .value_delimiter(','),
        )
        .arg(
            option("plate-map", "FILE", "What each well holds: a table with a column `well`, or a grid like the plate")
                .value_parser(value_parser!(PathBuf)),
        )
        .arg(
            option("counts-csv", "FILE", "For an object log: its run's count log, which shows the wells without objects [default: found by the run file]")
                .value_parser(value_parser!(PathBuf)),
        )
        .arg(
            option("value", "NAME=FORMULA", "Compute this on each well's sums, and average over the wells; may be repeated")
                .action(ArgAction::Append),
        )
        .arg(
            Arg::new("skip-doubted")
                .long("skip-doubted")
                .action(ArgAction::SetTrue)
                .help("Leave out the frames that have a doubt"),
        )
        .arg(option("positive", "COLUMN", "For an object log: give the share of objects that are positive in this column, or formula"))
        .arg(
            option("negative", "GROUP", "Take the level from this negative control [default: between the log's two populations]")
                .requires("positive")
                .allow_hyphen_values(true),
        )
        .arg(option("controls", "A,B", "Give Z′ between these two groups").allow_hyphen_values(true))
        .args(out_file::arguments("Write the table here [default: standard output]"))
        .after_help(
            "Examples:
  fluocount summarize counts.csv --by well
  fluocount summarize cells.csv --by well --positive mean_ph3
  fluocount summarize counts.csv --by condition --plate-map map.csv --value viability=objects_live/objects_nuclei",
        )
}

pub(super) fn summarize(matches: &ArgMatches, console: &Console) -> Result<()> {
    let texts = |name| {
        matches
            .get_many::<String>(name)
            .into_iter()
            .flatten()
            .map(|it| it.trim().to_owned())
            .collect()
    };
    let controls = matches.get_one::<String>("controls").map(|text| {
        let names = Vec::from_iter(text.split(',').map(|it| it.trim().to_owned()));
        names
            .try_into()
            .map_err(|_| Error::settings("--controls takes two groups, such as DMSO,staurosporine"))
    });
    let request = Request {
        log: matches.get_one::<PathBuf>("log").expect("clap requires the log").clone(),
        count_log: matches.get_one::<PathBuf>("counts-csv").cloned(),
        by: texts("by"),
        plate_map: matches.get_one::<PathBuf>("plate-map").cloned(),
        values: texts("value"),
        skips_doubted: matches.get_flag("skip-doubted"),
        controls: controls.transpose()?,
        positive: matches.get_one::<String>("positive").map(|it| it.trim().to_owned()),
        negative: matches.get_one::<String>("negative").map(|it| it.trim().to_owned()),
    };
    let inputs = Vec::from_iter(
        [&request.log].into_iter().chain(&request.plate_map).chain(&request.count_log),
    );
    let out = OutFile::claim(matches, Path::new(STANDARD_STREAM), &inputs)?;
    let table = summarize::summarize(&request)?;
    out.write(&table.csv)?;
    table.remarks.iter().map(String::as_str).for_each(console.listener());
    Ok(())
}
