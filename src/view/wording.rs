//! Makes messages name the page's controls, where the command line has options.

/// Each option that has a control, with that control's label in `page/index.html`.
const CONTROLS: [(&str, &str); 16] = [
    ("model", "Nuclei model"),
    ("colors", "Teach"),
    ("channel", "Channel"),
    ("threshold", "Threshold"),
    ("threshold-scale", "Scale"),
    ("tolerance", "Tolerance"),
    ("diameter", "Diameter"),
    ("smooth", "Smoothing"),
    ("top-hat", "Top-hat"),
    ("open", "Opening"),
    ("min-size", "Least size"),
    ("max-size", "Greatest size"),
    ("split", "Split"),
    ("fill-holes", "Fill holes"),
    ("invert", "Dark objects"),
    ("roi", "Region"),
];

/// An option without a control keeps its own name.
pub(super) fn control_name(key: &str) -> String {
    let control = CONTROLS.iter().find(|(own, _)| *own == key);
    control.map_or_else(|| format!("--{key}"), |(_, label)| format!("“{label}”"))
}

pub(super) fn with_control_names(message: &str) -> String {
    let reword = |word: &str| match word.strip_prefix("--") {
        Some(rest) => {
            let key = rest.trim_end_matches([',', ':', ';', '.']);
            control_name(key) + &rest[key.len()..]
        }
        None => word.to_owned(),
    };
    Vec::from_iter(message.replace("--model nuclei", "--model").split(' ').map(reword)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_options_that_have_a_control_are_renamed() {
        assert_eq!(
            with_control_names("a--split.tif: try --model nuclei, --threshold-from or --split."),
            "a--split.tif: try “Nuclei model”, --threshold-from or “Split”."
        );
    }

    #[test]
    fn the_page_has_each_label() {
        let page = [include_str!("page/index.html"), include_str!("page/tuning.js")].concat();
        CONTROLS.iter().for_each(|(_, label)| assert!(page.contains(label), "{label}"));
    }
}
