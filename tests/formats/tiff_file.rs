//! Builds TIFF files tag by tag, also ones that no library would write.

use std::collections::BTreeMap;

use crate::{HEIGHT, WIDTH, lit};

pub const BITS: u16 = 258;
pub const COMPRESSION: u16 = 259;
pub const PHOTOMETRIC: u16 = 262;
pub const SAMPLES: u16 = 277;
pub const ROWS_PER_STRIP: u16 = 278;
pub const PLANAR: u16 = 284;
pub const PREDICTOR: u16 = 317;
pub const TILE_WIDTH: u16 = 322;
pub const TILE_HEIGHT: u16 = 323;
pub const SAMPLE_FORMAT: u16 = 339;

#[derive(Clone)]
pub struct Page {
    /// Each tag's type and 32-bit words.
    numbers: BTreeMap<u16, (u16, Vec<u32>)>,
    texts: Vec<(u16, Vec<u8>)>,
    chunks: Vec<Vec<u8>>,
}

impl Page {
    /// 8-bit grey unless tags say otherwise, in these strips or tiles.
    pub fn of(chunks: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let chunks = chunks.into_iter().collect();
        let page = Self { numbers: BTreeMap::new(), texts: Vec::new(), chunks };
        page.sized(WIDTH as u32, HEIGHT as u32).with(BITS, 8).with(PHOTOMETRIC, 1)
    }

    pub fn lit(count: usize) -> Self {
        Self::of([lit(count)])
    }

    pub fn holding(self, chunks: Vec<Vec<u8>>) -> Self {
        Self { chunks, ..self }
    }

    pub fn sized(self, width: u32, height: u32) -> Self {
        self.with(256, width).with(257, height)
    }

    pub fn with(mut self, tag: u16, value: u32) -> Self {
        self.numbers.insert(tag, (4, vec![value]));
        self
    }

    pub fn with_fractions(mut self, tag: u16, words: &[u32]) -> Self {
        self.numbers.insert(tag, (5, words.to_vec()));
        self
    }

    pub fn with_text(mut self, tag: u16, text: impl AsRef<[u8]>) -> Self {
        self.texts.push((tag, [text.as_ref(), &[0]].concat()));
        self
    }

    pub fn described(self, text: impl AsRef<[u8]>) -> Self {
        self.with_text(270, text)
    }
}

/// Pages with these counts, of which the first has the description.
pub fn stack(description: &str, counts: impl IntoIterator<Item = usize>) -> Vec<Page> {
    let mut pages: Vec<_> = counts.into_iter().map(Page::lit).collect();
    pages[0] = pages[0].clone().described(description);
    pages
}

#[derive(Default)]
pub struct Writer {
    pub is_big_endian: bool,
    /// Whether all directories but the first come after all pixels, as ImageJ has them.
    pub has_directories_last: bool,
    /// What follows the header.
    pub preamble: Vec<u8>,
}

/// A little-endian file with each directory before its pixels.
pub fn tiff(pages: &[Page]) -> Vec<u8> {
    Writer::default().write(pages).0
}

impl Writer {
    fn number(&self, value: usize, size: usize) -> Vec<u8> {
        let mut bytes = value.to_le_bytes()[..size].to_vec();
        if self.is_big_endian {
            bytes.reverse();
        }
        bytes
    }

    /// The file, and where each directory is in it.
    pub fn write(&self, pages: &[Page]) -> (Vec<u8>, Vec<usize>) {
        let (mut directories, mut pixels) = (vec![0; pages.len() + 1], vec![0; pages.len()]);
        let mut parts: Vec<_> = (0..pages.len()).flat_map(|it| [(it, true), (it, false)]).collect();
        parts.sort_by_key(|&(page, is_directory)| {
            self.has_directories_last && is_directory && page > 0
        });
        let mut file = Vec::new();
        // The first pass finds the offsets that the second writes.
        for _ in 0..2 {
            file = if self.is_big_endian { b"MM" } else { b"II" }.to_vec();
            file.extend([self.number(42, 2), self.number(directories[0], 4)].concat());
            file.extend(&self.preamble);
            for &(page, is_directory) in &parts {
                if is_directory {
                    directories[page] = file.len();
                    let next = directories[page + 1];
                    file.extend(self.directory(&pages[page], file.len(), pixels[page], next));
                } else {
                    pixels[page] = file.len();
                    file.extend(pages[page].chunks.concat());
                }
            }
        }
        (file, directories[..pages.len()].to_vec())
    }

    fn directory(&self, page: &Page, offset: usize, pixels: usize, next: usize) -> Vec<u8> {
        let lens = page.chunks.iter().map(|chunk| chunk.len() as u32);
        let starts =
            lens.clone().scan(pixels as u32, |at, len| Some(std::mem::replace(at, *at + len)));
        let tags = if page.numbers.contains_key(&TILE_WIDTH) { (324, 325) } else { (273, 279) };
        let mut numbers = page.numbers.clone();
        numbers.entry(tags.0).or_insert((4, starts.collect()));
        numbers.entry(tags.1).or_insert((4, lens.collect()));

        let mut entries: Vec<_> =
            page.texts.iter().map(|(tag, text)| (*tag, 2, text.clone())).collect();
        entries.extend(numbers.into_iter().map(|(tag, (kind, words))| {
            (tag, kind, words.iter().flat_map(|&word| self.number(word as usize, 4)).collect())
        }));
        entries.sort_by_key(|entry| entry.0);
        let (mut table, mut values) = (self.number(entries.len(), 2), Vec::new());
        let values_at = offset + 2 + 12 * entries.len() + 4;
        for (tag, kind, mut bytes) in entries {
            let count = bytes.len() / [1, 1, 4, 8][usize::from(kind) - 2];
            table.extend([self.number(tag.into(), 2), self.number(kind.into(), 2)].concat());
            table.extend(self.number(count, 4));
            if bytes.len() > 4 {
                table.extend(self.number(values_at + values.len(), 4));
                values.extend(bytes);
            } else {
                bytes.resize(4, 0);
                table.extend(bytes);
            }
        }
        [table, self.number(next, 4), values].concat()
    }
}

/// Points the directory at `directory` of a little-endian file to `next`.
pub fn relink(file: &mut [u8], directory: usize, next: usize) {
    let link = directory + 2 + 12 * usize::from(file[directory]);
    file[link..link + 4].copy_from_slice(&(next as u32).to_le_bytes());
}

pub fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn lzw(bytes: &[u8]) -> Vec<u8> {
    use tiff::encoder::compression::{CompressionAlgorithm, Lzw};
    let mut packed = Vec::new();
    Lzw.write_to(&mut packed, bytes).unwrap();
    packed
}
