//! `fluocount teach`.

use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, value_parser};

use super::arguments;
use super::console::Console;
use super::out_file::{self, OutFile};
use crate::count::plan::color_list;
use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::settings::{ModelChoice, STANDARD_STREAM, Value};
use crate::teach::pairs::Lesson;
use crate::teach::{colors, examples, model};

const MODEL_OPTIONS: [&str; 8] =
    ["points", "diameter", "channel", "invert", "no-invert", "roi", "from", "steps"];
const COLOR_OPTIONS: [&str; 2] = ["tolerance", "bits"];

pub(super) fn command() -> Command {
    let paths = |name| {
        let paths = Arg::new(name).value_parser(value_parser!(PathBuf));
        paths.num_args(1..).action(ArgAction::Append)
    };
    let mut command = Command::new("teach")
        .about("Teach a model your own cells from marks, or make a colour list from masks")
        .override_usage("fluocount teach IMAGE... --points TABLE...|--mask MASK... [OPTIONS]")
        .arg(paths("image").required(true).value_name("IMAGE").help("Files, folders and globs"))
        .arg(paths("points").long("points").value_name("TABLE").help(
            "Tables with the x and y of every object, such as Fiji and napari save; each goes \
             with the image whose name is in its own, or else they go in order",
        ))
        .arg(paths("mask").long("mask").value_name("MASK").help(
            "Label images or masks, which are zero on the background and on nothing else; they \
             go with the images in the same way",
        ))
        .group(ArgGroup::new("marks").args(["points", "mask"]).required(true))
        .args(out_file::arguments(
            "A model if it ends in .safetensors, and otherwise a colour list [default: standard output]",
        ))
        .args(arguments::ungrouped_options(&[&MODEL_OPTIONS[..], &COLOR_OPTIONS].concat()))
        .arg(Arg::new("from").long("from").value_name("MODEL").value_parser(value_parser!(PathBuf)))
        .arg(Arg::new("steps").long("steps").value_name("N").value_parser(value_parser!(u32).range(10..=100_000)))
        .mut_arg("diameter", |arg| arg.value_name("PIXELS"))
        .after_help(
            "Examples:
  fluocount teach a.tif b.tif --points a.csv b.csv --diameter 16 --out neurons.safetensors
  fluocount teach images/ --mask labels/ --channel GFP --out yeast.safetensors
  fluocount teach images/ --mask masks/ --tolerance 4 --out colors.csv",
        );
    for (key, help) in [
        ("diameter", "How wide the objects are, from 4 to 200 [default: as the masks show]"),
        (
            "channel",
            "r, g, b, max, luma, or a channel's number or name [default: where the marks stand out most]",
        ),
        (
            "invert",
            "The objects are dark; --no-invert says that they are bright [default: as the marks show]",
        ),
        ("roi", "Only this part of each image is marked"),
        ("from", "Go on from this model [default: nuclei]"),
        ("steps", &format!("How long to train [default: {}]", model::USUAL_STEPS)),
    ] {
        command = command.mut_arg(key, |arg| arg.help(help.to_owned()).help_heading("For a model"));
    }
    command.mut_arg("bits", |arg| arg.help_heading("For a colour list")).mut_arg(
        "tolerance",
        |arg| {
            arg.help_heading("For a colour list").help(
                "Also list colours that no image shows, where most pixels within N of them on each \
             channel are marked [default: 0]",
            )
        },
    )
}

fn paths(matches: &ArgMatches, name: &str) -> Vec<PathBuf> {
    matches.get_many(name).into_iter().flatten().cloned().collect()
}

pub(super) fn teach(matches: &ArgMatches, console: &Console) -> Result<()> {
    let extension = matches.get_one::<PathBuf>("out").and_then(|it| it.extension());
    let is_model = extension.is_some_and(|it| it.eq_ignore_ascii_case("safetensors"));
    let (others, why) = match is_model {
        true => (&COLOR_OPTIONS[..], "is for a colour list, but --out names a model"),
        false => (&MODEL_OPTIONS[..], "is for a model: give an --out that ends in .safetensors"),
    };
    if let Some(key) =
        others.iter().find(|it| matches.value_source(it) == Some(ValueSource::CommandLine))
    {
        return Err(Error::settings(format!("--{key} {why}")));
    }
    let notices = Notices::as_text(console.listener());
    if is_model {
        teach_model(matches, console, &notices)
    } else {
        teach_colors(matches, console, &notices)
    }
}

fn teach_model(matches: &ArgMatches, console: &Console, notices: &Notices) -> Result<()> {
    let mut settings = arguments::given(matches)?;
    let from = matches
        .get_one::<PathBuf>("from")
        .map(|it| ModelChoice::parse_os(it.as_os_str(), Path::new("")));
    settings.counting.model = from.transpose().map_err(Error::settings)?;
    // The file is claimed only once it can be written, so Ctrl-C leaves nothing behind.
    let claim = || OutFile::claim(matches, Path::new(""), &[]);
    drop(claim()?);
    let [images, points, masks] = ["image", "points", "mask"].map(|name| paths(matches, name));
    let examples = match masks.is_empty() {
        true => examples::with_points(&images, &points, &settings, notices)?,
        false => examples::with_masks(&Lesson::find(&images, &masks, notices)?.pairs, &settings)?,
    };
    console.release_notices();
    let steps = matches.get_one::<u32>("steps").map_or(model::USUAL_STEPS, |&it| it as usize);
    let progress = |done| {
        console.show_steps(done, steps);
        Ok(())
    };
    let taught = model::learn(&examples, settings.counting, steps, &progress, notices)?;
    let written = claim()?.write(&taught.bytes)?;
    console.line(&taught.to_string());
    written.inspect(|it| {
        console.line(&format!("\nCount with: fluocount run SOURCE --model {}", it.display()))
    });
    Ok(())
}

fn teach_colors(matches: &ArgMatches, console: &Console, notices: &Notices) -> Result<()> {
    let options = arguments::given(matches)?.counting;
    let lesson = Lesson::find(&paths(matches, "image"), &paths(matches, "mask"), notices)?;
    let out = OutFile::claim(matches, Path::new(STANDARD_STREAM), &Vec::from_iter(&lesson.files))?;
    let tolerance = options.tolerance.map_or(0, |tolerance| tolerance.0 as u8);
    let bits = options.bits.map(|bits| bits.0 as u32);
    let taught = colors::teach(&lesson.pairs, tolerance, bits, notices)?;
    let written = out.write(&color_list::to_csv(taught.colors))?;
    console.line(&taught.account);
    if let Some(path) = written {
        let bits = bits.map(|bits| format!(" --bits {bits}")).unwrap_or_default();
        console
            .line(&format!("\nCount with: fluocount run SOURCE --colors {}{bits}", path.display()));
    }
    Ok(())
}
