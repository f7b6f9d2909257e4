//! The options that describe the frame as a whole, whatever is counted in it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::values::{Positive, whole_numbers};
use super::{Arity, Value, option_group};
use crate::frame::{MAX_SIDE, Window};

option_group! {
    /// The geometry that all classes share.
    struct SceneSettings {
        "Field of view" {
            /// Count only inside this rectangle
            "roi" "X,Y,W,H" => roi: Window [ForOneImage, Revisable, Control("Region")],
            /// The side of a pixel, which adds columns in micrometres [default: as the file says]
            "pixel-size" "MICROMETRES" => pixel_size: Positive [ForOneImage],
            /// The depth of a counting chamber, which adds objects_per_ml
            "chamber-depth" "MICROMETRES" => chamber_depth: Positive [ForOneImage],
            /// How many times the sample was diluted before it went into the chamber [default: 1]
            "dilution" "FACTOR" => dilution: Positive [ForOneImage],
            /// Also count in each region of this label image, such as the wells of a plate
            "regions" "FILE" => regions: PathBuf [ForOneImage],
            /// Follow objects from frame to frame, and count each once as it crosses this line
            "count-line" "x=N|y=N" => count_line: CountLine,
            /// Follow the cells through time, with their divisions: those of this class, or of the first
            "track" "CLASS" => track: TrackChoice [Common("Follow cells through a time-lapse")],
            /// How far an object may move from one frame to the next [default: 30]
            "max-step" "PIXELS" => max_step: Positive,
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

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum TrackChoice {
    Off,
    FirstClass,
    Class(String),
}

impl Value for TrackChoice {
    const ARITY: Arity = Arity::Optional;

    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        Ok(match text.trim() {
            "true" => Self::FirstClass,
            "false" => Self::Off,
            name => Self::Class(name.to_owned()),
        })
    }

    fn store(&self) -> toml::Value {
        match self {
            Self::Class(name) => name.as_str().into(),
            switch => (*switch == Self::FirstClass).into(),
        }
    }
}

impl SceneSettings {
    pub fn tracks(&self) -> bool {
        self.track.as_ref().is_some_and(|choice| *choice != TrackChoice::Off)
    }

    /// The option that takes each frame for a step in time, if one is given.
    pub fn follower(&self) -> Option<&'static str> {
        self.count_line.map(|_| "--count-line").or(self.tracks().then_some("--track"))
    }
}

/// A line across the frame, along which x or y has one value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct CountLine {
    /// 0 for x, 1 for y.
    pub axis: usize,
    pub position: f64,
}

impl Value for CountLine {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let line = text.split_once('=').and_then(|(name, position)| {
            let axis = ["x", "y"].iter().position(|axis| axis.eq_ignore_ascii_case(name.trim()))?;
            Some(Self { axis, position: position.trim().parse().ok()? })
        });
        line.filter(|line| line.position.is_finite())
            .ok_or_else(|| "expected x=N or y=N, such as x=320".into())
    }

    fn store(&self) -> toml::Value {
        self.to_string().into()
    }
}

impl fmt::Display for CountLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", ["x", "y"][self.axis], self.position)
    }
}
