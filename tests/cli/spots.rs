//! `--model spots`.

use std::fs;

use tempfile::tempdir;
use tiff::encoder::{TiffEncoder, colortype};

use crate::common::{Table, in_disc, normal, run, run_everywhere, write_gray, write_gray16};

const SIZE: (usize, usize) = (128, 96);

/// A Gaussian of height 1 at a pixel.
pub fn spot([x, y]: [f64; 2], sigma: f64, (column, row): (usize, usize)) -> f64 {
    (-((column as f64 - x).powi(2) + (row as f64 - y).powi(2)) / (2.0 * sigma * sigma)).exp()
}

/// A glowing cell, in noise of 10.
fn ground(at: (usize, usize), rng: &mut fastrand::Rng) -> f64 {
    200.0 + 300.0 * f64::from(in_disc(at, (40, 48), 38)) + 10.0 * normal(rng)
}

#[track_caller]
fn check_places(objects: &Table, places: &[[f64; 2]]) {
    let found = Vec::from_iter(objects.decimals("x").into_iter().zip(objects.decimals("y")));
    assert_eq!(found.len(), places.len(), "{found:?}");
    for [x, y] in places {
        assert!(found.iter().any(|at| (at.0 - x).hypot(at.1 - y) < 1.2), "{x}, {y}: {found:?}");
    }
}

#[test]
fn spots_of_all_sizes_are_found_and_hot_pixels_are_not() {
    let (folder, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    // Each has a place, a sigma and a height. The last four are two pairs that touch.
    let spots = [
        ([20.3, 30.0], 0.9, 200.0),
        ([45.0, 25.6], 1.5, 90.0),
        ([60.5, 50.5], 3.2, 300.0),
        ([100.0, 20.0], 1.5, 900.0),
        ([110.2, 60.0], 2.2, 100.0),
        ([25.0, 60.0], 1.5, 250.0),
        ([29.0, 61.5], 1.5, 200.0),
        ([92.0, 80.0], 1.1, 300.0),
        ([92.5, 83.5], 1.1, 300.0),
    ];
    let light = Vec::from_iter((0..SIZE.0 * SIZE.1).map(|at| {
        let (pixel, hot) = ((at % SIZE.0, at / SIZE.0), 900.0 * f64::from(at % 997 == 500));
        let own = spots.iter().map(|&(place, sigma, height)| height * spot(place, sigma, pixel));
        ground(pixel, &mut rng) + own.sum::<f64>() + hot
    }));
    write_gray16(folder.path().join("16.pgm"), SIZE, |x, y| (30.0 * light[y * SIZE.0 + x]) as u16);
    write_gray(folder.path().join("8.pgm"), SIZE, |x, y| (light[y * SIZE.0 + x] / 6.0) as u8);
    for name in ["16.pgm", "8.pgm"] {
        let (counts, objects) = run_everywhere(folder.path(), &format!("{name} --model spots"));
        check_places(&objects, &spots.map(|it| it.0));
        assert_eq!((counts.text("diameter"), counts.text("doubt")), (vec!["5"], vec![""]));
        assert!(objects.decimals("confidence").iter().all(|it| *it > 0.7));
    }
}

#[test]
fn a_field_without_spots_counts_none() {
    let (folder, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(2));
    write_gray16(folder.path().join("cell.pgm"), SIZE, |x, y| ground((x, y), &mut rng) as u16);
    write_gray16(folder.path().join("hot.pgm"), SIZE, |_, _| {
        (100.0 + 3.0 * normal(&mut rng)) as u16 + 4000 * u16::from(rng.u32(..500) == 0)
    });
    write_gray(folder.path().join("black.pgm"), SIZE, |_, _| 0);
    let counts = run(folder.path(), "cell.pgm hot.pgm black.pgm --model Spots").exits(0).log();
    assert_eq!((counts.numbers("objects"), counts.text("doubt")), (vec![0; 3], vec![""; 3]));
}

#[test]
fn a_spot_counts_once_in_a_stack() {
    let (folder, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(3));
    // The first two lie one above the other. The planes are three pixels apart.
    let spots =
        [([30.0, 30.0], 2.0), ([30.0, 30.0], 9.0), ([50.4, 60.0], 5.5), ([100.0, 40.0], 3.2)];
    let mut file =
        TiffEncoder::new(fs::File::create(folder.path().join("a.tif")).unwrap()).unwrap();
    for z in 0..12 {
        let plane = Vec::from_iter((0..SIZE.0 * SIZE.1).map(|at| {
            let pixel = (at % SIZE.0, at / SIZE.0);
            let own = spots.map(|(at, own)| spot(at, 1.3, pixel) * spot([own, 0.0], 1.2, (z, 0)));
            (ground(pixel, &mut rng) + 150.0 * own.iter().sum::<f64>()) as u16
        }));
        let mut page = file.new_image::<colortype::Gray16>(SIZE.0 as u32, SIZE.1 as u32).unwrap();
        let description = "ImageJ=1.54\nimages=12\nslices=12\nunit=micron\nspacing=0.3\n";
        page.encoder().write_tag(tiff::tags::Tag::ImageDescription, description).unwrap();
        page.write_data(&plane).unwrap();
    }
    let (_, objects) = run_everywhere(folder.path(), "a.tif --model spots --pixel-size 0.1");
    check_places(&objects, &spots.map(|it| it.0));
    let planes = objects.decimals("z");
    assert!(spots.iter().all(|it| planes.iter().any(|z| (z - it.1).abs() < 0.6)), "{planes:?}");
}

#[test]
fn spots_need_their_channel_and_keep_their_own_diameter() {
    let folder = tempdir().unwrap();
    let green = |x: u32, y: u32| 200.0 * spot([20.0, 20.0], 1.5, (x as usize, y as usize));
    let picture = image::RgbImage::from_fn(48, 48, |x, y| image::Rgb([0, green(x, y) as u8, 0]));
    picture.save(folder.path().join("a.png")).unwrap();
    run(folder.path(), "a.png --model spots").exits(2).says("--model spots needs --channel");
    for name in ["b_w1.pgm", "b_w2.pgm"] {
        write_gray(folder.path().join(name), SIZE, |_, _| 0);
    }
    let joined = "b_w1.pgm b_w2.pgm --channel-files one=_w1,two=_w2 --model spots";
    run(folder.path(), joined).exits(2).says("--model spots needs --channel");

    let classes = "[class.nuclei]\nchannel = 'b'\n[class.foci]\nchannel = 'g'\nmodel = 'spots'";
    for (top, more) in [("diameter = 30", ""), ("", "--diameter 30")] {
        fs::write(folder.path().join("p.toml"), format!("{top}\n{classes}")).unwrap();
        let log = run(folder.path(), &format!("a.png -p p.toml {more}")).exits(0).log();
        let found =
            ["diameter_nuclei", "diameter_foci", "objects_foci"].map(|it| log.numbers(it)[0]);
        assert_eq!(found, [30, 5, 1], "{top}{more}");
    }
}

#[test]
fn a_run_with_spots_is_repeated_with_the_same_model_only() {
    let folder = tempdir().unwrap();
    write_gray(folder.path().join("a.pgm"), SIZE, |x, y| {
        (200.0 * spot([9.0, 9.0], 1.5, (x, y))) as u8
    });
    run(folder.path(), "a.pgm --model spots --csv c.csv").exits(0);
    assert_eq!(run(folder.path(), "-p c.run.toml").exits(0).log().numbers("objects"), [1]);
    let text = fs::read_to_string(folder.path().join("c.run.toml")).unwrap();
    fs::write(folder.path().join("p.toml"), text.replace("\"spots\"", "\"nuclei\"")).unwrap();
    run(folder.path(), "-p p.toml").exits(2).says("the built-in model is not the one");
}
