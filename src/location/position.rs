//! Tells which frames show the same field of view, and so share a clock, tracks and a growth curve.

use std::collections::HashMap;
use std::sync::Arc;

use super::{FileKind, Location, WatchedNames, file_of};

pub(crate) const HOW_TO_JOIN: &str = "each movie, and each folder of single frames, is a position \
    of its own. If they continue each other, name the part of their names that rises as a time, as \
    in --name-pattern 'part{time}'";

/// Numbers the positions from 0, as their frames come.
///
/// A position is one series and one set of name fields, within one movie or one folder of single
/// frames. Another movie or folder continues it only if its name or its metadata has a later time.
#[derive(Debug, Clone, Default)]
pub(crate) struct PositionFinder {
    /// Under `--watch`, it gives files the same names in every part of a resumed run.
    names: Option<WatchedNames>,
    /// By the series, and the values of the fields that are no time.
    groups: HashMap<(u64, Vec<Arc<str>>), Group>,
    count: usize,
    /// Whether frames with the same series and fields were kept apart by their movies or folders.
    pub has_kept_apart: bool,
}

#[derive(Debug, Clone, Default)]
struct Group {
    /// The position of each movie and each folder.
    positions: HashMap<String, usize>,
    latest: Option<LatestFile>,
}

#[derive(Debug, Clone)]
struct LatestFile {
    name: String,
    position: usize,
    is_movie: bool,
    name_time: Option<f64>,
    /// The `t` and `z` of its latest frame.
    plane: Option<(u64, u64)>,
}

impl PositionFinder {
    pub fn new(names: Option<WatchedNames>) -> Self {
        Self { names, ..Self::default() }
    }

    /// The position of the next frame, whose row has this `source`.
    pub fn find(&mut self, source: &str, location: &Location) -> usize {
        let name = file_of(source);
        let name = self.names.as_ref().map_or_else(|| name.to_owned(), |it| it.of(name));
        let values = location.position_fields().map(|(_, value)| Arc::clone(value)).collect();
        let series = location.axes.map_or(0, |it| it.series);
        let Group { positions, latest } = self.groups.entry((series, values)).or_default();
        let plane = location.axes.map(|it| (it.t, it.z));
        if let Some(file) = latest.as_mut().filter(|it| it.name == name) {
            file.is_movie |= plane != Some((0, 0));
            file.plane = plane;
            return file.position;
        }
        let is_later_plane =
            latest.as_ref().is_some_and(|it| it.plane.is_some() && plane > it.plane);
        let is_movie = match location.file {
            FileKind::Still => false,
            FileKind::Movie | FileKind::NextPart => true,
            FileKind::Unknown => is_later_plane || latest.as_ref().is_some_and(|it| it.is_movie),
        };
        let name_time = location.name_time().map(|it| it.value);
        let continued = latest.as_ref().filter(|before| match name_time.zip(before.name_time) {
            Some((now, then)) => now > then,
            None => is_later_plane || location.file == FileKind::NextPart,
        });
        let folder = &name[..name.rfind(std::path::is_separator).unwrap_or(0)];
        let home = if is_movie && location.time_text().is_none() { &name } else { folder };
        let position = *positions.entry(home.to_owned()).or_insert_with(|| match continued {
            Some(before) => before.position,
            None => {
                self.has_kept_apart |= latest.is_some();
                self.count += 1;
                self.count - 1
            }
        });
        let is_movie = is_movie && location.file != FileKind::Unknown || is_later_plane;
        *latest = Some(LatestFile { name, position, is_movie, name_time, plane });
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::location::Axes;

    /// Each frame is its source, and perhaps `@` and its `t`, or `=` and the time in its name.
    fn positions(frames: &str, paged: FileKind) -> String {
        let mut finder = PositionFinder::default();
        let position = |frame: &str| {
            let (frame, time) = frame.split_once('=').unwrap_or((frame, ""));
            let (source, t) = frame.split_once('@').unwrap_or((frame, ""));
            let location = Location {
                axes: t.parse().ok().map(|t| Axes { series: 0, t, z: 0 }),
                fields: Vec::from_iter((!time.is_empty()).then(|| ("time".into(), time.into()))),
                file: if source.contains('#') { paged } else { FileKind::Still },
                ..Location::default()
            };
            finder.find(source, &location).to_string()
        };
        frames.split(' ').map(position).collect()
    }

    #[test]
    fn a_movie_or_a_folder_is_a_position_unless_its_time_goes_on() {
        for (frames, expected) in [
            ("a b c", "000"),
            ("a#0 a#1 b#0 b#1 c#0", "00112"),
            ("a#0@0 a#1@1 b#0@2 b#1@3 c#0@0 c#1@1", "000011"),
            ("a#0@0 b#0@1 c#0@0 d#0@1", "0011"),
            ("a#0=1 a#1=1 b#0=2 b#1=2", "0000"),
            ("x/a x/b y/a y/b", "0011"),
            ("x/a=1 y/a=2 z/a=3", "000"),
            ("x/a=1 y/a=1 x/b=2 y/b=2", "0101"),
        ] {
            for paged in [FileKind::Movie, FileKind::Unknown] {
                assert_eq!(positions(frames, paged), expected, "{frames}");
            }
        }
    }
}
