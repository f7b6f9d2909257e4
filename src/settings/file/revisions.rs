//! Reads the `[revision.N]` tables of a run file.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeString, DeValue};

use super::{FileFault, assign_all, assign_named, scalar, split_off, tables_in};
use crate::settings::revision::FIRST_FRAME;
use crate::settings::{Revision, Settings};

pub(super) fn read(
    kind: &Spanned<DeString<'_>>,
    tables: &Spanned<DeValue<'_>>,
    base: &Path,
) -> Result<Vec<Revision>, FileFault> {
    let mut revisions: Vec<Revision> = Vec::new();
    for (name, table) in tables_in(kind, tables)? {
        let fault = |detail| FileFault {
            title: format!("bad revision `{}`", name.get_ref()),
            detail,
            span: name.span(),
        };
        let number = revisions.len() + 1;
        if *name.get_ref() != number.to_string() {
            return Err(fault(format!("expected {number}: revisions are numbered in order")));
        }
        let (start, table) = split_off(tables_in(kind, table)?.clone(), &[FIRST_FRAME]);
        let earliest = revisions.last().map_or(0, |before| before.first_frame);
        let first_frame = (start.values().find_map(|value| scalar(value).ok()?.parse().ok()))
            .filter(|frame| (earliest..=i64::MAX as u64).contains(frame))
            .ok_or_else(|| fault(format!("expected a `{FIRST_FRAME}` from {earliest} up")))?;
        let (classes, options) = split_off(table, &["class"]);
        let mut settings = Settings::new();
        assign_all(Revision::options(&mut settings), &options, base)?;
        assign_named(&mut settings, &classes, base)?;
        revisions.push(Revision { first_frame, settings });
    }
    Ok(revisions)
}
