//! How shapes and morphological steps are written.

use std::fmt;
use std::path::{Path, PathBuf};

use super::paths::{named_path, stored_path};
use super::values::whole_numbers;
use super::{Arity, Value, word_value};

/// The longest side of a shape: its reach then stays within the neighbouring mask word.
pub(crate) const MAX_SHAPE_SIDE: usize = 63;

/// A structuring element, as the user names it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Shape {
    Block {
        width: usize,
        height: usize,
        depth: usize,
    },
    Ball(usize),
    Disk(usize),
    Cross(usize),
    /// An image whose non-zero pixels are the element.
    File(PathBuf),
}

impl Shape {
    pub const TWO_BY_TWO: Self = Self::Block { width: 2, height: 2, depth: 1 };

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        let text = text.trim();
        let name = text.to_ascii_lowercase();
        let radius = |prefix| name.strip_prefix(prefix)?.parse::<u32>().ok().map(|r| r as usize);
        let flat = whole_numbers(&name, &['x']).or(whole_numbers(&name, &[]).map(|[n]| [n, n]));
        let sides = whole_numbers(&name, &['x']).or(flat.map(|[width, height]| [width, height, 1]));
        let (shape, sides) = if let Some(sides @ [width, height, depth]) = sides {
            (Self::Block { width, height, depth }, sides)
        } else if let Some(radius) = radius("disk") {
            (Self::Disk(radius), [2 * radius + 1; 3])
        } else if let Some(radius) = radius("cross") {
            (Self::Cross(radius), [2 * radius + 1; 3])
        } else if let Some(radius) = radius("ball") {
            (Self::Ball(radius), [2 * radius + 1; 3])
        } else if !text.is_empty() && named_path(text, base).is_file() {
            return Ok(Self::File(named_path(text, base)));
        } else {
            return Err(
                "expected WxH, N, diskR, crossR, WxHxD, ballR, or an image file that exists".into(),
            );
        };
        if sides.iter().all(|side| (1..=MAX_SHAPE_SIDE).contains(side)) {
            return Ok(shape);
        }
        let most_radius = MAX_SHAPE_SIDE / 2;
        Err(format!("expected sides from 1 to {MAX_SHAPE_SIDE}, or a radius up to {most_radius}"))
    }

    fn stored(&self) -> String {
        match self {
            Self::File(path) => stored_path(path),
            named => named.to_string(),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block { width, height, depth: 1 } => write!(f, "{width}x{height}"),
            Self::Block { width, height, depth } => write!(f, "{width}x{height}x{depth}"),
            Self::Ball(radius) => write!(f, "ball{radius}"),
            Self::Disk(radius) => write!(f, "disk{radius}"),
            Self::Cross(radius) => write!(f, "cross{radius}"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// The value of `--open`: a shape, or none.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Opening(pub Option<Shape>);

impl Value for Opening {
    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        Shape::parse(text, base).map(|shape| Self(Some(shape))).map_err(|why| why + ", or none")
    }

    fn store(&self) -> toml::Value {
        self.0.as_ref().map_or("none".into(), Shape::stored).into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Erode,
    Dilate,
    Open,
    Close,
}

word_value!(Operation { "erode" => Erode, "dilate" => Dilate, "open" => Open, "close" => Close });

/// The value of `--morph`: operations in the order in which they are done.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct MorphList(pub Vec<(Operation, Shape)>);

impl Value for MorphList {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        let step = |text: &str| {
            let (operation, shape) =
                text.split_once(':').ok_or("expected OPERATION:SHAPE, such as close:disk3")?;
            Ok::<_, String>((Operation::parse(operation, base)?, Shape::parse(shape, base)?))
        };
        // Tried whole first, because the path of an element's file may hold a comma.
        step(text).map(|only| vec![only]).or_else(|_| text.split(',').map(step).collect()).map(Self)
    }

    fn store(&self) -> toml::Value {
        let steps =
            self.0.iter().map(|(operation, shape)| format!("{operation}:{}", shape.stored()));
        steps.collect::<Vec<_>>().into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}
