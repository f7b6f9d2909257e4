//! Sample types, and the one ordering that all of them share.

use std::fmt;
use std::ops::RangeInclusive;

/// The type of one channel of one pixel. Always little-endian in memory.
///
/// Back ends never see signed or floating-point numbers. They work on *keys*: unsigned integers
/// that sort as the stored values do. An unsigned sample is its own key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sample {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F32,
}

const SIGN: u32 = 1 << 31;

impl Sample {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub fn is_unsigned(self) -> bool {
        self.sign_bit() == 0
    }

    /// The unsigned type of the same size.
    pub fn unsigned(self) -> Self {
        match self.bytes() {
            1 => Self::U8,
            2 => Self::U16,
            _ => Self::U32,
        }
    }

    /// The bit that is flipped to make a key; 0 for unsigned types.
    pub fn sign_bit(self) -> u32 {
        match self {
            Self::U8 | Self::U16 | Self::U32 => 0,
            Self::I8 | Self::I16 | Self::I32 | Self::F32 => 1 << (self.bits() - 1),
        }
    }

    /// The key of the sample with these stored bits.
    #[inline(always)]
    pub fn key(self, stored: u32) -> u32 {
        match self {
            Self::F32 if f32::from_bits(stored).is_nan() => u32::MAX,
            Self::F32 if stored & SIGN != 0 => !stored,
            _ => stored ^ self.sign_bit(),
        }
    }

    /// The number that `key` stands for.
    pub fn value(self, key: u32) -> f64 {
        match self {
            Self::F32 => f32::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN }).into(),
            _ => f64::from(key) - f64::from(self.sign_bit()),
        }
    }

    /// The keys of all numbers. That of NaN lies above them.
    pub fn keys(self) -> RangeInclusive<u32> {
        match self {
            Self::F32 => self.key(f32::NEG_INFINITY.to_bits())..=self.key(f32::INFINITY.to_bits()),
            _ => 0..=u32::MAX >> (32 - self.bits()),
        }
    }

    /// The highest key whose value is at most `limit`, if there is one.
    pub fn last_key_up_to(self, limit: f64) -> Option<u32> {
        let (mut low, mut high) = self.keys().into_inner();
        if self.value(low) > limit {
            return None;
        }
        while low < high {
            let middle = low + (high - low).div_ceil(2);
            if self.value(middle) <= limit { low = middle } else { high = middle - 1 }
        }
        Some(low)
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self {
            Self::F32 => " float",
            _ if self.is_unsigned() => "",
            _ => " signed",
        };
        write!(f, "{}-bit{kind}", self.bits())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float_keys_sort_as_the_values_do_and_leave_nan_outside() {
        let values = [f32::NEG_INFINITY, -2.5, -1e-40, -0.0, 0.0, 1e-40, 0.5, f32::INFINITY];
        let keys = values.map(|value| Sample::F32.key(value.to_bits()));
        assert!(keys.is_sorted());
        assert_eq!(keys.map(|key| Sample::F32.value(key) as f32), values);
        for nan in [f32::NAN, -f32::NAN] {
            assert!(!Sample::F32.keys().contains(&Sample::F32.key(nan.to_bits())));
        }
    }

    #[test]
    fn limits_become_exact_keys() {
        assert_eq!(Sample::U8.last_key_up_to(60.9), Some(60));
        assert_eq!(Sample::U8.last_key_up_to(300.0), Some(255));
        assert_eq!(Sample::U16.last_key_up_to(-0.5), None);
        assert_eq!(Sample::I16.last_key_up_to(-1.0), Some(Sample::I16.key(0xffff)));
        // The float nearest to 0.1 is slightly more than 0.1.
        let tenth = Sample::F32.key(0.1f32.to_bits());
        assert_eq!(Sample::F32.last_key_up_to(0.1), Some(tenth - 1));
        assert_eq!(Sample::F32.last_key_up_to(-0.0), Some(Sample::F32.key(0)));
    }
}
