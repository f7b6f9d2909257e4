//! `--volume=PLANES`: stacks of so many consecutive frames, from any source.

use super::gathering::{Gathering, Reading};
use crate::capture::{Capture, Content, Feed, Gap, Origin, Reduction, scratch_pool};
use crate::error::{Error, ErrorKind, Result};
use crate::frame::Pool;
use crate::location::FileKind;
use crate::result::Status;
use crate::source::contract::{Source, SourceInfo};
use crate::source::pipe::STOP_DELAY;

/// Stack n holds the source's frames from n times `depth` on, whichever of them are missing.
///
/// The run lends one buffer for each stack. It keeps one spare for a camera, which therefore never
/// waits here.
pub(in crate::source) struct ConsecutiveStacks {
    source: Box<dyn Source>,
    info: SourceInfo,
    reduction: Reduction,
    depth: u64,
    /// Whether the frames come from files, of which a damaged one may stand for many planes.
    reads_files: bool,
    /// Whether an undamaged stack has run from one series into the next. From then on, the start of
    /// a series is not taken for the start of a stack.
    spans_series: bool,
    first_plane: u64,
    scratch: Pool,
    /// What was taken from the source and belongs to the next stack.
    held: Option<Capture>,
    /// An error that came within a stack. It ends the run once that stack has its row.
    ending: Option<Error>,
    position: u64,
    /// Stacks before this are passed over unread.
    wanted: u64,
}

impl ConsecutiveStacks {
    pub fn new(
        source: Box<dyn Source>,
        reduction: Reduction,
        planes: usize,
        reads_files: bool,
    ) -> Result<Self> {
        let (mut info, depth) = (source.info(), planes as u64);
        let refusal =
            |why: &dyn std::fmt::Display| Error::settings(format!("--volume={planes}: {why}"));
        if info.layout.as_ref().is_some_and(|layout| layout.depth > 1) {
            return Err(refusal(&"these frames are stacks already; give --volume alone"));
        }
        let layout = info.layout.map(|plane| reduction.layout(&plane, planes));
        info.layout = layout.transpose().map_err(|why| refusal(&why))?;
        let first_plane = info.first_frame;
        info.first_frame /= depth;
        info.frames = info.frames.map(|it| it.saturating_add(first_plane % depth).div_ceil(depth));
        info.has_planes = false;
        let position = info.first_frame;
        let mut stacks = Self {
            source,
            info,
            reduction,
            depth,
            reads_files,
            spans_series: false,
            first_plane,
            scratch: scratch_pool(),
            held: None,
            ending: None,
            position,
            wanted: position,
        };
        stacks.restart();
        Ok(stacks)
    }

    /// A recording that begins within a stack lacks that stack's first planes.
    fn restart(&mut self) {
        let count = self.first_plane % self.depth;
        let gap = Gap { count, ..Gap::bad("the recording begins within this stack") };
        let lacking = Content::Gap(gap).into();
        (self.held, self.position) = ((count > 0).then_some(lacking), self.info.first_frame);
        self.spans_series = false;
    }

    fn take(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        if feed.is_stopped() && !self.info.is_live {
            return Err(Error::stopped());
        }
        match self.held.take() {
            None => self.source.next(&feed.with_pool(&self.scratch)),
            held => Ok(held),
        }
    }

    /// Leaves what a gap has beyond `most` frames for later.
    fn shorten(&mut self, plane: &mut Capture, most: u64) {
        if let Content::Gap(gap) = &mut plane.content
            && gap.count > most
        {
            let rest = Gap { count: gap.count - most, ..gap.clone() };
            let origin = Origin { time_s: None, outage: None, ..plane.origin.clone() };
            self.held = Some(Capture { content: Content::Gap(rest), origin });
            gap.count = most;
        }
    }

    /// The next stack, or as many as one gap covers.
    fn gather(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        let reading = Reading::AtOnce { depth: self.depth as usize, scratch: self.scratch.clone() };
        let mut stack = Gathering::new(self.reduction, reading);
        if self.position < self.wanted {
            stack.fail(Gap::bad("passed over"));
        }
        let mut follows_damage = false;
        while stack.planes < self.depth {
            let mut plane = match self.take(feed) {
                Ok(Some(plane)) => plane,
                Ok(None) if stack.planes == 0 => return Ok(None),
                Ok(None) => {
                    if !self.reads_files && self.info.frames.is_none() {
                        feed.sleep(STOP_DELAY)?;
                    }
                    break;
                }
                // A stack that a stop interrupts gets no row, unless it has lost planes already.
                Err(error) if stack.planes == 0 => return Err(error),
                Err(error) if error.kind() == ErrorKind::Stopped && !stack.has_failed() => {
                    return Err(error);
                }
                Err(error) => {
                    self.ending = Some(error);
                    break;
                }
            };
            if stack.planes > 0 && begins_series(&plane.origin) {
                self.spans_series |= !follows_damage;
                if !self.spans_series {
                    // A series that breaks off gives one row, however many planes it has lost.
                    self.held = Some(plane);
                    break;
                }
            }
            if plane.origin.outage.as_ref().is_some_and(|outage| outage.recovered) {
                feed.notices.once("after an outage, stacks may not begin where the scanner's do");
            }
            let missing = plane.gap().map_or(0, |gap| gap.count);
            if stack.planes == 0 && missing >= self.depth {
                self.shorten(&mut plane, missing - missing % self.depth);
                plane.limit_gap(missing / self.depth);
                return Ok(Some(plane));
            }
            self.shorten(&mut plane, self.depth - stack.planes);
            follows_damage =
                self.reads_files && plane.gap().is_some_and(|it| it.status == Status::Bad);
            stack.add(plane, feed)?;
        }
        stack.expect(self.depth);
        stack.finish().map(Some)
    }
}

/// Whether this is the first plane of a hyperstack's series, or of another file with pages.
fn begins_series(origin: &Origin) -> bool {
    match origin.place {
        Some(place) => (place.t, place.z) == (0, 0),
        None => origin.stem.is_none() && origin.label.as_ref().is_some_and(|it| it.ends_with("#0")),
    }
}

impl Source for ConsecutiveStacks {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        loop {
            if let Some(error) = self.ending.take() {
                return Err(error);
            }
            let Some(mut stack) = self.gather(feed)? else { return Ok(None) };
            self.position = self.position.saturating_add(stack.count());
            if self.position > self.wanted {
                stack.limit_gap(self.position - self.wanted);
                let Origin { location, place, .. } = &mut stack.origin;
                location.axes.iter_mut().for_each(|axes| axes.z = 0);
                // A file of several planes may hold just this one stack.
                if location.file == FileKind::Movie && place.is_none_or(|it| it.times == 1) {
                    location.file = FileKind::Unknown;
                }
                return Ok(Some(stack));
            }
        }
    }

    /// Files are stepped through, so that a damaged one shifts the numbers as in a whole run.
    fn seek(&mut self, position: u64) -> Result<bool> {
        if !self.reads_files && position > self.info.first_frame {
            if !self.source.seek(position.saturating_mul(self.depth))? {
                return Ok(false);
            }
            (self.held, self.position) = (None, position);
        } else if self.source.seek(self.first_plane)? {
            self.restart();
        } else {
            return Ok(false);
        }
        self.wanted = position;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;
    use crate::frame::{Heap, Layout, PixelFormat};
    use crate::notice::Notices;
    use crate::result::Outage;
    use crate::source::testing::take_all;

    /// Frames of one pixel with these values. A negative number stands for so many lost frames.
    struct FakeCamera(std::vec::IntoIter<i64>);

    impl Source for FakeCamera {
        fn info(&self) -> SourceInfo {
            SourceInfo { is_live: true, ..SourceInfo::new("camera") }
        }

        fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
            let Some(value) = self.0.next() else { return Ok(None) };
            if value < 0 {
                let mut capture = Capture::lost(value.unsigned_abs());
                let (began, duration) = (SystemTime::UNIX_EPOCH, Duration::from_secs(1));
                let outage = Outage { began, duration, cause: "gone".into(), recovered: true };
                capture.origin.outage = Some(Box::new(outage));
                return Ok(Some(capture));
            }
            assert!(!feed.pool.is_exhausted(), "the camera would have to wait");
            let mut buffer = feed.buffer(Layout::new(1, 1, PixelFormat::Gray8)?)?;
            buffer.bytes_mut()[0] = value as u8;
            Ok(Some(Capture::frame(buffer).at(value as f64)))
        }
    }

    fn stacks_of_three(values: &[i64]) -> ConsecutiveStacks {
        let camera = Box::new(FakeCamera(Vec::from(values).into_iter()));
        ConsecutiveStacks::new(camera, Reduction::Volume, 3, false).unwrap()
    }

    #[test]
    fn lost_planes_cost_their_stacks_and_later_ones_stay_aligned() {
        let values = [0, 1, 2, -1, 4, -1, 6, 7, 8, 9, -9, 19, 20, 21, 22, 23, 24];
        let taken = take_all(&mut stacks_of_three(&values));
        let rows = taken.iter().map(|it| match &it.pixels {
            Ok(frame) => format!("{:?}", frame.bytes()),
            Err(_) => format!("{} {}", it.count, it.status),
        });
        assert_eq!(
            rows.collect::<Vec<_>>().join(", "),
            "[0, 1, 2], 1 lost, [6, 7, 8], 1 lost, 2 lost, 1 lost, [21, 22, 23], 1 bad"
        );
        let outages = taken.iter().map(|it| it.origin.outage.as_ref());
        let seconds: Vec<_> = outages.map(|it| it.map_or(0, |it| it.duration.as_secs())).collect();
        assert_eq!(seconds, [0, 2, 0, 1, 0, 0, 0, 0]);
        assert_eq!((taken[5].origin.time_s, taken[6].origin.time_s), (None, Some(21.0)));
    }

    #[test]
    fn the_one_spare_buffer_is_enough_for_a_camera() {
        let pool = Pool::new(std::sync::Arc::new(Heap), 1, usize::MAX);
        let feed = Feed { pool, ..Feed::detached(Notices::default()) };
        let stack = stacks_of_three(&[1, 2, 3]).next(&feed).unwrap().unwrap();
        assert!(stack.gap().is_none());
    }
}
