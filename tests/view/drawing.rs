use std::collections::HashSet;
use std::io::Write;

use serde_json::json;
use tempfile::tempdir;

use crate::common::{backends, in_disc, run, write_gray, write_gray16};
use crate::page::{eventually, view};

const CLEAR: [u8; 4] = [0; 4];
const MASK: [u8; 4] = [255, 110, 230, 80];
const OUTLINE: [u8; 4] = [255, 110, 230, 255];
const SECOND_OUTLINE: [u8; 4] = [230, 159, 0, 255];

#[test]
fn picture_overlay_and_numbers_are_of_one_frame_on_every_back_end() {
    let folder = tempdir().unwrap();
    let log = run(folder.path(), "demo --size 160x120").exits(0).log();
    for backend in backends() {
        let args = format!(
            "demo --size 160x120 --loop --fps 200 --csv {backend}.csv --backend {backend} --verify"
        );
        let (run, page) = view(folder.path(), &format!("{args} --objects-csv {backend}.o.csv"));
        let mut seen = HashSet::new();
        eventually(|| {
            let drawn = page.frame();
            let frame = drawn.facts["frame"].as_u64().unwrap() as usize % 300;
            let pixels = log.numbers("pixels")[frame];
            assert_eq!(drawn.facts["classes"][0]["pixels"], pixels);
            assert_eq!(drawn.objects(0), log.numbers("objects")[frame]);
            assert_eq!(drawn.covered_pixels() as u64, pixels);
            // Hot pixels, which the opening removes, lie in every fortieth row.
            for (index, color) in (0..).zip(drawn.values.chunks(3)) {
                let (x, y) = (index % 160, index / 160);
                assert_eq!(drawn.overlay_at(x, y)[3] > 0, color[1] > 100 && y % 40 != 0, "{x},{y}");
            }
            seen.insert(frame);
            (seen.len() == 4).then_some(())
        });
        let state = page.await_state(|state| state["frames"]["ok"].as_u64() > Some(0));
        let stages = state["stages"].to_string();
        assert_eq!(stages.contains("upload"), backend == "opencl", "{stages}");
        let binned = state["latency"]["bins"].as_array().unwrap().iter().flat_map(|n| n.as_u64());
        assert_eq!(state["frames"]["ok"], binned.sum::<u64>());
        run.interrupt().exits(0);
    }
}

#[test]
fn classes_subsets_and_regions_are_drawn_where_they_are_counted() {
    let folder = tempdir().unwrap();
    let discs = [((20, 20), 8, 3000), ((60, 20), 8, 900), ((40, 34), 2, 900)];
    write_gray16(folder.path().join("a.pgm"), (80, 40), |x, y| {
        let disc = discs.iter().find(|(centre, radius, _)| in_disc((x, y), *centre, *radius));
        disc.map_or(100, |disc| disc.2)
    });
    let pipeline = "source = 'a.pgm'\nopen = 'none'\nroi = [4, 2, 76, 38]\n\
                    [class.cells]\nthreshold = 500\nmin-size = 50\n\
                    [class.bright]\nparent = 'cells'\nwhere = 'mean > 2000'\n\
                    [region.left]\nrect = [6, 4, 30, 30]\n[region.out]\nrect = [0, 0, 2, 2]\n";
    std::fs::write(folder.path().join("p.toml"), pipeline).unwrap();
    for backend in backends() {
        let (_run, page) = view(folder.path(), &format!("-p p.toml --backend {backend}"));
        let drawn = page.frame();
        assert_eq!([drawn.objects(0), drawn.objects(1)], [2, 1]);
        assert_eq!(drawn.facts["classes"][0]["in_regions"], json!([1, 0]));
        assert_eq!(drawn.facts["regions"][0], json!({ "name": "left", "anchor": [21, 4] }));
        assert_eq!(drawn.values[2 * (20 * 80 + 20)..][..2], 3000u16.to_le_bytes());
        let expected = [
            ((60, 12), OUTLINE),
            ((60, 20), MASK),
            ((20, 12), SECOND_OUTLINE),
            // Too small to count, so it is in the mask and has no outline.
            ((40, 32), MASK),
            ((6, 10), [255, 255, 255, 170]),
            ((7, 10), CLEAR),
        ];
        for ((x, y), color) in expected {
            assert_eq!(drawn.overlay_at(x, y), color, "{x},{y} on {backend}");
        }
        let outlined = page.frame_with("outlines=true&hidden=2&class=1");
        assert_eq!([outlined.overlay_at(20, 12), outlined.overlay_at(20, 20)], [OUTLINE, CLEAR]);
        let bins = drawn.facts["histogram"]["bins"].as_array().unwrap();
        assert_eq!(bins.iter().flat_map(|count| count.as_u64()).sum::<u64>(), 76 * 38);
        page.refuses(json!({ "do": "set", "class": 1, "key": "split", "value": "true" }), "bright");
    }
}

#[test]
fn a_stack_is_shown_as_its_projection_or_plane_by_plane() {
    let folder = tempdir().unwrap();
    for (z, centre) in [(10, 10), (10, 10), (30, 10), (30, 10)].into_iter().enumerate() {
        let level = |x, y| if in_disc((x, y), centre, 5) { 200 + z as u8 } else { 9 };
        write_gray(folder.path().join(format!("{z}.pgm")), (40, 20), level);
    }
    for backend in backends() {
        let args = format!(". --volume=4 --threshold 99 --open none --backend {backend}");
        let (_run, page) = view(folder.path(), &args);
        let drawn = page.frame();
        assert_eq!(drawn.objects(0), 2);
        assert_eq!([10, 20, 30].map(|x| drawn.values[10 * 40 + x]), [201, 9, 203]);
        assert_eq!([5, 10, 20, 30].map(|x| drawn.overlay_at(x, 10)), [OUTLINE, MASK, CLEAR, MASK]);
        let plane = page.frame_with("mask=true&outlines=true&plane=2");
        assert_eq!([10, 30].map(|x| plane.values[10 * 40 + x]), [9, 202]);
        assert_eq!([5, 10, 25, 30].map(|x| plane.overlay_at(x, 10)), [CLEAR, CLEAR, OUTLINE, MASK]);
    }
}

#[test]
fn the_histogram_is_of_the_corrected_values_and_a_picture_is_sent_once() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), (20, 10), |x, _| if x < 5 { 150 } else { 50 });
    write_gray(folder.path().join("dark.pgm"), (20, 10), |_, _| 30);
    let (_run, page) =
        view(folder.path(), "a.pgm --dark-frame dark.pgm --threshold 60 --no-objects");
    let drawn = page.frame();
    let bins = &drawn.facts["histogram"]["bins"];
    assert_eq!([&bins[20], &bins[120], &bins[150]], [150, 50, 0]);
    assert_eq!([0, 2, 4, 5].map(|x| drawn.overlay_at(x, 5)), [OUTLINE, MASK, OUTLINE, CLEAR]);

    // What the run has read stays with it.
    std::fs::remove_file(folder.path().join("dark.pgm")).unwrap();
    page.set("threshold", "10");
    let id = drawn.facts["picture"]["id"].as_str().unwrap();
    let again = page.frame_with(&format!("mask=true&have={id}"));
    assert_eq!((again.values.len(), again.covered_pixels()), (0, 200));
    let stamp = again.facts["stamp"].as_str().unwrap();
    assert_eq!(page.get(&format!("frame?after={stamp}")).status, 204);
}

#[test]
fn the_picture_has_the_values_that_are_counted_in_any_format() {
    let folder = tempdir().unwrap();
    let formats: [(&str, &[u8], &[u8]); 4] = [
        ("bgra8", &[1, 2, 3, 9], &[3, 2, 1]),
        ("yuyv", &[235, 128], &[255; 3]),
        ("bayer-rggb12", &[1, 8], &[1, 8, 1, 8, 1, 8]),
        ("gray16", &[1, 200], &[1, 200]),
    ];
    for (format, stored, shown) in formats {
        // The second is too wide for a browser.
        for (width, step) in [(6, 1), (20_000, 2)] {
            let args = format!("- --size {width}x2 --pixel-format {format} --threshold 1");
            let (mut run, page) = view(folder.path(), &args);
            run.input().write_all(&stored.repeat(width * 2)).unwrap();
            let drawn = page.frame();
            assert_eq!(drawn.facts["picture"]["step"], step);
            assert!(drawn.values == shown.repeat(width * 2 / step / step), "{format} at {width}");
            assert_eq!(drawn.covered_pixels(), width * 2 / step / step);
        }
    }
}
