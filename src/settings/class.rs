//! The `[class.NAME]` and `[region.NAME]` tables of a pipeline file.

use std::path::Path;

use super::{Arity, CountingSettings, Options, Value, Whole, option_group};

pub(crate) const MOST_CLASSES: usize = 8;
pub(crate) const MOST_REGIONS: usize = 384;

option_group! {
    /// Ties a class to another.
    struct SubsetSettings {
        "" {
            /// The class whose objects are tested
            "parent" "CLASS" => parent: String,
            /// The test that they must pass
            "where" "EXPR" => condition: String,
            /// The class in whose objects this one's must lie
            "inside" "CLASS" => inside: String,
            /// The class whose objects each grow into one of this one's
            "around" "CLASS" => around: String,
            /// How far they grow at most
            "grow" "PIXELS" => grow: Whole<1, 1000>,
        }
    }
}

/// One named thing to count: by a rule of its own, or among another class's objects.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct ClassSettings {
    pub counting: CountingSettings,
    pub subset: SubsetSettings,
}

impl ClassSettings {
    pub fn options(&mut self) -> Options<'_> {
        self.counting.options().into_iter().chain(self.subset.options()).collect()
    }

    /// Whether it is counted by a pixel rule, a model or label images.
    pub fn has_a_rule_of_its_own(&self) -> bool {
        !self.is_subset() && self.subset.around.is_none()
    }

    pub fn is_subset(&self) -> bool {
        self.subset.parent.is_some() || self.subset.condition.is_some()
    }
}

option_group! {
    /// A part of the frame. Exactly one of these is given.
    struct RegionSettings {
        "" {
            /// Left, top, width and height
            "rect" "X,Y,W,H" => rect: Numbers,
            /// The centre and the radius
            "circle" "X,Y,R" => circle: Numbers,
            /// The corners, in order
            "polygon" "X,Y,..." => polygon: Numbers,
        }
    }
}

/// Coordinates in pixels.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Numbers(pub Vec<f64>);

impl Value for Numbers {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let number =
            |text: &str| text.trim().parse().ok().filter(|number: &f64| number.abs() <= 1e6);
        let numbers = text.split(',').map(number).collect::<Option<_>>();
        numbers.map(Self).ok_or_else(|| "expected numbers of pixels".into())
    }

    fn store(&self) -> toml::Value {
        self.0.clone().into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

/// A region's outline, in pixel indices.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Figure {
    Circle { centre: [f64; 2], radius: f64 },
    Polygon(Vec<[f64; 2]>),
}

impl RegionSettings {
    pub fn figure(&self) -> Result<Figure, String> {
        let [rect, circle, polygon] =
            [&self.rect, &self.circle, &self.polygon].map(|given| given.as_ref().map(|n| &n.0[..]));
        match (rect, circle, polygon) {
            (Some(&[x, y, width, height]), None, None) if width > 0.0 && height > 0.0 => {
                Ok(Figure::Polygon(vec![
                    [x, y],
                    [x + width, y],
                    [x + width, y + height],
                    [x, y + height],
                ]))
            }
            (None, Some(&[x, y, radius]), None) if radius > 0.0 => {
                Ok(Figure::Circle { centre: [x, y], radius })
            }
            (None, None, Some(numbers))
                if numbers.len() >= 6 && numbers.len().is_multiple_of(2) =>
            {
                Ok(Figure::Polygon(numbers.as_chunks().0.to_vec()))
            }
            _ => Err("expected one of rect = [x, y, width, height], circle = [x, y, radius], \
                      or polygon = [[x, y], [x, y], [x, y], ...]"
                .into()),
        }
    }
}
