//! Micro-Manager's NDTiff: stack files of plain pages, and an index that gives each page its axes.
//!
//! `files` finds the files, `index` lists their planes, `axes` sorts those, and `series` describes them.

mod axes;
mod files;
mod index;
mod series;

use std::path::{Path, PathBuf};

use self::axes::{Grid, Sorter};
use self::files::{StackFiles, name_of, stacks_in};
use self::index::{INDEX, Plane};
use self::series::ChannelPart;
use crate::error::{Error, Result};
use crate::formats::dataset::{Dataset, FileFormat, FolderFormat, Metadata, ReadOptions};
use crate::formats::input::InputFile;
use crate::formats::planes::{self, Interleaved, MOST_SERIES, PlaneAt, PlaneReader, PlaneStore};
use crate::formats::schedule::{NEVER_TAKEN, PlaneAddress, STOPPED};
use crate::frame::Completeness;
use crate::notice::Notices;

/// Version 2 and all tiled recordings have their planes in this folder, beside smaller copies.
const FINEST: &str = "Full resolution";
/// With more rows than this for each plane, the axes describe no grid.
const MOST_ROWS_PER_PLANE: u64 = 1000;

pub(in crate::formats) const FILE_FORMAT: FileFormat =
    FileFormat { has_axes: true, ..FileFormat::new("tif", files::is_stack, open_file) };

pub(in crate::formats) const FOLDER_FORMAT: FolderFormat = FolderFormat {
    recognises: |folder| {
        let finest = folder.join(FINEST);
        folder.join(INDEX).exists() || finest.join(INDEX).exists() || !stacks_in(&finest).is_empty()
    },
    open: open_folder,
};

fn open_folder(folder: &Path, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let finest = Some(folder.join(FINEST)).filter(|it| it.is_dir());
    let stacks = stacks_in(finest.as_deref().unwrap_or(folder));
    let Some(first) = stacks.first() else {
        return Err(Error::input(format!("it has an {INDEX}, but no stack file that can be read")));
    };
    let files = StackFiles::around(first);
    if let Some(other) = stacks.iter().find(|it| !files.paths.values().any(|own| own == *it)) {
        return Err(Error::input(format!(
            "{} and {} are of different recordings: name one of them, or move one away",
            name_of(first),
            name_of(other)
        )));
    }
    open(folder, files, true, options)
}

fn open_file(input: InputFile, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let path = input.path();
    if options.ignores_partners {
        return open(path, StackFiles::alone(path), false, options);
    }
    let files = StackFiles::around(path);
    if files.paths.len() > 1 {
        let (path, count) = (path.display(), files.paths.len());
        let notice =
            format!("{path} is one of {count} files of a recording, which is read whole, once");
        options.notices.once(notice);
    }
    open(path, files, true, options)
}

/// `is_whole` says that `files` should be all that the recording has.
fn open(
    path: &Path,
    mut files: StackFiles,
    is_whole: bool,
    options: &ReadOptions,
) -> Result<Box<dyn Dataset>> {
    let (mut sorter, notices) = (Sorter::new(), options.notices.clone());
    let doubt = index::list_planes(&mut files, &notices, |axes, plane| sorter.add(axes, plane));
    let gap = (is_whole && files.has_gap()).then(|| Error::input("one of its files is not there"));
    let doubt = doubt.or(gap);
    let Some(grid) = sorter.finish(&notices) else {
        return Err(doubt.unwrap_or_else(|| Error::input("it holds no image")));
    };
    let rows = grid.times.saturating_mul(grid.series.iter().map(|it| it.slices).sum());
    let (series, planes) = (grid.series.len() as u64, grid.planes.len() as u64);
    if series > MOST_SERIES || rows / planes > MOST_ROWS_PER_PLANE {
        return Err(Error::input(format!(
            "its axes spread {planes} planes over {series} series and {rows} frames; the limits are \
             {MOST_SERIES} series, and {MOST_ROWS_PER_PLANE} frames for each plane"
        )));
    }
    let (series, parts) = series::describe(&grid, &mut files, options)?;
    let partners = files.paths.values().filter(|it| path.is_file() && *it != path);
    let partners: Vec<PathBuf> = partners.cloned().collect();
    let sizes = series.iter().map(|it| it.form.as_ref().map_or((0, 0), |it| (it.width, it.height)));
    let sizes = sizes.collect();
    let doubt = doubt.map(|cause| {
        format!("planes may be missing, as after a crash or a copy that broke off: {cause}")
    });
    let store = Pages { files, grid, parts, sizes, doubt, notices };
    planes::dataset(path, Metadata { partners, ..Metadata::of("NDTiff") }, series, store, options)
}

struct Pages {
    files: StackFiles,
    grid: Grid,
    parts: Vec<ChannelPart>,
    /// The width and height of each series.
    sizes: Vec<(usize, usize)>,
    doubt: Option<String>,
    notices: Notices,
}

impl Pages {
    fn address(&self, PlaneAt { series, t, z }: PlaneAt, channel: usize) -> PlaneAddress {
        PlaneAddress { series, channel: self.parts[channel].channel, z, t }
    }

    /// How to take these parts, which are of one channel, out of a plane.
    fn pixels(&self, plane: &Plane, at: PlaneAt, parts: &[usize]) -> Result<Interleaved> {
        let (width, height) = self.sizes[at.series];
        let pixel_bytes = self.grid.channels[self.parts[parts[0]].channel as usize].1.pixel_bytes;
        if (plane.width as usize, plane.height as usize, plane.pixel_bytes)
            != (width, height, pixel_bytes)
        {
            return Err(Error::input("this plane has another size or depth than the rest"));
        }
        let pixel_stride = pixel_bytes.into();
        Ok(Interleaved {
            width,
            height,
            sample_bytes: if pixel_stride == 2 { 2 } else { 1 },
            pixel_stride,
            row_stride: width * pixel_stride,
            offsets: parts.iter().map(|&part| self.parts[part].sample).collect(),
        })
    }
}

impl PlaneStore for Pages {
    fn reader(&mut self, at: PlaneAt, channels: &[usize]) -> Result<Option<PlaneReader>> {
        let (mut pictures, mut is_complete) = (Vec::new(), true);
        // The colours of one picture are read together.
        for parts in channels.chunk_by(|&a, &b| self.parts[a].channel == self.parts[b].channel) {
            let address = self.address(at, parts[0]);
            let Some(plane) = self.grid.planes.get(&address) else {
                if self.grid.schedule.was_due(address) {
                    return Err(Error::input(STOPPED));
                }
                if self.doubt.is_some() {
                    return Err(Error::input("this plane is not there, and may have been lost"));
                }
                is_complete = false;
                continue;
            };
            let input = self.files.open(plane.file)?;
            input.require(0, plane.end())?;
            pictures.push((input, plane.offset.into(), self.pixels(plane, at, parts)?));
        }
        if !is_complete {
            self.notices.once(NEVER_TAKEN);
            return Ok(None);
        }
        let count = channels.len();
        Ok(Some(Box::new(move |mut planes| {
            let (plane_len, mut completeness) = (planes.len() / count, Completeness::Whole);
            for (input, start, pixels) in &pictures {
                let (own, rest) = planes.split_at_mut(plane_len * pixels.offsets.len());
                completeness &= pixels.read(input, *start, own)?;
                planes = rest;
            }
            Ok(completeness)
        })))
    }

    fn time_s(&mut self, at: PlaneAt, channel: usize) -> Option<f64> {
        self.grid.planes.get(&self.address(at, channel))?.notes(&mut self.files).elapsed_s()
    }

    fn start_s(&mut self, series: usize, channel: usize) -> Option<f64> {
        let (wanted, firsts) = (self.parts[channel].channel, &self.grid.series[series].firsts);
        firsts.iter().find(|it| it.0 == wanted)?.1.notes(&mut self.files).elapsed_s()
    }

    fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }
}
