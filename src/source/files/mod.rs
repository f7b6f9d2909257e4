//! Recorded frames: files, folders and globs.
//!
//! `listing` turns the arguments into files, `format` opens each as a [`Reader`], and `set` strings
//! the readers together into one source.

mod describe;
mod format;
mod gif;
mod input;
mod listing;
mod reader;
mod set;
mod still;
mod survey;
#[cfg(test)]
pub(crate) mod testing;
pub(crate) mod tiff;
mod video;

use std::path::{Path, PathBuf};

pub(crate) use describe::describe;
pub(crate) use listing::is_candidate;
use reader::Context;
use set::FileSet;

use super::{Feed, Source};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::settings::Channel;

/// How recordings are read.
#[derive(Debug, Default, Clone)]
pub(crate) struct Options {
    /// The channels that the run uses. With none, a multi-channel recording gives its first.
    pub channels: Vec<Channel>,
}

/// The frames of these files, folders and globs, one after the other.
pub(crate) fn open(
    paths: &[PathBuf],
    options: &Options,
    notices: &Notices,
) -> Result<Box<dyn Source>> {
    Ok(Box::new(FileSet::open(paths, Context::new(options, notices))?))
}

/// As [`open`], for one file of a folder that is still being written. Of a recording that is split
/// over files it gives only the frames in this file, so that no frame comes twice.
pub(crate) fn open_alone(
    path: &Path,
    options: &Options,
    notices: &Notices,
) -> Result<Box<dyn Source>> {
    let context = Context { reads_partners: false, ..Context::new(options, notices) };
    Ok(Box::new(FileSet::open(&[path.to_owned()], context)?))
}

/// The one image in a file, in ordinary memory.
pub(crate) fn read_image(path: &Path) -> Result<Frame> {
    let context = Context::new(&Options::default(), &Notices::default());
    let feed = Feed::detached(Notices::default());
    let mut reader = format::open(path, &context)?;
    let refusal = |why: &str| Error::input(why).about(path.display());
    if reader.facts().channels.len() > 1 {
        return Err(refusal("this file holds several channels, where one image is needed"));
    }
    let first = reader.next(&feed)?.ok_or_else(|| refusal("this file holds no image"))?;
    let frame = reader::load(first, &feed)?;
    match reader.next(&feed)? {
        None => Ok(frame),
        Some(_) => Err(refusal("this file holds several frames, where one image is needed")),
    }
}

#[cfg(test)]
mod tests {
    use ::tiff::encoder::TiffEncoder;
    use ::tiff::encoder::colortype::Gray8;
    use ::tiff::tags::Tag;

    use super::*;

    /// Pages of one pixel each.
    fn write_tiff(path: &Path, description: &str, levels: &[u8]) {
        let mut encoder = TiffEncoder::new(std::fs::File::create(path).unwrap()).unwrap();
        for &level in levels {
            let mut image = encoder.new_image::<Gray8>(1, 1).unwrap();
            image.encoder().write_tag(Tag::ImageDescription, description).unwrap();
            image.write_data(&[level]).unwrap();
        }
    }

    #[test]
    fn one_image_is_neither_several_frames_nor_several_channels() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.tif");
        write_tiff(&path, "-", &[7]);
        assert_eq!(read_image(&path).unwrap().bytes(), [7]);
        for (description, fault) in [("-", "several frames"), ("ImageJ=1\nchannels=2", "channels")]
        {
            write_tiff(&path, description, &[7, 8]);
            assert!(read_image(&path).unwrap_err().to_string().contains(fault));
        }
    }

    #[test]
    fn a_file_read_alone_gives_its_own_frames_of_a_split_recording() {
        let folder = tempfile::tempdir().unwrap();
        let block = |name: &str, time: u8| {
            let file = format!("<UUID FileName='{name}.tif'/>");
            format!("<TiffData FirstT='{time}' PlaneCount='2'>{file}</TiffData>")
        };
        let blocks = [block("a", 0), block("b", 2), block("unwritten", 4)].concat();
        let pixels = format!("<Pixels DimensionOrder='XYZCT' SizeT='6'>{blocks}</Pixels>");
        for (name, levels) in [("a.tif", [1, 2]), ("b.tif", [3, 4])] {
            let path = folder.path().join(name);
            write_tiff(&path, &format!("<OME><Image>{pixels}</Image></OME>"), &levels);
            let mut source = open_alone(&path, &Options::default(), &Notices::default()).unwrap();
            let taken = testing::take_all(&mut *source);
            assert_eq!(taken.iter().map(|it| it.frame().bytes()[0]).collect::<Vec<_>>(), levels);
        }
    }
}
