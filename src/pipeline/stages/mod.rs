//! The threads of a run, and the records of frames that pass between them.

pub(super) mod capture;
pub(super) mod count;
pub(super) mod crossings;
pub(super) mod entry;
pub(super) mod events;
pub(super) mod following;
pub(super) mod ledger;
pub(super) mod recorder;
pub(super) mod sink;
pub(super) mod tracks;
