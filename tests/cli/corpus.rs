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

#[test]
fn stack_cases() {
    check_group("stacks");
}

#[test]
fn the_nuclei_pipeline_counts_within_five_percent_of_the_published_labels() {
    let Some(corpus) = corpus() else { return };
    let pipeline = concat!(env!("CARGO_MANIFEST_DIR"), "/pipelines/nuclei.toml");
    let truth = crate::common::Table::read(corpus.join("nuclei/truth.csv"));
    for backend in backends() {
        let args =
            ["run", "-p", pipeline, "--backend", backend].into_iter().chain(truth.text("file"));
        let counts = fluocount(&corpus.join("nuclei"), args).exits(0).log().decimals("objects");
        let errors = counts
            .iter()
            .zip(truth.decimals("count_area_ge_25"))
            .map(|(count, truth)| (count / truth - 1.0).abs());
        let error = errors.sum::<f64>() / truth.rows.len() as f64;
        assert!(error <= 0.05, "{error}");
    }
}
