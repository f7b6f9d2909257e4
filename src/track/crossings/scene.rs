//! Generated flows whose crossings are known, for tests.

use super::{CountingLine, Crossings, Sighting};

pub const WIDTH: f64 = 640.0;
pub const LINE: f64 = 320.0;

/// A disc that moves along x at a steady speed.
#[derive(Clone, Copy)]
pub struct Bead {
    /// Its centre in frame 0, which may be far outside the view.
    pub start: [f64; 2],
    pub speed: f64,
    pub radius: f64,
}

impl Bead {
    pub fn new(x: f64, y: f64, speed: f64) -> Self {
        Self { start: [x, y], speed, radius: 5.0 }
    }

    fn x(&self, frame: u64) -> f64 {
        self.start[0] + self.speed * frame as f64
    }
}

pub struct Simulation {
    pub beads: Vec<Bead>,
    /// Each centre is off by up to this many pixels on each axis.
    pub jitter: f64,
    pub seed: u64,
}

impl Simulation {
    pub fn of(beads: impl IntoIterator<Item = Bead>) -> Self {
        Self { beads: beads.into_iter().collect(), jitter: 0.5, seed: 1 }
    }

    /// About `in_view` beads at a time, scattered so that none touch, with the `speed` for their
    /// y. None is so near the line in frame 0 or `last_frame` that jitter decides its side.
    pub fn stream(in_view: usize, last_frame: u64, seed: u64, speed: impl Fn(f64) -> f64) -> Self {
        const LANES: usize = 32;
        const LEAST_SPACING: f64 = 14.0;
        let mut random = fastrand::Rng::with_seed(seed);
        let spread = 2.0 * (WIDTH * LANES as f64 / in_view as f64 - LEAST_SPACING);
        let mut beads = Vec::new();
        for y in (0..LANES).map(|lane| 10.0 + LEAST_SPACING * lane as f64) {
            let travel = speed(y) * last_frame as f64;
            let mut x = -travel.max(0.0) + spread * (random.f64() - 1.0);
            while x < WIDTH - travel.min(0.0) {
                if (x - LINE).abs() > 8.0 && (x + travel - LINE).abs() > 8.0 {
                    beads.push(Bead { radius: 4.0 + random.f64(), ..Bead::new(x, y, speed(y)) });
                }
                x += LEAST_SPACING + spread * random.f64();
            }
        }
        Self { seed, ..Self::of(beads) }
    }

    pub fn crossings_until(&self, frame: u64) -> u64 {
        self.beads.iter().filter(|bead| (bead.x(0) < LINE) != (bead.x(frame) < LINE)).count() as u64
    }

    pub fn sightings(&self, frame: u64) -> Vec<Sighting> {
        let mut random = fastrand::Rng::with_seed(self.seed << 32 | frame);
        let mut jitter = || self.jitter * (2.0 * random.f64() - 1.0);
        let in_view = self.beads.iter().filter(|bead| (0.0..WIDTH).contains(&bead.x(frame)));
        let mut sightings = label(in_view.map(|bead| Disc {
            centre: [bead.x(frame) + jitter(), bead.start[1] + jitter()],
            radius: bead.radius,
        }));
        random.shuffle(&mut sightings);
        sightings
    }

    pub fn count(&self, frames: impl IntoIterator<Item = u64>, max_step: f64) -> Crossings {
        let mut crossings = Crossings::new(CountingLine { axis: 0, position: LINE }, max_step);
        let counts = frames.into_iter().map(|at| crossings.advance(at, &self.sightings(at)));
        assert_eq!(counts.sum::<u64>(), crossings.total());
        crossings
    }
}

#[derive(Clone, Copy)]
pub struct Disc {
    pub centre: [f64; 2],
    pub radius: f64,
}

impl Disc {
    fn is_within(&self, margin: f64, [x, y]: [f64; 2]) -> bool {
        (x - self.centre[0]).powi(2) + (y - self.centre[1]).powi(2)
            <= (self.radius + margin).powi(2)
    }

    fn touches(&self, other: &Self) -> bool {
        self.is_within(other.radius + 1.0, other.centre)
    }
}

/// What a labelling would find: discs that touch are one object.
pub fn label(discs: impl IntoIterator<Item = Disc>) -> Vec<Sighting> {
    let mut clumps: Vec<Vec<Disc>> = Vec::new();
    for disc in discs {
        let touched = clumps.extract_if(.., |clump| clump.iter().any(|d| d.touches(&disc)));
        let clump = touched.flatten().chain([disc]).collect();
        clumps.push(clump);
    }
    clumps.iter().map(|clump| measure(clump)).collect()
}

/// The centre and area of the pixels that the discs cover.
fn measure(discs: &[Disc]) -> Sighting {
    let (mut sums, mut area) = ([0.0; 2], 0);
    for (index, disc) in discs.iter().enumerate() {
        let [xs, ys] =
            disc.centre.map(|at| (at - disc.radius).floor() as i32..=(at + disc.radius) as i32);
        for pixel in ys.flat_map(|y| xs.clone().map(move |x| [x, y].map(f64::from))) {
            if discs.iter().position(|disc| disc.is_within(0.0, pixel)) == Some(index) {
                sums = [sums[0] + pixel[0], sums[1] + pixel[1]];
                area += 1;
            }
        }
    }
    Sighting { centre: sums.map(|sum| sum / f64::from(area)), area }
}
