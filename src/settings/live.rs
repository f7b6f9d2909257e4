//! The options of sources that run in real time: cameras, pipes and watched folders.

use super::values::Size;
use super::{option_group, word_value};

option_group! {
    /// How a live source is set up and read.
    struct LiveSettings {
        "Camera and raw input" {
            /// The frame size of `demo` [default: 640x480]
            "size" "WxH" => size: Size,
            /// What to do with a frame that finds the pipeline full: drop, wait or fail
            /// [default: cameras drop, all else waits]
            "on-overload" "WHAT" => on_overload: Overload,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overload {
    Drop,
    Wait,
    Fail,
}

word_value!(Overload { "drop" => Drop, "wait" => Wait, "fail" => Fail });
