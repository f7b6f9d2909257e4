//! `fluocount summarize`: a row for each group of a log's frames, such as each condition of a plate.

mod count_log;
mod groups;
mod keys;
mod plate_map;
mod positive;
mod statistics;
mod values;

use std::fmt;
use std::path::PathBuf;

use groups::{Group, Groups};
use plate_map::condition_key;
use positive::Levels;
use statistics::{Moments, z_prime};
use unicode_normalization::UnicodeNormalization;

use super::well::Well;
use crate::error::{Error, Result};
use crate::location::NO_TOTAL_OF_PLANES;
use crate::log::{Cell, Meaning, write_csv_row};

/// A whole plate of 96 is still named well by well.
const MOST_NAMED_WELLS: usize = 96;

pub(crate) struct Request {
    pub log: PathBuf,
    /// For an object log, in place of the one that its run file leads to.
    pub count_log: Option<PathBuf>,
    pub by: Vec<String>,
    pub plate_map: Option<PathBuf>,
    /// Each as `NAME=FORMULA`.
    pub values: Vec<String>,
    pub skips_doubted: bool,
    pub controls: Option<[String; 2]>,
    /// The column or formula that tells positive objects, and the control that sets its level.
    pub positive: Option<String>,
    pub negative: Option<String>,
}

pub(crate) struct GroupTable {
    pub csv: String,
    pub remarks: Vec<String>,
}

/// A name without what people type differently: letter case, spaces or underscores, a full stop at
/// its end, and which of the alike characters they took, as for µ.
fn folded(name: &str) -> String {
    let plain = String::from_iter(name.nfkc()).to_lowercase();
    Vec::from_iter(plain.split_whitespace()).join("_").trim_end_matches('.').to_owned()
}

/// Whether two texts name the same well, or the same condition.
fn are_alike(one: &str, other: &str) -> bool {
    WellName::of(one) == WellName::of(other) || condition_key(one) == condition_key(other)
}

/// The plate, if the log has such a column, and the well. A log without wells has one with no name.
type WellKey = (Option<String>, WellName);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum WellName {
    Place(Well),
    /// Such as a dish's.
    Other(String),
}

impl WellName {
    fn of(text: &str) -> Self {
        Well::parse(text).map_or_else(|| Self::Other(folded(text)), Self::Place)
    }
}

impl fmt::Display for WellName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Place(well) => well.fmt(f),
            Self::Other(name) if name.is_empty() => f.write_str("(no name)"),
            Self::Other(name) => name.escape_debug().fmt(f),
        }
    }
}

/// `None` if there are none.
fn some_of<'a>(wells: impl IntoIterator<Item = &'a WellKey>) -> Option<String> {
    let name = |(plate, well): &WellKey| {
        plate.as_ref().map_or(well.to_string(), |it| format!("{} {well}", it.escape_debug()))
    };
    let mut names = Vec::from_iter(wells.into_iter().map(name));
    if let Some(more @ 1..) = names.len().checked_sub(MOST_NAMED_WELLS) {
        names.splice(MOST_NAMED_WELLS.., [format!("and {more} more")]);
    }
    (!names.is_empty()).then(|| names.join(", "))
}

pub(crate) fn summarize(request: &Request) -> Result<GroupTable> {
    let mut remarks = Vec::new();
    let mut all = Groups::read(request, &mut remarks)?;
    let levels = request.positive.as_ref().map(|_| Levels::find(&mut all, request, &mut remarks));
    let levels = levels.transpose()?;
    for (at, value) in all.values.iter().enumerate() {
        let wells = all.groups.iter().flat_map(|group| &group.wells);
        let lacking = some_of(
            wells
                .filter(|(_, it)| value.of(&it.sums[at], it.rows == 0).is_none())
                .map(|(well, _)| well),
        );
        let name = &value.name;
        remarks.extend(lacking.map(|it| {
            format!("`{name}` divides by 0 or lacks a number, and is left out, in the wells {it}")
        }));
    }
    let has_planes = all.groups.iter().any(|group| group.planes.are_several);
    remarks.extend(has_planes.then(|| NO_TOTAL_OF_PLANES.into()));
    let doubted: u64 = all.groups.iter().map(|group| group.doubted).sum();
    if doubted > 0 && !request.skips_doubted {
        remarks.push(format!(
            "doubted frames are in the figures ({doubted}): --skip-doubted leaves them out"
        ));
    }
    let z_primes = request
        .controls
        .as_ref()
        .map(|controls| all.z_primes(controls, &mut remarks))
        .transpose()?;
    let z_primes = z_primes.unwrap_or_default();

    let (mut header, mut csv) = (all.header(!z_primes.is_empty()), Vec::new());
    header
        .extend(levels.iter().flat_map(|_| ["positive_percent", "positive_level"].map(Into::into)));
    if let Some(twice) = header.iter().enumerate().find(|(at, name)| header[..*at].contains(name)) {
        return Err(Error::settings(format!(
            "two columns of the table would be called `{}`",
            twice.1
        )));
    }
    write_csv_row(header.iter().map(|name| Cell::Text(name)), &mut csv);
    for group in &all.groups {
        let positives = levels.iter().map(|it| it.of(group)).flat_map(|[percent, level]| {
            [Cell::measured(percent), level.map_or(Cell::Empty, Cell::Exact)]
        });
        write_csv_row(all.cells(group, &z_primes).chain(positives), &mut csv);
    }
    Ok(GroupTable { csv: String::from_utf8_lossy(&csv).into_owned(), remarks })
}

impl Groups {
    /// The count columns and values that the table shows, and whether a sum of each means anything.
    fn figured(&self) -> impl Iterator<Item = (String, bool)> {
        let counts =
            self.counts.iter().map(|it| (it.name(), it.definition.meaning != Meaning::Density));
        let values = self.values.iter().filter(|it| !it.is_implied);
        counts.chain(values.map(|it| (it.name.clone(), it.is_a_total())))
    }

    fn header(&self, has_z_primes: bool) -> Vec<String> {
        let tallies = if self.is_of_objects {
            &["objects"][..]
        } else {
            &["frames", "counted", "doubted", "not_ok"]
        };
        let tallies =
            tallies.iter().chain(self.has_wells.then_some(&"wells")).map(|it| it.to_string());
        let figures = self.figured().flat_map(|(name, has_sum)| {
            let figures = ["sum", "mean", "sd"].into_iter().skip(usize::from(!has_sum));
            figures.map(move |it| format!("{name}_{it}"))
        });
        let z_primes =
            self.values.iter().filter(|_| has_z_primes).map(|it| format!("{}_z_prime", it.name));
        self.by.iter().cloned().chain(tallies).chain(figures).chain(z_primes).collect()
    }

    fn cells<'a>(
        &'a self,
        group: &'a Group,
        z_primes: &'a [Option<f64>],
    ) -> impl Iterator<Item = Cell<'a>> {
        let has_planes = group.planes.are_several;
        let rows = (!(self.is_of_objects && has_planes)).then_some(group.rows);
        let tallies = [rows, Some(group.counted), Some(group.doubted), Some(group.not_ok)];
        let tallies = tallies.into_iter().take(if self.is_of_objects { 1 } else { 4 });
        let tallies = tallies.chain(self.has_wells.then_some(Some(group.wells.len() as u64)));
        let tallies = tallies.map(|it| it.map_or(Cell::Empty, Cell::Whole));
        let shown = (0..self.values.len()).filter(|&at| !self.values[at].is_implied);
        let adds_up = self
            .counts
            .iter()
            .map(move |it| !has_planes || it.definition.meaning == Meaning::Count);
        let of_values = shown.map(|at| (self.of_wells(group, at).collect::<Moments>(), true));
        let moments = group.counts.iter().copied().zip(adds_up).chain(of_values);
        let figures = moments.zip(self.figured()).flat_map(|((it, adds_up), (_, has_sum))| {
            let figures = [it.sum().filter(|_| adds_up), it.mean(), it.deviation()];
            figures.into_iter().skip(usize::from(!has_sum))
        });
        let number = |value: Option<f64>| {
            value.filter(|it| it.fract() == 0.0).map_or(Cell::measured(value), Cell::Exact)
        };
        let names = group.cells.iter().map(|cell| Cell::Text(cell));
        names.chain(tallies).chain(figures.chain(z_primes.iter().copied()).map(number))
    }

    /// A value in each of a group's wells that has it.
    fn of_wells<'a>(&'a self, group: &'a Group, value: usize) -> impl Iterator<Item = f64> {
        let formula = &self.values[value];
        let is_sound =
            move |sums: &[f64]| !(group.planes.are_several && formula.is_total_of_objects(sums));
        let wells = group.wells.values().filter(move |it| is_sound(&it.sums[value]));
        wells.filter_map(move |it| formula.of(&it.sums[value], it.rows == 0))
    }

    /// For each value.
    fn z_primes(
        &self,
        controls: &[String; 2],
        remarks: &mut Vec<String>,
    ) -> Result<Vec<Option<f64>>> {
        let groups_of = |control: &String| {
            let is_it = |group: &&Group| group.cells.iter().any(|cell| are_alike(cell, control));
            let groups = Vec::from_iter(self.groups.iter().filter(is_it));
            if groups.iter().map(|group| group.wells.len()).sum::<usize>() >= 2 {
                return Ok(groups);
            }
            let names = Vec::from_iter(
                self.groups.iter().take(MOST_NAMED_WELLS).map(|it| it.cells.join(" ")),
            );
            Err(Error::settings(match groups.is_empty() {
                true => format!(
                    "--controls: no group is called `{control}`; --by gives {}",
                    names.join(", ")
                ),
                false => format!("--controls: Z′ needs two wells or more of `{control}`"),
            }))
        };
        let groups = [groups_of(&controls[0])?, groups_of(&controls[1])?];
        let z_prime_of = |(at, value): (usize, &values::Value)| {
            let z = z_prime(
                groups
                    .each_ref()
                    .map(|it| it.iter().flat_map(|group| self.of_wells(group, at)).collect()),
            );
            remarks.push(match z {
                Some(z) => format!(
                    "Z′ of {} between {} and {}: {z:.3}",
                    value.name, controls[0], controls[1]
                ),
                None => format!(
                    "{} has no Z′: the controls have the same mean, or too few wells with it",
                    value.name
                ),
            });
            z
        };
        Ok(self.values.iter().enumerate().map(z_prime_of).collect())
    }
}
