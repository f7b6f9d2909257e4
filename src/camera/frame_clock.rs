//! The time of each frame since the first, by the camera's own clock where it has one.

use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct FrameClock {
    /// The frame that later ones are timed from.
    reference: Option<Reading>,
}

struct Reading {
    since_first: Duration,
    host: Instant,
    camera: Option<Duration>,
}

impl FrameClock {
    /// The host's clock stands in where the camera has none, or where its own has gone back. A
    /// frame that lost the camera's reading has no time: the host's could put it out of order.
    pub fn since_first(&mut self, host: Instant, camera: Option<Duration>) -> Option<Duration> {
        let since_first = match &self.reference {
            None => Duration::ZERO,
            Some(then) => {
                let by_camera = match then.camera {
                    Some(before) => camera?.checked_sub(before),
                    None => None,
                };
                then.since_first + by_camera.unwrap_or(host.saturating_duration_since(then.host))
            }
        };
        if camera.is_some() || self.reference.is_none() {
            self.reference = Some(Reading { since_first, host, camera });
        }
        Some(since_first)
    }

    /// A camera that was away may have started its clock anew.
    pub fn note_outage(&mut self) {
        self.reference.iter_mut().for_each(|reading| reading.camera = None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cameras_clock_counts_and_the_hosts_bridges_its_gaps() {
        let (mut clock, start) = (FrameClock::default(), Instant::now());
        let read = |clock: &mut FrameClock, host, camera: Option<u64>| {
            clock
                .since_first(start + Duration::from_secs(host), camera.map(Duration::from_secs))
                .map(|time| time.as_secs())
        };
        let frames = [(0, Some(500)), (13, Some(510)), (22, None), (31, Some(530)), (41, Some(2))];
        assert_eq!(
            frames.map(|(host, camera)| read(&mut clock, host, camera)),
            [Some(0), Some(10), None, Some(30), Some(40)]
        );
        clock.note_outage();
        assert_eq!(read(&mut clock, 101, Some(7)), Some(100));
    }
}
