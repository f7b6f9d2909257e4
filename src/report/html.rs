//! Builds the page. Tags are literals here and in the callers; all else is escaped on its way in.

use std::fmt::Write;

use plotters::style::RGBColor;
use quick_xml::escape::escape;

use super::chart::Svg;

/// A name, the text that is shown, and how dark it is, up to 1.
pub(super) type HeatCell = Option<(String, String, f64)>;

#[derive(Default)]
pub(super) struct Html(String);

impl Html {
    pub fn markup(&mut self, markup: &'static str) {
        self.0 += markup;
    }

    /// `tag` may have attributes.
    pub fn element(&mut self, tag: &'static str, text: &str) {
        let name = tag.split(' ').next().unwrap_or(tag);
        let _ = writeln!(self.0, "<{tag}>{}</{name}>", escape(text));
    }

    /// Names with their values.
    pub fn definitions(&mut self, definitions: impl IntoIterator<Item = (&'static str, String)>) {
        self.markup("<dl>");
        for (name, value) in definitions {
            self.markup("<div>");
            self.element("dt", name);
            self.element("dd", &value);
            self.markup("</div>");
        }
        self.markup("</dl>\n");
    }

    /// The first column is text, as are the last `notes`. The others are numbers.
    pub fn table(
        &mut self,
        headings: &[&str],
        notes: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let mut row = |tag: &str, start: &str, cells: &mut dyn Iterator<Item = &str>| {
            let _ = write!(self.0, "{start}<tr>");
            for (place, cell) in cells.enumerate() {
                let is_text = place == 0 || place + notes >= headings.len();
                let class = if is_text { " class=text" } else { "" };
                let _ = write!(self.0, "<{tag}{class}>{}</{tag}>", escape(cell));
            }
            self.0 += "</tr>\n";
        };
        row("th", "<div class=table><table>", &mut headings.iter().copied());
        rows.into_iter().for_each(|cells| row("td", "", &mut cells.iter().map(String::as_str)));
        self.markup("</table></div>\n");
    }

    /// A table of named rows and numbered columns.
    pub fn heat_map(
        &mut self,
        title: &str,
        RGBColor(red, green, blue): RGBColor,
        rows: &[(String, Vec<HeatCell>)],
    ) {
        self.markup("<figure><figcaption>");
        self.element("b", title);
        self.markup("</figcaption><div class=table><table class=plate><tr><th></th>");
        (1..=rows.first().map_or(0, |row| row.1.len()))
            .for_each(|it| self.element("th", &it.to_string()));
        for (letters, cells) in rows {
            self.markup("</tr>\n<tr>");
            self.element("th", letters);
            for cell in cells {
                let Some((name, text, share)) = cell else {
                    self.markup("<td></td>");
                    continue;
                };
                let ink = if *share > 0.7 { ";color:#fff" } else { "" };
                let style = format!("background:rgba({red},{green},{blue},{share:.2}){ink}");
                let _ = write!(
                    self.0,
                    "<td title='{}' style='{style}'>{}</td>",
                    escape(name),
                    escape(text)
                );
            }
        }
        self.markup("</tr></table></div></figure>\n");
    }

    /// Names stay out of the picture and go in its key, where the browser lays them out.
    pub fn figure(&mut self, title: &str, key: &[(Swatch, &str)], picture: Svg) {
        self.markup("<figure><figcaption>");
        self.element("b", title);
        for (swatch, name) in key {
            let (class, RGBColor(red, green, blue)) = match swatch {
                Swatch::Line(color) => ("line", color),
                Swatch::Area(color) => ("area", color),
            };
            let style = format!("background:rgb({red},{green},{blue})");
            let name = escape(*name);
            let _ = write!(self.0, "<span><i class={class} style='{style}'></i>{name}</span>");
        }
        let (title, picture) = (escape(title), picture.into_markup());
        let _ = writeln!(
            self.0,
            "</figcaption><div role=img aria-label=\"{title}\">{picture}</div></figure>"
        );
    }

    pub fn into_text(self) -> String {
        self.0
    }
}

#[derive(Clone, Copy)]
pub(super) enum Swatch {
    Line(RGBColor),
    Area(RGBColor),
}
