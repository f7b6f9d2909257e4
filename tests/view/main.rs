//! `--view`, through the requests that its page makes. `tests/browser` tests the page itself.

mod access;
#[path = "../common/mod.rs"]
mod common;
mod drawing;
mod ending;
mod page;
mod playback;
mod revisions;
#[path = "../live/running.rs"]
mod running;
mod tuning;
