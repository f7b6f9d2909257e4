//! Keeps the options that a change of rule has no use for, until a rule comes that has.

use serde_json::{Value, json};

use super::values::control_name;
use crate::count::plan::has_color_rule;
use crate::pipeline::TaughtLists;
use crate::settings::{ColorList, CountingSettings, table_of};

/// The rules that the page can bring back, though it cannot make them.
const GIVEN_RULES: [(&str, &str); 4] = [
    ("colors", "colour list"),
    ("rule", "formula"),
    ("model", "model"),
    ("labels", "label images"),
];

/// Of one class.
#[derive(Clone, Default)]
pub(super) struct SetAside {
    pub options: CountingSettings,
    /// The colours of `options`, if they were taught.
    pub taught: TaughtLists,
}

impl SetAside {
    /// Gives a class a new rule. `taught` has the lists that are in use.
    pub fn change_rule(
        &mut self,
        own: &mut CountingSettings,
        rule: CountingSettings,
        taught: &mut TaughtLists,
    ) {
        // A diameter or a confidence that was meant for spots would spoil a count of nuclei.
        if own.finds_spots() {
            (own.diameter, own.min_confidence) = (None, None);
        }
        self.options.overlay(own.clone());
        own.clone_from(&self.options);
        own.fill_in_for(rule);
        if has_color_rule(own) {
            own.channel = None;
        }
        for ((_, earlier), (_, kept)) in self.options.options().into_iter().zip(own.options()) {
            if kept.stored().is_some() || earlier.stored() == Some(false.into()) {
                earlier.clear();
            }
        }
        // The page offers these at all times.
        self.options.threshold = None;
        self.options.model.take_if(|model| model.file().is_none());

        taught.append(&mut self.taught);
        let path = self.options.colors.as_ref().and_then(ColorList::file);
        self.taught.extend(path.and_then(|path| Some((path.clone(), taught.get(path)?.clone()))));
    }

    /// The rule that was set aside under this key, alone.
    pub fn rule(&self, key: &str) -> Option<CountingSettings> {
        let mut rule = self.options.clone();
        rule.options()
            .into_iter()
            .filter(|(spec, _)| spec.key != key)
            .for_each(|(_, it)| it.clear());
        (rule.has_rule() || rule.has_own_objects()).then_some(rule)
    }

    /// `SetAside` in `page/types.d.ts`.
    pub fn describe(&self) -> Value {
        let table = table_of(self.options.clone().options());
        let words = table.iter().map(|(key, value)| {
            match (GIVEN_RULES.iter().find(|(own, _)| own == key), value) {
                (Some((_, name)), _) => format!("the {name}"),
                (_, toml::Value::Boolean(_)) => control_name(key),
                (_, toml::Value::String(text)) => format!("{} {text}", control_name(key)),
                _ => format!("{} {value}", control_name(key)),
            }
        });
        let rules = GIVEN_RULES.iter().filter(|(key, _)| table.contains_key(*key));
        json!({ "words": Vec::from_iter(words), "rules": Vec::from_iter(rules) })
    }
}
