//! Colour lists and pipeline files as Windows saves them.

use crate::{common, folder, outcome, write};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_project_saved_on_windows_counts_as_a_clean_one() {
    let folder = folder();
    write(&folder, "lab/data/new/1.ppm", "P3 3 1 255  10 200 30  30 200 10  10 200 30");
    write(
        &folder,
        "lab/lists/grün.csv",
        b"Gr\xfcn, Probe 2\r\nNr;B;G;R\r\n1;30,0;200,0;10,0\r\n;;;\r\n",
    );
    let pipeline =
        "source = \"data\\new\\*.ppm\"\r\ncolors = 'lists\\grün.csv'\r\nopen = \"none\"\r\n";
    write(&folder, "lab/p.toml", utf16(pipeline));
    assert_eq!(outcome(&common::run(folder.path(), "-p lab/p.toml --backend cpu").exits(0)), "2");
}

#[test]
fn a_faulty_list_is_a_settings_error_with_its_line() {
    let folder = folder();
    write(&folder, "1.ppm", "P3 1 1 255 1 2 3");
    write(&folder, "list.csv", utf16("r\tg\tb\r\n1\t2\t3\r\n1\t2\t300\r\n"));
    common::run(folder.path(), "1.ppm --colors list.csv --backend cpu")
        .exits(2)
        .says("list.csv: line 3: blue is 300, outside 0 to 255");
}
