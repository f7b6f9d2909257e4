//! How the user names a camera.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum CameraName {
    Device(PathBuf),
    PartOfName(String),
    /// Part of the name of a GenICam camera.
    GenICam(String),
}

impl fmt::Display for CameraName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(path) => path.display().fmt(f),
            Self::PartOfName(part) => write!(f, "camera:{part}"),
            Self::GenICam(part) => write!(f, "genicam:{part}"),
        }
    }
}

/// Whether a path names a camera, directly or through a link such as udev makes. The device need not
/// exist, so that an unplugged camera is reported as a camera and not as a missing file.
pub(crate) fn is_video_device(path: &Path) -> bool {
    path.starts_with("/dev/v4l")
        || is_video_node(path)
        || path.canonicalize().is_ok_and(|target| is_video_node(&target))
}

/// Whether this is `/dev/videoN`.
pub(super) fn is_video_node(path: &Path) -> bool {
    let number = path.to_str().and_then(|text| text.strip_prefix("/dev/video"));
    number.is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))
}
