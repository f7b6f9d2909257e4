//! `--value`: a formula over the sums of a well's rows.

use super::{Request, folded};
use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::log::Meaning;
use crate::log::read::{CountedColumn, LogTable};

pub(super) struct Value {
    pub name: String,
    /// Whether it stands in for a count column, only to give that a Z′.
    pub is_implied: bool,
    formula: Expression,
    /// How many names it could use. The last is the number of rows.
    names: usize,
    /// The places of the columns that it does use.
    used: Vec<usize>,
    /// Whether it uses a number of objects.
    counts_objects: bool,
}

/// What a formula may use: a log's columns, and then the number of its rows.
fn names(columns: &[String], rows: &str) -> Vec<String> {
    columns.iter().map(|it| it.replace(' ', "_")).chain([rows.to_owned()]).collect()
}

impl Value {
    pub fn all(
        request: &Request,
        columns: &[String],
        counts: &[CountedColumn],
        is_of_objects: bool,
    ) -> Result<Vec<Self>> {
        let rows = if is_of_objects { "objects" } else { "frames" };
        let names = names(columns, rows);
        let mut values = Vec::<Self>::new();
        for text in &request.values {
            let value =
                Self::new(text, &names).map_err(|why| Error::settings(why).about("--value"))?;
            if values.iter().any(|it| folded(&it.name) == folded(&value.name)) {
                return Err(Error::settings(format!("--value: two are called `{}`", value.name)));
            }
            values.push(value);
        }
        if values.is_empty() && request.controls.is_some() {
            let formula = if is_of_objects { "objects=objects" } else { "objects=objects/frames" };
            values.push(Self {
                is_implied: true,
                ..Self::new(formula, &names).map_err(Error::settings)?
            });
        }
        let of_objects = counts.iter().filter(|it| it.definition.meaning != Meaning::Count);
        let places = Vec::from_iter(
            of_objects.map(|it| it.index).chain(is_of_objects.then_some(columns.len())),
        );
        for value in &mut values {
            value.counts_objects = places.iter().any(|&at| value.formula.uses(at));
        }
        Ok(values)
    }

    /// The formula of `--positive`, which is worked out for each object alone.
    pub fn of_objects(formula: &str, columns: &[String]) -> Result<Self> {
        Self::new(&format!("positive={formula}"), &names(columns, "objects"))
            .map_err(|why| Error::settings(why).about("--positive"))
    }

    fn new(text: &str, names: &[String]) -> Result<Self, String> {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "_- %".contains(it))
        };
        let Some((name, formula)) = text.split_once('=').filter(|(name, _)| is_name(name.trim()))
        else {
            return Err(format!(
                "expected NAME=FORMULA, such as viability=objects_live/objects_nuclei, not `{text}`"
            ));
        };
        let compile = |text: &str, names: &[String]| {
            Expression::compile_number(text, &Vec::from_iter(names.iter().map(String::as_str)))
        };
        // Letter case counts only where it has to, as between the classes `a` and `A`.
        let in_any_case =
            || compile(&formula.to_lowercase(), &Vec::from_iter(names.iter().map(|it| folded(it))));
        let formula = compile(formula, names).or_else(|why| in_any_case().map_err(|_| why))?;
        let used = (0..names.len() - 1).filter(|&at| formula.uses(at)).collect();
        Ok(Self {
            name: name.trim().to_owned(),
            is_implied: false,
            formula,
            names: names.len(),
            used,
            counts_objects: false,
        })
    }

    /// A sum for each column that it uses, and then the number of rows.
    pub fn no_sums(&self) -> Vec<f64> {
        vec![0.0; self.used.len() + 1]
    }

    /// A row that lacks one of its numbers adds none. `numbers` is scratch memory.
    pub fn add_row(
        &self,
        table: &LogTable,
        sums: &mut [f64],
        numbers: &mut Vec<f64>,
    ) -> Result<()> {
        numbers.clear();
        for &at in &self.used {
            numbers.extend(table.decimal(at)?);
        }
        if numbers.len() == self.used.len() {
            sums.iter_mut()
                .zip(numbers.iter().chain([&1.0]))
                .for_each(|(sum, number)| *sum += number);
        }
        Ok(())
    }

    /// Whether the wells' values add up, as a ratio's or a mean's do not. It is tried on any numbers.
    pub fn is_a_total(&self) -> bool {
        let of = |times: f64| {
            let sums = (0..=self.used.len()).map(|at| times * (at as f64 + 2.0).sqrt());
            self.of(&Vec::from_iter(sums), false)
        };
        of(2.0).is_some_and(|double| Some(double / 2.0) == of(1.0))
    }

    /// Whether it adds up objects: unlike a mean or a ratio, it changes if every row comes twice.
    pub fn is_total_of_objects(&self, sums: &[f64]) -> bool {
        let doubled = Vec::from_iter(sums.iter().map(|sum| 2.0 * sum));
        self.counts_objects && self.of(&doubled, false) != self.of(sums, false)
    }

    /// `None` where it divides by 0, and where the well has rows but none has the numbers.
    pub fn of(&self, sums: &[f64], is_empty: bool) -> Option<f64> {
        let mut numbers = vec![f64::NAN; self.names];
        self.used
            .iter()
            .chain([&(self.names - 1)])
            .zip(sums)
            .for_each(|(&at, sum)| numbers[at] = *sum);
        Some(self.formula.value(&numbers))
            .filter(|it| it.is_finite() && (is_empty || sums[self.used.len()] > 0.0))
    }
}
