//! The present settings, as files for the command line.

use crate::count::plan::color_list::to_csv;
use crate::error::{Error, Result};
use crate::pipeline::Viewport;

pub(super) struct Download {
    /// Letters, digits, dashes and a dot.
    pub name: String,
    pub text: String,
}

fn list_name(class: &str) -> String {
    if class.is_empty() { "colors.csv".into() } else { format!("colors-{class}.csv") }
}

/// It looks for taught lists beside itself, under the names that they are downloaded with.
pub(super) fn pipeline_file(viewport: &Viewport) -> Download {
    let compiled = viewport.compiler.latest();
    let mut table = compiled.settings.resolved();
    // The pace and the loop of playback do not belong in a file for counting.
    let playback: &[&str] = if viewport.player.is_some() { &["fps", "loop"] } else { &[] };
    table.retain(|key, _| key != "sha256" && !playback.contains(&key));
    for (name, class) in compiled.settings.each_class() {
        if class.counting.colors.is_some_and(|path| compiled.taught.contains_key(&path)) {
            let own = match name.as_str() {
                "" => &mut table["colors"],
                name => &mut table["class"][name]["colors"],
            };
            *own = list_name(&name).into();
        }
    }
    let text =
        format!("# From the live view. `fluocount run -p THIS_FILE` counts with it.\n{table}");
    Download { name: "pipeline.toml".into(), text }
}

pub(super) fn color_list(viewport: &Viewport, class: usize) -> Result<Download> {
    let compiled = viewport.compiler.latest();
    let listed = (compiled.settings.each_class().into_iter().nth(class))
        .and_then(|(name, class)| Some((name, class.counting.colors?)));
    let (name, path) = listed.ok_or_else(|| Error::settings("that class has no colour list"))?;
    let colors = viewport.compiler.colors(&compiled, &path)?;
    Ok(Download { name: list_name(&name), text: to_csv(colors.iter().copied()) })
}
