//! Sources that run in real time: cameras, standard input and watched folders.

#[cfg(all(feature = "camera", target_os = "linux"))]
mod camera;
#[cfg(not(all(feature = "camera", target_os = "linux")))]
#[path = "no_camera.rs"]
mod camera;
mod kind;
mod pipe;
mod watch;

use self::kind::Kind;
pub(super) use self::kind::refuse_file_options;
pub(super) use self::pipe::STOP_DELAY;
use super::Source;
use crate::error::Result;
use crate::notice::Notices;
use crate::settings::Settings;

/// The live source that `settings` name, or `None` for recorded files and `demo`.
///
/// Refuses the options that do nothing for the source. What a camera really granted is written
/// into `settings`.
pub(crate) fn open(settings: &mut Settings, notices: &Notices) -> Result<Option<Box<dyn Source>>> {
    let kind = Kind::of(settings)?;
    kind.refuse_idle_options(settings)?;
    match kind {
        Kind::Demo | Kind::Files => Ok(None),
        Kind::Camera(name) => camera::open(&name, settings, notices).map(Some),
        Kind::StandardInput => pipe::open(&settings.live).map(Some),
        Kind::WatchedFolder(folder) => watch::open(folder, settings, notices).map(Some),
    }
}

/// Whether the source is files, as it is taken to be where none is named.
pub(crate) fn reads_files(settings: &Settings) -> bool {
    matches!(Kind::of(settings), Ok(Kind::Files | Kind::WatchedFolder(_)))
}

/// The text of `fluocount cameras`.
pub(crate) fn list_cameras() -> Result<String> {
    camera::list()
}
