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
}

impl DrawRequest {
    pub fn shows(&self, class: usize) -> bool {
        self.hidden >> class & 1 == 0
    }
}
