//! What was changed in the live view, and from which frame on.

use std::collections::BTreeMap;

use crate::settings::{Revision, Settings};

pub(super) struct Change {
    pub first_frame: u64,
    /// What differs from the revision before, in words.
    pub differences: String,
}

/// One for each revision, from number 1 on.
pub(super) fn changes(settings: &Settings) -> Vec<Change> {
    let mut before = options(&settings.revisable_part());
    let change = |revision: &Revision| {
        let now = options(&revision.settings);
        let set = now.iter().filter(|(key, value)| before.get(*key) != Some(value));
        let unset = before.keys().filter(|key| !now.contains_key(*key));
        let words = set.map(|(key, value)| format!("{key} = {value}"));
        let differences = Vec::from_iter(words.chain(unset.map(|key| format!("no {key}"))));
        before = now;
        Change { first_frame: revision.first_frame, differences: differences.join(", ") }
    };
    settings.revisions.iter().flatten().map(change).collect()
}

/// By their dotted keys, such as `class.nuclei.threshold`.
fn options(settings: &Settings) -> BTreeMap<String, toml::Value> {
    let (mut options, mut tables) = (BTreeMap::new(), vec![(String::new(), settings.resolved())]);
    while let Some((prefix, table)) = tables.pop() {
        for (key, value) in table.into_iter().filter(|(key, _)| key != "sha256") {
            match value {
                toml::Value::Table(inner) => tables.push((format!("{prefix}{key}."), inner)),
                value => drop(options.insert(prefix.clone() + &key, value)),
            }
        }
    }
    options
}
