//! ScanImage, whose pages go through the saved channels first, then the frames of a slice, then the slices.

use std::collections::HashMap;

use serde_json::Value;
use tiff::tags::Tag;

use super::directory::Directory;
use super::page_chain::PageChain;
use super::series::{Axes, Hyperstack, PageRun, Series, Storage};
use crate::error::Result;
use crate::notice::Notices;

/// How versions begin their keys, the longest first.
const PREFIXES: [&str; 5] =
    ["scanimage.SI5.", "scanimage.SI4.", "scanimage.SI.", "SI.", "state.acq."];

/// Lines of `key = value` in MATLAB's notation, or the same as JSON. The keys have lost their prefix.
#[derive(Default)]
struct Header(HashMap<String, String>);

impl Header {
    fn parse(text: &str) -> Self {
        let mut header = Self::default();
        if let Ok(json @ Value::Object(_)) = serde_json::from_str(text) {
            header.add_json("", &json);
            return header;
        }
        let pairs = text.split(['\r', '\n']).filter_map(|line| line.split_once('='));
        pairs.for_each(|(key, value)| header.add(key.trim(), value.trim()));
        header
    }

    fn add(&mut self, key: &str, value: &str) {
        let key = PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(key);
        self.0.insert(key.to_owned(), value.to_owned());
    }

    fn add_json(&mut self, path: &str, json: &Value) {
        match json.as_object() {
            Some(object) => {
                object.iter().for_each(|(key, it)| self.add_json(&format!("{path}.{key}"), it))
            }
            None => self.add(&path[1..], &json.to_string()),
        }
    }

    /// The value of the first of these keys that there is.
    fn text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.0.get(*key)).map(String::as_str)
    }

    fn decimal(&self, keys: &[&str]) -> Option<f64> {
        keys.iter().find_map(|key| self.0.get(*key)?.parse().ok()).filter(|it: &f64| it.is_finite())
    }

    fn count(&self, keys: &[&str]) -> Option<u64> {
        self.decimal(keys).map(|count| u64::from(count as u32))
    }

    fn is_on(&self, keys: &[&str]) -> Option<bool> {
        self.text(keys).map(|text| matches!(text, "true" | "1"))
    }

    /// The saved channels' names. Their numbers at the microscope may have gaps.
    fn channel_names(&self) -> Vec<Option<String>> {
        let saved = self.text(&["hChannels.channelSave", "channelsSave"]).unwrap_or_default();
        let saved = saved.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
        let switched_on =
            (1..=4).filter(|it| self.is_on(&[&format!("savingChannel{it}")]) == Some(true));
        let names = self.text(&["hChannels.channelName"]).unwrap_or_default();
        let names = Vec::from_iter(names.split(['\'', '"']).skip(1).step_by(2));
        let name = |number: usize| match names.get(number.wrapping_sub(1)) {
            Some(name) if !name.is_empty() => Some((*name).to_owned()),
            _ => Some(format!("Channel {number}")),
        };
        saved.chain(switched_on).map(name).collect()
    }

    /// How many scanned frames go into each saved one.
    fn averaged(&self) -> u64 {
        self.count(&["hScan2D.logAverageFactor", "acqNumAveragedFrames"]).unwrap_or(1).max(1)
    }

    /// `None` unless the focus moved. The number of slices stays in the header when it did not.
    fn volume(&self) -> Option<Volume> {
        let slices = [
            "hStackManager.actualNumSlices",
            "hStackManager.numSlices",
            "stackNumSlices",
            "numberOfZSlices",
        ];
        let slices = self.count(&slices).filter(|&slices| slices > 1)?;
        if self.is_on(&["hStackManager.enable"]) == Some(false) {
            return None;
        }
        let is_fast = self.is_on(&["hFastZ.enable", "fastZEnable"]) == Some(true);
        let repeats = ["hStackManager.framesPerSlice", "acqNumFrames", "numberOfFrames"];
        let repeats = match self.is_on(&["averaging"]) {
            Some(true) => 1,
            _ => (self.count(&repeats).unwrap_or(1) / self.averaged()).max(1),
        };
        let with_flyback =
            ["hStackManager.numFramesPerVolumeWithFlyback", "hFastZ.numFramesPerVolume"];
        let flyback = ["hFastZ.numDiscardFlybackFrames", "fastZNumDiscardFrames"];
        let frames = match (is_fast, self.count(&with_flyback)) {
            (false, _) => slices * repeats,
            (true, Some(frames)) => frames / self.averaged(),
            (true, None) => slices * repeats + self.count(&flyback).unwrap_or(0),
        };
        Some(Volume { slices, repeats, frames })
    }
}

/// One pass through all slices.
struct Volume {
    slices: u64,
    /// The frames at each slice.
    repeats: u64,
    /// All its frames, with those at the end in which the focus flies back.
    frames: u64,
}

impl Volume {
    /// A series of whole volumes. Each repeat of a slice is a time point.
    fn series(&self, volumes: u64, channels: u64) -> Result<Series> {
        let axes = Axes::new("CZT", [self.slices, channels, volumes * self.repeats])?;
        let run = |frame: u64| {
            let (z, time) = axes.place(frame);
            let stored = time / self.repeats * self.frames + z * self.repeats + time % self.repeats;
            let (first_plane, first_page) = (frame * channels, stored * channels);
            PageRun { first_plane, first_page, ..PageRun::whole(channels, Storage::Listed) }
        };
        Ok(Series::new(axes, (0..axes.frames()).map(run).collect()))
    }
}

pub(super) fn read(
    chain: &mut PageChain,
    first: &Directory,
    notices: &Notices,
) -> Result<Option<Hyperstack>> {
    let texts = [Tag::Software, Tag::ImageDescription].map(|tag| first.text(tag));
    let is_header = |text: &&String| {
        ["SI.", "\"SI\"", "scanimage.SI", "state.acq."].iter().any(|it| text.contains(it))
    };
    let header = texts.iter().find(is_header).map(|text| Header::parse(text)).unwrap_or_default();
    let channel_names = header.channel_names();
    let channels @ 1.. = channel_names.len() as u64 else { return Ok(None) };

    // The header has only what was planned, and a long recording is split over files.
    let pages =
        (0..).take_while(|&page| matches!(chain.directory(page), Ok(Some(_)))).count() as u64;
    let frames = pages / channels
        + u64::from(!pages.is_multiple_of(channels) || chain.directory(pages).is_err());
    let first_frame = Header::parse(&texts[1]).count(&["frameNumberAcquisition"]).unwrap_or(1);
    let frames_before = first_frame.saturating_sub(1) / header.averaged();
    let is_whole = |it: &Volume| {
        it.frames >= it.slices * it.repeats
            && frames.is_multiple_of(it.frames)
            && frames_before.is_multiple_of(it.frames)
    };
    let mut series = match header.volume() {
        Some(volume) if is_whole(&volume) => {
            if volume.frames > volume.slices * volume.repeats {
                notices.once("the frames in which ScanImage's focus flies back are left out");
            }
            volume.series(frames / volume.frames, channels)?
        }
        volume => {
            if volume.is_some() {
                notices.once("a ScanImage file holds no whole number of z-stacks, so its slices are read as time points");
            }
            let axes = Axes::new("CZT", [1, channels, frames])?;
            Series::new(axes, vec![PageRun::whole(axes.planes(), Storage::Listed)])
        }
    };
    series.channel_names = channel_names;
    let calibration = &mut series.details.calibration;
    calibration.pixel_size = first.metric_pixel_size();
    if series.axes.size.slices > 1 {
        let step = [
            "hStackManager.actualStackZStepSize",
            "hStackManager.stackZStepSize",
            "stackZStepSize",
            "zStepSize",
        ];
        calibration.plane_spacing = header.decimal(&step).map(f64::abs).filter(|&step| step > 0.0);
    }
    let files = vec![first.tiff.input.path().to_owned()];
    Ok(Some(Hyperstack {
        page_time_s,
        has_other_pages: true,
        ..Hyperstack::new("ScanImage TIFF", files, vec![series])
    }))
}

fn page_time_s(directory: &Directory) -> Option<f64> {
    Header::parse(&directory.text(Tag::ImageDescription))
        .decimal(&["frameTimestamps_sec", "Frame Timestamp(s)"])
}
