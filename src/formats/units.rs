//! Lengths and times in the units that files name.

/// A length in micrometres, if it is one. Inches only ever come from a dots-per-inch tag.
pub(super) fn micrometres(length: f64, unit: &str) -> Option<f64> {
    let scale = match unit.trim().to_lowercase().trim_end_matches('s') {
        "µm" | "μm" | "\\u00b5m" | "\\u03bcm" | "um" | "micron" | "micrometer" | "micrometre" => {
            1.0
        }
        "fm" | "femtometer" | "femtometre" => 1e-9,
        "pm" | "picometer" | "picometre" => 1e-6,
        "å" | "\\u00c5" | "angstrom" | "ångström" => 1e-4,
        "nm" | "nanometer" | "nanometre" => 1e-3,
        "mm" | "millimeter" | "millimetre" => 1e3,
        "cm" | "centimeter" | "centimetre" => 1e4,
        "dm" | "decimeter" | "decimetre" => 1e5,
        "m" | "meter" | "metre" => 1e6,
        _ => return None,
    };
    Some(length * scale).filter(|length| length.is_finite() && *length > 0.0)
}

pub(super) fn seconds(time: f64, unit: &str) -> Option<f64> {
    let unit = unit.trim().to_lowercase();
    let prefix =
        ["seconds", "second", "secs", "sec", "s"].iter().find_map(|it| unit.strip_suffix(it));
    let seconds = match (prefix, unit.trim_end_matches('s')) {
        (_, "min" | "minute") => time * 60.0,
        (None, "h") | (_, "hr" | "hour") => time * 3600.0,
        (None, "d") | (_, "day") => time * 86_400.0,
        (Some("f" | "femto"), _) => time / 1e15,
        (Some("p" | "pico"), _) => time / 1e12,
        (Some("n" | "nano"), _) => time / 1e9,
        (Some("µ" | "μ" | "\\u00b5" | "u" | "micro"), _) => time / 1e6,
        (Some("m" | "milli"), _) => time / 1e3,
        (Some("c" | "centi"), _) => time / 1e2,
        (Some("d" | "deci"), _) => time / 1e1,
        (Some(""), _) => time,
        (Some("h" | "hecto"), _) => time * 1e2,
        (Some("k" | "kilo"), _) => time * 1e3,
        _ => return None,
    };
    Some(seconds).filter(|seconds| seconds.is_finite())
}
