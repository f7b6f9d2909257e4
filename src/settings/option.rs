//! One definition of each option, from which the command line, its help, pipeline files and the
//! library's setters all follow.

use std::ffi::OsStr;
use std::path::Path;

/// How an option is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arity {
    /// On or off: `--X` and `--no-X`, or `true` and `false` in a file.
    Switch,
    One,
    /// Alone, which stands for `true`, or with `=` and a value. `--no-X` stands for `false`.
    Optional,
    /// Repeated on the command line; a list or a table in a file.
    Many,
}

/// The type of an option's value.
pub(crate) trait Value: Sized {
    const ARITY: Arity = Arity::One;

    /// Reads the value from text. Paths in it are relative to `base`. The error says what is
    /// allowed; the caller shows the option and the text.
    fn parse(text: &str, base: &Path) -> Result<Self, String>;

    /// As [`parse`](Self::parse), for the values that need not be UTF-8.
    fn parse_os(text: &OsStr, base: &Path) -> Result<Self, String> {
        Self::parse(text.to_str().ok_or("expected UTF-8 text")?, base)
    }

    /// The value as a pipeline file holds it, so that it reads back the same from anywhere.
    fn store(&self) -> toml::Value;

    /// Takes in a further item of an option that has [`Arity::Many`].
    fn extend(&mut self, more: Self) {
        *self = more;
    }
}

/// An option's names and help.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spec {
    pub key: &'static str,
    pub value_name: &'static str,
    pub heading: &'static str,
    pub help: &'static str,
    pub arity: Arity,
}

impl Spec {
    /// The name that turns a switch off.
    pub fn opposite(&self) -> String {
        self.key.strip_prefix("no-").map_or_else(|| format!("no-{}", self.key), str::to_owned)
    }
}

/// The place where an option's value is kept, whatever its type.
pub(crate) trait ValueSlot {
    fn assign(&mut self, text: &OsStr, base: &Path) -> Result<(), String>;

    /// `None` where the option was not given.
    fn stored(&self) -> Option<toml::Value>;

    fn clear(&mut self);
}

impl<T: Value> ValueSlot for Option<T> {
    fn assign(&mut self, text: &OsStr, base: &Path) -> Result<(), String> {
        let value = T::parse_os(text, base)?;
        match self {
            Some(earlier) => earlier.extend(value),
            None => *self = Some(value),
        }
        Ok(())
    }

    fn stored(&self) -> Option<toml::Value> {
        self.as_ref().map(T::store)
    }

    fn clear(&mut self) {
        *self = None;
    }
}

/// A switch that was not given is off.
pub(crate) fn is_on(switch: Option<bool>) -> bool {
    switch.unwrap_or(false)
}

/// Options with the places of their values.
pub(crate) type Options<'a> = Vec<(Spec, &'a mut dyn ValueSlot)>;

/// Declares a struct of options. Each is `"key" "VALUE_NAME" => field: Type` under its heading,
/// and its doc comment is its help. A field is `None` where the option was not given.
macro_rules! option_group {
    (
        $(#[doc = $doc:literal])+
        struct $group:ident {$(
            $heading:literal {$(
                $(#[doc = $help:literal])+
                $key:literal $($value_name:literal)? => $field:ident: $type:ty,
            )+}
        )+}
    ) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, Default, PartialEq)]
        pub(crate) struct $group {$($(
            pub $field: Option<$type>,
        )+)+}

        impl $group {
            pub fn options(&mut self) -> $crate::settings::Options<'_> {
                vec![$($((
                    $crate::settings::Spec {
                        key: $key,
                        value_name: concat!("" $(, $value_name)?),
                        heading: $heading,
                        help: concat!($($help),+).trim_ascii(),
                        arity: <$type as $crate::settings::Value>::ARITY,
                    },
                    &mut self.$field as &mut dyn $crate::settings::ValueSlot,
                ),)+)+]
            }

            /// Replaces the options that `top` sets, and keeps the others.
            #[allow(dead_code, reason = "groups that only a file's tables have are never overlaid")]
            pub fn overlay(&mut self, top: Self) {$($(
                self.$field = top.$field.or(self.$field.take());
            )+)+}
        }
    };
}

/// Makes an enum of plain words an option's value.
macro_rules! word_value {
    ($type:ty { $($word:literal => $variant:ident),+ $(,)? }) => {
        impl $crate::settings::Value for $type {
            fn parse(text: &str, _: &std::path::Path) -> Result<Self, String> {
                match text.trim().to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("expected one of {}", [$($word),+].join(", "))),
                }
            }

            fn store(&self) -> toml::Value {
                self.to_string().into()
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $word),+ })
            }
        }
    };
}

pub(crate) use {option_group, word_value};
