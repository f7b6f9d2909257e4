//! Recorded frames: files, folders and globs.
//!
//! `listing` turns the arguments into files, `format` opens each as a [`Reader`], and `set` strings
//! the readers together into one source. `channel_files` and `stacks` make readers of readers.

mod channel_files;
mod describe;
mod format;
mod gif;
mod input;
mod listing;
mod reader;
mod set;
mod stacks;
mod still;
mod survey;
#[cfg(test)]
pub(crate) mod testing;
pub(crate) mod tiff;
mod video;

use std::path::{Path, PathBuf};

pub(crate) use self::tiff::imagej_writer::write_imagej_stack;
pub(super) use channel_files::{Marked, bare};
pub(crate) use describe::describe;
use format::Format;
pub(crate) use listing::{is_candidate, some_of};
use reader::{Context, Reader};
use set::FileSet;
pub(super) use still::jpeg::read_frame as read_jpeg_frame;
#[cfg(test)]
pub(crate) use testing::open;

use super::piece::{Body, Gap};
use super::stack::{self, Reduction};
use super::{Feed, Source};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Loan, MAX_SIDE};
use crate::notice::Notices;
use crate::settings::{Channel, ChannelFiles};

/// How recordings are read.
#[derive(Debug, Default, Clone)]
pub(crate) struct Options {
    /// The channels that the run uses. With none, a multi-channel recording gives its first.
    pub channels: Vec<Channel>,
}

/// Which files there are, and how their frames are joined.
#[derive(Debug, Default, Clone)]
pub(crate) struct Grouping {
    pub is_recursive: bool,
    /// Where the run saves images, which are no frames even if they lie inside a source.
    pub own_folder: Option<PathBuf>,
    pub channel_files: Option<ChannelFiles>,
    /// What becomes of the z-stacks that the metadata describes. With none, each plane is a frame.
    pub stacks: Option<Reduction>,
    /// Whether each frame is taken for a later time, which a z plane is not.
    pub expects_times: bool,
}

/// The frames of these files, folders and globs, one after the other.
pub(crate) fn open_grouped(
    paths: &[PathBuf],
    options: &Options,
    grouping: Grouping,
    notices: &Notices,
) -> Result<Box<dyn Source>> {
    Ok(Box::new(FileSet::open(paths, Context { grouping, ..Context::new(options, notices) })?))
}

/// As [`open_grouped`], for one file of a folder that is still being written. Of a recording that is split
/// over files it gives only the frames in this file, so that no frame comes twice.
pub(crate) fn open_alone(
    path: &Path,
    options: &Options,
    grouping: Grouping,
    notices: &Notices,
) -> Result<Box<dyn Source>> {
    let context = Context { grouping, reads_partners: false, ..Context::new(options, notices) };
    Ok(Box::new(FileSet::open(&[path.to_owned()], context)?))
}

/// The files that these files, folders and globs stand for, in the order in which a run reads them.
pub(crate) fn list_files(
    paths: &[PathBuf],
    grouping: Grouping,
    notices: &Notices,
) -> Result<Vec<PathBuf>> {
    listing::list(paths, &Context { grouping, ..Context::new(&Options::default(), notices) })
}

/// The other files of the recording that this file is a part of.
pub(crate) fn partners(path: &Path) -> Vec<PathBuf> {
    let context = Context::new(&Options::default(), &Notices::default());
    let reader = reader::decoding(|| tiff::open(input::Input::open(path)?, &context));
    reader.map(|reader| reader.facts().partners.clone()).unwrap_or_default()
}

/// Whether `--record` or `--clips` wrote this file.
pub(crate) fn is_recording(path: &Path) -> bool {
    input::Input::open(path).is_ok_and(|input| tiff::has_recording_mark(&input))
}

/// The one image in a file, in ordinary memory. `channel` picks one where the file has several.
pub(crate) fn read_image(path: &Path, channel: Option<&Channel>) -> Result<Frame> {
    let feed = Feed::detached(Notices::default());
    let mut reader = open_one_channel(path, channel)?;
    let refusal = |why: &str| Error::input(why).about(path.display());
    let first = reader.next(&feed)?.ok_or_else(|| refusal("this file holds no image"))?;
    let frame = reader::load(first, &feed)?;
    match reader.next(&feed)? {
        None => Ok(frame),
        Some(_) => Err(refusal("this file holds several frames, where one image is needed")),
    }
}

/// All the planes in a file as one frame, in ordinary memory.
pub(crate) fn read_stack(path: &Path) -> Result<Frame> {
    read_stack_up_to(path, MAX_SIDE)?.ok_or_else(|| {
        let why = format!("a stack of over {MAX_SIDE} planes is outside the limits");
        Error::input(why).about(path.display())
    })
}

/// As [`read_stack`], but gives `None` as soon as there are more than `most_planes`.
pub(crate) fn read_stack_up_to(path: &Path, most_planes: usize) -> Result<Option<Frame>> {
    let feed = Feed::detached(Notices::default());
    let mut reader = open_one_channel(path, None)?;
    let mut planes = Vec::new();
    while let Some(piece) = reader.next_piece(&feed)? {
        let plane = piece.body.map_err(Gap::into_error)?;
        if planes.len() == most_planes {
            return Ok(None);
        }
        // Other planes take no memory until the stack's size has been checked.
        if let Body::Frame(decoded) = &plane {
            let Layout { width, height, depth, .. } = *decoded.layout();
            Layout::check_size(width, height, depth * (planes.len() + 1))
                .map_err(|why| why.about(path.display()))?;
        }
        planes.push(plane);
    }
    stack::assemble(Reduction::Volume, &path.to_string_lossy(), planes, Loan::unpooled()).map(Some)
}

/// The name of a file's compression, if that may have changed its pixels.
pub(crate) fn lossy_compression(path: &Path) -> Result<Option<String>> {
    let look = || {
        let input = input::Input::open(path)?;
        match Format::of(&input)? {
            Format::Jpeg => Ok(Some("JPEG".into())),
            Format::Tiff => Ok(tiff::has_jpeg_pages(input)?.then(|| "JPEG".into())),
            Format::Video(demuxer) => video::lossy_codec(path, demuxer),
            _ => Ok(None),
        }
    };
    reader::decoding(look).map_err(|why| why.about(path.display()))
}

fn open_one_channel(path: &Path, channel: Option<&Channel>) -> Result<Box<dyn Reader>> {
    let open = |channels| {
        let options = Options { channels };
        format::open(path, &Context::new(&options, &Notices::default()))
    };
    let reader = open(Vec::new())?;
    match channel {
        _ if reader.facts().channels.len() <= 1 => Ok(reader),
        Some(channel) => open(vec![channel.clone()]),
        None => {
            let why = "this file holds several channels, where one is needed";
            Err(Error::input(why).about(path.display()))
        }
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
        assert_eq!(read_image(&path, None).unwrap().bytes(), [7]);
        for (description, fault) in [("-", "several frames"), ("ImageJ=1\nchannels=2", "channels")]
        {
            write_tiff(&path, description, &[7, 8]);
            assert!(read_image(&path, None).unwrap_err().to_string().contains(fault));
        }
        assert_eq!(read_image(&path, Some(&Channel::Number(2))).unwrap().bytes(), [8]);
        write_tiff(&path, "-", &[7]);
        assert_eq!(read_image(&path, Some(&Channel::Name("pi".into()))).unwrap().bytes(), [7]);
    }

    #[test]
    fn a_stack_is_read_no_further_than_one_plane_past_the_most() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.tif");
        // The fourth plane is missing, which is an error once it is reached.
        write_tiff(&path, r#"{"shape": [4, 1, 1]}"#, &[7, 8, 9]);
        assert!(read_stack(&path).is_err());
        assert!(read_stack_up_to(&path, 2).unwrap().is_none());
        write_tiff(&path, "-", &[7, 8]);
        assert_eq!(read_stack_up_to(&path, 2).unwrap().unwrap().bytes(), [7, 8]);
    }

    #[test]
    fn a_written_stack_reads_back_with_its_calibration() {
        use crate::frame::{Calibration, Extent, Sample};
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.tif");
        for (depth, sample, samples, pixel_size, plane_spacing) in [
            (5, Sample::U8, 1, Some([0.25, 0.5]), Some(2.5)),
            (1, Sample::U16, 1, Some([0.125, 8.0]), None),
            (3, Sample::U8, 3, None, Some(0.3)),
            (2, Sample::U32, 1, Some([0.5; 2]), None),
            (2, Sample::F32, 1, None, None),
            (4, Sample::I16, 1, None, None),
        ] {
            let extent = Extent { width: 7, height: 3, depth };
            let bytes = testing::noise(extent.pixels() * samples * sample.bytes(), 1);
            let calibration = Calibration { pixel_size, plane_spacing };
            let file = std::fs::File::create(&path).unwrap();
            write_imagej_stack(file, extent, sample, samples, &bytes, calibration).unwrap();
            let frame = read_stack(&path).unwrap();
            let layout = frame.layout();
            assert_eq!((layout.depth, layout.sample, layout.channels()), (depth, sample, samples));
            assert_eq!((frame.bytes(), layout.calibration), (&bytes[..], calibration));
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
            let mut source =
                open_alone(&path, &Options::default(), Grouping::default(), &Notices::default())
                    .unwrap();
            let taken = testing::take_all(&mut *source);
            assert_eq!(taken.iter().map(|it| it.frame().bytes()[0]).collect::<Vec<_>>(), levels);
        }
    }
}
