//! Parts of the frame that are counted apart, such as the wells of a plate.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;

use super::{Loader, RegionMap};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Window};
use crate::settings::{Figure, MOST_REGIONS, Settings};

/// The regions as the user gave them.
pub(super) enum Regions {
    Figures(Vec<(String, Figure)>),
    /// An image whose values, other than 0, are the regions. They are listed in rising order.
    Labels {
        image: Frame,
        keys: Vec<u32>,
    },
}

impl Regions {
    pub fn new(settings: &Settings, loader: &dyn Loader) -> Result<Option<Self>> {
        match (&settings.scene.regions, &settings.regions[..]) {
            (None, []) => Ok(None),
            (Some(path), []) => Self::labels(path, loader)
                .map(Some)
                .map_err(|why| Error::settings(why).about("--regions")),
            (None, tables) => {
                let figures =
                    tables.iter().map(|(name, table)| Ok((name.clone(), table.figure()?)));
                figures
                    .collect::<Result<_, String>>()
                    .map(|all| Some(Self::Figures(all)))
                    .map_err(Error::settings)
            }
            (Some(_), _) => {
                Err(Error::settings("give a `regions` image or [region] tables, not both"))
            }
        }
    }

    fn labels(path: &Path, loader: &dyn Loader) -> Result<Self> {
        let image = loader.image(path, None)?;
        let (layout, mut keys) = (image.layout(), BTreeSet::new());
        let fault = |why: String| Err(Error::settings(why).about(path.display()));
        for (x, y) in (0..layout.height).flat_map(|y| (0..layout.width).map(move |x| (x, y))) {
            let [key, green, blue] = image.pixels().color(x, y, 0);
            let value = layout.sample.value(key);
            if key != green || key != blue || value < 0.0 || value.fract() != 0.0 {
                return fault(format!("pixel {x},{y} is no whole grey value, as a label must be"));
            }
            keys.extend((value != 0.0).then_some(key));
        }
        if !(1..=MOST_REGIONS).contains(&keys.len()) {
            return fault(format!(
                "it has {} labels, and 1 to {MOST_REGIONS} are allowed",
                keys.len()
            ));
        }
        Ok(Self::Labels { image, keys: keys.into_iter().collect() })
    }

    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Figures(figures) => figures.iter().map(|(name, _)| name.clone()).collect(),
            Self::Labels { image, keys } => {
                keys.iter().map(|&key| image.layout().sample.value(key).to_string()).collect()
            }
        }
    }

    pub fn fit(&self, layout: &Layout, window: &Window) -> Result<RegionMap> {
        let mut map = RegionMap {
            row_starts: vec![0],
            stretch_ends: Vec::new(),
            stretch_zones: Vec::new(),
            zones: vec![Vec::new()],
            regions: self.names().len(),
        };
        // The zone that a zone becomes when a region is added to it.
        let mut with_region = HashMap::new();
        let mut is_in_frame = vec![false; map.regions];
        let mut zones = vec![0; layout.width];
        for y in 0..layout.height {
            zones.fill(0);
            for (region, xs) in
                self.stretches(layout, y)?.into_iter().filter(|(_, xs)| !xs.is_empty())
            {
                is_in_frame[region] = true;
                for alike in zones[xs].chunk_by_mut(usize::eq) {
                    let zone = *with_region.entry((alike[0], region)).or_insert_with(|| {
                        map.zones.push([&map.zones[alike[0]][..], &[region]].concat());
                        map.zones.len() - 1
                    });
                    alike.fill(zone);
                }
            }
            if (window.top..window.top + window.height).contains(&y) {
                let mut end = 0;
                for alike in zones[window.left..][..window.width].chunk_by(usize::eq) {
                    end += alike.len() as u16;
                    map.stretch_ends.push(end);
                    map.stretch_zones.push(alike[0] as u32);
                }
                map.row_starts.push(map.stretch_ends.len());
            }
        }
        match is_in_frame.iter().position(|&is_in| !is_in) {
            Some(outside) => Err(Error::settings(format!(
                "region {} holds no pixel of the {}x{} frame",
                self.names()[outside],
                layout.width,
                layout.height
            ))),
            None => Ok(map),
        }
    }

    /// The regions' pixels in row `y`.
    fn stretches(&self, layout: &Layout, y: usize) -> Result<Vec<(usize, Range<usize>)>> {
        match self {
            Self::Figures(figures) => {
                let place = |x: f64| x.clamp(0.0, layout.width as f64) as usize;
                let of_figure = |(region, (_, figure)): (usize, &(String, Figure))| {
                    let ends = crossings(figure, y as f64);
                    Vec::from_iter(
                        ends.as_chunks()
                            .0
                            .iter()
                            .map(|&[start, end]| (region, place(start)..place(end))),
                    )
                };
                Ok(figures.iter().enumerate().flat_map(of_figure).collect())
            }
            Self::Labels { image, .. }
                if (image.layout().width, image.layout().height)
                    != (layout.width, layout.height) =>
            {
                Err(Error::settings(format!(
                    "--regions is {}, but the frames are {layout}",
                    image.layout()
                )))
            }
            Self::Labels { image, keys } => {
                let region = |x| keys.binary_search(&image.pixels().key(x, y, 0, 0)).ok();
                Ok((0..layout.width).filter_map(|x| Some((region(x)?, x..x + 1))).collect())
            }
        }
    }
}

/// The first pixel inside and the first outside, in turn, along a row. A polygon holds its left
/// and top sides but not the others, so polygons that share a side share no pixel.
fn crossings(figure: &Figure, y: f64) -> Vec<f64> {
    match figure {
        Figure::Circle { centre, radius } => {
            let reach = (radius * radius - (y - centre[1]).powi(2)).sqrt();
            if reach.is_nan() {
                Vec::new()
            } else {
                vec![(centre[0] - reach).ceil(), (centre[0] + reach).floor() + 1.0]
            }
        }
        Figure::Polygon(corners) => {
            let sides = corners.iter().zip(corners.iter().cycle().skip(1));
            // Each side is followed downwards, so that both of its polygons round alike.
            let downwards = sides.map(|(a, b)| if a[1] < b[1] { (a, b) } else { (b, a) });
            let crossing = downwards.filter(|(a, b)| a[1] <= y && y < b[1]);
            let mut xs: Vec<_> = crossing
                .map(|(a, b)| (a[0] + (y - a[1]) * (b[0] - a[0]) / (b[1] - a[1])).ceil())
                .collect();
            xs.sort_by(f64::total_cmp);
            xs
        }
    }
}
