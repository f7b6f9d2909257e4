//! What a title or a comment says about the order of the colours.

use super::columns::{self, ColorColumns};

/// The places of red, green and blue.
pub(super) type ChannelOrder = [usize; 3];
pub(super) const USUAL_ORDER: ChannelOrder = [0, 1, 2];

const COLUMN_WORDS: [&str; 5] = ["column", "columns", "cols", "order", "format"];
/// Words that add nothing to a statement such as `the columns are B, G and R`.
const FILLERS: [&str; 11] =
    ["the", "are", "is", "in", "as", "and", "values", "colours", "colors", "channel", "channels"];
/// Words of a sentence, which head no column.
const PROSE_WORDS: [&str; 11] =
    ["the", "are", "is", "as", "and", "of", "from", "for", "values", "colours", "colors"];

/// A line that names all three colours, as `BGR` or one by one.
pub(super) struct Remark<'a> {
    text: &'a str,
    pub order: ChannelOrder,
}

impl<'a> Remark<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let one_by_one = order_of(words(text).filter_map(columns::color_of_word));
        let orders = words(text).filter_map(abbreviated_order).chain(one_by_one);
        // The usual order is also just how people speak of colours, so any other says more.
        let order = orders.min_by_key(|order| *order == USUAL_ORDER)?;
        Some(Self { text, order })
    }

    /// Whether it says nothing but the order.
    pub fn is_plain(&self) -> bool {
        match telling_words(self.text).collect::<Vec<_>>()[..] {
            [word] => abbreviated_order(word).is_some(),
            [a, b, c] => [a, b, c].iter().all(|word| columns::color_of_word(word).is_some()),
            _ => false,
        }
    }

    /// Whether, next to a header, it leaves the order in doubt.
    pub fn contradicts(&self, header: ColorColumns) -> bool {
        self.order != USUAL_ORDER && self.differs_from(header) && self.is_about_columns()
    }

    /// Whether, among the rows, it may head a list of another order that was joined on.
    pub fn changes(&self, columns: ColorColumns) -> bool {
        self.differs_from(columns) && (self.is_about_columns() || !words(self.text).any(is_prose))
    }

    fn is_about_columns(&self) -> bool {
        self.is_plain() || words(self.text).any(|word| is_among(word, &COLUMN_WORDS))
    }

    fn differs_from(&self, columns: ColorColumns) -> bool {
        let ColorColumns::Levels(columns) = columns else { return false };
        self.order != columns.map(|own| columns.iter().filter(|&&other| other < own).count())
    }
}

pub(super) fn is_prose(word: &str) -> bool {
    is_among(word, &PROSE_WORDS)
}

/// Whether a line says nothing but that the numbers are of another colour model.
pub(super) fn names_other_model(text: &str) -> bool {
    let spelled: String = telling_words(text).collect();
    is_among(&spelled, &["hsv", "hsb", "hsl", "lab", "yuv", "ycbcr", "ycrcb"])
        || spelled.to_lowercase().starts_with("huesat")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

fn telling_words(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| !is_among(word, &FILLERS) && !is_among(word, &COLUMN_WORDS))
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| word.eq_ignore_ascii_case(listed))
}

/// `BGR`, or `BGRA` with its alpha.
fn abbreviated_order(word: &str) -> Option<ChannelOrder> {
    let letters = word.strip_suffix(['a', 'A']).unwrap_or(word);
    let colors = letters.chars().filter_map(|letter| "rgb".find(letter.to_ascii_lowercase()));
    if letters.len() == 3 { order_of(colors) } else { None }
}

/// The order in which the three colours first come.
fn order_of(colors: impl Iterator<Item = usize>) -> Option<ChannelOrder> {
    let mut places = [None; 3];
    for color in colors {
        let next = places.iter().flatten().count();
        places[color].get_or_insert(next);
    }
    Some([places[0]?, places[1]?, places[2]?])
}
