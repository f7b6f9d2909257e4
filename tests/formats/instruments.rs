//! Files that microscopes wrote. Their right answers come from each format's Python reader.

use crate::cases::{beside_corpus, check_cases};
use crate::{assert_has, common, info};

#[test]
fn every_case_gives_its_pixels() {
    let Some(folder) = beside_corpus("instruments") else { return };
    check_cases(&folder, |_| true);
}

#[test]
fn they_give_their_channels_and_calibration() {
    let Some(folder) = beside_corpus("instruments") else { return };
    for (file, wanted) in [
        (
            "nd2/example-multichannel.nd2",
            "channels: 4: 1 (Mono), 2 (DAPI), 3 (FITC BP), 4 (TRITC BP)",
        ),
        ("nd2/example-zstack.nd2", "pixel size: 0.32339033 x 0.32339033 µm, planes 6 µm apart"),
        ("czi/xyz__multiple_images.czi", "frames: 4 (2 series x 1 t x 2 z)"),
        ("lif/PR2729_frameOrderCombinedScanTypes.lif", "frames: 24 (4 series x 2 t x 3 z)"),
        ("ome-zarr/cardiomyocyte_v04.zarr", "channels: 3: 1 (DAPI), 2 (nanog), 3 (Lamin B1)"),
        ("ndtiff/ndtiffv2.0_test", "channels: 2: 1 (DAPI), 2 (FITC)"),
        ("ndtiff/ndtiff3.2_monochrome", "pixel size: 1 x 1 µm, planes 0.4 µm apart"),
        ("ome-zarr/cardiomyocyte_v04.zarr/3", "pixel size: 2.6 x 2.6 µm"),
    ] {
        assert_has(&info(&folder, file), &[wanted]);
    }
}

#[test]
fn planes_have_their_own_times() {
    let Some(folder) = beside_corpus("instruments") else { return };
    let times = |file: &str| {
        common::run(&folder, &format!("{file} --backend cpu")).exits(0).log().decimals("time_s")
    };
    assert_eq!(times("nd2/example-timelapse.nd2")[..3], [0.0, 0.50016, 1.00032]);
    assert_eq!(times("lif/PR2729_frameOrderCombinedScanTypes.lif")[2..5], [0.001, 8.271, 8.272]);
}

#[test]
fn the_line_scan_is_refused_by_name() {
    let Some(folder) = beside_corpus("instruments") else { return };
    common::run(&folder, "czi/xt-scan-lsm980.czi --backend cpu").exits(3).says("a line scan");
}
