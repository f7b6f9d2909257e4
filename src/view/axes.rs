//! Where a frame lies along a source's axes: series, t, z, well, and the fields of file names.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::result::{Field, SeriesLabel};
use crate::source::SourceInfo;

/// Later frames can be played, but not reached along an axis.
const MOST_INDEXED: usize = 1 << 20;

fn is_time(name: &str) -> bool {
    matches!(name, "t" | "time")
}

/// The other axes tell one position from another.
fn is_time_or_depth(name: &str) -> bool {
    is_time(name) || name == "z"
}

#[derive(Clone)]
pub(super) struct Axes {
    pub names: Vec<String>,
    /// How many of them are the source's columns. One more is the well that a file gives a series.
    columns: usize,
}

impl Axes {
    pub fn of(source: &SourceInfo) -> Self {
        let mut names = source.columns.clone();
        if source.has_wells && !names.iter().any(|name| name == "well") {
            names.push("well".into());
        }
        Self { names, columns: source.columns.len() }
    }

    /// One for each name, and empty where the frame has none.
    pub fn values(&self, fields: &[Field], label: &SeriesLabel) -> Vec<String> {
        let value = |(index, name): (usize, &String)| match (fields.get(index), &label.name) {
            _ if index == self.columns => label.well.as_deref().unwrap_or_default().to_owned(),
            (Some(Field::Number(number)), Some(own)) if name == "series" => {
                format!("{number} ({own})")
            }
            (Some(Field::Number(number)), _) => number.to_string(),
            (Some(Field::Text(text)), _) => text.to_string(),
            _ => String::new(),
        };
        self.names.iter().enumerate().map(value).collect()
    }

    /// The name of a frame's position, and its step in time. `None` unless it has both.
    pub fn position_and_step(&self, values: &[String]) -> Option<(String, u64)> {
        let known = || self.names.iter().zip(values).filter(|(_, value)| !value.is_empty());
        // A field of the name goes before a file's own `t`, which is 0 in a file of one time.
        let (_, time) = known().rfind(|(name, _)| is_time(name))?;
        let step = time.replace(|it: char| !it.is_ascii_digit(), "").parse().ok()?;
        let parts = known().filter(|(name, _)| !is_time_or_depth(name));
        let name = Vec::from_iter(parts.map(|(name, value)| format!("{name} {value}"))).join(", ");
        (!name.is_empty()).then_some((name, step))
    }
}

/// The place of each frame of a recording.
pub(super) struct FrameIndex {
    names: Vec<String>,
    /// For each axis, a number for each of its values.
    numbers: Vec<HashMap<String, usize>>,
    /// In the order of the frames, each with the numbers of its values.
    frames: Vec<(u64, Vec<usize>)>,
}

impl FrameIndex {
    pub fn new(axes: &Axes) -> Self {
        let numbers = vec![HashMap::new(); axes.names.len()];
        Self { names: axes.names.clone(), numbers, frames: Vec::new() }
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
        let axes = self.names.iter().zip(&self.numbers);
        axes.map(|(name, values)| json!({ "name": name, "can_step": values.len() > 1 })).collect()
    }

    /// The frame with the next value, or the one before, that is most like `from` otherwise.
    /// A step in time or depth stays at its position.
    pub fn neighbour(&self, from: u64, axis: usize, is_forward: bool) -> Option<u64> {
        let here = self.frames.partition_point(|(frame, _)| *frame <= from).checked_sub(1)?;
        let (own, mut values) = (&self.frames[here].1, Vec::from_iter(self.numbers.get(axis)?));
        values.sort_by(|(a, _), (b, _)| alphanumeric_sort::compare_str(a, b));
        if !is_forward {
            values.reverse();
        }
        let beyond = values.iter().skip_while(|(_, number)| **number != own[axis]).skip(1);
        let beyond = beyond.filter(|(value, _)| !value.is_empty()).map(|(_, number)| **number);
        let distances = HashMap::<_, _>::from_iter(beyond.zip(0usize..));
        let may_move = !is_time_or_depth(&self.names[axis]);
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
        let axes = Axes { names: ["well", "t"].map(String::from).into(), columns: 2 };
        let mut index = FrameIndex::new(&axes);
        let places = ["B10 0", "B10 1", "B10 2", "B2 0", "B2 1", "C1 1"];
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
