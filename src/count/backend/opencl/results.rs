//! What is read back for a chain: for each frame of a batch a header, a table of objects and, if
//! asked for, their runs and images.
//!
//! The lengths are not known when the reads are enqueued, so they are predicted from earlier
//! frames. A frame that needs more is run again.

use crate::count::backend::{ChainOutput, Snapshot};
use crate::count::plan::{Chain, Label, Split, Step};
use crate::error::Result;
use crate::frame::{Allocator, Brightness, Extent, HostMemory, Objects, Outline, Run, Sums};

/// The `HEADER_` words of `common.cl`.
pub(super) mod header {
    pub const THRESHOLD: usize = 0;
    pub const PIXELS: usize = 1;
    pub const GAPS: usize = 2;
    pub const RUNS: usize = 3;
    pub const OBJECTS: usize = 4;
    pub const BASINS: usize = 5;
    pub const PASSES: usize = 6;
    pub const ROUNDS: usize = 7;
    pub const DIAMETER: usize = 9;
    pub const IS_UNDECIDED: usize = 11;
    pub const WORDS: usize = 16;
}

/// `Sums` and `Run` of `objects.cl`.
type RawSums = [u32; 15];
type RawRun = [u32; 3];

pub(super) const RUN_BYTES: usize = size_of::<RawRun>();

/// As in `measure.cl`.
pub(super) const SHAPE_WORDS: usize = 9;
pub(super) const BRIGHTNESS_WORDS: usize = 3;

/// Enough to merge the basins of any frame, since each round halves those that are left.
const MOST_ROUNDS: usize = 32;
/// Enough for ordinary nuclei.
const USUAL_ROUNDS: usize = 3;
/// A vote that was not needed costs less than a second run, so sparse frames are expected for long.
const MOST_WHOLE_VOTES: u32 = 8;

/// The words that `measure.cl` has for each object.
pub(super) fn measure_words(chain: &Chain) -> usize {
    SHAPE_WORDS + BRIGHTNESS_WORDS * chain.intensities().count()
}

/// How many items each of a chain's lists can hold.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Capacities {
    /// Runs of the background.
    pub gaps: usize,
    pub runs: usize,
    pub objects: usize,
    pub basins: usize,
    pub passes: usize,
    /// How many rounds of merging are launched. The last must find nothing to merge.
    pub rounds: usize,
    /// The diameter that a model's tiles are laid out for. A plane's own may be greater, and a
    /// stack's must be the same.
    pub diameter: u32,
    /// For how many more batches the whole of each plane votes, and not only its middle band.
    pub whole_votes: u32,
}

impl Capacities {
    /// Each, with the header's word that says how much of it was needed.
    fn with_counters(&mut self) -> [(&mut usize, usize); 5] {
        [
            (&mut self.gaps, header::GAPS),
            (&mut self.runs, header::RUNS),
            (&mut self.objects, header::OBJECTS),
            (&mut self.basins, header::BASINS),
            (&mut self.passes, header::PASSES),
        ]
    }
}

/// Host memory of the back end's kind. Reading into any other would hold up the driver.
#[derive(Default)]
pub(super) struct Staging {
    memory: Option<Box<dyn HostMemory>>,
    len: usize,
}

impl Staging {
    pub fn target(&mut self, host: &dyn Allocator, len: usize) -> Result<&mut [u8]> {
        self.len = 0;
        let kept = self.memory.take().filter(|memory| memory.bytes().len() >= len);
        let memory = self.memory.insert(kept.map_or_else(|| host.allocate(len), Ok)?);
        self.len = len;
        Ok(&mut memory.bytes_mut()[..len])
    }

    pub fn bytes(&self) -> &[u8] {
        self.memory.as_ref().map_or(&[], |memory| &memory.bytes()[..self.len])
    }
}

/// One chain's place on the host. It outlasts frames, and so learns what they need.
#[derive(Default)]
pub(super) struct Results {
    pub capacities: Capacities,
    /// All headers, and then all tables.
    pub tables: Staging,
    pub runs: Staging,
    pub measures: Staging,
    /// Whether the chain's model finds the diameter, and whether it does so in a stack.
    finds_diameter: bool,
    is_stack: bool,
    /// The most rounds of merging that a frame has needed.
    most_rounds: usize,
    /// One for each step, of which those that hand over an image use theirs.
    pub images: Vec<Staging>,
}

impl Results {
    /// The bytes of one frame's header and table.
    pub fn table_bytes(&self, chain: &Chain) -> usize {
        4 * header::WORDS
            + chain.label.as_ref().map_or(0, |_| self.capacities.objects * size_of::<RawSums>())
    }

    /// Gives a first frame space for what an ordinary one holds.
    pub fn prepare(&mut self, chain: &Chain, extent: Extent) {
        let least_runs = (extent.pixels() / 64).clamp(4, 16_384);
        let Capacities { gaps, runs, objects, basins, passes, rounds, diameter, .. } =
            &mut self.capacities;
        let model = chain.model().filter(|step| step.diameter.is_none());
        (self.finds_diameter, self.is_stack) = (model.is_some(), extent.depth > 1);
        if let (Some(step), 0) = (model, *diameter) {
            *diameter = step.model.diameter;
        }
        *gaps = (*gaps).max(least_runs + extent.rows());
        *runs = (*runs).max(least_runs);
        *objects = (*objects).max(least_runs / 16 + 1);
        *basins = (*basins).max(least_runs / 2);
        *passes = (*passes).max(least_runs);
        *rounds = (*rounds).max(USUAL_ROUNDS);
        self.images.resize_with(chain.steps.len(), Staging::default);
    }

    fn headers(&self, frames: usize) -> &[[u32; header::WORDS]] {
        bytemuck::cast_slice(&self.tables.bytes()[..4 * header::WORDS * frames])
    }

    /// Whether the lists were long enough for all that was read.
    pub fn is_whole(&self, frames: usize) -> bool {
        let mut capacities = self.capacities;
        let lists = capacities.with_counters();
        lists.into_iter().all(|(capacity, word)| self.most_needed(frames, word) <= *capacity)
            && self.most_needed(frames, header::ROUNDS) < self.capacities.rounds
            && (self.capacities.whole_votes > 0 || !self.is_undecided(frames))
            && self.least_diameter(frames).is_none_or(|found| {
                found == self.capacities.diameter
                    || !self.is_stack && found > self.capacities.diameter
            })
    }

    fn is_undecided(&self, frames: usize) -> bool {
        self.finds_diameter && self.most_needed(frames, header::IS_UNDECIDED) > 0
    }

    fn least_diameter(&self, frames: usize) -> Option<u32> {
        let headers = self.headers(frames).iter().filter(|_| self.finds_diameter);
        headers.map(|header| header[header::DIAMETER]).min()
    }

    fn most_needed(&self, frames: usize, word: usize) -> usize {
        self.headers(frames).iter().map(|header| header[word] as usize).max().unwrap_or(0)
    }

    /// Makes space for frames like these. After a whole read it also gives up space that a crowded
    /// frame once needed, since all of it is read back every time.
    pub fn adapt(&mut self, frames: usize, may_shrink: bool) {
        let mut capacities = self.capacities;
        for (capacity, word) in capacities.with_counters() {
            let needed = self.most_needed(frames, word);
            if needed > *capacity / 8 * 7 {
                *capacity = (*capacity).max(needed + needed / 2);
            } else if may_shrink && needed < *capacity / 8 {
                *capacity /= 2;
            }
        }
        self.most_rounds = self.most_rounds.max(self.most_needed(frames, header::ROUNDS) + 1);
        let was_cut_short = self.most_rounds > capacities.rounds;
        if was_cut_short || may_shrink {
            capacities.rounds = if was_cut_short { MOST_ROUNDS } else { self.most_rounds };
        }
        capacities.whole_votes = match self.is_undecided(frames) {
            true => (2 * capacities.whole_votes).clamp(1, MOST_WHOLE_VOTES),
            false => capacities.whole_votes.saturating_sub(1),
        };
        // Tiles that are too large cost far less than a second run, so they shrink only slowly.
        capacities.diameter = match self.least_diameter(frames) {
            Some(found) if self.is_stack => found,
            Some(found) => {
                (found - found / 12).min(capacities.diameter + capacities.diameter / 8 + 1)
            }
            None => capacities.diameter,
        };
        self.capacities = capacities;
    }

    /// The output of number `frame` of `frames` that were read whole.
    pub fn unpack(
        &self,
        chain: &Chain,
        extent: Extent,
        frame: usize,
        frames: usize,
    ) -> ChainOutput {
        let share = |bytes| share_of(bytes, frame, frames);
        let words = self.headers(frames)[frame];
        let mut output = ChainOutput { pixels: words[header::PIXELS].into(), ..Default::default() };
        for (step, image) in chain.steps.iter().zip(&self.images) {
            match step {
                Step::AutoThreshold(_) => output.threshold = Some(words[header::THRESHOLD] as i32),
                Step::FindDepth(step) => {
                    output.diameter = step.diameter.or(Some(words[header::DIAMETER]));
                }
                Step::Tap(tap) => {
                    let mut snapshot = Snapshot::blank(tap.operand, extent);
                    snapshot.bytes_mut().copy_from_slice(share(image.bytes()));
                    output.taps.push((tap.purpose, snapshot));
                }
                Step::Paint(_) => output.overlay = share(image.bytes()).as_chunks().0.to_vec(),
                _ => {}
            }
        }
        if let Some(label) = &chain.label {
            let table = share(&self.tables.bytes()[4 * header::WORDS * frames..]);
            let table = &bytemuck::cast_slice(table)[..words[header::OBJECTS] as usize];
            let runs = match label.keep_runs {
                true => {
                    &bytemuck::cast_slice(share(self.runs.bytes()))[..words[header::RUNS] as usize]
                }
                false => &[][..],
            };
            let places;
            (output.objects, places) = in_order(table, runs);
            if let Some(Split::Depth(_)) = label.split {
                let peak = |[.., peak]: RawSums| peak as u16;
                output.objects.peaks = places.iter().map(|&place| peak(table[place])).collect();
            }
            if label.outlines || label.brightness {
                let (all, len) =
                    (bytemuck::cast_slice(share(self.measures.bytes())), measure_words(chain));
                let measures = places.iter().map(|place| &all[place * len..][..len]);
                unpack_measures(measures, chain, label, &mut output.objects);
            }
        }
        output
    }
}

fn share_of(bytes: &[u8], frame: usize, frames: usize) -> &[u8] {
    let len = bytes.len() / frames;
    &bytes[frame * len..][..len]
}

/// `measures` has the words of each object.
fn unpack_measures<'a>(
    measures: impl Iterator<Item = &'a [u32]> + Clone,
    chain: &Chain,
    label: &Label,
    objects: &mut Objects,
) {
    if label.outlines {
        let outline = |words: &[u32]| Outline { edges: [words[0], words[1]], corners: words[2] };
        objects.outlines = measures.clone().map(outline).collect();
        let squares = |words: &[u32]| [3, 5, 7].map(|at| joined(&words[at..]));
        objects.squares = measures.clone().map(squares).collect();
    }
    for index in (0..chain.intensities().count()).filter(|_| label.brightness) {
        let brightness = |words: &[u32]| {
            let own = &words[SHAPE_WORDS + index * BRIGHTNESS_WORDS..];
            Brightness { sum: joined(own), max: own[2] }
        };
        objects.brightness.push(measures.clone().map(brightness).collect());
    }
}

/// A low and a high word.
fn joined(words: &[u32]) -> u64 {
    u64::from(words[0]) | u64::from(words[1]) << 32
}

/// The device lists objects and rows in whatever order its work-items got there. Also gives each
/// object's place in `table`.
fn in_order(table: &[RawSums], runs: &[RawRun]) -> (Objects, Vec<usize>) {
    let mut order: Vec<u64> =
        (0..).zip(table).map(|(place, sums)| u64::from(sums[0]) << 32 | place).collect();
    order.sort_unstable();
    let places = Vec::from_iter(order.into_iter().map(|key| key as u32 as usize));
    let mut numbers = vec![0; table.len()];
    let sums = (0..).zip(&places).map(|(number, &place)| {
        numbers[place] = number;
        let [first, area, x0, y0, z0, x1, y1, z1, moments @ .., _] = table[place];
        let moments = [0, 2, 4].map(|at| joined(&moments[at..]));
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
    (Objects { sums, runs, ..Objects::default() }, places)
}
