//! Lengths and times in the units that files name.

/// A length in micrometres, if it is one. Inches only ever come from a dots-per-inch tag.
pub(super) fn micrometres(length: f64, unit: &str) -> Option<f64> {
    let scale = match unit.trim().to_lowercase().trim_end_matches('s') {
        "µm" | "μm" | "\\u00b5m" | "\\u03bcm" | "um" | "micron" | "micrometer" | "micrometre" => {
            1.0
        }
        "pm" => 1e-6,
        "å" | "\\u00c5" => 1e-4,
        "nm" | "nanometer" | "nanometre" => 1e-3,
        "mm" | "millimeter" | "millimetre" => 1e3,
        "cm" | "centimeter" | "centimetre" => 1e4,
        "m" | "meter" | "metre" => 1e6,
        _ => return None,
    };
    Some(length * scale).filter(|length| length.is_finite() && *length > 0.0)
}

pub(super) fn seconds(time: f64, unit: &str) -> Option<f64> {
    let seconds = match unit.trim().to_lowercase().as_str() {
        "ns" => time / 1e9,
        "µs" | "μs" | "\\u00b5s" | "us" | "usec" => time / 1e6,
        "ms" | "msec" | "msecs" | "millisecond" | "milliseconds" => time / 1e3,
        "s" | "sec" | "secs" | "second" | "seconds" => time,
        "min" | "mins" | "minute" | "minutes" => time * 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => time * 3600.0,
        "d" | "day" | "days" => time * 86_400.0,
        _ => return None,
    };
    Some(seconds).filter(|seconds| seconds.is_finite())
}
