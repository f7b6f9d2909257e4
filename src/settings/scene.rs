//! The options that describe the frame as a whole, whatever is counted in it.

use std::fmt;
use std::path::Path;

use super::values::{Positive, whole_numbers};
use super::{Value, option_group};
use crate::frame::{MAX_SIDE, Window};

option_group! {
    /// The geometry that all classes share.
    struct SceneSettings {
        "Field of view" {
            /// Count only inside this rectangle
            "roi" "X,Y,W,H" => roi: Window,
            /// The side of a pixel, which adds columns in micrometres [default: as the file says]
            "pixel-size" "MICROMETRES" => pixel_size: Positive,
        }
    }
}

impl Value for Window {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        match whole_numbers(text, &[',']) {
            Some(numbers @ [left, top, width @ (1..), height @ (1..)])
                if numbers.iter().all(|&number| number <= MAX_SIDE) =>
            {
                Ok(Self { left, top, width, height })
            }
            _ => Err("expected X,Y,WIDTH,HEIGHT in pixels, such as 100,50,300,200".into()),
        }
    }

    fn store(&self) -> toml::Value {
        self.to_string().into()
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.left, self.top, self.width, self.height)
    }
}
