//! Pixel rules written as expressions, evaluated once for every possible pixel.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::{ColorTable, Select};
use crate::error::{Error, Result};
use crate::expression::{BLOCK, Block, BlockEvaluator, Expression, Values};
use crate::frame::Sample;
use crate::workers::in_parallel;

const NAMES: [&str; 8] = ["r", "g", "b", "h", "s", "v", "luma", "value"];
const HUE: usize = 3;
const SATURATION: usize = 4;
const BRIGHTNESS: usize = 5;
const LUMA: usize = 6;
/// The names before this one are those of a colour.
const VALUE: usize = 7;

const BLOCK_WORDS: usize = BLOCK / 64;
const _: () = assert!(BLOCK == 256, "a block is all the blues of one red and green");

/// A condition on a pixel's colour, or on its value in one channel.
#[derive(Debug, Clone)]
pub(crate) struct Formula {
    text: String,
    expression: Expression,
}

impl Formula {
    pub fn compile(text: &str) -> Result<Self> {
        let expression = Expression::compile(text, &NAMES).map_err(Error::settings)?;
        let color_name = (0..VALUE).find(|&name| expression.uses(name));
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        match (color_name, expression.uses(VALUE)) {
            (Some(name), true) => Err(Error::settings(format!(
                "`{text}` reads both `{}`, which belongs to a colour, and `value`, which is one \
                 channel: use one kind of name",
                NAMES[name]
            ))),
            (None, false) => Err(Error::settings(format!(
                "`{text}` does not depend on the pixel: use one of {}",
                NAMES.join(", ")
            ))),
            _ => Ok(Self { text, expression }),
        }
    }

    /// Whether it needs [`color_table`](Self::color_table), or else
    /// [`value_table`](Self::value_table).
    pub fn reads_colors(&self) -> bool {
        !self.expression.uses(VALUE)
    }

    /// The colours for which it holds.
    pub fn color_table(&self) -> ColorTable {
        let mut words = vec![0; (1 << 24) / 64];
        let fill_red = |(red, words): (usize, &mut [u64])| {
            let mut evaluator = BlockEvaluator::new(&self.expression);
            let mut blues = Blues::new(&self.expression);
            for (green, words) in words.as_chunks_mut().0.iter_mut().enumerate() {
                *words = evaluator.holds(&blues.values(red as f64, green as f64));
            }
        };
        in_parallel(|| words.par_chunks_mut(256 * BLOCK_WORDS).enumerate().for_each(fill_red));
        ColorTable::from_words(words)
    }

    /// 2^16 bits: bit k says whether it holds for key k of this 8- or 16-bit type. The bits beyond
    /// the type's keys are clear.
    pub fn value_table(&self, sample: Sample) -> Arc<[u64]> {
        let mut words = vec![0; (1 << 16) / 64];
        let mut evaluator = BlockEvaluator::new(&self.expression);
        for (first, words) in sample.keys().step_by(BLOCK).zip(words.as_chunks_mut().0) {
            let block = std::array::from_fn(|offset| sample.value(first + offset as u32));
            let mut values = [Values::Same(f64::NAN); NAMES.len()];
            values[VALUE] = Values::Each(&block);
            *words = evaluator.holds(&values);
        }
        words.into()
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The 256 colours that share a red and a green, under those names that a rule reads.
struct Blues {
    is_used: [bool; NAMES.len()],
    blue: Block,
    hue: Block,
    saturation: Block,
    brightness: Block,
    luma: Block,
}

impl Blues {
    fn new(expression: &Expression) -> Self {
        Self {
            is_used: std::array::from_fn(|name| expression.uses(name)),
            blue: std::array::from_fn(|blue| blue as f64),
            hue: [0.0; BLOCK],
            saturation: [0.0; BLOCK],
            brightness: [0.0; BLOCK],
            luma: [0.0; BLOCK],
        }
    }

    /// In the order of [`NAMES`].
    fn values(&mut self, red: f64, green: f64) -> [Values<'_>; NAMES.len()] {
        let Self { is_used, blue, .. } = self;
        if is_used[HUE] {
            derive(&mut self.hue, blue, |blue| hue(red, green, blue));
        }
        if is_used[SATURATION] {
            derive(&mut self.saturation, blue, |blue| saturation(red, green, blue));
        }
        if is_used[BRIGHTNESS] {
            derive(&mut self.brightness, blue, |blue| red.max(green).max(blue) / 255.0);
        }
        if is_used[LUMA] {
            for (blue, luma) in (0..).zip(&mut self.luma) {
                *luma = Select::luma([red as u32, green as u32, blue]).into();
            }
        }
        [
            Values::Same(red),
            Values::Same(green),
            Values::Each(&self.blue),
            Values::Each(&self.hue),
            Values::Each(&self.saturation),
            Values::Each(&self.brightness),
            Values::Each(&self.luma),
            Values::Same(f64::NAN),
        ]
    }
}

#[inline(always)]
fn derive(block: &mut Block, blues: &Block, of_blue: impl Fn(f64) -> f64) {
    for (value, &blue) in block.iter_mut().zip(blues) {
        *value = of_blue(blue);
    }
}

/// In degrees. Whole numbers are divided once, so a hue of exactly 90 is not more than 90.
#[inline(always)]
fn hue(red: f64, green: f64, blue: f64) -> f64 {
    let greatest = red.max(green).max(blue);
    let range = greatest - red.min(green).min(blue);
    let sixths = if greatest == red {
        green - blue + if green < blue { 6.0 * range } else { 0.0 }
    } else if greatest == green {
        blue - red + 2.0 * range
    } else {
        red - green + 4.0 * range
    };
    60.0 * sixths / range.max(1.0)
}

#[inline(always)]
fn saturation(red: f64, green: f64, blue: f64) -> f64 {
    let greatest = red.max(green).max(blue);
    (greatest - red.min(green).min(blue)) / greatest.max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    /// The counts are NumPy's, in float64, with the formulas of `docs/rules.md`.
    #[test]
    fn rules_set_as_many_colours_as_in_numpy() {
        for (rule, count) in [
            ("g > 70 && g > 1.3*r", 5_960_192),
            ("h > 90 && h < 150 && s > 0.4", 2_340_250),
            ("(h < 20 || h >= 340) && v >= 0.2 && !(s <= 0.5)", 1_387_051),
            ("luma > 100 && luma != 128 || r == b", 11_311_970),
            ("abs(r - g) < min(b, 40) && max(r, g, b) > 99", 3_888_300),
            ("sqrt(r*g) > pow(b, 1.1) + 0.3", 4_782_635),
            ("exp(-g/100) < log(b + 1.5)/9", 12_102_400),
            ("sinh(r/90) + tanh(s) > cosh(b/80) + asinh(g/7)/3", 5_272_800),
            ("!((g - r)/(g - b) > 2)", 13_997_056),
        ] {
            let formula = Formula::compile(rule).unwrap();
            assert!(formula.reads_colors());
            assert_eq!(formula.color_table().color_count(), count, "{rule}");
        }
    }

    #[test]
    fn each_colour_has_its_own_bit() {
        let table = Formula::compile("r == 1 && g == 200 && b == 67").unwrap().color_table();
        assert_eq!(table.bounds(), [[1, 1], [200, 200], [67, 67]]);
    }

    #[test]
    fn hue_and_saturation_are_those_of_colorsys() {
        for ([red, green, blue], turns, expected_saturation) in [
            ([20.0, 200.0, 40.0], 0.351_851_851_851_851_86, 0.9),
            ([200.0, 20.0, 30.0], 0.990_740_740_740_740_7, 0.9),
            ([10.0, 30.0, 250.0], 0.652_777_777_777_777_8, 0.96),
            ([77.0; 3], 0.0, 0.0),
            ([0.0; 3], 0.0, 0.0),
        ] {
            assert!((hue(red, green, blue) - 360.0 * turns).abs() < 1e-12);
            assert_eq!(saturation(red, green, blue), expected_saturation);
        }
    }

    #[test]
    fn value_tables_are_indexed_by_key() {
        let keys = |rule: &str, sample| -> Vec<usize> {
            let formula = Formula::compile(rule).unwrap();
            assert!(!formula.reads_colors());
            let table = formula.value_table(sample);
            assert_eq!(table.len(), 1024);
            (0..1 << 16).filter(|key| table[key / 64] >> (key % 64) & 1 == 1).collect()
        };
        assert_eq!(keys("value > 253", Sample::U8), [254, 255]);
        assert_eq!(keys("value == -1", Sample::I8), [127]);
        assert_eq!(keys("value > 65534", Sample::U16), [65_535]);
        assert_eq!(keys("abs(value) == 300", Sample::I16), [32_468, 33_068]);
        for (sample, count) in [(Sample::U8, 0), (Sample::U16, 64_633), (Sample::I16, 63_731)] {
            assert_eq!(keys("cosh(value/512) > 3", sample).len(), count, "NumPy's, for {sample}");
        }
    }

    #[test]
    fn a_rule_reads_one_kind_of_name() {
        for (rule, cause) in [
            ("value > 3 && luma > 3", "both `luma`"),
            ("2 > 1", "does not depend on the pixel"),
            ("green > 70", "did you mean `g`"),
            ("valeu > 70", "did you mean `value`"),
        ] {
            let error = Formula::compile(rule).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Settings);
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
