//! What each operator and function computes.

/// Truth has three values, so that `!` cannot turn a comparison with NaN into one that holds.
/// In this order, "and" is the lesser of two and "or" the greater.
pub(super) const TRUE: f64 = 1.0;
const UNKNOWN: f64 = 0.5;
const FALSE: f64 = 0.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Instruction {
    Number(f64),
    Name(usize),
    Unary(Unary),
    Binary(Binary),
}

pub(super) const FUNCTIONS: [(&str, Instruction); 11] = [
    ("abs", Instruction::Unary(Unary::Abs)),
    ("min", Instruction::Binary(Binary::Min)),
    ("max", Instruction::Binary(Binary::Max)),
    ("sqrt", Instruction::Unary(Unary::Sqrt)),
    ("pow", Instruction::Binary(Binary::Pow)),
    ("exp", Instruction::Unary(Unary::Exp)),
    ("log", Instruction::Unary(Unary::Log)),
    ("sinh", Instruction::Unary(Unary::Sinh)),
    ("cosh", Instruction::Unary(Unary::Cosh)),
    ("tanh", Instruction::Unary(Unary::Tanh)),
    ("asinh", Instruction::Unary(Unary::Asinh)),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Unary {
    Negate,
    Not,
    Abs,
    Sqrt,
    Exp,
    Log,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
}

impl Unary {
    #[inline(always)]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Not => TRUE - x,
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Asinh => x.asinh(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Pow,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    Unequal,
    And,
    Or,
}

impl Binary {
    #[inline(always)]
    pub fn apply(self, x: f64, y: f64) -> f64 {
        let is_unknown = x.is_nan() | y.is_nan();
        // The standard `min`, `max` and `powf` can make a number of NaN.
        let number = |result: f64| if is_unknown { f64::NAN } else { result };
        let truth = |holds: bool| {
            (if holds { TRUE } else { FALSE }) + (if is_unknown { UNKNOWN } else { FALSE })
        };
        let lesser = || if x < y { x } else { y };
        let greater = || if x > y { x } else { y };
        match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x / y,
            Self::Min => number(lesser()),
            Self::Max => number(greater()),
            Self::Pow => number(x.powf(y)),
            Self::Less => truth(x < y),
            Self::LessOrEqual => truth(x <= y),
            Self::Greater => truth(x > y),
            Self::GreaterOrEqual => truth(x >= y),
            Self::Equal => truth(x == y),
            Self::Unequal => truth((x != y) & !is_unknown),
            Self::And => lesser(),
            Self::Or => greater(),
        }
    }
}
