//! `--positive`: the level that divides positive objects from the others, and their share.

use std::collections::{BTreeMap, HashMap};

use super::groups::{Group, Groups};
use super::values::Value;
use super::{Request, WellKey};
use crate::error::{Error, Result};
use crate::log::objects::{CLASS, OBJECT};
use crate::log::read::LogTable;

/// A control with fewer objects says too little about their spread.
const LEAST_NEGATIVES: usize = 20;
/// The level lies this many deviations above the negative control's median.
const DEVIATIONS: f64 = 3.0;

/// One object's number. Objects of one `kind` are of one class, or of the parts of that class.
pub(super) struct Reading {
    value: f64,
    kind: usize,
    /// Whether the object has had a row already, in the class that this one is a part of.
    is_repeat: bool,
}

/// Reads the number of `--positive` from the rows of an object log.
pub(super) struct Reader {
    formula: Value,
    columns: [Option<usize>; 2],
    pub classes: Vec<String>,
    frame: Option<u64>,
    /// The kind of each object of that frame, by its `object` and the bits of its number.
    kinds: HashMap<(String, u64), usize>,
}

impl Reader {
    pub fn new(formula: Value, table: &LogTable) -> Result<Self> {
        let columns = [table.column(&CLASS)?, table.column(&OBJECT)?];
        Ok(Self { formula, columns, classes: Vec::new(), frame: None, kinds: HashMap::new() })
    }

    /// `None` if the row lacks the number.
    pub fn read(&mut self, table: &LogTable, frame: Option<u64>) -> Result<Option<Reading>> {
        let mut sums = self.formula.no_sums();
        self.formula.add_row(table, &mut sums, &mut Vec::new())?;
        let Some(value) = self.formula.of(&sums, false) else { return Ok(None) };
        if std::mem::replace(&mut self.frame, frame) != frame {
            self.kinds.clear();
        }
        let [class, object] = self.columns.map(|at| at.map_or(String::new(), |at| table.text(at)));
        let own = self.classes.iter().position(|it| *it == class).unwrap_or_else(|| {
            self.classes.push(class);
            self.classes.len() - 1
        });
        let kind = *self.kinds.entry((object, value.to_bits())).or_insert(own);
        Ok(Some(Reading { value, kind, is_repeat: kind != own }))
    }
}

/// The level of each kind of object that has one.
pub(super) struct Levels(BTreeMap<usize, f64>);

impl Levels {
    pub fn find(all: &mut Groups, request: &Request, remarks: &mut Vec<String>) -> Result<Self> {
        let name = request.positive.as_deref().unwrap_or_default();
        let classes = all.positive.take().map(|it| it.classes).unwrap_or_default();
        let (mut values, mut wells) = (BTreeMap::<_, Vec<_>>::new(), Vec::<&WellKey>::new());
        for group in &all.groups {
            for (well, sums) in &group.wells {
                if request.negative.as_ref().is_none_or(|it| all.is_called(group, well, it)) {
                    wells.push(well);
                    let own = sums.readings.iter().filter(|it| !it.is_repeat);
                    own.for_each(|it| values.entry(it.kind).or_default().push(it.value));
                }
            }
        }
        if let Some(control) = request.negative.as_ref().filter(|_| wells.is_empty()) {
            return Err(Error::settings(format!(
                "--negative: no group, condition or well is called `{control}`"
            )));
        }
        let (mut levels, mut faults) = (BTreeMap::new(), Vec::new());
        for (kind, mut values) in values {
            values.sort_by(f64::total_cmp);
            let (count, class) = (values.len(), &classes[kind]);
            let what = format!("{name}{}{class}", if class.is_empty() { "" } else { " of " });
            let level = match &request.negative {
                Some(control) => above_control(&values)
                    .map(|level| (level, format!("from {count} objects of {control}")))
                    .ok_or(format!("{control} has only {count} objects with {what}")),
                None => between_populations(&values)
                    .map(|level| (level, format!("between two populations of {count} objects")))
                    .ok_or(format!(
                        "the {count} values of {what} form one population, or two that overlap, \
                         so no level divides them: name a negative control with --negative"
                    )),
            };
            match level {
                Ok((level, source)) => {
                    // The level that is applied is the one that is shown.
                    let level = format!("{level:.5e}").parse().unwrap_or(level);
                    remarks.push(format!("{what} is positive above {level}, {source}"));
                    levels.insert(kind, level);
                }
                Err(why) => faults.push(why),
            }
        }
        if levels.is_empty() {
            let why = faults.into_iter().next().unwrap_or(format!("no object has `{name}`"));
            return Err(Error::settings(why).about("--positive"));
        }
        remarks.extend(faults);
        Ok(Self(levels))
    }

    /// The percentage of a group's objects that are positive, and their level.
    pub fn of(&self, group: &Group) -> [Option<f64>; 2] {
        let readings = group.wells.values().flat_map(|well| &well.readings);
        let (mut positive, mut all, mut used) = (0_u64, 0_u64, None);
        for (value, level) in readings.filter_map(|it| Some((it.value, *self.0.get(&it.kind)?))) {
            (positive, all, used) = (positive + u64::from(value > level), all + 1, Some(level));
        }
        [used.map(|_| 100.0 * positive as f64 / all as f64), used]
    }
}

/// Stains vary by factors, so values are compared by asinh(value / this), which is a logarithm
/// that also takes 0 and less.
fn unit(sorted: &[f64]) -> f64 {
    let least_positive = sorted.iter().find(|it| **it > 0.0).unwrap_or(&1.0);
    if sorted[0] == 0.0 { *least_positive } else { sorted[0].abs() }
}

/// The deviation is the way from the median to the 84th percentile, so that a few positives in the
/// control do not raise the level.
fn above_control(sorted: &[f64]) -> Option<f64> {
    let unit = unit(sorted);
    let [median, upper] = [50, 84].map(|rank| (sorted[sorted.len() * rank / 100] / unit).asinh());
    // A hair is added, since rounding must not make the objects of an even control positive.
    let level = (median + DEVIATIONS * (upper - median) + 1e-4).sinh() * unit;
    (sorted.len() >= LEAST_NEGATIVES).then_some(level)
}

/// Tries a level between each two values. It must leave two populations whose means lie well apart
/// for their deviations, and have half as many values near it as either mean has, at most. Of such
/// levels, the one whose valley is least likely to be chance is taken.
fn between_populations(sorted: &[f64]) -> Option<f64> {
    let (count, unit) = (sorted.len(), unit(sorted));
    // Equal whole numbers are spread over their step, or each gap between them would be a valley.
    let step = f64::from(sorted.iter().all(|it| it.fract() == 0.0));
    let places = Vec::from_iter(sorted.chunk_by(f64::eq).flat_map(|equal| {
        let within = |at: usize| step * ((at as f64 + 0.5) / equal.len() as f64 - 0.5);
        (0..equal.len()).map(move |at| ((equal[0] + within(at)) / unit).asinh())
    }));
    let mut totals = vec![[0.0; 2]];
    for (at, place) in places.iter().enumerate() {
        totals.push([totals[at][0] + place, totals[at][1] + place * place]);
    }
    let moments = |start: usize, end: usize| {
        let len = (end - start) as f64;
        let [mean, square] = [0, 1].map(|it| (totals[end][it] - totals[start][it]) / len);
        (len, mean, (square - mean * mean).max(0.0))
    };
    let near = |middle: f64, reach: f64| {
        let below = |limit: f64| places.partition_point(|it| *it < limit) as f64;
        below(middle + reach) - below(middle - reach)
    };
    let judge = |split: usize| {
        let [low, high] = [moments(0, split), moments(split, count)];
        // A few values may lie close by chance, so each side is also given five of the usual spread.
        let pooled = (low.0 * low.2 + high.0 * high.2) / count as f64;
        let deviation = |(len, _, variance): (f64, f64, f64)| {
            ((len * variance + 5.0 * pooled) / (len + 5.0)).sqrt()
        };
        let (apart, level) = (high.1 - low.1, places[split - 1].midpoint(places[split]));
        let peak = near(low.1, apart / 4.0).min(near(high.1, apart / 4.0));
        let valley = 2.0 * near(level, apart / 8.0) + 1.0;
        let certainty = (peak - valley) / (peak + valley).sqrt();
        // The last few values of one population's long tail often lie together, beyond a gap.
        let widths = if certainty < 1.8 { 3.6 } else { 1.9 + low.0.min(high.0).powf(-0.5) };
        let is_apart = apart > widths * (deviation(low) + deviation(high));
        (is_apart && sorted[split] > sorted[split - 1] && 2.0 * valley <= peak)
            .then_some((certainty, level))
    };
    let least = (count / 200).max(3);
    let best = (least..=count.checked_sub(least)?).filter_map(judge);
    best.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, level)| level.sinh() * unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Populations whose logarithms are normal, each as its size, its median and that deviation.
    fn drawn(seed: u64, populations: &[(usize, f64, f64)]) -> Vec<f64> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut values = Vec::new();
        for &(size, median, deviation) in populations {
            let mut normal = || (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
            values.extend((0..size).map(|_| median * (deviation * normal()).exp()));
        }
        values.sort_by(f64::total_cmp);
        values
    }

    #[test]
    fn a_level_is_found_between_two_populations_of_any_shares() {
        for (seed, positives) in (0..60).zip([20, 500, 980].into_iter().cycle()) {
            let values = drawn(seed, &[(1000 - positives, 20.0, 0.25), (positives, 200.0, 0.3)]);
            for offset in [0.0, 1000.0, -20.0] {
                let values = Vec::from_iter(values.iter().map(|it| it + offset));
                // A large offset undoes the logarithm. That may hide the valley, but must not move it.
                let Some(level) = between_populations(&values) else {
                    assert!(offset > 0.0 && positives != 500, "seed {seed}, {offset}");
                    continue;
                };
                let found = values.iter().filter(|it| **it > level).count();
                assert!(found.abs_diff(positives) <= 5, "seed {seed}, {offset}: {found}");
            }
        }
        assert!(between_populations(&[1.5, 1.5, 1.5, 3.0, 3.0, 3.0]).is_some_and(|it| it < 3.0));
    }

    #[test]
    fn one_population_has_no_level() {
        for (seed, deviation) in (0..60).zip([0.05, 0.3, 1.0].into_iter().cycle()) {
            let values = drawn(seed, &[(1000, 8.0, deviation)]);
            assert_eq!(between_populations(&values), None, "seed {seed}");
            let whole = Vec::from_iter(values.iter().map(|it| it.round()));
            assert_eq!(between_populations(&whole), None, "seed {seed}, rounded");
        }
        for values in [&[7.0; 50][..], &[0.25; 50], &[0.0], &[1.0, 900.0]] {
            assert_eq!(between_populations(values), None);
        }
    }

    #[test]
    fn a_long_tail_seldom_passes_for_a_population() {
        let has_level = |&seed: &u64| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut values = Vec::from_iter((0..60).map(|_| 20.0 * rng.f64().powf(-0.3)));
            values.sort_by(f64::total_cmp);
            between_populations(&values).is_some()
        };
        let misjudged = (0..300).filter(has_level).count();
        assert!(misjudged <= 12, "{misjudged}");
    }

    #[test]
    fn a_few_positives_in_the_control_hardly_raise_its_level() {
        let level = above_control(&drawn(1, &[(1900, 100.0, 0.1), (100, 900.0, 0.3)])).unwrap();
        assert!((130.0..150.0).contains(&level), "{level}");
        assert!(above_control(&[0.7; 20]).is_some_and(|it| (0.7..0.71).contains(&it)));
        assert_eq!(above_control(&[0.7; 19]), None);
    }
}
