//! Runs whose right answers are known, from the `cases.json` of folders beside the corpus.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::{self, Finished, Table};

/// A folder beside the corpus, or a visible skip.
pub fn beside_corpus(name: &str) -> Option<PathBuf> {
    let folder = common::corpus()?.join("..").join(name);
    if !folder.is_dir() {
        common::skip(&format!("there is no folder `{name}` beside the corpus"));
        return None;
    }
    Some(folder)
}

/// Runs those cases of a folder that are wanted, and names all that fail.
pub fn check_cases(folder: &Path, is_wanted: impl Fn(&Value) -> bool) {
    let cases = common::read_json(folder.join("cases.json"));
    let cases = cases.as_array().unwrap().iter();
    let cases = Vec::from_iter(cases.filter(|case| is_wanted(case)));
    assert!(!cases.is_empty());
    let failures = Vec::from_iter(cases.iter().filter_map(|case| failure(folder, case)));
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// A case has `args`, perhaps `stdin`, and either `pixels` or `right`. The keys of `right` are
/// columns of the log, in which `null` is an empty cell, or else keys of the summary. Two are
/// special: `tracks` counts the rows of the track log, and `divisions` is the sum of that column.
///
/// Each count may be off by the share `tolerance`. With `or_flagged`, a row that is `bad` or has a
/// doubt may have any count.
fn failure(folder: &Path, case: &Value) -> Option<String> {
    let scratch = crate::folder();
    let [summary, tracks] = ["summary.json", "tracks.csv"].map(|name| scratch.path().join(name));
    let right = case.get("right").cloned().unwrap_or_else(|| json!({"pixels": case["pixels"]}));
    let mut command = common::command();
    command.current_dir(folder).args(["run", "--backend=cpu", "--summary"]).arg(&summary);
    if right.get("tracks").is_some() {
        command.arg("--tracks-csv").arg(&tracks);
    }
    let args = case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    // The cases about channels are given nothing but their file.
    command.args(args.take(if case["group"] == "channels" { 1 } else { usize::MAX }));
    if let Some(name) = case["stdin"].as_str() {
        command.stdin(File::open(folder.join(name)).unwrap());
    }
    let run = Finished::from(command.output().unwrap());
    let complaint = |what: String| Some(format!("{}: {what}\n{}", case["args"], run.stderr));
    // Only a case with `right` can have `bad` rows, which make the status 3.
    if run.code != Some(0) && (run.code != Some(3) || case.get("right").is_none()) {
        return complaint(format!("the exit status is {:?}", run.code));
    }
    let (log, summary) = (run.log(), common::read_json(&summary));
    let column = |key| log.text(key).into_iter().map(|cell| cell.parse::<u64>().ok());
    let tolerance = case["tolerance"].as_f64().unwrap_or(0.0);
    let is_near = |found: &Value, right: &Value| match found.as_f64().zip(right.as_f64()) {
        Some((found, right)) => (found - right).abs() <= tolerance * right,
        None => found == right,
    };
    let is_excused = |row: usize| {
        case["or_flagged"] == true
            && (log.text("status")[row] == "bad" || !log.text("doubt")[row].is_empty())
    };
    right.as_object().unwrap().iter().find_map(|(key, right)| {
        let found = match key.as_str() {
            "tracks" => json!(Table::read(&tracks).rows.len()),
            "divisions" if right.is_number() => json!(column(key).flatten().sum::<u64>()),
            _ if log.header.contains(key) => json!(Vec::from_iter(column(key))),
            _ => summary[key].clone(),
        };
        let is_right = match found.as_array().zip(right.as_array()) {
            Some((found, right)) => {
                found.len() == right.len()
                    && (0..right.len()).all(|it| is_near(&found[it], &right[it]) || is_excused(it))
            }
            None => is_near(&found, right),
        };
        if is_right { None } else { complaint(format!("{key} is {found}, not {right}")) }
    })
}
