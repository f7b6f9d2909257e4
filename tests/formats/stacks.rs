//! `--volume` and `--project`: which planes become one frame.

use std::process::Stdio;

use crate::common::{self, Finished};
use crate::hyperstacks::{image, imagej, ome};
use crate::tiff_file::*;
use crate::{HEIGHT, WIDTH, assert_has, count, folder, info, lit, outcome, pgm, write};

fn pages(counts: impl IntoIterator<Item = usize>) -> Vec<u8> {
    tiff(&counts.into_iter().map(Page::lit).collect::<Vec<_>>())
}

/// Counts `bytes` as standard input.
fn count_piped(bytes: &[u8], args: &str) -> Finished {
    let folder = folder();
    write(&folder, "input", bytes);
    let input = std::fs::File::open(folder.path().join("input")).unwrap();
    let args = format!("run - {args} --threshold 100 --open none --backend cpu");
    common::command().args(args.split(' ')).stdin(Stdio::from(input)).output().unwrap().into()
}

#[test]
fn a_hyperstack_gives_a_frame_for_each_time() {
    let folder = folder();
    write(&folder, "a.tif", tiff(&imagej()));
    for volume in ["--volume", "--volume=3"] {
        let run = count(&folder, &format!("a.tif --channel 2 {volume}")).exits(0);
        let (log, run) = (run.log(), run.says("2 frames, 20x10x3"));
        assert_eq!(outcome(&run), "12 30");
        assert_eq!((log.numbers("t"), log.numbers("series")), (vec![0, 1], vec![0, 0]));
        assert_eq!(log.decimals("time_s"), [0.0, 90.0]);
        assert_eq!(log.text("source"), ["a.tif#1", "a.tif#7"]);
        assert!(!log.header.contains(&"z".into()));
        let looped = count(&folder, &format!("a.tif {volume} --frames 1.. --loop --limit 2"));
        assert_eq!(outcome(&looped.exits(0)), "27 27");
    }
    assert_eq!(outcome(&count(&folder, "a.tif --project max").exits(0)), "5 11");
    assert_has(&info(folder.path(), "a.tif"), &["run reads: 2 stacks of 20x10x3"]);
}

#[test]
fn without_a_z_axis_the_run_says_what_it_takes_for_a_stack() {
    let folder = folder();
    write(&folder, "a.tif", pages([1, 2, 3]));
    write(&folder, "b.pgm", pgm(4));
    write(&folder, "c.tif", tiff(&stack("ImageJ=1\nimages=2\nframes=2", [7, 8])));
    let run = count(&folder, ". --volume").exits(0).says("all its pages").says("--volume=PLANES");
    assert_eq!(outcome(&run), "6 4 7 8");
    assert_eq!(run.log().text("source")[0], "./a.tif");
    assert_eq!(outcome(&count(&folder, ". --project max").exits(0)), "3 4 7 8");
    let line = "--volume reads: 1 stack of 20x10x3, from all its pages";
    assert_has(&info(folder.path(), "a.tif"), &[line]);
}

#[test]
fn a_damaged_plane_costs_its_stack_and_no_other() {
    let folder = folder();
    let mut planes = stack("ImageJ=1\nimages=8\nslices=2\nframes=4", 1..=7);
    planes[3] = Page::lit(4).sized(10, 20);
    // Compression keeps the planes from being read as one stretch.
    planes[1] = Page::of([deflate(&lit(2))]).with(COMPRESSION, 8);
    write(&folder, "a.tif", tiff(&planes));
    let run = count(&folder, "a.tif --volume").exits(3).says("plane 1 of the stack is 10x20");
    assert_eq!(outcome(&run), "3 bad 11 bad");
    assert_eq!(outcome(&count(&folder, "a.tif --project max").exits(3)), "2 bad 6 bad");
}

#[test]
fn a_stack_may_have_a_file_for_each_plane() {
    let folder = folder();
    let blocks = (0..24).map(|plane| {
        let place = format!("FirstZ='{}' FirstT='{}'", plane % 12, plane / 12);
        format!("<TiffData {place} PlaneCount='1'><UUID FileName='{plane}.tif'/></TiffData>")
    });
    let axes = "DimensionOrder='XYZCT' SizeZ='12' SizeT='2'";
    let xml = ome("a", &[image(axes, &blocks.collect::<String>())]);
    (0..24).for_each(|plane| write(&folder, format!("{plane}.tif"), tiff(&stack(&xml, [plane]))));
    assert_eq!(outcome(&count(&folder, ". --volume").exits(0)), "66 210");
    std::fs::remove_file(folder.path().join("5.tif")).unwrap();
    for args in [". --volume", ". --volume=12"] {
        assert_eq!(outcome(&count(&folder, args).exits(3).says("5.tif")), "bad 210");
    }
}

#[test]
fn a_stack_of_too_many_planes_is_bad() {
    let folder = folder();
    let first = Page::of([vec![200]]).sized(1, 1).described("ImageJ=1\nimages=70000");
    write(&folder, "a.tif", [tiff(&[first]), vec![200; 69_999]].concat());
    for args in ["a.tif --volume", "a.tif --project max"] {
        assert_eq!(outcome(&count(&folder, args).exits(3).says("over 65535 planes")), "bad");
    }
}

#[test]
fn a_watched_folder_gives_stacks_and_columns() {
    let folder = folder();
    write(&folder, "A01.tif", pages([1, 2, 3, 4]));
    for (options, expected) in [("--volume --limit 1", "10"), ("--volume=2 --limit 2", "3 7")] {
        let run = count(&folder, &format!(". --watch {options} --name-pattern {{well}}")).exits(0);
        assert_eq!((outcome(&run).as_str(), run.log().text("well")[0]), (expected, "A01"));
    }
}

#[test]
fn consecutive_files_make_stacks_that_stay_aligned() {
    let folder = folder();
    (1..=13).for_each(|plane| write(&folder, format!("{plane}.pgm"), pgm(plane)));
    write(&folder, "5.pgm", "P5 20 10 255\n");
    // Grey with alpha lies otherwise in memory than its neighbours.
    let with_alpha = lit(8).into_iter().flat_map(|level| [level, 255]).collect();
    write(&folder, "8.pgm", tiff(&[Page::of([with_alpha]).with(SAMPLES, 2).with(338, 2)]));
    let run = count(&folder, ". --volume=3").exits(3).says("5.pgm").says("1 of its 3 planes");
    assert_eq!(outcome(&run), "6 bad 24 33 bad");
    assert_eq!(outcome(&count(&folder, ". --volume=3 --frames 2..4").exits(0)), "24 33");
    assert_eq!(outcome(&count(&folder, ". --volume=3 --project max").exits(3)), "3 bad 9 12 bad");
    count(&folder, ". --volume=3 --frames 5..").exits(2).says("0..5");
    count(&folder, ". --volume=0").exits(2).says("--volume");
}

#[test]
fn a_file_that_breaks_off_does_not_shift_the_stacks_of_the_next() {
    let folder = folder();
    write(&folder, "a.tif", &pages([1, 1, 1, 1])[..450]);
    write(&folder, "b.tif", pages([1, 2, 3, 4]));
    write(&folder, "c.tif", pages([10, 20, 30, 40]));
    assert_eq!(outcome(&count(&folder, ". --volume=4").exits(3)), "bad 10 100");
    assert_eq!(outcome(&count(&folder, ". --volume=4 --frames 2..").exits(0)), "100");
}

#[test]
fn standard_input_and_the_demo_make_stacks_too() {
    let bytes: Vec<_> = (1..=5).flat_map(lit).collect();
    let run = count_piped(&bytes, "--size 20x10 --pixel-format gray8 --volume=2").exits(3);
    assert_eq!(outcome(&run), "3 7 bad");
    let folder = folder();
    let demo = |args: &str| count(&folder, &format!("demo --size 160x40 {args}")).exits(0).log();
    let planes = demo("--frames 8..16").numbers("pixels");
    let sums: Vec<u64> = planes.chunks(4).map(|stack| stack.iter().sum()).collect();
    assert_eq!(demo("--volume=4 --frames 2..4").numbers("pixels"), sums);
    count(&folder, "demo --volume=65535").exits(2).says("outside the limits");
}

#[test]
fn a_projection_keeps_the_largest_value_whatever_the_type() {
    let folder = folder();
    let floats = [[f32::NAN, -9.0, 3.0, f32::NAN], [2.0, -1.0, f32::NAN, f32::NAN]];
    let signed = [[-300_i16, -9, 3, -8], [2, -1, -256, -7]];
    for (bits, format, planes) in [
        (32, 3, floats.map(|plane| plane.map(f32::to_le_bytes).concat())),
        (16, 2, signed.map(|plane| plane.map(i16::to_le_bytes).concat())),
    ] {
        let page = |it| Page::of([it]).sized(4, 1).with(BITS, bits).with(SAMPLE_FORMAT, format);
        write(&folder, "a.tif", tiff(&planes.map(page)));
        for (threshold, expected) in [("-2", "3"), ("0", "2"), ("2.5", "1")] {
            let run = count(&folder, &format!("a.tif --project max --threshold={threshold}"));
            assert_eq!(outcome(&run.exits(0)), expected, "{bits} bits above {threshold}");
        }
    }
}

#[test]
fn yuv_becomes_colour_before_it_is_projected() {
    // Red and then blue. The largest Y, U and V together would be a colour with green in it.
    let frames = [[81, 90, 81, 240], [41, 240, 41, 110]].map(|it| it.repeat(WIDTH * HEIGHT / 2));
    for (channel, projected, voxels) in [("r", "200", "200"), ("b", "200", "200"), ("g", "0", "0")]
    {
        let args = format!("--size 20x10 --pixel-format yuyv --volume=2 --channel {channel}");
        assert_eq!(outcome(&count_piped(&frames.concat(), &args).exits(0)), voxels);
        let run = count_piped(&frames.concat(), &format!("{args} --project max"));
        assert_eq!(outcome(&run.exits(0).says("colour")), projected);
    }
}
