//! Allows for what Windows and word processors do to a pipeline file.

use std::path::Path;

/// The same text, with `"data\new"` turned into `'data\new'`: TOML would read a line break there.
/// Nothing moves, so that faults are still shown at their place.
pub(super) fn with_literal_paths(text: &str) -> String {
    text.split_inclusive('\n').map(line_with_literal_paths).collect()
}

fn line_with_literal_paths(line: &str) -> String {
    let mut line = line.to_owned();
    let mut at = 0;
    while let Some(start) = line[at..].find(['"', '\'', '#']).map(|found| at + found) {
        let rest = &line[start + 1..];
        let len = match line.as_bytes()[start] {
            b'\'' => rest.find('\''),
            b'"' => rest.find('"'),
            _ => None,
        };
        let Some(len) = len else { break };
        at = start + len + 2;
        if line.as_bytes()[start] == b'"' && is_windows_path(&rest[..len], &line[at..]) {
            line.replace_range(start..start + 1, "'");
            line.replace_range(at - 1..at, "'");
        }
    }
    line
}

/// Whether the backslashes between two quotes are meant as they stand.
fn is_windows_path(quoted: &str, after: &str) -> bool {
    if quoted.starts_with('/') || quoted.contains('\'') {
        return false;
    }
    let has_digits = |text: &str, count| {
        text.get(1..=count).is_some_and(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit()))
    };
    let ends_value = || after.trim_start().chars().next().is_none_or(|next| ",]}#".contains(next));
    quoted.replace(r"\\", "/").split('\\').skip(1).any(|escape| match escape.chars().next() {
        None => ends_value(),
        Some('u') => !has_digits(escape, 4),
        Some('U') => !has_digits(escape, 8),
        Some(_) => true,
    })
}

/// A value with the folders of any path in it separated as this system does it.
pub(super) fn with_own_separators(value: String, base: &Path) -> Result<String, String> {
    if std::path::is_separator('\\') || value.starts_with('/') {
        return Ok(value);
    }
    let has_drive = matches!(value.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic());
    if !has_drive && !value.contains('\\') || base.join(&value).exists() {
        return Ok(value);
    }
    if has_drive || value.starts_with('\\') {
        return Err("this is a path on a Windows machine; give it relative to this file".into());
    }
    Ok(value.replace('\\', "/"))
}

/// What to do about a line that is not TOML, where the cause is a common one.
pub(super) fn advice(line: &str) -> Option<&'static str> {
    let code = line.split('#').next().unwrap_or(line);
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let around_comma = code.split_once('=').and_then(|(_, value)| value.trim().split_once(','));
    if code.contains(['“', '”', '„', '‘', '’', '«', '»']) {
        Some("these are a word processor's curly quotes; type straight ones: \"text\"")
    } else if code.contains(['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}']) {
        Some("this line has a no-break or invisible space; type an ordinary one")
    } else if code.contains(['–', '—', '−']) {
        Some("this line has a long dash; type a hyphen: -")
    } else if around_comma.is_some_and(|(whole, part)| is_digits(whole) && is_digits(part)) {
        Some("write decimals with a point, as 1.5, and lists in brackets, as [1, 5]")
    } else if code.contains('\\') {
        Some("write a path with / between its folders, in quotes")
    } else {
        None
    }
}
