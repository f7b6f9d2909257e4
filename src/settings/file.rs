//! Reads pipeline files.

mod revisions;
mod windows;

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::{
    Arity, ClassSettings, MOST_CLASSES, MOST_REGIONS, Options, RUN_FILE_START, RegionSettings,
    Settings, Whole, find_option,
};
use crate::error::{Error, Result};
use crate::text::read_text;

/// Far more than any pipeline needs, and little enough to refuse a wrong file at once.
const MOST_BYTES: u64 = 16 << 20;

/// What is wrong, and at which bytes of the file.
struct FileFault {
    title: String,
    detail: String,
    span: Range<usize>,
}

pub(super) fn read(path: &Path) -> Result<Settings> {
    let text = read_text(path, MOST_BYTES).map_err(|error| error.about("the pipeline file"))?;
    parse(&text, path)
}

/// `path` names the text in errors, and paths in the text are relative to its folder.
pub(super) fn parse(text: &str, path: &Path) -> Result<Settings> {
    let base = path.parent().unwrap_or(Path::new(""));
    let mut settings = Settings::default();
    let toml = windows::with_literal_paths(text);
    DeTable::parse(&toml)
        .map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            let before = &text[..text.floor_char_boundary(span.start)];
            let line = text[before.rfind('\n').map_or(0, |end| end + 1)..].lines().next();
            let detail = line.and_then(windows::advice).unwrap_or(error.message()).to_owned();
            FileFault { title: "this is not valid TOML".into(), detail, span }
        })
        .and_then(|table| assign_top_level(&mut settings, table.into_inner(), base))
        .map_err(|fault| Error::settings(fault.render(text, path)))?;
    if text.starts_with(RUN_FILE_START) {
        settings.record.format.get_or_insert(Whole(1));
    }
    Ok(settings)
}

fn assign_top_level(
    settings: &mut Settings,
    table: DeTable<'_>,
    base: &Path,
) -> Result<(), FileFault> {
    let (revisions, table) = split_off(table, &["revision"]);
    let (record, table) = split_off(table, &["format", "written"]);
    let (named, options) = split_off(table, &["class", "region"]);
    assign_all(settings.record.options(), &record, base)?;
    assign_all(settings.options(), &options, base)?;
    assign_named(settings, &named, base)?;
    for (kind, tables) in &revisions {
        settings.revisions = Some(revisions::read(kind, tables, base)?);
    }
    Ok(())
}

/// The entries that have one of these keys, and the others.
fn split_off<'i>(table: DeTable<'i>, keys: &[&str]) -> (DeTable<'i>, DeTable<'i>) {
    table.into_iter().partition(|(key, _)| keys.contains(&key.get_ref().as_ref()))
}

/// Takes the tables under `class` and `region`.
fn assign_named(
    settings: &mut Settings,
    named: &DeTable<'_>,
    base: &Path,
) -> Result<(), FileFault> {
    for (kind, tables) in named {
        let is_class = kind.get_ref() == "class";
        for (index, (name, table)) in tables_in(kind, tables)?.iter().enumerate() {
            let fault = |detail| FileFault {
                title: format!("bad {} `{}`", kind.get_ref(), name.get_ref()),
                detail,
                span: name.span(),
            };
            let most = if is_class { MOST_CLASSES } else { MOST_REGIONS };
            if index == most {
                return Err(fault(format!("there can be at most {most}")));
            }
            if name.get_ref().is_empty()
                || !name.get_ref().chars().all(|letter| letter.is_ascii_alphanumeric())
            {
                return Err(fault(
                    "a name is letters and digits, since it becomes part of a column's".into(),
                ));
            }
            let table = tables_in(kind, table)?;
            if is_class {
                let mut class = ClassSettings::default();
                assign_all(class.options(), table, base)?;
                settings.classes.push((name.get_ref().to_string(), class));
            } else {
                let mut region = RegionSettings::default();
                assign_all(region.options(), table, base)?;
                region.figure().map_err(fault)?;
                settings.regions.push((name.get_ref().to_string(), region));
            }
        }
    }
    Ok(())
}

fn tables_in<'a, 'i>(
    kind: &Spanned<DeString<'_>>,
    value: &'a Spanned<DeValue<'i>>,
) -> Result<&'a DeTable<'i>, FileFault> {
    value.get_ref().as_table().ok_or_else(|| FileFault {
        title: format!("bad value for `{}`", kind.get_ref()),
        detail: format!("expected tables such as [{}.NAME]", kind.get_ref()),
        span: value.span(),
    })
}

fn assign_all(mut options: Options<'_>, table: &DeTable<'_>, base: &Path) -> Result<(), FileFault> {
    for (key, value) in table {
        let name = key.get_ref();
        let mut option = find_option(&mut options, name).map_err(|detail| FileFault {
            title: format!("unknown key `{name}`"),
            detail,
            span: key.span(),
        })?;
        let fault =
            |detail, span| FileFault { title: format!("bad value for `{name}`"), detail, span };
        let items = items(value, option.spec.arity).map_err(|why| fault(why, value.span()))?;
        for (text, span) in items {
            windows::with_own_separators(text, base)
                .and_then(|text| option.assign(text.as_ref(), base))
                .map_err(|why| fault(why, span))?;
        }
    }
    Ok(())
}

/// A value as the pieces of text that the command line would give.
fn items(
    value: &Spanned<DeValue<'_>>,
    arity: Arity,
) -> Result<Vec<(String, Range<usize>)>, String> {
    let items: Vec<_> = match (value.get_ref(), arity) {
        (DeValue::Array(list), Arity::Many) => list
            .iter()
            .map(|item| Ok((scalar(item)?, item.span())))
            .collect::<Result<_, String>>()?,
        (DeValue::Table(table), Arity::Many) => table
            .iter()
            .map(|(name, item)| Ok((format!("{}={}", name.get_ref(), scalar(item)?), item.span())))
            .collect::<Result<_, String>>()?,
        _ => vec![(scalar(value)?, value.span())],
    };
    if items.is_empty() { Err("expected at least one item".into()) } else { Ok(items) }
}

fn scalar(value: &Spanned<DeValue<'_>>) -> Result<String, String> {
    match value.get_ref() {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .map(|number| number.to_string())
            .map_err(|_| "this number is too large".into()),
        DeValue::Float(number) => Ok(number.as_str().to_owned()),
        DeValue::Boolean(switch) => Ok(switch.to_string()),
        DeValue::Array(list)
            if list.iter().all(|item| item.get_ref().is_integer() || item.get_ref().is_float()) =>
        {
            Ok(list.iter().map(scalar).collect::<Result<Vec<_>, _>>()?.join(","))
        }
        other => {
            Err(format!("expected a single number or text here, not this {}", other.type_str()))
        }
    }
}

impl FileFault {
    fn render(&self, text: &str, path: &Path) -> String {
        let span =
            text.floor_char_boundary(self.span.start)..text.ceil_char_boundary(self.span.end);
        let snippet = Snippet::source(text)
            .path(path.to_string_lossy())
            .annotation(AnnotationKind::Primary.span(span).label(&self.detail));
        Renderer::plain()
            .render(&[Level::ERROR.no_name().primary_title(&self.title).element(snippet)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Window;
    use crate::settings::{SourceName, Threshold};

    fn fault(text: &str) -> String {
        parse(text, Path::new("lab/p.toml")).unwrap_err().to_string()
    }

    #[test]
    fn keys_are_options_and_paths_are_relative_to_the_file() {
        let text = "source = ['a', 'demo']\nthreshold = 1_000\nroi = [1, 2, 3, 4]\nno-loop = true";
        let settings = parse(text, Path::new("lab/p.toml")).unwrap();
        let names = [SourceName::Path("lab/a".into()), SourceName::Demo];
        assert_eq!(settings.source.names.unwrap().0, names);
        assert_eq!(settings.source.looped, Some(false));
        assert_eq!(settings.counting.threshold, Some(Threshold::Fixed(1000.0)));
        assert_eq!(settings.scene.roi, Some(Window { left: 1, top: 2, width: 3, height: 4 }));
    }

    #[test]
    fn faults_show_their_line_and_what_is_allowed() {
        let unknown = fault("open = 3\ntreshold = 5\n");
        assert!(unknown.contains("lab/p.toml:2:1") && unknown.contains("`threshold`"), "{unknown}");
        let bad = fault("\n\ntolerance = 300\n");
        assert!(bad.contains("lab/p.toml:3:13") && bad.contains("from 0 to 255"), "{bad}");
        let broken = fault("open = disk3\n");
        assert!(broken.contains("lab/p.toml:1:8"), "{broken}");
    }

    #[test]
    fn backslashes_separate_folders_however_they_are_quoted() {
        let paths = [
            (r#""data\new\t1.tif""#, "lab/data/new/t1.tif"),
            (r#""plate\*.tif" # "it's"#, "lab/plate/*.tif"),
            (r#""..\users\""#, "lab/../users"),
            (r#""data\\new""#, "lab/data/new"),
            (r"'data\new'", "lab/data/new"),
            (r#"["data\b"]"#, "lab/data/b"),
            (r#""5\u00b5m \"a\".tif""#, "lab/5µm \"a\".tif"),
            (r#""/odd\\name\t""#, "/odd\\name\t"),
        ];
        for (written, meant) in paths {
            let settings = parse(&format!("source = {written}\n"), Path::new("lab/p.toml"));
            assert_eq!(settings.unwrap().source.names.unwrap().0, [SourceName::Path(meant.into())]);
        }
    }

    #[test]
    #[cfg(not(windows))]
    fn a_drive_is_refused_where_there_are_none() {
        let drive = fault(r#"colors = "C:\Users\me\green.csv""#);
        assert!(drive.contains("p.toml:1:10") && drive.contains("a Windows machine"), "{drive}");
    }

    #[test]
    fn a_word_processors_changes_are_named() {
        let cases = [
            ("open = “disk3”", "curly quotes"),
            ("threshold\u{a0}= 5", "no-break"),
            ("threshold = –5", "long dash"),
            ("fps = 2,5", "with a point"),
        ];
        for (line, advice) in cases {
            let message = fault(&format!("# µ\n{line}\n"));
            assert!(message.contains("p.toml:2:") && message.contains(advice), "{message}");
        }
    }

    #[test]
    fn mutated_files_give_settings_or_a_message_with_its_line() {
        let seed =
            "source = [\"a\\b\", 'µ\\c'] # \"\ncolors = \"x\\u00b5\\\"\"\nroi = [1, 2, 3, 4]\n";
        let pieces: Vec<char> = "\"'\\#\n=[],uµ“0 ".chars().collect();
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..5000 {
            let mut letters: Vec<char> = seed.chars().collect();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..letters.len());
                letters[at] = pieces[random.usize(..pieces.len())];
            }
            let text = String::from_iter(letters);
            assert_eq!(windows::with_literal_paths(&text).len(), text.len());
            if let Err(error) = parse(&text, Path::new("p.toml")) {
                assert!(error.to_string().contains("p.toml:"), "{error}");
            }
        }
    }
}
