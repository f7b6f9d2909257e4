//! What is decided once about a run, so that the later steps need not ask the settings again.

use std::path::PathBuf;

use crate::capture::Feed;
use crate::error::{Error, Result};
use crate::pipeline::defaults;
use crate::pipeline::resume::provenance::check_inputs;
use crate::settings::{Replaceable, Settings};

/// The settings of a run, checked against each other and against the run that is resumed.
pub(in crate::pipeline) struct CheckedSettings {
    /// The source completes them, as with what a camera has granted.
    pub settings: Settings,
    pub earlier: Option<EarlierRun>,
    /// Which outputs may be written although they hold something.
    pub replaceable: Replaceable,
    pub has_view: bool,
}

/// The run file of the run that is resumed.
pub(in crate::pipeline) struct EarlierRun {
    pub path: PathBuf,
    pub settings: Settings,
}

impl CheckedSettings {
    pub fn new(mut settings: Settings, feed: &Feed) -> Result<Self> {
        settings.check_needs()?;
        let read = |path| Settings::from_file(&path).map(|settings| EarlierRun { path, settings });
        let earlier = settings.output.earlier_run_file()?.map(read).transpose()?;
        defaults::fill_in(&mut settings, earlier.as_ref().map(|run| &run.settings), feed)?;
        check_inputs(&settings)?;
        let has_view = settings.output.view_address().is_some();
        // A resumed run takes over the revisions so far, and a new run with a view starts with none.
        let revisions = match &earlier {
            Some(run) => run.settings.revisions.clone(),
            None => has_view.then(Vec::new),
        };
        if has_view && revisions.is_none() {
            return Err(Error::settings(
                "cannot resume with --view: the log was begun without it, and has no `settings` column",
            ));
        }
        settings.revisions = settings.revisions.or(revisions);
        Ok(Self { replaceable: settings.replaceable()?, settings, earlier, has_view })
    }
}
