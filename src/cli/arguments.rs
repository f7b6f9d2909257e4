//! Makes arguments from the options' one definition, and settings from the arguments.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, ValueHint, value_parser};

use crate::error::Result;
use crate::pipeline::given::over_file;
use crate::settings::{Arity, Settings, Spec};

pub(super) fn options(is_wanted: impl Fn(&str) -> bool) -> Vec<Arg> {
    Spec::all().iter().filter(|spec| is_wanted(spec.key)).flat_map(arguments).collect()
}

/// A few of `run`'s options, for another subcommand.
pub(super) fn ungrouped_options(keys: &[&str]) -> impl Iterator<Item = Arg> + use<> {
    options(|key| keys.contains(&key)).into_iter().map(|option| option.help_heading(None))
}

fn arguments(spec: &Spec) -> Vec<Arg> {
    let argument = Arg::new(spec.key).help(spec.help);
    let hint = match spec.value_name {
        "DIR" => ValueHint::DirPath,
        "SOURCE" | "FILE" | "FILE|first" | "PATH" | "SHAPE" => ValueHint::AnyPath,
        _ => ValueHint::Other,
    };
    let valued = |argument: Arg| {
        argument.value_name(spec.value_name).value_hint(hint).value_parser(value_parser!(OsString))
    };
    if spec.key == "source" {
        return vec![valued(argument).action(ArgAction::Append)];
    }
    let argument = argument.long(spec.key).help_heading(spec.heading).hide(spec.heading.is_empty());
    let opposite = || {
        let opposite = Arg::new(spec.opposite()).long(spec.opposite()).hide(true);
        opposite.overrides_with(spec.key).action(ArgAction::SetTrue)
    };
    match spec.arity {
        Arity::One => vec![valued(argument).allow_negative_numbers(true)],
        Arity::Many => vec![valued(argument).action(ArgAction::Append)],
        Arity::Switch => vec![argument.action(ArgAction::SetTrue), opposite()],
        Arity::Optional => {
            let argument = valued(argument).num_args(0..=1).require_equals(true);
            vec![argument.default_missing_value("true"), opposite()]
        }
    }
}

/// The pipeline file, if there is one, under what the command line gives.
pub(super) fn settings(matches: &ArgMatches) -> Result<Settings> {
    let file = matches.try_get_one::<PathBuf>("pipeline").ok().flatten();
    over_file(file.map(PathBuf::as_path), given(matches)?)
}

/// Only what the command line gives.
pub(super) fn given(matches: &ArgMatches) -> Result<Settings> {
    let mut given = Settings::new();
    let specs = Spec::all();
    let is_option =
        |key: &&str| specs.iter().any(|spec| spec.key == *key || spec.opposite() == *key);
    for key in matches.ids().map(clap::Id::as_str).filter(is_option) {
        if matches.value_source(key) == Some(ValueSource::CommandLine) {
            // The raw value of a switch that is given is `true`.
            matches
                .get_raw(key)
                .into_iter()
                .flatten()
                .try_for_each(|text| given.assign(key, text))?;
        }
    }
    Ok(given)
}
