//! The options for a camera, as plain values.

use std::time::Duration;

use crate::count::plan::has_color_rule;
use crate::settings::{Channel, ControlValues, Reconnect, Settings, Size, StreamFormat};

pub(super) struct CameraOptions {
    pub mode: WantedMode,
    /// The range of YUV, where the user knows better than the driver.
    pub is_full_range: Option<bool>,
    pub controls: ControlValues,
    /// The period of a time-lapse.
    pub every: Option<Duration>,
    pub settle: Duration,
    pub reconnect: Reconnect,
}

/// What the user asked for. The camera keeps its present setting for the rest.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct WantedMode {
    pub format: Option<StreamFormat>,
    pub size: Option<Size>,
    pub rate: Option<f64>,
    /// Whether the settings tell colours apart.
    pub needs_color: bool,
}

impl CameraOptions {
    pub fn of(settings: &Settings) -> Self {
        let live = &settings.live;
        Self {
            mode: WantedMode {
                format: live.pixel_format,
                size: live.size,
                rate: settings.source.fps.map(|rate| rate.0),
                needs_color: tells_colors_apart(settings),
            },
            is_full_range: live.is_full_range(),
            controls: live.controls.clone().unwrap_or_default(),
            every: live.every,
            settle: live.settle.unwrap_or_default(),
            reconnect: live.reconnect.unwrap_or_default(),
        }
    }
}

/// Whether any class, in any revision of the settings, needs frames in colour.
fn tells_colors_apart(settings: &Settings) -> bool {
    let revised = settings.revisions.iter().flatten().map(|revision| &revision.settings);
    revised.chain([settings]).flat_map(Settings::each_class).any(|(_, class)| {
        let own = &class.counting;
        let mut channels = own.channel.iter().chain(own.measure.iter().flat_map(|list| &list.0));
        has_color_rule(own)
            || channels.any(|it| matches!(it, Channel::Red | Channel::Green | Channel::Blue))
    })
}
