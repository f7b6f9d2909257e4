//! Objects that touch, and are seen as one for a while.

use super::matching::Matching;
use super::particle::{Grid, Particle};
use super::point::Point;
use super::trajectory::{LEAST_FLOW, Trajectory};

/// Bounds the tracks that one sighting can keep alive.
const MAX_MEMBERS: usize = 8;
/// Objects that overlap cover less than their areas' sum, but not much less while they keep
/// their distance.
const LEAST_AREA_SHARE: f64 = 0.7;
/// To show that it holds a member, a clump must be larger than the others by this share of the
/// member's area, and by this share of theirs, which is more than an outline wavers.
const LEAST_GROWTH: [f64; 2] = [0.4, 0.15];

/// Finds the tracks that are hidden in another's particle, which then count as matched. `frames` have
/// passed since the last call.
pub(super) fn carry_all(
    tracks: &mut [Trajectory],
    grid: &Grid,
    matching: &mut Matching,
    frames: f64,
    max_step: f64,
) {
    let largest_radius = grid.items.iter().map(|particle| particle.radius).fold(0.0, f64::max);
    let mut hidden: Vec<(usize, bool, usize)> = (0..tracks.len())
        .filter(|&track| !matching.is_matched[track])
        .filter_map(|track| match hiding_place(&tracks[track], grid, largest_radius) {
            Some(particle) => Some((particle, false, track)),
            None => former_clump(&tracks[track], tracks, grid, matching, max_step * frames)
                .map(|particle| (particle, true, track)),
        })
        .collect();
    hidden.sort_unstable();
    for group in hidden.chunk_by(|a, b| a.0 == b.0) {
        let Some(claim) = &mut matching.claims[group[0].0] else { continue };
        let particle = &grid.items[group[0].0];
        let (mut members, mut on_course) = (vec![claim.track], 1);
        for &(_, is_off_course, track) in group {
            let shows = adds_area(&tracks[track], members.iter().map(|&it| &tracks[it]), particle);
            let joins = match is_off_course {
                true => shows && tracks[track].is_trusted(),
                false => can_join(&tracks[track], &tracks[claim.track]),
            };
            if joins && members.len() < MAX_MEMBERS {
                members.push(track);
                on_course += usize::from(!is_off_course);
            } else if shows {
                // It is not followed any further, but its loss is a doubt.
                tracks[track].clump.get_or_insert(particle.centre);
            }
        }
        if members.len() == 1 {
            continue;
        } else if members.len() == on_course {
            carry(tracks, &members, particle);
        } else {
            bind(tracks, &members, on_course, particle, frames);
        }
        for &member in &members {
            (tracks[member].clump, matching.is_matched[member]) = (Some(particle.centre), true);
        }
        claim.is_shared = true;
    }
}

/// The particle that hides a track which found none of its own.
fn hiding_place(track: &Trajectory, grid: &Grid, largest_radius: f64) -> Option<usize> {
    let expected = track.expected();
    let mut nearest: Option<(usize, f64)> = None;
    grid.search(expected, largest_radius + track.radius, |index, particle| {
        let distance = (particle.centre - expected).length();
        if distance <= particle.radius + track.radius
            && nearest.is_none_or(|(_, least)| distance < least)
        {
            nearest = Some((index, distance));
        }
    });
    nearest.map(|(index, _)| index)
}

/// What has become of the clump that `track` was in: the particle that another member has claimed.
fn former_clump(
    track: &Trajectory,
    tracks: &[Trajectory],
    grid: &Grid,
    matching: &Matching,
    reach: f64,
) -> Option<usize> {
    let mut found = None;
    grid.search(track.clump?, reach, |index, _| {
        if matching.claims[index].is_some_and(|claim| tracks[claim.track].clump == track.clump) {
            found = Some(index);
        }
    });
    found
}

/// Whether `particle` is large enough to hold `track` as well as the `others`.
fn adds_area<'a>(
    track: &Trajectory,
    others: impl Iterator<Item = &'a Trajectory>,
    particle: &Particle,
) -> bool {
    let area: f64 = others.map(|other| other.radius.powi(2)).sum();
    let [of_own, of_others] = LEAST_GROWTH;
    particle.radius.powi(2) - area >= (of_own * track.radius.powi(2)).max(of_others * area)
}

/// Whether `track` is an object of its own inside that of `host`. One that was only just seen, and
/// moves as its host does, is more likely a piece that had come off it.
fn can_join(track: &Trajectory, host: &Trajectory) -> bool {
    let speed = track.velocity.length().max(host.velocity.length());
    track.is_trusted() || !track.velocity.is_within((speed / 2.0).max(LEAST_FLOW), host.velocity)
}

/// Gives `members` the motion of their `particle`, since only the first `on_course` have kept their own.
fn bind(
    tracks: &mut [Trajectory],
    members: &[usize],
    on_course: usize,
    particle: &Particle,
    frames: f64,
) {
    let is_on_dirt = members.iter().map(|&member| &tracks[member]).any(|track| {
        !track.is_under_way()
            && particle.centre.is_within(particle.radius + track.radius, track.position)
    });
    if is_on_dirt {
        // The particle's centre must not take the dirt across the line.
        members[on_course..].iter().for_each(|&member| tracks[member].velocity = Point::default());
        members.iter().for_each(|&member| tracks[member].misses = 0);
    } else if let Some(last_centre) = tracks[members[on_course]].clump {
        let velocity = (particle.centre - last_centre) * frames.recip();
        members.iter().for_each(|&member| tracks[member].ride(particle.centre, velocity));
    }
}

/// Carries the tracks numbered in `members` through a frame in which they are all one `particle`.
///
/// The particle's centre is none of theirs. If they travel together, they move as it does. If one
/// passes another, each is left to its own motion, and is counted only when it is seen again.
fn carry(tracks: &mut [Trajectory], members: &[usize], particle: &Particle) {
    let (mut weight, mut centre, mut velocity) = (0.0, Point::default(), Point::default());
    for track in members.iter().map(|&member| &tracks[member]) {
        let area = track.radius.powi(2).max(f64::EPSILON);
        weight += area;
        centre = centre + track.expected() * area;
        velocity = velocity + track.velocity * area;
    }
    let (centre, velocity) = (centre * weight.recip(), velocity * weight.recip());
    let travel_together = particle.radius.powi(2) >= LEAST_AREA_SHARE * weight
        && members.iter().all(|&member| {
            let track = &tracks[member];
            track.is_flowing() && track.velocity.is_within(0.1 * velocity.length(), velocity)
        });
    for &member in members {
        let track = &mut tracks[member];
        if travel_together {
            track.move_to(track.position + velocity * track.elapsed + (particle.centre - centre));
            track.velocity = track.velocity + (velocity - track.velocity) * 0.5;
        }
        track.misses = 0;
    }
}
