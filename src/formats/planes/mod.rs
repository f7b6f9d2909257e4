//! What formats share whose planes can each be found without reading the others.
//!
//! Such a format describes its [`Series`] and implements [`PlaneStore`]. [`dataset`] then numbers the
//! frames, chooses the channels and makes the tickets.

mod frames;
mod interleaved;
mod series;
mod tiles;

pub(super) use frames::{PlaneAt, PlaneReader, PlaneStore, dataset};
pub(super) use interleaved::{Interleaved, copy_samples};
pub(super) use series::{
    MOST_SERIES, Series, SeriesForm, StoredChannel, StoredSample, scan_refusal,
};
pub(super) use tiles::decode_in_order;
