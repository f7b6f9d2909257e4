//! Runs whose right answers are known, from the `cases.json` of folders beside the corpus.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::{self, Finished};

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
/// columns of the log, in which `null` is an empty cell, or else keys of the summary.
fn failure(folder: &Path, case: &Value) -> Option<String> {
    let scratch = crate::folder();
    let summary = scratch.path().join("summary.json");
    let mut command = common::command();
    command.current_dir(folder).args(["run", "--backend=cpu", "--summary"]).arg(&summary);
    command.args(case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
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
    let right = case.get("right").cloned().unwrap_or_else(|| json!({"pixels": case["pixels"]}));
    right.as_object().unwrap().iter().find_map(|(key, right)| {
        let found = match log.header.contains(key) {
            true => log.text(key).iter().map(|cell| json!(cell.parse::<u64>().ok())).collect(),
            false => summary[key].clone(),
        };
        if found == *right { None } else { complaint(format!("{key} is {found}, not {right}")) }
    })
}
