//! Whole experiments: classes, their subsets, and regions.

use std::fs;
use std::path::Path;

use crate::common::{in_disc, normal, run, run_everywhere, write_gray, write_gray16};
use crate::demo::beads;

pub fn copy_pipeline(name: &str, folder: &Path) {
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("pipelines").join(name), folder.join(name))
        .unwrap();
}

#[test]
fn the_viability_pipeline_counts_the_live_and_the_dead_of_each_well() {
    let folder = tempfile::tempdir().unwrap();
    copy_pipeline("viability.toml", folder.path());
    fs::create_dir_all(folder.path().join("plate/day1")).unwrap();
    let mut rng = fastrand::Rng::with_seed(2);
    let wells = [("A01", 12, 0), ("A02", 9, 4), ("B01", 0, 0), ("B02", 7, 7)];
    for (well, cells, dead) in wells {
        for (channel, glowing, glow) in [(1, cells, 1500.0), (2, dead, 2000.0)] {
            write_gray16(
                folder.path().join(format!("plate/day1/{well}_s1_w{channel}.pgm")),
                (210, 130),
                |x, y| {
                    // In pairs that touch.
                    let centre =
                        |cell: usize| (25 + cell % 4 / 2 * 100 + cell % 2 * 19, 25 + cell / 4 * 40);
                    let is_cell = (0..glowing).any(|cell| in_disc((x, y), centre(cell), 10));
                    (300.0 + x as f64 + 10.0 * normal(&mut rng) + if is_cell { glow } else { 0.0 })
                        as u16
                },
            );
        }
    }
    let (log, objects) = run_everywhere(folder.path(), "-p viability.toml plate");
    assert_eq!((log.text("well"), log.text("site")), (wells.map(|it| it.0).to_vec(), vec!["1"; 4]));
    assert_eq!(log.numbers("objects_nuclei"), [12, 9, 0, 7]);
    assert_eq!(log.numbers("objects_dead"), [0, 4, 0, 7]);
    assert_eq!(log.numbers("objects_live"), [12, 5, 0, 0]);
    assert_eq!(log.text("objects"), log.text("objects_nuclei"));
    assert_eq!(log.numbers("pixels_dead")[3], log.numbers("pixels_nuclei")[3]);
    for (class, mean) in objects.text("class").into_iter().zip(objects.decimals("mean_pi")) {
        assert!(class == "nuclei" || (class == "dead") == (mean > 2000.0), "{class} {mean}");
    }

    run(folder.path(), "-p viability.toml plate --csv a.csv").exits(0);
    let again = run(folder.path(), "-p a.run.toml").exits(0).log();
    assert_eq!(again.text("objects_dead"), log.text("objects_dead"));
}

const TWO_COLOURS: &str = "source = 'demo'\nframes = '7..10'\nthreshold = 100\n\
    [class.green]\nchannel = 'g'\n[class.red]\nrule = 'r > 100 && g < 100'\n\
    [class.large]\nparent = 'green'\nwhere = 'area > 400'\n";

#[test]
fn each_class_has_its_own_rule_and_columns() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.toml"), TWO_COLOURS).unwrap();
    let (log, _) = run_everywhere(folder.path(), "-p p.toml --save o");
    let (filtered, _) = run_everywhere(folder.path(), "-p p.toml --min-size 300");
    for (class, red, least) in [("green", false, 0), ("red", true, 0), ("large", false, 401)] {
        let areas = |least: u64| {
            (7..10)
                .map(move |frame| beads(frame, red).into_iter().filter(move |&area| area >= least))
        };
        assert_eq!(
            log.numbers(&format!("pixels_{class}")),
            Vec::from_iter(areas(least).map(Iterator::sum::<u64>))
        );
        assert_eq!(
            log.numbers(&format!("objects_{class}")),
            Vec::from_iter(areas(least).map(|all| all.count() as u64))
        );
        let large = areas(least.max(300)).map(|all| all.count() as u64);
        assert_eq!(filtered.numbers(&format!("objects_{class}")), Vec::from_iter(large));
    }
    assert!(folder.path().join("o/mask_red_000009.png").exists());
}

#[test]
fn regions_that_tile_the_frame_add_up_to_the_whole() {
    let folder = tempfile::tempdir().unwrap();
    let mut rects = String::new();
    for index in 0..384 {
        let (x, y) = (index % 24 * 27, index / 24 * 30);
        rects += &format!("[region.R{index}]\nrect = [{x}, {y}, 27, 30]\n");
    }
    let triangles = "[region.upper]\npolygon = [[0, 0], [640, 0], [640, 480]]\n\
                     [region.lower]\npolygon = [[640, 480], [0, 480], [0, 0]]\n";
    write_gray(folder.path().join("labels.pgm"), (640, 480), |x, y| {
        (1 + 3 * ((x / 70 + y / 50) % 5)) as u8
    });
    for (options, tables, count) in
        [("", &*rects, 384), ("--roi 99,50,333,300", triangles, 2), ("--regions labels.pgm", "", 5)]
    {
        fs::write(folder.path().join("p.toml"), format!("{TWO_COLOURS}{tables}")).unwrap();
        let (log, _) = run_everywhere(folder.path(), &format!("-p p.toml {options}"));
        for whole in [
            "pixels_green",
            "objects_green",
            "pixels_red",
            "objects_red",
            "pixels_large",
            "objects_large",
        ] {
            let parts: Vec<_> =
                log.header.iter().filter(|name| name.starts_with(&format!("{whole}_"))).collect();
            let sums =
                (0..3).map(|row| parts.iter().map(|part| log.numbers(part)[row]).sum::<u64>());
            assert_eq!(
                (parts.len(), Vec::from_iter(sums)),
                (count, log.numbers(whole)),
                "{whole} {options}"
            );
        }
    }
}

#[test]
fn an_object_belongs_where_its_centroid_is_and_its_pixels_where_they_are() {
    let folder = tempfile::tempdir().unwrap();
    copy_pipeline("wells.toml", folder.path());
    // One in A1, two in B3, and one whose centre is just outside A2.
    let colonies = [(110, 125), (500, 340), (560, 370), (320, 227)];
    let is_set = |at| colonies.iter().any(|&centre| in_disc(at, centre, 6));
    write_gray(folder.path().join("a.pgm"), (640, 480), |x, y| 10 + 200 * u8::from(is_set((x, y))));
    let (log, objects) = run_everywhere(folder.path(), "-p wells.toml a.pgm --open none");
    let of_wells = |column: &str| {
        ["A1", "A2", "A3", "B1", "B2", "B3"].map(|well| log.numbers(&format!("{column}_{well}"))[0])
    };
    let overlap = (0..640 * 480)
        .map(|at| (at % 640, at / 640))
        .filter(|&at| is_set(at) && in_disc(at, (320, 125), 100));
    assert_eq!(of_wells("objects"), [1, 0, 0, 0, 0, 2]);
    assert_eq!(of_wells("pixels"), [113, overlap.count() as u64, 0, 0, 0, 226]);
    assert_eq!(objects.text("region"), ["A1", "", "B3", "B3"]);
    let pixels_only =
        run(folder.path(), "-p wells.toml a.pgm --open none --no-objects").exits(0).log();
    assert_eq!(
        (pixels_only.text("pixels_B3"), pixels_only.text("objects_B3")),
        (vec!["226"], vec![""])
    );
}

#[test]
fn faulty_classes_and_regions_are_refused_with_their_names() {
    let folder = tempfile::tempdir().unwrap();
    for (tables, words) in [
        ("[class.a_b]", "letters and digits"),
        ("[class.a]\nroi = '1,1,2,2'", "unknown key `roi`"),
        ("[class.a]\nchannel = 'dapi'", "class a: "),
        ("[class.a]\nparent = 'b'\nwhere = 'area > 1'", "no class above it"),
        ("[class.a]\n[class.b]\nparent = 'a'", "go together"),
        ("[class.a]\n[class.b]\nparent = 'a'\nwhere = 'aera > 1'", "`area`"),
        ("[class.a]\n[class.b]\nparent = 'a'\nwhere = 'area_um2 > 1'", "--pixel-size"),
        (
            "[class.a]\n[class.b]\nparent = 'a'\nwhere = 'area > 1'\nsplit = true",
            "takes only `where`",
        ),
        ("[region.A]\ncircle = [1, 2]", "circle = [x, y, radius]"),
        ("[region.A]\nrect = [700, 0, 5, 5]", "region A holds no pixel"),
    ] {
        fs::write(folder.path().join("p.toml"), tables).unwrap();
        run(folder.path(), "-p p.toml demo").exits(2).says(words);
    }
}
