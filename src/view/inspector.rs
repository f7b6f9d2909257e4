//! The measurements of the objects under the pointer. A run need not measure its objects, so the
//! frame is counted once more, when the page first asks about it.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::draw::{count_key, program_for};
use crate::count::Counted;
use crate::count::plan::{Plan, Program, Step};
use crate::error::{Error, Result};
use crate::pipeline::{CompiledSettings, ShownFrame, Viewport};

/// A pixel of the frame. In a stack it has a plane, unless the projection is shown.
#[derive(Deserialize)]
pub(super) struct Pointer {
    x: usize,
    y: usize,
    z: Option<usize>,
}

#[derive(Default)]
pub(super) struct Inspector {
    /// A plan that measures, with the id of the settings that it is for.
    plan: Option<(u64, Arc<Plan>)>,
    /// With the key of the frame and its settings.
    counted: Option<(String, Counted)>,
}

impl Inspector {
    /// `Inspection` in `page/types.d.ts`.
    pub fn inspect(&mut self, viewport: &Viewport, Pointer { x, y, z }: Pointer) -> Result<Value> {
        let shown = viewport.latest().ok_or_else(|| Error::input("there is no frame yet"))?;
        let compiled = viewport.compiler.latest();
        let key = count_key(&shown, &compiled);
        let counted = match self.counted.take().filter(|(own, _)| *own == key) {
            Some((_, counted)) => counted,
            None => self.measure(viewport, &compiled, &shown)?,
        };
        let window = counted.program.window;
        let describe = |class: usize| {
            let (x, y) = (x.checked_sub(window.left)?, y.checked_sub(window.top)?);
            let is_row =
                |row: usize| row % window.height == y && z.is_none_or(|z| row / window.height == z);
            // In a projection, later planes hide earlier ones.
            let runs = counted.runs_of(class);
            let run =
                runs.filter(|run| is_row(run.row as usize) && run.xs().contains(&x)).last()?;
            let mut objects = counted.classes[class].measured.iter();
            let object =
                objects.find(|it| it.number == u64::from(counted.number_of(class, run)))?;
            let values = (counted.catalog.properties())
                .filter_map(|(name, place)| Some((name, object.property(place)?)));
            let is_here = |place: &[f32; 3]| {
                (0..3).all(|it| (place[it] - object.centroid[it] as f32).abs() < 0.01)
            };
            let tails = shown.tails.iter().filter(|_| counted.catalog.tracked == Some(class));
            let tail = tails
                .flat_map(|(_, tails)| &tails[..])
                .find(|tail| tail.places.last().is_some_and(is_here));
            Some(json!({
                "class": class,
                "number": object.number,
                "track": tail.map(|tail| tail.track),
                "parent": tail.and_then(|tail| tail.parent),
                "values": Vec::from_iter(values),
            }))
        };
        let objects = Vec::from_iter((0..counted.classes.len()).filter_map(describe));
        self.counted = Some((key, counted));
        Ok(json!({ "frame": shown.number, "objects": objects }))
    }

    fn measure(
        &mut self,
        viewport: &Viewport,
        compiled: &CompiledSettings,
        shown: &ShownFrame,
    ) -> Result<Counted> {
        let plan = match self.plan.take().filter(|(id, _)| *id == compiled.id) {
            Some((_, plan)) => plan,
            None => viewport.compiler.measuring_plan(compiled)?.into(),
        };
        let counter = viewport.counter.for_showing(&plan);
        self.plan = Some((compiled.id, plan));
        let mut program = Program::clone(&*program_for(&counter, shown)?);
        for chain in &mut program.chains {
            chain.steps.retain(|step| !matches!(step, Step::Tap(_)));
            chain.label.iter_mut().for_each(|label| label.keep_runs = true);
        }
        counter.run(&shown.frame, program.into())
    }
}
