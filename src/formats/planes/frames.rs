//! Gives the frames of a [`PlaneStore`]: z fastest, then time, then series.

use std::path::{Path, PathBuf};

use super::series::{Series, SeriesForm, StoredSample};
use crate::capture::{Capture, Feed, Place, StoredPixels};
use crate::error::{Error, Result};
use crate::formats::channels::{ChannelChoice, numbered};
use crate::formats::dataset::{Dataset, Lookup, Metadata, ReadOptions, SeriesSize};
use crate::formats::frame_label::FrameLabel;
use crate::formats::input::{decoding, with_scratch};
use crate::formats::samples::{narrow_floats, narrow_integers, widen_floats};
use crate::frame::{ChannelId, Completeness, Layout, Model};
use crate::notice::Notices;
use crate::settings::{Channel, find_channel};

/// The planes of one frame, in all its channels. `series` is a place in the list of series.
#[derive(Debug, Clone, Copy)]
pub(in crate::formats) struct PlaneAt {
    pub series: usize,
    pub t: u64,
    pub z: u64,
}

/// Fills a buffer with an unpadded little-endian plane for each channel, on any thread.
pub(in crate::formats) type PlaneReader =
    Box<dyn Fn(&mut [u8]) -> Result<Completeness> + Send + Sync>;

/// Finds planes. It is asked only about those inside a series that can be read.
pub(in crate::formats) trait PlaneStore: Send {
    /// The means to read these channels, which have one type of sample. `None` if one of them was
    /// never meant to be taken here.
    fn reader(&mut self, at: PlaneAt, channels: &[usize]) -> Result<Option<PlaneReader>>;

    /// When the plane was taken, on a clock that the whole file shares.
    fn time_s(&mut self, at: PlaneAt, channel: usize) -> Option<f64>;

    /// When a series' first plane of this channel was taken.
    fn start_s(&mut self, series: usize, channel: usize) -> Option<f64> {
        self.time_s(PlaneAt { series, t: 0, z: 0 }, channel)
    }

    /// Why the file may have had more frames than its series tell. That gets a last, `bad` row.
    fn doubt(&self) -> Option<&str> {
        None
    }
}

/// `metadata` has what the series do not tell, such as the format's name.
pub(in crate::formats) fn dataset(
    path: &Path,
    mut metadata: Metadata,
    series: Vec<Series>,
    mut store: impl PlaneStore + 'static,
    options: &ReadOptions,
) -> Result<Box<dyn Dataset>> {
    if series.is_empty() {
        return Err(Error::input("it holds no image"));
    }
    let mut forms = Vec::new();
    for (Series { label, form }, number) in series.into_iter().zip(0..) {
        metadata.labels.insert(number, label);
        forms.push(form.and_then(SeriesForm::checked));
    }
    let one = SeriesSize { slices: 1, times: 1 };
    metadata.series = forms.iter().map(|form| form.as_ref().map_or(one, |it| it.size)).collect();
    if let Some(form) = leading_series(&metadata, &forms, options)? {
        let all = channel_ids(form);
        if !form.is_color && (all.len() > 1 || all[0].name.is_some()) {
            metadata.channels = all;
        }
        metadata.interval_s = form.interval_s.filter(|_| form.size.times > 1);
    }

    // Times count from the earliest series, which in a project file need not be the first.
    let quiet = ReadOptions { notices: Default::default(), ..options.clone() };
    let first_times = Vec::from_iter(forms.iter().enumerate().map(|(series, form)| {
        let choice = choose_channels(form.as_ref().ok()?, &quiet).ok()?;
        store.start_s(series, choice.indices[0]).filter(|it| it.is_finite())
    }));
    let has_own_times = first_times.iter().map(Option::is_some).collect();
    let first_time_s = first_times.into_iter().flatten().reduce(f64::min);

    let rows = |form: &Result<SeriesForm>| {
        form.as_ref().map_or(1, |it| it.frames().min(it.stored_frames.saturating_add(1)))
    };
    let ends = forms.iter().scan(0, |end, form| {
        *end += rows(form);
        Some(*end)
    });
    let (path, options, ends) = (path.to_owned(), options.clone(), ends.collect());
    let selection = None;
    Ok(Box::new(PlaneFrames {
        path,
        metadata,
        options,
        forms,
        ends,
        store,
        selection,
        first_time_s,
        has_own_times,
    }))
}

/// The first series that the run uses and can read. If it uses some and can read none, that is the
/// error of the whole file.
fn leading_series<'a>(
    metadata: &Metadata,
    forms: &'a [Result<SeriesForm>],
    options: &ReadOptions,
) -> Result<Option<&'a SeriesForm>> {
    let (mut lacks_channel, mut unreadable) = (None, None);
    for (form, (&number, label)) in forms.iter().zip(&metadata.labels) {
        let is_chosen = |item: &String| label.is_chosen_by(item, number);
        if options.series.as_ref().is_some_and(|choice| !choice.0.iter().any(is_chosen)) {
            continue;
        }
        match form.as_ref().map(|form| (form, choose_channels(form, options))) {
            Ok((form, Ok(_))) => return Ok(Some(form)),
            Ok((_, Err(error))) => lacks_channel = lacks_channel.or(Some(error)),
            Err(error) => unreadable = unreadable.or_else(|| Some(error.clone())),
        }
    }
    lacks_channel.or(unreadable).map_or(Ok(None), Err)
}

fn channel_ids(form: &SeriesForm) -> Vec<ChannelId> {
    let names = Vec::from_iter(form.channels.iter().map(|channel| channel.name.clone()));
    numbered(names.len(), &names)
}

fn choose_channels(form: &SeriesForm, options: &ReadOptions) -> Result<ChannelChoice> {
    if form.is_color {
        return Ok(ChannelChoice { model: Model::Rgb, indices: vec![0, 1, 2] });
    }
    let all = channel_ids(form);
    // A grey series would pass as it is, and then end the run where it should get `bad` rows.
    for wanted in options.channels.iter().filter(|it| matches!(it, Channel::Number(_))) {
        find_channel(&all, wanted)?;
    }
    ChannelChoice::among(&all, options)
}

/// What the run reads of one series.
struct Selection {
    channels: Vec<usize>,
    sample: StoredSample,
    layout: Layout,
}

impl Selection {
    fn of(form: &SeriesForm, options: &ReadOptions) -> Result<Self> {
        let ChannelChoice { model, indices } = choose_channels(form, options)?;
        let chosen = || indices.iter().map(|&index| &form.channels[index]);
        let sample = form.channels[indices[0]].sample;
        if chosen().any(|channel| channel.sample != sample) {
            return Err(Error::input(
                "its channels differ in depth, so count them in separate runs",
            ));
        }
        let mut layout = Layout::planar(form.width, form.height, model, sample.in_frame())?;
        let full = layout.bits;
        if layout.sample.is_unsigned() {
            let bits = chosen().map(|it| it.bits.filter(|bits| (1..full).contains(bits)));
            layout.bits = bits.map(|bits| bits.unwrap_or(full)).max().unwrap_or(full);
        }
        layout.calibration = form.calibration;
        layout.calibration.plane_spacing.take_if(|_| form.size.slices == 1);
        Ok(Self { channels: indices, sample, layout })
    }
}

struct PlaneFrames<S> {
    path: PathBuf,
    metadata: Metadata,
    options: ReadOptions,
    forms: Vec<Result<SeriesForm>>,
    /// For each series, the index after its last row.
    ends: Vec<u64>,
    store: S,
    /// The latest frame's series, and what is read of it.
    selection: Option<(usize, Result<Selection>)>,
    first_time_s: Option<f64>,
    /// Whether each series' planes have times. A series without them goes by its interval.
    has_own_times: Vec<bool>,
}

impl<S: PlaneStore> PlaneFrames<S> {
    fn capture(&mut self, at: PlaneAt, name: &FrameLabel) -> Result<Capture> {
        let form = self.forms[at.series].as_ref().map_err(Error::clone)?;
        let missing = form.frames().saturating_sub(form.stored_frames);
        if at.t * form.size.slices + at.z >= form.stored_frames {
            return Err(Error::input(format!(
                "the last {missing} of the {} frames in its header are missing: \
                 the file is cut short, or the acquisition was stopped",
                form.frames()
            )));
        }
        self.selection.take_if(|(series, _)| *series != at.series);
        let select = || (at.series, Selection::of(form, &self.options));
        let Selection { channels, sample, layout } =
            self.selection.get_or_insert_with(select).1.as_ref().map_err(Error::clone)?;

        let mut capture = match self.store.reader(at, channels) {
            Ok(Some(reader)) => {
                let (layout, notices) = (layout.clone(), self.options.notices.clone());
                name.clone().stored(FramePlanes { layout, sample: *sample, reader, notices })
            }
            Ok(None) => name.on(Capture::lost(1)),
            Err(cause) => name.clone().bad(cause),
        };
        let own = self.store.time_s(at, channels[0]).zip(self.first_time_s);
        let has_clock = form.size.times > 1 && !self.has_own_times[at.series];
        let by_interval = form.interval_s.filter(|_| has_clock).map(|it| it * at.t as f64);
        let time_s = by_interval.or(own.map(|(time, first)| time - first));
        capture.origin.time_s = time_s.filter(|time| time.is_finite());
        Ok(capture)
    }
}

impl<S: PlaneStore> Dataset for PlaneFrames<S> {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn frame(&mut self, index: u64, _: &Feed) -> Result<Lookup> {
        let series = self.ends.partition_point(|&end| end <= index);
        let start = series.checked_sub(1).map_or(0, |before| self.ends[before]);
        let Some(&SeriesSize { slices, times }) = self.metadata.series.get(series) else {
            return Ok(match self.store.doubt() {
                Some(doubt) if index == start => {
                    Lookup::Found(FrameLabel::file(&self.path).bad(doubt))
                }
                doubt => Lookup::End(start + u64::from(doubt.is_some())),
            });
        };
        let (t, z) = ((index - start) / slices, (index - start) % slices);
        let has_axes = self.metadata.is_hyperstack();
        let name = match has_axes {
            true => FrameLabel::page(&self.path, index),
            false => FrameLabel::file(&self.path),
        };
        let capture = decoding(|| self.capture(PlaneAt { series, t, z }, &name));
        let mut capture = capture.unwrap_or_else(|cause| name.bad(cause));
        // A file of one frame gets no time, since the next file's clock would start at 0 again.
        capture.origin.time_s.take_if(|_| !has_axes);
        capture.origin.place =
            has_axes.then_some(Place { series: series as u64, t, z, slices, times });
        Ok(Lookup::Found(capture))
    }
}

struct FramePlanes {
    layout: Layout,
    sample: StoredSample,
    reader: PlaneReader,
    notices: Notices,
}

impl StoredPixels for FramePlanes {
    fn layout(&self) -> Result<Layout> {
        Ok(self.layout.clone())
    }

    fn fill(&self, bytes: &mut [u8]) -> Result<Completeness> {
        let stored_len = bytes.len() / self.layout.sample.bytes() * self.sample.bytes();
        let completeness = match self.sample {
            StoredSample::Plain(_) => (self.reader)(bytes)?,
            other => with_scratch(stored_len, |stored| {
                let completeness = (self.reader)(stored)?;
                match other {
                    StoredSample::Half => widen_floats(stored, bytes),
                    StoredSample::Double => narrow_floats(stored, bytes)?,
                    _ => narrow_integers(stored, bytes)?,
                }
                Ok(completeness)
            })?,
        };
        // A run that counts no objects, or has `--no-quality`, has no column for the doubt.
        if completeness == Completeness::Incomplete {
            self.notices.once(
                "some frames are incomplete: parts of them were never written, as after a stopped \
                 acquisition or an interrupted copy",
            );
        }
        Ok(completeness)
    }
}
