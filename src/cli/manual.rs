//! `fluocount completions` and `fluocount manual`, made from the definition that `--help` shows.

use std::io::{self, Write};

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::error::{Error, Result};

pub(super) fn commands() -> [Command; 2] {
    let shell = Arg::new("shell").value_name("SHELL").value_parser(value_parser!(Shell));
    [
        Command::new("completions")
            .about("Print a script that completes commands and options in a shell")
            .arg(shell.required(true).help("The shell that is to read it"))
            .after_help(
                "Examples:
  source <(fluocount completions bash)
  fluocount completions fish > ~/.config/fish/completions/fluocount.fish",
            ),
        Command::new("manual").about("Print the manual page").after_help(
            "Examples:
  fluocount manual | man -l -
  fluocount manual > ~/.local/share/man/man1/fluocount.1",
        ),
    ]
}

pub(super) fn completions(mut command: Command, matches: &ArgMatches) -> String {
    let shell = *matches.get_one::<Shell>("shell").expect("clap requires the shell");
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "fluocount", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// One page, with a section for each subcommand.
pub(super) fn manual(command: &Command) -> Result<String> {
    let mut page = Vec::new();
    write_manual(command, &mut page).map_err(Error::internal)?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}

fn write_manual(command: &Command, page: &mut dyn Write) -> io::Result<()> {
    let whole = Man::new(command.clone()).title("FLUOCOUNT").date("\"\"").manual("User Commands");
    whole.render_title(page)?;
    whole.render_name_section(page)?;
    write_outline(command, "SYNOPSIS", page)?;
    for subcommand in command.get_subcommands() {
        let name = format!("fluocount {}", subcommand.get_name());
        let subcommand = subcommand.clone().bin_name(&name).disable_help_flag(true);
        write_outline(&subcommand, &name.to_uppercase(), page)?;
        let mut options = Vec::new();
        Man::new(subcommand).render_options_section(&mut options)?;
        page.write_all(String::from_utf8_lossy(&options).replace("\n.SH ", "\n.SS ").as_bytes())?;
    }
    Ok(())
}

/// A section with the command's purpose, and its usage and examples line for line.
fn write_outline(command: &Command, title: &str, page: &mut dyn Write) -> io::Result<()> {
    let mut roff = Roff::new();
    roff.control("SH", [title]);
    let about = command.get_about().filter(|_| !command.has_subcommands());
    let usage = command.clone().render_usage();
    for paragraph in about.into_iter().chain([&usage]).chain(command.get_after_help()) {
        roff.control("PP", []).control("nf", []);
        for line in paragraph.to_string().lines() {
            roff.text([roman(line)]);
        }
        roff.control("fi", []);
    }
    roff.to_writer(page)
}
