//! The columns of the track log.

use super::cell::Cell;
use super::cell::Kind::{Real, Text, Whole};
use super::location::{self, SERIES};
use super::schema::{Column, RunColumn, RunShape, Subject};

pub(crate) const TRACK: Column =
    Column::new("track", Whole, |it| Some(Cell::Whole(it.track?.record.number)));
pub(crate) const PARENT_TRACK: Column =
    Column::new("parent_track", Whole, |it| it.track?.record.parent.map(Cell::Whole));
pub(crate) const FIRST_FRAME: Column =
    Column::new("first_frame", Whole, |it| Some(Cell::Whole(it.track?.record.first.frame)));
pub(crate) const ENDING: Column =
    Column::new("ending", Text, |it| Some(Cell::Text(it.track?.record.ending.as_str())));
pub(crate) const DURATION_S: Column =
    Column::new("duration_s", Real, |it| Some(Cell::measured(it.track?.duration_s())));
pub(crate) const CYCLE_FRAMES: Column =
    Column::new("cycle_frames", Whole, |it| Some(Cell::Whole(it.track?.record.cycle?.0)));
pub(crate) const CYCLE_S: Column =
    Column::new("cycle_s", Real, |it| Some(Cell::measured(it.track?.cycle_s())));
pub(crate) const PATH_LENGTH: Column =
    Column::new("path_length", Real, |it| in_pixels(it.track?.record.paths[0]));
pub(crate) const MEAN_SPEED: Column =
    Column::new("mean_speed", Real, |it| in_pixels(it.track?.mean_speed()?));
pub(crate) const MEAN_SPEED_UM: Column =
    Column::new("mean_speed_um", Real, |it| in_micrometres(it, it.track?.mean_speed()?))
        .only_if(is_calibrated);
pub(crate) const MEAN_SPEED_UM_PER_S: Column = Column::new("mean_speed_um_per_s", Real, |it| {
    let seconds = it.track?.duration_s().filter(|seconds| *seconds > 0.0)?;
    in_micrometres(it, it.track?.record.paths[0] / seconds)
})
.only_if(is_calibrated);

/// The columns that stand before those of the track's position.
const WHICH_TRACK: [&Column; 3] = [
    &TRACK,
    &PARENT_TRACK,
    &Column::new("source", Text, |it| Some(Cell::Text(&it.track?.position.file))),
];

/// It takes the place of the other logs' column: frames without axes are series 0 here.
const SERIES_OR_ZERO: Column = Column::new(SERIES.name, Whole, |it| {
    Some(Cell::Whole(it.location.axes.map_or(0, |at| at.series)))
});

const OF_TRACK: &[&Column] = &[
    &FIRST_FRAME,
    &Column::new("last_frame", Whole, |it| Some(Cell::Whole(it.track?.record.last.frame))),
    &ENDING,
    &DURATION_S,
    &CYCLE_FRAMES,
    &CYCLE_S,
    &PATH_LENGTH,
    &Column::new("displacement", Real, |it| in_pixels(it.track?.record.displacements[0])),
    &MEAN_SPEED,
    &Column::new("path_length_less_drift", Real, |it| in_pixels(it.track?.record.paths[1])),
    &Column::new("displacement_less_drift", Real, |it| {
        in_pixels(it.track?.record.displacements[1])
    }),
    &Column::new("path_length_um", Real, |it| in_micrometres(it, it.track?.record.paths[0]))
        .only_if(is_calibrated),
    &Column::new("displacement_um", Real, |it| {
        in_micrometres(it, it.track?.record.displacements[0])
    })
    .only_if(is_calibrated),
    &MEAN_SPEED_UM,
    &MEAN_SPEED_UM_PER_S,
];

fn is_calibrated(run: &RunShape<'_>) -> bool {
    run.scale.pixel_size.is_some()
}

fn in_pixels(length: f64) -> Option<Cell<'static>> {
    Some(Cell::measured(Some(length)))
}

fn in_micrometres(subject: Subject<'_>, pixels: f64) -> Option<Cell<'static>> {
    Some(Cell::measured(Some(pixels * subject.track?.pixel_um?)))
}

pub(super) fn columns(shape: &RunShape<'_>) -> Vec<RunColumn> {
    let own = |column| RunColumn::of(column, shape);
    let position =
        location::columns(shape).into_iter().filter(|it| !location::is_time_or_plane(it));
    let position =
        position.map(|it| if it.definition() == Some(&SERIES) { own(&SERIES_OR_ZERO) } else { it });
    WHICH_TRACK
        .map(own)
        .into_iter()
        .chain(position)
        .chain(OF_TRACK.iter().copied().map(own))
        .collect()
}
