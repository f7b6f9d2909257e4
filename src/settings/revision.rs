//! The `[revision.N]` tables of a run file: settings that took over in the middle of the run.

use super::{Fact, Options, Settings, is_on};

pub(super) const FIRST_FRAME: &str = "first-frame";

/// The settings from one frame on. They are whole: nothing is carried over from the top level.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Revision {
    pub first_frame: u64,
    /// Only their [revisable part](Settings::revisable_part).
    pub settings: Settings,
}

impl Revision {
    /// As a run file holds it.
    pub fn table(&self) -> toml::Table {
        let mut table = toml::Table::new();
        table.insert(FIRST_FRAME.into(), (self.first_frame as i64).into());
        table.extend(self.settings.resolved());
        table
    }

    /// The options that a revision may hold, apart from its classes.
    pub(super) fn options(settings: &mut Settings) -> Options<'_> {
        let Settings { counting, scene, live, engine, .. } = settings;
        let others = [scene.options(), live.options(), engine.options()].into_iter().flatten();
        let others = others.filter(|(spec, _)| spec.is(Fact::Revisable));
        counting.options().into_iter().chain(others).collect()
    }
}

impl Settings {
    /// What can change between two frames.
    pub(crate) fn revisable_part(&self) -> Self {
        Self::new().revised(self)
    }

    /// These settings, with the revisable part of `other` in place of their own.
    pub(crate) fn revised(&self, other: &Self) -> Self {
        let mut settings = Self { revisions: None, ..self.clone() };
        settings.counting.clone_from(&other.counting);
        settings.classes.clone_from(&other.classes);
        settings.scene.roi = other.scene.roi;
        settings.live.controls.clone_from(&other.live.controls);
        settings.engine.checksums.clone_from(&other.engine.checksums);
        settings.engine.model_checksum.clone_from(&other.engine.model_checksum);
        settings
    }

    /// Whether both give a log the same columns, with the same meaning.
    pub(crate) fn has_columns_of(&self, other: &Self) -> bool {
        let outline = |settings: &Self| {
            Vec::from_iter(settings.each_class().into_iter().map(|(name, class)| {
                (name, class.subset, is_on(class.counting.no_objects), class.counting.measure)
            }))
        };
        outline(self) == outline(other)
    }

    pub(super) fn each_revision(&mut self) -> impl Iterator<Item = &mut Self> {
        self.revisions.iter_mut().flatten().map(|revision| &mut revision.settings)
    }
}
