//! `--name-pattern`: reads the fields in the names of files, and puts the files in the order of time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::channel_files::{MarkedName, without_extension};
use crate::error::{Error, Result};
use crate::location::{Location, NameTime};
use crate::notice::{Notices, notice};
use crate::settings::{ChannelFiles, NamePart, NamePattern};

/// A wrong pattern would otherwise give a notice for each file of a plate.
const MOST_NOTICES: usize = 3;

/// The name and the value of each field.
type Fields = Vec<(Arc<str>, Arc<str>)>;

pub(crate) struct NameFields {
    pub pattern: NamePattern,
    pub channel_files: Option<ChannelFiles>,
    /// Whether the run tracks or has clocks, and so needs the files in the order of time.
    pub needs_times: bool,
    /// How many names have not matched.
    pub misses: AtomicUsize,
}

impl NameFields {
    /// What a file's name says about its frames. A name that does not match gets a notice.
    pub fn location(&self, path: &Path, notices: &Notices) -> Location {
        let fields = self.fields(path).unwrap_or_else(|| {
            let misses = self.misses.fetch_add(1, Ordering::Relaxed) + 1;
            let others = if misses == MOST_NOTICES { "; further ones are not named" } else { "" };
            if misses <= MOST_NOTICES {
                notices.once(notice!(
                    "{} does not match --name-pattern '{}', so its columns are empty{others}",
                    path.display(),
                    self.pattern.text
                ));
            }
            Fields::new()
        });
        Location { fields, ..Location::default() }
    }

    /// Fails if the run needs the time in the file's name, and that cannot be read.
    fn check_time(&self, path: &Path, location: &Location) -> Result<()> {
        match location.time_text() {
            Some(text) if self.needs_times && location.name_time().is_none() => {
                let why = format!("--name-pattern: `{text}` is no time: {}", NameTime::EXPECTED);
                Err(Error::settings(why).about(path.display()))
            }
            _ => Ok(()),
        }
    }

    /// Sorts the files of each position by their times, among the places that those files have.
    /// Says whether the files are of several plates: one well at one time then lies in two folders.
    pub fn arrange(&self, files: &mut [PathBuf]) -> Result<bool> {
        let (mut named, mut folders, mut has_twins) = (Vec::new(), HashMap::new(), false);
        for (at, path) in files.iter().enumerate() {
            let Some(fields) = self.fields(path) else { continue };
            let location = Location { fields, ..Location::default() };
            self.check_time(path, &location)?;
            let folder = self.plate_folder(path, &location);
            let identity = match location.field("well") {
                Some(well) => vec![well.into(), location.time_text().unwrap_or_default().into()],
                None => Vec::from_iter(location.fields.iter().map(|it| Arc::clone(&it.1))),
            };
            has_twins |= *folders.entry(identity).or_insert_with(|| folder.clone()) != folder;
            named.push((at, location, folder));
        }
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (at, location, folder) in &named {
            let key = (has_twins.then_some(folder), Vec::from_iter(location.position_fields()));
            let timed = location.name_time().map(|time| (*at, time.value, files[*at].clone()));
            positions.entry(key).or_default().extend(timed);
        }
        for mut timed in positions.into_values() {
            let places = Vec::from_iter(timed.iter().map(|(at, ..)| *at));
            timed.sort_by(|a, b| a.1.total_cmp(&b.1));
            places.into_iter().zip(timed).for_each(|(at, (.., path))| files[at] = path);
        }
        Ok(has_twins && self.has("well"))
    }

    /// Whether the pattern has this field, in any letter case.
    pub fn has(&self, name: &str) -> bool {
        self.pattern.columns().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// The folder above those that the pattern describes, or that are named for the file's well.
    pub fn plate_folder(&self, path: &Path, location: &Location) -> PathBuf {
        let is_of_well = |folder: &&Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let mut words = name.split(|it: char| !it.is_alphanumeric());
            words.any(|word| Some(word.trim_start_matches("Well")) == location.field("well"))
        };
        let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let mut above = whole.ancestors().skip(self.pattern.levels.len()).skip_while(is_of_well);
        above.next().map(Path::to_owned).unwrap_or_default()
    }

    fn fields(&self, path: &Path) -> Option<Fields> {
        let marked =
            self.channel_files.as_ref().and_then(|channels| MarkedName::of(path, channels));
        let stem = path.file_stem()?.to_string_lossy();
        let (file, folders) = self.pattern.levels.split_last()?;
        let mut values = Vec::new();
        let whole = std::path::absolute(path).ok()?;
        for (parts, above) in folders.iter().zip((1..=folders.len()).rev()) {
            values.extend(search(
                parts,
                &whole.ancestors().nth(above)?.file_name()?.to_string_lossy(),
            )?);
        }
        let mut file = file.clone();
        if let Some(NamePart::Text(end)) = file.last_mut() {
            // The `_` keeps a text that is only the extension from being left whole.
            *end = without_extension(&format!("_{end}"), path)[1..].to_owned();
        }
        file.retain(|part| *part != NamePart::Text(String::new()));
        let unmarked = marked.and_then(|marked| search(&file, &marked.common()));
        values.extend(unmarked.or_else(|| search(&file, &stem))?);
        Some(values)
    }
}

/// The named fields at the first place where `parts` match. A field holds no `_`, and one at
/// either end of the pattern reaches to the next `_`, so that none is ever cut.
fn search(parts: &[NamePart], name: &str) -> Option<Fields> {
    let may_start = |&at: &usize| match parts.first() {
        Some(NamePart::Text(text)) => {
            !(text.starts_with(char::is_alphanumeric)
                && name[..at].ends_with(char::is_alphanumeric))
        }
        _ => at == 0 || name[..at].ends_with('_'),
    };
    let mut starts = name.char_indices().map(|(at, _)| at).filter(may_start);
    let mut failed = HashSet::new();
    starts.find_map(|at| match_start(parts, &name[at..], &mut failed))
}

/// `failed` has the lengths of the `parts` and `rest` tried in vain, which keeps the time bounded.
fn match_start(
    parts: &[NamePart],
    rest: &str,
    failed: &mut HashSet<(usize, usize)>,
) -> Option<Fields> {
    let Some((part, later)) = parts.split_first() else { return Some(Vec::new()) };
    if !failed.insert((parts.len(), rest.len())) {
        return None;
    }
    let column = match part {
        NamePart::Text(text) => {
            return match_start(later, rest.strip_prefix(text.as_str())?, failed);
        }
        NamePart::Field(column) => column,
    };
    let longest = rest.find('_').unwrap_or(rest.len());
    let shortest = if later.is_empty() { longest.max(1) } else { 1 };
    (shortest..=longest).find_map(|len| {
        let (value, rest) = rest.split_at_checked(len)?;
        let mut fields = match_start(later, rest, failed)?;
        fields.splice(..0, column.as_deref().map(|name| (name.into(), value.into())));
        Some(fields)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Value;

    #[test]
    fn fields_are_whole_parts_of_the_name() {
        let endless = ("{a}x".repeat(60) + "y", "x".repeat(250));
        for (pattern, name, expected) in [
            ("{well}_s{site}", "IXMtest_A02_s12_w1", Some("A02 12")),
            ("{dose}uM", "drug_0.5uM_b", Some("0.5")),
            ("s{site}", "cells_s3", Some("3")),
            ("r{row}c{column}f*", "r01c12f03p01-ch1", Some("01 12")),
            ("{a}_*_{b}", "é_x_ü", Some("é ü")),
            ("{well}_s{site}", "A02_s", None),
            (&endless.0, &endless.1, None),
        ] {
            let pattern = NamePattern::parse(pattern, Path::new("")).unwrap();
            let values =
                |fields: Fields| Vec::from_iter(fields.into_iter().map(|it| it.1)).join(" ");
            assert_eq!(search(&pattern.levels[0], name).map(values).as_deref(), expected, "{name}");
        }
    }
}
