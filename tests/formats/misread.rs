//! Files that release 0.1 counted wrongly without a word. Their right answers are known by construction.

use crate::cases::{beside_corpus, check_cases};
use crate::video::has_ffmpeg;

#[test]
fn every_case_gives_its_objects() {
    let Some(folder) = beside_corpus("misread").filter(|_| has_ffmpeg()) else { return };
    check_cases(&folder, |_| true);
}

#[test]
#[cfg(unix)]
fn the_manuals_ffmpeg_recipe_keeps_the_colours_of_hd_video() {
    let Some(folder) = beside_corpus("misread").filter(|_| has_ffmpeg()) else { return };
    let manual = include_str!("../../docs/cameras.md");
    let recipe = &manual[manual.find("ffmpeg -loglevel").unwrap()..];
    let recipe = recipe.split_once('|').unwrap().0.replace("INPUT", "bt709.mp4");
    let script = format!("{recipe} | \"$0\" run - --backend cpu --rule 'g>192&&g<208'");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_fluocount")]).current_dir(folder);
    assert_eq!(
        crate::common::Finished::from(shell.output().unwrap()).exits(0).log().numbers("objects"),
        [3, 5, 4]
    );
}
