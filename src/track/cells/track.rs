//! What is remembered of a cell, and of an object that may be several cells.

use std::collections::VecDeque;

use super::blob::Blob;
use super::vector::Vector;
use super::{Ending, MOST_MISSES, Moment, TrackRecord};

/// How many of its latest places a tail has.
const TAIL_LEN: usize = 12;

/// One track of the logs.
#[derive(Clone)]
pub(crate) struct Cell {
    pub number: u64,
    pub parent: Option<u64>,
    /// As it was when last seen alone, but at the place where it is thought to be.
    pub(super) blob: Blob,
    /// In pixels a step, without the drift.
    pub(super) velocity: Option<Vector>,
    /// How far it has lately been from where it was expected: squared, for one axis and one step.
    pub variance: f64,
    pub(super) first: Visit,
    last: Visit,
    /// As seen, and without the drift.
    paths: [f64; 2],
    /// The earliest first. Empty unless tails are drawn.
    pub tail: VecDeque<[f64; 3]>,
    /// How many of the tail's first places are its mother's.
    pub inherited: usize,
}

/// Where and when a track has a row in the object log.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub moment: Moment,
    /// How many frames its position has had before.
    pub step: u64,
    pub centre: Vector,
    /// How far the stage has drifted since the position's first frame.
    pub drift: Vector,
}

impl Visit {
    /// As seen, and without the drift.
    fn distances_from(&self, earlier: &Self) -> [f64; 2] {
        let moved = self.centre - earlier.centre;
        [moved.length(), (moved - (self.drift - earlier.drift)).length()]
    }
}

impl Cell {
    pub(super) fn new(
        number: u64,
        parent: Option<u64>,
        blob: Blob,
        variance: f64,
        visit: Visit,
    ) -> Self {
        let ((velocity, paths, tail, inherited), first, last) = (Default::default(), visit, visit);
        Self { number, parent, blob, velocity, variance, first, last, paths, tail, inherited }
    }

    pub(super) fn visit(&mut self, visit: Visit, keeps_tail: bool) {
        let [seen, own] = visit.distances_from(&self.last);
        (self.paths, self.last) = ([self.paths[0] + seen, self.paths[1] + own], visit);
        if keeps_tail {
            if self.tail.len() == TAIL_LEN {
                self.tail.pop_front();
                self.inherited = self.inherited.saturating_sub(1);
            }
            self.tail.push_back(visit.centre.0);
        }
    }

    pub fn record(&self, ending: Ending) -> TrackRecord {
        TrackRecord {
            number: self.number,
            parent: self.parent,
            first: self.first.moment,
            last: self.last.moment,
            steps: self.last.step - self.first.step,
            paths: self.paths,
            displacements: self.last.distances_from(&self.first),
            ending,
            cycle: None,
        }
    }
}

/// An object that is being followed: a cell, or a clump of cells that touch.
#[derive(Clone)]
pub(super) struct Track {
    /// Where it was last seen, moved along with the drift since.
    pub seen: Blob,
    /// The same, where its motion will have taken it.
    pub expected: Blob,
    /// For one axis, around `expected`.
    pub variance: f64,
    /// The steps since it was seen, and in how many counted frames it has been missed.
    pub elapsed: f64,
    pub misses: u32,
    /// The one whose number the object has.
    pub lead: Cell,
    /// The rest of a clump.
    pub hidden: Vec<Cell>,
    /// In a clump of two: the way from the lead to the other, before the latest step.
    pub across: Vector,
    /// For how many steps a clump has been too small for its cells.
    pub shrunk_for: u32,
    /// Its area before it grew by half at once, as when it is joined by a cell that had no track.
    pub area_before_jump: Option<f64>,
    /// If it has just halved, it may be a daughter whose sister was missed. That is the way to the
    /// sister, and for how many more frames she is looked for.
    pub missed_sister: Option<(Vector, u32)>,
}

impl Track {
    pub fn of(lead: Cell) -> Self {
        let (seen, expected, variance) = (lead.blob, lead.blob, lead.variance);
        let (elapsed, misses, hidden, across, shrunk_for, area_before_jump, missed_sister) =
            Default::default();
        Self {
            seen,
            expected,
            variance,
            elapsed,
            misses,
            lead,
            hidden,
            across,
            shrunk_for,
            area_before_jump,
            missed_sister,
        }
    }

    pub fn is_clump(&self) -> bool {
        !self.hidden.is_empty()
    }

    /// A cell that changes fast, as before mitosis, can get a second track, which then seems to join
    /// its first. Such a clump is too small for its cells, and one of them was hardly seen.
    pub fn may_be_one_cell(&self) -> bool {
        let was_hardly_seen = |cell: &Cell| cell.last.step - cell.first.step <= 2;
        !self.is_clump()
            || self.shrunk_for > 0
                && self.cells().filter(|cell| !was_hardly_seen(cell)).count() <= 1
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell> + Clone {
        std::iter::once(&self.lead).chain(&self.hidden)
    }

    pub fn cells_mut(&mut self) -> impl Iterator<Item = &mut Cell> {
        std::iter::once(&mut self.lead).chain(&mut self.hidden)
    }

    /// The cells whose bits are set, as one object at their places.
    pub fn part(&self, bits: u32) -> Blob {
        let chosen = self.cells().zip(0..).filter(|(_, bit)| bits >> bit & 1 == 1);
        chosen.map(|(cell, _)| cell.blob).reduce(Blob::join).unwrap_or_default()
    }

    /// Moves it on by `steps`. Cells keep this share of their velocity from step to step.
    pub fn advance(&mut self, steps: f64, persistence: f64) {
        let keeps = if self.misses > 0 || self.is_clump() { persistence } else { 1.0 };
        let (mut moved, mut area) = (Vector::default(), 0.0);
        for cell in self.cells_mut() {
            cell.velocity = cell.velocity.map(|it| it * keeps);
            let step = cell.velocity.unwrap_or_default() * (persistence * steps);
            cell.blob.centre += step;
            (moved, area) = (moved + step * cell.blob.area, area + cell.blob.area);
        }
        self.expected.centre += moved * area.recip();
        self.elapsed += steps;
    }

    pub fn shift(&mut self, drift: Vector) {
        self.seen.centre += drift;
        self.expected.centre += drift;
        self.cells_mut().for_each(|cell| cell.blob.centre += drift);
    }

    /// Takes `blob` for this object.
    pub fn follow(&mut self, blob: Blob) {
        if self.is_clump() {
            self.carry_cells_to(blob);
        } else if self.elapsed > 0.0 {
            let (cell, step) =
                (&mut self.lead, (blob.centre - self.seen.centre) * self.elapsed.recip());
            cell.velocity = Some(cell.velocity.map_or(step, |before| (before + step) * 0.5));
            let surprise = (blob.centre - self.expected.centre).squared() / (2.0 * self.elapsed);
            cell.variance += 0.3 * (surprise - cell.variance);
            cell.blob = blob;
            let has_halved = blob.area < 0.65 * self.seen.area && !blob.is_cut;
            let away = (self.expected.centre - blob.centre) * 2.0;
            let waiting =
                self.missed_sister.and_then(|(way, left)| Some((way, left.checked_sub(1)?)));
            self.missed_sister = has_halved.then_some((away, MOST_MISSES - 1)).or(waiting);
            let has_jumped = blob.area > 1.5 * self.seen.area && !self.seen.is_cut;
            let before = self.area_before_jump.or(has_jumped.then_some(self.seen.area));
            // What it was is forgotten little by little, since cells grow.
            self.area_before_jump = before.map(|it| 1.02 * it).filter(|it| blob.area > 1.4 * it);
        }
        (self.seen, self.expected, self.elapsed, self.misses) = (blob, blob, 0.0, 0);
    }

    /// Two cells that would overlap more than the clump's area allows have stopped each other.
    fn stop_overlap(&mut self, all: &Blob, blob: &Blob) {
        let (lead, [other]) = (&mut self.lead, &mut self.hidden[..]) else { return };
        let overlap =
            ((all.area - blob.area) / lead.blob.area.min(other.blob.area)).clamp(0.0, 1.0);
        let apart = 0.8 * (1.0 - overlap) * (lead.blob.radius + other.blob.radius);
        if (other.blob.centre - lead.blob.centre).length() < 0.7 * apart
            && self.across.length() > 0.0
        {
            let way = self.across * (apart / self.across.length());
            lead.blob.centre = all.centre - way * (other.blob.area / all.area);
            other.blob.centre = lead.blob.centre + way;
            let together =
                (lead.velocity.unwrap_or_default() + other.velocity.unwrap_or_default()) * 0.5;
            (lead.velocity, other.velocity) = (Some(together), Some(together));
        }
    }

    /// The cells of a clump keep their places within it, as far as it reaches.
    fn carry_cells_to(&mut self, blob: Blob) {
        let all = self.part(u32::MAX);
        self.stop_overlap(&all, &blob);
        let reach = 1.5 * all.radius;
        for cell in self.cells_mut() {
            let offset = cell.blob.centre - all.centre;
            cell.blob.centre = blob.centre + offset * (reach / offset.length()).min(1.0);
        }
        self.across = self.hidden[0].blob.centre - self.lead.blob.centre;
        let least = self.hidden.iter().map(|cell| cell.blob.area).fold(f64::INFINITY, f64::min);
        let is_shrunk = blob.area < all.area - 0.75 * least;
        self.shrunk_for = if is_shrunk { self.shrunk_for + 1 } else { 0 };
    }
}
