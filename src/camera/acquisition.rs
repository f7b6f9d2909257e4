//! Turns what a camera delivers, and what it fails to, into one capture for every frame.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::choice::RATE_TOLERANCE;
use super::connection::{Arrival, CameraEvent, Connection, Host};
use super::contract::Camera;
use super::frame_clock::FrameClock;
use super::options::CameraOptions;
use super::remote_controls::RemoteControls;
use super::saturation::SaturationWatch;
use super::sequence::{Sequence, SequenceStep};
use super::setup::Setup;
use super::time_lapse::TimeLapse;
use crate::capture::{Capture, Feed, join_outages};
use crate::error::{Error, Result};
use crate::formats::read_jpeg_frame;
use crate::frame::{Frame, Layout};
use crate::notice::Notices;
use crate::result::Outage;
use crate::settings::Settings;

pub(crate) struct Acquisition {
    connection: Connection,
    sequence: Sequence,
    /// With `--every` there is a row for each tick, and not for each frame.
    time_lapse: Option<TimeLapse>,
    clock: FrameClock,
    saturation: SaturationWatch,
    /// One delivery can give several captures: the gap before it, and itself.
    ready: VecDeque<Capture>,
    /// An outage for the summary, which the next row carries there.
    unlisted_outage: Option<Box<Outage>>,
    /// How the run ends once `ready` is empty.
    ending: Option<Error>,
}

impl Acquisition {
    /// Sets `camera` up as `settings` ask, and puts what it granted in their place.
    pub(super) fn new(
        name: String,
        host: Box<dyn Host>,
        mut camera: Box<dyn Camera>,
        settings: &mut Settings,
        notices: &Notices,
    ) -> Result<Self> {
        let options = CameraOptions::of(settings);
        let setup = Setup::negotiate(&mut *camera, &options, notices)?;
        setup.write_to(settings);
        notices.say(format!("{name} gives {setup}"));
        let interval = setup.interval();
        if let Some(period) = options.every
            && period < interval.mul_f64(1.0 - RATE_TOLERANCE)
        {
            return Err(Error::settings(format!(
                "--every {period:?} is shorter than the {interval:.0?} between the camera's frames: \
                 raise --fps, or leave --every out"
            )));
        }
        Ok(Self {
            connection: Connection::new(host, camera, setup, name, &options),
            sequence: Sequence::default(),
            time_lapse: options.every.map(TimeLapse::new),
            clock: FrameClock::default(),
            saturation: SaturationWatch::new(notices.clone()),
            ready: VecDeque::new(),
            unlisted_outage: None,
            ending: None,
        })
    }

    pub fn name(&self) -> &str {
        self.connection.name()
    }

    /// `None` for MJPEG, where each frame has its own.
    pub fn layout(&self) -> Option<&Layout> {
        self.connection.setup.layout.as_ref()
    }

    pub fn remote_controls(&self) -> Arc<RemoteControls> {
        Arc::clone(&self.connection.setup.remote_controls)
    }

    /// Waits for the next frame or gap. There is no end but an error, which may be `Stopped`.
    pub fn next_capture(&mut self, feed: &Feed) -> Result<Capture> {
        loop {
            if let Some(capture) = self.ready.pop_front() {
                return Ok(capture);
            }
            if let Some(error) = &self.ending {
                return Err(error.clone());
            }
            self.ending = self.advance(feed).err();
        }
    }

    fn advance(&mut self, feed: &Feed) -> Result<()> {
        match self.connection.next(feed)? {
            CameraEvent::Frame(arrival) => self.account_for(&arrival, feed),
            CameraEvent::Outage(outage, Some(arrival)) => {
                self.account_for_outage(outage, arrival.time);
                self.account_for(&arrival, feed)
            }
            CameraEvent::Outage(outage, None) => {
                let (name, cause) = (self.connection.name(), &outage.cause);
                let failure = Error::input(format!(
                    "{name}: {cause}, and not back within the time of --reconnect"
                ));
                self.account_for_outage(outage, self.connection.now());
                Err(if feed.is_stopped() { Error::stopped() } else { failure })
            }
            CameraEvent::Stopped => Err(Error::stopped()),
        }
    }

    /// An outage is one `lost` row. In a time-lapse it is one for each tick that was missed, and at
    /// least one if the camera did not come back.
    fn account_for_outage(&mut self, outage: Outage, end: Instant) {
        self.sequence = Sequence::default();
        self.clock.note_outage();
        let interval = self.connection.interval();
        let rows = self.time_lapse.as_mut().map_or(1, |ticks| ticks.take_missed(end, interval));
        let rows = rows.max((!outage.recovered).into());
        self.unlisted_outage = Some(join_outages(self.unlisted_outage.take(), Box::new(outage)));
        self.lose(rows);
    }

    fn account_for(&mut self, arrival: &Arrival, feed: &Feed) -> Result<()> {
        let Arrival { delivery, time } = *arrival;
        if delivery.stamp.is_none() {
            feed.notices
                .once("the driver's time stamps are unusable: time_s is the time of arrival");
        }
        let (flaw, interval) = (self.flaw(arrival), self.connection.interval());
        let (missing, is_wanted) = match &mut self.time_lapse {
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
        capture.origin.stamp = delivery.stamp.map(|stamp| stamp.min(self.connection.now()));
        let since_first = self.clock.since_first(time, delivery.camera_clock);
        capture.origin.time_s = since_first.map(|time| time.as_secs_f64());
        self.push(capture);
        Ok(())
    }

    fn missing_before(&mut self, arrival: &Arrival, feed: &Feed) -> u64 {
        match self.sequence.step(arrival.delivery.sequence, arrival.time) {
            SequenceStep::Missing(count) => count,
            SequenceStep::Uncounted => {
                feed.notices.once("the driver does not number its frames, so lost ones go unseen");
                0
            }
            SequenceStep::Broken => {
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
        capture.origin.outage = self.unlisted_outage.take();
        self.ready.push_back(capture);
    }

    fn flaw(&self, arrival: &Arrival) -> Option<&'static str> {
        let needed = self.connection.setup.layout.as_ref().map_or(1, |it| it.span(&it.whole()).end);
        let is_short = self.connection.bytes().len() < needed;
        arrival.delivery.flaw.or(is_short.then_some("the driver delivered only part of the frame"))
    }

    fn fetch(&mut self, time: Instant, feed: &Feed) -> Result<Capture> {
        let check = self.saturation.due(time);
        let checked = move |frame: Frame| {
            check.inspect(|check| check.look_at(&frame));
            frame
        };
        let Some(layout) = &self.connection.setup.layout else {
            let jpeg = self.connection.bytes().to_vec();
            return Ok(Capture::ticket(move |loan| read_jpeg_frame(&jpeg, loan).map(checked)));
        };
        let mut buffer = feed.buffer(layout.clone())?;
        self.connection.hand_over(&mut buffer);
        Ok(Capture::frame(checked(buffer.into())))
    }
}
