//! Steps from one marker of JPEG data to the next, in a file or in a stream that is still coming.

/// The first byte of every marker. Any number of them may pad the space before one.
pub(crate) const FILL: u8 = 0xff;
pub(crate) const START_OF_IMAGE: u8 = 0xd8;
pub(crate) const END_OF_IMAGE: u8 = 0xd9;
pub(crate) const START_OF_SCAN: u8 = 0xda;

/// Whether an image starts here: with its marker, and then another marker or padding.
pub(crate) fn starts_image(bytes: &[u8]) -> bool {
    matches!(bytes, [FILL, START_OF_IMAGE, FILL, ..] | [FILL, START_OF_IMAGE, 0, 0 | FILL, ..])
}

pub(crate) struct Marker {
    pub code: u8,
    pub start: usize,
    /// Where the search for the next marker begins. That is past this one's segment, since a
    /// thumbnail in there has markers of its own. It may lie beyond the bytes that there are.
    pub end: usize,
}

impl Marker {
    /// The first one from `at` on. If the bytes end too soon, the error is where to search again.
    pub fn find(bytes: &[u8], at: usize) -> Result<Self, usize> {
        let offset = bytes.get(at..).ok_or(at)?.iter().position(|&byte| byte == FILL);
        let start = at + offset.ok_or(bytes.len())?;
        let code = *bytes.get(start + 1).ok_or(start)?;
        let mut marker = Self { code, start, end: start + if code == FILL { 1 } else { 2 } };
        if marker.has_segment() {
            marker.end +=
                usize::from(u16::from_be_bytes(*bytes[marker.end..].first_chunk().ok_or(start)?));
        }
        Ok(marker)
    }

    /// Code 0 is an escaped byte of the picture.
    pub fn has_segment(&self) -> bool {
        !matches!(self.code, 0 | 1 | 0xd0..=END_OF_IMAGE | FILL)
    }
}
