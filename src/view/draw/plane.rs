//! Gets a plane out of a back end.

use crate::count::backend::{ChainOutput, Snapshot};
use crate::count::plan::{Chain, Operand, Purpose, Step, Tap};
use crate::settings::SaveStep;

const PURPOSE: Purpose = Purpose::Save(SaveStep::Plane);
pub(super) const TAP: Step = Step::Tap(Tap { operand: Operand::Plane, purpose: PURPOSE });

/// Makes a chain hand over the plane that its rule or its model sees, if it has one.
pub(super) fn tap_last(chain: &mut Chain) {
    let before_model = chain.steps.split(|step| matches!(step, Step::Normalize(_))).next();
    let last = before_model
        .unwrap_or_default()
        .iter()
        .rposition(|step| step.writes() == Some(Operand::Plane));
    // The keys of a plane that was narrowed from 32 bits are not the frame's values.
    if let Some(last) = last.filter(|_| chain.sample.bits() <= 16) {
        chain.steps.insert(last + 1, TAP);
    }
}

pub(super) fn keys(output: &ChainOutput) -> Option<&[u16]> {
    match output.tapped(PURPOSE)? {
        Snapshot::Plane(plane) => Some(&plane.keys),
        Snapshot::Mask(_) => None,
    }
}
