//! GenICam's grey formats in which pixels share bytes.

/// How the bits of a row's pixels lie in its bytes. The numbers are those of `kernels/pixel.cl`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BitPacking {
    /// Four pixels in five bytes, the lowest bits first.
    Mono10p = 1,
    /// Two pixels in three bytes, the lowest bits first.
    Mono12p = 2,
    /// Two pixels in three bytes. Each has a byte of high bits, and their low bits lie in between.
    Mono12Packed = 3,
}

impl BitPacking {
    pub const fn bits(self) -> usize {
        if matches!(self, Self::Mono10p) { 10 } else { 12 }
    }

    /// The fewest pixels that fill whole bytes.
    pub fn group(self) -> usize {
        if self == Self::Mono10p { 4 } else { 2 }
    }

    /// Pixel `x` of a row. It always lies in two bytes.
    #[inline(always)]
    pub fn value(self, row: &[u8], x: usize) -> u16 {
        let bit = x * self.bits();
        let [first, second] = [row[bit / 8], row[bit / 8 + 1]].map(u16::from);
        if self == Self::Mono12Packed && x.is_multiple_of(2) {
            first << 4 | second & 15
        } else {
            (first | second << 8) >> (bit % 8) & ((1 << self.bits()) - 1)
        }
    }

    /// Fills `values` with the row's pixels from `left` on.
    #[inline(always)]
    pub fn unpack(self, row: &[u8], left: usize, values: &mut [u16]) {
        // With a constant for `self`, each arm has fixed shifts and no checks of bounds.
        match self {
            Self::Mono10p => Self::Mono10p.unpack_by_fours::<5>(row, left, values),
            Self::Mono12p => Self::Mono12p.unpack_by_fours::<6>(row, left, values),
            Self::Mono12Packed => Self::Mono12Packed.unpack_by_fours::<6>(row, left, values),
        }
    }

    #[inline(always)]
    fn unpack_by_fours<const BYTES: usize>(self, row: &[u8], left: usize, values: &mut [u16]) {
        let (end, first_four) = (left + values.len(), left.div_ceil(4));
        let (head, rest) = values.split_at_mut((4 * first_four).min(end) - left);
        let (fours, tail) = rest.as_chunks_mut::<4>();
        for (four, bytes) in
            fours.iter_mut().zip(row.as_chunks::<BYTES>().0.iter().skip(first_four))
        {
            *four = std::array::from_fn(|x| self.value(bytes, x));
        }
        let tail_start = end - tail.len();
        for (x, value) in (left..).zip(head).chain((tail_start..).zip(tail)) {
            *value = self.value(row, x);
        }
    }
}
