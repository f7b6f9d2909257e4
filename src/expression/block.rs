//! Evaluating an expression for many values at once.

use super::Expression;
use super::operation::{Binary, Instruction, TRUE, Unary};

/// Long enough to hide the cost of interpreting, short enough to stay in the first-level cache.
pub(crate) const BLOCK: usize = 256;

pub(crate) type Block = [f64; BLOCK];

/// What a name stands for throughout a block.
#[derive(Clone, Copy)]
pub(crate) enum Values<'a> {
    Same(f64),
    Each(&'a Block),
}

/// Gives the same answers as [`Expression::holds`]. It keeps its working memory between blocks.
pub(crate) struct BlockEvaluator<'a> {
    program: &'a [Instruction],
    stack: Vec<BlockOperand>,
}

struct BlockOperand {
    /// The value, if it is the same throughout the block. It is then computed only once.
    same: Option<f64>,
    each: Block,
}

impl<'a> BlockEvaluator<'a> {
    pub fn new(expression: &'a Expression) -> Self {
        Self { program: &expression.program, stack: Vec::new() }
    }

    /// A bit for each place in the block. `values` are in the order of the names.
    pub fn holds(&mut self, values: &[Values<'_>]) -> [u64; BLOCK / 64] {
        let mut depth = 0;
        for &instruction in self.program {
            match instruction {
                Instruction::Number(number) => self.push(&mut depth, Values::Same(number)),
                Instruction::Name(index) => self.push(&mut depth, values[index]),
                Instruction::Unary(operation) => self.stack[depth - 1].transform(operation),
                Instruction::Binary(operation) => {
                    depth -= 1;
                    let (below, top) = self.stack.split_at_mut(depth);
                    below[depth - 1].combine(operation, &mut top[0]);
                }
            }
        }
        let truths = self.stack[0].spread().as_chunks::<64>().0;
        std::array::from_fn(|word| {
            truths[word].iter().rev().fold(0, |bits, &truth| bits << 1 | u64::from(truth == TRUE))
        })
    }

    fn push(&mut self, depth: &mut usize, values: Values<'_>) {
        if *depth == self.stack.len() {
            self.stack.push(BlockOperand { same: None, each: [0.0; BLOCK] });
        }
        let top = &mut self.stack[*depth];
        match values {
            Values::Same(value) => top.same = Some(value),
            Values::Each(block) => {
                top.same = None;
                top.each.copy_from_slice(block);
            }
        }
        *depth += 1;
    }
}

/// Repeats a loop for each of the listed operations, with the operation a constant in it, so that
/// the loop vectorises. The others call the maths library, and gain nothing.
macro_rules! specialise {
    ($operation:ident in $kind:ident::{$($name:ident),*} => $body:expr) => {
        match $operation {
            $($kind::$name => {
                let $operation = $kind::$name;
                $body
            })*
            _ => $body,
        }
    };
}

impl BlockOperand {
    fn spread(&mut self) -> &mut Block {
        if let Some(value) = self.same.take() {
            self.each.fill(value);
        }
        &mut self.each
    }

    fn transform(&mut self, operation: Unary) {
        if let Some(value) = &mut self.same {
            *value = operation.apply(*value);
            return;
        }
        specialise!(operation in Unary::{Negate, Not, Abs, Sqrt} => for x in &mut self.each {
            *x = operation.apply(*x);
        });
    }

    fn combine(&mut self, operation: Binary, right: &mut Self) {
        if let (Some(x), Some(y)) = (&mut self.same, right.same) {
            *x = operation.apply(*x, y);
            return;
        }
        let (left, right) = (self.spread(), right.spread());
        specialise!(operation in Binary::{
            Add, Subtract, Multiply, Divide, Min, Max, Less, LessOrEqual, Greater, GreaterOrEqual,
            Equal, Unequal, And, Or
        } => for (x, y) in left.iter_mut().zip(right) {
            *x = operation.apply(*x, *y);
        });
    }
}
