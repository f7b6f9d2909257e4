//! Keeps frames coming from a camera: notices stalls and unplugging, and opens it again.

use std::time::{Duration, Instant, SystemTime};

use super::contract::{Camera, CameraFault, Delivery};
use super::controls;
use super::options::CameraOptions;
use super::setup::Setup;
use super::stall::StallTimer;
use crate::capture::Feed;
use crate::error::Result;
use crate::frame::Buffer;
use crate::result::Outage;
use crate::settings::Reconnect;

/// The longest wait between two looks at whether the run is ending.
const POLL: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(250);

/// The machine that a camera is plugged into.
pub(super) trait Host: Send {
    /// Opens the run's camera again, wherever it is now. `None` while it is unplugged.
    fn reopen(&mut self) -> Result<Option<Box<dyn Camera>>>;

    fn now(&self) -> Instant {
        Instant::now()
    }

    /// Returns early when the run is ending.
    fn pause(&self, duration: Duration, feed: &Feed) {
        let _ = feed.sleep(duration);
    }
}

/// The connection to one camera, through all of its streams.
pub(super) struct Connection {
    host: Box<dyn Host>,
    /// `None` while the camera is away.
    camera: Option<Box<dyn Camera>>,
    pub setup: Setup,
    name: String,
    settle: Duration,
    reconnect: Reconnect,
    stall_timer: StallTimer,
    /// `None` until the camera's stream is started.
    stream: Option<StreamTimes>,
}

struct StreamTimes {
    /// When the latest frame was fetched, or else the stream was started.
    heard: Instant,
    /// When `--settle` ends. It counts from the first frame, as a camera adjusts only while it takes
    /// frames.
    settled: Option<Instant>,
}

/// A frame that the driver has delivered.
pub(super) struct Arrival {
    pub delivery: Delivery,
    /// The driver's stamp, or else the time of fetching.
    pub time: Instant,
}

pub(super) enum CameraEvent {
    Frame(Arrival),
    /// The end of an outage, with the first frame after it if the camera came back.
    Outage(Outage, Option<Arrival>),
    Stopped,
}

impl Connection {
    pub fn new(
        host: Box<dyn Host>,
        camera: Box<dyn Camera>,
        setup: Setup,
        name: String,
        options: &CameraOptions,
    ) -> Self {
        Self {
            host,
            camera: Some(camera),
            setup,
            name,
            settle: options.settle,
            reconnect: options.reconnect,
            stall_timer: StallTimer::default(),
            stream: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn now(&self) -> Instant {
        self.host.now()
    }

    /// The time between frames.
    pub fn interval(&self) -> Duration {
        self.stall_timer.interval(self.setup.interval())
    }

    /// The bytes of the latest frame.
    pub fn bytes(&self) -> &[u8] {
        self.camera.as_ref().map_or(&[], |camera| camera.bytes())
    }

    /// Puts the latest frame into `buffer`, so that the driver never runs short of buffers while it
    /// is counted.
    pub fn hand_over(&mut self, buffer: &mut Buffer) {
        if !self.camera.as_mut().is_some_and(|camera| camera.exchange(buffer)) {
            let len = self.bytes().len().min(buffer.layout().byte_len);
            buffer.bytes_mut()[..len].copy_from_slice(&self.bytes()[..len]);
        }
    }

    /// Waits for the next frame, through an outage if there is one.
    ///
    /// The first stream starts only here, so that no frames grow old while the run gets ready.
    /// If it cannot, that is an error and no outage.
    pub fn next(&mut self, feed: &Feed) -> Result<CameraEvent> {
        if self.stream.is_none() {
            self.start(feed).map_err(|error| error.about(&self.name))?;
        }
        Ok(match self.await_frame(feed, None) {
            Ok(Some(arrival)) => CameraEvent::Frame(arrival),
            Ok(None) => CameraEvent::Stopped,
            Err(fault) => self.recover(&fault, feed),
        })
    }

    fn start(&mut self, feed: &Feed) -> Result<()> {
        if let Some(camera) = &mut self.camera {
            self.setup.serve_remote_controls(&mut **camera, &feed.notices);
            camera.start(&feed.pool)?;
        }
        self.stall_timer.note_new_stream();
        self.stream = Some(StreamTimes { heard: self.host.now(), settled: None });
        Ok(())
    }

    /// The next frame after settling, or `None` if the run is ending. Once `deadline` has passed,
    /// earlier stalls no longer lengthen the wait.
    fn await_frame(
        &mut self,
        feed: &Feed,
        deadline: Option<Instant>,
    ) -> Result<Option<Arrival>, CameraFault> {
        let (Some(camera), Some(stream)) = (&mut self.camera, &mut self.stream) else {
            return Err(CameraFault::Unplugged);
        };
        let mut claimed = self.setup.interval();
        while !feed.is_stopped() {
            self.setup.serve_remote_controls(&mut **camera, &feed.notices);
            let delivery = camera.next_frame(POLL)?;
            let now = self.host.now();
            if let Some(delivery) = delivery {
                let time = delivery.stamp.unwrap_or(now);
                self.stall_timer.note_frame(time);
                stream.heard = now;
                if time >= *stream.settled.get_or_insert(time + self.settle) {
                    return Ok(Some(Arrival { delivery, time }));
                }
                continue;
            }
            let silence = now.saturating_duration_since(stream.heard);
            let is_overdue = |claimed| match deadline {
                Some(deadline) if now >= deadline => silence > self.stall_timer.usual(claimed),
                _ => silence > self.stall_timer.limit(claimed),
            };
            if is_overdue(claimed) {
                // Asked only now, since the exposure may have been changed during the run.
                let all = camera.controls();
                claimed = claimed.max(controls::exposure(&all).unwrap_or_default());
                if controls::is_triggered(&all) {
                    stream.heard = now;
                } else if is_overdue(claimed) {
                    self.stall_timer.note_stall();
                    return Err(CameraFault::Stalled(silence));
                }
            }
        }
        Ok(None)
    }

    fn recover(&mut self, fault: &CameraFault, feed: &Feed) -> CameraEvent {
        let (cause, noticed) = (fault.to_string(), self.host.now());
        let since = self.stream.as_ref().map_or(noticed, |stream| stream.heard);
        let began = SystemTime::now() - noticed.saturating_duration_since(since);
        let (deadline, plan) = match self.reconnect {
            Reconnect::Forever => (None, "waiting for it".to_owned()),
            Reconnect::Within(time) => (Some(noticed + time), format!("waiting {time:?} for it")),
        };
        feed.notices.say(format!("{}: {cause}; {plan}", self.name));

        let mut was_unplugged = !matches!(fault, CameraFault::Stalled(_));
        let mut arrival = None;
        while arrival.is_none()
            && !feed.is_stopped()
            && deadline.is_none_or(|deadline| self.host.now() < deadline)
        {
            // Closed first: the driver has one stream, and frees a device's number only then.
            self.camera = None;
            self.host.pause(RETRY, feed);
            if feed.is_stopped() {
                break;
            }
            match self.reopen(was_unplugged, feed) {
                Ok(true) => match self.await_frame(feed, deadline) {
                    Ok(first) => arrival = first,
                    Err(again) => was_unplugged |= !matches!(again, CameraFault::Stalled(_)),
                },
                Ok(false) => was_unplugged = true,
                Err(error) => feed.notices.once(format!("{}: {error}; still trying", self.name)),
            }
        }
        let (duration, recovered) =
            (self.host.now().saturating_duration_since(since), arrival.is_some());
        if recovered {
            feed.notices.say(format!("{}: back after {:.1} s", self.name, duration.as_secs_f64()));
        }
        CameraEvent::Outage(Outage { began, duration, cause, recovered }, arrival)
    }

    /// Says whether the camera is there.
    fn reopen(&mut self, was_unplugged: bool, feed: &Feed) -> Result<bool> {
        let Some(mut camera) = self.host.reopen()? else { return Ok(false) };
        self.setup.repeat(&mut *camera, was_unplugged, &feed.notices)?;
        self.camera = Some(camera);
        self.start(feed).map(|()| true)
    }
}
