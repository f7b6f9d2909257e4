//! How the objects of each position or well grow in number.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::LN_2;

use super::timeline::Spread;
use crate::location::{FileKind, Location, NameTime, PositionFinder, WatchedNames, file_of};
use crate::log::read::LogTable;

/// A plate of the most wells. Further positions are left out.
const MOST_CURVES: usize = 1536;
/// Beyond this many, neighbouring steps are joined.
const MOST_STEPS: usize = 200;
/// A doubling time of more than this many times the span of the data would be a guess.
const MOST_SPANS: f64 = 5.0;

/// The frames of one position or well at one time point.
#[derive(Clone, Copy)]
struct Step {
    number: Spread,
    time_s: Spread,
    objects: Spread,
}

pub(super) struct Curve {
    /// Its well, or what else tells it from other positions, and its first file.
    place: String,
    file: String,
    /// By their time point in thousandths, shifted right by `coarseness`.
    steps: BTreeMap<i64, Step>,
    coarseness: u32,
    /// Whether its steps are known to be times even without a clock.
    has_time_axis: bool,
    revisions: Spread,
}

#[derive(Default)]
pub(super) struct Growth {
    /// In the order of the log.
    curves: Vec<Curve>,
    /// The curve of each well, and of each position outside a well.
    places: HashMap<(String, Option<usize>), usize>,
    finder: PositionFinder,
    /// For each position, the number of its latest time point, and that frame's `t`.
    latest: Vec<(u64, u64)>,
    /// Whether `time_s` is by `--frame-interval`, which tells exactly which frames are of one time.
    has_interval: bool,
    pub has_more: bool,
    pub remark: Option<String>,
}

impl Growth {
    pub fn new(table: &LogTable) -> Self {
        Self {
            finder: PositionFinder::new(table.run.as_ref().and_then(WatchedNames::new)),
            has_interval: table.run.as_ref().is_some_and(|it| it.source.frame_interval.is_some()),
            ..Self::default()
        }
    }

    /// Takes the next row. If it was counted, `counts` has its objects and its revision.
    pub fn add(
        &mut self,
        source: &str,
        location: &Location,
        time_s: Option<f64>,
        counts: Option<(u64, Option<u64>)>,
    ) {
        // The planes of a stack make one curve, even where each is a file of its own.
        let mut flat = location.clone();
        flat.fields.retain(|(name, _)| !name.eq_ignore_ascii_case("z"));
        let position = self.finder.find(source, &flat);
        let time_point = self.time_point(position, location);
        let (Some((objects, revision)), name_time) = (counts, location.name_time()) else { return };
        if let (Some(text), None) = (location.time_text(), name_time) {
            let expected = NameTime::EXPECTED;
            self.remark
                .get_or_insert(format!("growth leaves out `{text}`, which is no time: {expected}"));
            return;
        }
        let of_name = name_time.filter(|_| location.file == FileKind::Still);
        let number = of_name.map_or(time_point as f64, |it| it.value);
        let key = time_s.filter(|_| self.has_interval).unwrap_or(number);
        let time_s = time_s.or(of_name.filter(|it| it.is_seconds).map(|it| it.value));
        let Some(curve) = self.curve_of(position, source, &flat) else { return };
        curve.has_time_axis |= name_time.is_some() || location.axes.is_some_and(|it| it.t > 0);
        curve.revisions.add(revision.map(|it| it as f64));
        let [number, time_s, objects] =
            [Some(number), time_s, Some(objects as f64)].map(Spread::of);
        curve.add((key * 1000.0).round() as i64, Step { number, time_s, objects });
    }

    /// Counts a position's time points, through all of its files. The planes of a stack share one.
    fn time_point(&mut self, position: usize, location: &Location) -> u64 {
        let (t, z) = location.axes.map_or((0, 0), |it| (it.t, it.z));
        if position == self.latest.len() {
            self.latest.push((t, t));
            return t;
        }
        let (number, before) = &mut self.latest[position];
        *number = number.saturating_add(if t > *before { t - *before } else { u64::from(z == 0) });
        *before = t;
        *number
    }

    /// The sites of a well make one curve.
    fn curve_of(
        &mut self,
        position: usize,
        source: &str,
        location: &Location,
    ) -> Option<&mut Curve> {
        let (label, plate) =
            (&location.label, location.plate.iter().map(|it| format!("plate {it}")));
        let parts = match &label.well {
            Some(well) => Vec::from_iter(plate.chain([well.to_string()])),
            None => {
                let series = location.axes.map(|it| format!("series {}", it.series));
                let fields =
                    location.position_fields().map(|(name, value)| format!("{name} {value}"));
                plate
                    .chain(series)
                    .chain(fields)
                    .chain(label.name.as_deref().map(String::from))
                    .collect()
            }
        };
        let key = (parts.join(", "), label.well.is_none().then_some(position));
        if !self.places.contains_key(&key) {
            if self.curves.len() == MOST_CURVES {
                self.has_more = true;
                return None;
            }
            self.places.insert(key.clone(), self.curves.len());
            self.curves.push(Curve {
                place: key.0.clone(),
                file: file_of(source).to_owned(),
                steps: BTreeMap::new(),
                coarseness: 0,
                has_time_axis: false,
                revisions: Spread::NONE,
            });
        }
        Some(&mut self.curves[self.places[&key]])
    }

    /// Those that were counted at more than one time, with their names.
    pub fn curves(&self) -> Vec<(String, &Curve)> {
        let is_time_lapse = |it: &&Curve| it.steps.len() > 1 && (it.has_time_axis || it.is_timed());
        let curves = Vec::from_iter(self.curves.iter().filter(is_time_lapse));
        let name = |curve: &Curve| match curves.iter().filter(|it| it.place == curve.place).count()
        {
            1 => curve.place.clone(),
            _ if curves.iter().all(|it| it.place == curve.place) => curve.file.clone(),
            _ => format!("{}, {}", curve.file, curve.place),
        };
        curves.iter().map(|curve| (name(curve), *curve)).collect()
    }
}

impl Curve {
    fn add(&mut self, key: i64, step: Step) {
        self.insert(key >> self.coarseness, step);
        while self.steps.len() > MOST_STEPS {
            self.coarseness += 1;
            std::mem::take(&mut self.steps)
                .into_iter()
                .for_each(|(key, step)| self.insert(key >> 1, step));
        }
    }

    fn insert(&mut self, key: i64, step: Step) {
        let join = |own: &mut Step| {
            own.number.merge(&step.number);
            own.time_s.merge(&step.time_s);
            own.objects.merge(&step.objects);
        };
        self.steps.entry(key).and_modify(join).or_insert(step);
    }

    /// Whether every step has a time, and each begins later than the one before.
    pub fn is_timed(&self) -> bool {
        let times = || self.steps.values().map(|step| step.time_s);
        times().all(|it| it.count > 0) && times().is_sorted_by(|a, b| a.least < b.least)
    }

    /// Whether the settings changed on the way, so that its counts cannot be compared.
    pub fn was_revised(&self) -> bool {
        self.revisions.least < self.revisions.most
    }

    /// Each step's seconds or number, and the mean of its frames' objects.
    pub fn points(&self, in_seconds: bool) -> Vec<(f64, f64)> {
        let place = |step: &Step| if in_seconds { step.time_s.mean() } else { step.number.mean() };
        self.steps.values().filter_map(|step| place(step).zip(step.objects.mean())).collect()
    }
}

/// From the straight line that fits the logarithms of the counts best. It is negative for a halving.
/// `None` unless the change stands clear of the scatter, is of three objects at least, and is large
/// enough to tell how long a doubling takes.
pub(super) fn doubling_time(points: &[(f64, f64)]) -> Option<f64> {
    let logarithms =
        Vec::from_iter(points.iter().filter(|it| it.1 > 0.0).map(|&(x, y)| (x, y.ln())));
    let sum =
        |term: &dyn Fn(f64, f64) -> f64| logarithms.iter().map(|&(x, y)| term(x, y)).sum::<f64>();
    let (span, count) = (logarithms.last()?.0 - logarithms[0].0, logarithms.len() as f64);
    let (mean_x, mean_y) = (sum(&|x, _| x) / count, sum(&|_, y| y) / count);
    let across = sum(&|x, _| (x - mean_x).powi(2));
    let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / across;
    let scatter = sum(&|x, y| (y - mean_y - slope * (x - mean_x)).powi(2));
    // Two points show no scatter, so that of counting at random stands in.
    let variance = if count > 2.0 { scatter / (count - 2.0) } else { (-mean_y).exp() };
    let least_errors = if count > 2.0 { 3.0 + 4.0 / (count - 2.0).powi(2) } else { 3.0 };
    let change = 2.0 * mean_y.exp() * (slope * span / 2.0).sinh().abs();
    let is_clear = slope.abs() > least_errors * (variance / across).sqrt() && change > 2.9;
    Some(LN_2 / slope).filter(|time| is_clear && time.abs() <= MOST_SPANS * span)
}
