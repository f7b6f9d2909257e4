//! `--help`, the manual page, the completions, and the advice on slips.

use crate::common::subcommand;
use std::path::Path;

const COMMANDS: [&str; 5] = ["run", "info", "teach", "report", "bench"];

fn output(name: &str, args: &str) -> String {
    subcommand(Path::new("."), name, args).exits(0).stdout
}

/// The options that a subcommand's help lists.
fn options(command: &str) -> Vec<String> {
    let help = output(command, "--help");
    assert!(help.contains(&format!("Examples:\n  fluocount {command}")), "{help}");
    let listed = help.lines().filter_map(|line| line.strip_prefix("      --"));
    let options = Vec::from_iter(listed.map(|it| it.split([' ', '[']).next().unwrap().to_owned()));
    assert!(!options.is_empty(), "{help}");
    options
}

#[test]
fn the_manual_page_and_the_completions_have_every_option() {
    let manual = output("manual", "").replace("\\-", "-");
    assert!(manual.contains(".TH FLUOCOUNT 1") && manual.contains(".SS \"PIXEL RULE\""));
    let scripts = [("bash", "--"), ("zsh", "--"), ("fish", "-l ")]
        .map(|(shell, mark)| (output("completions", shell), mark));
    for option in COMMANDS.into_iter().flat_map(options) {
        assert!(manual.contains(&format!("\\fB--{option}\\fR")), "{option}");
        for (script, mark) in &scripts {
            assert!(script.contains(&format!("{mark}{option}")), "{option}");
        }
    }
}

#[test]
#[cfg(unix)]
fn bash_completes_an_option() {
    let script = output("completions", "bash")
        + "COMP_WORDS=(fluocount run --fill); COMP_CWORD=2\n\
           _fluocount fluocount --fill run; echo \"${COMPREPLY[@]}\"";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("script"), script).unwrap();
    let bash =
        std::process::Command::new("bash").arg(folder.path().join("script")).output().unwrap();
    assert_eq!(crate::common::Finished::from(bash).exits(0).stdout, "--fill-holes\n");
}

#[test]
fn slips_are_refused_with_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    for (name, args, words) in [
        ("run", "nuclei.toml images", "give it as -p nuclei.toml"),
        ("run", "demo --bits 12", "--bits works only with --colors or --rule"),
        ("run", "demo --rule value>9 --bits 12", "--rule on colours"),
        ("run", "demo --volume=2 --reference first", "does not work with --volume"),
        ("run", "demo --open none --morph-convention opencv", "does nothing with --open none"),
        ("run", "demo --record film.avi", "end its name in .tif"),
        ("info", "/dev/video77", "`fluocount cameras`"),
    ] {
        subcommand(folder.path(), name, args).exits(2).says(words);
    }
}
