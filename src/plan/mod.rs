//! Settings, checked once and compiled into steps.

mod color_list;
mod color_table;
mod morphology;
mod rule;
mod step;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) use color_table::ColorTable;
#[cfg(test)]
pub(crate) use morphology::spans;
use rule::Rule;
pub(crate) use step::*;

use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Window};
use crate::notice::Notices;
use crate::settings::{
    Convention, CountingSettings, Operation, SaveStep, Settings, Shape, Threshold,
};

/// Reads an image that a setting names.
pub(crate) type LoadImage<'a> = &'a dyn Fn(&Path) -> Result<Frame>;

/// What is done with every frame of a run, whatever its layout. Any thread may use it.
pub(crate) struct Plan {
    rule: Rule,
    operations: Vec<(Operation, Shape)>,
    convention: Convention,
    morphs: Vec<Morph>,
    roi: Option<Window>,
    saved: Vec<SaveStep>,
    verify: bool,
    notices: Notices,
    /// Frames rarely change their layout, so one program is kept.
    latest: Mutex<Option<Arc<Program>>>,
}

impl Plan {
    pub fn new(settings: &Settings, load: LoadImage<'_>, notices: &Notices) -> Result<Self> {
        let counting = &settings.counting;
        let convention = counting.convention.unwrap_or_default();
        let operations = operations(counting, convention)?;
        let mut morphs = Vec::new();
        for (operation, shape) in &operations {
            morphs.extend(morphology::compile(*operation, shape, convention, load)?);
        }
        let saved = settings.output.saved_steps()?;
        if saved.contains(&SaveStep::Eroded) && morphs.iter().all(|m| m.gather == Gather::Any) {
            return Err(Error::settings("--save-steps eroded: this run has no erosion"));
        }
        Ok(Self {
            rule: Rule::new(counting, notices)?,
            operations,
            convention,
            morphs,
            roi: counting.roi,
            saved,
            verify: settings.engine.verify == Some(true),
            notices: notices.clone(),
            latest: Mutex::default(),
        })
    }

    /// The steps for frames of this layout, or why the settings do not suit them.
    pub fn program(&self, layout: &Layout) -> Result<Arc<Program>> {
        let mut latest = self.latest.lock();
        if let Some(program) = latest.as_ref().filter(|program| program.layout == *layout) {
            return Ok(Arc::clone(program));
        }
        let window = self.roi.unwrap_or(layout.whole());
        if window.left + window.width > layout.width || window.top + window.height > layout.height {
            return Err(Error::settings(format!(
                "--roi {window} reaches outside the frame of {}x{}",
                layout.width, layout.height
            )));
        }
        let program = Program { layout: layout.clone(), window, chains: vec![self.chain(layout)?] };
        Ok(Arc::clone(latest.insert(program.into())))
    }

    fn chain(&self, layout: &Layout) -> Result<Chain> {
        let test = self.rule.test(layout, &self.notices)?;
        let mut steps = Steps { list: Vec::new(), verify: self.verify, saved: &self.saved };
        if let Test::Range { select, .. } = test
            && self.saved.contains(&SaveStep::Plane)
            && layout.sample.bits() <= 16
        {
            steps.push(Step::Extract(select));
            steps.save(SaveStep::Plane, Operand::Plane);
        }
        steps.push(Step::Classify(test));
        steps.save(SaveStep::Classified, Operand::Mask);
        let first_erosion = self.morphs.iter().position(|morph| morph.gather == Gather::All);
        for (index, morph) in self.morphs.iter().enumerate() {
            steps.push(Step::Morph(morph.clone()));
            if Some(index) == first_erosion {
                steps.save(SaveStep::Eroded, Operand::Mask);
            }
        }
        steps.save(SaveStep::Mask, Operand::Mask);
        steps.save(SaveStep::Overlay, Operand::Mask);
        let threshold = match self.rule {
            Rule::Threshold { threshold: Threshold::Fixed(limit), .. } => Some(limit),
            Rule::Colors { .. } => None,
        };
        Ok(Chain { steps: steps.list, threshold })
    }
}

/// Collects steps, with the taps that saving and verifying need.
struct Steps<'a> {
    list: Vec<Step>,
    verify: bool,
    saved: &'a [SaveStep],
}

impl Steps<'_> {
    fn push(&mut self, step: Step) {
        let purpose = Purpose::Verify(step.name());
        let checked = step.writes().filter(|_| self.verify);
        self.list.push(step);
        self.list.extend(checked.map(|operand| Step::Tap(Tap { operand, purpose })));
    }

    fn save(&mut self, step: SaveStep, operand: Operand) {
        if self.saved.contains(&step) {
            self.list.push(Step::Tap(Tap { operand, purpose: Purpose::Save(step) }));
        }
    }
}

fn operations(
    settings: &CountingSettings,
    convention: Convention,
) -> Result<Vec<(Operation, Shape)>> {
    let classic = || vec![(Operation::Open, Shape::TWO_BY_TWO)];
    let operations = match (&settings.open, &settings.morph) {
        (Some(_), Some(_)) => {
            return Err(Error::settings("give --open or --morph, not both: --morph can open too"));
        }
        (Some(opening), None) => opening.0.iter().map(|s| (Operation::Open, s.clone())).collect(),
        (None, Some(list)) => list.0.clone(),
        (None, None) => classic(),
    };
    if convention == Convention::Forward && !operations.is_empty() && operations != classic() {
        return Err(Error::settings("--morph-convention forward exists only for the 2x2 opening"));
    }
    Ok(operations)
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rule.fmt(f)?;
        if let Some(roi) = &self.roi {
            write!(f, " inside {roi}")?;
        }
        for (operation, shape) in &self.operations {
            write!(f, ", {operation} {shape}")?;
        }
        match self.convention {
            _ if self.operations.is_empty() => f.write_str(", no opening"),
            Convention::Scipy => Ok(()),
            other => write!(f, " ({other})"),
        }
    }
}
