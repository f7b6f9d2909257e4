//! The launches of `objects.cl`.

use super::handle::Memory;
use super::launcher::Launcher;
use super::results::{RUN_BYTES, header};
use crate::count::plan::Label;
use crate::error::Result;

/// The lists that `find_runs` has made, an item for each run.
struct Lists {
    runs: Memory,
    parents: Memory,
    /// Cleared, for later kernels to use.
    notes: Memory,
}

impl Launcher<'_> {
    /// Lists the runs of the mask's bits after `flip`, counts them in the header's word `counter`,
    /// and joins those that touch.
    fn joined_runs(
        &mut self,
        flip: u64,
        counter: usize,
        capacity: usize,
        rank: u32,
    ) -> Result<Lists> {
        let (mask, size, header) = (self.mask()?, self.size, self.header);
        let rows = self.memory(|space| &mut space.rows, 8 * self.extent.rows())?;
        let runs = self.memory(|space| &mut space.runs, RUN_BYTES * capacity)?;
        let parents = self.memory(|space| &mut space.parents, 4 * capacity)?;
        let notes = self.memory(|space| &mut space.notes, 4 * capacity)?;
        let (counter, room) = (counter as u32, capacity as u32);
        self.launch(
            "find_runs",
            self.extent.rows(),
            &[&mask, &size, &flip, &header, &counter, &room, &rows, &runs, &parents, &notes],
        )?;
        self.launch(
            "join_runs",
            capacity,
            &[&size, &header, &counter, &room, &rank, &rows, &runs, &parents],
        )?;
        Ok(Lists { runs, parents, notes })
    }

    pub(super) fn fill_holes(&mut self) -> Result<()> {
        let capacity = self.capacities.gaps;
        let Lists { runs, parents, notes } =
            self.joined_runs(u64::MAX, header::GAPS, capacity, 1)?;
        let (mask, size, header, room) = (self.mask()?, self.size, self.header, capacity as u32);
        self.launch("mark_outside", capacity, &[&size, &header, &room, &runs, &parents, &notes])?;
        self.launch(
            "fill_holes",
            capacity,
            &[&size, &header, &room, &runs, &parents, &notes, &mask],
        )
    }

    /// Counts the set pixels too.
    pub(super) fn label(&mut self, step: Label) -> Result<()> {
        let capacity = self.capacities.runs;
        let Lists { runs, parents, notes } =
            self.joined_runs(0, header::RUNS, capacity, step.rank)?;
        let (size, header) = (self.size, self.header);
        let (room, table_room) = (capacity as u32, self.capacities.objects as u32);
        self.launch(
            "number_objects",
            capacity,
            &[&header, &room, &table_room, &runs, &parents, &notes],
        )?;
        self.launch("sum_objects", capacity, &[&size, &header, &room, &table_room, &runs, &notes])
    }
}
