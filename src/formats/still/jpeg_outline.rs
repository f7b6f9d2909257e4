//! What a walk over a JPEG image's markers shows, without decoding it.

use std::ops::Range;

use super::jpeg_markers::{END_OF_IMAGE, FILL, Marker, START_OF_IMAGE, START_OF_SCAN};

/// The coefficients of a block of 8x8 pixels.
const BLOCK: usize = 64;

#[derive(Default)]
pub(super) struct JpegOutline {
    /// Up to and with the end marker. Without one, up to the next image or the end of the bytes.
    pub len: usize,
    has_end_marker: bool,
    /// The zero bytes between segments.
    gaps: Vec<Range<usize>>,
    /// The zero bytes at the end of an image without an end marker. They may be padding or part of
    /// the picture, and are not within `data_end`.
    pub last_zeros: usize,
    pub announces_previews: bool,
    pub is_progressive: bool,
    pub scans: usize,
    /// Where the coded data of the last scan ends.
    pub data_end: usize,
    /// How many of a block's coefficients the scans give in full, over all components.
    finished_coefficients: usize,
    /// The segment with the image's size and components.
    frame_header: Vec<u8>,
    /// How many units of blocks lie between two restart markers; 0 if there are none.
    restart_interval: usize,
    /// How many more of those markers the last scan should have.
    missing_restarts: usize,
}

impl JpegOutline {
    /// `None` if the bytes end within a segment, or before any scan.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let mut outline = Self { len: bytes.len(), ..Self::default() };
        let (mut at, mut is_in_scan, mut padding_start) = (2, false, None);
        while let Ok(marker) = Marker::find(bytes, at) {
            let skipped = &bytes[at..marker.start];
            if !is_in_scan && !skipped.is_empty() && skipped.iter().all(|&byte| byte == 0) {
                outline.gaps.push(at..marker.start);
            }
            if marker.code == START_OF_IMAGE && outline.scans > 0 {
                outline.len = marker.start;
                break;
            }
            let start = padding_start.take().unwrap_or(marker.start);
            at = marker.end;
            if !marker.has_segment() && marker.code != END_OF_IMAGE {
                if matches!(marker.code, 0xd0..=0xd7) {
                    outline.missing_restarts = outline.missing_restarts.saturating_sub(1);
                }
                padding_start = (marker.code == FILL).then_some(start);
                continue;
            }
            if std::mem::replace(&mut is_in_scan, marker.code == START_OF_SCAN) {
                outline.data_end = start;
            }
            let segment = bytes.get(marker.start + 4..at).unwrap_or_default();
            match marker.code {
                END_OF_IMAGE => return Some(Self { len: at, has_end_marker: true, ..outline }),
                0xc2 => (outline.is_progressive, outline.frame_header) = (true, segment.to_vec()),
                0xdd => outline.restart_interval = number(segment),
                START_OF_SCAN => outline.add_scan(segment),
                0xe2 => outline.announces_previews |= segment.starts_with(b"MPF\0"),
                _ => {}
            }
        }
        if outline.scans == 0 || at > bytes.len() {
            return None;
        }
        if is_in_scan {
            // `at` is past the last escaped byte, whose zero is never padding.
            let (tail_start, tail_end) = (padding_start.unwrap_or(at), outline.len);
            let tail = bytes[tail_start..tail_end].split(|&byte| byte == FILL).next()?;
            outline.last_zeros = tail.iter().rev().take_while(|&&byte| byte == 0).count();
            outline.data_end = tail_start + tail.len() - outline.last_zeros;
        }
        Some(outline)
    }

    /// Whether a strict decoder takes the image as it is.
    pub fn is_regular(&self) -> bool {
        self.has_end_marker && self.gaps.is_empty()
    }

    /// The image up to `data_end`, without the zero bytes between its segments.
    pub fn without_gaps(&self, bytes: &[u8]) -> Vec<u8> {
        let (mut kept, mut at) = (Vec::with_capacity(self.data_end + 2), 0);
        for gap in self.gaps.iter().take_while(|gap| gap.end <= self.data_end) {
            kept.extend_from_slice(&bytes[at..gap.start]);
            at = gap.end;
        }
        kept.extend_from_slice(&bytes[at..self.data_end]);
        kept
    }

    fn add_scan(&mut self, header: &[u8]) {
        self.scans += 1;
        self.missing_restarts = self.restarts_in(header).unwrap_or(0);
        let &[components, .., first, last, precision] = header else { return };
        let finished = match (self.is_progressive, precision & 0xf) {
            (false, _) => BLOCK,
            (true, 0) => (first..=last).len(),
            (true, _) => 0,
        };
        self.finished_coefficients += usize::from(components) * finished;
    }

    /// How many restart markers a progressive scan with this header has.
    fn restarts_in(&self, scan: &[u8]) -> Option<usize> {
        let (size, components) = self.frame_header.get(1..)?.split_at_checked(5)?;
        let components = components.as_chunks::<3>().0;
        // A scan of one component goes block by block, and any other by the blocks of all together.
        let alone = components.iter().find(|it| scan.starts_with(&[1, it[0]]));
        let units = |side: usize, shift: u8| {
            let sampling = |component: &[u8; 3]| usize::from(component[1] >> shift & 0xf);
            let most = components.iter().map(sampling).max().filter(|&most| most > 0)?;
            Some((side * alone.map_or(1, sampling)).div_ceil(8 * most))
        };
        let units = units(number(size), 0)? * units(number(&size[2..]), 4)?;
        units.checked_sub(1)?.checked_div(self.restart_interval)
    }

    /// A decoder would make a coarser picture from the scans that there are, and not complain.
    pub fn lacks_scans(&self, components: usize) -> bool {
        self.finished_coefficients < components * BLOCK || self.missing_restarts > 0
    }
}

/// The 16-bit number at the start.
fn number(bytes: &[u8]) -> usize {
    bytes.first_chunk().map_or(0, |&pair| u16::from_be_bytes(pair).into())
}
