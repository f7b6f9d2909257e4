//! `--name-pattern`: turns parts of the names of files into columns of the log.

use std::collections::HashSet;
use std::path::Path;

use super::contract::{Source, SourceInfo};
use super::files::{MarkedName, without_extension};
use crate::capture::{Capture, Feed, Origin};
use crate::error::{Error, Result};
use crate::result::Field;
use crate::settings::{ChannelFiles, NamePart, NamePattern};

/// A field cannot have these names even in a run without such columns, so readers can trust them.
const LOG_COLUMNS: &str = "frame time_s utc source status pixels objects threshold latency_us \
    crossed event recorded settings";
/// How the columns of classes, regions and totals begin.
const EXTENDED_COLUMNS: [&str; 4] = ["pixels_", "objects_", "threshold_", "crossed_"];
/// A wrong pattern would otherwise give a notice for each file of a plate.
const MOST_NOTICES: usize = 3;

pub(super) struct NameFields {
    source: Box<dyn Source>,
    info: SourceInfo,
    /// How many columns the source has itself.
    own_columns: usize,
    pattern: NamePattern,
    channel_files: Option<ChannelFiles>,
    /// The latest file and its fields, since many frames can share a file.
    latest: Option<(String, Vec<Field>)>,
    misses: usize,
}

impl NameFields {
    pub fn new(
        source: Box<dyn Source>,
        pattern: NamePattern,
        channel_files: Option<ChannelFiles>,
    ) -> Result<Self> {
        let mut info = source.info();
        let own_columns = info.columns.len();
        for name in pattern.columns() {
            if info.columns.contains(name)
                || LOG_COLUMNS.split(' ').any(|own| own == name)
                || EXTENDED_COLUMNS.iter().any(|start| name.starts_with(start))
            {
                return Err(Error::settings(format!(
                    "--name-pattern: the log has a column `{name}` already; choose another name"
                )));
            }
            info.columns.push(name.clone());
        }
        Ok(Self { source, info, own_columns, pattern, channel_files, latest: None, misses: 0 })
    }

    fn fields(&self, path: &Path) -> Option<Vec<Field>> {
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

    fn look_up(&mut self, file: &str, feed: &Feed) -> Vec<Field> {
        if let Some((_, fields)) = self.latest.as_ref().filter(|(latest, _)| latest == file) {
            return fields.clone();
        }
        let fields = self.fields(Path::new(file)).unwrap_or_else(|| {
            self.misses += 1;
            let others =
                if self.misses == MOST_NOTICES { "; further ones are not named" } else { "" };
            if self.misses <= MOST_NOTICES {
                feed.notices.once(format!(
                    "{file} does not match --name-pattern '{}', so its columns are empty{others}",
                    self.pattern.text
                ));
            }
            vec![Field::Empty; self.info.columns.len() - self.own_columns]
        });
        self.latest = Some((file.to_owned(), fields.clone()));
        fields
    }
}

impl Source for NameFields {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        let Some(mut capture) = self.source.next(feed)? else { return Ok(None) };
        if let Some(fields) = file_of(&capture.origin).map(|file| self.look_up(file, feed)) {
            capture.origin.fields.resize(self.own_columns, Field::Empty);
            capture.origin.fields.extend(fields);
        }
        Ok(Some(capture))
    }

    fn seek(&mut self, position: u64) -> Result<bool> {
        self.source.seek(position)
    }
}

/// The label without its page.
pub(super) fn file_of(origin: &Origin) -> Option<&str> {
    let label = origin.label.as_deref()?;
    Some(match label.rsplit_once('#') {
        Some((file, page)) if origin.stem.is_none() && page.parse::<u64>().is_ok() => file,
        _ => label,
    })
}

/// The named fields at the first place where `parts` match. A field holds no `_`, and one at
/// either end of the pattern reaches to the next `_`, so that none is ever cut.
fn search(parts: &[NamePart], name: &str) -> Option<Vec<Field>> {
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
) -> Option<Vec<Field>> {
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
        fields.splice(..0, column.as_ref().map(|_| Field::Text(value.into())));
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
            let texts = |it: &str| it.split(' ').map(|it| Field::Text(it.into())).collect();
            assert_eq!(search(&pattern.levels[0], name), expected.map(texts), "{name}");
        }
    }
}
