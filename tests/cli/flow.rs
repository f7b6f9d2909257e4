//! Objects that cross a line, from pictures to totals.

use std::path::Path;

use tiff::encoder::TiffEncoder;
use tiff::encoder::colortype::Gray8;
use tiff::tags::Tag;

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
fn uncounted_frames_at_either_end_put_the_total_in_doubt() {
    const DOUBT: &str = "at the start or end";
    for (bad, good) in [(0..25, "25.."), (45..FRAMES, "..45")] {
        let folder = tempfile::tempdir().unwrap();
        film(folder.path(), 7, 33);
        for frame in bad {
            std::fs::write(folder.path().join(format!("film/{frame}.pgm")), "P5").unwrap();
        }
        let options = "film --threshold 200 --roi 0,8,400,40 --count-line x=320 --backend cpu";
        run(folder.path(), options).exits(3).says(DOUBT);
        for rest in ["--limit 20", "--resume"] {
            let options = format!("{options} --frames {good} --csv log.csv {rest}");
            let finished = run(folder.path(), &options).exits(0);
            assert!(!finished.stderr.contains(DOUBT), "{}", finished.stderr);
        }
    }
}

/// Writes a TIFF file with a page for each of `places`, which has a disc at that x.
fn write_pages(path: &Path, description: &str, places: &[usize]) {
    let mut file = TiffEncoder::new(std::fs::File::create(path).unwrap()).unwrap();
    for (index, &x) in places.iter().enumerate() {
        let mut page = file.new_image::<Gray8>(64, 16).unwrap();
        if index == 0 {
            page.encoder().write_tag(Tag::ImageDescription, description).unwrap();
        }
        let lit = |at: usize| 200 * u8::from(in_disc((at % 64, at / 64), (x, 8), 3));
        page.write_data(&(0..64 * 16).map(lit).collect::<Vec<_>>()).unwrap();
    }
}

const ACROSS_PAGES: &str = "--threshold 100 --count-line x=32 --backend cpu";

#[test]
fn objects_are_not_followed_into_the_next_series() {
    let folder = tempfile::tempdir().unwrap();
    let image = |first| {
        format!(
            "<Image><Pixels SizeX='64' SizeY='16' SizeC='1' SizeZ='1' SizeT='3' \
             DimensionOrder='XYCZT'><TiffData IFD='{first}' PlaneCount='3'/></Pixels></Image>"
        )
    };
    let ome = format!("<?xml version='1.0'?><OME>{}</OME>", [0, 3, 6].map(image).concat());
    write_pages(&folder.path().join("a.ome.tif"), &ome, &[20, 28, 36, 12, 20, 28, 36, 44, 52]);
    let finished = run(folder.path(), &format!("a.ome.tif {ACROSS_PAGES}")).exits(0);
    assert_eq!(finished.log().numbers("crossed_total"), [0, 0, 1, 1, 1, 1, 1, 1, 1]);
    assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
}

#[test]
fn z_planes_are_not_taken_for_times() {
    let folder = tempfile::tempdir().unwrap();
    for (name, axes) in
        [("z.tif", "slices=3\nframes=2"), ("t.tif", "frames=6"), ("plain.tif", "slices=6")]
    {
        let description = format!("ImageJ=1\nimages=6\n{axes}");
        write_pages(&folder.path().join(name), &description, &[20, 28, 36, 20, 28, 36]);
    }
    let run = |args: &str| run(folder.path(), &format!("{args} {ACROSS_PAGES}"));
    run("plain.tif").says("there is no time axis");
    for source in ["z.tif", "t.tif z.tif"] {
        let refused = run(source).exits(2).says("z.tif: --count-line").says("--project max");
        assert_eq!(refused.stdout, "");
    }
    for (args, total) in [
        ("z.tif --project max", 0),
        ("z.tif --project max --volume=1", 1),
        ("t.tif", 1),
        ("plain.tif", 1),
    ] {
        assert_eq!(
            run(args).exits(0).log().numbers("crossed_total").last(),
            Some(&total),
            "{args}"
        );
    }
}

#[test]
fn steps_that_are_too_long_put_the_total_in_doubt() {
    let folder = tempfile::tempdir().unwrap();
    copy_pipeline("flow.toml", folder.path());
    film(folder.path(), 18, 77);
    run(folder.path(), "-p flow.toml film --max-step 8").exits(0).says("warning: ");
}
