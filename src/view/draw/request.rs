//! What the page asks to have drawn.

use serde::Deserialize;

/// How the page wants a frame.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct DrawRequest {
    /// The stamp of what it shows now.
    pub after: String,
    /// The id of the picture that it has.
    pub have: String,
    /// The class whose channel and histogram are shown.
    pub class: usize,
    /// A bit for each class that is left out of the overlay.
    pub hidden: u8,
    pub mask: bool,
    pub outlines: bool,
    /// Of a recording's channels: one's number, `all`, or else the one that the class counts in.
    pub channel: String,
    /// The plane of a stack that is shown in place of its projection.
    pub plane: Option<usize>,
    /// For each class six hexadecimal digits, or nothing for its usual colour; with commas between.
    pub colors: String,
}

impl DrawRequest {
    pub fn color(&self, class: usize) -> Option<[u8; 3]> {
        let number = u32::from_str_radix(self.colors.split(',').nth(class)?, 16).ok()?;
        let [_, color @ ..] = number.to_be_bytes();
        Some(color)
    }

    pub fn shows(&self, class: usize) -> bool {
        self.hidden >> class & 1 == 0
    }
}
