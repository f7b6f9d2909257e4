use super::super::DEFAULT_MAX_STEP;
use super::scene::{Bead, Disc, LINE, Simulation, WIDTH, label};
use super::*;

#[track_caller]
fn assert_sound(crossings: &Crossings, total: u64, case: impl std::fmt::Debug) {
    assert_eq!((crossings.total(), crossings.doubts()), (total, vec![]), "{case:?}");
}

#[track_caller]
fn assert_doubt(crossings: &Crossings, words: &str) {
    let doubts = crossings.doubts();
    assert!(doubts.iter().any(|doubt| doubt.contains(words)), "no {words:?} in {doubts:?}");
}

fn at_line() -> Crossings {
    Crossings::new(CountingLine { axis: 0, position: LINE }, DEFAULT_MAX_STEP)
}

fn sighting(x: f64, y: f64) -> Sighting {
    Sighting { centre: [x, y], area: 50 }
}

/// Counts the discs, given as x, y and radius, that `discs` has in view in each frame.
fn film<I: IntoIterator<Item = [f64; 3]>>(
    frames: u64,
    mut discs: impl FnMut(f64) -> I,
) -> Crossings {
    let mut crossings = at_line();
    for frame in 0..frames {
        let in_view = discs(frame as f64).into_iter().filter(|[x, ..]| (0.0..WIDTH).contains(x));
        crossings
            .advance(frame, &label(in_view.map(|[x, y, radius]| Disc { centre: [x, y], radius })));
    }
    crossings
}

/// What crossed in each frame, for one object at these distances from the line.
fn crossed_along(path: &[f64]) -> Vec<u64> {
    let mut crossings = at_line();
    (0..).zip(path).map(|(frame, x)| crossings.advance(frame, &[sighting(LINE + x, 9.0)])).collect()
}

#[test]
fn an_object_counts_in_the_frame_in_which_it_crosses_either_way() {
    assert_eq!(crossed_along(&[-25.0, -15.0, -5.0, 5.0, 15.0]), [0, 0, 0, 1, 0]);
    assert_eq!(crossed_along(&[15.0, 5.0, -5.0, -15.0]), [0, 0, 1, 0]);
    assert_eq!(crossed_along(&[-10.0, 0.0, 10.0]), [0, 1, 0]);
    assert_eq!(crossed_along(&[-25.0, -15.0, -5.0, -15.0]), [0; 4]);
}

#[test]
fn jitter_and_drifting_back_do_not_count_again() {
    let path = [-20.0, -10.0, 1.0, -1.0, 1.0, -2.0, 20.0, 45.0, 20.0, -5.0, -30.0, -5.0, 20.0];
    assert_eq!(crossed_along(&path), [0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn a_line_can_lie_along_x() {
    let mut crossings = Crossings::new(CountingLine { axis: 1, position: 50.0 }, DEFAULT_MAX_STEP);
    for frame in 0..10 {
        let moved = 10.0 * frame as f64;
        crossings.advance(frame, &[sighting(200.0, moved), sighting(moved, 200.0)]);
    }
    assert_sound(&crossings, 1, "only the one that moves down");
}

#[test]
fn totals_are_exact_at_every_speed_and_density() {
    for speed in [0.4, 2.0, -7.0, 15.0, 27.0] {
        for in_view in [10, 100, 600] {
            let scene = Simulation::stream(in_view, 100, 1, |_| speed);
            let crossings = scene.count(0..=100, DEFAULT_MAX_STEP);
            assert_sound(&crossings, scene.crossings_until(100), (speed, in_view));
        }
    }
}

#[test]
fn flow_may_be_slower_at_the_walls() {
    for in_view in [30, 300] {
        let scene = Simulation::stream(in_view, 100, 2, |y| 22.0 - ((y - 227.0) / 50.0).powi(2));
        assert_sound(&scene.count(0..=100, DEFAULT_MAX_STEP), scene.crossings_until(100), in_view);
    }
}

#[test]
fn lost_frames_are_bridged() {
    for (speed, in_view) in [(3.0, 300), (12.0, 100), (25.0, 300)] {
        let scene = Simulation::stream(in_view, 100, 3, |_| speed);
        let frames = (0..=100).filter(|frame| frame % 17 != 9 && !(50..54).contains(frame));
        let crossings = scene.count(frames, DEFAULT_MAX_STEP);
        assert_sound(&crossings, scene.crossings_until(100), (speed, in_view));
    }
}

#[test]
fn beads_side_by_side_with_a_stuck_one_and_a_lost_frame() {
    let abreast = (0..5).map(|lane| Bead::new(20.0, 100.0 + 13.0 * f64::from(lane), 20.0));
    let scene = Simulation::of(abreast.chain([Bead::new(LINE, 87.0, 0.0)]));
    for lost in 0..30 {
        let frames = (0..40).filter(|&frame| frame != lost);
        assert_sound(&scene.count(frames, DEFAULT_MAX_STEP), 5, lost);
    }
}

#[test]
fn dirt_that_jitters_on_the_line_never_counts() {
    let dirt = (0..20).map(|row| Bead::new(LINE, 40.0 * f64::from(row), 0.0));
    let scene =
        Simulation { jitter: 1.5, ..Simulation::of(dirt.map(|dirt| Bead { radius: 2.0, ..dirt })) };
    assert_sound(&scene.count(0..1000, DEFAULT_MAX_STEP), 0, "dirt");
}

#[test]
fn specks_that_show_in_turn_never_count() {
    for change in [2.0, 5.0, 30.0] {
        let crossings = film(60, |t| [[LINE + if t < change { -10.0 } else { 12.0 }, 60.0, 3.0]]);
        assert_eq!(crossings.total(), 0, "{change}");
        assert_doubt(&crossings, "jumped across the line");
    }
    let in_a_row = film(60, |t| [[LINE - 10.0 + 22.0 * (t / 20.0).floor(), 60.0, 3.0]]);
    assert_eq!(in_a_row.total(), 0);

    for (share, seed) in
        [0.1, 0.3, 0.5, 0.8].into_iter().flat_map(|it| (0..20).map(move |n| (it, n)))
    {
        let mut random = fastrand::Rng::with_seed(seed);
        let crossings = film(300, |t| {
            let specks = [[LINE - 10.0, 55.0, 3.0], [LINE + 10.0, 65.0, 3.0]].into_iter();
            specks.filter(|_| t > 0.0 && random.f64() < share).collect::<Vec<_>>()
        });
        assert_eq!(crossings.total(), 0, "{share}, {seed}");
    }
}

#[test]
fn specks_that_change_places_after_the_first_frame_raise_a_doubt() {
    let crossings = film(60, |t| [[LINE + if t < 1.0 { -10.0 } else { 12.0 }, 60.0, 3.0]]);
    assert_doubt(&crossings, "jumped across the line");
}

#[test]
fn a_bead_that_sticks_is_not_taken_across_by_a_speck() {
    let x = |t: f64| if t < 60.0 { (10.0 * t).min(LINE - 10.0) } else { LINE + 12.0 };
    assert_eq!(film(90, |t| [[x(t), 60.0, 3.0]]).total(), 0);
}

#[test]
fn a_bead_that_rests_and_moves_off_counts() {
    for speed in [0.7, 3.0, 5.0, 12.0, 28.0] {
        for rest in [LINE - 2.0, LINE - 10.0, LINE - 45.0] {
            let moved_off = |t: f64| rest + speed * (t - 80.0).max(0.0);
            assert_sound(&film(200, |t| [[moved_off(t), 60.0, 5.0]]), 1, (speed, rest));
            let arrived = |t: f64| moved_off(t).min(10.0 * t);
            assert_sound(&film(200, |t| [[arrived(t), 60.0, 5.0]]), 1, (speed, rest, "arrived"));
        }
    }
    for pause in [2.0, 3.0, 8.0] {
        for start in [5.0, 25.0] {
            let crossings = film(300, |t| [[start + 20.0 * (t / pause).floor(), 60.0, 5.0]]);
            assert_sound(&crossings, 1, ("stop and go", pause, start));
        }
    }
}

#[test]
fn beads_that_pass_or_merge_with_dirt_count_once() {
    for speed in [1.0, 3.0, 9.0, 24.0] {
        for radius in [2.0, 5.0, 14.0] {
            for [x, y] in [[0.0, 0.0], [0.0, 6.0], [-6.0, 2.0], [5.0, 0.0], [0.0, radius + 7.0]] {
                let dirt = Bead { radius, ..Bead::new(LINE + x, 100.0 + y, 0.0) };
                let beads = [200.0, 130.0, 33.0].map(|x| Bead::new(x, 100.0, speed));
                let scene = Simulation::of(beads.into_iter().chain([dirt]));
                let crossings = scene.count(0..(700.0 / speed) as u64, DEFAULT_MAX_STEP);
                assert_sound(&crossings, 3, (speed, radius, x, y));
            }
        }
    }
}

#[test]
fn a_bead_that_overtakes_another_on_the_line_makes_two() {
    let scene =
        Simulation::of([Bead::new(LINE - 120.0, 100.0, 4.0), Bead::new(LINE - 210.0, 104.0, 7.0)]);
    assert_sound(&scene.count(0..80, DEFAULT_MAX_STEP), 2, "overtaking");
}

#[test]
fn beads_that_touch_and_travel_on_together_make_two() {
    let mut crossings = at_line();
    for frame in 0..60 {
        let x = 10.0 * frame as f64;
        let clump = [Sighting { centre: [x, 104.0], area: 100 }];
        let apart = [sighting(x, 99.5), sighting(x, 108.5)];
        crossings.advance(frame, if frame < 10 { &apart } else { &clump });
    }
    assert_sound(&crossings, 2, "touching");
}

#[test]
fn beads_that_meet_sideways_and_stay_together_make_two() {
    for speed in [2.0, 4.0, 8.0, 12.0, 25.0] {
        for drift in [0.25, 0.5, 1.0, 2.0] {
            for meeting in [200.0, 290.0] {
                let crossings = film((700.0 / speed) as u64, |t| {
                    let apart = 4.5 + drift * (meeting / speed - t).max(0.0);
                    [-apart, apart].map(|y| [speed * t, 400.0 + y, 5.0])
                });
                assert_sound(&crossings, 2, (speed, drift, meeting));
            }
        }
    }
}

#[test]
fn a_bead_that_runs_into_another_and_stays_with_it_makes_two() {
    for ahead in [0.0, 3.0, 6.0] {
        for together in [3.0, 6.0, 9.0] {
            let crossings = film(250, |t| {
                let x = |speed: f64| 200.0 + (t - 15.0) * if t < 15.0 { speed } else { together };
                [[x(9.0), 60.0, 5.0], [x(ahead) + 9.0, 60.0, 5.0]]
            });
            assert_sound(&crossings, 2, (ahead, together));
        }
    }
}

#[test]
fn a_bead_that_sticks_to_dirt_counts_when_it_comes_off() {
    for dirt in [LINE - 30.0, LINE - 1.0, LINE + 1.0] {
        let bead = |t: f64| (6.0 * t).min(dirt - 9.0) + 6.0 * (t - 100.0).max(0.0);
        let discs = |t| [[dirt, 60.0, 5.0], [bead(t), 62.0, 5.0]];
        assert_sound(&film(100, discs), 0, dirt);
        assert_sound(&film(170, discs), 1, dirt);
    }
}

#[test]
fn a_bead_too_small_to_show_in_a_clump_raises_a_doubt() {
    let crossings =
        film(170, |t| [[4.0 * t, 60.0, 14.0], [4.0 * t, 75.0 + 2.0 * (10.0 - t).max(0.0), 2.0]]);
    assert_doubt(&crossings, "lost on its way");
}

#[test]
fn beads_that_meet_after_only_two_frames_raise_a_doubt() {
    let crossings = film(40, |t| {
        let apart = if t < 2.0 { 6.0 } else { 5.0 };
        [-apart, apart].map(|y| [25.0 * t, 60.0 + y, 5.0])
    });
    assert_doubt(&crossings, "lost on its way");
}

#[test]
fn a_blind_zone_over_the_line_raises_a_doubt() {
    for speed in [0.4, 3.0, 8.0, 28.0] {
        for zone in [220.0..420.0, 60.0..540.0, 200.0..WIDTH, 0.0..450.0] {
            let crossings = film((700.0 / speed) as u64, |t| {
                (!zone.contains(&(speed * t))).then_some([speed * t, 60.0, 5.0])
            });
            assert!(!crossings.doubts().is_empty(), "{speed}, {zone:?}");
        }
    }
}

#[test]
fn a_slanting_flow_may_enter_and_leave_by_the_sides() {
    // The first leaves before the line, the second crosses it, and the third enters past it.
    let crossings = film(100, |t| {
        let beads = [0.0, 220.0, 400.0].into_iter().map(move |x| [x + 8.0 * t, 8.0 * t, 5.0]);
        beads.filter(move |&[_, y, _]| (20.0..220.0).contains(&y))
    });
    assert_sound(&crossings, 1, "slanting");
}

#[test]
fn frames_missing_at_either_end_raise_a_doubt_if_an_object_may_have_crossed_in_them() {
    let run = |all: std::ops::Range<u64>, counted: std::ops::Range<u64>| {
        let mut crossings = at_line();
        for frame in all {
            crossings.include_frames(frame, 1);
            if counted.contains(&frame) {
                crossings.advance(frame, &[sighting(10.0 * frame as f64 + 5.0, 9.0)]);
            }
        }
        crossings
    };
    // The bead crosses between frames 31 and 32.
    for (all, counted) in
        [(0..60, 11..60), (0..60, 0..49), (30..60, 33..60), (0..33, 0..30), (0..3, 0..0)]
    {
        assert_doubt(&run(all, counted), "were not counted (once");
    }
    assert_sound(&run(0..60, 3..57), 1, "nothing was near the line");
    assert_sound(&run(20..40, 20..40), 1, "a part of a recording");
    assert_sound(&run(33..60, 33..60), 0, "a part after the crossing");
}

#[test]
fn a_new_series_keeps_only_the_total_and_the_doubts() {
    let mut crossings = Simulation::of([Bead::new(LINE - 100.0, 9.0, 10.0)])
        .count((0..5).map(|frame| frame + 8), DEFAULT_MAX_STEP);
    for (frame, x) in (13..).zip([-25.0, -15.0, -5.0, 5.0, 15.0, 25.0]) {
        if frame % 3 == 1 {
            crossings.end_series();
        }
        crossings.advance(frame, &[sighting(LINE + x, 9.0)]);
    }
    assert_sound(&crossings, 1, "three series");
    crossings.include_frames(19, 20);
    crossings.end_series();
    assert_doubt(&crossings, "at the start or end");
}

#[test]
fn a_bead_that_fades_for_a_few_frames_counts_once() {
    for first_faded in 26..36 {
        let mut crossings = at_line();
        for frame in 0..60 {
            let is_seen = !(first_faded..first_faded + 3).contains(&frame);
            crossings.advance(frame, &[sighting(10.0 * frame as f64, 9.0)][..is_seen.into()]);
        }
        assert_sound(&crossings, 1, first_faded);
    }
}

#[test]
fn a_stream_past_stuck_dirt_is_exact() {
    for speed in [2.0, 9.0, -24.0] {
        let mut scene = Simulation::stream(100, 100, 7, |_| speed);
        let total = scene.crossings_until(100);
        scene.beads.extend(
            [[0.0, 52.0], [-3.0, 140.0], [40.0, 300.0]].map(|[x, y]| Bead::new(LINE + x, y, 0.0)),
        );
        let frames = (0..=100).filter(|&frame| frame != 44);
        assert_sound(&scene.count(frames, DEFAULT_MAX_STEP), total, speed);
    }
}

#[test]
fn a_total_is_right_or_doubted_where_the_crowd_outruns_the_matching() {
    for (speed, seed) in [20.0, 28.0, 33.0].into_iter().flat_map(|speed| [(speed, 10), (speed, 11)])
    {
        let scene =
            Simulation::stream(600, 40, seed, |y| speed * (1.0 - ((y - 227.0) / 260.0).powi(2)));
        let crossings = scene.count(0..=40, DEFAULT_MAX_STEP);
        let is_right = crossings.total() == scene.crossings_until(40);
        assert!(is_right || !crossings.doubts().is_empty(), "{speed}, {seed}");
    }
}

/// The beads of the `demo` source, by their lane and number, at its usual size.
fn demo_beads(frame: u64) -> impl Iterator<Item = Option<Sighting>> {
    (0..12).flat_map(|lane| (0..3).map(move |bead| (lane, bead))).map(move |(lane, bead)| {
        let phase = (frame * (1 + lane % 2) + 100 * bead + 37 * lane) % 300;
        let radius = 6 + (3 * lane + bead) as u32 % 9;
        let centre = [20 + phase * 600 / 240, 40 * lane + 20].map(|at| at as f64);
        (phase < 240).then_some(Sighting { centre, area: 22 * (radius * radius + radius) / 7 })
    })
}

#[test]
fn the_demo_is_counted_frame_by_frame() {
    let mut crossings = at_line();
    for frame in 0..=900_u64 {
        let crossed = demo_beads(frame.saturating_sub(1)).zip(demo_beads(frame)).filter(|pair| {
            matches!(pair, (Some(before), Some(now)) if before.centre[0] < LINE && now.centre[0] >= LINE)
        });
        let sightings: Vec<_> = demo_beads(frame).flatten().collect();
        assert_eq!(crossings.advance(frame, &sightings), crossed.count() as u64, "frame {frame}");
        if frame == 299 {
            assert_sound(&crossings, 54, "the demo's own length, red and green");
        }
    }
    assert_sound(&crossings, 3 * 54, "three periods");
}

#[test]
fn steps_that_are_too_long_raise_a_doubt() {
    for (speed, in_view) in [(31.0, 10), (45.0, 100), (45.0, 600), (150.0, 10)] {
        let scene = Simulation::stream(in_view, 60, 4, |_| speed);
        assert_doubt(&scene.count(0..=60, DEFAULT_MAX_STEP), "--max-step");
    }
    let scene = Simulation::stream(40, 60, 4, |_| 45.0);
    assert_sound(&scene.count(0..=60, 50.0), scene.crossings_until(60), "a longer step");
}

#[test]
fn one_fast_bead_among_slow_ones_raises_a_doubt_even_as_the_run_ends() {
    let mut scene = Simulation::stream(50, 60, 5, |_| 5.0);
    scene.beads.push(Bead::new(-2000.0, 500.0, 70.0));
    assert_doubt(&scene.count(0..=60, DEFAULT_MAX_STEP), "once, near frame 33");
    assert_doubt(&scene.count(0..=34, DEFAULT_MAX_STEP), "once, near frame 33");
}

#[test]
fn a_gap_that_is_too_wide_raises_a_doubt() {
    let around = |missing: u64| (0..=100).filter(move |frame| !(40..40 + missing).contains(frame));
    let slow = Simulation::stream(50, 100, 6, |_| 4.0);
    assert_sound(&slow.count(around(10), DEFAULT_MAX_STEP), slow.crossings_until(100), "slow");
    let crossings = slow.count(around(11), DEFAULT_MAX_STEP);
    assert_doubt(&crossings, "too wide to follow objects across (once, near frame 51)");
    assert!(crossings.total() <= slow.crossings_until(100));

    // These get from outside the view to the line within a gap that is otherwise bridged.
    let fast = Simulation::stream(10, 100, 6, |_| 60.0);
    assert_doubt(&fast.count(around(6), 70.0), "too wide");
}

#[test]
fn objects_seen_only_in_part_raise_doubts() {
    let run = |seen: std::ops::Range<u64>| {
        let mut crossings = at_line();
        for frame in 0..50 {
            let bead = [sighting(10.0 * frame as f64 + 5.0, 9.0)];
            crossings.advance(frame, &bead[..seen.contains(&frame).into()]);
        }
        crossings
    };
    assert_doubt(&run(0..32), "only one side of the line");
    assert_doubt(&run(32..50), "only one side of the line");
    assert_doubt(&run(31..33), "only two frames");
    assert_sound(&run(0..10), 0, "lost far from the line");
}

#[test]
fn a_million_sightings_are_matched_or_doubted() {
    let lattice = |shift: f64, spacing: f64| -> Vec<_> {
        let at = |index: u32| spacing * f64::from(index);
        (0..1_000_000)
            .map(|n| sighting(LINE + at(n % 1000) - at(500) + shift, at(n / 1000)))
            .collect()
    };
    let mut crossings = at_line();
    for (frame, shift) in [(0, -5.0), (1, 1.0)] {
        crossings.advance(frame, &lattice(shift, 40.0));
    }
    assert_sound(&crossings, 1000, "spread out");

    let mut crossings = at_line();
    for frame in 0..2 {
        crossings.advance(frame, &lattice(0.0, 0.0));
    }
    assert_doubt(&crossings, "Too many objects");
}

#[test]
fn noise_leaves_no_more_than_a_few_frames_in_memory() {
    let mut random = fastrand::Rng::with_seed(8);
    let mut crossings = at_line();
    for frame in 0..3000 {
        let mut speck = || sighting(220.0 + 200.0 * random.f64(), 200.0 * random.f64());
        let specks: Vec<_> = (0..50).map(|_| speck()).collect();
        crossings.advance(frame, &specks);
        assert!(crossings.tracks.len() <= 50 * 8, "frame {frame}");
    }
    assert!(!crossings.doubts().is_empty());
}

#[test]
fn odd_numbers_cause_no_panic_and_leave_the_counter_usable() {
    let odd = [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN, 0.0, -1.0, 1e-300, LINE];
    let mut random = fastrand::Rng::with_seed(9);
    for max_step in odd {
        let mut crossings = Crossings::new(CountingLine { axis: 0, position: LINE }, max_step);
        for frame in (0..200).chain([u64::MAX, 0, 0]) {
            let mut any = || Sighting {
                centre: [(); 2].map(|()| odd[random.usize(..odd.len())]),
                area: [0, 1, u32::MAX][random.usize(..3)],
            };
            let sightings = [(); 6].map(|()| any());
            let before = crossings.total();
            let crossed = crossings.advance(frame, &sightings[..frame as usize % 7]);
            assert_eq!(crossings.total(), before + crossed);
        }
    }
}
