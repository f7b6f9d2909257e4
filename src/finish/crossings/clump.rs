//! Objects that touch, and are seen as one for a while.

use super::grid::{Grid, Spot};
use super::point::Point;
use super::track::{LEAST_FLOW, Track};

/// Bounds the tracks that one sighting can keep alive.
pub(super) const MAX_MEMBERS: usize = 8;
/// Objects that overlap cover less than their areas' sum, but not much less while they keep
/// their distance.
const LEAST_AREA_SHARE: f64 = 0.7;

/// The spot that hides a track which found none of its own.
pub(super) fn hiding_place(track: &Track, grid: &Grid, largest_radius: f64) -> Option<usize> {
    let expected = track.expected();
    let mut nearest: Option<(usize, f64)> = None;
    grid.search(expected, largest_radius + track.radius, |index, spot| {
        let distance = (spot.centre - expected).length();
        if distance <= spot.radius + track.radius
            && nearest.is_none_or(|(_, least)| distance < least)
        {
            nearest = Some((index, distance));
        }
    });
    nearest.map(|(index, _)| index)
}

/// Whether `track` is an object of its own inside that of `host`. One that was only just seen, and
/// moves as its host does, is more likely a piece that had come off it.
pub(super) fn can_join(track: &Track, host: &Track) -> bool {
    let speed = track.velocity.length().max(host.velocity.length());
    track.is_trusted() || !track.velocity.is_within((speed / 2.0).max(LEAST_FLOW), host.velocity)
}

/// Carries the tracks numbered in `members` through a frame in which they are all one `spot`.
///
/// The spot's centre is none of theirs. If they travel together, they move as it does. If one
/// passes another, each is left to its own motion, and is counted only when it is seen again.
pub(super) fn carry(tracks: &mut [Track], members: &[usize], spot: &Spot) {
    let (mut weight, mut centre, mut velocity) = (0.0, Point::default(), Point::default());
    for track in members.iter().map(|&member| &tracks[member]) {
        let area = track.radius.powi(2).max(f64::EPSILON);
        weight += area;
        centre = centre + track.expected() * area;
        velocity = velocity + track.velocity * area;
    }
    let (centre, velocity) = (centre * weight.recip(), velocity * weight.recip());
    let travel_together = spot.radius.powi(2) >= LEAST_AREA_SHARE * weight
        && members.iter().all(|&member| {
            let track = &tracks[member];
            track.is_flowing() && track.velocity.is_within(0.1 * velocity.length(), velocity)
        });
    for &member in members {
        let track = &mut tracks[member];
        if travel_together {
            track.move_to(track.position + velocity * track.elapsed + (spot.centre - centre));
            track.velocity = track.velocity + (velocity - track.velocity) * 0.5;
        }
        track.misses = 0;
    }
}
