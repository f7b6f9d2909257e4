//! The options that say what is written, and where.

use std::path::{Path, PathBuf};

use super::{
    Arity, STANDARD_STREAM, Value, ViewAddress, is_on, option_group, stored_path, word_value,
};
use crate::error::{Error, Result};

option_group! {
    /// The files that a run writes.
    struct OutputSettings {
        "Output" {
            /// Write the count log here [default: standard output]
            "csv" "FILE" => csv: PathBuf [Common("Write each frame's count to this file")],
            /// Write the same rows as JSON Lines; - is standard output
            "jsonl" "FILE" => jsonl: PathBuf,
            /// Write a row for each object, with its position, size, shape and intensity
            "objects-csv" "FILE" => objects_csv: PathBuf [Common("Write each object's size and intensity")],
            /// Write a row for each track of --track, with its mother, its path and its speed
            "tracks-csv" "FILE" => tracks_csv: PathBuf,
            /// Leave out the columns area_percent, focus, saturated_percent and doubt
            "no-quality" => no_quality: bool [ForOneImage],
            /// Replace outputs that already exist
            "overwrite" => overwrite: bool [Common("Replace outputs that exist")],
            /// Carry on after the last frame that the logs hold whole
            "resume" => resume: bool,
            /// Write the run's totals and latencies as JSON
            "summary" "FILE" => summary: PathBuf,
            /// Write the latency histograms as an HdrHistogram interval log
            "hlog" "FILE" => hlog: PathBuf,
            /// Save images of each frame's steps in this folder
            "save" "DIR" => save: PathBuf [Common("Save images of what was counted")],
            /// Which steps to save: plane, classified, eroded, mask, labels, overlay, rois, geojson,
            /// tracks [default: mask]
            "save-steps" "LIST" => save_steps: SaveSteps [Needs(&["save"])],
            /// Record the frames as a BigTIFF that replays to the same counts
            "record" "FILE" => record: PathBuf,
            /// Watch and tune the run in a browser. It listens on 127.0.0.1 unless an address is
            /// given, and only the printed link opens it
            "view" "ADDRESS:PORT" => view: ViewAddress [NoKeyword, Common("Show frames and outlines in a browser")],
        }
    }
}

impl OutputSettings {
    pub fn view_address(&self) -> Option<ViewAddress> {
        self.view.filter(|&view| view != ViewAddress::Off)
    }

    /// The outputs that are no folders.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let Self { csv, jsonl, objects_csv, tracks_csv, summary, hlog, record, .. } = self;
        [csv, jsonl, objects_csv, tracks_csv, summary, hlog, record].into_iter().flatten()
    }

    pub fn writes_anything(&self) -> bool {
        self.files().chain(&self.save).next().is_some()
    }

    /// The first count log that is an ordinary file.
    pub fn first_log(&self) -> Option<&PathBuf> {
        [&self.csv, &self.jsonl].into_iter().flatten().find(|path| is_ordinary_output(path))
    }

    /// The file of this kind that goes with the count log, if that is an ordinary file.
    pub fn beside_log(&self, extension: &str) -> Option<PathBuf> {
        Some(self.first_log()?.with_extension(extension))
    }

    /// Another output's path: from the count log's folder if it lies in there, so that they can be
    /// moved together.
    pub fn seen_from_log(&self, path: &Path) -> String {
        let whole = stored_path(path);
        let log = self.first_log().map(|log| PathBuf::from(stored_path(log)));
        let inside = || Path::new(&whole).strip_prefix(log.as_ref()?.parent()?).ok()?.to_str();
        match inside().unwrap_or(&whole) {
            "" => ".".to_owned(),
            path => path.to_owned(),
        }
    }

    /// The run file of the run that is resumed. With `--resume` and no such file, a run is new.
    pub fn earlier_run_file(&self) -> Result<Option<PathBuf>> {
        if !is_on(self.resume) {
            return Ok(None);
        }
        if is_on(self.overwrite) {
            return Err(Error::settings("give --resume or --overwrite, not both"));
        }
        let path = self
            .beside_log("run.toml")
            .ok_or_else(|| Error::settings("--resume needs --csv FILE or --jsonl FILE"))?;
        Ok(path.metadata().is_ok_and(|file| file.len() > 0).then_some(path))
    }

    /// The images to write for each frame.
    pub fn saved_steps(&self) -> Vec<SaveStep> {
        let mut steps = self.save_steps.clone().map_or(vec![SaveStep::Mask], |steps| steps.0);
        steps.retain(|_| self.save.is_some());
        steps.sort();
        steps.dedup();
        steps
    }
}

/// Whether an output is a file of our own, rather than a pipe, a device or standard output.
pub(crate) fn is_ordinary_output(path: &Path) -> bool {
    path != Path::new(STANDARD_STREAM)
        && !crate::platform::is_stream_name(path)
        && path.metadata().map_or(true, |kind| kind.is_file())
}

/// An image that `--save` can write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SaveStep {
    Plane,
    Classified,
    Eroded,
    Mask,
    Labels,
    Overlay,
    Rois,
    GeoJson,
    Tracks,
}

word_value!(SaveStep {
    "plane" => Plane,
    "classified" => Classified,
    "eroded" => Eroded,
    "mask" => Mask,
    "labels" => Labels,
    "overlay" => Overlay,
    "rois" => Rois,
    "geojson" => GeoJson,
    "tracks" => Tracks,
});

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SaveSteps(pub Vec<SaveStep>);

impl Value for SaveSteps {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        text.split(',').map(|step| SaveStep::parse(step, base)).collect::<Result<_, _>>().map(Self)
    }

    fn store(&self) -> toml::Value {
        self.0.iter().map(Value::store).collect::<Vec<_>>().into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}
