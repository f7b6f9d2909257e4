//! The command against the kernel's `vivid` camera driver. `tests/camera/run` runs these.
#![cfg(all(feature = "camera", target_os = "linux"))]

mod accounting;
mod choosing;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod formats;
#[path = "../view/page.rs"]
mod page;
mod recording;
#[path = "../live/running.rs"]
mod running;
mod view;
mod vivid;
