//! Sources that run in real time: cameras, standard input and watched folders.

mod kind;

use self::kind::Kind;
use super::Source;
use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::settings::Settings;

/// The live source that `settings` name, or `None` for recorded files and `demo`.
///
/// Refuses the options that do nothing for the source. What a camera really granted is written
/// into `settings`.
pub(crate) fn open(settings: &mut Settings, _: &Notices) -> Result<Option<Box<dyn Source>>> {
    let kind = Kind::of(settings)?;
    kind.refuse_idle_options(settings)?;
    match kind {
        Kind::Demo | Kind::Files => Ok(None),
        _ => Err(Error::input("live sources are left out of this build")),
    }
}

/// The text of `fluocount cameras`.
pub(crate) fn list_cameras() -> Result<String> {
    Err(Error::input("cameras are left out of this build"))
}
