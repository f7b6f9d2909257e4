//! Builds the page. Tags are literals here and in the callers; all else is escaped on its way in.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use plotters::style::RGBColor;
use quick_xml::escape::escape;

use super::chart::Svg;

pub(super) struct HeatCell {
    /// It is shown under the pointer.
    pub title: String,
    pub text: String,
    /// How dark the cell is, up to 1.
    pub share: f64,
    pub is_doubted: bool,
    pub has_gap: bool,
}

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
        rows: &[(String, Vec<Option<HeatCell>>)],
    ) {
        self.markup("<figure><figcaption>");
        self.element("b", title);
        let cells = || rows.iter().flat_map(|(_, cells)| cells).flatten();
        if cells().any(|cell| cell.is_doubted) {
            self.markup("<span><i class=doubted></i>has doubted frames</span>");
        }
        if cells().any(|cell| cell.has_gap) {
            self.markup("<span><i class=uncounted></i>has bad or lost frames</span>");
        }
        self.markup("</figcaption><div class=table><table class=plate><tr><th></th>");
        (1..=rows.first().map_or(0, |row| row.1.len()))
            .for_each(|it| self.element("th", &it.to_string()));
        for (letters, cells) in rows {
            self.markup("</tr>\n<tr>");
            self.element("th", letters);
            for cell in cells {
                let Some(HeatCell { title, text, share, is_doubted, has_gap }) = cell else {
                    self.markup("<td></td>");
                    continue;
                };
                let ink = if *share > 0.7 { ";color:#fff" } else { "" };
                let marks = [("doubted", is_doubted), ("uncounted", has_gap)];
                let class = marks.map(|(name, applies)| if *applies { name } else { "" }).join(" ");
                let style = format!("background-color:rgba({red},{green},{blue},{share:.2}){ink}");
                let _ = write!(
                    self.0,
                    "<td title='{}' class='{class}' style='{style}'>{}</td>",
                    escape(title),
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

    /// A PNG file, as a part of the page.
    pub fn picture(&mut self, png: &[u8], title: &str, caption: &str) {
        let (alt, data) = (escape(title), BASE64_STANDARD.encode(png));
        let _ = write!(self.0, "<figure><img alt='{alt}' src='data:image/png;base64,{data}'>");
        self.element("b", title);
        self.element("p class=aside", caption);
        self.markup("</figure>\n");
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
