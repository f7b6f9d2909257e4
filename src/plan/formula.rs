//! Pixel rules written as expressions, evaluated once for every possible pixel.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::{ColorTable, Select};
use crate::error::{Error, Result};
use crate::expression::{BLOCK, Block, BlockEvaluator, Expression, Values};
use crate::frame::Sample;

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
        words.par_chunks_mut(256 * BLOCK_WORDS).enumerate().for_each(|(red, words)| {
            let mut evaluator = BlockEvaluator::new(&self.expression);
            let mut blues = Blues::new(&self.expression);
            for (green, words) in words.as_chunks_mut().0.iter_mut().enumerate() {
                *words = evaluator.holds(&blues.values(red as f64, green as f64));
            }
        });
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
