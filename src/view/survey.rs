//! Goes through a source's files once more, on threads of its own, to learn what the page needs of
//! frames that have not been shown.

use std::sync::{Arc, Once};

use parking_lot::Mutex;

use super::axes::{Axes, FrameIndex};
use crate::capture::{Capture, Feed};
use crate::error::Result;
use crate::frame::Layout;
use crate::notice::{Notices, Spelling};
use crate::pipeline::defaults::are_fixed_files;
use crate::pipeline::{CompiledSettings, Viewport, reopen};
use crate::settings::Settings;
use crate::stop::Latch;
use crate::workers::spawn;

const MOST_KINDS: usize = 256;

/// Its threads end when it is dropped.
pub(super) struct Survey {
    /// `None` unless the source is a fixed set of files.
    settings: Option<Settings>,
    stop: Latch,
    pub index: Arc<Mutex<FrameIndex>>,
    kinds: Arc<Mutex<FrameKinds>>,
    reading_of_kinds: Once,
}

/// Each size and format of frame that the files have.
#[derive(Default)]
struct FrameKinds {
    /// With the first source of that kind.
    found: Vec<(Layout, Arc<str>)>,
    is_growing: bool,
    /// The id of some settings, how many kinds they were tried on, and what the first misfit was.
    checked: (u64, usize, Option<String>),
}

impl Survey {
    /// In playback, starts on the index of the axes, and on finding how long the recording is.
    pub fn start(viewport: &Viewport, axes: &Axes) -> Self {
        let settings = Some(viewport.compiler.latest().settings.clone()).filter(are_fixed_files);
        let index = Arc::new(Mutex::new(FrameIndex::new(axes)));
        let (stop, kinds, reading_of_kinds) = (Latch::default(), Arc::default(), Once::new());
        let survey = Self { settings, stop, index: Arc::clone(&index), kinds, reading_of_kinds };
        if let Some(player) = viewport.player.clone()
            && !(axes.0.is_empty() && player.playback().is_length_known)
        {
            let (axes, mut has_room, mut end) = (axes.clone(), !axes.0.is_empty(), 0);
            survey.walk(move |next, _| {
                let Some((frame, capture)) = next else {
                    if end > 0 && !player.playback().is_length_known {
                        player.ended_at(end);
                    }
                    return false;
                };
                end = frame.saturating_add(capture.count());
                player.has_frame(end - 1);
                has_room =
                    has_room && index.lock().add(frame, axes.values(&capture.origin.location));
                has_room || !player.playback().is_length_known
            });
        }
        survey
    }

    /// Starts to read one frame of each file and series. That is slow, so it waits until the
    /// settings are first changed.
    pub fn find_kinds(&self) {
        self.reading_of_kinds.call_once(|| {
            let (kinds, mut series) = (Arc::clone(&self.kinds), None);
            kinds.lock().is_growing = self.settings.is_some();
            self.walk(move |next, feed| {
                let Some((_, Capture { content, origin })) = next else {
                    kinds.lock().is_growing = false;
                    return false;
                };
                let own = origin.place.map(|place| place.series);
                let is_new = series.replace(own) != Some(own) || origin.index_in_file == Some(0);
                if let Some(Ok(frame)) = is_new.then(|| content.into_frame(&feed.pool)) {
                    kinds.lock().add(frame.layout(), origin.label.unwrap_or_default());
                }
                true
            });
        });
    }

    /// Why the settings would not count one of the files, and whether more are still being read.
    pub fn misfit(&self, compiled: &CompiledSettings) -> (Option<String>, bool) {
        let FrameKinds { found, is_growing, checked } = &mut *self.kinds.lock();
        if checked.0 != compiled.id {
            *checked = (compiled.id, 0, None);
        }
        let mut misfits = found[checked.1..].iter().filter_map(|(layout, source)| {
            Some(compiled.plan.program(layout).err()?.about(source).spelt(Spelling::Page))
        });
        *checked = (compiled.id, found.len(), checked.2.take().or_else(|| misfits.next()));
        (checked.2.clone(), *is_growing)
    }

    /// Gives `visit` each frame with its number, until it says that it has enough, and then `None`.
    fn walk(&self, mut visit: impl FnMut(Option<(u64, Capture)>, &Feed) -> bool + Send + 'static) {
        let Some(settings) = self.settings.clone() else { return };
        let feed = Feed { stop: self.stop.clone(), ..Feed::detached(Notices::default()) };
        // Without it the page only lacks a convenience, and the run reports any fault of the files.
        let _ = spawn("survey", move || {
            let mut visit_all = || -> Result<()> {
                let mut frames = reopen(&settings)?;
                while let Some(next) = frames.next(&feed)?
                    && !feed.is_stopped()
                    && visit(Some(next), &feed)
                {}
                Ok(())
            };
            let _ = visit_all();
            visit(None, &feed);
        });
    }
}

impl Drop for Survey {
    fn drop(&mut self) {
        self.stop.raise();
    }
}

impl FrameKinds {
    fn add(&mut self, layout: &Layout, source: Arc<str>) {
        let is_alike = |(known, _): &(Layout, _)| {
            (known.extent(), &known.model, known.sample)
                == (layout.extent(), &layout.model, layout.sample)
        };
        if self.found.len() < MOST_KINDS && !self.found.iter().any(is_alike) {
            self.found.push((layout.clone(), source));
        }
    }
}
