//! One object's measurements, and their names: the object log's columns, and the words of `where`.

use std::f64::consts::PI;
use std::sync::Arc;

use crate::frame::Calibration;

/// One object, in the whole frame's coordinates: x, y and z.
#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    pub(crate) number: u64,
    pub(crate) area: u32,
    pub(crate) centroid: [f64; 3],
    pub(crate) corner: [u32; 3],
    pub(crate) size: [u32; 3],
    pub(crate) sum: f64,
    pub(crate) max: f64,
    /// The perimeter in pixels, and in micrometres. Objects in stacks have neither.
    pub(crate) perimeters: [Option<f64>; 2],
    /// Its major and minor axis, which objects in stacks lack too.
    pub(crate) axes: Option<[f64; 2]>,
    /// The means in the run's measured channels.
    pub(crate) means: Vec<Option<f64>>,
    pub(crate) added: AddedValues,
    /// The names of the regions that hold its centroid.
    pub(crate) regions: Option<Arc<str>>,
    pub(crate) scale: Calibration,
    pub(crate) track: Option<u64>,
}

/// The measurements that only some settings give.
#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct AddedValues {
    /// The names of the object's means, and then those of `values`. `None` if the run has neither.
    pub names: Option<Arc<[String]>>,
    pub values: Vec<Option<f64>>,
}

/// Where an object keeps one of its numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PropertyPlace {
    /// Among [`Object::PROPERTIES`].
    Fixed(usize),
    Mean(usize),
    Added(usize),
}

impl PropertyPlace {
    pub fn fixed(self) -> Option<&'static Property> {
        const ALL: &[Property] = &Object::PROPERTIES;
        if let Self::Fixed(index) = self { ALL.get(index) } else { None }
    }
}

/// A number that objects have.
pub(crate) struct Property {
    pub name: &'static str,
    /// Whether it is written with all of its digits, rather than rounded.
    pub is_exact: bool,
    pub is_whole: bool,
    /// Whether it is in micrometres.
    pub is_scaled: bool,
    /// Whether only objects in stacks have it, or only the others.
    in_stacks: Option<bool>,
    read: fn(&Object) -> Option<f64>,
}

impl Property {
    const fn rounded(name: &'static str, read: fn(&Object) -> Option<f64>) -> Self {
        Self { name, is_exact: false, is_whole: false, is_scaled: false, in_stacks: None, read }
    }

    const fn exact(name: &'static str, read: fn(&Object) -> Option<f64>) -> Self {
        Self { is_exact: true, ..Self::rounded(name, read) }
    }

    const fn whole(name: &'static str, read: fn(&Object) -> Option<f64>) -> Self {
        Self { is_whole: true, ..Self::exact(name, read) }
    }

    const fn scaled(name: &'static str, read: fn(&Object) -> Option<f64>) -> Self {
        Self { is_scaled: true, ..Self::rounded(name, read) }
    }

    const fn only_in_stacks(self, in_stacks: bool) -> Self {
        Self { in_stacks: Some(in_stacks), ..self }
    }

    pub fn applies(&self, is_volume: bool) -> bool {
        self.in_stacks.is_none_or(|in_stacks| in_stacks == is_volume)
    }

    pub fn is_known_with(&self, scale: Calibration) -> bool {
        let needs_spacing = self.in_stacks.unwrap_or(false);
        !self.is_scaled
            || (scale.pixel_size.is_some() && (!needs_spacing || scale.plane_spacing.is_some()))
    }
}

impl Object {
    /// Its number from 1, as in the label image of the class that found it.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The number of its track, if `track` follows its class.
    pub fn track(&self) -> Option<u64> {
        self.track
    }

    /// Its pixels, or in a stack its voxels.
    pub fn area(&self) -> u64 {
        self.area.into()
    }

    /// The mean x, y and z of its pixels.
    pub fn centroid(&self) -> [f64; 3] {
        self.centroid
    }

    /// The number in a column of the object log, such as `mean`, `area_um2` or `median_g`.
    /// `None` if there is no such measurement, or this object lacks it.
    pub fn get(&self, column: &str) -> Option<f64> {
        let fixed = Self::PROPERTIES.iter().position(|property| property.name == column);
        let other = || {
            let index = self.added.names.as_ref()?.iter().position(|name| name == column)?;
            let added = index.checked_sub(self.means.len());
            Some(added.map_or(PropertyPlace::Mean(index), PropertyPlace::Added))
        };
        self.property(fixed.map(PropertyPlace::Fixed).or_else(other)?)
    }

    /// Its mean in each channel that `measure` names, in the order of the object log's columns.
    /// `None` for a channel that only other classes measure.
    pub fn channel_means(&self) -> &[Option<f64>] {
        &self.means
    }

    pub(crate) const PROPERTIES: [Property; 23] = [
        Property::whole("area", |it| Some(it.area.into())),
        Property::rounded("x", |it| Some(it.centroid[0])),
        Property::rounded("y", |it| Some(it.centroid[1])),
        Property::whole("left", |it| Some(it.corner[0].into())),
        Property::whole("top", |it| Some(it.corner[1].into())),
        Property::whole("width", |it| Some(it.size[0].into())),
        Property::whole("height", |it| Some(it.size[1].into())),
        Property::rounded("mean", |it| Some(it.sum / f64::from(it.area))),
        Property::exact("max", |it| Some(it.max)),
        Property::exact("sum", |it| Some(it.sum)),
        Property::rounded("perimeter", |it| it.perimeters[0]),
        Property::rounded("circularity", |it| {
            Some((4.0 * PI * f64::from(it.area) / it.perimeters[0]?.powi(2)).min(1.0))
        }),
        Property::rounded("z", |it| Some(it.centroid[2])).only_in_stacks(true),
        Property::whole("front", |it| Some(it.corner[2].into())).only_in_stacks(true),
        Property::whole("depth", |it| Some(it.size[2].into())).only_in_stacks(true),
        Property::scaled("area_um2", Self::scaled_area).only_in_stacks(false),
        Property::scaled("volume_um3", |it| Some(it.scaled_area()? * it.scale.plane_spacing?))
            .only_in_stacks(true),
        Property::scaled("x_um", |it| Some(it.centroid[0] * it.scale.pixel_size?[0])),
        Property::scaled("y_um", |it| Some(it.centroid[1] * it.scale.pixel_size?[1])),
        Property::scaled("z_um", |it| Some(it.centroid[2] * it.scale.plane_spacing?))
            .only_in_stacks(true),
        Property::scaled("perimeter_um", |it| it.perimeters[1]).only_in_stacks(false),
        Property::rounded("major_axis", |it| Some(it.axes?[0])).only_in_stacks(false),
        Property::rounded("minor_axis", |it| Some(it.axes?[1])).only_in_stacks(false),
    ];

    /// The properties whose columns stay empty for stacks.
    pub(crate) const OF_OUTLINE: [&str; 2] = ["perimeter", "circularity"];

    fn scaled_area(&self) -> Option<f64> {
        Some(f64::from(self.area) * self.scale.pixel_size?.iter().product::<f64>())
    }

    pub(crate) fn property(&self, place: PropertyPlace) -> Option<f64> {
        match place {
            PropertyPlace::Fixed(_) => (place.fixed()?.read)(self),
            PropertyPlace::Mean(index) => *self.means.get(index)?,
            PropertyPlace::Added(index) => *self.added.values.get(index)?,
        }
    }
}
