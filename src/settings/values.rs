//! Values that many options share: switches, numbers, durations and sizes.

use std::path::Path;
use std::time::Duration;

use super::{Arity, Value};
use crate::frame::Layout;

impl Value for bool {
    const ARITY: Arity = Arity::Switch;

    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        text.parse().map_err(|_| "expected true or false".into())
    }

    fn store(&self) -> toml::Value {
        (*self).into()
    }
}

impl Value for String {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        Ok(text.to_owned())
    }

    fn store(&self) -> toml::Value {
        self.as_str().into()
    }
}

/// The largest whole number that a pipeline file can hold.
pub(crate) const NO_LIMIT: u64 = i64::MAX as u64;

/// A whole number from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Whole<const MIN: u64, const MAX: u64>(pub u64);

impl<const MIN: u64, const MAX: u64> Value for Whole<MIN, MAX> {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let digits = text.trim().strip_suffix(".0").unwrap_or(text.trim());
        match digits.parse() {
            Ok(number) if (MIN..=MAX).contains(&number) => Ok(Self(number)),
            _ if MAX == NO_LIMIT => Err(format!("expected a whole number from {MIN} up")),
            _ => Err(format!("expected a whole number from {MIN} to {MAX}")),
        }
    }

    fn store(&self) -> toml::Value {
        (self.0 as i64).into()
    }
}

/// A number from a millionth to a thousand million.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Positive(pub f64);

impl Value for Positive {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let number = text.trim().parse().ok().filter(|number| (1e-6..=1e9).contains(number));
        number.map(Self).ok_or_else(|| "expected a number above 0, such as 2.5".into())
    }

    fn store(&self) -> toml::Value {
        self.0.into()
    }
}

/// A number from 0 to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Decimal<const MAX: u32>(pub f64);

impl<const MAX: u32> Value for Decimal<MAX> {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let number = text.trim().parse().ok().filter(|number| (0.0..=MAX.into()).contains(number));
        number.map(Self).ok_or_else(|| format!("expected a number from 0 to {MAX}, such as 1.5"))
    }

    fn store(&self) -> toml::Value {
        self.0.into()
    }
}

impl Value for Duration {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        const TEN_YEARS: f64 = 10.0 * 365.0 * 86_400.0;
        let units = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
        let seconds = units.iter().find_map(|(unit, scale)| {
            Some(text.trim().strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
        });
        match seconds {
            Some(seconds) if (1e-9..=TEN_YEARS).contains(&seconds) => {
                Ok(Self::from_secs_f64(seconds))
            }
            _ => Err("expected a time above 0 with its unit, such as 20ms, 1.5s, 10m or 2h".into()),
        }
    }

    fn store(&self) -> toml::Value {
        format!("{}s", self.as_secs_f64()).into()
    }
}

/// A frame's width and height.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Size {
    pub width: usize,
    pub height: usize,
}

impl Value for Size {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let Some([width, height]) = whole_numbers(text, &['x', 'X']) else {
            return Err("expected WIDTHxHEIGHT, such as 640x480".into());
        };
        Layout::check_size(width, height, 1).map_err(|error| error.to_string())?;
        Ok(Self { width, height })
    }

    fn store(&self) -> toml::Value {
        format!("{}x{}", self.width, self.height).into()
    }
}

/// Exactly `N` whole numbers with one of `separators` between them.
pub(crate) fn whole_numbers<const N: usize>(text: &str, separators: &[char]) -> Option<[usize; N]> {
    let numbers = text.split(separators).map(|number| number.trim().parse().ok());
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse<T: Value>(text: &str) -> Result<T, String> {
        T::parse(text, Path::new(""))
    }

    #[test]
    fn durations_need_a_unit() {
        assert_eq!(parse("20ms"), Ok(Duration::from_millis(20)));
        assert_eq!(parse("1.5 m"), Ok(Duration::from_secs(90)));
        assert_eq!(parse("2h"), Ok(Duration::from_secs(7200)));
        for wrong in ["10", "0s", "-1s", "infs", "nans", "1e30h", "ms", ""] {
            assert!(parse::<Duration>(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn numbers_out_of_range_are_told_the_range() {
        assert_eq!(parse::<Whole<1, 16>>("12.0"), Ok(Whole(12)));
        assert_eq!(
            parse::<Whole<1, 16>>("17").unwrap_err(),
            "expected a whole number from 1 to 16"
        );
        assert!(parse::<Positive>("nan").is_err());
        assert!(parse::<Size>("0x4").is_err());
    }
}
