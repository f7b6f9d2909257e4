//! What a run counts, by name. The logs' columns follow from this.

use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::result::{Doubt, Object, PropertyPlace};
use crate::settings::{Channel, ClassSettings, CountLine, Method, SubsetSettings, TrackChoice};

#[derive(Debug, Clone, Default)]
pub(crate) struct Catalog {
    /// At least one. A run without classes has one without a name.
    pub classes: Vec<ClassInfo>,
    pub regions: Vec<String>,
    /// The channels of all classes' `--measure`, each once.
    pub measured: Vec<Channel>,
    /// The objects' further measurements, in the order of their columns.
    pub added: Vec<AddedProperty>,
    pub line: Option<CountLine>,
    /// What turns objects on a square millimetre into those in a millilitre of the sample.
    pub per_ml: Option<f64>,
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
    /// The same for [`Catalog::added`].
    pub added: Vec<usize>,
    /// The class in whose objects its own must lie.
    pub inside: Option<usize>,
    /// The class whose objects its own grow from.
    pub around: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct AddedProperty {
    pub name: String,
    pub kind: AddedKind,
}

/// A number is a place among [`Catalog::measured`], or among the classes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AddedKind {
    Max(usize),
    Sum(usize),
    Median(usize),
    RingMean(usize),
    /// Of a cell's nucleus, and of the cell without it.
    NucleusMean(usize),
    CytoplasmMean(usize),
    /// The object's value in the label image that it came from.
    Label,
    /// How sure a model is of the object.
    Confidence,
    /// The number of the object that it lies in.
    Inside,
    /// How many objects of that class lie in it, and their area.
    Count(usize),
    Area(usize),
}

impl AddedKind {
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Label | Self::Inside | Self::Count(_) | Self::Area(_))
    }

    /// Whether it is written with all of its digits, rather than rounded.
    pub fn is_exact(self) -> bool {
        !matches!(self, Self::RingMean(_) | Self::NucleusMean(_) | Self::CytoplasmMean(_))
    }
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
    /// For each of the expression's names.
    places: Vec<PropertyPlace>,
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
        let is_scaled = |place: PropertyPlace| place.fixed().is_some_and(|it| it.is_scaled);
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

    /// What to try for frames that have this doubt.
    pub fn advice_on(&self, doubt: Doubt) -> &'static str {
        let has_threshold = self.classes.iter().any(|it| {
            matches!(it.kind, ClassKind::Own { .. }) && !it.has_model && it.around.is_none()
        });
        match doubt {
            Doubt::Blurred => "check the focus, or leave those frames out",
            Doubt::Saturated => "shorten the exposure, or lower the gain",
            Doubt::Incomplete => "copy the recording again, or leave those frames out",
            Doubt::Clumped if has_threshold => {
                "separate the objects with --split, or else raise the threshold"
            }
            Doubt::Fragmented if has_threshold => "try --smooth with --fill-holes and --min-size",
            Doubt::Full if has_threshold => {
                "try --top-hat for uneven light, or --invert for dark objects"
            }
            Doubt::Uncertain | Doubt::Clumped | Doubt::Fragmented | Doubt::Full => {
                "look at what the model found, and check --channel and --diameter. The built-in ones \
                 know nuclei, and with --model spots small spots; for anything else teach a model, or give --threshold"
            }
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
    pub fn properties(&self) -> impl Iterator<Item = (String, PropertyPlace)> {
        let fixed =
            Object::PROPERTIES.iter().enumerate().filter(|(_, it)| it.applies(self.is_volume));
        let (means, added) = (self.measured.iter().enumerate(), self.added.iter().enumerate());
        (fixed.map(|(at, property)| (property.name.to_owned(), PropertyPlace::Fixed(at))))
            .chain(means.map(|(at, channel)| (format!("mean_{channel}"), PropertyPlace::Mean(at))))
            .chain(added.map(|(at, property)| (property.name.clone(), PropertyPlace::Added(at))))
    }

    /// The place of a measurement among [`added`](Self::added).
    pub fn place_of(&self, kind: AddedKind) -> Option<usize> {
        self.added.iter().position(|property| property.kind == kind)
    }

    /// Gives a class's objects one more measurement.
    fn add_property(&mut self, class: usize, name: String, kind: AddedKind) -> Result<()> {
        if self.place_of(kind).is_none() {
            if self.properties().any(|(taken, _)| taken == name) {
                return Err(Error::settings(format!(
                    "objects would have two columns called `{name}`"
                )));
            }
            self.added.push(AddedProperty { name, kind });
        }
        let place = self.place_of(kind);
        self.classes[class].added.extend(place);
        Ok(())
    }

    /// Adds a class that has a rule of its own, with its measurements.
    pub(super) fn add_own(&mut self, info: ClassInfo, settings: &ClassSettings) -> Result<()> {
        let (class, name, counting) = (self.classes.len(), info.name.clone(), &settings.counting);
        let outer =
            settings.subset.inside.as_deref().map(|it| self.class_above("`inside` class", it));
        let outer = outer.transpose()?;
        if outer.is_some() && !info.has_objects {
            return Err(Error::settings("`inside` needs objects, which --no-objects turns off"));
        }
        let around =
            settings.subset.around.as_deref().map(|it| self.class_above("`around` class", it));
        let around = around.transpose()?;
        self.classes.push(ClassInfo { inside: outer, around, ..info });
        for channel in counting.measure.iter().flat_map(|list| &list.0) {
            let at = self.measured.iter().position(|known| known == channel).unwrap_or_else(|| {
                self.measured.push(channel.clone());
                self.measured.len() - 1
            });
            self.classes[class].measures.push(at);
            self.add_property(class, format!("max_{channel}"), AddedKind::Max(at))?;
            self.add_property(class, format!("sum_{channel}"), AddedKind::Sum(at))?;
            self.add_property(class, format!("median_{channel}"), AddedKind::Median(at))?;
            if counting.ring.is_some() {
                self.add_property(class, format!("ring_mean_{channel}"), AddedKind::RingMean(at))?;
            }
            if around.is_some() {
                self.add_property(
                    class,
                    format!("nucleus_mean_{channel}"),
                    AddedKind::NucleusMean(at),
                )?;
                self.add_property(
                    class,
                    format!("cytoplasm_mean_{channel}"),
                    AddedKind::CytoplasmMean(at),
                )?;
            }
        }
        if counting.model.is_some() {
            self.add_property(class, "confidence".into(), AddedKind::Confidence)?;
        }
        if counting.labels.is_some() {
            self.add_property(class, "label".into(), AddedKind::Label)?;
        }
        if let Some(outer) = outer {
            self.add_property(class, "inside".into(), AddedKind::Inside)?;
            for holder in Vec::from_iter((0..class).filter(|&it| self.is_among(it, outer))) {
                self.add_property(holder, format!("count_{name}"), AddedKind::Count(class))?;
                self.add_property(holder, format!("area_{name}"), AddedKind::Area(class))?;
            }
        }
        Ok(())
    }

    /// Whether a class is `other`, or takes its objects from those of `other`.
    pub fn is_among(&self, class: usize, other: usize) -> bool {
        class == other
            || matches!(self.classes[class].kind, ClassKind::Subset { parent, .. } if self.is_among(parent, other))
    }

    /// `role` says what the class is wanted as.
    fn class_above(&self, role: &str, name: &str) -> Result<usize> {
        match self.classes.iter().position(|class| class.name == name) {
            None => Err(Error::settings(format!(
                "its {role} `{name}` is no class above it in the file"
            ))),
            Some(class) if self.classes[class].has_objects => Ok(class),
            Some(_) => Err(Error::settings(format!("its {role} `{name}` has no objects"))),
        }
    }

    pub(super) fn add_subset(&mut self, name: &str, settings: &SubsetSettings) -> Result<()> {
        let (Some(parent_name), Some(text)) = (&settings.parent, &settings.condition) else {
            return Err(Error::settings("`parent` and `where` go together"));
        };
        let parent = self.class_above("parent", parent_name)?;
        let ClassInfo { has_objects, measures, added, .. } = self.classes[parent].clone();
        let is_known = |place| match place {
            PropertyPlace::Fixed(_) => true,
            PropertyPlace::Mean(at) => measures.contains(&at),
            PropertyPlace::Added(at) => added.contains(&at),
        };
        let (names, places): (Vec<_>, Vec<_>) =
            self.properties().filter(|(_, place)| is_known(*place)).unzip();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let expression =
            Expression::compile(text, &names).map_err(|why| match text.contains("count_") {
                true => Error::settings(format!(
                    "{why}\n`count_NAME` needs a class NAME above this one, with `inside`"
                )),
                false => Error::settings(why),
            })?;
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
            added,
            inside: None,
            around: None,
        });
        Ok(())
    }
}
