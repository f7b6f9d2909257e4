//! Reads a table of marks: `x,y` as people save it, Fiji's Results, napari's points, or the file
//! that the live view gives.

use std::path::Path;

use super::model::Point;
use crate::count::plan::color_list::cells::{self, Separator};
use crate::error::{Error, Result};
use crate::frame::{Layout, Window};
use crate::notice::Notices;
use crate::settings::Value;
use crate::text::read_text;

const MOST_BYTES: u64 = 16 << 20;
/// The headings of x and y, in lower case and with only their letters and digits. napari's last
/// two axes are the rows and the columns.
const HEADINGS: [[&str; 2]; 11] = [
    ["x", "y"],
    ["xpx", "ypx"],
    ["xpixels", "ypixels"],
    ["xm", "ym"],
    ["centroidx", "centroidy"],
    ["locationcenterx", "locationcentery"],
    ["centroid1", "centroid0"],
    ["axis4", "axis3"],
    ["axis3", "axis2"],
    ["axis2", "axis1"],
    ["axis1", "axis0"],
];
/// The headings of columns that tell one image of a file from another.
const PLANES: [&str; 7] = ["slice", "frame", "z", "t", "axis0", "axis1", "axis2"];

#[derive(Default)]
pub(super) struct PointTable {
    pub rows: Vec<Mark>,
    /// Fiji measures in the image's own units.
    is_from_fiji: bool,
}

pub(super) struct Mark {
    /// `None` stands for a box without marks.
    pub point: Option<Point>,
    /// The image's name and the box around the mark, if the table has them.
    pub source: Option<String>,
    pub area: Option<Window>,
}

impl PointTable {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path, MOST_BYTES)?)
            .map_err(|why| Error::input(why).about(path.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let lines = (1..).zip(text.lines());
        let data = lines.clone().filter(|(_, line)| !cells::is_blank(line));
        // NumPy writes its header as a comment. A title may come first.
        let header = lines.take(100).find_map(|(number, line)| {
            Separator::ALL.into_iter().find_map(|separator| {
                let names = names_in(cells::without_comment_mark(line), separator);
                let place = |name| names.iter().position(|it| it == name);
                let columns = HEADINGS.iter().find_map(|[x, y]| Some([place(x)?, place(y)?]))?;
                Some((number, separator, columns, names))
            })
        });
        let bare = || {
            let is_pair = |cells: Vec<&str>| {
                cells::filled(&cells) == 2
                    && cells[..2].iter().all(|it| cells::number(it).is_some())
            };
            let first = data.clone().next().map_or("0,0", |(_, line)| line);
            Some((
                0,
                Separator::ALL.into_iter().find(|it| is_pair(it.cells(first)))?,
                [0, 1],
                vec!["x".into(), "y".into()],
            ))
        };
        let (start, separator, columns, names) = header
            .or_else(bare)
            .ok_or("expected a table with the columns `x` and `y`, in pixels")?;
        let place = |name: &str| names.iter().position(|it| it == name);
        let planes =
            Vec::from_iter(PLANES.into_iter().filter_map(place).filter(|at| !columns.contains(at)));
        let is_from_fiji = names[0].is_empty() || place("area").and(place("mean")).is_some();
        let (mut table, mut planes_seen) =
            (Self { rows: Vec::new(), is_from_fiji }, std::collections::HashMap::new());
        for (number, line) in
            data.filter(|&(number, line)| number > start && names_in(line, separator) != names)
        {
            let mut cells = separator.cells(line);
            // R gives the rows' names no heading.
            if cells.len() == names.len() + 1 && cells::has_row_name(line) {
                cells.remove(0);
            }
            let fault = |why: &str| format!("line {number}: {why}");
            if cells::filled(&cells) > names.len() {
                return Err(fault("this row has more cells than there are columns"));
            }
            let cell = |at: usize| cells.get(at).copied().filter(|it| !it.is_empty());
            let area = place("box").and_then(cell).map(|it| Window::parse(it, Path::new("")));
            let area = area.transpose().map_err(|why| fault(&why))?;
            let point = match columns.map(|at| cell(at).map(cells::number)) {
                [Some(Some(x)), Some(Some(y))] => Some([x, y]),
                [None, None] => None,
                _ => return Err(fault("x and y must both be numbers")),
            };
            let (source, plane) =
                (place("source").and_then(cell), Vec::from_iter(planes.iter().map(|&at| cell(at))));
            if *planes_seen.entry(source).or_insert(plane.clone()) != plane {
                return Err(fault(
                    "the marks lie in several planes or frames: save each as an image, with a table of its own",
                ));
            }
            table.rows.push(Mark { point, source: source.map(str::to_owned), area });
        }
        Ok(table)
    }

    /// Brings Fiji's micrometres to pixels, unless the marks fit the image only as they are.
    pub fn to_pixels(&self, points: &mut [Point], layout: &Layout, notices: &Notices) {
        let Some(size) =
            layout.calibration.pixel_size.filter(|&it| self.is_from_fiji && it != [1.0; 2])
        else {
            return;
        };
        let divided = |[x, y]: Point| [x / size[0], y / size[1]];
        if points
            .iter()
            .map(|&it| divided(it))
            .all(|[x, y]| x <= layout.width as f64 && y <= layout.height as f64)
        {
            notices.once(
                "the image is calibrated, so the X and Y of Fiji's table are taken as micrometres",
            );
            points.iter_mut().for_each(|it| *it = divided(*it));
        }
    }
}

fn names_in(line: &str, separator: Separator) -> Vec<String> {
    let name = |cell: &str| cell.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    separator.cells(line).into_iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(text: &str) -> Result<Vec<Point>, String> {
        Ok(PointTable::parse(text)?.rows.iter().filter_map(|it| it.point).collect())
    }

    #[test]
    fn every_way_to_save_a_table_gives_the_same_points() {
        for text in [
            "x,y\n1.5,2\n30,4\n",
            "My marks\n\nY; X;\n2;1,5;\n;;\n4;30;\n",
            "1.5 2\n30 4",
            "# x,y\n1.5e+00,2.0e+00\n3.0e+01,4.0e+00\n",
            "\"x\" \"y\"\n\"1\" 1.5 2\n\"2\" 30 4\n",
            " ,Area,Mean,Min,Max,X,Y,Slice\n1,0,9,9,9,1.5,2,1\n2,0,9,9,9,30,4,1\n",
            "index,axis-0,axis-1\n0.0,2,1.5\n1.0,4,30\n",
            "index,axis-0,axis-1,axis-2\n0,7,2,1.5\n1,7,4,30\n",
            "X (px)\tY (px)\n1.5\t2\nX (px)\tY (px)\n30\t4\n",
        ] {
            assert_eq!(points(text), Ok(vec![[1.5, 2.0], [30.0, 4.0]]), "{text}");
        }
        assert_eq!([points(""), points("x,y\n")], [Ok(vec![]), Ok(vec![])]);
    }

    #[test]
    fn a_table_that_could_be_misread_is_refused() {
        for (text, words) in [
            ("1,2,3\n", "columns `x` and `y`"),
            ("x,y\n1,5,2,5\n", "line 2: this row has more cells"),
            ("x,y\n1,2\n3,\n", "line 3: x and y"),
            ("x,y\nnan,2\n", "line 2: x and y"),
            ("X,Y,Slice\n1,2,1\n3,4,2\n", "line 3: the marks lie in several planes"),
        ] {
            assert!(points(text).unwrap_err().contains(words), "{text}");
        }
    }
}
