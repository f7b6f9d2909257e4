//! Signs of whether a count can be trusted.

use std::fmt;

/// A reason to look at a frame before trusting its count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doubt {
    /// Small objects have wide edges.
    Blurred,
    /// Many pixels have the camera's greatest value.
    Saturated,
    /// Many objects look like several that touch.
    Clumped,
    /// Many objects are far smaller than the rest.
    Fragmented,
    /// Most of the frame is set.
    Full,
    /// Some of the pixels were never written to the file.
    Incomplete,
    /// The model is unsure of its objects, or bright structure is left that they do not explain.
    Uncertain,
}

impl Doubt {
    pub(crate) const ALL: [Self; 7] = [
        Self::Blurred,
        Self::Saturated,
        Self::Clumped,
        Self::Fragmented,
        Self::Full,
        Self::Incomplete,
        Self::Uncertain,
    ];

    /// The word in the log's `doubt` column.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Blurred => "blurred",
            Self::Saturated => "saturated",
            Self::Clumped => "clumped",
            Self::Fragmented => "fragmented",
            Self::Full => "full",
            Self::Incomplete => "incomplete",
            Self::Uncertain => "uncertain",
        }
    }
}

/// A set of doubts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Doubts(u8);

impl Doubts {
    pub fn iter(self) -> impl Iterator<Item = Doubt> {
        Doubt::ALL.into_iter().filter(move |&doubt| self.0 >> doubt as u8 & 1 == 1)
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// From the text of the log's column.
    pub fn parse(words: &str) -> Self {
        Doubt::ALL
            .into_iter()
            .filter(|doubt| words.split(' ').any(|it| it == doubt.as_str()))
            .collect()
    }
}

impl FromIterator<Doubt> for Doubts {
    fn from_iter<I: IntoIterator<Item = Doubt>>(doubts: I) -> Self {
        Self(doubts.into_iter().fold(0, |bits, doubt| bits | 1 << doubt as u8))
    }
}

impl fmt::Display for Doubts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.iter().map(Doubt::as_str)).join(" "))
    }
}

/// The log's measures of quality, for one class in one frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quality {
    pub(crate) area_percent: f64,
    pub(crate) focus: Option<f64>,
    pub(crate) saturated_percent: Option<f64>,
    pub(crate) doubts: Doubts,
}

impl Quality {
    /// How much of what is counted the mask covers.
    pub fn area_percent(&self) -> f64 {
        self.area_percent
    }

    /// How sharp the objects' edges are: 1 or more for steps, and 0.25 for edges far wider than
    /// twelve pixels. `None` without objects.
    pub fn focus(&self) -> Option<f64> {
        self.focus
    }

    /// How many of the pixels have the camera's greatest value. `None` for 32-bit data.
    pub fn saturated_percent(&self) -> Option<f64> {
        self.saturated_percent
    }

    /// What speaks against the count, if anything does.
    pub fn doubts(&self) -> impl Iterator<Item = Doubt> + use<> {
        self.doubts.iter()
    }
}
