//! The options that say what is counted in a frame.

use std::fmt;
use std::path::{Path, PathBuf};

use super::shape::{MorphList, Opening, Shape};
use super::values::{Whole, whole_numbers};
use super::{Value, option_group, word_value};
use crate::frame::{MAX_SIDE, Window};

option_group! {
    /// The pixel rule and what is done to its mask.
    struct CountingSettings {
        "Pixel rule" {
            /// Set the pixels whose colour is in this list of red,green,blue rows
            "colors" "FILE" => colors: PathBuf,
            /// Also set colours within N of a listed one, on each channel [default: 0]
            "tolerance" "N" => tolerance: Whole<0, 255>,
            /// Set the pixels whose value is above N
            "threshold" "N" => threshold: Threshold,
            /// What the threshold looks at: r, g, b, max, luma, or a channel's number or name
            /// [default: max for colour, else the first]
            "channel" "C" => channel: Channel,
            /// Set the pixels at or below the threshold instead, for dark objects
            "invert" => invert: bool,
            /// How many bits the camera uses, for bringing deep colour down to a list's 8
            /// [default: as the file says]
            "bits" "N" => bits: Whole<8, 16>,
        }
        "Mask" {
            /// Remove specks by an opening: WxH, N, diskR, crossR, an image file, or none
            /// [default: 2x2]
            "open" "SHAPE" => open: Opening,
            /// Steps in place of --open, such as open:2x2,close:disk3,erode:3,dilate:FILE
            "morph" "STEPS" => morph: MorphList,
            /// Whose borders and anchors to match: scipy, opencv or forward [default: scipy]
            "morph-convention" "NAME" => convention: Convention,
            /// Count only inside this rectangle
            "roi" "X,Y,W,H" => roi: Window,
        }
    }
}

impl CountingSettings {
    pub fn has_rule(&self) -> bool {
        self.colors.is_some() || self.threshold.is_some()
    }

    pub fn input_files(&self) -> Vec<PathBuf> {
        let opened = self.open.iter().flat_map(|opening| &opening.0);
        let morphed = self.morph.iter().flat_map(|list| &list.0).map(|(_, shape)| shape);
        let elements = opened.chain(morphed).filter_map(|shape| match shape {
            Shape::File(path) => Some(path),
            _ => None,
        });
        self.colors.iter().chain(elements).cloned().collect()
    }

    /// Spells out what is otherwise implied, so that two ways to say one thing compare equal.
    pub fn fill_in_defaults(&mut self) {
        if self.morph.is_none() {
            self.open.get_or_insert(Opening(Some(Shape::TWO_BY_TWO)));
        }
        self.convention.get_or_insert_default();
        if self.colors.is_some() {
            self.tolerance.get_or_insert(Whole(0));
        }
    }

    /// Forgets the options that `top` replaces as a whole, although it may not name each.
    pub fn make_way_for(&mut self, top: &Self) {
        if top.has_rule() {
            (self.colors, self.tolerance) = (None, None);
            (self.threshold, self.channel, self.invert) = (None, None, None);
        }
        if top.open.is_some() || top.morph.is_some() {
            (self.open, self.morph) = (None, None);
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Threshold {
    Fixed(f64),
}

impl Value for Threshold {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        number.map(Self::Fixed).ok_or_else(|| "expected a number".into())
    }

    fn store(&self) -> toml::Value {
        match *self {
            Self::Fixed(number) => number.into(),
        }
    }
}

/// The one value of each pixel that a threshold looks at.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Channel {
    Red,
    Green,
    Blue,
    Max,
    Luma,
    /// From 1.
    Number(usize),
    Name(String),
}

impl Value for Channel {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let text = text.trim();
        Ok(match (text, text.parse::<i64>()) {
            ("r", _) => Self::Red,
            ("g", _) => Self::Green,
            ("b", _) => Self::Blue,
            ("max", _) => Self::Max,
            ("luma", _) => Self::Luma,
            (_, Ok(number @ 1..)) => Self::Number(number as usize),
            ("", _) | (_, Ok(_)) => {
                return Err("expected r, g, b, max, luma, a number from 1, or a name".into());
            }
            _ => Self::Name(text.to_owned()),
        })
    }

    fn store(&self) -> toml::Value {
        self.to_string().into()
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Red => "r",
            Self::Green => "g",
            Self::Blue => "b",
            Self::Max => "max",
            Self::Luma => "luma",
            Self::Number(number) => return number.fmt(f),
            Self::Name(name) => name,
        })
    }
}

/// Where a shape's centre is, and what lies outside the frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Convention {
    #[default]
    Scipy,
    OpenCv,
    Forward,
}

word_value!(Convention { "scipy" => Scipy, "opencv" => OpenCv, "forward" => Forward });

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
