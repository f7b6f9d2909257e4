//! Numbers as the page shows them.

/// With commas between the thousands.
pub(super) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// To four digits, or to a whole number if that has more.
pub(super) fn rounded(number: f64) -> String {
    let magnitude = number.abs().log10().floor();
    match magnitude {
        _ if number == 0.0 => "0".into(),
        ..-6.0 | 18.0.. => format!("{number:.3e}"),
        _ => with_decimals(number, (3.0 - magnitude).max(0.0) as usize),
    }
}

/// The seconds in the unit of time that suits them, and the unit's name.
pub(super) fn time_unit(seconds: f64) -> (f64, &'static str) {
    match seconds {
        ..600.0 => (1.0, "s"),
        ..10_800.0 => (60.0, "min"),
        _ => (3600.0, "h"),
    }
}

pub(super) fn duration(seconds: f64) -> String {
    let (unit, name) = time_unit(seconds);
    format!("{} {name}", with_decimals(seconds / unit, 3))
}

/// To six decimals, or to seven digits if that is finer, as for the thresholds of float images.
pub(super) fn precise(number: f64) -> String {
    let magnitude = number.abs().log10().floor();
    match magnitude {
        _ if number == 0.0 => "0".into(),
        ..-6.0 => format!("{:e}", format!("{number:.6e}").parse().unwrap_or(number)),
        _ => with_decimals(number, (6.0 - magnitude).max(6.0) as usize),
    }
}

/// Without zeros at the end of its decimals.
pub(super) fn with_decimals(number: f64, decimals: usize) -> String {
    let text = format!("{:.decimals$}", number.abs());
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let (whole, fraction) =
        (whole.parse().map_or(whole.to_owned(), grouped), fraction.trim_end_matches('0'));
    let sign = if number < 0.0 && (whole != "0" || !fraction.is_empty()) { "−" } else { "" };
    format!("{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_numbers_keep_their_digits() {
        let shown = [0.0, 2e-8, 1.2345678e-20, 0.00001234567, 0.1f32.into(), 1234.5].map(precise);
        assert_eq!(shown, ["0", "2e-8", "1.234568e-20", "0.00001234567", "0.1", "1,234.5"]);
    }

    #[test]
    fn shown_numbers_keep_four_digits_and_all_their_whole_ones() {
        let shown = [0.0, 1234567.8, 19.2567, -0.012346, 100.0, 999.96].map(rounded);
        assert_eq!(shown, ["0", "1,234,568", "19.26", "−0.01235", "100", "1,000"]);
    }
}
