//! `fluocount summarize`, its plate maps, and the report's heat map.

use std::fs;

use tempfile::{TempDir, tempdir};

use crate::common::{Finished, Table, subcommand};

const LOG: &str = "\
frame,time_s,utc,source,well,status,pixels,objects,threshold,pixels_all,objects_all,threshold_all,pixels_live,objects_live,doubt
0,,,a,A01,ok,9,10,1,9,10,1,9,10,
1,,,b,A01,ok,9,30,1,9,30,1,9,26,
2,,,c,B01,ok,9,20,1,9,20,1,9,20,
3,,,d,B01,bad,,,,,,,,,
4,,,e,A02,ok,9,10,1,9,10,1,9,1,
5,,,f,B02,ok,9,10,1,9,10,1,9,2,
6,,,g,B02,ok,9,90,1,9,90,1,9,13,clumped
";
const MAP: &str = "well,condition\nA01,DMSO\nB01,DMSO\nA02,drug\nB02,drug\n";
const VIABILITY: &str =
    "--by condition --plate-map map.csv --value viability=objects_live/objects_all";

fn plate(log: &str, map: impl AsRef<[u8]>) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("c.csv"), log).unwrap();
    fs::write(folder.path().join("map.csv"), map).unwrap();
    folder
}

fn summarize(folder: &TempDir, options: &str) -> Finished {
    subcommand(folder.path(), "summarize", &format!("c.csv {options}"))
}

#[test]
fn a_value_is_of_each_wells_sums_and_then_averaged() {
    let folder = plate(LOG, MAP);
    let table = summarize(&folder, &format!("{VIABILITY} --controls dmso,DRUG"))
        .exits(0)
        .says("--skip-doubted")
        .log();
    assert_eq!(
        table.header[..7],
        ["condition", "frames", "counted", "doubted", "not_ok", "wells", "pixels_sum"]
    );
    assert_eq!(
        [&table.rows[0][..6], &table.rows[1][..6]],
        [["DMSO", "4", "3", "0", "1", "2"], ["drug", "3", "3", "1", "0", "2"]]
    );
    assert_eq!(
        ["objects_sum", "objects_mean", "objects_sd"].map(|it| table.decimals(it)[0]),
        [60.0, 20.0, 10.0]
    );
    assert_eq!(table.decimals("viability_mean"), [0.95, 0.125]);
    assert_eq!(table.decimals("viability_sd"), [0.0707107, 0.0353553]);
    assert_eq!(table.decimals("viability_z_prime"), [0.614305; 2]);

    let sound = summarize(&folder, &format!("{VIABILITY} --skip-doubted")).exits(0).log();
    assert_eq!((sound.decimals("viability_mean")[1], sound.numbers("objects_sum")[1]), (0.15, 20));
}

#[test]
fn columns_are_found_in_any_case_and_spelt_as_asked() {
    let folder = plate(LOG, MAP);
    let table =
        summarize(&folder, "--by CONDITION,Well --plate-map map.csv --value V=Objects_Live")
            .exits(0)
            .log();
    assert_eq!(
        (table.text("Well"), table.text("CONDITION")[2]),
        (vec!["A01", "B01", "A02", "B02"], "drug")
    );
    assert_eq!(table.numbers("V_sum"), [36, 20, 1, 15]);
    assert_eq!(summarize(&folder, "").exits(0).log().numbers("objects_sum"), [170]);
}

#[test]
fn a_map_is_read_as_people_save_it() {
    let clean = summarize(&plate(LOG, MAP), VIABILITY).exits(0).log();
    let whole_plate = format!(
        "DMSO,drug{0}\nDMSO,drug{0}\n{1}",
        ",x".repeat(10),
        format!("x{}\n", ",x".repeat(11)).repeat(6)
    );
    let maps = [
        "\u{feff}Plate 7, Tuesday\r\n\r\nCondition;WELL;note\r\nDMSO;a1;0,5\r\n;;\r\ndmso; b 1 \r\ndrug;A-02\r\n\"drug\";r02c02;a, b",
        "well,condition\n,(name)\nA1,DMSO\nB1,ＤＭＳＯ.\nA2,drug\nB2,drug\u{a0}\n",
        "sep=|\nWell ID|condition\nA1|DMSO\nB1|DMSO\nA2|drug\nB2|drug\nB2|drug\n",
        "well   condition\nA1  DMSO\nB1  DMSO\nA2  drug\nB2  drug\n",
        ",1,2,3\nA,DMSO,drug,\nB,DMSO,drug,\n",
        "My plate\t\t\t\n\t\t\t\n\tWell\t01\t02\n\ta\tDMSO\tdrug\n\tb\tDMSO\tdrug\nmade on Monday\n",
        "1 2\nA DMSO drug\nB DMSO drug\n",
        "dose;1;2\nA;0,5;1,5\nB;0,5;1,5\n\nCondition\n;1;2\nA;DMSO;drug\nB;DMSO;drug\n",
        "A,DMSO,drug,x\nB,DMSO,drug,x\n",
        &whole_plate,
    ];
    let utf16 = Vec::from_iter(
        "\u{feff}".encode_utf16().chain(MAP.encode_utf16()).flat_map(u16::to_le_bytes),
    );
    for map in maps.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        assert_eq!(
            summarize(&plate(LOG, map), VIABILITY).exits(0).log(),
            clean,
            "{}",
            String::from_utf8_lossy(map)
        );
    }
}

#[test]
fn a_dose_is_one_however_its_number_is_written() {
    for doses in [["10", "10.0", "0.5", ".50"], ["1e1", "\"10,0\"", "5 µM", "5.0µM"]] {
        let [a, b, c, d] = doses;
        let folder = plate(LOG, format!("well,dose\nA1,{a}\nB1,{b}\nA2,{c}\nB2,{d}\n"));
        let table = summarize(&folder, "--by dose --plate-map map.csv").exits(0).log();
        assert_eq!(table.numbers("wells"), [2, 2], "{doses:?}");
    }
}

#[test]
fn rows_with_four_to_a_capital_are_read_in_their_order() {
    let grid = ",1,2\nAa,DMSO,drug\nAb,DMSO,drug\nAc,x,x\nAd,x,x\nBa,x,x\n";
    let clean = summarize(&plate(LOG, MAP), VIABILITY).exits(0).log();
    assert_eq!(summarize(&plate(LOG, grid), VIABILITY).exits(0).log(), clean);
    summarize(&plate(LOG, grid.to_uppercase()), VIABILITY).exits(2).says("line 6: `BA` is no row");
}

#[test]
fn wells_without_a_match_are_named() {
    let folder = plate(LOG, "well,condition\nA1,DMSO\nB1,DMSO\nH12,drug\n");
    let run = summarize(&folder, VIABILITY)
        .exits(0)
        .says("empty name: A02, B02")
        .says("not in the log: H12");
    assert_eq!(run.log().text("condition"), ["DMSO", ""]);
}

#[test]
fn plates_keep_their_wells_apart() {
    let log =
        "frame,plate,well,status,pixels,objects\n0,p1,A1,ok,1,2\n1,p2,A1,ok,1,4\n2,p2,A2,ok,1,0\n";
    let folder = plate(log, "Plate,Well,drug\nP1,A1,=x\nP2,A1,=x\nP2,A2,y\n");
    let run = summarize(&folder, "--by drug --plate-map map.csv --value v=pixels/objects").exits(0);
    let table = run.says("is left out, in the wells p2 A02").log();
    assert_eq!(
        (table.text("drug"), table.text("v_mean")),
        (vec!["'=x", "y"], vec!["0.375000", ""])
    );
}

#[test]
fn a_file_that_was_counted_again_counts_once() {
    let log =
        "frame,source,status,pixels,objects,checksum\n0,a,ok,1,5,7\n1,b,ok,1,1,8\n2,a,ok,1,15,9\n";
    assert_eq!(summarize(&plate(log, ""), "").exits(0).log().numbers("objects_sum"), [16]);
}

#[test]
fn mistakes_are_named() {
    for (map, options, words) in [
        (MAP, "--by conditon --plate-map map.csv", "did you mean `condition`"),
        (MAP, "--value objects/2", "NAME=FORMULA"),
        (MAP, "--value v=objects>2", "a number is needed"),
        (MAP, "--value v=objects_dead", "objects_dead"),
        (MAP, "--value objects=pixels", "would be called `objects_sum`"),
        (MAP, "--by well --controls A1,A2", "two wells or more of `A1`"),
        (MAP, "--by condition --plate-map map.csv --controls DMSO,PBS", "--by gives DMSO, drug"),
        (MAP, "--out c.csv --overwrite", "among the inputs"),
        ("well,condition\nA1,x\na01,y\n", VIABILITY, "line 3: a01 has another line"),
        ("well,condition\nA1,x,y\n", VIABILITY, "line 2 has 3 cells"),
        ("well,condition\nA1,\"x\nB1,x\nA2,y\n", VIABILITY, "line 2: a quote"),
        ("well,condition\nA1,\"x\nB1,x\nA2,\"y\nB2,y", VIABILITY, "line 2: a quote"),
        (",1,2\nA,x,x\nB,\"x,y", VIABILITY, "line 3: a quote"),
        ("well,condition\nA1,1.000\nB1,1000\n", VIABILITY, "`1.000` may or may not be"),
        ("well,condition\nH1,x\n", VIABILITY, "no well of the log is in the map"),
        ("x,y\nz,w\n", VIABILITY, "expected a table with a column `well`, or a grid"),
    ] {
        summarize(&plate(LOG, map), options).exits(2).says(words);
    }
}

#[test]
fn the_table_can_go_to_a_file() {
    let folder = plate(LOG, MAP);
    summarize(&folder, "--by well --out t.csv").exits(0);
    assert_eq!(Table::read(folder.path().join("t.csv")).numbers("frames"), [2, 2, 1, 2]);
}

#[test]
fn the_report_shows_each_well_in_its_place() {
    let folder = plate(LOG, MAP);
    let page = subcommand(folder.path(), "report", "c.csv --out -").exits(0).stdout;
    assert!(page.contains("objects_live, the mean of each well"));
    let row = page.split("<th>B</th>").nth(1).and_then(|rest| rest.split("</tr>").next()).unwrap();
    let cells = Vec::from_iter(row.split("<td").skip(1));
    assert!(
        cells[0].ends_with(",0.40)'>20</td>")
            && cells[1].contains("'B02: of 2 frames, 1 doubted")
            && cells[1].ends_with(">50</td>"),
        "{row}"
    );
    assert_eq!(cells[2..], ["></td>"]);
}
