//! A running ffmpeg. Frames come on its standard output, and its log announces each one.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::pixels::PipeFormat;
use super::probe::{VideoHeader, cannot_start, fraction, tool};
use crate::capture::Feed;
use crate::error::{Error, Result};

/// What a line of the log tells.
#[derive(Debug, PartialEq)]
pub(super) enum LogEvent {
    /// This frame is next on the pipe.
    Frame(AnnouncedFrame),
    /// Something is damaged, which the decoder will paint over.
    Complaint(String),
    /// The decoder gave up on a frame.
    Undecodable,
}

#[derive(Debug, PartialEq)]
pub(super) struct AnnouncedFrame {
    pub width: usize,
    pub height: usize,
    pub pixel_format: String,
    pub time_s: Option<f64>,
    /// Whether it is decoded without the frames before it.
    pub is_key: bool,
}

pub(super) struct Decoder {
    child: Child,
    pub pipe: ChildStdout,
    pub form: PipeFormat,
    events: Receiver<LogEvent>,
}

impl Decoder {
    pub fn start(
        path: &Path,
        demuxer: &str,
        header: &VideoHeader,
        form: PipeFormat,
    ) -> Result<Self> {
        // Threads within a frame keep the complaints in step with the frames.
        let options = "-nostdin -nostats -loglevel repeat+level+info -noautorotate \
                       -thread_type slice -err_detect crccheck+bitstream+buffer";
        let mut options: Vec<_> = options.split_whitespace().collect();
        if header.codec == "h264" {
            // With such threads, this decoder does not look for blocks that a frame lacks.
            options.extend(["-threads", "1"]);
        }
        // By default ffmpeg drops and repeats frames to keep a rate, and scales them to one size.
        let timing = if header.ffmpeg_is_at_least((5, 1)) { "-fps_mode" } else { "-vsync" };
        let mut child = tool("ffmpeg", &options, path, demuxer)
            .args(["-map", "0:V:0", timing, "passthrough", "-noautoscale"])
            .args(["-vf", "showinfo=checksum=0", "-pix_fmt", &form.name(), "-threads", "1"])
            .args(["-flush_packets", "1", "-f", "rawvideo", "pipe:1"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| cannot_start("ffmpeg", &error))?;
        let (pipe, log) = (child.stdout.take(), child.stderr.take());
        let (pipe, log) = pipe.zip(log).ok_or_else(|| Error::internal("ffmpeg has no pipes"))?;
        // The log must never wait for us. The full frame pipe holds ffmpeg back, and so bounds it.
        let (sender, events) = crossbeam_channel::unbounded();
        let decoder = Self { child, pipe, form, events };
        let listen = move || {
            let mut parser = LogParser::default();
            let lines = BufReader::new(log).split(b'\n').map_while(Result::ok);
            let mut events = lines.filter_map(|line| parser.event(&String::from_utf8_lossy(&line)));
            let _ = events.try_for_each(|event| sender.send(event));
        };
        let thread = std::thread::Builder::new().name("ffmpeg log".into()).spawn(listen);
        thread.map_err(|error| cannot_start("ffmpeg", &error))?;
        Ok(decoder)
    }

    /// `None` once ffmpeg has ended.
    pub fn event(&self, feed: &Feed) -> Result<Option<LogEvent>> {
        loop {
            match self.events.recv_timeout(Duration::from_millis(100)) {
                Ok(event) => return Ok(Some(event)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) if feed.is_stopped() => return Err(Error::stopped()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// Whether ffmpeg, which has closed its log, ended well.
    pub fn succeeded(&mut self) -> bool {
        self.child.wait().is_ok_and(|status| status.success())
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Default)]
struct LogParser {
    /// The unit of the frames' stamps. Their `pts_time` has too few digits for a long video.
    tick_s: Option<f64>,
}

impl LogParser {
    fn event(&mut self, line: &str) -> Option<LogEvent> {
        let field = |key: &str| line.split_once(key)?.1.split([' ', ',']).find(|it| !it.is_empty());
        if line.starts_with("[Parsed_showinfo_") {
            if let Some(tick) = field("config in time_base:") {
                self.tick_s = fraction(tick);
            }
            let (width, height) = field(" s:")?.split_once('x')?;
            let ticks = field(" pts:")?.parse::<f64>().ok();
            return Some(LogEvent::Frame(AnnouncedFrame {
                width: width.parse().ok()?,
                height: height.parse().ok()?,
                pixel_format: field(" fmt:")?.to_owned(),
                time_s: ticks.zip(self.tick_s).map(|(ticks, tick_s)| ticks * tick_s),
                is_key: field(" iskey:") == Some("1"),
            }));
        }
        let (level, text) = ["[info] ", "[warning] ", "[error] ", "[fatal] ", "[panic] "]
            .iter()
            .filter_map(|level| Some((line.find(level)?, *level)))
            .min()
            .map(|(at, level)| (level, line[at + level.len()..].trim()))?;
        let failures = ["Error while decoding", "Error submitting packet", "Decoding error"];
        match level {
            "[info] " if !text.starts_with("concealing ") => None,
            _ if failures.iter().any(|start| text.starts_with(start)) => {
                Some(LogEvent::Undecodable)
            }
            // About frames that share a stamp, which raw output does not keep anyway.
            _ if text.contains("monoton") => None,
            "[warning] " if !text.to_lowercase().contains("corrupt") => None,
            _ => Some(LogEvent::Complaint(text.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_gives_frames_and_damage_and_nothing_else() {
        let log = "[info]     title           : [error] s:1x1 pts:1 fmt:gray
[Parsed_showinfo_0 @ 0x55] [info] config in time_base: 1/4000, frame_rate: 25/1
[swscaler @ 0x56] [warning] deprecated pixel format used
[h264 @ 0x57] [error] cabac decode of qscale diff failed at 3 4
[Parsed_showinfo_0 @ 0x55] [info] n:   3 pts:14400001 pts_time:3600 fmt:gray16le sar:1/1 s:64x48 i:P iskey:1 type:I
[Parsed_showinfo_0 @ 0x55] [info] color_range:pc color_space:unknown
[h264 @ 0x57] [info] concealing 17 DC, 17 AC, 17 MV errors in I frame
[rawvideo @ 0x58] [error] Application provided invalid, non monotonically increasing dts
[error] Error while decoding stream #0:0: Invalid data found when processing input";
        let mut parser = LogParser::default();
        let events: Vec<_> = log.lines().filter_map(|line| parser.event(line)).collect();
        let (pixel_format, time_s) = ("gray16le".into(), Some(14_400_001.0 * (1.0 / 4000.0)));
        let frame = AnnouncedFrame { width: 64, height: 48, pixel_format, time_s, is_key: true };
        let complaint = LogEvent::Complaint("cabac decode of qscale diff failed at 3 4".into());
        let patch = LogEvent::Complaint("concealing 17 DC, 17 AC, 17 MV errors in I frame".into());
        assert_eq!(events, [complaint, LogEvent::Frame(frame), patch, LogEvent::Undecodable]);
    }
}
