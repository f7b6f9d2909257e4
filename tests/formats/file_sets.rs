//! `--recursive`, `--channel-files` and `--name-pattern`.

use crate::tiff_file::*;
use crate::{common, count, folder, outcome, pgm, write};

const CHANNELS: &str = "--channel-files live=_w1,dead=_w2";

#[test]
fn folders_in_folders_are_read_in_natural_order_and_once() {
    let folder = folder();
    let names = ["p/1.pgm", "p/day2/a/x.pgm", "p/day2/b.pgm", "p/day10/a.pgm", "p/z.pgm"];
    names.iter().zip(1..).for_each(|(name, pixels)| write(&folder, name, pgm(pixels)));
    write(&folder, "p/.cache/a.pgm", pgm(50));
    write(&folder, "outside.pgm", pgm(60));
    #[cfg(unix)]
    for (target, link) in [("..", "p/day2/up"), ("..", "p/above"), ("day2", "p/latest")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    assert_eq!(outcome(&count(&folder, "p").exits(0).says("--recursive")), "1 5");
    assert_eq!(outcome(&count(&folder, "p/day* --recursive").exits(0)), "2 3 4");
    // The second run finds the first one's masks.
    for _ in 0..2 {
        let run = count(&folder, "p --recursive --save p/masks --overwrite").exits(0);
        assert_eq!(outcome(&run), "1 2 3 4 5");
    }
    count(&folder, "p/1.pgm --recursive").exits(2).says("--recursive needs a folder");
}

#[test]
fn partners_become_the_channels_of_one_frame() {
    let folder = folder();
    write(&folder, "A01_s1_w1.tif", tiff(&[Page::lit(1)]));
    write(&folder, "A01_s1_w2.pgm", pgm(2));
    write(&folder, "A01_s1_w10.pgm", pgm(50));
    write(&folder, "B02_s3_w1051DAA7C-7042-435F-99F0-1E847D9B42CB.pgm", pgm(3));
    write(&folder, "B02_s3_w2E2AFE190-831D-4D9C-961E-3AA2ECB3599D.pgm", pgm(4));
    let run = count(&folder, &format!(". {CHANNELS}")).exits(0);
    assert_eq!(outcome(&run.says("A01_s1_w10.pgm").says("1 (live), 2 (dead)")), "1 3");
    for channel in ["dead", "2"] {
        let args = format!(". {CHANNELS} --channel {channel} --name-pattern {{well}}_s{{site}}");
        let run = count(&folder, &args).exits(0);
        assert_eq!(outcome(&run), "2 4");
        assert_eq!(run.log().text("well"), ["A01", "B02"]);
        assert_eq!(run.log().text("site"), ["1", "3"]);
    }
    count(&folder, &format!(". {CHANNELS} --channel dna")).exits(2).says("2 (dead)");
    count(&folder, ". --channel-files a=_x1").exits(2).says("no file has");
    count(&folder, ". --channel-files a=_w1,a=_w2").exits(2).says("`a` twice");
    count(&folder, ". --channel-files g=_w1").exits(2).says("choose another name");
}

#[test]
fn a_missing_or_mismatched_partner_is_one_bad_row_that_names_it() {
    let folder = folder();
    let names = "A_w1.pgm B_w2.pgm C_w1.pgm D_w1.pgm E_w1.pgm E_w2.pgm E_w2.pnm F_w1.pgm F_w2.pgm";
    names.split(' ').for_each(|name| write(&folder, name, pgm(7)));
    write(&folder, "C_w2.tif", tiff(&[Page::lit(1).sized(10, 20)]));
    write(&folder, "D_w2.pgm", "");
    let mut run = count(&folder, &format!(". {CHANNELS}")).exits(3);
    for words in ["A_w2.pgm (dead)", "B_w1.pgm (live)", "C_w2.tif: it is 10x20", "D_w2", "E_w2.pnm"]
    {
        run = run.says(words);
    }
    assert_eq!(outcome(&run), "bad bad bad bad bad 7");
}

#[test]
fn partners_pair_page_by_page_and_make_stacks() {
    let folder = folder();
    let slices = |counts: &[usize]| {
        tiff(&stack(&format!("ImageJ=1\nimages={0}\nslices={0}", counts.len()), counts.to_vec()))
    };
    write(&folder, "A_w1.tif", slices(&[1, 2, 3]));
    write(&folder, "A_w2.tif", slices(&[10, 30, 20]));
    write(&folder, "B_w1.tif", tiff(&stack("-", [1, 2, 3])));
    write(&folder, "B_w2.tif", tiff(&stack("-", [4, 5])));
    for (option, expected) in
        [("", "10 30 20 4 5 bad"), ("--volume", "60 bad"), ("--project max", "30 bad")]
    {
        let run = count(&folder, &format!(". {CHANNELS} --channel dead {option}")).exits(3);
        assert_eq!(outcome(&run.says("B_w2.tif: it has no frame")), expected);
    }
}

#[test]
fn parts_of_names_and_folders_become_columns() {
    let folder = folder();
    write(&folder, "day1/A01_s2.tif", tiff(&stack("ImageJ=1\nimages=2\nslices=2", [1, 2])));
    write(&folder, "day1/blank.pgm", pgm(3));
    write(&folder, "day2/x_B12_s10.tif", tiff(&[Page::lit(4)]));
    let with = |pattern| count(&folder, &format!(". --recursive --name-pattern {pattern}"));
    let log = with("day{day}/{well}_s{site}.tif").exits(0).says("blank.pgm does not match").log();
    assert_eq!(log.text("day"), ["1", "1", "", "2"]);
    assert_eq!(log.text("well"), ["A01", "A01", "", "B12"]);
    assert_eq!(log.text("site"), ["2", "2", "", "10"]);
    assert_eq!(log.text("z"), ["0", "1", "", ""]);
    for pattern in ["{status}", "{z}", "{a}_{a}", "{pixels_live}"] {
        with(pattern).exits(2).says("already");
    }
    for pattern in ["well", "{well", "{a}{b}", "{}", "a//{b}", "{a}}"] {
        with(pattern).exits(2).says("--name-pattern");
    }
}

#[test]
fn the_names_that_metaxpress_writes_give_wells_and_sites() {
    let Some(corpus) = common::corpus() else { return };
    let args = "nuclei/images --channel-files dna=_w1 --name-pattern {well}_s{site} --limit 2";
    let log = common::run(&corpus, &format!("{args} --backend cpu")).exits(0).log();
    assert_eq!((log.text("well"), log.text("site")), (vec!["A02", "A22"], vec!["1", "8"]));
}

#[test]
fn the_run_file_of_a_set_counts_its_recording() {
    let folder = folder();
    write(&folder, "p/day1/A_w1.pgm", pgm(3));
    write(&folder, "p/day1/A_w2.pgm", pgm(5));
    let outputs = "--csv a.csv --record a.tif";
    count(&folder, &format!("p --recursive {CHANNELS} --channel dead {outputs}")).exits(0);
    assert_eq!(outcome(&common::run(folder.path(), "-p a.run.toml a.tif").exits(0)), "5");
}
