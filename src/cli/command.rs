//! The definition of the command and its subcommands.

use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, value_parser};

use super::arguments::{options, ungrouped_options};
use super::{manual, report, summarize, teach};
use crate::settings::{Fact, Spec};

pub(super) const SHORT_HELP: &str = "short-help";

const FIRST_STEPS: &str = "\
Examples:
  fluocount run demo --view
  fluocount info images/
  fluocount run images/ --csv counts.csv --objects-csv cells.csv
  fluocount report counts.csv

`fluocount COMMAND --help` lists a command's options.";

const RUN_EXAMPLES: &str = "\
Examples:
  fluocount run demo
  fluocount run cells.tif --view
  fluocount run images/ --threshold 400 --open disk2 --csv counts.csv
  fluocount run images/ --min-size 25 --save check --save-steps overlay
  fluocount run /dev/video0 --colors green.csv --tolerance 2 --csv counts.csv
  fluocount run -p counts.run.toml --csv again.csv

Each option is also a key of a pipeline file. --no-X turns the switch --X off.

Exit status:
  0  done, also after Ctrl-C
  1  failed
  2  wrong usage or settings
  3  finished, but some frames were bad";

pub(super) fn command() -> Command {
    let pipeline = Arg::new("pipeline")
        .short('p')
        .long("pipeline")
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .help("Read options from this TOML file; those on the command line win");
    let run = Command::new("run")
        .about("Count what glows in each frame, and log it")
        .override_usage("fluocount run SOURCE... [OPTIONS]")
        .arg(pipeline)
        .disable_help_flag(true)
        .arg(
            Arg::new(SHORT_HELP)
                .short('h')
                .action(ArgAction::SetTrue)
                .help("Print the most used options"),
        )
        .arg(Arg::new("help").long("help").action(ArgAction::HelpShort).help("Print all options"))
        .args(options(|_| true))
        .after_help(RUN_EXAMPLES);
    let info = Command::new("info")
        .about("Say what a recording holds, and how `run` will read it")
        .override_usage("fluocount info SOURCE... [OPTIONS]")
        .args(ungrouped_options(&["source", "channel", "series", "recursive"]))
        .mut_arg("source", |source| source.required(true).help("Files, folders and globs"))
        .mut_arg("channel", |arg| {
            arg.help(
                "The channel to read, by its number or name [default: the one that shows nuclei]",
            )
        })
        .after_help(
            "Examples:\n  fluocount info images/\n  fluocount info cells.ome.tif --channel 2",
        );
    let bench = Command::new("bench")
        .about("Measure this machine's speed beside its limits")
        .args(ungrouped_options(&["backend", "slots", "threads", "size", "duration", "fps"]))
        .after_help("Examples:\n  fluocount bench\n  fluocount bench --backend cpu --size 640x480")
        .mut_arg("backend", |arg| {
            arg.help("Measure only this back end [default: the CPU, and the GPU if there is one]")
        })
        .mut_arg("size", |arg| arg.help("The frame size [default: 1936x1456]"))
        .mut_arg("duration", |arg| arg.help("How long each measurement takes [default: 1s]"))
        .mut_arg("fps", |arg| {
            arg.help("The rate at which latency is measured [default: 1000, or half the top rate]")
        });
    Command::new("fluocount")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .subcommand(run)
        .subcommand(info)
        .subcommand(
            Command::new("devices").about("List the back ends, and say which one `auto` picks"),
        )
        .subcommand(
            Command::new("cameras").about("List the cameras with their formats and controls").arg(
                clap::Arg::new("genicam").long("genicam").action(clap::ArgAction::SetTrue).help(
                    "List USB3 Vision and GigE Vision cameras instead, which searches the network",
                ),
            ),
        )
        .subcommand(teach::command())
        .subcommand(report::command())
        .subcommand(summarize::command())
        .subcommand(bench)
        .subcommands(manual::commands())
        .after_help(FIRST_STEPS)
}

/// What `fluocount run -h` prints.
pub(super) fn short_help() -> String {
    let common = Spec::all().iter().flat_map(|spec| {
        let words = spec
            .facts()
            .find_map(|it| if let Fact::Common(words) = it { Some(words) } else { None });
        words.zip(ungrouped_options(&[spec.key]).next()).map(|(words, option)| option.help(words))
    });
    let mut command = Command::new("run")
        .override_usage("fluocount run FILES|FOLDER|CAMERA [OPTIONS]")
        .help_template(
            "{usage-heading} {usage}\n\nWith no options it counts nuclei.\n\n{options}{after-help}",
        )
        .disable_help_flag(true)
        .args(common)
        .after_help("`fluocount run --help` lists all options, with examples.");
    command.render_help().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::arguments::{given, settings};

    #[test]
    fn the_definition_is_consistent() {
        command().debug_assert();
    }

    #[test]
    fn the_examples_are_understood() {
        let root = command();
        let helps = root.get_subcommands().chain([&root]).filter_map(Command::get_after_help);
        let text = Vec::from_iter(helps.map(ToString::to_string)).join("\n");
        let examples = Vec::from_iter(text.lines().filter(|it| it.starts_with("  fluocount ")));
        assert!(examples.len() > 10);
        for example in examples {
            let words = example.split_whitespace().take_while(|word| !["|", ">"].contains(word));
            let matches = command().try_get_matches_from(words).expect(example);
            given(matches.subcommand().unwrap().1).expect(example);
        }
    }

    #[test]
    fn the_last_of_a_switch_and_its_opposite_wins() {
        let looped = |words: &[&str]| {
            let matches = command().get_matches_from(["fluocount", "run"].iter().chain(words));
            settings(matches.subcommand().unwrap().1).unwrap().source.looped
        };
        assert_eq!(looped(&[]), None);
        assert_eq!(looped(&["--loop", "--no-loop"]), Some(false));
        assert_eq!(looped(&["--no-loop", "--loop"]), Some(true));
    }
}
