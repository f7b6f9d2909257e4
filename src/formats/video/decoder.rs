//! A running ffmpeg. Frames come on its standard output, and its log announces each one.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::log::{LogEvent, LogParser};
use super::pixels::PipeFormat;
use super::probe::{BY_INDEX, VideoHeader, cannot_start, tool};
use crate::capture::Feed;
use crate::error::{Error, Result};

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
        follows_index: bool,
    ) -> Result<Self> {
        // Threads within a frame keep the complaints in step with the frames.
        let options = "-nostdin -nostats -loglevel repeat+level+info -noautorotate \
                       -thread_type slice -err_detect crccheck+bitstream+buffer";
        let mut options: Vec<_> = options.split_whitespace().collect();
        if header.codec == "h264" {
            // With such threads, this decoder does not look for blocks that a frame lacks.
            options.extend(["-threads", "1"]);
        }
        if follows_index {
            options.extend(BY_INDEX);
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
            let mut events = lines.flat_map(|line| parser.events(&String::from_utf8_lossy(&line)));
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
