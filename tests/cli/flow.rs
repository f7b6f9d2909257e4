//! Objects that cross a line, from pictures to totals.

use std::path::Path;

use crate::classes::copy_pipeline;
use crate::common::{backends, in_disc, run, write_gray};

const FRAMES: usize = 70;

/// Writes a film of dark and bright beads side by side between fixed walls, with dirt that
/// settles on the line. Gives how many beads cross.
pub fn film(folder: &Path, speed: usize, spacing: usize) -> u64 {
    std::fs::create_dir(folder.join("film")).unwrap();
    let mut crossed = 0;
    for frame in 0..FRAMES {
        // A bead's place rises with time. Those that are in the first frame would be in the reference.
        let places = |frame: usize| {
            (0..40).map(move |bead| (frame * speed) as i64 - (bead * spacing) as i64 + 235)
        };
        let visible: Vec<_> =
            places(frame).filter(|x| (250..390).contains(x)).map(|x| x as usize).collect();
        crossed = 3 * places(frame).filter(|&x| x > 320).count() as u64;
        write_gray(folder.join(format!("film/{frame}.pgm")), (400, 70), |x, y| {
            let is_bead =
                |lane| x > 240 && visible.iter().any(|&centre| in_disc((x, y), (centre, lane), 4));
            match y {
                ..4 | 66.. => 250,
                _ if is_bead(12) || is_bead(42) => 20,
                _ if is_bead(24) || (frame > 2 && in_disc((x, y), (320 + frame % 2, 58), 3)) => 220,
                _ => 120 + ((x + y * frame) % 7) as u8,
            }
        });
    }
    crossed
}

#[test]
fn each_bead_is_counted_once_at_any_speed_and_density_and_across_a_lost_frame() {
    for (speed, spacing) in [(3, 24), (7, 33), (18, 77)] {
        let folder = tempfile::tempdir().unwrap();
        copy_pipeline("flow.toml", folder.path());
        let crossed = film(folder.path(), speed, spacing);
        std::fs::write(folder.path().join("film/41.pgm"), "P5").unwrap();
        for backend in backends() {
            let finished =
                run(folder.path(), &format!("-p flow.toml film --backend {backend}")).exits(3);
            let log = finished.says(&format!("\n{crossed} crossed the line")).log();
            assert_eq!(log.text("crossed_total")[FRAMES - 1], crossed.to_string());
            assert_eq!(
                log.text("crossed").iter().filter_map(|now| now.parse::<u64>().ok()).sum::<u64>(),
                crossed
            );
        }
    }
}

#[test]
fn the_demo_has_known_crossings_in_both_colours() {
    for backend in backends() {
        for (channel, total) in [("g", 36), ("r", 18)] {
            let options = format!(
                "demo --limit 301 --channel {channel} --count-line x=321 --backend {backend}"
            );
            let finished = run(Path::new("."), &options).exits(0);
            assert_eq!(finished.log().numbers("crossed_total")[300], total);
            assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
        }
    }
}

#[test]
fn steps_that_are_too_long_put_the_total_in_doubt() {
    let folder = tempfile::tempdir().unwrap();
    copy_pipeline("flow.toml", folder.path());
    film(folder.path(), 18, 77);
    run(folder.path(), "-p flow.toml film --max-step 8").exits(0).says("warning: ");
}
