//! The columns of the count log.

use super::cell::Cell;
use super::cell::Kind::{Real, Text, Time, Whole};
use super::location;
use super::schema::{Column, Content, Meaning, RunColumn, RunShape};
use crate::count::plan::ClassKind;

pub(crate) const FRAME: Column = Column::new("frame", Whole, |it| Some(Cell::Whole(it.row?.frame)));
pub(crate) const TIME_S: Column =
    Column::new("time_s", Real, |it| Some(Cell::Rounded(it.row?.time_s?, 6)));
pub(crate) const UTC: Column =
    Column::new("utc", Time, |it| Some(Cell::Time(it.row?.utc))).meaning(Meaning::Text);
pub(crate) const SOURCE: Column =
    Column::new("source", Text, |it| Some(Cell::Text(&it.row?.source))).meaning(Meaning::Text);
pub(crate) const STATUS: Column =
    Column::new("status", Text, |it| Some(Cell::Text(it.row?.status.as_str())))
        .meaning(Meaning::Text);

pub(crate) const PIXELS: Column = Column::new("pixels", Whole, |it| {
    let class = it.class?;
    it.region
        .map_or(Some(&class.pixels), |at| class.region_pixels.get(at))
        .copied()
        .map(Cell::Whole)
})
.meaning(Meaning::Count)
.for_regions();
pub(crate) const OBJECTS: Column = Column::new("objects", Whole, |it| {
    let class = it.class?;
    it.region.map_or(class.objects, |at| class.region_objects.get(at).copied()).map(Cell::Whole)
})
.meaning(Meaning::Objects)
.for_regions();
pub(crate) const THRESHOLD: Column =
    Column::new("threshold", Real, |it| it.class?.threshold.map(Cell::Exact))
        .meaning(Meaning::Level)
        .for_classes(|class| matches!(class.kind, ClassKind::Own { .. }));

pub(crate) const CROSSED_TOTAL: Column =
    Column::new("crossed_total", Whole, |it| Some(Cell::Whole(it.row?.crossed?.total)))
        .meaning(Meaning::Level)
        .only_if(has_line);
pub(crate) const DIVISIONS: Column =
    Column::new("divisions", Whole, |it| Some(Cell::Whole(it.row?.tracked?.divisions)))
        .meaning(Meaning::Count)
        .only_if(has_tracks);
pub(crate) const APPEARED: Column =
    Column::new("appeared", Whole, |it| Some(Cell::Whole(it.row?.tracked?.appeared)))
        .meaning(Meaning::Count)
        .only_if(has_tracks);
pub(crate) const VANISHED: Column =
    Column::new("vanished", Whole, |it| Some(Cell::Whole(it.row?.tracked?.vanished)))
        .meaning(Meaning::Count)
        .only_if(has_tracks);

pub(crate) const DOUBT: Column =
    Column::new("doubt", Text, |it| it.row?.doubt_set().map(Cell::Doubts)).only_if(has_quality);
pub(crate) const PROBLEM: Column =
    Column::new("problem", Text, |it| it.row?.problem().map(Cell::Text));

pub(crate) const EVENT: Column =
    Column::new("event", Whole, |it| Some(Cell::Whole(it.row?.event?.into())))
        .meaning(Meaning::Outcome)
        .only_if(|run| run.settings.events.when.is_some());
pub(crate) const SIGNALED: Column =
    Column::new("signaled", Whole, |it| Some(Cell::Whole(it.row?.is_signaled.into())))
        .meaning(Meaning::Outcome)
        .only_if(|run| run.settings.events.signal.is_some());
pub(crate) const RECORDED: Column =
    Column::new("recorded", Whole, |it| Some(Cell::Whole(it.row?.is_recorded.into())))
        .meaning(Meaning::Outcome)
        .only_if(|run| run.settings.output.record.is_some());
pub(crate) const SETTINGS: Column =
    Column::new("settings", Whole, |it| Some(Cell::Whole(it.row?.revision as u64)))
        .only_if(|run| run.settings.revisions.is_some());
pub(crate) const CHECKSUM: Column =
    Column::new("checksum", Whole, |it| Some(Cell::Whole(it.row?.checksum?.into())))
        .only_if(|run| run.source.watched_names.is_some());
pub(crate) const LATENCY_US: Column = Column::new("latency_us", Whole, |it| {
    Some(Cell::Whole(it.row?.latency?.as_nanos().div_ceil(1000) as u64))
});

/// The columns that stand before those of the frame's location.
pub(super) const WHICH_FRAME: [&Column; 4] = [&FRAME, &TIME_S, &UTC, &SOURCE];

/// The columns that follow `status`: first for the first class that has each, then class by class,
/// and then region by region.
pub(super) const COUNTS: &[&Column] = &[
    &PIXELS,
    &OBJECTS,
    &THRESHOLD,
    &Column::new("diameter", Whole, |it| Some(Cell::Whole(it.class?.diameter?.into())))
        .for_classes(|class| class.has_model),
    &Column::new("objects_per_mm2", Real, |it| Some(Cell::measured(it.class?.per_mm2)))
        .meaning(Meaning::Density)
        .for_classes(|class| class.has_objects)
        .only_if(|run| run.scale.pixel_size.is_some()),
    &Column::new("objects_per_ml", Real, |it| Some(Cell::measured(it.class?.per_ml)))
        .meaning(Meaning::Density)
        .for_classes(|class| class.has_objects)
        .only_if(|run| run.catalog.per_ml.is_some()),
];

/// The rest of the row: what moved, how far the counts can be trusted, and what the run did.
pub(super) const OF_FRAME: &[&Column] = &[
    &Column::new("crossed", Whole, |it| Some(Cell::Whole(it.row?.crossed?.now)))
        .meaning(Meaning::Count)
        .only_if(has_line),
    &CROSSED_TOTAL,
    &DIVISIONS,
    &APPEARED,
    &VANISHED,
    &Column::new("area_percent", Real, |it| {
        Some(Cell::Rounded(it.row?.quality()?.area_percent, 4))
    })
    .only_if(has_quality),
    &Column::new("focus", Real, |it| Some(Cell::Rounded(it.row?.quality()?.focus?, 3)))
        .only_if(has_quality),
    &Column::new("saturated_percent", Real, |it| {
        Some(Cell::Rounded(it.row?.quality()?.saturated_percent?, 4))
    })
    .only_if(has_quality),
    &DOUBT,
    &PROBLEM,
    &EVENT,
    &SIGNALED,
    &RECORDED,
    &SETTINGS,
    &CHECKSUM,
    &LATENCY_US,
];

fn has_line(run: &RunShape<'_>) -> bool {
    run.catalog.line.is_some()
}

pub(super) fn has_tracks(run: &RunShape<'_>) -> bool {
    run.catalog.tracked.is_some()
}

fn has_quality(run: &RunShape<'_>) -> bool {
    run.catalog.has_quality
}

pub(super) fn columns(shape: &RunShape<'_>) -> Vec<RunColumn> {
    let (classes, own) = (&shape.catalog.classes, |column| RunColumn::of(column, shape));
    let of_class = |column: &'static Column, class: usize, name: String, region| {
        let applies = column.of_class.is_some_and(|has| has(&classes[class]));
        let (plain, content) =
            (own(column), Content::Defined { column, class: Some(class), region });
        RunColumn { name, content, applies: applies && plain.applies, ..plain }
    };
    let mut all = Vec::from_iter(WHICH_FRAME.map(own));
    all.extend(location::columns(shape));
    all.push(own(&STATUS));
    all.extend(COUNTS.iter().map(|column| {
        let first = column.of_class.and_then(|has| classes.iter().position(has));
        of_class(column, first.unwrap_or(0), column.name.into(), None)
    }));
    for (at, class) in classes.iter().enumerate().filter(|_| shape.catalog.has_classes()) {
        all.extend(COUNTS.iter().map(|it| of_class(it, at, it.name_for(&class.name, ""), None)));
    }
    for (region, region_name) in shape.catalog.regions.iter().enumerate() {
        for (at, class) in classes.iter().enumerate() {
            let name = |column: &Column| column.name_for(&class.name, region_name);
            let columns = COUNTS.iter().filter(|column| column.of_region);
            all.extend(columns.map(|it| of_class(it, at, name(it), Some(region))));
        }
    }
    all.extend(OF_FRAME.iter().copied().map(own));
    all
}

/// Whether a reader would take a column of this name for a class's or a region's.
pub(super) fn is_of_class_or_region(name: &str) -> bool {
    let start = name.split_once('_').map(|(start, _)| start);
    [&PIXELS, &OBJECTS, &THRESHOLD].iter().any(|column| Some(column.name) == start)
}

/// Whether a column says something of one image alone, outside any run.
pub(crate) fn is_about_the_image(column: &Column) -> bool {
    !WHICH_FRAME.iter().chain(&[&STATUS, &PROBLEM, &LATENCY_US]).any(|of_run| *of_run == column)
}
