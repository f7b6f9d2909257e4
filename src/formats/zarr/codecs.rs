//! Undoes the compression of a Zarr chunk, and checks its checksums.

use serde_json::Value;

use super::blosc;
use crate::error::{Error, Result};
use crate::formats::compression::{self, check_len};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    Blosc,
    Crc32c,
    Gzip,
    Lz4,
    Zlib,
    Zstd,
}

impl Codec {
    pub fn named(name: &Value) -> Option<Self> {
        Some(match name.as_str()?.trim_start_matches("numcodecs.") {
            "blosc" => Self::Blosc,
            "crc32c" => Self::Crc32c,
            "gzip" => Self::Gzip,
            "lz4" => Self::Lz4,
            "zlib" => Self::Zlib,
            "zstd" => Self::Zstd,
            _ => return None,
        })
    }
}

/// `codecs` are in the order in which they were applied.
pub(super) fn decode(codecs: &[Codec], packed: &[u8], target: &mut [u8]) -> Result<()> {
    match codecs {
        [] => {
            check_len("uncompressed", Ok::<_, Error>(packed.len()), target.len())?;
            target.copy_from_slice(packed);
            Ok(())
        }
        [earlier @ .., Codec::Crc32c] => match packed.split_last_chunk() {
            Some((data, sum)) if crc32c::crc32c(data) == u32::from_le_bytes(*sum) => {
                decode(earlier, data, target)
            }
            _ => Err(Error::input("it is damaged: its checksum is wrong")),
        },
        [Codec::Blosc] => blosc::decode(packed, target),
        [Codec::Gzip] => compression::gzip(packed, target),
        // The length comes first.
        [Codec::Lz4] => compression::lz4(packed.get(4..).unwrap_or_default(), target),
        [Codec::Zlib] => compression::zlib(packed, target),
        [Codec::Zstd] => compression::zstd(packed, target),
        _ => Err(Error::input(format!(
            "it has the codecs {codecs:?}, which cannot be read in a row"
        ))),
    }
}
