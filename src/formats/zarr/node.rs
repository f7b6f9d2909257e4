//! The JSON of one folder in a Zarr store, which is a group or an array, in version 2 or 3.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, Result};
use crate::formats::input::InputFile;

const MOST_JSON_BYTES: u64 = 64 << 20;

pub(super) fn is_node(folder: &Path) -> bool {
    ["zarr.json", ".zattrs", ".zgroup", ".zarray"].iter().any(|name| folder.join(name).exists())
}

pub(super) struct Node {
    pub folder: PathBuf,
    /// What OME-Zarr says about it.
    pub attributes: Value,
    /// `None` for a group.
    pub array: Option<Value>,
}

impl Node {
    pub fn read(folder: &Path) -> Result<Self> {
        if !is_node(folder) {
            return Err(Error::input("it has no zarr.json or .zattrs"));
        }
        let (mut attributes, array) = match json(folder, "zarr.json")? {
            Some(node) => {
                (node["attributes"].clone(), Some(node).filter(|it| it["node_type"] == "array"))
            }
            None => (json(folder, ".zattrs")?.unwrap_or_default(), json(folder, ".zarray")?),
        };
        // From version 0.5 on, they have a key of their own.
        if let Some(own) = attributes.get_mut("ome") {
            attributes = own.take();
        }
        Ok(Self { folder: folder.to_owned(), attributes, array })
    }

    /// The node at a path that the metadata gives. Errors name that path.
    pub fn child(&self, path: &Value) -> Result<Self> {
        let stays_inside = |path: &&str| {
            Path::new(path)
                .components()
                .all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
        };
        let inside = path.as_str().filter(stays_inside);
        let inside = inside.ok_or_else(|| Error::input(format!("{path} is no path inside it")))?;
        Self::read(&self.folder.join(inside)).map_err(|error| error.about(inside))
    }
}

/// The items of a list; none if it is something else.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn json(folder: &Path, name: &str) -> Result<Option<Value>> {
    let path = folder.join(name);
    if !path.exists() {
        return Ok(None);
    }
    let parse = |bytes: Vec<u8>| {
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}');
        // Python writes these numbers, which JSON lacks.
        let quoted = || {
            let words = ["NaN", "Infinity", "-Infinity"].into_iter();
            words.fold(text.to_owned(), |text, it| {
                text.replace(&format!(" {it}"), &format!(" \"{it}\""))
            })
        };
        serde_json::from_str(text)
            .or_else(|cause| serde_json::from_str(&quoted()).map_err(|_| cause))
            .map_err(|cause| Error::input(format!("its JSON is damaged: {cause}")))
    };
    let bytes = InputFile::open(&path).and_then(|input| input.head(MOST_JSON_BYTES));
    bytes.and_then(parse).map(Some).map_err(|error| error.about(name))
}
