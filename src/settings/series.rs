//! The value of `--series`.

use std::path::Path;

use super::{Arity, Value};

/// Numbers, names and wells, as they were given.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SeriesChoice(pub Vec<String>);

impl Value for SeriesChoice {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let items = Vec::from_iter(text.split(',').map(|item| item.trim().to_owned()));
        match items.iter().any(String::is_empty) {
            true => Err("expected numbers from 0, names or wells, such as 0,2 or B03".to_owned()),
            false => Ok(Self(items)),
        }
    }

    fn store(&self) -> toml::Value {
        self.0.clone().into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}
