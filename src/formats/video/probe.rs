//! Asks ffprobe what a video's header says.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::error::{Error, Result};
use crate::frame::Layout;

/// Makes ffmpeg find the frames of an AVI file by its index, and not by the header of each chunk.
pub(super) const BY_INDEX: [&str; 2] = ["-fflags", "+sortdts"];

/// The first video stream of a file.
pub(super) struct VideoHeader {
    pub codec: String,
    pub pixel_format: String,
    pub streams: usize,
    pub interval_s: Option<f64>,
    /// The stamp that ffmpeg gives the first frame.
    pub start_s: Option<f64>,
    /// Only for AVI, where ffmpeg does not notice a cut, so the header's length has to be checked.
    pub avi: Option<AviStream>,
    /// How many frames the decoder holds back to put them in order.
    pub delay: u64,
    /// The major and minor version of ffmpeg; `None` for a development build.
    version: Option<(u32, u32)>,
}

/// What ffmpeg leaves in an AVI file's header when it writes to a pipe.
const UNKNOWN_LENGTH: u64 = 1 << 30;

/// What an AVI file's header says of the video stream.
#[derive(Clone, Copy)]
pub(super) struct AviStream {
    pub index: u64,
    /// The time of one chunk.
    pub tick_s: f64,
    pub ticks: u64,
}

impl AviStream {
    pub fn duration_s(&self) -> Option<f64> {
        (self.ticks != UNKNOWN_LENGTH).then_some(self.ticks as f64 * self.tick_s)
    }
}

/// ffmpeg or ffprobe, set to read this one file and nothing that the file may point to.
pub(super) fn tool(name: &str, options: &[&str], path: &Path, demuxer: &str) -> Command {
    let mut url = OsString::from("file:");
    url.push(path);
    let mut command = Command::new(name);
    command.arg("-hide_banner").args(options).args(["-max_pixels", "1073741824"]);
    command.args(["-protocol_whitelist", "file", "-f", demuxer, "-i"]).arg(url);
    command.env("AV_LOG_FORCE_NOCOLOR", "1").env_remove("FFREPORT").stdin(Stdio::null());
    // Otherwise Ctrl-C would end it before the run, and the video would look cut short.
    crate::platform::shield_from_ctrl_c(&mut command);
    command
}

pub(super) fn cannot_start(name: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::input(format!(
            "reading video needs ffmpeg, and `{name}` was not found. Install it with \
             `sudo apt install ffmpeg`, `brew install ffmpeg` or `winget install ffmpeg`, or from \
             ffmpeg.org"
        )),
        _ => Error::input(format!("cannot start {name}: {error}")),
    }
}

/// Looks along the PATH, which is much quicker than starting the programs.
pub(super) fn check_installed() -> Result<()> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    for name in ["ffmpeg", "ffprobe"] {
        let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
        if !std::env::split_paths(&folders).any(|folder| folder.join(&file).is_file()) {
            return Err(cannot_start(name, &io::ErrorKind::NotFound.into()));
        }
    }
    Ok(())
}

/// `30000/1001` as a number.
pub(super) fn fraction(text: &str) -> Option<f64> {
    let (above, below) = text.split_once('/')?;
    let value = above.parse::<f64>().ok()? / below.parse::<f64>().ok()?;
    Some(value).filter(|value| value.is_finite() && *value > 0.0)
}

impl VideoHeader {
    pub fn read(path: &Path, demuxer: &str) -> Result<Self> {
        let output = tool("ffprobe", &["-v", "error"], path, demuxer)
            .args(["-select_streams", "V", "-show_streams", "-show_program_version", "-of", "json"])
            .args(["-show_entries", "format=start_time"])
            .output()
            .map_err(|error| cannot_start("ffprobe", &error))?;
        let report = serde_json::from_str(&String::from_utf8_lossy(&output.stdout));
        let report: Value = report.unwrap_or_default();
        let stream = &report["streams"][0];
        let text = |key: &str| stream[key].as_str();
        let side = |key: &str| stream[key].as_u64().unwrap_or(0) as usize;
        if side("width") > 0 {
            Layout::check_size(side("width"), side("height"), 1)?;
        }
        let Some(pixel_format) = text("pix_fmt") else {
            let complaints = String::from_utf8_lossy(&output.stderr);
            let cause = complaints.lines().next().unwrap_or("it holds no video that ffmpeg knows");
            let cause = cause.rsplit_once("] ").map_or(cause, |(_, cause)| cause);
            return Err(Error::input(format!("ffmpeg cannot read this video: {cause}")));
        };
        // The `duration` of an AVI file that is cut short is that of what is left.
        let avi_stream = || {
            Some(AviStream {
                index: stream["index"].as_u64()?,
                tick_s: text("time_base").and_then(fraction)?,
                ticks: text("nb_frames")?.parse().ok()?,
            })
        };
        let start_s = |part: &Value| part["start_time"].as_str()?.parse::<f64>().ok();
        Ok(Self {
            start_s: start_s(stream).zip(start_s(&report["format"])).map(|(own, all)| own - all),
            codec: text("codec_name").unwrap_or("unknown").to_owned(),
            pixel_format: pixel_format.to_owned(),
            streams: report["streams"].as_array().map_or(0, Vec::len),
            interval_s: text("avg_frame_rate").and_then(fraction).map(f64::recip),
            avi: avi_stream().filter(|_| demuxer == "avi"),
            delay: stream["has_b_frames"].as_u64().unwrap_or(0),
            version: report["program_version"]["version"].as_str().and_then(version),
        })
    }

    pub fn ffmpeg_is_at_least(&self, version: (u32, u32)) -> bool {
        self.version.is_none_or(|own| own >= version)
    }
}

/// A frame of an AVI file, as its index gives it.
pub(super) struct IndexedFrame {
    pub tick: u64,
    pub len: u64,
    /// Where its chunk or the chunk's content starts, depending on how ffmpeg came to it.
    pub offset: u64,
}

/// In a file without an index, these are the frames whose chunks are sound.
pub(super) fn indexed_frames(path: &Path) -> Result<Vec<IndexedFrame>> {
    let output = tool("ffprobe", &["-v", "quiet", BY_INDEX[0], BY_INDEX[1]], path, "avi")
        .args(["-select_streams", "V:0", "-show_entries", "packet=dts,size,pos", "-of", "csv=p=0"])
        .output()
        .map_err(|error| cannot_start("ffprobe", &error))?;
    let frame = |line: &str| {
        let mut numbers = line.split(',').map(|number| number.parse().ok());
        Some(IndexedFrame {
            tick: numbers.next()??,
            len: numbers.next()??,
            offset: numbers.next()??,
        })
    };
    Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(frame).collect())
}

fn version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.trim_start_matches('n').split(|c: char| !c.is_ascii_digit());
    let version = (numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?);
    Some(version)
}
