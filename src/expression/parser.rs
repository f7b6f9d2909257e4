//! From tokens to a program, keeping numbers and conditions apart.

use std::ops::Range;

use super::fault::Fault;
use super::operation::{Binary, FUNCTIONS, Instruction, Unary};
use super::token::{Token, TokenKind, tokens};
use crate::settings::nearest;

/// Bounds the parser's recursion and the evaluators' stacks.
const MAX_NESTING: usize = 32;
/// A run with many regions has thousands of names.
const MAX_NAMES_LISTED: usize = 24;
const DECIMAL_COMMA: &str = "a comma within a number: write decimals with a point, as in 1.5, and \
                             thousands with no mark";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Number,
    Condition,
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Whole,
    Or,
    And,
    Comparison,
    Sum,
    Product,
}

impl Level {
    fn of(operator: Binary) -> Self {
        match operator {
            Binary::Or => Self::Or,
            Binary::And => Self::And,
            Binary::Add | Binary::Subtract => Self::Sum,
            Binary::Multiply | Binary::Divide => Self::Product,
            _ => Self::Comparison,
        }
    }
}

/// A stretch of the text whose instructions are already in the program.
struct Part {
    gives: Type,
    place: Range<usize>,
}

impl Part {
    fn must_give(&self, wanted: Type) -> Result<(), Fault> {
        let message = match wanted {
            _ if wanted == self.gives => return Ok(()),
            Type::Condition => {
                "this is a number where a condition is needed: compare it, as in `... > 0`"
            }
            Type::Number => "this is a condition where a number is needed",
        };
        Err(Fault::new(self.place.clone(), message))
    }
}

struct Parser<'a> {
    text: &'a str,
    names: &'a [&'a str],
    tokens: Vec<Token>,
    next: usize,
    nesting: usize,
    program: Vec<Instruction>,
}

pub(super) fn parse(text: &str, names: &[&str], wanted: Type) -> Result<Vec<Instruction>, Fault> {
    let tokens = tokens(text)?;
    if tokens[0].kind == TokenKind::End {
        return Err(Fault::new(0..0, "the expression is empty"));
    }
    let mut parser = Parser { text, names, tokens, next: 0, nesting: 0, program: Vec::new() };
    let whole = parser.tighter_than(Level::Whole)?;
    if parser.peek().kind != TokenKind::End {
        return Err(parser.unexpected());
    }
    whole.must_give(wanted)?;
    Ok(parser.program)
}

impl Parser<'_> {
    fn peek(&self) -> &Token {
        &self.tokens[self.next]
    }

    fn take(&mut self) -> Token {
        let token = self.peek().clone();
        self.next += usize::from(token.kind != TokenKind::End);
        token
    }

    /// Operands, joined by operators that bind more tightly than `floor`.
    fn tighter_than(&mut self, floor: Level) -> Result<Part, Fault> {
        let mut left = self.operand()?;
        let mut previous = Level::Whole;
        while let TokenKind::Operator(operator) = self.peek().kind
            && let level = Level::of(operator)
            && level > floor
        {
            let sign = self.take();
            if level == Level::Comparison && previous == level {
                let message = "comparisons cannot be chained: write `1 < x && x < 5`";
                return Err(Fault::new(sign.place, message));
            }
            let takes = if level <= Level::And { Type::Condition } else { Type::Number };
            let gives = if level <= Level::Comparison { Type::Condition } else { Type::Number };
            left.must_give(takes)?;
            let right = self.tighter_than(level)?;
            // In `a > 1 && 1,5 < b` the comma is the mistake, not the bare 1.
            if right.gives != takes && !self.may_end_operand() {
                return Err(self.unexpected());
            }
            right.must_give(takes)?;
            self.program.push(Instruction::Binary(operator));
            left = Part { gives, place: left.place.start..right.place.end };
            previous = level;
        }
        Ok(left)
    }

    fn may_end_operand(&self) -> bool {
        matches!(self.peek().kind, TokenKind::Operator(_) | TokenKind::Close | TokenKind::End)
    }

    /// What follows a parenthesis, a sign or a comma.
    fn nested(&mut self, floor: Level) -> Result<Part, Fault> {
        if self.nesting == MAX_NESTING {
            let message = format!("the expression is nested more than {MAX_NESTING} deep");
            return Err(Fault::new(self.peek().place.clone(), message));
        }
        self.nesting += 1;
        let part = self.tighter_than(floor)?;
        self.nesting -= 1;
        Ok(part)
    }

    fn operand(&mut self) -> Result<Part, Fault> {
        let Token { kind, place } = self.take();
        let (gives, end) = match kind {
            TokenKind::Number(number) => {
                self.program.push(Instruction::Number(number));
                (Type::Number, place.end)
            }
            TokenKind::Word if self.peek().kind == TokenKind::Open => {
                (Type::Number, self.call(&place)?)
            }
            TokenKind::Word => {
                let index = self.name(&place)?;
                self.program.push(Instruction::Name(index));
                (Type::Number, place.end)
            }
            TokenKind::Open => (self.nested(Level::Whole)?.gives, self.close(&place)?),
            TokenKind::Not => self.prefixed(Level::And, Type::Condition, Some(Unary::Not))?,
            TokenKind::Operator(Binary::Subtract) => {
                self.prefixed(Level::Product, Type::Number, Some(Unary::Negate))?
            }
            TokenKind::Operator(Binary::Add) => {
                self.prefixed(Level::Product, Type::Number, None)?
            }
            TokenKind::End => {
                return Err(Fault::new(place, "a number or a name is missing at the end"));
            }
            _ => {
                let sign = &self.text[place.clone()];
                let message = format!("a number or a name is missing before `{sign}`");
                return Err(Fault::new(place, message));
            }
        };
        Ok(Part { gives, place: place.start..end })
    }

    fn prefixed(
        &mut self,
        floor: Level,
        takes: Type,
        operation: Option<Unary>,
    ) -> Result<(Type, usize), Fault> {
        let part = self.nested(floor)?;
        part.must_give(takes)?;
        self.program.extend(operation.map(Instruction::Unary));
        Ok((takes, part.place.end))
    }

    /// Takes the parenthesis that closes the one at `open`, and says where it ends.
    fn close(&mut self, open: &Range<usize>) -> Result<usize, Fault> {
        match self.peek().kind {
            TokenKind::Close => Ok(self.take().place.end),
            TokenKind::End => Err(Fault::new(open.clone(), "this `(` is never closed")),
            _ => Err(self.unexpected()),
        }
    }

    /// Takes the arguments of the function named at `place`, and says where they end.
    fn call(&mut self, place: &Range<usize>) -> Result<usize, Fault> {
        let name = &self.text[place.clone()];
        let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let known = FUNCTIONS.map(|(name, _)| name);
            return Err(Fault::new(place.clone(), unknown("function", name, &known)));
        };
        let open = self.take();
        let (mut arguments, mut comma_in_number) = (1, None);
        self.nested(Level::Whole)?.must_give(Type::Number)?;
        while self.peek().kind == TokenKind::Comma {
            comma_in_number = comma_in_number.or(self.comma_in_number());
            self.take();
            self.nested(Level::Whole)?.must_give(Type::Number)?;
            self.program.push(function);
            arguments += 1;
        }
        let end = self.close(&open.place)?;
        let (least, most, wanted) = match function {
            Instruction::Binary(Binary::Pow) => (2, 2, "two numbers"),
            Instruction::Binary(_) => (2, usize::MAX, "two or more numbers"),
            _ => (1, 1, "one number"),
        };
        // `max(r-10,0)` can be read in one way only, but `max(r, 1,5)` in two.
        if let Some(comma) = comma_in_number.filter(|_| arguments > least) {
            let advice = if most > least { "; between arguments, add a space" } else { "" };
            return Err(Fault::new(comma, format!("{DECIMAL_COMMA}{advice}")));
        }
        if !(least..=most).contains(&arguments) {
            let message = format!("`{name}` takes {wanted}, not {arguments}");
            return Err(Fault::new(place.start..end, message));
        }
        if arguments == 1 {
            self.program.push(function);
        }
        Ok(end)
    }

    fn name(&self, place: &Range<usize>) -> Result<usize, Fault> {
        let name = &self.text[place.clone()];
        self.names.iter().position(|known| *known == name).ok_or_else(|| {
            let message = if FUNCTIONS.iter().any(|(function, _)| *function == name) {
                format!("`{name}` is a function: write {name}(...)")
            } else {
                operator_in_words(name).unwrap_or_else(|| unknown("name", name, self.names))
            };
            Fault::new(place.clone(), message)
        })
    }

    /// The place of the next token, if it is a comma that touches a number on either side.
    fn comma_in_number(&self) -> Option<Range<usize>> {
        let [before, comma, after] = self.tokens.get(self.next.checked_sub(1)?..self.next + 2)?
        else {
            return None;
        };
        let kinds = (before.kind, comma.kind, after.kind);
        let touches = before.place.end + 1 == after.place.start;
        (touches && matches!(kinds, (TokenKind::Number(_), TokenKind::Comma, TokenKind::Number(_))))
            .then(|| comma.place.clone())
    }

    /// Why the next token cannot follow a complete operand.
    fn unexpected(&self) -> Fault {
        let Token { kind, place } = self.peek().clone();
        let written = &self.text[place.clone()];
        let message = match kind {
            TokenKind::Comma if self.comma_in_number().is_some() => DECIMAL_COMMA.into(),
            TokenKind::Comma => {
                "a comma only separates a function's arguments: join conditions with \
                            `&&` or `||`"
                    .into()
            }
            TokenKind::Close => "this `)` closes nothing".into(),
            _ => operator_in_words(written).unwrap_or_else(|| {
                format!("an operator such as `*` or `&&` is missing before `{written}`")
            }),
        };
        Fault::new(place, message)
    }
}

fn operator_in_words(word: &str) -> Option<String> {
    let signs = [("and", "&&"), ("or", "||"), ("not", "!")];
    let (_, sign) = signs.iter().find(|(known, _)| word.eq_ignore_ascii_case(known))?;
    Some(format!("`{word}` is not an operator: write `{sign}`"))
}

fn unknown(what: &str, word: &str, known: &[&str]) -> String {
    // Likeness alone does not find `g` for `green`.
    let initial = || {
        let word = word.to_lowercase();
        known.iter().copied().find(|known| known.len() == 1 && word.starts_with(known))
    };
    let mut message = format!("unknown {what} `{word}`");
    let natural_log = (word == "ln" && known.contains(&"log")).then_some("log");
    match natural_log.or_else(|| nearest(word, known.iter().copied())).or_else(initial) {
        Some(meant) => message += &format!(": did you mean `{meant}`?"),
        None => message += ".",
    }
    let listed = known[..known.len().min(MAX_NAMES_LISTED)].join(", ");
    let more = if known.len() > MAX_NAMES_LISTED { " and more" } else { "" };
    format!("{message} The {what}s are {listed}{more}")
}
