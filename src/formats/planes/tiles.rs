//! Decodes the tiles of one plane.

use rayon::prelude::*;

use crate::error::Result;
use crate::workers;

/// Hands each tile to `place` in order. A frame that is read alone decodes its tiles side by side,
/// and holds only a few of them at a time.
pub(in crate::formats) fn decode_in_order<T: Sync, D: Send>(
    tiles: &[T],
    decode: impl Fn(&T) -> Result<D> + Sync,
    mut place: impl FnMut(&T, D),
) -> Result<()> {
    let Some(pool) = (tiles.len() > 1).then(workers::band_pool_if_alone).flatten() else {
        return tiles.iter().try_for_each(|tile| decode(tile).map(|decoded| place(tile, decoded)));
    };
    for batch in tiles.chunks(2 * pool.current_num_threads()) {
        let decoded: Vec<_> = pool.install(|| batch.par_iter().map(&decode).collect());
        for (tile, decoded) in batch.iter().zip(decoded) {
            place(tile, decoded?);
        }
    }
    Ok(())
}
