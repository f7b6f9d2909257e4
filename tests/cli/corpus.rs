//! Public images against the answers that SciPy and OpenCV give for them.

use crate::common::{backends, corpus, fluocount, read_json};

fn check_group(group: &str) {
    let Some(corpus) = corpus() else { return };
    let cases = read_json(corpus.join("cases.json"));
    let cases: Vec<_> =
        cases.as_array().unwrap().iter().filter(|case| case["group"] == group).collect();
    assert!(!cases.is_empty());
    for backend in backends() {
        for case in &cases {
            let args = case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
            let log = fluocount(&corpus, ["run", "--backend", backend].into_iter().chain(args))
                .exits(0)
                .log();
            for column in ["pixels", "objects"] {
                assert_eq!(
                    serde_json::json!(log.numbers(column)),
                    case[column],
                    "{column} of {} on {backend}",
                    case["args"]
                );
            }
        }
    }
}

#[test]
fn core_cases() {
    check_group("core");
}

#[test]
fn format_cases() {
    check_group("formats");
}

#[test]
fn object_cases() {
    check_group("objects");
}
