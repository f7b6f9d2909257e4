//! What a walk over a JPEG image's markers shows, without decoding it.

/// The coefficients of a block of 8x8 pixels.
const BLOCK: usize = 64;

#[derive(Default)]
pub(super) struct Outline {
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

impl Outline {
    /// `None` if the end marker is missing. The segments are stepped over, because a thumbnail
    /// inside one has an end marker of its own.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let mut outline = Self::default();
        let (mut at, mut is_in_scan) = (2, false);
        loop {
            let start = at + bytes.get(at..)?.iter().position(|&byte| byte == 0xff)?;
            at = start + bytes[start..].iter().position(|&byte| byte != 0xff)?;
            let marker = bytes[at];
            if matches!(marker, 0 | 1 | 0xd0..=0xd8) {
                continue;
            }
            if std::mem::replace(&mut is_in_scan, marker == 0xda) {
                outline.data_end = start;
            }
            if marker == 0xd9 {
                return Some(Self { len: at + 1, ..outline });
            }
            let len = usize::from(u16::from_be_bytes(*bytes.get(at + 1..)?.first_chunk()?));
            let segment = bytes.get(at + 3..at + 1 + len.max(2))?;
            match marker {
                0xc2 => outline.is_progressive = true,
                0xda => outline.add_scan(segment),
                0xe2 => outline.announces_previews |= segment.starts_with(b"MPF\0"),
                _ => {}
            }
            at += 1 + len;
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
