//! Reads images and their marks from files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::model::{Example, Marks};
use super::pairs::{Pair, list_images, pair_up, read_mask};
use super::points::{Mark, PointTable};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::platform::is_same_file;
use crate::settings::Settings;
use crate::source::ImageFile;
use crate::source::files::{is_hidden, some_of};

/// Of `settings`, this uses the channel, the model and the region.
pub(crate) fn with_masks(pairs: &[Pair], settings: &Settings) -> Result<Vec<Example>> {
    let example = |Pair { image, mask }: &Pair| {
        let frame = read_frame(image, settings)?;
        let marks =
            Marks::of_mask(&read_mask(mask)?, &frame).map_err(|why| why.about(mask.display()))?;
        Ok(Example { name: image.display().to_string(), frame, area: settings.scene.roi, marks })
    };
    pairs.iter().map(example).collect()
}

/// A table is of the image that has its name, unless its column `source` names the images.
pub(crate) fn with_points(
    images: &[PathBuf],
    tables: &[PathBuf],
    settings: &Settings,
    notices: &Notices,
) -> Result<Vec<Example>> {
    let (images, paths) = (list_images(images, notices)?, list_tables(tables)?);
    let tables: Vec<_> = paths.iter().map(|it| PointTable::read(it)).collect::<Result<_>>()?;
    let mut examples = Vec::new();
    let mut add = |image: &Path, table: &PointTable, rows: &[&Mark]| {
        let (frame, mut boxes) = (read_frame(image, settings)?, Vec::<(_, Vec<_>)>::new());
        boxes.extend(rows.is_empty().then_some((None, Vec::new())));
        for row in rows {
            let at = boxes.iter().position(|it| it.0 == row.area).unwrap_or(boxes.len());
            boxes.resize(boxes.len().max(at + 1), (row.area, Vec::new()));
            boxes[at].1.extend(row.point);
        }
        for (area, mut points) in boxes {
            table.to_pixels(&mut points, frame.layout(), notices);
            let (name, area) = (image.display().to_string(), area.or(settings.scene.roi));
            examples.push(Example {
                name,
                frame: frame.clone(),
                area,
                marks: Marks::Points(points),
            });
        }
        Ok::<_, Error>(())
    };
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for (at, table) in tables.iter().enumerate() {
        for row in &table.rows {
            by_source.entry((at, row.source.as_deref().map(Path::new))).or_default().push(row);
        }
    }
    if by_source.is_empty() || by_source.keys().any(|(_, source)| source.is_none()) {
        let pairs = pair_up(images, (paths, ["table", "csv"]), notices)?;
        for (pair, table) in pairs.iter().zip(&tables) {
            add(&pair.image, table, &Vec::from_iter(&table.rows))?;
        }
        return Ok(examples);
    }
    for ((at, source), rows) in by_source {
        let source = source.unwrap_or(Path::new(""));
        let mut own =
            Vec::from_iter(images.iter().filter(|it| it.file_name() == source.file_name()));
        if own.len() > 1 {
            own.retain(|it| is_same_file(it, source));
        }
        let [image] = own[..] else {
            let why = format!(
                "it has marks for {}, which is not among the images ({})",
                source.display(),
                some_of(&images)
            );
            return Err(Error::input(why).about(paths[at].display()));
        };
        add(image, &tables[at], &rows)?;
    }
    Ok(examples)
}

/// The files that are named, and the tables in folders and globs, in natural order.
fn list_tables(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut tables = Vec::new();
    for path in paths {
        let mut found = match path.read_dir() {
            Ok(entries) => Vec::from_iter(entries.flatten().map(|it| it.path())),
            Err(_) if path.exists() => {
                tables.push(path.clone());
                continue;
            }
            Err(_) => glob::glob(&path.to_string_lossy()).into_iter().flatten().flatten().collect(),
        };
        let is_table = |it: &Path| {
            ["csv", "tsv", "txt", "xls"]
                .iter()
                .any(|own| it.extension().is_some_and(|it| it.eq_ignore_ascii_case(own)))
        };
        found.retain(|it| is_table(it) && !is_hidden(it));
        if found.is_empty() {
            return Err(Error::input("there is no table of marks here").about(path.display()));
        }
        found.sort_by(|a, b| alphanumeric_sort::compare_path(a, b));
        tables.extend(found);
    }
    Ok(tables)
}

/// The one image in a file, with all its channels unless the settings name one.
pub(crate) fn read_frame(path: &Path, settings: &Settings) -> Result<Frame> {
    let mut file = ImageFile::open(
        path,
        &Settings { counting: settings.counting.clone(), ..Settings::new() },
    )?;
    let several = "it does not hold just one image: save each plane that you mark as a file of its own, or mark it in the live view";
    match (file.next(), file.next()) {
        (Some(frame), None) => frame,
        _ => Err(Error::input(several)),
    }
    .map_err(|why| why.about(path.display()))
}
