//! The demo's counts, worked out from its description in the manual.

use std::path::Path;

use crate::common::{backends, run};

/// The area of each bead that is in view, among the green ones or the red.
pub fn beads(frame: u64, red: bool) -> Vec<u64> {
    let lanes = (0..12).filter(|lane| (lane % 3 == 2) == red);
    let all = lanes.flat_map(|lane| (0..3).map(move |bead| (lane, bead)));
    let in_view =
        all.filter(|(lane, bead)| (frame * (1 + lane % 2) + 100 * bead + 37 * lane) % 300 < 240);
    let area = |r: i64| {
        (-r..=r).flat_map(|y| (-r..=r).filter(move |x| x * x + y * y <= r * r + r)).count()
    };
    in_view.map(|(lane, bead)| area(6 + (3 * lane + bead) as i64 % 9) as u64).collect()
}

pub fn green_pixels(frames: impl IntoIterator<Item = u64>) -> Vec<u64> {
    frames.into_iter().map(|frame| beads(frame, false).iter().sum()).collect()
}

#[test]
fn the_demo_gives_its_known_counts_with_no_options() {
    for backend in backends() {
        let log = run(Path::new("."), &format!("demo --backend {backend}"))
            .exits(0)
            .says("300 frames: 300 ok")
            .log();
        assert_eq!(log.numbers("frame"), (0..300).collect::<Vec<_>>());
        assert_eq!(log.numbers("pixels"), green_pixels(0..300));
        assert_eq!(
            log.numbers("objects"),
            Vec::from_iter((0..300).map(|frame| beads(frame, false).len() as u64))
        );
    }
}

#[test]
fn the_opening_is_what_removes_the_hot_pixels() {
    let log = run(Path::new("."), "demo --limit 1 --open none").exits(0).log();
    assert!(log.numbers("pixels")[0] > green_pixels([0])[0] + 100);
}

#[test]
fn the_users_rule_replaces_the_demos() {
    let log =
        run(Path::new("."), "demo --frames 1000..1002 --threshold 100 --channel r").exits(0).log();
    assert_eq!(
        log.numbers("pixels"),
        [1000, 1001].map(|frame| beads(frame, true).iter().sum::<u64>())
    );
}
