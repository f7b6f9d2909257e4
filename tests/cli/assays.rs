//! The shipped assays, from drawn images to their final numbers, and the measurements behind them.

use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};

use crate::classes::copy_pipeline;
use crate::common::{
    Table, in_disc, normal, run, run_everywhere, subcommand, write_gray, write_gray16,
};
use crate::spots::spot;

const SIZE: (usize, usize) = (150, 100);

fn centre(cell: usize) -> (usize, usize) {
    (27 + 48 * (cell % 3), 26 + 48 * (cell / 3))
}

/// The one of `cells` that lies within `radius` of a pixel.
fn cell_at(pixel: (usize, usize), cells: usize, radius: usize) -> Option<usize> {
    (0..cells).find(|&cell| in_disc(pixel, centre(cell), radius))
}

fn write_nuclei(path: impl AsRef<Path>, cells: usize) {
    let mut rng = fastrand::Rng::with_seed(cells as u64);
    write_gray16(path, SIZE, |x, y| {
        (cell_at((x, y), cells, 12).map_or(200.0, |_| 1500.0) + 10.0 * normal(&mut rng)) as u16
    });
}

fn assay(pipeline: &str) -> TempDir {
    let folder = tempdir().unwrap();
    copy_pipeline(pipeline, folder.path());
    fs::create_dir(folder.path().join("in")).unwrap();
    folder
}

/// On every back end, and then once more into `c.csv` and `o.csv`.
fn count(folder: &Path, pipeline: &str) -> (Table, Table) {
    run(folder, &format!("in -p {pipeline} --csv c.csv --objects-csv o.csv")).exits(0);
    run_everywhere(folder, &format!("in -p {pipeline}"))
}

fn summarize(folder: &Path, args: &str) -> Table {
    subcommand(folder, "summarize", args).exits(0).log()
}

#[test]
fn foci_are_counted_for_each_nucleus() {
    let (folder, foci) = (assay("foci.toml"), [0, 1, 5, 3]);
    write_nuclei(folder.path().join("in/B2_s1_w1.pgm"), 4);
    write_gray16(folder.path().join("in/B2_s1_w2.pgm"), SIZE, |x, y| {
        let places = [(0, 6), (6, 0), (6, 12), (12, 6), (6, 6)];
        let is_at = |cell, (right, down): (usize, usize)| {
            in_disc((x + 6, y + 6), (centre(cell).0 + right, centre(cell).1 + down), 2)
        };
        let is_focus =
            (0..4).any(|cell| places[..foci[cell]].iter().any(|&place| is_at(cell, place)));
        let is_dirt = in_disc((x, y), (120, 75), 2);
        100 + 200 * u16::from(cell_at((x, y), 4, 12).is_some())
            + 900 * u16::from(is_focus || is_dirt)
    });
    let (counts, objects) = count(folder.path(), "foci.toml");
    let counted =
        ["objects_nuclei", "objects_foci", "objects_damaged"].map(|it| counts.numbers(it)[0]);
    assert_eq!(counted, [4, 9, 1]);
    let (of_class, xs, ys) = (objects.text("class"), objects.decimals("x"), objects.decimals("y"));
    let cell_of = |row: usize| cell_at((xs[row] as usize, ys[row] as usize), 4, 12).unwrap();
    for (row, class) in of_class.into_iter().enumerate() {
        let cell = |column| objects.text(column)[row];
        if class == "foci" {
            assert_eq!(cell_of(cell("inside").parse::<usize>().unwrap() - 1), cell_of(row));
            assert_eq!(cell("count_foci"), "");
        } else {
            let [count, area] =
                ["count_foci", "area_foci"].map(|it| cell(it).parse::<usize>().unwrap());
            // A focus has 13 pixels, though the model's outline need not be the disc's.
            assert!(
                count == foci[cell_of(row)] && (8 * count..=20 * count).contains(&area),
                "{area}"
            );
        }
    }
    let wells =
        summarize(folder.path(), "c.csv --by well --value foci=objects_foci/objects_nuclei");
    assert_eq!(wells.decimals("foci_mean"), [2.25]);
}

#[test]
fn spots_are_counted_for_each_whole_cell() {
    let (folder, spots) = (assay("cells.toml"), [2, 0, 4, 1, 3]);
    let (path, mut rng) = (|name| folder.path().join(name), fastrand::Rng::with_seed(3));
    write_nuclei(path("in/C3_s1_w1.pgm"), 5);
    let mut body = |x, y| cell_at((x, y), 5, 22).map_or(100.0, |_| 400.0) + 8.0 * normal(&mut rng);
    write_gray16(path("in/C3_s1_w2.pgm"), SIZE, |x, y| body(x, y) as u16);
    let in_cell = |cell: usize| {
        let places = [(17, 1), (-16, -2), (2, 3), (0, -17)].into_iter().take(spots[cell]);
        places.map(move |(x, y)| {
            [centre(cell).0 as i32 + x, centre(cell).1 as i32 + y].map(f64::from)
        })
    };
    let places = Vec::from_iter((0..5).flat_map(in_cell).chain([[125.0, 75.0]]));
    write_gray16(path("in/C3_s1_w3.pgm"), SIZE, |x, y| {
        (body(x, y) + places.iter().map(|&at| spot(at, 1.3, (x, y))).sum::<f64>() * 200.0) as u16
    });
    let (counts, objects) = count(folder.path(), "cells.toml");
    assert_eq!(["objects_cells", "objects_rna"].map(|it| counts.numbers(it)[0]), [5, 10]);
    for row in 5..10 {
        let [x, y] = ["x", "y"].map(|it| objects.decimals(it)[row] as usize);
        assert_eq!(
            objects.text("count_rna")[row],
            spots[cell_at((x, y), 5, 3).unwrap()].to_string()
        );
    }
}

#[test]
fn the_nucleus_is_compared_with_its_cytoplasm() {
    let folder = assay("translocation.toml");
    for (well, in_nucleus) in [("A1", 500), ("A2", 1500)] {
        write_nuclei(folder.path().join(format!("in/{well}_s1_w1.pgm")), 3);
        write_gray16(folder.path().join(format!("in/{well}_s1_w2.pgm")), SIZE, |x, y| {
            cell_at((x, y), 3, 12)
                .map(|_| in_nucleus)
                .or(cell_at((x, y), 3, 21).map(|_| 500))
                .unwrap_or(0)
        });
    }
    let (counts, _) = count(folder.path(), "translocation.toml");
    assert_eq!(counts.numbers("objects_responding"), [0, 3]);
    let ratio = "--by well --value ratio=nucleus_mean_gfp/cytoplasm_mean_gfp";
    let wells = summarize(folder.path(), &format!("o.csv {ratio}"));
    assert_eq!(wells.text("class"), ["nuclei", "cells", "responding"].repeat(2));
    assert_eq!(wells.numbers("objects"), [3, 3, 0, 3, 3, 3]);
    // The model's outline need not be the disc's to the pixel.
    let ratios = [1, 4].map(|row| wells.text("ratio_mean")[row].parse::<f64>().unwrap());
    assert!(ratios[0] == 1.0 && (2.5..=3.0).contains(&ratios[1]), "{ratios:?}");
    let exact = "in -p translocation.toml --threshold 800 --open none --objects-csv e.csv";
    run(folder.path(), exact).exits(0);
    let wells = summarize(folder.path(), &format!("e.csv {ratio}"));
    assert_eq!(wells.text("ratio_mean"), ["", "1", "", "3", "3"]);
}

#[test]
fn the_share_of_positives_needs_two_populations_or_a_control() {
    let (folder, mut rng) = (assay("positives.toml"), fastrand::Rng::with_seed(2));
    for (well, positives) in [("A1", 0), ("A2", 1), ("A3", 3)] {
        for site in 1..=4 {
            write_nuclei(folder.path().join(format!("in/{well}_s{site}_w1.pgm")), 6);
            let levels = [0, 1, 2, 3, 4, 5]
                .map(|cell| if cell < positives { 900.0 } else { 150.0 } * (0.9 + 0.2 * rng.f64()));
            write_gray16(folder.path().join(format!("in/{well}_s{site}_w2.pgm")), SIZE, |x, y| {
                cell_at((x, y), 6, 14).map_or(100.0, |cell| levels[cell]) as u16
            });
        }
    }
    run(folder.path(), "in -p positives.toml --csv c.csv --objects-csv o.csv").exits(0);
    fs::write(folder.path().join("map.csv"), "well,condition\nA1,DMSO\nA2,low\nA3,high\n").unwrap();
    for more in ["", "--negative a01", "--negative dmso --plate-map map.csv"] {
        let wells =
            summarize(folder.path(), &format!("o.csv --by well --positive mean_ph3 {more}"));
        assert_eq!(wells.decimals("positive_percent"), [0.0, 16.666667, 50.0], "{more}");
        assert!(wells.decimals("positive_level").iter().all(|it| (165.0..810.0).contains(it)));
    }
    let refuses = |args| subcommand(folder.path(), "summarize", args).exits(2);
    run(folder.path(), "in/A1* -p positives.toml --objects-csv control.csv").exits(0);
    refuses("control.csv --positive mean_ph3").says("form one population").says("--negative");
    refuses("o.csv --positive mean_ph3 --negative PBS").says("is called `PBS`");
    refuses("o.csv --positive mean_ph4").says("mean_ph3");
    refuses("c.csv --positive objects").says("needs an object log");
}

#[test]
fn a_part_of_a_class_has_its_level_and_a_ratio_has_no_sum() {
    let folder = tempdir().unwrap();
    let mut log = "frame,class,object,area,mean\n".to_owned();
    for (class, objects, dim) in [("all", 1..41, 10), ("late", 21..41, 10), ("other", 1..41, 500)] {
        for object in objects {
            let mean = f64::from(dim * if object > 30 { 9 } else { 1 }) + f64::from(object) / 40.0;
            log += &format!("0,{class},{object},50,{mean}\n");
        }
    }
    fs::write(folder.path().join("o.csv"), log).unwrap();
    let values = "--value size=area/objects --value covered=area";
    let table = summarize(folder.path(), &format!("o.csv --positive mean {values}"));
    assert_eq!(table.decimals("positive_percent"), [25.0, 50.0, 25.0]);
    let levels = table.decimals("positive_level");
    assert!(levels[0] == levels[1] && levels[0] < 90.0 && levels[2] > 501.0, "{levels:?}");
    assert_eq!(table.header[2..6], ["size_mean", "size_sd", "covered_sum", "covered_mean"]);
}

#[test]
fn a_dose_plate_gives_its_z_prime() {
    let folder = assay("dose.toml");
    for (well, cells) in [("A1", 6), ("B1", 5), ("A2", 3), ("B2", 4), ("A3", 1), ("B3", 0)] {
        write_nuclei(folder.path().join(format!("in/{well}_s1.pgm")), cells);
    }
    let map =
        "condition,1,2,3\nA,DMSO,drug,killed\nB,DMSO,drug,killed\n\ndose,1,2,3\nA,0,5,\nB,0,5,\n";
    fs::write(folder.path().join("map.csv"), map).unwrap();
    count(folder.path(), "dose.toml");
    let options = "--by condition,dose --value nuclei=objects/frames --controls DMSO,killed";
    let doses = summarize(folder.path(), &format!("c.csv --plate-map map.csv {options}"));
    assert_eq!(
        (doses.text("dose"), doses.decimals("nuclei_mean")),
        (vec!["0", "5", ""], vec![5.5, 3.5, 0.5])
    );
    // 1 - 3 * (0.7071 + 0.7071) / 5
    assert_eq!(doses.text("nuclei_z_prime"), ["0.151472"; 3]);
}

#[test]
fn a_counting_chamber_gives_cells_in_a_millilitre() {
    let folder = assay("chamber.toml");
    [4, 6]
        .into_iter()
        .for_each(|cells| write_nuclei(folder.path().join(format!("in/{cells}.pgm")), cells));
    let (counts, _) = count(folder.path(), "chamber.toml");
    // A field is 195 by 130 µm, and so holds 2.535 nl, of which half is sample.
    assert_eq!(counts.text("objects_per_mm2"), ["157.790927", "236.686391"]);
    let mean = summarize(folder.path(), "c.csv").decimals("objects_per_ml_mean")[0];
    assert_eq!(mean.round(), (5.0 / 2.535e-6 * 2.0_f64).round());
    let half = run(folder.path(), "in --pixel-size 10 --roi 0,0,100,50").exits(0).log();
    assert_eq!(half.decimals("objects_per_mm2"), [4.0, 4.0]);
    run(folder.path(), "in --chamber-depth 100").exits(2).says("give --pixel-size");
    run(folder.path(), "in --pixel-size 1 --dilution 2").exits(2).says("only with --chamber-depth");
}

#[test]
fn other_channels_give_their_maximum_sum_median_and_ring() {
    let folder = tempdir().unwrap();
    // Two squares of 2x2 with one column between them. Green is the column, and 100 more in the top row.
    let pixel = |x: u32, y: u32| {
        let is_object = [1, 2, 4, 5].contains(&x) && y < 2;
        image::Rgb([200 * u8::from(is_object), x as u8 + 100 * u8::from(y == 0), 0])
    };
    image::RgbImage::from_fn(8, 5, pixel).save(folder.path().join("a.png")).unwrap();
    let (_, objects) =
        run_everywhere(folder.path(), "a.png --channel r --threshold 100 --measure g --ring 2");
    assert_eq!(objects.header[20..], ["mean_g", "max_g", "sum_g", "median_g", "ring_mean_g"]);
    // The ring has columns 0 and 3 of the top three rows, and 1 and 2 of the third and fourth.
    assert_eq!(objects.rows[0][20..], ["51.500000", "102", "206", "51.5", "21.500000"]);
    run(folder.path(), "a.png --ring 2").exits(2).says("--ring needs --measure");
}

#[test]
fn objects_may_lie_in_a_part_of_a_class() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), SIZE, |x, y| match cell_at((x, y), 2, 3) {
        Some(_) => 250,
        None => 100 * u8::from(in_disc((x, y), centre(0), 15) || in_disc((x, y), centre(1), 8)),
    });
    let pipeline = |spots: &str| {
        let cells =
            "[class.cells]\nthreshold = 50\n[class.large]\nparent = 'cells'\nwhere = 'area > 400'";
        fs::write(
            folder.path().join("p.toml"),
            format!("{cells}\n[class.spots]\nthreshold = 200\n{spots}"),
        )
        .unwrap();
        "a.pgm -p p.toml"
    };
    let (counts, objects) = run_everywhere(folder.path(), pipeline("inside = 'large'"));
    assert_eq!(
        (counts.numbers("objects_spots"), objects.text("count_spots")),
        (vec![1], vec!["", "", "1", ""])
    );
    let (_, objects) = run_everywhere(folder.path(), pipeline("inside = 'cells'"));
    assert_eq!(objects.text("count_spots"), ["1", "1", "1", "", ""]);
    assert_eq!(
        run(folder.path(), pipeline("inside = 'large'")).exits(0).log().numbers("objects_spots"),
        [1]
    );
    run(folder.path(), pipeline("inside = 'nuclei'"))
        .exits(2)
        .says("`nuclei` is no class above it");
}

#[test]
fn touching_balls_are_split_by_the_real_spacing() {
    let folder = tempdir().unwrap();
    let balls = [(14.0, 14.0, 12.0), (29.0, 14.0, 12.0), (14.0, 14.0, 27.0)];
    for (name, spacing) in [("cubes", 1), ("slabs", 3)] {
        let pages = (0..39 / spacing).map(|z| {
            let is_set = move |at: u32| {
                balls.iter().any(|(x, y, own)| {
                    (f64::from(at % 44) - x)
                        .hypot(f64::from(at / 44) - y)
                        .hypot(f64::from(z * spacing) - own)
                        <= 9.0
                })
            };
            Vec::from_iter((0..44 * 28).map(|at| 200 * u8::from(is_set(at))))
        });
        let path = folder.path().join(format!("{name}.tif"));
        let mut file = tiff::encoder::TiffEncoder::new(fs::File::create(path).unwrap()).unwrap();
        let description = format!(
            "ImageJ=1.54\nimages={0}\nslices={0}\nunit=micron\nspacing={spacing}\n",
            39 / spacing
        );
        for page in pages {
            let mut image = file.new_image::<tiff::encoder::colortype::Gray8>(44, 28).unwrap();
            image.encoder().write_tag(tiff::tags::Tag::ImageDescription, &*description).unwrap();
            image.write_data(&page).unwrap();
        }
        let job = format!("{name}.tif --volume --threshold 100 --open none --pixel-size 1");
        assert_eq!(run(folder.path(), &job).exits(0).log().numbers("objects"), [1]);
        let (counts, objects) = run_everywhere(folder.path(), &format!("{job} --split"));
        assert_eq!(objects.numbers("area").iter().sum::<u64>(), counts.numbers("pixels")[0]);
        let mut places =
            Vec::from_iter(objects.decimals("x").into_iter().zip(objects.decimals("z_um")));
        places.sort_by_key(|&(x, z)| (x / 10.0) as u64 + 10 * (z / 10.0) as u64);
        assert_eq!(places.len(), 3, "{name}");
        for ((x, z), (own_x, _, own_z)) in places.into_iter().zip(balls) {
            assert!((x - own_x).hypot(z - own_z) < 1.0, "{name}: {x}, {z}");
        }
    }
}
