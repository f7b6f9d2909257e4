//! The launches of `objects.cl` and `measure.cl`.

use super::handle::Memory;
use super::kernel::choice;
use super::launcher::{Launcher, bytes_of};
use super::results::{BRIGHTNESS_WORDS, RUN_BYTES, Results, SHAPE_WORDS, header, measure_words};
use super::split_steps::MergedBasins;
use crate::count::plan::{Chain, Label, Split};
use crate::error::Result;

/// A batch's outlines are spread over at most this many work-items.
const TRACING_ITEMS: usize = 1 << 17;

/// The lists that `find_runs` has made, an item for each run.
struct Lists {
    runs: Memory,
    parents: Memory,
    /// Cleared, for later kernels to use.
    notes: Memory,
}

impl Launcher<'_> {
    /// Lists the runs of the mask's bits after `flip`, counts them in the header's word `counter`,
    /// and joins those that touch. With `basins` it cuts them where those meet, and joins none.
    fn joined_runs(
        &mut self,
        flip: u64,
        counter: usize,
        capacity: usize,
        rank: u32,
        basins: Option<MergedBasins>,
    ) -> Result<Lists> {
        let (mask, size, header) = (self.mask()?, self.size, self.header);
        let rows = self.memory(|space| &mut space.rows, 8 * self.extent.rows())?;
        let runs = self.memory(|space| &mut space.runs, RUN_BYTES * capacity)?;
        let parents = self.memory(|space| &mut space.parents, 4 * capacity)?;
        let notes = self.memory(|space| &mut space.notes, 4 * capacity)?;
        let (counter, list_len) = (counter as u32, capacity as u32);
        let (cuts, is_cut) = basins.map_or((mask, 0_u32), |basins| (basins.cuts, 1));
        self.launch(
            "find_runs",
            self.extent.rows(),
            &[
                &mask, &cuts, &is_cut, &size, &flip, &header, &counter, &list_len, &rows, &runs,
                &parents, &notes,
            ],
        )?;
        if basins.is_none() {
            self.launch(
                "join_runs",
                capacity,
                &[&size, &header, &counter, &list_len, &rank, &rows, &runs, &parents],
            )?;
        }
        Ok(Lists { runs, parents, notes })
    }

    pub(super) fn fill_holes(&mut self) -> Result<()> {
        let capacity = self.capacities.gaps;
        let Lists { runs, parents, notes } =
            self.joined_runs(u64::MAX, header::GAPS, capacity, 1, None)?;
        let (mask, size, header, list_len) =
            (self.mask()?, self.size, self.header, capacity as u32);
        self.launch(
            "mark_outside",
            capacity,
            &[&size, &header, &list_len, &runs, &parents, &notes],
        )?;
        self.launch(
            "fill_holes",
            capacity,
            &[&size, &header, &list_len, &runs, &parents, &notes, &mask],
        )
    }

    /// Counts the set pixels too, and reads back all but the table.
    pub(super) fn label(
        &mut self,
        chain: &Chain,
        step: &Label,
        results: &mut Results,
    ) -> Result<()> {
        let basins = step.split.as_ref().map(|split| self.split(split, step.rank)).transpose()?;
        let capacity = self.capacities.runs;
        let Lists { runs, parents, notes } =
            self.joined_runs(0, header::RUNS, capacity, step.rank, basins)?;
        let (size, header) = (self.size, self.header);
        let (list_len, table_len) = (capacity as u32, self.capacities.objects as u32);
        match basins {
            None => self.launch(
                "number_objects",
                capacity,
                &[&header, &list_len, &table_len, &runs, &parents, &notes],
            ),
            Some(MergedBasins { rule, of_pixels, table, roots, .. }) => self.launch(
                "number_parts",
                capacity,
                &[
                    &size, &rule, &header, &list_len, &table_len, &runs, &of_pixels, &roots,
                    &table, &notes,
                ],
            ),
        }?;
        let has_depth = matches!(step.split, Some(Split::Depth(_)));
        let depth = if has_depth { self.plane()? } else { notes };
        self.launch(
            "sum_objects",
            capacity,
            &[&size, &header, &list_len, &table_len, &runs, &notes, &u32::from(has_depth), &depth],
        )?;
        if step.keep_runs {
            self.read(runs, RUN_BYTES * capacity, &mut results.runs, None)?;
        }
        if step.outlines || step.brightness {
            let len = 4 * measure_words(chain) * self.capacities.objects;
            let measures = self.memory(|space| &mut space.measures, len)?;
            self.trace_outlines(chain, step, basins, measures)?;
            if step.outlines {
                let words = measure_words(chain) as u32;
                self.launch(
                    "sum_squares",
                    capacity,
                    &[&header, &list_len, &table_len, &runs, &words, &measures],
                )?;
            }
            if step.brightness {
                self.sum_brightness(chain, runs, measures)?;
            }
            self.read(measures, len, &mut results.measures, None)?;
        }
        Ok(())
    }

    fn trace_outlines(
        &mut self,
        chain: &Chain,
        step: &Label,
        basins: Option<MergedBasins>,
        measures: Memory,
    ) -> Result<()> {
        let (mask, size, header) = (self.mask()?, self.size, self.header);
        // Without a split no basins are read, so any buffer will do.
        let (rule, of_pixels, roots) =
            basins.map_or(([0; 8], mask, mask), |it| (it.rule, it.of_pixels, it.roots));
        let (rank, objects) = (if step.outlines { step.rank } else { 0 }, self.capacities.objects);
        let spacing = (TRACING_ITEMS / objects / self.batch.frames).clamp(1, 32);
        let [list_len, table_len, gap, words] =
            [self.capacities.runs, objects, spacing, measure_words(chain)].map(|it| it as u32);
        self.launch(
            "trace_outlines",
            objects * spacing,
            &[
                &mask, &size, &rank, &rule, &of_pixels, &roots, &header, &list_len, &table_len,
                &gap, &words, &measures,
            ],
        )
    }

    fn sum_brightness(&mut self, chain: &Chain, runs: Memory, measures: Memory) -> Result<()> {
        let (frame, view, size, header) = (self.batch.pixels, self.view, self.size, self.header);
        let [list_len, table_len, words] =
            [self.capacities.runs, self.capacities.objects, measure_words(chain)]
                .map(|it| it as u32);
        for (intensity, first_word) in
            chain.intensities().zip((SHAPE_WORDS as u32..).step_by(BRIGHTNESS_WORDS))
        {
            let (corrections, ceiling) = match &intensity.correct {
                Some(step) => (self.batch.device.constant(&step.pixels, bytes_of)?, step.ceiling),
                None => (runs, 0),
            };
            self.launch(
                "sum_brightness",
                self.capacities.runs,
                &[
                    &frame,
                    &view,
                    &size,
                    &choice(intensity.select),
                    &corrections,
                    &ceiling,
                    &header,
                    &list_len,
                    &table_len,
                    &runs,
                    &words,
                    &first_word,
                    &measures,
                ],
            )?;
        }
        Ok(())
    }
}
