//! The columns of the object log. Its measurements are those of [`Catalog::properties`].
//!
//! [`Catalog::properties`]: crate::count::plan::Catalog::properties

use super::cell::Cell;
use super::cell::Kind::{Real, Text, Whole};
use super::counts::{CHECKSUM, FRAME, SOURCE, TIME_S, has_tracks};
use super::location;
use super::schema::{Column, Content, Meaning, RunColumn, RunShape};
use crate::result::PropertyPlace;

pub(crate) const CLASS: Column = Column::new("class", Text, |it| Some(Cell::Text(&it.class?.name)));
pub(crate) const REGION: Column =
    Column::new("region", Text, |it| Some(Cell::Text(it.object?.regions.as_deref().unwrap_or(""))));
pub(crate) const OBJECT: Column =
    Column::new("object", Whole, |it| Some(Cell::Whole(it.object?.number)));
/// Workers write the other cells before the frames are in order, and leave this one for later.
pub(super) const TRACK: Column =
    Column::new("track", Whole, |it| it.object?.track.map(Cell::Whole))
        .meaning(Meaning::Outcome)
        .only_if(has_tracks);

pub(super) fn columns(shape: &RunShape<'_>) -> Vec<RunColumn> {
    let own = |column| RunColumn::of(column, shape);
    let mut all = Vec::from_iter([&FRAME, &TIME_S, &SOURCE].map(own));
    // In a stack, `z` is the object's own.
    let is_taken = |it: &RunColumn| shape.catalog.is_volume && it.name == location::Z.name;
    all.extend(location::columns(shape).into_iter().filter(|it| !is_taken(it)));
    all.extend([&CLASS, &REGION, &OBJECT, &TRACK].map(own));
    all.extend(shape.catalog.properties().map(|(name, place)| {
        let (is_exact, is_whole) = match place {
            PropertyPlace::Added(at) => {
                let kind = shape.catalog.added[at].kind;
                (kind.is_exact(), kind.is_whole())
            }
            _ => place.fixed().map_or((false, false), |it| (it.is_exact, it.is_whole)),
        };
        RunColumn {
            name,
            kind: if is_whole { Whole } else { Real },
            content: Content::Property(place, is_exact),
            applies: place.fixed().is_none_or(|it| it.is_known_with(shape.scale)),
        }
    }));
    all.push(own(&CHECKSUM));
    all
}
