//! Numbers as logs hold them, also after a spreadsheet has saved them.

/// What R, pandas and databases write for an empty cell.
const NOTHING: [&[u8]; 5] = [b"", b"na", b"n/a", b"nan", b"null"];

/// `None` for an empty cell. A comma is a decimal comma.
pub(super) fn decimal(cell: &[u8]) -> Result<Option<f64>, &'static str> {
    if NOTHING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
        return Ok(None);
    }
    let text = std::str::from_utf8(cell).unwrap_or_default();
    let number = text.parse().or_else(|_| text.replacen(',', ".", 1).parse::<f64>());
    // Any value of a 32-bit float passes, and nothing that could overflow in a sum.
    number.ok().filter(|number| number.abs() < 1e39).map(Some).ok_or("which is not a number")
}

/// `None` for an empty cell.
pub(super) fn whole(cell: &[u8]) -> Result<Option<u64>, &'static str> {
    const MOST_EXACT: f64 = (1u64 << 53) as f64;
    if (1..16).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit) {
        return Ok(Some(cell.iter().fold(0, |sum, digit| 10 * sum + u64::from(digit - b'0'))));
    }
    // `5,000` is five thousand in one country, and five in another.
    if let [.., b',' | b'.' | b' ' | b'\'' | 0xa0 | 0xaf, b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] =
        cell
    {
        return Err("which may have a thousands separator: save whole numbers as plain digits");
    }
    match decimal(cell)? {
        Some(number) if number.fract() != 0.0 || !(0.0..=MOST_EXACT).contains(&number) => {
            Err("which is not a whole number from 0 up")
        }
        number => Ok(number.map(|number| number as u64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_are_read_exactly_or_not_at_all() {
        for text in ["5000", "5000.0", "5000,00", "5E+03"] {
            assert_eq!(whole(text.as_bytes()), Ok(Some(5000)), "{text}");
        }
        for text in ["5,000", "5.000", "5\u{a0}000", "1,234,567", "2.5", "-1", "inf", "1e30", "x"] {
            assert!(whole(text.as_bytes()).is_err(), "{text}");
        }
        assert_eq!(whole(b"NA"), Ok(None));
    }
}
