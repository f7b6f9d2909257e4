//! One definition of each option, from which the command line, its help, pipeline files and the
//! library's setters all follow.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use super::Settings;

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

/// What holds for an option besides its name, its value and its help.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fact {
    /// It means something for one image alone, so a `Counter` takes it.
    ForOneImage,
    /// Python has no keyword for it.
    NoKeyword,
    /// It is refused for any other source.
    OnlyFor(Sources),
    /// It is refused without one of these options.
    Needs(&'static [&'static str]),
    /// It changes no count and no time, so a resumed run may have another value.
    FreeOnResume,
    /// A revision of the settings may change it.
    Revisable,
    /// Most users need it, so `-h` lists it, with these few words.
    Common(&'static str),
    /// The label of its control in the live view's page.
    Control(&'static str),
}

/// The kinds of source that an option is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sources {
    /// Files, also in a watched folder.
    Files,
    Cameras,
    /// Cameras and standard input.
    Streams,
    /// Those, and the demo.
    OfChosenSize,
    /// Files that are there already, and the demo.
    Recorded,
    /// Those, and standard input.
    Finite,
    WithoutClock,
}

/// An option's names, help and facts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spec {
    pub key: &'static str,
    pub value_name: &'static str,
    pub heading: &'static str,
    pub help: &'static str,
    pub arity: Arity,
    /// Those of its whole group, and its own.
    pub facts: [&'static [Fact]; 2],
}

impl Spec {
    /// The options of a run, in the order of the help.
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Spec>> =
            LazyLock::new(|| Settings::new().options().into_iter().map(|(spec, _)| spec).collect());
        &ALL
    }

    pub fn named(key: &str) -> Option<&'static Self> {
        Self::all().iter().find(|spec| spec.key == key)
    }

    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        self.facts.into_iter().flatten().copied()
    }

    pub fn is(&self, fact: Fact) -> bool {
        self.facts().any(|own| own == fact)
    }

    /// The label of its control in the live view, in quotes, if it has one.
    pub fn control(&self) -> Option<String> {
        self.facts().find_map(|fact| match fact {
            Fact::Control(label) => Some(format!("“{label}”")),
            _ => None,
        })
    }

    /// Whether it can be turned off by its [opposite](Self::opposite).
    pub fn is_switch(&self) -> bool {
        matches!(self.arity, Arity::Switch | Arity::Optional)
    }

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

impl Settings {
    /// The options that are given, other than switches that are turned off.
    pub(crate) fn given_options(&self) -> Vec<Spec> {
        let mut settings = self.clone();
        let options = settings.options().into_iter();
        let given = options.filter(|(_, slot)| slot.stored().is_some_and(|it| it != false.into()));
        given.map(|(spec, _)| spec).collect()
    }

    /// Refuses an option that does nothing without another.
    pub(crate) fn check_needs(&self) -> crate::Result<()> {
        let given = self.given_options();
        let is_given = |key: &&str| given.iter().any(|spec| spec.key == *key);
        for spec in &given {
            for fact in spec.facts() {
                if let Fact::Needs(others) = fact
                    && !others.iter().any(is_given)
                {
                    let with_value = |other: &Spec| match other.is_switch() {
                        true => format!("--{}", other.key),
                        false => format!("--{} {}", other.key, other.value_name),
                    };
                    let others = Vec::from_iter(
                        others.iter().filter_map(|it| Spec::named(it)).map(with_value),
                    );
                    let why = format!("--{} needs {}", spec.key, others.join(" or "));
                    return Err(crate::Error::settings(why));
                }
            }
        }
        Ok(())
    }
}

/// A switch that was not given is off.
pub(crate) fn is_on(switch: Option<bool>) -> bool {
    switch.unwrap_or(false)
}

/// Options with the places of their values.
pub(crate) type Options<'a> = Vec<(Spec, &'a mut dyn ValueSlot)>;

/// Declares a struct of options. Each is `"key" "VALUE_NAME" => field: Type` under its heading,
/// and its doc comment is its help. Its [`Fact`]s follow its type in brackets, and those of all
/// options follow the struct's name. A field is `None` where the option was not given.
macro_rules! option_group {
    (
        $(#[doc = $doc:literal])+
        struct $group:ident $([$($shared:expr),+])? {$(
            $heading:literal {$(
                $(#[doc = $help:literal])+
                $key:literal $($value_name:literal)? => $field:ident: $type:ty $([$($fact:expr),+])?,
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
                #[allow(unused_imports, reason = "not every group has facts")]
                use $crate::settings::{Fact::*, Sources::*};
                const SHARED: &[$crate::settings::Fact] = &[$($($shared),+)?];
                vec![$($((
                    $crate::settings::Spec {
                        key: $key,
                        value_name: concat!("" $(, $value_name)?),
                        heading: $heading,
                        help: concat!($($help),+).trim_ascii(),
                        arity: <$type as $crate::settings::Value>::ARITY,
                        facts: [SHARED, const { &[$($($fact),+)?] }],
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
