//! Where a frame lies along a source's axes: series, t, z, well, and the fields of file names.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::location::{Location, NameTime, is_time_field};
use crate::log::location::{SERIES, SERIES_NAME, is_time_or_plane};
use crate::log::{RunColumn, Schema, Subject};
use crate::result::Value as Cell;

/// Later frames can be played, but not reached along an axis.
const MOST_INDEXED: usize = 1 << 20;

/// The columns of the count log that say where a frame lies.
#[derive(Clone)]
pub(super) struct Axes(pub Vec<RunColumn>);

impl Axes {
    pub fn of(counts: &Schema) -> Self {
        let axes = counts
            .available()
            .filter(|it| it.is_of_location() && it.definition() != Some(&SERIES_NAME));
        Self(axes.cloned().collect())
    }

    /// One for each axis, and empty where the frame has none.
    pub fn values(&self, location: &Location) -> Vec<String> {
        let value = |axis: &RunColumn| match (
            axis.cell(Subject::at(location)).value(),
            &location.label.name,
        ) {
            (Cell::Whole(number), Some(own)) if axis.definition() == Some(&SERIES) => {
                format!("{number} ({own})")
            }
            (Cell::Whole(number), _) => number.to_string(),
            (Cell::Text(text), _) => text,
            _ => String::new(),
        };
        self.0.iter().map(value).collect()
    }

    /// The name of a frame's position, and its time in seconds or in whole steps. `None` unless it has both.
    pub fn position_and_step(&self, values: &[String]) -> Option<(String, u64)> {
        let known = || self.0.iter().zip(values).filter(|(_, value)| !value.is_empty());
        // A field of the name goes before a file's own `t`, which is 0 in a file of one time.
        let (_, time) = known().rfind(|(axis, _)| is_time_field(&axis.name))?;
        let time = NameTime::parse(time).filter(|it| it.is_seconds || it.value.fract() == 0.0)?;
        let parts = known().filter(|(axis, _)| !is_time_or_plane(axis));
        let name =
            Vec::from_iter(parts.map(|(axis, value)| format!("{} {value}", axis.name))).join(", ");
        (!name.is_empty() && time.value >= 0.0).then_some((name, time.value.round() as u64))
    }
}

/// The place of each frame of a recording.
pub(super) struct FrameIndex {
    /// Each axis's name, and whether it changes within one position.
    axes: Vec<(String, bool)>,
    /// For each axis, a number for each of its values.
    numbers: Vec<HashMap<String, usize>>,
    /// In the order of the frames, each with the numbers of its values.
    frames: Vec<(u64, Vec<usize>)>,
}

impl FrameIndex {
    pub fn new(axes: &Axes) -> Self {
        Self::along(axes.0.iter().map(|it| (it.name.clone(), is_time_or_plane(it))).collect())
    }

    fn along(axes: Vec<(String, bool)>) -> Self {
        Self { numbers: vec![HashMap::new(); axes.len()], axes, frames: Vec::new() }
    }

    /// Says whether there is room for more.
    pub fn add(&mut self, frame: u64, values: Vec<String>) -> bool {
        let number = |(known, value): (&mut HashMap<_, _>, String)| {
            let next = known.len();
            *known.entry(value).or_insert(next)
        };
        self.frames.push((frame, self.numbers.iter_mut().zip(values).map(number).collect()));
        self.frames.len() < MOST_INDEXED
    }

    /// `Axis` in `page/types.d.ts`.
    pub fn describe(&self) -> Vec<Value> {
        let axes = self.axes.iter().zip(&self.numbers);
        axes.map(|((name, _), values)| json!({ "name": name, "can_step": values.len() > 1 }))
            .collect()
    }

    /// The frame with the next value, or the one before, that is most like `from` otherwise.
    /// A step in time or depth stays at its position.
    pub fn neighbour(&self, from: u64, axis: usize, is_forward: bool) -> Option<u64> {
        let here = self.frames.partition_point(|(frame, _)| *frame <= from).checked_sub(1)?;
        let (own, mut values) = (&self.frames[here].1, Vec::from_iter(self.numbers.get(axis)?));
        values.sort_by(|(a, _), (b, _)| alphanumeric_sort::compare_str(a, b));
        if is_time_field(&self.axes[axis].0) {
            let time = |text: &str| NameTime::parse(text).map_or(f64::MAX, |it| it.value);
            values.sort_by(|(a, _), (b, _)| time(a).total_cmp(&time(b)));
        }
        if !is_forward {
            values.reverse();
        }
        let beyond = values.iter().skip_while(|(_, number)| **number != own[axis]).skip(1);
        let beyond = beyond.filter(|(value, _)| !value.is_empty()).map(|(_, number)| **number);
        let distances = HashMap::<_, _>::from_iter(beyond.zip(0usize..));
        let may_move = !self.axes[axis].1;
        let candidates = self.frames.iter().filter_map(|(frame, place)| {
            let differences = place.iter().zip(own).filter(|(a, b)| a != b).count();
            let distance = distances.get(&place[axis]).filter(|_| may_move || differences == 1)?;
            Some((distance, differences, *frame))
        });
        candidates.min().map(|(.., frame)| frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_changes_as_little_as_it_can() {
        let mut index = FrameIndex::along(vec![("well".into(), false), ("t".into(), true)]);
        let places = ["B10 0h", "B10 30min", "B10 2h", "B2 0h", "B2 30min", "C1 30min"];
        for (place, frame) in places.into_iter().zip(10..) {
            index.add(frame, place.split(' ').map(String::from).collect());
        }
        assert_eq!(index.neighbour(14, 0, true), Some(11));
        assert_eq!(index.neighbour(12, 0, false), Some(13));
        assert_eq!(index.neighbour(10, 0, true), Some(15));
        assert_eq!(index.neighbour(11, 1, true), Some(12));
        assert_eq!([index.neighbour(14, 1, true), index.neighbour(13, 0, false)], [None; 2]);
    }
}
