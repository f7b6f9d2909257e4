//! `inside`: objects within the objects of another class.

use crate::count::plan::{AddedKind, Catalog};
use crate::frame::{Extent, Objects, Sums};
use crate::result::{ClassCounts, Object};

/// Keeps the objects whose centroid lies in one of `outer`, or in one of its `members`. Gives the
/// place of that one for each.
pub(super) fn keep_inside(
    objects: &mut Objects,
    outer: &Objects,
    members: Option<&[bool]>,
    extent: Extent,
) -> Vec<usize> {
    let holder = |sums: &Sums| {
        let [x, y, z] = sums.centroid().map(|at| at.round() as i32);
        let holder = outer.object_at(x, z * extent.height as i32 + y)? as usize;
        members.is_none_or(|members| members[holder]).then_some(holder)
    };
    objects.retain(|_, sums| holder(sums).is_some());
    objects.sums.iter().filter_map(holder).collect()
}

/// Tells the objects of the class after `earlier` which they lie in, and those what they hold.
pub(super) fn record(
    holders: &[usize],
    (objects, outer): (&Objects, &Objects),
    measured: &mut [Object],
    earlier: &mut [ClassCounts],
    catalog: &Catalog,
) {
    let set = |object: &mut Object, place: Option<usize>, value: usize| {
        place.into_iter().for_each(|place| object.added.values[place] = Some(value as f64));
    };
    let inside = catalog.place_of(AddedKind::Inside);
    for (object, &holder) in measured.iter_mut().zip(holders) {
        set(object, inside, outer.number(holder as u32) as usize);
    }

    let mut held = vec![[0; 2]; holders.iter().max().map_or(0, |last| last + 1)];
    for (&holder, sums) in holders.iter().zip(&objects.sums) {
        held[holder] = [held[holder][0] + 1, held[holder][1] + sums.area as usize];
    }
    let [count, area] =
        [AddedKind::Count, AddedKind::Area].map(|it| catalog.place_of(it(earlier.len())));
    let holding = earlier.iter_mut().zip(&catalog.classes);
    for (counts, _) in holding.filter(|(_, info)| count.is_some_and(|it| info.added.contains(&it)))
    {
        for object in &mut counts.measured {
            let [own_count, own_area] =
                held.get(outer.place(object.number)).copied().unwrap_or_default();
            set(object, count, own_count);
            set(object, area, own_area);
        }
    }
}
