//! Connected objects, as sums over their pixels and as runs.

use super::{Extent, Mask, Outline, Plane, zeros};
use crate::error::Result;

/// Set pixels side by side in one row of a mask.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Run {
    pub row: u32,
    pub start: u16,
    /// One past the last pixel.
    pub end: u16,
    /// The object's place in its list.
    pub object: u32,
}

impl Run {
    pub fn xs(&self) -> std::ops::Range<usize> {
        self.start.into()..self.end.into()
    }

    /// The words of a mask's row that hold its pixels, and their bits there.
    pub fn words(&self) -> impl Iterator<Item = (usize, u64)> {
        let xs = self.xs();
        (xs.start / 64..xs.end.div_ceil(64)).map(move |word| {
            let (low, high) = (xs.start.max(64 * word), xs.end.min(64 * word + 64));
            (word, u64::MAX >> (64 - (high - low)) << (low % 64))
        })
    }

    pub fn set_in(&self, mask: &mut Mask) {
        let row = &mut mask.words[self.row as usize * mask.extent.stride()..];
        self.words().for_each(|(word, bits)| row[word] |= bits);
    }
}

/// All that can be added up over an object's pixels. Positions are within the window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Sums {
    /// The first pixel's place in raster order.
    pub first: u32,
    pub area: u32,
    /// The least and the greatest x, y and z.
    pub low: [u32; 3],
    pub high: [u32; 3],
    /// The sums of x, y and z.
    pub moments: [u64; 3],
}

impl Sums {
    pub const NONE: Self =
        Self { first: u32::MAX, area: 0, low: [u32::MAX; 3], high: [0; 3], moments: [0; 3] };

    #[inline]
    pub fn add(&mut self, run: &Run, extent: Extent) {
        let (start, last) = (u32::from(run.start), u32::from(run.end) - 1);
        let height = extent.height as u32;
        let (y, z) =
            if run.row < height { (run.row, 0) } else { (run.row % height, run.row / height) };
        let len = u64::from(last - start + 1);
        self.first = self.first.min(run.row * extent.width as u32 + start);
        self.area += len as u32;
        for (axis, (low, high)) in [(start, last), (y, y), (z, z)].into_iter().enumerate() {
            self.low[axis] = self.low[axis].min(low);
            self.high[axis] = self.high[axis].max(high);
            self.moments[axis] += len * u64::from(low + high) / 2;
        }
    }

    pub fn centroid(&self) -> [f64; 3] {
        self.moments.map(|moment| moment as f64 / f64::from(self.area))
    }

    /// The sides of its box.
    pub fn size(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.high[axis] - self.low[axis] + 1)
    }
}

/// The sum and the greatest of the keys of an object's pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Brightness {
    pub sum: u64,
    pub max: u32,
}

/// The objects of a mask, in the order of their first pixels.
#[derive(Clone, PartialEq, Eq, Default)]
pub(crate) struct Objects {
    pub sums: Vec<Sums>,
    /// In raster order. Like the lists below, it is empty unless it was asked for.
    pub runs: Vec<Run>,
    pub outlines: Vec<Outline>,
    /// The sums of x², y² and xy over each object. A back end gives them with the outlines.
    pub squares: Vec<[u64; 3]>,
    /// A list for each of the chain's intensities.
    pub brightness: Vec<Vec<Brightness>>,
    /// The greatest depth within each object, if they were split by a model's depth.
    pub peaks: Vec<u16>,
    /// The objects' numbers, in rising order, if they are not 1, 2, 3 and so on. Cells have those of
    /// their nuclei, and so their order.
    pub numbers: Vec<u32>,
}

impl Objects {
    /// The objects that these runs are numbered into.
    pub fn of(runs: Vec<Run>, extent: Extent) -> Self {
        let count = runs.iter().map(|run| run.object as usize + 1).max().unwrap_or(0);
        let mut sums = vec![Sums::NONE; count];
        runs.iter().for_each(|run| sums[run.object as usize].add(run, extent));
        Self { sums, runs, ..Self::default() }
    }

    /// The number that the logs and the label images give the object at this place in the list.
    pub fn number(&self, place: u32) -> u32 {
        self.numbers.get(place as usize).map_or(place + 1, |number| *number)
    }

    /// The place of an object that is in the list.
    pub fn place(&self, number: u64) -> usize {
        self.numbers.binary_search(&(number as u32)).unwrap_or(number as usize - 1)
    }

    /// Works out [`squares`](Self::squares) from the runs, of one plane.
    pub fn squares_of_runs(&self) -> Vec<[u64; 3]> {
        let mut squares = vec![[0; 3]; self.sums.len()];
        for run in &self.runs {
            let [start, end, y] = [run.start.into(), run.end.into(), u64::from(run.row)];
            let (len, last) = (end - start, end - 1);
            let xx = len * start * last + (len - 1) * len * (2 * len - 1) / 6;
            let own = [xx, len * y * y, len * (start + last) / 2 * y];
            squares[run.object as usize].iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
        squares
    }

    /// The major and the minor axis of the ellipse that has each object's second moments.
    pub fn axes(&self) -> Vec<[f64; 2]> {
        let axes = |(&[xx, yy, xy], sums): (&[u64; 3], &Sums)| {
            let ([x, y, _], area) = (sums.moments.map(i128::from), i128::from(sums.area));
            let [xx, yy, xy] = [(xx, x * x), (yy, y * y), (xy, x * y)]
                .map(|(sum, product)| (area * i128::from(sum) - product) as f64);
            let (mean, half) = (xx.midpoint(yy), ((xx - yy) / 2.0).hypot(xy));
            [mean + half, mean - half].map(|it| 4.0 * it.max(0.0).sqrt() / f64::from(sums.area))
        };
        let from_runs = self.squares.is_empty().then(|| self.squares_of_runs());
        from_runs.as_ref().unwrap_or(&self.squares).iter().zip(&self.sums).map(axes).collect()
    }

    /// Fills `peaks` from the runs.
    pub fn find_peaks(&mut self, depth: &Plane) {
        self.peaks = vec![0; self.sums.len()];
        for run in &self.runs {
            let (peak, keys) = (&mut self.peaks[run.object as usize], depth.row(run.row as usize));
            *peak = keys[run.xs()].iter().fold(*peak, |most, &key| key.max(most));
        }
    }

    /// For each pixel, the number of its object from 1, or 0.
    pub fn labels(&self, extent: Extent) -> Result<Vec<u32>> {
        let mut labels = zeros(extent.pixels())?;
        for run in &self.runs {
            labels[run.row as usize * extent.width..][run.xs()].fill(self.number(run.object));
        }
        Ok(labels)
    }

    /// The runs of a row that reach beyond column `x`, or hold it.
    pub fn runs_from(&self, row: u32, x: usize) -> impl Iterator<Item = &Run> {
        let first = self.runs.partition_point(|run| (run.row, usize::from(run.end)) <= (row, x));
        self.runs[first..].iter().take_while(move |run| run.row == row)
    }

    /// The pixel may lie beyond the edges.
    pub fn object_at(&self, x: i32, row: i32) -> Option<u32> {
        let x = usize::try_from(x).ok()?;
        self.runs_from(row.try_into().ok()?, x)
            .next()
            .filter(|run| run.xs().contains(&x))
            .map(|run| run.object)
    }

    /// The runs again, object by object, and within each in raster order.
    pub fn runs_by_object(&self) -> Vec<Run> {
        let mut runs = self.runs.clone();
        runs.sort_by_key(|run| run.object);
        runs
    }

    /// Joins the runs that touch, whatever their objects. A run's neighbours lie so many rows back,
    /// and with `rank` 1 a corner is no touch.
    pub fn pieces(&self, rank: u32, rows_back: &[u32]) -> Sets {
        let (runs, corner, mut pieces) =
            (&self.runs, u32::from(rank > 1), Sets::new(self.runs.len()));
        for (index, run) in (0..).zip(runs) {
            for row in rows_back.iter().filter_map(|back| run.row.checked_sub(*back)) {
                let first = runs.partition_point(|it| {
                    (it.row, u32::from(it.end) + corner) <= (row, run.start.into())
                });
                let touches =
                    |it: &&Run| it.row == row && u32::from(it.start) < u32::from(run.end) + corner;
                for (other, _) in (first as u32..).zip(runs[first..].iter().take_while(touches)) {
                    pieces.join(index, other);
                }
            }
        }
        pieces
    }

    /// The pixels of all objects.
    pub fn mask(&self, extent: Extent) -> Mask {
        let mut mask = Mask::clear(extent);
        self.runs.iter().for_each(|run| run.set_in(&mut mask));
        mask
    }

    /// Keeps the objects that pass, and numbers them anew. `passes` gets each one's place too.
    pub fn retain(&mut self, passes: impl Fn(usize, &Sums) -> bool) {
        fn keep<T>(list: &mut Vec<T>, numbers: &[Option<u32>]) {
            let mut numbers = numbers.iter();
            list.retain(|_| numbers.next().is_some_and(Option::is_some));
        }
        if self.sums.iter().enumerate().all(|(at, sums)| passes(at, sums)) {
            return;
        }
        let mut next = 0..;
        let numbers = Vec::from_iter(
            self.sums.iter().enumerate().map(|(at, sums)| passes(at, sums).then(|| next.next())?),
        );
        keep(&mut self.sums, &numbers);
        keep(&mut self.outlines, &numbers);
        keep(&mut self.squares, &numbers);
        keep(&mut self.peaks, &numbers);
        keep(&mut self.numbers, &numbers);
        self.brightness.iter_mut().for_each(|list| keep(list, &numbers));
        self.runs.retain_mut(|run| {
            numbers[run.object as usize].map(|number| run.object = number).is_some()
        });
    }
}

impl std::fmt::Debug for Objects {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Objects({} in {} runs)", self.sums.len(), self.runs.len())
    }
}

/// Disjoint sets of numbers from 0, each named after its least member.
pub(crate) struct Sets(Vec<u32>);

impl Sets {
    /// Each number in a set of its own.
    pub fn new(len: usize) -> Self {
        Self((0..len as u32).collect())
    }

    /// Adds the sets of `more`, whose numbers go on from these.
    pub fn append(&mut self, more: &Self) {
        let before = self.0.len() as u32;
        self.0.extend(more.0.iter().map(|parent| before + parent));
    }

    #[inline]
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            let grandparent = self.0[self.0[member as usize] as usize];
            self.0[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// Gives the joint set's name.
    #[inline]
    pub fn join(&mut self, a: u32, b: u32) -> u32 {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b) as usize] = a.min(b);
        a.min(b)
    }
}
