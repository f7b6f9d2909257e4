//! The options of sources that run in real time: cameras, pipes and watched folders.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use super::values::Size;
use super::{Arity, Value, is_on, option_group, word_value};
use crate::frame::PixelFormat;

option_group! {
    /// How a live source is set up and read.
    struct LiveSettings {
        "Source" {
            /// Follow a folder that is being written, and count each file once it is complete
            "watch" => watch: bool,
        }
        "Camera and raw input" {
            /// The frame size of a camera, of raw standard input, or of `demo`
            "size" "WxH" => size: Size [OnlyFor(OfChosenSize)],
            /// The format of a camera or of standard input: gray8, gray10, gray12, gray16, gray10p,
            /// gray12p, gray12packed, rgb8, bgr8, rgba8, bgra8, rgb16, yuyv, uyvy, nv12, yuv420p,
            /// yv12, mjpeg, or bayer-rggb8 and its like
            "pixel-format" "NAME" => pixel_format: StreamFormat [OnlyFor(Streams)],
            /// Whether YUV runs from 0 to 255 (full) or from 16 to 235 (limited) [default: what the
            /// driver or the stream says, or else limited]
            "yuv-range" "RANGE" => yuv_range: YuvRange [OnlyFor(Streams)],
            /// Set a camera control, named as `fluocount cameras` lists it; may be repeated
            "control" "NAME=VALUE" => controls: ControlValues [OnlyFor(Cameras), Revisable],
            /// Take one fresh frame from the camera this often, such as 60s
            "every" "TIME" => every: Duration [OnlyFor(Cameras)],
            /// Discard frames for this long after each opening, while the camera adjusts
            "settle" "TIME" => settle: Duration [OnlyFor(Cameras), FreeOnResume],
            /// What to do with a frame that finds the pipeline full: drop, wait or fail
            /// [default: cameras drop, all else waits]
            "on-overload" "WHAT" => on_overload: Overload [FreeOnResume],
            /// How long to wait for a camera that stalled or was unplugged [default: forever]
            "reconnect" "TIME|forever" => reconnect: Reconnect [OnlyFor(Cameras), FreeOnResume],
        }
    }
}

impl LiveSettings {
    pub fn is_watched(&self) -> bool {
        is_on(self.watch)
    }

    /// `None` leaves it to the source.
    pub fn is_full_range(&self) -> Option<bool> {
        self.yuv_range.map(|range| range == YuvRange::Full)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overload {
    Drop,
    Wait,
    Fail,
}

word_value!(Overload { "drop" => Drop, "wait" => Wait, "fail" => Fail });

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum YuvRange {
    Full,
    Limited,
}

word_value!(YuvRange { "full" => Full, "limited" => Limited });

/// How a camera or a pipe delivers its frames.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StreamFormat {
    Raw(PixelFormat),
    Mjpeg,
}

impl fmt::Display for StreamFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raw(format) => format.fmt(f),
            Self::Mjpeg => f.write_str("mjpeg"),
        }
    }
}

impl StreamFormat {
    pub fn raw(self) -> Option<PixelFormat> {
        if let Self::Raw(format) = self { Some(format) } else { None }
    }

    pub fn is_yuv(self) -> bool {
        self.raw().is_some_and(PixelFormat::is_yuv)
    }
}

impl Value for StreamFormat {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("mjpeg") {
            return Ok(Self::Mjpeg);
        }
        text.trim().parse().map(Self::Raw).map_err(|expected| format!("{expected}, mjpeg"))
    }

    fn store(&self) -> toml::Value {
        self.to_string().into()
    }
}

/// Camera controls by name, in the order given. Only the camera can tell whether they are right.
#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct ControlValues(pub Vec<(String, String)>);

impl Value for ControlValues {
    const ARITY: Arity = Arity::Many;

    /// Takes several controls with commas between them too, as `v4l2-ctl -c` does.
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let is_list = text.split(',').all(|item| item.contains('='));
        let mut controls = Self::default();
        for item in text.split(|letter| is_list && letter == ',') {
            let (name, value) = item
                .split_once('=')
                .map(|(name, value)| (name.trim(), value.trim()))
                .filter(|(name, value)| !name.is_empty() && !value.is_empty())
                .ok_or("expected NAME=VALUE, such as gain=4")?;
            controls.extend(Self(vec![(name.to_owned(), value.to_owned())]));
        }
        Ok(controls)
    }

    fn store(&self) -> toml::Value {
        let entries = self.0.iter().map(|(name, value)| {
            (
                name.clone(),
                value.parse().map_or_else(|_| value.as_str().into(), toml::Value::Integer),
            )
        });
        toml::Value::Table(entries.collect())
    }

    /// A selector that is given twice stays so, to be refused: it was meant to select two things.
    fn extend(&mut self, more: Self) {
        let is_selector = |name: &str| name.to_lowercase().ends_with("selector");
        self.0.retain(|(name, _)| is_selector(name) || !more.has(name));
        self.0.extend(more.0);
    }
}

impl ControlValues {
    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    /// The values of `later` take the place of earlier ones for the same controls.
    pub fn overrule(&mut self, later: Self) {
        self.0.retain(|(name, _)| !later.has(name));
        self.0.extend(later.0);
    }
}

/// How long a camera may stay away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Reconnect {
    #[default]
    Forever,
    Within(Duration),
}

impl Value for Reconnect {
    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "forever" => Ok(Self::Forever),
            "0" | "0s" => Ok(Self::Within(Duration::ZERO)),
            _ => Duration::parse(text, base)
                .map(Self::Within)
                .map_err(|_| "expected forever, or a time with its unit, such as 0s or 10m".into()),
        }
    }

    fn store(&self) -> toml::Value {
        match self {
            Self::Forever => "forever".into(),
            Self::Within(time) => time.store(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse<T: Value>(text: &str) -> Result<T, String> {
        T::parse(text, Path::new(""))
    }

    #[test]
    fn a_control_given_again_keeps_its_last_value() {
        let mut controls = parse::<ControlValues>("gain=1, hue = -3").unwrap();
        controls.extend(parse("mode=Manual, slow").unwrap());
        controls.extend(parse("gain=2").unwrap());
        assert_eq!(
            controls.store().to_string(),
            r#"{ hue = -3, mode = "Manual, slow", gain = 2 }"#
        );
        for wrong in ["gain", "gain=", "=3", "", "gain=1,=2"] {
            assert!(parse::<ControlValues>(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn reconnect_reads_back_what_it_stores() {
        for text in ["forever", "0s", "1.5s"] {
            assert_eq!(parse::<Reconnect>(text).unwrap().store().as_str(), Some(text));
        }
        assert!(parse::<Reconnect>("10").is_err());
    }
}
