//! The present settings, as files for the command line.

use crate::count::plan::ColorTable;
use crate::count::plan::color_list::to_csv;
use crate::error::{Error, Result};
use crate::pipeline::Viewport;
use crate::settings::ColorList;

pub(super) struct Download {
    /// Letters, digits, dashes and dots.
    pub name: String,
    pub bytes: Vec<u8>,
}

fn list_name(class: &str) -> String {
    if class.is_empty() { "colors.csv".into() } else { format!("colors-{class}.csv") }
}

/// It holds the colours that were taught, and names a taught model as its download is named.
pub(super) fn pipeline_file(viewport: &Viewport) -> Download {
    let compiled = viewport.compiler.latest();
    let mut settings = compiled.settings.clone();
    let classes = settings.classes.iter_mut().map(|(_, class)| &mut class.counting);
    for list in classes.chain([&mut settings.counting]).flat_map(|own| &mut own.colors) {
        if let Some(colors) = list.file().and_then(|path| compiled.taught.get(path)) {
            *list = ColorList::Listed(colors.clone());
        }
    }
    let mut table = settings.resolved();
    // The pace and the loop of playback do not belong in a file for counting.
    let playback: &[&str] = if viewport.player.is_some() { &["fps", "loop"] } else { &[] };
    table.retain(|key, _| key != "sha256" && !playback.contains(&key));
    for (class, own) in compiled.settings.each_class() {
        let Some(model) = own.counting.model.and_then(|it| viewport.compiler.taught_model(&it))
        else {
            continue;
        };
        let own =
            if class.is_empty() { Some(&mut table) } else { table["class"][&class].as_table_mut() };
        own.map(|own| own.insert("model".into(), model.name.clone().into()));
    }
    let text =
        format!("# From the live view. `fluocount run -p THIS_FILE` counts with it.\n{table}");
    Download { name: "pipeline.toml".into(), bytes: text.into() }
}

/// It lists every colour within the tolerance, so that it needs no `--tolerance` to count the same.
pub(super) fn color_list(viewport: &Viewport, class: usize) -> Result<Download> {
    let compiled = viewport.compiler.latest();
    let listed = (compiled.settings.each_class().into_iter().nth(class))
        .and_then(|(name, class)| Some((name, class.counting.colors?, class.counting.tolerance)));
    let (name, list, tolerance) =
        listed.ok_or_else(|| Error::settings("that class has no colour list"))?;
    let colors = viewport.compiler.colors(&list, &compiled.taught)?;
    let table = ColorTable::from_list(&colors, tolerance.map_or(0, |it| it.0 as u8));
    let counted = (0..1 << 24).filter(|&index| table.bit(index) == 1).map(u32::to_be_bytes);
    Ok(Download { name: list_name(&name), bytes: to_csv(counted.map(|[_, rgb @ ..]| rgb)).into() })
}

pub(super) fn model_file(viewport: &Viewport, class: usize) -> Result<Download> {
    let own = viewport.compiler.latest().settings.each_class().into_iter().nth(class);
    let model = own.and_then(|(_, it)| viewport.compiler.taught_model(&it.counting.model?));
    let model = model.ok_or_else(|| Error::settings("that class has not been taught a model"))?;
    Ok(Download { name: model.name.clone(), bytes: model.bytes.clone() })
}
