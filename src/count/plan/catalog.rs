//! What a run counts, by name. The logs' columns follow from this.

use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::result::Object;
use crate::settings::{Channel, CountLine, Method, SubsetSettings, TrackChoice};

#[derive(Debug, Clone, Default)]
pub(crate) struct Catalog {
    /// At least one. A run without classes has one without a name.
    pub classes: Vec<ClassInfo>,
    pub regions: Vec<String>,
    /// The channels of all classes' `--measure`, each once.
    pub measured: Vec<Channel>,
    pub line: Option<CountLine>,
    /// The class that `--track` follows.
    pub tracked: Option<usize>,
    pub is_volume: bool,
    /// Whether the quality of objects is measured.
    pub has_quality: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct ClassInfo {
    pub name: String,
    pub kind: ClassKind,
    pub has_objects: bool,
    /// The method of a threshold that is found anew in each frame.
    pub method: Option<Method>,
    pub has_color_list: bool,
    pub has_model: bool,
    /// Which of [`Catalog::measured`] its objects have.
    pub measures: Vec<usize>,
}

#[derive(Debug, Clone)]
pub(crate) enum ClassKind {
    /// Counted by this chain of the program.
    Own { chain: usize },
    /// The objects of an earlier class that pass a test.
    Subset { parent: usize, condition: ObjectCondition },
}

/// A test of one object, over the columns that the object log has for it.
#[derive(Debug, Clone)]
pub(crate) struct ObjectCondition {
    expression: Expression,
    /// Where each of the expression's names is in `Object::properties`.
    places: Vec<usize>,
}

impl ObjectCondition {
    /// `values` is scratch memory.
    pub fn holds(&self, object: &Object, values: &mut Vec<f64>) -> bool {
        values.clear();
        values.extend(self.places.iter().map(|&place| object.property(place).unwrap_or(f64::NAN)));
        self.expression.holds(values)
    }

    /// Whether it uses a property that needs the size of a pixel.
    pub(super) fn needs_scale(&self) -> bool {
        let is_scaled = |place: usize| {
            Object::PROPERTIES.get(place).is_some_and(|property| property.is_scaled())
        };
        self.places
            .iter()
            .enumerate()
            .any(|(name, &place)| self.expression.uses(name) && is_scaled(place))
    }
}

impl Catalog {
    pub fn has_classes(&self) -> bool {
        !self.classes[0].name.is_empty()
    }

    pub(super) fn class_to_track(&self, choice: Option<&TrackChoice>) -> Result<Option<usize>> {
        let class = match choice {
            None | Some(TrackChoice::Off) => return Ok(None),
            Some(TrackChoice::FirstClass) => {
                self.classes.iter().position(|it| it.has_objects).unwrap_or(0)
            }
            Some(TrackChoice::Class(name)) => {
                self.classes.iter().position(|it| it.name == *name).ok_or_else(|| {
                    let names =
                        Vec::from_iter(self.classes.iter().map(|it| it.name.as_str())).join(", ");
                    Error::settings(match self.has_classes() {
                        true => format!("--track={name}: the classes are {names}"),
                        false => {
                            format!("--track={name}: there are no classes, so give --track alone")
                        }
                    })
                })?
            }
        };
        match self.classes[class].has_objects {
            true => Ok(Some(class)),
            false => Err(Error::settings("--track needs objects, which --no-objects turns off")),
        }
    }

    /// The chain that finds the objects of this class.
    pub fn chain_of(&self, class: usize) -> usize {
        match self.classes[class].kind {
            ClassKind::Own { chain } => chain,
            ClassKind::Subset { parent, .. } => self.chain_of(parent),
        }
    }

    /// The name and the place of each property that objects have in this run.
    pub fn properties(&self) -> impl Iterator<Item = (String, usize)> {
        let fixed = Object::PROPERTIES
            .iter()
            .enumerate()
            .filter(|(_, property)| property.applies(self.is_volume));
        let means = self.measured.iter().zip(Object::PROPERTIES.len()..);
        (fixed.map(|(place, property)| (property.name.to_owned(), place)))
            .chain(means.map(|(channel, place)| (format!("mean_{channel}"), place)))
    }

    /// Gives the channels' places in `measured`.
    pub(super) fn measure(&mut self, channels: &[Channel]) -> Vec<usize> {
        let place = |channel: &Channel| {
            self.measured.iter().position(|known| known == channel).unwrap_or_else(|| {
                self.measured.push(channel.clone());
                self.measured.len() - 1
            })
        };
        channels.iter().map(place).collect()
    }

    pub(super) fn add_subset(&mut self, name: &str, settings: &SubsetSettings) -> Result<()> {
        let (Some(parent_name), Some(text)) = (&settings.parent, &settings.condition) else {
            return Err(Error::settings("`parent` and `where` go together"));
        };
        let Some(parent) = self.classes.iter().position(|class| class.name == *parent_name) else {
            return Err(Error::settings(format!(
                "its parent `{parent_name}` is no class above it in the file"
            )));
        };
        let ClassInfo { has_objects, measures, .. } = self.classes[parent].clone();
        if !has_objects {
            return Err(Error::settings(format!("its parent `{parent_name}` has no objects")));
        }
        let is_known = |place: usize| {
            place.checked_sub(Object::PROPERTIES.len()).is_none_or(|at| measures.contains(&at))
        };
        let (names, places): (Vec<_>, Vec<_>) =
            self.properties().filter(|(_, place)| is_known(*place)).unzip();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let expression = Expression::compile(text, &names).map_err(Error::settings)?;
        let is_of_outline = |at: usize| Object::OF_OUTLINE.contains(&names[at]);
        if self.is_volume
            && let Some(at) = (0..names.len()).find(|&at| expression.uses(at) && is_of_outline(at))
        {
            let name = names[at];
            return Err(Error::settings(format!(
                "`where` uses {name}, which objects lack with --volume"
            )));
        }
        let kind = ClassKind::Subset { parent, condition: ObjectCondition { expression, places } };
        self.classes.push(ClassInfo {
            name: name.to_owned(),
            kind,
            has_objects,
            method: None,
            has_color_list: false,
            has_model: false,
            measures,
        });
        Ok(())
    }
}
