//! A mistake in an expression, shown at its place.

use std::ops::Range;

/// Characters shown on either side of the place, so that the line does not wrap.
const CONTEXT: usize = 45;

pub(super) struct Fault {
    message: String,
    /// In bytes.
    place: Range<usize>,
}

impl Fault {
    pub fn new(place: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), place }
    }

    /// The message, then the text, then carets under the place.
    pub fn show(&self, text: &str) -> String {
        let start = text[..self.place.start].chars().count();
        let skipped = start.saturating_sub(CONTEXT);
        let mut rest = text.chars().skip(skipped);
        // Line breaks and tabs would put the carets out of line.
        let shown: String = rest
            .by_ref()
            .take(2 * CONTEXT)
            .map(|character| if character.is_control() { ' ' } else { character })
            .collect();
        let before = if skipped > 0 { "..." } else { "" };
        let after = if rest.next().is_some() { "..." } else { "" };
        let indent = " ".repeat(before.len() + start - skipped);
        let carets = "^".repeat(text[self.place.clone()].chars().count().clamp(1, CONTEXT));
        format!("{}\n    {before}{shown}{after}\n    {indent}{carets}", self.message)
    }
}
