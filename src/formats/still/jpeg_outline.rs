//! What a walk over a JPEG image's markers shows, without decoding it.

use super::jpeg_markers::{END_OF_IMAGE, FILL, Marker, START_OF_SCAN};

/// The coefficients of a block of 8x8 pixels.
const BLOCK: usize = 64;

#[derive(Default)]
pub(super) struct JpegOutline {
    /// Up to and with the end marker.
    pub len: usize,
    pub announces_previews: bool,
    pub is_progressive: bool,
    pub scans: usize,
    /// Where the coded data of the last scan ends.
    pub data_end: usize,
    /// How many of a block's coefficients the scans give in full, over all components.
    finished_coefficients: usize,
}

impl JpegOutline {
    /// `None` if the end marker is missing.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let mut outline = Self::default();
        let (mut at, mut is_in_scan, mut padding_start) = (2, false, None);
        loop {
            let marker = Marker::find(bytes, at).ok()?;
            let start = padding_start.take().unwrap_or(marker.start);
            at = marker.end;
            if !marker.has_segment() && marker.code != END_OF_IMAGE {
                padding_start = (marker.code == FILL).then_some(start);
                continue;
            }
            if std::mem::replace(&mut is_in_scan, marker.code == START_OF_SCAN) {
                outline.data_end = start;
            }
            let segment = bytes.get(marker.start + 4..at).unwrap_or_default();
            match marker.code {
                END_OF_IMAGE => return Some(Self { len: at, ..outline }),
                0xc2 => outline.is_progressive = true,
                START_OF_SCAN => outline.add_scan(segment),
                0xe2 => outline.announces_previews |= segment.starts_with(b"MPF\0"),
                _ => {}
            }
        }
    }

    fn add_scan(&mut self, header: &[u8]) {
        self.scans += 1;
        let &[components, .., first, last, precision] = header else { return };
        let finished = match (self.is_progressive, precision & 0xf) {
            (false, _) => BLOCK,
            (true, 0) => (first..=last).len(),
            (true, _) => 0,
        };
        self.finished_coefficients += usize::from(components) * finished;
    }

    /// A decoder would make a coarser picture from the scans that there are, and not complain.
    pub fn lacks_scans(&self, components: usize) -> bool {
        self.finished_coefficients < components * BLOCK
    }
}
