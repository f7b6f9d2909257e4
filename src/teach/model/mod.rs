//! Teaches a model a new subject, by training it further on marked images.
//!
//! A stripe of each image is held out at first, which shows how well the model has learnt. Then it
//! trains on everything, and gets the least confidence at which the images have their own count.

mod contrast;
mod crops;
mod field;
mod network;
mod product;
mod train;

use std::fmt;
use std::sync::Arc;

use self::crops::Crops;
use self::field::Field;
pub use self::field::Tally;
pub(crate) use self::field::{Point, is_within};
use self::train::Trainer;
use crate::count::backend::Snapshot;
use crate::count::finish::has_unexplained_places;
use crate::count::plan::model::{self, DoubtLimits, ModelFile, TrainedModel, confidence};
use crate::count::plan::{Operand, Program, Purpose, Step, Tap, label_image};
use crate::count::{Counted, Counter};
use crate::error::{Error, Result};
use crate::frame::{Frame, Objects, Window};
use crate::notice::{Notices, notice};
use crate::settings::{BackendChoice, CountingSettings, Diameter, ModelChoice, SaveStep, Settings};

pub(crate) const USUAL_STEPS: usize = 600;
const LEAST_MARKS: usize = 8;
/// With fewer marks, the user is told to make more.
const ENOUGH_MARKS: usize = 50;
/// A model with a lower F1 on the held-out marks has not learnt.
const LEAST_F1: f64 = 0.4;
/// The least confidence that a taught model can get, and the one that it tends to, in hundredths.
const LOWEST_CONFIDENCE: u32 = 15;
const USUAL_CONFIDENCE: u32 = 40;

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
    let marked = examples.iter().map(|it| {
        check(&it.frame, it.area)
            .and_then(|()| Ok((it, field::marks_of(it, diameter)?)))
            .map_err(|why| why.about(&it.name))
    });
    let marked: Vec<_> = marked.collect::<Result<_>>()?;
    let marks: usize = marked.iter().map(|(_, marks)| marks.len()).sum();
    if marks < LEAST_MARKS {
        return Err(Error::input(format!(
            "too few marks: there are {marks}, and a model needs {LEAST_MARKS} at least, or better 200"
        )));
    }
    contrast::choose(&mut options, &marked, diameter, notices)?;
    let (counter, step) = (counter_of(&options)?, base.model.step_for(diameter));

    let (mut fields, mut found) = (Vec::new(), Vec::new());
    for (index, (example, marks)) in marked.into_iter().enumerate() {
        let counted = count(&counter, example, None)?;
        let Some(Snapshot::Plane(levels)) = counted.outputs[0].tapped(LEVELS) else {
            return Err(Error::internal("the levels were not kept"));
        };
        fields.push(Field::new((index, example), marks, levels, (diameter, step)));
        found.push(Found::of(&counted));
        progress(0)?;
    }
    let compare = |fields: &[Field<'_>], found: &[Found], least: u32| {
        let mut total = Tally::default();
        let each = fields
            .iter()
            .zip(found)
            .map(|(field, found)| field.compare(&found.centres(least), diameter));
        let mistakes = Vec::from_iter(each.map(|(tally, mistakes)| {
            total += tally;
            mistakes
        }));
        (total, mistakes)
    };
    let (first_found, mistakes) = (&found, compare(&fields, &found, 0).1);

    let mut trainer = Trainer::new(&base.model.cells);
    let mut train = |fields: &[Field<'_>], mistakes: &[_], steps, uses_held_out| {
        trainer.train(
            &Crops::new(fields, (&base.model, diameter), mistakes, uses_held_out),
            steps,
            progress,
        )?;
        let model = Arc::new(TrainedModel {
            least_confidence: LOWEST_CONFIDENCE,
            ..trainer.model(&base.model)?
        });
        let counts =
            fields.iter().map(|it| Ok(Found::of(&count(&counter, it.example, Some(&model))?)));
        let found: Vec<_> = counts.collect::<Result<_>>()?;
        let least = least_confidence(fields, &found, uses_held_out);
        Ok::<_, Error>((found, least))
    };
    let first_steps = steps * 3 / 5;
    let (found, least) = train(&fields, &mistakes, first_steps, false)?;
    for (field, found) in fields.iter_mut().zip(&found).filter(|(it, _)| it.example.area.is_none())
    {
        if !field.marks.is_empty() && field.has_more_beyond(&found.centres(least)) {
            notices.say(notice!(
                "{} seems to be marked only within {}, so the rest is left out; --roi says which part is marked",
                field.example.name, field.area
            ));
        } else {
            field.area = field.example.frame.layout().whole();
        }
    }
    let (before, after) = (compare(&fields, first_found, 0).0, compare(&fields, &found, least).0);
    let mistakes = compare(&fields, &found, least * 2 / 3).1;
    let (found, least) = train(&fields, &mistakes, steps - first_steps, true)?;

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
        true => doubt_limits(&fields, &found, (least, diameter)),
        false => DoubtLimits { confidence: 100, ..DoubtLimits::default() },
    };
    let model = TrainedModel { least_confidence: least, ..trainer.model(&base.model)? }.into();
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
    let mut areas = Vec::from_iter(
        examples
            .iter()
            .flat_map(|example| match &example.marks {
                Marks::Outlines(objects) => &objects.sums[..],
                Marks::Points(_) => &[],
            })
            .map(|it| it.area),
    );
    areas.sort_unstable();
    let drawn = areas
        .get(areas.len() / 2)
        .map(|&area| (f64::from(area) / std::f64::consts::FRAC_PI_4).sqrt().round() as u32);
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

const LEVELS: Purpose = Purpose::Save(SaveStep::Plane);

/// Counts with the model that is being taught. Without one, it keeps the levels that a model sees.
fn count(
    counter: &Counter,
    example: &Example,
    model: Option<&Arc<TrainedModel>>,
) -> Result<Counted> {
    let mut program = Program::clone(&*counter.program(&example.frame)?);
    let steps = &mut program.chains[0].steps;
    let at = steps.iter().position(|it| matches!(it, Step::FindDepth(_))).unwrap_or(0);
    match (&mut steps[at], model) {
        (Step::FindDepth(step), Some(model)) => {
            (step.model, step.least_confidence) =
                (Arc::clone(model), f64::from(model.least_confidence) / 100.0);
        }
        _ => steps.insert(at, Step::Tap(Tap { operand: Operand::Plane, purpose: LEVELS })),
    }
    counter.run(&example.frame, program.into())
}

/// The objects that a model finds in an example, and the steps that found them.
struct Found(Objects, Arc<Program>);

impl Found {
    fn of(counted: &Counted) -> Self {
        Self(counted.outputs[0].objects.clone(), Arc::clone(&counted.program))
    }

    /// The centre and the confidence of each object that has this many hundredths at least.
    fn above(&self, least: u32) -> impl Iterator<Item = (Point, f64)> + Clone {
        let all = self.0.sums.iter().zip(&self.0.peaks);
        let all =
            all.map(|(sums, &peak)| ([0, 1].map(|axis| sums.centroid()[axis]), confidence(peak)));
        all.filter(move |it| it.1 >= f64::from(least) / 100.0)
    }

    fn centres(&self, least: u32) -> Vec<Point> {
        self.above(least).map(|(centre, _)| centre).collect()
    }
}

/// The limit, in hundredths, at which as many objects are found as are marked. Where a wide range
/// of limits comes close to that, it stays near the usual one.
fn least_confidence(fields: &[Field<'_>], found: &[Found], uses_held_out: bool) -> u32 {
    let (mut marks, mut confidences) = (0.0, Vec::new());
    for (field, found) in fields.iter().zip(found) {
        let counts =
            |point| is_within(field.area, point) && (uses_held_out || !field.is_held_out(point));
        marks += field.marks.iter().filter(|&&it| counts(it)).count() as f64;
        confidences.extend(found.above(0).filter(|it| counts(it.0)).map(|it| it.1));
    }
    let cost = |least: u32| {
        let count = confidences.iter().filter(|&&it| it >= f64::from(least) / 100.0).count();
        (count as f64 / marks - 1.0).abs() + f64::from(least.abs_diff(USUAL_CONFIDENCE)) / 500.0
    };
    (LOWEST_CONFIDENCE..=90)
        .min_by(|&a, &b| cost(a).total_cmp(&cost(b)))
        .unwrap_or(USUAL_CONFIDENCE)
}

/// A frame is doubted if the model is far less at ease with it than with the examples.
fn doubt_limits(
    fields: &[Field<'_>],
    found: &[Found],
    (least, diameter): (u32, u32),
) -> DoubtLimits {
    let sure = found.iter().flat_map(|it| it.above(least)).map(|it| it.1);
    let count = sure.clone().count().max(1);
    let (mean, seen) = (
        100.0 * sure.sum::<f64>() / count as f64,
        found.iter().flat_map(|it| it.above(least * 2 / 3)).count(),
    );
    // Where the examples have bright things that are not counted, those say nothing.
    let has_others = fields.iter().zip(found).any(|(field, Found(objects, program))| {
        let mut counted = objects.clone();
        counted.retain(|at, _| confidence(objects.peaks[at]) >= f64::from(least) / 100.0);
        has_unexplained_places(
            &field.example.frame,
            program,
            &program.chains[0],
            &counted,
            (diameter, 10),
        )
    });
    DoubtLimits {
        confidence: (0.65 * f64::from(least) + 0.35 * mean) as u32,
        unsure: (100 + 400 * seen.saturating_sub(count) / count).min(10_000) as u32,
        unexplained: if has_others { 0 } else { 100 },
    }
}
