//! Conditions that users write, such as `g > 70 && g > 1.3*r`.
//!
//! The language is our own for two reasons. A colour rule is evaluated 2^24 times before the
//! first frame, which calls for whole blocks of values at once, where general evaluators take one
//! set of values per call. And a slip must be refused with its place, where they would give it a
//! meaning: a condition is never a number here, and no operator has a surprising reading.

mod block;
mod fault;
mod operation;
mod parser;
#[cfg(test)]
mod tests;
mod token;

pub(crate) use block::{BLOCK, Block, BlockEvaluator, Values};
use operation::{Instruction, TRUE};
use parser::Type;

/// A compiled condition or formula over named numbers.
#[derive(Debug, Clone)]
pub(crate) struct Expression {
    /// In postfix order, and well formed: it leaves exactly one value.
    program: Vec<Instruction>,
}

impl Expression {
    /// The error is ready to show, and takes several lines.
    pub fn compile(text: &str, names: &[&str]) -> Result<Self, String> {
        Self::giving(Type::Condition, text, names)
    }

    /// The same for a formula that gives a [number](Self::value).
    pub fn compile_number(text: &str, names: &[&str]) -> Result<Self, String> {
        Self::giving(Type::Number, text, names)
    }

    fn giving(wanted: Type, text: &str, names: &[&str]) -> Result<Self, String> {
        let program = parser::parse(text, names, wanted).map_err(|fault| fault.show(text))?;
        Ok(Self { program })
    }

    /// Whether it reads the name at this place in the `names` it was compiled with.
    pub fn uses(&self, name_index: usize) -> bool {
        self.program.contains(&Instruction::Name(name_index))
    }

    /// `values` are in the order of the names. NaN stands for a value that is not known.
    pub fn holds(&self, values: &[f64]) -> bool {
        self.value(values) == TRUE
    }

    /// As for [`holds`](Self::holds).
    pub fn value(&self, values: &[f64]) -> f64 {
        // The top of the stack is kept apart, so a well-formed program never pops an empty one.
        let (mut top, mut below) = (f64::NAN, Vec::with_capacity(self.program.len()));
        for &instruction in &self.program {
            top = match instruction {
                Instruction::Number(number) => {
                    below.push(top);
                    number
                }
                Instruction::Name(index) => {
                    below.push(top);
                    values.get(index).copied().unwrap_or(f64::NAN)
                }
                Instruction::Unary(operation) => operation.apply(top),
                Instruction::Binary(operation) => {
                    operation.apply(below.pop().expect("the parser gave two operands"), top)
                }
            };
        }
        top
    }
}
