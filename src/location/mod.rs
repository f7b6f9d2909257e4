//! Where a frame lies in an experiment: its plate, well, series, time point and plane.

mod name_time;
mod position;
mod watched_names;

use std::sync::Arc;

pub(crate) use name_time::NameTime;
pub(crate) use position::{HOW_TO_JOIN, PositionFinder};
pub(crate) use watched_names::{WatchedNames, ending, names_in};

/// What a frame's file and its name say about it. All of it is empty for a camera.
#[derive(Debug, Clone, Default)]
pub(crate) struct Location {
    /// Only a frame of a hyperstack has them.
    pub axes: Option<Axes>,
    pub label: SeriesLabel,
    /// The folder or file that holds its plate, in a run over several plates.
    pub plate: Option<Arc<str>>,
    /// The names and values of the fields of `--name-pattern`. Empty if the name does not match.
    pub fields: Vec<(Arc<str>, Arc<str>)>,
    pub file: FileKind,
}

/// A plane's numbers in a hyperstack, each from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Axes {
    pub series: u64,
    pub t: u64,
    pub z: u64,
}

/// How much time a frame's file covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// One time point.
    #[default]
    Still,
    /// Several time points.
    Movie,
    /// A recording whose frame numbers go on from those of the file before it.
    NextPart,
    /// Only its later frames will tell.
    Unknown,
}

impl Location {
    /// The value of a field of `--name-pattern`, whose name may be in any letter case.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|it| &*it.1)
    }

    /// The time in the file's name, as it is written there.
    pub fn time_text(&self) -> Option<&str> {
        TIME_FIELDS.iter().find_map(|name| self.field(name))
    }

    pub fn name_time(&self) -> Option<NameTime> {
        NameTime::parse(self.time_text()?)
    }

    /// The names and values of the fields that are no time, and so tell positions apart.
    pub fn position_fields(&self) -> impl Iterator<Item = &(Arc<str>, Arc<str>)> {
        self.fields.iter().filter(|(name, _)| !is_time_field(name))
    }

    /// Which plane of a z-stack the frame is, by its name or its metadata.
    pub fn plane(&self) -> Option<String> {
        self.field("z").map(str::to_owned).or_else(|| Some(self.axes?.z.to_string()))
    }
}

/// The fields of `--name-pattern` that hold a time. The first wins over the second.
const TIME_FIELDS: [&str; 2] = ["time", "t"];

pub(crate) fn is_time_field(name: &str) -> bool {
    TIME_FIELDS.iter().any(|own| own.eq_ignore_ascii_case(name))
}

/// The file in a row's `source`, without the page.
pub(crate) fn file_of(source: &str) -> &str {
    let is_page = |text: &str| text.parse::<u64>().is_ok();
    source.rsplit_once('#').filter(|(_, page)| is_page(page)).map_or(source, |(file, _)| file)
}

/// What stands in the place of a total of objects where the rows are planes.
pub(crate) const NO_TOTAL_OF_PLANES: &str = "the rows are planes of z-stacks, and a cell shows in \
    several planes, so objects are not added up: count whole stacks with --volume, or use --project max";

/// Finds out whether some rows are different planes of z-stacks. Their objects are then the same
/// cells again, and must not be added up.
#[derive(Debug, Clone, Default)]
pub(crate) struct SeenPlanes {
    first: Option<String>,
    pub are_several: bool,
}

impl SeenPlanes {
    pub fn add(&mut self, location: &Location) {
        if let Some(plane) = location.plane() {
            self.are_several |= *self.first.get_or_insert_with(|| plane.clone()) != plane;
        }
    }
}

/// What a file calls one of its series.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct SeriesLabel {
    pub name: Option<Arc<str>>,
    /// Such as `B03`.
    pub well: Option<Arc<str>>,
}

impl SeriesLabel {
    pub fn new(name: Option<&str>, well: Option<&str>) -> Self {
        // As a row's last cell, a line break would hide that a crash cut the row short.
        let tidy = |text: &str| {
            let text = text.replace(char::is_control, " ");
            Some(text.trim()).filter(|it| !it.is_empty()).map(Arc::from)
        };
        Self { name: name.and_then(tidy), well: well.and_then(tidy) }
    }

    /// Whether an item of `--series` stands for the series with this label and `number`.
    pub fn is_chosen_by(&self, item: &str, number: u64) -> bool {
        let mut names = self.name.iter().chain(&self.well);
        match item.parse::<u64>() {
            Ok(wanted) => wanted == number,
            Err(_) => names.any(|name| name.eq_ignore_ascii_case(item)),
        }
    }
}
