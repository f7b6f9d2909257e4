//! The defaults that follow from the other settings.

use super::{Channel, CountingSettings, ModelChoice, Settings};

impl Settings {
    /// Gives the built-in model to each class that names no rule, and no option of a threshold.
    pub(crate) fn choose_default_rules(&mut self) {
        if self.are_of_older_run() || self.source.is_demo() || self.scene.count_line.is_some() {
            return;
        }
        self.change_classes(CountingSettings::leave_it_to_the_model, |own| {
            own.model = Some(ModelChoice::Nuclei)
        });
        self.each_revision().for_each(Self::choose_default_rules);
    }

    /// Whether some class has yet to be told its channel. Older runs took the first, or blue.
    pub(crate) fn finds_channel(&self) -> bool {
        !self.are_of_older_run()
            && self.each_class().iter().any(|(_, it)| it.counting.finds_channel())
    }

    pub(crate) fn set_found_channel(&mut self, channel: &Channel) {
        self.change_classes(CountingSettings::finds_channel, |own| {
            own.channel = Some(channel.clone())
        });
    }

    /// `is_meant` sees each class with the top-level settings filled in.
    pub(crate) fn change_classes(
        &mut self,
        is_meant: fn(&CountingSettings) -> bool,
        change: impl Fn(&mut CountingSettings),
    ) {
        for (index, (_, class)) in self.each_class().iter().enumerate() {
            if class.has_a_rule_of_its_own() && is_meant(&class.counting) {
                change(
                    self.classes
                        .get_mut(index)
                        .map_or(&mut self.counting, |(_, it)| &mut it.counting),
                );
            }
        }
    }
}
