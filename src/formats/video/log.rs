//! Reads ffmpeg's log, which announces each frame and reports damage.

use super::probe::fraction;

const ANNOUNCEMENT: &str = "[Parsed_showinfo_";
/// How versions of ffmpeg say that they have given up on a frame.
const FAILURES: [&str; 3] = ["Error while decoding", "Error submitting packet", "Decoding error"];
/// Parts of errors that are about notes beside the picture, which the decoder then passes over.
const ABOUT_NOTES: [&str; 10] = [
    "unable to decode APP fields",
    "EXIF",
    "SEI type",
    "referenced in buffering period",
    "VUI",
    "Chapter end time",
    "chapter track",
    "attached picture",
    "timescale not set",
    // Frames share a stamp, which raw output does not keep anyway.
    "monoton",
];
/// H.264 says these when it is told to forget a frame that it never had. That is normal at the start
/// of a video which was cut from a longer one. Later it can be the only sign of a lost frame.
const ABOUT_EARLIER_FRAMES: [&str; 3] =
    ["mmco: unref short failure", "number of reference frames", "illegal short term buffer state"];
/// How many frames H.264 can keep to refer to.
const MOST_KEPT_FRAMES: u64 = 16;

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

#[derive(Default)]
pub(super) struct LogParser {
    /// The unit of the frames' stamps. Their `pts_time` has too few digits for a long video.
    tick_s: Option<f64>,
    frames: u64,
    /// Whether ffmpeg has finished its first look at the file.
    has_opened: bool,
}

impl LogParser {
    pub fn events(&mut self, line: &str) -> impl Iterator<Item = LogEvent> + use<> {
        [self.stray_complaint(line), self.event(line)].into_iter().flatten()
    }

    /// From version 7, ffmpeg logs from several threads. A message that falls into the middle of a
    /// frame's announcement loses its level, so only its words tell that it is about damage.
    fn stray_complaint(&self, line: &str) -> Option<LogEvent> {
        const WORDS: [&str; 7] =
            ["concealing", "corrupt", "Error", "error", "overread", "mismatch", "damaged"];
        let announcement = line.strip_prefix(ANNOUNCEMENT)?;
        let start = WORDS.iter().filter_map(|word| announcement.find(word)).min()?;
        match &announcement[start..] {
            _ if FAILURES.iter().any(|it| line.contains(it)) => Some(LogEvent::Undecodable),
            _ if self.is_harmless("", announcement) => None,
            text => Some(LogEvent::Complaint(text.to_owned())),
        }
    }

    fn event(&mut self, line: &str) -> Option<LogEvent> {
        let field = |key: &str| line.split_once(key)?.1.split([' ', ',']).find(|it| !it.is_empty());
        if line.starts_with(ANNOUNCEMENT) {
            if let Some(tick) = field("config in time_base:") {
                self.tick_s = fraction(tick);
            }
            let (width, height) = field(" s:")?.split_once('x')?;
            let ticks = field(" pts:")?.parse::<f64>().ok();
            self.frames += 1;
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
        self.has_opened |= level == "[info] " && text.starts_with("Input #0");
        match level {
            "[info] " if !text.starts_with("concealing ") => None,
            _ if FAILURES.iter().any(|start| text.starts_with(start)) => {
                Some(LogEvent::Undecodable)
            }
            _ if self.is_harmless(line, text) => None,
            "[warning] " if !text.to_lowercase().contains("corrupt") => None,
            _ => Some(LogEvent::Complaint(text.to_owned())),
        }
    }

    fn is_harmless(&self, line: &str, text: &str) -> bool {
        let is_among = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
        is_among(&ABOUT_NOTES)
            || self.frames <= MOST_KEPT_FRAMES && is_among(&ABOUT_EARLIER_FRAMES)
            // To open a file, ffmpeg tries the decoders of all its streams, also those of sound.
            // What is wrong with the picture is said again when it is decoded in earnest.
            || !self.has_opened && is_from_decoder(line)
    }
}

/// A line starts with the name of the part of ffmpeg that wrote it, as in `[aac @ 0x55]`.
fn is_from_decoder(line: &str) -> bool {
    let writer = line.strip_prefix('[').and_then(|rest| rest.split_once(" @ "));
    let container_readers = ["avi", "matroska", "mov", "in#"];
    writer.is_some_and(|(name, _)| !container_readers.iter().any(|it| name.starts_with(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_gives_frames_and_damage_and_nothing_else() {
        let log = "[mp3float @ 0x54] [error] Header missing
[info] Input #0, avi, from 'file:a.avi':
[mjpeg @ 0x57] [error] unable to decode APP fields: Invalid data found when processing input
[info]     title           : [error] s:1x1 pts:1 fmt:gray
[Parsed_showinfo_0 @ 0x55] [info] config in time_base: 1/4000, frame_rate: 25/1
[swscaler @ 0x56] [warning] deprecated pixel format used
[h264 @ 0x57] [error] cabac decode of qscale diff failed at 3 4
[Parsed_showinfo_0 @ 0x55] [info] n:   3 pts:14400001 pts_time:3600 fmt:gray16le sar:1/1 s:64x48 i:P iskey:1 type:I
[Parsed_showinfo_0 @ 0x55] [info] color_range:pc color_space:unknown
[Parsed_showinfo_0 @ 0x55] [info] color_range:pcconcealing 17 DC, 17 AC, 17 MV errors in I frame
[rawvideo @ 0x58] [error] Application provided invalid, non monotonically increasing dts
[error] Error while decoding stream #0:0: Invalid data found when processing input";
        let mut parser = LogParser::default();
        let events: Vec<_> = log.lines().flat_map(|line| parser.events(line)).collect();
        let (pixel_format, time_s) = ("gray16le".into(), Some(14_400_001.0 * (1.0 / 4000.0)));
        let frame = AnnouncedFrame { width: 64, height: 48, pixel_format, time_s, is_key: true };
        let complaint = LogEvent::Complaint("cabac decode of qscale diff failed at 3 4".into());
        let patch = LogEvent::Complaint("concealing 17 DC, 17 AC, 17 MV errors in I frame".into());
        assert_eq!(events, [complaint, LogEvent::Frame(frame), patch, LogEvent::Undecodable]);
    }

    #[test]
    fn a_frame_that_h264_never_had_is_damage_only_after_the_start() {
        let line = "[h264 @ 0x57] [error] mmco: unref short failure";
        let at_frame = |frames| LogParser { frames, has_opened: true, tick_s: None }.event(line);
        assert_eq!(at_frame(2), None);
        assert_eq!(at_frame(40), Some(LogEvent::Complaint("mmco: unref short failure".into())));
    }
}
