//! How the objects of each position or well grow in number.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::LN_2;

use super::columns::field_columns;
use super::table::LogTable;
use super::timeline::Spread;
use crate::error::Result;

/// A plate of the most wells. Further positions are left out.
const MOST_CURVES: usize = 1536;
/// Beyond this many, neighbouring steps are joined.
const MOST_STEPS: usize = 200;

/// The frames of one position or well at one step in time.
#[derive(Clone, Copy)]
struct Step {
    number: Spread,
    time_s: Spread,
    objects: Spread,
}

pub(super) struct Curve {
    pub name: String,
    /// By their number, shifted right by `coarseness`.
    steps: BTreeMap<u64, Step>,
    coarseness: u32,
}

#[derive(Default)]
pub(super) struct Growth {
    /// In the order of the log.
    curves: Vec<Curve>,
    places: HashMap<String, usize>,
    pub has_more: bool,
    /// The columns that name a curve, and those that may give a frame's step, the likeliest first.
    name_columns: Vec<usize>,
    step_columns: Vec<usize>,
    objects_at: Option<usize>,
}

impl Growth {
    /// The sites of a well make one curve.
    pub fn new(table: &LogTable) -> Result<Self> {
        let find = |names: &[&str]| {
            let places = names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>();
            places.map(|places| Vec::from_iter(places.into_iter().flatten()))
        };
        let (step_columns, depth) = (find(&["time", "t"])?, find(&["z"])?);
        let mut name_columns = find(&["plate", "well"])?;
        if table.column("well")?.is_none() {
            let others =
                field_columns(table).filter(|at| !step_columns.contains(at) && !depth.contains(at));
            name_columns = Vec::from_iter(others.chain(find(&["series", "site", "series_name"])?));
            name_columns.sort_unstable();
            name_columns.dedup();
        }
        Ok(Self {
            name_columns,
            step_columns,
            objects_at: table.column("objects")?,
            ..Self::default()
        })
    }

    /// Takes the table's row, which was counted.
    pub fn add(&mut self, table: &LogTable, time_s: Option<f64>) -> Result<()> {
        let digits =
            |at: &usize| table.text(*at).replace(|it: char| !it.is_ascii_digit(), "").parse().ok();
        let Some((number, objects_at)) =
            self.step_columns.iter().find_map(digits).zip(self.objects_at)
        else {
            return Ok(());
        };
        let Some(objects) = table.whole(objects_at)? else { return Ok(()) };
        let parts = self.name_columns.iter().map(|&at| (&*table.names()[at], table.text(at)));
        let parts =
            parts.filter(|(_, value)| !value.is_empty()).map(|(column, value)| match column {
                "well" | "series_name" => value,
                _ => format!("{column} {value}"),
            });
        let name = Vec::from_iter(parts).join(", ");
        if !self.places.contains_key(&name) {
            if self.curves.len() == MOST_CURVES {
                self.has_more = true;
                return Ok(());
            }
            self.places.insert(name.clone(), self.curves.len());
            self.curves.push(Curve { name: name.clone(), steps: BTreeMap::new(), coarseness: 0 });
        }
        self.curves[self.places[&name]].add(number, time_s, objects);
        Ok(())
    }

    /// Those that were counted at more than one time.
    pub fn curves(&self) -> Vec<&Curve> {
        self.curves.iter().filter(|curve| curve.steps.len() > 1).collect()
    }
}

impl Curve {
    fn add(&mut self, number: u64, time_s: Option<f64>, objects: u64) {
        let spread = |value| {
            let mut spread = Spread::NONE;
            spread.add(value);
            spread
        };
        let [number_f, time_s, objects] =
            [Some(number as f64), time_s, Some(objects as f64)].map(spread);
        self.insert(number >> self.coarseness, Step { number: number_f, time_s, objects });
        while self.steps.len() > MOST_STEPS {
            self.coarseness += 1;
            std::mem::take(&mut self.steps)
                .into_iter()
                .for_each(|(key, step)| self.insert(key >> 1, step));
        }
    }

    fn insert(&mut self, key: u64, step: Step) {
        let join = |own: &mut Step| {
            own.number.merge(&step.number);
            own.time_s.merge(&step.time_s);
            own.objects.merge(&step.objects);
        };
        self.steps.entry(key).and_modify(join).or_insert(step);
    }

    /// Whether every step has a time, and each is later than the one before.
    pub fn is_timed(&self) -> bool {
        let times = Vec::from_iter(self.steps.values().map(|step| step.time_s.mean()));
        times[0].is_some() && times.is_sorted_by(|a, b| a < b)
    }

    /// Each step's seconds or number, and the mean of its frames' objects.
    pub fn points(&self, in_seconds: bool) -> Vec<(f64, f64)> {
        let place = |step: &Step| if in_seconds { step.time_s.mean() } else { step.number.mean() };
        self.steps.values().filter_map(|step| place(step).zip(step.objects.mean())).collect()
    }
}

/// From the straight line that fits the logarithms of the counts best. It is negative for a halving,
/// and `None` where the counts do not change, or fewer than two are above 0.
pub(super) fn doubling_time(points: &[(f64, f64)]) -> Option<f64> {
    let logarithms =
        Vec::from_iter(points.iter().filter(|it| it.1 > 0.0).map(|&(x, y)| (x, y.ln())));
    let (first, count) = (logarithms.first()?.1, logarithms.len() as f64);
    let mean_x = logarithms.iter().map(|(x, _)| x).sum::<f64>() / count;
    let across: f64 = logarithms.iter().map(|(x, _)| (x - mean_x).powi(2)).sum();
    let along: f64 = logarithms.iter().map(|(x, y)| (x - mean_x) * (y - first)).sum();
    Some(LN_2 * across / along).filter(|time| time.is_finite())
}
