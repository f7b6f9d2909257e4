//! The marks that the user makes on frames, and the teaching of a model from them.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::command::Command;
use super::download::Download;
use super::draw::program_for;
use super::state::Watched;
use super::values;
use crate::error::{Error, Result, contain_panic};
use crate::frame::Window;
use crate::notice::{Notices, Spelling};
use crate::pipeline::{ShownFrame, Viewport};
use crate::settings::{CountingSettings, Diameter, ModelChoice};
use crate::teach::model::{self, Example, Marks, Point, USUAL_STEPS, distance, is_within};
use crate::workers::spawn;

/// Each keeps its frame in memory.
const MOST_BOXES: usize = 100;

/// `frame` is the one that the page shows, so that no mark lands on another.
#[derive(Deserialize)]
#[serde(tag = "step", rename_all = "lowercase")]
pub(super) enum MarkingStep {
    /// Keeps the frame still, or lets it go.
    Hold {
        on: bool,
    },
    /// Without an area, it is the whole of the frame.
    Box {
        area: Option<(u64, [u16; 4])>,
    },
    /// Removes the nearest mark within `reach`, or else adds one.
    Click {
        frame: u64,
        point: Point,
        reach: f64,
    },
    /// Of the frame's last box.
    Empty {
        frame: u64,
    },
    Remove {
        frame: u64,
    },
    Diameter {
        pixels: Option<String>,
    },
    Learn,
    Cancel,
}

struct MarkedBox {
    class: usize,
    shown: ShownFrame,
    area: Window,
    points: Vec<Point>,
}

#[derive(Default)]
pub(super) struct Marking {
    boxes: Vec<MarkedBox>,
    diameter: Option<Diameter>,
    /// The model that the run had before any was taught. Each lesson starts from it.
    first_model: Option<ModelChoice>,
    /// Counts the lessons, so that one that was cancelled cannot pass for the next.
    lesson: usize,
    /// The steps that the present lesson has done.
    steps_done: Option<usize>,
    /// What the last one has to say.
    account: Vec<String>,
}

impl Marking {
    pub fn execute(
        &mut self,
        watched: &Arc<Watched>,
        class: usize,
        step: MarkingStep,
    ) -> Result<()> {
        let viewport = &watched.viewport;
        let player = viewport.player.as_ref().filter(|_| watched.is_running());
        let hold = |on: bool| match player {
            Some(player) if on => {
                // A plain pause would let the frames that are on their way through.
                viewport.latest().inspect(|shown| player.seek(shown.number));
                Ok(())
            }
            _ => viewport.latest_frame.hold(on && watched.is_running()),
        };
        let last_box = |frame| {
            let at = self.boxes.iter().rposition(|it| it.is_of(class, frame));
            at.ok_or_else(|| Error::settings("this frame has no box"))
        };
        match step {
            MarkingStep::Hold { on } => hold(on)?,
            MarkingStep::Box { area } => {
                hold(true)?;
                self.add_box(viewport, class, area)?;
            }
            MarkingStep::Click { frame, point, reach } => {
                let own = self
                    .boxes
                    .iter_mut()
                    .find(|it| it.is_of(class, frame) && is_within(it.area, point));
                let points = &mut own
                    .ok_or_else(|| {
                        Error::settings("marks go inside a box: draw one, or take the whole frame")
                    })?
                    .points;
                let distances = points.iter().map(|&it| distance(it, point));
                match distances
                    .enumerate()
                    .filter(|it| it.1 <= reach)
                    .min_by(|a, b| a.1.total_cmp(&b.1))
                {
                    Some((at, _)) => _ = points.swap_remove(at),
                    None => points.push(point),
                }
            }
            MarkingStep::Empty { frame } => {
                last_box(frame).map(|at| self.boxes[at].points.clear())?
            }
            MarkingStep::Remove { frame } => _ = self.boxes.remove(last_box(frame)?),
            MarkingStep::Diameter { pixels } => {
                self.diameter = values::diameter(pixels.as_deref(), &[])?
            }
            MarkingStep::Learn => self.start_lesson(watched, class)?,
            MarkingStep::Cancel => self.cancel(),
        }
        Ok(())
    }

    pub fn cancel(&mut self) {
        (self.lesson, self.steps_done) = (self.lesson + 1, None);
    }

    /// The objects that are counted now become its marks. It takes in the boxes that it meets.
    fn add_box(
        &mut self,
        viewport: &Viewport,
        class: usize,
        drawn: Option<(u64, [u16; 4])>,
    ) -> Result<()> {
        let shown =
            viewport.latest().filter(|it| drawn.is_none_or(|(frame, _)| frame == it.number));
        let shown = shown.ok_or_else(|| Error::settings("wait until the frame stands still"))?;
        let whole = shown.frame.layout().whole();
        let [left, top, width, height] =
            drawn.map_or([0, 0, whole.width, whole.height], |it| it.1.map(usize::from));
        let mut area = Window { left, top, width, height };
        model::check(&shown.frame, Some(area))?;
        let counter = viewport.counter.for_showing(&viewport.compiler.latest().plan);
        if class >= counter.plan.catalog().classes.len() || self.boxes.len() >= MOST_BOXES {
            return Err(Error::settings(format!(
                "there is no such class, or there are {MOST_BOXES} boxes already"
            )));
        }
        let counted = counter.run(&shown.frame, program_for(&counter, &shown)?)?;
        let mut met = Vec::new();
        while let Some((at, both)) = self.boxes.iter().enumerate().find_map(|(at, it)| {
            Some((at, joined(area, it.area).filter(|_| it.is_of(class, shown.number))?))
        }) {
            area = both;
            met.push(self.boxes.remove(at));
        }
        let (objects, window) =
            (&counted.outputs[counted.catalog.chain_of(class)].objects, counted.program.window);
        let centres = objects.sums.iter().map(|it| {
            [it.centroid()[0] + window.left as f64, it.centroid()[1] + window.top as f64]
        });
        let is_new = |&point: &Point| {
            is_within(area, point) && !met.iter().any(|it| is_within(it.area, point))
        };
        let points =
            centres.filter(is_new).chain(met.iter().flat_map(|it| it.points.clone())).collect();
        self.boxes.push(MarkedBox { class, shown: shown.detached()?, area, points });
        Ok(())
    }

    fn start_lesson(&mut self, watched: &Arc<Watched>, class: usize) -> Result<()> {
        let compiler = &watched.viewport.compiler;
        let own = compiler
            .latest()
            .settings
            .each_class()
            .into_iter()
            .nth(class)
            .filter(|it| !it.1.is_subset());
        let own = own
            .ok_or_else(|| Error::settings("only a class with a rule of its own can be taught"))?
            .1
            .counting;
        if !matches!(self.diameter, Some(Diameter::Pixels(_))) {
            return Err(Error::settings(
                "drag across one cell with “Mark” first, to show how wide the cells are",
            ));
        }
        let is_taught = own.model.as_ref().is_some_and(|it| compiler.taught_model(it).is_some());
        if !is_taught {
            self.first_model.clone_from(&own.model);
        }
        let options = CountingSettings {
            model: self.first_model.clone(),
            diameter: self.diameter,
            // The channel that was found for nuclei need not be that of the marks.
            channel: own.channel.filter(|_| own.model != Some(ModelChoice::Nuclei)),
            dark_frame: own.dark_frame,
            flat_field: own.flat_field,
            ..Default::default()
        };
        let examples =
            Vec::from_iter(self.boxes.iter().filter(|it| it.class == class).map(|it| Example {
                name: format!("frame {}", it.shown.number),
                frame: it.shown.frame.clone(),
                area: Some(it.area),
                marks: Marks::Points(it.points.clone()),
            }));
        let (watched, lesson) = (Arc::clone(watched), self.lesson + 1);
        spawn("teach", move || give_lesson(&watched, (lesson, class), &examples, options))?;
        (self.lesson, self.steps_done, self.account) = (lesson, Some(0), Vec::new());
        Ok(())
    }

    /// `Marking` in `page/types.d.ts`.
    pub fn describe(&self, viewport: &Viewport) -> Value {
        let shown = viewport.latest().map(|it| it.number);
        let boxes = self.boxes.iter().map(|MarkedBox { class, shown: own, area, points }| {
            json!({
                "class": class,
                "frame": own.number,
                "area": [area.left, area.top, area.width, area.height],
                "marks": points.len(),
                "points": if shown == Some(own.number) { &points[..] } else { &[] },
            })
        });
        json!({
            "is_held": viewport.latest_frame.is_held(),
            "boxes": Vec::from_iter(boxes),
            "diameter": if let Some(Diameter::Pixels(pixels)) = self.diameter { Some(pixels) } else { None },
            "progress": self.steps_done.map(|done| done as f64 / USUAL_STEPS as f64),
            "account": self.account,
        })
    }

    /// A class's marks, as `fluocount teach --points` reads them.
    pub fn table(&self, class: usize) -> Result<Download> {
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(["source", "frame", "box", "x", "y"]).map_err(Error::internal)?;
        for MarkedBox { shown, area, points, .. } in
            self.boxes.iter().filter(|it| it.class == class)
        {
            for point in points.iter().map(Some).chain(points.is_empty().then_some(None)) {
                let row = (
                    &*shown.source,
                    shown.number,
                    area.to_string(),
                    point.map(|it| it[0]),
                    point.map(|it| it[1]),
                );
                table.serialize(row).map_err(Error::internal)?;
            }
        }
        Ok(Download {
            name: "marks.csv".into(),
            bytes: table.into_inner().map_err(Error::internal)?,
        })
    }
}

impl MarkedBox {
    fn is_of(&self, class: usize, frame: u64) -> bool {
        (self.class, self.shown.number) == (class, frame)
    }
}

/// The rectangle around both, if they overlap.
fn joined(a: Window, b: Window) -> Option<Window> {
    let (left, top) = (a.left.min(b.left), a.top.min(b.top));
    let width = (a.left + a.width).max(b.left + b.width) - left;
    let height = (a.top + a.height).max(b.top + b.height) - top;
    (width < a.width + b.width && height < a.height + b.height).then_some(Window {
        left,
        top,
        width,
        height,
    })
}

/// Teaches a model and makes it the class's rule, unless the lesson is cancelled first.
fn give_lesson(
    watched: &Arc<Watched>,
    (lesson, class): (usize, usize),
    examples: &[Example],
    options: CountingSettings,
) {
    let progress = |done| {
        let mut marking = watched.marking.lock();
        let is_wanted = marking.lesson == lesson;
        is_wanted.then(|| marking.steps_done = Some(done)).ok_or_else(Error::stopped)
    };
    let (listener, notices) = Notices::kept();
    let outcome = contain_panic("teaching", || {
        let taught = model::learn(examples, options, USUAL_STEPS, &progress, &listener)?;
        let (account, _turn) = (taught.to_string(), watched.turn.lock());
        progress(USUAL_STEPS)?;
        Command::UseModel { class, taught }.execute(watched).map(|()| account)
    });
    let mut marking = watched.marking.lock();
    if marking.lesson == lesson {
        marking.account = vec![outcome.unwrap_or_else(|why| why.spelt(Spelling::Page))];
        marking.account.extend(notices.lock().iter().map(|it| it.spelt(Spelling::Page)));
        marking.steps_done = None;
    }
}
