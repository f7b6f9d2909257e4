//! Label images as Python's tools save them.

use crate::tiff_file::{BITS, COMPRESSION, PREDICTOR, Page, SAMPLE_FORMAT, deflate, lzw, tiff};
use crate::{common, folder, pgm, write};

#[test]
fn labels_may_be_integers_of_64_bits() {
    let folder = folder();
    write(&folder, "a.pgm", pgm(9));
    let bytes = |values: &[i64]| Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes()));
    let labels = |page: Page, format| {
        write(&folder, "labels.tif", tiff(&[page.with(BITS, 64).with(SAMPLE_FORMAT, format)]));
        common::run(folder.path(), "a.pgm --labels labels.tif --objects-csv o.csv --overwrite")
    };
    let (mut values, mut differences) = ([0; 200], [0; 200]);
    values[..3].copy_from_slice(&[4_000_000_000, 4_000_000_000, 7]);
    differences[..4].copy_from_slice(&[4_000_000_000, 0, -3_999_999_993, -7]);
    for (page, format) in [
        (Page::of([bytes(&values)]), 2),
        (Page::of([lzw(&bytes(&values))]).with(COMPRESSION, 5), 1),
        (Page::of([deflate(&bytes(&differences))]).with(COMPRESSION, 8).with(PREDICTOR, 2), 2),
    ] {
        labels(page, format).exits(0);
        let objects = common::Table::read(folder.path().join("o.csv"));
        assert_eq!(objects.numbers("label"), [4_000_000_000, 7]);
        assert_eq!(objects.numbers("area"), [2, 1]);
    }
    values[0] = 1 << 32;
    labels(Page::of([bytes(&values)]), 2).exits(3).says("it holds 4294967296");
}
