//! `fluocount teach`.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::arguments;
use super::console::Console;
use super::out_file::{self, OutFile};
use crate::count::plan::color_list;
use crate::error::Result;
use crate::notice::Notices;
use crate::settings::STANDARD_STREAM;
use crate::teach;

pub(super) fn command() -> Command {
    let paths = |name| {
        let paths = Arg::new(name).value_parser(value_parser!(PathBuf));
        paths.num_args(1..).action(ArgAction::Append).required(true)
    };
    Command::new("teach")
        .about("Make a colour list from images and masks of what glows in them")
        .override_usage("fluocount teach IMAGE... --mask MASK... [OPTIONS]")
        .arg(paths("image").value_name("IMAGE").help("Files, folders and globs"))
        .arg(paths("mask").long("mask").value_name("MASK").help(
            "Images that are zero on the background and on nothing else; each goes with the \
             image whose name is in its own, or else they go in order",
        ))
        .args(out_file::arguments("Write the list here [default: standard output]"))
        .args(arguments::ungrouped_options(&["tolerance", "bits"]))
        .mut_arg("tolerance", |arg| {
            arg.help(
                "Also list colours that no image shows, where most pixels within N of them on \
                 each channel are marked [default: 0]",
            )
        })
        .after_help(
            "Examples:
  fluocount teach cells.png --mask cells_mask.png --out colors.csv
  fluocount teach images/ --mask masks/ --tolerance 4 --out colors.csv",
        )
}

pub(super) fn teach(matches: &ArgMatches, console: &Console) -> Result<()> {
    let options = arguments::given(matches)?.counting;
    let notices = Notices::as_text(console.listener());
    let paths =
        |name| Vec::from_iter(matches.get_many::<PathBuf>(name).into_iter().flatten().cloned());
    let (images, masks) = (paths("image"), paths("mask"));
    let lesson = teach::Lesson::find(&images, &masks, &notices)?;
    let out = OutFile::claim(matches, Path::new(STANDARD_STREAM), &Vec::from_iter(&lesson.files))?;
    let tolerance = options.tolerance.map_or(0, |tolerance| tolerance.0 as u8);
    let bits = options.bits.map(|bits| bits.0 as u32);
    let taught = teach::teach(&lesson.pairs, tolerance, bits, &notices)?;
    let written = out.write(&color_list::to_csv(taught.colors))?;
    console.line(&taught.account);
    if let Some(path) = written {
        let bits = bits.map(|bits| format!(" --bits {bits}")).unwrap_or_default();
        console
            .line(&format!("\nCount with: fluocount run SOURCE --colors {}{bits}", path.display()));
    }
    Ok(())
}
