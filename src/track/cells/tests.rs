use super::*;

/// x, y and radius.
type Disc = [f64; 3];

struct Followed {
    outcomes: Vec<Outcome>,
    records: Vec<TrackRecord>,
}

fn detection([x, y, radius]: Disc) -> Detection {
    let bounds = [x - radius, y - radius, x + radius, y + radius].map(|at| (at + 500.0) as u32);
    Detection {
        centre: [x, y, 0.0],
        bounds,
        area: (PI * radius * radius) as u32,
        brightness: 100.0,
    }
}

fn tracker() -> Tracker {
    Tracker::new(TrackRules { max_step: 30.0, is_volume: false, keeps_tails: false })
}

fn follow(frames: u64, scene: impl Fn(f64) -> Vec<Disc>) -> Followed {
    let (mut tracker, mut last_number) = (tracker(), 0);
    let outcomes = Vec::from_iter((0..frames).map(|frame| {
        let detections = Vec::from_iter(scene(frame as f64).into_iter().map(detection));
        tracker.advance(Moment { frame, time_s: None }, &detections, &mut last_number)
    }));
    let mut records =
        Vec::from_iter(outcomes.iter().flat_map(|it| it.ended.clone()).chain(tracker.finish()));
    records.sort_by_key(|record| record.number);
    Followed { outcomes, records }
}

impl Followed {
    /// Divisions, appeared and vanished, over all frames.
    fn totals(&self) -> [u64; 3] {
        let add = |[a, b, c]: [u64; 3], it: &Outcome| {
            [a + it.divisions, b + it.appeared, c + it.vanished]
        };
        self.outcomes.iter().fold([0; 3], add)
    }

    fn last_tracks(&self) -> &[u64] {
        &self.outcomes[self.outcomes.len() - 1].tracks
    }
}

/// Discs that overlap are one object.
fn as_seen(a: Disc, b: Disc) -> Vec<Disc> {
    let (apart, touching) = ((a[0] - b[0]).hypot(a[1] - b[1]), a[2] + b[2]);
    if apart > touching {
        return vec![a, b];
    }
    let areas = [a[2] * a[2], b[2] * b[2]];
    let middle = |axis: usize| (a[axis] * areas[0] + b[axis] * areas[1]) / (areas[0] + areas[1]);
    let shown =
        areas[0].max(areas[1]) + areas[0].min(areas[1]) * (1.25 * apart / touching).min(1.0);
    vec![[middle(0), middle(1), shown.sqrt()]]
}

/// 100 cells of unlike sizes, some 25 pixels apart.
fn crowd(shift: [f64; 2]) -> Vec<Disc> {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut disc = |index: u32| {
        let place = [index % 10, index / 10].map(|at| 25.0 * f64::from(at) + 10.0 * rng.f64());
        [place[0] + shift[0], place[1] + shift[1], 5.0 + 2.0 * rng.f64()]
    };
    (0..100).map(&mut disc).collect()
}

#[test]
fn a_track_knows_its_path() {
    let followed = follow(9, |t| vec![[3.0 * t, 4.0 * (4.0 - (t - 4.0).abs()), 6.0]]);
    let [record] = followed.records[..] else { panic!("{:?}", followed.records) };
    assert_eq!((record.steps, record.paths[0], record.displacements[0]), (8, 40.0, 24.0));
    assert_eq!((record.ending, followed.totals()), (Ending::End, [0; 3]));
}

#[test]
fn a_step_is_linked_up_to_the_limit_and_no_further() {
    for (step, tracks) in [(29.0, 2), (31.0, 3)] {
        let scene = |t| vec![[200.0, 200.0, 6.0], [if t < 5.0 { 0.0 } else { step }, 0.0, 6.0]];
        assert_eq!(follow(6, scene).records.len(), tracks);
    }
}

#[test]
fn a_cell_keeps_its_track_over_two_missed_frames_but_not_three() {
    for (missed, totals) in [(1.0, [0; 3]), (2.0, [0; 3]), (3.0, [0, 1, 1])] {
        let scene = |t: f64| {
            Vec::from_iter((!(5.0..5.0 + missed).contains(&t)).then_some([18.0 * t, 0.0, 6.0]))
        };
        assert_eq!(follow(12, scene).totals(), totals, "{missed}");
    }
}

#[test]
fn frames_that_were_not_counted_are_no_misses() {
    for (gap, track) in [(LONGEST_GAP, 1), (LONGEST_GAP + 1, 2)] {
        let (mut tracker, mut last_number, cell) = (tracker(), 0, [detection([0.0, 0.0, 6.0])]);
        tracker.advance(Moment::default(), &cell, &mut last_number);
        tracker.skip(gap);
        assert_eq!(tracker.advance(Moment::default(), &cell, &mut last_number).tracks, [track]);
    }
}

#[test]
fn a_division_ends_one_track_and_starts_two() {
    for (radius, away) in [(5.7, 7.0), (8.0, 10.0), (5.0, 18.0), (6.5, 25.0)] {
        let followed = follow(10, |t| match t < 5.0 {
            true => vec![[t, 0.0, 8.0]],
            false => vec![[t, -away - t + 5.0, radius], [t, away + t - 5.0, radius]],
        });
        let records =
            followed.records.iter().map(|it| (it.parent, it.first.frame, it.last.frame, it.ending));
        let daughter = (Some(1), 5, 9, Ending::End);
        assert_eq!(
            Vec::from_iter(records),
            [(None, 0, 4, Ending::Divided), daughter, daughter],
            "{away}"
        );
        assert_eq!((followed.outcomes[6].divisions, followed.totals()), (1, [1, 0, 0]));
    }
}

#[test]
fn a_division_waits_for_a_daughter_that_was_missed() {
    let followed = follow(10, |t| match t {
        ..5.0 => vec![[0.0, 0.0, 8.0]],
        ..6.0 => vec![[-8.0, 0.0, 5.7]],
        _ => vec![[-8.0, 0.0, 5.7], [8.0, 0.0, 5.7]],
    });
    assert_eq!((followed.outcomes[7].divisions, followed.totals()), (1, [1, 0, 0]));
}

#[test]
fn a_cell_that_is_cut_for_one_frame_keeps_its_track() {
    let halves = [[-4.0, 0.0, 6.8], [4.0, 0.0, 6.8]];
    let unequal = [[-2.0, 0.0, 8.6], [7.0, 0.0, 4.6]];
    let thirds = [[-6.0, 0.0, 5.6], [0.0, 1.0, 5.6], [6.0, 0.0, 5.6]];
    for parts in [&halves[..], &unequal, &thirds] {
        // It may be cut again, and a frame without any object may come before it is whole.
        for (cut, blank) in [(&[5.0][..], -1.0), (&[2.0, 4.0, 7.0], -1.0), (&[5.0], 6.0)] {
            let followed = follow(10, |t| match cut.contains(&t) {
                true => parts.to_vec(),
                false => Vec::from_iter((t != blank).then_some([0.0, 0.0, 10.0])),
            });
            let records = followed.records.iter().map(|it| (it.number, it.steps, it.ending));
            assert_eq!(Vec::from_iter(records), [(1, 9, Ending::End)], "{parts:?} {cut:?}");
            assert_eq!((followed.totals(), followed.last_tracks()), ([0; 3], &[1][..]));
        }
    }
}

#[test]
fn a_cycle_runs_from_birth_to_the_birth_of_the_daughters() {
    let followed = follow(20, |t| match t {
        ..5.0 => vec![[0.0, 0.0, 10.0]],
        ..15.0 => vec![[-12.0, 0.0, 7.5], [12.0, 0.0, 7.5]],
        _ => vec![[-12.0, -8.0, 5.5], [-12.0, 8.0, 5.5], [12.0, 0.0, 7.5]],
    });
    let cycles = followed.records.iter().filter_map(|it| it.cycle);
    assert_eq!(Vec::from_iter(cycles.map(|(steps, birth)| (steps, birth.frame))), [(10, 15)]);
}

#[test]
fn only_a_track_that_reaches_the_last_frame_has_the_ending_end() {
    let followed = follow(9, |t| {
        let pair = as_seen([0.0, 0.0, 7.0], [(22.0 - 3.0 * t).max(12.0), 0.0, 6.0]);
        pair.into_iter().chain((t < 8.0).then_some([200.0, 0.0, 6.0])).collect()
    });
    let endings = Vec::from_iter(followed.records.iter().map(|it| it.ending));
    assert_eq!(endings, [Ending::End, Ending::Merged, Ending::Vanished]);
}

#[test]
fn a_cell_that_appears_beside_another_is_no_daughter() {
    for radius in [4.0, 6.0] {
        let scene =
            |t| [[0.0, 0.0, 6.0], [15.0, 0.0, radius]][..if t < 5.0 { 1 } else { 2 }].to_vec();
        assert_eq!(follow(10, scene).totals(), [0, 1, 0]);
    }
}

#[test]
fn cells_that_touch_and_part_keep_their_tracks() {
    for (radius, speed, stay) in
        [(6.0, 2.0, 1.0), (6.0, 5.0, 40.0), (8.0, 3.0, 6.0), (4.0, 1.0, 3.0)]
    {
        let followed = follow(90, |t| {
            let away = 4.0 + speed * ((t - 40.0).abs() - stay / 2.0).max(0.0);
            as_seen([-away, 0.0, radius], [away, 0.0, 6.0])
        });
        assert!(followed.outcomes[40].tracks.len() == 1);
        assert_eq!((followed.totals(), followed.last_tracks()), ([0; 3], &[1, 2][..]), "{speed}");
    }
}

#[test]
fn cells_that_pass_through_each_other_keep_their_tracks() {
    for (speed, aside) in [(2.0, 0.0), (3.0, 4.0), (7.0, 2.0)] {
        let scene =
            |t: f64| as_seen([speed * (t - 15.0), 0.0, 6.0], [speed * (15.0 - t), aside, 6.0]);
        let followed = follow(30, scene);
        assert_eq!((followed.totals(), followed.last_tracks()), ([0; 3], &[1, 2][..]), "{speed}");
    }
}

#[test]
fn a_cell_that_never_leaves_a_clump_has_merged() {
    let followed = follow(30, |t| match t {
        ..5.0 => vec![[0.0, 0.0, 7.0], [14.0, 0.0, 6.0]],
        ..8.0 => vec![[6.0, 0.0, 9.2]],
        _ => vec![[4.0, 0.0, 7.0]],
    });
    let endings = followed.records.iter().map(|it| (it.last.frame, it.ending));
    assert_eq!(Vec::from_iter(endings), [(29, Ending::End), (4, Ending::Merged)]);
}

#[test]
fn drift_is_allowed_for() {
    let steady = |t: f64| [17.0 * t, -9.0 * t];
    let jolted = |t: f64| if t < 4.0 { [0.0; 2] } else { [-48.0, 31.0] };
    for drift in [&steady as &dyn Fn(f64) -> [f64; 2], &jolted] {
        let followed = follow(8, |t| crowd(drift(t)));
        assert_eq!(followed.last_tracks(), Vec::from_iter(1..=100));
        assert!(followed.records.iter().all(|it| it.paths[0] > 50.0 && it.paths[1] < 1e-6));
    }
}

#[test]
fn size_and_brightness_tell_neighbours_apart() {
    for (radius, brightness) in [(8.0, 100.0), (5.0, 300.0)] {
        let (mut tracker, mut last_number) = (tracker(), 0);
        let mut tracks_of = |first: f64, second: f64| {
            let other = Detection { brightness, ..detection([second, 9.0, radius]) };
            let detections = [detection([first, -9.0, 5.0]), other];
            tracker.advance(Moment::default(), &detections, &mut last_number).tracks
        };
        (0..4).for_each(|_| drop(tracks_of(0.0, 22.0)));
        // Each is now nearer to the other's old place.
        assert_eq!(tracks_of(22.0, 0.0), [1, 2]);
    }
}

#[test]
fn any_frames_give_each_object_a_track_of_its_own() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..40 {
        let (mut tracker, mut last_number, mut ended) = (tracker(), 0, 0);
        let (side, most) =
            (rng.choice([0.0, 20.0, 300.0]).unwrap(), rng.choice([3, 40, 400]).unwrap());
        for _ in 0..12 {
            let detections = Vec::from_iter((0..rng.usize(..=most)).map(|_| Detection {
                brightness: rng.choice([0.0, -5.0, 100.0, 110.0, f64::NAN, f64::MAX]).unwrap(),
                ..detection([side * rng.f64(), side * rng.f64(), 9.0 * rng.f64()])
            }));
            let outcome = tracker.advance(Moment::default(), &detections, &mut last_number);
            let tracks = std::collections::BTreeSet::from_iter(&outcome.tracks);
            assert!(tracks.len() == detections.len() && !tracks.contains(&0));
            ended += outcome.ended.len() + outcome.withdrawn as usize;
        }
        assert_eq!((ended + tracker.finish().len()) as u64, last_number);
    }
}
