//! Finds the images of an OME-Zarr store: one, the fields of a plate or a well, or a collection.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::image::ZarrImage;
use super::node::{Node, is_node, items};
use crate::error::{Error, Result};
use crate::formats::input::io_fault;
use crate::formats::planes::MOST_SERIES;
use crate::location::SeriesLabel;

/// How deep groups may lie in groups. This also ends a circle of links.
const MOST_LEVELS: usize = 5;
/// What lies beside images: masks, measurements, and the XML of bioformats2raw.
const NOT_IMAGES: [&str; 3] = ["labels", "tables", "OME"];

pub(super) fn images(folder: &Path) -> Result<Vec<(SeriesLabel, Result<ZarrImage>)>> {
    let root = Node::read(folder)?;
    if root.array.is_some() {
        return Ok(vec![(SeriesLabel::default(), lone_array(&root))]);
    }
    let mut search = Search { root: folder, found: Vec::new(), groups: 0 };
    search.add(Ok(root), None, 0)?;
    if search.found.is_empty() {
        return Err(Error::input("it holds no OME-Zarr image: no group has `multiscales`"));
    }
    Ok(search.found)
}

/// One level of an image's pyramid, or else an array that has only the names of its axes.
fn lone_array(array: &Node) -> Result<ZarrImage> {
    let folder = array.folder.canonicalize().map_err(io_fault)?;
    let in_pyramid = folder.ancestors().skip(1).take(2).find_map(|parent| {
        let group = Node::read(parent).ok()?;
        items(&group.attributes["multiscales"]).iter().find_map(|pyramid| {
            let is_meant =
                |it: &&Value| it["path"].as_str().is_some_and(|it| parent.join(it) == folder);
            let level = items(&pyramid["datasets"]).iter().find(is_meant)?;
            Some(ZarrImage::of_level(&group, pyramid, level))
        })
    });
    in_pyramid.unwrap_or_else(|| ZarrImage::of_array(array))
}

struct Search<'a> {
    root: &'a Path,
    found: Vec<(SeriesLabel, Result<ZarrImage>)>,
    groups: u64,
}

impl Search<'_> {
    /// A group that cannot be read stands for one series, which gets a `bad` row.
    fn add(&mut self, group: Result<Node>, well: Option<&str>, level: usize) -> Result<()> {
        self.groups += 1;
        if self.groups > 2 * MOST_SERIES || level > MOST_LEVELS {
            return Err(Error::input("it has too many groups, or groups that lie too deep"));
        }
        let group = match group {
            Ok(group) => group,
            Err(error) => {
                self.found.push((SeriesLabel::new(None, well), Err(error)));
                return Ok(());
            }
        };
        let attributes = &group.attributes;
        if let Some(pyramids) = attributes.get("multiscales") {
            // Pyramids are images of their own, such as positions, unless they share an array.
            let mut arrays = HashSet::new();
            for pyramid in items(pyramids) {
                let paths = items(&pyramid["datasets"]).iter().map(|it| it["path"].as_str());
                if paths.filter(|&path| !arrays.insert(path)).count() == 0 {
                    self.add_image(&group, pyramid, well);
                }
            }
        } else if let Some(plate) = attributes.get("plate") {
            for path in items(&plate["wells"]).iter().map(|well| &well["path"]) {
                let name = path.as_str().map(|path| path.replace('/', ""));
                self.add(group.child(path), name.as_deref(), level + 1)?;
            }
        } else if let Some(fields) = attributes.get("well") {
            let own = well.map(str::to_owned).or_else(|| well_name(&group.folder));
            for field in items(&fields["images"]) {
                self.add(group.child(&field["path"]), own.as_deref(), level + 1)?;
            }
        } else if well.is_some() {
            let path = group.folder.strip_prefix(self.root).unwrap_or(&group.folder);
            let error = Error::input("it is no image and no well").about(path.display());
            self.found.push((SeriesLabel::new(None, well), Err(error)));
        } else if group.array.is_none() {
            for path in members(&group)? {
                self.add(group.child(&path), None, level + 1)?;
            }
        }
        Ok(())
    }

    fn add_image(&mut self, group: &Node, pyramid: &Value, well: Option<&str>) {
        let path = group.folder.strip_prefix(self.root).unwrap_or(&group.folder);
        let path = Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/");
        // Some writers give the group's path as its name, which for the root is `/`.
        let name = pyramid["name"]
            .as_str()
            .map(|name| name.trim_matches('/'))
            .filter(|name| !name.is_empty());
        let image = ZarrImage::of_level(group, pyramid, &pyramid["datasets"][0])
            .map_err(|error| if path.is_empty() { error } else { error.about(&path) });
        self.found.push((SeriesLabel::new(name.or(Some(&path)), well), image));
    }
}

/// A well's folder is its column, in that of its row.
fn well_name(folder: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let (row, column) = (folder.parent()?.file_name()?.to_str()?, folder.file_name()?.to_str()?);
    column.parse::<u32>().is_ok().then(|| format!("{row}{column}"))
}

/// The paths of what a plain group holds: as bioformats2raw lists them, or else in natural order.
fn members(group: &Node) -> Result<Vec<Value>> {
    if let Ok(notes) = group.child(&"OME".into())
        && let Some(listed) = notes.attributes["series"].as_array()
    {
        return Ok(listed.clone());
    }
    let mut names = Vec::new();
    for entry in std::fs::read_dir(&group.folder).map_err(io_fault)? {
        let path = entry.map_err(io_fault)?.path();
        let name = path.file_name().and_then(|name| name.to_str());
        names.extend(
            name.filter(|name| !NOT_IMAGES.contains(name) && is_node(&path)).map(str::to_owned),
        );
    }
    alphanumeric_sort::sort_str_slice(&mut names);
    Ok(names.into_iter().map(Value::from).collect())
}
