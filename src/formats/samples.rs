//! Converts little-endian samples of the types that files have and frames do not.

use half::f16;

use crate::error::{Error, Result};

/// Python's tools save label images as 64-bit integers, whose values nearly always fit 32 bits.
pub(super) fn narrow_integers(wide: &[u8], narrow: &mut [u8]) -> Result<()> {
    for (wide, narrow) in wide.as_chunks().0.iter().zip(narrow.as_chunks_mut().0) {
        let value = i64::from_le_bytes(*wide);
        let fault = |_| {
            Error::input(format!(
                "it holds {value}, and 64-bit integers are read only from 0 to {}",
                u32::MAX
            ))
        };
        *narrow = u32::try_from(value).map_err(fault)?.to_le_bytes();
    }
    Ok(())
}

/// NumPy saves 64-bit floats by default. No camera fills the seven digits that 32 bits keep of them.
pub(super) fn narrow_floats(doubles: &[u8], floats: &mut [u8]) -> Result<()> {
    for (double, float) in doubles.as_chunks().0.iter().zip(floats.as_chunks_mut().0) {
        let value = f64::from_le_bytes(*double);
        if value.is_finite() && (value as f32).is_infinite() {
            return Err(Error::input(format!(
                "it holds {value:e}, which no 32-bit float can hold"
            )));
        }
        *float = (value as f32).to_le_bytes();
    }
    Ok(())
}

pub(super) fn widen_floats(halves: &[u8], floats: &mut [u8]) {
    for (half, float) in halves.as_chunks().0.iter().zip(floats.as_chunks_mut().0) {
        *float = f16::from_le_bytes(*half).to_f32().to_le_bytes();
    }
}
