//! Folders and globs as they really are.

use crate::stills::png;
use crate::tiff_file::{BITS, Page, stack, tiff};
use crate::{count, folder, outcome, pgm, write};

#[test]
fn folders_and_globs_go_in_natural_order_and_named_files_in_theirs() {
    let folder = folder();
    for number in [10, 2, 1] {
        write(&folder, format!("run[1]/a{number}.pgm"), pgm(number));
    }
    assert_eq!(outcome(&count(&folder, "run[1]").exits(0)), "1 2 10");
    assert_eq!(outcome(&count(&folder, "run[1]/*.pgm").exits(0)), "1 2 10");
    assert_eq!(outcome(&count(&folder, "**/a1*").exits(0)), "1 10");
    assert_eq!(outcome(&count(&folder, "run[1]/a10.pgm run[1]/a2.pgm").exits(0)), "10 2");
}

#[test]
fn clutter_is_left_out_and_misnamed_images_are_read() {
    let folder = folder();
    for clutter in ["Thumbs.db", "._1.png", ".DS_Store", "metadata.txt", "notes", "masks/1.png"] {
        write(&folder, clutter, "BMI of the mice");
    }
    write(&folder, "1 a.PNG", png(1));
    write(&folder, "2.tif", png(2));
    write(&folder, "3.dat", png(3));
    write(&folder, "4.png", "");
    write(&folder, "5", pgm(5));
    let run = count(&folder, ".").exits(3).says("metadata.txt").says("4.png: the file is empty");
    assert_eq!(outcome(&run), "1 2 3 bad 5");
    assert_eq!(outcome(&count(&folder, "2.tif Thumbs.db metadata.txt").exits(0)), "2");
}

#[test]
#[cfg(target_os = "linux")]
fn odd_names_pipes_devices_and_broken_links_are_accounted_for() {
    use std::os::unix::ffi::OsStrExt;
    let folder = folder();
    let path = |name| folder.path().join(name);
    write(&folder, std::ffi::OsStr::from_bytes(b"1 5\xb5m.pgm"), pgm(1));
    for pipe in ["2.pgm", "pipe"] {
        assert!(std::process::Command::new("mkfifo").arg(path(pipe)).status().unwrap().success());
    }
    std::os::unix::fs::symlink("/dev/zero", path("3.pgm")).unwrap();
    std::os::unix::fs::symlink("gone", path("4.pgm")).unwrap();
    write(&folder, "10.pgm", pgm(10));
    for source in [".", "*.pgm"] {
        let run = count(&folder, source).exits(3).says("2.pgm: this is a pipe or a device");
        assert_eq!(outcome(&run), "1 bad bad bad 10");
    }
}

#[test]
fn stills_and_stacks_of_any_size_and_depth_share_one_numbering() {
    let folder = folder();
    write(&folder, "1.pgm", pgm(1));
    let deep = Page::of([[0, 1].repeat(6)]).sized(3, 2).with(BITS, 16);
    write(&folder, "2.tif", tiff(&[Page::lit(2), deep, Page::lit(4)]));
    write(&folder, "3.png", "damaged");
    write(&folder, "4.tif", tiff(&stack("ImageJ=1\nimages=2\nframes=2", [7, 8])));
    let run = count(&folder, ".").exits(3);
    assert_eq!(outcome(&run), "1 2 6 4 bad 7 8");
    assert_eq!(run.log().text("t"), ["", "", "", "", "", "0", "1"]);

    let run = count(&folder, ". --frames 3..6").exits(3);
    assert_eq!((run.log().numbers("frame"), outcome(&run)), (vec![3, 4, 5], "4 bad 7".into()));
    assert_eq!(outcome(&count(&folder, ". --frames 5.. --loop --limit 5").exits(0)), "7 8 7 8 7");
}

#[test]
fn a_source_without_images_is_an_error() {
    let folder = folder();
    write(&folder, "notes/metadata.txt", "x");
    count(&folder, "gone.tif").exits(1).says("gone.tif: no such file");
    count(&folder, "notes").exits(1).says("notes: there are no images here, only metadata.txt");
    count(&folder, "notes/*.tif").exits(1).says("no file matches");
}

#[test]
fn a_folder_that_is_one_recording_is_listed_as_a_file() {
    let folder = folder();
    write(&folder, "day/1.pgm", pgm(1));
    write(&folder, "day/2.zarr/.zattrs", "{}");
    write(&folder, "day/2.zarr/0/0", pgm(9));
    write(&folder, "day/3.pgm", pgm(3));
    for source in ["day", "day/*", "day/**/*", ". --recursive"] {
        let run = count(&folder, source).exits(3).says("2.zarr");
        assert_eq!(outcome(&run), "1 bad 3", "{source}");
    }
    assert_eq!(outcome(&count(&folder, "day/2.zarr --recursive").exits(3)), "bad");
}
