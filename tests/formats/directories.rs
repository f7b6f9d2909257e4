//! TIFF directories that lie out of order, or lead in a loop.

use crate::tiff_file::*;
use crate::{count, folder, outcome, write};

#[test]
fn a_directory_loop_gives_each_page_once_and_a_bad_row() {
    let folder = folder();
    for (pages, back_to) in [(1, 0), (3, 0), (3, 2), (600, 100)] {
        let (mut file, directories) = Writer::default().write(&vec![Page::lit(7); pages]);
        relink(&mut file, directories[pages - 1], directories[back_to]);
        write(&folder, "a.tif", file);
        let run = count(&folder, "a.tif").exits(3).says("form a loop");
        assert_eq!(outcome(&run), "7 ".repeat(pages) + "bad");
    }
}

#[test]
fn directories_may_lie_in_any_order() {
    let (mut file, directories) = Writer::default().write(&stack("", 1..4));
    for (from, to) in [(0, directories[2]), (2, directories[1]), (1, 0)] {
        relink(&mut file, directories[from], to);
    }
    let folder = folder();
    write(&folder, "a.tif", file);
    assert_eq!(outcome(&count(&folder, "a.tif").exits(0)), "1 3 2");
}
