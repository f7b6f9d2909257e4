//! OME-Zarr: a folder of JSON files that describe arrays, and of the chunks of those.
//!
//! `hierarchy` finds the images, `image` tells their axes, `array` and `codecs` read chunks, and `plane`
//! joins the chunks of a plane.

mod array;
mod array_metadata;
mod blosc;
mod codecs;
mod hierarchy;
mod image;
mod node;
mod plane;

use std::path::Path;
use std::sync::Arc;

use self::image::ZarrImage;
use self::plane::ChunkCache;
use super::dataset::{Dataset, FolderFormat, Metadata, ReadOptions};
use super::input::has_extension;
use super::planes::{self, PlaneAt, PlaneReader, PlaneStore, Series};
use crate::error::Result;
use crate::notice::Notices;

pub(super) const FORMAT: FolderFormat = FolderFormat {
    recognises: |folder| has_extension(folder, "zarr") || node::is_node(folder),
    open,
};

fn open(folder: &Path, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let (mut series, mut images) = (Vec::new(), Vec::new());
    for (label, image) in hierarchy::images(folder)? {
        series.push(Series {
            label,
            form: image.as_ref().map(|it| it.form.clone()).map_err(Clone::clone),
        });
        images.push(image.map(Arc::new));
    }
    let store = Images { images, cache: None, notices: options.notices.clone() };
    planes::dataset(folder, Metadata::of("OME-Zarr"), series, store, options)
}

/// A series, and the [chunks](ZarrImage::shared_chunks) that some of its frames share.
type CacheKey = (usize, [u64; 2]);

struct Images {
    images: Vec<Result<Arc<ZarrImage>>>,
    /// For the latest frames. An earlier one is freed when its last frame has been read.
    cache: Option<(CacheKey, Arc<ChunkCache>)>,
    notices: Notices,
}

impl PlaneStore for Images {
    fn reader(&mut self, at: PlaneAt, channels: &[usize]) -> Result<Option<PlaneReader>> {
        let (image, channels) = (self.images[at.series].clone()?, channels.to_vec());
        let cache = image.shared_chunks(at, channels.len()).map(|chunks| {
            let key = (at.series, chunks);
            self.cache.take_if(|(known, _)| *known != key);
            Arc::clone(&self.cache.get_or_insert_with(|| (key, Arc::default())).1)
        });
        let notices = self.notices.clone();
        Ok(Some(Box::new(move |planes| {
            for (target, &channel) in
                planes.chunks_mut(planes.len() / channels.len()).zip(&channels)
            {
                if !plane::read(&image, &image.corner(at, channel), cache.as_deref(), target)? {
                    notices.once(
                        "some OME-Zarr planes have no chunks, so they are blank or were never \
                         written; they are counted as blank",
                    );
                }
            }
            Ok(())
        })))
    }

    /// OME-Zarr has only an interval.
    fn time_s(&mut self, _: PlaneAt, _: usize) -> Option<f64> {
        None
    }
}
