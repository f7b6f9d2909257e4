//! What is read back for a chain: a header, a table of objects and, if asked for, their runs.
//!
//! The lengths are not known when the reads are enqueued, so they are predicted from earlier
//! frames. A frame that needs more is run again.

use crate::backend::ChainOutput;
use crate::error::Result;
use crate::frame::{Allocator, Extent, HostMemory, Objects, Run, Sums};
use crate::plan::{Chain, Step};

/// The `HEADER_` words of `common.cl`.
pub(super) mod header {
    pub const PIXELS: usize = 0;
    pub const THRESHOLD: usize = 1;
    pub const GAPS: usize = 2;
    pub const RUNS: usize = 3;
    pub const OBJECTS: usize = 4;
    pub const WORDS: usize = 8;
}

/// `Sums` and `Run` of `objects.cl`.
type RawSums = [u32; 14];
type RawRun = [u32; 3];

pub(super) const RUN_BYTES: usize = size_of::<RawRun>();

/// How many items each of a chain's lists has room for.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Capacities {
    /// Runs of the background.
    pub gaps: usize,
    pub runs: usize,
    pub objects: usize,
}

impl Capacities {
    /// Each, with the header's word that says how much of it was needed.
    fn with_counters(&mut self) -> [(&mut usize, usize); 3] {
        [
            (&mut self.gaps, header::GAPS),
            (&mut self.runs, header::RUNS),
            (&mut self.objects, header::OBJECTS),
        ]
    }
}

/// One chain's place on the host. It outlasts frames, and so learns what they need.
#[derive(Default)]
pub(super) struct Results {
    pub capacities: Capacities,
    memory: Option<Box<dyn HostMemory>>,
}

impl Results {
    /// The bytes of the header and the table, and those of the runs.
    pub fn lengths(&self, chain: &Chain) -> [usize; 2] {
        let Capacities { runs, objects, .. } = self.capacities;
        let table = chain.label.map_or(0, |_| objects * size_of::<RawSums>());
        let runs = chain.label.filter(|label| label.keep_runs).map_or(0, |_| runs * RUN_BYTES);
        [4 * header::WORDS + table, runs]
    }

    /// Gives a first frame room for what an ordinary one holds.
    pub fn prepare(&mut self, extent: Extent) {
        let least_runs = (extent.pixels() / 64).clamp(4, 16_384);
        let Capacities { gaps, runs, objects } = &mut self.capacities;
        *gaps = (*gaps).max(least_runs + extent.rows());
        *runs = (*runs).max(least_runs);
        *objects = (*objects).max(least_runs / 16 + 1);
    }

    /// Where the two parts that [`lengths`](Self::lengths) names are to be read to.
    pub fn targets(&mut self, chain: &Chain, host: &dyn Allocator) -> Result<[&mut [u8]; 2]> {
        let [table, runs] = self.lengths(chain);
        let kept = self.memory.take().filter(|memory| memory.bytes().len() >= table + runs);
        let memory = self.memory.insert(kept.map_or_else(|| host.allocate(table + runs), Ok)?);
        let (first, rest) = memory.bytes_mut().split_at_mut(table);
        Ok([first, &mut rest[..runs]])
    }

    /// After a frame that was read whole: gives up room that a crowded frame once needed, since
    /// all of it is read back every time.
    pub fn fit_to_latest(&mut self) {
        let Some(memory) = &self.memory else { return };
        let words: &[u32] = bytemuck::cast_slice(&memory.bytes()[..4 * header::WORDS]);
        for (capacity, word) in self.capacities.with_counters() {
            if (words[word] as usize) < *capacity / 8 {
                *capacity /= 2;
            }
        }
    }

    /// Fills in `output` from what was read, and says `true`, unless a list was too short.
    pub fn unpack(&mut self, chain: &Chain, output: &mut ChainOutput) -> bool {
        let [table_len, runs_len] = self.lengths(chain);
        let bytes = self.memory.as_ref().map_or(&[][..], |memory| memory.bytes());
        let (words, table) =
            bytemuck::cast_slice::<_, u32>(&bytes[..table_len]).split_at(header::WORDS);
        let mut all_fit = true;
        for (capacity, word) in self.capacities.with_counters() {
            let needed = words[word] as usize;
            all_fit &= needed <= *capacity;
            if needed > *capacity / 8 * 7 {
                *capacity = (*capacity).max(needed + needed / 2);
            }
        }
        if !all_fit {
            return false;
        }
        output.pixels = words[header::PIXELS].into();
        let is_found = chain.steps.iter().any(|step| matches!(step, Step::AutoThreshold(_)));
        output.threshold = is_found.then_some(words[header::THRESHOLD] as i32);
        let runs: &[RawRun] = bytemuck::cast_slice(&bytes[table_len..][..runs_len]);
        let table = &table.as_chunks().0[..words[header::OBJECTS] as usize];
        output.objects = in_order(table, &runs[..runs.len().min(words[header::RUNS] as usize)]);
        true
    }
}

/// The device lists objects and rows in whatever order its work-items got there.
fn in_order(table: &[RawSums], runs: &[RawRun]) -> Objects {
    let mut order: Vec<u64> =
        (0..).zip(table).map(|(place, sums)| u64::from(sums[0]) << 32 | place).collect();
    order.sort_unstable();
    let mut numbers = vec![0; table.len()];
    let sums = (0..).zip(order).map(|(number, key)| {
        let place = key as u32 as usize;
        numbers[place] = number;
        let [first, area, x0, y0, z0, x1, y1, z1, moments @ ..] = table[place];
        let moments = [0, 2, 4].map(|at| u64::from(moments[at]) | u64::from(moments[at + 1]) << 32);
        Sums { first, area, low: [x0, y0, z0], high: [x1, y1, z1], moments }
    });
    let sums = sums.collect();
    let run = |&[row, xs, place]: &RawRun| Run {
        row,
        start: xs as u16,
        end: (xs >> 16) as u16,
        object: numbers[place as usize],
    };
    let mut runs: Vec<_> = runs.iter().map(run).collect();
    runs.sort_by_key(|run| run.row);
    Objects { sums, runs }
}
