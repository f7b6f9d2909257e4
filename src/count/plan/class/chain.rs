//! Fits a class to one layout of frame, as a chain of steps.

use super::Class;
use crate::count::plan::model::Normalize;
use crate::count::plan::rule::Rule;
use crate::count::plan::scope::Scope;
use crate::count::plan::{
    Chain, Gather, Intensity, Label, Narrow, Operand, Purpose, Split, Step, Tap, Test, rule,
};
use crate::error::{Error, Result};
use crate::frame::{Extent, Layout, Model};
use crate::settings::{Channel, ModelChoice, SaveStep};

/// The reference runs a model on the whole frame at once, with no tiles.
const MOST_VERIFIED_PIXELS: usize = 1 << 24;

impl Class {
    pub fn channel_for<'a>(
        &'a self,
        found: Option<&'a Channel>,
        models_see_blue: bool,
    ) -> Option<&'a Channel> {
        let blue = (models_see_blue && self.chooses_color()).then_some(&Channel::Blue);
        found.filter(|_| self.finds_channel).or(blue).or(self.channel.as_ref())
    }

    /// What the back end does with the last mask, unless it only counts the pixels.
    fn label(&self, layout: &Layout, scope: &Scope) -> Result<Option<Label>> {
        let window = scope.window(layout)?;
        let extent = Extent { width: window.width, height: window.height, depth: layout.depth };
        if matches!(self.rule, Rule::Labels(_) | Rule::Around) {
            return Ok(None);
        }
        if self.role.growth.is_some() {
            let (outlines, brightness) = (false, false);
            return Ok(Some(Label {
                rank: self.rank,
                keep_runs: true,
                split: None,
                outlines,
                brightness,
            }));
        }
        let is_drawn = scope.saved.iter().any(|step| match step {
            SaveStep::Labels | SaveStep::Overlay | SaveStep::Tracks => true,
            SaveStep::Rois | SaveStep::GeoJson => true,
            SaveStep::Mask => self.role.is_parent,
            SaveStep::Plane | SaveStep::Classified | SaveStep::Eroded => false,
        });
        // Sums of 32-bit samples depend on their order, so the host adds those up, from the runs.
        let is_split_by_host = self.objects.as_ref().is_some_and(|rules| rules.is_split_by_host);
        let (is_measured, is_summed_by_host) =
            (self.is_measured(), layout.sample.bits() > 16 || is_split_by_host);
        let needs_pixels = is_measured && (is_summed_by_host || !self.measured.is_empty());
        let needs_shapes =
            scope.verify || is_drawn || needs_pixels || is_split_by_host || self.role.may_hold;
        let keep_runs = scope.needs_runs || (self.has_objects() && needs_shapes);
        Ok((self.has_objects() || keep_runs).then(|| Label {
            rank: self.rank,
            keep_runs,
            split: match self.rule.model() {
                _ if is_split_by_host || !self.has_objects() => None,
                Some(step) => Some(Split::Depth(step.model.prominence)),
                None => self.split.then(|| Split::at_necks(extent)),
            },
            outlines: is_measured && !scope.is_volume,
            brightness: is_measured && !is_summed_by_host,
        }))
    }

    pub fn chain(
        &self,
        layout: &Layout,
        channel: Option<&Channel>,
        scope: &Scope,
    ) -> Result<Chain> {
        let window = scope.window(layout)?;
        if scope.verify
            && self.rule.model().is_some()
            && window.width * window.height * layout.depth > MOST_VERIFIED_PIXELS
        {
            return Err(Error::settings(format!(
                "--verify checks a model on at most {MOST_VERIFIED_PIXELS} pixels: give a smaller --roi"
            )));
        }
        let is_spots = matches!(self.rule, Rule::Model { choice: ModelChoice::Spots, .. });
        if is_spots && self.channel.is_none() && layout.model != Model::Gray {
            return Err(Error::settings(
                "--model spots needs --channel, since these frames have several channels or colours",
            ));
        }
        if layout.depth > 1 && !scope.is_volume {
            return Err(Error::settings(format!(
                "these frames are stacks ({layout}): give --volume, or --project max"
            )));
        }
        if let Some((control, sample)) = &self.control
            && sample.bits() != layout.sample.bits()
        {
            return Err(Error::settings(format!(
                "{control} is {sample}, so its threshold does not suit {} frames",
                layout.sample
            )));
        }
        self.chain_of(channel, &self.measured, layout, scope)
    }

    pub(super) fn chain_of(
        &self,
        channel: Option<&Channel>,
        measured: &[Channel],
        layout: &Layout,
        scope: &Scope,
    ) -> Result<Chain> {
        let mut steps = Steps { list: Vec::new(), scope };
        let select = rule::select(channel, layout)?;
        let corrections = self.correction.options();
        if let Some(option) = corrections.first().filter(|_| layout.sample.bits() > 16) {
            return Err(Error::settings(format!(
                "{option} needs 8 or 16 bits, not {} data",
                layout.sample
            )));
        }
        let correct = self.correction.pointwise(
            layout,
            &scope.window(layout)?,
            channel.or(self.channel.as_ref()),
        )?;
        let corrected = if correct.is_some() { layout.sample.unsigned() } else { layout.sample };
        let (spatial, sample) = self.correction.spatial(corrected, self.invert);

        let decide = match self.rule.step(layout, sample, &scope.notices)? {
            Step::Threshold(keys) if corrections.is_empty() && self.rule.model().is_none() => {
                Step::Classify(Test::Range { select, keys })
            }
            other => other,
        };
        let saves_plane = scope.saved.contains(&SaveStep::Plane)
            && !self.rule.reads_colors()
            && sample.bits() <= 16;
        let grows_in_plane = self.role.growth.is_some_and(|it| it.has_channel);
        if saves_plane || grows_in_plane || !matches!(decide, Step::Classify(_)) {
            steps.push(match sample.bits() {
                ..=16 => Step::Extract(select),
                _ => Step::Narrow(Narrow::new(select, sample, self.invert)),
            });
            correct.iter().for_each(|correct| steps.push(Step::Correct(correct.clone())));
            spatial.into_iter().for_each(|step| steps.push(step));
            if saves_plane {
                steps.save(SaveStep::Plane, Operand::Plane);
            }
        }
        if let Some(step) = self.rule.model() {
            steps.push(Step::Normalize(Normalize { invert: self.invert }));
            steps.push(Step::FindDepth(step.clone()));
        }
        steps.push(decide);
        self.add_mask_steps(&mut steps);
        if grows_in_plane || self.rule.model().is_some() && self.has_objects() && scope.is_volume {
            steps.list.push(Step::Tap(Tap { operand: Operand::Plane, purpose: Purpose::Split }));
        }

        let as_stored = |channel| {
            let select =
                rule::select(Some(channel), layout).map_err(|why| why.about("--measure"))?;
            Ok(Intensity { select, correct: None, sample: layout.sample })
        };
        Ok(Chain {
            steps: steps.list,
            label: self.label(layout, scope)?,
            objects: self.objects.clone(),
            intensity: Intensity { select, correct, sample: corrected },
            other_intensities: measured.iter().map(as_stored).collect::<Result<_>>()?,
            sample,
            threshold: self.rule.fixed_threshold(),
        })
    }

    fn add_mask_steps(&self, steps: &mut Steps<'_>) {
        steps.save(SaveStep::Classified, Operand::Mask);
        let first_erosion = self.morphs.iter().position(|morph| morph.gather == Gather::All);
        for (index, morph) in self.morphs.iter().enumerate() {
            steps.push(Step::Morph(morph.clone()));
            if Some(index) == first_erosion {
                steps.save(SaveStep::Eroded, Operand::Mask);
            }
        }
        if self.fill_holes {
            steps.push(Step::FillHoles);
        }
        steps.save(SaveStep::Mask, Operand::Mask);
        if !self.has_objects() {
            steps.save(SaveStep::Overlay, Operand::Mask);
        }
    }
}

/// Collects steps, with the taps that saving and verifying need.
struct Steps<'a> {
    list: Vec<Step>,
    scope: &'a Scope,
}

impl Steps<'_> {
    fn push(&mut self, step: Step) {
        let purpose = Purpose::Verify(step.name());
        let checked = step.writes().filter(|_| self.scope.verify);
        self.list.push(step);
        self.list.extend(checked.map(|operand| Step::Tap(Tap { operand, purpose })));
    }

    fn save(&mut self, step: SaveStep, operand: Operand) {
        if self.scope.saved.contains(&step) {
            self.list.push(Step::Tap(Tap { operand, purpose: Purpose::Save(step) }));
        }
    }
}
