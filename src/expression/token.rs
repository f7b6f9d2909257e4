//! Cutting an expression into numbers, names and signs.

use std::ops::Range;

use super::fault::Fault;
use super::operation::Binary;

const MAX_CHARACTERS: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum TokenKind {
    Number(f64),
    Word,
    Operator(Binary),
    Not,
    Open,
    Close,
    Comma,
    End,
}

#[derive(Clone)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub place: Range<usize>,
}

const POWER: &str = "write a power as pow(x, 2)";

/// Signs, and what people write in their stead. A sign comes before those that it begins with.
const SIGNS: [(&str, Result<TokenKind, &str>); 26] = [
    ("&&", Ok(TokenKind::Operator(Binary::And))),
    ("||", Ok(TokenKind::Operator(Binary::Or))),
    ("<=", Ok(TokenKind::Operator(Binary::LessOrEqual))),
    (">=", Ok(TokenKind::Operator(Binary::GreaterOrEqual))),
    ("==", Ok(TokenKind::Operator(Binary::Equal))),
    ("!=", Ok(TokenKind::Operator(Binary::Unequal))),
    ("=<", Err("write `<=`")),
    ("=>", Err("write `>=`")),
    ("<>", Err("write `!=`")),
    ("~=", Err("write `!=`")),
    ("**", Err(POWER)),
    ("<", Ok(TokenKind::Operator(Binary::Less))),
    (">", Ok(TokenKind::Operator(Binary::Greater))),
    ("+", Ok(TokenKind::Operator(Binary::Add))),
    ("-", Ok(TokenKind::Operator(Binary::Subtract))),
    ("*", Ok(TokenKind::Operator(Binary::Multiply))),
    ("/", Ok(TokenKind::Operator(Binary::Divide))),
    ("!", Ok(TokenKind::Not)),
    ("(", Ok(TokenKind::Open)),
    (")", Ok(TokenKind::Close)),
    (",", Ok(TokenKind::Comma)),
    ("=", Err("write `==` to compare")),
    ("&", Err("write `&&` for \"and\"")),
    ("|", Err("write `||` for \"or\"")),
    ("^", Err(POWER)),
    ("%", Err("write a percentage as a fraction, such as 0.4")),
];

/// The last token is always [`TokenKind::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<Token>, Fault> {
    if let Some((at, _)) = text.char_indices().nth(MAX_CHARACTERS) {
        let message = format!("the expression is longer than {MAX_CHARACTERS} characters");
        return Err(Fault::new(at..at, message));
    }
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (length, kind) = match first {
            '0'..='9' | '.' => number(rest),
            _ if is_in_word(first) => (span(rest, is_in_word), Ok(TokenKind::Word)),
            _ => sign(rest, first),
        };
        let start = text.len() - rest.len();
        let place = start..start + length;
        let kind = kind.map_err(|message| Fault::new(place.clone(), message))?;
        tokens.push(Token { kind, place });
        rest = rest[length..].trim_start();
    }
    let end = text.trim_end().len();
    tokens.push(Token { kind: TokenKind::End, place: end..end });
    Ok(tokens)
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The length of the start of `text` whose characters all pass the `test`.
fn span(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|character| !test(character)).unwrap_or(text.len())
}

fn number(text: &str) -> (usize, Result<TokenKind, String>) {
    let mut length = span(text, |character| character.is_ascii_digit() || character == '.');
    if let Some(exponent) = text[length..].strip_prefix(['e', 'E']) {
        let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        let digits = span(unsigned, |character| character.is_ascii_digit());
        if digits > 0 {
            length = text.len() - unsigned.len() + digits;
        }
    }
    let written = &text[..length];
    let kind = match written.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(TokenKind::Number(number)),
        Ok(_) => Err(format!("`{written}` is too large a number")),
        Err(_) => Err(format!("`{written}` is not a number")),
    };
    (length, kind)
}

fn sign(text: &str, first: char) -> (usize, Result<TokenKind, String>) {
    match SIGNS.iter().find(|(sign, _)| text.starts_with(sign)) {
        Some((sign, kind)) => {
            (sign.len(), kind.map_err(|advice| format!("`{sign}` is not an operator: {advice}")))
        }
        None => {
            let message = format!("`{}` has no meaning in an expression", first.escape_debug());
            (first.len_utf8(), Err(message))
        }
    }
}
