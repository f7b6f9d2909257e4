//! Turns what a camera delivers, and what it fails to, into one capture for every frame.

use std::collections::VecDeque;
use std::time::Instant;

use super::choice::RATE_TOLERANCE;
use super::device::{Device, Host};
use super::link::{Arrival, Event, Link};
use super::saturation::SaturationWatch;
use super::schedule::Schedule;
use super::sequence::{Sequence, Step};
use super::setup::Setup;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::result::Outage;
use crate::settings::Settings;
use crate::source::files::read_jpeg_frame;
use crate::source::{Capture, Feed, Source, SourceInfo};

pub(super) struct Camera {
    link: Link,
    sequence: Sequence,
    /// With `--every`, whose ticks are then what is accounted for.
    schedule: Option<Schedule>,
    first_frame: Option<Instant>,
    saturation: SaturationWatch,
    /// One delivery can give several captures: the gap before it, and itself.
    ready: VecDeque<Capture>,
    /// What the next row takes to the summary. Outages with no row between them add up.
    unlisted_outage: Option<Outage>,
    /// How the run ends once `ready` is empty.
    ending: Option<Error>,
}

impl Camera {
    /// Sets `device` up as `settings` ask, and puts what it granted in their place.
    pub fn new(
        name: String,
        host: Box<dyn Host>,
        mut device: Box<dyn Device>,
        settings: &mut Settings,
        notices: &Notices,
    ) -> Result<Self> {
        let setup = Setup::negotiate(&mut *device, settings, notices)?;
        notices.say(format!("{name} gives {setup}"));
        let interval = setup.interval();
        if let Some(period) = settings.live.every
            && period < interval.mul_f64(1.0 - RATE_TOLERANCE)
        {
            return Err(Error::settings(format!(
                "--every {period:?} is shorter than the {interval:.0?} between the camera's frames: \
                 raise --fps, or leave --every out"
            )));
        }
        Ok(Self {
            link: Link::new(host, device, setup, name, &settings.live),
            sequence: Sequence::default(),
            schedule: settings.live.every.map(Schedule::new),
            first_frame: None,
            saturation: SaturationWatch::new(notices.clone()),
            ready: VecDeque::new(),
            unlisted_outage: None,
            ending: None,
        })
    }

    fn advance(&mut self, feed: &Feed) -> Result<()> {
        match self.link.next(feed)? {
            Event::Frame(arrival) => self.account_for(&arrival, feed),
            Event::Outage(outage, Some(arrival)) => {
                self.account_for_outage(outage, arrival.time);
                self.account_for(&arrival, feed)
            }
            Event::Outage(outage, None) => {
                let (name, cause) = (self.link.name(), &outage.cause);
                let failure = Error::input(format!(
                    "{name}: {cause}, and not back within the time of --reconnect"
                ));
                self.account_for_outage(outage, self.link.now());
                Err(if feed.is_stopped() { Error::stopped() } else { failure })
            }
            Event::Stopped => Err(Error::stopped()),
        }
    }

    /// One `lost` row. In a time-lapse the rows are the ticks instead: there may be none, unless
    /// the camera stays away, which costs the coming tick at least.
    fn account_for_outage(&mut self, outage: Outage, end: Instant) {
        self.sequence = Sequence::default();
        let interval = self.link.interval();
        let rows = self.schedule.as_mut().map_or(1, |ticks| ticks.take_missed(end, interval));
        let rows = rows.max((!outage.recovered).into());
        self.unlisted_outage = Some(match self.unlisted_outage.take() {
            Some(earlier) => Outage {
                began: earlier.began,
                duration: earlier.duration + outage.duration,
                ..outage
            },
            None => outage,
        });
        self.lose(rows);
    }

    fn account_for(&mut self, arrival: &Arrival, feed: &Feed) -> Result<()> {
        let Arrival { delivery, time } = *arrival;
        if delivery.stamp.is_none() {
            feed.notices
                .once("the driver's time stamps are unusable: time_s is the time of arrival");
        }
        let (flaw, interval) = (self.flaw(arrival), self.link.interval());
        let (missing, is_wanted) = match &mut self.schedule {
            None => (self.missing_before(arrival, feed), true),
            // A flawed frame leaves its tick to the next one.
            Some(ticks) => (
                ticks.take_missed(time, interval),
                flaw.is_none() && ticks.take_due(time, interval),
            ),
        };
        self.lose(missing);
        let mut capture = match flaw {
            Some(flaw) if is_wanted => Capture::bad(flaw),
            None if is_wanted => self.fetch(time, feed)?,
            Some(flaw) => {
                feed.notices.once(format!("passed over a frame: {flaw}"));
                return Ok(());
            }
            None => return Ok(()),
        };
        // Stamps can lie slightly in the future.
        capture.origin.stamp = delivery.stamp.map(|stamp| stamp.min(self.link.now()));
        let since_first = time.saturating_duration_since(*self.first_frame.get_or_insert(time));
        self.push(capture.at(since_first.as_secs_f64()));
        Ok(())
    }

    fn missing_before(&mut self, arrival: &Arrival, feed: &Feed) -> u64 {
        match self.sequence.step(arrival.delivery.sequence, arrival.time) {
            Step::Missing(count) => count,
            Step::Uncounted => {
                feed.notices.once("the driver does not number its frames, so lost ones go unseen");
                0
            }
            Step::Broken => {
                feed.notices
                    .once("the driver's frame numbers jumped: one lost row marks each jump");
                1
            }
        }
    }

    fn lose(&mut self, count: u64) {
        if count > 0 {
            self.push(Capture::lost(count));
        }
    }

    fn push(&mut self, mut capture: Capture) {
        capture.origin.outage = self.unlisted_outage.take().map(Box::new);
        self.ready.push_back(capture);
    }

    fn flaw(&self, arrival: &Arrival) -> Option<&'static str> {
        let needed = self.link.setup.layout.as_ref().map_or(1, |it| it.span(&it.whole()).end);
        if arrival.delivery.is_corrupt {
            Some("the driver flagged the frame as corrupt")
        } else if self.link.bytes().len() < needed {
            Some("the driver delivered only part of the frame")
        } else {
            None
        }
    }

    /// Copies the frame out, so that the driver never runs short of buffers while it is counted.
    fn fetch(&mut self, time: Instant, feed: &Feed) -> Result<Capture> {
        let (check, bytes) = (self.saturation.due(time), self.link.bytes());
        let checked = move |frame: Frame| {
            check.inspect(|check| check.look_at(&frame));
            frame
        };
        let Some(layout) = &self.link.setup.layout else {
            let jpeg = bytes.to_vec();
            return Ok(Capture::ticket(move |loan| read_jpeg_frame(&jpeg, loan).map(checked)));
        };
        let mut buffer = feed.buffer(layout.clone())?;
        let len = bytes.len().min(layout.byte_len);
        buffer.bytes_mut()[..len].copy_from_slice(&bytes[..len]);
        Ok(Capture::frame(checked(buffer.into())))
    }
}

impl Source for Camera {
    fn info(&self) -> SourceInfo {
        let layout = self.link.setup.layout.clone();
        let remote_controls = Some(self.link.setup.remote_controls.clone());
        SourceInfo { layout, remote_controls, is_live: true, ..SourceInfo::new(self.link.name()) }
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        loop {
            if let Some(capture) = self.ready.pop_front() {
                return Ok(Some(capture));
            }
            if let Some(error) = &self.ending {
                return Err(error.clone());
            }
            self.ending = self.advance(feed).err();
        }
    }
}
