//! The ways in which TIFF stores a page, and a list of pages.

use crate::tiff_file::*;
use crate::{HEIGHT, WIDTH, assert_has, count, folder, info, lit, outcome, stills, write};

fn row(samples: u32, bits: u32, format: u32, bytes: impl Into<Vec<u8>>) -> Page {
    Page::of([bytes.into()]).sized(samples, 1).with(BITS, bits).with(SAMPLE_FORMAT, format)
}

#[test]
fn values_count_as_stored() {
    let floats = [-2.5f32, f32::NAN, 7.25].map(f32::to_be_bytes);
    let pages = [
        (row(2, 8, 1, [3, 250]).with(PHOTOMETRIC, 0), "3 to 250"),
        (row(2, 8, 1, [3, 250]).with(PHOTOMETRIC, 3), "3 to 250"),
        (row(2, 4, 1, [0x2e]), "2 to 14"),
        (row(2, 12, 1, [0x12, 0x3f, 0xfe]), "291 to 4094"),
        (row(2, 16, 2, [0xff, 0xfe, 0x01, 0x00]), "-2 to 256"),
        (row(1, 32, 1, [0xff, 0, 0, 1]), "4278190081 to 4278190081"),
        (row(2, 16, 3, [0xc1, 0x00, 0x7b, 0xff]), "-2.5 to 65504"),
        (row(3, 32, 3, floats.as_flattened()), "-2.5 to 7.25"),
        (
            row(2, 16, 1, deflate(&[1, 0, 0, 5])).with(COMPRESSION, 8).with(PREDICTOR, 2),
            "256 to 261",
        ),
        (row(3, 8, 1, [0xff, 4, 0, 9]).with(COMPRESSION, 32_773), "4 to 9"),
        (Page::of([stills::jpeg()]).sized(16, 8).with(COMPRESSION, 7), "128 to 192"),
    ];
    let folder = folder();
    for (page, range) in pages {
        write(
            &folder,
            "a.tif",
            Writer { is_big_endian: true, ..Writer::default() }.write(&[page]).0,
        );
        assert_has(&info(folder.path(), "a.tif"), &[&format!("value range: {range}")]);
    }
}

#[test]
fn one_bit_pages_say_which_threshold_counts_them() {
    let folder = folder();
    write(&folder, "a.tif", tiff(&[row(8, 1, 1, [0b0111_0000])]));
    let run = count(&folder, "a.tif --threshold auto").exits(0).says("--threshold 0");
    assert_eq!([outcome(&run), outcome(&count(&folder, "a.tif --threshold 0"))], ["0", "3"]);
}

#[test]
fn doubles_are_counted_unless_no_float_holds_them() {
    let folder = folder();
    let doubles = |values: [f64; 3]| tiff(&[row(3, 64, 3, values.map(f64::to_le_bytes).concat())]);
    write(&folder, "a.tif", doubles([0.25, f64::NAN, 0.75]));
    write(&folder, "b.tif", doubles([0.25, 1e300, 0.75]));
    assert_eq!(outcome(&count(&folder, "a.tif --threshold 0.5")), "1");
    count(&folder, "b.tif").exits(3).says("it holds 1e300, which no 32-bit float can hold");
}

#[test]
fn what_cannot_be_counted_is_refused_by_name() {
    let folder = folder();
    write(&folder, "1.tif", tiff(&[row(1, 64, 6, [0; 8])]));
    write(&folder, "2.tif", tiff(&[Page::lit(1).with(COMPRESSION, 34_712)]));
    write(
        &folder,
        "3.tif",
        tiff(&[Page::of([vec![0; 800]]).with(SAMPLES, 4).with(PHOTOMETRIC, 5)]),
    );
    write(&folder, "4.tif", tiff(&[Page::lit(1).with(34_412, 1)]));
    count(&folder, ".").exits(3).says("64-bit complex").says("JPEG 2000").says("CMYK").says("LSM");
}

/// Tiles of 16x16 that reach over the edge, where they are bright.
pub fn tiled(count: usize, compression: u32, pack: fn(&[u8]) -> Vec<u8>) -> Page {
    let pixels = lit(count);
    let tile = |left: usize| {
        let places = (0..256).map(|at| (left + at % 16, at / 16));
        let value = |(x, y)| if x < WIDTH && y < HEIGHT { pixels[y * WIDTH + x] } else { 255 };
        pack(&places.map(value).collect::<Vec<_>>())
    };
    let page = Page::of([tile(0), tile(16)]).with(COMPRESSION, compression);
    page.with(TILE_WIDTH, 16).with(TILE_HEIGHT, 16)
}

#[test]
fn strips_and_tiles_are_put_in_their_places() {
    let strips = |pack: fn(&[u8]) -> Vec<u8>| {
        Page::of(lit(78).chunks(3 * WIDTH).map(pack)).with(ROWS_PER_STRIP, 3)
    };
    let pages = [
        strips(<[u8]>::to_vec),
        strips(lzw).with(COMPRESSION, 5),
        strips(deflate).with(COMPRESSION, 8),
        tiled(78, 1, <[u8]>::to_vec),
        tiled(78, 5, lzw),
        tiled(78, 8, deflate),
    ];
    let folder = folder();
    write(&folder, "a.tif", tiff(&pages));
    assert_eq!(outcome(&count(&folder, "a.tif").exits(0)), "78 78 78 78 78 78");
    assert_eq!(outcome(&count(&folder, "a.tif --roi 15,3,5,7").exits(0)), "3 3 3 3 3 3");
}

#[test]
fn the_samples_of_a_grey_page_are_channels() {
    let interleaved = lit(3).into_iter().zip(lit(5)).flat_map(<[u8; 2]>::from).collect();
    let pages = [Page::of([interleaved]), Page::of([lit(4), lit(6)]).with(PLANAR, 2)];
    let folder = folder();
    write(&folder, "a.tif", tiff(&pages.map(|page| page.with(SAMPLES, 2))));
    assert_eq!(outcome(&count(&folder, "a.tif").exits(0).says("the first is read")), "3 4");
    assert_eq!(outcome(&count(&folder, "a.tif --channel 2").exits(0)), "5 6");
}

#[test]
fn damaged_deflate_data_is_never_counted() {
    let pixels: Vec<_> = (0..WIDTH * HEIGHT).map(|at| (at * at % 7 * 40) as u8).collect();
    let right = pixels.iter().filter(|&&value| value > 100).count().to_string();
    let packed = deflate(&pixels);
    let flipped = (0..8 * packed.len()).map(|bit| {
        let mut bytes = packed.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        Page::of([bytes]).with(COMPRESSION, 8)
    });
    let folder = folder();
    write(&folder, "a.tif", tiff(&flipped.collect::<Vec<_>>()));
    let rows = outcome(&count(&folder, "a.tif").exits(3));
    assert!(rows.split(' ').all(|row| row == "bad" || row == right), "{rows}");
}

#[test]
fn thumbnails_are_no_frames_and_a_damaged_page_is_one_bad_row() {
    let thumbnail = Page::of([vec![200]]).sized(1, 1).with(254, 1);
    let folder = folder();
    write(
        &folder,
        "a.tif",
        tiff(&[thumbnail, Page::lit(2), Page::lit(3).with(BITS, 0), Page::lit(4)]),
    );
    let run = count(&folder, "a.tif").exits(3).says("thumbnails");
    assert_eq!(outcome(&run), "2 bad 4");
    assert_eq!(run.log().text("source"), ["a.tif#1", "a.tif#2", "a.tif#3"]);
}

#[test]
fn a_stack_that_is_cut_anywhere_gives_its_whole_frames_and_one_bad_row() {
    let imagej = stack("ImageJ=1\nimages=3\nslices=3", 1..4);
    let files = [
        tiff(&stack("", 1..4)),
        tiff(&imagej),
        Writer { has_directories_last: true, ..Writer::default() }.write(&imagej).0,
    ];
    for file in files {
        let folder = folder();
        (0..file.len()).for_each(|len| write(&folder, format!("{len}.tif"), &file[..len]));
        let rows = outcome(&count(&folder, ".").exits(3)) + " ";
        let mut endings = rows.replace("1 2 3 ", "whole|").replace("bad ", "bad|");
        endings.pop();
        let mut endings: Vec<_> = endings.split('|').collect();
        assert_eq!(endings.len(), file.len());
        endings.dedup();
        assert_eq!(endings, ["bad", "1 bad", "1 2 bad", "whole"][..endings.len().max(3)]);
    }
}

/// A 16-bit colour page that is large enough for several threads, in big-endian parts of this size.
fn large(compression: u32, predictor: u32, [across, down]: [usize; 2]) -> (Page, Vec<Vec<u8>>) {
    let (width, height) = (300, 250);
    let value = |x: usize, y: usize, channel: usize| ((x + 7 * channel) * (y + 3) * 19) as u16;
    let is_tiled = across < width;
    let part = |(left, top): (usize, usize)| {
        let rows = top..if is_tiled { top + down } else { height.min(top + down) };
        let places = rows.flat_map(|y| (0..3 * across).map(move |at| (left + at / 3, y, at % 3)));
        let bytes = places.flat_map(|(x, y, channel)| {
            let before = if predictor == 2 && x > left { value(x - 1, y, channel) } else { 0 };
            value(x, y, channel).wrapping_sub(before).to_be_bytes()
        });
        let bytes: Vec<_> = bytes.collect();
        match compression {
            5 => lzw(&bytes),
            8 => deflate(&bytes),
            _ => bytes,
        }
    };
    let tops = (0..height).step_by(down);
    let corners = tops.flat_map(|top| (0..width).step_by(across).map(move |left| (left, top)));
    let page = Page::of([]).sized(width as u32, height as u32).with(BITS, 16).with(SAMPLES, 3);
    let page = page.with(PHOTOMETRIC, 2).with(COMPRESSION, compression).with(PREDICTOR, predictor);
    let page = match is_tiled {
        true => page.with(TILE_WIDTH, across as u32).with(TILE_HEIGHT, down as u32),
        false => page.with(ROWS_PER_STRIP, down as u32),
    };
    (page, corners.map(part).collect())
}

#[test]
fn a_lone_page_reads_the_same_on_any_number_of_threads() {
    let folder = folder();
    let read = |(page, chunks): (Page, Vec<Vec<u8>>), threads: usize| {
        let writer = Writer { is_big_endian: true, ..Writer::default() };
        write(&folder, "a.tif", writer.write(&[page.holding(chunks)]).0);
        let options = "--threshold 30000 --channel g --measure r,b --objects-csv o.csv --overwrite";
        let run = count(&folder, &format!("a.tif {options} --threads {threads}"));
        let objects = std::fs::read_to_string(folder.path().join("o.csv")).unwrap();
        (run.log().text("problem").concat(), objects)
    };
    let plain = read(large(1, 1, [300, 250]), 1);
    assert!(plain.0.is_empty() && plain.1.lines().count() > 1, "{plain:?}");
    for (compression, predictor) in [(5, 2), (8, 1), (8, 2)] {
        for size in [[300, 7], [64, 48]] {
            let mut page = large(compression, predictor, size);
            assert!([1, 4].iter().all(|&threads| read(page.clone(), threads) == plain));
            page.1[1].truncate(200);
            page.1.last_mut().unwrap()[..20].fill(0xff);
            let damaged = read(page.clone(), 1);
            assert!(damaged.0.contains("damaged"), "{damaged:?}");
            assert_eq!(read(page, 4), damaged);
        }
    }
}

#[test]
fn a_last_deflate_strip_may_be_padded_to_the_others_but_no_further() {
    let strips = |rows: usize| {
        let pixels = [lit(150), vec![255; (rows - HEIGHT) * WIDTH]].concat();
        let (first, last) = pixels.split_at(6 * WIDTH);
        Page::of([first, last].map(deflate)).with(ROWS_PER_STRIP, 6).with(COMPRESSION, 8)
    };
    let folder = folder();
    write(&folder, "a.tif", tiff(&[strips(12), strips(13)]));
    assert_eq!(outcome(&count(&folder, "a.tif").exits(3).says("more pixels")), "150 bad");
}
