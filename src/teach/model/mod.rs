//! Teaches a model a new subject, by training it further on marked images.
//!
//! A stripe of each image is held out at first, which shows how well the model has learnt. Then it
//! trains on everything, and gets the least confidence at which the images have their own count.

mod contrast;
mod crops;
mod field;
mod limits;
mod network;
mod product;
mod train;

use std::f64::consts::FRAC_PI_4;
use std::fmt;

use self::crops::Crops;
use self::field::Field;
pub use self::field::Tally;
pub(crate) use self::field::{Point, distance, is_within};
use self::train::Trainer;
use crate::count::Counter;
use crate::count::plan::label_image;
use crate::count::plan::model::{self, DoubtLimits, ModelFile};
use crate::error::{Error, Result};
use crate::frame::{Frame, Objects, Window};
use crate::notice::{Notices, notice};
use crate::settings::{BackendChoice, CountingSettings, Diameter, ModelChoice, Settings};

pub(crate) const USUAL_STEPS: usize = 1200;
const LEAST_MARKS: usize = 8;
/// With fewer marks, the user is told to make more.
const ENOUGH_MARKS: usize = 50;
/// A model with a lower F1 on the held-out marks has not learnt.
const LEAST_F1: f64 = 0.4;

/// An image in which every object is marked.
#[derive(Clone)]
pub(crate) struct Example {
    /// What messages call it.
    pub name: String,
    pub frame: Frame,
    /// The part that is marked, if the user has said so.
    pub area: Option<Window>,
    pub marks: Marks,
}

#[derive(Clone)]
pub(crate) enum Marks {
    Points(Vec<Point>),
    Outlines(Objects),
}

impl Marks {
    /// Those of the outlines, in pixels.
    fn areas(&self) -> impl Iterator<Item = u32> {
        let sums = if let Self::Outlines(objects) = self { &objects.sums[..] } else { &[] };
        sums.iter().map(|it| it.area)
    }

    /// From a label image or a binary mask of `frame`.
    pub fn of_mask(mask: &Frame, frame: &Frame) -> Result<Self> {
        let (own, wanted) = (mask.layout().extent(), frame.layout().extent());
        if own != wanted {
            return Err(Error::input(format!("the mask is {own}, but its image is {wanted}")));
        }
        let mut objects = label_image::connected_objects(mask);
        let mut areas = Vec::from_iter(objects.sums.iter().map(|it| it.area));
        areas.sort_unstable();
        if areas.last().is_some_and(|&most| 2 * most as usize > own.pixels()) {
            return Err(Error::input(
                "one object covers most of the mask, which must be zero (black) on the background",
            ));
        }
        // A slip of the brush is no object.
        objects.retain(|_, it| it.area >= areas[areas.len() / 2] / 20);
        Ok(Self::Outlines(objects))
    }
}

pub struct TaughtModel {
    /// The model's file.
    pub bytes: Vec<u8>,
    pub(crate) file: ModelFile,
    pub marks: usize,
    /// The held-out marks, against the first model and against the one that had not seen them.
    pub before: Tally,
    pub after: Tally,
}

impl fmt::Display for TaughtModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Learnt from {} marks. On those that were held out at first:", self.marks)?;
        for (name, it) in [("before", self.before), ("after", self.after)] {
            let Tally { marked, found, matched } = it;
            write!(
                f,
                "\n  {name}: {found} found, {marked} marked, {matched} in common (F1 {:.2})",
                it.f1()
            )?;
        }
        Ok(())
    }
}

/// Of `options`, the model to start from, the diameter, the channel, `invert` and the corrections
/// are used. `progress` gets the number of steps that are done, and ends teaching with an error.
pub(crate) fn learn(
    examples: &[Example],
    mut options: CountingSettings,
    steps: usize,
    progress: &dyn Fn(usize) -> Result<()>,
    notices: &Notices,
) -> Result<TaughtModel> {
    let base = model::load(options.model.get_or_insert(ModelChoice::Nuclei))?;
    let diameter = diameter_of(examples, &options, &base)?;
    base.fill_in(&mut options);
    options.diameter = Some(Diameter::Pixels(diameter));
    let mut marked = Vec::new();
    for example in examples {
        let marks = field::marks_of(example, diameter).map_err(|why| why.about(&example.name))?;
        if marks.is_empty() {
            notices.once(format!(
                "{} has no marks, so the model learns that nothing there counts",
                example.name
            ));
        }
        marked.push((example, marks));
    }
    let marks: usize = marked.iter().map(|(_, marks)| marks.len()).sum();
    if marks < LEAST_MARKS {
        return Err(Error::input(format!(
            "too few marks: there are {marks}, and a model needs {LEAST_MARKS} at least, or better 200"
        )));
    }
    contrast::choose(&mut options, &marked, diameter, notices)?;
    let (counter, mut trainer) = (counter_of(&options)?, Trainer::new(&base.model));
    let step = trainer.model(0)?.step_for(diameter);
    let mut fields = Vec::new();
    for (index, (example, marks)) in marked.into_iter().enumerate() {
        fields.push(Field::new((index, example), marks, &counter, (diameter, step))?);
        progress(0)?;
    }
    let first_found = Vec::from_iter(fields.iter().map(|it| it.centres(0)));
    // It gives the least confidence that suits the model afterwards.
    let mut train = |fields: &mut [Field<'_>], (steps, least), uses_held_out| {
        let start = trainer.model(0)?;
        trainer.train(
            &Crops::new(fields, (&start, step, least), uses_held_out),
            steps,
            progress,
        )?;
        let model = trainer.model(limits::LOWEST_CONFIDENCE)?;
        fields.iter_mut().try_for_each(|it| it.count_with(&counter, &model))?;
        Ok::<_, Error>(limits::least_confidence(fields, uses_held_out))
    };
    let least = train(&mut fields, (steps * 3 / 5, 0), false)?;
    let (mut before, mut after) = (Tally::default(), Tally::default());
    for (field, first_found) in fields.iter_mut().zip(first_found) {
        field.settle_area(least, notices);
        field.compare(&first_found, |it| field.is_held_out(it), &mut before);
        field.compare(&field.centres(least), |it| field.is_held_out(it), &mut after);
    }
    let least = train(&mut fields, (steps - steps * 3 / 5, least * 2 / 3), true)?;

    let has_learnt = after.marked == 0 || after.f1() >= LEAST_F1;
    if !has_learnt {
        notices.say(notice!(
            "the model has not learnt, so it will call its counts `uncertain`. Check that every \
             object in the marked part has a mark, and check --diameter and --channel"
        ));
    }
    if marks < ENOUGH_MARKS {
        notices.say(format!(
            "{marks} marks are too few to rely on: make {ENOUGH_MARKS} at least, or better 200"
        ));
    }
    let doubts = match has_learnt {
        true => limits::of_doubt(&fields, least),
        false => DoubtLimits { confidence: 100, ..DoubtLimits::default() },
    };
    let model = trainer.model(least)?;
    let (channel, invert) = (options.channel, options.invert == Some(true));
    let file = ModelFile { model, diameter: Some(diameter), channel, invert, doubts };
    Ok(TaughtModel { bytes: file.to_bytes(), file, marks, before, after })
}

/// Whether a model can learn from this area of a frame.
pub(crate) fn check(frame: &Frame, area: Option<Window>) -> Result<()> {
    let (layout, whole) = (frame.layout(), frame.layout().whole());
    match area {
        _ if layout.depth > 1 => {
            Err(Error::input("this is a stack, and a model learns from single planes"))
        }
        Some(it) if it.left + it.width > whole.width || it.top + it.height > whole.height => {
            Err(Error::settings(format!(
                "the box {it} reaches outside the image of {}x{}",
                whole.width, whole.height
            )))
        }
        _ => Ok(()),
    }
}

/// The one that is given, or else that of the outlines, or else that of the first model.
fn diameter_of(examples: &[Example], options: &CountingSettings, base: &ModelFile) -> Result<u32> {
    let mut areas = Vec::from_iter(examples.iter().flat_map(|it| it.marks.areas()));
    areas.sort_unstable();
    let width = |&area: &u32| (f64::from(area) / FRAC_PI_4).sqrt().round() as u32;
    let drawn = areas.get(areas.len() / 2).map(width);
    let (least, most) = Diameter::PIXELS.into_inner();
    match (options.diameter, drawn.or(base.diameter)) {
        (Some(Diameter::Pixels(pixels)), _) => Ok(pixels),
        (_, Some(pixels)) if (least..=most).contains(&pixels) => Ok(pixels),
        (_, Some(pixels)) => Err(Error::settings(format!(
            "the outlines are {pixels} pixels wide, and a model learns objects of {least} to {most}: \
             if they are only dots, give --diameter"
        ))),
        _ => Err(Error::settings("give --diameter: how many pixels wide the objects are")),
    }
}

fn counter_of(options: &CountingSettings) -> Result<Counter> {
    let mut settings = Settings { counting: options.clone(), ..Settings::new() };
    (settings.engine.backend, settings.output.no_quality) = (Some(BackendChoice::Cpu), Some(true));
    Counter::new(&settings)
}
