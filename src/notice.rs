//! Things the user should know that do not end the run.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::settings::Spec;

/// What a [`Notice`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoticeKind {
    /// How the run reads its input or its settings, or what it has met on its way.
    Remark,
    /// The size of a pixel, and where it comes from.
    Calibration,
    /// The settings leave nothing to count in frames of this kind.
    NothingCounted,
    /// A reason to doubt the counts of the whole run.
    Warning,
}

/// How a notice writes the options that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spelling {
    /// As in `--min-size N`.
    CommandLine,
    /// As in `min_size=N`.
    Python,
    /// By the label of its control in the live view, if it has one.
    Page,
}

/// Something that a user should know. It displays its options as the command line spells them.
#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    kind: NoticeKind,
    text: String,
    options: Vec<NamedOption>,
    /// Whether a change of the settings in the live view puts it out of date.
    pub(crate) is_of_settings: bool,
}

/// An option in a notice's text, and the value that follows it there.
#[derive(Debug, Clone, PartialEq)]
struct NamedOption {
    /// Without its dashes. It may be the name that turns a switch off.
    name: String,
    value: Option<String>,
    place: Range<usize>,
}

/// A [`Notice`] as `format!` writes it. Only the literal names options, so that a file's name stays
/// as it is even if it looks like one.
macro_rules! notice {
    ($literal:literal $($rest:tt)*) => {
        $crate::notice::Notice::naming(format!($literal $($rest)*), |name| $literal.contains(name))
    };
}
pub(crate) use notice;

impl Notice {
    /// `is_named` is asked about each word of the text that looks like an option.
    pub(crate) fn naming(text: String, is_named: impl Fn(&str) -> bool) -> Self {
        let starts = text.match_indices("--").map(|(start, _)| start);
        let starts = starts.filter(|&start| start == 0 || text[..start].ends_with([' ', '(']));
        let options = starts.filter_map(|start| NamedOption::at(&text, start));
        let options = options.filter(|option| is_named(&format!("--{}", option.name))).collect();
        Self { options, ..text.into() }
    }

    /// For a text that holds none of the user's words, so that all its options are meant as such.
    pub(crate) fn advice(text: impl Into<String>) -> Self {
        Self::naming(text.into(), |_| true)
    }

    pub(crate) fn of_kind(self, kind: NoticeKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn of_settings(self) -> Self {
        Self { is_of_settings: true, ..self }
    }

    /// What it is about.
    pub fn kind(&self) -> NoticeKind {
        self.kind
    }

    /// The options that it names, as [`Settings::with`](crate::Settings::with) takes them.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().map(|option| option.name.as_str())
    }

    /// Its text, with its options written for one kind of reader.
    pub fn spelt(&self, spelling: Spelling) -> String {
        let mut text = self.text.clone();
        for option in self.options.iter().rev() {
            if let Some(words) = option.spelt(spelling) {
                text.replace_range(option.place.clone(), &words);
            }
        }
        text
    }
}

impl NamedOption {
    /// The option whose dashes are at `start`, if there is one of that name.
    fn at(text: &str, start: usize) -> Option<Self> {
        let rest = &text[start + 2..];
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
        let (name, rest) = rest.split_at(rest.find(|it| !is_in_name(it)).unwrap_or(rest.len()));
        let spec = Spec::all()
            .iter()
            .find(|it| it.key == name || it.is_switch() && it.opposite() == name)?;
        let word = match rest.get(1..).unwrap_or_default() {
            quoted if quoted.starts_with('\'') => {
                quoted[1..].find('\'').map_or("", |end| &quoted[..end + 2])
            }
            words => words.split(' ').next()?.trim_end_matches([',', ':', ';', '.', ')']),
        };
        let is_value = spec.value_name.split('|').any(|it| it == word)
            || word.starts_with(|it: char| {
                it.is_ascii_uppercase() || it.is_ascii_digit() || it == '\''
            })
            || word.contains('=');
        let has_value = !word.is_empty()
            && (rest.starts_with('=') || rest.starts_with(' ') && !spec.is_switch() && is_value);
        let value = has_value.then(|| word.to_owned());
        let end = start + 2 + name.len() + value.as_ref().map_or(0, |it| 1 + it.len());
        Some(Self { name: name.to_owned(), value, place: start..end })
    }

    /// `None` where it stays as the command line has it.
    fn spelt(&self, spelling: Spelling) -> Option<String> {
        let (spec, keyword) = (Spec::named(&self.name), self.name.replace('-', "_"));
        match (spelling, self.value.as_deref().map(|it| it.trim_matches('\''))) {
            (Spelling::CommandLine, _) => None,
            // Each built-in model is a choice of its own in the page's list of rules.
            (Spelling::Page, Some("spots")) if self.name == "model" => Some("“Spots model”".into()),
            (Spelling::Page, Some(value)) if self.name != "model" => {
                Some(format!("{} {value}", spec?.control()?))
            }
            (Spelling::Page, _) => spec?.control(),
            (Spelling::Python, None) if spec.is_some_and(|it| !it.is_switch()) => {
                Some(format!("`{keyword}`"))
            }
            (Spelling::Python, None) => Some(format!("`{keyword}=True`")),
            (Spelling::Python, Some(value)) => {
                let is_bare = value.parse::<f64>().is_ok() || !value.contains(char::is_lowercase);
                Some(if is_bare {
                    format!("`{keyword}={value}`")
                } else {
                    format!("`{keyword}={value:?}`")
                })
            }
        }
    }
}

/// A text that was put together names no option. `notice!` writes one that does.
impl From<String> for Notice {
    fn from(text: String) -> Self {
        Self { kind: NoticeKind::Remark, text, options: Vec::new(), is_of_settings: false }
    }
}

impl From<&'static str> for Notice {
    fn from(text: &'static str) -> Self {
        Self::advice(text)
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Passes notices to whoever runs the pipeline. Any thread may use a clone.
#[derive(Clone)]
pub(crate) struct Notices {
    listener: Arc<dyn Fn(Notice) + Send + Sync>,
    said: Arc<Mutex<HashSet<String>>>,
}

/// Notices that are kept until they are taken.
pub(crate) type KeptNotices = Arc<Mutex<Vec<Notice>>>;

impl Notices {
    pub fn new(listener: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), said: Arc::default() }
    }

    /// For a listener that takes each notice's text, as the command line spells it.
    pub fn as_text(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self::new(move |notice| listener(&notice.text))
    }

    /// Notices that are kept in the list returned beside them.
    pub fn kept() -> (Self, KeptNotices) {
        let kept = KeptNotices::default();
        let list = Arc::clone(&kept);
        (Self::new(move |notice| list.lock().push(notice)), kept)
    }

    pub fn say(&self, notice: impl Into<Notice>) {
        (self.listener)(notice.into());
    }

    /// Says it unless it was said before, for what would otherwise repeat with every frame.
    pub fn once(&self, notice: impl Into<Notice>) {
        let notice = notice.into();
        let is_new = self.said.lock().insert(notice.text.clone());
        if is_new {
            self.say(notice);
        }
    }
}

impl Default for Notices {
    /// Notices that nobody hears.
    fn default() -> Self {
        Self::new(|_| {})
    }
}

#[cfg(test)]
impl Notices {
    /// Notices whose texts are kept in the list returned beside them.
    pub fn recorded() -> (Self, Arc<Mutex<Vec<String>>>) {
        let heard = Arc::new(Mutex::new(Vec::new()));
        let list = Arc::clone(&heard);
        (Self::as_text(move |text| list.lock().push(text.to_owned())), heard)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reader_gets_the_options_in_its_own_spelling_and_names_stay_as_they_are() {
        let file = "a --invert b.tif";
        let notice = notice!(
            "{file}: try --roi, --project max, --volume=PLANES or --name-pattern 'p{{time}}' (--no-quality)"
        );
        assert_eq!(notice.spelt(Spelling::CommandLine), notice.to_string());
        assert_eq!(
            Vec::from_iter(notice.options()),
            ["roi", "project", "volume", "name-pattern", "no-quality"]
        );
        assert_eq!(
            notice.spelt(Spelling::Python),
            "a --invert b.tif: try `roi`, `project=\"max\"`, `volume=PLANES` or \
             `name_pattern=\"p{time}\"` (`no_quality=True`)"
        );
        assert!(
            notice
                .spelt(Spelling::Page)
                .starts_with("a --invert b.tif: try “Region”, --project max,")
        );
    }
}
