//! Keeps frames coming from a camera: notices stalls and unplugging, and opens it again.

use std::time::{Duration, Instant, SystemTime};

use super::controls;
use super::device::{Delivery, Device, Host};
use super::patience::Patience;
use super::setup::{Setup, failed};
use crate::error::Result;
use crate::result::Outage;
use crate::settings::Reconnect;
use crate::source::Feed;

/// The longest wait between two looks at whether the run is ending.
const POLL: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(250);

/// The connection to one camera, through all of its streams.
pub(super) struct Link {
    host: Box<dyn Host>,
    /// `None` while the camera is away.
    device: Option<Box<dyn Device>>,
    pub setup: Setup,
    name: String,
    settle: Duration,
    reconnect: Reconnect,
    patience: Patience,
    /// `None` until the device's stream is started.
    stream: Option<Stream>,
}

struct Stream {
    /// When the latest frame was fetched, or else the stream was started.
    heard: Instant,
    /// Set by the first frame, since a camera adjusts only while it takes frames.
    settled: Option<Instant>,
}

/// A frame that the driver has delivered.
pub(super) struct Arrival {
    pub delivery: Delivery,
    /// The driver's stamp, or else the time of fetching.
    pub time: Instant,
}

pub(super) enum Event {
    Frame(Arrival),
    /// The end of an outage, with the first frame after it if the camera came back.
    Outage(Outage, Option<Arrival>),
    Stopped,
}

enum Fault {
    Stalled(Duration),
    Unplugged,
    Failed(String),
}

impl Fault {
    fn cause(&self) -> String {
        match self {
            Self::Stalled(silence) => {
                format!("stalled: no frame for {:.0} s", silence.as_secs_f64())
            }
            Self::Unplugged => "unplugged".to_owned(),
            Self::Failed(why) => format!("failed: {why}"),
        }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        match rustix::io::Errno::from_io_error(&error) {
            Some(rustix::io::Errno::NODEV) => Self::Unplugged,
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl Link {
    pub fn new(
        host: Box<dyn Host>,
        device: Box<dyn Device>,
        setup: Setup,
        name: String,
        live: &crate::settings::LiveSettings,
    ) -> Self {
        Self {
            host,
            device: Some(device),
            setup,
            name,
            settle: live.settle.unwrap_or_default(),
            reconnect: live.reconnect.unwrap_or_default(),
            patience: Patience::default(),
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
        self.patience.interval(self.setup.interval())
    }

    /// The bytes of the latest frame.
    pub fn bytes(&self) -> &[u8] {
        self.device.as_ref().map_or(&[], |device| device.bytes())
    }

    /// Waits for the next frame, through an outage if there is one.
    ///
    /// The first stream starts only here, so that no frames grow old while the run gets ready.
    /// If it cannot, that is an error and no outage.
    pub fn next(&mut self, feed: &Feed) -> Result<Event> {
        if self.stream.is_none() {
            self.start(feed).map_err(|error| error.about(&self.name))?;
        }
        Ok(match self.await_frame(feed, None) {
            Ok(Some(arrival)) => Event::Frame(arrival),
            Ok(None) => Event::Stopped,
            Err(fault) => self.recover(&fault, feed),
        })
    }

    fn start(&mut self, feed: &Feed) -> Result<()> {
        if let Some(device) = &mut self.device {
            self.setup.serve_panel(&mut **device, &feed.notices);
            device.start().map_err(failed("start the stream"))?;
        }
        self.patience.note_new_stream();
        self.stream = Some(Stream { heard: self.host.now(), settled: None });
        Ok(())
    }

    /// The next frame after settling, or `None` if the run is ending. After `deadline` the camera
    /// gets no more than its usual time.
    fn await_frame(
        &mut self,
        feed: &Feed,
        deadline: Option<Instant>,
    ) -> Result<Option<Arrival>, Fault> {
        let (Some(device), Some(stream)) = (&mut self.device, &mut self.stream) else {
            return Err(Fault::Unplugged);
        };
        let mut claimed = self.setup.interval();
        while !feed.is_stopped() {
            self.setup.serve_panel(&mut **device, &feed.notices);
            let delivery = device.next_frame(POLL)?;
            let now = self.host.now();
            if let Some(delivery) = delivery {
                let time = delivery.stamp.unwrap_or(now);
                self.patience.note_frame(time);
                stream.heard = now;
                if time >= *stream.settled.get_or_insert(time + self.settle) {
                    return Ok(Some(Arrival { delivery, time }));
                }
                continue;
            }
            let silence = now.saturating_duration_since(stream.heard);
            let is_overdue = |claimed| match deadline {
                Some(deadline) if now >= deadline => silence > self.patience.usual(claimed),
                _ => silence > self.patience.limit(claimed),
            };
            if is_overdue(claimed) {
                // Asked only now, since the exposure may have been changed during the run.
                claimed = claimed.max(controls::exposure(&device.controls()).unwrap_or_default());
                if is_overdue(claimed) {
                    self.patience.note_stall();
                    return Err(Fault::Stalled(silence));
                }
            }
        }
        Ok(None)
    }

    fn recover(&mut self, fault: &Fault, feed: &Feed) -> Event {
        let (cause, noticed) = (fault.cause(), self.host.now());
        let since = self.stream.as_ref().map_or(noticed, |stream| stream.heard);
        let began = SystemTime::now() - noticed.saturating_duration_since(since);
        let (deadline, plan) = match self.reconnect {
            Reconnect::Forever => (None, "waiting for it".to_owned()),
            Reconnect::Within(time) => (Some(noticed + time), format!("waiting {time:?} for it")),
        };
        feed.notices.say(format!("{}: {cause}; {plan}", self.name));

        let mut was_unplugged = !matches!(fault, Fault::Stalled(_));
        let mut arrival = None;
        while arrival.is_none()
            && !feed.is_stopped()
            && deadline.is_none_or(|deadline| self.host.now() < deadline)
        {
            // Closed first: the driver has one stream, and frees a device's number only then.
            self.device = None;
            self.host.pause(RETRY, feed);
            if feed.is_stopped() {
                break;
            }
            match self.reopen(was_unplugged, feed) {
                Ok(true) => match self.await_frame(feed, deadline) {
                    Ok(first) => arrival = first,
                    Err(again) => was_unplugged |= !matches!(again, Fault::Stalled(_)),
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
        Event::Outage(Outage { began, duration, cause, recovered }, arrival)
    }

    /// Says whether the camera is there.
    fn reopen(&mut self, was_unplugged: bool, feed: &Feed) -> Result<bool> {
        let Some(mut device) = self.host.reopen()? else { return Ok(false) };
        self.setup.repeat(&mut *device, was_unplugged, &feed.notices)?;
        self.device = Some(device);
        self.start(feed).map(|()| true)
    }
}
