//! Sorts planes into series, channels, slices and times.
//!
//! NDTiff gives each plane a number or a text on any number of named axes. Each combination of
//! those other than `channel`, `z` and `time` is a series.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use serde_json::Value;

use super::index::{Axes, Plane};
use crate::formats::schedule::{PlaneAddress, Schedule};
use crate::notice::Notices;

/// The axes that order the series before all others do.
const LEADING: [&str; 4] = ["well", "position", "row", "column"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Coordinate {
    Number(i64),
    Text(String),
}

impl Coordinate {
    /// A plane that lacks an axis is at 0 on it.
    fn of(value: Option<&Value>) -> Self {
        match value {
            None => Self::Number(0),
            Some(Value::String(text)) => Self::Text(text.clone()),
            Some(other) => {
                other.as_i64().map_or_else(|| Self::Text(other.to_string()), Self::Number)
            }
        }
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    fn natural_order(&self, other: &Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Text(own), Self::Text(other)) => alphanumeric_sort::compare_str(own, other),
            _ => self.number().cmp(&other.number()),
        }
    }
}

/// The values on the axes that make a series, with the axes' names.
pub(super) type SeriesKey = Vec<(String, Coordinate)>;

/// The different values on one axis, each with a number by when it was first seen.
struct Seen<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Seen<T> {
    fn number(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    /// The values in this order, and for each number its value's place among them.
    fn sorted(self, order: impl Fn(&T, &T) -> std::cmp::Ordering) -> (Vec<T>, Vec<u64>) {
        let mut values = Vec::from_iter(self.0);
        values.sort_by(|(a, a_number), (b, b_number)| order(a, b).then(a_number.cmp(b_number)));
        let mut places = vec![0; values.len()];
        values.iter().zip(0..).for_each(|((_, number), place)| places[*number] = place);
        (values.into_iter().map(|(value, _)| value).collect(), places)
    }
}

/// Takes in planes as they were written.
pub(super) struct Sorter {
    series: Seen<SeriesKey>,
    /// Channel, z and time.
    axes: [Seen<Coordinate>; 3],
    /// Each address holds the numbers of its values.
    planes: Vec<(PlaneAddress, Plane)>,
}

/// Where each plane of a recording belongs.
pub(super) struct Grid {
    pub series: Vec<SeriesPlanes>,
    /// Each with the first plane that it has.
    pub channels: Vec<(Coordinate, Plane)>,
    pub times: u64,
    pub planes: HashMap<PlaneAddress, Plane>,
    pub schedule: Schedule,
}

pub(super) struct SeriesPlanes {
    pub key: SeriesKey,
    pub slices: u64,
    /// The first plane of each channel that it has, by the channel's place.
    pub firsts: Vec<(u64, Plane)>,
}

impl Sorter {
    pub fn new() -> Self {
        let axes = std::array::from_fn(|_| Seen(HashMap::new()));
        Self { series: Seen(HashMap::new()), axes, planes: Vec::new() }
    }

    pub fn add(&mut self, axes: &Axes, plane: Plane) {
        const OWN: [&str; 3] = ["channel", "z", "time"];
        let others = axes.iter().filter(|(name, _)| !OWN.contains(&name.as_str()));
        let mut key =
            Vec::from_iter(others.map(|(name, it)| (name.clone(), Coordinate::of(Some(it)))));
        key.sort_by(|(a, _), (b, _)| rank(a).cmp(&rank(b)));
        let [channel, z, t] = std::array::from_fn(|axis| {
            self.axes[axis].number(Coordinate::of(axes.get(OWN[axis]))) as u64
        });
        self.planes.push((PlaneAddress { series: self.series.number(key), channel, z, t }, plane));
    }

    /// `None` if there is no plane. Of two planes at one place, the later counts.
    pub fn finish(mut self, notices: &Notices) -> Option<Grid> {
        // Texts keep the order in which they were taken, except in the names of series.
        let [(channels, channel_places), (slices, z_places), (times, t_places)] =
            self.axes.map(|axis| axis.sorted(|a, b| a.number().cmp(&b.number())));
        for (name, values) in [("z", &slices), ("time", &times)] {
            if !is_evenly_spaced(values) {
                notices.once(format!(
                    "the recording's `{name}` axis skips values, at which it has no plane; \
                     those get no rows, and the others are numbered without a gap"
                ));
            }
        }
        let (keys, series_places) = self.series.sorted(series_order);
        let mut slices_of = vec![BTreeSet::new(); keys.len()];
        for (address, _) in &mut self.planes {
            *address = PlaneAddress {
                series: series_places[address.series] as usize,
                channel: channel_places[address.channel as usize],
                z: z_places[address.z as usize],
                t: t_places[address.t as usize],
            };
            slices_of[address.series].insert(address.z);
        }
        complete_last_stack(&mut slices_of, self.planes.last()?.0.series);
        let slices_of = Vec::from_iter(slices_of.into_iter().map(Vec::from_iter));

        let series = keys.into_iter().zip(&slices_of).map(|(key, slices)| SeriesPlanes {
            key,
            slices: slices.len() as u64,
            firsts: Vec::new(),
        });
        let (mut series, mut firsts) = (Vec::from_iter(series), vec![None; channels.len()]);
        for (address, plane) in &mut self.planes {
            address.z = slices_of[address.series].partition_point(|&z| z < address.z) as u64;
            firsts[address.channel as usize].get_or_insert(*plane);
            let own = &mut series[address.series].firsts;
            if let Err(place) = own.binary_search_by_key(&address.channel, |it| it.0) {
                own.insert(place, (address.channel, *plane));
            }
        }
        Some(Grid {
            series,
            channels: channels.into_iter().zip(firsts.into_iter().flatten()).collect(),
            times: times.len() as u64,
            schedule: Schedule::of(&Vec::from_iter(self.planes.iter().map(|it| it.0)))?,
            planes: self.planes.into_iter().collect(),
        })
    }
}

fn rank(axis: &str) -> (usize, &str) {
    (LEADING.iter().position(|it| *it == axis).unwrap_or(LEADING.len()), axis)
}

fn series_order(a: &SeriesKey, b: &SeriesKey) -> std::cmp::Ordering {
    let mut orders =
        a.iter().zip(b).map(|(a, b)| rank(&a.0).cmp(&rank(&b.0)).then(a.1.natural_order(&b.1)));
    orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
}

fn is_evenly_spaced(values: &[Coordinate]) -> bool {
    let numbers = Vec::from_iter(values.iter().filter_map(Coordinate::number));
    numbers.windows(3).all(|it| it[0].abs_diff(it[1]) == it[1].abs_diff(it[2]))
}

/// Each series has its own slices. But where all others agree, the one in which the run ended was
/// meant to have theirs, and its stack must not pass for a whole one.
fn complete_last_stack(slices_of: &mut [BTreeSet<u64>], last: usize) {
    let mut others = slices_of.iter().enumerate().filter(|it| it.0 != last).map(|it| it.1);
    if let Some(usual) = others.next()
        && others.all(|other| other == usual)
        && slices_of[last].is_subset(usual)
    {
        slices_of[last] = usual.clone();
    }
}
