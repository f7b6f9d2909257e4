//! What a [`Counter`](crate::Counter) finds in one image.

use std::sync::Arc;

use super::backend::{ChainOutput, Snapshot};
use super::finish;
use super::plan::{Catalog, ClassKind, Program, Purpose};
use crate::frame::{Mask, Run};
use crate::result::{ClassCounts, Doubt, Doubts, Object, Quality};
use crate::settings::SaveStep;

/// The counts and the objects of one image. Where there are classes, the methods without a `class`
/// are about the first.
pub struct Counted {
    pub(crate) classes: Vec<ClassCounts>,
    /// One for each of the program's chains, with the objects that count.
    pub(crate) outputs: Vec<ChainOutput>,
    pub(crate) program: Arc<Program>,
    pub(crate) catalog: Arc<Catalog>,
}

impl Counted {
    /// Set pixels in the final mask.
    pub fn pixels(&self) -> u64 {
        self.classes[0].pixels
    }

    /// Objects left after the filters, unless the settings count pixels only.
    pub fn objects(&self) -> Option<u64> {
        self.classes[0].objects
    }

    /// The threshold used, if the pixel rule has one.
    pub fn threshold(&self) -> Option<f64> {
        self.classes[0].threshold
    }

    /// The objects, with their measurements.
    pub fn measured(&self) -> &[Object] {
        &self.classes[0].measured
    }

    /// The counts of each class, in the pipeline file's order.
    pub fn classes(&self) -> &[ClassCounts] {
        &self.classes
    }

    /// The planes, rows and columns of the image, and so of its masks and labels.
    pub fn shape(&self) -> [usize; 3] {
        let extent = self.program.layout.extent();
        [extent.depth, extent.height, extent.width]
    }

    /// The reasons to look at this image before trusting its counts, of all classes together.
    pub fn doubts(&self) -> impl Iterator<Item = Doubt> + use<> {
        let all = self.classes.iter().filter_map(ClassCounts::quality).flat_map(Quality::doubts);
        all.collect::<Doubts>().iter()
    }

    /// For each pixel of the image, row by row: whether it is among the class's
    /// [`pixels`](ClassCounts::pixels). `None` if there is no such class, or the image was not
    /// [counted with masks](crate::Counter::count_with_masks).
    pub fn mask(&self, class: usize) -> Option<Vec<bool>> {
        let is_subset = matches!(self.catalog.classes.get(class)?.kind, ClassKind::Subset { .. });
        let mask = self.chain_mask(self.catalog.chain_of(class))?;
        if is_subset {
            return Some(self.labels(class)?.into_iter().map(|label| label > 0).collect());
        }
        let mut whole = vec![false; self.program.layout.extent().pixels()];
        for (x, y, z) in mask.extent.points().filter(|&point| mask.get(point)) {
            whole[self.row_start(z * mask.extent.height + y) + x] = true;
        }
        Some(whole)
    }

    /// For each pixel of the image, row by row: the [number](Object::number) of the class's object
    /// there, or 0. `None` as for the [mask](Self::mask), and if the class counts pixels only.
    pub fn labels(&self, class: usize) -> Option<Vec<u32>> {
        self.classes.get(class)?.objects?;
        self.chain_mask(self.catalog.chain_of(class))?;
        let mut whole = vec![0; self.program.layout.extent().pixels()];
        for run in self.runs_of(class) {
            whole[self.row_start(run.row as usize)..][run.xs()].fill(self.number_of(class, run));
        }
        Some(whole)
    }

    /// The number of the object that one of a class's runs is of.
    pub(crate) fn number_of(&self, class: usize, run: &Run) -> u32 {
        self.outputs[self.catalog.chain_of(class)].objects.number(run.object)
    }

    pub(crate) fn chain_mask(&self, chain: usize) -> Option<&Mask> {
        match self.outputs[chain].tapped(Purpose::Save(SaveStep::Mask))? {
            Snapshot::Mask(mask) => Some(mask),
            Snapshot::Plane(_) => None,
        }
    }

    /// The runs of a class's objects.
    pub(crate) fn runs_of(&self, class: usize) -> impl Iterator<Item = &Run> {
        let objects = &self.outputs[self.catalog.chain_of(class)].objects;
        let members = self.members(class);
        objects
            .runs
            .iter()
            .filter(move |run| members.as_ref().is_none_or(|it| it[run.object as usize]))
    }

    /// For a class that is a part of another, whether each object of its chain is in it.
    pub(crate) fn members(&self, class: usize) -> Option<Vec<bool>> {
        let all = &self.outputs[self.catalog.chain_of(class)].objects;
        finish::members(&self.catalog, class, &self.classes[class], all)
    }

    /// Where a row of the counted window starts in the whole image.
    fn row_start(&self, row: usize) -> usize {
        let window = &self.program.window;
        let (y, z) = (row % window.height, row / window.height);
        self.program.layout.extent().index((window.left, window.top + y, z))
    }
}

impl std::fmt::Debug for Counted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Counted").field("classes", &self.classes).finish_non_exhaustive()
    }
}
