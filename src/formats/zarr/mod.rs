//! OME-Zarr: a folder of JSON files that describe arrays, and of the chunks of those.
//!
//! `hierarchy` finds the images, `image` tells their axes, `array` and `codecs` read chunks, and `plane`
//! joins the chunks of a plane. `missing` judges the chunks that are not there.

mod array;
mod array_metadata;
mod blosc;
mod codecs;
mod hierarchy;
mod image;
mod missing;
mod node;
mod plane;

use std::path::Path;
use std::sync::Arc;

use self::image::ZarrImage;
use self::missing::OtherPlanes;
use self::plane::ChunkCache;
use super::dataset::{Dataset, FolderFormat, Metadata, ReadOptions};
use super::input::has_extension;
use super::planes::{self, MOST_SERIES, PlaneAt, PlaneReader, PlaneStore, Series};
use crate::error::{Error, Result};
use crate::frame::Completeness;
use crate::location::SeriesLabel;
use crate::notice::Notices;

pub(super) const FORMAT: FolderFormat = FolderFormat {
    recognises: |folder| has_extension(folder, "zarr") || node::is_node(folder),
    open,
};

fn open(folder: &Path, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let (mut series, mut images, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for (label, image) in hierarchy::images(folder)? {
        let image = image.and_then(|it| it.form.clone().checked().map(|_| it));
        let count = image.as_ref().map_or(1, ZarrImage::series_count);
        if count.saturating_add(series.len() as u64) > MOST_SERIES {
            return Err(Error::input(format!("it claims over {MOST_SERIES} series")));
        }
        for number in 0..count {
            let own = image.iter().flat_map(|image| image.places_of(number));
            let name = Vec::from_iter(label.name.iter().map(ToString::to_string).chain(own));
            series.push(Series {
                label: SeriesLabel::new(Some(&name.join(" ")), label.well.as_deref()),
                form: image.as_ref().map(|it| it.form.clone()).map_err(Clone::clone),
            });
            places.push((images.len(), number));
        }
        images.push(image);
    }
    let (other_planes, notices) = (OtherPlanes::default(), options.notices.clone());
    let store = Arc::new(Store { images, other_planes, notices });
    let store = Images { store, places, cache: None };
    planes::dataset(folder, Metadata::of("OME-Zarr"), series, store, options)
}

/// A series, and the [chunks](ZarrImage::shared_chunks) that some of its frames share.
type CacheKey = (usize, [u64; 2]);

/// What the threads that read planes share.
struct Store {
    images: Vec<Result<ZarrImage>>,
    other_planes: OtherPlanes,
    notices: Notices,
}

impl Store {
    /// Whether the chunks that a plane lacks were never written. `missing` counts their pixels.
    fn completeness(
        &self,
        number: usize,
        channel: usize,
        plane: &[u8],
        missing: usize,
    ) -> Completeness {
        let Some(image) = self.images[number].as_ref().ok().filter(|_| missing > 0) else {
            return Completeness::Whole;
        };
        let by_other_planes = |(number, channel): (usize, usize)| {
            let image = self.images.get(number)?.as_ref().ok();
            let image = image.filter(|image| channel < image.form.channels.len())?;
            self.other_planes.is_fill_below(number, image, channel)
        };
        // This channel tells best, in this image or the first ones. Failing that, another does.
        let mut others =
            [channel, 0, 1].into_iter().flat_map(|it| [(number, it), (0, it), (1, it)]);
        let is_unwritten = missing::is_fill_below(&image.array, plane, missing)
            .or_else(|| others.find_map(by_other_planes));
        if is_unwritten.is_none() {
            self.notices.once(
                "some OME-Zarr images have no chunks, so they are blank or were never written; \
                 they are counted as blank",
            );
        }
        Completeness::incomplete_if(is_unwritten == Some(true))
    }
}

struct Images {
    store: Arc<Store>,
    /// For each series, its image and which of that image's series it is.
    places: Vec<(usize, u64)>,
    /// The chunks of the latest frames. An earlier cache is freed when its last frame has been read.
    cache: Option<(CacheKey, Arc<ChunkCache>)>,
}

impl PlaneStore for Images {
    fn reader(&mut self, at: PlaneAt, channels: &[usize]) -> Result<Option<PlaneReader>> {
        let ((number, series), channels) = (self.places[at.series], channels.to_vec());
        let image = self.store.images[number].as_ref().map_err(Clone::clone)?;
        let cache = image.shared_chunks(at, channels.len()).map(|chunks| {
            let key = (at.series, chunks);
            self.cache.take_if(|(known, _)| *known != key);
            Arc::clone(&self.cache.get_or_insert_with(|| (key, Arc::default())).1)
        });
        let store = Arc::clone(&self.store);
        Ok(Some(Box::new(move |planes| {
            let image = store.images[number].as_ref().map_err(Clone::clone)?;
            let mut completeness = Completeness::Whole;
            let targets = planes.chunks_mut(planes.len() / channels.len());
            for (target, &channel) in targets.zip(&channels) {
                let corner = image.corner(series, at.t, at.z, channel);
                let missing = plane::read(image, &corner, cache.as_deref(), target)?;
                completeness &= store.completeness(number, channel, target, missing);
            }
            Ok(completeness)
        })))
    }

    /// OME-Zarr has only an interval.
    fn time_s(&mut self, _: PlaneAt, _: usize) -> Option<f64> {
        None
    }
}
